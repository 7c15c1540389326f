"""Dynamic networks in files, commands, comparisons and pages."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bnclass
from bnclass import BnclassError, FormatError, Network, NetworkError, Node, SequenceClassifier
from bnclass.baselines import WithLags, decision_tree
from tests.oracle import ROOT
from tests.sequence_oracle import KEYS, classifier, hmm, without_tables

VISITS = bnclass.read_network(ROOT / "models/visits.yaml")
SAMPLES = Path(__file__).parent / "samples"
ROW_WISE = ["auto", "tan", "svm", "perceptron", "logistic-unit", "knn", "1-nn"]

GENIE = """<smile version="1.0" id="Cart"><nodes>
<cpt id="make"><state id="a"/><state id="b"/><probabilities>0.4 0.6</probabilities></cpt>
<cpt id="new" dynamic="anchor"><state id="y"/><state id="n"/>
<probabilities>0.5 0.5</probabilities></cpt>
<cpt id="load" dynamic="plate"><state id="y"/><state id="n"/>
<probabilities>0.3 0.7</probabilities></cpt>
<cpt id="worn" dynamic="plate"><state id="y"/><state id="n"/><parents>new make</parents>
<probabilities>0 1 0.1 0.9 0.2 0.8 0.3 0.7</probabilities></cpt>
</nodes><dynamic numslices="5"><cpt id="worn" order="1"><parents>load</parents>
<probabilities>0.9 0.1 0.8 0.2 0.7 0.3 0.6 0.4</probabilities></cpt></dynamic></smile>"""


def test_genies_dynamic_networks(tmp_path):
    path = tmp_path / "cart.xdsl"
    path.write_text(GENIE)
    network = bnclass.read_network(path)
    assert [node.name for node in network if node.static] == ["make", "new"]
    assert network["worn"].parents == ("new", "make", "previous(load)")
    assert_allclose(network["worn"].initial[..., 0], [[0, 0.1], [0.2, 0.3]])
    assert_allclose(network["worn"].table[..., 0], [[[0.9, 0.8], [0.7, 0.6]]] * 2)
    with pytest.raises(FormatError, match="use YAML"):
        bnclass.write_network(network, path)
    for old, new, message in (
        ('order="1"', 'order="2"', "order 2"),
        ("anchor", "terminal", "terminal"),
    ):
        path.write_text(GENIE.replace(old, new))
        with pytest.raises(FormatError, match=message):
            bnclass.read_network(path)


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ("a: {parents: [a]}", r"write previous\(a\)"),
        ("a: {parents: [previous(b)]}", r"did you mean 'previous\(a\)'"),
        ("a: {parents: [previous(a)], kind: gaussian}", "only a node with states"),
        ("a: {static: true}, b: {parents: [previous(a)]}", "'a' is static"),
        ("a: {}, b: {parents: [a], static: true}", "changes from step to step"),
        ("a: {states: 2, initial: [0.5, 0.5]}", "initial is for a node with a parent previous"),
        ("a: {states: 2, parents: [previous(a)], initial: [0.5, 0.9]}", "in the first step"),
        ("a: {states: 2, parents: [previous(a)], initial: [1]}", "in the initial table"),
    ],
)
def test_wrong_declarations(tmp_path, nodes, message):
    (tmp_path / "n.yaml").write_text(f"nodes: {{{nodes}}}")
    with pytest.raises(NetworkError, match=message):
        bnclass.read_network(tmp_path / "n.yaml")


def test_a_real_node_may_be_called_previous():
    network = Network([Node("previous(a)"), Node("a", ["previous(a)"])])
    assert not network.is_dynamic and Network.from_networkx(network.graph) == network
    assert Network.from_networkx(VISITS.graph) == VISITS


def test_what_takes_lone_rows_refuses_sequences(tmp_path):
    model = classifier(VISITS)
    rows = model.sample(2)
    attempts = [
        lambda: bnclass.Inference(VISITS),
        lambda: bnclass.fit_network(VISITS, rows),
        lambda: bnclass.BayesNetClassifier(VISITS).fit(rows, "state"),
        lambda: bnclass.to_pgmpy(VISITS),
        lambda: bnclass.check(model, rows),
        lambda: bnclass.bootstrap(model, rows, "state"),
        *(lambda x=x: bnclass.export(x, tmp_path / "m.onnx") for x in (model, VISITS)),
    ]
    for attempt in attempts:
        with pytest.raises(BnclassError, match=r"sequences|dynamic"):
            attempt()


def test_saved_samples():
    rows = pd.read_csv(SAMPLES / "format-4.csv")
    assert (
        bnclass.read_network(SAMPLES / "format-4.yaml").unrolled(2)["state[1]"].table[1, 1, 1]
        == 0.85
    )
    for name in ("declared", "learned"):
        found = bnclass.load(SAMPLES / f"format-4-{name}.bnc").predict_proba(rows)
        assert_allclose(found[:, 0], rows[name], 1e-6)


def test_rules_and_class_weights_are_saved(tmp_path):
    rows = classifier(VISITS).sample(5)
    plain = classifier(VISITS).predict_proba(rows)
    model = classifier(VISITS, class_weight={"flare": 3}).with_rule(threshold=0.2, positive="flare")
    bnclass.save(model, tmp_path / "m.bnc")
    model = bnclass.load(tmp_path / "m.bnc")
    weighted = 3 * plain[:, 0] / (plain @ [3, 1])
    assert_allclose(model.predict_proba(rows)[:, 0], weighted)
    assert ((model.predict(rows) == "flare") == (weighted >= 0.2)).all()


def test_evaluate_uses_unlabelled_rows_and_allows_for_sequences():
    model = classifier(VISITS)
    rows = model.sample(40, 8).sample(frac=1, random_state=0)
    rows["state"] = rows.state.mask(rows.t % 2 == 0)
    alone = bnclass.NaiveBayes().fit(rows[["crp"]], rows.state)
    with pytest.warns(bnclass.DataWarning, match="label"):
        result = bnclass.evaluate(model, iter([rows[:99], rows[99:]]), against=alone, by="smoker")
    assert result.scores.accuracy == pytest.approx(model.score(rows, "state"))
    assert result.missing_inputs[0] == pytest.approx(result.scores.accuracy)
    assert result.missing_inputs_by_metric.log_loss.diff().iloc[1:].mean() > 0
    assert result.grouping.n_groups == 40


def test_compare_splits_by_sequence_and_no_standard_model_looks_ahead(tmp_path):
    truth = hmm([[0.95, 0.05], [0.05, 0.95]], [[0], [1]])
    rows = classifier(truth).sample(40, 20).sample(frac=1, random_state=0)
    rows["s"] = rows.s.mask(rows.t == 3)
    models = {"hmm": without_tables(truth), "sequence": SequenceClassifier(effort="quick")}
    with pytest.warns(bnclass.BnclassWarning, match="label"):
        result = bnclass.compare(rows, "s", models, skip=ROW_WISE, folds=2, **KEYS)
    assert not result.failures and result.features == ("x0",)
    split = result.split
    for one, other in (
        (split.development, split.test),
        *zip(split.training, split.folds, strict=True),
    ):
        assert set(rows.id.iloc[one]).isdisjoint(rows.id.iloc[other])
    accuracy = result.leaderboard.accuracy
    assert min(accuracy[["hmm", "sequence", "logistic-lags"]]) > accuracy["logistic"] + 0.03
    test = rows[rows.id.isin(rows.id.iloc[split.test])]
    bnclass.write_results(result, tmp_path)
    assert bnclass.load(tmp_path / "model.bnc").score(test, "s") == result.saved_test.accuracy
    with pytest.raises(BnclassError, match="name their columns with sequence="):
        bnclass.compare(rows, "s", models)


def compared_by_rows(rows, **options):
    skip = {*ROW_WISE, "sequence", "logistic-lags", "boosting-lags", "logistic"} - {"1-nn"}
    return bnclass.compare(rows, "s", skip=sorted(skip), folds=2, **KEYS, **options)


@pytest.mark.filterwarnings("ignore::bnclass.BnclassWarning")
def test_compare_keeps_copies_of_a_sequence_together():
    rows = classifier(hmm([[0.6, 0.4], [0.4, 0.6]], [[0], [0]])).sample(60, 10)
    thrice = pd.concat([rows.assign(id=rows.id + 100 * copy) for copy in range(3)])
    result = compared_by_rows(thrice.sample(frac=1, random_state=0))
    assert (result.grouping.kind, result.grouping.n_groups) == ("sequences", 60)
    assert result.leaderboard.accuracy["1-nn"] < 0.6  # The features are noise.
    assert compared_by_rows(thrice, group=False).leaderboard.accuracy["1-nn"] > 0.7
    assert compared_by_rows(rows).grouping.kind == "given"


@pytest.mark.filterwarnings("ignore::bnclass.BnclassWarning")
def test_quiet_histories_are_no_copies():
    rng = np.random.default_rng(0)
    ill = np.maximum.accumulate(rng.random((1500, 30)) < 0.005, axis=1).ravel()
    rows = pd.DataFrame({"id": np.arange(45000) // 30, "t": np.arange(45000) % 30, "s": ill})
    rows["x"] = ill ^ (rng.random(45000) < 0.001)
    assert compared_by_rows(rows).grouping.n_groups > 1250


def test_lags_stay_within_a_sequence():
    rows = pd.DataFrame({"id": np.arange(60) % 20, "t": np.arange(60) // 20})
    rows["x"] = np.random.default_rng(0).integers(1, 3, 60)
    earlier = rows.groupby("id").x.shift().fillna(0)
    model = WithLags(decision_tree(1), **KEYS, lags=1).fit(rows, earlier)
    assert (model.predict(rows[::-1]) == earlier[::-1]).all()


def test_commands(run):
    run("sample models/visits.yaml -n 300 --steps 6 -o v.csv")
    rows = pd.read_csv("v.csv")
    rows = rows.assign(time=pd.to_datetime("2024-01-13") + pd.to_timedelta(7 * rows.time, "D"))
    rows.to_csv("v.csv", index=False, sep=";", decimal=",", date_format="%d.%m.%Y")
    columns = "--sequence sequence --time time"
    given = run(f"predict models/visits.yaml v.csv {columns} --step week --lookahead --path").out
    model = SequenceClassifier.from_network(VISITS, sequence="sequence", time="time", step=7)
    found = pd.read_csv(io.StringIO(given))
    assert_allclose(
        found["p(flare)"], model.set_params(lookahead=True).predict_proba(rows)[:, 0], 1e-4
    )
    assert (found.path == model.predict_path(rows)).all()
    assert "--sequence and --time" in run("predict models/visits.yaml v.csv", 1).err
    run(f"fit models/visits.yaml v.csv {columns} -o m.bnc")
    run(f"fit auto v.csv --target state {columns} --set effort=quick -o d.bnc")
    assert "A step is 7 days" in run("show m.bnc").out
    assert "P(state | previous(state))" in run("show d.bnc").out
    assert len(run("predict d.bnc v.csv --forecast 2").out.splitlines()) == 101
    run("draw d.bnc -o d.svg")
    run("evaluate m.bnc v.csv --against d.bnc --out e.html")
    assert "a step is 7 days" in run("convert m.bnc m.yaml").err
    assert run("sample m.bnc -n 2").out.splitlines()[2].startswith("0,2000-01-10")
    for command in ("explain m.bnc v.csv", "query d.bnc", "export m.bnc m.html", "check d.bnc"):
        assert "reads sequences" in run(command, 1).err


@pytest.mark.filterwarnings("ignore::bnclass.BnclassWarning")
@pytest.mark.parametrize("edges", [None, [("previous(y)", "y"), ("y", "mail")]])
def test_a_page_withholds_a_private_state(edges, tmp_path):
    rows = pd.DataFrame({"who": np.repeat(range(20), 6), "y": list("aaabbb") * 20})
    rows["mail"] = rows.y.map({"a": "desk", "b": "ward"}).where(rows.index > 0, "alone@corp.com")
    network = edges and Network.from_edges(edges, "y")
    model = SequenceClassifier(network, sequence="who", effort="quick").fit(rows, "y")
    bnclass.save(model, tmp_path / "model.bnc")
    bnclass.show(bnclass.load(tmp_path / "model.bnc"), tmp_path / "page.html")
    text = (tmp_path / "page.html").read_text("utf-8")
    assert "alone@" not in text and "(withheld 1)" in text
