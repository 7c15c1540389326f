import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st
from numpy.testing import assert_allclose
from pytest import approx

import bnclass
from bnclass import ConvergenceWarning, DataWarning, Inference, Network, Node, fit_network
from bnclass.distributions.categorical import cross_counts
from bnclass.learning.parameters.em import EM
from tests import oracle

PAIR = Network.from_edges([("Y", "X")], target="Y")
unanchored = pytest.mark.filterwarnings("ignore:nothing says which of")
unconverged = pytest.mark.filterwarnings("ignore:fitting did not converge")


def tables_match(one, other, atol):
    for node in one:
        assert node.states == other[node.name].states
        assert_allclose(node.table, other[node.name].table, rtol=0, atol=atol)


def with_gaps(network, n_rows, seed):
    frame = Inference(network).sample(n_rows, seed, hidden=False)
    return frame.mask(np.random.default_rng(seed).random(frame.shape) < 0.25)


def bare(network):
    return network.replace(*(node.replace(table=None) for node in network))


def test_rows_with_gaps_are_kept():
    fit = fit_network(PAIR, pd.DataFrame({"Y": [0, 0, 0, 1], "X": [0, None, None, 1]}), smoothing=0)
    assert fit.network["Y"].table.tolist() == [3 / 4, 1 / 4]


@pytest.mark.parametrize("seed", range(5))
def test_em_leaves_the_symmetric_point(seed):
    network = Network.from_edges([("H", x) for x in "abc"], hidden={"H": 2})
    frame = pd.DataFrame([[0, 0, 0]] * 30 + [[1, 1, 1]] * 10, columns=list("abc"))
    fit = fit_network(network, frame, smoothing=0, random_state=seed)
    assert sorted(fit.network["H"].table) == approx([1 / 4, 3 / 4], abs=1e-6)
    assert fit.trace[-1] == approx(-22.4934, abs=1e-4)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("prepare", [bare, lambda network: network])
def test_the_textbook_hidden_nodes_add_nothing(seed, prepare):
    textbook = bnclass.read_network(oracle.ROOT / "models/textbook.yaml")
    frame = Inference(textbook).sample(300 * (seed + 1), seed, hidden=False)
    naive = Network.from_edges([("Y", "E1"), ("Y", "E2")], target="Y")
    hidden, plain = (
        Inference(fit_network(network, frame, smoothing=0, random_state=seed).network)
        for network in (prepare(textbook), naive)
    )
    assert_allclose(hidden.posterior(frame), plain.posterior(frame), rtol=0, atol=1e-3)


def test_a_declared_state_that_is_never_seen():
    network = PAIR.replace(Node("X", ["Y"], states=["a", "b", "c"]))
    fit = fit_network(network, pd.DataFrame({"Y": [0, 0, 1], "X": ["a", "a", "b"]}), smoothing=1)
    assert Inference(fit.network).query("Y", {"X": "c"})["1"] == approx(5 / 11)


@unconverged
@pytest.mark.filterwarnings("ignore:.*the prior outweighs")
@given(st.integers(0, 2**32))
def test_one_iteration_is_the_enumerated_em_step(seed):
    rng = np.random.default_rng(seed)
    network = oracle.random_network(rng)
    network = network.replace(Node("H", [network.target], states=2, hidden=True))
    network = network.replace(
        network["H"].replace(table=rng.dirichlet([1, 1], len(network.states(network.target))))
    )
    frame, weights = oracle.random_rows(rng, network, 30), rng.random(30)
    fit = fit_network(network, frame, smoothing=0.5, max_iter=1, sample_weight=weights)
    for name, counts in oracle.expected_counts(network, frame, weights).items():
        expected = (counts + 0.5) / (counts + 0.5).sum(axis=-1, keepdims=True)
        assert_allclose(fit.network[name].table, expected, rtol=0, atol=1e-10)


@unconverged
@unanchored
@given(st.integers(0, 2**32), st.sampled_from([0, 0.3]))
def test_the_trace_never_falls_and_ends_at_the_objective(seed, smoothing):
    network = oracle.random_network(np.random.default_rng(seed), zeros=0.2)
    frame = with_gaps(network, 60, seed)
    fit = fit_network(bare(network), frame, smoothing=smoothing, restarts=2, tol=0, max_iter=40)
    assert (np.diff(fit.trace) >= 0).all()
    objective = oracle.log_marginal(network, oracle.log_joints(fit.network, frame), []).sum()
    if smoothing:
        objective += smoothing * sum(np.log(node.table).sum() for node in fit.network)
    assert fit.trace[-1] == approx(objective, abs=1e-8)


@unconverged
@unanchored
@pytest.mark.parametrize("seed", range(4))
def test_weights_equal_repeated_rows(seed):
    rng = np.random.default_rng(seed)
    network = oracle.random_network(rng, 6)
    frame, repeats = with_gaps(network, 80, seed), rng.integers(4, size=80)
    frame["size"] = rng.normal(size=80) + 2 * frame[network.target].cat.codes
    network = bare(network).replace(Node("size", [network.target]))
    weighted = fit_network(network, frame, sample_weight=repeats, max_iter=10)
    repeated = fit_network(
        network, frame.loc[rng.permutation(frame.index.repeat(repeats))], max_iter=10
    )
    tables_match(weighted.network, repeated.network, 1e-9)


