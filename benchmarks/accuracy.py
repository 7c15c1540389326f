"""Cross-validate the classifiers beside gradient boosting and other peers, on one thread.

Five stratified, shuffled folds; measures are pooled over the held-out rows. The blanked columns
score the same fitted models with 30% of the test cells emptied.
"""

import argparse
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.model_selection import StratifiedKFold
from threadpoolctl import threadpool_limits

from benchmarks.measuring import with_gaps
from bnclass import baselines
from bnclass.arrays import Ints
from bnclass.classifiers.catalogue import BY_COMMAND_NAME
from bnclass.evaluation.metrics import calibration_error

BLANKS = 0.3
MEASURES = ("accuracy", "log loss", "calibration error")


class BoostingWithGaps(HistGradientBoostingClassifier):
    """Fitted to three copies of the rows, each with cells blanked."""

    def fit(self, X: pd.DataFrame, y: Ints) -> Any:
        return super().fit(with_gaps(pd.concat([X] * 3), BLANKS, 1), np.tile(y, 3))


_BOOSTING = {"l2_regularization": 1, "early_stopping": False, "random_state": 0}
PEERS: dict[str, Callable[[], Any]] = {
    "boosting": lambda: HistGradientBoostingClassifier(**_BOOSTING),
    "boosting-with-gaps": lambda: BoostingWithGaps(**_BOOSTING),
    "forest": lambda: baselines.prepared(RandomForestClassifier(200, random_state=0)),
    "logistic": baselines.logistic_regression,
}
MODELS: dict[str, Callable[[], Any]] = {**BY_COMMAND_NAME, **PEERS}


def cross_validate(name: str, X: pd.DataFrame, y: Ints) -> dict[str, float]:
    if name.startswith("boosting"):
        X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
    ways = {"": X, ", blanked": with_gaps(X, BLANKS)}
    pooled, seconds = {way: np.zeros((len(y), y.max() + 1)) for way in ways}, 0.0
    for fitted, held_out in StratifiedKFold(5, shuffle=True, random_state=0).split(X, y):
        started = time.perf_counter()
        model = MODELS[name]().fit(X.iloc[fitted], y[fitted])
        for way, frame in ways.items():
            pooled[way][np.ix_(held_out, model.classes_)] = model.predict_proba(
                frame.iloc[held_out]
            )
        seconds += time.perf_counter() - started
    row = {}
    for way, probabilities in pooled.items():
        of_truth = np.maximum(probabilities[np.arange(len(y)), y], 1e-15)
        figures = (probabilities.argmax(axis=1) == y).mean(), -np.log(of_truth).mean()
        named = zip(MEASURES, (*figures, calibration_error(y, probabilities)), strict=True)
        row |= {measure + way: float(figure) for measure, figure in named}
    return row | {"seconds": seconds}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, help="CSV files with the class last")
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    rows = {}
    with threadpool_limits(1):
        for path in options.files:
            table = pd.read_csv(path, keep_default_na=False, na_values=[""])
            X, y = table.iloc[:, :-1], pd.factorize(table.iloc[:, -1], sort=True)[0]
            for name in options.models:
                row = rows[name, path.name] = cross_validate(name, X, y)
                print(f"{path.name:20}{name:20}", *(f"{x:8.4f}" for x in row.values()), flush=True)
    by_model = pd.DataFrame(rows).T.groupby(level=0, sort=False)
    print(by_model.mean().assign(seconds=by_model.sum().seconds).round(4).to_string())


if __name__ == "__main__":
    main()
