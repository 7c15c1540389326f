"""EM cannot tell which hidden state is which (label switching). This package decides it."""

from bnclass.learning.parameters.hidden_states.labelling import (
    relabellings,
    rescaling,
    unanchored_nodes,
    unmet_anchors,
)
from bnclass.learning.parameters.hidden_states.relabelling import Relabelling