def test_counts_from_chunks_add_up():
    rng = np.random.default_rng(0)
    columns, weights = rng.integers(-1, 3, (2, 200_000), np.int8), rng.random(200_000)
    parts = [cross_counts(columns[:, s], (3, 3), weights[s]) for s in np.s_[:777, 777:]]
    expected = pd.Series(weights).groupby(list(columns)).sum().unstack().loc[0:, 0:]
    assert_allclose(sum(parts), expected)
    assert_allclose(cross_counts(columns, (3, 3), weights), expected)


def test_the_seed_decides_and_threads_do_not(votes):
    network = bnclass.read_network(oracle.ROOT / "models/votes.yaml")
    frame = pd.concat([votes] * 200).astype("category")
    one, two, other = (
        fit_network(network, frame, restarts=1, tol=1e-3, random_state=seed, n_jobs=jobs)
        for seed, jobs in ((1, 1), (1, 2), (2, 1))
    )
    assert one == two
    assert one.trace != other.trace


def test_an_m_step_that_lowers_the_objective_shows_in_the_trace_and_warns(votes, monkeypatch):
    steps, maximise = [], EM._maximise

    def go_back_once(self, iterate):
        steps.append(iterate.tables)
        return steps[1] if len(steps) == 4 else maximise(self, iterate)

    monkeypatch.setattr(EM, "_maximise", go_back_once)
    network = bnclass.read_network(oracle.ROOT / "models/votes.yaml")
    with pytest.warns(ConvergenceWarning, match="lowered its objective"):
        fit = fit_network(network, votes, restarts=1)
    assert fit.trace[3] == approx(fit.trace[0])
    assert fit.trace[3] < fit.trace[2]
    assert fit.trace[-1] > fit.trace[2]


def test_a_warning_if_em_did_not_converge(votes):
    with pytest.warns(ConvergenceWarning, match="max_iter=2"):
        fit = fit_network(
            bnclass.read_network(oracle.ROOT / "models/votes.yaml"), votes, max_iter=2
        )
    assert (fit.converged, len(fit.trace)) == (False, 2)


def test_unlabelled_rows_improve_the_tables():
    truth = oracle.star([0.5, 0.5], [[[0.8, 0.2], [0.25, 0.75]]] * 6)
    frame = Inference(truth).sample(5000, 0)
    frame.loc[20:, "Y"] = None
    errors = [
        max(np.abs(node.table - truth[node.name].table).max() for node in fit.network)
        for fit in (fit_network(bare(truth), frame), fit_network(bare(truth), frame[:20]))
    ]
    assert errors[0] < 0.04 < errors[1]


def test_given_tables_keep_the_meaning_of_hidden_states():
    def clinic(sick):
        hidden = Node("H", states=["well", "ill"], hidden=True, table=[1 - sick, sick])
        signs = [Node(x, ["H"], states=2, table=[[0.8, 0.2], [0.1, 0.9]]) for x in "abcd"]
        return Network([hidden, *signs])

    frame = Inference(clinic(0.2)).sample(4000, 0, hidden=False)
    for seed in range(4):
        fit = fit_network(clinic(0.6), frame, random_state=seed)
        assert fit.network["H"].table[1] == approx(0.2, abs=0.03)


def test_fixed_tables_and_expert_belief():
    network = Network(
        [
            Node("Y", states=2, table=[0.9, 0.1], fixed=True),
            Node("X", ["Y"], states=2, table=[[0.5, 0.5], [0.2, 0.8]], prior_weight=20),
        ]
    )
    fitted = fit_network(network, pd.DataFrame({"Y": [0] * 5, "X": [1] * 5}), smoothing=0).network
    assert fitted["Y"] == network["Y"]
    assert_allclose(fitted["X"].table, [[10 / 25, 15 / 25], [0.2, 0.8]])
    assert fitted["X"].prior_weight == 0


def test_a_zero_in_a_starting_table_shuts_out_no_row():
    network = oracle.star([1, 0], [[[1, 0], [0.5, 0.5]]])
    frame = pd.DataFrame({"Y": [0, 1, 1, None], "x0": [1, 0, 0, None]})
    fitted = fit_network(network, frame, smoothing=0, tol=0).network
    assert_allclose(fitted["Y"].table, [1 / 3, 2 / 3], atol=1e-6)


def test_rows_that_a_fixed_table_rules_out_are_reported():
    network = Network(
        [Node("Y", states=2), Node("X", ["Y"], states=2, table=np.eye(2), fixed=True)]
    )
    frame = pd.DataFrame({"Y": [0, 1, 1, 1], "X": [0, 1, 0, 1]})
    with pytest.warns(DataWarning, match=r"1 row \(row 2\).*'X' = '0'"):
        assert fit_network(network, frame, smoothing=0).network["Y"].table[0] == approx(1 / 3)


@pytest.mark.parametrize(
    "options",
    [
        {"smoothing": -1},
        {"smoothing": "x"},
        {"max_iter": 0},
        {"restarts": 1.5},
        {"n_jobs": 0},
        {"sample_weight": [1]},
        {"sample_weight": [1, -1]},
        {"sample_weight": [0, 0]},
    ],
)
def test_bad_options(options):
    with pytest.raises(bnclass.BnclassError, match=next(iter(options))):
        fit_network(PAIR, pd.DataFrame({"Y": [0, 1], "X": ["a", "b"]}), **options)
