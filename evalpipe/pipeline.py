"""The stages, wired. A stage's parameters name the stages, or the run's inputs, that it needs."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import TypeVar

import polars as pl

from evalpipe.analyses.leakage import leakage_findings
from evalpipe.config.loading import Loaded
from evalpipe.config.schema import Config
from evalpipe.data.loading import load_dataset
from evalpipe.data.prepare.naming import with_class_names
from evalpipe.data.splits import Splits, make_splits
from evalpipe.data.tables import Dataset, Predictions
from evalpipe.errors import InputError, Problem
from evalpipe.evaluation import crosscheck
from evalpipe.evaluation.evaluate import Assessment, evaluate
from evalpipe.evaluation.findings import statistical_findings
from evalpipe.graph import Graph
from evalpipe.provenance import describe_run
from evalpipe.report.formats.html import check_report
from evalpipe.results.document import CrossCheck, Document, Finding, PastRun, Record
from evalpipe.training.checks import check_models
from evalpipe.training.predict import Cache, predict
from evalpipe.training.trust import Trust
from evalpipe.verdict.gates import check_gates, judge_gates
from evalpipe.verdict.history import compare_with_history
from evalpipe.workers import OnProgress, Serial, Workers, open_workers

GRAPH = Graph()

_SEVERITIES = ("critical", "warning", "info")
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
    history_notes: list[str] = field(default_factory=list)
    baseline: Document | PastRun | None = None
    identify: bool = False  # keep each row's position and join key, for an export
    frame: pl.DataFrame | None = None
    estimators: Mapping[str, object] = field(default_factory=dict)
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

    with collecting():
        check_models(config, options.trust, options.estimators)
    with collecting():
        check_report(config)
    with collecting():
        loaded = load_dataset(
            config,
            as_of=options.as_of,
            streaming=options.streaming or options.scheduler is not None,
            workers=workers,
            frame=options.frame,
            identify=options.identify,
        )
        check_gates(config, with_class_names(config, loaded))
    if problems:
        raise InputError(problems)
    return loaded


@GRAPH.stage
def splits(config: Config, dataset: Dataset) -> Splits | None:
    """Split the rows."""
    return make_splits(config, dataset)


@GRAPH.stage
def leakage(config: Config, dataset: Dataset, splits: Splits | None) -> list[Finding]:
    """Look for leaks."""
    return leakage_findings(config, dataset, splits)


@GRAPH.stage
def predictions(
    config: Config, options: Options, workers: Workers, dataset: Dataset, splits: Splits | None
) -> Predictions:
    """Resample, train and score."""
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
) -> Assessment:
    """Compute metrics, intervals and comparisons."""
    held_here = options.scheduler and not predictions.dataset.streaming
    return evaluate(config, predictions, Serial() if held_here else workers)


@GRAPH.stage
def cross_check(config: Config, predictions: Predictions, statistics: Assessment) -> CrossCheck:
    """Check the figures against scikit-learn."""
    return crosscheck.cross_check(config, predictions, statistics)


@GRAPH.stage
def findings(
    predictions: Predictions, leakage: list[Finding], statistics: Assessment
) -> list[Finding]:
    """Judge whether the evaluation is sound."""
    found = [*leakage, *statistical_findings(statistics)]
    return [*found, *predictions.dataset.findings, *predictions.findings]


@GRAPH.stage
def document(
    loaded: Loaded,
    options: Options,
    predictions: Predictions,
    statistics: Assessment,
    cross_check: CrossCheck,
    findings: list[Finding],
) -> Document:
    """Gather the results."""
    config, stored = loaded.config, loaded.stored
    return Document(
        **dict(statistics.evaluation),
        name=loaded.name,
        # From the stored config, in which no environment variable is expanded.
        title=stored["title"] or loaded.name,
        description=stored["description"],
        card=stored["card"],
        run=describe_run(loaded, predictions.dataset, options.as_of),
        config=stored,
        seed=config.seed,
        confidence=config.intervals.confidence,
        dataset=_scrubbed(loaded, predictions.dataset.summary, "source", "notes"),
        split=predictions.split and _scrubbed(loaded, predictions.split, "description"),
        candidates=[
            _scrubbed(loaded, c, "description", "notes", "chosen_params")
            for c in predictions.candidates
        ],
        cross_check=cross_check,
        findings=[_scrubbed(loaded, finding, "message", "advice") for finding in findings],
    )


@GRAPH.stage
def history(options: Options, document: Document) -> Document:
    """Compare with earlier runs."""
    past, found = compare_with_history(
        document, options.past, options.baseline, options.history_notes
    )
    ranked = sorted([*document.findings, *found], key=lambda f: _SEVERITIES.index(f.severity))
    return document.model_copy(update={"history": past, "findings": ranked})


@GRAPH.stage
def results(config: Config, predictions: Predictions, history: Document) -> Finished:
    """Judge the gates."""
    gates, verdict = judge_gates(config, history)
    return Finished(history.model_copy(update={"gates": gates, "verdict": verdict}), predictions)


def run(loaded: Loaded, options: Options) -> Finished:
    """Every stage. Nothing is written but the fit cache."""
    with _inputs(loaded, options) as inputs:
        outcome, seconds = GRAPH.run("results", inputs, options.on_stage)
    assert isinstance(outcome, Finished)
    outcome.document.run.durations.update({stage: round(s, 3) for stage, s in seconds.items()})
    return outcome


def validate(loaded: Loaded, options: Options) -> Dataset:
    """The stages that come before any training."""
    with _inputs(loaded, options) as inputs:
        checked: Dataset = GRAPH.run("dataset", inputs, options.on_stage)[0]
        splits(loaded.config, checked)
    return with_class_names(loaded.config, checked)


@contextmanager
def _inputs(loaded: Loaded, options: Options) -> Iterator[dict[str, object]]:
    try:
        with open_workers(options.jobs, options.scheduler, options.on_progress) as workers:
            yield {
                "loaded": loaded,
                "config": loaded.config,
                "options": options,
                "workers": workers,
            }
    except InputError as error:
        raise loaded.locate(error) from None


def _scrubbed(loaded: Loaded, record: _Described, *fields: str) -> _Described:
    """The record with no secret in any text that these fields hold."""

    def clean(value: object) -> object:
        if isinstance(value, list):
            return [clean(item) for item in value]
        if isinstance(value, dict):
            return {key: clean(item) for key, item in value.items()}
        return loaded.scrub(value) if isinstance(value, str) else value

    return record.model_copy(update={name: clean(getattr(record, name)) for name in fields})
