"""Time the bootstrap beside one fit, and all sensitivities beside one call of `marginals`."""

import argparse
from functools import partial
from pathlib import Path

import pandas as pd
from joblib.externals.loky import get_reusable_executor
from threadpoolctl import threadpool_limits

import bnclass
from benchmarks.measuring import print_table, seconds

ROOT = Path(__file__).parent.parent


def bootstrap() -> dict[str, dict[str, float]]:
    X, rows = pd.read_csv(ROOT / "datasets/votes.csv"), {}
    y, network = X.pop("party"), bnclass.read_network(ROOT / "models/votes.yaml")
    models = {
        "TAN": bnclass.TAN(),
        "naive Bayes": bnclass.NaiveBayes(),
        "a hidden node": bnclass.BayesNetClassifier(network),
    }
    for name, model in models.items():
        fit = seconds(partial(model.fit, X, y), 10, 60)
        draws = partial(bnclass.bootstrap, model, X, y, 200)
        get_reusable_executor().shutdown()  # So that the first call has to start the workers.
        times = {
            "one core": seconds(partial(draws, n_jobs=1), 3, 20),
            "all cores, first call": seconds(draws, 1),
            "all cores, later": seconds(draws, 3, 20),
        }
        rows[name] = {"one fit, s": fit} | {key: time / fit for key, time in times.items()}
    return rows


def sensitivities(path: Path) -> dict[str, float]:
    """Ask about the node with most children, given one synthetic case's childless nodes."""
    network = bnclass.read_network(path)
    infer, children = bnclass.Inference(network), network.graph.out_degree
    case = infer.sample(1, 0).iloc[0]
    name, evidence = max(network.names, key=children), {n: case[n] for n, k in children if not k}
    ask = partial(infer.sensitivity, name, case[name], evidence)
    ours, peer = seconds(ask, 30, 60), seconds(partial(infer.marginals, evidence), 30, 60)
    times = {"marginals, ms": 1000 * peer, "sensitivity, ms": 1000 * ours}
    return {"entries": len(ask()), **times, "ratio": ours / peer}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("networks", type=Path, nargs="*", help="network files with their tables")
    paths = parser.parse_args().networks
    with threadpool_limits(1):
        print_table("200 draws on the votes, in times one fit", bootstrap())
        print_table("Sensitivities", {path.name: sensitivities(path) for path in paths})


if __name__ == "__main__":
    main()
