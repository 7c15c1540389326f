"""Costs of actions that are not classes, and a network with one decision as a classifier."""

import json
import warnings

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.svm import LinearSVC

import bnclass
from bnclass import BayesNetClassifier, DataError, Inference, NetworkError, Node, solve
from tests.decision_oracle import oil
from tests.deploy import runtimes
from tests.oracle import ROOT

SCAN = bnclass.read_network(ROOT / "models/scan.yaml")
ROWS = Inference(SCAN).sample(600, 0)
CASES = pd.MultiIndex.from_product(
    [["none", "mild", "severe", None], ["clear", "spot", None]], names=["pain", "scan"]
).to_frame(index=False)
COSTS = {"no": {"wait": 0, "watch": 1, "cut": 9}, "yes": {"wait": 100, "watch": 50, "cut": 10}}


def by_hand(probabilities):
    return (probabilities @ pd.DataFrame(COSTS).T.to_numpy()).argmin(axis=1)


@pytest.mark.parametrize("classes", [["no", "yes"], ["well", "ill"]])
def test_a_classifier_decides_and_values_tests_as_solve_does(classes):
    model = BayesNetClassifier.from_network(SCAN.replace(SCAN["ill"].replace(states=classes)))
    decided = model.decide(CASES)
    values = model.value_of_information(CASES)
    blind = SCAN.replace(SCAN["act"].replace(parents=()))
    for place, case in CASES.iterrows():
        solution = solve(blind, case)
        assert decided.decision[place] == solution.policy().decision.iloc[0]
        assert decided.expected_cost[place] == approx(-solution.expected_utility)
        expected = solution.value_of_information().reindex(CASES.columns, fill_value=0)
        assert values.loc[place].tolist() == approx(expected.tolist())
    assert values.scan.min() == -1 and values.scan.max() > 0


def test_what_follows_the_decision_is_summed_out_and_is_no_feature():
    table = [[[1, 0], [0.9, 0.1]], [[0.2, 0.8], [0.7, 0.3]]]
    dies = Node("dies", ["ill", "act"], states=["no", "yes"], table=table)
    network = SCAN.replace(dies, Node("harm", ["dies"], kind="utility", table=[0, -100]))
    model = BayesNetClassifier(network).fit(ROWS, "ill")
    assert pd.DataFrame(model.rule_["costs"]).to_numpy() == approx(np.array([[0, 80], [10, 30]]))
    assert list(model.model_.encoder.features) == ["pain", "scan"]
    assert model.network_["dies"] == network["dies"]
    with pytest.raises(NetworkError, match="give a table to 'dies'"):
        BayesNetClassifier(network.replace(dies.replace(table=None))).fit(ROWS, "ill")


def test_a_hidden_node_that_no_column_bears_on_keeps_its_table():
    grave = Node("grave", ["ill"], states=2, table=[[0.9, 0.1], [0.2, 0.8]], hidden=True)
    network = SCAN.replace(grave, SCAN["harm"].replace(parents=["grave", "act"]))
    assert bnclass.fit_network(network, ROWS).network["grave"] == grave
    model = BayesNetClassifier(network).fit(ROWS, "ill")
    assert [row["wait"] for row in model.rule_["costs"].values()] == [10, 80]


def test_another_rule_replaces_the_utilities():
    model = BayesNetClassifier(SCAN).fit(ROWS, "ill")
    assert model.with_rule(**model.rule_).network_.decisions == ("act",)
    for other in (model.with_rule(), model.with_rule(costs=COSTS).partial_fit(ROWS, "ill")):
        assert not other.network_.is_diagram and "Policy" not in str(bnclass.show(other))


def test_networks_that_are_more_than_costs_by_class_are_refused():
    by_pain = Node("fear", ["pain", "act"], kind="utility", table=np.eye(3, 2))
    with pytest.raises(NetworkError, match="but here on 'pain'; use solve"):
        BayesNetClassifier.from_network(SCAN.replace(by_pain))
    with pytest.raises(NetworkError, match="2 decisions; use solve"):
        BayesNetClassifier.from_network(oil(), target="oil")


