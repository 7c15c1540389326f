import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st
from numpy.testing import assert_array_equal
from pytest import approx

import bnclass
from bnclass import BayesNetClassifier, FormatError, NaiveBayes
from tests import oracle
from tests.regression_oracle import textbook

SAMPLES = Path(__file__).parent / "samples"


def reloaded(model, folder):
    bnclass.save(model, folder / "m.bnc")
    return bnclass.load(folder / "m.bnc")


def test_awkward_states_survive(tmp_path):
    n = oracle.network_n()
    network = n.replace(n["A"].replace(states=[7, 10]), n["B"].replace(states=["NA", "x, y"]))
    model = reloaded(BayesNetClassifier.from_network(network, classes=[False, True]), tmp_path)
    assert model.predict_proba(pd.DataFrame({"A": [10], "B": ["x, y"]}))[0, 1] == approx(20 / 23)
    assert model.classes_.dtype == bool


def test_saving_and_loading_changes_nothing(tmp_path, penguins, votes):
    network = bnclass.read_network(oracle.ROOT / "models/votes.yaml")
    for model, X, y in (
        (NaiveBayes(smoothing=0.3), penguins, penguins.year.astype(np.int16)),
        (BayesNetClassifier(network, restarts=np.int64(2)), votes, votes.party),
    ):
        twin = reloaded(model.fit(X, y), tmp_path)
        assert (type(twin), twin.get_params()) == (type(model), model.get_params())
        assert (twin.network_, twin.trace_) == (model.network_, model.trace_)
        assert_array_equal(twin.predict(X), model.predict(X), strict=True)
        assert_array_equal(twin.predict_proba(X), model.predict_proba(X))
        assert_array_equal(twin.feature_names_in_, model.feature_names_in_)


def test_format_1_still_opens():
    """The sample has network N, with B binned at 5 and integer classes."""
    model = bnclass.load(SAMPLES / "format-1.bnc")
    assert model.predict_proba([[1, 7.5], [1, None]])[:, 1] == approx([20 / 23, 4 / 7])
    assert model.classes_.tolist() == [0, 1]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format": 5}, "format 5.*upgrade"),
        ({"classifier": "os.system"}, "no classifier 'os.system'"),
        ({"weights": []}, "damaged"),
        ({"classes": [0, 5]}, "damaged"),
        ({"classes": [0]}, "damaged"),
        ({"networks": 3}, "damaged"),
        ({"parameters": {"colour": 1}}, "damaged"),
    ],
)
def test_altered_files(tmp_path, changes, message):
    with (
        zipfile.ZipFile(SAMPLES / "format-1.bnc") as old,
        zipfile.ZipFile(tmp_path / "m.bnc", "w") as new,
    ):
        new.writestr("model.json", json.dumps(json.loads(old.read("model.json")) | changes))
        new.writestr("numbers.bin", old.read("numbers.bin"))
    with pytest.raises(FormatError, match=message):
        bnclass.load(tmp_path / "m.bnc")


@given(st.data())
def test_a_damaged_file_is_refused_or_unharmed(tmp_path, data):
    content = bytearray((SAMPLES / "format-1.bnc").read_bytes())
    place = data.draw(st.integers(0, len(content) - 1))
    content[place] ^= data.draw(st.integers(1, 255))
    (tmp_path / "m.bnc").write_bytes(content[: data.draw(st.sampled_from([None, None, place]))])
    try:
        model = bnclass.load(tmp_path / "m.bnc")
    except FormatError:
        return
    assert model.network_ == bnclass.load(SAMPLES / "format-1.bnc").network_


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    (tmp_path / "m.bnc").write_text("old")
    with pytest.raises(bnclass.BnclassError, match="not fitted"):
        bnclass.save(NaiveBayes(), tmp_path / "m.bnc")

    def full_disk(*_):
        raise OSError("no space")

    monkeypatch.setattr(zipfile.ZipFile, "writestr", full_disk)
    with pytest.raises(OSError, match="no space"):
        bnclass.save(BayesNetClassifier.from_network(oracle.network_n()), tmp_path / "m.bnc")
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [("m.bnc", "old")]


