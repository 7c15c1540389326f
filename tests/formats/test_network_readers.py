"""BIF, XMLBIF, Hugin NET and XDSL, as other tools and people write them."""

import gzip
import itertools
import time
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st
from numpy.testing import assert_allclose
from pytest import approx

import bnclass
from bnclass import BnclassError, DataWarning, Inference
from tests.damage import damaged

BIF = """network "a probability test" { }
variable Y { type discrete [ 3 ] { u, v, w }; property note = "a variable }"; }  // the class
variable A { /* two
  states */ type discrete [ 2 ] { on, off };
}
probability ( Y ) { table 0.333, 0.333, 0.333; }
probability ( A | Y ) {
  (w) 0.9, 0.1;
  (u) 0.2, 0.8;
  (v) 0.4, 0.6;
}"""
XMLBIF = """<BIF VERSION="0.3"><NETWORK><NAME>n</NAME>
<VARIABLE><NAME> Y </NAME><OUTCOME>u</OUTCOME><OUTCOME>v</OUTCOME></VARIABLE>
<VARIABLE><NAME>X</NAME><OUTCOME>p</OUTCOME><OUTCOME>q</OUTCOME><OUTCOME>r r</OUTCOME></VARIABLE>
<DEFINITION><FOR>Y</FOR><TABLE>.5 .5</TABLE></DEFINITION>
<DEFINITION><FOR>X</FOR><GIVEN>Y</GIVEN><TABLE>.7 .2 .1 .1 .3 .6</TABLE></DEFINITION>
</NETWORK></BIF>"""
NET = """net { } % node Z { }
discrete node Y { label = "a \\"node\\" {Y}; 5%"; states = ("u" "v"); }
node X { states = ("p" "q" "r r"); }
potential (Y) { data = (0.5 0.5); }
potential (X | Y) { data = ((0.7 0.2 0.1) % Y=u
  (0.1 0.3 0.6)); }"""
XDSL = """<smile id="n"><nodes>
<cpt id="A"><state id="a"/><state id="b"/><state id="c"/>
  <probabilities>.2 .3 .5</probabilities></cpt>
<cpt id="B"><state id="no"/><state id="yes"/><probabilities>.4 .6</probabilities></cpt>
<deterministic id="D"><state id="t"/><state id="f"/><parents>A B</parents>
  <resultingstates>t f f f t t</resultingstates></deterministic>
<noisymax id="N"><state id="severe"/><state id="mild"/><state id="absent"/>
  <parents>A B</parents><strengths>2 0 1 1 0</strengths>
  <parameters>.5 .3 .2  .1 .3 .6  0 0 1  .2 .4 .4  0 0 1  .01 .09 .9</parameters></noisymax>
</nodes></smile>"""
SAMPLES = {"bif": BIF, "xmlbif": XMLBIF, "net": NET, "xdsl": XDSL}


@pytest.fixture
def read(tmp_path):
    def read_content(content, extension):
        path = tmp_path / f"n.{extension}"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return bnclass.read_network(path)

    return read_content


ROWS = "(w) 0.9, 0.1;\n  (u) 0.2, 0.8;\n  (v) 0.4, 0.6;"
SAME_BIF = {
    "rows": BIF,
    "windows": "\ufeff" + BIF.replace("\n", " \r\n"),
    "old mac": BIF.replace("\n", "\r"),
    "latin-1 comment": BIF.replace("class", "cat\xe9gorie").encode("latin-1"),
    "default first": BIF.replace("(w)", "default"),
    "default last": BIF.replace("(v)", "default"),
    "default alone": BIF.replace("table", "default"),
    "whole table": BIF.replace(ROWS, "table .2 .4 .9 .8 .6 .1;"),
    "no bar or commas": BIF.replace("|", "").replace(",", ""),
    "quotes": BIF.replace("A | Y", '"A" "Y"').replace("u, v, w", '"u" "v" "w"'),
    "letter case": BIF.replace("A | Y", "a|y"),
    "properties": BIF.replace("(u)", 'property size = (5", 2); (u)'),
}


@pytest.mark.parametrize("name", SAME_BIF)
def test_bif_in_every_style(read, name):
    answer = Inference(read(SAME_BIF[name], "BIF")).query("Y", {"A": "on"})
    assert answer.to_dict() == approx({"u": 2 / 15, "v": 4 / 15, "w": 9 / 15})


def test_gzip(read):
    assert read(gzip.compress(BIF.encode()), "bif.gz") == read(BIF, "bif")


