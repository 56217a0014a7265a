"""What a fitted classifier says about rows, in one shape whichever method it has."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from evalpipe.data.tables import is_all_or_nothing
from evalpipe.metrics.arrays import Floats
from evalpipe.models.anatomy.cutoff import OwnCutoff, own_cutoff, thresholds_margins
from evalpipe.results.document import OutputKind
from evalpipe.results.keys import CandidateId
from evalpipe.tasks import Task

_METHODS: dict[OutputKind, str] = {
    "probability": "predict_proba",
    "score": "decision_function",
    "label": "predict",
}
_ROWS_AT_ONCE = 50_000


def kind_of(estimator: Any) -> OutputKind:
    """The most informative output that it has, or the one that its own cutoff is on."""
    if thresholds_margins(estimator):
        return "score"
    return next((kind for kind, method in _METHODS.items() if hasattr(estimator, method)), "label")


def take(rows: Any, places: Any) -> Any:
    """Some rows of a frame or an array."""
    return getattr(rows, "iloc", rows)[places]


@dataclass(frozen=True)
class Predictor:
    """A fitted estimator, with the place among the task's classes of each of its `labels`."""

    estimator: Any
    task: Task
    labels: list[Any]
    places: list[int]
    prepare: Callable[[Any], Any]  # from some rows to the estimator's input

    def output(self, rows: Any, kind: OutputKind) -> Floats:
        """Values by [row, class], where a label is a 1 in its class's column."""
        method, batches = getattr(self.estimator, _METHODS[kind]), []
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            batch = take(rows, slice(start, start + _ROWS_AT_ONCE))
            returned = method(self.prepare(batch))
            batches.append(self.task.read_output(returned, kind, self.labels, self.places))
            if len(batches[-1]) != len(batch):
                raise ValueError(f"{_METHODS[kind]} did not give one output for each row")
        return np.concatenate(batches)

    def cutoff(self, rows: Any, output: Floats, kind: OutputKind) -> OwnCutoff:
        """The cutoff that it declares, and whether `predict` follows its `output` on these rows."""
        if kind == "label" or len(self.labels) < 2:
            return OwnCutoff()
        given = self.output(rows, "label") > 0
        if (positive := self.task.cutoff_class(kind)) is not None:
            label = self.labels[self.places.index(positive)]
            return own_cutoff(self.estimator, kind, label, output[:, positive], given[:, positive])
        lowest_given = output.min(axis=1, where=given, initial=np.inf)
        outscored = (lowest_given < output.max(axis=1, where=~given, initial=-np.inf)).sum()
        said = f"Its own `predict` passes over a higher score in {outscored:,} of these rows."
        return OwnCutoff(disagreement=said if outscored else None)


def as_columns(values: Floats, kind: OutputKind, task: Task, who: CandidateId) -> list[pl.Series]:
    """The columns of the predictions table, from values by [row, class]."""
    if kind == "label":
        return pl.DataFrame(task.label_columns(values, who)).get_columns()
    return [pl.Series(name, values[:, k]) for k, name in task.score_columns(who).items()]


def looks_like_labels(kind: OutputKind, columns: Sequence[pl.Series]) -> bool:
    """Whether these are probabilities that are all 0 or 1."""
    return kind == "probability" and all(map(is_all_or_nothing, columns))
