"""How a run is asked for, and the work that its stages share."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, TypeVar

import polars as pl

from evalpipe.config.loading import Loaded
from evalpipe.config.schema import Config
from evalpipe.data.loading import load_dataset
from evalpipe.data.prepare.scope import OneLevel, Watch
from evalpipe.data.tables import Dataset, LeftOut, Predictions
from evalpipe.models.cache import Cache
from evalpipe.models.predict import predict
from evalpipe.models.trust import Trust
from evalpipe.monitoring.watch import Watched, Watching
from evalpipe.provenance import describe_run
from evalpipe.results.document import Document
from evalpipe.results.figures import Threshold
from evalpipe.results.judgement import PastRun
from evalpipe.results.record import Record
from evalpipe.verdict.history.shifts import ReadWhole
from evalpipe.workers import OnProgress, Workers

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
    past: Iterable[Document] | Callable[[Document], Iterable[Document]] = ()  # newest first
    read_whole: ReadWhole = lambda run: run  # if they are outlines
    history_notes: list[str] = field(default_factory=list)
    baseline: Document | PastRun | None = None
    identify: bool = False  # keep each row's position and join key, for an export
    frame: pl.DataFrame | None = None
    given: Any = None  # the frame as the caller had it
    estimators: Mapping[str, object] = field(default_factory=dict)  # fitted or not, by model
    only: OneLevel | None = None  # under `for_each`
    on_stage: Callable[[str], None] = lambda summary: None
    on_progress: OnProgress | None = None

    @property
    def trust(self) -> Trust:
        return Trust(self.trust_pickle, self.trust_types)


def load_rows(config: Config, options: Options, workers: Workers, **how: Any) -> Dataset:
    streaming = options.streaming or options.scheduler is not None
    rows = {"frame": options.frame, "given": options.given, "only": options.only}
    return load_dataset(
        config, as_of=options.as_of, streaming=streaming, workers=workers, **rows | how
    )


def watch_rows(
    config: Config,
    options: Options,
    workers: Workers,
    judged: Predictions | None,
    thresholds: list[Threshold],
) -> Watched:
    def score(own: Config, watch: Watch | None) -> Predictions:
        is_elsewhere = (own.dataset.path, own.dataset.query) != (
            config.dataset.path,
            config.dataset.query,
        )
        rows = load_rows(
            own, options, workers, watch=watch, **dict.fromkeys(["frame", "given"] * is_elsewhere)
        )
        rows, models = replace(rows, left_out=LeftOut()), options.estimators
        return predict(
            own, rows, None, workers=workers, cache=None, trust=options.trust, estimators=models
        )

    return Watching(config, judged, thresholds, score, workers).run()


def as_document(
    loaded: Loaded,
    options: Options,
    predictions: Predictions,
    watching: Watched,
    fields: dict[str, Any],
) -> Document:
    config, stored, fresh = loaded.config, loaded.stored, watching.fresh
    samples = [scrubbed(loaded, each, "source") for each in fields["samples"]]
    return Document(
        **fields | {"fresh": fresh, "samples": samples},
        name=loaded.name,
        # From the stored config, in which no environment variable is expanded.
        title=stored["title"] or loaded.name,
        description=stored["description"],
        card=stored["card"],
        run=describe_run(loaded, predictions, options.as_of, fresh.last_time if fresh else None),
        config=stored,
        seed=config.seed,
        confidence=config.intervals.confidence,
        dataset=scrubbed(loaded, predictions.dataset.summary, "source", "notes"),
        split=predictions.split and scrubbed(loaded, predictions.split, "description"),
        candidates=[
            scrubbed(loaded, c, "description", "steps", "notes", "chosen_params")
            for c in predictions.candidates
        ],
        champion=config.champion or predictions.candidates[0].model,
    )


def scrubbed(loaded: Loaded, record: _Described, *fields: str) -> _Described:
    """The record with no secret in any text that these fields hold."""

    def clean(value: object) -> object:
        if isinstance(value, list):
            return [clean(item) for item in value]
        if isinstance(value, Record):
            return scrubbed(loaded, value, *type(value).model_fields)
        if isinstance(value, dict):
            return {key: clean(item) for key, item in value.items()}
        return loaded.scrub(value) if isinstance(value, str) else value

    return record.model_copy(update={name: clean(getattr(record, name)) for name in fields})
