from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from pytest import approx
from sklearn import metrics
from sklearn.dummy import DummyClassifier

import bnclass
from bnclass import NaiveBayes, compare


class Spy(DummyClassifier):
    """Never wins, and notes the rows that it sees."""

    seen: ClassVar = []

    def fit(self, X, y):
        self.rows_ = set(X.index)
        return super().fit(X, y)

    def predict(self, X):
        self.seen.append((self.rows_, set(X.index)))
        return super().predict(X)


def test_losers_never_see_the_test_rows(votes):
    Spy.seen.clear()
    result = compare(votes, "party", {"spy": Spy()})
    development, test = set(result.split.development), set(result.split.test)
    assert (len(test), development | test, development & test) == (87, set(range(435)), set())
    assert [held_out for _, held_out in Spy.seen] == [set(fold) for fold in result.split.folds]
    assert all(fitted == development - held_out for fitted, held_out in Spy.seen)


def test_scores_equal_scikit_learns(penguins):
    result = compare(penguins, "species")
    X, y, split = penguins.drop(columns="species"), penguins.species, result.split
    assert set(result.leaderboard.index) == {"naive-bayes", "logistic", "knn", "majority"}
    assert result.leaderboard.accuracy.is_monotonic_decreasing
    assert result.winner == result.leaderboard.index[0]

    def out_of_fold(rows):
        rest = np.setdiff1d(split.development, rows)
        return NaiveBayes().fit(X.iloc[rest], y.iloc[rest]).predict_proba(X.iloc[rows])

    pooled = np.vstack([out_of_fold(rows) for rows in split.folds])
    expected = metrics.log_loss(y.iloc[np.concatenate(split.folds)], pooled)
    assert result.leaderboard.log_loss["naive-bayes"] == approx(expected)

    truth, predicted = y.iloc[split.test], result.model.predict(X.iloc[split.test])
    assert result.test.accuracy == approx(metrics.accuracy_score(truth, predicted))
    assert (
        result.test.confusion.to_numpy().tolist()
        == metrics.confusion_matrix(truth, predicted).tolist()
    )
    assert result.test.per_class.recall.tolist() == approx(
        metrics.recall_score(truth, predicted, average=None)
    )


def test_the_same_seed_gives_the_same_numbers(votes):
    one, two, other = (
        compare(
            votes[:150], "party", {"guess": DummyClassifier(strategy="uniform")}, random_state=s
        )
        for s in (1, 1, 2)
    )
    assert_frame_equal(
        one.leaderboard.drop(columns="seconds"), two.leaderboard.drop(columns="seconds")
    )
    assert one.split.test.tolist() != other.split.test.tolist()


@pytest.mark.filterwarnings("ignore::bnclass.BnclassWarning")
def test_rare_classes_missing_labels_and_a_failing_model(penguins):
    penguins.loc[:2, "species"] = ["alone", "pair", "pair"]
    penguins.loc[3:9, "species"] = None
    broken = bnclass.Network.from_edges([("species", "no such column")])
    result = compare(penguins, "species", {"broken": broken})
    assert "no column matches" in result.failures["broken"]
    assert len(result.split.development) + len(result.split.test) == 344 - 7
    assert len(result.leaderboard) == 4
    assert result.test.accuracy > 0.9


@pytest.mark.parametrize(
    ("target", "labels", "message"),
    [("z", "abab", "no column 'z'"), ("y", "aaaa", "one class"), ("y", "abab", "too few")],
)
def test_bad_problems(target, labels, message):
    with pytest.raises(bnclass.DataError, match=message):
        compare(pd.DataFrame({"x": range(4), "y": list(labels)}), target)
