"""What a gate requires and what was observed, and the order in which gates are told."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial

from evalpipe import numbers
from evalpipe.metrics.formula import COUNTS
from evalpipe.numbers import listed
from evalpipe.report.cells import interval_cell
from evalpipe.report.parts import Cell
from evalpipe.report.text import in_quotes, joined
from evalpipe.report.view import View
from evalpipe.results.document import Document
from evalpipe.results.judgement import GateResult
from evalpipe.results.lookup import grouped
from evalpipe.verdict.requirement import requirement

_OUTCOMES = ("fail", "inconclusive", "waived", "pass")


def by_gate(document: Document) -> list[list[GateResult]]:
    """Each gate's records, the worst first; and so too the gates. The worst one counts."""
    return list(grouped(worst_first(document.gates), lambda each: each.gate).values())


def outcome(result: GateResult) -> str:
    """Its status, or `waived` where that decides nothing."""
    return "waived" if result.waived else result.status


def gate_tally(document: Document) -> str:
    """`Of 3 gates, 1 failed, 1 is inconclusive and 1 passed`; empty with no gates."""
    tally = Counter((records[0].status, records[0].waived) for records in by_gate(document))
    total = tally.total()

    def verb(status: str, waived: bool, amount: int) -> str:
        be = "is" if amount == 1 else "are"
        words = {"pass": "passed", "fail": "failed"}.get(status, f"{be} inconclusive")
        return f"{words} but {be} waived" if waived else words

    if len(tally) > 1:
        clauses = [f"{amount} {verb(*kind, amount)}" for kind, amount in tally.items()]
        return f"Of {total} gates, {listed(clauses)}."
    subject = {1: "The gate", 2: "Both gates"}.get(total, f"All {total} gates")
    return f"{subject} {verb(*next(iter(tally)), total)}." if tally else ""


def _digits(gate: GateResult) -> int:
    """The decimals that its interval supports, or as many as show which side of a bound it is."""
    digits = numbers.digits_for(gate.low, gate.high)
    margins = (gate.margin, gate.margin and -gate.margin)
    bounds = {gate.min, gate.max, gate.min_ratio, gate.max_gap, *margins}
    ends = [round(end, 12) for end in (gate.value, gate.low, gate.high) if end is not None]
    for finer in range(digits, 6):  # a table may add decimals, which must not hide it either
        if any(end not in bounds and round(end, finer) in bounds for end in ends):
            digits = finer + 1
    return digits


def _cell(gate: GateResult) -> Cell:
    """What a gate observed, with its interval, in the config's units."""
    if gate.metric in (*COUNTS, "volume") and gate.value is not None and gate.versus is None:
        return Cell(numbers.count(gate.value), "figure")
    cell = interval_cell(gate.value, gate.low, gate.high, signed=gate.versus is not None)
    return cell.to_digits(_digits(gate)) if cell.measured else cell


def _is_of_shares(view: View, gate: GateResult) -> bool:
    """Whether its figure is a share of rows, or a difference of two."""
    return gate.value is not None and view.catalogue[gate.metric].proportion and not gate.min_ratio


def _is_a_gap(gate: GateResult) -> bool:
    return bool(gate.versus) or gate.max_gap is not None


def gate_cells(view: View, gates: Sequence[GateResult]) -> list[Cell]:
    """What each gate observed, in the units of its requirement. The shares have equal decimals."""
    digits = max((_digits(each) for each in gates if _is_of_shares(view, each)), default=0)

    def cell(gate: GateResult) -> Cell:
        if not _is_of_shares(view, gate):
            return _cell(gate)
        points = partial(numbers.points, signed=bool(gate.versus))
        write, unit = (points, " points") if _is_a_gap(gate) else (numbers.share, "")
        known = (each for each in (gate.value, gate.low, gate.high) if each is not None)
        value, *ends = (write(each, digits) for each in known)
        return Cell(value + unit, "figure", " to ".join(ends))

    return list(map(cell, gates))


def gate_figure(gate: GateResult) -> str:
    """What a gate observed, as text in the config's units, with the page's digits."""
    if gate.value is None:
        return "–"
    cell = _cell(gate)
    return f"{cell.text} ({cell.detail})" if cell.detail else cell.text


def worst_first(results: Iterable[GateResult]) -> list[GateResult]:
    """Failed records, then inconclusive ones, waived ones, and those that passed."""
    return sorted(results, key=lambda result: (_OUTCOMES.index(outcome(result)), result.status))


