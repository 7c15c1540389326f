"""The live network, driven in a real browser."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import bnclass
from bnclass import Inference, Network, Node
from tests import oracle
from tests.decision_oracle import oil
from tests.deploy.browsers import needs_chromium, webdriver
from tests.regression_oracle import textbook

pytestmark = needs_chromium

ASIA = bnclass.read_network(oracle.ROOT / "models/asia.yaml")
SHARES = """Object.fromEntries([...document.querySelectorAll("#canvas .node")].map((node) => [
    node.dataset.name,
    Object.fromEntries([...node.querySelectorAll(".state")].map((state) =>
        [state.title, Number(state.style.getPropertyValue("--share"))])),
]))"""


@pytest.fixture
def show(visit):
    return lambda model, **options: visit(partial(bnclass.show, model), **options)


def node(page, name):
    return page.locator(f'#canvas .node[data-name="{name}"]')


def enter(page, name, value):
    if isinstance(value, str):
        node(page, name).locator(f'.state[title="{value}"]').click()
    else:
        node(page, name).locator("input").fill(f"{value:.2f}")


def check(page, network, evidence, tolerance=1e-9):
    shown = page.evaluate(SHARES)
    for name, expected in Inference(network).marginals(evidence).items():
        assert shown[name] == approx(expected.to_dict(), abs=tolerance), name


@pytest.mark.parametrize("seed", range(6))
def test_every_node_follows_as_inference_says(seed, show):
    rng = np.random.default_rng(seed)
    network = oracle.random_network(rng, 8, zeros=0.2)
    page = show(network)
    row = Inference(network).sample(1, seed).iloc[0].sample(4, random_state=seed)
    for count, (name, state) in enumerate(row.items(), 1):
        enter(page, name, state)
        check(page, network, row[:count])
    enter(page, name, state)
    check(page, network, row[:-1])


def test_numbers_and_regressions(show):
    network = textbook()
    page = show(network)
    evidence = {}
    for name, value in Inference(network).sample(1, 3).iloc[0].items():
        if name != network.target:
            evidence[name] = value if isinstance(value, str) else round(float(value), 2)
            enter(page, name, evidence[name])
            check(page, network, evidence, 1e-6)


def test_gaussians_show_their_means_and_absences_count(show):
    kind = Node("kind", states=2, table=[0.3, 0.7])
    size = Node("size", ["kind"], kind="gaussian", table=[[10, 2], [20, 3]], hidden=True)
    mass = Node("mass", ["size"], transform="log", table=[1, 0.1, 0.2])
    pale = Node("pale", ["kind"], kind="gaussian", table=[[0, 1], [1, 1]], missing="informative")
    lost = Node("missing(pale)", ["kind"], states=["no", "yes"], table=[[0.9, 0.1], [0.2, 0.8]])
    ache = Node("ache", ["kind"], states=2, leak=[0.9, 0.1], causes={"kind": {1: [0.5, 0.5]}})
    network = Network([kind, size, mass, pale, lost, ache])
    page = show(network)
    evidence = {}
    for name, value in {"ache": "1", "pale": 0.5, "mass": 12}.items():
        for other in {"size", "mass", "pale"} - evidence.keys():
            shown = map(float, node(page, other).locator(".summary").inner_text().split("\u00b1"))
            assert list(shown) == approx(Inference(network).moments(other, evidence), rel=6e-3)
        evidence[name] = value
        enter(page, name, value)
        check(page, network, evidence)
    enter(page, "missing(pale)", "yes")
    assert "impossible" in page.inner_text("#problem")


def test_keys_search_undo_and_a_reload(show):
    page = show(ASIA)
    page.get_by_label("Find a node").fill("XRa")
    page.keyboard.press("Enter")
    page.keyboard.press("1")
    check(page, ASIA, {"xray": "yes"})
    assert page.inner_text("#moved").startswith("lung = yes: 5.5% \u2192 48.9%")
    page.get_by_label("Clear all findings").click()
    check(page, ASIA, {})
    page.click("#undo")
    page.reload()
    check(page, ASIA, {"xray": "yes"})
    node(page, "xray").locator(".state").first.press("Delete")
    check(page, ASIA, {})


def test_an_impossible_finding_is_not_set(show):
    page = show(ASIA)
    enter(page, "lung", "yes")
    enter(page, "either", "no")
    assert "impossible" in page.inner_text("#problem")
    check(page, ASIA, {"lung": "yes"})


def test_decisions_are_set_and_utilities_follow(show):
    page = show(oil())
    assert node(page, "result").locator(".state").first.is_disabled()
    for name, state in {"test": "yes", "result": "closed", "drill": "yes"}.items():
        enter(page, name, state)
    assert node(page, "gain").locator(".summary").inner_text() == "87.5"
    enter(page, "test", "yes")  # Without that decision, what followed it goes too.
    assert node(page, "gain").locator(".summary").inner_text() == "20"


def test_a_node_opens_its_whole_table_with_intervals(show):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.integers(0, [2, 40], (900, 2)), columns=["y", "x"]).map("s{}".format)
    network = Network.from_edges([("x", "y")], "y")
    page = show(bnclass.bootstrap(bnclass.BayesNetClassifier(network), rows, "y", 10))
    node(page, "y").locator(".title").click()
    assert page.locator("dialog tbody tr").count() == 40 and " to " in page.inner_text(
        "dialog td small"
    )
    page.keyboard.press("Escape")
    node(page, "x").locator("select").select_option(index=40)
    assert page.inner_text("#findings").startswith("x = s39")


def test_a_table_of_many_parents_fits_a_phone(show):
    causes = [
        Node(f"a_long_cause_{i}", states=["present", "absent"], table=[0.5] * 2) for i in range(6)
    ]
    effect = Node(
        "effect", [x.name for x in causes], states=3, table=np.full((2,) * 6 + (3,), 1 / 3)
    )
    page = show(Network([*causes, effect]), width=390)
    node(page, "effect").locator(".title").click()
    box = page.locator("dialog tbody tr").first.locator("td").last.bounding_box()
    assert box["x"] + box["width"] < 390


def test_a_phone_pans_and_zooms_and_prints(show):
    page = show(oracle.star([0.5, 0.5], np.full((40, 2, 2), 0.5)), width=390)
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    box = node(page, "Y").locator(".state").first.bounding_box()
    assert box["height"] >= 20 and 0 < box["x"] < 390
    page.get_by_label("Fit the whole network").click()
    assert page.locator("#canvas").bounding_box()["width"] < 390
    page.get_by_label("Find a node").fill("x39")
    box = node(page, "x39").bounding_box()
    assert box["width"] > 100 and 0 < box["x"] < 290
    page.emulate_media(media="print")
    assert page.locator("#canvas").bounding_box()["width"] <= 671


def test_names_stay_text_also_in_a_notebook(visit):
    name = "</script><img src=x onerror=alert(1)>\"'&amp;${1}"
    network = Network([Node(name, states=[name, "b"], table=[0.2, 0.8])])
    html = 2 * bnclass.show(network)._repr_html_()
    page = visit(lambda path: path.write_text(f"<meta charset=utf-8>{html}", "utf-8"))
    first, second = (page.frame_locator("iframe").nth(place) for place in (0, 1))
    first.locator(".state").first.click()
    assert first.locator("#findings").inner_text() == f"{name} = {name} \u00d7"
    assert second.locator(".state span").all_inner_texts() == ["20.0%", "80.0%"]
    first.locator(".title").click()
    assert "0.800" in first.locator("dialog").inner_text()


@pytest.mark.parametrize("style", ["display: none", "width: 0; overflow: hidden"])
def test_a_notebook_that_is_shown_later_opens_on_the_network(style, visit):
    expect = pytest.importorskip("playwright.sync_api").expect
    html = f'<meta charset=utf-8><div id=tab style="{style}">{bnclass.show(ASIA)._repr_html_()}'
    page = visit(lambda path: path.write_text(html, "utf-8"), width=390)
    frame = page.frame_locator("iframe")
    expect(node(frame, "smoke").locator(".state").first).to_contain_text("50.0%")
    page.locator("#tab").evaluate("tab => tab.removeAttribute('style')")
    expect(node(frame, "lung")).to_be_in_viewport(ratio=0.99)
    enter(frame, "lung", "yes")
    assert 100 < node(frame, "lung").bounding_box()["width"] < 200


def test_a_dense_network_is_still_and_says_why(show):
    rng = np.random.default_rng(0)
    roots = [Node(f"r{i}", states=4, table=[0.25] * 4) for i in range(14)]
    pairs = [(a.name, b.name) for place, a in enumerate(roots) for b in roots[:place]]
    leaves = [Node("".join(x), x, states=2, table=rng.dirichlet([1, 1], (4, 4))) for x in pairs]
    page = show(Network([*roots, *leaves]), width=390)
    assert (
        "too dense for a browser" in page.inner_text("body") and not page.locator("script").count()
    )
    assert page.locator("img").evaluate("img => img.width / img.naturalWidth") > 0.8


@pytest.mark.filterwarnings("ignore::bnclass.BnclassWarning")
@pytest.mark.parametrize("make", [bnclass.NaiveBayes, bnclass.AODE])
def test_a_page_withholds_private_states_and_words(make, tmp_path):
    rows = pd.DataFrame({"mail": [f"p{i % 6}@corp.com" for i in range(36)], "y": list("aab") * 12})
    rows["mail"] = rows.mail.where(rows.index >= 12, "desk")
    rows["note"] = [
        f"{y * 4} surname{chr(97 + i // 6)}{chr(97 + i % 6)}" for i, y in rows.y.items()
    ]
    rows.loc[0, "mail"] = "alone@corp.com"
    model = make(text="note").fit(rows, "y")
    bnclass.show(model, tmp_path / "page.html")
    text = (tmp_path / "page.html").read_text("utf-8")
    assert "alone@" not in text and "surname" not in text
    assert "(withheld 1)" in text and "desk" in text
    if make is bnclass.NaiveBayes:
        picture = bnclass.draw(model, evidence={"y": "a"}).svg
        assert "alone@" not in picture and "(withheld 1)" in picture and "desk" in picture


def test_a_count_is_a_finding_and_is_set_against_none(show):
    rows = pd.DataFrame({"y": list("ab") * 40, "visits": [0, 12, 1, 9, 2, 15, 4, 3] * 10})
    network = Network([Node("y"), Node("visits", ["y"], kind="count")], "y")
    model = bnclass.BayesNetClassifier(network).fit(rows, "y")
    page = show(model)
    node(page, "visits").locator("input").press_sequentially("12")
    check(page, model.network_, {"visits": 12})
    assert page.inner_text("#moved").startswith("y = b: 50.0% \u2192")
    node(page, "visits").locator("input").fill("many")
    assert not page.inner_text("#findings") and not page.inner_text("#moved")


@pytest.mark.parametrize("engine", ["firefox", "webkit"])
def test_in_other_browsers(engine, tmp_path):
    bnclass.show(ASIA, tmp_path / "live.html")
    bnclass.export(ASIA, tmp_path / "form.html")
    with webdriver(engine) as driver:
        driver.set_window_size(500, 900)
        driver.get((tmp_path / "live.html").as_uri())
        driver.find_element("id", "search").send_keys("xray\ue007")  # With the Enter key.
        driver.switch_to.active_element.click()
        driver.refresh()
        shown = driver.execute_script(f"return {SHARES}")
        for name, expected in Inference(ASIA).marginals({"xray": "yes"}).items():
            assert shown[name] == approx(expected.to_dict())
        driver.find_element("css selector", ".class .title").click()
        assert "P(lung | smoke)" in driver.find_element("id", "table").text
        driver.get((tmp_path / "form.html").as_uri())
        driver.find_element("css selector", "#input-0 [value=yes]").click()
        driver.refresh()
        assert driver.find_element("id", "count").text.startswith("1 of")
        assert driver.execute_script("return document.documentElement.scrollWidth <= innerWidth")
