"""Random hybrid networks, and answers by enumeration over scipy's multivariate normal."""

from itertools import product

import numpy as np
import pandas as pd
from scipy import special, stats

from bnclass import Network, Node
from tests.oracle import random_network


def random_hybrid(rng, n_gaussians=None, n_discrete=None, logs=0.2):
    """Gaussian nodes g0, g1, ... under a discrete network. Some are hidden, and some logged."""
    base = random_network(rng, n_discrete or int(rng.integers(2, 5)))
    nodes = list(base)
    for i in range(n_gaussians or rng.integers(2, 8)):
        discrete = rng.choice(base.names, rng.integers(3), replace=False).tolist()
        linear = [f"g{j}" for j in rng.choice(i, min(i, rng.integers(4)), replace=False)]
        parents = rng.permutation(discrete + linear).tolist()
        shape = [len(base.states(name)) for name in parents if name in base]
        table = rng.normal(0, 0.7, (*shape, len(linear) + 2))
        table[..., -1] = rng.uniform(0.3, 1.2, shape)
        hidden = i > 0 and rng.random() < 0.25
        transform = "log" if rng.random() < logs else None
        keys = {"table": table, "hidden": hidden, "transform": transform}
        nodes.append(Node(f"g{i}", parents, kind="gaussian", **keys))
    return Network([nodes[i] for i in rng.permutation(len(nodes))], base.target)


def with_gaps(rng, frame, rates=(0, 0.2, 0.6)):
    return frame.mask(rng.random(frame.shape) < rng.choice(rates, frame.shape[1]))


def table_entry(network, node, setting):
    return node.table[tuple(setting[name] for name in node.parents if name in setting)]


class Mixture:
    """The joint distribution: one multivariate normal for each setting of all discrete nodes."""

    def __init__(self, network):
        self.network = network
        self.discrete = [node.name for node in network if node.is_discrete]
        self.numbers = [node.name for node in network if not node.is_discrete]
        self.logged = np.array([network[name].transform == "log" for name in self.numbers])
        self.settings = list(product(*(range(network[name].width) for name in self.discrete)))
        parts = [self.component(dict(zip(self.discrete, s, strict=True))) for s in self.settings]
        self.log_weights, self.means, self.covariances = map(np.array, zip(*parts, strict=True))

    def component(self, setting):
        network, size = self.network, len(self.numbers)
        weight = np.prod([table_entry(network, network[n], setting)[setting[n]] for n in setting])
        slopes, intercepts, sds = np.zeros((size, size)), np.zeros(size), np.zeros(size)
        for i, name in enumerate(self.numbers):
            intercepts[i], *row, sds[i] = table_entry(network, network[name], setting)
            slopes[
                i, [self.numbers.index(p) for p in network[name].parents if p not in setting]
            ] = row
        spread = np.linalg.inv(np.eye(size) - slopes)
        with np.errstate(divide="ignore"):
            return np.log(weight), spread @ intercepts, (spread * sds**2) @ spread.T

    def given(self, row):
        """Each component's log P(setting, row), and its posterior on the normal scale."""
        x = np.array([row.get(name, np.nan) for name in self.numbers], float)
        x[self.logged] = np.log(x[self.logged])
        seen, logs = ~np.isnan(x), self.log_weights - np.nansum(x[self.logged])
        for place, name in enumerate(self.discrete):
            if not pd.isna(row.get(name)):
                code = self.network.states(name).index(row[name])
                logs = np.where(np.array(self.settings)[:, place] == code, logs, -np.inf)
        means, covariances = self.means.copy(), self.covariances.copy()
        for k in np.flatnonzero(logs > -np.inf) if seen.any() else ():
            mean, covariance = self.means[k], self.covariances[k]
            among = covariance[np.ix_(seen, seen)]
            logs[k] += stats.multivariate_normal.logpdf(x[seen], mean[seen], among)
            gain = np.linalg.solve(among, covariance[seen]).T
            means[k] = mean + gain @ (x[seen] - mean[seen])
            covariances[k] = covariance - gain @ covariance[seen]
        return logs, means, covariances

    def log_likelihood(self, row):
        return special.logsumexp(self.given(row)[0])

    def posterior(self, name, row):
        codes = np.array(self.settings)[:, self.discrete.index(name)]
        return np.bincount(codes, special.softmax(self.given(row)[0]))

    def moments(self, name, row):
        if not pd.isna(row.get(name)):
            return row[name], 0
        (logs, means, covariances), i = self.given(row), self.numbers.index(name)
        mean, variance, weights = means[:, i], covariances[:, i, i], special.softmax(logs)
        if self.logged[i]:
            mean, variance = stats.lognorm.stats(np.sqrt(variance), scale=np.exp(mean))
        overall = weights @ mean
        return overall, np.sqrt(weights @ (variance + (mean - overall) ** 2))


def with_noisy_nodes(rng, network):
    """Make some nodes noisy-MAX. Return that network, and one with their full tables."""
    noisy, full = [], []
    for node in network:
        if node.parents and rng.random() < 0.3:
            continue
        leak = rng.dirichlet([1] * node.width) if rng.random() < 0.8 else np.eye(node.width)[0]
        causes = {
            parent: {state: rng.dirichlet([1] * node.width) for state in network.states(parent)[1:]}
            for parent in node.parents
        }
        noisy.append(node.replace(kind="noisy-or", table=None, leak=leak, causes=causes))
        table = np.zeros(node.table.shape)
        for setting in np.ndindex(table.shape[:-1]):
            present = (
                (p, network.states(p)[i]) for p, i in zip(node.parents, setting, strict=True) if i
            )
            effects = [leak, *(causes[parent][state] for parent, state in present)]
            for outcome in product(range(node.width), repeat=len(effects)):
                table[setting][max(outcome)] += np.prod([*map(np.take, effects, outcome)])
        full.append(node.replace(table=table))
    return network.replace(*noisy), network.replace(*full)
