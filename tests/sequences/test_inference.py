"""Declared dynamic networks answer as their unrolled joint distributions do."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hmmlearn.hmm import GaussianHMM
from numpy.testing import assert_allclose, assert_array_equal

import bnclass
from bnclass import DataError, DataWarning, Inference, IntractableError, Network, Node
from bnclass.inference.sequences.scaling import FLOOR, exponentiate, subtract_greatest
from tests.sequence_oracle import (
    classifier,
    hmm,
    joint,
    one_sequence,
    posterior,
    posteriors,
    random_dynamic,
    random_sequences,
    random_table,
)


def case(seed):
    """Every third network is so sharp that it must run in logarithms, and some have zeros."""
    rng = np.random.default_rng(seed)
    network = random_dynamic(rng, zeros=0.2 * (seed % 2), sharpness=1 if seed % 3 else 25)
    return network, random_sequences(rng, network)


@pytest.mark.parametrize("seed", range(36))
def test_filtering_smoothing_and_likelihood_equal_enumeration(seed):
    network, rows = case(seed)
    model = classifier(network)
    assert_allclose(model.predict_proba(rows), posteriors(network, rows, lookahead=False), 0, 1e-9)
    model.set_params(lookahead=True)
    assert_allclose(model.predict_proba(rows), posteriors(network, rows, lookahead=True), 0, 1e-9)
    other = network.names[0]
    expected = posteriors(network, rows, lookahead=True, name=other)
    assert_allclose(model.query(rows, other), expected, 0, 1e-9)
    found = model.log_likelihood(rows, network.target)
    for key, own in rows.groupby("id"):
        assert found[key] == pytest.approx(np.log(joint(network, own.t.max() + 1, own)[1].sum()))


@pytest.mark.parametrize("seed", range(24))
def test_forecasts_and_streams(seed):
    network, rows = case(seed)
    model = classifier(network)
    early = rows[rows.t < 2].drop(columns=network.target)
    found = model.forecast(early, steps=2)
    assert found.index.unique("id").tolist() == early.id.unique().tolist()
    for key, own in early.groupby("id"):
        step = own.t.max() + 1
        expected = posterior(network, step + 1, own, network.target, step)
        assert_allclose(found.loc[key, 1], expected, 0, 1e-9)
    rows = rows.sort_values("t")
    stream = model.stream()
    answers = []
    for record in rows.to_dict("records"):
        stream = pickle.loads(pickle.dumps(stream)) if record["id"] == 1 else stream
        answers.append(list(stream.update(record).values()))
    assert_allclose(answers, model.predict_proba(rows), 0, 1e-9)


@pytest.mark.parametrize("seed", range(12))
def test_the_best_path_sums_out_what_lies_within_a_step(seed):
    rng = np.random.default_rng(seed)
    tables = [random_table(rng, shape, sharpness=2) for shape in [(3, 3), (3, 2), (2, 3, 2), 3]]
    nodes = [
        Node("y", ["previous(y)"], states=3, table=tables[0], initial=tables[3]),
        Node("h", ["y"], states=2, table=tables[1], hidden=True),
        Node("x", ["h", "previous(y)"], states=2, table=tables[2], initial=[[0.2, 0.8], [1, 0]]),
    ]
    network = Network(nodes, "y")
    rows = random_sequences(rng, network, steps=4).drop(columns="y")
    path = pd.Series(classifier(network).predict_path(rows).astype(int), rows.index)
    for _, own in rows.groupby("id"):
        n_steps = own.t.max() + 1
        axes, total = joint(network, n_steps, own)
        of_labels = np.einsum(total, range(len(axes)), range(n_steps))
        best = np.array(np.unravel_index(of_labels.argmax(), of_labels.shape))
        assert_array_equal(path[own.index], best[own.t])


def every_kind():
    two = {"states": ["no", "yes"]}
    slopes = {"previous(y)": {"yes": 2}, "age": 0.03}
    causes = {"previous(y)": {"yes": [0.3, 0.7]}, "pain": {"yes": [0.6, 0.4]}}
    words = [[0.7, 0.2, 0.1], [0.1, 0.3, 0.6]]
    nodes = [
        Node("age", kind="gaussian", table=[50, 10], static=True),
        Node("y", **two, intercept=-2.5, slopes=slopes, initial={"slopes": {"age": -0.01}}),
        Node("a", ["y"], kind="gaussian", table=[[0, 1], [1, 2]]),
        Node("b", ["a", "age"], transform="log", table=[0.1, 0.5, 0.01, 0.7]),
        Node("pain", **two, thresholds=[0.5], slopes={"y": {"yes": 1}, "a": 0.4}),
        Node(
            "rash",
            list(causes),
            **two,
            leak=[0.9, 0.1],
            causes=causes,
            initial=np.eye(2) / 2 + 0.25,
        ),
        Node("visits", kind="count", intercept=0.1, slopes={"y": {"yes": 1}}, dispersion=0.5),
        Node("note", ["y"], kind="text", states=["fine", "tired", "sick"], table=words),
        Node("c", ["previous(y)"], kind="gaussian", table=[[0, 1], [2, 1]], initial=[1, 3]),
    ]
    return Network(nodes, "y")


def test_nodes_of_every_kind_answer_as_the_unrolled_network(tmp_path):
    network = every_kind()
    bnclass.write_network(network, tmp_path / "n.yaml")
    assert bnclass.read_network(tmp_path / "n.yaml") == network
    rng = np.random.default_rng(0)
    model = classifier(network, lookahead=True)
    rows = model.sample(5, 3).drop(columns="y").astype({"a": object})
    changing = rows.columns[3:]
    rows[changing] = rows[changing].mask(rng.random(rows[changing].shape) < 0.3)
    rows.loc[4, "a"] = "<0.5"
    wide = rows.pivot(index="id", columns="t", values=list(changing))
    wide = wide.set_axis([f"{name}[{t}]" for name, t in wide], axis=1).assign(
        age=rows.age[::3].array
    )
    wide = wide.assign(**{f"y[{t}]": None for t in range(3)})
    unrolled = Inference(network.unrolled(3))
    expected = np.stack([unrolled.posterior(wide, f"y[{t}]") for t in range(3)], axis=1)
    assert_allclose(model.predict_proba(rows), expected.reshape(-1, 2), 0, 1e-6)
    assert_allclose(model.log_likelihood(rows), unrolled.log_likelihood(wide), 0, 1e-6)
    stream = model.stream()
    answers = [list(stream.update(row).values()) for _, row in rows.iterrows()]
    assert_allclose(answers, model.set_params(lookahead=False).predict_proba(rows), 0, 1e-6)
    with pytest.raises(DataError, match="needs its exact value"):
        model.predict(rows.assign(age=np.nan))


@pytest.mark.parametrize("spread", [1, 30])
def test_against_hmmlearn(spread):
    rng = np.random.default_rng(0)
    peer = GaussianHMM(4, "diag")
    peer.startprob_ = random_table(rng, 4)
    peer.transmat_ = random_table(rng, (4, 4), zeros=0.3)
    peer.means_ = spread * rng.normal(size=(4, 3))
    peer.covars_ = np.ones((4, 3))
    model = classifier(hmm(peer.transmat_, peer.means_, peer.startprob_), lookahead=True)
    rows = model.sample(40, 500)
    rows.loc[::97, "x0"] += 40 * spread  # It forces some unlikely moves.
    X = rows[["x0", "x1", "x2"]]
    assert_allclose(model.predict_proba(rows), peer.predict_proba(X, [500] * 40), 0, 1e-7)
    assert_array_equal(model.predict_path(rows).astype(int), peer.predict(X, [500] * 40))
    assert model.log_likelihood(rows).sum() == pytest.approx(peer.score(X, [500] * 40))


def test_a_class_that_is_far_behind_catches_up():
    means = Node("x", ["y"], kind="gaussian", table=[[0, 1], [2, 1]])
    network = Network([Node("y", states=2, table=[0.5, 0.5], static=True), means], "y")
    rows = one_sequence(x=[0.0] * 5000 + [2.0] * 5001)
    expected = 1 / (1 + np.exp(-2))
    assert classifier(network).predict_proba(rows)[-1, 1] == pytest.approx(expected)
    assert_allclose(classifier(network, lookahead=True).predict_proba(rows)[:, 1], expected)


def test_a_very_long_gap_leaves_the_stationary_distribution():
    model = classifier(hmm([[0.6, 0.4], [0.2, 0.8]], [[0], [1]]), lookahead=True)
    found = model.predict_proba(one_sequence(t=[0, 50_000, 100_000], x0=[0.5, None, 0.5]))
    assert_allclose(found, [[1 / 2, 1 / 2], [1 / 3, 2 / 3], [1 / 3, 2 / 3]])


def test_factors_are_exact_down_to_the_floor():
    logs = np.array([[*np.linspace(-345, 0, 9998), -1e9, -np.inf]]) + 7
    values, scales = np.empty(logs.size), np.empty(1)
    subtract_greatest(logs, values, scales)
    exponentiate(values)
    assert_allclose(values, [*np.exp(logs[0, :-2] - 7), FLOOR, 0], 1e-13)


def test_a_row_that_the_earlier_ones_rule_out_counts_as_empty():
    dead = Node("y", ["previous(y)"], states=2, initial=[0.9, 0.1], table=[[0.8, 0.2], [0, 1]])
    pulse = Node("x", ["y"], states=3, table=[[0, 0.5, 0.5], [0.5, 0.5, 0]])
    model = classifier(Network([dead, pulse], "y"), lookahead=True)
    rows = one_sequence(x=[1, 0, 2, 1, 2])
    emptied = model.predict_proba(rows.assign(x=[1, 0, None, 1, None]))
    with pytest.warns(DataWarning, match=r"2 rows \(rows 2, 4\)"):
        assert_allclose(model.predict_proba(rows), emptied)
    assert model.log_likelihood(rows).tolist() == [-np.inf]
    stream = model.stream()
    with pytest.warns(DataWarning, match="probability zero"):
        assert [stream.update(row)["1"] for _, row in rows.iterrows()][1:] == [1] * 4
    with pytest.raises(DataError, match="probability zero"):
        model.set_params(strict=True).predict(rows)


def test_known_values_cost_nothing_however_many_reach_the_next_step():
    rng = np.random.default_rng(0)
    chain = hmm([[0.9, 0.1], [0.1, 0.9]], np.zeros((2, 0)))["s"]
    tables = (
        {"table": random_table(rng, (2, 2, 2)), "initial": random_table(rng, (2, 2))}
        for _ in range(40)
    )
    echoes = [Node(f"x{i}", ["s", f"previous(x{i})"], states=2, **x) for i, x in enumerate(tables)]
    model = classifier(Network([chain, *echoes], "s"))
    rows = model.sample(3, 50)
    rows.iloc[:, 3:] = rows.iloc[:, 3:].mask(rng.random((150, 40)) < 0.05)
    assert model.score(rows, "s") > 0.9
    with pytest.raises(IntractableError, match="fewer nodes an arc to the next step"):
        model.predict(rows.drop(index=5))


def test_an_absent_step_is_an_empty_row_where_absence_is_evidence():
    rates = [[0.2, 0.8], [0.9, 0.1]]
    network = hmm([[0.9, 0.1], [0.2, 0.8]], [[0], [1]])
    absence = Node("missing(x0)", ["s"], states=["no", "yes"], table=rates)
    model = classifier(network.replace(network["x0"].replace(missing="informative"), absence))
    rows = one_sequence(x0=[1, None, None, 0.5])
    assert_allclose(model.predict_proba(rows.dropna()), model.predict_proba(rows)[[0, 3]])
    ahead = model.predict_proba(rows)[-1] @ network["s"].table
    assert_allclose(model.forecast(rows).iloc[0], ahead)