@pytest.mark.parametrize("name", ["defaulted", "table1", "variable", "Leaf.Width", "my node"])
@pytest.mark.parametrize(
    "states",
    [
        ("(5,9]", "(9,Inf]"),
        ("[0,5)", "[5,9)"),
        ("[0;5[", "[5;9)"),
        ("thin (dry)", "thick (wet, cold)"),
        ('"very high"', '"low; or (none, {0}) // |"'),
        ("very high", "default"),
        ("<5", "12+"),
    ],
)
def test_bif_names_and_states(read, name, states):
    rows = [f"({a}, {b}) {i / 4} {1 - i / 4};" for i, (a, b) in enumerate(pairs(states))]
    listed = f"{{ type discrete [2] {{ {', '.join(states)} }}; }}"
    text = f"""variable {name} {listed} variable B {listed} variable C {listed}
        probability ({name}) {{ table .5 .5; }} probability (B) {{ table .5 .5; }}
        probability (C | {name}, B) {{ {" ".join(reversed(rows))} }}"""
    node = read(text, "bif")["C"]
    assert (node.parents, node.states) == ((name, "B"), tuple(s.strip('"') for s in states))
    assert node.table[..., 0].tolist() == [[0, 0.25], [0.5, 0.75]]


def pairs(states):
    return itertools.product(states, repeat=2)


@pytest.mark.parametrize(
    ("text", "extension"),
    [
        (XMLBIF, "xmlbif"),
        (XMLBIF.replace("<NAME>n</NAME>", ""), "xml"),
        (XMLBIF.replace("<BIF", '\n<?xml version="1.0"?><BIF xmlns="urn:bif"'), "bifxml"),
        (NET, "net"),
        (NET.replace("net { }", "class C { inputs = (); size = (8 4);") + "} % class C", "net"),
    ],
    ids=["xmlbif", "no name", "namespace", "net", "class"],
)
def test_axes_and_states_with_spaces(read, text, extension):
    assert Inference(read(text, extension)).query("Y", {"X": "r r"})["v"] == approx(6 / 7)


@pytest.mark.parametrize(
    ("declared", "actual", "state"),
    [
        ("ISO-8859-1", "latin-1", "élevé"),
        ("windows-1252", "cp1252", "5 €"),
        ("Shift_JIS", "shift_jis", "高い"),
        ("UTF-16", "utf-16", "élevé"),
        ("ISO-8859-1", "utf-8", "élevé"),
    ],
)
def test_xml_encodings(read, declared, actual, state):
    head = f'<?xml version="1.0" encoding="{declared}"?>\n'
    xmlbif, xdsl = XMLBIF.replace("r r", state), XDSL.replace("mild", state)
    assert read((head + xmlbif).encode(actual), "xml").states("X")[2] == state
    assert read((head + xdsl).encode(actual), "xdsl").states("N")[1] == state


def test_wekas_states_match_with_or_without_their_apostrophes(read):
    network = read(XMLBIF.replace("r r", "&apos;no checking&apos;"), "xml")
    assert Inference(network).query("X")["'no checking'"] == approx(0.35)
    model = bnclass.BayesNetClassifier.from_network(network.replace(target="Y"))
    rows = pd.DataFrame({"X": ["no checking", "'no checking'"]})
    assert_allclose(model.predict_proba(rows)[:, 1], 6 / 7)


def test_only_the_first_of_several_networks_is_read_and_it_says_so(read):
    with pytest.warns(DataWarning, match="the first of 2 networks"):
        assert len(read(XMLBIF.replace("</BIF>", "<NETWORK/></BIF>"), "xml")) == 2


def with_x(attributes):
    return NET.replace('states = ("p" "q" "r r");', attributes)


BLANK = 'states = ("" "" "");'
INTERVAL = "subtype = interval; state_values = (-infinity 10 60.5 infinity);"


