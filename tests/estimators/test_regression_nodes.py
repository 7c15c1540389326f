"""Everything around a classifier works with logistic, ordinal and count nodes."""

import itertools
import math
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import special, stats

import bnclass
from bnclass import BayesNetClassifier, BnclassError, DataError, Inference, Network, Node
from bnclass.inference.arc_strength import arc_strengths
from bnclass.inference.solver import Solver
from tests.regression_oracle import Joint, blanked, random_regression_network, textbook

NO_YES = ["no", "yes"]


def bare(network):
    return network.replace(*(node.replace(table=None) for node in network))


@pytest.fixture(scope="module")
def rows():
    return Inference(textbook()).sample(1000, 0)


@pytest.fixture(scope="module")
def model(rows):
    return BayesNetClassifier(bare(textbook())).fit(rows, "ill")


@pytest.mark.parametrize("seed", range(8))
def test_files_pickles_and_records_change_nothing(seed, tmp_path):
    rng = np.random.default_rng(seed)
    network = random_regression_network(rng)
    bnclass.write_network(network, tmp_path / "n.yaml")
    assert bnclass.read_network(tmp_path / "n.yaml") == network
    assert pickle.loads(pickle.dumps(network)) == network == Network.from_networkx(network.graph)
    frame = blanked(Inference(network).sample(150, rng), 0.1, rng)
    fitted = BayesNetClassifier(bare(network)).fit(frame, network.target)
    bnclass.save(fitted, tmp_path / "m.bnc")
    loaded = bnclass.load(tmp_path / "m.bnc")
    assert loaded.network_ == fitted.network_
    assert str(bnclass.show(loaded)) == str(bnclass.show(fitted))
    expected = fitted.predict_proba(frame)
    np.testing.assert_array_equal(loaded.predict_proba(frame), expected)
    record = frame.drop(columns=network.target).iloc[3].dropna().to_dict()
    np.testing.assert_allclose(list(loaded.predict_proba_one(record).values()), expected[3])
    again = loaded.partial_fit(frame, network.target).predict_proba(frame)
    np.testing.assert_allclose(again, expected, atol=0.15)
    assert bnclass.check(network)


def test_show_gives_the_odds_ratios_of_statsmodels(rows, model):
    X = sm.add_constant(pd.get_dummies(rows[["age", "sex"]], drop_first=True, dtype=float))
    logit = sm.Logit(rows.ill == "yes", X).fit(disp=0)
    exact = BayesNetClassifier(bare(textbook()), smoothing=0).fit(rows, "ill")
    text = str(bnclass.show(exact, node="ill", level=0.95))
    ratio, (low, high) = np.exp(logit.params["sex_m"]), np.exp(logit.conf_int().loc["sex_m"])
    assert f"{ratio:.2f} ({low:.2f} to {high:.2f})" in text
    assert f"{(rows.sex == 'm').sum()}" in text
    assert "95% Wald intervals" in text
    whole = str(bnclass.show(model))
    assert all(word in whole for word in ("rate ratio", "threshold none|mild", "dispersion"))


def test_the_bootstrap_agrees_with_the_standard_errors(rows, model):
    draws = bnclass.bootstrap(BayesNetClassifier(bare(textbook())), rows, "ill", 150, n_jobs=1)
    assert "90% bootstrap intervals" in str(bnclass.show(draws, node="pain"))
    for name in ("ill", "pain", "visits"):
        low, high = draws.cpt_interval(name, 0.68)
        errors = model.model_.training.standard_errors[name]
        np.testing.assert_allclose((high - low).to_numpy()[:, 0] / 2, errors[errors > 0], rtol=0.25)


def test_explanations_are_shapley_values(model):
    network = random_regression_network(np.random.default_rng(3), 2, 1)
    row = Inference(network).sample(1, 0).drop(columns=network.target)
    typed = BayesNetClassifier.from_network(network)

    def value(names):
        return special.logit(Joint(network, row.iloc[0][list(names)]).posterior(network.target)[1])

    orders = list(itertools.permutations(row.columns))
    expected = {
        name: np.mean([value(x[: x.index(name) + 1]) - value(x[: x.index(name)]) for x in orders])
        for name in row.columns
    }
    found = typed.explain(row, label="s1").contributions.iloc[0]
    np.testing.assert_allclose(found[list(expected)], list(expected.values()), atol=1e-6)
    assert model.feature_importances_.argmax() in (0, 2)


