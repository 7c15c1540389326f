"""Compare classifiers fairly: training rows fit, development rows choose, test rows score."""

from bnclass.evaluation.comparison import Comparison, compare
from bnclass.evaluation.measures import Scores

__all__ = ["Comparison", "Scores", "compare"]
