"""Views word what the results hold, and test nothing themselves."""

import ast
from pathlib import Path

import evalpipe.report
from evalpipe.report.outline import SECTIONS
from evalpipe.report.view import View
from evalpipe.report.wording.gates import gate_figure
from tests.report.cases import document

EVIDENCE = {"low", "high", "se", "p", "p_adjusted", "psi", "difference_low", "difference_high"}


def judges_evidence(node):
    """Whether a bound, a standard error or a p-value is set against something by size."""
    if not isinstance(node, ast.Compare):
        return False
    by_size = any(isinstance(op, ast.Lt | ast.LtE | ast.Gt | ast.GtE) for op in node.ops)
    return by_size and any(getattr(part, "attr", None) in EVIDENCE for part in ast.walk(node))


def test_no_view_compares_a_bound_or_a_p_value():
    assert any(map(judges_evidence, ast.walk(ast.parse("(gap.low or 0) > 0"))))
    places = [
        f"{path.name}:{node.lineno}"
        for path in Path(evalpipe.report.__file__).parent.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if judges_evidence(node)
    ]
    assert places == []


def test_a_lead_sentence_follows_the_stored_conclusion():
    results = document("with_history")
    changed = results.conclusions.calibration[0].model_copy(update={"outcome": "too low"})
    conclusions = results.conclusions.model_copy(update={"calibration": [changed]})
    edited = results.model_copy(update={"conclusions": conclusions})
    said = [SECTIONS["calibration"](View(each)).conclusion for each in (results, edited)]
    assert ["too low on average" in each for each in said] == [False, True]


def test_every_output_shows_which_side_of_its_bound_a_gate_is_on():
    figures = {"min": 0.8, "value": 0.85, "low": 0.7996, "high": 0.9}
    gate = document("with_history").gates[0].model_copy(update=figures)
    assert gate_figure(gate) == "0.8500 (0.7996–0.9000)"
