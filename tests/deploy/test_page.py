"""The calculator page, driven in a real browser."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import bnclass
from bnclass import BayesNetClassifier, Network, Node
from tests import oracle
from tests.autobayes.test_absence import with_telling_gaps
from tests.deploy.browsers import choose, needs_chromium
from tests.deploy.test_exports import pool
from tests.features.test_censored_cells import laboratory
from tests.regression_oracle import textbook

pytestmark = needs_chromium


@pytest.fixture
def open_page(visit):
    return lambda model, **options: visit(partial(bnclass.export, model, **options))


def listed(page, name):
    page.wait_for_selector("#details[aria-busy=false]")
    names, values = (
        page.locator(f"#{name} .{part}").all_text_contents() for part in ("name", "value")
    )
    return dict(zip(names, values, strict=True))


def percents(page, name):
    return {key: float(text.strip("<>%")) / 100 for key, text in listed(page, name).items()}


def check_reasons_and_questions(page, model, case, label, tolerance):
    frame = pd.DataFrame([dict.fromkeys(model.feature_names_in_) | case])
    (probabilities,) = model.predict_proba(frame)
    assert list(percents(page, "classes").values()) == approx(probabilities, abs=1e-3)
    signs = {"\u00d7": 1, "\u00f7": -1}
    found = sorted(signs[x[0]] * np.log(float(x[1:])) for x in listed(page, "reasons").values())
    label = page.locator("#explained :checked").inner_text() if label is None else label
    expected = model.explain(frame, label).contributions.iloc[0]
    assert found == approx(sorted(expected[expected.abs() > 0.005]), abs=0.05)
    bits = model.value_of_information(frame).iloc[0].nlargest(2)
    shares = bits / -(probabilities @ np.log2(probabilities))
    assert list(percents(page, "questions").values())[:2] == approx(list(shares), abs=tolerance)


def test_a_blank_field_is_no_absence_unless_it_is_ticked(open_page):
    model, _ = with_telling_gaps()
    page = open_page(model)

    def shown():
        return list(percents(page, "classes").values())

    def expected(record):
        return approx(list(model.predict_proba_one(record).values()), abs=1e-3)

    assert shown() == expected({})
    assert "income" in listed(page, "questions") and not listed(page, "reasons")
    page.get_by_label("income is missing").check()
    assert shown() == expected({"income": None})
    assert list(listed(page, "reasons")) == ["income: missing"]
    page.click("#clear")
    page.get_by_label("income", exact=True).fill("0.5")
    assert shown() == expected({"income": 0.5})


def test_regression_nodes_and_a_count(open_page):
    model = BayesNetClassifier.from_network(textbook())
    page = open_page(model)
    check_reasons_and_questions(page, model, {}, "yes", 0.01)
    page.get_by_label("visits").fill("2.5")
    assert "must be a whole number" in page.inner_text("#warning")
    page.get_by_label("visits").fill("4")
    choose(page, "sex", "m")
    check_reasons_and_questions(page, model, {"visits": 4, "sex": "m"}, "yes", 0.01)


def test_a_diagnosis_by_keyboard(open_page):
    model = BayesNetClassifier.from_network(oracle.ROOT / "models/asia.yaml")
    page = open_page(model, costs={"yes": {"no": 10}})
    assert (percents(page, "classes")["yes"], page.inner_text("#decision")) == (0.055, "no")
    for name in ("smoke", "dysp"):
        page.get_by_label(name).get_by_label("not known").press("ArrowRight")
        page.keyboard.press("ArrowRight")
    case = pd.DataFrame([{"smoke": "yes", "dysp": "yes"}], columns=model.feature_names_in_)
    saving = model.value_of_information(case, {"yes": {"no": 10}}).xray[0]
    assert listed(page, "questions")["xray"] == f"saves {saving:.3g}"
    assert page.inner_text("#decision") == "yes"
    page.get_by_role("button", name="xray").press("Enter")
    page.keyboard.press("ArrowRight")
    assert page.inner_text("#decision") == "no"
    page.get_by_role("status").filter(has_text="Decision: no").wait_for(state="attached")
    page.emulate_media(media="print")
    assert page.locator(".field label:visible").all_text_contents() == ["smoke", "xray", "dysp"]
    page.emulate_media(media="screen")
    page.get_by_role("button", name="Reset").click()
    assert (percents(page, "classes")["yes"], listed(page, "reasons")) == (0.055, {})


def test_an_action_and_the_price_of_a_test(open_page):
    page = open_page(bnclass.read_network(oracle.ROOT / "models/scan.yaml"))
    assert (page.inner_text("#decision"), listed(page, "questions")["scan"]) == (
        "operate",
        "saves 1.25",
    )
    choose(page, "pain", "none")
    assert (page.inner_text("#decision"), listed(page, "questions")) == ("wait", {})
    assert page.inner_text("#questions-note") == "No further test is worth its price."


def test_a_huge_cost_does_not_hide_the_questions(open_page):
    model = BayesNetClassifier.from_network(oracle.ROOT / "models/scan.yaml")
    costs = {
        "no": {"wait": 0, "cut": 5, "graft": 1e30},
        "yes": {"wait": 100, "cut": 10, "graft": 8},
    }
    case = pd.DataFrame({"pain": [None], "scan": [None]})
    saving = model.value_of_information(case, costs).scan[0]
    assert saving > 0
    assert listed(open_page(model, costs=costs), "questions")["scan"] == f"saves {saving:.3g}"


def test_censored_values(open_page):
    model = bnclass.NaiveBayes(gaussian="age").fit(*laboratory(500, below=(0.3, 1.0)))
    page = open_page(model)
    for text, cell in {"< 0,3": "<0.3", "<1": "<1", "\u22658": ">8"}.items():
        page.get_by_label("crp").fill(text)
        expected = model.predict_proba_one({"crp": cell}).values()
        assert list(percents(page, "classes").values()) == approx(list(expected), abs=1e-3)
        assert not page.inner_text("#warning")
    page.get_by_label("crp").fill("<5")
    page.get_by_label("age").fill(">60")
    assert page.inner_text("#warning").count("It is not used") == 2


def test_numbers_with_labels_units_and_ranges(open_page, penguins):
    model = BayesNetClassifier(oracle.ROOT / "models/penguins.yaml").fit(penguins, "species")
    page = open_page(model)
    (mass := page.get_by_label("Body mass (g)")).fill("3900")
    page.get_by_label("Bill depth (mm)").fill("18,5")
    check_reasons_and_questions(
        page, model, {"body_mass_g": 3900, "bill_depth_mm": 18.5}, None, 0.01
    )
    assert not page.inner_text("#warning")
    for text, words in {
        "3.9": "range, 2500 to 6500",
        "3,900": "3900, write that; or else write 3.9.",
        "3.900": "If you mean 3900",
        "3 kg": "not a number",
    }.items():
        mass.fill(text)
        assert words in page.inner_text(".flagged") and "Body mass" in page.inner_text("#warning")
    expected = model.predict_proba_one({"bill_depth_mm": 18.5})
    assert percents(page, "classes") == approx(expected, abs=1e-3)


@pytest.mark.filterwarnings("ignore::bnclass.errors.BnclassWarning")
def test_an_autobayes(open_page):
    model, _ = pool()
    page, case = open_page(model), {"a": 0.4, "e": -0.5}
    for name, value in case.items():
        page.get_by_label(name, exact=True).fill(str(value))
    check_reasons_and_questions(page, model, case, None, 0.06)


def test_seventy_inputs_on_a_phone(open_page):
    rng = np.random.default_rng(0)
    page = open_page(oracle.star([0.7, 0.3], rng.dirichlet([3, 3], (70, 2))))
    page.set_viewport_size({"width": 320, "height": 600})
    page.get_by_label("Find an input").fill("X6")
    assert page.locator(".field:visible").count() == 11
    before = page.inner_text("#brief")
    choose(page, "x69", "1")
    box = page.locator("#brief").bounding_box()
    assert page.inner_text("#brief") != before and 0 < box["y"] < 600
    assert page.evaluate("document.documentElement.scrollWidth") <= 320


def test_names_stay_text_and_impossible_findings_are_named(open_page):
    name = "</script><!--<script>alert(1)</script>${alert(2)}{{ 1 }}\"'"
    nodes = [
        Node("y" + name, states=[name, "b"], table=[0.2, 0.8]),
        Node(
            name,
            ["y" + name],
            states=[name, "b", "never"],
            table=[[0.9, 0.1, 0], [0.3, 0.7, 0]],
            unit=name,
        ),
    ]
    page = open_page(Network(nodes, nodes[0].name), title=name, costs={name: {"b": 2}})
    assert page.title() == name and list(listed(page, "questions")) == [name]
    page.get_by_role("radio", name=name, exact=True).check()
    assert percents(page, "classes")[name] == approx(0.18 / 0.42, abs=1e-3)
    assert next(iter(listed(page, "reasons"))).startswith(f"{name}: {name}")
    page.get_by_label("never").check()
    assert "impossible" in page.inner_text("#warning")
    assert not page.locator("#decision:visible, #reasons:visible").count()


def test_a_signal_in_a_tail_is_asked_for(open_page):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(3000, 3)), columns=["weak", "noise", "tail"])
    y = (X["tail"] > 1.9) | (X.weak + rng.logistic(size=3000) > 4)
    page = open_page(bnclass.AutoBayes(effort="quick").fit(X, y))
    assert next(iter(listed(page, "questions"))) == "tail"


@pytest.mark.parametrize("unit", ["D", "h"])
def test_part_of_a_date_is_named_or_used(unit, open_page):
    times = pd.Timestamp("2023-01-01") + pd.to_timedelta(np.arange(500) * 5, unit)
    model = bnclass.NaiveBayes(dates="day").fit(
        pd.DataFrame({"day": times}), (times.day_of_week > 4) ^ (np.arange(500) % 31 == 0)
    )
    page = open_page(model)
    page.get_by_label("day").press_sequentially("0301")
    page.get_by_label("day").blur()
    assert "It is not used" in page.inner_text("#warning")
    page.get_by_label("day").fill("2020-12-26")  # A Saturday.
    assert percents(page, "classes")["True"] > 0.8 and "Before the" in page.inner_text("#warning")


def test_what_to_ask_where_absence_is_evidence(open_page):
    rng = np.random.default_rng(0)
    ill = rng.random(3000) < 0.3
    X = pd.DataFrame({"test": np.where(ill ^ (rng.random(3000) < 0.1), "pos", "neg")})
    X["test"] = X.test.mask(rng.random(3000) < np.where(ill, 0.05, 0.8))
    X["cough"] = np.where(ill ^ (rng.random(3000) < 0.3), "yes", "no")
    model = bnclass.NaiveBayes(informative_missing="test").fit(X, ill)
    check_reasons_and_questions(open_page(model), model, {}, True, 1e-3)


def test_numeric_codes_are_a_list(open_page):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"stage": rng.integers(1, 5, 400), "smokes": rng.integers(0, 2, 400)})
    X["age"] = rng.uniform(20, 80, 400)
    X["crp"] = rng.normal(size=400)
    y = (X.stage + X.smokes + X.age / 20 + X.crp + rng.logistic(size=400) > 6).to_numpy()
    model = bnclass.NaiveBayes().fit(X, y)
    page = open_page(model)
    page.set_viewport_size({"width": 360, "height": 740})
    assert page.locator(".field option").all_text_contents() == ["not known", "1", "2", "3", "4"]
    assert page.locator(".choice bdi").all_text_contents() == ["0", "1"]
    choose(page, "stage", "3")
    choose(page, "smokes", "0")
    assert set(listed(page, "reasons")) == {"stage: 3", "smokes: 0"}
    check_reasons_and_questions(page, model, {"stage": 3, "smokes": 0}, True, 1e-3)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


@pytest.mark.parametrize(("prior", "label"), [([0.8, 0.2], "yes"), ([0.5, 0.4, 0.1], "no")])
def test_the_class_that_is_explained_stays_put(prior, label, open_page):
    states = ["no", "yes", "other"][: len(prior)]
    table = [[0.6, 0.4], [0.1, 0.9], [0.5, 0.5]][: len(prior)]
    nodes = [Node("y", states=states, table=prior), Node("x", ["y"], states=2, table=table)]
    model = BayesNetClassifier.from_network(Network(nodes, "y"))
    page = open_page(model, costs={"yes": {"no": 5}})
    for state, decision in {"0": "no", "1": "yes"}.items():
        choose(page, "x", state)
        (factor,) = listed(page, "reasons").values()
        assert page.inner_text("#decision") == decision
        assert f"odds of \u201c{label}\u201d" in page.inner_text("#reasons-note")
        expected = model.explain(pd.DataFrame({"x": [state]}), label).contributions.x[0]
        assert float(factor[1:]) == approx(np.exp(abs(expected)), abs=0.06)
    if len(prior) > 2:
        page.get_by_role("button", name="Explain \u201cyes\u201d instead").click()
        assert listed(page, "reasons") and "\u201cyes\u201d" in page.inner_text("#reasons-note")


def test_a_threshold_is_stated_and_its_class_explained(open_page):
    table = [[0.75, 0.25], [0.7501, 0.2499], [0.9, 0.1]]
    nodes = [
        Node("x", states=3, table=[0.2, 0.3, 0.5]),
        Node("y", ["x"], states=["well", "ill"], table=table),
    ]
    model = BayesNetClassifier.from_network(Network(nodes, "y"))
    page = open_page(model.with_rule(threshold=0.25, positive="ill"))
    for state, (decision, chance) in enumerate([("ill", 25), ("well", 24.99), ("well", 10)]):
        choose(page, "x", str(state))
        assert listed(page, "reasons") and page.inner_text("#decision") == decision
        assert page.inner_text("#rule").endswith(f"is 25% or more. Here it is {chance}%.")
        assert "odds of \u201cill\u201d" in page.inner_text("#reasons-note")


def test_a_recalibrated_model(open_page):
    model = BayesNetClassifier.from_network(oracle.ROOT / "models/asia.yaml")
    site = bnclass.Inference(model.network_).sample(600, 0, hidden=False)
    labels = site.pop(model.network_.target).mask(site.index % 6 == 0, "yes")
    local = model.recalibrated(site, labels)
    page = open_page(local)
    choose(page, "smoke", "yes")
    check_reasons_and_questions(page, local, {"smoke": "yes"}, "yes", 1e-3)
    assert "rough" not in page.inner_text("#questions-note")


def test_impossible_findings_after_a_recalibration(open_page):
    x = Node("x", ["y"], states=3, table=[[0.9, 0.1, 0], [0.3, 0.7, 0]])
    model = BayesNetClassifier.from_network(
        Network([Node("y", states=2, table=[0.8, 0.2]), x], "y")
    )
    local = model.recalibrated(pd.DataFrame({"x": list("000111")}), list("001011"))
    page = open_page(local)
    prior = page.inner_text("#classes")
    choose(page, "x", "2")
    assert "impossible" in page.inner_text("#warning") and page.inner_text("#classes") == prior


@pytest.mark.parametrize("zero_as", [None, 0.25])
def test_a_zero_and_a_mark_in_a_logged_input(zero_as, open_page):
    ill = Node("ill", states=2, table=[0.5, 0.5])
    crp = Node("crp", ["ill"], transform="log", zero_as=zero_as, table=[[0, 1], [1, 1]])
    model = BayesNetClassifier.from_network(Network([ill, crp], "ill"))
    page = open_page(model)
    for text in ("0", "n/a"):
        page.get_by_label("crp").fill(text)
        expected = list(model.predict_proba_one({"crp": text}).values())
        assert list(percents(page, "classes").values()) == approx(expected, abs=1e-3)
        assert not page.inner_text("#warning")
    page.get_by_label("crp").fill("-1")
    assert "below 0" in page.inner_text("#warning")


def test_a_point_that_may_set_off_thousands(open_page):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"loan": rng.uniform(250, 18000, 200), "ratio": rng.uniform(0, 5, 200)})
    page = open_page(bnclass.NaiveBayes().fit(X, (X.loan > 5000) & (X.ratio > 2)))
    page.get_by_label("ratio").fill("1.234")
    unknown = percents(page, "classes")
    assert not page.inner_text("#warning")
    for text, words in {
        "20.000": "20000, write",
        "300.000": "300000, write",
        "1.234": "1.2340",
    }.items():
        page.get_by_label("loan").fill(text)
        assert words in page.inner_text("#warning") and percents(page, "classes") == unknown


@pytest.mark.filterwarnings("ignore::bnclass.errors.BnclassWarning")
def test_a_date_without_a_time_and_one_in_the_future(open_page):
    times = pd.Series(pd.date_range("1940-01-01", periods=900, freq="587h", tz="Asia/Tokyo"))
    model = bnclass.NaiveBayes(dates="born").fit(pd.DataFrame({"born": times}), times.dt.hour < 4)
    page = open_page(model)
    for text in ("1965-03-01", "1965-03-01 00:00", "1965-03-01T16:00Z"):
        page.get_by_label("born").fill(text)
        expected = model.predict_proba_one({"born": text})[True]
        assert percents(page, "classes")["True"] == approx(expected, abs=1e-3)
        assert not page.inner_text("#warning")
    page.get_by_label("born").fill("2165-03-01")
    assert "Far in the future" in page.inner_text("#warning")
