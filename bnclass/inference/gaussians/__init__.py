"""Integrate out the missing values of Gaussian nodes that have Gaussian parents or children."""

from bnclass.inference.gaussians.groups import Group, find_groups
from bnclass.inference.gaussians.integration import Integrator
