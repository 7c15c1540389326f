"""`SequenceClassifier` with no network."""

import warnings

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import log_loss

import bnclass
from bnclass import AutoBayes, BnclassError, SequenceClassifier
from bnclass.autobayes.effort import Effort
from bnclass.model.sequences import context
from bnclass.model.sequences.class_chain import ClassChain
from bnclass.model.sequences.timeline import Timeline
from tests.sequence_oracle import KEYS, classifier, hmm, one_sequence, random_table

TRUTH = hmm([[0.93, 0.07], [0.07, 0.93]], [[0, 0], [0.8, 0.4]])


def default(**options):
    return SequenceClassifier(**KEYS, effort="quick", **options)


def draws(n, steps, seed):
    rows = classifier(TRUTH).sample(n, steps, seed)
    return rows.assign(x1=np.where(rows.x1 > 0, "high", "low"))


@pytest.fixture(scope="module", params=[False, True], ids=["filtering", "smoothing"])
def model(request):
    return default(lookahead=request.param).fit(draws(80, 30, 0), "s")


def test_it_comes_near_the_true_model(model):
    rows = classifier(TRUTH).sample(100, 30, 1)
    best = classifier(TRUTH, lookahead=model.lookahead).predict_proba(rows)
    found = model.predict_proba(draws(100, 30, 1))
    assert log_loss(rows.s, found) < log_loss(rows.s, best) + 0.04
    assert np.average(found.max(axis=1) - (found.argmax(axis=1) == rows.s.cat.codes)) == (
        pytest.approx(0, abs=0.03)
    )
    path = model.predict_path(draws(100, 30, 1))
    assert (path == classifier(TRUTH).predict_path(rows)).mean() > 0.85


def test_a_feature_that_hardly_changes_is_not_counted_again_at_every_step():
    def table(seed):
        rows = classifier(hmm([[0.98, 0.02], [0.02, 0.98]], [[0], [1]])).sample(150, 20, seed)
        noise = np.random.default_rng(seed).normal(size=150)[rows.id]
        return rows.assign(x0=(rows.s.cat.codes + noise).round(2))

    rows, new = table(0), table(1)
    alone = AutoBayes(effort="quick").fit(rows[["x0"]], rows.s).predict_proba(new)
    found = default().fit(rows, "s").predict_proba(new)
    assert log_loss(new.s, found) < log_loss(new.s, alone) + 0.01


def test_the_order_of_rows_can_tell_the_class_of_a_whole_sequence():
    def table(seed):
        rng = np.random.default_rng(seed)
        rises = np.repeat(rng.random(60) < 0.5, 10)
        t = np.tile(np.arange(10), 60)
        x = np.where(rises, t, 9 - t) + rng.normal(size=600)
        return pd.DataFrame({"id": np.repeat(range(60), 10), "t": t, "x": x, "y": rises})

    rows, new = table(0), table(1)
    model = default(lookahead=True).fit(rows.assign(y=rows.y.where(rows.t == 9)), "y")
    found = model.predict_proba(new)
    assert_allclose(found[::10], found[9::10])
    assert model.score(new, "y") == 1 and (model.predict_path(new) == new.y).all()
    assert model.set_params(lookahead=False).score(new[new.t < 8], "y") > 0.9
    assert_allclose(
        model.forecast(new, 2)[::2], model.set_params(lookahead=False).predict_proba(new)[9::10]
    )


def test_later_rows_are_evidence_only_on_request(model):
    rows = draws(3, 12, 2)
    whole = model.predict_proba(rows)[rows.t < 6]
    assert np.allclose(model.predict_proba(rows[rows.t < 6]), whole) != model.lookahead
    assert_array_equal(model.predict_proba(rows.assign(s="0"))[rows.t < 6], whole)


def test_absent_steps_blocks_streams_and_files_agree(model, tmp_path, monkeypatch):
    rows = draws(3, 12, 2).drop(columns="s")
    is_empty = rows.t.isin([0, 4, 5, 11]) & (rows.id > 0)
    rows.loc[is_empty, ["x0", "x1"]] = np.nan
    expected = model.predict_proba(rows)
    is_kept = ~is_empty | (rows.t == 0)
    assert_allclose(model.predict_proba(rows[is_kept]), expected[is_kept])
    assert_allclose(model.predict_proba(rows[::-1]), expected[::-1])
    monkeypatch.setattr(context, "_BLOCK", 5)
    bnclass.save(model, tmp_path / "m.bnc")
    loaded = bnclass.load(tmp_path / "m.bnc")
    assert_allclose(loaded.predict_proba(rows), expected)
    filtered = loaded.set_params(lookahead=False).predict_proba(rows)
    stream = model.stream()
    answers = [list(stream.update(row).values()) for row in rows.to_dict("records")]
    assert_allclose(answers, filtered, 0, 1e-6)
    assert_allclose(model.forecast(rows[rows.t < 11]).loc[1:], filtered[[23, 35]])


