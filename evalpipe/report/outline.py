"""The report's sections, under the questions that a reviewer asks, in the order of asking."""

from collections.abc import Callable

from evalpipe.report.parts import Section
from evalpipe.report.sections.change import monitoring, trends
from evalpipe.report.sections.cutoffs import answering, benefit, resampling, thresholds
from evalpipe.report.sections.decision import comparison, findings, gates, summary
from evalpipe.report.sections.failures import diagnosis, groups, places, slices
from evalpipe.report.sections.quality import (
    calibration,
    curves,
    errors,
    labellers,
    metrics,
    recalibration,
)
from evalpipe.report.sections.record import data, formulas, record
from evalpipe.report.view import View

# A function's name is its section's id. One that has nothing to say returns None.
_OUTLINE: dict[str, list[Callable[[View], Section | None]]] = {
    "Do we ship it?": [
        summary.summary,
        gates.gates,
        findings.findings,
        errors.errors,
        comparison.comparison,
    ],
    "What has changed?": [
        trends.history,
        monitoring.samples,
        monitoring.drift,
        monitoring.expected,
        trends.periods,
    ],
    "How good is it?": [
        metrics.metrics,
        curves.curves,
        calibration.calibration,
        recalibration.recalibration,
        groups.grades,
        labellers.judge,
        labellers.raters,
    ],
    "At which cutoff?": [
        thresholds.thresholds,
        answering.answering,
        benefit.benefit,
        resampling.resampling,
    ],
    "Where does it fail?": [
        places.pooled,
        slices.slices,
        diagnosis.segments,
        groups.fairness,
        diagnosis.importance,
        diagnosis.labels,
        diagnosis.examples,
    ],
    "How was it made?": [
        data.data,
        formulas.formulas,
        formulas.guidance,
        record.methods,
        record.provenance,
    ],
}
SECTIONS = {each.__name__: each for own in _OUTLINE.values() for each in own}
QUESTIONS = {each.__name__: question for question, own in _OUTLINE.items() for each in own}
_WITHOUT_LABELS = (
    "summary",
    "gates",
    "findings",
    "samples",
    "drift",
    "expected",
    "recalibration",
    "provenance",
)


def built(name: str, view: View) -> Section | None:
    """A built-in section; None if it has nothing to say, or needs labels that no row has."""
    return SECTIONS[name](view) if view.document.has_labels or name in _WITHOUT_LABELS else None
