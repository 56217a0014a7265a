"""A declared time chooses the split, and declared costs choose the cutoff."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

import evalpipe

LOGISTIC = {"m": {"estimator": "sklearn.linear_model.LogisticRegression"}}
COSTS = {"fp": 1, "fn": 8}


@pytest.mark.parametrize(
    ("split", "method", "tested"),
    [
        ({}, "time", 100),
        ({"test_size": 0.5}, "time", 200),
        ({"method": "holdout"}, "holdout", 100),
        ({"stratify": False}, "holdout", 100),
        ({"method": "kfold"}, "kfold", 80),
    ],
)
def test_rows_with_a_time_are_tested_on_the_latest(assess, scored, split, method, tested):
    days = [date(2025, 1, 1) + timedelta(day) for day in range(400)]
    columns = scored(400) | {"day": days}
    document = assess(columns, dataset={"time": "day"}, models=LOGISTIC, split=split)
    assert (document.split.method, document.split.test_rows) == (method, tested)
    assert (str(days[-tested]) in document.split.description) is (method == "time")
    assert ("random-time-split" in [f.code for f in document.findings]) is (method != "time")


@pytest.mark.parametrize(
    "model",
    [
        {"scores": "points"},
        {"scores": "safety", "higher": "negative"},
        LOGISTIC["m"],
        {"estimator": "sklearn.svm.LinearSVC"},
    ],
)
def test_costs_fit_the_cutoff_of_a_rank_or_a_trained_model(assess, scored, pick, model):
    columns = scored(800)
    columns |= {"points": 600 * columns["s"], "safety": -columns["s"]}
    models = {"m": model}
    default = assess(columns, models=models, costs=COSTS)
    written = assess(columns, models=models, costs=COSTS, thresholds={"default": {"costs": COSTS}})
    assert default.thresholds == written.thresholds
    assert pick(default.estimates, "recall").value > 0.85
    assert "ignored-key" not in [each.code for each in default.findings]


@pytest.mark.parametrize("costs", [COSTS, {"matrix": {"1": {"0": 8}}}])
def test_the_cutoff_is_the_cheapest(assess, scored, costs):
    columns = scored(500)
    y, s = columns["y"], columns["s"]
    assert assess(columns, costs=costs).thresholds[0].cutoff == 1 / 9
    ranks = {"m": {"scores": "s", "probability": False}}
    (threshold,) = assess(columns, costs=costs, models=ranks).thresholds
    chosen, *others = (np.where(s >= at, 1 - y, 8 * y).sum() for at in [threshold.cutoff, *s])
    assert chosen == min(others)


def test_the_cutoff_does_not_follow_probabilities_that_have_collapsed(assess, scored):
    columns = scored(1000)
    keys = {"costs": COSTS, "gates": [{"metric": "recall", "min": 0.85}]}
    assert assess(columns, **keys).verdict == "pass"
    assert assess(columns | {"s": columns["s"] / 5}, **keys).verdict == "fail"


@pytest.mark.parametrize(
    ("thresholds", "verdict"), [(None, "inconclusive"), (60, "fail"), ({"costs": COSTS}, "pass")]
)
def test_a_cutoff_fitted_unasked_cannot_hide_that_ranks_have_collapsed(
    scored, tmp_path, thresholds, verdict
):
    config = {
        "dataset": {"target": "y"},
        "models": {"m": {"scores": "s"}},
        "costs": COSTS,
        "thresholds": thresholds and {"default": thresholds},
        "gates": [{"metric": "recall", "versus": "previous", "margin": 0.08}],
        "report": {"sections": ["gates"]},
    }
    rows = pl.DataFrame(scored(2000))
    evalpipe.run(config, rows.with_columns(pl.col("s") * 600)).save(tmp_path)
    later = evalpipe.run(config, rows.with_columns(pl.col("s") * 120), history=tmp_path)
    assert later.verdict == verdict
    assert later.gates["blocked_by"].to_list() == [[] if thresholds else ["refitted-cutoff"]]


def test_a_threshold_outranks_the_costs(assess, scored):
    (threshold,) = assess(scored(200), costs=COSTS, thresholds=0.4).thresholds
    assert threshold.cutoff == 0.4


def test_with_no_labels_the_costs_give_the_cutoff_on_a_probability(assess, scored):
    scores = scored(500)["s"]
    document = assess({"s": scores}, dataset={"target": None}, costs=COSTS)
    (share,) = (each for each in document.fresh.shares if each.metric == "selection_rate")
    assert share.value == pytest.approx(np.mean(scores >= 1 / 9))
