"""Many small files are read in bundles, and give what each would give alone."""

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

import evalpipe
from evalpipe.metrics.ranking import average_precision, roc_auc
from evalpipe.metrics.sweep import sweep_of_unweighted


def run(folder, pattern="*.csv", **dataset):
    dataset = {"path": str(folder / pattern), "target": "y", **dataset}
    return evalpipe.run({"dataset": dataset, "models": {"m": {"scores": "s"}}})


@pytest.fixture
def folder(tmp_path):
    for at in range(40):
        end = ("\n", "", "\r\n", "\n\n")[at % 4]
        (tmp_path / f"{at:02}.csv").write_text(
            f"y,s,day\n1,0.9,2025-01-20\n0,0.{at:02},2025-01-21{end}"
        )
    return tmp_path


def test_every_row_keeps_its_place(folder):
    scores = [score for at in range(40) for score in (0.9, at / 100)]
    assert run(folder).predictions.select("row", "m").rows() == list(enumerate(scores))


def test_an_error_names_its_own_file(folder):
    (folder / "31.csv").write_text("y,s,day\n1,0.9,2025-01-20\n0,low,2025-01-21\n")
    with pytest.raises(evalpipe.InputError, match=r"31\.csv, line 3"):
        run(folder)


def test_an_open_quote_does_not_run_into_the_next_file(folder):
    (folder / "31.csv").write_text('y,s,day\n1,0.9,x\n1,0.9,"open\n')
    (folder / "32.csv").write_text('y,s,day\n1,0.9,shut"\n')
    with pytest.raises(evalpipe.InputError, match=r"31\.csv, line 3"):
        run(folder)


def test_files_keep_their_own_spellings(folder):
    (folder / "31.csv").write_text("y,s,day\n1,0.9,20 January 2025\n")
    (folder / "32.csv").write_text("s;y;day\n0,25;1;2025-01-20\n")
    found = run(folder, time="day").predictions
    assert (len(found), found["time"].n_unique(), found["m"][63]) == (78, 2, 0.25)


def test_partitions_keep_their_folders_values(tmp_path):
    rows = pl.DataFrame(
        {"part": np.arange(120) // 4, "y": [0, 1] * 60, "s": np.linspace(0, 1, 120)}
    )
    for (part,), own in rows.group_by("part"):
        own.drop("part").write_parquet(tmp_path / f"part={part}/0.parquet", mkdir=True)
    assert run(tmp_path, "*/*.parquet", where="part = 7").predictions["m"].equals(rows["s"][28:32])


@pytest.mark.parametrize("digits", [1, 3, 12])
def test_sorting_each_class_apart_gives_the_exact_ranking(digits):
    random = np.random.default_rng(digits)
    level, y = random.choice([0, 2, 3], 3000), random.random(3000) < 0.2
    score = random.normal(y).round(digits)
    sweep, present = sweep_of_unweighted(score, y, level)
    for ours, theirs in ((roc_auc, roc_auc_score), (average_precision, average_precision_score)):
        assert ours(sweep) == pytest.approx(
            [theirs(y[level == k], score[level == k]) for k in present]
        )
