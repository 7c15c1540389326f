from .autobayes import AutoBayes as AutoBayes
from .catalogue import BY_COMMAND_NAME as BY_COMMAND_NAME
from .estimators import (
    AODE as AODE,
    KDB as KDB,
    TAN as TAN,
    BayesNetClassifier as BayesNetClassifier,
    LatentNaiveBayes as LatentNaiveBayes,
    LearnedNetwork as LearnedNetwork,
    NaiveBayes as NaiveBayes,
    NetworkClassifier as NetworkClassifier,
    with_class as with_class,
)
from .explain import (
    MAX_RANKED_FEATURES as MAX_RANKED_FEATURES,
    Effect as Effect,
    Explanation as Explanation,
    effects as effects,
    importance as importance,
    n_explained_rows as n_explained_rows,
    synthetic_rows as synthetic_rows,
)
from .model import (
    Costs as Costs,
    FittedModel as FittedModel,
    Predictor as Predictor,
    cheapest as cheapest,
    cost_matrix as cost_matrix,
    decide as decide,
)
from .persistence import load as load, read_model as read_model, save as save
from .resampling import Draws as Draws, bootstrap as bootstrap
