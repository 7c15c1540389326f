"""The rules of the layout that import-linter cannot check."""

import ast
import pickle
import re
import subprocess
import sys

import pandas as pd
from numpy.testing import assert_array_equal

import bnclass
from bnclass.distributions.registry import DISTRIBUTIONS
from tests.oracle import ROOT

TREES = {
    path.relative_to(ROOT).with_suffix("").parts: ast.parse(path.read_text("utf-8"))
    for path in (ROOT / "bnclass").rglob("*.py")
}


def test_only_the_distributions_spell_a_nodes_kind():
    compared = [
        (module, part.value)
        for module, tree in TREES.items()
        for node in ast.walk(tree)
        if isinstance(node, ast.Compare | ast.Dict | ast.Match)
        for part in ast.walk(node)
        if isinstance(part, ast.Constant) and part.value in DISTRIBUTIONS
        if part.value != "decision"  # It also names a column and an output.
    ]
    naming_a_baseline = [("bnclass", "evaluation", "candidates"), ("bnclass", "report", "glossary")]
    assert sorted(compared) == [(module, "logistic") for module in naming_a_baseline]


def test_only_the_advice_warns():
    def warns(node):
        if isinstance(node, ast.ImportFrom):
            return any(each.name in ("warn", "warn_or_raise") for each in node.names)
        return isinstance(node, ast.Attribute) and node.attr in ("warn", "warn_or_raise")

    warning = {module[1] for module, tree in TREES.items() if any(map(warns, ast.walk(tree)))}
    assert warning == {"advice"}


def test_a_fitted_model_predicts_without_scikit_learn(tmp_path, penguins):
    rows = penguins[::4].assign(note=penguins.island + " island")
    classifier = bnclass.AutoBayes(text="note").fit(rows, "species")
    (tmp_path / "given").write_bytes(pickle.dumps((classifier.model_, rows)))
    program = """if True:
        import pandas, sys
        sys.modules["sklearn"] = None
        model, rows = pandas.read_pickle(sys.argv[1] + "/given")
        pandas.to_pickle(model.posterior(rows), sys.argv[1] + "/found")
    """
    subprocess.run([sys.executable, "-c", program, tmp_path], cwd=ROOT, check=True)
    assert_array_equal(pd.read_pickle(tmp_path / "found"), classifier.predict_proba(rows))


def test_only_the_estimators_use_an_estimators_private_parts():
    private = {
        name
        for base in bnclass.TAN.__mro__
        if base.__module__.startswith("bnclass")
        for name in vars(base)
        if re.match("_[a-z]", name)
    } | {"_model"}
    assert not [
        (module, node.attr)
        for module, tree in TREES.items()
        for node in ast.walk(tree)
        if isinstance(node, ast.Attribute) and node.attr in private and module[1] != "estimators"
        if getattr(node.value, "id", None) != "self"
    ]
