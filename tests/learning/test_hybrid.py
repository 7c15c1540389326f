"""Fitting linear Gaussian and noisy-OR nodes, against least squares, scikit-learn and the truth."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pytest import approx
from scipy import stats
from sklearn.decomposition import FactorAnalysis
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold, cross_val_predict

import bnclass
from bnclass import TAN, BayesNetClassifier, Inference, NaiveBayes, Network, Node, fit_network
from bnclass.learning.fit_options import FitOptions
from bnclass.learning.parameters.discriminative import BlendedObjective, value_and_gradient
from bnclass.learning.parameters.likelihood import Likelihood
from bnclass.learning.parameters.statistics import node_statistics
from tests.hybrid_oracle import Mixture, random_hybrid, with_gaps, with_noisy_nodes
from tests.oracle import ROOT, encode_table


def gaussian(name, parents=(), table=None, **keys):
    return Node(name, parents, kind="gaussian", table=table, **keys)


def unfitted(network):
    return network.replace(*(node.replace(table=None) for node in network if not node.fixed))


def fully_connected(names, target="Y"):
    return Network(
        [Node(target), *(gaussian(n, [target, *names[:i]]) for i, n in enumerate(names))], target
    )


THYROID = Network(
    [
        Node("Y", states=["well", "ill"], table=[0.7, 0.3]),
        gaussian("tsh", ["Y"], [[0.3, 0.5], [2, 0.8]], transform="log"),
        gaussian("t4", ["tsh", "Y"], [[110, -8, 20], [90, -15, 12]]),
        gaussian("fti", ["t4", "tsh"], [5, 0.9, 3, 8]),
    ],
    "Y",
)
FLU = Network(
    [
        Node("flu", states=["no", "yes"], table=[0.7, 0.3]),
        Node("cold", states=["none", "mild", "bad"], table=[0.5, 0.3, 0.2]),
        Node(
            "fever",
            ["cold", "flu"],
            states=["none", "low", "high"],
            leak=[0.9, 0.08, 0.02],
            causes={
                "flu": {"yes": [0.1, 0.3, 0.6]},
                "cold": {"mild": [0.7, 0.3, 0], "bad": [0.3, 0.5, 0.2]},
            },
        ),
    ],
    "flu",
)


@pytest.fixture
def wine():
    return pd.read_csv(ROOT / "datasets/wine.csv").rename(columns={"cultivar": "Y"})


def assert_same_tables(one, other, **tolerance):
    for node in one:
        assert node.parents == other[node.name].parents
        assert_allclose(node.table, other[node.name].table, **tolerance)


def test_counting_is_least_squares():
    rows = Inference(THYROID).sample(300, 0)
    fit = fit_network(unfitted(THYROID), rows, smoothing=0)
    design = np.column_stack([np.ones(300), rows.t4, np.log(rows.tsh)])
    solution, (squares,), *_ = np.linalg.lstsq(design, rows.fti)
    assert_allclose(fit.network["fti"].table, [*solution, np.sqrt(squares / 300)])
    assert fit.trace == approx((Inference(fit.network).log_likelihood(rows).sum(),))
    assert fit.network.n_parameters == 1 + 4 + 6 + 4


def test_a_full_network_is_quadratic_discriminant_analysis(wine):
    X = wine.drop(columns="Y").iloc[:, :6]
    model = BayesNetClassifier(fully_connected(list(X)), smoothing=0).fit(X, wine.Y)
    joint = [
        np.log(len(x) / len(X)) + stats.multivariate_normal.logpdf(X, x.mean(), x.cov(ddof=0))
        for _, x in X.groupby(wine.Y)
    ]
    assert_allclose(model.predict_joint_log_proba(X), np.transpose(joint), rtol=1e-8)
    assert_allclose(
        model.predict_proba(X),
        QuadraticDiscriminantAnalysis().fit(X, wine.Y).predict_proba(X),
        atol=0.05,
    )


@pytest.mark.parametrize("truth", [THYROID, FLU], ids=["linear", "noisy"])
def test_em_recovers_the_truth_from_incomplete_rows(truth):
    rows = with_gaps(np.random.default_rng(0), Inference(truth).sample(40_000, 0), [0.25])
    fit = fit_network(unfitted(truth), rows, smoothing=0, tol=1e-8)
    assert_same_tables(truth, fit.network, rtol=0.08, atol=0.02)
    assert (np.diff(fit.trace) > -1e-6).all()
    assert fit.trace[-1] == approx(Inference(fit.network).log_likelihood(rows).sum())


@pytest.mark.parametrize("seed", range(8))
def test_the_gradient_equals_finite_differences(seed):
    """It is made of EM's expected statistics, so this tests those too."""
    rng = np.random.default_rng(seed)
    network = random_hybrid(rng)
    discrete = Network([node for node in network if node.is_discrete], network.target)
    network = network.replace(*with_noisy_nodes(rng, discrete)[0]) if seed % 2 else network
    data = encode_table(network, with_gaps(rng, Inference(network).sample(40, 0, hidden=False)))
    options = FitOptions(objective=0.4)
    likelihood = Likelihood(data, node_statistics(data, 1.0, {}), options, (data.target,))
    objective = BlendedObjective(likelihood, data, options)
    tables = likelihood.blocks({node.name: node.table for node in network})
    point = [d.to_coordinates(d.without_zeros(t)) for d, t in likelihood.each(tables)]
    direction = [rng.normal(size=x.shape) for x in point]

    def at(step):
        moved = (d.from_coordinates(x + step * v) for d, x, v in likelihood.each(point, direction))
        return value_and_gradient(objective, likelihood, tuple(moved), data)

    slope = sum((g * v).sum() for g, v in zip(at(0)[1], direction, strict=True))
    assert (at(1e-6)[0] - at(-1e-6)[0]) / 2e-6 == approx(slope, rel=1e-5)


