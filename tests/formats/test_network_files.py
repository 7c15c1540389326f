from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, strategies as st

import bnclass
from bnclass import BnclassError, Network, Node
from tests import oracle


@pytest.fixture
def read(tmp_path):
    def read_text(text, name="net.yaml"):
        (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return bnclass.read_network(tmp_path / name)

    return read_text


def test_format_1_still_opens():
    network = bnclass.read_network(Path(__file__).parent / "samples/format-1.yaml")
    assert (network.name, network.target) == ("pets", "animal")
    assert network["collar"] == Node("collar", ["animal"])
    assert network["mood"] == Node("mood", ["animal"], states=2, hidden=True)
    assert (network["noisy"].states, network["noisy"].fixed) == (("no", "yes"), True)
    assert network["noisy"].table[1, 0].tolist() == [0.5, 0.5]
    assert network["age"].states == ("<1", "1..8", ">=8")
    assert network["weight"].table.tolist() == [[4, 1], [20, 9]]
    assert network["note"].kind == "text"
    assert network["animal"].prior_weight == 20


def test_states_stay_as_typed(read):
    network = read("nodes:\n  no: {states: [no, null, 01, 1e3, 1.10, ~, 2020-01-01]}\n  bare:\n")
    assert network["no"].states == ("no", "null", "01", "1e3", "1.10", "~", "2020-01-01")
    assert network["bare"] == Node("bare")


def test_tables_may_be_lists_or_keyed_in_any_order(read):
    text = "nodes:\n  Y: {states: [a, b]}\n  X: {parents: [Y], states: [p, q], table: %s}"
    keyed = read(text % "{b: {q: 0.9, p: 0.1}, a: [1, 0]}")
    assert keyed == read(text % "[[1, 0], [0.1, 0.9]]")


texts = st.text(st.characters(codec="utf-8"), min_size=1, max_size=6) | st.sampled_from(
    ["no", "null", "~", "01", "1e3", "a: b", "x, y", "#", "<<", "*a", " ", "=", "x " * 100]
)


@given(st.lists(texts, min_size=3, max_size=3, unique=True), st.integers(0, 2**32))
def test_round_trip(tmp_path, words, seed):
    rng = np.random.default_rng(seed)
    table = rng.dirichlet([0.05, 1], 3)
    network = oracle.random_network(rng, zeros=0.2).replace(
        Node(words[0], states=words, table=rng.dirichlet([1] * 3), prior_weight=2.5),
        Node(words[1], words[:1], cuts=[rng.normal() * 1e-7], table=table, fixed=True),
        Node(words[2], kind="binned"),
        Node("a number", words[:1], kind="gaussian", table=rng.lognormal(0, 9, (3, 2))),
        Node("some text", words[:1], kind="text", states=["no", "10"], table=table),
    )
    network = Network(network, words[0], name=words[1])
    bnclass.write_network(network, tmp_path / "net.yaml")
    assert bnclass.read_network(tmp_path / "net.yaml") == network


START = "nodes:\n  Y: {states: [a, b]}\n  X:\n    parents: [Y]\n    states: 2\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("nodes:\n  A: {parents: [B]}\n  B: {parents: [A]}", "line 2: node 'A'.*cycle"),
        ("nodes:\n  A: {}\n  B:\n    parents: [C]", "line 4: node 'B': unknown parent 'C'"),
        ("nodes:\n  A: {}\n  A: {}", "line 3: duplicate node 'A', first on line 2"),
        ("nodes:\n  A: {parents: Y}", "line 2: node 'A': parents must be a list.*'Y'"),
        ("nodes:\n  A: [x]", "line 2: node 'A': expected keys"),
        (START + "    states: 3", "line 6: node 'X': duplicate key 'states'"),
        (START + "    hiden: true", "line 6: node 'X': unknown key 'hiden'; did you mean 'hidden'"),
        (START + "    hidden: maybe", "line 6: node 'X': hidden must be true or false"),
        (START + "    table:\n      a: [1, 0]\n      b: [.3, .3]", "line 8: node 'X'.*Y=b.*0.6"),
        (START + "    table:\n      a: [1, 0]\n      c: [1, 0]", "line 8: node 'X'.*'c' is not"),
        (START + "    table:\n      a: [1, 0]", "line 6: node 'X'.*'b' is missing"),
        (START + "    table:\n      a: [1, x]\n      b: [1, 0]", "line 7: node 'X'.*got 'x'"),
        (
            START + "    table:\n      a: [0,5, 0,5]\n      b: [1, 0]",
            "line 7: node 'X'.*each state",
        ),
        (START + "    table: [0.5, 0.5]", "line 6: node 'X'.*nested entry"),
        (START + "target: Z", "line 6: the target 'Z' is not a node"),
        ("node:\n  A: {}", "line 1: unknown key 'node'; did you mean 'nodes'"),
        ("format: 5\nnovelty: x", "line 1: this file has format 5.*upgrade"),
        ("nodes:\n  A: &a {}\n  B: *a", "line 3: the alias"),
        ("nodes: " + "[" * 100_000, "line 1: the nesting is deeper"),
        ("nodes:\n\tA: {}", "line 2: this is not valid YAML"),
        (START + "---\n" + START, "line 6: a second document"),
        ("nodes:\n  x: {kind: gaussian, table: {mean: 1, sd: 0}}", "line 2: node 'x'.*sd above 0"),
        ("nodes:\n  x: {kind: gaussian, table: {mean: 1, var: 2}}", "line 2: node 'x'.*'var'"),
        ("nodes:\n  x: {kind: text}\n  z: {parents: [x]}", "line 3: node 'z'.*no children"),
        ("", "expected a network"),
        (b"nodes: {caf\xe9: {}}", "not UTF-8"),
    ],
    ids=lambda value: repr(value)[-40:],
)
def test_errors_name_file_line_and_node(read, text, message):
    with pytest.raises(BnclassError, match=rf"net\.yaml.*{message}"):
        read(text)


@pytest.mark.parametrize("null", ["null", "~", "", "NULL"])
def test_a_null_value_is_a_key_left_out(read, null):
    keys = ("parents", "states", "table", "kind", "cuts", "hidden", "fixed", "prior_weight")
    text = f"name: {null}\ntarget: {null}\nnodes:\n  A:\n"
    assert read(text + "".join(f"    {key}: {null}\n" for key in keys)) == Network([Node("A")])


def test_null_can_still_be_a_name(read):
    network = read("name: 'null'\ntarget: null\nnodes:\n  null: {states: [null, ~]}")
    assert network == Network([Node("null", states=["null", "~"])], "null", "null")
    assert {type(text) for text in (network.target, *network.states("null"))} == {str}


def test_unknown_extension(read):
    with pytest.raises(bnclass.FormatError, match=r"\.yaml"):
        read("", "net.txt")
