"""The stages, wired. A stage's parameters name the stages, or the run's inputs, that it needs."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from evalpipe.checks.candidates.comparisons import check_primary
from evalpipe.checks.catalogue import check_data, check_fail_on, check_predictions
from evalpipe.checks.check import Checked, combine, gather
from evalpipe.checks.conclusions import with_conclusions
from evalpipe.checks.diagnosis.outcomes import outcomes_of
from evalpipe.checks.levels.slices import check_slice_metrics, references
from evalpipe.checks.rows import leakage as leaks
from evalpipe.checks.summary import with_checks
from evalpipe.config.loading import Loaded
from evalpipe.config.schema import Config
from evalpipe.data.passes import find_levels
from evalpipe.data.prepare.classes.naming import with_class_names
from evalpipe.data.splits import Splits, make_splits
from evalpipe.data.tables import Dataset, Predictions
from evalpipe.errors import InputError, NoLabels, Problem
from evalpipe.graph import Graph
from evalpipe.measure import crosscheck
from evalpipe.measure.evaluate import Evaluation
from evalpipe.metrics import Catalogue
from evalpipe.models.checks import any_needs_tidy_features, check_against_data, check_models
from evalpipe.models.predict import predict
from evalpipe.monitoring.samples import is_watching
from evalpipe.monitoring.watch import UNWATCHED, Watched
from evalpipe.report.formats.html import check_report
from evalpipe.results.document import Document
from evalpipe.results.figures import CrossCheck, MajorityBaseline
from evalpipe.running import Options as Options
from evalpipe.running import as_document, load_rows, scrubbed, watch_rows
from evalpipe.verdict.gates.judging import check_gates, judge_gates
from evalpipe.verdict.history.past_runs import with_history
from evalpipe.verdict.status import with_verdict
from evalpipe.workers import Workers, open_workers

GRAPH = Graph()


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
            if isinstance(error, NoLabels) and not problems:
                raise
            problems.extend(error.problems)

    tidies = True
    with collecting():
        check_models(config, options.trust, options.estimators)
        tidies = any_needs_tidy_features(config, options.estimators)
    with collecting():
        check_report(config)
    with collecting():
        check_fail_on(config)
    with collecting():
        identify = bool(options.identify or config.diagnose or config.report.examples)
        loaded = load_rows(config, options, workers, identify=identify, tidies=tidies)
        references(config, loaded.slicings)
        task = with_class_names(config, loaded).task
        check_gates(config.gates, Catalogue(config.metrics), task)
        check_slice_metrics(config, task)
        check_primary(config, task)
    if problems:
        raise InputError(problems)
    return loaded


@GRAPH.stage
def splits(config: Config, dataset: Dataset) -> Splits | None:
    """Split the rows."""
    return make_splits(config, dataset)


@GRAPH.stage
def leakage(config: Config, dataset: Dataset, splits: Splits | None) -> Checked:
    """Look for leaks."""
    return leaks.CHECK(leaks.BeforeTraining(dataset.summary, splits, config.seed))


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
def analyses(statistics: Evaluation) -> Checked:
    """Run the analyses that apply."""
    return check_predictions(statistics)


@GRAPH.stage
def cross_check(statistics: Evaluation) -> CrossCheck:
    """Check the figures against scikit-learn."""
    return crosscheck.cross_check(statistics)


@GRAPH.stage
def watching(
    config: Config, options: Options, workers: Workers, dataset: Dataset, statistics: Evaluation
) -> Watched:
    """Compare the latest rows with the reference."""
    if not is_watching(config):
        return UNWATCHED
    judged = replace(statistics.predictions, dataset=dataset)
    return watch_rows(config, options, workers, judged, statistics.statistics.thresholds)


@GRAPH.stage
def findings(
    loaded: Loaded,
    dataset: Dataset,
    leakage: Checked,
    analyses: Checked,
    watching: Watched = UNWATCHED,
) -> Checked:
    """Gather the findings."""
    checked = combine([leakage, analyses, watching.lists, check_data(loaded.config, dataset)])
    found = [scrubbed(loaded, finding, "message", "advice") for finding in checked.findings]
    return checked.model_copy(update={"findings": found})


@GRAPH.stage
def document(
    loaded: Loaded,
    options: Options,
    predictions: Predictions,
    statistics: Evaluation,
    cross_check: CrossCheck,
    findings: Checked,
    watching: Watched = UNWATCHED,
) -> Document:
    """Gather the results."""
    fields = gather([statistics.statistics, findings])
    fields |= {"cross_check": cross_check, "primary": statistics.primary}
    return as_document(loaded, options, predictions, watching, fields)


@GRAPH.stage
def history(options: Options, document: Document) -> Document:
    """Compare with earlier runs."""
    earlier = options.past(document) if callable(options.past) else options.past
    return with_history(
        document, earlier, options.baseline, options.history_notes, options.read_whole
    )


@GRAPH.stage
def results(
    config: Config,
    predictions: Predictions,
    history: Document,
    statistics: Evaluation | None = None,
) -> Finished:
    """Judge the gates."""
    if statistics:
        predictions = replace(predictions, outcomes=outcomes_of(statistics), shuffled={})
    judged = with_conclusions(with_checks(judge_gates(config.gates, history)))
    return Finished(with_verdict(config.fail_on, judged), predictions)


def describe(stage: str, config: Config) -> str | None:
    """What a stage does under this config; None if it has nothing to do."""
    models = config.models.values()
    trains = any(model.estimator for model in models)
    needed = {
        "splits": trains,
        "leakage": trains,
        "watching": is_watching(config),
        "results": config.gates,
    }
    if not needed.get(stage, True):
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
    return with_class_names(loaded.config, checked) if checked.summary.rows else checked


def run_up_to(target: str, loaded: Loaded, options: Options) -> tuple[Any, dict[str, float]]:
    """A stage's output, and the seconds of each stage that ran."""

    def announce(stage: str) -> None:
        if doing := describe(stage, loaded.config):
            options.on_stage(doing)

    inputs = {"loaded": loaded, "config": loaded.config, "options": options}
    try:
        with open_workers(options.jobs, options.scheduler, options.on_progress) as workers:
            try:
                return GRAPH.run(target, inputs | {"workers": workers}, announce)
            except NoLabels as error:
                finished = _without_labels(loaded, options, workers, error)
                return finished if target == "results" else finished.predictions.dataset, {}
    except InputError as error:
        raise loaded.locate(error) from None


