"""A pass needs more than its interval: each way of passing on evidence that is not there."""

import numpy as np
import polars as pl
import pytest

from evalpipe import pipeline
from evalpipe.config.loading import load_config

QUICK = {"intervals": {"replicates": 100}}
LABELS = {"m": {"predictions": "s"}}


def cells(**levels):
    """Each level has these counts of true positives, misses, false alarms and true negatives."""
    rows = [
        (name, y, s)
        for name, counts in levels.items()
        for (y, s), count in zip([(1, 1), (1, 0), (0, 1), (0, 0)], counts, strict=True)
        for _ in range(count)
    ]
    return dict(zip("gys", map(list, zip(*rows, strict=True)), strict=True))


def by_level(assess, columns, gate, slices=("g",), **keys):
    gates = [{"slice": "g", **gate}]
    return assess(columns, models=LABELS, slices=list(slices), gates=gates, **QUICK, **keys)


def statuses(document):
    return {result.level: result.status for result in document.gates}


def codes(document, severity):
    return [finding.code for finding in document.findings if finding.severity == severity]


def test_a_leak_blocks_a_pass_until_it_is_waived(assess, scored):
    columns = scored(400)
    columns["leak"] = columns["y"] * 2.5
    keys = {
        "models": {"m": {"estimator": "sklearn.linear_model.LogisticRegression"}},
        "gates": [{"metric": "roc_auc", "min": 0.8}, {"metric": "volume", "min": 100}],
    }
    blocked = assess(columns, **keys, **QUICK)
    assert [(x.status, x.blocked_by) for x in blocked.gates] == [
        ("inconclusive", ["target-leak"]),
        ("pass", []),
    ]
    waivers = [{"finding": "target-leak", "reason": "It is read before the decision."}]
    waived = assess(columns, **keys, waivers=waivers, **QUICK)
    assert (waived.verdict, codes(waived, "critical")) == ("pass", ["target-leak"])


@pytest.mark.parametrize("metric", ["accuracy", "precision"])
def test_copies_of_training_rows_block_a_pass(assess, scored, metric):
    columns = {name: np.tile(values, 2) for name, values in scored(300).items()}
    columns["x"] = np.tile(np.random.default_rng(0).random(300), 2)
    # Too few to overturn a precision, which excuses lost labels and must not excuse copies.
    columns["y"] = [None] * 5 + columns["y"][5:].tolist()
    models = {"m": {"estimator": "sklearn.tree.DecisionTreeClassifier"}}
    (result,) = assess(columns, models=models, gates=[{"metric": metric, "min": 0.6}]).gates
    assert result.low > 0.6
    assert result.status == "inconclusive" and "duplicate-rows" in result.blocked_by
    assert result.hangs_on is None


def test_a_finding_about_one_model_touches_it_and_comparisons_with_it(assess, scored):
    columns = scored(600)
    columns |= {"backwards": 1 - columns["s"], "constant": np.full(600, 0.3)}
    models = {name: {"scores": name} for name in ("s", "backwards", "constant")}
    auc = {"metric": "roc_auc"}
    gates = [
        auc | {"model": "each", "min": 0.05},
        auc | {"model": "backwards", "min": 0.7},
        auc | {"model": "s", "versus": "backwards", "margin": 0},
        auc | {"model": "s", "versus": "constant", "margin": 0},
    ]
    judged = assess(columns, models=models, gates=gates, **QUICK).gates
    doubted = "inconclusive"
    assert [x.status for x in judged] == ["pass", doubted, doubted, "fail", doubted, "pass"]


def test_few_positives_is_left_to_the_interval(assess):
    gates = [{"metric": "specificity", "min": 0.9}]
    document = assess(cells(a=(8, 0, 5, 500)), models=LABELS, gates=gates, **QUICK)
    assert (document.verdict, codes(document, "critical")) == ("pass", ["few-positives"])


@pytest.mark.parametrize(
    ("metric", "counts", "status"),
    [
        ("precision", (0, 60, 0, 540), "inconclusive"),  # large, and nothing is flagged
        ("precision", (2, 58, 0, 540), "inconclusive"),
        ("precision", (0, 3, 0, 27), None),  # too small to tell
        ("precision", (40, 5, 5, 550), None),  # it flags about its share
        ("recall", (0, 35, 0, 300), "fail"),
        ("recall", (1, 2, 0, 600), None),
        ("recall", (0, 0, 0, 600), None),  # the labels left it empty, and not the model
    ],
)
def test_min_n_excuses_only_what_is_too_small_to_tell(assess, metric, counts, status):
    columns = cells(a=(180, 20, 20, 1780), b=counts)
    document = by_level(assess, columns, {"metric": metric, "min": 0.7, "min_n": 50})
    assert statuses(document) == {"a": "pass"} | ({"b": status} if status else {})
    assert document.gates[0].skipped == ([] if status else ["b"])


