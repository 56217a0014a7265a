"""Each rule of the statuses and the recommendation, on documents whose evidence is set by hand."""

import numpy as np
import pytest

from evalpipe.results.judgement import Finding, GateResult
from evalpipe.verdict.status import with_verdict

# The outcome against the champion `a`, and the difference in ROC AUC.
LEADS = {
    "best": ("better", 0.2),
    "better": ("better", 0.1),
    "tie": ("cannot tell apart", 0.01),
    "worse": ("worse", -0.1),
    "apart": (None, None),
}


def gate(model, status, metric="recall", **keys):
    blank = dict.fromkeys(["value", "low", "high"]) | {"gate": 0, "requirement": "", "reason": ""}
    return GateResult(metric=metric, model=model, resampling="none", status=status, **blank, **keys)


def finding(model, severity, code="overfit"):
    return Finding(code=code, severity=severity, message="", advice="", model=model)


@pytest.fixture(scope="module")
def decide(assess, scored):
    models = {name: {"scores": "s"} for name in "abc"}
    base = assess(scored(200), models=models, intervals={"replicates": 100})

    def decided(evidence, gates=(), findings=(), fail_on=()):
        """`evidence` has words for a, b and c: a key of LEADS, a gate's status, or `critical`."""
        words = dict(zip("abc", map(str.split, evidence.split(",")), strict=True))
        gates, findings, comparisons = [*gates], [*findings], []
        for model, own in words.items():
            gates += [gate(model, x) for x in own if x in ("pass", "fail", "inconclusive")]
            findings += [finding(model, x) for x in own if x == "critical"]
        for record in (x for x in base.comparisons if x.metric == "roc_auc"):
            outcome, difference = LEADS[words[record.model][0]]
            comparisons += [
                record.model_copy(update={"outcome": outcome, "difference": difference})
            ]
        update = {"gates": gates, "findings": findings, "comparisons": comparisons}
        return with_verdict(fail_on, base.model_copy(update=update))

    return decided


@pytest.mark.parametrize(
    ("evidence", "action", "model", "said"),
    [
        (", better, best", "switch", "c", "b is better too"),
        (", better, best critical", "switch", "b", "Choose b"),
        (", better critical, worse", "keep", "a", "b is better on ROC AUC, but has a critical"),
        ("pass, better pass critical, worse", "keep", "a", "has a critical finding"),
        ("pass, better pass, best fail", "switch", "b", "and passes its gates"),
        ("pass, better pass, best inconclusive", "switch", "b", "and passes its gates"),
        ("pass, better pass, best", "switch", "b", "and passes its gates"),
        ("pass, better inconclusive, worse", "undecided", None, "do not settle its gates"),
        ("pass, better, worse", "undecided", None, "no gate has judged it"),
        ("pass, better pass fail, worse", "keep", "a", "fails a requirement"),
        ("pass, tie fail, worse", "keep", "a", "b may be better"),
        ("fail, worse pass, tie fail", "switch", "b", "Choose b, though it is worse on ROC AUC"),
        ("critical, tie pass, worse", "switch", "b", "Choose b: it passes its gates, and a has a"),
        ("fail, tie pass, worse pass", "undecided", None, "b and c pass their gates"),
        ("fail, tie pass critical, tie inconclusive", "none", None, "a fails a requirement"),
        ("critical, worse, worse", "none", None, "a has a critical finding"),
        (", worse, worse", "keep", "a", "every alternative is worse"),
        ("inconclusive, worse, worse", "undecided", None, "do not settle the gates of a"),
        (", tie, worse", "undecided", None, "c is worse; b is not significantly different"),
        (", worse, apart", "undecided", None, "c cannot be compared"),
    ],
)
def test_the_rules(decide, evidence, action, model, said):
    found = decide(evidence).recommendation
    assert (found.action, found.model) == (action, model)
    assert said in found.reason
    assert found.losses == (["roc_auc"] if "though it is worse" in said else [])
    assert (found.threshold, found.cutoff) == (("default", 0.5) if model else (None, None))


@pytest.mark.parametrize(
    ("fault", "action"),
    [
        ({"findings": [finding(None, "critical")]}, "none"),
        ({"findings": [finding(None, "warning")]}, "switch"),
        ({"findings": [finding(None, "warning")], "fail_on": ["overfit"]}, "none"),
        ({"findings": [finding("b", "warning")]}, "switch"),
        ({"findings": [finding("b", "warning")], "fail_on": ["warning"]}, "keep"),
        ({"gates": [gate("a", "fail", "volume", rows="fresh")]}, "none"),
        ({"gates": [gate("a", "fail", "psi", rows="fresh", column="age")]}, "none"),
        ({"gates": [gate("a", "pass", "volume", rows="fresh")]}, "switch"),
        ({"gates": [gate("b", "fail", "psi", rows="fresh")]}, "keep"),
    ],
)
def test_a_fault_of_the_data_rules_out_all_and_a_models_only_that_one(decide, fault, action):
    assert decide(", better, worse", **fault).recommendation.action == action


def test_a_status_is_the_worst_of_a_models_own_gates(decide):
    volume = gate("a", "fail", "volume", rows="fresh")
    document = decide(", tie pass inconclusive, tie inconclusive fail pass", gates=[volume])
    assert [each.status for each in document.candidates] == [None, "inconclusive", "fail"]
    assert document.verdict == "fail"
    assert decide("pass, tie inconclusive, tie").verdict == "inconclusive"


def test_fail_on_fails_only_the_model_whose_finding_it_covers(decide):
    findings = [finding("a", "warning"), finding("b", "info"), finding("c", "critical", "other")]
    document = decide("pass, tie pass, tie pass", findings=findings, fail_on=["warning"])
    assert [each.status for each in document.candidates] == ["fail", "pass", "fail"]
    assert (document.verdict, document.failed_on) == ("fail", ["overfit", "other"])


@pytest.mark.parametrize(
    ("evidence", "model"),
    [
        ("pass, better inconclusive, best fail", "b"),
        (", tie, worse", "a"),
        ("fail, tie pass, worse", "b"),
    ],
)
def test_the_front_runner(decide, evidence, model):
    assert decide(evidence).recommendation.front_runner == model


def test_one_candidate_has_a_status_and_no_recommendation(assess, scored):
    document = assess(scored(300), gates=[{"metric": "roc_auc", "min": 0.6}])
    assert (document.candidates[0].status, document.recommendation) == ("pass", None)


def test_the_lowest_loss_is_the_best(assess, scored):
    columns = scored(1000)
    columns |= {"flat": np.full(1000, 0.9), "timid": 0.15 + columns["s"] / 2}
    models = {name: {"scores": name} for name in ("flat", "timid", "s")}
    assert assess(columns, models=models, primary="brier").recommendation.model == "s"


def test_losses_are_those_at_the_recommended_cutoff(assess, scored):
    """`new` ranks far better. At 0.9 it flags few rows; at 0.02 it flags most, and `old` none."""
    columns = scored(2000, d=2.5) | {"t": scored(2000, d=0.8)["s"]}
    document = assess(
        columns,
        models={"old": {"scores": "t"}, "new": {"scores": "s"}},
        thresholds={
            "launch": {"per_model": {"old": 0.1, "new": 0.9}},
            "other": {"per_model": {"old": 0.99, "new": 0.02}},
        },
    )
    found = document.recommendation
    assert (found.model, found.threshold, found.cutoff) == ("new", "launch", 0.9)
    assert {"recall", "fnr"} <= set(found.losses)
    assert not {"specificity", "fpr", "roc_auc"} & set(found.losses)
