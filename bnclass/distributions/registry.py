"""The kinds of node, by the name that `kind:` gives them."""

from bnclass.distributions.base import Distribution
from bnclass.distributions.binned import Binned
from bnclass.distributions.categorical import Categorical
from bnclass.distributions.gaussian import Gaussian
from bnclass.distributions.text import BagOfWords

DISTRIBUTIONS: dict[str, Distribution] = {
    each.kind: each for each in (Categorical(), Binned(), Gaussian(), BagOfWords())
}