def test_a_small_level_is_not_failed_on_its_estimate_alone(assess):
    columns, gate = cells(a=(180, 20, 20, 780), b=(1, 2, 0, 30)), {"metric": "recall", "min": 0.7}
    document = by_level(assess, columns, gate | {"min_n": 50, "judge": "estimate"})
    assert (statuses(document), document.gates[0].skipped) == ({"a": "pass"}, ["b"])


def test_min_n_does_not_excuse_a_large_class_that_is_never_given(assess):
    columns = {"y": [*"abc" * 100], "s": [*"abb" * 100]}
    gates = [{"metric": "precision", "class": "each", "min": 0.3, "min_n": 50}]
    judged = assess(columns, models=LABELS, gates=gates, **QUICK).gates
    assert [result.status for result in judged] == ["pass", "pass", "inconclusive"]


def test_a_declared_level_with_no_row_is_inconclusive(assess):
    columns, gate = cells(A=(90, 10, 9, 91), B=(90, 10, 9, 91)), {"metric": "recall", "min": 0.7}
    slices = [{"column": "g", "order": ["a", "B", "C"]}]
    document = by_level(assess, columns, gate | {"min_n": 50}, slices)
    assert list(statuses(document).values()) == ["pass", "pass", "inconclusive"]
    assert (document.gates[-1].level, codes(document, "warning")) == ("C", ["missing-level"])
    waivers = [{"finding": "missing-level", "reason": "C opens in May."}]
    assert by_level(assess, columns, gate, slices, waivers=waivers).verdict == "pass"


@pytest.mark.parametrize(
    ("labelled", "verdict"), [(0, "inconclusive"), (80, "inconclusive"), (120, "pass")]
)
def test_a_level_that_lost_most_of_its_labels_is_inconclusive(assess, labelled, verdict):
    columns = cells(a=(950, 50, 50, 950), b=(95, 5, 5, 95))
    for at in np.random.default_rng(0).permutation(200)[labelled:]:
        columns["y"][2000 + at] = None
    document = by_level(assess, columns, {"metric": "accuracy", "min": 0.7})
    assert document.verdict == verdict
    assert ("missing-level" in codes(document, "warning")) == (verdict != "pass")


def with_labels(columns, chance):
    is_seen = np.random.default_rng(1).random(len(columns["y"])) < chance
    return columns | {"y": np.where(is_seen, columns["y"], None).tolist()}


@pytest.mark.parametrize(
    ("kept", "dataset", "verdict"),
    [(0.05, {}, "inconclusive"), (0.05, {"dropped": "ignore"}, "pass"), (0.7, {}, "pass")],
)
def test_most_labels_may_be_lost_only_to_declared_sampling(assess, scored, kept, dataset, verdict):
    gates = [{"metric": "roc_auc", "min": 0.7}, {"metric": "precision", "min": 0.4}]
    document = assess(with_labels(scored(6000), kept), gates=gates, dataset=dataset, **QUICK)
    assert [result.status for result in document.gates] == [verdict] * 2


@pytest.mark.parametrize(
    ("weight", "verdict"), [(20, "pass"), (1, "inconclusive"), (300, "inconclusive")]
)
def test_weights_declare_sampling_only_if_they_add_up_to_the_rows(assess, scored, weight, verdict):
    columns = with_labels(scored(6000), 0.05) | {"w": np.full(6000, weight)}
    gates = [{"metric": "roc_auc", "min": 0.7}]
    assert assess(columns, gates=gates, dataset={"weight": "w"}, **QUICK).verdict == verdict


def test_labels_that_come_sooner_for_positives_do_not_lift_precision_to_a_pass(assess):
    columns = cells(a=(2400, 600, 600, 6400))  # precision is 0.8
    columns = with_labels(columns, np.where(columns["y"], 0.95, 0.6))
    gates = [{"metric": "precision", "min": 0.82}]
    (result,) = assess(columns, models=LABELS, gates=gates, **QUICK).gates
    assert result.low > 0.82
    assert (result.status, result.blocked_by) == ("inconclusive", ["selective-labels"])


