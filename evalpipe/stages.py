"""The stages, wired. A stage's parameters name the stages, or the run's inputs, that it needs.

A run with no labels takes the same stages. Those that measure then give None.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from evalpipe.assembly import as_document, scrubbed
from evalpipe.checks.candidates.comparisons import check_primary
from evalpipe.checks.catalogue import NO_LABELS, check_codes, check_data, check_predictions
from evalpipe.checks.check import Checked, combine, gather
from evalpipe.checks.conclusions import with_conclusions
from evalpipe.checks.diagnosis.examples import with_leading_examples
from evalpipe.checks.diagnosis.outcomes import outcomes_of
from evalpipe.checks.drift.monitor import UNMONITORED, Monitored, monitor
from evalpipe.checks.drift.reference import FittedReference
from evalpipe.checks.levels.characteristics import characteristics
from evalpipe.checks.levels.pooling import with_pooled
from evalpipe.checks.levels.slices import check_slice_metrics, references
from evalpipe.checks.rows import leakage as leaks
from evalpipe.checks.summary import with_checks
from evalpipe.config.dataset import DatasetConfig
from evalpipe.config.loading import Loaded
from evalpipe.config.schema import Config
from evalpipe.data.prepare.classes.naming import with_class_names
from evalpipe.data.row_set import RowSet
from evalpipe.data.samples import (
    LabelledRows,
    in_sample,
    is_monitored,
    load_labelled,
    load_monitored,
)
from evalpipe.data.splits import Splits, make_splits
from evalpipe.data.tables import MonitoredRows, Predictions
from evalpipe.errors import InputError, NoRows, Problem, collecting
from evalpipe.graph import Graph
from evalpipe.measure.crosscheck import begin_cross_check
from evalpipe.measure.evaluate import Evaluation
from evalpipe.measure.samples import NO_SAMPLES, MeasuredSamples, measure_samples
from evalpipe.models.checks import any_is_preprocessed, check_models
from evalpipe.models.recalibration.crossfit import recalibrated
from evalpipe.options import Options
from evalpipe.report.formats.html import check_report
from evalpipe.results.document import Document
from evalpipe.results.figures import CrossCheck, MajorityBaseline
from evalpipe.results.levels import Characteristic
from evalpipe.results.lookup import headline_of
from evalpipe.results.statistics import Statistics
from evalpipe.verdict.gates.judging import check_gates, judge_gates
from evalpipe.verdict.history.past_runs import with_history
from evalpipe.verdict.history.timeline import Timeline
from evalpipe.verdict.status import with_verdict
from evalpipe.verdict.waivers import with_waivers
from evalpipe.workers import Workers

GRAPH = Graph()


@dataclass(frozen=True)
class Finished:
    """A run's results, and the rows behind them for an export."""

    document: Document
    predictions: Predictions | None  # None if no rows arrived


@GRAPH.stage
def dataset(config: Config, options: Options, workers: Workers) -> LabelledRows:
    """Check the config and load the data."""
    problems: list[Problem] = []
    preprocesses = True
    with collecting(problems):
        check_models(config, options.trust, options.estimators)
        preprocesses = any_is_preprocessed(config, options.estimators)
    with collecting(problems):
        check_report(config)
    with collecting(problems):
        check_codes(config)
    try:
        rows = load_labelled(
            config, partial(options.load, workers=workers, preprocesses=preprocesses)
        )
        if rows.own:
            references(config, rows.own.slicings)
            task = with_class_names(config.dataset, rows.own).task
            check_gates(config.gates, config.catalogue, task)
            check_slice_metrics(config, task)
            check_primary(config, task)
    except InputError as error:
        if isinstance(error, NoRows) and not problems:
            raise  # it may be news about the data, which `run_up_to` tells by its type
        problems += error.problems
    if problems:
        raise InputError(problems)
    return rows


@GRAPH.stage
def splits(config: Config, dataset: LabelledRows) -> Splits | None:
    """Split the rows."""
    return make_splits(config, dataset.own) if dataset.own else None


