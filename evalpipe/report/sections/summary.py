"""What a reviewer decides on: the first screen, the gates and the findings."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from evalpipe import numbers
from evalpipe.config.codes import SEVERITIES
from evalpipe.metrics.formula import COUNTS
from evalpipe.report.formats.summary import (
    assumption,
    by_gate,
    failed_findings,
    gate_tally,
    worst_first,
)
from evalpipe.report.latest import fresh_sentence
from evalpipe.report.mistakes import errors_sentence
from evalpipe.report.parts import Cell, Folded, Part, Row, Section, Table, folded_after
from evalpipe.report.sentences import (
    at_threshold,
    capitalised,
    cost_sentence,
    listed,
)
from evalpipe.report.view import View, figure_cell, joined
from evalpipe.results.figures import Estimate
from evalpipe.results.judgement import Finding, GateResult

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
    prices: str
    findings: Sequence[Finding]
    other_findings: int


@dataclass(frozen=True)
class FindingList(Part):
    kind = "findings"
    groups: Sequence[Sequence[Finding]]  # of one code and severity


def _by_severity(view: View) -> list[Finding]:
    """What fails the run leads. Within a severity, what concerns the headline model comes first."""
    ours = (None, view.headline.model)
    return sorted(
        view.document.findings,
        key=lambda finding: (
            finding.code not in view.document.failed_on,
            SEVERITIES.index(finding.severity),
            finding.model not in ours,
        ),
    )


def _grouped(findings: Sequence[Finding]) -> list[list[Finding]]:
    groups: dict[tuple[str, str], list[Finding]] = {}
    for finding in findings:
        groups.setdefault((finding.code, finding.severity), []).append(finding)
    return list(groups.values())


def _alternatives(view: View) -> str:
    others = view.candidates[1:]
    if len(others) > 3:
        return f"{len(others)} alternatives were evaluated too."
    if others and len(view.models) == 1 and view.headline.resampling == "none":
        return f"Also trained with resampling: {listed([other.resampling for other in others])}."
    return f"Also evaluated: {listed([view.label(other) for other in others])}." if others else ""


def _subject(view: View) -> str:
    """What follows the headline model's name."""
    document, kind, estimator = view.document, "row", ""
    if view.headline.kind == "trained":
        kind = "cross-validated row" if view.cross_validated else "held-out row"
        name = view.headline.estimator
        estimator = f" ({name})" if name != view.headline.model else ""
    rows = numbers.counted(view.rows, kind)
    text = f"{estimator}{at_threshold(view.threshold)}, on {rows} of {document.dataset.source}."
    return joined(text, _alternatives(view))


def _gate_scope(view: View, gate: GateResult, who: str = "") -> str:
    """Which model, class and level a gate's record is about, as far as that needs saying."""
    usual = (None, view.threshold and view.threshold.name)
    named = len(view.models) > 1 or gate.resampling != view.headline.resampling
    scope = [
        f"by {gate.slice}" if gate.slice and not gate.level else None,
        f"for {who or view.label(gate)}"
        if named and not (gate.column or gate.metric == "volume")
        else None,
        f"of {gate.column}" if gate.column else None,
        "on the latest rows" if gate.rows else None,
        f"at threshold “{gate.threshold}”" if gate.threshold not in usual else None,
        f"on class “{gate.class_}”" if gate.class_ else None,
        f"where {gate.slice} = {gate.level}" if gate.level else None,
    ]
    return joined(*scope)


def _requirement(view: View, gate: GateResult) -> str:
    name = view.phrase(gate.metric)
    if gate.min_ratio is not None:
        return f"{name} ratio with the reference ≥ {gate.min_ratio:g}"
    if gate.max_gap is not None:
        return f"{name} within {gate.max_gap:g} of the reference"
    if gate.versus is None or gate.margin is None:
        return numbers.bounded(name, gate.min, gate.max)
    other = "the previous run" if gate.versus == "previous" else gate.versus
    if gate.margin < 0:
        return f"{name} at least {-gate.margin:g} better than {other}"
    return f"{name} {f'at most {gate.margin:g}' if gate.margin else 'no'} worse than {other}"


def _observed(gate: GateResult) -> Cell:
    if gate.metric in (*COUNTS, "volume") and gate.value is not None and gate.versus is None:
        return Cell(numbers.count(gate.value), "figure")
    digits, signed = numbers.digits_for(gate.low, gate.high), gate.versus is not None
    # A figure that rounds to the bound would hide which side of it the figure is on.
    bounds = {
        gate.min,
        gate.max,
        gate.min_ratio,
        gate.max_gap,
        gate.margin,
        gate.margin and -gate.margin,
    }
    ends = [end for end in (gate.value, gate.low, gate.high) if end is not None]
    while digits < 6 and any(end not in bounds and round(end, digits) in bounds for end in ends):
        digits += 1
    return Cell(
        numbers.number(gate.value, digits, signed=signed),
        "figure",
        numbers.interval(gate.low, gate.high, digits, signed=signed),
    )


