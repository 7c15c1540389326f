"""Declaring linear Gaussian and noisy-OR nodes, interventions, labels, and their file formats."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pytest import approx
from scipy import stats

import bnclass
from bnclass import (
    BayesNetClassifier,
    DataError,
    DataWarning,
    FormatError,
    Inference,
    Network,
    NetworkError,
    Node,
    read_network,
    write_network,
)
from tests import oracle
from tests.hybrid_oracle import random_hybrid, with_noisy_nodes

SAMPLES = Path(__file__).parent / "samples"


@pytest.fixture
def network():
    return read_network(SAMPLES / "format-2.yaml")


def read(tmp_path, text, suffix="yaml"):
    (path := tmp_path / f"n.{suffix}").write_text(text)
    return read_network(path)


def test_the_sample_of_format_2(network):
    assert_allclose(network["fti"].table, [[5, 1, 0.5, 10], [2, 0.9, -1, 12]])
    assert_allclose(network["tired"].table, [[0.9, 0.1], [0.3, 0.7], [0.2, 0.8]])
    assert network["tired"].causes == {"status": {"ill": (0.3, 0.7)}, "flu": {"yes": (0.2, 0.8)}}
    tsh = network["tsh"]
    assert (tsh.transform, tsh.label, tsh.unit) == ("log", "Thyrotropin", "mU/L")
    assert network.features == ("tsh", "tt4", "fti", "income", "flu", "tired")
    both = Inference(network).query("tired", {"status": "ill", "flu": "yes"})
    assert both["no"] == approx(0.9 * 0.3 * 0.2)


def test_the_saved_model_of_format_2(network):
    model, rows = (
        bnclass.load(SAMPLES / "format-2.bnc"),
        Inference(network).sample(50, 0, hidden=False),
    )
    assert model.network_ == BayesNetClassifier.from_network(network).network_
    assert_allclose(model.predict_proba(rows)[:, ::-1], Inference(network).posterior(rows))


@pytest.mark.parametrize("seed", range(6))
def test_every_form_gives_the_network_back(seed, network, tmp_path):
    rng = np.random.default_rng(seed)
    for each in (
        network,
        random_hybrid(rng),
        with_noisy_nodes(rng, oracle.random_network(rng, 4))[0],
    ):
        write_network(each, tmp_path / "n.yaml")
        assert read_network(tmp_path / "n.yaml") == each
        assert pickle.loads(pickle.dumps(each)) == Network.from_networkx(each.graph) == each


@pytest.mark.parametrize(
    "node",
    [
        Node("x", ["Y"], kind="gaussian"),
        Node("x", ["Y"], states=2),
        Node("x", ["g"], kind="gaussian"),
        Node("h", ["Y"], kind="gaussian", hidden=True),
        Node("x", ["Y"], transform="log"),
        Node("x", ["Y"], kind="noisy-max", states=[1, 2]),
        Node("x", ["Y"], missing="informative"),
        Node("x", ["Y"], label="X"),
        Node("x", ["Y"], unit="kg"),
    ],
    ids=repr,
)
@pytest.mark.filterwarnings("ignore::bnclass.DataWarning")
def test_every_key_is_written_in_the_current_format(node, tmp_path):
    network = Network([Node("Y", states=2), Node("g", ["Y"], kind="gaussian"), node], "Y")
    write_network(network, tmp_path / "n.yaml")
    assert (tmp_path / "n.yaml").read_text().startswith("format: 4\n")
    rows = pd.DataFrame({"Y": [0, 1, 1], "g": [1.0, 2, 4], "x": [1, 2, 1]})
    bnclass.save(model := BayesNetClassifier(network).fit(rows, "Y"), tmp_path / "m")
    assert bnclass.load(tmp_path / "m").network_ == model.network_


BEFORE = "target: c\nnodes:\n  c: {states: [no, yes]}\n  g: {kind: gaussian}\n  x:\n"
NOISY, LINEAR = "parents: [c]|states: [no, yes]|", "kind: gaussian|parents: [g]|table:|"


@pytest.mark.parametrize(
    ("keys", "line", "message"),
    [
        ("kind: noisy-or|parents: [g]", 7, "make it logistic, ordinal or gaussian, or bin 'g'$"),
        ("kind: gaussian|transform: sqrt", 7, "the only transform is 'log'"),
        ("states: 2|transform: log", 7, "a categorical node has no transform"),
        ("missing: yes", 6, "missing can only be 'informative'"),
        ("states: 2|hidden: true|missing: informative", 8, "always missing"),
        ("label: [a]", 6, "label must be text"),
        (LINEAR + "  mean: 1|  sd: 1", 8, r"expected the form \{intercept: 0, slopes: \{g: 1\}"),
        (LINEAR + "  intercept: 1|  sd: 1|  slopes:|    h: 1", 12, "'h' is not expected"),
        (LINEAR + "  intercept: 1|  sd: 1|  slopes: {}", 11, "'g' is missing"),
        (LINEAR + "  intercept: 1|  sd: 1|  slopes: 2", 11, "expected slopes by name"),
        (LINEAR + "  intercept: 1|  sd: 0|  slopes: {g: 1}", 8, "an sd above 0"),
        ("kind: gaussian|table: {intercept: 0, slopes: {g: 1}, sd: 1}", 7, "no Gaussian parent"),
        (NOISY + "leak: [1, 0]", 5, "no effect for c = 'yes'"),
        (NOISY + "leak: 0.1", 8, "leak must be a probability for each state"),
        (NOISY + "causes: {c: {yes: [0, 1]}}|leak: [0.5, 0.1]", 9, "the leak is .* must sum to 1"),
        (NOISY + "causes:|  c:|    yes: [2, 1]", 10, "the effect of c=yes is"),
        (NOISY + "causes:|  c:|    yes: [1]", 10, "a number for each state"),
        (NOISY + "causes:|  c:|    no: [0, 1]", 10, "'no' is the first state of 'c'"),
        (NOISY + "causes:|  c:|    yess: [0, 1]", 10, "did you mean 'yes'"),
        (NOISY + "causes:|  g: {yes: [0, 1]}", 9, "'g' is not among its parents"),
        (NOISY + "causes: {c: [0, 1]}", 8, "causes must be an effect for each"),
        (NOISY + "kind: noisy-or|table: [[1, 0], [0, 1]]", 9, "leak and causes in place of"),
        (NOISY + "kind: categorical|leak: [1, 0]", 9, "a categorical node has no leak"),
        ("parents: [c]|leak: [1, 0]", 5, "add states"),
        ("parents: [c]|states: [yes, no]|kind: noisy-or", 7, "with 'no' first"),
        ("states: [no, yes]|causes: {c: {yes: [0, 1]}}", 7, r"add parents: \[c\]"),
        (NOISY + "causes:|  c:|    yes: 0.8", 10, "causes must be an effect for each"),
    ],
)
def test_a_bad_declaration_names_file_line_and_node(keys, line, message, tmp_path):
    with pytest.raises(NetworkError, match=rf"n\.yaml, line {line}: node 'x': .*{message}"):
        read(tmp_path, BEFORE + "".join(f"    {key}\n" for key in keys.split("|")))


def test_a_noisy_node_keeps_its_two_forms_in_step(network):
    tired = network["tired"]
    reordered = network.replace(tired.replace(parents=["flu", "status"]))["tired"]
    assert reordered.causes == tired.causes
    assert_allclose(reordered.table[1:], tired.table[:0:-1])
    assert network.replace(tired.replace(leak=[1, 0]))["tired"].table[0].tolist() == [1, 0]
    assert network.replace(tired.replace(table=np.full((3, 2), 0.5)))["tired"].leak == (0.5, 0.5)
    renamed = network.replace(network["flu"].replace(states=["well", "sick"]))
    assert renamed["tired"].causes["flu"] == {"sick": (0.2, 0.8)}
    with pytest.raises(NetworkError, match="differs from its leak and causes"):
        network.replace(tired.replace(table=np.full((3, 2), 0.5), leak=[1, 0]))


@pytest.mark.parametrize("suffix", ["bif", "net", "xmlbif"])
def test_other_formats_get_the_full_table(suffix, tmp_path):
    rng = np.random.default_rng(1)
    noisy, full = with_noisy_nodes(rng, oracle.random_network(rng, 6))
    with pytest.warns(DataWarning, match="noisy-or nodes, so these get their full tables"):
        write_network(noisy, tmp_path / f"n.{suffix}")
    for back in (
        read_network(tmp_path / f"n.{suffix}"),
        bnclass.from_pgmpy(bnclass.to_pgmpy(noisy)),
    ):
        for node in full:
            assert_allclose(back[node.name].table, node.table, atol=1e-12)


def test_a_full_table_that_is_too_large_is_refused(tmp_path):
    causes = [Node(f"c{i}", states=2, table=[0.5, 0.5]) for i in range(40)]
    node = Node(
        "x", [n.name for n in causes], states=2, kind="noisy-or", table=np.full((41, 2), 0.5)
    )
    with pytest.raises(NetworkError, match="BIF needs its full table, but 40 causes"):
        write_network(Network([*causes, node]), tmp_path / "n.bif")


HUGIN = """net {}
node A { states = ("a" "b"); }
continuous node X { label = "x"; }
continuous node Z { }
continuous node W { }
potential (A) { data = (0.3 0.7); }
potential (X | A) { data = ( normal (1, 4) %% A=a
   normal (-2.5e0, 0.25) ); }
