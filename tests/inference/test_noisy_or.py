"""Noisy-OR and noisy-MAX, against their full tables and against closed forms."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pytest import approx
from scipy.special import comb

from bnclass import Inference, IntractableError, Network, Node
from tests import oracle
from tests.hybrid_oracle import with_gaps, with_noisy_nodes


def pair_of(seed, n_rows):
    rng = np.random.default_rng(seed)
    noisy, full = with_noisy_nodes(rng, oracle.random_network(rng, int(rng.integers(3, 7))))
    return Inference(noisy), full, with_gaps(rng, Inference(full).sample(n_rows, 0, hidden=False))


@pytest.mark.parametrize("seed", range(5))
def test_answers_are_those_of_the_full_table(seed, strategy):
    infer, full, frame = pair_of(seed, 60)
    joints = oracle.log_joints(full, frame)
    assert_allclose(infer.log_likelihood(frame), oracle.log_marginal(full, joints, []), atol=1e-10)
    marginals = infer.marginals(frame)
    assert list(marginals) == list(full.names)
    for name, found in marginals.items():
        assert_allclose(found, oracle.conditional(full, joints, [name]), atol=1e-10)
    expected = oracle.conditional(
        full, oracle.log_joints(full, frame, [full.target]), [full.target]
    )
    assert_allclose(infer.posterior(frame), expected, atol=1e-10)


@pytest.mark.parametrize("seed", range(10))
def test_single_cases_explanations_and_draws(seed):
    infer, full, frame = pair_of(seed, 4)
    pd.testing.assert_frame_equal(infer.most_probable(frame), Inference(full).most_probable(frame))
    frame = frame.assign(**{full.target: None})
    expected = infer.posterior(frame)
    for place, row in frame.iterrows():
        assert_allclose(infer.query(full.target, row), expected.loc[place], atol=1e-12)
    assert_allclose(
        infer.posterior(frame, method="sampling", n_samples=30_000), expected, atol=0.04
    )
    for given in (None, frame.iloc[0]):
        draws = infer.sample(10_000, 0, given=given)
        assert list(draws) == list(full.names)
        for name, shares in Inference(full).marginals(given).items():
            assert_allclose(draws[name].value_counts(sort=False, normalize=True), shares, atol=0.02)


def diagnosis(n_causes, n_findings=1):
    rng = np.random.default_rng(0)
    priors, strengths = rng.uniform(0, 2 / n_causes, n_causes), rng.random((n_findings, n_causes))
    nodes = [Node(f"d{i}", states=2, table=[1 - p, p]) for i, p in enumerate(priors)]
    for f, row in enumerate(strengths):
        causes = {f"d{i}": {1: [1 - s, s]} for i, s in enumerate(row)}
        nodes.append(Node(f"f{f}", list(causes), states=2, leak=[0.99, 0.01], causes=causes))
    return Inference(Network(nodes)), priors, strengths


def test_a_thousand_causes():
    infer, priors, (strengths,) = diagnosis(1000)
    absent = 0.99 * np.prod(1 - priors * strengths)
    with_cause = absent / (1 - priors * strengths) * (1 - strengths)
    found = [p["1"] for name, p in infer.marginals({"f0": 1}).items() if name != "f0"]
    assert_allclose(found, priors * (1 - with_cause) / (1 - absent), rtol=1e-9)
    assert infer.network.n_parameters == 1000 + 1001
    plans = [each.plan("d0", ["f0"]) for each in (diagnosis(100)[0], infer)]
    assert plans[1].multiply_adds < 10.5 * plans[0].multiply_adds
    named = {name for step in plans[0].steps for name in (*step.variables, *step.summed_out)}
    assert named <= set(infer.network.names)
    with pytest.raises(
        IntractableError, match="'f0': the most probable explanation needs its full"
    ):
        infer.most_probable(infer.sample(1))


def test_negative_findings_are_cheap_however_many_causes_they_share():
    infer, priors, strengths = diagnosis(60, 60)
    odds = priors[0] / (1 - priors[0]) * np.prod(1 - strengths[:, 0])
    negative = {f"f{f}": 0 for f in range(60)}
    assert infer.query("d0", negative)["1"] == approx(odds / (1 + odds))
    with pytest.raises(IntractableError, match=r"unobserved nodes: '[df]\d+'"):
        Inference(diagnosis(12, 12)[0].network, memory_limit=1e4).plan("d0", list(negative)[:12])


def shared_findings(n_causes, n_findings):
    causes = [Node(f"d{i}", states=2, table=[0.9, 0.1]) for i in range(n_causes)]
    effects = {node.name: {1: [0.6, 0.4]} for node in causes}
    findings = (
        Node(f"f{j}", [*effects], states=2, leak=[0.99, 0.01], causes=effects)
        for j in range(n_findings)
    )
    return Inference(Network([*causes, *findings])), [f"f{j}" for j in range(n_findings)]


def test_many_present_findings_match_inclusion_and_exclusion():
    infer, findings = shared_findings(60, 10)
    assert infer.plan("d0", findings).multiply_adds < 10 * 60 * 10 * 2**10
    absent = np.arange(11)
    terms = (-1) ** absent * comb(10, absent) * 0.99**absent * (0.9 + 0.1 * 0.6**absent) ** 59
    joint = np.array([0.9 * terms.sum(), 0.1 * terms @ 0.6**absent])
    assert_allclose(infer.query("d0", dict.fromkeys(findings, 1)), joint / joint.sum())


def test_a_plan_sums_over_no_observed_or_queried_node():
    infer, findings = shared_findings(3, 2)
    plan = infer.plan("d0", findings)
    assert sorted(name for step in plan.steps for name in step.summed_out) == ["d1", "d2"]
    assert not {name for step in plan.steps for name in step.variables} & set(findings)


def test_causes_keep_their_names_when_a_parent_is_reordered():
    smoker = Node("smoker", states=["no", "light", "heavy"], table=[0.5, 0.3, 0.2])
    causes = {"smoker": {"light": [0.9, 0.1], "heavy": [0.4, 0.6]}}
    network = Network([smoker, Node("cough", ["smoker"], states=2, causes=causes)])
    network = network.replace(smoker.replace(states=["no", "heavy", "light"]))
    assert Inference(network).query("cough", {"smoker": "heavy"})["1"] == approx(0.6)
    with pytest.raises(TypeError):
        network["cough"].causes["smoker"]["heavy"] = (1, 0)
