from .by_extension import read_network as read_network, write_network as write_network
from .pgmpy_models import from_pgmpy as from_pgmpy, to_pgmpy as to_pgmpy
from .yaml_tree import line_of as line_of, parse_tree as parse_tree
