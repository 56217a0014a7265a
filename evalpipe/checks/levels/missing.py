"""Levels of a slice that should have been evaluated, and were not."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

from evalpipe import numbers
from evalpipe.checks.check import Code, Result
from evalpipe.data.parsing.vocabulary import find
from evalpipe.data.tables import Slicing
from evalpipe.measure.evaluate import Evaluation
from evalpipe.results.judgement import Finding
from evalpipe.results.levels import SliceSummary, UnlabelledLevel

LEVEL_ABSENT = Code("missing-level", "a level of a slice that has no rows, or has lost its labels")


def absences(evaluation: Evaluation, slicing: Slicing, rows: Sequence[int]) -> dict[str, Any]:
    """The fields `missing` and `unlabelled` of a slice's summary. `rows` are those evaluated."""
    config, left_out = evaluation.config, evaluation.predictions.dataset.left_out
    order = next(each.order for each in config.sliced.values() if each.name == slicing.name)
    present = [level for level, count in zip(slicing.levels, rows, strict=True) if count]
    # In a crossed slice, `order` lists the levels of its columns.
    parts = {*present, *(part for level in present for part in level.split(" × "))}
    missing = [find(name, slicing.levels) or name for name in order or () if not find(name, parts)]
    counts = {} if config.dataset.dropped else left_out.by_level.get(slicing.name, {})
    unlabelled = [
        UnlabelledLevel(level=level, rows=without, labelled=labelled)
        for level, (without, labelled) in counts.items()
        if without > labelled and not (left_out.is_weighted_sample and labelled)
    ]
    # Where most rows lack a label, `rows-dropped` says so once for all the levels.
    if sum(x for x, _ in counts.values()) > sum(x for _, x in counts.values()):
        unlabelled = [each for each in unlabelled if not each.labelled]
    return {"missing": missing, "unlabelled": unlabelled}


def missing_levels(summaries: Sequence[SliceSummary]) -> Iterator[Result]:
    """One finding for each slice that lacks a level."""
    lacking = [each for each in summaries if each.missing or each.unlabelled]
    for summary in lacking:
        said = [each.in_words(summary.name) for each in summary.unlabelled[:3]]
        if names := numbers.listed([f"“{name}”" for name in summary.missing], conjunction="or"):
            said.insert(0, f"No evaluated row has the level {names} of “{summary.name}”.")
        yield LEVEL_ABSENT.raised(
            severity="warning",
            message=" ".join(said),
            advice="Find out why those rows or labels did not arrive. Until they do, a gate on "
            "this slice cannot pass. If a level is gone for good, take it out of `order`, or leave "
            "its rows out with `dataset.where`.",
        )
    if not lacking:
        yield LEVEL_ABSENT.clear()


def missing_report(
    column: str, level: str, is_in_data: bool, last_date: str | None, newest: datetime | None
) -> Finding:
    """The finding for a level of `for_each` that has no rows to evaluate."""
    which = "No row in the window" if is_in_data else "No row"
    since = f" The last run that had any is of {last_date[:10]}." if last_date else ""
    if newest:
        since = f" Its newest row is of {newest.date()}."
    return LEVEL_ABSENT.raised(
        severity="critical",
        message=f"{which} has “{level}” in “{column}”, so nothing was measured.{since}",
        advice="Find out why its rows did not arrive. If it is gone for good, leave it out with "
        f"`dataset.where: {column} != '{level}'`, and delete its page.",
    )


def withheld_report(size: str) -> Finding:
    """The finding for a level of `for_each` that may show only its size, which `size` words."""
    return LEVEL_ABSENT.raised(
        severity="warning",
        message=size,
        advice="Merge this level with another in the data, or leave it out with `dataset.where`.",
    )
