"""The options by which commands read a table as sequences."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from typer import Option

import bnclass
from bnclass.cli import shared
from bnclass.cli.shared import option
from bnclass.errors import BnclassError

SequenceColumn = Annotated[str | None, option("COLUMN", "Names each row's sequence.")]
TimeColumn = Annotated[str | None, option("COLUMN", "Orders the rows of a sequence.")]
Step = Annotated[
    str | None, option("LENGTH", "How long a step is, such as 0.5, day or '3 months'.")
]
Lookahead = Annotated[
    bool | None, Option("--lookahead/--no-lookahead", help="Let later rows be evidence too.")
]


class SequenceOptions(NamedTuple):
    sequence: str | None
    time: str | None
    step: str | None
    lookahead: bool | None

    @property
    def given(self) -> dict[str, Any]:
        """The arguments of `SequenceClassifier` that the user typed."""
        options = {name: value for name, value in self._asdict().items() if value is not None}
        with suppress(KeyError, ValueError):
            options["step"] = float(options["step"])
        return options

    def for_network(self) -> dict[str, Any]:
        if self.sequence is None and self.time is None:
            raise BnclassError("say which rows make a sequence, with --sequence and --time")
        return self.given


def classifier_in(path: Path, target: str | None, options: SequenceOptions) -> Any:
    """As `shared.classifier_in`, for a command that also takes sequences."""
    if not shared.is_model_file(path):
        network = bnclass.read_network(path)
        if not (network.is_dynamic or options.given):
            return bnclass.BayesNetClassifier.from_network(network, target=target)
        given = options.for_network()
        return bnclass.SequenceClassifier.from_network(network, target=target, **given)
    classifier = bnclass.load(path)
    for name, value in options.given.items():
        if not isinstance(classifier, bnclass.SequenceClassifier):
            raise BnclassError(f"{path} takes each row by itself; leave out --{name}")
        if name != "lookahead" and value != (own := getattr(classifier, name)):
            raise BnclassError(f"{path} was fitted with {name}={own!r}; leave out --{name}")
    return classifier.set_params(**options.given)