@GRAPH.stage
def leakage(config: Config, dataset: LabelledRows, splits: Splits | None) -> Checked:
    """Look for leaks."""
    if dataset.own is None:
        return leaks.CHECK.skip(NO_LABELS)
    return leaks.CHECK(leaks.BeforeTraining(dataset.own.summary, splits, config.seed))


@GRAPH.stage
def predictions(
    config: Config, options: Options, workers: Workers, dataset: LabelledRows, splits: Splits | None
) -> Predictions | None:
    """Take the models' outputs from the data."""
    if dataset.own is None:
        return None
    rows = options.predict(config, dataset.own, splits, workers)
    return _named(config.dataset, recalibrated(config, rows, workers))


@GRAPH.stage
def scored(
    config: Config,
    options: Options,
    workers: Workers,
    dataset: LabelledRows,
    predictions: Predictions | None,
) -> dict[str, Predictions]:
    """Take the models' outputs for the samples."""
    found, maps = {}, predictions.recalibrations if predictions else ()
    for name, rows in dataset.samples.items():
        with in_sample(name):
            keys = config.dataset.for_sample(config.samples[name])
            raw = options.predict(config, rows, None, workers)
            found[name] = _named(keys, recalibrated(config, raw, workers, maps))
        maps = found[name].recalibrations
    return found


@GRAPH.stage
def latest(
    config: Config,
    options: Options,
    workers: Workers,
    dataset: LabelledRows,
    predictions: Predictions | None,
    scored: dict[str, Predictions],
) -> MonitoredRows | None:
    """Load the latest rows and the reference, labelled or not."""
    if dataset.own and not is_monitored(config):
        return None
    first = predictions or next(iter(scored.values()), None)  # the run's first labelled rows
    features = [name for each in first.candidates for name in each.features] if first else []

    def score(rows: RowSet) -> Predictions:
        raw = options.predict(config, options.load(rows, workers), None, workers)
        return recalibrated(config, raw, workers, first.recalibrations if first else ())

    return load_monitored(config, dataset, features, score)


@GRAPH.stage
def reference(
    config: Config, options: Options, workers: Workers, latest: MonitoredRows | None
) -> FittedReference | None:
    """Learn from the reference what to expect.

    It comes this early so that a helper can fit while the statistics are computed.
    """
    return FittedReference(config, latest, workers, options.cache) if latest else None


@GRAPH.stage
def statistics(
    config: Config, options: Options, workers: Workers, predictions: Predictions | None
) -> Evaluation | None:
    """Compute metrics and their intervals."""
    if predictions is None:
        return None
    held_here = options.scheduler and not predictions.dataset.streaming
    return Evaluation(config, predictions, Workers() if held_here else workers)


@GRAPH.stage
def checking(statistics: Evaluation | None) -> Callable[[], CrossCheck] | None:
    """Begin the cross-check, if there is one candidate."""
    if statistics is None or len(statistics.design.candidates) > 1:
        return None
    return begin_cross_check(statistics, statistics.design.candidates[0])


@GRAPH.stage
def analyses(statistics: Evaluation | None) -> Checked:
    """Run the analyses that apply."""
    return check_predictions(statistics)


@GRAPH.stage
def samples(
    config: Config, workers: Workers, scored: dict[str, Predictions], statistics: Evaluation | None
) -> MeasuredSamples:
    """Measure the samples at the dataset's cutoffs."""
    return measure_samples(config, statistics, scored, workers)


@GRAPH.stage
def described(
    config: Config, workers: Workers, statistics: Evaluation | None, latest: MonitoredRows | None
) -> list[Characteristic]:
    """Count who is in the data."""
    if statistics is None:
        return []
    return characteristics(config, statistics, latest.samples if latest else {}, workers)


@GRAPH.stage
def watching(samples: MeasuredSamples, reference: FittedReference | None) -> Monitored:
    """Compare the latest rows with the reference."""
    return monitor(reference, samples.thresholds) if reference else UNMONITORED


