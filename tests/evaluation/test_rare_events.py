"""The ranking, the decision rule and the operating points, against scikit-learn's measures."""

import io
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx
from sklearn import metrics, model_selection
from sklearn.calibration import calibration_curve

import bnclass
from bnclass import BnclassError, BnclassWarning, baselines, compare, evaluate
from bnclass.evaluation.measures.predictions import Predictions
from bnclass.evaluation.measures.scores import score
from bnclass.report.pictures.charts import net_benefit
from bnclass.report.score_tables import points_grid

pytestmark = pytest.mark.filterwarnings("ignore:.*one bin is all")
SLOW = ["auto", "tan", "perceptron", "logistic-unit", "1-nn", "knn"]
COSTS = {"bad": {"good": 15}}


@pytest.fixture
def model(loans):
    return bnclass.NaiveBayes(gaussian=["age", "amount"]).fit(loans[:2000], "outcome")


def test_where_accuracy_cannot_tell_the_ranking_is_by_auc(loans, votes):
    result = compare(loans[:1500], "outcome", test=loans[1500:], skip=SLOW, folds=3)
    assert result.rank_by == "roc_auc" and "commonest class" in result.rank_reason
    assert result.leaderboard.roc_auc["svm"] > 0.75  # From its decision scores.
    assert (result.missing_inputs[result.winner].diff().dropna() < 0.02).all()
    assert result.missing_inputs[result.winner][0] == approx(
        result.leaderboard.roc_auc.iloc[0], abs=0.03
    )
    assert compare(votes, "party", skip=SLOW, folds=3).rank_by == "accuracy"
    with pytest.warns(BnclassWarning, match="no better than chance"):
        assert compare(loans[:1500], "outcome", skip=SLOW, rank_by="accuracy").rank_by == "accuracy"


@pytest.mark.parametrize("has_probabilities", [True, False])
def test_each_measure_equals_scikit_learns(loans, model, has_probabilities):
    X, is_bad = loans[2000:].drop(columns="outcome"), loans.outcome[2000:] == "bad"
    if has_probabilities:
        p = model.predict_proba(X)[:, 0]
    else:
        model = baselines.linear_svm().fit(
            loans[:2000].drop(columns="outcome"), loans.outcome[:2000]
        )
        p = -model.decision_function(X)
    threshold = float(np.quantile(p, 0.8))
    got = evaluate(model, loans[2000:], "outcome", positive="bad", threshold=threshold).scores
    assert got.roc_auc == approx(metrics.roc_auc_score(is_bad, p))
    assert got.average_precision == approx(metrics.average_precision_score(is_bad, p))
    for point in [got, *got.operating_points[::97].itertuples()]:
        flagged = p >= point.threshold
        assert point.recall == approx(metrics.recall_score(is_bad, flagged))
        assert point.specificity == approx(metrics.recall_score(~is_bad, ~flagged))
        assert point.precision == approx(metrics.precision_score(is_bad, flagged))
    assert point.flagged == approx(flagged.mean())
    if has_probabilities:
        expected = calibration_curve(is_bad, p, n_bins=10, strategy="quantile")
        assert_allclose([got.calibration.accuracy, got.calibration.confidence], expected)
        tp, fp = ((p >= 0.2) & is_bad).mean(), ((p >= 0.2) & ~is_bad).mean()
        assert net_benefit(got.operating_points, np.array([0.2]))[0] == approx(
            tp - fp / 4, abs=1e-3
        )


def test_intervals_cover_the_true_values():
    rng, covered = np.random.default_rng(0), []
    true = {"roc_auc": 0.8556, "recall": 0.6915, "specificity": 0.8413, "precision": 0.1866}
    for _ in range(150):
        y = (rng.random(800) < 0.05).astype(int)
        x = rng.normal(1.5 * y)
        found = Predictions(y, (x > 1) * 1, None, None, np.column_stack([-x, x]), positive=1)
        ends = score(found, np.arange(2)).intervals
        covered.append([ends[name][0] <= value <= ends[name][1] for name, value in true.items()])
    assert_allclose(np.mean(covered, axis=0), 0.95, atol=0.04)


