"""The pages of a very large model in Chromium, timed by the browser until the result is painted."""

import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

from . import inputs
from .process import QNNSCOPE, Command
from .table import Comparison, require

CHROMIUM = shutil.which("chromium")
LAYERS, RUNS = 25_000, 7
LIMIT_MS = {"open": 2000, "search": 100}
PARTS = ["norm", *(f"self_attn/{x}_proj" for x in "qkvo"), "softmax", "add", "mlp/up_proj", "mlp/act", "mlp/down_proj"]
# Each with the number of layers that it finds.
QUERIES = {"m": LAYERS, "layers.37/mlp/up": 1, "k_proj": LAYERS // len(PARTS), "nowhere": 0}

PAINTED = "new Promise(done => requestAnimationFrame(() => setTimeout(() => done(performance.now()))))"
SEARCH = f"""async (box, query) => {{
    const start = performance.now();
    box.value = query;
    box.dispatchEvent(new Event("input", {{ bubbles: true }}));
    return await {PAINTED} - start;
}}"""


def layer_name(index: int) -> str:
    block, part = divmod(index, len(PARTS))
    return f"/model/decoder/layers.{block}/{PARTS[part]}"


def times_of_a_visit(browser: Browser, file: Path) -> dict[str, float]:
    """The search's time is that of the slowest query."""
    with browser.new_page(viewport={"width": 1920, "height": 1080}) as page:
        page.goto(file.as_uri())
        times = {"open": page.evaluate(PAINTED), "search": 0.0}
        listing = page.locator("section", has=page.locator("table")).first
        search, count = listing.locator("[type=search]"), listing.locator(".count")
        for query, matches in QUERIES.items():
            times["search"] = max(times["search"], search.evaluate(SEARCH, query))
            said = count.text_content() or ""
            require(f"{matches:,}" in said.split(), f"{query} finds {said}")
        return times


def rows(folder: Path) -> Iterator[Comparison]:
    inputs.result_trees(folder, LAYERS, 1, 1024)
    graph = inputs.chain_graph(folder, LAYERS, name=layer_name)
    profile = inputs.profile_csv(folder, 10, LAYERS, name=layer_name)
    commands: dict[str, Command] = {"report": [folder, "--no-page"], "profile": [profile, "--graph", graph]}
    file = folder / "page.html"
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=CHROMIUM) as browser:
        for command, arguments in commands.items():
            subprocess.run([QNNSCOPE, command, *arguments, "-o", file], check=True, capture_output=True)
            visits = [times_of_a_visit(browser, file) for _ in range(RUNS)]
            for action, limit in LIMIT_MS.items():
                work = f"{action} the page of `{command}`, {LAYERS:,} layers"
                yield Comparison(work, "the limit", min(times[action] for times in visits), limit, "ms", 1)
