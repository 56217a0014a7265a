"""What a fitted classifier says about rows, in one shape whichever method it has."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from evalpipe.data.tables import is_all_or_nothing
from evalpipe.metrics.arrays import Floats
from evalpipe.models.anatomy.cutoff import thresholds_margins
from evalpipe.results.document import OutputKind
from evalpipe.results.keys import CandidateId
from evalpipe.tasks import Task
from evalpipe.tasks.task import output_column

_METHODS: dict[OutputKind, str] = {
    "probability": "predict_proba",
    "score": "decision_function",
    "label": "predict",
}
ROWS_AT_ONCE = 50_000


def kind_of(estimator: Any) -> OutputKind:
    if thresholds_margins(estimator):
        return "score"
    return next((kind for kind, method in _METHODS.items() if hasattr(estimator, method)), "label")


def output_of(
    estimator: Any, rows: Any, kind: OutputKind, places: Sequence[int], classes: int
) -> Floats:
    """Values by [row, class], where a hard label is a 1 in its class's column.

    `places` has the column of each of the estimator's `classes_`. Other classes score lowest.
    """
    said, count = np.asarray(getattr(estimator, _METHODS[kind])(rows)), _count(rows)
    if kind == "label":
        known = getattr(estimator, "classes_", places)
        said = said.reshape(-1, 1) == np.asarray(known)
        if not said.any(axis=1).all():
            raise ValueError("predict gave a label that it was not trained on")
    elif kind == "score" and len(places) == 2 and said.size == count:
        said = np.column_stack([-said, said])
    if said.shape != (count, len(places)):
        raise ValueError(f"{_METHODS[kind]} did not give one value for each row and class")
    if not np.isfinite(said).all():
        raise ValueError(f"{_METHODS[kind]} gave values that are missing or infinite")
    if kind == "probability":
        if said.min() < -1e-6 or said.max() > 1 + 1e-6:
            raise ValueError("predict_proba gave values outside 0–1")
        said = said.clip(0, 1)
    values = np.full((len(said), classes), min(said.min(), 0) - 1.0 if kind == "score" else 0.0)
    values[:, places] = said
    return values


def _count(rows: Any) -> int:
    return int(rows.shape[0]) if hasattr(rows, "shape") else len(rows)


def tags_of(estimator: Any, rows: Any, kind: OutputKind, places: Sequence[int]) -> Floats:
    """Values by [row, tag], from a model with an output for each."""
    said = getattr(estimator, _METHODS[kind])(rows)
    if isinstance(said, list):  # a matrix for each tag
        known = zip(said, estimator.classes_, strict=True)
        said = np.column_stack([each @ (np.asarray(labels) == 1) for each, labels in known])
    said = np.asarray(said.toarray() if hasattr(said, "toarray") else said, dtype=float)
    if said.shape != (len(rows), len(places)) or not np.isfinite(said).all():
        raise ValueError(f"{_METHODS[kind]} did not give a number for each row and tag")
    return said[:, np.argsort(places)]


def as_columns(values: Floats, kind: OutputKind, task: Task, who: CandidateId) -> list[pl.Series]:
    """The columns of the predictions table, from values by [row, class]."""
    if kind == "label" and task.exclusive:
        return [pl.Series(output_column(*who), values.argmax(axis=1), pl.UInt16)]
    given = values > 0 if kind == "label" else values
    return [pl.Series(name, given[:, k]) for k, name in task.score_columns(who).items()]


def looks_like_labels(kind: OutputKind, columns: Sequence[pl.Series]) -> bool:
    return kind == "probability" and all(map(is_all_or_nothing, columns))
