"""What a fitted classifier says about rows, in one shape whichever method it has."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import polars as pl

from evalpipe.data.tables import output_column
from evalpipe.metrics.sweep import Floats

OutputKind = Literal["probability", "score", "label"]

_METHODS: dict[OutputKind, str] = {
    "probability": "predict_proba",
    "score": "decision_function",
    "label": "predict",
}
ROWS_AT_ONCE = 50_000


@dataclass(frozen=True)
class Output:
    """A column for each class. A hard label is a 1 in its class's column."""

    kind: OutputKind
    values: Floats


def kind_of(estimator: Any) -> OutputKind:
    return next((kind for kind, method in _METHODS.items() if hasattr(estimator, method)), "label")


def output_of(
    estimator: Any, rows: Any, kind: OutputKind, places: Sequence[int], classes: int
) -> Floats:
    """`places` has the column for each of the estimator's `classes_`. Other classes come last."""
    said = np.asarray(getattr(estimator, _METHODS[kind])(rows))
    if kind == "label":
        known = getattr(estimator, "classes_", places)
        said = said.reshape(-1, 1) == np.asarray(known)
        if not said.any(axis=1).all():
            raise ValueError("predict gave a label that it was not trained on")
    elif kind == "score" and len(places) == 2 and said.size == len(rows):
        said = np.column_stack([-said, said])
    if said.shape != (len(rows), len(places)):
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


def as_columns(
    output: Output,
    order: Sequence[str],
    classes: Sequence[str],
    positive: str | None,
    candidate: tuple[str, str],
) -> list[pl.Series]:
    """The columns of the predictions table, from an output whose classes are in `order`."""
    values = output.values[:, [order.index(name) for name in classes]]
    if output.kind == "label":
        return [pl.Series(output_column(*candidate), values.argmax(axis=1), pl.UInt16)]
    if positive is not None:
        return [pl.Series(output_column(*candidate), values[:, classes.index(positive)])]
    return [pl.Series(output_column(*candidate, k), values[:, k]) for k in range(len(classes))]
