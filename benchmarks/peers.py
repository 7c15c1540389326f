"""The peers, each used in the fastest way that it offers. Evidence is prepared off the clock."""

import json
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyagrum as gum

import bnclass
from bnclass.arrays import Floats

Case = dict[str, str]


@dataclass(frozen=True)
class Timed:
    seconds: float  # For one row.
    answers: Floats  # (row, state), for as many of the first rows as there was time for


def cases(frame: pd.DataFrame) -> list[Case]:
    return [{k: v for k, v in row.items() if not pd.isna(v)} for row in frame.to_dict("records")]


def row_by_row(answer: Callable[[Any], Any], rows: Sequence[Any], budget: float) -> Timed:
    answer(rows[0])
    answers, started = [], time.perf_counter()
    for row in rows:
        answers.append(answer(row))
        if time.perf_counter() - started > budget:
            break
    return Timed((time.perf_counter() - started) / len(answers), np.array(answers))


def to_pyagrum(network: bnclass.Network) -> Any:
    gum.setNumberOfThreads(1)
    model = gum.BayesNet()
    for node in network:
        model.add(gum.LabelizedVariable(node.name, "", list(network.states(node.name))))
    model.beginTopologyTransformation()
    for node in network:
        for parent in reversed(node.parents):  # Its first axis runs fastest.
            model.addArc(parent, node.name)
    model.endTopologyTransformation()
    for node in network:
        model.cpt(node.name).fillWith(np.ravel(np.asarray(node.table)).tolist())
    return model


def pyagrum_posteriors(network: bnclass.Network, frame: pd.DataFrame, budget: float = 1.0) -> Timed:
    """The faster of its two exact engines, reused for every row, with the target declared."""
    model, target = to_pyagrum(network), str(network.target)
    rows = [
        {model.idFromName(name): network.states(name).index(state) for name, state in case.items()}
        for case in cases(frame)
    ]

    def timed(engine: Any) -> Timed:
        engine.setNumberOfThreads(1)
        engine.setTargets({target})

        def answer(row: dict[int, int]) -> Any:
            engine.setEvidence(row)
            return engine.posterior(target).tolist()

        return row_by_row(answer, rows, budget)

    engines = (gum.VariableElimination(model), gum.LazyPropagation(model))
    return min(map(timed, engines), key=lambda result: result.seconds)


def pgmpy_posteriors(network: bnclass.Network, frame: pd.DataFrame, budget: float = 1.0) -> Timed:
    from pgmpy.inference import VariableElimination

    engine = VariableElimination(bnclass.to_pgmpy(network))
    return row_by_row(
        lambda case: engine.query([network.target], case, show_progress=False).values,
        cases(frame),
        budget,
    )


def compiled_knowledge_posteriors(
    network: bnclass.Network, frame: pd.DataFrame, python: Path
) -> Timed:
    """In an interpreter of its own, because it needs Python 3.12."""
    task = {
        "nodes": [
            [
                node.name,
                len(network.states(node.name)),
                node.parents,
                np.ravel(np.asarray(node.table)).tolist(),
            ]
            for node in network
        ],
        "target": network.target,
        "rows": [
            {name: network.states(name).index(state) for name, state in case.items()}
            for case in cases(frame)
        ],
    }
    worker = Path(__file__).with_name("compiled_knowledge_worker.py")
    done = subprocess.run(
        [python, "-P", worker],
        input=json.dumps(task),
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    result = json.loads(done.stdout)
    return Timed(result["seconds"], np.array(result["answers"]))


def pyagrum_em_step(
    network: bnclass.Network, frame: pd.DataFrame
) -> tuple[float, dict[str, Floats]]:
    """The seconds for each row of one iteration from the network's own tables, and its result."""
    start = to_pyagrum(network)
    learner = gum.BNLearner(frame.astype(object).fillna("?"), start, ["?"])
    learner.setNumberOfThreads(1)
    learner.useSmoothingPrior(1.0)
    learner.useEMWithDiffCriterion(1e-12, 0.0)
    learner.EMsetMaxIter(1)
    started = time.perf_counter()
    fitted = learner.learnParameters(start)
    elapsed = time.perf_counter() - started
    tables = {}
    for node in network:
        table = fitted.cpt(node.name)
        axes = list(reversed(table.names))
        order = [axes.index(name) for name in (*node.parents, node.name)]
        tables[node.name] = table.toarray().transpose(order)
    return elapsed / len(frame) / learner.EMnbrIterations(), tables