def test_actions_may_be_named_as_the_classes_are(tmp_path):
    """Lending is "yes" just where a default is unlikely."""
    network = SCAN.replace(SCAN["act"].replace(states=["yes", "no"]))
    bnclass.save(BayesNetClassifier(network).fit(ROWS, "ill"), tmp_path / "m.bnc")
    model = bnclass.load(tmp_path / "m.bnc").partial_fit(ROWS, "ill")
    assert (model.predict(CASES[:1])[0], model.decide(CASES[:1]).decision[0]) == ("no", "yes")
    assert bnclass.evaluate(model, ROWS, "ill").scores.accuracy > 0.9
    assert solve(model.network_).policy().decision["none", "clear"] == "yes"


@pytest.mark.parametrize(
    ("costs", "problem"),
    [
        ({"yes": {"nno": 20}}, "'nno' is not one of the classes .* of 'nno' for 'no' is missing"),
        ({"yes": {"go": 1}, "no": {"go": 2}}, "there is no other"),
        ({"yes": {"no": 9, "go": 1}, "no": {"go": 2}}, "of 'no' for 'no' is missing"),
    ],
)
def test_an_action_needs_all_its_costs(costs, problem):
    with pytest.raises(DataError, match=problem):
        BayesNetClassifier.from_network(SCAN).decide(CASES, costs)


def test_a_threshold_cannot_choose_an_action():
    model = BayesNetClassifier.from_network(SCAN)
    for ask in (
        lambda: model.decide(CASES, COSTS, threshold=0.2),
        lambda: bnclass.evaluate(model, ROWS, "ill", costs=COSTS, threshold=0.2),
        lambda: bnclass.compare(ROWS, "ill", costs=COSTS, min_recall=0.9),
    ):
        with pytest.raises(DataError, match="a threshold decides for a class"):
            ask()


def test_evaluating_counts_the_actions():
    model = BayesNetClassifier.from_network(SCAN)
    chunks = (ROWS[start : start + 250] for start in range(0, 600, 250))
    scores = bnclass.evaluate(model, chunks, "ill", costs=COSTS).scores
    chosen = np.array(list(COSTS["no"]))[by_hand(model.predict_proba(ROWS))]
    paid = [COSTS[truth][action] for truth, action in zip(ROWS.ill, chosen, strict=True)]
    assert scores.cost == approx(np.mean(paid))
    assert scores.actions.to_dict() == pd.crosstab(ROWS.ill.astype(str), chosen).to_dict()
    assert scores.accuracy == model.score(ROWS, "ill")
    numbers = pd.get_dummies(ROWS.drop(columns="ill"))
    peer = LinearSVC().fit(numbers, ROWS.ill)
    scores = bnclass.evaluate(peer, numbers.assign(ill=ROWS.ill), "ill", costs=COSTS).scores
    assert scores.actions.to_numpy()[:, ::2].tolist() == scores.confusion.to_numpy().tolist()


@pytest.mark.filterwarnings("ignore::bnclass.BnclassWarning")
def test_comparing_by_actions(tmp_path):
    skip = ["auto", "tan", "perceptron", "logistic-unit", "knn", "1-nn"]
    result = bnclass.compare(ROWS, "ill", {"mine": SCAN}, costs=COSTS, skip=skip, folds=3)
    assert result.rank_by == "cost" and result.model.rule_["costs"] == COSTS
    paid = (result.test.actions.to_numpy() * result.test.costs.to_numpy()).sum()
    assert result.test.cost == approx(paid / result.test.n_rows)
    bnclass.write_results(result, tmp_path)
    assert "Rows that got each action" in (tmp_path / "report.html").read_text()
    assert list(json.loads((tmp_path / "results.json").read_text())["test"]["actions"]) == [
        *COSTS["no"]
    ]


