"""How a run is asked for, and the work that its stages share."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, TypeVar

import polars as pl

from evalpipe import provenance
from evalpipe.config.loading import Loaded
from evalpipe.config.schema import Config
from evalpipe.data.for_each import OneLevel
from evalpipe.data.loading import load_rows
from evalpipe.data.row_set import RowSet
from evalpipe.data.splits import Splits
from evalpipe.data.tables import Dataset, Predictions
from evalpipe.models.context import Cache, ModelContext
from evalpipe.models.predict import predict
from evalpipe.models.trust import Trust
from evalpipe.report.commentary import read_commentary
from evalpipe.results.document import Candidate, DatasetSummary, Document
from evalpipe.results.figures import MajorityBaseline
from evalpipe.results.judgement import Finding, PastRun
from evalpipe.results.record import Record
from evalpipe.tasks import choose_task
from evalpipe.verdict.history.timeline import Timeline
from evalpipe.verdict.status import with_verdict_on_no_rows
from evalpipe.verdict.waivers import with_waivers
from evalpipe.workers import OnProgress, Workers

_Described = TypeVar("_Described", bound=Record)


@dataclass(frozen=True)
class Options:
    """How to run: all that is not in the config."""

    jobs: int | None = None
    scheduler: str | None = None
    streaming: bool = False
    as_of: datetime | None = None
    clock: datetime = field(default_factory=lambda: provenance.clock())
    trust_pickle: bool = False
    trust_types: tuple[str, ...] = ()
    cache: Cache | None = None
    past: Timeline | Sequence[Document] = ()  # the report's earlier runs; a list is newest first
    baseline: Document | PastRun | None = None
    identify: bool = False  # keep each row's position and join key, for an export
    frame: pl.DataFrame | None = None
    given: Any = None  # the frame as the caller had it
    estimators: Mapping[str, object] = field(default_factory=dict)  # fitted or not, by model
    # Callables and downloads, so that no row set asks again for what another has had.
    opened: dict[Any, Any] = field(default_factory=dict)
    only: OneLevel | None = None  # under `for_each`
    on_stage: Callable[[str], None] = lambda summary: None
    on_progress: OnProgress | None = None

    @property
    def trust(self) -> Trust:
        """What a saved model's file may hold."""
        return Trust(self.trust_pickle, self.trust_types)

    def load(self, rows: RowSet, workers: Workers, *, preprocesses: bool = True) -> Dataset:
        """Load a row set as this run asks. `preprocesses` is that of `load_rows`."""
        is_named = self.identify or rows.config.diagnose or rows.config.report.examples
        return load_rows(
            rows,
            as_of=self.as_of,
            clock=self.clock,
            streaming=self.streaming or self.scheduler is not None,
            workers=workers,
            frame=self.frame,
            given=self.given,
            identify=bool(is_named and rows.is_reported) or rows.is_picked_from,
            preprocesses=preprocesses,
            only=self.only,
        )

    def predict(
        self, config: Config, dataset: Dataset, splits: Splits | None, workers: Workers
    ) -> Predictions:
        """Every model's output on the rows. Without `splits`, none is trained."""
        context = ModelContext(self.trust, self.estimators, workers, self.cache, self.opened)
        return predict(config, dataset, splits, context)


def as_document(
    loaded: Loaded, options: Options, predictions: Predictions, fields: dict[str, Any]
) -> Document:
    """The results document: these fields, with what describes the config, the rows and the run."""
    config, stored, fresh = loaded.config, loaded.stored, fields["fresh"]
    samples = [scrubbed(loaded, each, "source") for each in fields["samples"]]
    return Document(
        **fields | {"samples": samples},
        name=loaded.name,
        # From the stored config, in which no environment variable is expanded.
        title=stored["title"] or loaded.name,
        description=stored["description"],
        card=stored["card"],
        commentary=read_commentary(loaded),
        run=provenance.describe_run(
            loaded, predictions, options.as_of, fresh.last_time if fresh else None
        ),
        config=stored,
        seed=config.seed,
        confidence=config.intervals.confidence,
        dataset=scrubbed(loaded, predictions.dataset.summary, "source", "notes"),
        split=predictions.split and scrubbed(loaded, predictions.split, "description"),
        candidates=[
            scrubbed(loaded, c, "description", "own_file", "steps", "notes", "chosen_params")
            for c in predictions.candidates
        ],
        champion=config.champion or predictions.candidates[0].model,
    )


def without_rows(loaded: Loaded, options: Options, finding: Finding) -> Document:
    """The results of a run for which no rows arrived: inconclusive, or as the finding decides."""
    config, stored = loaded.config, loaded.stored
    nothing: dict[str, Any] = dict.fromkeys(["rows", "dropped", "excluded"], 0) | {
        "classes": [],
        "class_counts": [],
    }
    document = Document(
        name=loaded.name,
        title=stored["title"] or loaded.name,
        run=provenance.describe_run(loaded, None, options.as_of or config.as_of, None),
        config=stored,
        seed=config.seed,
        confidence=config.intervals.confidence,
        has_rows=False,
        dataset=DatasetSummary(
            source="", target="", task=choose_task([], None).name, positive=None, **nothing
        ),
        candidates=[
            Candidate(model=name, resampling="none", kind="scores", description="", output="score")
            for name in stored["models"]
        ],
        majority=MajorityBaseline(class_counts=[]),
        estimates=[],
        findings=[scrubbed(loaded, finding, "message", "advice")],
    )
    return with_verdict_on_no_rows(config, with_waivers(config.waivers, document))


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
