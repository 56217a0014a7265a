"""The lines of the first page, in their order."""

from collections.abc import Callable, Iterable

from evalpipe.report.first_page import banner, evidence, topics
from evalpipe.report.first_page.line import SummaryLine
from evalpipe.report.view import View

# Each yields nothing where it has nothing to say.
LINES: list[Callable[[View], Iterable[SummaryLine]]] = [
    banner.unmet_gates,
    topics.unmet_constraints,
    topics.direction,
    evidence.prevalence,
    evidence.recalibrated,
    topics.errors,
    evidence.labeller_lines,
    topics.groups,
    topics.fairness,
    topics.calibration,
    topics.grades,
    evidence.new_level_lines,
    evidence.picked_lines,
    topics.changes,
    topics.alternatives,
    evidence.left_out,
]