def test_a_report_draws_the_regions_of_the_actions(tmp_path):
    rng = np.random.default_rng(0)
    is_ill = rng.random(600) < 0.1
    rows = pd.DataFrame(rng.normal(is_ill[:, None], size=(600, 2)), columns=["a", "b"])
    rows["ill"] = np.where(is_ill, "yes", "no")
    skip = ["auto", "tan", "svm", "perceptron", "logistic-unit", "knn", "1-nn"]
    with warnings.catch_warnings(action="ignore", category=bnclass.BnclassWarning):
        result = bnclass.compare(rows, "ill", costs=COSTS, skip=skip, folds=2)
    diagonal = np.diag(result.entries["logistic"].regions.reshape(140, 140))
    assert pd.unique(diagonal).tolist() == [0, 1, 2]  # Wait, watch and cut, as the risk rises.
    bnclass.write_report(result, tmp_path / "r.html")
    assert "</b>recall" not in (tmp_path / "r.html").read_text()


def test_exports_give_the_action_and_the_class(tmp_path):
    model = BayesNetClassifier.from_network(SCAN).with_rule(costs=COSTS)
    expected = model.decide(CASES).decision.tolist()
    assert expected == np.array(list(COSTS["no"]))[by_hand(model.predict_proba(CASES))].tolist()
    assert len(set(expected)) == 3
    _, labels, actions = runtimes.answers_in_onnxruntime(model, CASES, tmp_path)
    assert (labels.tolist(), actions.tolist()) == (model.predict(CASES).tolist(), expected)
    assert runtimes.answers_in_node(model, CASES, tmp_path)[1] == labels.tolist()
    script = "console.log(JSON.stringify(%s.map((await import(process.argv[1])).decide)))"
    done = runtimes.node(script % CASES.to_json(orient="records"), tmp_path / "m.mjs")
    assert json.loads(done.stdout) == expected


def test_the_saved_sample_opens():
    model = bnclass.load(ROOT / "tests/decisions/samples/format-4.bnc")
    expected = BayesNetClassifier.from_network(SCAN)
    pd.testing.assert_frame_equal(model.decide(CASES), expected.decide(CASES))
    assert model.network_ == expected.network_ and model.network_["scan"].cost == 1


def test_two_tests_that_tell_the_same_are_valued_alone_too(run):
    ill = Node("ill", states=2, table=[0.9, 0.1])
    table = [[0.99, 0.01], [0.02, 0.98]]
    scans = [Node(name, ["ill"], states=2, table=table, cost=1) for name in ("ct", "mri")]
    act = Node("act", ["ct", "mri"], kind="decision", states=2)
    harm = Node("harm", ["ill", "act"], kind="utility", table=[[0, -5], [-100, -10]])
    bnclass.write_network(bnclass.Network([ill, *scans, act, harm]), "two.yaml")
    printed = run("solve two.yaml").out
    # With no test, operating gets -5.5. With one, the mean is -(0.045 + 0.2 + 0.98).
    assert printed.count("3.275") == 2 and "No test is worth" not in printed


def test_the_commands(run):
    ROWS.to_csv("rows.csv", index=False)
    CASES.to_csv("cases.csv", index=False)
    for output in ("m.bnc", "m.yaml"):
        run(f"fit models/scan.yaml rows.csv -o {output}")
        assert "Policy for act" in run(f"solve {output}").out
        assert "operate" in run(f"predict {output} cases.csv").out
        assert "harm" not in run(f"query {output}").out
        assert "Policy for act" in run(f"show {output}").out
        run(f"draw {output} --given pain=mild --strengths -o d.svg")
        run(f"convert {output} back.yaml")
        assert bnclass.read_network("back.yaml")["harm"] == SCAN["harm"]
    assert "No test is worth its price" in run("solve models/scan.yaml --given pain=none").out
    assert "no further test is worth" in run("value-of-information m.bnc cases.csv").err
    assert "without 'text'" in run("fit models/scan.yaml rows.csv --text pain -o n.yaml", 1).err
