from . import baselines as baselines
from .classifiers import (
    AODE as AODE,
    KDB as KDB,
    TAN as TAN,
    AutoBayes as AutoBayes,
    BayesNetClassifier as BayesNetClassifier,
    LatentNaiveBayes as LatentNaiveBayes,
    LearnedNetwork as LearnedNetwork,
    NaiveBayes as NaiveBayes,
    bootstrap as bootstrap,
    load as load,
    save as save,
)
from .deploy import export as export
from .diagnostics import check as check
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
from .evaluation import compare as compare, evaluate as evaluate
from .inference import Inference as Inference
from .io import (
    DataFile as DataFile,
    from_pgmpy as from_pgmpy,
    read_data as read_data,
    read_network as read_network,
    to_pgmpy as to_pgmpy,
    write_network as write_network,
)
from .learning import fit_network as fit_network
from .network import Network as Network, Node as Node
from .report import (
    draw as draw,
    draw_tornado as draw_tornado,
    draw_waterfall as draw_waterfall,
    show as show,
    write_report as write_report,
    write_results as write_results,
)

__version__: str
__all__: list[str]