def test_with_costs_everything_describes_the_decisions(loans, model):
    got = evaluate(model, loans, costs=COSTS).scores
    decisions = model.decide(loans, COSTS).decision.to_numpy()
    assert_array_equal(got.confusion, metrics.confusion_matrix(loans.outcome, decisions))
    assert got.cost == approx((got.confusion * got.costs.to_numpy()).to_numpy().sum() / len(loans))
    assert got.recall == got.per_class.recall["bad"] > 0.5
    is_bad, p = loans.outcome == "bad", model.predict_proba(loans)[:, 0]
    for point in got.operating_points[::150].itertuples():
        assert point.cost == approx(np.where(p >= point.threshold, ~is_bad, 15 * is_bad).mean())
    result = compare(loans, "outcome", skip=SLOW, costs=COSTS, folds=2)
    assert result.rank_by == "cost"
    for scores in (result.test, *(entry.scores for entry in result.entries.values())):
        counts = scores.per_class.loc["bad"]
        assert scores.cost == approx((15 * counts.fn + counts.fp) / scores.n_rows)


@pytest.mark.parametrize(("rate", "least"), [("recall", 0.9), ("precision", 0.25)])
def test_a_threshold_is_chosen_on_development_rows(loans, rate, least):
    options = {"skip": [*SLOW, "svm"], "folds": 3, f"min_{rate}": least}
    result = compare(loans[:3000], "outcome", test=loans[3000:], **options)
    assert least <= getattr(result.entries[result.winner].scores, rate) < least + 0.02
    flagged = (
        result.model.predict_proba(loans[3000:].drop(columns="outcome"))[:, 0] >= result.threshold
    )
    assert result.test.recall == approx(flagged[loans.outcome[3000:] == "bad"].mean())
    other = loans[3000:].assign(outcome=loans.outcome[:1000].to_numpy())
    with pytest.warns(BnclassWarning):
        shuffled = compare(loans[:3000], "outcome", test=other, **options)
    assert shuffled.threshold == result.threshold
    for words in (f"misses the goal of a {rate} of {least}", "no better than chance"):
        assert words in " ".join(shuffled.warnings)


def test_one_class_of_three(penguins):
    options = {"skip": [*SLOW, "svm", "logistic"], "folds": 3, "min_recall": 1.0}
    with pytest.raises(BnclassError, match="--positive"):
        compare(penguins, "species", **options)
    result = compare(penguins, "species", positive="Chinstrap", **options)
    assert result.entries[result.winner].scores.per_class.fn["Chinstrap"] == 0
    decided = result.model.decide(penguins, threshold=0.9, positive="Gentoo")
    assert ((decided.decision == "Gentoo") == (decided["p(Gentoo)"] >= 0.9)).all()


@pytest.mark.parametrize(
    "cv",
    [
        model_selection.RepeatedStratifiedKFold(n_splits=2, n_repeats=2, random_state=0),
        model_selection.ShuffleSplit(3, test_size=0.3, random_state=0),
        model_selection.TimeSeriesSplit(3),
        model_selection.GroupKFold(3),
    ],
    ids=lambda cv: type(cv).__name__,
)
def test_any_splitter_makes_the_folds(votes, cv):
    groups = np.arange(len(votes)) // 5 if "Group" in repr(cv) else None
    given = (votes, {}) if groups is None else (votes.assign(g=groups), {"group": "g"})
    result = compare(given[0], "party", skip=[*SLOW, "svm", "logistic"], cv=cv, **given[1])
    rows = result.split.development
    X, y = votes.drop(columns="party").iloc[rows], votes.party.iloc[rows]
    folds = list(cv.split(X, y, *([] if groups is None else [groups[rows]])))
    right = model_selection.cross_val_score(bnclass.NaiveBayes(), X, y, cv=folds)
    expected = np.average(right, weights=[len(held_out) for _, held_out in folds])
    assert result.leaderboard.accuracy["naive-bayes"] == approx(expected)


def test_folds_that_are_given_lose_the_test_rows_and_leaky_ones_are_named(votes):
    options = {"skip": [*SLOW, "svm", "logistic"]}
    split = compare(
        votes, "party", cv=model_selection.PredefinedSplit(votes.index % 2), **options
    ).split
    assert (split.folds[1] % 2 == 1).all() and not np.isin(split.test, split.training[1]).any()
    with pytest.warns(BnclassWarning, match="one group on both sides"):
        compare(
            votes.assign(g=votes.index % 40),
            "party",
            group="g",
            cv=model_selection.KFold(2),
            **options,
        )


