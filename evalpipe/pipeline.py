"""The stages, wired. A stage's parameters name the stages, or the run's inputs, that it needs."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, TypeVar

import polars as pl

from evalpipe.analyses.analysis import Analysed, gather
from evalpipe.analyses.catalogue import ANALYSES
from evalpipe.analyses.comparisons import check_primary
from evalpipe.analyses.levels.slices import check_slice_metrics
from evalpipe.analyses.rows import leakage as leaks
from evalpipe.analyses.unused_keys import unused_keys
from evalpipe.config.codes import SEVERITIES
from evalpipe.config.loading import Loaded
from evalpipe.config.schema import Config
from evalpipe.data.loading import load_dataset
from evalpipe.data.prepare.classes.naming import with_class_names
from evalpipe.data.splits import Splits, make_splits
from evalpipe.data.tables import Dataset, Predictions
from evalpipe.errors import InputError, Problem
from evalpipe.evaluation import crosscheck
from evalpipe.evaluation.evaluate import Evaluation
from evalpipe.graph import Graph
from evalpipe.metrics import Catalogue
from evalpipe.provenance import describe_run
from evalpipe.report.formats.html import check_report
from evalpipe.results.document import Document
from evalpipe.results.figures import CrossCheck
from evalpipe.results.judgement import Finding, PastRun
from evalpipe.results.record import Record
from evalpipe.training.cache import Cache
from evalpipe.training.checks import any_needs_tidy_features, check_against_data, check_models
from evalpipe.training.predict import predict
from evalpipe.training.trust import Trust
from evalpipe.verdict.checks import with_checks
from evalpipe.verdict.gates import check_gates, judge_gates
from evalpipe.verdict.history import ReadWhole, compare_with_history
from evalpipe.workers import OnProgress, Workers, open_workers

GRAPH = Graph()

_Described = TypeVar("_Described", bound=Record)


@dataclass(frozen=True)
class Options:
    """How to run: all that is not in the config."""

    jobs: int | None = None
    scheduler: str | None = None
    streaming: bool = False
    as_of: datetime | None = None
    trust_pickle: bool = False
    trust_types: tuple[str, ...] = ()
    cache: Cache | None = None
    past: Iterable[Document] = ()  # newest first
    read_whole: ReadWhole = lambda run: run  # if they are outlines
    history_notes: list[str] = field(default_factory=list)
    baseline: Document | PastRun | None = None
    identify: bool = False  # keep each row's position and join key, for an export
    frame: pl.DataFrame | None = None
    given: Any = None  # the frame as the caller had it
    estimators: Mapping[str, object] = field(default_factory=dict)  # fitted or not, by model
    on_stage: Callable[[str], None] = lambda summary: None
    on_progress: OnProgress | None = None

    @property
    def trust(self) -> Trust:
        return Trust(self.trust_pickle, self.trust_types)


@dataclass(frozen=True)
class Finished:
    document: Document
    predictions: Predictions


@GRAPH.stage
def dataset(config: Config, options: Options, workers: Workers) -> Dataset:
    """Check the config and load the data."""
    problems: list[Problem] = []

    @contextmanager
    def collecting() -> Iterator[None]:
        try:
            yield
        except InputError as error:
            problems.extend(error.problems)

    tidies = True
    with collecting():
        check_models(config, options.trust, options.estimators)
        tidies = any_needs_tidy_features(config, options.estimators)
    with collecting():
        check_report(config)
    with collecting():
        loaded = load_dataset(
            config,
            as_of=options.as_of,
            streaming=options.streaming or options.scheduler is not None,
            workers=workers,
            frame=options.frame,
            given=options.given,
            identify=options.identify,
            tidies=tidies,
        )
        task = with_class_names(config, loaded).task
        check_gates(config.gates, Catalogue(config.metrics), task)
        check_slice_metrics(config, task)
        check_primary(config, task)
    if problems:
        raise InputError(problems)
    return replace(loaded, findings=[*loaded.findings, *unused_keys(config, loaded)])


@GRAPH.stage
def splits(config: Config, dataset: Dataset) -> Splits | None:
    """Split the rows."""
    return make_splits(config, dataset)


@GRAPH.stage
def leakage(config: Config, dataset: Dataset, splits: Splits | None) -> Analysed:
    """Look for leaks."""
    return leaks.ANALYSIS(leaks.BeforeTraining(dataset.summary, splits, config.seed))


@GRAPH.stage
def predictions(
    config: Config, options: Options, workers: Workers, dataset: Dataset, splits: Splits | None
) -> Predictions:
    """Take the models' outputs from the data."""
    scored = predict(
        config,
        dataset,
        splits,
        workers=workers,
        cache=options.cache,
        trust=options.trust,
        estimators=options.estimators,
    )
    return replace(scored, dataset=with_class_names(config, scored.dataset))


@GRAPH.stage
def statistics(
    config: Config, options: Options, workers: Workers, predictions: Predictions
) -> Evaluation:
    """Compute metrics and their intervals."""
    held_here = options.scheduler and not predictions.dataset.streaming
    return Evaluation(config, predictions, Workers() if held_here else workers)


