"""Time one row in onnxruntime and in Node, and a change on the calculator page. It needs Node."""

import argparse
import json
import shutil
import subprocess
import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import pandas as pd
from playwright.sync_api import sync_playwright
from threadpoolctl import threadpool_limits

import bnclass
from benchmarks.latency import ROOT, TABLES, synthetic_table
from benchmarks.measuring import print_table, seconds, with_gaps

_IN_NODE = """
import { readFileSync } from "node:fs";
const { predictProba } = await import(process.argv[1]);
const records = JSON.parse(readFileSync(0, "utf8"));
let best = Infinity;
for (const end = performance.now() + 1000; performance.now() < end; ) {
  const start = performance.now();
  records.forEach(predictProba);
  best = Math.min(best, performance.now() - start);
}
console.log(best / 1000 / records.length);
"""
# Enters one value, and times the probabilities, and then the reasons and the next question too.
_ONE_CHANGE = """async ([place, text]) => {
  const control = document.getElementById(`input-${place}`), start = performance.now();
  control.value = text;
  control.dispatchEvent(new Event("input"));
  const first = performance.now() - start, details = document.getElementById("details");
  while (details.ariaBusy === "true") await new Promise((go) => setTimeout(go));
  return [first, performance.now() - start];
}"""


def one_row(model: Any, X: pd.DataFrame, folder: Path) -> dict[str, float]:
    records = json.loads(X.to_json(orient="records"))
    for name in ("m.onnx", "m.mjs"):
        bnclass.export(model, folder / name)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(folder / "m.onnx", options)

    def column(value: Any, kind: str) -> np.ndarray:
        return np.array([value or ""], object) if "string" in kind else np.array([value], float)

    feeds = [
        {x.name: column(each[x.name], x.type) for x in session.get_inputs()} for each in records
    ]
    python = seconds(lambda: list(map(model.predict_proba_one, records)), 20, 30) / len(X)
    onnx = seconds(lambda: [session.run(None, each) for each in feeds], 20) / len(X)
    command = ["node", "--input-type=module", "-e", _IN_NODE, (folder / "m.mjs").as_uri()]
    node = float(subprocess.check_output(command, input=json.dumps(records), text=True))
    return {"Python, µs": 1e6 * python, "onnxruntime": onnx / python, "Node": node / python}


def calculator(model: Any, X: pd.DataFrame, folder: Path) -> dict[str, float]:
    bnclass.export(model, path := folder / "m.html")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(path.as_uri())
        entries = [[place, str(value)] for place, value in enumerate(X.iloc[0])]
        first, whole = np.transpose([page.evaluate(_ONE_CHANGE, each) for each in entries])
    times = {"probabilities, worst ms": first.max(), "all, median ms": np.median(whole)}
    return {"MB": path.stat().st_size / 1e6, **times, "all, worst ms": whole.max()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("networks", nargs="*", metavar="FILE=TARGET", help="more networks to time")
    networks = [each.rpartition("=")[::2] for each in parser.parse_args().networks]
    models, pages = {}, {}
    for name, target in TABLES.items():
        X = pd.read_csv(ROOT / f"datasets/{name}.csv")
        for kind in (bnclass.NaiveBayes, bnclass.TAN, bnclass.AutoBayes):
            models[f"{name}, {kind.__name__}"] = kind().fit(X, target), X.drop(columns=target)
    X = pd.read_csv(ROOT / "datasets/penguins.csv")
    hybrid = bnclass.BayesNetClassifier(ROOT / "models/penguins.yaml").fit(X, "species")
    models["penguins, linked Gaussians"] = hybrid, X
    for n_rows in (2000, 100_000):
        X, name = synthetic_table(n_rows, 20), f"{n_rows:,} synthetic rows, AutoBayes"
        y = (X.pop("y") > 0) ^ ((X.x0 > 1) & (X.x3 == "low"))
        models[name] = pages[name] = bnclass.AutoBayes().fit(X, y), X
        models[f"{name}, 20% missing"] = models[name][0], with_gaps(X, 0.2)
    for path, target in networks:
        model = bnclass.BayesNetClassifier.from_network(path, target=target)
        X = bnclass.Inference(model.network_).sample(100, 0).drop(columns=target)
        models[Path(path).name] = pages[Path(path).name] = model, X
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        rows = {name: one_row(m, X[:100], Path(folder)) for name, (m, X) in models.items()}
        print_table("One row, in times predict_proba_one", rows)
        print_table("The page", {name: calculator(*x, Path(folder)) for name, x in pages.items()})


if __name__ == "__main__":
    with warnings.catch_warnings(action="ignore", category=bnclass.BnclassWarning):
        main()
