"""Time `solve` against pyAgrum on each decision network in a folder.

Run it as `python -m benchmarks.decisions FOLDER`.

Both start from a network that has been read, and keep nothing between runs. Both end with every
policy and the expected utility. pyAgrum cannot read most of the files, so it gets each as XMLBIF.
"""

import sys
import tempfile
import timeit
import warnings
from functools import partial
from pathlib import Path

import pyagrum
import pyagrum.influence_diagram as diagrams

import bnclass
from bnclass.inference.kernels.interpreter import INTERPRETER

ROUNDS = 9
SECONDS_A_ROUND = 0.03


def by_pyagrum(diagram, order) -> float:
    inference = diagrams.ShaferShenoyLIMIDInference(diagram)
    inference.addNoForgettingAssumption(order)
    inference.makeInference()
    return inference.MEU()["mean"]


def by_bnclass(network) -> float:
    return bnclass.solve(network).expected_utility


def least_seconds(*runs) -> list[float]:
    """The runs take turns, so that a slow spell of the machine falls on all."""
    counts = [int(SECONDS_A_ROUND / timeit.timeit(run, number=1)) + 1 for run in runs]
    pairs = list(zip(runs, counts, strict=True))
    rounds = [[timeit.timeit(run, number=n) / n for run, n in pairs] for _ in range(ROUNDS)]
    return list(map(min, zip(*rounds, strict=True)))


def main(folder: Path) -> None:
    warnings.simplefilter("ignore")
    pyagrum.setNumberOfThreads(1)
    INTERPRETER.retire()
    print(f"{'file':<34}{'bnclass, ms':>12}{'pyAgrum, ms':>12}{'ratio':>7}  utilities")
    for path in sorted(folder.iterdir()):
        try:
            network = bnclass.read_network(path)
        except bnclass.BnclassError:
            continue
        if not network.utilities:
            continue
        with tempfile.TemporaryDirectory() as scratch:
            copy = Path(scratch) / "copy.bifxml"
            bnclass.write_network(network, copy)
            order = list(bnclass.read_network(copy).decisions)
            diagram = diagrams.loadID(str(copy))
        runs = partial(by_bnclass, network), partial(by_pyagrum, diagram, order)
        utilities = " ".join(f"{run():.6g}" for run in runs)
        ours, theirs = least_seconds(*runs)
        times = f"{ours * 1e3:12.2f}{theirs * 1e3:12.2f}{ours / theirs:7.2f}"
        print(f"{path.name:<34}{times}  {utilities}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