@pytest.mark.parametrize("sample", ["format-1-partial.bnc", "format-1-additions.bnc"])
def test_a_saved_partial_fit_goes_on(sample, penguins):
    """The samples are `TAN("aic", gaussian=True)` after the first 200 complete penguins.

    The first is from before `additions.json`. The second needs that member, for `criterion=`,
    `progress=False` and the empty column `late`.
    """
    rows = penguins.dropna().assign(late=lambda f: np.where(f.index < 250, None, "seen"))
    model = bnclass.load(SAMPLES / sample)
    rows = rows[list(dict.fromkeys([*model.feature_names_in_, "species"]))]
    # The samples have no statistics for arcs between Gaussians, so they go on without those.
    tan = bnclass.TAN("aic", gaussian=True).fit(rows, "species").network_
    unlinked = (n.replace(parents=["species"], table=None) for n in tan if not n.is_discrete)
    whole = bnclass.BayesNetClassifier(tan.replace(*unlinked), smoothing="auto").fit(
        rows, "species"
    )
    model.partial_fit(rows[200:], "species")
    assert model.predict_proba(rows) == approx(whole.predict_proba(rows), abs=1e-9)
    assert [node.states for node in model.network_] == [node.states for node in whole.network_]
    assert (model.criterion, model.progress) == ("aic", "late" not in rows)


def test_an_empty_column_in_a_file_of_format_1_gets_its_states_later():
    table = pd.DataFrame({"late": list("uuvv"), "x": list("ppqq"), "y": [0, 0, 1, 1]})
    model = bnclass.load(SAMPLES / "format-1-empty-column.bnc").partial_fit(table, "y")
    assert model.network_["late"].states == ("u", "v")


@pytest.mark.parametrize("sample", sorted(SAMPLES.glob("*.bnc")), ids=lambda path: path.stem)
def test_any_sample_is_saved_again_in_the_current_format(sample, tmp_path):
    model = bnclass.load(sample)
    twin = reloaded(model, tmp_path)
    with zipfile.ZipFile(tmp_path / "m.bnc") as archive:
        assert archive.namelist() == ["model.json", "numbers.bin"]
        assert json.loads(archive.read("model.json"))["format"] == 4
    assert (twin.get_params(), twin.networks_) == (model.get_params(), model.networks_)
    first = (tmp_path / "m.bnc").read_bytes()
    reloaded(twin, tmp_path)
    assert (tmp_path / "m.bnc").read_bytes() == first


def test_the_rule_is_saved_with_the_model(tmp_path):
    model = BayesNetClassifier.from_network(oracle.network_n(), classes=[0, 1])
    model.model_ = model.model_.with_rule(threshold=0.9, positive=1)
    twin = reloaded(model, tmp_path)
    assert twin.predict_proba([[1, 1]])[0, 1] == approx(20 / 23)
    assert (twin.predict([[1, 1]]), twin.predict_one({"A": 1, "B": 1})) == ([0], 0)


def _named(network, name):
    return next(node for node in network["nodes"] if node["name"] == name)


def _first_network(tree):
    return tree["scorer"]["views"][0]["members"][0]["network"]


@pytest.mark.parametrize("name", ["subclass", "score(a)"])
def test_a_feature_may_have_the_name_of_a_members_own_node(name, tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        rng.normal(size=(300, 1)) + rng.normal(0, 0.2, (300, 3)), None, ["a", "b", name]
    )
    y = (X.a - X.b + X[name] / 5 > 0).to_numpy()
    model = bnclass.AutoBayes(effort="quick").fit(X, y)
    plain = X.rename(columns={name: "c"})
    expected = bnclass.AutoBayes(effort="quick").fit(plain, y).predict_proba(plain)
    assert reloaded(model, tmp_path).predict_proba(X) == approx(expected)
    assert list(model.predict_proba_one(X.iloc[0]).values()) == approx(expected[0])


def _first_bins(tree):
    return next(iter(tree["scorer"]["views"][0]["recoding"]["bins"].values()))


