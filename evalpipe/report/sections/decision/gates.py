"""Each requirement, what was observed, and the grounds of the verdict."""

from evalpipe.numbers import listed
from evalpipe.report.parts import Cell, Row, Section, Table, folded_after
from evalpipe.report.text import capitalised, joined
from evalpipe.report.view import View
from evalpipe.report.wording.gates import gate_cell, requirement, scope_in_words, worst_first
from evalpipe.results.judgement import GateResult


def _gate_row(view: View, gate: GateResult) -> Row:
    skipped = f"Skipped as too small: {listed(gate.skipped, 50)}." if gate.skipped else None
    required = capitalised(requirement(view, gate, in_decimals=True))
    scope = joined(gate.name and f"({gate.name})", scope_in_words(view, gate))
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
    parts = folded_after(table, shown, joined("results", rest))
    return Section("Gates", "", parts)
