"""Each folder here holds configs and the history that a release wrote from them. Never edit one."""

import json
import shutil
from pathlib import Path

import pytest

import evalpipe
from evalpipe.cli import main
from evalpipe.results.document import FORMAT
from evalpipe.store.documents import read_document
from evalpipe.verdict.history.baseline import can_serve

HERE = Path(__file__).parent
CONFIGS = sorted(HERE.glob("format-*/*.yaml"))
RUNS = sorted(HERE.glob("format-*/history/*/*/results.json"))


def name(path):
    return "-".join(path.relative_to(HERE).parts[:4])


def leaves(value, at=()):
    if isinstance(value, dict | list):
        items = value.items() if isinstance(value, dict) else enumerate(value)
        return {leaf for key, item in items for leaf in leaves(item, (*at, key))}
    return {(at, value)}


def test_every_format_has_a_stored_run():
    assert {json.loads(run.read_bytes())["format"] for run in RUNS} == set(range(1, FORMAT + 1))


@pytest.mark.parametrize("run", RUNS, ids=name)
def test_a_stored_run_opens_whole_and_renders(run, tmp_path):
    stored = json.loads(run.read_bytes())
    del stored["format"]
    evalpipe.load(run).save(tmp_path)
    saved = json.loads((tmp_path / f"{stored['name']}.json").read_bytes())
    assert leaves(stored) - leaves(saved) == set()
    page = (tmp_path / f"{stored['name']}.html").read_text()
    assert stored["title"] in page
    assert "<svg" in page


@pytest.mark.parametrize("run", RUNS, ids=name)
def test_a_stored_run_gets_the_fields_that_it_lacks(run):
    document = read_document(run)
    assert document.dataset.task == ("binary" if document.dataset.positive else "multiclass")
    assert all((each.value is None) == bool(each.undefined) for each in document.estimates)


@pytest.mark.parametrize("config", CONFIGS, ids=name)
def test_a_stored_config_runs_on_top_of_its_history(config, tmp_path):
    history = shutil.copytree(config.parent / "history", tmp_path / "history") / config.stem
    earlier = sorted(entry.name for entry in history.iterdir())
    with pytest.raises(SystemExit) as stop:
        main(["run", str(config), "--out", str(tmp_path)])
    assert not stop.value.code
    found = json.loads((tmp_path / f"{config.stem}.json").read_bytes())["history"]
    assert [run["id"] for run in found["trend"]] == earlier
    assert found["moves"]
    assert found["notes"] == []


def test_a_run_stored_without_doubt_is_no_baseline_if_it_fell(tmp_path):
    stored = json.loads(next(run for run in RUNS if "nightly" in run.parts).read_bytes())
    assert "doubt" not in stored
    fall = {"versus": "previous", "status": "inconclusive", "value": -0.1, "margin": 0.02}
    stored["gates"][0] |= fall | {"metric": "recall"}
    (tmp_path / "fell.json").write_text(json.dumps(stored | {"verdict": "inconclusive"}))
    assert not can_serve(read_document(tmp_path / "fell.json"))
