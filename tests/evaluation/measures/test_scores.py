from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from pytest import approx
from scipy import stats
from sklearn import metrics

import bnclass
from bnclass.evaluation.measures.missing_inputs import blanked_copies
from bnclass.evaluation.measures.predictions import Predictions
from bnclass.evaluation.measures.scores import score
from bnclass.evaluation.measures.uncertainty import interval, paired_p_value
from tests import oracle


def guesses(n_classes, n_rows=400, seed=0):
    """Calibrated by construction, and rounded so that there are ties."""
    rng = np.random.default_rng(seed)
    probabilities = (rng.multinomial(20, rng.dirichlet([1] * n_classes, n_rows)) + 1) / (
        20 + n_classes
    )
    truth = (rng.random((n_rows, 1)) > probabilities.cumsum(axis=1)).sum(axis=1)
    return Predictions(truth, probabilities.argmax(axis=1), probabilities)


@pytest.mark.parametrize("n_classes", [2, 5])
def test_every_measure_equals_scikit_learns(n_classes):
    own = guesses(n_classes)
    y, labels, p = own.truth, own.labels, own.probabilities
    got, usual = score(own, np.arange(n_classes)), p[:, 1] if n_classes == 2 else p
    assert got.balanced_accuracy == approx(metrics.balanced_accuracy_score(y, labels))
    assert got.f1 == approx(metrics.f1_score(y, labels, average="macro"))
    assert got.log_loss == approx(metrics.log_loss(y, p))
    assert got.brier == approx(metrics.brier_score_loss(y, usual))
    assert got.roc_auc == approx(metrics.roc_auc_score(y, usual, multi_class="ovr"))
    assert_allclose(got.confusion, metrics.confusion_matrix(y, labels))
    assert_allclose(
        got.per_class[["tn", "fp", "fn", "tp"]],
        metrics.multilabel_confusion_matrix(y, labels).reshape(-1, 4),
    )
    assert_allclose(
        got.per_class[["precision", "recall", "f1", "rows"]].T,
        metrics.precision_recall_fscore_support(y, labels),
    )
    precision, recall, _ = metrics.precision_recall_curve(y == 1, p[:, 1])
    assert got.precision_recall[1].iloc[50] == precision[recall >= 0.5].max()


def test_calibration():
    assert score(guesses(3, 50_000), np.arange(3)).calibration_error < 0.01
    sure = Predictions(np.array([0, 0, 0, 1]), np.zeros(4, int), np.array([[0.95, 0.05]] * 4))
    assert score(sure, np.arange(2)).calibration_error == approx(0.2)


def test_miller_and_nicelys_figures():
    """Their 1955 consonants, with all but "th" in two groups: 3,332 of 4,000 were heard right."""
    counts = np.array([[146, 114, 0], [89, 3186, 0], [0, 465, 0]])
    truth, heard = (np.repeat(each.ravel(), counts.ravel()) for each in np.indices((3, 3)))
    got = score(Predictions(truth, heard, None), np.array(["th", "others", "misheard others"]))
    assert got.accuracy == 3332 / 4000
    assert got.per_class.loc["th", ["recall", "precision"]].tolist() == [146 / 260, 146 / 235]


def test_wilsons_interval():
    """Newcombe's (1998) first example: 81 of 263."""
    own = Predictions(np.zeros(263, int), (np.arange(263) >= 81) * 1, None)
    assert interval("accuracy", own) == approx((0.2553, 0.3662), abs=1e-4)


def test_jackknife_intervals_cover_and_respect_groups():
    value = score(guesses(3, 100_000), np.arange(3)).log_loss
    spans = np.array([interval("log_loss", guesses(3, 200, seed)) for seed in range(200)])
    assert ((spans[:, 0] < value) & (value < spans[:, 1])).mean() == approx(0.95, abs=0.04)
    copies = np.repeat(np.arange(50), 16)
    own = guesses(3, 50).take(copies)
    grouped = replace(own, groups=copies)
    assert np.ptp(interval("accuracy", grouped)) > 2.5 * np.ptp(interval("accuracy", own))


def test_the_paired_test_is_the_t_test_with_the_correction_for_overlap():
    by_fold, none = np.array([0.02, 0.01, 0.04, 0.0, 0.03]), np.zeros(20)
    plain = stats.ttest_1samp(by_fold, 0)
    assert paired_p_value(0.02, by_fold, none, 0) == approx(plain.pvalue)
    assert paired_p_value(0.02, by_fold, none, 1 / 4) == approx(
        2 * stats.t.sf(plain.statistic / 1.5, 4)
    )
    assert paired_p_value(0.02, np.array([0.018, 0.022]), np.tile([0.0199, 0.0201], 10), 1) < 1e-3
    assert paired_p_value(0, np.zeros(5), none, 1 / 4) == 1


def test_evaluate_matches_labels_of_another_type():
    model = bnclass.BayesNetClassifier.from_network(oracle.network_n())
    frame = pd.DataFrame({"A": [1, 0, 1, 1, 0], "B": 1, "Y": [1, 0, 0, 7, None]})
    with pytest.warns(bnclass.DataWarning, match="labels 7.0|no label in 1 row"):
        result = bnclass.evaluate(model, frame)
    assert result.scores.confusion.to_numpy().tolist() == [[1, 1, 0], [0, 1, 0], [0, 1, 0]]
    assert (result.chance, result.missing_inputs[0]) == (0.5, 0.5)


def test_blanking_leaves_the_gaps_of_an_arrow_dictionary_empty():
    cells = pa.array(["m", None, None, "f", None, "f"] * 5).dictionary_encode()
    frame = pd.DataFrame({"sex": pd.arrays.ArrowExtensionArray(cells)})
    copies = blanked_copies(frame, 0)
    plain = blanked_copies(pd.DataFrame({"sex": cells.to_pylist()}), 0)
    assert copies.sex.isna().tolist() == plain.sex.isna().tolist()
