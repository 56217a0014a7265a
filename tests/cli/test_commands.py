import json
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import jsonschema
import pytest
import typer
import yaml

from evalpipe.cli.commands import app
from evalpipe.metrics import Catalogue

ROOT = Path(__file__).parents[2]
EXAMPLES = sorted((ROOT / "configs").glob("*.yaml"))


def test_version(cli):
    assert cli("--version").out == f"evalpipe {version('evalpipe')}\n"


def test_help_imports_nothing_heavy():
    script = (
        "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr));"
        "from evalpipe.cli import main; main(['--help'])"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "verify" in done.stdout
    heavy = {"numpy", "polars", "pydantic", "sklearn", "altair", "yaml", "jinja2"}
    assert heavy & set(done.stderr.split()) == set()


def test_the_manual_names_every_command_and_option():
    manual = (ROOT / "docs" / "cli.md").read_text()
    for name, command in typer.main.get_command(app).commands.items():
        assert f"evalpipe {name}" in manual
        options = [p.opts[0] for p in command.params if p.opts[0].startswith("--")]
        assert name == "init" or [option for option in options if option not in manual] == []


def test_the_committed_schema_is_current(cli):
    """Refresh it with: evalpipe schema > configs/schema.json"""
    assert json.loads(cli("schema").out) == json.loads((ROOT / "configs/schema.json").read_text())


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
@pytest.mark.usefixtures("no_page")
def test_the_examples_fit_the_schema_and_pass(cli, path, tmp_path):
    assert path.read_text().startswith("# yaml-language-server: $schema=schema.json\n")
    schema = json.loads((path.parent / "schema.json").read_text())
    jsonschema.validate(yaml.safe_load(path.read_text()), schema)
    assert cli("run", path, "--out", tmp_path, "--jobs", 1).code == 0


def test_validate_reads_the_data_and_writes_nothing(cli, write_scores):
    positives = (write_scores()["y"] == "yes").sum()
    result = cli("validate", "job.yaml")
    assert result.code == 0
    assert f"yes {positives}" in result.out
    assert not Path("reports").exists()
    result = cli("validate", "job.yaml", "--set", "dataset.positive=yess")
    assert result.code == 2
    assert "--set: dataset.positive" in result.err


def test_plan_puts_each_stage_after_those_it_needs(cli):
    lines = cli("plan", ROOT / "configs/breast_cancer.yaml").out.splitlines()
    seen = set()
    for line in lines[1 : lines.index("Models")]:
        assert set(line.partition("←")[2].replace(",", " ").split()) <= seen
        seen.add(line.split()[0])
    assert {"dataset", "splits", "results"} <= seen


@pytest.mark.usefixtures("write_scores")
def test_explain(cli):
    assert "tp / (tp + fn)" in cli("explain", "Sensitivity").out
    assert [line.split()[0] for line in cli("explain").out.splitlines()] == list(Catalogue())
    unknown = cli("explain", "recal")
    assert unknown.code == 2
    assert "Did you mean 'recall'" in unknown.err
    Path("job.yaml").write_text(Path("job.yaml").read_text() + "metrics: {gain: 9 * tp - fp}")
    assert "9 * tp - fp" in cli("explain", "gain", "--config", "job.yaml").out
