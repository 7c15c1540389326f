"""How a long table's sequences and times are read."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bnclass
from bnclass import DataError, DataWarning, IntractableError, SequenceClassifier
from tests.sequence_oracle import KEYS, classifier, hmm, one_sequence, without_tables

NETWORK = hmm([[0.9, 0.1], [0.2, 0.8]], [[0], [2]])
STEPS = np.array([0, 1, 2, 5, 6, 14, 15, 17])
X0 = [2.1, 1.7, 0.2, 1.1, 2.5, 0.9, -0.3, 1.2]
DAYS = pd.Series(pd.Timestamp("2023-12-25") + pd.to_timedelta(STEPS, "D"))
MONTHS = pd.Series(pd.period_range("2022-10", periods=18, freq="M")[STEPS])
QUARTERS = pd.Series(pd.period_range("2022Q4", periods=18, freq="Q")[STEPS])
HOURS = pd.Series(pd.Timestamp("2024-01-31 18:00") + pd.to_timedelta(STEPS, "h"))
WEEKS = pd.date_range("2020-12-14", periods=18, freq="7D")[STEPS].isocalendar().reset_index()
SPRING = pd.Series(pd.date_range("2024-03-25", periods=18, tz="Europe/Paris")[STEPS])

SPELLINGS = {
    "halves": (STEPS / 2, 0.5),
    "tenths in float32": (np.float32(STEPS / 10), 0.1),
    "numerals": (STEPS.astype(str), 1),
    "dates": (DAYS, "day"),
    "date objects": (DAYS.dt.date, "1D"),
    "day first": (DAYS.dt.strftime("%d/%m/%Y"), "day"),
    "month first": (DAYS.dt.strftime("%b %d, %Y"), "day"),
    "20231225": (DAYS.dt.strftime("%Y%m%d").astype(int), "day"),
    "summer time": (SPRING, "day"),
    "durations": (pd.to_timedelta(STEPS * 6, "h"), pd.Timedelta(hours=6)),
    "periods": (MONTHS, "month"),
    "ends of months": (MONTHS.dt.end_time.dt.date, "1 month"),
    "2022-10": (MONTHS.astype(str), "month"),
    "10.2022": (MONTHS.dt.strftime("%m.%Y").astype(float), "month"),
    "202210": (MONTHS.dt.strftime("%Y%m").astype(int), 1),
    "202210, by the month": (MONTHS.dt.strftime("%Y%m").astype(int), "month"),
    "202053": (WEEKS.year * 100 + WEEKS.week, 1),
    "202053, by the week": (WEEKS.year * 100 + WEEKS.week, "week"),
    "20224": (QUARTERS.dt.year * 10 + QUARTERS.dt.quarter, 1),
    "2024013118": (HOURS.dt.strftime("%Y%m%d%H").astype("int64"), "hour"),
    "202401311800": (HOURS.dt.strftime("%Y%m%d%H%M").astype("int64"), "hour"),
    "2024013118, by ones": (HOURS.dt.strftime("%Y%m%d%H").astype("int64"), 1),
    "202401311800, by minutes": (202401311830 + STEPS, 1),
    "days since 1970": (19701 + 10 * STEPS, 10),
    "every 28 days": (DAYS[0] + pd.to_timedelta(28 * STEPS, "D"), "28 days"),
    "named visits": (pd.Categorical.from_codes(STEPS, list("zyxwvutsrqponmlkji"), True), 1),
}


@pytest.mark.parametrize(("times", "step"), SPELLINGS.values(), ids=SPELLINGS)
def test_times_however_they_are_written(times, step, tmp_path):
    plain = one_sequence(t=STEPS, x0=X0, s=list("11011001"))
    rows = plain.assign(t=times)[::-1]
    expected = classifier(NETWORK).predict_proba(plain)[::-1]
    assert_allclose(classifier(NETWORK, step=step).predict_proba(rows), expected)
    learned = SequenceClassifier(without_tables(NETWORK), **KEYS)
    expected = learned.fit(plain).predict_proba(plain)[::-1]
    bnclass.save(learned.fit(rows), tmp_path / "m.bnc")
    assert_allclose(bnclass.load(tmp_path / "m.bnc").predict_proba(rows), expected, 1e-6)
    drawn = learned.sample(2, steps=18)
    numbered = drawn.assign(t=np.tile(np.arange(18), 2))
    twin = classifier(learned.network_)
    assert_allclose(learned.predict_proba(drawn), twin.predict_proba(numbered))
    indexed = rows.set_index(["id", "t"])
    assert_allclose(learned.fit(indexed).predict_proba(indexed), expected, 1e-6)
    indexed.to_parquet(tmp_path / "rows.parquet")
    file = tmp_path / "rows.parquet"
    assert_allclose(learned.fit(file).predict_proba(file), expected, 1e-6)


def test_a_fit_remembers_named_times():
    rows = one_sequence(t=SPELLINGS["named visits"][0], x0=X0, s=list("11011001"))
    model = SequenceClassifier(without_tables(NETWORK), **KEYS).fit(rows)
    few = rows[::3]
    expected = model.predict_proba(few)
    assert_allclose(
        model.predict_proba(few.assign(t=few.t.cat.remove_unused_categories())), expected
    )
    stream = model.stream()
    assert_allclose([list(stream.update(x).values()) for x in few.to_dict("records")], expected)
    with pytest.raises(DataError, match="has the time 'later'"):
        model.predict(few[:1].assign(t="later"))


def test_a_fit_remembers_that_numbers_are_no_dates():
    rows = one_sequence(t=STEPS, x0=X0, s=list("11011001"))
    model = SequenceClassifier(without_tables(NETWORK), **KEYS).fit(rows)
    for start in (202412, 20240131):
        late = rows[:1].assign(t=start)
        assert_allclose(model.predict_proba(late), model.predict_proba(rows[:1]))


def test_a_time_that_is_a_node_is_evidence_in_a_stream():
    age = bnclass.Node("t", ["s"], kind="gaussian", table=[[0, 3], [9, 3]])
    model = classifier(NETWORK.replace(age))
    rows = one_sequence(t=STEPS, x0=X0)
    stream = model.stream()
    found = [list(stream.update(row).values()) for row in rows.to_dict("records")]
    assert_allclose(found, model.predict_proba(rows))


def test_a_row_of_no_weight_is_not_scored_but_is_evidence():
    rows = one_sequence(t=[0, 1], x0=[-5, 1.2], s=["0", "0"])
    assert classifier(NETWORK).score(rows[1:], "s") == 0
    assert classifier(NETWORK).score(rows, "s", [0, 1]) == 1


def test_commands_lose_neither_a_step_nor_an_option(run):
    bnclass.write_network(without_tables(NETWORK), "n.yaml")
    one_sequence(t=30 * STEPS, x0=X0, s=list("11011001")).to_csv("rows.csv", index=False)
    fit = "fit n.yaml rows.csv --sequence id --time t -o"
    assert "a step is 30" in run(f"{fit} m.yaml", 1).err
    run(f"{fit} m.bnc")
    assert "leave out --keep" in run("predict m.bnc rows.csv --forecast 1 --keep t", 1).err


def test_a_fit_remembers_the_order_of_day_and_month():
    rows = one_sequence(t=DAYS.dt.strftime("%d/%m/%Y"), x0=X0, s=list("11011001"))
    model = SequenceClassifier(without_tables(NETWORK), **KEYS).fit(rows)
    assert model.step_ == pd.Timedelta(days=1)
    unclear = one_sequence(t=["01/02/2024", "02/02/2024"], x0=[2, 1])
    assert_allclose(model.predict_proba(unclear), model.predict_proba(unclear.assign(t=DAYS[:2])))
    with pytest.raises(DataError, match="ambiguous times"):
        classifier(NETWORK).predict(unclear)
    with pytest.raises(DataError, match="has numbers, but the model's steps are for dates"):
        model.predict(unclear.assign(t=[1, 2]))


def test_jittered_visits_get_a_step_that_keeps_their_gaps_apart():
    rng = np.random.default_rng(0)
    rows = classifier(NETWORK).sample(20, 10)
    gaps = rng.choice([180, 360], 200) + rng.integers(-10, 10, 200)
    model = SequenceClassifier(without_tables(NETWORK), **KEYS).fit(rows.assign(t=gaps.cumsum()))
    assert 170 < model.step_ < 190


@pytest.mark.parametrize(
    ("columns", "error", "message"),
    [
        ({"t": [1, 2, 1]}, DataError, "rows 0, 2 both have id = '0' and t = '1'"),
        ({"t": [1, None, 3]}, DataError, "no time in row 1"),
        ({"t": ["start", "week 1", "end"]}, DataError, "has the time 'start'"),
        ({"t": [0, 0.5, 1]}, DataError, "say how long a step is"),
        ({"t": [0, 1, 10**12]}, IntractableError, "Say how long a step is"),
        ({"t": [0, 1, np.inf]}, DataError, "infinite time in row 2"),
        ({"id": ["a", " ", "a"]}, DataError, "names no sequence in row 1"),
    ],
)
def test_what_cannot_be_put_in_order(columns, error, message):
    with pytest.raises(error, match=message):
        classifier(NETWORK).predict(one_sequence(x0=[1, 2, 3]).assign(**columns))


def test_given_tables_count_dates_in_days():
    with pytest.warns(DataWarning, match="pass step='month'"):
        classifier(NETWORK).predict(one_sequence(t=MONTHS, x0=X0))


def test_names_match_whatever_their_case_and_a_stream_keeps_its_order():
    model = classifier(NETWORK)
    rows = one_sequence(x0=X0[:3])
    expected = model.predict_proba(rows)
    assert_allclose(model.predict_proba(rows.assign(id=["P1", "p1 ", "P1"])), expected)
    assert model.predict_proba(rows[:0]).shape == (0, 2) and model.forecast(rows[:0]).empty
    stream = model.stream()
    stream.update({"id": "P1", "t": 5, "x0": X0[0]})
    for t, message in ((5, "one row at a time"), (4, "before the last one, 5")):
        with pytest.raises(DataError, match=message):
            stream.update({"id": "p1", "t": t, "x0": 9})
    assert stream.update({"ID": "p1", "t": 6, "x0": X0[1]})["1"] == pytest.approx(expected[1, 1])
