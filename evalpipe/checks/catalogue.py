"""Every check, by what it is given. Within a severity, findings keep this order."""

from evalpipe.checks import monitoring_codes, unused_keys
from evalpipe.checks.candidates import (
    best_of_many,
    comparisons,
    flips,
    overfit,
    same_volume,
    skill,
    swaps,
)
from evalpipe.checks.check import Check, Checked, Code, Unmet, combine
from evalpipe.checks.diagnosis import examples, importance, labels, segments
from evalpipe.checks.levels import grades, periods, slices
from evalpipe.checks.rows import (
    balance,
    dropped,
    labellers,
    leakage,
    model_files,
    picked,
    sample_size,
    sampling_design,
    selective_labels,
    staleness,
    undeclared_text,
    unknown_labels,
    unknown_levels,
    unpredicted,
)
from evalpipe.checks.scores import (
    answering,
    benefit,
    calibration,
    confidence,
    curves,
    like_labels,
    recalibration,
    resampling,
)
from evalpipe.config.problems import unknown_name
from evalpipe.config.schema import Config
from evalpipe.data.tables import Dataset
from evalpipe.errors import InputError, Problem
from evalpipe.measure.evaluate import Evaluation
from evalpipe.results.judgement import SEVERITIES

OF_PREDICTIONS: list[Check[Evaluation]] = [
    selective_labels.CHECK,
    unpredicted.CHECK,
    unknown_levels.CHECK,
    unknown_labels.CHECK,
    undeclared_text.CHECK,
    comparisons.CHECK,
    swaps.CHECK,
    same_volume.CHECK,
    flips.CHECK,
    curves.CHECK,
    benefit.CHECK,
    confidence.CHECK,
    like_labels.CHECK,
    skill.CHECK,
    best_of_many.CHECK,
    sample_size.CHECK,
    picked.CHECK,
    slices.CHECK,
    periods.CHECK,
    grades.CHECK,
    segments.CHECK,
    importance.CHECK,
    labels.CHECK,
    examples.CHECK,
    calibration.CHECK,
    recalibration.CHECK,
    answering.CHECK,
    resampling.CHECK,
    overfit.CHECK,
    balance.CHECK,
    labellers.CHECK,
]
OF_DATA: list[Check[tuple[Config, Dataset]]] = [
    staleness.CHECK,
    sampling_design.CHECK,
    dropped.CHECK,
    model_files.CHECK,
    unused_keys.CHECK,
]
NO_LABELS = Unmet("labels", "No row has a label.")

CODES: list[Code] = [
    *leakage.CHECK.codes,
    *(code for check in OF_PREDICTIONS for code in check.codes),
    *(code for check in OF_DATA for code in check.codes),
    *monitoring_codes.CODES,
]


def check_data(config: Config, dataset: Dataset) -> Checked:
    """Run the checks that need no model's output."""
    return combine(check((config, dataset)) for check in OF_DATA)


def check_predictions(evaluation: Evaluation | None) -> Checked:
    """Run the checks of the labelled rows. With no such row, each reports that it was skipped."""
    if evaluation is None:
        return combine(check.skip(NO_LABELS) for check in OF_PREDICTIONS)
    return combine(check(evaluation) for check in OF_PREDICTIONS)


def check_codes(config: Config) -> None:
    """Refuse a finding's code that does not exist, in `fail_on` or in a waiver."""
    codes = [code.name for code in CODES]
    problems: list[Problem] = []
    for at, name in enumerate(config.fail_on):
        known = [*SEVERITIES, *codes]
        problems += unknown_name(name, known, "finding or severity", ("fail_on", at))
    for at, waiver in enumerate(config.waivers):
        problems += unknown_name(waiver.finding, codes, "finding", ("waivers", at, "finding"))
    if problems:
        raise InputError(problems)


_MEANINGS = {code.name: code.looks_for for code in CODES}


def meaning_of(code: str) -> str:
    """What a code's check looks for. A code that another release wrote stands for itself."""
    return _MEANINGS.get(code, code)


def with_meaning(code: str) -> str:
    """A finding's meaning, with the code by which a config or a waiver knows it."""
    return f"“{meaning_of(code)}” ({code})"
