"""Runs the stages for a config: all of them, or those that need no training, for each report."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from evalpipe.assembly import without_rows
from evalpipe.checks.levels.missing import missing_report, withheld_report
from evalpipe.checks.rows.staleness import why_empty
from evalpipe.config.loading import Loaded
from evalpipe.data.levels import find_levels
from evalpipe.data.prepare.classes.naming import with_class_names
from evalpipe.data.tables import Dataset, Predictions
from evalpipe.data.windows import EmptyWindow
from evalpipe.errors import FewRows, InputError, NoRows
from evalpipe.models.checks import check_against_data
from evalpipe.options import Options as Options
from evalpipe.results.document import Document
from evalpipe.results.judgement import Finding
from evalpipe.stages import GRAPH, Finished, describe, splits
from evalpipe.verdict.history.levels import expected_levels
from evalpipe.verdict.history.timeline import Timeline
from evalpipe.workers import open_workers


def run(loaded: Loaded, options: Options) -> Finished:
    """Every stage. Nothing is written but the fit cache."""
    outcome, seconds = run_up_to("results", loaded, options)
    assert isinstance(outcome, Finished)
    outcome.document.run.durations.update({stage: round(s, 3) for stage, s in seconds.items()})
    return outcome


def validate(loaded: Loaded, options: Options) -> Dataset:
    """Every check that needs no training."""
    config, rows = loaded.config, run_up_to("dataset", loaded, options)[0]
    if rows.own is None:
        unlabelled: Predictions = run_up_to("reported", loaded, options)[0]
        return unlabelled.dataset
    try:
        divided = splits(config, rows)
        check_against_data(config, rows.own, divided, options.trust, options.estimators)
    except InputError as error:
        raise loaded.locate(error) from None
    return with_class_names(config.dataset, rows.own)


def run_up_to(target: str, loaded: Loaded, options: Options) -> tuple[Any, dict[str, float]]:
    """A stage's output, and the seconds of each stage that ran."""

    def announce(stage: str) -> None:
        if doing := describe(stage, loaded.config):
            options.on_stage(doing)

    options = replace(options, as_of=options.as_of or loaded.config.as_of)
    inputs = {"loaded": loaded, "config": loaded.config, "options": options}
    try:
        with open_workers(options.jobs, options.scheduler, options.on_progress) as workers:
            return GRAPH.run(target, inputs | {"workers": workers}, announce)
    except InputError as error:
        if target == "results" and (finding := _absence(error, options)):
            return Finished(without_rows(loaded, options, finding), None), {}
        raise loaded.locate(error) from None


def levels(
    loaded: Loaded, options: Options, reported: Mapping[str, Sequence[Document]] | None = None
) -> list[tuple[Loaded, Options]]:
    """Each report that a config asks for: one, or one for each level of `for_each`.

    `reported` holds each level's earlier runs. Such a level keeps its name however the data now
    spells it, and has a report even if the data lacks it.
    """
    if not loaded.config.for_each:
        return [(loaded, options)]
    try:
        known = reported or {}
        found = find_levels(
            loaded.config, options.frame, known, expected_levels(loaded.stored, known)
        )
        reports = [(loaded.for_level(each.name), replace(options, only=each)) for each in found]
        taken: dict[str, str] = {}
        for each, (own, _) in zip(found, reports, strict=True):
            if (other := taken.setdefault(own.name.casefold(), each.name)) != each.name:
                message = f"{other!r} and {each.name!r} would both be named {own.name}. Rename one."
                raise InputError(message, ("for_each",))
    except InputError as error:
        raise loaded.locate(error) from None
    return reports


def _absence(error: InputError, options: Options) -> Finding | None:
    """Why there is nothing to measure, where that is news about the data and no mistake."""
    if not (isinstance(error, NoRows) and (level := options.only)):
        return why_empty(error.arrivals, error.span) if isinstance(error, EmptyWindow) else None
    if isinstance(error, FewRows):
        return withheld_report(error.problems[0].message)
    past = options.past.counted() if isinstance(options.past, Timeline) else []
    last = next((run.date for run in past if run.has_rows), None)
    newest = error.arrivals.newest if isinstance(error, EmptyWindow) else None
    return missing_report(level.column, level.name, bool(level.spellings), last, newest)
