import polars as pl
import pytest

from evalpipe import pipeline
from evalpipe.config.loading import load_config
from evalpipe.store.documents import document_bytes, read_document
from evalpipe.store.history import StoredHistory
from evalpipe.verdict.history.past_runs import with_history
from evalpipe.verdict.history.timeline import Timeline


@pytest.fixture(scope="module")
def document():
    loaded = load_config({"dataset": {"target": "y"}, "models": {"m": {"scores": "p"}}})
    frame = pl.DataFrame({"y": [0, 1, 1, 0] * 5, "p": [0.2, 0.9, 0.4, 0.6] * 5})
    return pipeline.run(loaded, pipeline.Options(frame=frame)).document


@pytest.fixture
def folder(tmp_path, document):
    for id, verdict in enumerate(["pass", "pass", "fail", "fail"]):
        run = document.run.model_copy(update={"id": str(id), "data_hash": str(id)})
        stored = document.model_copy(update={"run": run, "verdict": verdict})
        StoredHistory(tmp_path, "report").record(stored, document_bytes(stored), "", None)
    (tmp_path / "report.json").write_bytes(document_bytes(document))
    return tmp_path


def read(folder):
    """The runs that a gate on the previous run reads whole, the trend, and the notes."""
    whole, stored = [], StoredHistory(folder, "report").timeline()

    def read_whole(outline):
        found = stored.read_whole(outline)
        whole.extend([found.run.id] if found else [])
        return found

    current = read_document(folder / "report.json")
    current = current.model_copy(update={"run": current.run.model_copy(update={"id": "4"})})
    gate = {"versus": "previous", "metric": "recall", "slice": None}
    gated = current.model_copy(update={"config": current.config | {"gates": [gate]}})
    found = with_history(gated, Timeline(stored.runs, read_whole, stored.notes), None).history
    return list(dict.fromkeys(whole)), [run.id for run in found.trend], stored.notes


def test_only_the_previous_run_and_the_baseline_are_read_whole(folder):
    assert read(folder) == (["3", "1"], ["0", "1", "2", "3"], [])


def test_a_lost_summary_loses_nothing(folder):
    (folder / "history/report/0/summary.json").write_text("{")
    _, trend, notes = read(folder)
    assert (len(trend), notes) == (4, [])


@pytest.mark.parametrize("damage", [lambda text: text[:100], lambda text: b"\0" * len(text)])
def test_the_next_run_stands_in_for_a_damaged_one(folder, damage):
    path = folder / "history/report/1/results.json"
    path.write_bytes(damage(path.read_bytes()))
    whole, _, (note,) = read(folder)
    assert whole == ["3", "0"]
    assert note.startswith("History entry 1 was skipped")
    assert str(folder) not in note
