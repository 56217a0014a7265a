"""A config's row sets: which are loaded, in what order, and with which features."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from evalpipe.config.schema import Config
from evalpipe.data.prepare.classes.naming import with_class_names
from evalpipe.data.row_set import RowSet
from evalpipe.data.tables import Coding, Dataset, MonitoredRows, Predictions
from evalpipe.data.windows import EmptyWindow
from evalpipe.errors import InputError, NoLabels, NoRows, Problem, suggest
from evalpipe.results.monitoring import SampleSummary


@dataclass(frozen=True)
class LabelledRows:
    """The row sets that have labels, and the coding that they share."""

    own: Dataset | None  # the dataset's
    samples: dict[str, Dataset]
    coding: Coding
    absent: Sequence[str] = ()  # the samples that have no row of this level of `for_each`


def load_labelled(config: Config, load: Callable[[RowSet], Dataset]) -> LabelledRows:
    """The dataset and then the samples, each coded like those before it.

    The dataset may lack labels if it names no target, or if a sample has them. A sample may lack
    them unless it names a target of its own.
    """
    dataset, lacking, samples, absent = None, None, {}, []
    try:
        dataset = load(RowSet.of_dataset(config))
    except NoLabels as error:
        lacking = error
    coding = dataset.extending(Coding()) if dataset else Coding()
    for name, keys in config.samples.items():
        try:
            with in_sample(name):
                samples[name] = load(RowSet.of_sample(config, name, coding))
            coding = samples[name].extending(coding)
        except NoLabels as error:
            if config.for_each and isinstance(error, NoRows):
                absent.append(name)
            elif keys.target or keys.raters:
                raise
    if lacking and (config.trains or (config.dataset.targets and not samples)):
        raise lacking
    return LabelledRows(dataset, samples, coding, absent)


def is_monitored(config: Config) -> bool:
    """Whether the config asks about the latest rows, beside any that have labels."""
    asked = config.samples or any(gate.is_about_fresh_rows for gate in config.gates)
    return bool(asked or not config.dataset.targets or _has_unlabelled_tail(config))


def _has_unlabelled_tail(config: Config) -> bool:
    """Whether the window has a lag, so that its judged rows are a reference for the newer ones."""
    window = config.dataset.window
    return bool(window and window.last and window.lag and not config.trains)


def load_monitored(
    config: Config,
    labelled: LabelledRows,
    model_features: Sequence[str],
    score: Callable[[RowSet], Predictions],
) -> MonitoredRows:
    """The latest rows and every sample, whole, with the features whose drift is measured."""
    features = _monitored_features(config, model_features)
    # Rows that were sampled by outcome, or picked from a pool that is not given, need their labels
    # for their weights, and for nothing else.
    judged = labelled.own and labelled.own.summary
    is_sampled = bool(judged and (judged.prevalence or (judged.inclusion and not judged.pool)))
    unjudged = RowSet.of_latest(config, labelled.coding, features)
    latest = score(replace(unjudged, reads_labels=is_sampled))
    coding, samples, summaries = latest.dataset.extending(labelled.coding), {}, []
    for name in config.samples:
        if name in labelled.absent:
            source = "no row of this level"
            summaries.append(SampleSummary(name=name, source=source, rows=0, class_counts={}))
            continue
        own = labelled.samples.get(name)
        rows = RowSet.of_sample(config, name, coding)
        with in_sample(name):
            samples[name] = score(rows.monitored(coding, features, reads_labels=own is not None))
            if features and len(samples) == 1:
                _check_reference(config, features, latest.dataset, samples[name].dataset)
            data = with_class_names(rows.keys, own or samples[name].dataset).summary
        summaries.append(
            SampleSummary(
                name=name,
                rows=samples[name].dataset.size,
                lost_most_rows=bool(own and own.lost_most_rows and not rows.keys.dropped),
                class_counts=dict(zip(data.classes, data.class_counts, strict=True)),
                **data.model_dump(include={"source", "first_time", "last_time"}),
            )
        )
    if next(iter(config.samples), None) in labelled.absent:
        samples = {}  # no other sample may stand in for the reference
    reference = next(iter(samples.values()), None)
    if not reference and labelled.own and _has_unlabelled_tail(config):
        reference = score(RowSet.of_dataset(config).monitored(coding, features, reads_labels=True))
    return MonitoredRows(latest, reference, samples, summaries, features is not None)


def _check_reference(
    config: Config, features: Sequence[str], latest: Dataset, reference: Dataset
) -> None:
    """Refuse a reference that lacks a listed feature, whose drift could then not be measured."""
    expected = {*latest.watched, *(config.dataset.features or ())} - {*reference.watched}
    header = reference.written.header if reference.written else ()
    problems = [
        Problem(
            f"There is no column {name!r} in {reference.summary.source}, so its drift cannot be "
            f"measured. {suggest(name, header)} To do without it, add it to dataset.exclude.",
            ("dataset",),
        )
        for name in features
        if name in expected
    ]
    if problems:
        raise InputError(problems)


def _monitored_features(config: Config, model_features: Sequence[str]) -> list[str] | None:
    """Those that are listed, that a model reads or that a gate names. None stands for all."""
    keys = config.dataset
    gated = [gate.column for gate in config.gates if gate.column]
    listed = keys.features or model_features
    if not listed and (config.samples or not (keys.target or keys.raters) or "each" in gated):
        return None
    return [x for x in dict.fromkeys([*listed, *gated]) if x not in (*keys.exclude, "each")]


@contextmanager
def in_sample(name: str) -> Iterator[None]:
    """Point each problem that is raised inside at the sample's own keys."""
    try:
        yield
    except InputError as error:
        # Only the dataset's own empty window means that the feed has stopped.
        kind = NoRows if isinstance(error, EmptyWindow) else type(error)
        raise kind(
            replace(each, at=("samples", name, *each.at[1:]))
            if each.at[:1] == ("dataset",)
            else replace(each, message=f"In the sample {name!r}: {each.message}")
            for each in error.problems
        ) from None
