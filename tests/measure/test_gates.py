import math
import re

import numpy as np
import polars as pl
import pytest
from scipy.stats import binom, norm
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint

from evalpipe import pipeline
from evalpipe.config.loading import load_config
from evalpipe.errors import InputError


def found(hits, positives, **columns):
    """`hits` of the positive rows score high; 20 negative rows score low."""
    score = [0.9] * hits + [0.1] * (positives - hits + 20)
    frame = pl.DataFrame({"y": [1] * positives + [0] * 20, "p": score})
    return frame.with_columns(**{name: pl.lit(value) for name, value in columns.items()})


def judged(frame, *gates, past=(), baseline=None, **keys):
    config = {"dataset": {"target": "y"}, "models": {"m": {"scores": "p"}}, "gates": gates, **keys}
    options = pipeline.Options(jobs=1, frame=frame, past=past, baseline=baseline)
    return pipeline.run(load_config(config), options).document


RECALL = {"metric": "recall", "min": 0.8}
NO_WORSE = {"metric": "recall", "versus": "previous", "margin": 0.05}


@pytest.mark.parametrize(
    ("hits", "positives", "status"),
    [(900, 1000, "pass"), (9, 10, "inconclusive"), (600, 1000, "fail")],
)
def test_the_whole_interval_decides(hits, positives, status):
    mirrored = {"metric": "fnr", "max": 0.2}
    document = judged(found(hits, positives), RECALL, mirrored)
    assert [gate.status for gate in document.gates] == [status, status]
    assert document.verdict == status
    assert document.gates[0].requirement == "recall ≥ 0.8"


def test_the_verdict_is_the_worst_status_or_none():
    sure, hopeless = {"metric": "recall", "min": 0.1}, {"metric": "recall", "max": 0.1}
    assert judged(found(9, 10)).verdict is None
    assert judged(found(9, 10), sure, RECALL).verdict == "inconclusive"
    assert judged(found(9, 10), sure, RECALL, hopeless).verdict == "fail"


@pytest.mark.parametrize("hits", [85, 75])
def test_the_rows_asked_for_settle_it_four_times_in_five(hits):
    (gate,) = judged(found(hits, 100), RECALL).gates
    positives = round(gate.rows_needed * 100 / 120)
    outcomes = np.arange(positives + 1)
    low, high = proportion_confint(outcomes, positives, method="wilson")
    assert 0.78 < binom.pmf(outcomes, positives, hits / 100) @ ((low > 0.8) | (high < 0.8)) < 0.86
    assert "If the true value equals this estimate" in gate.reason


def test_no_number_of_rows_settles_an_estimate_on_the_bound():
    interval, estimate = judged(found(8, 10), RECALL, {**RECALL, "judge": "estimate"}).gates
    assert (interval.status, interval.rows_needed) == ("inconclusive", None)
    assert estimate.status == "pass"


def test_counts_are_judged_as_they_are():
    gates = judged(found(8, 10), {"metric": "fn", "max": 2}, {"metric": "fn", "max": 1}).gates
    assert [gate.status for gate in gates] == ["pass", "fail"]


def test_what_is_undefined_or_has_no_threshold_is_inconclusive():
    (gate,) = judged(found(0, 10), {"metric": "precision", "min": 0}).gates
    assert (gate.status, gate.value) == ("inconclusive", None)
    assert "undefined" in gate.reason
    (gate,) = judged(found(9, 10).with_columns(pl.col("p") * 100), RECALL).gates
    assert gate.status == "inconclusive"
    assert "has no threshold" in gate.reason


def test_a_gate_reads_the_threshold_and_class_it_names():
    gates = judged(
        found(6, 10),
        RECALL,
        {**RECALL, "threshold": "0.05"},
        {**RECALL, "class": "each"},
        thresholds=[0.5, 0.05],
    ).gates
    assert [(gate.class_, gate.value) for gate in gates] == [
        (None, 0.6),
        (None, 1),
        ("0", 1),
        ("1", 0.6),
    ]


def test_every_level_must_hold_and_small_ones_are_listed():
    frame = pl.concat([found(95, 100, at="a"), found(50, 100, at="b"), found(2, 3, at="c")])
    gates = judged(
        frame,
        {**RECALL, "slice": "at", "min_n": 100},
        {**RECALL, "slice": "at", "min_n": 101},
        slices=["at"],
    ).gates
    assert [(gate.level, gate.status, gate.skipped) for gate in gates] == [
        ("a", "pass", ["c"]),
        ("b", "fail", []),
        ("b", "fail", ["a", "c"]),
    ]


