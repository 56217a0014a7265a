"""Each requirement, what was observed, and the grounds of the verdict."""

from collections.abc import Sequence

from evalpipe import numbers
from evalpipe.numbers import listed
from evalpipe.report.formats.summary import (
    gate_cell,
    gate_figure,
    worst_first,
)
from evalpipe.report.parts import (
    Cell,
    Row,
    Section,
    Table,
    folded_after,
)
from evalpipe.report.sentences import capitalised
from evalpipe.report.view import (
    View,
    joined,
)
from evalpipe.results.judgement import GateResult


def _gate_scope(view: View, gate: GateResult, who: str | None = "") -> str:
    """Which model, class and level a gate's record is about, as far as that needs saying.

    `who` replaces the model's name, and None leaves it out.
    """
    usual = (None, view.threshold and view.threshold.name)
    named = len(view.models) > 1 or gate.resampling != view.headline.resampling
    scope = [
        f"by {gate.slice}" if gate.slice and not gate.level else None,
        f"for {who or view.label(gate)}"
        if named and who is not None and not (gate.column or gate.metric == "volume")
        else None,
        f"of {gate.column}" if gate.column else None,
        "on the latest rows" if gate.rows else None,
        f"at threshold “{gate.threshold}”" if gate.threshold not in usual else None,
        f"on class “{gate.class_}”" if gate.class_ else None,
        f"where {numbers.condition(str(gate.slice), gate.level)}" if gate.level else None,
    ]
    return joined(*scope)


def requirement(view: View, gate: GateResult) -> str:
    """What a gate asks for, to stand inside a sentence."""
    name = view.phrase(gate.metric)
    level = "the highest level" if gate.against_highest else "the reference"
    if gate.min_ratio is not None:
        return f"{name} ratio with {level} ≥ {gate.min_ratio:g}"
    if gate.max_gap is not None:
        return f"{name} within {gate.max_gap:g} of {level}"
    if gate.versus is None or gate.margin is None:
        return numbers.bounded(name, gate.min, gate.max)
    other = "the previous run" if gate.versus == "previous" else gate.versus
    if gate.margin < 0:
        return f"{name} at least {-gate.margin:g} better than {other}"
    return f"{name} {f'at most {gate.margin:g}' if gate.margin else 'no'} worse than {other}"


def why_unsettled(gate: GateResult) -> str:
    """Why a gate is inconclusive though its figure may look like a pass, and what to do next."""
    if gate.status != "inconclusive" or (gate.hangs_on and gate.value is not None):
        return ""
    if gate.blocked_by or gate.value is None:
        return gate.reason if gate.blocked_by else ""
    why = "The true figure could be on either side of the requirement."
    if not gate.rows_needed:
        return why
    # A figure that compares two sets of rows needs that many in each, which the gates' table says.
    is_of_two = gate.versus or gate.metric == "psi"
    rows = "More rows" if is_of_two else f"About {gate.rows_needed:,} rows in all"
    return f"{why} {rows} may settle it."


def shortfall(view: View, records: Sequence[GateResult]) -> str:
    """Why one gate did not pass, with the figure that its worst record rests on."""
    gate, *others = (record for record in records if record.status == records[0].status)
    scope, figure = _gate_scope(view, gate), gate_figure(gate)
    found = joined("Observed difference:" if gate.versus else "Observed:", figure, scope)
    if gate.value is None:
        found = joined("There is no figure to judge", scope)
    same = "failed" if gate.status == "fail" else "unsettled"
    rest = f" (one of {len(others) + 1:,} {same} checks)" if others else ""
    if gate.hangs_on and gate.value is not None:  # the figure alone would seem to settle it
        found += f", but {numbers.counted(gate.hangs_on, 'row')} left out could change the result"
    # A waiver knows its gate by name.
    required = joined(requirement(view, gate), f"({gate.name})" if gate.waived else "")
    return joined(f"Required: {required}. {found}{rest}.", why_unsettled(gate))


def _as_a_share(view: View, gate: GateResult) -> str:
    """A plain bound as a percentage too, since the sentences around the banner use those."""
    bounds = [each for each in (gate.min, gate.max) if each is not None]
    is_share = view.catalogue[gate.metric].proportion and len(bounds) == 1
    return f"({bounds[0] * 100:.10g}%)" if is_share else ""


def _nearest(records: Sequence[GateResult]) -> str:
    """Of a gate on every class or level, the figure that is nearest to its one bound."""
    first = records[0]
    parts = [each for each in records if each.value is not None and (each.class_ or each.level)]
    if len(parts) < 2 or (first.min is None) == (first.max is None):
        return ""
    word, pick = ("lowest", min) if first.max is None else ("highest", max)
    found = pick(parts, key=lambda each: each.value or 0)
    where = ", ".join(f"“{name}”" for name in (found.class_, found.level) if name)
    return f"(the {word} is {gate_cell(found).text}, for {where})"


def met(view: View, records: Sequence[GateResult], subject: str) -> str:
    """A gate that passed, and for whom, if that is not the `subject` of the banner."""
    first = records[0]
    several = len({record.class_ for record in records}) > 1
    whole = first.model_copy(update={"level": None, "class_": None if several else first.class_})
    if len({record.column for record in records}) > 1:
        whole = whole.model_copy(update={"column": "each feature"})
    judged = {record.who for record in records}
    who = listed([view.label(each) for each in view.candidates if each.who in judged], 3)
    return joined(
        requirement(view, first),
        _as_a_share(view, first),
        "by class" if several else "",
        _gate_scope(view, whole, None if who == subject else who),
        _nearest(records),
        "(on the estimate alone)" if first.judge == "estimate" else "",
    )


def _gate_row(view: View, gate: GateResult) -> Row:
    skipped = f"Skipped as too small: {listed(gate.skipped, 50)}." if gate.skipped else None
    required, scope = capitalised(requirement(view, gate)), _gate_scope(view, gate)
    scope = joined(gate.name and f"({gate.name})", scope)
    head = Cell(required, detail=scope, metric=gate.metric, note=skipped)
    status = Cell(
        capitalised(gate.status), status=gate.status, detail="waived" if gate.waived else ""
    )
    return [head, status, gate_cell(gate), capitalised(gate.reason)]


def gates(view: View) -> Section | None:
    """Each gate's requirement, result and figure, the worst first."""
    results = worst_first(view.document.gates)
    if not results:
        return None
    relative = any(gate.versus for gate in results)
    note = "Against another model or run, the figure is the difference." if relative else ""
    # A gate on every class or level has many records. Of those that passed, a few are enough.
    shown = max(6, min(sum(gate.status != "pass" for gate in results), 12))
    rows = [_gate_row(view, gate) for gate in results]
    caption = view.caption("The evidence for each gate", note)
    table = Table(caption, ["Requirement", "Result", "Observed", "Why"], rows)
    rest = "that passed" if all(gate.status == "pass" for gate in results[shown:]) else ""
    parts = folded_after(table, shown, joined("checks", rest))
    return Section("Gates", "", parts)
