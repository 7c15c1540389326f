"""Intervals for a classifier's predictions and tables, from fits to reweighted rows."""

from bnclass.classifiers.resampling.api import bootstrap
from bnclass.classifiers.resampling.draws import Draws
