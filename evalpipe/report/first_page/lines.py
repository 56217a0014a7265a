"""The lines of the first page, in their order."""

from collections.abc import Callable, Iterable

from evalpipe.report.first_page.line import SummaryLine
from evalpipe.report.sections.failures import places
from evalpipe.report.view import View

# Each yields nothing where it has nothing to say.
LINES: list[Callable[[View], Iterable[SummaryLine]]] = [places.new_level_lines]
