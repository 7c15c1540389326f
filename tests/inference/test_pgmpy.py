import numpy as np
import pytest
from numpy.testing import assert_allclose
from pgmpy.factors.discrete import TabularCPD
from pgmpy.inference import VariableElimination

import bnclass
from tests import oracle


@pytest.mark.parametrize("seed", range(6))
def test_posteriors_equal_pgmpys(seed):
    """On networks too large to enumerate, and with the strategy that the engine itself picks."""
    rng = np.random.default_rng(seed)
    network = oracle.random_network(rng, 25, sizes=(2, 3, 4))
    frame = oracle.random_rows(rng, network, 3000).drop(columns=network.target)
    ours, theirs = bnclass.Inference(network), VariableElimination(bnclass.to_pgmpy(network))
    batch = ours.posterior(frame)
    for row in range(0, 3000, 500):
        evidence = frame.iloc[row].dropna().to_dict()
        expected = theirs.query([network.target], evidence, show_progress=False).values
        assert_allclose(batch.iloc[row], expected, rtol=0, atol=1e-10)
        assert_allclose(ours.query(network.target, evidence), expected, rtol=0, atol=1e-10)


@pytest.mark.parametrize("seed", range(6))
def test_round_trip(seed):
    network = oracle.random_network(np.random.default_rng(seed))
    assert bnclass.from_pgmpy(bnclass.to_pgmpy(network)) == network


def test_a_parents_states_may_be_listed_in_another_order():
    model = bnclass.to_pgmpy(oracle.network_n())
    names = {"A": ["0", "1"], "Y": ["1", "0"]}
    model.add_cpds(TabularCPD("A", 2, [[0.2, 0.8], [0.8, 0.2]], ["Y"], [2], names))
    assert bnclass.from_pgmpy(model) == oracle.network_n()