def test_versus_a_model_takes_the_margin_on_the_worse_side():
    frame = found(900, 1000, at="a").with_columns(q=found(700, 1000)["p"])
    versus = {"model": "each", "margin": 0.05}
    gates = judged(
        frame,
        {**versus, "metric": "recall", "versus": "good"},
        {**versus, "metric": "fnr", "versus": "good"},
        {**versus, "metric": "recall", "versus": "poor"},
        {**versus, "metric": "fnr", "versus": "poor", "slice": "at"},
        models={"good": {"scores": "p"}, "poor": {"scores": "q"}},
        slices=["at"],
    ).gates
    assert [(gate.model, gate.status) for gate in gates] == (
        [("poor", "fail")] * 2 + [("good", "pass")] * 2
    )
    assert [gate.value for gate in gates] == pytest.approx([-0.2, 0.2, 0.2, -0.2])


def test_versus_previous_is_newcombes_interval():
    before = judged(found(450, 500), NO_WORSE)
    assert before.verdict == "inconclusive"
    assert "no earlier comparable run" in before.gates[0].reason
    (gate,) = judged(found(240, 300), NO_WORSE, past=[before]).gates
    expected = confint_proportions_2indep(240, 300, 450, 500, method="newcomb")
    assert (gate.low, gate.high) == pytest.approx(expected)


def test_a_lasting_regression_keeps_failing_until_another_baseline_is_named():
    past = [judged(found(900, 1000), NO_WORSE)]
    for hits in (600, 601):
        past.insert(0, judged(found(hits, 1000), NO_WORSE, past=past))
        assert past[0].verdict == "fail"
        assert past[0].history.baseline.id == past[-1].run.id
    assert judged(found(700, 1000), NO_WORSE, past=past, baseline=past[0]).verdict == "pass"


def test_only_an_identical_rerun_has_no_noise():
    before = judged(found(9, 10), NO_WORSE)
    (same,) = judged(found(9, 10), NO_WORSE, past=[before]).gates
    assert (same.status, same.low, same.high) == ("pass", 0, 0)
    other_rows = found(9, 10).with_columns(pl.col("p") + 0.01)
    assert judged(other_rows, NO_WORSE, past=[before]).verdict == "inconclusive"


def test_a_baseline_with_another_positive_class_is_not_used():
    before = judged(found(9, 10), dataset={"target": "y", "positive": "0"})
    (gate,) = judged(found(9, 10), NO_WORSE, baseline=before).gates
    assert gate.status == "inconclusive"
    assert "positive class was “0”" in gate.reason


def test_a_baseline_is_restated_at_this_runs_confidence():
    before = judged(found(4000, 5000), intervals={"confidence": 0.5})
    (gate,) = judged(found(4001, 5000), NO_WORSE, past=[before]).gates
    assert gate.high - gate.low == pytest.approx(2 * 1.96 * math.sqrt(2 * 0.16 / 5000), rel=0.01)


THREE = pl.DataFrame({"y": np.repeat(["a", "b", "c"], 50), "p": np.repeat(["a", "b", "b"], 50)})
LABELS = {"m": {"predictions": "p"}}


def test_each_of_three_classes_is_judged():
    gates = judged(THREE, {**RECALL, "class": "each"}, models=LABELS).gates
    assert [gate.status for gate in gates] == ["pass", "pass", "fail"]


@pytest.mark.parametrize(
    ("frame", "gate", "cause"),
    [
        (THREE, {"metric": "recall"}, "or use recall_macro"),
        (THREE, {"metric": "recall", "class": "d"}, "no class 'd'"),
        (THREE, {"metric": "accuracy", "class": "a"}, "Remove `class`"),
        (THREE, {"metric": "ks"}, "for two classes"),
        (THREE.head(100), {"metric": "f1_macro"}, "Use f1."),
        (THREE.head(100), {"metric": "npv", "class": "b"}, "for 'a' only"),
    ],
)
def test_gates_that_the_classes_rule_out_are_refused(frame, gate, cause):
    dataset = {"target": "y", "positive": "a" if frame.height == 100 else None}
    with pytest.raises(InputError, match=re.escape(cause)):
        judged(frame, {**gate, "min": 0.5}, models=LABELS, dataset=dataset)


def scores_of_three(**columns):
    """Each model gives 0.8 to the class in its column."""
    frame = pl.DataFrame({"y": THREE["y"], **columns})
    return frame.with_columns(
        (0.1 + 0.7 * (pl.col(name) == k)).alias(name + k) for name in columns for k in "abc"
    )


def test_the_losses_of_three_classes_can_be_gated():
    gates = judged(
        scores_of_three(p=THREE["y"]),
        {"metric": "log_loss", "max": 1},
        {"metric": "brier", "max": 1},
        models={"m": {"scores": {k: f"p{k}" for k in "abc"}}},
    ).gates
    assert [gate.value for gate in gates] == pytest.approx([-math.log(0.8), 0.04 + 0.01 + 0.01])


