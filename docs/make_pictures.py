"""Remakes the pictures in the README and the gallery, and the example report. Needs Chromium."""

import re
import shutil
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

import evalpipe

DOCS = Path(__file__).parent
CONFIGS = DOCS.parent / "configs"


def main() -> None:
    names = re.findall(r"gallery/(\w+)\.png", (DOCS / "gallery.md").read_text(encoding="utf-8"))
    pictures = {name: DOCS / f"gallery/{name}.png" for name in names}
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        tab = browser.new_page(viewport={"width": 1200, "height": 620})
        for name, picture in (pictures | {"breast_cancer": DOCS / "report.png"}).items():
            tab.goto(evalpipe.run(CONFIGS / f"{name}.yaml").save(folder).as_uri())
            tab.screenshot(path=picture)
            Image.open(picture).convert("RGB").quantize(128, Image.Quantize.FASTOCTREE).save(
                picture, optimize=True
            )
        plain = {"extends": "configs/breast_cancer.yaml", "report": {"interactive": False}}
        page = evalpipe.run(plain).save(folder, "example").read_text(encoding="utf-8")
        alone = page.replace('<a href="./index.html">All reports</a> · ', "")
        (DOCS.parent / "reports/example.html").write_text(alone, encoding="utf-8")


if __name__ == "__main__":
    main()
