"""Loading a config's samples and its latest rows, with every model's output on them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from evalpipe.checks.levels import slices
from evalpipe.config.dataset import DatasetConfig
from evalpipe.config.schema import Config
from evalpipe.data.prepare.roles import mentions
from evalpipe.data.prepare.scope import Watch
from evalpipe.data.prepare.selection import condition_columns
from evalpipe.data.tables import Predictions
from evalpipe.errors import InputError, NoLabels
from evalpipe.measure.evaluate import Evaluation
from evalpipe.results.figures import SampleEstimate, Threshold
from evalpipe.workers import Workers

Score = Callable[[Config, Watch | None], Predictions]
"""Loads a config's rows, and gives the models' outputs with the classes as the data names them."""


@dataclass(frozen=True)
class LoadedSample:
    name: str
    config: Config
    labelled: Predictions | None


def is_watching(config: Config) -> bool:
    asked = config.samples or any(gate.is_about_fresh_rows for gate in config.gates)
    return bool(asked or has_unlabelled_tail(config))


def has_unlabelled_tail(config: Config) -> bool:
    """With a lag, the rows that are judged are old, and can serve as the reference for the new."""
    window = config.dataset.window
    return bool(window and window.last and window.lag and not config.trains)


@contextmanager
def in_sample(name: str | None) -> Iterator[None]:
    """A problem with a sample's rows points at the sample."""
    try:
        yield
    except InputError as error:
        if name is None:
            raise
        raise type(error)(
            replace(each, at=("samples", name, *each.at[1:]))
            if each.at[:1] == ("dataset",)
            else replace(each, message=f"In the sample {name!r}: {each.message}")
            for each in error.problems
        ) from None


def with_rows(config: Config, dataset: DatasetConfig) -> Config:
    """The config for other rows. Their table need not have every feature."""
    models = {name: model for name, model in config.models.items() if not model.estimator}
    if not any(model.runs_here for model in models.values()):
        dataset = dataset.model_copy(update={"features": None, "exclude": []})
    dataset = dataset.model_copy(update={"id": None, "keep": []})
    unasked: dict[str, object] = {"samples": {}, "fairness": [], "grades": None, "diagnose": []}
    return config.model_copy(update={"dataset": dataset, "models": models, **unasked})


def load_samples(config: Config, score: Score) -> Iterator[LoadedSample]:
    for name, keys in config.samples.items():
        gates = [gate for gate in config.gates if gate.versus == name]
        sliced = [
            each
            for each in config.sliced.values()
            if any(gate.slice == each.name for gate in gates)
        ]
        own = with_rows(config, config.dataset.for_sample(keys))
        own = own.model_copy(update={"gates": [], "slices": sliced})
        with in_sample(name):
            try:
                labelled = score(own, None)
            except NoLabels:
                if keys.target:
                    raise
                labelled = None
        yield LoadedSample(name, own, labelled)


def measure(
    name: str, config: Config, rows: Predictions, workers: Workers, fitted: list[Threshold]
) -> tuple[list[SampleEstimate], list[Threshold]]:
    evaluation = Evaluation(config, rows, workers, fitted)
    found = evaluation.statistics.estimates + slices.CHECK(evaluation).estimates
    return [SampleEstimate(sample=name, **dict(e)) for e in found], evaluation.statistics.thresholds


def watched(
    config: Config, own: Config, like: Predictions | None, score: Score, watch: Watch
) -> Predictions:
    """All of `own`'s rows, with the classes of `like`. `config` says which columns are features."""
    changes: dict[str, object] = {}
    if not watch.labelled:
        changes = {"target": None, "tags": own.dataset.tags or own.dataset.has_tags or None}
    if like:
        data = like.dataset.summary
        changes |= {"classes": data.classes, "positive": data.positive}
        changes |= {"period": like.dataset.periods.name} if like.dataset.periods else {}
    rows = [config.dataset, *config.samples.values()]
    besides = [name for name, at in mentions(config) if at[:2] in _ROLES]
    besides += [name for each in rows for name in condition_columns(each.where)]
    besides += filter(None, [config.for_each])
    dataset = own.dataset.model_copy(update=changes)
    unasked: dict[str, object] = {"slices": [], "fairness": [], "gates": [], "diagnose": []}
    bare = own.model_copy(update={"dataset": dataset, "costs": None, "grades": None, **unasked})
    return score(bare, replace(watch, besides=besides))


_ROLES = [("dataset", "target"), ("dataset", "exclude")]
