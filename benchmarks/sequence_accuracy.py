"""The default `SequenceClassifier` against `AutoBayes` on the rows alone, and against other peers.

Run it as `python -m benchmarks.sequence_accuracy FOLDER`. Each `NAME.csv.gz` there has the columns
`sequence`, `time`, `part` (train or test) and `class`, beside its features. `anchors.csv` has the
peers' scores: `data`, `peer`, `sees_later_rows` (yes or no), `accuracy` and `log_loss`.
"""

import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss

from bnclass import AutoBayes, DataWarning, SequenceClassifier


def scores(path: Path, anchors: pd.DataFrame) -> list[dict[str, object]]:
    """Where a sequence has one class, it is scored once, at its last row."""
    table = pd.read_csv(path, keep_default_na=False, na_values=[""])
    train, test = (table[table.part == part].drop(columns="part") for part in ("train", "test"))
    is_static = (table.groupby("sequence")["class"].nunique() <= 1).all()
    is_last = test.time == test.groupby("sequence").time.transform("max")
    is_scored = (test["class"].notna() & (is_last | (not is_static))).to_numpy()
    truth = test["class"][is_scored]
    alone = AutoBayes().fit(train.drop(columns=["sequence", "time"]), "class")
    found = []
    for lookahead in (False, True):
        started = time.perf_counter()
        model = SequenceClassifier(sequence="sequence", time="time", lookahead=lookahead)
        answers = model.fit(train, "class").predict_proba(test)[is_scored]
        peers = anchors if lookahead or is_static else anchors[anchors.sees_later_rows == "no"]
        found.append(
            {
                "lookahead": lookahead,
                "accuracy": np.mean(model.classes_[answers.argmax(axis=1)] == truth),
                "best peer's": peers.accuracy.max(),
                "log loss": log_loss(truth, answers),
                "least of a peer": peers.log_loss.min(),
                "AutoBayes's": log_loss(truth, alone.predict_proba(test)[is_scored]),
                "seconds": round(time.perf_counter() - started),
            }
        )
    return found


def main(folder: Path) -> None:
    anchors = pd.read_csv(folder / "anchors.csv")
    warnings.simplefilter("ignore", DataWarning)  # Test rows have words that training lacked.
    rows = [
        {"set": name, **row}
        for name, own in anchors.groupby("data")
        for row in scores(folder / f"{name}.csv.gz", own)
    ]
    print(pd.DataFrame(rows).round(3).to_string(index=False))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
