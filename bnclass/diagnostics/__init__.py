"""What is wrong or wasteful in a network, given its data."""

from bnclass.diagnostics.checking import check
from bnclass.diagnostics.finding import Finding

__all__ = ["Finding", "check"]
