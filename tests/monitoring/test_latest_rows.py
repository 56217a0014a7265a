"""Samples, drift and expectations."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import evalpipe
from evalpipe.errors import InputError

MODEL = {"models": {"m": {"scores": "s"}}}
PARTS = {
    "dataset": {"target": "y", "where": "part = 'now'"},
    "samples": {"dev": {"where": "part = 'dev'"}},
}


def rows(n=2000, seed=0, shift=0.0, **more):
    random = np.random.default_rng(seed)
    x = random.normal(shift, 1, n)
    s = expit(2 * x - 1)
    columns = {"y": random.random(n) < s, "s": s, "x": x, "plan": random.choice(["a", "b"], n)}
    return pl.DataFrame(columns).with_columns(**more)


def both(dev, now):
    parts = dev.with_columns(part=pl.lit("dev")), now.with_columns(part=pl.lit("now"))
    return pl.concat(parts, how="diagonal_relaxed")


def psi(before, after, edges):
    a, b = (
        np.bincount(np.searchsorted(edges, x), minlength=len(edges) + 1) for x in (before, after)
    )
    a, b = np.maximum(a, 0.5) / len(before), np.maximum(b, 0.5) / len(after)
    return ((a - b) * np.log(a / b)).sum()


def latest(results):
    return {
        row["column"]: row
        for row in results.drift.to_dicts()
        if not (row["period"] or row["sample"])
    }


def page(results):
    return results._repr_html_()


def test_samples_stand_side_by_side_and_gates_compare_with_one():
    dev, now = rows(), rows(seed=1).with_columns(s=pl.col("s").shuffle(0))
    gates = [{"metric": "gini", "versus": "dev", "margin": 0.05}]
    results = evalpipe.run(PARTS | MODEL | {"gates": gates}, both(dev, now))
    (found,) = results.sample_estimates.filter(metric="roc_auc")["value"]
    assert found == pytest.approx(roc_auc_score(dev["y"], dev["s"]))
    assert results.gates["value"][0] == pytest.approx(2 * (results.value("roc_auc") - found))
    assert results.verdict == "fail"
    assert "Samples are never pooled" in page(results)


def test_a_sample_is_judged_at_the_cutoff_that_the_rule_chose():
    keys = {"thresholds": {"best": {"maximize": "f1"}}}
    results = evalpipe.run(PARTS | MODEL | keys, both(rows(), rows(seed=1)))
    cutoffs = (
        x.filter(metric="recall")["cutoff"][0]
        for x in (results.estimates, results.sample_estimates)
    )
    assert next(cutoffs) == next(cutoffs)


@pytest.mark.parametrize("streaming", [False, True])
def test_psi_by_its_definition_with_no_labels_anywhere(tmp_path, streaming):
    dev, now = rows().drop("y"), rows(500, 1, 0.8).drop("y")
    dev.write_csv(tmp_path / "dev.csv")
    now.write_parquet(tmp_path / "now.parquet")
    config = {
        "dataset": {"path": tmp_path / "now.parquet"},
        "samples": {"dev": {"path": tmp_path / "dev.csv"}},
        "gates": [
            {"metric": "psi", "column": "each", "max": 0.25},
            {"metric": "volume", "min": 400},
            {"metric": "selection_rate", "rows": "fresh", "min": 0.3},
            {"metric": "recall", "min": 0.1},
        ],
    }
    results = evalpipe.run(config | MODEL, streaming=streaming)
    edges = np.quantile(dev["x"], np.arange(1, 10) / 10, method="inverted_cdf")
    assert latest(results)["x"]["psi"] == pytest.approx(psi(dev["x"], now["x"], edges))
    assert {name for name, row in latest(results).items() if row["drifted"]} == {"m", "x"}
    assert results.gates.select("column", "status").rows() == [
        *(("x", "fail"), ("plan", "pass"), (None, "pass"), (None, "pass"), (None, "inconclusive")),
    ]
    assert results.gates["value"][3] == pytest.approx((now["s"] >= 0.5).mean())
    assert results.estimates.is_empty()
    stored = results.save(tmp_path / "out")
    assert "nothing here is measured" in stored.read_text()
    assert evalpipe.load(stored.with_suffix(".json")).drift.equals(results.drift)


def test_awkward_columns():
    dev = rows(
        same=1.5, fine=pl.col("x").round(1), gone=pl.col("x"), empty=pl.lit(None, float), up=0.2
    )
    now = rows(
        seed=1,
        same=1.5,
        fine=pl.col("x").round(1).cast(pl.Float32),
        empty=pl.lit(None, float),
        up=0.9,
    )
    now = now.with_columns(plan=pl.col("plan").replace({"a": "A ", "b": "gold"}), born=1)
    results = evalpipe.run(
        PARTS | MODEL | {"gates": [{"metric": "missing_rate", "column": "gone", "max": 0.02}]},
        both(dev, now),
    )
    found = latest(results)
    assert {name for name, row in found.items() if row["drifted"]} == {"gone", "up", "plan", "born"}
    assert (found["same"]["psi"], found["empty"]["psi"]) == (0, 0)
    assert found["plan"]["new_share"] > 0 and found["plan"]["new_levels"] == []  # it is not listed
    assert results.gates.select("value", "status").row(0) == (1, "fail")


def test_scoring_that_broke_before_the_labels_arrive():
    days = pl.Series([date(2025, 1, 1) + timedelta(k // 200) for k in range(12_000)])
    table = rows(12_000, day=days).with_columns(
        s=pl.when(pl.col("day") > date(2025, 2, 19)).then(0.01).otherwise("s"),
        y=pl.when(pl.col("day") <= date(2025, 1, 30)).then("y"),
    )
    dataset = {"target": "y", "time": "day", "window": {"last": "7d", "lag": "30d"}}
    gates = [
        {"metric": "selection_rate", "min": 0.1},
        {"metric": "selection_rate", "min": 0.1, "rows": "fresh"},
    ]
    results = evalpipe.run({"dataset": dataset, "gates": gates} | MODEL, table)
    assert results.gates["status"].to_list() == ["inconclusive", "fail"]
    assert {"score-drift", "expected-drop"} <= set(results.findings["code"])
    assert "the latest 1,400 rows" in page(results)


def test_a_fitted_model_and_several_classes():
    dev, now = (
        x.with_columns(y=(pl.col("x") + pl.col("y")).round().clip(0, 2))
        for x in (rows(4000), rows(seed=1))
    )
    model = LogisticRegression().fit(dev[["x"]].to_pandas(), dev["y"].to_numpy())
    results = evalpipe.run(PARTS, both(dev, now.drop("y")), fitted={"m": model})
    assert set(latest(results)) == {"m", "x"}
    (expected,) = results.expected.to_dicts()
    assert (
        expected["low"]
        < model.score(now[["x"]].to_pandas(), now["y"].to_numpy())
        < expected["high"]
    )


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"samples": {}, "gates": [{"metric": "psi", "max": 0.2}]}, "needs a reference"),
        ({"samples": {"m": {}}}, "another name"),
        ({"samples": {"dev": {"path": "none.csv"}}}, "samples.dev.path"),
        ({"gates": [{"metric": "psi", "column": "xx", "max": 0.2}]}, "no feature 'xx'"),
        ({"gates": [{"metric": "recall", "rows": "fresh", "min": 0.2}]}, "needs labels"),
        ({"dataset": {"target": "yy"}}, "no column 'yy'"),
    ],
)
def test_refusals(keys, message):
    with pytest.raises(InputError, match=message):
        evalpipe.run(PARTS | MODEL | keys, both(rows(200), rows(200)))


@pytest.mark.parametrize(("batch", "codes"), [(20, {"feature-drift"}), (28, {"expected-drop"})])
def test_census(shared_data, batch, codes):
    path = shared_data / "census_employment.parquet"
    features = [name for name in pl.read_parquet_schema(path) if name.isupper()]
    config = {
        "dataset": {
            "path": path,
            "target": "employed",
            "where": f"batch = {batch}",
            "features": features,
        },
        "samples": {"reference": {"where": "batch = 0"}},
        "models": {"m": {"scores": "predicted_probability"}},
    }
    results = evalpipe.run(config)
    raised = set(results.findings["code"])
    assert codes <= raised
    assert ("expected-drop" in raised) == (batch == 28)
    if batch == 20:
        assert latest(results)["RELP"]["psi"] == pytest.approx(0.46, abs=0.01)
    (auc,) = results.expected.filter(metric="roc_auc")["value"]
    assert auc == pytest.approx(results.value("roc_auc"), abs=0.017)  # half of CBPE's error on 28
