"""Gaussian and text nodes, against enumeration with densities from scipy."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st
from numpy.testing import assert_allclose
from pytest import approx
from scipy.stats import norm

import bnclass
from bnclass import DataError, DataWarning, Inference, Network, Node
from tests import oracle


def mixed_n():
    return oracle.network_n().replace(Node("x", ["Y"], kind="gaussian", table=[[0, 1], [2, 1]]))


@pytest.mark.usefixtures("strategy")
def test_far_outliers():
    features = [Node(name, ["Y"], kind="gaussian", table=[[0, 1], [20, 1]]) for name in "ab"]
    infer = Inference(Network([Node("Y", states=2, table=[0.5, 0.5]), *features], "Y"))
    got = infer.posterior(pd.DataFrame({"a": [-40], "b": [60.05]}))
    assert got["1"].tolist() == approx([1 / (1 + 1 / np.e)], abs=1e-10)


def test_mixed_kinds():
    infer = Inference(mixed_n())
    assert infer.query("Y", {"A": 1, "x": 2})["1"] == approx(0.907852, abs=1e-6)
    assert infer.query("Y", {"A": 1, "x": None})["1"] == approx(4 / 7)
    sampled = infer.query("Y", {"A": 1, "x": "2"}, method="sampling")
    assert sampled["1"] == approx(0.907852, abs=0.01)
    assert "P(x | Y)" in str(infer.plan())


def test_what_is_no_number_is_an_unknown_state():
    frame = pd.DataFrame({"A": 1, "B": None, "x": ["high", np.inf, "2"]})
    with pytest.warns(DataWarning, match="2 cells.*'high'.*expected a number"):
        got = Inference(mixed_n()).posterior(frame)
    assert got["1"].tolist() == approx([4 / 7, 4 / 7, 0.907852], abs=1e-6)
    with pytest.raises(DataError, match="is gaussian"):
        Inference(mixed_n()).query("x")
    with pytest.raises(bnclass.NetworkError, match="no gaussian nodes"):
        bnclass.to_pgmpy(mixed_n())


def test_filling_in_a_gaussian_gap():
    frame = pd.DataFrame({"Y": None, "A": [1, 1], "B": None, "x": [None, 0.25]})
    assert Inference(mixed_n()).impute(frame).x.tolist() == approx([2 * 4 / 7, 0.25])
    assert Inference(mixed_n()).most_probable(frame).x.tolist() == approx([0, 0.25])


@pytest.mark.usefixtures("strategy")
@given(st.integers(0, 2**32))
def test_under_any_parents(seed):
    rng = np.random.default_rng(seed)
    discrete = oracle.random_network(rng)
    network = oracle.with_leaves(rng, discrete)
    frame = oracle.random_rows(rng, discrete, 20).drop(columns=network.target)
    leaves = (
        Inference(network).sample(20, rng)[["g0", "g1", "note"]].mask(rng.random((20, 3)) < 0.3)
    )
    joints = oracle.log_joints(discrete, frame)
    for row, name in np.argwhere(leaves.notna()):
        node, value = network[leaves.columns[name]], leaves.iloc[row, name]
        if node.kind == "gaussian":
            logs = norm.logpdf(value, node.table[..., 0], node.table[..., 1])
        else:
            logs = sum(np.log(node.table[..., node.states.index(word)]) for word in value.split())
        joints[row] += oracle.spread(discrete, node.parents, logs)
    infer, frame = Inference(network), frame.join(leaves)
    expected = oracle.conditional(discrete, joints, [network.target])
    assert_allclose(infer.posterior(frame), expected, rtol=0, atol=1e-10)
    got = infer.log_likelihood(frame.assign(**{network.target: None}))
    assert_allclose(got, oracle.log_marginal(discrete, joints, []), rtol=0, atol=1e-10)
