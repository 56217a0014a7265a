"""Dated history, falls that last, many reports, and the index."""

import json
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import evalpipe

CONFIG = "dataset: {path: rows.csv, target: y, time: day}\nmodels: {m: {scores: s}}\n"
FEW = "intervals: {replicates: 100}\nreport: {sections: [summary, history, periods]}\n"


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("n.yaml").write_text(CONFIG + FEW)


def batch(day, recall=0.83, rows=1200, prevalence=0.4):
    random = np.random.default_rng([day, rows])
    y = random.random(rows) < prevalence
    flagged = random.random(rows) < np.where(y, recall, 0.1)
    when = date(2025, 3, 1) + timedelta(day - 1)
    return pl.DataFrame({"y": y, "s": (flagged + random.random(rows)) / 2}).with_columns(day=when)


@pytest.fixture
def nightly(cli):
    def run(table, *arguments):
        table.write_csv("rows.csv")
        assert cli("run", "n.yaml", *arguments).code in (0, 3, 4)
        return json.loads(Path("reports/n.json").read_text())

    return run


def index():
    return Path("reports/index.html").read_text()


def codes(results):
    return {finding["code"] for finding in results["findings"]}


def test_a_fall_stays_through_a_retry_and_the_next_day_until_it_ends(nightly):
    for day in (1, 2, 3):
        nightly(batch(day))
    for day in (4, 4, 5):
        results = nightly(batch(day, 0.49), "--set", "seed=1")
        (shift,) = (each for each in results["shifts"] if each["metric"] == "recall")
        assert (shift["since"], shift["changes"]) == ("2025-03-04", ["seed: 0 → 1"])
        assert (shift["before"], shift["after"]) == pytest.approx((0.83, 0.49), abs=0.05)
    assert [run["date"] for run in results["history"]["trend"]] == [f"2025-03-0{d}" for d in "1234"]
    assert "Fallen" in index()
    assert "Since 2025-03-04" in Path("reports/n.html").read_text()
    assert not nightly(batch(6))["shifts"]
    assert len(list(Path("reports/history/n").iterdir())) == 7


def test_a_backfill_takes_its_own_place(nightly, cli):
    gate = "--set", "gates=[{metric: recall, min: 0.7}]"
    nightly(batch(1), *gate)
    nightly(batch(3, 0.4), *gate)
    results = nightly(batch(2), *gate)
    assert (results["verdict"], len(results["history"]["trend"])) == ("pass", 1)
    found = batch(3, 0.4).filter("y")["s"].ge(0.5).mean()
    assert f"recall ≥ 0.7, for m: {found:.2f}" in index()
    assert "rows of 2025-03-03" in Path("reports/n.html").read_text()
    assert cli("export", "reports", "all.csv").code == 0
    exported = pl.read_csv("all.csv", infer_schema_length=None).filter(
        pl.col("class").is_null(), metric="recall"
    )
    assert exported.select("report", "as_of", "verdict").rows() == [
        ("n", f"2025-03-0{day}", verdict)
        for day, verdict in zip("123", ("pass", "pass", "fail"), strict=True)
    ]


def test_an_edited_cutoff_is_marked_and_keeps_the_trend(nightly):
    nightly(batch(1), "--set", "thresholds=[0.25]")
    results = nightly(batch(2), "--set", "thresholds=[0.7]")
    (finding,) = (each for each in results["findings"] if each["code"] == "metric-changed")
    assert "recall fell" in finding["message"]
    assert "from 0.25 to 0.7" in finding["message"]
    assert any(each["metric"] == "recall" for each in results["history"]["trend"][0]["estimates"])


def test_prevalence_alone_is_no_change_in_the_model(nightly):
    nightly(batch(1, rows=20_000, prevalence=0.12))
    assert "metric-changed" not in codes(nightly(batch(2, rows=20_000, prevalence=0.08)))
    assert "which accounts for a move in precision" in Path("reports/n.html").read_text()


