"""Retakes docs/report.png, the page that `qnnscope demo` writes. It needs Chromium on the PATH."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

ROOT = Path(__file__).resolve().parent.parent

with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
    # A relative folder keeps this machine's paths out of the picture.
    demo = ["cargo", "run", "--quiet", "--manifest-path", str(ROOT / "Cargo.toml"), "--", "demo", "demo"]
    subprocess.run(demo, cwd=scratch, check=True)
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_page(viewport={"width": 1560, "height": 720})
    page.goto(Path(scratch, "demo", "report.html").as_uri())
    page.screenshot(path=ROOT / "docs" / "report.png", full_page=True)
