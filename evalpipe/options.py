"""A run's options, and loading rows and running models as they ask."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import polars as pl

from evalpipe import provenance
from evalpipe.config.schema import Config
from evalpipe.data.for_each import OneLevel
from evalpipe.data.loading import load_rows
from evalpipe.data.row_set import RowSet
from evalpipe.data.splits import Splits
from evalpipe.data.tables import Dataset, Predictions
from evalpipe.models.context import Cache, ModelContext
from evalpipe.models.predict import predict
from evalpipe.models.trust import Trust
from evalpipe.results.document import Document
from evalpipe.results.judgement import PastRun
from evalpipe.verdict.history.timeline import Timeline
from evalpipe.workers import OnProgress, Workers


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