def factor_model(names, n_factors, parents=()):
    factors = [gaussian(f"f{k}", (), [0, 1], hidden=True, fixed=True) for k in range(n_factors)]
    return [*factors, *(gaussian(n, [*parents, *(f.name for f in factors)]) for n in names)]


@pytest.mark.parametrize("n_factors", [1, 3])
def test_factor_analysis_reaches_scikit_learn(wine, n_factors):
    X = wine.drop(columns="Y")
    theirs = FactorAnalysis(n_factors, tol=1e-6, svd_method="lapack", max_iter=10_000).fit(
        X / X.std()
    )
    ours = fit_network(Network(factor_model(X, n_factors)), X).network
    expected = theirs.score(X / X.std()) - np.log(X.std()).sum()
    assert Inference(ours).log_likelihood(X).mean() == approx(expected, abs=1e-3)


def test_a_mixture_of_factor_analysers_finds_crossing_lines():
    rng = np.random.default_rng(0)
    line, along = rng.integers(2, size=600), rng.normal(size=(600, 1))
    X = pd.DataFrame(
        along * np.array([[3, 3, 3, 3], [3, -3, 3, -3]])[line] + rng.normal(0, 0.3, (600, 4))
    ).add_prefix("x")
    network = Network([Node("H", states=2, hidden=True), *factor_model(X, 1, ["H"])])
    fitted = fit_network(network, with_gaps(rng, X, [0.1])).network
    agreement = (Inference(fitted).posterior(X, "H").to_numpy().argmax(axis=1) == line).mean()
    assert max(agreement, 1 - agreement) > 0.92


def test_zero_slopes_are_no_trap_for_em(wine):
    X = wine[["flavanoids", "total_phenols", "proanthocyanins"]]
    flat = [gaussian("f", hidden=True), *(gaussian(name, ["f"], [2, 0, 1]) for name in X)]
    found = Inference(fit_network(Network(flat), X).network).log_likelihood(X).mean()
    assert found == approx(
        stats.multivariate_normal.logpdf(X, X.mean(), X.cov(ddof=0)).mean(), abs=2e-3
    )


@pytest.mark.parametrize("smoothing", [0, 1, "auto"])
@pytest.mark.parametrize("rate", [0, 0.2])
@pytest.mark.filterwarnings("ignore::bnclass.ConvergenceWarning")
def test_collinear_and_constant_columns_and_tiny_classes(wine, smoothing, rate):
    X = wine.iloc[:, :3].drop(columns="Y", errors="ignore")
    X = X.assign(twice=2e6 * X.iloc[:, 0], one=1.0, total=X.sum(axis=1), empty=np.nan)
    X, y = with_gaps(np.random.default_rng(0), X, [rate]), wine.Y.astype(str)
    y.iloc[[0, 70, 71]] = ["single", "pair", "pair"]
    model = BayesNetClassifier(fully_connected(list(X)), smoothing=smoothing, max_iter=30).fit(X, y)
    assert np.isfinite(model.predict_log_proba(X)).all()
    assert model.score(X, y) > 0.7


