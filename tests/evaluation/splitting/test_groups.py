"""Rows of one individual, and copies of one row, stay together and count as one case."""

import io
import json
import sys
from pathlib import Path
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from markupsafe import Markup
from pandas.testing import assert_frame_equal
from pytest import approx
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression

import bnclass
from bnclass import BnclassError, NaiveBayes
from bnclass.evaluation.splitting.groups import copies_in, individuals_in

pytestmark = pytest.mark.filterwarnings("ignore::bnclass.BnclassWarning")

SKIP = ("auto", "tan", "logistic", "svm", "perceptron", "logistic-unit", "knn", "1-nn")
SKIP_FLAGS = " ".join(f"--skip {name}" for name in SKIP)


def compare(*arguments, skip=SKIP, folds=3, **options):
    return bnclass.compare(*arguments, skip=skip, folds=folds, **options)


def visits(*, is_constant=True, seed=0, n_people=120):
    """Shuffled visits. `who` is the person, and nothing that is measured tells the class."""
    rng = np.random.default_rng(seed)
    who = rng.permutation(np.repeat(np.arange(n_people), rng.integers(2, 8, n_people)))
    risk = rng.integers(2, size=n_people) if is_constant else rng.beta(0.5, 0.5, n_people)
    facts = {
        "age": rng.integers(20, 90, n_people),
        "height": rng.normal(170, 9, n_people).round(),
        "sex": rng.choice(["f", "m"], n_people),
    }
    frame = pd.DataFrame(facts).iloc[who].reset_index(drop=True)
    return frame.assign(
        who=who, pulse=rng.normal(70, 9, len(who)).round(1), ill=rng.random(len(who)) < risk[who]
    )


def independent_rows(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(n_rows, 3)).round(3), columns=["a", "b", "c"])
    return frame.assign(ill=frame.a + rng.normal(size=n_rows) > 1.5)


def found_in(frame):
    table = frame.drop(columns="ill")
    truth = frame.ill.to_numpy(int)
    copies = copies_in(table, truth, list(table))
    found = individuals_in(table, truth, np.arange(len(table)), copies, ()) or copies
    return found and (found.kind, *found.columns)


def pairs_of(split):
    return [*zip(split.training, split.folds, strict=True), (split.development, split.test)]


def is_kept_together(split, key):
    key = np.asarray(key)
    return not any(set(key[fitted]) & set(key[scored]) for fitted, scored in pairs_of(split))


