"""Each rule of the statuses and the recommendation, on documents whose evidence is set by hand."""

from itertools import product

import numpy as np
import pytest

from evalpipe.results.judgement import Finding, GateResult, WaiverResult
from evalpipe.verdict.status import with_verdict

TIE = "cannot tell apart"
# The outcome against the champion `a`, and the difference in ROC AUC.
LEADS = {
    "best": ("better", 0.2),
    "better": ("better", 0.1),
    "tie": ("cannot tell apart", 0.01),
    "worse": ("worse", -0.1),
    "apart": (None, None),
}


def gate(model, status, metric="recall", **keys):
    blank = dict.fromkeys(["value", "low", "high"]) | {"gate": 0, "reason": "", "name": "bar"}
    keys = {"requirement": "r", "resampling": "none", **blank, **keys}
    return GateResult(metric=metric, model=model, status=status, **keys)


def finding(model, severity, code="overfit"):
    return Finding(code=code, severity=severity, message="", advice="", model=model)


@pytest.fixture(scope="module")
def decide(assess, scored):
    models = {name: {"scores": "s"} for name in "abc"}
    base = assess(scored(200), models=models, intervals={"replicates": 100})

    primary = [each for each in base.comparisons if each.metric == "roc_auc"]

    def decided(evidence, gates=(), findings=(), fail_on=(), b_against_c=TIE, in_use=True):
        """`evidence` has words for a, b and c: a key of LEADS, a gate's status, `critical`, `leak`,
        or `waived`, which is for that model's gates and findings."""
        words = dict(zip("abc", map(str.split, evidence.split(",")), strict=True))
        gates, findings, comparisons, waivers = [*gates], [*findings], [], []
        for model, own in words.items():
            gates += [gate(model, x) for x in own if x in ("pass", "fail", "inconclusive")]
            findings += [finding(model, x) for x in own if x == "critical"]
            findings += [finding(model, "warning", "target-leak") for x in own if x == "leak"]
            waivers += [
                WaiverResult(**subject, model=model, reason="", status="unused")
                for subject in ({"gate": "bar"}, {"finding": "overfit"}, {"finding": "target-leak"})
                if "waived" in own
            ]
        for record in primary:
            outcome, difference = LEADS[words[record.model][0]]
            comparisons += [
                record.model_copy(update={"outcome": outcome, "difference": difference})
            ]
        first, *rest = base.candidates
        update = {
            "candidates": [
                first if in_use else first.model_copy(update={"kind": "trained"}),
                *rest,
            ],
            "head_to_head": [base.head_to_head[0].model_copy(update={"outcome": b_against_c})],
            "gates": gates,
            "findings": findings,
            "waivers": waivers,
        }
        return with_verdict(fail_on, base.model_copy(update=update | {"comparisons": comparisons}))

    return decided


