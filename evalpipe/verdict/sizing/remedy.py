"""What would settle an inconclusive gate: more rows or, if those are too many, a looser bound."""

from evalpipe import numbers
from evalpipe.verdict.gates.claim import Ruling
from evalpipe.verdict.gates.figures import Evidence
from evalpipe.verdict.requirement import limit_in_words
from evalpipe.verdict.sizing.power import OUT_OF_REACH, Power, rounded_up


def remedy(evidence: Evidence, power: Power, class_: str | None, meets: bool) -> Ruling:
    """The ruling on an interval that spans its bound. `meets`: the estimate itself meets it."""
    gate, fresh = power.gate, evidence.document.fresh
    each = " in each run" if gate.versus == "previous" else ""
    if gate.versus in evidence.samples or gate.metric == "psi":
        each = " in each sample"
    now = fresh.rows if fresh and gate.is_about_fresh_rows else evidence.document.majority.evaluated
    growth, bound, instead = power.growth(), None, ""
    if growth is None or growth > OUT_OF_REACH:
        bound = power.bound_within_reach()
    if bound is not None:
        limit = numbers.exact(bound)
        if not gate.min_ratio:
            is_gap = bool(gate.versus or gate.compares_levels)
            limit = limit_in_words(power.metric, bound, is_gap=is_gap)
        kind = "margin" if gate.versus else "bound"
        instead = f" With only {now:,} rows{each}, it could pass a {kind} of {limit}."
    if growth is None:
        return Ruling(reason=f"The estimate lies right on it.{instead}", bound_within_reach=bound)
    # It may be the baseline alone that lacks rows.
    rows = rounded_up(max(now * growth, 1 if each else now + 1))
    name, positives, among = class_ or evidence.task.positive, None, ""
    if name and not gate.is_about_fresh_rows and (have := evidence.class_rows.get(name)):
        positives = round(rows * have / now)
        kind = f"of class “{name}”" if evidence.task.class_key(name) else "positive"
        among = f", {numbers.count(positives)} of them {kind} (now {have:,}),"
    reason = (
        f"If the true value equals this estimate, about {rows:,} rows like these{each} "
        f"(now {now:,}){among} would settle it as a {'pass' if meets else 'fail'}, "
        f"four times in five.{instead}"
    )
    return Ruling("inconclusive", reason, rows, positives, bound)
