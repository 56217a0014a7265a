"""Whole output folders, as each release wrote them. Never edit one.

Each has runs for 1 March (accuracy 0.93), for 3 March (0.60, a fail), and then a backfill for
2 March (0.92), whose Pass both releases left on the report's page.
"""

import json
import re
import shutil
from pathlib import Path

import pytest

from evalpipe.cli import main

FOLDERS = sorted((Path(__file__).parent / "folders").iterdir())


@pytest.fixture(params=FOLDERS, ids=lambda folder: folder.name, autouse=True)
def copied(request, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(request.param, tmp_path / "copy"))
    rows = (f"{at % 2},{at % 2 if at < 244 else 1 - at % 2}\n" for at in range(400))
    Path("rows.csv").write_text("y,p\n" + "".join(rows))
    shutil.copy("daily.yaml", "other.yaml")


def run(config):
    with pytest.raises(SystemExit) as stop:
        main(["run", config, "--quiet", "--as-of", "2025-03-04"])
    return stop.value.code


def first_status(file):
    return re.search(r'class="status [^"]*">([^<]*)', Path("reports", file).read_text())[1]


def test_the_next_run_has_every_stored_run_in_its_trend_and_each_gets_a_page():
    stored = {file: file.read_bytes() for file in Path("reports/history").rglob("*.json")}
    assert run("daily.yaml") == 3
    history = json.loads(Path("reports/daily.json").read_text())["history"]
    assert [each["date"] for each in history["trend"]] == [f"2025-03-0{day}" for day in "123"]
    assert (history["baseline"]["date"], history["notes"]) == ("2025-03-02", [])
    pages = re.findall(r'href="\./(history/[^"]*)"', Path("reports/daily.html").read_text())
    assert list(map(first_status, pages)) == ["Fail", "Pass", "Inconclusive"]
    assert {file: file.read_bytes() for file in stored} == stored


def test_another_reports_run_puts_the_index_and_the_page_right():
    run("other.yaml")
    assert first_status("index.html") == first_status("daily.html") == "Fail"


def test_a_failure_that_only_the_index_knew_of_is_kept():
    listing = Path("reports/.evalpipe/index/daily.json")
    listing.write_text(json.dumps(json.loads(listing.read_text()) | {"error": "No such file."}))
    run("other.yaml")
    assert first_status("index.html") == first_status("daily.html") == "Could not run"
