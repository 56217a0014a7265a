"""What is known of the latest rows, in a sentence or two."""

from evalpipe import numbers
from evalpipe.numbers import listed
from evalpipe.report.view import View, joined
from evalpipe.results.conclusions import DriftOnset
from evalpipe.results.monitoring import ColumnDrift, Expected, Fresh

_NEWS = ("metric-shifted", "expected-drop", "metric-changed", "score-drift", "feature-drift")


def fresh_drift(view: View) -> list[ColumnDrift]:
    """Each column's drift in all the latest rows, the most drifted first."""
    return [each for each in view.document.drift if each.sample is each.period is None]


def fresh_expected(view: View) -> list[Expected]:
    """The figures that are expected of all the latest rows."""
    return [e for e in view.document.expected if e.period is None and e.value is not None]


def reference_name(fresh: Fresh) -> str:
    """What the latest rows are compared with."""
    return f"“{fresh.reference}”" if fresh.reference else "the labelled rows"


def drift_name(drift: ColumnDrift) -> str:
    """A feature's name, or that of a model's output."""
    return f"the output of {drift.column}" if drift.kind == "scores" else drift.column


def drift_sentence(view: View) -> str:
    """Says which columns have drifted, if any."""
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
    return f"In {rows}, there is no significant drift of {what} from {reference_name(fresh)}."


def expected_sentence(view: View) -> str:
    """Gives an expected figure: one that has fallen, or else the first."""
    expected, fresh = fresh_expected(view), view.document.fresh
    if not (expected and fresh):
        return ""
    first = next((each for each in expected if each.dropped), expected[0])
    lead = "A fall is expected" if first.dropped else "No significant fall is expected"
    return (
        f"{lead}: the {view.phrase(first.metric)} of {first.model} should be "
        f"{numbers.estimate(first)}, "
        f"against {numbers.number(first.reference, numbers.digits_for(first.low, first.high))} on "
        f"{reference_name(fresh)}."
    )


def fresh_sentence(view: View) -> str:
    """Both the drift and the expected figure."""
    return joined(drift_sentence(view), expected_sentence(view))


def drift_onset(view: View, drift: ColumnDrift) -> DriftOnset | None:
    """Since when a column has drifted without a break, if its latest period has."""
    onsets = view.conclusions.drift_onsets
    return next((x for x in onsets if (x.kind, x.column) == (drift.kind, drift.column)), None)


def todays_news(view: View) -> str:
    """What is wrong today and since when; empty if nothing has changed for the worse."""
    pressing = [each for each in view.document.findings if each.severity != "info"]
    first = next((each for code in _NEWS for each in pressing if each.code == code), None)
    if first is None:
        return ""
    worst = next((each for each in fresh_drift(view) if each.drifted), None)
    if not (first.code.endswith("drift") and worst and (onset := drift_onset(view, worst))):
        return first.message
    return f"{first.message} It shows for {drift_name(worst)} in every period since {onset.since}."