@pytest.mark.parametrize(
    ("attributes", "states", "values"),
    [
        (BLANK + INTERVAL, ("-inf..10", "10..60.5", "60.5..inf"), [9.9, 10, 1e9]),
        (INTERVAL + 'states = ("lo" "mid" "hi");', ("lo", "mid", "hi"), ["lo", 60, "hi"]),
        (INTERVAL + 'states = ("70" "0" "20");', ("70", "0", "20"), [70, 0, 20]),
        ("subtype = interval; state_values = (0 0 5 9);", ("0..0", "0..5", "5..9"), [0, 0.1, 5]),
        (BLANK + "subtype = number; state_values = (2 0.5 1);", ("2", "0.5", "1"), [2, 0.5, 1]),
        (BLANK + "subtype = label;", ("0", "1", "2"), [0, 1, 2]),
        ("states = (p, q [0;5[ );", ("p", "q", "[0;5["), ["p", "q", "[0;5["]),
    ],
    ids=["interval", "labelled interval", "numerals", "no width", "numbered", "blank", "bare"],
)
def test_hugins_kinds_of_node(read, attributes, states, values):
    network = read(with_x(attributes), "net")
    assert network.states("X") == states
    answers = [Inference(network).query("Y", {"X": value})["v"] for value in values]
    assert answers == approx([1 / 8, 3 / 5, 6 / 7])


def test_hugins_boolean_node_and_names_with_dots(read):
    text = NET.replace('("u" "v");', '("" ""); subtype = boolean;').replace("X", "Leaf.Width")
    assert Inference(read(text, "net")).query("Leaf.Width", {"Y": True})["r r"] == approx(0.6)


def test_hugins_unfilled_tables(read):
    assert read(NET.replace("0.7 0.2 0.1", "1 1 1"), "net")["X"].table[0] == approx([1 / 3] * 3)
    assert read(NET.replace("data = (0.5 0.5);", ""), "net")["Y"].table is None
    with pytest.warns(DataWarning, match="line 4: node 'Y': read the saved table"):
        network = read(NET.replace("(0.5 0.5);", "(0.2 0.8); model_data = (if(1==1, 2));"), "net")
    assert network["Y"].table.tolist() == [0.2, 0.8]


def test_genies_deterministic_node(read):
    assert read(XDSL, "xdsl")["D"].table[..., 0].tolist() == [[1, 0], [0, 0], [1, 1]]


def test_genies_noisy_max_node_is_the_strongest_of_its_effects(read):
    by_a = [[0.1, 0.3, 0.6], [0, 0, 1], [0.5, 0.3, 0.2]]
    by_b, leak = [[0, 0, 1], [0.2, 0.4, 0.4]], [0.01, 0.09, 0.9]
    expected = np.zeros((3, 2, 3))
    for a, b, i, j, k in np.ndindex(3, 2, 3, 3, 3):
        expected[a, b, min(i, j, k)] += by_a[a][i] * by_b[b][j] * leak[k]
    assert_allclose(read(XDSL, "xdsl")["N"].table, expected)


def wide_bif(n_parents):
    names = [f"p{i}" for i in range(n_parents)]
    text = "".join(f"variable {name} {{ type discrete [2] {{a, b}}; }}" for name in [*names, "c"])
    text += "".join(f"probability ({name}) {{ table 1 0; }}" for name in names)
    return text + f"\nprobability (c | {', '.join(names)}) {{ default 1 0; }}"


