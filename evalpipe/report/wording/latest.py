"""What is known of the latest rows, in a sentence or two."""

from itertools import takewhile

from evalpipe import numbers
from evalpipe.numbers import listed
from evalpipe.report.text import joined
from evalpipe.report.view import View
from evalpipe.results.conclusions import DriftOnset
from evalpipe.results.document import is_ahead
from evalpipe.results.judgement import Finding
from evalpipe.results.monitoring import ColumnDrift, Expected, Fresh
from evalpipe.verdict.history.past_runs import TREND_RUNS

# What may lead the page, causes before their symptoms.
_CAUSES = ("stale-data", "broken-feature", "immature-labels")
_SYMPTOMS = ("metric-shifted", "expected-drop", "metric-changed", "score-drift", "feature-drift")
_MOST_CAUSES = 3
_OVERTAKES = ("stale-data", "metric-shifted", "metric-changed")  # what is expected then misleads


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
    if drifted := [drift_name(each) for each in drift if each.drifted and not each.ended]:
        verb = "have" if drifted[1:] else "has"
        return f"In {rows}, {listed(drifted)} {verb} drifted from {reference_name(fresh)}."
    if ended := {drift_name(each): each.ended for each in drift if each.ended}:
        return f"A drift of {listed([*ended])} ended on {max(ended.values())}. Nothing drifts now."
    features = sum(each.kind == "feature" for each in drift)
    what = f"the output or {numbers.counted(features, 'feature')}" if features else "the output"
    return f"In {rows}, there is no significant drift of {what} from {reference_name(fresh)}."


def expected_sentence(view: View) -> str:
    """Gives an expected figure: one that has fallen, or else the first."""
    expected, fresh = fresh_expected(view), view.document.fresh
    broken = [each.column for each in view.document.broken_features if not each.ended]
    if broken and view.document.expected and not expected:
        return f"There is no expected figure while the feed of {listed(broken)} is broken."
    if not (expected and fresh):
        return ""
    first = next((each for each in expected if each.dropped), expected[0])
    lead = "A fall is expected" if first.dropped else "No significant fall is expected"
    if first.dropped and first.ended:
        lead = f"Rows before {first.ended} lower what is expected, and those since do not"
    metric = view.catalogue[first.metric]
    said = (
        f"{lead}: the {metric.name_in_list} of {first.model} is forecast at "
        f"{metric.spoken_with_interval(first)}"
    )
    if first.reference is None:
        return f"{said}."
    was = metric.spoken(first.reference, numbers.digits_for(first.low, first.high))
    return f"{said}, against {was} on {reference_name(fresh)}."


def fresh_sentence(view: View) -> str:
    """Both the drift and the expected figure, unless the rows are stale or a fall was measured."""
    if any(each.code in _OVERTAKES for each in todays_news(view)):
        return ""
    return joined(drift_sentence(view), expected_sentence(view))


def drift_onset(view: View, drift: ColumnDrift) -> DriftOnset | None:
    """Since when a column has drifted without a break, if its latest period has."""
    onsets = view.conclusions.drift_onsets
    return next((x for x in onsets if (x.kind, x.column) == (drift.kind, drift.column)), None)


def todays_news(view: View) -> list[Finding]:
    """The findings that lead: each cause in the feed or the labels, and the gravest symptom."""
    pressing = [x for x in view.document.findings if x.severity != "info" and not x.waived]
    causes, symptoms = (
        [each for code in codes for each in pressing if each.code == code]
        for codes in (_CAUSES, _SYMPTOMS)
    )
    # Drift says no more than the broken feature that causes it.
    is_explained = any(each.code == "broken-feature" for each in causes)
    return causes[:_MOST_CAUSES] + [
        x for x in symptoms[:1] if not (is_explained and x.code.endswith("drift"))
    ]


def lead_sentences(view: View) -> str:
    """What is wrong today, where and since when; empty if nothing has changed for the worse."""
    said = []
    for finding in todays_news(view):
        said.append(finding.message)
        if finding.code.endswith("drift"):
            said.append(_onset_sentence(view, finding))
        if finding.code == "feature-drift":
            said.append("A PSI of 0.1 is a notable shift in the values, and 0.25 a large one.")
    return joined(*said, _gate_streak(view))


def _onset_sentence(view: View, finding: Finding) -> str:
    kind = "feature" if finding.code == "feature-drift" else "scores"
    for drift in fresh_drift(view):
        is_own = drift.drifted and drift.kind == kind and finding.model in (None, drift.column)
        if is_own and (onset := drift_onset(view, drift)):
            unit = (view.document.fresh and view.document.fresh.unit) or "period"
            name = drift_name(drift)
            return f"The drift of {name} shows in every {unit}’s rows since {onset.since}."
    return ""


def _gate_streak(view: View) -> str:
    """Since when the runs have failed, if this is not the first that did."""
    document = view.document
    past = document.history.trend if document.history and document.verdict == "fail" else []
    if not (failed := list(takewhile(lambda run: run.verdict == "fail", reversed(past)))):
        return ""
    first = failed[-1]
    since = numbers.moment(first.date, document.zone) if first.date else numbers.moment(first.time)
    earlier = " or earlier" if len(failed) == TREND_RUNS else ""
    return f"Every run has failed since {since}{earlier}."


def verdict_dates(view: View) -> str:
    """The dates of the rows that a scheduled run's verdict is about, and of any later ones."""
    document, data, fresh = view.document, view.document.dataset, view.document.fresh
    is_scheduled = document.history or fresh or document.config["dataset"].get("window")
    if not (is_scheduled and document.gates and data.first_time and data.last_time):
        return ""
    first, last = data.first_time[:10], data.last_time[:10]
    span = f"of {last}" if first == last else f"from {first} to {last}"
    if not document.run.as_of and is_ahead(last, document.run.time):
        return f"This is about the rows {span}. Set as_of to leave out those that are yet to come."
    if not (fresh and fresh.last_time and fresh.last_time[:10] > last):
        return f"This is about the rows {span}."
    later = f"later rows, up to {fresh.last_time[:10]}"
    if any(gate.rows for gate in document.gates):
        return f"The labelled rows are those {span}. Gates that need no labels judge {later}."
    return f"This is about the labelled rows {span}, and not about the {later}."