def test_the_prior_keeps_a_tiny_class_from_being_a_point(wine):
    X, rows = wine.drop(columns="Y"), wine.groupby("Y").head(8).index
    model = BayesNetClassifier(fully_connected(list(X)))
    unsmoothed = model.set_params(smoothing=0).fit(X.loc[rows], wine.Y[rows]).score(X, wine.Y)
    assert model.set_params(smoothing=1).fit(X.loc[rows], wine.Y[rows]).score(X, wine.Y) > max(
        unsmoothed, 0.8
    )


def test_units_do_not_matter():
    rows = with_gaps(np.random.default_rng(0), Inference(THYROID).sample(300, 0), [0.2])
    other = rows.assign(t4=rows.t4 * 1e-9, fti=rows.fti * 1e3 + 1e12, tsh=rows.tsh * 1000)
    found = [
        BayesNetClassifier(unfitted(THYROID)).fit(x, "Y").predict_proba(x) for x in (rows, other)
    ]
    assert_allclose(*found, atol=1e-5)


@pytest.mark.parametrize("truth", [THYROID, FLU], ids=["linear", "noisy"])
class TestEveryWayToFit:
    def rows(self, truth):
        return with_gaps(np.random.default_rng(0), Inference(truth).sample(600, 0), [0.15])

    def test_chunks_dask_and_weights(self, truth, tmp_path):
        rows, network = self.rows(truth), unfitted(truth)
        expected = fit_network(network, rows, tol=1e-4).network
        rows.to_csv(tmp_path / "t.csv", index=False)
        for table in (
            bnclass.DataFile(tmp_path / "t.csv", chunk_rows=170),
            dd.from_pandas(rows, 3),
        ):
            assert_same_tables(expected, fit_network(network, table, tol=1e-4).network, rtol=1e-7)
        weighted = fit_network(network, rows, sample_weight=np.arange(600) % 3, tol=1e-4).network
        repeated = fit_network(
            network, rows.loc[rows.index.repeat(rows.index % 3)], tol=1e-4
        ).network
        assert_same_tables(weighted, repeated, rtol=1e-7)

    def test_partial_fit_goes_on_after_saving(self, truth, tmp_path):
        rows, model = self.rows(truth), BayesNetClassifier(unfitted(truth))
        for start in (0, 200, 400):
            bnclass.save(model.partial_fit(rows[start : start + 200], truth.target), tmp_path / "m")
            model = bnclass.load(tmp_path / "m")
        whole = BayesNetClassifier(unfitted(truth)).fit(rows, truth.target)
        assert_allclose(model.predict_proba(rows), whole.predict_proba(rows), atol=0.05)

    def test_a_conditional_objective_raises_the_conditional_likelihood(self, truth):
        rows = self.rows(truth).dropna(subset=truth.target)
        labels = rows[truth.target].astype(str)

        def conditional(objective):
            model = BayesNetClassifier(
                unfitted(truth), objective=objective, smoothing=1e-3, tol=1e-4
            ).fit(rows, labels)
            return model.predict_log_proba(rows)[labels.to_numpy()[:, None] == model.classes_].sum()

        assert conditional("conditional") > conditional("joint") + 0.01

    def test_prior_weight_pulls_toward_the_experts_table(self, truth):
        other = Inference(fit_network(unfitted(truth), self.rows(truth)[:40]).network).sample(
            200, 0
        )
        sure = truth.replace(*(node.replace(prior_weight=1e8) for node in truth))
        assert_same_tables(truth, fit_network(sure, other).network, rtol=1e-3, atol=1e-3)

    def test_hill_climbing_keeps_the_node(self, truth):
        found = bnclass.LearnedNetwork(unfitted(truth)).fit(self.rows(truth), truth.target).network_
        assert found.nodes[-1].parents == truth.nodes[-1].parents


def test_a_noisy_max_is_fitted_to_the_maximum_of_its_likelihood():
    rows = Inference(FLU).sample(500, 0)
    fitted = fit_network(unfitted(FLU), rows, smoothing=0, tol=1e-12, max_iter=2000).network
    best, node, rng = (
        Inference(fitted).log_likelihood(rows).sum(),
        fitted["fever"],
        np.random.default_rng(0),
    )
    for _ in range(10):
        nearby = node.replace(table=0.99 * node.table + 0.01 * rng.dirichlet([1] * 3, 4))
        assert Inference(fitted.replace(nearby)).log_likelihood(rows).sum() < best