def test_from_a_table_to_flags_and_a_validation(run):
    skip = " ".join(f"--skip {name}" for name in SLOW)
    printed = run(
        f"compare datasets/loans.csv --target outcome --drop id,age --min-recall 0.8 "
        f"--folds 2 {skip} --out out"
    ).out
    printed = " ".join(printed.split())
    saved = json.loads(Path("out/results.json").read_text())
    assert saved["winner"] != saved["best_network"] == "naive-bayes"
    assert saved["source"] == "loans.csv" and "age" not in saved["features"]
    assert saved["goal"] == {"rate": "recall", "least": 0.8} and "at least 0.8" in printed
    assert f"{saved['saved_test']['roc_auc']:.3f}" in printed and saved["test_differences"]
    threshold = saved["development"]["naive-bayes"]["threshold"]
    table = pd.read_csv(io.StringIO(run("predict out/model.bnc datasets/loans.csv").out))
    assert ((table.prediction == "bad") == (table["p(bad)"] >= threshold)).all()
    reasons = pd.read_csv(
        io.StringIO(run("explain out/model.bnc datasets/loans.csv --adverse").out)
    )
    assert reasons.decision.equals(table.prediction)
    assert reasons.reason_1[reasons.decision == "bad"].str.contains("raises the odds").all()
    run("evaluate out/model.bnc datasets/loans.csv --out check")
    confusion = json.loads(Path("check/results.json").read_text())["test"]["confusion"]
    assert confusion[0][0] + confusion[1][0] == (table.decision == "bad").sum()
    for folder in ("out", "check"):
        page = Path(folder, "report.html").read_text("utf-8")
        assert "loans.csv" in page and "Decision curve" in page
    assert "holds a comparison" in run("evaluate out/model.bnc datasets/loans.csv --out out", 1).err
    assert "from 0 to 1" in run("predict out/model.bnc datasets/loans.csv --threshold 50", 1).err


def test_each_printed_threshold_gives_its_row(loans):
    model = bnclass.NaiveBayes().fit(loans, "outcome")
    (grid,) = points_grid(evaluate(model, loans).scores, "")
    p = model.predict_proba(loans)[loans.outcome == "bad", 0]
    for threshold, recall, *_ in grid.cells:
        assert f"{np.mean(p >= float(threshold.text)):.1%}" == recall.text


def test_a_model_of_balanced_rows_does_not_guess_the_positive_class(loans):
    model = bnclass.NaiveBayes().fit(loans.groupby("outcome").head(150), "outcome")
    with pytest.raises(BnclassError, match="--positive"):
        model.decide(loans[:5], threshold=0.2)
    assert evaluate(model, loans[:1000].assign(amount=5000, income=None)).scores.positive == "bad"


def test_an_unknown_label_does_not_double_the_brier_score(loans, model):
    rows = loans[:2000].assign(outcome=loans.outcome.mask(loans.index == 7, "pending"))
    with pytest.warns(BnclassWarning, match="pending"):
        found = evaluate(model, rows).scores.brier
    assert found == approx(evaluate(model, loans[:2000]).scores.brier, abs=1e-3)


def test_what_the_rows_cannot_show_is_named(loans):
    rng, skip = np.random.default_rng(0), [*SLOW, "svm", "naive-bayes"]
    noise = pd.DataFrame({"x": rng.normal(size=600), "day": np.arange(600)})
    noise["y"] = (rng.random(600) < (noise.day / 600) ** 3) & (noise.day < 480)
    with pytest.warns(BnclassWarning):
        shifting = " ".join(compare(noise, "y", skip=skip, time="day", rank_by="roc_auc").warnings)
        (few,) = compare(loans, "outcome", skip=skip, folds=2, min_precision=0.9).warnings
    for words in ("test rows have no True", "not 0.5", "no better than chance"):
        assert words in shifting
    assert "rests on just" in few or "no threshold" in few


def test_a_grouped_interval_never_claims_certainty():
    y = np.arange(200) % 30 == 0
    found = Predictions(y * 1, y * 1, None, positive=1)
    grouped = replace(found, groups=np.arange(200) // 2)
    assert score(grouped, np.arange(2)).intervals["recall"][0] < 0.7
