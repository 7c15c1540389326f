"""Decision networks in other tools' formats, and Netica's files. These files are synthetic."""

import numpy as np
import pytest
from hypothesis import given, strategies as st
from pytest import approx

import bnclass
from bnclass import BnclassError, FormatError, Inference, Node, solve
from tests.decision_oracle import oil, random_diagram

NETICA = r"""// ~->[DNET-1]->~
bnet Garden {
comment = "A {brace}; a // and a \"quote\"";
visual V1 { nodefont = font {shape= "Arial"; size= 9;}; NodeSet Node {Color = 0xc0c0c0;}; };
define node YesNo { states = (no, yes); discrete = TRUE; };
node TITLE1 { kind = CONSTANT; discrete = FALSE; parents = (); title = "Garden"; };
node Rain {
    kind = NATURE; discrete = FALSE;
    levels = (0, 0, 5, INFINITY);
    parents = ();
    probs = // dry, some, much
        (0.5, 0.3, 0.2);
    title = "Rain, \
        in mm";
    evidence = #1; belief = (0, 1, 0);
    visual V1 { center = (1, 2); link 1 { path = ((1, 2), (3, 4)); }; };
    };
node Soil {
    discrete = FALSE; chance = DETERMIN; levels = (0, 0, 1, 2); parents = (Rain);
    functable = (0, 1, #1);
    };
node Wet (YesNo) { chance = DETERMIN; inputs = (); parents = (Soil); functable = (no, yes, #1); };
node Year { discrete = TRUE; levels = (2020, 2030); parents = (); probs = (#1); };
node Mood {
    discrete = TRUE; statetitles = ("so, so", "good (very)"); parents = (Wet, Year);
    probs = (((@undef, @undef), (0.25, 0.75)), /* wet */ ((@imposs), (#0)));
    };
node Water (YesNo) { kind = DECISION; parents = (Wet); functable = (no, no); };
node Yield {
    kind = UTILITY; discrete = TRUE; levels = (-5, 2, 9); parents = (Wet, Water);
    functable = ((#0, #1), (#2, @imposs));
    equation = "Yield (Wet, Water) = 0";
    };
node Bribe { kind = UTILITY; parents = (Wet, Water); functable = (0, 0, 0, 1e12); };
ElimOrder = (Rain, Wet);
};
"""
SUMS = """<smile id="n"><nodes>
<decision id="d"><state id="a"/><state id="b"/></decision>
<utility id="u"><parents>d</parents><utilities>1 0</utilities></utility>
<utility id="v"><parents>d</parents><utilities>0 1</utilities></utility>
<utility id="alone"><utilities>100</utilities></utility>
<mau id="part"><parents>u v</parents><weights>2 3</weights></mau>
<mau id="all"><parents>part u</parents><weights>10 11</weights></mau>
</nodes></smile>"""


def read(tmp_path, text, name="n.dne"):
    (tmp_path / name).write_bytes(text.encode())
    return bnclass.read_network(tmp_path / name)


@pytest.mark.filterwarnings("ignore::bnclass.DataWarning")
@pytest.mark.parametrize("extension", ["yaml", "xdsl", "net", "xmlbif"])
@given(seed=st.integers(0, 2**32))
def test_any_diagram_survives_a_file(extension, seed, tmp_path):
    network = random_diagram(np.random.default_rng(seed))
    network = network.replace(Node("flat", kind="utility", table=1))
    bnclass.write_network(network, tmp_path / f"n.{extension}")
    back = bnclass.read_network(tmp_path / f"n.{extension}")
    assert back.decisions == network.decisions
    assert all(back[x.name] == x for x in network if x.name not in network.decisions)
    assert solve(back).expected_utility == approx(solve(network).expected_utility)


def test_what_cannot_hold_decisions_says_so(tmp_path):
    with pytest.raises(FormatError, match="BIF cannot hold decisions"):
        bnclass.write_network(oil(), tmp_path / "n.bif")
    with pytest.raises(BnclassError, match="takes no decision"):
        bnclass.SequenceClassifier.from_network(oil(), target="oil")


def test_genies_weighted_sums(tmp_path):
    policy = solve(read(tmp_path, SUMS, "n.xdsl"))
    assert policy.expected_utility == approx(131)
    assert policy.policy().to_numpy().tolist() == [["a", approx(31), approx(30)]]
    as_formula = SUMS.replace("<weights>2 3</weights>", "<expression>2*u + v*3</expression>")
    assert solve(read(tmp_path, as_formula, "n.xdsl")).expected_utility == approx(131)
    with pytest.raises(FormatError, match="line 6: the utility 'part' is not a plain"):
        read(tmp_path, as_formula.replace("v*3", "v*u"), "n.xdsl")


