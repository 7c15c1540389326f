"""What is wrong or wasteful in a network, given its data."""

from bnclass.diagnostics.absence import Absences, telling_absences
from bnclass.diagnostics.checks import check
