"""Fitting a declared dynamic network."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from hmmlearn.hmm import GaussianHMM
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import logsumexp

from bnclass import ConvergenceWarning, DataError, DataWarning, Network, Node, SequenceClassifier
from tests.sequence_oracle import (
    KEYS,
    classifier,
    hmm,
    joint,
    random_dynamic,
    random_sequences,
    without_tables,
)
from tests.sequences.test_inference import every_kind

STICKY = np.array([[0.9, 0.1], [0.2, 0.8]])


def fitted(network, rows, *given, **options):
    return SequenceClassifier(network, **KEYS, **options).fit(rows, *given)


def assert_same_tables(one, other, tolerance=1e-8):
    for node in one.unrolled(2):
        assert_allclose(node.table, other.unrolled(2)[node.name].table, 0, tolerance)


def test_counts():
    rows = pd.DataFrame(
        {
            "id": list("aaaabb"),
            "t": [1, 2, 3, 4, 7, 8],
            "sex": ["f", None, "f", None, None, "m"],
            "y": [0, 0, 1, 1, 0, 1],
            "x": list("pqqqpp"),
        }
    )
    nodes = [Node("sex", static=True), Node("y", ["previous(y)"]), Node("x", ["y"])]
    model = fitted(Network(nodes, "y"), rows[::-1], "y", smoothing=1)
    network = model.network_
    assert model.classes_.tolist() == [0, 1] and model.n_iter_ == 1
    assert_allclose(network["sex"].table, [1 / 2, 1 / 2])
    assert_allclose(network["y"].initial, [3 / 4, 1 / 4])
    assert_allclose(network["y"].table, [[2 / 5, 3 / 5], [1 / 3, 2 / 3]])
    assert_allclose(network["x"].table, [[3 / 5, 2 / 5], [2 / 5, 3 / 5]])
    assert model.n_parameters_ == 6


@pytest.mark.filterwarnings("ignore::bnclass.BnclassWarning")
def test_a_static_number_is_one_case_however_many_rows_repeat_it():
    rng = np.random.default_rng(0)
    people = pd.DataFrame({"age": rng.normal(50, 10, 120), "y": rng.integers(3, size=120)})
    rows = people.rename_axis("id").reset_index().merge(pd.DataFrame({"t": range(25)}), how="cross")
    network = Network([Node("y", static=True), Node("age", ["y"], static=True)], "y")
    assert len(fitted(network, rows.set_index("id"), "y").network_["age"].cuts) < 5
    # Its bins still follow the labels of all those rows.
    network = Network([Node("age", static=True), Node("y", ["age", "previous(y)"])], "y")
    rows["y"] = (rows.age > 61) & (rows.t > 0) & (rng.random(len(rows)) < 0.7)
    assert np.abs(np.array(fitted(network, rows, "y").network_["age"].cuts) - 61).min() < 1


@pytest.mark.filterwarnings("ignore::bnclass.errors.ConvergenceWarning")
@pytest.mark.parametrize("seed", range(16))
def test_em_ends_where_the_enumerated_likelihood_is_flat(seed):
    """At a fixed point of EM, each table is its expected counts, plus the prior."""
    rng = np.random.default_rng(seed)
    truth = random_dynamic(rng)
    rows = random_sequences(rng, truth, n=8)
    rows = rows.assign(w=1 + rows.id % 3)
    options = {"smoothing": 1, "tol": 1e-13, "max_iter": 2000}
    network = fitted(truth, rows, None, "w", **options).network_
    counts = {}
    for _, own in rows.groupby("id"):
        axes, total = joint(network, own.t.max() + 1, own)
        total *= own.w.iloc[0] / total.sum()
        for name, step in axes:
            parents = [p for p in network[name].parents if step or p in network]
            family = [
                (p, 0 if network[p].static else step) if p in network else (p[9:-1], step - 1)
                for p in [*parents, name]
            ]
            key = name, "table" if len(parents) == len(network[name].parents) else "initial"
            found = np.einsum(total, range(len(axes)), list(map(axes.index, family)))
            counts[key] = counts.get(key, 1) + found
    for (name, key), found in counts.items():
        assert_allclose(getattr(network[name], key), found / found.sum(-1, keepdims=True), 0, 1e-4)


def test_an_iteration_is_baum_welchs():
    rng = np.random.default_rng(0)
    rows = classifier(hmm(STICKY, [[0, 0], [2, 1]])).sample(20, 30).drop(columns="s")
    peer = GaussianHMM(2, "diag", min_covar=0, covars_prior=0, n_iter=3, tol=0, init_params="")
    peer.startprob_, peer.transmat_ = np.array([0.3, 0.7]), STICKY[::-1].copy()
    peer.means_, peer.covars_ = rng.normal(size=(2, 2)), np.ones((2, 2))
    start = hmm(peer.transmat_, peer.means_, peer.startprob_, hidden=True)
    peer.fit(rows[["x0", "x1"]], [30] * 20)
    with pytest.warns(ConvergenceWarning):
        network = fitted(start, rows, smoothing=0, max_iter=3).network_
    assert_allclose(network["s"].table, peer.transmat_)
    assert_allclose(network["s"].initial, peer.startprob_)
    assert_allclose(network["x1"].table[:, 0], peer.means_[:, 1])
    assert_allclose(network["x1"].table[:, 1] ** 2, peer.covars_[:, 1, 1])


@pytest.mark.parametrize("high", ["0", "1"])
def test_an_anchor_names_the_states_of_a_hidden_chain(high):
    rows = classifier(hmm(STICKY, [[0], [3]])).sample(30, 60)
    declared = without_tables(hmm(STICKY, [[0], [3]], hidden=True, anchor={high: {"x0": "high"}}))
    network = fitted(declared, rows.drop(columns="s")).network_
    order = slice(None, None, 1 if high == "1" else -1)
    assert_allclose(network["x0"].table[order, 0], [0, 3], 0, 0.15)
    assert_allclose(network["s"].table[order, order], STICKY, 0, 0.04)


def test_the_conditional_objective_is_a_linear_chain_crfs():
    rng = np.random.default_rng(0)
    x = rng.integers(3, size=(60, 4))
    y = (rng.random(x.shape) < 0.2 + 0.15 * x + 0.15 * np.roll(x, 1, axis=1)).astype(int)
    paths = np.array(list(np.ndindex(2, 2, 2, 2)))

    def loss(weights):
        first, moves, emits = weights[:2], weights[2:6].reshape(2, 2), weights[6:].reshape(2, 3)
        chain = first[paths[:, 0]] + moves[paths[:, :-1], paths[:, 1:]].sum(axis=1)
        scores = chain + emits[paths, x[:, np.newaxis]].sum(axis=2)
        return (logsumexp(scores, axis=1) - scores[np.arange(60), y @ [8, 4, 2, 1]]).sum()

    rows = pd.DataFrame({"id": np.repeat(range(60), 4), "t": [0, 1, 2, 3] * 60})
    rows = rows.assign(x=pd.Categorical(x.ravel()), y=y.ravel())
    network = Network.from_edges([("previous(y)", "y"), ("y", "x")], "y")

    def achieved(objective):
        model = fitted(network, rows, "y", objective=objective, smoothing=0, tol=1e-10)
        return (model.log_likelihood(rows) - model.log_likelihood(rows, "y")).sum()

    best = minimize(loss, np.zeros(12)).fun
    assert best - 1e-6 < achieved("conditional") < best + 0.02 < achieved("joint")


def test_nodes_of_every_kind_are_recovered():
    truth = every_kind()
    rows = classifier(truth).sample(700, 6)
    rows = rows.assign(y=rows.y.mask(rows.index % 5 == 1), a=rows.a.mask(rows.index % 7 == 0))
    model = fitted(without_tables(truth), rows, tol=1e-4)
    network = model.network_
    assert_allclose(network.coefficients("y"), truth.coefficients("y"), 0.25)
    assert_allclose(network["c"].initial, truth["c"].initial, 0, 0.3)
    for name in ("age", "a", "b", "c", "rash", "note", "visits"):
        assert_allclose(network[name].table, truth[name].table, 0.1, 0.1)
    assert model.trace_[-1] > classifier(truth).log_likelihood(rows, "y").sum() - 100


def test_uneven_visits_give_the_rates_of_a_day():
    rng = np.random.default_rng(0)
    daily = np.array([[0.99, 0.01], [0.02, 0.98]])
    rows = classifier(hmm(daily, [[0], [1]])).sample(150, 400)
    rows = rows[rng.random(len(rows)) < 0.04]
    network = fitted(without_tables(hmm(daily, [[0], [1]])), rows, step=1).network_
    assert_allclose(network["s"].table, daily, 0.2)


@pytest.mark.parametrize("objective", ["joint", 0.5])
def test_order_weights_files_and_partitions_change_nothing(tmp_path, objective):
    rng = np.random.default_rng(0)
    network = Network.from_edges([("previous(s)", "s"), ("s", "x0"), ("previous(s)", "x1")], "s")
    rows = classifier(hmm(STICKY, [[0, 0], [2, 1]])).sample(30, 8).round(2)
    rows = rows.assign(s=rows.s.astype(float).mask(rng.random(240) < 0.2), w=1 + rows.id % 2)
    rows = rows.drop(index=[3, 20])
    options = {"objective": objective, "tol": 1e-12}
    expected = fitted(network, rows, "s", "w", **options).network_
    shuffled = rows.sample(frac=1, random_state=0)
    shuffled.to_csv(tmp_path / "rows.csv", index=False)
    repeated = pd.concat([shuffled, shuffled[shuffled.w == 2].eval("id = id + 100")])
    assert_same_tables(fitted(network, repeated, "s", **options).network_, expected, 1e-4)
    chunks = iter([shuffled[:100], shuffled[100:]])
    for table in (tmp_path / "rows.csv", chunks, dd.from_pandas(shuffled, 3, sort=False)):
        assert_same_tables(fitted(network, table, "s", "w", **options).network_, expected, 1e-4)


def test_declared_zeros_and_fixed_tables_stay():
    truth = hmm([[0.9, 0.1], [0, 1]], [[0], [2]], [1, 0])
    rows = classifier(truth).sample(20, 10)
    network = fitted(truth, rows.drop(columns="s")).network_
    assert network["s"].table[1, 0] == network["s"].initial[1] == 0
    fixed = truth.replace(truth["s"].replace(fixed=True))
    rows.loc[0, "s"] = "1"
    with pytest.warns(DataWarning, match="1 sequence probability zero"):
        assert fitted(fixed, rows).network_["s"] == fixed["s"]


def test_what_differs_within_a_sequence_is_refused():
    network = Network([Node("y", static=True), Node("x", ["y"])], "y")
    rows = pd.DataFrame({"id": 1, "t": [3, 1, 2], "y": ["a", "b", None], "x": list("pqp")})
    with pytest.raises(DataError, match="'y' is static, but rows 0, 1 are of one sequence"):
        fitted(network, rows, "y")
    with pytest.raises(DataError, match="a weight counts whole sequences"):
        fitted(network, rows.assign(y="a"), "y", [1, 2, 2])
