from dataclasses import replace
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score

import bnclass
from benchmarks import synthetic
from benchmarks.measuring import with_gaps
from bnclass import AutoBayes, DataWarning, Inference, Network
from bnclass.autobayes import effort
from bnclass.autobayes.effort import EFFORTS
from bnclass.autobayes.feature_basis import feature_basis
from bnclass.autobayes.folds import Folds
from bnclass.autobayes.latent_class import LatentClassTrainer, MemberConfig
from bnclass.evaluation.measures.metrics import calibration_error
from tests.oracle import encode_table


@pytest.fixture(scope="module")
def synthetic_problem():
    """Features that interact, from a network whose posteriors are the best possible."""
    truth = Inference(synthetic.kdb(6, 2, 3, 3))
    frame = truth.sample(4000, 0)
    return truth, AutoBayes().fit(frame, frame.n0), truth.sample(10_000, 1)


@pytest.mark.parametrize("gaps", [0, 0.3, 0.6])
def test_near_the_true_posterior_and_calibrated(synthetic_problem, gaps):
    truth, model, frame = synthetic_problem
    X, y = with_gaps(frame, gaps), frame.n0.cat.codes.to_numpy()
    ours, best = model.predict_proba(X), truth.posterior(X).to_numpy()
    assert (best * np.log(best / ours)).sum(axis=1).mean() < 0.1
    assert calibration_error(y, ours) < 0.03


def test_an_oblique_boundary_in_any_units():
    X = np.random.default_rng(0).normal(size=(1500, 3))
    y, X = X[:, 0] + X[:, 1] > 0, X * [1e-9, 1e9, 1] + [0, 1e12, 0]
    assert AutoBayes().fit(X[:500], y[:500]).score(X[500:], y[500:]) > 0.95


@pytest.mark.parametrize(
    ("X", "y"),
    [
        ([[1.0], [2.0]], "ab"),
        ([["k"]] * 30, "ab" * 15),
        ([[i / 2] for i in range(30)], "a" * 29 + "b"),
    ],
    ids=["two rows", "constant", "a class of one"],
)
def test_tiny_problems(X, y):
    probabilities = AutoBayes().fit(X, list(y)).predict_proba(X)
    assert_allclose(probabilities.sum(axis=1), 1)
    assert probabilities[:, 0].mean() == approx(y.count("a") / len(y), abs=0.1)


def test_the_trainer_agrees_with_the_engine_and_with_finite_differences(penguins):
    naive = Network.from_edges(
        [("species", n) for n in ("island", "sex", "bill_length_mm")], "species"
    )
    naive = naive.replace(naive["bill_length_mm"].replace(cuts=[38, 42, 46, 50]))
    frame, rng = with_gaps(penguins, 0.2).assign(species=penguins.species), np.random.default_rng(0)
    data = encode_table(naive, frame)
    rows = data.gathered("the test")
    basis = feature_basis(data.network, rows, {"bill_length_mm": (42,)}, {})
    labels, states, zeros = (
        rows.codes["species"].astype(int),
        basis.states(rows.codes),
        np.zeros(344, int),
    )
    folds = Folds(
        data.network, rows, labels, zeros, zeros - 1, 1, 1, np.log([0.5, 0.2, 0.3]), zeros, ()
    )
    members = LatentClassTrainer(basis, folds, MemberConfig(3, 5, 0.5, 0.5, 1.0), rng)
    members.train(lambda share: None)

    def posterior():
        return Inference(members.networks()[0]).posterior(frame).to_numpy()

    assert_allclose(np.exp(members.log_posteriors(0, rows)), posterior(), atol=1e-5)
    gradient = members.gradient(states, labels, np.ones((1, 344), np.float32))
    direction, values = rng.normal(size=gradient.shape).astype(np.float32), []
    for step in (1e-3, -2e-3):
        members._parameters += step * direction
        values.append(np.log(posterior()[np.arange(344), labels]).sum())
    assert (gradient * direction).sum() == approx((values[0] - values[1]) / 2e-3, rel=5e-3)


def test_a_saved_pool_of_format_1_still_opens():
    """The sample is network N twice, at exponents 1 and 1 for whole rows, and 1/2 and 1/2 else."""
    model = bnclass.load(Path(__file__).parents[1] / "model/storage/samples/format-1-pooled.bnc")
    got = model.predict_proba(pd.DataFrame({"A": [1, 1], "B": [1, None]}))[:, 1]
    assert got == approx([400 / 403, 4 / 7])


def test_a_saved_pool_of_format_2_keeps_its_answers():
    """It has networks, mixtures, trees and a date. The CSV has its answers when it was saved."""
    samples = Path(__file__).parents[1] / "model/storage/samples"
    model, rows = (
        bnclass.load(samples / "format-2-pooled.bnc"),
        pd.read_csv(samples / "format-2-pooled.csv"),
    )
    assert_allclose(model.predict_proba(rows)[:, 1], rows.answer, rtol=1e-9)


def held_out_loss(X, y, **options):
    half = len(y) // 2
    return log_loss(y[half:], AutoBayes(**options).fit(X[:half], y[:half]).predict_proba(X[half:]))


def test_a_small_difference_between_correlated_measurements():
    rng = np.random.default_rng(0)
    y, X = rng.integers(2, size=1000), 10 * rng.normal(size=(1000, 1)) + rng.normal(size=(1000, 4))
    X[:, 0] += 4 * y
    assert held_out_loss(X, y) < 0.2  # The best possible is 0.11.


def test_sharp_interactions():
    X = np.random.default_rng(0).random((6000, 6))
    y = np.where(
        X[:, 0] < 0.37, (X[:, 1] < 0.21) | (X[:, 2] > 0.83), (X[:, 3] > 0.55) & (X[:, 4] < 0.7)
    )
    assert held_out_loss(X, y) < 0.03


