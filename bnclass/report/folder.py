"""A comparison's output folder, which remembers the test sets that have been used in it."""

import json
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from platform import python_version
from typing import Any

import pandas as pd
from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_json

from bnclass.classifiers import save
from bnclass.errors import BnclassWarning, FormatError, counted, listing, warn
from bnclass.evaluation import METRICS, Comparison, Scores
from bnclass.io import PathLike, atomic_write
from bnclass.report.page import write_report
from bnclass.version import VERSION

FORMAT_VERSION = 1
_LIBRARIES = ("numpy", "pandas", "scipy", "scikit-learn", "numba")
_HISTORY = TypeAdapter(dict[str, list[str]])


def write_results(result: Comparison, folder: PathLike) -> None:
    """Write a comparison's report, scores and best network classifier to a folder.

    - ``report.html`` is the page of `write_report`.
    - ``results.json`` has the scores, the seed, the data's fingerprints and library versions.
    - ``model.bnc`` is the best-ranked network classifier, if there is one, fitted on all
      development rows. `load` opens it. It need not be the winner.
    - ``test-sets.json`` lists the winners that each test set has scored in this folder.

    Parameters
    ----------
    result : Comparison
        The result of `compare`.
    folder : str or path-like
        The folder, which is made if need be. ``test-sets.json`` is added to, and the other files
        are replaced.

    Raises
    ------
    FormatError
        If the folder's ``test-sets.json`` is damaged, or has a newer format.

    Warns
    -----
    BnclassWarning
        If the same test rows have been used in this folder before, since a test score that guided
        a choice is too high.

    Examples
    --------
    >>> from pathlib import Path
    >>> import numpy as np
    >>> import pandas as pd
    >>> import bnclass
    >>> y = np.repeat([0, 1], 100)
    >>> frame = pd.DataFrame({"x": np.random.default_rng(0).normal(2 * y), "y": y})
    >>> skip = ["auto", "tan", "svm", "perceptron", "logistic-unit", "knn", "1-nn"]
    >>> result = bnclass.compare(frame, "y", skip=skip, folds=2)
    >>> bnclass.write_results(result, "out")
    >>> sorted(path.name for path in Path("out").iterdir())
    ['model.bnc', 'report.html', 'results.json', 'test-sets.json']
    """
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    history = read_test_history(folder)
    if earlier := history.setdefault(result.test_fingerprint, []):
        note = (
            f"this test set has already scored {counted(len(earlier), 'winner')} in this folder "
            f"({listing(earlier)}). If you changed anything because of a test score, the test "
            "set is now development data, and its score is too high"
        )
        warn(note, BnclassWarning)
        result = replace(result, warnings=(note, *result.warnings))
    earlier.append(result.winner)
    _write_json(folder / "test-sets.json", {"format": FORMAT_VERSION, "winners": history})
    _write_json(folder / "results.json", _summary(result))
    if result.best_network is not None:
        save(result.entries[result.best_network].model, folder / "model.bnc")
    write_report(result, folder / "report.html")


def read_test_history(folder: Path) -> dict[str, list[str]]:
    """Return the winners that each test set has scored in this folder, by its fingerprint."""
    path = folder / "test-sets.json"
    if not path.exists():
        return {}
    try:
        content = json.loads(path.read_bytes())
        if content["format"] > FORMAT_VERSION:
            raise FormatError(f"{path}: this file has format {content['format']}; upgrade bnclass")
        return _HISTORY.validate_python(content["winners"])
    except (ValidationError, json.JSONDecodeError, UnicodeError, KeyError, TypeError):
        problem = "this record of test sets is damaged; repair or remove it"
        raise FormatError(f"{path}: {problem}") from None


def _write_json(path: Path, content: Any) -> None:
    text = to_json(content, indent=1, inf_nan_mode="null", fallback=_jsonable)
    with atomic_write(path) as file:
        file.write(text + b"\n")


def _jsonable(value: Any) -> Any:
    if isinstance(value, pd.DataFrame):
        return value.reset_index().to_dict("records")
    return value.item() if hasattr(value, "item") else str(value)


def _scores(scores: Scores) -> dict[str, Any]:
    return {
        "rows": scores.n_rows,
        **{name: getattr(scores, name) for name in METRICS},
        "intervals": dict(scores.intervals),
        "confusion": scores.confusion.to_numpy().tolist(),
        "per_class": scores.per_class,
    }


def _summary(result: Comparison) -> dict[str, Any]:
    versions = {name: version(name) for name in _LIBRARIES}
    return {
        "format": FORMAT_VERSION,
        "versions": {"bnclass": VERSION, "python": python_version(), **versions},
        "seed": result.seed,
        "fingerprint": result.fingerprint,
        "test_fingerprint": result.test_fingerprint,
        "target": result.target,
        "classes": result.test.per_class.index.tolist(),
        "features": result.features,
        "protocol": result.protocol,
        "rank_by": result.rank_by,
        "winner": result.winner,
        "ties": result.ties,
        "best_network": result.best_network,
        "importance": None if result.importance is None else result.importance.to_dict(),
        "warnings": result.warnings,
        "failures": dict(result.failures),
        "leaderboard": result.leaderboard,
        "test": _scores(result.test) | {"chance": result.test_chance},
        "development": {name: _scores(entry.scores) for name, entry in result.entries.items()},
        "missing_rates": result.missing_inputs.index.tolist(),
        "missing_inputs": result.missing_inputs.to_dict("list"),
    }
