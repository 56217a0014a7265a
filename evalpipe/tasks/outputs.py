"""What a classifier's method returned, as values by [row, class]. Raises ValueError on nonsense."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from evalpipe.metrics.arrays import Floats
from evalpipe.results.document import OutputKind


def by_class(
    returned: Any, kind: OutputKind, labels: Sequence[Any], places: Sequence[int], classes: int
) -> Floats:
    """For one class to a row. A label is a 1 in its column, and an unknown class scores lowest."""
    given = np.asarray(returned)
    if kind == "label":
        given, known = given.reshape(-1, 1), np.asarray(labels)
        # CatBoost gives True back as text.
        given = (given == known) | (given.astype(str) == known.astype(str))
        if not given.any(axis=1).all():
            raise ValueError("it gave a label that it was not trained on")
    elif kind == "score" and len(places) == 2 and given.size == len(given):
        given = np.column_stack([-given, given])
    _check(given, len(places), "class")
    if kind == "probability":
        if given.min() < -1e-6 or given.max() > 1 + 1e-6:
            raise ValueError("predict_proba gave values outside 0–1")
        given = given.clip(0, 1)
    values = np.full((len(given), classes), min(given.min(), 0) - 1.0 if kind == "score" else 0.0)
    values[:, places] = given
    return values


def by_tag(returned: Any, labels: Sequence[Any], places: Sequence[int]) -> Floats:
    """For a model with an output for each tag."""
    if isinstance(returned, list):  # a matrix for each tag
        known = zip(returned, labels, strict=True)
        returned = np.column_stack([each @ (np.asarray(own) == 1) for each, own in known])
    given = np.asarray(returned.toarray() if hasattr(returned, "toarray") else returned, float)
    _check(given, len(places), "tag")
    return given[:, np.argsort(places)]


def _check(given: Floats, count: int, noun: str) -> None:
    if given.shape[1:] != (count,):
        raise ValueError(f"it did not give one value for each row and {noun}")
    if not np.isfinite(given).all():
        raise ValueError("it gave values that are missing or infinite")
