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
    source = bnclass.Inference(network.replace(*words, *numbers))

    def block(seed: int) -> pa.Table:
        frame = with_gaps(source.sample(_BLOCK, seed), 0.05, seed)
        frame = frame.assign(n0=frame.n0.fillna("ab")).round(1)
        return pa.Table.from_pandas(frame.astype(dict.fromkeys(network.names, "string")))

    writer = csv.CSVWriter if path.suffix == ".csv" else parquet.ParquetWriter
    with writer(path, block(0).schema) as file:
        for seed in range(n_rows // _BLOCK):
            file.write_table(block(seed))


def measured(python: str, folder: str, *arguments: object) -> tuple[float, float]:
    """Seconds, and peak megabytes. It runs in `folder`, so that it finds its own bnclass."""
    started, command = time.perf_counter(), [python, "-m", "bnclass", *map(str, arguments)]
    one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, cwd=folder, env=one_thread)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{command} failed")
    return time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e6


def commands(python: str, folder: str, data: Path, model: str) -> dict[str, tuple[float, float]]:
    fit = (model, data, "--target", "n0", "-o", "m.bnc")
    arguments = {"fit": fit, "predict": ("m.bnc", data), "evaluate": ("m.bnc", data)}
    return {name: measured(python, folder, name, *each) for name, each in arguments.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="naive-bayes", help="such as auto")
    formats = ["csv", "parquet"]
    parser.add_argument("--formats", nargs="+", choices=formats, default=formats)
    parser.add_argument("--millions", nargs="+", type=int, default=[1, 10], help="of rows")
    parser.add_argument("--against", metavar="PYTHON", help="one that has another release")
    options = parser.parse_args()
    for extension in options.formats:
        rows: dict[str, dict[str, float]] = {"fit": {}, "predict": {}, "evaluate": {}}
        with tempfile.TemporaryDirectory() as folder:
            write_rows(data := Path(folder, f"rows.{extension}"), _BLOCK)
            for python in filter(None, (sys.executable, options.against)):
                commands(python, folder, data, options.model)  # Compile the kernels.
            for millions in options.millions:
                write_rows(data, millions * 10**6)
                for name, (time_taken, memory) in commands(
                    sys.executable, folder, data, options.model
                ).items():
                    rows[name] |= {f"{millions}M, s": time_taken, f"{millions}M, MB": memory}
                if options.against and millions == 1:
                    for name, (other, _) in commands(
                        options.against, folder, data, options.model
                    ).items():
                        rows[name]["1M, times as fast"] = other / rows[name]["1M, s"]
        print_table(extension, rows)


if __name__ == "__main__":
    main()
