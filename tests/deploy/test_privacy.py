"""No export gives away a single training row. The notes and the people are synthetic."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB

import bnclass
from bnclass import BnclassError, NaiveBayes, Network, Node
from bnclass.estimators.catalogue import BY_COMMAND_NAME
from tests.deploy.runtimes import in_node

pytestmark = pytest.mark.filterwarnings("ignore::bnclass.errors.BnclassWarning")
FORMS = ("m.mjs", "m.html", "folder")


@pytest.fixture(scope="module")
def notes():
    rng = np.random.default_rng(0)
    ill = rng.random(240) < 0.4
    words = np.where(ill ^ (rng.random(240) < 0.2), "fever cough", "fine")
    texts = [f"{each} call 5550{i:03} or 5550{i:03}" for i, each in enumerate(words)]
    return pd.DataFrame({"note": texts, "age": rng.normal(50, 9, 240).round(4), "ill": ill})


def exported(model, folder, forms=FORMS):
    folder.mkdir(exist_ok=True)
    for form in forms:
        bnclass.export(model, folder / form)
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())


def released(name):
    """Open the model of a test below, as saved in format 1, which does not say what is private."""
    return bnclass.load(Path(__file__).parent / f"samples/without-private-{name}.bnc")


@pytest.mark.parametrize("name", BY_COMMAND_NAME)
def test_no_classifier_exports_a_private_word(name, notes, tmp_path):
    model = BY_COMMAND_NAME[name](text="note").fit(notes, "ill")
    assert b"5550017" not in exported(model, tmp_path)
    assert_allclose(in_node(model, notes, tmp_path), model.predict_proba(notes), atol=1e-6)


def test_the_vocabulary_is_that_of_scikit_learn_with_two_documents(notes):
    counts = CountVectorizer(min_df=2).fit_transform(notes.note)
    expected = MultinomialNB().fit(counts, notes.ill)
    model = NaiveBayes(text="note").fit(notes[["note"]], notes.ill)
    assert_allclose(model.predict_proba(notes), expected.predict_proba(counts), atol=2e-3)


@pytest.mark.parametrize("way", ["copies", "weights", "join", "chunks"])
def test_copies_of_a_row_are_one_row(way, notes, tmp_path):
    X, weights = notes.loc[np.tile(notes.index, 12)], None
    if way == "weights":
        X, weights = notes, np.full(240, 1000)
    elif way == "join":
        X = X[:720].assign(item=np.repeat(list("abc"), 240))
    elif way == "chunks":
        X = iter([notes] * 12)
    model = NaiveBayes(text="note").fit(X, "ill", weights)
    assert model.network_["note"].states == ("call", "cough", "fever", "fine", "or")


def test_a_stock_phrase_of_many_different_rows_stays(notes):
    X = notes.assign(note=notes.note.mask(notes.index < 15, "unreachable"))
    assert "unreachable" in NaiveBayes(text="note").fit(X, "ill").network_["note"].states


def test_a_few_stock_phrases_are_exported(notes, tmp_path):
    X = pd.DataFrame({"note": np.where(notes.ill, "high fever", "all well")})
    assert b"fever" in exported(NaiveBayes(text="note").fit(X, notes.ill), tmp_path)


def test_partial_fit_answers_as_fit_and_exports_no_private_word(notes, tmp_path):
    X = notes[["note", "ill"]].copy()
    X.loc[[3, 230], "note"] += " rash"
    model = NaiveBayes(text="note")
    for start in range(0, 240, 40):
        bnclass.save(model.partial_fit(X[start : start + 40], "ill"), tmp_path / "m.bnc")
        model = bnclass.load(tmp_path / "m.bnc")
    expected = NaiveBayes(text="note").fit(X, "ill").predict_proba(X)
    assert_allclose(model.predict_proba(X), expected)
    assert_allclose(in_node(model, X, tmp_path), expected)
    content = exported(model, tmp_path / "out")
    assert b"rash" in content and b"5550017" not in content


def test_a_model_of_few_texts_keeps_its_words_and_is_not_exported(notes, tmp_path):
    bnclass.save(
        NaiveBayes(text="note").fit(notes[:30], "ill", np.full(30, 500)), tmp_path / "m.bnc"
    )
    model = bnclass.load(tmp_path / "m.bnc")
    assert "5550017" in model.network_["note"].states
    for form in FORMS:
        with pytest.raises(BnclassError, match="'note' has words that only one training row has"):
            bnclass.export(model, tmp_path / form)
    with pytest.raises(BnclassError, match=r"earlier release.*fit the model again"):
        bnclass.export(released("notes"), tmp_path / "m.mjs")
    bnclass.show(released("notes"), tmp_path / "m.html")
    page = (tmp_path / "m.html").read_text("utf-8")
    words = released("notes").network_["note"].states
    assert "Its words are withheld" in page
    assert not [word for word in words if word.isdigit() and len(word) > 5 and word in page]


@pytest.mark.parametrize("copies", [1, 3])
@pytest.mark.parametrize("kind", ["names", "address"])
def test_identifiers_among_the_states_are_refused(kind, copies, notes, tmp_path):
    who = pd.Series([f"person {i}" for i in range(240)], dtype="category")
    if kind == "address":
        who = np.where(notes.index == 7, "ann@example.org", "none")
    X = notes.drop(columns="note").assign(who=who).loc[np.tile(notes.index[:160], copies)]
    model = NaiveBayes().fit(X, "ill")
    for each in (model, released(f"{kind}-{copies}")):
        with pytest.raises(BnclassError, match=r"'who' .* states that only one training row has"):
            bnclass.export(each, tmp_path / "m.mjs")


@pytest.mark.parametrize("form", FORMS)
def test_an_identifier_among_the_states_of_a_regressions_parent(form, notes, tmp_path):
    X = notes.assign(who=np.where(notes.index == 7, "ann@example.org", "none"))
    nodes = [Node("who"), Node("age", kind="gaussian"), Node("ill", ["who", "age"])]
    model = bnclass.BayesNetClassifier(Network(nodes, "ill")).fit(X.drop(columns="note"), "ill")
    assert model.network_["ill"].kind == "logistic"
    with pytest.raises(BnclassError, match=r"'who' .* states that only one training row has"):
        bnclass.export(model, tmp_path / form)


@pytest.mark.parametrize("option", [{}, {"text": "who"}])
def test_many_copies_of_one_row_among_common_values(option, notes, tmp_path):
    X = notes.drop(columns="note").assign(who=np.where(notes.index == 7, "0170 5550123", "none"))
    model = NaiveBayes(**option).fit(X.loc[[*X.index, *[7] * 50]], "ill")
    with pytest.raises(BnclassError, match="only one training row has, such as '0170"):
        bnclass.export(model, tmp_path / "m.mjs")


def test_rare_categories_and_shared_codes_are_exported(notes, tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"town": [f"t{x}" for x in rng.zipf(1.6, 240) % 60]})
    X["product"] = rng.choice(["p4006381333931", "p9780201379624"], 240)
    model = NaiveBayes().fit(X, notes.ill)
    assert (X.town.value_counts() == 1).any()
    for each in (model, released("towns")):
        assert b"p4006381333931" in exported(each, tmp_path / "out")


def test_the_ends_of_a_range_are_rounded(notes, tmp_path):
    pytest.importorskip("onnx")
    X = notes[["age", "ill"]].assign(pay=np.append(987654, np.arange(239) % 7 * 1000 + 31234))
    content = exported(NaiveBayes().fit(X, "ill"), tmp_path, [*FORMS, "m.onnx"])
    for value in (X.age.min(), X.age.max(), 987654, 31234):
        assert str(value).encode() not in content
    assert b"range: [0.0, 1000000.0]" in content