@pytest.mark.parametrize(
    "change",
    [
        lambda tree: tree["scorer"].update(kind="os.system"),
        lambda tree: tree["scorer"]["views"].pop(),
        lambda tree: tree["scorer"]["views"][0]["recoding"].update(bins={}),
        lambda tree: _first_bins(tree).update(shape=[2]),
        lambda tree: tree["scorer"]["exponents"]["shares"].pop(),
        lambda tree: tree["encoder"]["nodes"]["nodes"].pop(1),
        lambda tree: _named(tree["encoder"]["nodes"], "kind")["states"].append("d"),
        lambda tree: tree["scorer"]["exponents"]["shares"].reverse(),
        lambda tree: tree["scorer"]["exponents"]["importance"].update(nobody=0.5),
        lambda tree: _named(tree["encoder"]["nodes"], "kind")["states"].reverse(),
        lambda tree: _named(_first_network(tree), "kind").update(hidden=True),
        lambda tree: _named(_first_network(tree), "kind").update(name="other"),
        lambda tree: tree["rule"].update(threshold=float("nan"), positive=1),
        lambda tree: tree["rule"].update(threshold=0.5, positive=7),
        lambda tree: tree["classes"]["labels"].pop(),
    ],
)
def test_parts_that_do_not_fit_together_are_refused(change, tmp_path):
    """The kernels check no index, so such a file could otherwise read beyond a table."""
    with (
        zipfile.ZipFile(SAMPLES / "format-3-pooled.bnc") as old,
        zipfile.ZipFile(tmp_path / "m.bnc", "w") as new,
    ):
        tree = json.loads(old.read("model.json"))
        change(tree)
        new.writestr("model.json", json.dumps(tree))
        new.writestr("numbers.bin", old.read("numbers.bin"))
    with pytest.raises(FormatError, match="damaged"):
        bnclass.load(tmp_path / "m.bnc")


def test_a_sample_of_format_2_keeps_its_answers():
    """It is naive Bayes on two texts of two words each, one Hindi and one English."""
    assert json.loads(zipfile.ZipFile(SAMPLES / "format-2.bnc").read("model.json"))["format"] == 2
    model = bnclass.load(SAMPLES / "format-2.bnc")
    assert model.predict_proba(pd.DataFrame({"note": ["पानी"]}))[0] == approx([2 / 3, 1 / 3])


def test_a_pool_of_format_3_keeps_its_answers():
    """It has class weights and a time zone. One row has a single input, and one a later date."""
    model, rows = (
        bnclass.load(SAMPLES / "format-3-pooled.bnc"),
        pd.read_csv(SAMPLES / "format-3-pooled.csv"),
    )
    assert model.class_weight == {True: 3}
    assert model.predict_proba(rows)[:, 1] == approx(rows.expected.to_numpy())


def test_a_rule_and_a_recalibration_of_format_3_keep_their_answers():
    model = bnclass.load(SAMPLES / "format-3-ruled.bnc")
    rows = pd.DataFrame({"late_payments": [3, 0], "home": None})
    assert model.predict_proba(rows)[:, 0] == approx([0.2559722, 0.0282931], abs=1e-7)
    assert model.predict(rows).tolist() == ["bad", "good"]
    assert model.rule_["costs"]["bad"]["good"] == 9
    assert "predicted-risk" in {finding.kind for finding in bnclass.check(model, rows)}


def test_partial_fit_goes_on_from_format_3(penguins):
    """The sample has seen the first 100 rows, which are of one species."""
    rows = penguins[["species", "bill_length_mm"]]
    model = bnclass.load(SAMPLES / "format-3-partial.bnc").partial_fit(rows[100:], "species")
    assert model.predict_proba(rows) == approx(
        NaiveBayes().fit(rows, "species").predict_proba(rows)
    )


def test_a_network_of_format_3_still_opens():
    network = bnclass.read_network(oracle.ROOT / "tests/network/samples/format-3.yaml")
    posterior = bnclass.Inference(network).query("ill", {"troponin": 0})
    assert posterior["yes"] == approx(1 / (1 + np.exp(2)))


def test_regression_nodes_of_format_3_open_whole():
    model = bnclass.load(SAMPLES / "format-3-regressions.bnc")
    record = {"sex": "m", "pain": "severe", "visits": 3}
    assert model.predict_proba_one(record)["yes"] == approx(0.8136553, abs=1e-7)
    assert "1.107 (1.070 to 1.145)" in str(bnclass.show(model, node="ill"))
    model.partial_fit(pd.DataFrame([record | {"age": 70, "ill": "yes"}]), "ill")
    assert model.network_.coefficients("ill")["age"] == approx(0.102, abs=0.003)
    path = oracle.ROOT / "tests/network/samples/format-3-regressions.yaml"
    assert bnclass.read_network(path) == textbook()