potential (Z) { data = normal(0, 1); }
potential (W | Z A X) { data = (normal (%s) normal (X, 9)); }
"""


@pytest.mark.parametrize(
    "normal", ["1 + 2 * X - 0.5 * Z, 4", "1+2*X+-.5*Z,4", "-Z * 0.5 + X + X + 1, 4.0"]
)
def test_hugins_continuous_nodes(normal, tmp_path):
    network = read(tmp_path, HUGIN % normal, "net")
    assert_allclose(network["X"].table, [[1, 2], [-2.5, 0.5]])
    assert_allclose(network["W"].table, [[1, -0.5, 2, 2], [0, 0, 1, 3]])


def test_hugins_variance_of_zero_is_a_function(tmp_path):
    infer = Inference(read(tmp_path, HUGIN % "X + Z, 0", "net"))
    assert infer.moments("X", {"A": "a", "W": 3, "Z": 1}).tolist() == approx([2, 0])


@pytest.mark.parametrize(
    ("normal", "message"),
    [
        ("1 + X * Z, 1", "expected a sum"),
        ("1 2, 1", "expected a sum"),
        (", 1", "expected a sum"),
        ("2 * A, 1", "'A' is not a continuous parent"),
        ("exp(X), 1", "expected normal"),
        ("0, -1", "a variance cannot be -1"),
        ("0, 1) normal (0, 1", "expected 2 normal distributions, got 3"),
    ],
)
def test_hugin_formulas_that_are_not_linear_are_refused(normal, message, tmp_path):
    with pytest.raises(FormatError, match=f"line 10: node 'W': {message}"):
        read(tmp_path, HUGIN % normal, "net")


class TestDo:
    @pytest.mark.parametrize("seed", range(10))
    def test_it_is_the_truncated_factorisation(self, seed):
        rng = np.random.default_rng(seed)
        noisy, full = with_noisy_nodes(rng, oracle.random_network(rng, 5))
        name = rng.choice(full.names)
        others = (node for node in full if node.name != name)
        joint = np.prod(
            np.broadcast_arrays(
                *(oracle.spread(full, (*n.parents, n.name), n.table) for n in others),
                oracle.spread(full, [name], np.eye(full[name].width)[-1]),
            ),
            axis=0,
        )
        done = noisy.do({name: full.states(name)[-1]})
        assert_allclose(Inference(done).query(full.names), joint.ravel(), atol=1e-12)
        assert noisy[name].parents == full[name].parents

    @pytest.mark.parametrize("name", ["tt4", "tsh"])
    def test_a_number_moves_its_effects_and_not_its_causes(self, network, name):
        infer = Inference(network.do({name: "80"}))
        assert infer.moments(name).tolist() == approx([80, 0])
        assert infer.query("status", {name: 80}).tolist() == approx([0.9, 0.1])
        assert infer.sample(3, 0)[name].tolist() == approx([80] * 3)
        with pytest.raises(DataError, match="impossible"):
            infer.query("status", {name: 81})

    def test_the_effect_of_a_number(self, network):
        infer = Inference(network.do({"tt4": 80}))
        assert infer.moments("fti", {"status": "well"}).tolist() == approx([85, np.hypot(10, 0.5)])
        joint = [0.9, 0.1] * stats.norm.pdf(70, [85, 73], np.hypot([10, 12], [0.5, 1]))
        assert_allclose(infer.query("status", {"fti": 70}), joint / joint.sum())

    def test_values_are_matched_as_evidence_is(self):
        network = Network([Node("age", cuts=[18]), Node("ok", states=[False, True])])
        done = network.do({"age": 40, "ok": 1})
        assert [node.table.tolist() for node in done] == [[0, 1], [0, 1]]

    @pytest.mark.parametrize("values", [{"flu": "maybe"}, {"flu": None}, {"tsh": -1}, {"tt4": "x"}])
    def test_a_bad_value_is_refused(self, network, values):
        with pytest.raises(DataError, match=r"cannot be set to .*; expected"):
            network.do(values)


def test_labels_and_units_are_drawn_and_explained(network, run):
    write_network(network, "n.yaml")
    Path("row.csv").write_text("tsh,tt4,fti,income,flu,tired\n4.5,80,70,,no,yes\n")
    printed = run("explain n.yaml row.csv --plot why.svg").out
    for phrase in ("Thyrotropin = 4.5 mU/L", "income is missing"):
        assert phrase in printed
        assert phrase in Path("why.svg").read_text()
    assert "Hidden severity: mean " in printed
    run("draw n.yaml -o n.svg")
    assert "Thyrotropin (mU/L)" in Path("n.svg").read_text()


def test_the_commands(network, run):
    write_network(network, "n.yaml")
    assert run("query n.yaml tsh --do tsh=2").out.split()[:3] == ["mean", "2", "mU/L"]
    assert run("query n.yaml status --given income=?").out.split()[-1] == f"{0.05 / 0.14:.6f}"
    run("sample n.yaml -n 50 --given tired=yes --do flu=no -o rows.csv")
    assert set(pd.read_csv("rows.csv")[["tired", "flu"]].itertuples(index=False)) == {("yes", "no")}
    assert "cannot determine the origin" in run("check n.yaml").out