def _shortfall(view: View, records: Sequence[GateResult]) -> str:
    """Why one gate did not pass, with the figure that its worst record rests on."""
    gate, *others = (record for record in records if record.status == records[0].status)
    scope, seen = _gate_scope(view, gate), _observed(gate)
    figure = f"{seen.text} ({seen.detail})" if seen.detail else seen.text
    found = joined("Observed difference:" if gate.versus else "Observed:", figure, scope)
    if gate.value is None:
        found = joined("There is no figure to judge", scope)
    same = "failed" if gate.status == "fail" else "unsettled"
    rest = f" (one of {len(others) + 1:,} {same} checks)" if others else ""
    # The figure alone would seem to settle it.
    but = (
        f", but it hangs on {numbers.counted(gate.hangs_on, 'dropped row')}"
        if gate.hangs_on
        else ""
    )
    return f"Required: {_requirement(view, gate)}. {found}{but}{rest}."


def _met(view: View, records: Sequence[GateResult]) -> str:
    """A gate that passed, and for whom: it may not be the model named above it."""
    first = records[0]
    several = len({record.class_ for record in records}) > 1
    whole = first.model_copy(update={"level": None, "class_": None if several else first.class_})
    if len({record.column for record in records}) > 1:
        whole = whole.model_copy(update={"column": "each feature"})
    who = listed(list(dict.fromkeys(map(view.label, records))), 3)
    return joined(
        _requirement(view, first),
        "by class" if several else "",
        _gate_scope(view, whole, who),
        "(on the estimate alone)" if first.judge == "estimate" else "",
    )


def _gates_reason(view: View) -> str:
    gates, tally = by_gate(view.document), gate_tally(view.document)
    if not gates:
        return "" if view.document.failed_on else "No gates were set for the model to pass."
    if (worst := gates[0][0].status) != "pass":
        deciding = [records for records in gates if records[0].status == worst]
        return joined(tally, *(_shortfall(view, each) for each in deciding[:2]))
    met = [_met(view, records) for records in gates]
    met[3:] = [f"and {len(met) - 3} more"] if met[3:] else []
    skipped = sum(len(gate.skipped) for gate in view.document.gates)
    note = f"{numbers.counted(skipped, 'check')} had too few rows to be made." if skipped else ""
    return joined(f"{tally.removesuffix('.')}: {'; '.join(met)}.", note)


def _verdict_reason(view: View) -> str:
    document = view.document
    asked = document.config.get("fail_on", ())
    unchecked = [c.code for c in document.checks if c.status == "skipped" and c.code in asked]
    return joined(
        failed_findings(document),
        _gates_reason(view),
        assumption(document),
        f"Not checked, though it would fail the run: {listed(unchecked)}." if unchecked else "",
        *{gate.caveat: None for gate in document.gates},
    )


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
        errors=joined(errors_sentence(view), fresh_sentence(view)),
        prices=cost_sentence(view),
        findings=pressing,
        other_findings=len(findings) - len(pressing),
    )
    return Section("Summary", "", [overview])


def _gate_row(view: View, gate: GateResult) -> Row:
    skipped = f"Skipped as too small: {listed(gate.skipped, 50)}." if gate.skipped else None
    return [
        Cell(
            capitalised(_requirement(view, gate)),
            detail=_gate_scope(view, gate),
            metric=gate.metric,
            note=skipped,
        ),
        Cell(capitalised(gate.status), status=gate.status),
        _observed(gate),
        capitalised(gate.reason),
    ]


def gates(view: View) -> Section | None:
    results = worst_first(view.document.gates)
    if not results:
        return None
    relative = any(gate.versus for gate in results)
    note = "Against another model or run, the figure is the difference." if relative else ""
    # A gate on every class or level has many records. Of those that passed, a few are enough.
    shown = max(6, min(sum(gate.status != "pass" for gate in results), 12))
    rows = [_gate_row(view, gate) for gate in results]
    caption = view.caption("Each requirement and what was observed", note)
    table = Table(caption, ["Requirement", "Result", "Observed", "Why"], rows)
    rest = "that passed" if all(gate.status == "pass" for gate in results[shown:]) else ""
    parts = folded_after(table, shown, joined("checks", rest))
    return Section("Gates", gate_tally(view.document), parts)


def _checks(view: View) -> list[Part]:
    quiet = [check for check in view.document.checks if check.status != "raised"]
    rows: list[Row] = [
        [Cell(check.code, "code"), capitalised(check.status), check.reason]
        for check in sorted(quiet, key=lambda check: check.status)
    ]
    tally = Counter(check.status for check in quiet)
    title = f"{numbers.counted(tally['clear'], 'check')} found nothing"
    title += f", and {tally['skipped']:,} could not be made" if tally["skipped"] else ""
    caption = "A clear check found no evidence of a fault, which few rows can also cause."
    return [Folded(title, [Table(caption, ["Check", "Result", "Why"], rows)])] if rows else []


def findings(view: View) -> Section | None:
    found, checks = _by_severity(view), _checks(view)
    if not found:
        return (
            Section("Findings", "The automatic checks raised nothing.", checks) if checks else None
        )
    nouns = {"critical": "critical finding", "warning": "warning", "info": "note"}
    tally = Counter(finding.severity for finding in found)
    raised = listed([numbers.counted(times, nouns[severity]) for severity, times in tally.items()])
    parts = [FindingList(_grouped(found)), *checks]
    return Section("Findings", f"The automatic checks raised {raised}.", parts)
