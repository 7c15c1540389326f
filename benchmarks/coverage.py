"""How often the bootstrap's 90% intervals hold the true posterior. The data is synthetic."""

import argparse
import warnings

import numpy as np

import bnclass
from benchmarks.measuring import print_table, with_gaps
from bnclass import Network, Node

_DENSE = {"y": "", "a": "y", "b": "y a", "c": "y a b", "d": "y b c", "e": "y"}
_HIDDEN = {"y": "", "h": "y", **dict.fromkeys("abcde", "h"), "f": "y", "g": "y f"}
# Each node's parents, the states of a finding, the rows, and the share of missing values.
SETTINGS = {
    "ample data": (_DENSE, 2, 1500, 0),
    "sparse tables": (_DENSE, 3, 120, 0),
    "missing values": (_DENSE, 2, 400, 0.3),
    "a hidden node": (_HIDDEN, 3, 500, 0.1),
}


def _random_network(parents: dict[str, str], n_states: int, rng: np.random.Generator) -> Network:
    sizes = dict.fromkeys(parents, n_states) | {"y": 2, "h": 2}
    nodes = []
    for name, others in parents.items():
        table = rng.dirichlet(np.ones(sizes[name]), [sizes[each] for each in others.split()])
        table = table if others else np.array([0.6, 0.4])
        nodes.append(
            Node(name, others.split(), states=sizes[name], table=table, hidden=name == "h")
        )
    return Network(nodes, "y")


def coverage(setting: str, n_networks: int, n_draws: int) -> float:
    """Each network gives one training set, and 50 new rows to ask about."""
    parents, n_states, n_rows, missing = SETTINGS[setting]
    covered = []
    for seed in range(n_networks):
        truth = _random_network(parents, n_states, rng := np.random.default_rng(seed))
        X = bnclass.Inference(truth).sample(n_rows + 50, rng, hidden=False)
        y, X = X.pop("y"), with_gaps(X, missing, seed)
        model = bnclass.BayesNetClassifier(truth.replace(*(n.replace(table=None) for n in truth)))
        with warnings.catch_warnings(action="ignore", category=bnclass.BnclassWarning):
            draws = bnclass.bootstrap(model, X[50:], y[50:], n_draws, seed, n_jobs=1)
        low, high = draws.predict_interval(X[:50], level=0.9)
        true = bnclass.Inference(truth).posterior(X[:50]).to_numpy()
        covered.append((low <= true) & (true <= high))
    return float(np.mean(covered))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--networks", type=int, default=50, help="how many for each setting")
    count = parser.parse_args().networks
    rows = {name: {"covered, %": 100 * coverage(name, count, 200)} for name in SETTINGS}
    print_table("90% intervals", rows)


if __name__ == "__main__":
    main()
