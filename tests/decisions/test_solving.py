"""`solve`, against the enumeration of all policies, pyAgrum and the literature."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings, strategies as st
from pytest import approx
from scipy.stats import norm

import bnclass
from bnclass import DataError, Inference, IntractableError, Network, NetworkError, Node, solve
from tests.decision_oracle import best_by_enumeration, oil, random_diagram, worth_of


@given(st.integers(0, 2**32))
@settings(max_examples=150)
def test_no_policy_is_better(seed):
    network = random_diagram(np.random.default_rng(seed))
    best = best_by_enumeration(network)
    assume(best is not None)
    solution = solve(network)
    assert solution.expected_utility == approx(best)
    shown = {name: solution.policy(name) for name in network.decisions}
    assert worth_of(network, shown) == approx(best)


@given(st.integers(0, 2**32))
@settings(max_examples=80)
def test_evidence_and_decisions_that_are_made(seed):
    rng = np.random.default_rng(seed)
    network = random_diagram(rng, zeros=0)
    made = {name: "0" for name in network.decisions if rng.random() < 0.4}
    known = Inference(network).marginals(made)
    made |= {name: "1" for name in known if name not in made and rng.random() < 0.4}
    best = best_by_enumeration(network, made)
    assume(best is not None)
    assert solve(network, made).expected_utility == approx(best)


@pytest.mark.filterwarnings("ignore")
def test_against_pyagrum(tmp_path):
    """On some diagrams pyAgrum 3.3 misses the best policies, as enumerating ours shows."""
    diagrams = pytest.importorskip("pyagrum.influence_diagram")
    leads = []
    for seed in range(12):
        network = random_diagram(np.random.default_rng(seed), n_nodes=9, zeros=0)
        bnclass.write_network(network, tmp_path / "d.bifxml")
        peer = diagrams.ShaferShenoyLIMIDInference(diagrams.loadID(str(tmp_path / "d.bifxml")))
        peer.addNoForgettingAssumption(list(network.decisions))
        peer.makeInference()
        solution = solve(network)
        policies = {name: solution.policy(name) for name in network.decisions}
        assert worth_of(network, policies) == approx(solution.expected_utility)
        leads.append(round(solution.expected_utility - peer.MEU()["mean"], 9))
    assert min(leads) == 0 and leads.count(0) >= 9


def test_the_oil_wildcatter(strategy):
    """Raiffa (1968)."""
    solution = solve(oil())
    assert solution.expected_utility == approx(22.5)
    assert solution.policy("test").to_numpy().tolist() == [["yes", approx(22.5), approx(20)]]
    drill = solution.policy("drill")
    assert drill.index.name == "result"  # That tells whether there was a test.
    assert drill.decision.tolist() == ["yes", "yes", "no", "yes"]
    assert drill["utility(yes)"].tolist() == approx([87.5, 32.857143, -30.487805, 20])


def test_a_policy_leaves_out_what_cannot_matter():
    coins = [Node(f"c{i}", states=2, table=[0.5, 0.5]) for i in range(60)]
    echo = Node("echo", ["c0"], states=2, table=[[0.7, 0.3], [0.2, 0.8]])
    act = Node("act", ["echo", *(x.name for x in coins)], kind="decision", states=2)
    hit = Node("hit", ["c0", "c1", "act"], kind="utility", table=np.eye(2)[:, None].repeat(2, 1))
    solution = solve(Network([*coins, echo, act, hit]))
    assert (solution.expected_utility, solution.policy().index.name) == (approx(1), "c0")


def test_a_policy_that_is_too_large_is_refused_before_it_is_made():
    cause = Node("y", states=2, table=[0.5, 0.5])
    signs = [Node(f"x{i}", ["y"], states=2, table=[[0.6, 0.4], [0.3, 0.7]]) for i in range(50)]
    act = Node("act", [x.name for x in signs], kind="decision", states=2)
    network = Network(
        [cause, *signs, act, Node("u", ["y", "act"], kind="utility", table=np.eye(2))]
    )
    with pytest.raises(IntractableError, match="policy of 'act' would have 2,251,799,813,685,248"):
        solve(network)
    assert len(solve(network, {x.name: 1 for x in signs[3:]}).policy()) == 8
    assert "policies are not shown" in str(bnclass.show(network))


@pytest.mark.parametrize("extreme", [-1e15, 1e15])
def test_an_extreme_utility_swamps_no_other(extreme):
    rare = Node("rare", states=2, table=[1, 0])
    act = Node("act", kind="decision", states=3)
    worth = Node("u", ["rare", "act"], kind="utility", table=[[1, 1.001, 1.001], [extreme] * 3])
    solution = solve(Network([rare, act, worth]))
    assert solution.expected_utility == approx(1.001, rel=1e-12)
    assert solution.policy().decision.tolist() == ["1"]


def test_other_kinds_of_chance_node():
    nodes = [
        Node("age", kind="gaussian", table=[50, 10]),
        Node("ill", ["age"], states=2, intercept=-5, slopes={"age": 0.1}),
        Node("lab", ["ill"], kind="gaussian", table=[[0, 1], [2, 1]]),
        Node("act", ["lab"], kind="decision", states=2),
        Node("pain", ["ill", "act"], states=2, causes={"ill": {1: [0, 1]}, "act": {1: [0.9, 0.1]}}),
        Node("u", ["pain", "act"], kind="utility", table=[[0, 0], [-10, -6]]),
    ]
    with pytest.raises(NetworkError, match="depends on the number 'lab'"):
        solve(Network(nodes))
    odds = math.exp(1) * norm.pdf(1.5, 2) / norm.pdf(1.5)
    ill = odds / (1 + odds)
    solution = solve(Network(nodes), {"age": 60, "lab": 1.5})
    assert solution.expected_utility == approx(-6 * (ill + 0.1 * (1 - ill)))


def test_the_value_of_information():
    network = oil()
    network = network.replace(network["oil"].replace(cost=50))
    values = solve(network).value_of_information()
    assert values.to_dict() == approx({"oil": 55 - 22.5 - 50, "result": 22.5 - 20})


def test_inference_answers_where_no_open_decision_bears():
    infer = Inference(oil())
    assert list(infer.marginals()) == list(infer.sample(3)) == ["oil"]
    assert infer.query("result", {"test": "yes"}).tolist() == approx([0.24, 0.35, 0.41, 0])
    rows = pd.DataFrame({"Test": ["yes", "no"], "result": ["closed", "none"]})
    assert infer.posterior(rows, "oil").dry.tolist() == approx([0.05 / 0.24, 0.5])
    assert np.exp(infer.log_likelihood(rows.assign(oil=None))).tolist() == approx([0.24, 1])
    for ask in (
        lambda: infer.query("result"),
        lambda: infer.query("oil", {"result": "open"}),
        lambda: infer.posterior(rows[["result"]], "oil"),
        lambda: infer.posterior(rows.assign(Test=["yes", None]), "oil"),
        lambda: infer.posterior(rows.assign(Test=["yes", "noo"]), "oil"),
        lambda: solve(oil(), {"result": "open"}),
    ):
        with pytest.raises(DataError, match=r"decision 'test'.* is open"):
            ask()


def test_impossible_evidence():
    with pytest.raises(DataError, match="impossible"):
        solve(oil(), {"test": "no", "result": "open"})


def test_fitting_learns_what_follows_an_action():
    truth = oil()
    rows = Inference(truth).sample(4000, 0, given={"test": "yes"})
    rows = pd.concat([rows, Inference(truth).sample(500, 1, given={"test": "no"})])
    bare = truth.replace(*(truth[name].replace(table=None) for name in ("oil", "result")))
    fitted = bnclass.fit_network(bare, rows, smoothing=0).network
    assert [fitted[name] for name in ("drill", "gain")] == [truth["drill"], truth["gain"]]
    assert fitted["result"].table == approx(truth["result"].table, abs=0.04)
    assert not [each for each in bnclass.check(fitted, rows) if each.kind == "misfit"]
    wrong = rows.assign(result=rows.result.replace("closed", "open"))
    assert [x.nodes for x in bnclass.check(truth, wrong) if x.kind == "misfit"] == [("result",)]
    with pytest.raises(DataError, match="no row has the action 'no' in a column 'test'"):
        bnclass.fit_network(truth, rows[rows.test == "yes"])


def treatment(known=("severity",), **outcome):
    causes = [Node(name, states=2) for name in known]
    act = Node("act", known, kind="decision", states=["wait", "operate"])
    died = Node("died", [known[0], "act"], states=2, **outcome)
    return Network([*causes, act, died, Node("harm", ["died"], kind="utility", table=[0, -100])])


def test_records_of_a_protocol_cannot_show_the_other_action():
    counts = {
        (0, "wait", 0): 990,
        (0, "wait", 1): 10,
        (1, "operate", 0): 160,
        (1, "operate", 1): 40,
    }
    counts[0, "operate", 0] = 30
    rows = pd.DataFrame(list(counts), columns=["severity", "act", "died"])
    weights = np.array(list(counts.values()))
    with pytest.raises(DataError, match="no row with severity = '1' has the action 'wait'"):
        bnclass.fit_network(treatment(), rows, sample_weight=weights)
    prior = treatment(table=[[[0.99, 0.01]] * 2, [[0.3, 0.7], [0.8, 0.2]]], prior_weight=10)
    fitted = bnclass.fit_network(prior, rows, sample_weight=weights).network
    assert solve(fitted).policy().decision["1"] == "operate"
    unrecorded = rows.assign(died=rows.died.mask(rows.act == "operate"))
    with pytest.raises(DataError, match="no row has the action 'operate'"):
        bnclass.fit_network(treatment(), unrecorded)
    rare = np.where(rows.severity == 1, 1, weights)  # Two rows may lack an action by chance.
    bnclass.fit_network(treatment(), rows, sample_weight=rare)
    # A test's result shows that it was made, so no row can have it with the other action.
    network = oil().replace(
        Node("mood", ["test", "result"], states=2, table=np.full((2, 4, 2), 0.5))
    )
    drawn = [Inference(network).sample(500, 0, given={"test": x}) for x in ("yes", "no")]
    bnclass.fit_network(network, pd.concat(drawn))


@pytest.mark.filterwarnings("ignore::bnclass.BnclassWarning")
def test_the_numbers_that_a_decision_knows_get_bins():
    rng = np.random.default_rng(0)
    known = [f"x{place}" for place in range(7)]
    rows = pd.DataFrame(rng.normal(size=(400, 7)), columns=known)
    rows = rows.assign(act=rng.choice(["wait", "operate"], 400), died=rng.integers(2, size=400))
    network = treatment(known).replace(*map(Node, known))
    assert solve(bnclass.fit_network(network, rows).network).expected_utility > -60


def test_fitting_a_decision_that_knows_many_columns():
    rng = np.random.default_rng(0)
    known = [f"x{place}" for place in range(40)]
    rows = pd.DataFrame(rng.integers(2, size=(600, 42)), columns=[*known, "act", "died"])
    rows["act"] = np.array(["wait", "operate"])[rows.act]
    fitted = bnclass.fit_network(treatment(known), rows, smoothing=0).network
    expected = rows.groupby(["x0", "act"]).died.mean().unstack()[["wait", "operate"]]
    assert fitted["died"].table[..., 1] == approx(expected.to_numpy())
    assert not [each for each in bnclass.check(fitted, rows) if each.kind == "misfit"]


@pytest.mark.parametrize(
    ("keys", "problem"),
    [
        ("d: {kind: decision}", "needs its actions"),
        ("d: {kind: decision, states: 2, table: [0.5, 0.5]}", "a decision has no table"),
        ("d: {kind: decision, states: 2, cost: 1}", "put its price in a utility node"),
        ("u: {kind: utility, parents: [a], table: [1, 2, 3]}", "a number for each state of 'a'"),
        ("u: {kind: utility, parents: [a], table: [[1], [2]]}", "expected a number"),
        ("u: {kind: utility, parents: [a], table: [1, inf]}", "finite"),
        ("u: {kind: utility, parents: [g]}", "need states"),
        ("u: {kind: utility}, b: {parents: [u]}", "utilities add up"),
        ("b: {cost: -1}", "0 or more"),
    ],
)
def test_what_cannot_be_declared(keys, problem, tmp_path):
    (tmp_path / "n.yaml").write_text(f"nodes: {{a: {{states: 2}}, g: {{kind: gaussian}}, {keys}}}")
    with pytest.raises(NetworkError, match=f"line 1: .*{problem}"):
        bnclass.read_network(tmp_path / "n.yaml")


def test_decisions_without_arcs_come_in_their_declared_order():
    for names in itertools.permutations("abc"):
        nodes = (Node(n, ["c"] if n == "a" else [], kind="decision", states=2) for n in names)
        order = Network(nodes).decisions
        assert order.index("c") < order.index("a")
        assert (order.index("b") < order.index("c")) == (names.index("b") < names.index("c"))