@pytest.mark.parametrize(
    ("extension", "old", "new", "message"),
    [
        ("bif", "  (u) 0.2, 0.8;\n", "", "7: node 'A': there is no row for Y=u"),
        ("bif", "(u)", "(z)", "9: 'Y' has no state 'z'"),
        ("bif", "(u)", "(u, v)", "9: expected 1 state"),
        ("bif", "(u)", "(w)", r"9: .*the row \(w\) twice"),
        ("bif", "(u)", "default 1 0; default", "9: .*the row default twice"),
        ("bif", "(u)", "table", "9: .*'table' must be alone"),
        ("bif", "0.2, 0.8", "0,2 0,8", "9: node 'A': expected 2 numbers, got 4"),
        ("bif", "0.2, 0.8", "0.2, O.8", "9: expected a number, got 'O.8'"),
        ("bif", "0.2, 0.8", "0.2, 0.2", "7: node 'A'.*Y=u.*sum to 0.4"),
        ("bif", "0.6;\n}", "", "10: expected a row"),
        ("bif", "( A | Y )", "( Y )", "7: a second table of 'Y'; the first is on line 6"),
        ("bif", "( A | Y )", "( A | Z )", "7: node 'A': unknown parent 'Z'"),
        ("bif", "( A | Y )", "( Z | Y )", "7: a table for the undeclared 'Z'"),
        ("bif", "( Y )", "( Y | A )", "6: .*cycle"),
        ("bif", "[ 2 ]", "[ 3 ]", "3: 'A' declares 3 states"),
        ("bif", "on, off", "on, on", "3: node 'A': duplicate 'on'"),
        ("bif", "on, off", "on, \udce9", "3: this is not UTF-8"),
        ("bif", "(u)", "(u, \udce9)", r"9: expected 1 state.*\(u, \\udce9\)"),
        ("bif", BIF, "garbage", "1: expected a network, variable or probability block"),
        ("bif", BIF, wide_bif(24), "2: the tables would have 33,554,480 cells"),
        ("xmlbif", "<BIF", '<!DOCTYPE a [<!ENTITY b "c">]><BIF', "1: XML entities"),
        ("xmlbif", "</NETWORK>", "", "6: cannot read this as XML"),
        ("xmlbif", "<NAME>n", "<a>" * 99, "1: the nesting is deeper"),
        ("xmlbif", "<VARIABLE><NAME>X", '<VARIABLE TYPE="fuzzy"><NAME>X', "3: 'X' is a fuzzy"),
        ("xmlbif", ".5 .5", ".5 .5</TABLE><TABLE>1 0", "4: expected one <table>"),
        ("xmlbif", ".3 .6", ".9", "5: node 'X': expected 6 numbers, got 5"),
        ("xmlbif", "r r", "", "3: node 'X': .*has no name"),
        ("net", "discrete", "function", "2: 'Y' is a function node"),
        ("net", "node X", "function X", "3: 'X' is a function node"),
        ("net", "node X", "instance X : C ()", "3: the instance node 'X'"),
        ("net", "potential (Y) { data = (0.5 0.5); }", "", "2: there is no table for 'Y'"),
        ("net", "(0.5 0.5);", "(1 1); model_data = (true);", "4: .*only a formula"),
        ("net", "(0.5 0.5);", "(1 0); data = (0 1);", "4: data is given twice"),
        ("net", "(0.5 0.5);", "(3 1);", "4: node 'Y'.*from 0 to 1"),
        ("net", "(X | Y)", "(X Y)", r"5: expected 'potential \(child"),
        ("net", '"r r");', '"r r") subtype = number;', "3: the value of states lacks its ';'"),
        ("net", '"r r");', '""); subtype = interval; state_values = (1 2);', "3: .*4 state values"),
        ("net", '"r r");', '""); subtype = interval; state_values = (1 2 4 3);', "3: .*must rise"),
        ("xdsl", "noisymax", "noisyadder", "7: 'N' is a noisyadder node"),
        ("xdsl", "t f f f t t", "t f f f t x", "6: node 'D' has no state 'x'"),
        ("xdsl", "t f f f t t", "t f", "6: node 'D': expected 6 resulting states"),
        ("xdsl", "2 0 1 1 0", "2 0 0 1 0", "7: node 'N': strengths must list"),
        ("xdsl", ".01 .09 .9", ".01 .09", "9: node 'N': expected 18 parameters"),
        ("xdsl", ".01 .09 .9", ".5 .5 .5", "9: node 'N': each row must be probabilities"),
    ],
    ids=lambda value: ascii(value)[-25:],
)
def test_what_would_be_misread_is_refused_with_its_line(read, extension, old, new, message):
    content = SAMPLES[extension].replace(old, new).encode(errors="surrogateescape")
    with pytest.raises(BnclassError, match=rf"n\.{extension}, line {message}"):
        read(content, extension)


@pytest.mark.parametrize("extension", SAMPLES)
@settings(max_examples=150)
@given(data=st.data())
def test_a_damaged_file_soon_gives_a_network_or_our_error(read, extension, data):
    content, start = data.draw(damaged(SAMPLES[extension])), time.process_time()
    try:
        with warnings.catch_warnings(action="ignore", category=DataWarning):
            read(content, extension)
    except BnclassError as error:
        assert f"n.{extension}" in str(error)
    assert time.process_time() - start < 2


@pytest.mark.parametrize(
    "before",
    [
        "property src = http://a.b/c ;\n(x) 0.1, 0.9;",
        "property note\n(x) 0.1, 0.9;",
        "(x) 0.1, 0.9",
    ],
)
def test_a_bif_row_is_never_swallowed(tmp_path, before):
    (tmp_path / "n.bif").write_text(
        "variable a { type discrete [2] { x, y }; } variable b { type discrete [2] { p, q }; }"
        f"probability (a) {{ table 0.5, 0.5; }} probability (b | a) {{ {before}\n(y) 0.3, 0.7; }}"
    )
    assert bnclass.read_network(tmp_path / "n.bif")["b"].table.tolist() == [[0.1, 0.9], [0.3, 0.7]]
