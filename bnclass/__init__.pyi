from . import baselines as baselines
from .deploy.api import export as export
from .diagnostics.checks import check as check
from .errors import (
    BnclassError as BnclassError,
    BnclassWarning as BnclassWarning,
    ConvergenceWarning as ConvergenceWarning,
    DataError as DataError,
    DataWarning as DataWarning,
    FormatError as FormatError,
    IntractableError as IntractableError,
    NetworkError as NetworkError,
)
from .estimators.auto import AutoBayes as AutoBayes
from .estimators.bootstrap.api import bootstrap as bootstrap
from .estimators.declared import BayesNetClassifier as BayesNetClassifier
from .estimators.family import (
    AODE as AODE,
    KDB as KDB,
    TAN as TAN,
    LatentNaiveBayes as LatentNaiveBayes,
    LearnedNetwork as LearnedNetwork,
    NaiveBayes as NaiveBayes,
)
from .estimators.saving import load as load, save as save
from .estimators.sequences.classifier import SequenceClassifier as SequenceClassifier
from .evaluation.comparison import compare as compare
from .evaluation.single_model import evaluate as evaluate
from .formats.by_extension import read_network as read_network, write_network as write_network
from .formats.pgmpy_models import from_pgmpy as from_pgmpy, to_pgmpy as to_pgmpy
from .inference.api import Inference as Inference
from .inference.decisions.solution import solve as solve
from .learning.api import fit_network as fit_network
from .network.network import Network as Network
from .network.node import Node as Node
from .report.folder import write_results as write_results
from .report.page import write_report as write_report
from .report.pictures.drawing import draw as draw
from .report.pictures.tornado import draw_tornado as draw_tornado
from .report.pictures.validation_curves import draw_evaluation as draw_evaluation
from .report.pictures.waterfall import draw_waterfall as draw_waterfall
from .report.summaries.api import show as show
from .tables.data_file import DataFile as DataFile, read_data as read_data

__version__: str
__all__: list[str]
