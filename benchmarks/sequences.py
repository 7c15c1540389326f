"""Dynamic networks against hmmlearn and pyAgrum, and their growth. The data is synthetic.

Run it as `python -m benchmarks.sequences`.
"""

import warnings
from copy import deepcopy
from functools import partial

import numpy as np
import pandas as pd
import pyagrum as gum
from hmmlearn.hmm import GaussianHMM
from threadpoolctl import threadpool_limits

from benchmarks.measuring import peak_megabytes, print_table, seconds, with_gaps
from bnclass import ConvergenceWarning, Network, Node, SequenceClassifier

KEYS = {"sequence": "sequence", "time": "time"}
N_STATES = 8
N_GAUSSIANS = 10
N_ITERATIONS = 8
N_TURNS = 4


def hidden_markov_model(spread: float) -> tuple[Network, GaussianHMM]:
    rng = np.random.default_rng(0)
    peer = GaussianHMM(N_STATES, "diag", implementation="scaling", init_params="", tol=-np.inf)
    peer.startprob_ = np.full(N_STATES, 1 / N_STATES)
    peer.transmat_ = 0.7 * np.eye(N_STATES) + 0.3 * rng.dirichlet(np.ones(N_STATES), N_STATES)
    peer.means_ = spread * rng.normal(size=(N_STATES, N_GAUSSIANS))
    peer.covars_ = np.ones((N_STATES, N_GAUSSIANS))
    tables = {"initial": peer.startprob_, "table": peer.transmat_}
    leaves = [
        Node(f"x{i}", ["s"], kind="gaussian", table=np.column_stack([means, np.ones(N_STATES)]))
        for i, means in enumerate(peer.means_.T)
    ]
    return Network([Node("s", ["previous(s)"], states=N_STATES, **tables), *leaves], "s"), peer


