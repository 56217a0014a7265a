"""`evalpipe pick`: the sheet, its probabilities, and further rounds."""

import json
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import yaml

from benchmarks.coverage.claims import picking
from benchmarks.coverage.claims.study import is_missed
from evalpipe.cli import main
from evalpipe.picking.allocation import inclusion_probabilities
from evalpipe.picking.strata import RankedUnits

JOINED = {"join": {"path": "sheet.csv", "key": "id"}, "inclusion": "inclusion"}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def pool():
    rows = picking.rare(np.random.default_rng(0), 4000, 0.05)
    return rows.with_columns(id=pl.int_range(4000), note=pl.format("row {}", pl.int_range(4000)))


def command(line):
    with pytest.raises(SystemExit) as stop:
        main(line.split())
    return stop.value.code or 0


def configure(rows, dataset=(), **keys):
    rows.drop("y", strict=False).write_parquet("pool.parquet")
    own = {"path": "pool.parquet", "id": "id", "target": "y", **JOINED, **dict(dataset)}
    keys = {"dataset": own, "models": {"m": {"scores": "s"}}, **keys}
    Path("c.yaml").write_text(yaml.safe_dump(keys))


def picked(budget=200, flags=""):
    assert command(f"pick c.yaml --budget {budget} --out sheet.csv {flags}") == 0
    return pl.read_csv("sheet.csv")


def test_the_sheet_holds_the_budget_and_shows_no_score(pool):
    configure(pool, {"keep": ["note", "s"]})
    sheet = picked()
    assert sheet.columns == ["id", "note", "inclusion", "y"]
    assert abs(sheet.height - 200) <= 10
    assert sheet["y"].is_null().all()
    assert (sheet["note"] == "row " + sheet["id"].cast(str)).all()
    assert sheet["inclusion"].min() >= 0.5 * 200 / 4000
    assert (1 / sheet["inclusion"]).sum() == pytest.approx(4000, rel=0.03)
    order = np.corrcoef(np.arange(sheet.height), sheet[["id", "inclusion"]].to_numpy().T)[0, 1:]
    assert np.abs(order).max() < 0.25


def test_each_row_is_picked_as_often_as_its_probability_says():
    random, strata = np.random.default_rng(0), np.repeat([0, 64 * 9, 64 * 15], [60, 7, 1])
    units, times = pl.DataFrame({"stratum": strata}).with_row_index(), np.zeros(68)
    for seed in range(300):
        rows = RankedUnits.of(units.with_columns(draw=random.random(68)), 6).picked(5, seed)
        times[rows["index"]] += 1 / rows["inclusion"].to_numpy()
    means = [times[strata == each].mean() / 300 for each in np.unique(strata)]
    assert means == pytest.approx([1, 1, 1], abs=0.08)


def test_no_probability_falls_as_the_budget_grows():
    priority, rows = np.array([0.01, 1, 30, 900]), np.array([9000.0, 800, 190, 10])
    table = np.array([inclusion_probabilities(priority, rows, n) for n in range(50, 10_051, 250)])
    assert (np.diff(table, axis=0) >= 0).all()
    assert table[:-1] @ rows == pytest.approx(range(50, 10_000, 250), rel=1e-3)
    assert (table[-1] == 1).all()


def test_row_order_and_streaming_change_no_pick(pool, monkeypatch):
    configure(pool)
    first = picked().sort("id")
    monkeypatch.setattr("evalpipe.measure.reduce.source.BATCH_ROWS", 700)
    configure(pool.reverse())
    assert picked(flags="--streaming").sort("id").equals(first)
    assert {*picked(flags="--set seed=5")["id"]} != {*first["id"]}


def test_a_second_round_keeps_the_labels_and_notes_and_never_loses_one(pool, capsys):
    configure(pool)
    first = picked().with_columns(y=pl.col("id") % 2, remark=pl.lit("seen")).reverse()
    first.write_csv("sheet.csv", separator=";", decimal_comma=True)
    second = picked(500)
    assert second.head(first.height).drop("inclusion").equals(first.drop("inclusion"))
    assert (second["inclusion"].head(first.height) >= first["inclusion"]).all()
    assert second["y"].count() == first.height
    assert command("pick c.yaml --budget 100 --out sheet.csv") == 2
    assert "that this pick leaves out" in capsys.readouterr().err
    assert pl.read_csv("sheet.csv").equals(second)


def test_groups_are_picked_whole(pool):
    rows = pool.with_columns(g=pl.col("id").sqrt().cast(int) * 10 + pl.col("id") % 10)
    configure(rows, {"group": "g", "keep": ["g"]})
    sheet = picked(600)
    assert {*sheet["id"]} == {*rows.filter(pl.col("g").is_in(sheet["g"].implode()))["id"]}
    assert sheet.n_unique(["g", "inclusion"]) == sheet["g"].n_unique()
    assert sheet.height == pytest.approx(600, rel=0.1)