@pytest.mark.parametrize(
    ("fail_on", "verdict"),
    [("miscalibrated", "inconclusive"), ("selective-labels", None), ("critical", None)],
)
def test_a_check_under_fail_on_must_have_run(assess, fail_on, verdict):
    columns = cells(a=(90, 10, 10, 90))
    assert assess(columns, models=LABELS, fail_on=[fail_on], **QUICK).verdict == verdict


def test_a_check_that_one_model_escapes_leaves_only_that_one_unsettled(assess, scored):
    columns = scored(600)
    models = {"m": {"scores": "s"}, "rank": {"scores": "s", "probability": False}}
    gates = [{"metric": "roc_auc", "model": "each", "min": 0.7}]
    document = assess(columns, models=models, gates=gates, fail_on=["miscalibrated"], **QUICK)
    assert [each.status for each in document.candidates] == ["pass", "inconclusive"]
    assert document.verdict == "inconclusive"


@pytest.mark.parametrize(
    ("features", "renamed", "expected"),
    [
        (["x", "note"], False, {"x": "pass", "note": "inconclusive"}),
        (None, False, {"x": "pass", "z": "pass"}),
        (None, True, {"x": "pass", "z": "inconclusive"}),
    ],
)
def test_a_column_that_could_not_be_compared_is_inconclusive(
    tmp_path, scored, features, renamed, expected
):
    notes = [f"The caller asked about order number {at} again" for at in range(1000)]
    rows = pl.DataFrame(scored(1000) | {"x": np.arange(1000) % 7, "z": np.arange(1000) % 3})
    rows = rows.with_columns(note=pl.Series(notes))
    rows.write_csv(tmp_path / "now.csv")
    rows.drop(["z"] if renamed else []).write_csv(tmp_path / "then.csv")
    config = {
        "dataset": {"path": str(tmp_path / "now.csv"), "target": "y", "features": features},
        "samples": {"then": {"path": str(tmp_path / "then.csv")}},
        "models": {"m": {"scores": "s"}},
        "gates": [{"metric": "psi", "column": "each", "max": 0.2}],
    }
    document = pipeline.run(load_config(config | QUICK), pipeline.Options(jobs=1)).document
    assert {result.column: result.status for result in document.gates} == expected


def selecting(**rates):
    """Levels of 10,000 rows, the first twice as large, that flag these shares."""
    sizes = dict.fromkeys(rates, 10_000) | {next(iter(rates)): 20_000}
    flagged = {name: round(rates[name] * size) for name, size in sizes.items()}
    return cells(**{name: (x, 0, 0, sizes[name] - x) for name, x in flagged.items()})


@pytest.mark.parametrize(
    ("demand", "value"), [({"min_ratio": 0.8}, 0.415 / 0.595), ({"max_gap": 0.12}, 0.18)]
)
def test_parity_compares_the_extremes_unless_a_reference_is_named(assess, demand, value):
    columns, gate = selecting(a=0.5, b=0.415, c=0.595), {"metric": "selection_rate", **demand}
    worst = by_level(assess, columns, gate).gates[0]
    assert (worst.level, worst.value, worst.status) == ("b", pytest.approx(value), "fail")
    named = by_level(assess, columns, gate, fairness=[{"column": "g", "reference": "a"}])
    assert statuses(named) == {"b": "pass", "c": "pass"}


def test_the_gap_between_extremes_allows_for_their_being_picked(assess):
    # The error of the gap is 0.00703. Three pairs take 2.394 of them below, and 1.96 above.
    gate = {"metric": "selection_rate", "max_gap": 0.3}
    worst = by_level(assess, selecting(a=0.5, b=0.45, c=0.55), gate).gates[0]
    assert (worst.low, worst.high) == pytest.approx((0.0832, 0.1138), abs=2e-4)


@pytest.mark.parametrize(("counts", "verdict"), [((0, 0, 0, 40), "fail"), ((4, 0, 0, 6), "pass")])
def test_parity_excuses_a_small_level_unless_it_is_significantly_apart(assess, counts, verdict):
    even = (1000, 0, 0, 1000)
    gate = {"metric": "selection_rate", "min_ratio": 0.8, "min_n": 50}
    assert by_level(assess, cells(a=even, b=even, c=counts), gate).verdict == verdict
