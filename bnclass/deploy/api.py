"""`export`, the public way to take a model out of Python."""

from pathlib import Path
from typing import Any

from bnclass.deploy.web.page import About
from bnclass.deploy.writing import export_model
from bnclass.disk.files import PathLike
from bnclass.errors import BnclassError
from bnclass.estimators.declared import BayesNetClassifier
from bnclass.estimators.fitted import FittedClassifier
from bnclass.model.costs import Costs
from bnclass.network.network import Network
from bnclass.network.unfolding import refuse_dynamic


def export(
    model: Any,
    path: PathLike,
    *,
    costs: Costs = None,
    title: str | None = None,
    description: str | None = None,
    source: str | None = None,
) -> None:
    """Write a fitted classifier in a form that needs no Python, and gives the same answers.

    Any inputs may be missing. The export decides as `predict` does, by any rule from `with_rule`.
    A model that the form cannot hold exactly is refused.

    Parameters
    ----------
    model : fitted classifier or Network
        A network needs its target and all its tables.
    path : str or path-like
        Its extension chooses the form: ".onnx" for onnxruntime, ".mjs" for a JavaScript module, or
        ".html" for a calculator page that works offline. A folder, or a new path with no
        extension, gets the networks as YAML and all else as JSON. An earlier export there is
        replaced whole or not at all, and other files are left alone.
    costs : mapping or DataFrame, optional
        As in `decide`. The export then decides by least expected cost, in place of the model's
        own rule.
    title, description, source : str, optional
        Plain text for the page: its title; what the model is for, and for whom; and where it and
        its data come from.

    Raises
    ------
    IntractableError
        If the model is over a limit of size.
    FormatError
        If the extension is unknown.
    BnclassError
        If the form cannot hold the model, as ONNX cannot hold text; or if the export would give
        away a word or an identifier that only one training row has.

    Examples
    --------
    >>> import bnclass, pandas as pd
    >>> X = pd.DataFrame({"fever": ["y", "y", "n", "n"], "age": [30, 61, 25, None]})
    >>> model = bnclass.NaiveBayes().fit(X, ["flu", "flu", "well", "well"])
    >>> bnclass.export(model, "flu.mjs")
    >>> bnclass.export(model, "flu.html", costs={"flu": {"well": 5}}, title="Is it flu?")
    """
    if isinstance(model, Network):
        refuse_dynamic(model, "an export")
        model = BayesNetClassifier.from_network(model)
    if not isinstance(model, FittedClassifier):
        raise BnclassError(f"export takes a fitted network classifier; got {repr(model)[:80]}")
    export_model(model.model_, Path(path), "model", costs, About(title, description, source))
