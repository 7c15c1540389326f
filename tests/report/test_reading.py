"""Whether the pages can be read: by a newcomer, on a phone, and on paper."""

import io
from functools import partial

import numpy as np
import pandas as pd
import pytest

import bnclass
from bnclass import Network, Node
from bnclass.errors import listing
from bnclass.report.glossary import ties_in_words
from bnclass.report.prose import prose, with_advice_once
from tests.deploy.browsers import needs_chromium

pytestmark = [*needs_chromium, pytest.mark.filterwarnings("ignore::bnclass.BnclassWarning")]

SLOW = ["auto", "tan", "svm", "perceptron", "logistic-unit", "knn", "1-nn"]
NAMES = [f"phyllosticta-leaf-spot-{i:02}" for i in range(19)]


@pytest.fixture(scope="module")
def many():
    rng = np.random.default_rng(0)
    y = rng.integers(19, size=900)
    signs = {name: (y // size + (rng.random(900) < 0.1)) % 5 for name, size in (("a", 1), ("b", 4))}
    return pd.DataFrame(signs).map("s{}".format).assign(y=np.array(NAMES)[y])


@pytest.fixture(scope="module")
def result(many):
    return bnclass.compare(many, "y", skip=SLOW, folds=3)


def test_messages_have_no_escapes_and_set_code_as_code():
    names = listing(['O\'Brien "Jr"', "a\u3000b", "<i>x=1</i>"])
    html = prose(f"the model's {names} don't fit; pass text=['a'] (--text) or call fit()")
    assert html.unescape() == (
        "the model's <bdi>\u201cO'Brien \"Jr\"\u201d</bdi>, <bdi>\u201ca b\u201d</bdi>, "
        "<bdi>\u201c<i>x=1</i>\u201d</bdi> don't fit; pass <code>text=['a']</code> "
        "(<code>--text</code>) or call <code>fit()</code>"
    )
    assert "<i>" not in html


def test_advice_is_given_once():
    messages = [f"column {name!r} leaks. Remove it" for name in ("a; b", "c")] + [
        "too few; add some"
    ]
    assert with_advice_once(messages) == [
        (["Column 'a; b' leaks.", "Column 'c' leaks."], "Remove it."),
        (["Too few; add some."], ""),
    ]


def test_a_tie_below_a_model_that_is_not_tied_is_explained(result):
    result.leaderboard["tied"] = [True, False, True]
    first, second, third = result.leaderboard.index
    assert f"{second} ranks above {third}" in ties_in_words(result)
    result.leaderboard["tied"] = [True, True, False]
    assert not ties_in_words(result) and first == result.winner


def test_decision_regions_follow_the_threshold():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(600, 2)), columns=["a", "b"])
    rows["y"] = rows.a + rng.logistic(size=600) > 2
    plain, eager = (
        bnclass.compare(rows, "y", skip=SLOW, folds=2, **goal).entries["logistic"].regions.mean()
        for goal in ({}, {"min_recall": 0.95})
    )
    assert plain < 0.3 < 0.5 < eager


def test_the_report_on_a_phone(result, visit):
    page = visit(partial(bnclass.write_report, result), width=390)
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert page.locator(".heat tbody th").first.bounding_box()["width"] >= 130
    badge = page.locator(".badge").first.bounding_box()
    assert badge["x"] + badge["width"] <= 390 and page.locator(".swipe:visible").count() == 2
    text = page.inner_text("body")
    assert "test rows, over all classes" in text and "naive Bayes, in which" in text


def test_the_report_on_paper(result, visit):
    page = visit(partial(bnclass.write_report, result))
    page.get_by_text("Each model, on the development rows").click()
    reader = pytest.importorskip("pypdf").PdfReader(io.BytesIO(page.pdf(format="A4")))
    sheets = [sheet.extract_text() for sheet in reader.pages]
    with_heat_map = [text for text in sheets if "predicted \u2192" in text]
    assert len(with_heat_map) == 4 and "The networks" not in "".join(sheets)
    assert all(NAMES[-1] in text.partition("predicted \u2192")[2] for text in with_heat_map)
    headings = set(page.locator("h2, h3, summary").all_text_contents())
    for text in sheets[:-1]:
        lines = text.strip().splitlines()
        assert lines[-1] not in headings and not lines[-1].endswith(("too much.", "overfitting."))


def test_effects_drop_no_state_and_no_class(many, visit):
    page = visit(partial(bnclass.show, bnclass.AODE().fit(many, "y")))
    assert all(name in page.inner_text(".cards") for name in NAMES)
    rows = pd.DataFrame({"sort": many.y, "flat": ["p", "q"] * 450, "y": many.y < NAMES[7]})
    rows = pd.concat([rows, rows.assign(flat=["q", "p"] * 450)])
    summary = bnclass.show(bnclass.AODE().fit(rows, "y"))
    charts = [x for block in summary._blocks for x in getattr(block, "parts", ())]
    assert [(chart.title, len(chart.numbers.rows)) for chart in charts] == [("sort", 19)]
    assert charts[0].svg().count(b"phyllosticta") == 19 and "\u2026".encode() not in charts[0].svg()
    assert "1 feature with little effect alone" in summary._repr_html_()


def test_large_tables_are_whole_in_a_page_and_keep_the_usual_case_in_text(visit):
    parents = [Node(f"p{i}", states=["present", "absent"], table=[0.05, 0.95]) for i in range(7)]
    table = np.full((*[2] * 7, 2), 0.5)
    table[(1,) * 7] = [0.123, 0.877]
    network = Network([*parents, Node("sign", [x.name for x in parents], states=2, table=table)])
    assert "0.877" in str(bnclass.show(network))
    page = visit(partial(bnclass.show, network))
    page.locator(".index summary").get_by_text("sign").click()
    assert page.locator(".index tbody tr:visible").count() == 128


def test_unused_columns_are_called_so():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(400, 3)), columns=["a", "b", "noise"])
    draws = bnclass.bootstrap(bnclass.TAN(), X, X.a + X.b > 0, 5)
    text = str(bnclass.show(draws))
    assert text.count("noise") == 1 and "leaves 'noise' unused" in text
    assert "unused" in str(bnclass.show(draws, node="noise"))
