"""Every answer, by every strategy, against the full joint of random networks."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st
from numpy.testing import assert_allclose

from bnclass import DataError, Inference
from bnclass.inference.compiler.question import Task
from bnclass.inference.evidence import from_frame
from bnclass.inference.solver import Solver
from tests import oracle

pytestmark = [
    pytest.mark.usefixtures("strategy"),
    pytest.mark.filterwarnings("ignore:probability zero"),
    pytest.mark.filterwarnings("ignore:the data has no column"),
]


@st.composite
def problems(draw):
    """Some have zeros or impossible states, and some tables so sharp that products underflow."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    zeros, sharpness = draw(st.sampled_from([(0, 1), (0.3, 1), (0.8, 1), (0, 100), (0.2, 100)]))
    network = oracle.random_network(rng, zeros=zeros, sharpness=sharpness)
    return rng, network, oracle.random_rows(rng, network, int(rng.integers(1, 70)))


def posterior_or_prior(network, joints, names):
    exact = oracle.conditional(network, joints, names).reshape(len(joints), -1)
    everything = oracle.log_joints(network, pd.DataFrame({"none": [None]}))
    return np.where(np.isnan(exact), oracle.conditional(network, everything, names).ravel(), exact)


@given(problems())
def test_posterior(problem):
    _, network, frame = problem
    joints = oracle.log_joints(network, frame, ignore=[network.target])
    expected = posterior_or_prior(network, joints, [network.target])
    assert_allclose(Inference(network).posterior(frame), expected, rtol=0, atol=1e-10)


@given(problems())
def test_one_query(problem):
    rng, network, frame = problem
    names = rng.choice(network.names, rng.integers(1, 3), replace=False).tolist()
    case = frame[:1].drop(columns=names, errors="ignore").assign(none=None)
    expected = oracle.conditional(network, oracle.log_joints(network, case), names).ravel()
    evidence = case.drop(columns="none").iloc[0]
    if np.isnan(expected).any():
        with pytest.raises(DataError, match="impossible"):
            Inference(network).query(names, evidence)
    else:
        assert_allclose(Inference(network).query(names, evidence), expected, rtol=0, atol=1e-10)


@given(problems())
def test_joint_posterior_with_uncertain_evidence(problem):
    rng, network, frame = problem
    names = rng.choice(network.names, 2, replace=False).tolist()
    likelihood = {
        name: 3 * rng.random((len(frame), len(network[name].states))).round(1)
        for name in rng.choice(network.names, 2, replace=False).tolist()
    }
    expected = posterior_or_prior(
        network, oracle.log_joints(network, frame, names, likelihood), names
    )
    got = Inference(network).posterior(frame, names, likelihood=likelihood)
    assert got.columns.names == names
    assert_allclose(got, expected, rtol=0, atol=1e-10)


@given(problems())
def test_log_likelihood_and_log_joint(problem):
    _, network, frame = problem
    expected = oracle.log_marginal(network, oracle.log_joints(network, frame), [])
    assert_allclose(Inference(network).log_likelihood(frame), expected, rtol=0, atol=1e-10)
    names = (network.target,)
    expected = oracle.log_marginal(network, oracle.log_joints(network, frame, names), names)
    got = Solver(network).log_joint(from_frame(network, frame, names), names)
    assert_allclose(got, expected, rtol=0, atol=1e-10)


@given(problems())
def test_expected_counts(problem):
    rng, network, frame = problem
    weights, solver = 2 * rng.random(len(frame)), Solver(network)
    job = solver.engine.job(Task.COUNTS, (), from_frame(network, frame))
    counts = job.run(solver.tables, weights[:, np.newaxis]).counts
    counts = solver.layout.spread_pads(counts, solver.tables)
    for name, expected in oracle.expected_counts(network, frame, weights).items():
        assert_allclose(solver.layout.view(counts, name), expected, rtol=0, atol=1e-10)


@given(problems())
def test_marginals(problem):
    _, network, frame = problem
    joints, got = oracle.log_joints(network, frame), Inference(network).marginals(frame)
    assert tuple(got) == network.names
    for name in network.names:
        assert_allclose(got[name], posterior_or_prior(network, joints, [name]), rtol=0, atol=1e-10)


@given(problems())
def test_most_probable_reaches_the_maximum(problem):
    _, network, frame = problem
    best = oracle.log_joints(network, frame).reshape(len(frame), -1).max(axis=1)
    completed = Inference(network).most_probable(frame)
    assert completed.notna().all(axis=None)
    assert (completed[frame.columns] == frame).equals(frame.notna())
    reached = oracle.log_marginal(network, oracle.log_joints(network, completed), [])
    assert_allclose(reached, best, rtol=0, atol=1e-10)


@given(problems())
def test_impute_takes_each_gaps_likeliest_state(problem):
    _, network, frame = problem
    joints, filled = oracle.log_joints(network, frame), Inference(network).impute(frame)
    assert filled.dtypes.equals(frame.dtypes)
    assert (filled == frame).equals(frame.notna())
    for name in frame:
        exact, gaps = posterior_or_prior(network, joints, [name]), frame[name].isna()
        chosen = exact[np.arange(len(frame)), filled[name].cat.codes]
        assert_allclose(chosen[gaps], exact.max(axis=1)[gaps], rtol=0, atol=1e-10)
