"""What the first page says of a stated prevalence, and of recalibrated models."""

from collections.abc import Iterable, Iterator

from evalpipe import numbers
from evalpipe.report.first_page.line import SummaryLine
from evalpipe.report.view import View, joined


def sampled_alike(view: View, slices: Iterable[str]) -> str:
    """Under a stated prevalence, says what the figures of these slices' levels assume."""
    names = list(slices)
    if view.document.dataset.prevalence is None or not names:
        return ""
    return (
        f"Precision and calibration by {numbers.listed(names)} hold only if each class was sampled "
        "at the same rate in every level."
    )


def fitted_at_the_same_places(view: View) -> str:
    """Says that a map's gain was not tried at a new place, unless places are held out as groups."""
    pooled = dict.fromkeys(each.slice for each in view.document.pooled)
    if not (names := [name for name in pooled if name != view.document.dataset.group]):
        return ""
    return f"Any gain is for the places that fitted the map, and may not hold at a new {names[0]}."


def prevalence(view: View) -> Iterator[SummaryLine]:
    """Says that every figure rests on the config's prevalence, and what the rows' own is."""
    stated, counts = view.document.dataset.prevalence, view.document.majority.class_counts
    if stated is not None and any(counts):
        sampled = numbers.percent(counts[view.classes.index(view.positive)] / sum(counts))
        said = (
            f"The figures are for use where {stated * 100:.4g}% of cases are “{view.positive}”, as "
            f"the config states. In the data {sampled} are, so every rate here is weighted to "
            f"{stated * 100:.4g}%. "
            "If that share is wrong, so are precision and calibration."
        )
        by_level = sampled_alike(view, (each.name for each in view.document.slices))
        yield SummaryLine("Prevalence", joined(said, by_level), "data")


def recalibrated(view: View) -> Iterator[SummaryLine]:
    """Says that a recalibrated model's figures are not those of the model as it stands."""
    if models := list(dict.fromkeys(each.model for each in view.document.recalibrations)):
        doubts = [each.note for each in view.document.recalibration_gains if each.note]
        doubt = " The map suits only a population with the prevalence of these figures."
        said = (
            f"The figures of {numbers.listed(models)} are after recalibration, and hold only if "
            f"the map in this report is deployed too.{doubt if doubts else ''}"
        )
        elsewhere = fitted_at_the_same_places(view)
        yield SummaryLine("Recalibrated", joined(said, elsewhere), "recalibration")
