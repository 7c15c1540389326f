"""The seed never decides which hidden state has which name."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx

import bnclass
from bnclass import DataWarning, Inference, Network, NetworkError, Node, fit_network

SEEDS = range(5)
SIGNS = [[0.95, 0.05], [0.3, 0.7]]
TRUTH = Network(
    [
        Node("cirrhosis", states=["absent", "present"], table=[0.7, 0.3], hidden=True),
        *(Node(n, ["cirrhosis"], states=2, table=SIGNS) for n in ("ascites", "edema", "spiders")),
        Node("albumin", ["cirrhosis"], kind="gaussian", table=[[4, 0.4], [3, 0.4]]),
        Node("noise", states=2, table=[0.5, 0.5]),
    ]
)
ROWS = Inference(TRUTH).sample(800, 0, hidden=False)


def declared(**keys):
    bare = TRUTH.replace(*(node.replace(table=None) for node in TRUTH))
    return bare.replace(bare["cirrhosis"].replace(**keys))


@pytest.mark.parametrize(
    "anchor",
    [{"present": {"ascites": 1}}, {"absent": {"edema": 0}}, {"present": {"albumin": "low"}}],
)
@pytest.mark.parametrize("states", [["absent", "present"], ["present", "absent"]])
def test_an_anchor_names_the_states(anchor, states):
    for seed in SEEDS:
        fit = fit_network(declared(anchor=anchor, states=states), ROWS, random_state=seed)
        assert fit.network.cpt("spiders").loc["present", "1"] == approx(0.7, abs=0.07)


def test_unnamed_states_go_from_the_commonest_down():
    for seed in SEEDS:
        fit = fit_network(declared(states=2), ROWS, random_state=seed)
        assert_allclose(fit.network["cirrhosis"].table, [0.7, 0.3], atol=0.05)


def test_subclasses_have_one_order_for_any_seed(penguins):
    fits = (bnclass.LatentNaiveBayes(2, random_state=s).fit(penguins, "species") for s in SEEDS[:3])
    for fit in fits:
        (hidden,) = (node for node in fit.network_ if node.hidden)
        assert (np.diff(hidden.table, axis=-1) <= 0.03).all()


def test_a_lone_anchor_ranks_ordered_states():
    levels = ["none", "mild", "severe"]
    means = [[0, 1], [4, 1], [8, 1]]
    signs = [Node(name, ["stage"], kind="gaussian", table=means) for name in "abc"]
    stage = Node("stage", states=levels, table=[0.3, 0.5, 0.2], hidden=True)
    rows = Inference(Network([stage, *signs])).sample(500, 0, hidden=False)
    stage = stage.replace(table=None, anchor={"severe": {"a": "high"}})
    network = Network([stage, *(node.replace(table=None) for node in signs)])
    for seed in SEEDS:
        fitted = fit_network(network, rows, random_state=seed).network
        assert_allclose(fitted["c"].table, means, atol=0.3)


def test_names_that_nothing_decides_give_a_warning():
    with pytest.warns(DataWarning, match=r"anchor: \{present: \{ascites: 1\}\}"):
        fit_network(declared(), ROWS)
    assert "unanchored" in [finding.kind for finding in bnclass.check(declared(), ROWS)]


def test_an_anchor_that_the_data_do_not_bear_out_gives_a_warning():
    with pytest.warns(DataWarning, match="does not make noise = 1 clearly more likely"):
        fit_network(declared(anchor={"present": {"noise": 1}}), ROWS)


@pytest.mark.parametrize(
    ("anchor", "message"),
    [
        ({"presnt": {"ascites": 1}}, "no state 'presnt'"),
        ({"present": {"acites": 1}}, "'acites' is no node"),
        ({"present": {"ascites": 7}}, "no state '7'"),
    ],
)
def test_a_wrong_anchor_is_named(anchor, message):
    with pytest.raises(NetworkError, match=message):
        fit_network(declared(anchor=anchor), ROWS)


def test_an_anchor_is_saved(tmp_path):
    network = declared(anchor={"present": {"ascites": 1}}).replace(target="ascites")
    bnclass.write_network(network, tmp_path / "n.yaml")
    assert bnclass.read_network(tmp_path / "n.yaml") == network
    model = bnclass.BayesNetClassifier(network).fit(ROWS, "ascites")
    bnclass.save(model, tmp_path / "m.bnc")
    assert bnclass.load(tmp_path / "m.bnc").network == network


def test_a_hidden_gaussian_has_one_scale_in_all_fits_and_draws():
    signs = [Node(name, ["z"], kind="gaussian", table=[5, 2, 1]) for name in "abc"]
    hidden = Node("z", ["y"], kind="gaussian", hidden=True, table=[[-0.5, 1], [0.5, 1]])
    truth = Network([Node("y", states=2, table=[0.5, 0.5]), hidden, *signs], "y")
    rows = Inference(truth).sample(600, 0, hidden=False)
    network = truth.replace(*(node.replace(table=None) for node in truth))
    for seed in SEEDS[:3]:
        fitted = fit_network(network, rows, random_state=seed).network
        assert_allclose(fitted["b"].table, [5, 2, 1], atol=0.2)
    low, high = bnclass.bootstrap(bnclass.BayesNetClassifier(network), rows, "y", 30).cpt_interval(
        "b"
    )
    assert (high - low).max(axis=None) < 0.5
