"""`show`, the public way to read a model."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bnclass.disk.files import PathLike
from bnclass.errors import BnclassError, FormatError
from bnclass.options import probability_level
from bnclass.report.as_html import render_template, write_page
from bnclass.report.as_text import plain_text
from bnclass.report.blocks import Block, Graph, Paragraph, Tables
from bnclass.report.live_graph import LiveGraph
from bnclass.report.subjects import Subject
from bnclass.report.summaries.whole_model import model_blocks, node_blocks, title_of

# These are in pixels.
_MAX_FRAMED_HEIGHT = 520
_AROUND_THE_GRAPH = 240


@dataclass(frozen=True, repr=False)
class Summary:
    """The result of `show`. It displays itself in a notebook, and prints as text.

    Attributes
    ----------
    title : str
        What was summarised.
    """

    title: str
    _blocks: tuple[Block, ...]  # The first shows the title.

    def _repr_html_(self) -> str:
        graph = _live_graph_in(self._blocks)
        if graph is None:
            return render_template("notebook.html", blocks=self._blocks)
        # A frame keeps the script, and its ids, apart from the notebook and its other outputs.
        tables = [grid for x in self._blocks if isinstance(x, Tables) for grid in x.whole()]
        frame = render_template("frame.html", graph=graph, tables=tables)
        height = min(int(graph.size[1]), _MAX_FRAMED_HEIGHT) + _AROUND_THE_GRAPH
        return render_template("notebook.html", blocks=self._blocks, frame=frame, height=height)

    def __repr__(self) -> str:
        return plain_text(self._blocks)


def show(
    model: Any,
    path: PathLike | None = None,
    *,
    node: str | None = None,
    data: Any = None,
    level: float = 0.9,
) -> Summary | None:
    """Show what a model has learned: as an HTML page, in a notebook, or as text.

    For one network, that is each table with the rows of data behind it, each regression's odds
    ratios with their intervals, each arc's strength, and a profile of each hidden state. For an
    ensemble, it is each feature's importance and effect. In a page or a notebook, the network is
    live: a click on a state makes it a finding, and all the other nodes follow.

    Parameters
    ----------
    model : fitted classifier, Draws, Fit or Network
        The result of `bootstrap` adds intervals, and how often each learned arc was found.
    path : str or path-like, optional
        An ".html" file to write. It needs no connection, and sends nothing.
    node : str, optional
        Show only this node, with up to 2,000 rows of its table.
    data : table, path or DataFile, optional
        Rows on which to measure a classifier's features. Without them an ensemble's are measured
        on synthetic rows, which are drawn from the model.
    level : float, default 0.9
        The level of the intervals, from a bootstrap or from a regression's standard errors.

    Returns
    -------
    Summary or None
        Without a path, a summary that displays itself in a notebook and prints as text.

    Examples
    --------
    >>> import bnclass, pandas as pd
    >>> X = pd.DataFrame({"fever": ["y"] * 10 + ["n"] * 10})
    >>> model = bnclass.NaiveBayes().fit(X, pd.Series(["flu"] * 8 + ["well"] * 12, name="ill"))
    >>> "P(fever | ill)" in str(bnclass.show(model))
    True
    >>> bnclass.show(model, "model.html")
    """
    if path is not None and Path(path).suffix.lower() not in (".html", ".htm"):
        raise FormatError(f"{path}: expected a file name ending in .html")
    subject = Subject.of(model, "show", probability_level(level)).for_readers()
    if data is not None and subject.reads_sequences and not subject.is_ensemble:
        raise BnclassError("data are for measuring features, which a dynamic network does not do")
    if data is not None and subject.classifier is None:
        raise BnclassError("data are for measuring a classifier's features, and this is a network")
    blocks = model_blocks(subject, data) if node is None else node_blocks(subject, node, data)
    title = title_of(subject)
    if path is None:
        return Summary(title, (Paragraph(title, "strong"), *blocks))
    write_page(path, "summary.html", title=title, blocks=blocks, graph=_live_graph_in(blocks))
    return None


def _live_graph_in(blocks: Iterable[Block]) -> LiveGraph | None:
    found = (block.live() for block in blocks if isinstance(block, Graph))
    return next((each for each in found if isinstance(each, LiveGraph)), None)