def test_learned_states_of_noisy_or_begin_with_absent():
    rows = Inference(FLU).sample(200, 0).astype(str)
    network = Network([Node("flu"), Node("cold"), Node("fever", ["cold", "flu"], kind="noisy-or")])
    fitted = fit_network(network, rows).network
    assert all(fitted.states(name)[0] == FLU.states(name)[0] for name in fitted.names)
    assert fitted.states("fever") == FLU.states("fever")


def test_the_example_beats_gaussian_naive_bayes(penguins):
    network, folds = (
        bnclass.read_network(ROOT / "models/penguins.yaml"),
        StratifiedKFold(shuffle=True, random_state=0),
    )
    ours, naive = (
        cross_val_predict(
            model,
            penguins[list(network.features)],
            penguins.species,
            cv=folds,
            method="predict_proba",
        )
        for model in (BayesNetClassifier(network), NaiveBayes(gaussian=True))
    )
    losses = [log_loss(penguins.species, each) for each in (ours, naive)]
    right = [
        (each.argmax(axis=1) == penguins.species.factorize(sort=True)[0]).mean()
        for each in (ours, naive)
    ]
    assert (losses, right) == (approx([0.02, 0.11], abs=0.01), approx([0.99, 0.97], abs=0.006))


class TestGaussianTan:
    def test_it_finds_the_tree_and_beats_naive_bayes(self):
        parents = {"b": "a", "c": "b", "d": "b", "e": "d"}
        nodes = [
            gaussian(n, ["Y", p], [[0, 0.9, 0.5], [0.3, -0.8, 0.6]]) for n, p in parents.items()
        ]
        root = gaussian("a", ["Y"], [[0, 1], [0.2, 1]])
        truth = Network(
            [Node("Y", states=2, table=[0.5, 0.5]), root, *nodes, gaussian("z", (), [0, 1])], "Y"
        )
        rows = with_gaps(np.random.default_rng(0), Inference(truth).sample(2000, 0), [0.1])
        model = TAN(criterion="bic", gaussian=True).fit(rows, "Y")
        assert {n.name: n.parents[1] for n in model.network_ if len(n.parents) > 1} == parents
        assert (
            model.score(rows, "Y") > NaiveBayes(gaussian=True).fit(rows, "Y").score(rows, "Y") + 0.2
        )
        assert TAN(gaussian=True, root="e").fit(rows, "Y").network_["b"].parents == ("Y", "d")

    def test_partial_fit_follows_the_tree_as_it_changes(self, wine):
        rows, model, trees = wine.sample(frac=1, random_state=0), TAN(gaussian=True), set()
        for start in range(0, len(rows), 30):
            trees.add(
                model.partial_fit(rows[start : start + 30], "Y").network_.graph.edges.__repr__()
            )
        assert len(trees) > 2
        assert_same_tables(TAN(gaussian=True).fit(rows, "Y").network_, model.network_, rtol=1e-7)


class TestReasons:
    model = BayesNetClassifier.from_network(THYROID)

    def test_value_of_information_equals_a_fine_sum(self):
        row, oracle = {"tsh": np.nan, "t4": np.nan, "fti": 85.0}, Mixture(THYROID)
        found = self.model.value_of_information(pd.DataFrame([row, row | {"t4": 70}]))
        for name, grid in (
            ("t4", np.linspace(20, 150, 200)),
            ("tsh", np.geomspace(0.02, 900, 200)),
        ):
            joint = (
                np.exp([oracle.given(row | {name: x})[0] for x in grid])
                * np.gradient(grid)[:, None]
            )
            joint /= joint.sum()
            bits = stats.entropy(joint.ravel(), np.outer(joint.sum(1), joint.sum(0)).ravel(), 2)
            assert found[name][0] == approx(bits, abs=1e-4)
        assert (found.t4[1], found.fti[0]) == (0, 0)

    def test_explain_has_the_moments_of_a_hidden_gaussian(self):
        network = THYROID.replace(THYROID["t4"].replace(hidden=True))
        row = {"tsh": 3.0, "fti": 85.0}
        why = BayesNetClassifier.from_network(network).explain(pd.DataFrame([row]), "ill")
        assert why.hidden["t4"].iloc[0].tolist() == approx(Mixture(network).moments("t4", row))
        well, ill = Mixture(network).posterior("Y", row)
        assert why.baseline[0] + why.contributions.sum(axis=None) == approx(np.log(ill / well))
