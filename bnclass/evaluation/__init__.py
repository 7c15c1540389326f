"""Compare classifiers fairly: training rows fit, development rows choose, test rows score."""

from bnclass.evaluation.comparison import compare
from bnclass.evaluation.measures import MEASURES
from bnclass.evaluation.results import Comparison, Entry
from bnclass.evaluation.scores import Scores
from bnclass.evaluation.single import Evaluation, evaluate

__all__ = ["MEASURES", "Comparison", "Entry", "Evaluation", "Scores", "compare", "evaluate"]