@pytest.mark.parametrize(
    ("evidence", "action", "model", "said"),
    [
        (", better, best", "switch", "c", "cannot tell it apart from b"),
        (", better, best critical", "switch", "b", "c looks better on ROC AUC, but has the crit"),
        (", better, best critical waived", "switch", "c", "rests on the waiver of “overfit”"),
        (", better critical, worse", "keep", "a", "b is better on ROC AUC, but has the critical"),
        (
            ", better leak, worse",
            "undecided",
            None,
            "may be flattered, as the checks found a feature",
        ),
        (", better leak waived, worse", "switch", "b", "rests on the waiver of “target-leak”"),
        (
            "pass, better pass critical, worse",
            "keep",
            "a",
            "has the critical finding “a model that",
        ),
        ("pass, better pass, best fail", "switch", "b", "c looks better on ROC AUC, but fails the"),
        (
            "pass, better pass, best fail waived",
            "switch",
            "c",
            "has its unmet gates waived",
        ),
        ("pass, better pass, best inconclusive", "switch", "b", "but has an inconclusive gate"),
        ("pass, better pass, best", "switch", "b", "but has not been judged by any gate"),
        ("pass, better inconclusive, worse", "undecided", None, "but has an inconclusive gate"),
        ("pass, better, worse", "undecided", None, "has not been judged by any gate"),
        ("pass, better pass fail, worse", "keep", "a", "fails the gate “recall "),
        ("pass, tie fail, worse", "keep", "a", "b looks better on ROC AUC, but fails"),
        ("pass, tie pass, best fail", "keep", "a", "c is better on ROC AUC, but fails the gate"),
        ("pass, tie pass, tie pass", "keep", "a", "no alternative is significantly better"),
        (", better fail, worse", "undecided", None, "no gate has judged a"),
        ("fail, worse pass, tie fail", "switch", "b", "The price: ROC AUC falls from"),
        ("critical, tie pass, worse", "switch", "b", "it passes its gates, and a has the critical"),
        ("fail, apart pass, worse fail", "switch", "b", "it passes its gates, and a fails"),
        ("fail, tie pass, best inconclusive", "switch", "b", "but has an inconclusive gate"),
        ("fail, tie fail, best inconclusive", "undecided", None, "inconclusive gate; a fails"),
        ("fail, tie pass, worse pass", "undecided", None, "b and c pass their gates"),
        ("fail, tie pass critical, tie inconclusive", "none", None, "a fails the gate"),
        ("fail waived, worse pass, worse pass", "keep", "a", "rests on the waiver of “bar”"),
        ("critical, worse, worse", "none", None, "a has the critical finding"),
        (", worse, worse", "keep", "a", "every alternative is worse"),
        ("inconclusive, worse, worse", "undecided", None, "a has an inconclusive gate"),
        (", tie, worse", "undecided", None, "c is worse; b is not significantly different"),
        (", worse, apart", "undecided", None, "c cannot be compared"),
    ],
)
def test_the_rules(decide, evidence, action, model, said):
    found = decide(evidence).recommendation
    assert (found.action, found.model) == (action, model)
    assert said in found.reason
    assert found.losses == (["roc_auc"] if "The price" in said else [])
    assert (found.threshold, found.cutoff) == (("default", 0.5) if model else (None, None))


@pytest.mark.parametrize(
    ("evidence", "b_against_c", "model", "said"),
    [
        (", best, better", "better", "b", "It is also better than c."),
        (", better, best", "worse", "c", "It is also better than b."),
        (", better, best critical", "worse", "b", "c is better on ROC AUC, but"),
        ("fail, tie pass, worse pass", "better", "b", "It is also better than c."),
    ],
)
def test_a_claim_about_two_challengers_is_that_of_their_test(
    decide, evidence, b_against_c, model, said
):
    found = decide(evidence, b_against_c=b_against_c).recommendation
    assert (found.model, said in found.reason) == (model, True)


STATES = ["", "pass", "fail", "inconclusive", "pass critical", "fail waived"]


@pytest.mark.parametrize("in_use", [True, False])
def test_what_holds_in_every_row_of_the_table(decide, in_use):
    leads = [("best", "tie"), ("better", "best"), ("tie", "worse"), ("worse", "apart")]
    for (of_b, of_c), states in product(leads, product(STATES, repeat=3)):
        evidence = "{}, {b} {}, {c} {}".format(*states, b=of_b, c=of_c)
        found = decide(evidence, in_use=in_use).recommendation
        state, case = dict(zip("abc", states, strict=True)), (evidence, found.reason)
        lead = {"a": 0, "b": LEADS[of_b][1], "c": LEADS[of_c][1]}
        opening = {"switch": "Choose", "keep": "Keep", "undecided": "Undecided", "none": "No model"}
        assert found.reason.startswith(found.summary), case
        assert found.summary.startswith(opening[found.action]), case
        assert (found.model is None) == (found.action in ("undecided", "none")), case
        assert state.get(found.model) not in ("fail", "inconclusive", "pass critical"), case
        assert in_use or "keep" not in f"{found.action} {found.reason}".lower(), case
        if found.model in ("b", "c") and (lead[found.model] or 0) < 0.1:
            assert state["a"] in ("fail", "pass critical"), case
        if found.model and (own := lead[found.model]) is not None:
            passed_over = [name for name in "bc" if (lead[name] or -1) > own]
            assert all(f" {name} " in found.reason for name in passed_over), case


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
        ({"gates": [gate("b", "fail", "psi", rows="fresh")]}, "undecided"),
        ({"gates": [gate("b", "fail", versus="a")]}, "keep"),
        ({"gates": [gate("b", "fail", "roc_auc", min=0.5)]}, "keep"),
        ({"gates": [gate("b", "fail", "roc_auc", min=0.98)]}, "none"),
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
