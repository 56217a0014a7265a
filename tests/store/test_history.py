import polars as pl
import pytest

from evalpipe import pipeline
from evalpipe.config.loading import load_config
from evalpipe.store import history
from evalpipe.store.folder import store_run


@pytest.fixture(scope="module")
def document():
    loaded = load_config({"dataset": {"target": "y"}, "models": {"m": {"scores": "p"}}})
    frame = pl.DataFrame({"y": [0, 1, 1, 0] * 5, "p": [0.2, 0.9, 0.4, 0.6] * 5})
    return pipeline.run(loaded, pipeline.Options(frame=frame)).document


@pytest.fixture
def folder(tmp_path, document):
    for id, verdict in enumerate(["pass", "pass", "fail", "fail"]):
        run = document.run.model_copy(update={"id": str(id)})
        stored = document.model_copy(update={"run": run, "verdict": verdict})
        store_run(stored, tmp_path, page="", listing="", render_index=str, keep=None, warn=print)
    return tmp_path


def read(folder):
    notes = []
    runs = history.past_runs(folder, "report", notes)
    return [(run.run.id, "whole" if run.curves else "outline") for run in runs], notes


def test_only_the_previous_run_and_the_baseline_are_read_whole(folder):
    assert read(folder) == (
        [("3", "whole"), ("2", "outline"), ("1", "whole"), ("0", "outline")],
        [],
    )


def test_a_lost_summary_loses_nothing(folder):
    (folder / "history/report/0/summary.json").write_text("{")
    runs, notes = read(folder)
    assert (len(runs), notes) == (4, [])


@pytest.mark.parametrize("damage", [lambda text: text[:100], lambda text: b"\0" * len(text)])
def test_the_next_run_stands_in_for_a_damaged_one(folder, damage):
    path = folder / "history/report/1/results.json"
    path.write_bytes(damage(path.read_bytes()))
    runs, (note,) = read(folder)
    assert runs == [("3", "whole"), ("2", "outline"), ("0", "whole")]
    assert note.startswith("History entry 1 was skipped")
    assert str(folder) not in note
