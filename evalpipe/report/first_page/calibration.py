"""What the first page says of a stated prevalence, and of recalibrated models."""

from collections.abc import Iterator

from evalpipe import numbers
from evalpipe.report.first_page.line import SummaryLine
from evalpipe.report.view import View


def prevalence(view: View) -> Iterator[SummaryLine]:
    """Says that every figure rests on the config's prevalence, and what the rows' own is."""
    stated, counts = view.document.dataset.prevalence, view.document.majority.class_counts
    if stated is not None and sum(counts):
        sampled = numbers.percent(counts[view.classes.index(view.positive)] / sum(counts))
        yield SummaryLine(
            "Prevalence",
            f"The figures are for use where {stated * 100:.4g}% of cases are “{view.positive}”, as "
            f"the config states. In the evaluated rows {sampled} are, so they were weighted. "
            "If that share is wrong, so are precision and calibration.",
            "data",
        )


def recalibrated(view: View) -> Iterator[SummaryLine]:
    """Says that a recalibrated model's figures are not those of the model as it stands."""
    if models := list(dict.fromkeys(each.model for each in view.document.recalibrations)):
        doubts = [each.note for each in view.document.recalibration_gains if each.note]
        doubt = " The map suits only a population with the prevalence of these figures."
        yield SummaryLine(
            "Recalibrated",
            f"The figures of {numbers.listed(models)} are after recalibration, and hold only if "
            f"the map in this report is deployed too.{doubt if doubts else ''}",
            "recalibration",
        )