def test_the_value_of_information_is_the_mutual_information():
    network = textbook()
    typed = BayesNetClassifier.from_network(network)
    empty = dict.fromkeys(["age", "sex", "pain", "visits"], np.nan)
    bits = typed.value_of_information(pd.DataFrame([empty | {"sex": "m"}])).iloc[0]
    ages = np.linspace(0, 120, 2401)
    risks = special.expit(-5.5 + 0.08 * ages)
    by_age = np.array([1 - risks, risks]) * stats.norm.pdf(ages, 60, 10)
    at_most = [
        special.expit(np.subtract.outer([2, 4, np.inf], 2 * ill + 0.02 * ages)) for ill in (0, 1)
    ]
    by_pain = np.einsum("ia,ipa->ip", by_age, np.diff(at_most, axis=1, prepend=0))
    means = np.exp([[0.1], [1.1]])
    by_visits = by_age.sum(axis=1)[:, None] * stats.nbinom.pmf(np.arange(300), 2, 2 / (2 + means))

    def information(joint):
        joint = joint / joint.sum()
        return special.rel_entr(joint, np.outer(joint.sum(1), joint.sum(0))).sum() / math.log(2)

    expected = [information(by_age), 0, information(by_pain), information(by_visits)]
    np.testing.assert_allclose(bits[list(empty)], expected, atol=1e-6)
    strengths = arc_strengths(Solver(network.do({"sex": "m"})))
    assert strengths["age", "ill"] == pytest.approx(expected[0], rel=0.08)
    assert strengths["ill", "visits"] == pytest.approx(expected[3], rel=0.15)


def test_a_class_weight_multiplies_the_odds(rows, model):
    weighted = BayesNetClassifier(bare(textbook()), class_weight={"yes": 5}).fit(rows, "ill")
    gains = special.logit(weighted.predict_proba(rows)) - special.logit(model.predict_proba(rows))
    assert np.median(gains[:, 1]) == pytest.approx(math.log(5), abs=0.05)


def test_other_tools_get_a_full_table_where_there_is_one(tmp_path):
    sex = Node("sex", states=["f", "m"], table=[0.5, 0.5])
    network = Network([sex, Node("ill", states=NO_YES, intercept=-1, slopes={"sex": {"m": 2}})])
    np.testing.assert_allclose(network.cpt("ill").yes, special.expit([-1, 1]))
    np.testing.assert_allclose(
        bnclass.from_pgmpy(bnclass.to_pgmpy(network))["ill"].table, network.cpt("ill")
    )
    with pytest.raises(BnclassError, match="cannot hold"):
        bnclass.write_network(textbook(), tmp_path / "n.bif")


def confounded(n_rows, seed, effect=0.0):
    age = Node("age", kind="gaussian", table=[60, 10])
    drug = Node("drug", states=NO_YES, intercept=-9, slopes={"age": 0.15})
    ill = Node("ill", states=NO_YES, intercept=-7, slopes={"age": 0.1, "drug": effect})
    stay = Node("stay", intercept=0.5, slopes={"ill": 1}, dispersion=0.2)
    truth = Network([age, drug, ill, stay], "ill")
    return truth, Inference(truth).sample(n_rows, seed)


@pytest.fixture(scope="module")
def trial():
    truth, frame = confounded(3000, 0, -0.5)
    return (
        truth,
        frame,
        bnclass.bootstrap(BayesNetClassifier(bare(truth)), frame, "ill", 60, n_jobs=1),
    )


def test_an_effect_is_adjusted_for_the_confounder(trial):
    truth, frame, draws = trial
    table = draws.effect("drug", "ill", 0.95)
    crude = frame.groupby("drug", observed=True).ill.apply(lambda x: (x == "yes").mean())
    assert crude["yes"] > crude["no"] + 0.05
    real, fitted = (
        np.array([Inference(net.do({"drug": state})).query()["yes"] for state in NO_YES])
        for net in (truth, draws.estimator.network_)
    )
    np.testing.assert_allclose(table.risk, fitted)
    yes = table.loc["yes"]
    assert yes.difference_low < real[1] - real[0] < yes.difference_high < 0
    assert yes.ratio_low < real[1] / real[0] < yes.ratio_high < 1
    assert table.loc["no", ["difference_high", "ratio_low"]].tolist() == [0, 1]
    assert table.attrs["question"] == "P(ill = yes | do(drug))"


