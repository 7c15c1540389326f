"""The time from a click in the live network to the next painted frame, in Chromium.

Run it as `python -m benchmarks.live NETWORK...`.
"""

import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

import bnclass
from benchmarks.measuring import print_table

N_CLICKS = 20
# The findings are one sampled case's, so they are possible together.
CLICK = """async ([place, code]) => {
    const painted = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    await painted();
    const node = document.getElementById(`node-${place}`), list = node.querySelector("select");
    const start = performance.now();
    if (list) {
        list.value = code;
        list.dispatchEvent(new Event("input", { bubbles: true }));
    } else node.querySelector(`[data-code="${code}"]`).click();
    await painted();
    return performance.now() - start;
}"""


def measured(page, path: Path, folder: Path) -> dict[str, float]:
    network = bnclass.read_network(path)
    file = folder / "page.html"
    start = time.perf_counter()
    bnclass.show(network, file)
    found = {"nodes": len(network), "writing, s": time.perf_counter() - start}
    found["MB"] = file.stat().st_size / 1e6
    page.goto(file.as_uri())
    if not page.locator("#canvas").count():
        return found
    case = bnclass.Inference(network).sample(1, 0)
    places = np.random.default_rng(0).permutation(len(network))[:N_CLICKS].tolist()
    times = [page.evaluate(CLICK, [i, int(case.iloc[:, i].cat.codes[0])]) for i in places]
    return found | {"median, ms": float(np.median(times)), "slowest, ms": max(times)}


def main(paths: list[Path]) -> None:
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as folder:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        pages = ((path, browser.new_page()) for path in paths)
        print_table(
            "Clicks", {path.name: measured(page, path, Path(folder)) for path, page in pages}
        )


if __name__ == "__main__":
    main(list(map(Path, sys.argv[1:])))
