"""Remakes every picture and the example report: python docs/make_pictures.py [RECIPE...]

It needs Chromium, pdftoppm and the development dependencies.
"""

import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from follow_recipe import DOCS, RECIPES, follow
from PIL import Image
from playwright.sync_api import sync_playwright

import evalpipe

WIDTH, FIRST_SCREEN_HEIGHT, SECTION_HEIGHT = 1200, 680, 860

# What each recipe's picture shows: a file in its output folder and, after #, a section.
SHOWN = {
    "choose-a-cutoff": "cutoff.html#thresholds",
    "committee-document": "committee.pdf",
    "compare-versions": "versions.html",
    "label-on-a-budget": "fraud.html",
    "llm-judge": "judged.html#judge",
    "llm-pull-request": "prompt.html",
    "monitor-every-night": "nightly.html",
    "other-sites": "sites.html#pooled",
    "review-a-model": "payments.html",
}


@contextlib.contextmanager
def scratch_folder() -> Iterator[None]:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        yield


def photograph(shown: str, name: str) -> None:
    """Save a screenful of a page, or the first page of a PDF, under docs/pictures."""
    file, _, section = shown.partition("#")
    path = Path("reports", file).absolute()
    if path.suffix == ".pdf":
        subprocess.run(["pdftoppm", "-png", "-singlefile", "-r", "90", path, "shot"], check=True)
    else:
        with sync_playwright() as driver:
            program = os.environ.get("EVALPIPE_BROWSER") or shutil.which("chromium")
            browser = driver.chromium.launch(executable_path=program)
            height = SECTION_HEIGHT if section else FIRST_SCREEN_HEIGHT
            tab = browser.new_page(viewport={"width": WIDTH, "height": height})
            tab.goto(path.as_uri())
            if section:
                tab.locator(f"#{section}").evaluate("x => x.scrollIntoView({behavior: 'instant'})")
            tab.screenshot(path="shot.png")
    picture = Image.open("shot.png").convert("RGB").quantize(128, Image.Quantize.FASTOCTREE)
    picture.save(DOCS / "pictures" / f"{name}.png", optimize=True)


def make_main_example() -> None:
    config = DOCS.parent / "configs/breast_cancer.yaml"
    with scratch_folder():
        photograph(evalpipe.run(config).save("reports").name, "report")
        with contextlib.chdir(DOCS.parent):  # so that the stored config names a relative path
            plain = evalpipe.run(
                {"extends": "configs/breast_cancer.yaml", "report": {"interactive": False}}
            )
        page = plain.save("reports", "example").read_text(encoding="utf-8")
    alone = page.replace('<a href="./index.html">All reports</a> · ', "")
    (DOCS.parent / "reports/example.html").write_text(alone, encoding="utf-8")


def main(names: list[str]) -> None:
    for name in names or RECIPES:
        with scratch_folder():
            follow(name)
            photograph(SHOWN[name], name)
    if not names:
        make_main_example()


if __name__ == "__main__":
    main(sys.argv[1:])