def test_a_rare_class_with_weak_signals():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(23_000, 12))
    y = rng.random(len(X)) < expit(X[:, :6] @ [0.4, -0.4, 0.3, 0.3, -0.2, 0.2] - 3.2)
    ours, theirs = (
        roc_auc_score(y[3000:], model.fit(X[:3000], y[:3000]).predict_proba(X[3000:])[:, 1])
        for model in (AutoBayes(), LogisticRegression())
    )
    assert ours > theirs - 0.015


def test_choosing_among_much_noise_does_not_make_it_sure():
    rng = np.random.default_rng(0)
    assert (
        held_out_loss(rng.normal(size=(200, 300)), rng.integers(2, size=200), effort="quick") < 0.75
    )


def test_threads_and_saving_change_nothing(penguins, tmp_path):
    rows = with_gaps(penguins, 0.2).assign(species=penguins.species)
    one, two = (AutoBayes(n_jobs=n, effort="quick").fit(rows, "species") for n in (1, 2))
    bnclass.save(two, tmp_path / "m.bnc")
    loaded = bnclass.load(tmp_path / "m.bnc")
    assert loaded.get_params() == two.get_params()
    assert_array_equal(loaded.predict_proba(rows), one.predict_proba(rows))
    prior = (penguins.species.value_counts().sort_index() + 0.5) / 345.5
    assert_allclose(one.predict_proba(rows[:1].map(lambda _: None))[0], prior)


class TestManyLevels:
    def test_common_levels_count_and_rare_ones_are_shrunk(self):
        rng = np.random.default_rng(0)
        shop, effects = rng.zipf(1.3, 6000) % 2000, rng.normal(0, 1.5, 2000)
        y = rng.random(6000) < (truth := expit(effects[shop]))
        X = pd.DataFrame({"shop": shop, "noise": rng.integers(1500, size=6000)}).astype("category")
        assert held_out_loss(X, y) < log_loss(y[3000:], truth[3000:]) + 0.06

    def test_more_than_a_node_can_have(self):
        shop = np.append(np.arange(33_000), np.arange(4000) % 4 + 33_000)
        X, y = pd.DataFrame({"shop": pd.Categorical(shop)}), shop % 2
        with pytest.warns(DataWarning) as caught:
            model = AutoBayes(effort="quick").fit(X, y)
        assert "33,004 levels; the commonest 32,767 are kept" in str(caught[0].message)
        assert model.score(X[-8:], y[-8:]) == 1


class TestSample:
    @pytest.fixture
    def table(self, monkeypatch):
        """One row has very many copies, and one class very few rows."""
        monkeypatch.setattr(effort, "_MIN_SAMPLE", 1000)
        monkeypatch.setitem(EFFORTS, "normal", replace(EFFORTS["quick"], max_cells=1))
        rng = np.random.default_rng(0)
        table = pd.DataFrame(rng.normal(size=(9000, 3)), columns=list("abc"))
        table["y"] = np.where(table.a > 2.3, "rare", np.where(table.b > 0.5, "high", "low"))
        table.loc[6000:] = [0.0, 0.0, 0.0, "high"]
        return table

    def fitted(self, *arguments):
        with pytest.warns(DataWarning, match=r"a sample of (99\d|1,0\d\d) of the [69],00\d rows"):
            return AutoBayes().fit(*arguments)

    def test_it_stands_for_all_rows(self, table):
        model = self.fitted(table, "y")
        shares = model.predict_proba([[None] * 3])[0]
        assert_allclose(shares, table.y.value_counts(normalize=True).sort_index(), rtol=0.2)
        assert model.score(table, "y") > 0.98

    def test_it_depends_on_neither_split_nor_order_nor_weights(self, table):
        expected = self.fitted(table, "y").predict_proba(table[:50])
        parts = (table[::-1][start::3] for start in range(3))
        weights = [1] * 6000 + [3000]
        for given in [
            (parts, "y"),
            (dd.from_pandas(table, 3), "y"),
            (table[:6001].rename(columns={"y": "aa"}), "aa", weights),
        ]:
            assert_allclose(self.fitted(*given).predict_proba(table[:50]), expected, atol=1e-6)


def test_it_is_calibrated_without_the_one_feature_that_matters_most():
    X = np.random.default_rng(0).random((5000, 12))
    y = (X[:, 0] > 0.8) | ((X[:, 1] > 0.7) & (X[:, 2] > 0.7))
    model, X[:, 0] = AutoBayes().fit(X, y), np.nan
    assert model.predict_proba(X[X[:, 1] < 0.6])[:, 1].mean() == approx(0.2, abs=0.04)


def test_well_filled_levels_take_part_in_interactions():
    rng = np.random.default_rng(0)
    shop, season = rng.integers(300, size=12_000), rng.integers(2, size=12_000)
    X = pd.DataFrame({"shop": pd.Categorical(shop), "season": season})
    assert held_out_loss(X, rng.integers(2, size=300)[shop] ^ season) < 0.1


@pytest.mark.parametrize("values", [("no", "yes"), (0.0, 250.5)])
def test_a_value_that_one_row_has_is_not_decisive(values):
    rng = np.random.default_rng(0)
    y = rng.random(1000) < 0.05
    X = pd.DataFrame(rng.normal(0.9 * y[:, np.newaxis], size=(1000, 3)), columns=list("abc"))
    X["rare"] = np.where(np.arange(1000) == y.argmax(), *values[::-1])
    new = pd.DataFrame({"a": 0.0, "b": 0.0, "c": 0.0, "rare": values})
    usual, unusual = AutoBayes(effort="quick").fit(X, y).predict_proba(new)[:, 1]
    assert usual < 0.05 and unusual < 0.2