def test_other_treatments_outcomes_and_references(trial):
    _, _, draws = trial
    plain = draws.effect("drug")
    turned = draws.effect("drug", reference="Yes", state="no")
    assert turned.difference["no"] == pytest.approx(plain.difference["yes"])
    by_age = draws.effect("age", values=[50, 70])
    assert by_age.difference_low[70] > 0.2
    stay = draws.effect("drug", "stay")
    without, with_illness = np.exp(draws.estimator.network_.coefficients("stay")[:2].cumsum())
    np.testing.assert_allclose(stay["mean"], without + plain.risk * (with_illness - without))
    for keys, message in [
        ({"treatment": "age"}, "list some numbers with values="),
        ({"treatment": "ill"}, "both the treatment and the outcome"),
        ({"treatment": "drug", "state": "maybe"}, "cannot be 'maybe'"),
    ]:
        with pytest.raises(DataError, match=message):
            draws.effect(**keys)


def test_arcs_that_are_no_causes_give_no_effect(trial):
    draws = bnclass.bootstrap(bnclass.NaiveBayes(), trial[1][:300], "ill", 2, n_jobs=1)
    with pytest.raises(BnclassError, match="the arcs of NaiveBayes are no causes"):
        draws.effect("drug")


def test_the_effect_command(trial, run):
    truth, frame, draws = trial
    frame.to_csv("trial.csv", index=False)
    bnclass.write_network(Network(bare(truth)), "trial.yaml")
    printed = run("effect trial.yaml trial.csv drug ill --draws 60 --jobs 1").out
    yes = draws.effect("drug").loc["yes"]
    assert f"{yes.ratio:.3g} ({yes.ratio_low:.3g} to {yes.ratio_high:.3g})" in printed
    run("effect trial.yaml trial.csv age stay --value 50 --value 60 --draws 3 -o e.csv")
    assert pd.read_csv("e.csv").age.tolist() == [50, 60]
    assert "name the outcome" in run("effect trial.yaml trial.csv drug", status=1).err


@pytest.mark.parametrize("age", ["{}", "{kind: gaussian}"])
def test_the_effect_of_a_number_on_a_count_needs_no_class(age, run):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"age": rng.integers(30, 80, 400)})
    frame["visits"] = rng.poisson(np.exp(0.03 * frame.age))
    frame.to_csv("visits.csv", index=False)
    visits = "{kind: count, parents: [age], dispersion: 0}"
    Path("visits.yaml").write_text(f"nodes:\n  age: {age}\n  visits: {visits}\n")
    done = run("effect visits.yaml visits.csv age visits --value 50 --value 60 --draws 3 -o e.csv")
    slope = sm.Poisson(frame.visits, sm.add_constant(frame.age)).fit(disp=0).params["age"]
    assert pd.read_csv("e.csv").ratio[1] == pytest.approx(np.exp(10 * slope), rel=1e-3)
    assert "warning" not in done.err


@pytest.mark.parametrize("kind", ["logistic", "ordinal"])
@pytest.mark.parametrize("share", [0, 0.2])
def test_a_regression_with_one_state_changes_no_prediction(kind, share, rows):
    frame = blanked(rows[["age"]].assign(site="york"), share, np.random.default_rng(0))
    network = Network([Node("age"), Node("ill", ["age"], kind="logistic")], "ill")
    without = BayesNetClassifier(network).fit(frame[["age"]], rows.ill)
    model = BayesNetClassifier(network.replace(Node("site", ["age", "ill"], kind=kind)))
    model.fit(frame, rows.ill)
    expected = without.predict_proba(frame[["age"]])
    np.testing.assert_allclose(model.predict_proba(frame), expected, atol=1e-4)
    assert "leaves 'site' unused" in str(bnclass.show(model))
    assert "P(site | age, ill)" in str(bnclass.show(model.network_))
    assert not model.network_.coefficients("site").to_numpy().any()
