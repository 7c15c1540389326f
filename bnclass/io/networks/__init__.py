"""Network files: our YAML, and the formats of other tools."""

from bnclass.io.networks.by_extension import read_network, write_network
from bnclass.io.networks.pgmpy_models import from_pgmpy, to_pgmpy
from bnclass.io.networks.yaml_tree import line_of, parse_tree
