"""The recipes on choosing a model and a cutoff run as written, and give what they quote."""

import json
import re
import runpy
from pathlib import Path

import pytest

from evalpipe.cli import main

ROOT = Path(__file__).parents[2]


@pytest.fixture
def follow(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("configs").symlink_to(ROOT / "configs")

    def run(name):
        text = (ROOT / "docs" / "recipes" / name).read_text()
        for language, block in re.findall(r"^```(\w+)\n(.*?)^```", text, re.M | re.S):
            if language == "python":
                Path("make.py").write_text(block)
                runpy.run_path("make.py")
            elif language == "yaml":
                Path(block.split()[1]).write_text(block)
            else:
                with pytest.raises(SystemExit) as stop:
                    main(block.split()[1:])
                assert not stop.value.code
        (results,) = Path("reports").glob("*.json")
        return text, json.loads(results.read_text())

    return run


def test_compare_versions(follow):
    text, results = follow("compare-versions.md")
    assert " ".join(re.findall(r"^> (.*)", text, re.M)) == results["recommendation"]["reason"]
    assert "v2 versus v1" in Path("customers.csv").read_text()
    assert results["cross_check"]["model"] == "v2"


def test_choose_a_cutoff(follow):
    text, results = follow("choose-a-cutoff.md")
    for each in results["thresholds"]:
        own = (
            x for x in results["estimates"] if (x["threshold"], x["class"]) == (each["name"], None)
        )
        row = "{recall:.2f} | {precision:.2f} | {expected_cost:.1f}"
        figures = row.format(**{x["metric"]: x["value"] for x in own})
        assert f"| {each['name']} | {each['cutoff']:.4g} | {figures} |" in text