def test_a_long_gap_forgets(model):
    rows = one_sequence(x0=[2.0] * 5 + [0.4], x1="high", t=[0, 1, 2, 3, 4, 5])
    soon, late = (model.predict_proba(rows.replace({"t": {5: t}}))[-1, 1] for t in (5, 10**9))
    assert soon > 0.8 and late < 0.65


def test_order_names_weights_and_partitions_change_nothing():
    rows = draws(12, 10, 0).eval("w = 1 + id % 3")
    expected = default().fit(rows, "s", "w").predict_proba(rows)
    copies = pd.concat(rows[rows.w > k].assign(id=lambda x, k=k: 100 * k - x.id) for k in range(3))
    copies = copies.drop(columns="w").sample(frac=1, random_state=0).reset_index(drop=True)
    for table in (copies, dd.from_pandas(copies, 3)):
        assert_allclose(default().fit(table, "s").predict_proba(rows), expected)


def test_a_large_table_is_sampled_with_its_rare_class(monkeypatch):
    monkeypatch.setattr(Effort, "max_rows", lambda *_: 640)
    rows = draws(1, 5000, 0).astype({"s": object})
    rows.loc[100:104, "s"] = "rare"
    with pytest.warns(bnclass.DataWarning, match="of the 5,000 rows"):
        model = default().fit(rows, "s")
    assert model.classes_.tolist() == ["0", "1", "rare"] and model.score(rows, "s") > 0.65