def _names_its_model(view: View, gate: GateResult) -> bool:
    is_ambiguous = len(view.models) > 1 or gate.resampling != view.headline.resampling
    return is_ambiguous and not (gate.column or gate.metric == "volume")


def scope_in_words(view: View, gate: GateResult, with_model: bool = True) -> str:
    """Which model, class and level a gate's record is about, as far as that needs saying."""
    usual = (None, view.threshold and view.threshold.name)
    scope = [
        f"by {gate.slice}" if gate.slice and not gate.level else None,
        f"for {view.label(gate)}" if with_model and _names_its_model(view, gate) else None,
        "on the latest rows" if gate.rows else None,
        f"at threshold “{gate.threshold}”" if gate.threshold not in usual else None,
        f"on {view.task.noun} “{gate.class_}”" if gate.class_ else None,
        f"where {numbers.condition(str(gate.slice), gate.level)}" if gate.level else None,
    ]
    return joined(*scope)


def required(view: View, records: Sequence[GateResult], who: str = "") -> str:
    """What a gate asks for, of the column that these records are about or else of `who`."""
    columns = list(dict.fromkeys(each.column for each in records if each.column))
    metric = view.catalogue[records[0].metric]
    return requirement(view.document, metric, records[0], listed(columns, 3) or who)


def _observed(view: View, gate: GateResult) -> str:
    """A gate's figure for a sentence, in the units of its requirement."""
    if not _is_of_shares(view, gate):
        return gate_figure(gate)
    if not _is_a_gap(gate):
        return numbers.share_with_interval(gate, _digits(gate))
    ends, signed = (gate.low, gate.high), bool(gate.versus)
    return numbers.points_with_interval(gate.value or 0, *ends, _digits(gate), signed=signed)


def why_unsettled(gate: GateResult) -> str:
    """Why a gate is inconclusive though its figure may look like a pass, and what to do next."""
    if gate.status != "inconclusive" or (gate.hangs_on and gate.value is not None):
        return ""
    if gate.blocked_by or gate.value is None:
        return in_quotes(gate.reason)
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
    scope, figure = scope_in_words(view, gate), _observed(view, gate)
    kind = " difference" if _is_a_gap(gate) else ""
    if gate.min_ratio:
        kind = " ratio of the lower to the higher"
    found = joined(f"Observed{kind}:", figure, scope)
    if gate.value is None:
        found = joined("There is no figure to judge", scope)
    rest = f" (one of {len(others) + 1:,} such results)" if others else ""
    if gate.hangs_on and gate.value is not None:  # the figure alone would seem to settle it
        found += f", but {numbers.counted(gate.hangs_on, 'row')} left out could change the result"
    # A waiver knows its gate by name.
    asked = joined(required(view, [gate]), f"(gate “{gate.name}”)" if gate.waived else "")
    return joined(f"Required: {asked}. {found}{rest}.", why_unsettled(gate))


def _nearest(view: View, records: Sequence[GateResult]) -> str:
    """Of a gate on every class or level, the figure that is nearest to its one bound."""
    first = records[0]
    parts = [each for each in records if each.value is not None and (each.class_ or each.level)]
    if len(parts) < 2 or (first.min is None) == (first.max is None):
        return ""
    word, pick = ("lowest", min) if first.max is None else ("highest", max)
    found = pick(parts, key=lambda each: each.value or 0)
    where = ", ".join(f"“{name}”" for name in (found.class_, found.level) if name)
    return f"(the {word} is {_observed(view, found).partition(' ')[0]}, for {where})"


def met(view: View, records: Sequence[GateResult], subject: str) -> str:
    """A gate that passed, and for whom, if that is not the `subject` of the banner."""
    first = records[0]
    several = len({record.class_ for record in records}) > 1
    whole = first.model_copy(update={"level": None, "class_": None if several else first.class_})
    judged = {record.who for record in records}
    who = listed([view.label(each) for each in view.candidates if each.who in judged], 3)
    return joined(
        required(view, records, who if who != subject and _names_its_model(view, first) else ""),
        f"by {view.task.noun}" if several else "",
        scope_in_words(view, whole, with_model=False),
        _nearest(view, records),
        "(judged without an interval)" if first.judge == "estimate" else "",
    )
