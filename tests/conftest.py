import gc
import shlex
import shutil

import pandas as pd
import pytest
from hypothesis import HealthCheck, settings

from bnclass.cli import main
from bnclass.inference.engine import dispatch
from bnclass.inference.engine.job import Strategy
from bnclass.inference.engine.programs import Recipe
from bnclass.inference.engine.routes import Split
from bnclass.inference.engine.strategy import gapped_columns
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


@pytest.fixture(params=["by row", "one program", "merged tables", "split by gaps"])
def strategy(request, monkeypatch):
    """Force each way of running rows in turn, in small slabs, whatever it would cost."""

    def choose(job, programs, passes):
        if request.param == "by row" or job.question.ragged_scopes:
            return Strategy(48)
        indicated, has_gaps = gapped_columns(job)
        plain = Recipe(job.question, indicated, tries=16)
        merged = plain._replace(has_gaps=has_gaps, annealing=1e5, n_rows=1e5)
        if request.param == "one program":
            return Strategy(48, programs.program(plain))
        if request.param == "merged tables" or not indicated:
            return Strategy(48, programs.program(merged))
        columns = tuple(job.by_row.graph.column[list(indicated)].tolist())
        others = Split(
            columns[:1], programs.program(merged._replace(indicated=indicated[1:])), None
        )
        return Strategy(48, Split(columns, programs.program(plain._replace(indicated=())), others))

    monkeypatch.setattr(dispatch, "_FEW_ROWS", 0)
    monkeypatch.setattr(dispatch, "choose_strategy", choose)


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


@pytest.fixture(scope="module")
def browser():
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def visit(browser, tmp_path):
    """Open the page that `write(path)` makes. It must have no error, and ask for only itself."""
    page, events, path = browser.new_page(), [], tmp_path / "page.html"
    for kind in ("pageerror", "console", "dialog"):
        page.on(kind, lambda event: events.append(str(event)))
    page.on("request", lambda request: events.append(request.url))

    def opened(write, width=1280):
        write(path)
        page.set_viewport_size({"width": width, "height": 740})
        page.goto(path.as_uri())
        return page

    yield opened
    page.close()
    assert set(events) == {path.as_uri()}