class TestFinding:
    @pytest.mark.parametrize("is_constant", [True, False])
    @pytest.mark.parametrize("spell", [int, "P-{}".format, lambda n: 7_000_003 + 7919 * n])
    def test_an_identifier_of_any_name(self, is_constant, spell):
        frame = visits(is_constant=is_constant)
        assert found_in(frame.assign(who=frame.who.map(spell))) == ("identifier", "who")

    @pytest.mark.parametrize("name", ["id", "patient", "customer_no", "MRN", "PatientID", "Cust #"])
    def test_a_name_is_enough(self, name):
        frame = visits(is_constant=False)[["who", "pulse", "ill"]]
        assert found_in(frame.rename(columns={"who": name})) == ("identifier", name)

    def test_numbered_runs_that_are_sorted_by_class(self):
        run = np.repeat(np.arange(60), 5)
        frame = independent_rows(300).assign(run=run, ill=run < 30)
        assert found_in(frame) == ("identifier", "run")

    @pytest.mark.parametrize("seed", range(4))
    @pytest.mark.parametrize("is_constant", [True, False])
    def test_constant_columns_without_an_identifier(self, is_constant, seed):
        frame = visits(is_constant=is_constant, seed=seed).drop(columns="who")
        assert found_in(frame) == ("attributes", "age", "height", "sex")

    def test_one_fine_measurement_that_goes_with_the_class(self):
        frame = visits()
        age = np.random.default_rng(0).uniform(30, 80, 120).round(1)[frame.who]
        assert found_in(frame[["pulse", "ill"]].assign(age=age)) == ("attributes", "age")

    def test_categories_and_quantities_are_no_individuals(self):
        rng = np.random.default_rng(0)
        code = rng.integers(150, size=1500)
        price = rng.uniform(1, 99, 150).round(2)[code]
        frame = independent_rows(1500)
        years = rng.integers(18, 90, 1500)
        tables = [
            frame.assign(product=code, price=price, weight=rng.permutation(150)[code]),
            frame.assign(zip_code=10_000 + code, income=price, ill=code % 2),
            frame.assign(plane=[f"N{each}" for each in code], airline=code % 7),
            frame.assign(years=years, is_adult=years > 20, band=years // 10, ill=years > 60),
            frame.assign(minutes=price, charge=(0.17 * price).round(2), ill=price > 50),
            frame.assign(customer=rng.choice(["new", "old"], 1500), customer_age=years),
        ]
        assert [found_in(table) for table in tables] == [None] * len(tables)

    @pytest.mark.parametrize("name", ["subject", "account_code", "client"])
    def test_a_few_large_groups_under_an_ambiguous_name(self, name):
        level = np.arange(1200) % 12
        frame = independent_rows(1200).assign(level=np.array(list("abcdefghijkl"))[level])
        assert found_in(frame.rename(columns={"level": name})) is None
        assert found_in(frame.rename(columns={"level": "patient"})) == ("identifier", "patient")

    def test_numbered_subjects_with_many_rows(self):
        frame = independent_rows(3000).assign(subject=np.arange(3000) % 30)
        assert found_in(frame) == ("identifier", "subject")

    @pytest.mark.parametrize("dtype", [str, "category"])
    def test_a_category_that_fixes_a_number_stays_a_feature(self, dtype):
        rng = np.random.default_rng(0)
        level = rng.integers(60, size=1200)
        frame = independent_rows(1200).assign(beds=rng.integers(50, 900, 60)[level])
        labels = pd.Series(level).map("H{}".format).astype(dtype)
        for name in ("hospital", "employer", "surgeon", "ship"):
            assert found_in(frame.assign(**{name: labels})) is None

    def test_a_categorical_is_an_identifier_only_by_its_name(self):
        frame = visits().astype({"who": str}).astype({"who": "category"})
        assert found_in(frame) == ("attributes", "who")
        assert found_in(frame.rename(columns={"who": "id"})) == ("identifier", "id")

    def test_the_cells_of_a_cross_table_are_no_copies(self):
        cells = pd.MultiIndex.from_product([list("abc"), list("uv"), [0, 1]]).to_frame(index=False)
        cells.columns = ["x", "z", "ill"]
        counts = [700, 3, 20, 250, 1, 90, 400, 12, 2, 60, 33, 150]
        assert found_in(cells.loc[cells.index.repeat(counts)]) is None


class TestCompare:
    def test_a_coin_for_each_patient_is_not_learned(self):
        frame = visits(n_people=200).rename(columns={"who": "id"})
        skip = [name for name in SKIP if name != "1-nn"]
        result = compare(frame, "ill", skip=skip)
        assert is_kept_together(result.split, frame.id)
        assert result.leaderboard.accuracy.max() < 0.62
        assert (result.grouping.n_groups, "id" in result.features) == (200, False)
        assert "keeping each 'id' together" in result.protocol
        apart = compare(frame, "ill", skip=skip, group=False)
        assert apart.grouping is None
        assert apart.leaderboard.accuracy.max() > 0.72

    @pytest.mark.parametrize("group", ["patient", None])
    def test_spaces_and_letter_case_make_no_new_group(self, group):
        frame = visits()
        who = frame.pop("who")
        spellings = ["P{:03}", "P{:03} ", "p{:03}"]
        frame["patient"] = [spellings[row % 3].format(each) for row, each in enumerate(who)]
        result = compare(frame, "ill", group=group)
        assert is_kept_together(result.split, who)
        assert result.grouping.n_groups == 120
        model = NaiveBayes().fit(frame[["pulse"]], frame.ill)
        assert bnclass.evaluate(model, frame, group=group).grouping.n_groups == 120

    def test_a_row_without_an_identifier_is_a_case_of_its_own(self):
        frame = visits().rename(columns={"who": "id"})
        frame["id"] = frame.id.mask(frame.index < 40)
        assert compare(frame, "ill").grouping.n_groups == frame.id.nunique() + 40

    def test_oversampling_does_not_leak_or_choose_the_positive_class(self):
        rows = independent_rows(400)
        frame = rows.loc[rows.index.repeat(np.where(rows.ill, 15, 1))]
        assert frame.ill.mean() > 0.6
        result = compare(frame, "ill")
        assert is_kept_together(result.split, frame.index)
        assert (result.grouping.kind, result.grouping.n_groups) == ("copies", 400)
        assert result.test.positive is True

    def test_training_rows_that_a_given_table_repeats_are_left_out(self):
        rows = independent_rows(300)
        result = compare(rows[:250], "ill", test=rows[220:])
        assert result.split.development.tolist() == list(range(220))
        assert "left out 30 training rows with copies in the test table" in result.warnings
        assert "most training rows" in "".join(compare(rows, "ill", test=rows).warnings)

    @pytest.mark.parametrize("folds", [1, 3])
    @pytest.mark.parametrize("group", ["who", None])
    def test_groups_and_times_together(self, folds, group):
        frame = visits(n_people=200)
        day = np.random.default_rng(0).integers(100, size=len(frame))
        split = compare(frame.assign(day=day), "ill", group=group, time="day", folds=folds).split
        assert is_kept_together(split, frame.who)
        assert all(day[fitted].max() < day[scored].min() for fitted, scored in pairs_of(split))
        assert len(split.test) / len(split.development) == approx(0.25, abs=0.1)

    def test_a_fit_that_takes_groups_gets_them(self):
        class Spy(DummyClassifier):
            seen: ClassVar = []

            def fit(self, X, y, groups=None):
                self.seen.append(pd.DataFrame({"given": groups}, X.index))
                return super().fit(X, y)

        frame = visits()
        compare(frame, "ill", {"spy": Spy()}, group="who")
        assert len(Spy.seen) >= 3
        for rows in Spy.seen:
            assert (pd.factorize(rows.given)[0] == pd.factorize(frame.who[rows.index])[0]).all()

    def test_bad_options(self):
        with pytest.raises(BnclassError, match="group must name a column"):
            compare(visits(), "ill", group=True)
        with pytest.raises(BnclassError, match="cannot be dropped"):
            compare(visits(), "ill", drop="ill")


class TestEvaluate:
    @pytest.fixture
    def model(self):
        return NaiveBayes(gaussian=True).fit(independent_rows(500, 1), "ill")

    @pytest.mark.parametrize("group", ["who", None])
    def test_copies_are_no_more_evidence(self, model, group):
        rows = independent_rows(300)
        many = pd.concat([rows.assign(who=rows.index)] * 8)
        once = bnclass.evaluate(model, rows).scores.intervals
        chunks = (many[start : start + 700] for start in range(0, len(many), 700))
        result = bnclass.evaluate(model, chunks, group=group)
        assert result.grouping.n_groups == 300
        for name, ends in once.items():
            assert result.scores.intervals[name] == approx(ends, abs=0.015)
        apart = bnclass.evaluate(model, many, group=False).scores.intervals
        assert np.ptp(apart["accuracy"]) < np.ptp(once["accuracy"]) / 2.5

    def test_another_librarys_model_does_not_get_the_group_column(self):
        rows = independent_rows(300)
        model = LogisticRegression().fit(rows[["a", "b", "c"]], rows.ill)
        result = bnclass.evaluate(model, rows.assign(site=rows.index % 30), "ill", group="site")
        assert result.scores.accuracy == model.score(rows[["a", "b", "c"]], rows.ill)
        assert result.grouping.n_groups == 30

    def test_a_missing_group_is_named(self, model):
        rows = independent_rows(30)
        with pytest.raises(BnclassError, match="no value in row 0"):
            bnclass.evaluate(model, rows.assign(who=[None, *range(29)]), group="who")

    def test_other_columns_and_their_order_change_no_score(self, model):
        rows = independent_rows(300)
        wider = rows.assign(note="x", count=range(300)).iloc[:, ::-1]
        curves = (bnclass.evaluate(model, x).missing_inputs_by_metric for x in (rows, wider))
        assert_frame_equal(*curves)


def test_the_commands(run, monkeypatch):
    frame = visits(is_constant=False)[["who", "pulse", "ill"]].rename(columns={"who": "MRN"})
    frame.to_csv("v.csv", index=False)
    said = "Rows with the same \u201cMRN\u201d belong together"
    command = f"compare v.csv --target ill --folds 2 {SKIP_FLAGS}"
    assert said in run(f"{command} --drop MRN --out out").out
    assert said in Markup(Path("out/report.html").read_text("utf-8")).striptags()
    assert "'MRN'" in json.loads(Path("out/results.json").read_bytes())["protocol"]
    assert said in run(f"{command} --features pulse --test v.csv").out
    assert said not in run(f"{command} --no-groups").out
    assert "not both" in run(f"{command} --no-groups --group MRN", 1).err
    assert said in run("evaluate out/model.bnc v.csv --group MRN").out
    frame.to_parquet("v.parquet")
    assert said in run("evaluate out/model.bnc v.parquet").out
    assert said in run(command.replace("v.csv", "v.parquet") + " --drop MRN").out
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(Path("v.csv").read_bytes())))
    assert said in run(command.replace("v.csv", "-") + " --drop MRN").out
