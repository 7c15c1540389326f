import gc
import shlex
import shutil

import pandas as pd
import pytest
from hypothesis import HealthCheck, settings

from bnclass.cli import main
from bnclass.inference.engine import dispatch
from bnclass.inference.engine.job import Strategy
from tests.oracle import ROOT

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")


def pytest_collection_finish():
    # The libraries are loaded by now. Every full collection would otherwise walk their objects.
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(params=["by row", "one program", "two programs", "program and by row"])
def strategy(request, monkeypatch):
    """Force each way of running rows in turn, in small slabs, whatever it would cost."""

    def choose(self, job, passes):
        indicated = self._indicated(job)
        split = tuple(job.by_row.graph.column[list(indicated)].tolist())
        complete, incomplete = (
            self.program(self.contraction(job.question, columns, 16), job.question)
            for columns in ((), indicated)
        )
        return {
            "by row": Strategy(48),
            "one program": Strategy(48, incomplete),
            "two programs": Strategy(48, complete, incomplete, split),
            "program and by row": Strategy(48, complete, None, split),
        }[request.param]

    monkeypatch.setattr(dispatch, "_FEW_ROWS", 0)
    monkeypatch.setattr(dispatch.Engine, "_strategy", choose)


@pytest.fixture
def votes():
    return pd.read_csv(ROOT / "datasets/votes.csv")


@pytest.fixture
def penguins():
    return pd.read_csv(ROOT / "datasets/penguins.csv")


@pytest.fixture
def loans():
    return pd.read_csv(ROOT / "datasets/loans.csv").drop(columns="id")


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command in a scratch folder that has the examples, and return what it printed."""
    for folder in ("datasets", "models"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    monkeypatch.chdir(tmp_path)

    def run_command(command, status=0):
        with pytest.raises(SystemExit) as stop:
            main(shlex.split(command))
        printed = capsys.readouterr()
        assert stop.value.code == status, printed.err
        return printed

    return run_command
