"""Each folder here holds configs and the history that a release wrote from them. Never edit one."""

import json
import shutil
from pathlib import Path

import pytest

import evalpipe
from evalpipe.cli import main
from evalpipe.results.document import FORMAT
from evalpipe.store.documents import read_document
from evalpipe.verdict.history.baseline import can_be_baseline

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
    verdict = json.loads((history / earlier[-1] / "results.json").read_bytes())["verdict"]
    assert (stop.value.code or 0) in (0, 4 if verdict == "inconclusive" else 0)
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
    assert not can_be_baseline(read_document(tmp_path / "fell.json"))


def test_a_stored_run_gets_the_recommendation_that_its_page_gave(tmp_path):
    (run,) = HERE.glob("format-1-late/history/choice/*/results.json")
    stored, results = json.loads(run.read_bytes()), evalpipe.load(run)
    assert "recommendation" not in stored
    assert "The price: recall falls from" in results.recommendation.reason
    assert results.recommendation.model_dump(exclude={"summary", "reason", "new_disparities"}) == {
        "action": "switch",
        "model": "new",
        "resampling": "none",
        "threshold": "launch",
        "cutoff": 0.5,
        "losses": ["recall", "fnr"],
        "front_runner": "new",
    }
    assert results.candidates["status"].to_list() == ["pass", "inconclusive", None]
    assert results.verdict == stored["verdict"]


@pytest.mark.parametrize("fail_on", ["critical", "${FAIL_ON}"])
def test_a_stored_finding_that_failed_the_run_fails_its_model(fail_on, tmp_path):
    (run,) = HERE.glob("format-1-late/history/choice/*/results.json")
    stored = json.loads(run.read_bytes()) | {"verdict": "fail", "failed_on": ["inverted-scores"]}
    stored["config"]["fail_on"] = [fail_on]
    (tmp_path / "run.json").write_text(json.dumps(stored))
    statuses = evalpipe.load(tmp_path / "run.json").candidates["status"]
    assert statuses.to_list() == ["pass", "inconclusive", "fail"]


def test_a_run_that_names_no_champion_gets_its_first_model():
    (run,) = HERE.glob("format-1/history/nightly/*/results.json")
    document = read_document(run)
    assert (document.champion, document.primary) == ("tree", "expected_cost")
    assert document.recommendation.reason


def test_a_stored_recommendation_is_not_decided_again(tmp_path):
    (run,) = HERE.glob("format-1-late/history/choice/*/results.json")
    own = {"action": "none", "reason": "As it was decided then.", "front_runner": "old"}
    stored = json.loads(run.read_bytes()) | {"recommendation": own}
    (tmp_path / "run.json").write_text(json.dumps(stored))
    assert evalpipe.load(tmp_path / "run.json").recommendation.reason == own["reason"]
