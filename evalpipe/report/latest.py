"""What is known of the latest rows, in a sentence or two."""

from itertools import takewhile

from evalpipe import numbers
from evalpipe.report.sentences import listed
from evalpipe.report.view import View, joined
from evalpipe.results.monitoring import ColumnDrift, Expected, Fresh


def fresh_drift(view: View) -> list[ColumnDrift]:
    return [each for each in view.document.drift if each.sample is each.period is None]


def fresh_expected(view: View) -> list[Expected]:
    return [e for e in view.document.expected if e.period is None and e.value is not None]


def reference_name(fresh: Fresh) -> str:
    return f"“{fresh.reference}”" if fresh.reference else "the labelled rows"


def drift_name(drift: ColumnDrift) -> str:
    return f"the output of {drift.column}" if drift.kind == "scores" else drift.column


def drift_sentence(view: View) -> str:
    fresh, drift = view.document.fresh, [each for each in fresh_drift(view) if each.psi is not None]
    if fresh is None or not fresh.rows:
        return "There are no fresh rows." if fresh else ""
    rows = f"the latest {numbers.counted(fresh.rows, 'row')}"
    if not drift:
        return f"There is no reference to set {rows} against."
    if drifted := [drift_name(each) for each in drift if each.drifted]:
        verb = "have" if drifted[1:] else "has"
        return f"In {rows}, {listed(drifted)} {verb} drifted from {reference_name(fresh)}."
    features = sum(each.kind == "feature" for each in drift)
    what = f"the output or {numbers.counted(features, 'feature')}" if features else "the output"
    return f"In {rows}, there is no clear drift of {what} from {reference_name(fresh)}."


def expected_sentence(view: View) -> str:
    expected, fresh = fresh_expected(view), view.document.fresh
    if not (expected and fresh):
        return ""
    first = next((each for each in expected if each.dropped), expected[0])
    lead = "A fall is expected" if first.dropped else "No clear fall is expected"
    return (
        f"{lead}: the {view.phrase(first.metric)} of {first.model} should be "
        f"{numbers.estimate(first)}, "
        f"against {numbers.number(first.reference, numbers.digits_for(first.low, first.high))} on "
        f"{reference_name(fresh)}."
    )


def fresh_sentence(view: View) -> str:
    return joined(drift_sentence(view), expected_sentence(view))


def todays_news(view: View) -> str:
    """What is wrong today and since when; empty if nothing has changed for the worse."""
    for code in (
        "metric-shifted",
        "expected-drop",
        "metric-changed",
        "score-drift",
        "feature-drift",
    ):
        for each in view.document.findings:
            if each.code == code and each.severity != "info":
                return joined(each.message, _drifting_since(view) if code.endswith("drift") else "")
    return ""


def _drifting_since(view: View) -> str:
    worst = next((each for each in fresh_drift(view) if each.drifted), None)
    own = [
        x
        for x in view.document.drift
        if worst and x.period and (x.kind, x.column) == (worst.kind, worst.column)
    ]
    unbroken = list(takewhile(lambda each: each.drifted, reversed(own)))
    if not (worst and unbroken):
        return ""
    return f"It shows for {drift_name(worst)} in every period since {unbroken[-1].period}."
