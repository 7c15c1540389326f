"""The kinds of node, by the name that `kind:` gives them."""

from bnclass.distributions.base import Distribution
from bnclass.distributions.binned import Binned
from bnclass.distributions.categorical import Categorical
from bnclass.distributions.decisions import Decision, Utility
from bnclass.distributions.gaussian import Gaussian
from bnclass.distributions.noisy_max import NoisyMax
from bnclass.distributions.regression.count import Count
from bnclass.distributions.regression.logistic import Logistic
from bnclass.distributions.regression.ordinal import Ordinal
from bnclass.distributions.text import BagOfWords

_KINDS: list[Distribution] = [
    Categorical(),
    Binned(),
    Gaussian(),
    BagOfWords(),
    NoisyMax(),
    Logistic(),
    Ordinal(),
    Count(),
    Decision(),
    Utility(),
]
DISTRIBUTIONS = {each.kind: each for each in _KINDS}
KIND_ALIASES = {"noisy-max": NoisyMax.kind, "softmax": Logistic.kind}
# `PackedCategoricals` fits all such tables in one call.
PACKED_KINDS = (Categorical, Binned, NoisyMax)
