"""The lines of the first page, in their order."""

from collections.abc import Callable, Iterable

from evalpipe.report.first_page import banner, calibration, topics
from evalpipe.report.first_page.line import SummaryLine
from evalpipe.report.sections.failures import places
from evalpipe.report.sections.quality import labellers
from evalpipe.report.sections.record import picked
from evalpipe.report.view import View

# Each yields nothing where it has nothing to say.
LINES: list[Callable[[View], Iterable[SummaryLine]]] = [
    banner.unmet_gates,
    topics.unmet_constraints,
    topics.direction,
    calibration.prevalence,
    calibration.recalibrated,
    topics.errors,
    labellers.labeller_lines,
    topics.groups,
    topics.fairness,
    topics.calibration,
    topics.grades,
    places.new_level_lines,
    picked.picked_lines,
    topics.changes,
    topics.alternatives,
    topics.left_out,
]