def test_an_average_that_leaves_out_a_class_says_so_and_is_not_compared():
    gate = {"metric": "precision_macro", "model": "m"}
    document = judged(
        THREE.with_columns(q=pl.col("y").shift(20, fill_value="c")),
        {**gate, "min": 0.5},
        {**gate, "versus": "all", "margin": 0},
        models={"all": {"predictions": "q"}, **LABELS},
    )
    bounded, versus = document.gates
    assert "Leaves out the classes for which it is undefined: c." in bounded.reason
    assert (versus.status, versus.value) == ("inconclusive", None)
    assert "different classes" in versus.reason
    assert [c.outcome for c in document.comparisons if c.metric == "precision_macro"] == [None]


def test_naming_the_positive_class_changes_no_comparison_within_a_slice():
    frame = found(90, 100, at="a").with_columns(q=found(70, 100)["p"])
    gate = {"metric": "fnr", "model": "b", "versus": "a", "margin": 0, "slice": "at", "class": "1"}
    models = {"a": {"scores": "p"}, "b": {"scores": "q"}}
    assert judged(frame, gate, models=models, slices=["at"]).gates[0].value == pytest.approx(0.2)


def test_a_gate_with_no_figure_gives_the_cause():
    versus = {"model": "b", "versus": "a", "margin": 0}
    gates = judged(
        found(0, 10),
        {"metric": "precision", "model": "a", "min": 0.5},
        {"metric": "expected_cost", "model": "a", "max": 1},
        {"metric": "net_benefit", **versus},
        models={"a": {"scores": "p"}, "b": {"scores": "p"}},
        thresholds={"t": {"per_model": {"a": 0.5, "b": 0.6}}},
    ).gates
    assert gates[0].reason == "The metric is undefined: no row was predicted “y = 1”."
    assert "Set `costs`" in gates[1].reason
    assert "cutoffs differ" in gates[2].reason


@pytest.mark.parametrize(
    ("metric", "was", "now"),
    [
        ("own", {"metrics": {"own": "tp / n"}}, {"metrics": {"own": "2 * tp / n"}}),
        ("expected_cost", *({"costs": {"fp": 1, "fn": fn}, "thresholds": 0.5} for fn in (9, 1))),
        ("net_benefit", {"thresholds": {"t": 0.5}}, {"thresholds": {"t": 0.2}}),
    ],
)
def test_a_metric_defined_anew_is_not_judged_against_its_old_self(metric, was, now):
    gate = {**NO_WORSE, "metric": metric}
    past = [judged(found(900, 1000), gate, **was)]
    assert judged(found(600, 1000), gate, past=past, **was).verdict == "fail"
    (result,) = judged(found(600, 1000), gate, past=past, **now).gates
    assert (result.status, result.value) == ("inconclusive", None)


@pytest.mark.parametrize(("before", "now"), [(200, 20_000), (20_000, 200)])
def test_the_rows_asked_for_in_each_run_do_not_depend_on_which_run_is_short(before, now):
    past = [judged(found(before // 2, before), NO_WORSE)]
    (gate,) = judged(found(now // 2, now), NO_WORSE, past=past).gates
    positives = 2 * 0.25 * ((1.96 + norm.ppf(0.81)) / 0.05) ** 2
    assert gate.rows_needed == pytest.approx(positives * (now + 20) / now, rel=0.07)


def test_hard_labels_are_not_told_to_set_a_threshold():
    frame = found(9, 10).with_columns(q=(pl.col("p") > 0.5).cast(int))
    models = {"scored": {"scores": "p"}, "labels": {"predictions": "q"}}
    gate = {**RECALL, "model": "labels", "threshold": "t"}
    (result,) = judged(frame, gate, models=models, thresholds={"t": 0.3}).gates
    assert "remove `threshold`" in result.reason


def test_an_inconclusive_gate_gives_its_positives_too():
    (gate,) = judged(found(85, 100), RECALL).gates
    assert gate.positives_needed == round(gate.rows_needed * 100 / 120)
    assert f"{gate.positives_needed} of them positive (now 100)" in gate.reason
    assert gate.bound_within_reach is None


@pytest.mark.parametrize("hits", [80, 81])
def test_where_the_rows_are_out_of_reach_it_gives_the_bound_that_these_could_pass(hits):
    (gate,) = judged(found(hits, 100), RECALL).gates
    low, _ = proportion_confint(np.arange(101), 100, method="wilson")
    assert 0.78 < binom.pmf(np.arange(101), 100, hits / 100) @ (low > gate.bound_within_reach) < 0.9
    assert f"could pass a bound of {gate.bound_within_reach:.0%}" in gate.reason
