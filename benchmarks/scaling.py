"""Large tables, many rows, many nodes, threads and start-up, on synthetic networks."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.naive_bayes import CategoricalNB

import bnclass
from benchmarks import peers, synthetic
from benchmarks.expert_networks import Problem, speed_up
from benchmarks.measuring import peak_megabytes, print_table, seconds, with_gaps


def large_tables() -> None:
    networks = {
        "20 nodes of 10 to 20 states": synthetic.large_tables(20, 10, 20, 0),
        "15 nodes of 10 to 60 states": synthetic.large_tables(15, 10, 60, 1),
        "10 nodes of 60 states": synthetic.large_tables(10, 60, 60, 2),
        "KDB: k = 3, 12 states, 26 classes": synthetic.kdb(16, 3, 12, 26),
    }
    print_table("Large tables", {name: _large(network) for name, network in networks.items()})


def _large(network: bnclass.Network) -> dict[str, float]:
    infer, row = bnclass.Inference(network), {}
    whole = infer.sample(100_000, 0)[list(network.features)]
    for label, frame in (("complete", whole), ("20% missing", with_gaps(whole[:300], 0.2))):
        answers = infer.posterior(frame)
        each = seconds(partial(infer.posterior, frame)) / len(frame)
        # The peer gets the time to finish: rows differ too much in cost to compare only some.
        peer = peers.pyagrum_posteriors(network, frame[:300], budget=300)
        row |= {f"{label}, µs": each * 1e6, f"{label}, x pyAgrum": speed_up(peer, answers, each)}
    one_gap = whole.copy()
    one_gap.iloc[len(whole) // 2, 0] = None
    slowed = seconds(lambda: infer.posterior(one_gap), 15) / seconds(
        lambda: infer.posterior(whole), 15
    )
    return row | {"time with one missing value / none": slowed}


def naive_bayes() -> None:
    frame = bnclass.Inference(synthetic.naive_bayes(51, 5, 3)).sample(1_000_000, 0)
    y = frame.pop("n0").cat.codes.to_numpy()
    codes = np.column_stack([column.cat.codes for _, column in frame.items()])
    theirs = CategoricalNB(class_prior=(np.bincount(y) + 1) / (len(y) + 3))
    rows = {}
    for name, model, X in (
        ("bnclass", bnclass.NaiveBayes(), frame),
        ("CategoricalNB", theirs, codes),
    ):
        fit = seconds(partial(model.fit, X, y), 3, 10)
        rows[name] = {"fit, s": fit, "predict, s": seconds(partial(model.predict, X), 3, 10)}
    ours = bnclass.NaiveBayes().fit(frame, y).predict_proba(frame[:1000])
    np.testing.assert_allclose(ours, theirs.predict_proba(codes[:1000]), rtol=0, atol=1e-9)
    rows["ratio"] = {
        key: rows["CategoricalNB"][key] / time for key, time in rows["bnclass"].items()
    }
    print_table("Naive Bayes on a million rows of 50 columns", rows)


def rows_and_threads(problems: dict[str, Problem]) -> None:
    print_table(
        "Rows and threads, 20% missing", {name: _rows(each) for name, each in problems.items()}
    )


def _rows(problem: Problem) -> dict[str, float]:
    one, two = (bnclass.Inference(problem.network, n_jobs) for n_jobs in (1, 2))
    trial = problem.rows(20_000, 0.2)
    one.posterior(trial)
    count = min(int(0.15 / seconds(lambda: one.posterior(trial), 2) * len(trial)), 200_000)
    few = problem.rows(count, 0.2)
    many = pd.concat([few] * 10, ignore_index=True)
    pd.testing.assert_frame_equal(one.posterior(many), two.posterior(many), check_exact=True)
    output = one.posterior(few).to_numpy().nbytes / 1e6
    # Taken in turns, so that a busy moment does not fall on one of them alone.
    runs = [partial(one.posterior, few), partial(one.posterior, many), partial(two.posterior, many)]
    short, long, shared = np.min([[seconds(run, 1) for run in runs] for _ in range(5)], axis=0)
    return {
        "rows": count,
        "time for 10 times the rows": long / short,
        "MB beside the answers": peak_megabytes(runs[0]) - output,
        "the same for 10 times the rows": peak_megabytes(runs[1]) - 10 * output,
        "speed with n_jobs=2": long / shared,
    }


def many_nodes() -> None:
    rows = {}
    for name, build in (("chain", synthetic.chain), ("naive Bayes", synthetic.naive_bayes)):
        small, large = (_planning(build(n_nodes)) for n_nodes in (1_000, 10_000))
        rows[name] = {"1,000 nodes, s": small, "10,000 nodes, s": large, "ratio": large / small}
    grid = synthetic.grid(40)
    rows["40 x 40 grid"] = {"refusal, s": seconds(lambda: _refusal(grid), 1)}
    print_table("Planning a posterior from one node's evidence and from all", rows)


def _planning(network: bnclass.Network) -> float:
    def plan() -> None:
        infer = bnclass.Inference(network)
        infer.plan(observed=network.names[-1:])
        infer.plan()

    return seconds(plan, 3, 10)


def _refusal(network: bnclass.Network) -> None:
    try:
        bnclass.Inference(network).query()
    except bnclass.IntractableError:
        return
    raise AssertionError("the grid was not refused")


def explanations() -> None:
    votes = pd.read_csv(Path(__file__).parent.parent / "datasets/votes.csv")
    model, X = bnclass.TAN().fit(votes, votes.party), votes.drop(columns="party")
    peer = peers.pyagrum_posteriors(model.network_, X).seconds
    error = (
        model.explain(X[::10]).contributions - model.explain(X[::10], method="exact").contributions
    )
    rows = {
        name: {"ms a row": (each := seconds(partial(model.explain, some)) / len(some)) * 1e3}
        | {"rows that pyAgrum classifies meanwhile": each / peer}
        for name, some in (("all 435 rows", X), ("one row alone", X[:1]))
    }
    rows["all 435 rows"]["mean error, every tenth row"] = float(error.abs().mean(axis=None))
    print_table("Explaining the votes with TAN", rows)
