"""Gaussian and text tables, automatic smoothing and discriminative fitting."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pytest import approx
from sklearn.datasets import load_wine
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.mixture import GaussianMixture
from sklearn.naive_bayes import GaussianNB, MultinomialNB

from bnclass import Inference, NaiveBayes, Network, Node, fit_network
from bnclass.learning.fit_options import FitOptions
from bnclass.learning.parameters.discriminative import BlendedObjective, value_and_gradient
from bnclass.learning.parameters.likelihood import Likelihood
from bnclass.learning.parameters.shrinkage import FamilyCounts, shrinkage
from bnclass.learning.parameters.statistics import node_statistics
from tests import oracle
from tests.oracle import encode_table

unconverged = pytest.mark.filterwarnings("ignore:fitting did not converge")


def mixed_problem(seed, n_rows=60):
    rng = np.random.default_rng(seed)
    network = oracle.with_leaves(rng, oracle.random_network(rng, 5, sizes=(2, 3)))
    frame = Inference(network).sample(n_rows, rng, hidden=False)
    return rng, network, frame.mask(rng.random(frame.shape) < 0.2)


def test_gaussian_naive_bayes_equals_scikit_learns_in_any_units():
    X, y = load_wine(return_X_y=True)
    expected = GaussianNB(var_smoothing=0).fit(X, y).predict_proba(X)
    for data in (X, X * np.logspace(-12, 12, 13), X + 1e6):
        model = NaiveBayes(gaussian=True, smoothing=0).fit(data, y)
        assert_allclose(model.predict_proba(data), expected, atol=1e-7)


def test_the_variance_floor_and_a_constant_gaussian():
    X = pd.DataFrame({"x": [1.0, 1, 3, 5], "same": 0.1})
    model = NaiveBayes(gaussian=True, smoothing=0).fit(X, list("aabb"))
    assert model.network_["x"].table[0].tolist() == approx([1, 1e-3 * X.x.std(ddof=0)])
    assert model.predict_proba(pd.DataFrame({"x": [None], "same": [7]}))[0] == approx([0.5, 0.5])


def test_text_naive_bayes_equals_scikit_learns():
    texts = ["Win CASH now!", "lunch now?", "cash, cash, prize", "see you at lunch", "a"]
    y, new = [1, 0, 1, 0, 0], ["free cash at lunch", "", "unheard of"]
    words = CountVectorizer().fit(texts)
    theirs = MultinomialNB(class_prior=[4 / 7, 3 / 7]).fit(words.transform(texts), y)
    ours = NaiveBayes(text="sms").fit(pd.DataFrame({"sms": texts}), y)
    expected = theirs.predict_joint_log_proba(words.transform(new))
    assert_allclose(ours.predict_joint_log_proba(pd.DataFrame({"sms": new})), expected)


def test_a_gaussian_mixture_equals_scikit_learns():
    rng = np.random.default_rng(0)
    X = np.vstack([rng.normal(0, 1, (300, 2)), rng.normal([3, 2], [0.5, 2], (200, 2))])
    leaves = [Node(name, ["H"], kind="gaussian") for name in "ab"]
    network = Network([Node("H", states=2, hidden=True), *leaves])
    fit = fit_network(network, pd.DataFrame(X, columns=["a", "b"]), smoothing=0, tol=1e-10)
    theirs = GaussianMixture(2, covariance_type="diag", tol=1e-12, reg_covar=0, random_state=0).fit(
        X
    )
    assert fit.trace[-1] == approx(theirs.score(X) * len(X), abs=1e-5)


def test_expert_belief_about_a_gaussian():
    network = Network([Node("x", kind="gaussian", table=[10, 2], prior_weight=2)])
    fitted = fit_network(network, pd.DataFrame({"x": [1.0, 3.0]})).network
    assert fitted["x"].table.tolist() == approx([6, np.std([8, 12, 1, 3])])


@unconverged
@pytest.mark.parametrize("seed", range(8))
def test_em_with_every_kind_climbs_to_its_objective(seed):
    _, network, frame = mixed_problem(seed)
    fit = fit_network(network, frame, smoothing=0, max_iter=40, tol=0)
    assert (np.diff(fit.trace) >= 0).all()
    assert fit.trace[0] > Inference(network).log_likelihood(frame).sum()
    assert fit.trace[-1] == approx(Inference(fit.network).log_likelihood(frame).sum())


def test_auto_smoothing_leans_on_the_simpler_table_unless_the_parent_matters():
    idle, telling = np.array([[30.0, 10], [3, 1], [0, 0]]), np.array([[30.0, 0], [0, 14], [0, 0]])
    strong, weak = (shrinkage(FamilyCounts(x, class_axis=0)) for x in (idle, telling))
    assert strong.sum() > 1000
    assert weak.sum() < 1
    assert (strong / strong.sum()).ravel() == approx([100 / 134, 34 / 134], abs=1e-4)


def test_auto_smoothing_picks_the_strength_of_a_real_leave_one_out():
    counts = np.random.default_rng(3).poisson([[27, 9, 3], [6, 18, 6], [9, 9, 12]]).astype(float)

    def held_out(strength):
        total = 0
        for cell in map(tuple, np.argwhere(counts)):
            rest = counts.copy()
            rest[cell] -= 1
            simpler = (rest.sum(axis=0) + 1 / 3) / (rest.sum() + 1)
            row = rest[cell[0]] + strength * simpler
            total += counts[cell] * np.log(row[cell[1]] / row.sum())
        return total

    floor = 3 * 0.1
    strength = shrinkage(FamilyCounts(counts, class_axis=0)).sum() - floor
    assert strength == approx(max(2.0 ** np.arange(-1, 13), key=held_out))


@pytest.mark.usefixtures("strategy")
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("share", [1, 0.4])
def test_the_blends_value_and_gradient(seed, share):
    rng, network, frame = mixed_problem(seed)
    weights = 0.5 + rng.random(len(frame))
    data, options = encode_table(network, frame, weights), FitOptions(objective=share)
    likelihood = Likelihood(data, node_statistics(data, 0, {}), options, (data.target,))
    blend = BlendedObjective(likelihood, data, options)
    tables = likelihood.blocks({node.name: node.table for node in network})
    value, gradient = value_and_gradient(blend, likelihood, tables, data)
    joint = Inference(network).log_likelihood(frame)
    features = Inference(network).log_likelihood(frame.assign(**{network.target: None}))
    assert value == approx(weights @ (joint - share * features))

    direction = tuple(rng.normal(size=table.shape) for table in tables)

    def moved(step):
        each = likelihood.each(tables, direction)
        return value_and_gradient(
            blend,
            likelihood,
            tuple(f.from_coordinates(f.to_coordinates(t) + step * d) for f, t, d in each),
            data,
        )[0]

    slope = sum((own * d).sum() for own, d in zip(gradient, direction, strict=True))
    assert slope == approx((moved(1e-6) - moved(-1e-6)) / 2e-6, rel=1e-5)


def test_conditional_naive_bayes_is_logistic_regression(votes):
    X = votes.dropna()[["crime", "mx-missile", "el-salvador-aid", "immigration"]]
    y = votes.party[X.index]
    ours = NaiveBayes(objective="conditional", smoothing=0, tol=1e-12).fit(X, y)
    theirs = LogisticRegression(C=1e12, tol=1e-10).fit(X == "y", y)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X == "y"), atol=1e-4)
    assert (np.diff(ours.trace_) >= 0).all()


@unconverged
def test_a_blend_trades_one_likelihood_for_the_other(votes):
    network = Network.from_edges(
        [("party", "H"), *(("H", n) for n in votes.columns[:8])], "party", {"H": 3}
    )
    network = network.replace(
        Node("party", states=["democrat", "republican"]),
        Node("crime", ["party"], states=["n", "y"], table=[[0.6, 0.4], [0.1, 0.9]], fixed=True),
    )
    joint, conditional = [], []
    for objective in ("joint", 0.9, "conditional"):
        fitted = fit_network(network, votes, objective=objective, smoothing=0.1).network
        assert fitted["crime"] == network["crime"]
        joint.append(Inference(fitted).log_likelihood(votes).sum())
        conditional.append(
            joint[-1] - Inference(fitted).log_likelihood(votes.assign(party=None)).sum()
        )
    assert joint == sorted(joint, reverse=True)
    assert conditional == sorted(conditional)
