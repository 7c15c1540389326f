"""A comparison's output folder, which remembers the test sets that have been used in it."""

import json
import math
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from platform import python_version
from typing import Any

import pandas as pd
from pydantic import BaseModel
from pydantic_core import to_json

from bnclass.advice.evaluation import warn_if_test_is_reused, warn_of_unsaved_model
from bnclass.advice.issuing import repeat_warnings
from bnclass.disk.files import PathLike, atomic_write
from bnclass.disk.folders import atomic_folder
from bnclass.errors import BnclassError, BnclassWarning, FormatError, collected_warnings
from bnclass.estimators.saving import save
from bnclass.evaluation.measures.against import Against
from bnclass.evaluation.measures.calibration import CALIBRATION
from bnclass.evaluation.measures.metrics import MEASURES
from bnclass.evaluation.measures.scores import Scores
from bnclass.evaluation.results import Comparison
from bnclass.evaluation.single_result import Evaluation
from bnclass.report.page import write_comparison, write_report
from bnclass.report.terminal import missing_curve
from bnclass.version import VERSION

_HISTORY_FORMAT = 1

FORMAT_VERSION = 2  # In format 1, "f1" is the macro mean.
_MODEL = "model.bnc"
_LIBRARIES = ("numpy", "pandas", "scipy", "scikit-learn", "numba")


def write_results(result: Comparison | Evaluation, folder: PathLike) -> None:
    """Write a comparison's report, scores and best network classifier to a folder.

    - ``report.html`` is the page of `write_report`.
    - ``results.json`` has the scores, the seed, the data's fingerprints and library versions.
    - ``model.bnc`` is the best-ranked network classifier, if there is one, fitted on all
      development rows, with any threshold or costs as its rule. `load` opens it. It need not be
      the winner, and has its own test scores. If `save` refuses it, the other files are still
      written, and an earlier ``model.bnc`` is removed.
    - ``test-sets.json`` lists the winners that each test set has scored in this folder.

    An evaluation has the first two files only, and cannot share a comparison's folder.

    Parameters
    ----------
    result : Comparison or Evaluation
        The result of `compare` or `evaluate`.
    folder : str or path-like
        The folder, which is made if need be. ``test-sets.json`` is added to, and the other files
        are replaced: all of them, or after a failure none. Files of other names are left alone.

    Raises
    ------
    FormatError
        If the folder's ``test-sets.json`` is damaged, or has a newer format.

    Warns
    -----
    BnclassWarning
        If the same test rows have been used in this folder before, even with other columns, since
        a test score that guided a choice is too high; and if the model cannot be saved.

    Examples
    --------
    >>> import os, bnclass, pandas as pd
    >>> frame = pd.DataFrame({"fever": list("yyynnn") * 5, "ill": list("yynnnn") * 5})
    >>> result = bnclass.evaluate(bnclass.NaiveBayes().fit(frame, "ill"), frame)
    >>> bnclass.write_results(result, "out")
    >>> sorted(os.listdir("out"))
    ['report.html', 'results.json']
    """
    folder = Path(folder)
    if isinstance(result, Evaluation):
        check_no_comparison_in(folder)
        with atomic_folder(folder) as draft:
            write_report(result, draft / "report.html")
            _write_json(draft / "results.json", _evaluation_json(result))
        return
    history = read_test_history(folder)
    # An earlier comparison's model would pass for this one's.
    obsolete = [_MODEL] if history.winners or result.best_network is not None else []
    with atomic_folder(folder, obsolete) as draft:
        with collected_warnings() as notes:
            warn_if_test_is_reused(history.winners_on(result))
            if result.best_network is not None:
                try:
                    save(result.saved_model, draft / _MODEL)
                except (ValueError, TypeError) as error:
                    warn_of_unsaved_model(_MODEL, result.best_network, error)
        result = replace(result, warnings=(*notes, *result.warnings))
        write_comparison(
            result, draft / "report.html", _MODEL if (draft / _MODEL).exists() else None
        )
        _write_json(draft / "results.json", _comparison_json(result))
        _write_json(draft / "test-sets.json", history.including(result))
    repeat_warnings(dict.fromkeys(notes, BnclassWarning))  # Last, since one may be an error.


def check_no_comparison_in(folder: Path) -> None:
    if (folder / "test-sets.json").exists():
        problem = f"{folder} holds a comparison, whose report would be lost"
        raise BnclassError(f"{problem}; choose another")


def _write_json(path: Path, content: Any) -> None:
    text = to_json(content, indent=1, inf_nan_mode="null", fallback=_jsonable)
    with atomic_write(path) as file:
        file.write(text + b"\n")


def _jsonable(value: Any) -> Any:
    if isinstance(value, pd.DataFrame):
        return value.reset_index().to_dict("records")
    return value.item() if hasattr(value, "item") else str(value)


def _scores_json(scores: Scores) -> dict[str, Any]:
    return {
        "rows": scores.n_rows,
        **{name: getattr(scores, name) for name in MEASURES},
        "positive": scores.positive,
        "threshold": scores.threshold,
        "intervals": dict(scores.intervals),
        "confusion": scores.confusion.to_numpy().tolist(),
        "per_class": scores.per_class,
    }