@pytest.mark.parametrize("text", [NETICA, "\ufeff" + NETICA.replace("\n", "\r\n")])
def test_netica(text, tmp_path):
    network = read(tmp_path, text)
    assert network.names == ("Rain", "Soil", "Wet", "Year", "Mood", "Water", "Yield", "Bribe")
    assert (network.name, network["Rain"].label) == ("Garden", "Rain, in mm")
    assert network["Soil"].table.argmax(axis=1).tolist() == [0, 2, 1]
    infer = Inference(network)
    assert [infer.query("Wet", {"Rain": x})["yes"] for x in (0, 0.1, 5)] == [0, 1, 1]
    assert infer.query("Year").to_dict() == {"2020": 0, "2030": 1}
    assert infer.query("Mood").to_dict() == approx({"so, so": 0.625, "good (very)": 0.375})
    solution = solve(network)
    assert solution.policy().decision.to_dict() == {"no": "yes", "yes": "no"}
    assert solution.expected_utility == approx(5.5)
    assert "impossible" in str(bnclass.show(network)) and "e+30" not in str(bnclass.show(network))


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (r"L\92\E9t\E9", "L\u2019\xe9t\xe9"),
        (r"\FF\FEd\22 \005\00\n\00\B0\00\"\00", '\u2264 5 \xb0"'),
        (r"a\\E9\tb", r"a\E9 b"),
    ],
)
def test_neticas_escapes(written, meant, tmp_path):
    text = NETICA.replace("so, so", written).replace('"Rain, ', f'"{written}"; note = "')
    network = read(tmp_path, text)
    assert network["Rain"].label == network.states("Mood")[0] == meant


@pytest.mark.parametrize(
    "declaration",
    [
        "states = (hot, mild, cold); levels = (30, 20, 10, 0); probs = (0.2, 0.3, 0.5);",
        'statetitles = ("0", "10 to 20", "more"); levels = (0, 10, 20, 30); probs = (.5, .3, .2);',
    ],
)
def test_neticas_intervals_take_numbers(declaration, tmp_path):
    results = "(no, yes, yes)" if "titles" in declaration else "(yes, yes, no)"
    child = f"states = (no, yes); parents = (T); functable = {results};"
    text = f"bnet N {{ node T {{ discrete = FALSE; {declaration} }}; node Y {{ {child} }}; }};"
    infer = Inference(read(tmp_path, text))
    assert [infer.query("Y", {"T": x})["yes"] for x in (0, 3, 10, 25)] == [0, 0, 1, 1]
    assert infer.query("T").tolist() == approx([0.5, 0.3, 0.2])


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        (
            "node Year {",
            "param Year { kind = DISCONNECTED;",
            "'Year': it stands for a disconnected",
        ),
        ("probs = (#1);", "", "23: node 'Year': it has no table"),
        ("functable = ((#0, #1), (#2, @imposs));", "", "node 'Yield': it has only an equation"),
        ("(#2, @imposs)", "(#2, @undef)", "node 'Yield': some of its utilities are undefined"),
        ("(no, yes, #1)", "(no, yess, #1)", "node 'Wet': it has no state 'yess'"),
        ("(0, 1, #1)", "(0, 7, #1)", "node 'Soil': it has no state '7'"),
        ("(0.5, 0.3, 0.2)", "(0.5, 0.5)", "node 'Rain': expected 3 numbers"),
        ("(0.25, 0.75)", "(0.25, @undef)", "node 'Mood'"),
        ("(0.25, 0.75)", "(-0.25, 0)", "node 'Mood'"),
        ("inputs = ();", "delays = ((1));", "node 'Wet': it has a link with a time delay"),
        ("levels = (0, 0, 5, INFINITY);", "", "node 'Rain': it has no states"),
        ("ElimOrder = (Rain, Wet);\n};", "", "got the end of the file"),
        ("ElimOrder", "a {" * 99, "nesting"),
    ],
)
def test_what_netica_leaves_open_is_refused_by_name(old, new, problem, tmp_path):
    with pytest.raises(BnclassError, match=problem):
        read(tmp_path, NETICA.replace(old, new))
