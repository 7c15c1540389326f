"""A fitted classifier as a plain value, and its predictions. It needs no scikit-learn."""

from bnclass.classifiers.model.decisions import Costs, cheapest, cost_matrix, decide
from bnclass.classifiers.model.fitted_model import FittedModel
from bnclass.classifiers.model.pooling import Pooling, log_evidence_ratio
from bnclass.classifiers.model.predictor import Predictor
