"""What a gate requires and what was observed, and the order in which gates are told."""

from collections import Counter
from collections.abc import Iterable, Sequence

from evalpipe import numbers
from evalpipe.metrics.formula import COUNTS
from evalpipe.numbers import listed
from evalpipe.report.cells import interval_cell
from evalpipe.report.parts import Cell
from evalpipe.report.text import joined
from evalpipe.report.view import View
from evalpipe.results.document import Document
from evalpipe.results.judgement import GateResult
from evalpipe.results.lookup import grouped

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


def gate_cell(gate: GateResult) -> Cell:
    """What a gate observed, with its interval."""
    if gate.metric in (*COUNTS, "volume") and gate.value is not None and gate.versus is None:
        return Cell(numbers.count(gate.value), "figure")
    digits, signed = numbers.digits_for(gate.low, gate.high), gate.versus is not None
    # A figure that rounds to the bound would hide which side of it the figure is on.
    margins = (gate.margin, gate.margin and -gate.margin)
    bounds = {gate.min, gate.max, gate.min_ratio, gate.max_gap, *margins}
    ends = [end for end in (gate.value, gate.low, gate.high) if end is not None]
    for finer in range(digits, 6):  # a table may add decimals, which must not hide it either
        if any(end not in bounds and round(end, finer) in bounds for end in ends):
            digits = finer + 1
    cell = interval_cell(gate.value, gate.low, gate.high, signed=signed)
    return cell.to_digits(digits) if cell.measured else cell


def gate_figure(gate: GateResult) -> str:
    """The same as text, so that every output gives the page's digits."""
    if gate.value is None:
        return "–"
    cell = gate_cell(gate)
    return f"{cell.text} ({cell.detail})" if cell.detail else cell.text


def worst_first(results: Iterable[GateResult]) -> list[GateResult]:
    """Failed records, then inconclusive ones, waived ones, and those that passed."""
    return sorted(results, key=lambda result: (_OUTCOMES.index(outcome(result)), result.status))


def scope_in_words(view: View, gate: GateResult, who: str | None = "") -> str:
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
        f"on {view.task.noun} “{gate.class_}”" if gate.class_ else None,
        f"where {numbers.condition(str(gate.slice), gate.level)}" if gate.level else None,
    ]
    return joined(*scope)


def _limit(view: View, gate: GateResult, size: float, in_decimals: bool) -> str:
    """A margin or a gap that the config sets."""
    if in_decimals or not view.catalogue[gate.metric].proportion:
        return f"{size:g}"
    points = f"{size * 100:.10g}"
    return f"{points} percentage point{'' if points == '1' else 's'}"


def requirement(view: View, gate: GateResult, in_decimals: bool = False) -> str:
    """What a gate asks for. A sentence gives shares as percentages, and a table in decimals."""
    name = view.phrase(gate.metric)
    if gate.metric == "psi" and not gate.column:
        name += " of the model’s output"
    level = "the highest group" if gate.against_highest else "the reference group"
    if ratio := gate.min_ratio:
        if gate.against_highest:
            return f"{name} at least {ratio:g} times that of {level}"
        if in_decimals:
            return f"{name} ratio with {level} (lower / higher) ≥ {ratio:g}"
        return f"{name} from {ratio:g} to {1 / ratio:.3g} times that of {level}"
    if gate.max_gap is not None:
        return f"{name} within {_limit(view, gate, gate.max_gap, in_decimals)} of {level}"
    if gate.versus is None or gate.margin is None:
        as_shares = view.catalogue[gate.metric].proportion and not in_decimals
        return numbers.bounded(name, gate.min, gate.max, as_shares=as_shares)
    other = "the previous run" if gate.versus == "previous" else gate.versus
    margin = _limit(view, gate, abs(gate.margin), in_decimals)
    if gate.margin < 0:
        return f"{name} at least {margin} better than {other}"
    return f"{name} {f'at most {margin}' if gate.margin else 'no'} worse than {other}"


def _observed(view: View, gate: GateResult) -> str:
    """A gate's figure for a sentence, in the units of its requirement."""
    measured = gate_cell(gate).measured
    if not (measured and view.catalogue[gate.metric].proportion) or gate.min_ratio:
        return gate_figure(gate)
    if gate.versus or gate.max_gap is not None:
        return numbers.points_with_interval(measured.value, gate.low, gate.high, measured.digits)
    return numbers.share_with_interval(gate, measured.digits)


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
    scope, figure = scope_in_words(view, gate), _observed(view, gate)
    kind = " difference" if gate.versus or gate.max_gap is not None else ""
    if gate.min_ratio:
        kind = " ratio of the lower to the higher"
    found = joined(f"Observed{kind}:", figure, scope)
    if gate.value is None:
        found = joined("There is no figure to judge", scope)
    rest = f" (one of {len(others) + 1:,} such results)" if others else ""
    if gate.hangs_on and gate.value is not None:  # the figure alone would seem to settle it
        found += f", but {numbers.counted(gate.hangs_on, 'row')} left out could change the result"
    # A waiver knows its gate by name.
    required = joined(requirement(view, gate), f"({gate.name})" if gate.waived else "")
    return joined(f"Required: {required}. {found}{rest}.", why_unsettled(gate))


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
    if len({record.column for record in records}) > 1:
        whole = whole.model_copy(update={"column": "each feature"})
    judged = {record.who for record in records}
    who = listed([view.label(each) for each in view.candidates if each.who in judged], 3)
    return joined(
        requirement(view, first),
        f"by {view.task.noun}" if several else "",
        scope_in_words(view, whole, None if who == subject else who),
        _nearest(view, records),
        "(on the estimate alone)" if first.judge == "estimate" else "",
    )