@GRAPH.stage
def reported(
    config: Config, predictions: Predictions | None, latest: MonitoredRows | None
) -> Predictions:
    """Take the labelled rows as the report's own or, with none, the latest."""
    if predictions:
        return predictions
    assert latest
    rows = _named(config.dataset, latest.latest)
    check_gates(config.gates, config.catalogue, rows.dataset.task)
    return rows


@GRAPH.stage
def findings(
    loaded: Loaded,
    reported: Predictions,
    leakage: Checked,
    analyses: Checked,
    watching: Monitored = UNMONITORED,
) -> Checked:
    """Gather the findings."""
    of_data = check_data(loaded.config, reported.dataset)
    checked = combine([leakage, analyses, watching.checked, of_data])
    found = [scrubbed(loaded, finding, "message", "advice") for finding in checked.findings]
    return checked.model_copy(update={"findings": found})


@GRAPH.stage
def document(
    loaded: Loaded,
    options: Options,
    reported: Predictions,
    statistics: Evaluation | None,
    findings: Checked,
    samples: MeasuredSamples = NO_SAMPLES,
    watching: Monitored = UNMONITORED,
    described: Sequence[Characteristic] = (),
) -> Document:
    """Gather the results."""
    if statistics:
        measured = statistics.statistics
    else:
        none = MajorityBaseline(class_counts=reported.dataset.summary.class_counts)
        measured = Statistics(majority=none, thresholds=samples.thresholds)
    fields = gather([measured, findings]) | {
        "sample_estimates": samples.estimates,
        "fresh": watching.fresh,
        "characteristics": list(described),
        "recalibrations": list(reported.recalibrations),
        "primary": statistics.primary if statistics else None,
    }
    return with_pooled(loaded.config, as_document(loaded, options, reported, fields))


@GRAPH.stage
def history(options: Options, document: Document) -> Document:
    """Compare with earlier runs."""
    past = options.past if isinstance(options.past, Timeline) else Timeline(options.past[::-1])
    return with_history(document, past, options.baseline)


@GRAPH.stage
def verdict(config: Config, history: Document) -> Document:
    """Judge the gates."""
    waived = with_waivers(config.waivers, history)
    judged = with_conclusions(with_checks(judge_gates(config.gates, waived)))
    return with_leading_examples(with_verdict(config.fail_on, judged))


@GRAPH.stage
def cross_check(
    statistics: Evaluation | None, checking: Callable[[], CrossCheck] | None, verdict: Document
) -> CrossCheck | None:
    """Check the figures against scikit-learn."""
    if statistics is None:
        return None
    return (checking or begin_cross_check(statistics, headline_of(verdict)))()


@GRAPH.stage
def results(
    reported: Predictions,
    verdict: Document,
    statistics: Evaluation | None,
    cross_check: CrossCheck | None,
) -> Finished:
    """Finish the results."""
    if statistics:
        reported = replace(reported, outcomes=outcomes_of(statistics), shuffled={})
    return Finished(verdict.model_copy(update={"cross_check": cross_check}), reported)


def describe(stage: str, config: Config) -> str | None:
    """What a stage does under this config; None if it has nothing to do."""
    models = config.models.values()
    trains = config.trains
    needed = {
        "splits": trains,
        "leakage": trains,
        "scored": config.samples,
        "latest": is_monitored(config),
        "reference": is_monitored(config),
        "samples": config.samples,
        "watching": is_monitored(config),
        "reported": is_monitored(config),
        "described": config.sliced or config.listed_features,
        "verdict": config.gates,
    }
    if not needed.get(stage, True):
        return None
    steps = {
        "search": any(model.search for model in models),
        "resample": trains and any(each.method != "none" for each in config.resampling),
        "train": trains,
        "calibrate": any(model.calibrate for model in models),
        "load saved models": any(model.file for model in models),
        "import functions": any(model.function for model in models),
    }
    if stage == "predictions" and any(steps.values()):
        return f"{', '.join(step for step in steps if steps[step])} and predict".capitalize()
    return GRAPH.summary(stage)


def _named(keys: DatasetConfig, rows: Predictions) -> Predictions:
    return replace(rows, dataset=with_class_names(keys, rows.dataset))
