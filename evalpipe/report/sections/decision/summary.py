"""The section that holds the first page."""

from evalpipe.report.first_page.overview import overview
from evalpipe.report.parts import Section
from evalpipe.report.view import View


def summary(view: View) -> Section:
    """The recommendation or the main figures, the verdict, and a line on all else that matters."""
    return Section("Summary", "", [overview(view)])
