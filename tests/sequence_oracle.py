"""Random dynamic networks, and answers by enumerating the unrolled joint. No engine is used."""

import numpy as np
import pandas as pd

from bnclass import Network, Node, SequenceClassifier

KEYS = {"sequence": "id", "time": "t"}


def random_table(rng, shape, zeros=0.0, sharpness=1.0):
    table = rng.random(shape) + 1e-3
    table = (table / table.max(axis=-1, keepdims=True)) ** sharpness
    table[(rng.random(shape) < zeros) & (table < 1)] = 0
    return table / table.sum(axis=-1, keepdims=True)


def random_dynamic(rng, **options):
    """Up to two static nodes and four others, of which some are hidden. Any can be the class."""
    n_static = int(rng.integers(3))
    names = [f"n{v}" for v in range(n_static + int(rng.integers(2, 5)))]
    sizes = dict(zip(names, rng.choice([1, 2, 2, 2, 2, 3], len(names)).tolist(), strict=True))
    target, visible = rng.choice(names, 2, replace=False)
    nodes = []
    for v, name in enumerate(names):
        own = rng.choice(names[:v], min(v, rng.integers(3)), replace=False).tolist() if v else []
        count = 0 if v < n_static else rng.integers(3)
        earlier = rng.choice(names[n_static:], count, replace=False).tolist()
        parents = rng.permutation([*own, *(f"previous({each})" for each in earlier)]).tolist()
        shape = [sizes[each.removeprefix("previous(").rstrip(")")] for each in [*parents, name]]
        first = [sizes[each] for each in [*parents, name] if each in sizes]
        nodes.append(
            Node(
                name,
                parents,
                states=sizes[name],
                table=random_table(rng, shape, **options),
                initial=random_table(rng, first, **options) if earlier else None,
                static=v < n_static,
                hidden=name not in (target, visible) and rng.random() < 0.3,
            )
        )
    return Network([nodes[v] for v in rng.permutation(len(nodes))], target)


def classifier(network, **options):
    return SequenceClassifier.from_network(network, **KEYS, **options)


def random_sequences(rng, network, n=4, steps=3):
    """Shuffled draws, with absent steps, short sequences and gaps. Statics may come late."""
    rows = classifier(network).sample(n, steps, rng)
    for node in (node for node in network if not node.hidden):
        rows[node.name] = rows[node.name].mask(rng.random(len(rows)) < rng.choice([0, 0.2, 0.6]))
    is_kept = (rng.random(len(rows)) < rng.choice([0.6, 1])) | (rows.t == 0)
    return rows[is_kept].sample(frac=1, random_state=int(rng.integers(99)))


def joint(network, n_steps, rows):
    """Return the axes, as (node, step), and P(all of them, the rows' values)."""
    axes = [(n.name, t) for n in network for t in range(1 if n.static else n_steps)]
    total = np.ones([network[name].width for name, _ in axes])

    def axis(name, step):
        if name.startswith("previous("):
            return axes.index((name[9:-1], step - 1))
        return axes.index((name, 0 if network[name].static else step))

    def times(table, places):
        return np.einsum(total, range(len(axes)), table, places, range(len(axes)))

    for name, step in axes:
        node = network[name]
        parents = [p for p in node.parents if step or not p.startswith("previous(")]
        table = node.table if len(parents) == len(node.parents) else node.initial
        total = times(table, [axis(each, step) for each in [*parents, name]])
    for _, row in rows.iterrows():
        for name in set(row.dropna().index) & set(network.names):
            total = times(np.eye(network[name].width)[int(row[name])], [axis(name, int(row.t))])
    return axes, total


def posterior(network, n_steps, rows, name, step):
    axes, total = joint(network, n_steps, rows)
    place = axes.index((name, 0 if network[name].static else step))
    marginal = np.einsum(total, range(len(axes)), [place])
    return marginal / marginal.sum()


def posteriors(network, rows, *, lookahead, name=None):
    """Return (row, state), in the order of the rows."""
    features = rows.drop(columns=network.target, errors="ignore")
    found = []
    for key, t in zip(rows.id, rows.t, strict=True):
        seen = features[(rows.id == key) & ((rows.t <= t) | lookahead)]
        found.append(posterior(network, seen.t.max() + 1, seen, name or network.target, t))
    return np.array(found)


def hmm(transitions, means, initial=None, **keys):
    """A chain `s` that emits a Gaussian of sd 1 for each column of `means` (state, column)."""
    size = len(transitions)
    initial = np.full(size, 1 / size) if initial is None else initial
    chain = Node("s", ["previous(s)"], states=size, initial=initial, table=transitions, **keys)
    leaves = [
        Node(f"x{i}", ["s"], kind="gaussian", table=np.column_stack([mean, np.ones(size)]))
        for i, mean in enumerate(np.transpose(means))
    ]
    return Network([chain, *leaves], "s")


def without_tables(network):
    return network.replace(*(node.replace(table=None, initial=None) for node in network))


def one_sequence(**columns):
    rows = pd.DataFrame(columns)
    return rows.assign(id=0, t=rows.get("t", np.arange(len(rows))))