def levels(loaded: Loaded, options: Options) -> list[tuple[Loaded, Options]]:
    """Each report that a config asks for: one, or one for each level of `for_each`."""
    if not loaded.config.for_each:
        return [(loaded, options)]
    try:
        found = find_levels(loaded.config, options.frame)
        reports = [(loaded.for_level(each.name), replace(options, only=each)) for each in found]
        taken: dict[str, str] = {}
        for each, (own, _) in zip(found, reports, strict=True):
            if (other := taken.setdefault(own.name.casefold(), each.name)) != each.name:
                message = f"{other!r} and {each.name!r} would both be named {own.name}. Rename one."
                raise InputError(message, ("for_each",))
    except InputError as error:
        raise loaded.locate(error) from None
    return reports


def _without_labels(
    loaded: Loaded, options: Options, workers: Workers, error: NoLabels
) -> Finished:
    """A run that can only watch. `error` stands if the config does not allow for that."""
    config = loaded.config
    if config.trains or not (config.samples or not config.dataset.target):
        raise error
    try:
        watched = watch_rows(config, options, workers, None, [])
    except NoLabels:
        raise error from None
    assert watched.rows
    data = with_class_names(config, watched.rows.dataset)
    check_gates(config.gates, Catalogue(config.metrics), data.task)
    target = config.dataset.target or ""
    blank = {"target": target if isinstance(target, str) else ", ".join(target), "dropped": 0}
    notes = [note for note in data.summary.notes if not note.startswith("No row ")]
    data = replace(data, summary=data.summary.model_copy(update=blank | {"notes": notes}))
    rows, counts = replace(watched.rows, dataset=data), [0] * len(data.summary.classes)
    checked = findings(loaded, data, leakage(config, data, None), check_predictions(None), watched)
    fields = gather([checked, Checked(thresholds=watched.thresholds)])
    fields["majority"] = MajorityBaseline(class_counts=counts, class_="", accuracy=0)
    compared = history(options, as_document(loaded, options, rows, watched, fields))
    finished: Finished = results(config, rows, compared)
    return finished