def test_a_fall_within_the_levels_is_not_hidden_by_their_mix(nightly):
    keys = (
        "--set",
        "slices=[kind]",
        "--set",
        "gates=[{metric: recall, versus: previous, margin: 0.02}]",
    )
    counted = []
    for day, (easy, hard), sizes in (
        (1, (0.95, 0.5), (4000, 16_000)),
        (2, (0.88, 0.42), (16_000, 4000)),
    ):
        parts = zip(("easy", "hard"), (easy, hard), sizes, strict=True)
        rows = pl.concat(batch(day, r, n).with_columns(kind=pl.lit(k)) for k, r, n in parts)
        results = nightly(rows, *keys)
        kinds = rows.filter("y").group_by("kind").agg(pl.len(), pl.col("s").ge(0.5).mean())
        counted.append(kinds.sort("kind").select(pl.col("len") / pl.sum("len"), "s").to_numpy().T)
    assert results["verdict"] == "inconclusive"
    (split,) = (each for each in results["history"]["splits"] if each["metric"] == "recall")
    (mix, rate), (mix_now, rate_now) = counted
    assert split["rate"] == pytest.approx((mix + mix_now) / 2 @ (rate_now - rate))
    assert split["rate_high"] < 0


def test_scores_that_all_move_up_together(nightly):
    nightly(batch(1).with_columns(s=0.2))
    assert "score-drift" in codes(nightly(batch(2).with_columns(s=0.9)))


def test_a_fall_within_one_run_and_a_last_day_of_five_rows(nightly):
    days = [batch(day, 0.9 if day < 21 else 0.5, 400 if day < 30 else 5) for day in range(1, 31)]
    results = nightly(pl.concat(days))
    assert {each["metric"]: each["since"] for each in results["shifts"]}["recall"] == "2025-03-21"


def test_a_batch_with_only_a_header_is_marked_until_it_runs(nightly, cli):
    nightly(batch(1))
    batch(2).clear().write_csv("rows.csv")
    assert cli("run", "n.yaml").code == 2
    assert "Could not run" in index()
    nightly(batch(2))
    assert "Could not run" not in index()


def test_one_report_for_each_market_from_a_base_elsewhere(cli):
    Path("shared").mkdir()
    parts = {"Leeds": 0.9, "leeds ": 0.9, "São Paulo": 0.4}
    table = pl.concat(
        batch(1 + at, x).with_columns(market=pl.lit(name))
        for at, (name, x) in enumerate(parts.items())
    )
    table.write_csv("shared/rows.csv")
    Path("shared/base.yaml").write_text(CONFIG + FEW + "gates: [{metric: recall, min: 0.1}]\n")
    Path("m.yaml").write_text(
        "extends: shared/base.yaml\nfor_each: market\ngates: [{metric: recall, min: 0.8}]\n"
    )
    assert cli("run", "m.yaml").code == 3
    assert sorted(path.name for path in Path("reports").glob("m*.html")) == [
        "m-Leeds.html",
        "m-São_Paulo.html",
    ]
    assert index().index("m-São_Paulo") < index().index("m-Leeds")
    assert 'href="./index.html"' in Path("reports/m-Leeds.html").read_text()
    assert cli("verify", "reports/m-São_Paulo.json", "m.yaml").code == 0
    positives = table.tail(1200).filter("y")
    assert evalpipe.run("m.yaml")["São Paulo"].value("recall") == pytest.approx(
        (positives["s"] >= 0.5).mean()
    )
    assert "{name}" in cli("run", "m.yaml", "--predictions", "p.parquet").err
    table.with_columns(market=pl.col("market").replace({"Leeds": "São/Paulo"})).write_csv(
        "shared/rows.csv"
    )
    assert "would both be named" in cli("run", "m.yaml").err


def test_a_fault_in_a_base_has_its_own_line_and_a_loop_is_refused(cli):
    Path("base.yaml").write_text(CONFIG + "seed: x\n")
    Path("n.yaml").write_text("extends: base.yaml\n")
    assert "base.yaml:3" in cli("run", "n.yaml").err
    Path("base.yaml").write_text("extends: n.yaml\n")
    assert "in turn" in cli("run", "n.yaml").err
