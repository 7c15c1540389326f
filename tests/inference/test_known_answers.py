"""Kinds of fault that inference tools are known for, each with its right value."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pytest import approx

from bnclass import DataError, DataWarning, Inference, Network, NetworkError, Node
from tests.oracle import network_n, star

every_strategy = pytest.mark.usefixtures("strategy")


def p_of_one(network, frame, **options):
    return Inference(network).posterior(frame, **options)["1"].tolist()


def row_of(values):
    return pd.DataFrame([values], columns=[f"x{i}" for i in range(len(values))])


@every_strategy
@pytest.mark.parametrize("gap", [np.nan, None, pd.NA, ""])
@pytest.mark.parametrize("dtype", [object, None])
def test_gaps_are_summed_out(gap, dtype):
    frame = pd.DataFrame({"A": [1, 1, gap], "B": [1, gap, gap]}, dtype=dtype)
    assert p_of_one(network_n(), frame) == approx([20 / 23, 4 / 7, 1 / 4])


@every_strategy
def test_rows_come_back_in_the_order_given():
    frame = pd.DataFrame({"B": [0, 1, 0, 1], "A": [0, 0, 1, 1]}, index=[7, 2, 7, 0])
    result = Inference(network_n()).posterior(frame)
    assert result.index.tolist() == [7, 2, 7, 0]
    assert result["1"].tolist() == approx([5 / 113, 5 / 17, 20 / 47, 20 / 23])


def test_no_rows():
    result = Inference(network_n()).posterior(pd.DataFrame({"A": [], "B": []}))
    assert result.shape == (0, 2)


def test_unknown_states_count_as_missing_under_one_warning():
    frame = pd.DataFrame({"A": ["purple", "1", "purple"], "B": [1, 9, 1]}, index=list("pqr"))
    with pytest.warns(DataWarning, match="3 cells.*'A' has 'purple' in rows 'p', 'r'.*'B'") as seen:
        assert p_of_one(network_n(), frame) == approx([5 / 8, 4 / 7, 5 / 8])
    assert len(seen) == 1
    assert seen[0].filename == __file__
    with pytest.raises(DataError, match="purple"):
        p_of_one(network_n(), frame, strict=True)
    with pytest.raises(DataError, match="purple"):
        Inference(network_n(), strict=True).posterior(frame)
    with pytest.raises(DataError, match="'A' has no state 'purple'"):
        Inference(network_n()).query("Y", {"A": "purple"})


def test_hidden_nodes_are_summed_and_not_maximised():
    hidden = Node("H", ["Y"], states=2, hidden=True, table=[[1, 0], [0.5, 0.5]])
    infer = Inference(Network([Node("Y", states=2, table=[0.4, 0.6]), hidden], "Y"))
    assert infer.query().idxmax() == "1"
    assert infer.most_probable(pd.DataFrame({"Y": [None]})).iloc[0].tolist() == ["0", "0"]


@every_strategy
def test_underflow():
    network = star([0.3, 0.7], [[[0.01, 0.99]] * 2] * 200)
    assert p_of_one(network, row_of([0] * 200)) == approx([0.7], abs=1e-12)


@every_strategy
def test_opposed_evidence():
    network = star([0.5, 0.5], [[[0.9, 0.1], [0.1, 0.9]]] * 801)
    assert p_of_one(network, row_of([0] * 400 + [1] * 401)) == approx([0.9], abs=1e-10)


@every_strategy
def test_opposed_evidence_behind_hidden_nodes():
    copies = [Node(h, ["Y"], states=2, hidden=True, table=np.eye(2)) for h in "GH"]
    table = [[0.9, 0.1], [0.1, 0.9]]
    clues = [Node(f"x{i}", ["GH"[i >= 400]], states=2, table=table) for i in range(801)]
    network = Network([Node("Y", states=2, table=[0.5, 0.5]), *copies, *clues], "Y")
    assert p_of_one(network, row_of([0] * 400 + [1] * 401)) == approx([0.9], abs=1e-10)


@every_strategy
def test_tiny_tables():
    network = star([0.25, 0.75], [[[1, 1e-200], [1e-200, 1]]] * 4)
    assert p_of_one(network, row_of([0, 0, 1, 1])) == approx([0.75], abs=1e-12)


def test_ten_thousand_features():
    rng = np.random.default_rng(0)
    tables, codes = rng.dirichlet([400, 400], (10_000, 2)), rng.integers(2, size=(40, 10_000))
    logs = np.log(tables)[np.arange(10_000), :, codes].sum(axis=1)
    frame = pd.DataFrame(codes, columns=[f"x{i}" for i in range(10_000)])
    expected = 1 / (1 + np.exp(logs[:, 0] - logs[:, 1]))
    assert_allclose(p_of_one(star([0.5, 0.5], tables), frame), expected, rtol=0, atol=1e-9)


def test_unobserved_children_cost_nothing():
    extra = [Node(f"c{i}", ["Y"], states=5, table=np.full((2, 5), 0.2)) for i in range(40)]
    small, large = Inference(network_n()), Inference(network_n().replace(*extra))
    assert large.query("Y", {"A": 1})["1"] == approx(4 / 7)
    assert large.plan("Y", ["A"]) == small.plan("Y", ["A"])


@every_strategy
def test_impossible_rows_get_the_prior():
    network = network_n().replace(Node("X", ["Y"], states=2, table=[[1, 0], [1, 0]]))
    frame = pd.DataFrame({"A": [1, 1, 1], "B": None, "X": [1, 0, 1]})
    with pytest.warns(DataWarning, match=r"2 rows \(rows 0, 2\).*'X' = '1'") as seen:
        assert p_of_one(network, frame) == approx([1 / 4, 4 / 7, 1 / 4])
    assert len(seen) == 1
    with pytest.raises(DataError, match="probability zero"):
        p_of_one(network, frame, strict=True)
    with pytest.raises(DataError, match=r"impossible.*'X' = '1'"):
        Inference(network).query("Y", {"X": 1})


@every_strategy
def test_an_impossible_value_counts_even_where_it_is_d_separated():
    network = network_n().replace(Node("X", states=2, table=[1, 0]))
    with pytest.warns(DataWarning, match="probability zero in 1 row"):
        got = p_of_one(network, pd.DataFrame({"A": [1, 1], "B": None, "X": [0, 1]}))
    assert got == approx([4 / 7, 1 / 4])


@pytest.mark.parametrize("given", [[0.2, 0.8], [2, 8], {1: 0.8, 0: 0.2}])
def test_uncertain_evidence(given):
    assert Inference(network_n()).query("Y", likelihood={"A": given})["1"] == approx(17 / 41)


def test_uncertain_evidence_by_row():
    frame = pd.DataFrame({"B": [None, 1]}, index=["p", "q"])
    given = pd.DataFrame({"1": [0.8, np.nan], "0": [0.2, np.nan]}, index=frame.index)
    assert p_of_one(network_n(), frame, likelihood={"A": given}) == approx([17 / 41, 5 / 8])
    with pytest.raises(DataError, match="same index"):
        p_of_one(network_n(), frame, likelihood={"A": given[::-1]})


@pytest.mark.parametrize("given", [[1], [1, 2, 3], [-1, 1], [np.inf, 1], [np.nan, 1], "ab", {0: 1}])
def test_bad_likelihoods(given):
    with pytest.raises(DataError, match="likelihood of 'A'"):
        Inference(network_n()).query("Y", likelihood={"A": given})


def test_changed_prior():
    network = network_n().replace(Node("Y", states=2, table=[0.5, 0.5]))
    assert Inference(network).query("Y", {"A": 1})["1"] == approx(4 / 5)


class TestColumns:
    def test_extra_columns_and_the_targets_own_are_ignored(self):
        frame = pd.DataFrame({"id": ["x"], "Y": [0], "B": [1], "A": [1]})
        assert p_of_one(network_n(), frame) == approx([20 / 23])

    def test_names_match_in_any_letter_case(self):
        assert p_of_one(network_n(), pd.DataFrame({" a": [1], "b": [1]})) == approx([20 / 23])

    def test_an_absent_column_is_an_empty_one(self):
        with pytest.warns(DataWarning, match="no column for 1 node: 'B'"):
            absent = p_of_one(network_n(), pd.DataFrame({"A": [1]}))
        assert absent == p_of_one(network_n(), pd.DataFrame({"A": [1], "B": [None]}))

    def test_no_matching_column(self):
        with pytest.raises(DataError, match="no column matches"):
            p_of_one(network_n(), pd.DataFrame({"Y": [1], "C": [1]}))

    def test_repeated_column(self):
        with pytest.raises(DataError, match="2 columns are named 'A'"):
            p_of_one(network_n(), pd.DataFrame([[0, 1, 1]], columns=["A", "A", "B"]))

    def test_a_hidden_nodes_column_is_ignored_but_a_query_may_give_it(self):
        network = network_n().replace(network_n()["B"].replace(hidden=True))
        with pytest.warns(DataWarning, match="hidden nodes: 'B'"):
            assert p_of_one(network, pd.DataFrame({"A": [1], "B": [1]})) == approx([4 / 7])
        assert Inference(network).query("Y", {"A": 1, "B": 1})["1"] == approx(20 / 23)


def test_bad_questions():
    infer = Inference(network_n())
    with pytest.raises(NetworkError, match="no node 'y'; did you mean 'Y'"):
        infer.query("y")
    with pytest.raises(DataError, match="both asked about and given"):
        infer.query("Y", {"Y": 1})
    with pytest.raises(NetworkError, match="no table for 'Y', 'A'"):
        Inference(Network.from_edges([("Y", "A")]))
