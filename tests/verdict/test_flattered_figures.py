"""Figures whose interval meets the bound only because of how the rows were chosen or used."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

QUICK = {"intervals": {"replicates": 100}}
BAYES = {"m": {"estimator": "sklearn.naive_bayes.GaussianNB"}}
TREE = {"m": {"estimator": "sklearn.tree.DecisionTreeClassifier"}}
ANSWERS = {"m": {"predictions": "s"}}
RANKS = [{"metric": "roc_auc", "min": 0.6}]


def blocked_by(document):
    return [premise for result in document.gates for premise in result.blocked_by]


def days(rows):
    return [date(2025, 1, 1) + timedelta(row % 20) for row in range(rows)]


@pytest.mark.parametrize("code", ["target-leak", "random-time-split"])
def test_a_doubt_that_the_data_cannot_settle_needs_a_waiver(assess, scored, code):
    columns, keys = scored(600), {"models": BAYES, "gates": RANKS, **QUICK}
    if code == "target-leak":
        columns["x"] = columns["y"] ^ (np.arange(600) < 6)
    else:
        columns["t"] = days(600)
        keys |= {"dataset": {"time": "t"}, "split": {"method": "holdout"}}
    assert blocked_by(assess(columns, **keys)) == [code]
    assert assess(columns, **keys, waivers=[{"finding": code, "reason": "So."}]).verdict == "pass"


def test_a_random_split_does_not_flatter_scores_that_were_made_elsewhere(assess, scored):
    columns = scored(400) | {"t": days(400), "x": scored(400)["s"]}
    keys = {"dataset": {"time": "t"}, "split": {"method": "kfold"}, **QUICK}
    models, gates = BAYES | {"given": {"scores": "s"}}, [RANKS[0] | {"model": "each"}]
    judged = assess(columns, models=models, gates=gates, **keys).gates
    assert [each.status for each in judged] == ["inconclusive", "pass"]


@pytest.mark.parametrize(("found", "verdict"), [(37, "pass"), (10, "inconclusive")])
def test_two_periods_widen_an_interval_only_if_they_plainly_differ(assess, found, verdict):
    flags = [int(row < hits) for hits in (found, 46) for row in range(50)]
    columns = {"y": [1] * 100 + [0] * 100, "s": flags + [0] * 100}
    columns["t"] = [date(2025, month, 1) for month in (1, 2, 1, 2) for _ in range(50)]
    keys = {"gates": [{"metric": "recall", "min": 0.4}], "dataset": {"time": "t"}, **QUICK}
    assert assess(columns, models=ANSWERS, **keys).verdict == verdict


@pytest.mark.parametrize("copied", ["every row", "positives"])
def test_copies_in_coarse_features_block_a_pass(assess, copied):
    random = np.random.default_rng(0)
    rows = pl.DataFrame(random.integers(6, size=(600, 10))).with_columns(y=random.random(600) < 0.2)
    copies = (
        rows
        if copied == "every row"
        else rows.filter("y").sample(400, with_replacement=True, seed=0)
    )
    document = assess(pl.concat([rows, copies]), models=TREE, gates=RANKS, **QUICK)
    assert blocked_by(document) == ["duplicate-rows"]


def test_the_resampling_that_a_gate_names_is_examined(assess, scored):
    keys = {"models": BAYES, "resampling": ["none", "oversample"], **QUICK}
    gates = [{"metric": "accuracy", "min": 0.2, "resampling": "oversample"}]
    columns = scored(1200, prevalence=0.15)
    useless = assess(columns | {"s": np.zeros(1200) + np.arange(1200) % 7}, gates=gates, **keys)
    assert blocked_by(useless) == ["no-better-than-baseline"]
    columns["s"] = np.log(columns["s"] / (1 - columns["s"]))
    judged = assess(columns, gates=gates, fail_on=["miscalibrated"], **keys)
    assert [each.status for each in judged.candidates] == [None, "fail"]


def test_the_best_of_many_must_pass_without_its_selection_bias(assess, scored):
    y, random = scored(300)["y"], np.random.default_rng(0)
    columns = {f"m{at}": random.normal(y) for at in range(12)}
    keys = {"models": {name: {"scores": name} for name in columns}, **QUICK}
    (fair,) = assess(columns | {"y": y}, **keys).luck
    bounds = fair.low + fair.luck / 2, fair.low - 0.001
    gates = [{"metric": "roc_auc", "model": fair.model, "min": bound} for bound in bounds]
    near, far = assess(columns | {"y": y}, gates=gates, **keys).gates
    assert (near.blocked_by, far.status) == (["best-of-many"], "pass")


@pytest.mark.parametrize("role", ["weight", "group", "time"])
def test_errors_cannot_hide_in_rows_that_lack_a_weight_group_or_time(assess, scored, role):
    columns = scored(1000, d=2.5)
    is_wrong = pl.Series((columns["s"] >= 0.5) != columns["y"])
    values = pl.Series(days(1000) if role == "time" else range(1, 1001))
    columns["x"] = pl.select(pl.when(~is_wrong).then(values)).to_series()
    gates = [{"metric": "accuracy", "min": bound} for bound in (0.97, 0.8)]
    near, far = assess(columns, dataset={role: "x"}, gates=gates, **QUICK).gates
    assert (near.value, near.hangs_on, far.status) == (1, is_wrong.sum(), "pass")


def test_an_average_does_not_pass_by_leaving_out_a_class_that_is_never_given(assess):
    columns = {"y": [*"abc"] * 300, "s": [*"aba", *"abb"] * 150}  # precision: 2/3, 2/3, undefined
    gates = [{"metric": "precision_macro", "min": bound} for bound in (0.6, 0.4)]
    near, far = assess(columns, models=ANSWERS, gates=gates, **QUICK).gates
    assert (near.blocked_by, far.status) == (["missing-class"], "pass")


@pytest.mark.parametrize(
    "gate",
    [
        {"metric": "recall_macro"},
        {"metric": "balanced_accuracy"},
        {"metric": "recall", "class": "each", "min_n": 20},
    ],
)
def test_a_declared_class_with_no_row_is_missing_evidence(assess, gate):
    columns, keys = {"y": [*"abc"] * 99, "s": [*"abc"] * 99}, {"models": ANSWERS, **QUICK}
    verdicts = [
        assess(columns, dataset={"classes": [*names]}, gates=[gate | {"min": 0.9}], **keys).verdict
        for names in ("abc", "abcd")
    ]
    assert verdicts == ["pass", "inconclusive"]


def test_a_join_that_matched_no_row_is_no_pass(assess, tmp_path):
    join = {"path": str(tmp_path / "frauds.csv"), "key": "id", "unmatched": 0}
    columns = {"id": range(500), "s": [0.9] * 5 + [0.1] * 495}
    for first, verdict in ((0, "pass"), (9000, "inconclusive")):
        pl.DataFrame({"id": range(first, first + 5), "y": [1] * 5}).write_csv(join["path"])
        gates = [{"metric": "accuracy", "min": 0.95}]
        assert assess(columns, dataset={"join": join}, gates=gates, **QUICK).verdict == verdict


def test_a_sample_that_lost_most_of_its_labels_is_no_baseline(assess, scored, tmp_path):
    columns, sample = scored(1500), {"path": str(tmp_path / "old.csv")}
    only_hard = pl.when((pl.col("s") - 0.5).abs() < 0.2).then("y")
    pl.DataFrame(columns).with_columns(only_hard).write_csv(sample["path"])
    keys = {"gates": [{"metric": "accuracy", "versus": "old", "margin": 0}], **QUICK}
    assert blocked_by(assess(columns, samples={"old": sample}, **keys)) == ["rows-dropped"]
    declared = {"old": sample | {"dropped": "ignore"}}
    assert assess(columns, samples=declared, **keys).verdict == "pass"


@pytest.mark.parametrize(("found", "expected"), [(4, []), (2, ["small-levels"])])
def test_min_n_does_not_hide_a_failure_spread_over_small_levels(assess, found, expected):
    small = [(f"shop {at}", 1, int(row < found)) for at in range(30) for row in range(5)]
    rows = pl.DataFrame([("main", 1, 1), ("main", 0, 0)] * 100 + small, [*"gys"], orient="row")
    gates = [{"metric": "recall", "slice": "g", "min": 0.7, "min_n": 50}]
    document = assess(rows, models=ANSWERS, slices=["g"], gates=gates, **QUICK)
    assert (blocked_by(document), document.verdict == "pass") == (expected, not expected)


def test_a_slice_with_no_value_is_missing_evidence(assess, scored):
    columns = scored(300) | {"g": pl.Series([None] * 300, dtype=pl.String)}
    document = assess(columns, slices=["g"], gates=[RANKS[0] | {"slice": "g"}], **QUICK)
    assert blocked_by(document) == ["missing-level"]


@pytest.mark.parametrize(("window", "status"), [({"last": "20d"}, "fail"), (None, "inconclusive")])
def test_a_fall_within_a_window_is_not_excused_by_the_periods_that_it_parts(assess, window, status):
    """Accuracy is 0.9 in January and 0.5 in February, which says little of the long run."""
    row = np.arange(2000)
    when = [date(2025, 1, 22) + timedelta(int(each) // 100) for each in row]
    label, is_right = row // 10 % 2 == 0, row % 10 < np.where(row < 1000, 9, 5)
    document = assess(
        {"y": label, "s": label == is_right, "t": when},
        dataset={"time": "t", "period": "month", "window": window},
        models=ANSWERS,
        gates=[{"metric": "accuracy", "min": 0.8}],
        as_of="2025-02-10",
        **QUICK,
    )
    (result,) = document.gates
    assert (result.status, result.value) == (status, pytest.approx(0.7))
    if window:
        assert result.high == pytest.approx(0.7 + 1.96 * (0.21 / 2000) ** 0.5, abs=0.001)