@GRAPH.stage
def analyses(statistics: Evaluation) -> Analysed:
    """Run the analyses that apply."""
    return Analysed(**gather(analysis(statistics) for analysis in ANALYSES))


@GRAPH.stage
def cross_check(statistics: Evaluation) -> CrossCheck:
    """Check the figures against scikit-learn."""
    return crosscheck.cross_check(statistics)


@GRAPH.stage
def findings(
    loaded: Loaded, predictions: Predictions, leakage: Analysed, analyses: Analysed
) -> list[Finding]:
    """Gather the findings."""
    found = [*leakage.findings, *analyses.findings, *predictions.dataset.findings]
    return [_scrubbed(loaded, finding, "message", "advice") for finding in found]


@GRAPH.stage
def document(
    loaded: Loaded,
    options: Options,
    predictions: Predictions,
    statistics: Evaluation,
    leakage: Analysed,
    analyses: Analysed,
    cross_check: CrossCheck,
    findings: list[Finding],
) -> Document:
    """Gather the results."""
    config, stored = loaded.config, loaded.stored
    return Document(
        **gather([statistics.statistics, leakage, analyses]) | {"findings": findings},
        name=loaded.name,
        # From the stored config, in which no environment variable is expanded.
        title=stored["title"] or loaded.name,
        description=stored["description"],
        card=stored["card"],
        run=describe_run(loaded, predictions, options.as_of),
        config=stored,
        seed=config.seed,
        confidence=config.intervals.confidence,
        dataset=_scrubbed(loaded, predictions.dataset.summary, "source", "notes"),
        split=predictions.split and _scrubbed(loaded, predictions.split, "description"),
        candidates=[
            _scrubbed(loaded, c, "description", "steps", "notes", "chosen_params")
            for c in predictions.candidates
        ],
        cross_check=cross_check,
        primary=statistics.primary,
        champion=config.champion or predictions.candidates[0].model,
    )


@GRAPH.stage
def history(options: Options, document: Document) -> Document:
    """Compare with earlier runs."""
    past, found = compare_with_history(
        document, options.past, options.baseline, options.history_notes, options.read_whole
    )
    ranked = sorted([*document.findings, *found], key=lambda f: SEVERITIES.index(f.severity))
    return document.model_copy(update={"history": past, "findings": ranked})


@GRAPH.stage
def results(config: Config, predictions: Predictions, history: Document) -> Finished:
    """Judge the gates."""
    return Finished(with_checks(config.fail_on, judge_gates(config.gates, history)), predictions)


def describe(stage: str, config: Config) -> str | None:
    """What a stage does under this config; None if it has nothing to do."""
    models = config.models.values()
    trains = any(model.estimator for model in models)
    if not {"splits": trains, "leakage": trains, "results": config.gates}.get(stage, True):
        return None
    steps = {
        "search": any(model.search for model in models),
        "resample": trains and any(each.method != "none" for each in config.resampling),
        "train": trains,
        "calibrate": any(model.calibrate for model in models),
        "load saved models": any(model.file for model in models),
    }
    if stage == "predictions" and any(steps.values()):
        return f"{', '.join(step for step in steps if steps[step])} and predict".capitalize()
    return GRAPH.summary(stage)


def run(loaded: Loaded, options: Options) -> Finished:
    """Every stage. Nothing is written but the fit cache."""
    outcome, seconds = run_up_to("results", loaded, options)
    assert isinstance(outcome, Finished)
    outcome.document.run.durations.update({stage: round(s, 3) for stage, s in seconds.items()})
    return outcome


def validate(loaded: Loaded, options: Options) -> Dataset:
    """Every check that needs no training."""
    checked: Dataset = run_up_to("dataset", loaded, options)[0]
    try:
        divided = splits(loaded.config, checked)
        check_against_data(loaded.config, checked, divided, options.trust, options.estimators)
    except InputError as error:
        raise loaded.locate(error) from None
    return with_class_names(loaded.config, checked)


def run_up_to(target: str, loaded: Loaded, options: Options) -> tuple[Any, dict[str, float]]:
    """A stage's output, and the seconds of each stage that ran."""

    def announce(stage: str) -> None:
        if doing := describe(stage, loaded.config):
            options.on_stage(doing)

    inputs = {"loaded": loaded, "config": loaded.config, "options": options}
    try:
        with open_workers(options.jobs, options.scheduler, options.on_progress) as workers:
            return GRAPH.run(target, inputs | {"workers": workers}, announce)
    except InputError as error:
        raise loaded.locate(error) from None


def _scrubbed(loaded: Loaded, record: _Described, *fields: str) -> _Described:
    """The record with no secret in any text that these fields hold."""

    def clean(value: object) -> object:
        if isinstance(value, list):
            return [clean(item) for item in value]
        if isinstance(value, Record):
            return _scrubbed(loaded, value, *type(value).model_fields)
        if isinstance(value, dict):
            return {key: clean(item) for key, item in value.items()}
        return loaded.scrub(value) if isinstance(value, str) else value

    return record.model_copy(update={name: clean(getattr(record, name)) for name in fields})
