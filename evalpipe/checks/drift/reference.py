"""What the reference settles before any cutoff is known: the bins, and the expectations' fits."""

from collections.abc import Iterator, Sequence
from itertools import chain

from evalpipe.checks.drift.columns import monitored_columns
from evalpipe.checks.drift.expectation import Expectation, Fitted, begin_fit
from evalpipe.checks.drift.row_sample import sample_rows
from evalpipe.config.schema import Config
from evalpipe.data.tables import MonitoredRows, Predictions
from evalpipe.errors import InputError, suggest
from evalpipe.measure.decisions.decision import Decision
from evalpipe.measure.outputs import ModelOutputs
from evalpipe.measure.plan import MeasurementPlan
from evalpipe.measure.reduce.source import Source, open_source
from evalpipe.models.context import Cache
from evalpipe.results.document import Candidate
from evalpipe.workers import Workers


class FittedReference:
    """The monitored columns and each model's fit. With no reference, the latest rows set bins."""

    def __init__(
        self, config: Config, rows: MonitoredRows, workers: Workers, cache: Cache | None
    ) -> None:
        self.config, self.rows, self._cache = config, rows, cache
        self.workers = workers
        self.table = sample_rows(self.source(rows.reference or rows.latest))
        self.columns = list(monitored_columns(rows, self.table))
        self._check_gated_columns()
        # Each fit holds a copy of the features, so only one is begun ahead of its use.
        self._models = rows.latest.candidates if rows.reference else []
        self._first = list(map(self._begin, self._models[:1]))

    def source(self, rows: Predictions) -> Source:
        """All of these rows as batches, labelled or not."""
        workers = self.workers if rows.dataset.streaming else Workers()
        return open_source(
            MeasurementPlan.of(self.config, rows), rows, workers, keeps_unlabelled=True
        )

    def expectations(self, decisions: Sequence[Decision]) -> Iterator[Expectation]:
        """For each model, at its first threshold that answers every row."""
        fits = chain(self._first, map(self._begin, self._models[1:]))
        for who, fitted in zip(self._models, fits, strict=True):
            own = (each for each in decisions if each.record.who == who.who)
            if fitted:
                yield fitted(next((each for each in own if not each.record.on_confidence), None))

    def _begin(self, who: Candidate) -> Fitted | None:
        features = [x for x in self.columns if x.kind == "feature" and x.has_values]
        outputs = ModelOutputs(who, self.rows.latest.dataset.task)
        return begin_fit(outputs, self.table, features, self.config.seed, self._cache)

    def _check_gated_columns(self) -> None:
        names = [each.name for each in self.columns if each.kind == "feature"]
        for at, gate in enumerate(self.config.gates):
            if gate.column and gate.column not in ("each", *names):
                message = f"There is no feature {gate.column!r}. {suggest(gate.column, names)}"
                raise InputError(message, ("gates", at, "column"))
