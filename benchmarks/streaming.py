"""The time and peak memory of fit, predict and evaluate on large synthetic files. Linux only."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pyarrow as pa
from pyarrow import csv, parquet

import bnclass
from benchmarks import synthetic
from benchmarks.measuring import print_table, with_gaps

_BLOCK = 100_000


def write_rows(path: Path, n_rows: int) -> None:
    """30 columns: the class, 25 of words and 4 of numbers, with 5% missing."""
    network = synthetic.naive_bayes(26, 4, 3)
    words = (node.replace(states=["ab", "cd", "ef", "gh"][: node.width]) for node in network)
    table = [[0, 10], [5, 10], [9, 10]]
    numbers = (bnclass.Node(f"x{i}", ["n0"], kind="gaussian", table=table) for i in range(4))
    frame = with_gaps(bnclass.Inference(network.replace(*words, *numbers)).sample(_BLOCK, 0), 0.05)
    frame = frame.assign(n0=frame.n0.fillna("ab")).round(1)
    block = pa.Table.from_pandas(frame.astype(dict.fromkeys(network.names, "string")))
    with (csv.CSVWriter if path.suffix == ".csv" else parquet.ParquetWriter)(
        path, block.schema
    ) as file:
        for _ in range(n_rows // _BLOCK):
            file.write_table(block)


def measured(*arguments: object) -> tuple[float, float]:
    """Seconds, and peak megabytes."""
    started, command = time.perf_counter(), [sys.executable, "-m", "bnclass", *map(str, arguments)]
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    if status:
        raise RuntimeError(f"{command} failed")
    return time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--formats", nargs="+", choices=["csv", "parquet"], default=["csv", "parquet"]
    )
    for extension in parser.parse_args().formats:
        rows: dict[str, dict[str, float]] = {"fit": {}, "predict": {}, "evaluate": {}}
        with tempfile.TemporaryDirectory() as folder:
            data, model = Path(folder, f"rows.{extension}"), Path(folder, "m.bnc")
            for millions in (1, 10):
                write_rows(data, millions * 10**6)
                for name, row in rows.items():
                    fit = ("naive-bayes", data, "--target", "n0", "-o", model)
                    figures = measured(name, *(fit if name == "fit" else (model, data)))
                    row |= dict(
                        zip((f"{millions}M rows, s", f"{millions}M rows, MB"), figures, strict=True)
                    )
        for row in rows.values():
            row["ratio of times"] = row["10M rows, s"] / row["1M rows, s"]
        print_table(extension, rows)


if __name__ == "__main__":
    main()
