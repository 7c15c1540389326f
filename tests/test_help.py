"""`help()` is the reference: every public callable has a whole numpydoc docstring that runs."""

import dataclasses
import doctest
import inspect

import pytest
from numpydoc.docscrape import NumpyDocString

import bnclass
from bnclass import baselines
from bnclass.advice.findings import Finding
from bnclass.estimators.bootstrap.draws import Draws
from bnclass.evaluation.measures.against import Against
from bnclass.evaluation.measures.scores import Scores
from bnclass.evaluation.results import Comparison, Entry
from bnclass.evaluation.single_result import Evaluation
from bnclass.evaluation.splitting.splits import Split
from bnclass.explain.explanation import Explanation
from bnclass.inference.plan import Plan, PlanStep
from bnclass.learning.parameters.fitting import Fit
from bnclass.model.sequences.stream import Stream
from bnclass.report.pictures.canvas import Picture
from bnclass.report.summaries.api import Summary

# Users receive these, and never build them.
RESULTS = [
    Against,
    Comparison,
    Draws,
    Entry,
    Evaluation,
    Explanation,
    Finding,
    Fit,
    Picture,
    Plan,
    PlanStep,
    Scores,
    Split,
    Summary,
]
EXPORTED = [
    each
    for module in (bnclass, baselines)
    for name in module.__all__
    if callable(each := getattr(module, name))
]


def members(cls):
    """Its public methods and properties, less those that scikit-learn or Python define."""
    names = (name for base in cls.__mro__ if "bnclass" in base.__module__ for name in vars(base))
    found = [getattr(cls, name) for name in dict.fromkeys(names) if not name.startswith("_")]
    routines = [getattr(each, "fget", each) for each in found]
    return [
        member
        for member, routine in zip(found, routines, strict=True)
        if inspect.isroutine(routine) and routine.__module__.startswith("bnclass")
    ]


MEMBERS = [
    m for each in (*EXPORTED, *RESULTS, Stream) if inspect.isclass(each) for m in members(each)
]
PROPERTIES = {each.fget.__qualname__: each for each in MEMBERS if isinstance(each, property)}
CALLABLES = {each.__qualname__: each for each in (*EXPORTED, *MEMBERS) if callable(each)}


def parsed(thing):
    doc = NumpyDocString(inspect.cleandoc(thing.__doc__ or ""))
    assert " ".join(doc["Summary"]).endswith(".")
    return doc


def described(entries):
    assert all(entry.type and entry.desc for entry in entries)
    return [name.strip("* ") for entry in entries for name in entry.name.split(",")]


def test_the_search_finds_methods_too():
    assert {"TAN", "Inference.query", "ExplanationMixin.explain", "knn"} <= set(CALLABLES)
    assert {"StructuredClassifier.partial_fit", "Network.from_edges"} <= set(CALLABLES)


def takes_only_a_message(thing):
    is_exception = inspect.isclass(thing) and issubclass(thing, Exception)
    return is_exception and "__init__" not in vars(thing)


@pytest.mark.parametrize("name", [n for n in CALLABLES if not takes_only_a_message(CALLABLES[n])])
def test_parameters_and_result_are_described(name):
    thing, doc = CALLABLES[name], parsed(CALLABLES[name])
    signature = inspect.signature(thing.__init__ if inspect.isclass(thing) else thing)
    expected = [each for each in signature.parameters if each not in ("self", "kwargs")]
    assert described(doc["Parameters"]) == expected
    if not inspect.isclass(thing) and signature.return_annotation not in (None, "None"):
        assert described(doc["Returns"] + doc["Yields"])


@pytest.mark.parametrize("name", CALLABLES)
def test_the_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = "\n".join(parsed(CALLABLES[name])["Examples"])
    example = doctest.DocTestParser().get_doctest(text, {}, name, None, 0)
    flags = doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS
    failed, attempted = doctest.DocTestRunner(optionflags=flags).run(example)
    assert attempted and not failed


@pytest.mark.parametrize("name", PROPERTIES)
def test_a_property_is_described(name):
    parsed(PROPERTIES[name])


@pytest.mark.parametrize("result", RESULTS, ids=lambda each: each.__name__)
def test_a_results_attributes_are_described(result):
    public = [each.name for each in dataclasses.fields(result) if not each.name.startswith("_")]
    assert described(parsed(result)["Attributes"]) == public