def test_rows_that_share_an_id_take_one_label(pool):
    configure(pool.with_columns(pl.col("id") // 4))
    sheet = picked()
    assert sheet["id"].n_unique() == sheet.height == pytest.approx(200, abs=10)


def test_disagreements_small_levels_and_rows_with_no_score_are_favoured(pool):
    id = pl.col("id")
    rows = pool.with_columns(
        t=pl.when(id < 40).then(0.99).when(id >= 50).then("s"),
        site=pl.when(id >= 3960).then(pl.lit("tiny")).otherwise(pl.lit("large")),
    )
    configure(rows, models={"m": {"scores": "s"}, "n": {"scores": "t"}}, slices=["site"])
    sheet = picked()
    for favoured in (id < 40, id.is_between(40, 49), id >= 3960):
        assert sheet.filter(favoured)["inclusion"].min() > 3 * 200 / 4000


def test_a_gate_draws_labels_to_its_metric(pool):
    flagged = pool.filter(pl.col("s") >= 0.5)["id"].implode()
    configure(pool)
    usual = picked()["id"].is_in(flagged).sum()
    configure(pool, gates=[{"metric": "precision", "min": 0.5}])
    assert picked()["id"].is_in(flagged).sum() > 1.2 * usual


@pytest.mark.parametrize(
    ("model", "keys"),
    [
        ({"scores": "points", "higher": "negative"}, {"thresholds": [500]}),
        ({"scores": "points", "higher": "negative"}, {}),
        ({"scores": "s"}, {"thresholds": {"alerts": {"top": 100}}}),
        ({"scores": "s"}, {"thresholds": {"best": {"maximize": "f1"}}}),
        ({"predictions": "answer"}, {}),
    ],
)
def test_likely_positives_are_favoured_whatever_the_model_gives(pool, model, keys):
    rows = pool.with_columns(points=1000 - 1000 * pl.col("s"), answer=(pl.col("s") > 0.5) * 1)
    configure(rows, models={"m": model}, **keys)
    assert pool["y"][picked()["id"]].mean() > 3 * pool["y"].mean()


@pytest.mark.parametrize(
    ("dataset", "out", "message"),
    [
        ({"id": None}, "sheet.csv", "identifies a row"),
        ({"target": None}, "sheet.csv", "labels will go in"),
        ({"keep": ["nope"]}, "sheet.csv", "no column 'nope'"),
        ({}, "pool.parquet", "is not a sheet"),
        ({}, "sheet.txt", "must end in"),
    ],
)
def test_mistakes_are_named(pool, capsys, dataset, out, message):
    configure(pool, dataset)
    assert command(f"pick c.yaml --budget 50 --out {out}") == 2
    assert message in capsys.readouterr().err


@pytest.mark.skipif(not shutil.which("localc"), reason="needs LibreOffice Calc")
@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_awkward_ids_survive_a_spreadsheet(pool, tmp_path, suffix):
    ids = [
        "007",
        "1e5",
        "3-4",
        "=1+1",
        "1234567890123456789",
        "2024-01-05",
        "TRUE",
        "é",
        "'q",
        "12",
    ]
    rows = pool.head(10).with_columns(id=pl.Series(ids), note=pl.lit("=2+2"))
    configure(rows, {"keep": ["note"]})
    assert command(f"pick c.yaml --budget 10 --out new/sheet.{suffix}") == 0
    convert = ["--convert-to", "csv:Text - txt - csv (StarCalc):59,34,76", f"new/sheet.{suffix}"]
    if suffix == "csv":  # without its dialog, LibreOffice does not look for a byte order mark
        convert.insert(0, "--infilter=CSV:44,34,76")
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    subprocess.run(["soffice", profile, "--headless", *convert], check=True, capture_output=True)
    saved = pl.read_csv("sheet.csv", separator=";", infer_schema=False)
    assert saved["note"].str.ends_with("=2+2").all()
    saved.with_columns(y=pl.int_range(10) % 2).write_csv("sheet.csv", separator=";")
    assert command("run c.yaml") == 0
    assert json.loads(Path("reports/c.json").read_text())["dataset"]["rows"] == 10


def test_the_study_in_its_quick_form():
    study = replace(picking.STUDIES[0], settings=(picking.rare, {"f1": 4, "recall": 1.5}, 1000, 6))
    assert [record for record in study.run(1, seed=2) if is_missed(record, errors=4)] == []
