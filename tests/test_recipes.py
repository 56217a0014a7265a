"""Each recipe runs as written, with the exit codes that it states, and shows what it claims.

The committee's recipe needs converters, so tests/report/test_documents.py follows it.
"""

import json
import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from docs.follow_recipe import DOCS, RECIPES, follow


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def stored(name):
    return json.loads(Path(f"reports/{name}.json").read_text())


def codes(results):
    return {finding["code"] for finding in results["findings"]}


@pytest.mark.parametrize("name", RECIPES)
def test_each_recipe_is_listed_followed_and_pictured(name):
    tests = (
        Path(__file__).read_text() + (DOCS.parent / "tests/report/test_documents.py").read_text()
    )
    assert f'follow("{name}")' in tests
    assert f"(docs/recipes/{name}.md)" in (DOCS.parent / "README.md").read_text()
    assert f"(../pictures/{name}.png)" in (DOCS / f"recipes/{name}.md").read_text()


def test_compare_versions():
    follow("compare-versions")
    results = stored("versions")
    choice = results["recommendation"]
    assert (choice["action"], choice["model"], results["cross_check"]["model"]) == (
        "switch",
        "v2",
        "v2",
    )
    assert "recall" in choice["losses"] and results["same_volume"]
    assert {"fixed", "broken"} <= {*pl.read_csv("customers.csv")["v2 versus v1"]}


def test_review_a_model():
    follow("review-a-model")
    results = stored("payments")
    assert (results["verdict"], results["dataset"]["rows"]) == ("pass", 1000)
    assert results["importance"]


def test_choose_a_cutoff():
    follow("choose-a-cutoff")
    rows = pl.read_csv("configs/data/simulated_churn_scores.csv")
    left, score = rows["churned"] == "yes", rows["p_v2"]
    flagged = {each["name"]: score >= each["cutoff"] for each in stored("cutoff")["thresholds"]}
    cost = {name: 20 * (x & ~left).sum() + 120 * (~x & left).sum() for name, x in flagged.items()}
    assert cost["cheapest"] / cost["today"] == pytest.approx(0.5, abs=0.05)
    assert 0.4 < flagged["cheapest"].mean() < 0.5
    assert flagged["budget"].mean() == pytest.approx(0.1, abs=0.001)
    assert flagged["screening"].filter(left).mean() > 0.9


def test_llm_pull_request():
    follow("llm-pull-request")
    right = [(pl.col(name) == pl.col("label")).mean() > 0.5 for name in ("old", "new")]
    items = (
        pl.read_csv("items.csv").group_by("ticket").agg(*right, change=pl.first("new versus old"))
    )
    fixed, broken = (items.filter(new=x, old=not x)["change"] for x in (True, False))
    assert ({*fixed}, {*broken}) == ({"fixed"}, {"broken"})
    assert f"fixes {len(fixed)} items and breaks {len(broken)}." in Path("summary.md").read_text()


def test_llm_judge():
    follow("llm-judge")
    results = stored("judged")
    (gate,) = results["gates"]
    alone = next(x for x in results["proxy_estimates"] if x["metric"] == "accuracy")
    assert alone["judge"] == pytest.approx(0.84, abs=0.005)
    assert alone["human_low"] < 0.77 < gate["low"] < 0.8 < gate["high"] < alone["judge_low"]


def test_label_on_a_budget():
    follow("label-on-a-budget")
    results = stored("fraud")
    (gate,) = results["gates"]
    is_alert = pl.read_csv("pool.csv")["score"].to_numpy() >= 0.5
    assert gate["low"] < np.mean(np.load("truth.npy")[is_alert] == "yes") < gate["high"]
    assert round(1000 * is_alert.mean()) == 6
    assert {"rows-dropped", "selective-labels"}.isdisjoint(codes(results))


def test_other_sites():
    quoted = re.findall(r"“(.*?)”", follow("other-sites"))
    page = Path("reports/sites.html").read_text()
    assert quoted and [each for each in quoted if each not in page] == []


def test_monitor_every_night():
    follow("monitor-every-night")
    runs = sorted(Path("reports/history/nightly").glob("*/results.json"))
    first, second = (json.loads(run.read_text()) for run in runs)
    assert first["verdict"] == "pass" and first["drift"]
    assert "stale-data" in codes(second) - codes(first)
