"""Structure learning: each learner asks for count tables, and chooses arcs from them."""

from bnclass.learning.structure.aode import learn_aode
from bnclass.learning.structure.extensions import gaussian_pair_scopes, pair_scopes
from bnclass.learning.structure.hill_climbing import Constraints, checked_arcs, hill_climb
from bnclass.learning.structure.kdb import learn_kdb
from bnclass.learning.structure.latent_class import learn_latent_classes, with_subclass
from bnclass.learning.structure.scores import CRITERIA, information_gain, is_dependent, penalty
from bnclass.learning.structure.tan import learn_tan