def drawn(model: SequenceClassifier, n_steps: int, length: int) -> pd.DataFrame:
    """Short draws, end to end, since only the speed matters."""
    rows = model.sample(n_steps // 100, 100).drop(columns=model.network_.target)
    return rows.assign(sequence=np.arange(n_steps) // length, time=np.arange(n_steps) % length)


def against_hmmlearn(length: int, spread: float) -> dict[str, float]:
    """An iteration's time is the difference between a long fit and a short one."""
    network, peer = hidden_markov_model(spread)
    ours = SequenceClassifier.from_network(network, **KEYS, lookahead=True)
    rows = drawn(ours, 200_000, length)
    X = rows[list(network.features)].to_numpy().copy()
    lengths = [length] * (len(X) // length)
    assert np.abs(ours.predict_proba(rows) - peer.predict_proba(X, lengths)).max() < 1e-8
    start = network.replace(*(n.replace(table=n.table * [0.01, 9]) for n in network.nodes[1:]))

    def our_fit(n_iterations: int) -> int:
        options = {"smoothing": 0, "max_iter": n_iterations, "tol": 0}
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return SequenceClassifier(start, **KEYS, **options).fit(rows).n_iter_

    def their_fit(n_iterations: int) -> None:
        deepcopy(peer).set_params(n_iter=n_iterations).fit(X, lengths)

    most = our_fit(N_ITERATIONS)  # It may converge sooner.
    jobs = [partial(ours.predict_proba, rows), partial(peer.predict_proba, X, lengths)]
    jobs += [partial(fit, n) for fit in (our_fit, their_fit) for n in (1, most)]
    times = np.min([[seconds(job, 1) for job in jobs] for _ in range(N_TURNS)], axis=0)
    our_iteration, their_iteration = (times[3::2] - times[2::2]) / (most - 1)
    return {
        "smoothing, ms": 1000 * times[0],
        "times as fast": times[1] / times[0],
        "EM iteration, ms": 1000 * our_iteration,
        "times as fast ": their_iteration / our_iteration,
        "a fit's other work, ms": 1000 * (times[2] - our_iteration),
    }


def ten_nodes(n_hidden: int, n_lagged: int) -> Network:
    """The first nodes are hidden or the class, and the first `n_lagged` reach the next step."""
    rng = np.random.default_rng(0)
    sizes = rng.integers(2, 4, 10)
    nodes = []
    for v, size in enumerate(sizes):
        own = rng.choice(v, min(v, 2), replace=False).tolist() if v else []
        table = rng.dirichlet(np.ones(size), (*sizes[own], size))
        parents = [f"n{p}" for p in own]
        keys = {"parents": parents, "table": table[..., 0, :]}
        if v < n_lagged:
            keys = {
                "parents": [*parents, f"previous(n{v})"],
                "table": table,
                "initial": keys["table"],
            }
        nodes.append(Node(f"n{v}", states=size, hidden=0 < v < n_hidden, **keys))
    return Network(nodes, "n0")


def in_pyagrum(network: Network) -> gum.BayesNet:
    peer = gum.BayesNet()
    for node in network:
        peer.add(gum.LabelizedVariable(node.name, "", list(node.states)))
    for node in network:
        for parent in node.parents[::-1]:
            peer.addArc(parent, node.name)
        peer.cpt(node.name).fillWith(node.table.ravel().tolist())
    return peer


def against_pyagrum(n_hidden: int, n_lagged: int, gaps: float) -> dict[str, float]:
    """pyAgrum's cost for a step grows with the length, so short sequences favour it."""
    length = 10
    network = ten_nodes(n_hidden, n_lagged)
    ours = SequenceClassifier.from_network(network, **KEYS)
    rows = ours.sample(5000, length).drop(columns="n0")
    rows.iloc[:, 2:] = with_gaps(rows.iloc[:, 2:], gaps)
    few = [row.dropna().to_dict() for _, row in rows.iloc[: 5 * length, 2:].iterrows()]
    unrolled = in_pyagrum(network.unrolled(length))

    def theirs() -> np.ndarray:
        found = []
        for place, row in enumerate(few):
            step = place % length
            if not step:
                engine = gum.LazyPropagation(unrolled)
                engine.setNumberOfThreads(1)
            for name, state in row.items():
                engine.addEvidence(f"{name}[{step}]", state)
            engine.setTargets({f"n0[{step}]"})
            found.append(engine.posterior(f"n0[{step}]").toarray())
        return np.array(found)

    assert np.abs(theirs() - ours.predict_proba(rows)[: len(few)]).max() < 1e-6
    our_time = seconds(partial(ours.predict_proba, rows)) / len(rows)
    return {"µs for a step": 1e6 * our_time, "times as fast": seconds(theirs) / len(few) / our_time}


def growth(n_steps: int) -> dict[str, float]:
    ours = SequenceClassifier.from_network(hidden_markov_model(0.5)[0], **KEYS, lookahead=True)
    rows = drawn(ours, n_steps, n_steps)
    assert np.isfinite(ours.log_likelihood(rows)).all()
    smooth = partial(ours.predict_proba, rows)
    return {"ns for a step": 1e9 * seconds(smooth) / n_steps, "peak MB": peak_megabytes(smooth)}


def main() -> None:
    shapes = {
        "one sequence": (200_000, 0.5),
        "2,000 sequences": (100, 0.5),
        "one sequence, states far apart": (200_000, 8),
    }
    print_table("Against hmmlearn", {name: against_hmmlearn(*x) for name, x in shapes.items()})
    networks = {"one chain": (1, 1), "three chains": (3, 3), "ten chains, three hidden": (3, 10)}
    rows = {
        f"{name}, {gaps:.0%} missing": against_pyagrum(*shape, gaps)
        for name, shape in networks.items()
        for gaps in (0, 0.2)
    }
    print_table("Filtering, against pyAgrum", rows)
    print_table(
        "Smoothing one sequence", {f"{n:,} steps": growth(n) for n in (10**4, 10**5, 10**6)}
    )


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