def _columns(table: pd.DataFrame | None) -> dict[str, list[Any]] | None:
    """Return a long table as a list for each column, and for its index if that has a name."""
    if table is None:
        return None
    return table.reset_index(drop=not table.index.names[0]).to_dict("list")


def _validation_json(scores: Scores) -> dict[str, Any]:
    return _scores_json(scores) | {
        **{name: getattr(scores, name) for name in CALIBRATION},
        "smooth_calibration": _columns(scores.smooth_calibration),
        "net_benefit": _columns(scores.net_benefit),
    }


def _against_json(against: Against) -> dict[str, Any]:
    by = None if against.by is None else against.by.rename_axis(["subgroup", "measure"])
    scores = _validation_json(against.scores)
    if math.isnan(against.scores.accuracy):  # Points make no decisions.
        scores["confusion"] = None
    return {
        "name": against.name,
        "scores": scores,
        "model_scores": _validation_json(against.model_scores),
        "differences": against.differences,
        "net_benefit": _columns(against.net_benefit),
        "by": _columns(by),
    }


def _test_json(scores: Scores, chance: float) -> dict[str, Any]:
    costs = scores.costs
    found = _validation_json(scores)
    if scores.actions is not None:
        found["actions"] = {name: each.tolist() for name, each in scores.actions.items()}
    return found | {
        "chance": chance,
        "costs": None if costs is None else costs.to_numpy().tolist(),
        "operating_points": _columns(scores.operating_points),
    }


def _heading(source: str | None) -> dict[str, Any]:
    versions = {name: version(name) for name in _LIBRARIES}
    return {
        "format": FORMAT_VERSION,
        "versions": {"bnclass": VERSION, "python": python_version(), **versions},
        "source": source,
    }


def _evaluation_json(result: Evaluation) -> dict[str, Any]:
    return _heading(result.source) | {
        "target": result.target,
        "classes": result.scores.per_class.index.tolist(),
        "model": result.model_name,
        "warnings": result.warnings,
        "test": _test_json(result.scores, result.chance),
        "grouping": result.grouping,
        "by": None if result.by is None else result.by.index.name,
        "subgroups": None if result.by is None else result.by.rename_axis("value"),
        "against": result.against and _against_json(result.against),
        "missing_rates": result.missing_inputs.index.tolist(),
        "missing_inputs_by": result.measure,
        "missing_inputs": {result.model_name: missing_curve(result).tolist()},
    }


def _comparison_json(result: Comparison) -> dict[str, Any]:
    return _heading(result.source) | {
        "seed": result.seed,
        "fingerprint": result.fingerprint,
        "test_fingerprint": result.test_fingerprint,
        "target": result.target,
        "classes": result.test.per_class.index.tolist(),
        "features": result.features,
        "protocol": result.protocol,
        "rank_by": result.rank_by,
        "rank_reason": result.rank_reason,
        "winner": result.winner,
        "ties": result.ties,
        "best_network": result.best_network,
        "importance": None if result.importance is None else result.importance.to_dict(),
        "warnings": result.warnings,
        "failures": dict(result.failures),
        "leaderboard": result.leaderboard,
        "test": _test_json(result.test, result.test_chance),
        "goal": result.goal,
        "saved_test": result.saved_test and _test_json(result.saved_test, result.test_chance),
        "test_differences": result.test_differences,
        "development": {name: _scores_json(entry.scores) for name, entry in result.entries.items()},
        "missing_rates": result.missing_inputs.index.tolist(),
        "missing_inputs_by": result.missing_inputs_by,
        "missing_inputs": result.missing_inputs.to_dict("list"),
    }


class History(BaseModel, frozen=True):
    """The content of `test-sets.json`. Both tables are by the test set's fingerprint."""

    format: int
    winners: dict[str, list[str]]
    partial_fingerprints: dict[str, list[str]] = {}  # Optional, so the format is still 1.

    def winners_on(self, result: Comparison) -> list[str]:
        """Return the winners that this result's test rows have scored, with whatever columns."""
        return [
            winner
            for key, winners in self.winners.items()
            if key == result.test_fingerprint
            or result.partial_fingerprints.intersection(self.partial_fingerprints.get(key, ()))
            for winner in winners
        ]

    def including(self, result: Comparison) -> "History":
        key = result.test_fingerprint
        partial = result.partial_fingerprints.union(self.partial_fingerprints.get(key, ()))
        return History(
            format=_HISTORY_FORMAT,
            winners=self.winners | {key: [*self.winners.get(key, ()), result.winner]},
            partial_fingerprints=self.partial_fingerprints | {key: sorted(partial)},
        )


def read_test_history(folder: Path) -> History:
    path = folder / "test-sets.json"
    if not path.exists():
        return History(format=_HISTORY_FORMAT, winners={})
    try:
        content = json.loads(path.read_bytes())
        if content["format"] <= _HISTORY_FORMAT:
            return History.model_validate(content)
    except (ValueError, KeyError, TypeError):
        problem = "this record of test sets is damaged; repair or remove it"
        raise FormatError(f"{path}: {problem}") from None
    raise FormatError(f"{path}: this file has format {content['format']}; upgrade bnclass")