@pytest.mark.parametrize(("n", "steps"), [(1, 4), (30, 1)])
def test_tiny_tables(n, steps):
    rows = draws(n, steps, 0).assign(s=["a", "b"] * (n * steps // 2))
    found = default().fit(rows, "s").predict_proba(draws(2, 3, 1).assign(x0=0.1))
    assert_allclose(found.sum(axis=1), 1)


def test_what_needs_a_model_of_the_features_says_so(model):
    with pytest.raises(BnclassError, match="give SequenceClassifier a network"):
        model.log_likelihood(draws(1, 2, 0))
    assert not hasattr(model, "network_")


def test_the_path_of_a_true_chains_marginals_is_viterbis():
    rng = np.random.default_rng(0)
    network = hmm(random_table(rng, (3, 3), sharpness=2), [[0], [1], [2]])
    peer = classifier(network, lookahead=True)
    rows = peer.sample(20, 15)
    chain = ClassChain(network["s"].initial, network["s"].table)
    found = chain.best_path(peer.predict_proba(rows), Timeline("id", "t").order(rows))
    assert_array_equal(found, peer.predict_path(rows).astype(int))
    assert (found != peer.predict(rows).astype(int)).any()


def test_columns_match_in_any_letter_case(model):
    rows = draws(5, 10, 1)
    assert_array_equal(
        model.predict_proba(rows.rename(columns=str.upper)), model.predict_proba(rows)
    )


def test_a_label_here_and_there_is_not_that_of_its_whole_sequence():
    truth = classifier(hmm([[0.7, 0.3], [0.3, 0.7]], [[0], [2]]))
    rows = truth.sample(400, 8, 0)
    few = rows.s.where(rows.t == rows.id % 8)
    new = truth.sample(100, 8, 1)
    found = default().fit(rows.assign(s=few), "s").predict_proba(new)
    alone = AutoBayes(effort="quick").fit(rows[["x0"]][few.notna()], few.dropna())
    assert log_loss(new.s, found) < log_loss(new.s, alone.predict_proba(new[["x0"]])) + 0.02


def test_a_label_on_the_last_row_may_be_of_only_that_row():
    truth = classifier(hmm([[0.6, 0.4], [0.4, 0.6]], [[0], [3]]))
    rows, new = truth.sample(300, 8, 0), truth.sample(100, 8, 1)
    assert default().fit(rows.assign(s=rows.s.where(rows.t == 7)), "s").score(new, "s") > 0.88


@pytest.mark.parametrize("change", ["one more label", "padding", "outcome rows"])
def test_the_labels_of_whole_sequences_may_be_untidy(change):
    truth = classifier(hmm([[1, 0], [0, 1]], [[0], [0.8]]))
    rows, new = truth.sample(200, 9, 0), truth.sample(300, 8, 1)
    is_labelled = (rows.t == 8) | ((rows.index == 2) & (change == "one more label"))
    if change == "padding":
        is_labelled = rows.t == 7
    if change != "one more label":
        rows["x0"] = rows.x0.astype(object).mask(rows.t == 8, "?")
    model = default().fit(rows.assign(s=rows.s.where(is_labelled)), "s")
    assert model.model_.dynamics.chain.is_static
    assert np.mean((model.predict(new) == new.s)[new.t == 7]) > 0.8


def test_a_dash_among_words_is_a_state():
    rows = draws(40, 10, 0)[["id", "t", "s"]]
    rows["test"] = np.where(rows.s == "1", "+", "-")
    assert default().fit(rows, "s").score(rows, "s") == 1


def test_a_class_may_have_only_empty_rows():
    rows = draws(40, 10, 0).astype({"s": object})
    rows.loc[(rows.t == 9) & (rows.id < 15), ["x0", "x1", "s"]] = [np.nan, None, "dead"]
    model = default().fit(rows, "s")
    assert (model.predict(rows) == "dead").tolist() == (rows.s == "dead").tolist()


def test_one_unchanged_pair_does_not_make_the_class_static():
    truth = classifier(hmm([[0.5, 0.5], [0.5, 0.5]], [[0], [3]]))
    rows = truth.sample(300, 1, 0)
    rows = pd.concat([rows, rows[:1].assign(t=1, x0=0.5)])
    assert default().fit(rows, "s").score(truth.sample(20, 20, 1), "s") > 0.85


@pytest.mark.filterwarnings("ignore::bnclass.DataWarning")
def test_blocks_of_a_sampled_sequence_have_its_label(monkeypatch):
    monkeypatch.setattr(Effort, "max_rows", lambda *_: 1280)
    rows = classifier(hmm([[1, 0], [0, 1]], [[0], [0.5]])).sample(40, 41, 0)
    at_ends = default().fit(rows.assign(s=rows.s.where(rows.t == 40)), "s")
    assert at_ends.score(rows[rows.t < 30], "s") > 0.75


def test_a_meter_may_run_past_its_training_range():
    is_driving = np.random.default_rng(0).random(1500) < 0.5
    rows = one_sequence(meter=np.cumsum(0.1 + 5 * is_driving), s=is_driving)
    with warnings.catch_warnings(action="ignore", category=bnclass.DataWarning):
        assert default().fit(rows[:1000], "s").score(rows[1000:], "s") > 0.98


@pytest.mark.filterwarnings("ignore::bnclass.BnclassWarning")
def test_a_wide_table_keeps_the_column_whose_change_tells():
    rng = np.random.default_rng(0)
    walks = rng.normal(size=(60, 20, 40)).cumsum(axis=1) + 20 * rng.normal(size=(60, 1, 40))
    rows = pd.DataFrame(walks.reshape(-1, 40)).add_prefix("x")
    rows = rows.assign(id=rows.index // 20, t=rows.index % 20, s=rows.x39.diff() > 0)
    assert default().fit(rows[:800], "s").score(rows[800:], "s") > 0.9


def test_filtering_is_as_good_after_a_fit_with_lookahead():
    x = np.random.default_rng(0).normal(size=1200)
    rows = pd.DataFrame({"id": np.arange(1200) // 20, "t": np.arange(1200) % 20, "x": x})
    rows["s"] = (rows.x.shift() > 0) & (rows.t > 0)
    model = default(lookahead=True).fit(rows[:800], "s").set_params(lookahead=False)
    assert model.score(rows[800:], "s") > 0.9


def test_empty_rows_are_absent_steps_in_a_fit():
    rows = draws(30, 10, 0)
    is_kept = (np.random.default_rng(0).random(300) < 0.7) | (rows.t == 0)
    blanked = rows[["id", "t"]].join(rows.loc[is_kept, ["x0", "x1", "s"]])
    one, other = (default().fit(x, "s").predict_proba(rows) for x in (blanked, rows[is_kept]))
    assert_allclose(one, other)


def test_rows_that_lack_a_test_are_calibrated_too():
    def table(seed):
        rows = draws(150, 10, seed).drop(columns="x1")
        is_skipped = (rows.s == "0") & (np.random.default_rng(seed).random(1500) < 0.7)
        return rows.assign(x0=rows.x0.mask(is_skipped))

    model, new = default().fit(table(0), "s"), table(1)
    found = model.predict_proba(new)
    assert found[new.x0.isna(), 1].mean() < 0.05
    early = new[new.t < 5]
    padded = early.assign(x0=early.x0.mask(early.t == 4))
    assert_allclose(model.forecast(padded), model.forecast(early[early.t < 4], 2)[1::2])
    stream = model.stream()
    answers = [list(stream.update(row).values()) for row in new[:30].to_dict("records")]
    assert_allclose(answers, found[:30], 0, 1e-6)
