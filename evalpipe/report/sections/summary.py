"""What a reviewer decides on: the first screen, the gates and the findings."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from evalpipe import numbers
from evalpipe.report.parts import Cell, Part, Row, Section, Table, Text, folded_after
from evalpipe.report.sentences import at_threshold, capitalised, errors_sentence, listed
from evalpipe.report.view import View, figure_cell
from evalpipe.results import Estimate, Finding, GateResult

_SEVERITIES = ("critical", "warning", "info")
_STATUSES = ("fail", "inconclusive", "pass")
_FINDINGS_UP_FRONT = 3


@dataclass(frozen=True)
class Tile:
    metric: str
    figure: Cell
    gauge: Sequence[float]  # the interval and the value as percentages, if the scale is 0 to 1


@dataclass(frozen=True)
class Overview(Part):
    kind = "overview"
    subject: str
    verdict_reason: str
    tiles: Sequence[Tile]
    errors: str
    findings: Sequence[Finding]
    other_findings: int


@dataclass(frozen=True)
class FindingList(Part):
    kind = "findings"
    groups: Sequence[Sequence[Finding]]  # of one code and severity


def _by_severity(view: View) -> list[Finding]:
    return sorted(view.document.findings, key=lambda finding: _SEVERITIES.index(finding.severity))


def _grouped(findings: Sequence[Finding]) -> list[list[Finding]]:
    groups: dict[tuple[str, str], list[Finding]] = {}
    for finding in findings:
        groups.setdefault((finding.code, finding.severity), []).append(finding)
    return list(groups.values())


def _subject(view: View) -> str:
    document, split = view.document, view.document.split
    kind = "row"
    if split and view.headline.kind == "trained":
        kind = "cross-validated row" if split.folds > 1 else "held-out row"
    rows = numbers.counted(sum(document.majority.class_counts), kind)
    text = f"{at_threshold(view.threshold)}, on {rows} of {document.dataset.source}."
    others = [view.label(candidate) for candidate in view.candidates[1:]]
    if len(others) > 3:
        return f"{text} {len(others)} alternatives were evaluated too."
    return f"{text} Also evaluated: {listed(others)}." if others else text


def _gate_scope(view: View, gate: GateResult) -> str:
    """Which model, class and level a gate's record is about, as far as that needs saying."""
    usual = (None, view.threshold and view.threshold.name)
    scope = [
        gate.model if len(view.models) > 1 else None,
        gate.resampling if gate.resampling != view.headline.resampling else None,
        f"threshold {gate.threshold}" if gate.threshold not in usual else None,
        f"class {gate.class_}" if gate.class_ else None,
        f"{gate.slice}: {gate.level}" if gate.level else gate.slice,
    ]
    return ", ".join(filter(None, scope))


def _requirement(view: View, gate: GateResult) -> str:
    name = view.phrase(gate.metric)
    if gate.versus is None or gate.margin is None:
        return gate.requirement.replace(gate.metric, name, 1)
    other = "the previous run" if gate.versus == "previous" else gate.versus
    if gate.margin < 0:
        return f"{name} at least {-gate.margin:g} better than {other}"
    return f"{name} no worse than {other}" + (
        f" by more than {gate.margin:g}" if gate.margin else ""
    )


def _verdict_reason(view: View) -> str:
    document = view.document
    total = len({gate.gate for gate in document.gates})
    if not total:
        return "No gates are set, so there is no verdict."
    if document.verdict == "pass":
        return {1: "The gate is met.", 2: "Both gates are met."}.get(
            total, f"All {total} gates are met."
        )
    deciding = [gate for gate in document.gates if gate.status == document.verdict]
    amount = len({gate.gate for gate in deciding})
    lead = "The gate" if total == 1 else f"{amount} of {total} gates"
    state = "not met" if document.verdict == "fail" else "not settled by this data"
    scopes: dict[str, list[str]] = {}
    for gate in deciding:
        scopes.setdefault(_requirement(view, gate), []).append(_gate_scope(view, gate))
    named = []
    for requirement, (first, *others) in scopes.items():
        where = f"{first}; and {len(others):,} more" if others else first
        named.append(f"{requirement} ({where})" if where else requirement)
    return f"{lead} {'is' if amount == 1 else 'are'} {state}: {listed(named, 3)}."


def _tile(view: View, estimate: Estimate) -> Tile:
    places = (estimate.low, estimate.value, estimate.high)
    gauge = [round(place * 100, 1) for place in places if place is not None]
    fits = view.catalogue[estimate.metric].range == (0, 1) and len(gauge) == len(places)
    return Tile(estimate.metric, figure_cell(estimate), gauge if fits else [])


def summary(view: View) -> Section:
    findings = _by_severity(view)
    # One of each kind, so that a fault shared by several models does not crowd out the others.
    pressing = [same[0] for same in _grouped(findings) if same[0].severity != "info"]
    del pressing[_FINDINGS_UP_FRONT:]
    overview = Overview(
        subject=_subject(view),
        verdict_reason=_verdict_reason(view),
        tiles=[_tile(view, e) for e in view.headline_estimates()],
        errors=errors_sentence(view),
        findings=pressing,
        other_findings=len(findings) - len(pressing),
    )
    return Section("Summary", "", [overview])


def _gate_row(view: View, gate: GateResult) -> Row:
    digits, signed = numbers.digits_for(gate.low, gate.high), gate.versus is not None
    # A figure that rounds to the bound would hide which side of it the figure is on.
    bounds = {gate.min, gate.max, gate.margin, gate.margin and -gate.margin}
    ends = [end for end in (gate.value, gate.low, gate.high) if end is not None]
    while digits < 6 and any(end not in bounds and round(end, digits) in bounds for end in ends):
        digits += 1
    observed = Cell(
        numbers.number(gate.value, digits, signed=signed),
        "figure",
        numbers.interval(gate.low, gate.high, digits, signed=signed),
    )
    skipped = f"Skipped as too small: {listed(gate.skipped, 50)}." if gate.skipped else None
    return [
        Cell(
            capitalised(_requirement(view, gate)),
            detail=_gate_scope(view, gate),
            metric=gate.metric,
            note=skipped,
        ),
        Cell(capitalised(gate.status), status=gate.status),
        observed,
        capitalised(gate.reason),
    ]


def gates(view: View) -> Section | None:
    results = sorted(view.document.gates, key=lambda gate: _STATUSES.index(gate.status))
    if not results:
        return None
    table = Table(
        view.caption("Each requirement and what was observed"),
        ["Requirement", "Result", "Observed", "Why"],
        [_gate_row(view, gate) for gate in results],
    )
    rule = Text(
        "A gate passes when its whole interval meets the bound and fails when its whole interval "
        "misses it. Otherwise the data cannot settle it. Against another model or run, the "
        "observed figure is the difference.",
        aside=True,
    )
    return Section("Gates", _verdict_reason(view), [*folded_after(table, 12), rule])


def findings(view: View) -> Section | None:
    found = _by_severity(view)
    if not found:
        return None
    nouns = {"critical": "critical finding", "warning": "warning", "info": "note"}
    tally = Counter(finding.severity for finding in found)
    raised = listed([numbers.counted(times, nouns[severity]) for severity, times in tally.items()])
    return Section(
        "Findings", f"The automatic checks raised {raised}.", [FindingList(_grouped(found))]
    )
