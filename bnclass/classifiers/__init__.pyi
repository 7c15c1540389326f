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
from .explain import Explanation as Explanation
from .labels import (
    Labels as Labels,
    class_positions as class_positions,
    read_labels as read_labels,
    typed_array as typed_array,
)
from .model import Costs as Costs, cheapest as cheapest, cost_matrix as cost_matrix
from .persistence import load as load, save as save
