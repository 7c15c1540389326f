"""A fitted classifier as a plain value, and its predictions. It needs no scikit-learn."""

from bnclass.classifiers.model.decisions import Costs, cheapest, cost_matrix, decide
from bnclass.classifiers.model.fitted_model import Fitted, Learned, Pairs, Tally
from bnclass.classifiers.model.pooling import Pooling, fit_exponents, support
from bnclass.classifiers.model.predictor import Predictor
from bnclass.classifiers.model.what_if import copies, in_batches, observed, showing
