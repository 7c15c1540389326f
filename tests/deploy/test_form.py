"""The calculator's form: what it asks, how it reads what is typed, and what it keeps."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

import bnclass
from bnclass import Network, Node
from bnclass.deploy.web.choices import reading_order
from bnclass.deploy.web.unused import unused_inputs
from tests.deploy.browsers import choose, needs_chromium
from tests.deploy.test_page import listed

pytestmark = needs_chromium

LONG = "existing credits paid back duly till now, with no delay at all"
MARKUP = "<b>For adults</b> & no others"
NETWORK = Network(
    [
        Node("y", states=["well", "ill"], table=[0.7, 0.3], label="A rather long name " * 3),
        Node("upper_pain", ["y"], states=["no", "yes"], table=[[0.9, 0.1], [0.3, 0.7]]),
        Node("amount", ["y"], kind="gaussian", table=[[1000, 300], [1500, 300]]),
        Node("history", ["y"], states=[LONG, "b", "c"], table=[[0.2, 0.3, 0.5], [0.5, 0.3, 0.2]]),
        Node("purpose", ["y"], states=[LONG, *"bcdefgh"], table=np.full((2, 8), 1 / 8)),
        Node("town", ["y"], states=200, table=np.full((2, 200), 1 / 200)),
        Node("apart", states=2, table=[0.5, 0.5]),
        *(Node(f"x{i}", ["y"], states=2, table=[[0.5, 0.5], [0.4, 0.6]]) for i in range(10)),
    ],
    "y",
)


@pytest.fixture
def page(visit):
    about = {"description": MARKUP, "source": "Made up", "costs": {"ill": {"well": 5}}}
    return visit(partial(bnclass.export, NETWORK, **about), width=390)


@pytest.mark.parametrize(
    "states",
    [
        ["<100", "100<=X<500", "500<=X<1000", ">=1000", "no known savings"],
        ["<0", "0<=X<200", ">=200", "no checking"],
        ["0-4", "5-9", "10-14", "15+"],
        ["-10", "-2", "3", "20"],
        ["low", "med", "high", "vhigh"],
        ["<500", "500-999", "1,000-4,999", "5,000+"],
        ["<50k", "50-100k", "100k-1M", ">1M"],
        ["2 weeks", "6 months", "1 year", "1-2 years", "3 years"],
        ["none", "1-2", "3+"],
        ["lt-norm", "norm", "gt-norm"],
        ["strongly disagree", "disagree", "neutral", "agree", "strongly agree"],
        ["stage 2", "stage 10"],
        ["Low risk", "Medium risk", "High risk"],
        ["S", "M", "L", "XL"],
        ["grade IV", "grade V", "grade IX"],
        ["10 Downing", "221 Baker", "4 Privet"],
    ],
)
def test_choices_come_in_their_natural_order(states):
    as_learned = sorted(states)
    assert [as_learned[code] for code in reading_order(as_learned)] == states
    assert reading_order(["2", "10", "1"]) == [0, 1, 2]  # Someone chose that order.


def test_what_the_model_ignores_is_not_asked(page):
    assert page.get_by_label("apart").is_hidden() and "apart" in page.inner_text("#unused")
    assert page.inner_text("#count") == "0 of 15 entered"
    assert page.inner_text(".description") == MARKUP and "Made up" in page.inner_text("footer")


@pytest.mark.filterwarnings("ignore::bnclass.BnclassWarning")
@pytest.mark.parametrize(
    "model", [bnclass.TAN(), bnclass.AODE(), bnclass.AutoBayes(effort="quick")]
)
def test_an_input_that_is_not_asked_changes_nothing(model):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(400, 3)), columns=["a", "b", "c"]).assign(same=1.0)
    model.fit(X, X.a + rng.normal(size=400) > 0)
    unused = [list(model.model_.encoder.features)[place] for place in unused_inputs(model.model_)]
    assert "same" in unused and "a" not in unused
    blanked = X.assign(**dict.fromkeys(unused, np.nan))
    assert model.predict_proba(blanked) == pytest.approx(model.predict_proba(X))


def test_typed_values(page):
    amount = page.get_by_label("amount")
    for text in ("1 200,5", "1,200.50", "1.200,50", "1'200.5", "1\u202f200.5"):
        amount.fill(text)
        assert list(listed(page, "reasons")) == ["amount: 1200.5"], text
    for text in ("12 00", "1,20.5", "12 kg"):
        amount.fill(text)
        assert "as in 1200 or 0.5" in page.inner_text("#warning"), text
    for name in ("amount", "town"):
        page.get_by_label(name).fill("?")
    assert not listed(page, "reasons") and not page.inner_text("#warning")


def test_times_of_day(visit):
    times = pd.date_range("2023-01-01", periods=600, freq="5h")
    model = bnclass.NaiveBayes(dates="at").fit(pd.DataFrame({"at": times}), times.hour > 12)
    page = visit(partial(bnclass.export, model))
    answers = []
    for time in ("14:00", "2:00 pm", "2 PM", "2:00 p.m.", "2:00pm", "2:00"):
        page.get_by_label("at", exact=True).fill(f"2023-03-01 {time}")
        answers.append(page.inner_text("#result"))
    assert len(set(answers[:-1])) == 1 and answers[-1] != answers[0]
    page.get_by_label("at", exact=True).fill("2:30 pm")
    assert "Write the day and the time" in page.inner_text("#warning")


def test_entries_outlast_reset_reload_and_back(page):
    choose(page, "upper_pain", "yes")
    choose(page, "purpose", "c")
    page.get_by_label("amount").fill("1400")
    page.click(".brief")
    before = listed(page, "reasons"), page.inner_text("#result")
    page.reload()
    page.goto("about:blank")
    page.go_back()
    assert (listed(page, "reasons"), page.inner_text("#result")) == before
    page.click("#clear")
    page.reload()
    assert not listed(page, "reasons")
    page.click("#undo")
    assert (listed(page, "reasons"), page.inner_text("#result")) == before
    assert page.evaluate("[location.hash, localStorage.length, sessionStorage.length]") == [
        "",
        0,
        0,
    ]


def test_nothing_is_cut_off_on_a_phone(page):
    choose(page, "history", LONG)
    choose(page, "purpose", LONG)
    page.get_by_label("amount").fill("many")
    assert page.get_by_text(LONG).filter(visible=True).count() >= 2
    for part in ("#brief-decision", "#brief-warning"):
        box = page.locator(part).bounding_box()
        assert box["y"] + box["height"] <= 740 and box["x"] + box["width"] <= 390
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    page.get_by_label("Find an input").fill("Upper pain")
    assert page.locator(".field:visible label").all_text_contents() == ["upper_pain"]
