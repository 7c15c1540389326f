"""Summaries, drawings and notebook output."""

import base64
import re
import warnings
from html.parser import HTMLParser
from pathlib import Path

import nbclient
import nbformat
import numpy as np
import pandas as pd
import pytest
from pytest import approx

import bnclass
from bnclass import BnclassError, Inference, Network, Node
from tests.oracle import ROOT
from tests.report.test_report import texts_in

MARKUP = "<img src=x onerror=alert(1)>[red]$x$"


class Page(HTMLParser):
    """The tags, the text and the pictures of some HTML."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.text, self.pictures = set(), "", []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        if tag == "img":
            kind, _, content = dict(attributes)["src"].partition(",")
            assert kind == "data:image/svg+xml;base64"
            self.pictures.append(texts_in(base64.b64decode(content)))

    def handle_data(self, data):
        self.text += data


def lines_of(summary):
    return [" ".join(line.split()) for line in str(summary).splitlines()]


def test_a_table_is_labelled_by_its_parents_states():
    table = bnclass.read_network(ROOT / "models/asia.yaml").cpt("dysp")
    assert (table.index.names, list(table.columns)) == (["bronc", "either"], ["yes", "no"])
    assert table.loc[("yes", "no"), "yes"] == 0.8


def test_a_table_shows_the_rows_behind_it_after_saving_too(votes, tmp_path):
    bnclass.save(bnclass.NaiveBayes(smoothing=0).fit(votes, "party"), tmp_path / "m.bnc")
    lines = lines_of(bnclass.show(bnclass.load(tmp_path / "m.bnc"), node="crime"))
    for party, (no, yes) in pd.crosstab(votes.party, votes.crime).iterrows():
        assert f"{party} {no / (no + yes):.3f} {yes / (no + yes):.3f} {no + yes}" in lines


def test_a_hidden_states_profile_leads_with_its_clearest_finding():
    hidden = Node("kind", states=["plain", "odd"], table=[0.75, 0.25], hidden=True)
    weak = Node("weak", ["kind"], states=["n", "y"], table=[[0.6, 0.4], [0.4, 0.6]])
    clear = Node("clear", ["kind"], states=["n", "y"], table=[[0.9, 0.1], [0.2, 0.8]])
    lines = lines_of(bnclass.show(Network([hidden, weak, clear])))
    assert lines[lines.index("odd (25%) clear = y 80% 10%") + 1] == "weak = y 60% 40%"


def test_an_ensembles_summary_finds_the_features_that_matter(tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(600, 4)), columns=["idle", "strong", "noise", "weak"])
    y = pd.Series(3 * X.strong + X.weak + rng.logistic(size=600) > 1, name="y")
    model = bnclass.AutoBayes(effort="quick").fit(X, y)
    for data in (None, X):
        ranked = re.findall(
            r"^(\w+) +\u2588* *\d\.\d{3}$", str(bnclass.show(model, data=data)), re.M
        )
        assert ranked[:2] == ["strong", "weak"]
    curve = re.findall(r"([\d.]+)%$", str(bnclass.show(model, node="strong")), re.MULTILINE)
    assert float(curve[0]) < 10 and float(curve[-1]) > 90
    bnclass.show(model, tmp_path / "page.html")
    assert len(Page((tmp_path / "page.html").read_text("utf-8")).pictures) == 4
    with pytest.raises(BnclassError, match="not the classifier's"):
        bnclass.draw(model, marginals=True)


def test_everything_displays_itself_and_names_stay_text():
    rng = np.random.default_rng(0)
    y = pd.Series(rng.choice([MARKUP, "b"], 80), name="y" + MARKUP)
    X = pd.DataFrame({MARKUP: y.where(rng.random(80) < 0.8, "c"), "n": rng.normal(y == "b")})
    with warnings.catch_warnings(action="ignore"):
        draws = bnclass.bootstrap(bnclass.TAN(), X, y, 3)
        skip = ["auto", "tan", "svm", "perceptron", "logistic-unit", "knn", "1-nn"]
        result = bnclass.compare(X.join(y), y.name, skip=skip, folds=2)
    model, network = draws.estimator, draws.estimator.network_
    fit, plan = bnclass.fit_network(network, X.join(y)), Inference(network).plan()
    for thing in network, network[MARKUP], fit, plan, model.explain(X), result, bnclass.show(draws):
        page = Page(thing._repr_html_())
        assert MARKUP in page.text and "script" not in page.tags
    assert MARKUP in str(bnclass.show(draws))
    assert "3 bootstrap draws of TAN" in draws._repr_html_()


def test_a_drawing_has_the_marginals_under_the_evidence(tmp_path):
    asia = bnclass.read_network(ROOT / "models/asia.yaml")
    texts = texts_in(bnclass.draw(asia, evidence={"xray": "yes"})._repr_svg_())
    assert {"49%", "51%", "Given xray = yes."} <= texts  # P(lung | xray) is 0.4887.
    bnclass.draw(asia, tmp_path / "a.PDF", strengths=True)
    assert (tmp_path / "a.PDF").read_bytes().startswith(b"%PDF")


def test_a_waterfall_in_probabilities_runs_from_the_prior_to_the_posterior(penguins):
    model = bnclass.BayesNetClassifier(ROOT / "models/penguins.yaml").fit(penguins, "species")
    row = pd.DataFrame([dict.fromkeys(penguins) | {"body_mass_g": 4321.123456}])
    texts = texts_in(bnclass.draw_waterfall(model.explain(row, "Gentoo"), probabilities=True).svg)
    p = model.predict_proba(row)[0, 2]
    expected = {"baseline: 36%", f"result: {p:.0%}", f"P(species = Gentoo) = {p:.3f}"}
    assert expected | {"Body mass = 4321 g"} <= texts


def test_show_command(run):
    run("fit tan datasets/votes.csv --target party -o m.bnc")
    printed = run("show m.bnc crime --bootstrap datasets/votes.csv --draws 5")
    assert re.search(r"0\.\d{3} \(0\.\d{3} to 0\.\d{3}\)", printed.out) and not printed.err
    pd.read_csv("datasets/votes.csv")[:100].to_csv("part.csv", index=False)
    assert "not its training rows" in run("show m.bnc --bootstrap part.csv --draws 2").err
    run("show models/asia.yaml -o page.html")
    assert "P(dysp | bronc, either)" in Page(Path("page.html").read_text("utf-8")).text
    assert "did you mean 'crime'" in run("show m.bnc crim", status=1).err


@pytest.mark.parametrize("kind", ["tan", "aode", "auto --set effort=quick"])
def test_query_and_draw_take_any_saved_model(kind, run):
    run(f"fit {kind} datasets/penguins.csv --target species -o m.bnc")
    case = {"island": "Dream", "body_mass_g": 3900}
    printed = run("query m.bnc --given island=Dream --given body_mass_g=3900").out
    found = float(re.search(r"Adelie +([\d.]+)", printed)[1])
    assert found == approx(bnclass.load("m.bnc").predict_proba_one(case)["Adelie"], abs=1e-6)
    assert ("female" in printed) != kind.startswith("auto")
    run("draw m.bnc --strengths -o m.svg")
    assert "species" in texts_in(Path("m.svg").read_bytes())


def test_sensitivity_command(run):
    printed = run("sensitivity models/asia.yaml lung=yes --given xray=yes --top 2 --plot t.svg").out
    assert "P(lung = yes | xray = yes) = 0.489" in printed
    assert len(re.findall(r"^P\(", printed, re.MULTILINE)) == 3
    assert "P(lung = yes | smoke = yes) = 0.1" in texts_in(Path("t.svg").read_bytes())


def test_the_course_runs():
    notebook = nbformat.read(ROOT / "notebooks/course.ipynb", 4)
    nbclient.execute(notebook, cwd=str(ROOT / "notebooks"))
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert not [each.text for each in outputs if "Warning" in each.get("text", "")]
    kinds = [kind for each in outputs for kind in each.get("data", ())]
    assert kinds.count("text/html") >= 8 and "image/svg+xml" in kinds


@pytest.mark.parametrize("kind", ["naive-bayes", "auto --set effort=quick"])
def test_dates_codes_and_absences_mean_the_same_to_every_command(kind, run):
    rng = np.random.default_rng(0)
    days = rng.integers(1000, size=400)
    y = (days > 500) ^ (rng.random(400) < 0.1)
    frame = pd.DataFrame({"when": pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D"), "y": y})
    frame["pay"] = np.where(rng.random(400) < 0.1 + 0.7 * y, np.nan, rng.normal(size=400))
    frame.assign(ward=rng.integers(3, size=400)).to_csv("d.csv", index=False)
    run(
        f"fit {kind} d.csv --target y --dates when --informative-missing pay "
        "--categorical ward -o m.bnc"
    )

    def chance(given):
        return float(re.search(r"True +([\d.]+)", run(f"query m.bnc y {given}").out)[1])

    assert chance("") == approx(y.mean(), abs=0.01)
    assert min(chance("--given pay=?"), chance("--given when=2022-06-01")) > 0.7
    printed = run("show m.bnc when --bootstrap d.csv --draws 2")
    assert "before 2020-" in printed.out or "before 2021-" in printed.out
    assert "differs" not in printed.err
