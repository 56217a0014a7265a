"""The report's sections, in the order in which a reviewer asks for them."""

from collections.abc import Callable

from evalpipe.report.parts import Section
from evalpipe.report.sections import (
    answering,
    benefit,
    calibration,
    comparison,
    curves,
    data,
    diagnosis,
    errors,
    formulas,
    groups,
    metrics,
    monitoring,
    record,
    resampling,
    slices,
    summary,
    thresholds,
    trends,
)
from evalpipe.report.view import View

# A section that has nothing to say returns None, and is left out.
SECTIONS: dict[str, Callable[[View], Section | None]] = {
    "summary": summary.summary,
    "gates": summary.gates,
    "findings": summary.findings,
    "samples": monitoring.samples,
    "drift": monitoring.drift,
    "expected": monitoring.expected,
    "data": data.data,
    "errors": errors.errors,
    "metrics": metrics.metrics,
    "comparison": comparison.comparison,
    "curves": curves.curves,
    "thresholds": thresholds.thresholds,
    "answering": answering.answering,
    "calibration": calibration.calibration,
    "resampling": resampling.resampling,
    "benefit": benefit.benefit,
    "slices": slices.slices,
    "fairness": groups.fairness,
    "grades": groups.grades,
    "segments": diagnosis.segments,
    "importance": diagnosis.importance,
    "labels": diagnosis.labels,
    "examples": diagnosis.examples,
    "periods": trends.periods,
    "history": trends.history,
    "formulas": formulas.formulas,
    "guidance": formulas.guidance,
    "methods": record.methods,
    "provenance": record.provenance,
}
WITHOUT_LABELS = ("summary", "gates", "findings", "samples", "drift", "expected", "provenance")
