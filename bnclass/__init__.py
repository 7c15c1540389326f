"""Exact, fast Bayesian-network classifiers for tables with gaps."""

import importlib
from typing import TYPE_CHECKING, Any

from bnclass.version import VERSION

__version__ = VERSION

if TYPE_CHECKING:
    from bnclass import baselines
    from bnclass.classifiers import (
        AODE,
        KDB,
        TAN,
        AutoBayes,
        BayesNetClassifier,
        LatentNaiveBayes,
        LearnedNetwork,
        NaiveBayes,
        load,
        save,
    )
    from bnclass.diagnostics import check
    from bnclass.errors import (
        BnclassError,
        BnclassWarning,
        ConvergenceWarning,
        DataError,
        DataWarning,
        FormatError,
        IntractableError,
        NetworkError,
    )
    from bnclass.evaluation import compare, evaluate
    from bnclass.formats.data_files import read_data
    from bnclass.formats.network_files import read_network, write_network
    from bnclass.formats.pgmpy_models import from_pgmpy, to_pgmpy
    from bnclass.inference import Inference
    from bnclass.learning import fit_network
    from bnclass.network import Network, Node
    from bnclass.report.drawing import draw
    from bnclass.report.folder import write_results
    from bnclass.report.page import write_report
    from bnclass.report.reasons import draw_waterfall

# Each name is imported on first use, so that the command line starts quickly.
_HOMES = {
    "classifiers": "AODE AutoBayes BayesNetClassifier KDB LatentNaiveBayes LearnedNetwork "
    "NaiveBayes TAN load save",
    "diagnostics": "check",
    "errors": "BnclassError BnclassWarning ConvergenceWarning DataError DataWarning FormatError "
    "IntractableError NetworkError",
    "evaluation": "compare evaluate",
    "formats.data_files": "read_data",
    "formats.network_files": "read_network write_network",
    "formats.pgmpy_models": "from_pgmpy to_pgmpy",
    "inference": "Inference",
    "learning": "fit_network",
    "network": "Network Node",
    "report.drawing": "draw",
    "report.folder": "write_results",
    "report.page": "write_report",
    "report.reasons": "draw_waterfall",
}

__all__ = [
    "AODE",
    "KDB",
    "TAN",
    "AutoBayes",
    "BayesNetClassifier",
    "BnclassError",
    "BnclassWarning",
    "ConvergenceWarning",
    "DataError",
    "DataWarning",
    "FormatError",
    "Inference",
    "IntractableError",
    "LatentNaiveBayes",
    "LearnedNetwork",
    "NaiveBayes",
    "Network",
    "NetworkError",
    "Node",
    "baselines",
    "check",
    "compare",
    "draw",
    "draw_waterfall",
    "evaluate",
    "fit_network",
    "from_pgmpy",
    "load",
    "read_data",
    "read_network",
    "save",
    "to_pgmpy",
    "write_network",
    "write_report",
    "write_results",
]


def __getattr__(name: str) -> Any:
    if name in ("baselines", "errors"):
        return importlib.import_module(f"bnclass.{name}")
    for home, names in _HOMES.items():
        if name in names.split():
            globals()[name] = getattr(importlib.import_module(f"bnclass.{home}"), name)
            return globals()[name]
    raise AttributeError(f"module 'bnclass' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
