import json
from pathlib import Path

import pandas as pd
import pytest

from bnclass import DataError
from bnclass.tables.times import time_ranks

DAYS = pd.date_range("2019-11-20", periods=60, freq="9D")
HOURS = pd.date_range("2023-12-28", periods=60, freq="5h")
MONTHS = pd.date_range("2019-01-01", periods=24, freq="MS")
DAY_FORMS = "%Y-%m-%d|%Y/%m/%d|%Y%m%d|%d.%m.%Y|%m/%d/%Y|%d/%m/%y|%m/%d/%y|%y-%m-%d|%d%m%Y|%m%d%Y"
DAY_FORMS += "|%b %d, %Y|%d-%b-%Y|%d-%b-%y|%d%b%Y|%A, %d %B %Y|%Y-%b-%d|%G-W%V|%Y.%m.%d"
MONTH_FORMS = "%m.%Y|%m/%Y|%m%Y|%Y-%m|%Y.%m|%Y%m|%b %Y|%B %Y|%b-%y|01/%m/%Y"
HOUR_FORMS = "%d.%m.%Y %H:%M|%m/%d/%Y %I:%M:%S %p|%a, %d %b %Y %H:%M:%S +0100|%a %b %d %H:%M:%S %Y"
FORMS = [(DAYS, DAY_FORMS), (MONTHS, MONTH_FORMS), (HOURS, HOUR_FORMS)]


def assert_rising(values):
    assert time_ranks("when", list(values)).tolist() == list(range(1, len(values) + 1))


@pytest.mark.parametrize(
    ("times", "form"), [(times, form) for times, forms in FORMS for form in forms.split("|")]
)
def test_dates_in_any_usual_form(times, form):
    assert_rising(times.strftime(form))


@pytest.mark.parametrize(
    "values",
    [
        MONTHS.strftime("%m.%Y").astype(float),
        MONTHS.strftime("%Y.%m").astype(float),
        DAYS.strftime("%d%m%Y").astype(int),
        [f"{month.year}.{month.month}" for month in MONTHS],
        [f"{month.month}/1/{month:%y}" for month in MONTHS],
        [12.1999, 1.2, 1.2001],
        MONTHS.to_period(),
        DAYS,
        DAYS.date,
        DAYS - DAYS[0],
        ["Q4 2022", "2023Q1", "2Q2023", "Q3-23"],
        ["Sept. 3rd, 2022", "2022-10-01", "1st of May 2023", "2023-05-01T10:00"],
        ["1 May 2023 10:00 +02:00", "1 May 2023 09:00 UTC"],
        ["2023-05-01T10:00:00.25", "2023-05-01T10:00:00.5"],
        ["2023-05-01T10:00:00+02:00"],
        ["1700000000000000001", "1700000000000000002"],
        ["10.00", "10.25", "12.75"],
        ["0001", "0002", "0100"],
        [-1.5, 2, 9.25, 10, 2023.5],
        [2022.9, 2023.0, 2023.1, 2023.25],
        ["-1", "2", "9.5", "10", "1e3", "1,200.5"],
        ["2", "9,25", "9,5", "10", "1.200,5"],
    ],
)
def test_other_times(values):
    assert_rising(values)


@pytest.mark.parametrize(
    "values",
    [
        ["01/02/2023", "02/01/2023"],
        ["13/01/2023", "01/13/2023"],
        ["12.23", "01.24"],
        [2023.1, 2023.2, 2023.11],
        ["900", "1.250"],
        ["Jan 15", "Feb 10"],
        ["Jan-01", "Jan-08", "Feb-05"],
        ["311223", "010124"],
        ["1223", "0124"],
        ["52.2023", "01.2024"],
        ["2023.1", "2023.10", "2023.52"],
        ["31/12/68", "31/12/69"],
        ["31/12/68 10:00 -0500", "31/12/69 10:00 -0500"],
        ["2023-01-01", "soon"],
        ["30 Feb 2023", "1 Mar 2023"],
    ],
)
def test_what_is_ambiguous_or_no_time_is_refused(values):
    with pytest.raises(DataError, match=r"column 'when' has .* year first"):
        time_ranks("when", values)


def test_the_command_takes_times_as_typed(run, penguins):
    """As numbers, 2019.1 and 2019.10 would be one month."""
    months = [f"2019.{place % 12 + 1}" for place in range(len(penguins))]
    penguins.assign(month=months).to_csv("timed.csv", index=False)
    skip = " --skip ".join(["", "auto", "tan", "logistic", "svm", "perceptron", "knn", "1-nn"])
    run(f"compare timed.csv --target species --time month --folds 1 --out out {skip}")
    test = json.loads(Path("out/results.json").read_bytes())["test"]
    latest = penguins.species[pd.Series(months).isin(["2019.11", "2019.12"])]
    assert [sum(row) for row in test["confusion"]] == latest.value_counts().sort_index().tolist()
