"""The model that `compare` saves is the one that it tested, with the rule that it chose."""

import re

import numpy as np
import pytest
from pytest import approx
from sklearn import metrics

import bnclass
from bnclass import BnclassError, BnclassWarning, compare

pytestmark = pytest.mark.filterwarnings("ignore:.*one bin is all")
OTHERS = ["auto", "tan", "perceptron", "logistic-unit", "1-nn", "knn", "svm"]


@pytest.mark.parametrize(
    "rule", [{"min_recall": 0.7}, {"costs": {"bad": {"good": 15}}}], ids=["threshold", "costs"]
)
def test_the_file_gives_the_reported_test_scores(loans, tmp_path, rule):
    result = compare(loans, "outcome", skip=OTHERS, folds=3, rank_by="roc_auc", **rule)
    assert (result.winner, result.best_network) == ("logistic", "naive-bayes")
    bnclass.write_results(result, tmp_path)
    saved = bnclass.load(tmp_path / "model.bnc")
    X = loans.iloc[result.split.test].drop(columns="outcome")
    y = loans.outcome.iloc[result.split.test]
    confusion = metrics.confusion_matrix(y, saved.predict(X))
    assert confusion.tolist() == result.saved_test.confusion.to_numpy().tolist()
    assert confusion[0, 0] > 0.4 * confusion[0].sum()

    aucs = [metrics.roc_auc_score(y, m.predict_proba(X)[:, 1]) for m in (saved, result.model)]
    difference = result.test_differences.loc["roc_auc"]
    assert difference.difference == approx(aucs[0] - aucs[1])
    assert difference.low < difference.difference < difference.high


def test_the_saved_model_flags_the_promised_share_of_new_rows(loans):
    result = compare(loans[:3000], "outcome", skip=OTHERS, min_recall=0.7, test_size=0.1)
    counts = result.entries[result.best_network].scores.per_class.loc["bad"]
    promised = (counts.tp + counts.fp) / len(result.split.development)
    flagged = result.saved_model.predict(loans[3000:].drop(columns="outcome")) == "bad"
    assert flagged.mean() == approx(promised, abs=0.05)
    assert np.mean(flagged[loans.outcome[3000:] == "bad"]) == approx(0.7, abs=0.2)


@pytest.mark.filterwarnings("ignore::bnclass.errors.BnclassWarning")
def test_the_number_of_folds_that_an_error_offers_is_the_most_that_works(votes):
    few = votes.assign(site=votes.index % 5)
    options = {"skip": [*OTHERS, "logistic"], "group": "site"}
    with pytest.raises(BnclassError, match="would work") as caught:
        compare(few, "party", folds=10, **options)
    most = int(re.search(r"(\d+) would work", str(caught.value))[1])
    assert len(compare(few, "party", folds=most, **options).split.folds) == most
    with pytest.raises(BnclassError, match="would work"):
        compare(few, "party", folds=most + 1, **options)


def test_a_model_that_comes_with_a_rule_is_compared_and_saved_with_it(loans):
    mine = bnclass.NaiveBayes().fit(loans, "outcome").with_rule(threshold=0.05)
    skip = [*OTHERS, "logistic", "naive-bayes"]
    result = compare(loans, "outcome", models={"mine": mine}, skip=skip, rank_by="f1", folds=2)
    assert result.saved_model.rule_ == mine.rule_
    assert min(result.saved_test.recall, result.entries["mine"].scores.recall) > 0.4


def test_a_goal_that_only_flagging_everything_reaches_is_named(loans):
    with pytest.warns(BnclassWarning, match="flagging every row"):
        compare(loans, "outcome", skip=[*OTHERS, "logistic"], min_recall=1, folds=2)
