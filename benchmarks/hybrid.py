"""Linked Gaussians against scikit-learn's QDA, and noisy-OR by the number of its causes.

Run it as `python -m benchmarks.hybrid`. The data is synthetic.
"""

import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from threadpoolctl import threadpool_limits

from benchmarks.measuring import print_table, seconds, with_gaps
from bnclass import BayesNetClassifier, ConvergenceWarning, Inference, Network, Node, fit_network

N_FEATURES, N_CLASSES = 20, 5


def correlated_rows(n_rows: int) -> tuple[pd.DataFrame, np.ndarray]:
    rng = np.random.default_rng(0)
    labels, X = rng.integers(N_CLASSES, size=n_rows), rng.normal(size=(n_rows, N_FEATURES))
    for label in range(N_CLASSES):
        mixing = np.eye(N_FEATURES) + rng.normal(0, 0.15, (N_FEATURES, N_FEATURES))
        X[labels == label] = X[labels == label] @ mixing + rng.normal(0, 0.3, N_FEATURES)
    return pd.DataFrame(X).add_prefix("x"), labels


def gaussians(n_rows: int) -> dict[str, float]:
    X, labels = correlated_rows(n_rows)
    nodes = [Node(name, ["Y", *X.columns[:i]], kind="gaussian") for i, name in enumerate(X)]
    ours = BayesNetClassifier(Network([Node("Y"), *nodes], "Y")).fit(X, labels)
    peer, incomplete = QuadraticDiscriminantAnalysis().fit(X.to_numpy(), labels), with_gaps(X, 0.2)
    ours.predict_proba(incomplete)
    theirs = seconds(partial(peer.predict_proba, X.to_numpy()), 20)
    whole, gaps = (seconds(partial(ours.predict_proba, rows), 20) for rows in (X, incomplete))
    return {
        "QDA, µs a row": 1e6 * theirs / n_rows,
        "complete, times QDA": whole / theirs,
        "20% missing, times QDA": gaps / theirs,
    }


def noisy_or_jobs(n_causes: int) -> dict[str, Callable[[], object]]:
    rng = np.random.default_rng(0)
    priors, strengths = rng.uniform(0, 4 / n_causes, n_causes), rng.uniform(0.1, 0.9, n_causes)
    nodes = [Node(f"d{i}", states=2, table=[1 - p, p]) for i, p in enumerate(priors)]
    causes = {node.name: {1: [1 - s, s]} for node, s in zip(nodes, strengths, strict=True)}
    finding = Node("finding", list(causes), states=2, leak=[0.99, 0.01], causes=causes)
    network = Network([*nodes, finding])
    infer = Inference(network)
    rows = with_gaps(infer.sample(2000, 0), 0.2)
    unfitted = network.replace(finding.replace(table=None))
    return {
        "declare and first query": lambda: Inference(Network(network)).query("d0", {"finding": 1}),
        "query": lambda: infer.query("d0", {"finding": 1}),
        "all marginals": lambda: infer.marginals({"finding": 1}),
        "2,000 rows": lambda: infer.posterior(rows, "d0"),
        "10 iterations of EM": lambda: fit_network(unfitted, rows, max_iter=10, tol=0),
    }


def noisy_or() -> dict[str, dict[str, float]]:
    """The two sizes take turns, so that a busy spell of the machine slows both."""
    few, many, rows = noisy_or_jobs(100), noisy_or_jobs(1000), {}
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        for name in few:
            turns = [[seconds(jobs[name], 10, 0.3) for jobs in (few, many)] for _ in range(8)]
            small, large = 1000 * np.min(turns, axis=0)
            rows[name] = {"100 causes": small, "1,000 causes": large, "ratio": large / small}
    return rows


def main() -> None:
    with threadpool_limits(1):
        by_size = {f"{n:,} rows": gaussians(n) for n in (10_000, 100_000, 1_000_000)}
        print_table(f"{N_FEATURES} fully connected Gaussians, {N_CLASSES} classes", by_size)
        print_table("Noisy-OR, in milliseconds", noisy_or())


if __name__ == "__main__":
    main()
