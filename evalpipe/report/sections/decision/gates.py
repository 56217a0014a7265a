"""Each requirement, what was observed, and the grounds of the verdict."""

from evalpipe.numbers import listed
from evalpipe.report.parts import Cell, Row, Section, Table, folded_after
from evalpipe.report.text import capitalised, in_quotes, joined
from evalpipe.report.view import View
from evalpipe.report.wording.gates import gate_cells, required, scope_in_words, worst_first
from evalpipe.results.judgement import GateResult

_OF_A_DIFFERENCE = "Where a margin is set, the figure is the difference."
_OF_A_RATIO = "A ratio is that of the lower figure to the higher."


def _gate_row(view: View, gate: GateResult, observed: Cell) -> Row:
    small = listed([f"“{name}”" for name in gate.skipped], 50)
    skipped = f"Skipped as too small: {small}." if small else None
    scope = joined(gate.name and f"(“{gate.name}”)", scope_in_words(view, gate))
    head = Cell(capitalised(required(view, [gate])), detail=scope, metric=gate.metric, note=skipped)
    status = Cell(
        capitalised(gate.status), status=gate.status, detail="waived" if gate.waived else ""
    )
    return [head, status, observed, capitalised(in_quotes(gate.reason))]


def gates(view: View) -> Section | None:
    """Each gate's requirement, result and figure, the worst first."""
    results = worst_first(view.document.gates)
    if not results:
        return None
    note = joined(
        _OF_A_DIFFERENCE if any(x.versus or x.max_gap is not None for x in results) else "",
        _OF_A_RATIO if any(x.min_ratio for x in results) else "",
    )
    # A gate on every class or level has many records. Of those that passed, a few are enough.
    shown = max(6, min(sum(gate.status != "pass" for gate in results), 12))
    rows = [_gate_row(view, *each) for each in zip(results, gate_cells(view, results), strict=True)]
    caption = view.caption("The evidence for each gate", note)
    table = Table(caption, ["Requirement", "Result", "Observed", "Why"], rows)
    rest = "that passed" if all(gate.status == "pass" for gate in results[shown:]) else ""
    parts = folded_after(table, shown, joined("results", rest))
    return Section("Gates", "", parts)
