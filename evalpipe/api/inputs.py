"""Python objects as the frame and config that the pipeline takes."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any

import numpy as np
import polars as pl

from evalpipe.config.values import parse_moment
from evalpipe.errors import InputError

_LISTS = (list, tuple, set, frozenset, np.ndarray)


def as_frame(data: Any) -> pl.DataFrame:
    """A polars frame from a polars or pandas frame, or a mapping of columns."""
    if isinstance(data, pl.DataFrame | pl.LazyFrame):
        return data.lazy().collect()
    if not hasattr(data, "items") or getattr(data, "ndim", 2) != 2:
        raise InputError(f"Expected a polars or pandas frame, not a {type(data).__name__}.")
    check_aligned({f"the column {str(name)!r}": values for name, values in data.items()})
    return _table([_series(str(name), values) for name, values in data.items()])


def as_moment(as_of: date | str | None) -> datetime | None:
    """The run's date, from a time, a date or ISO 8601 text."""
    try:
        return as_of if as_of is None or isinstance(as_of, datetime) else parse_moment(as_of)
    except ValueError as error:
        raise InputError(str(error), ("as_of",)) from None


def check_aligned(arguments: Mapping[str, Any]) -> None:
    """Refuse pandas objects whose indexes disagree, since rows are matched by position."""
    seen: dict[str, Any] = {}
    for name, index in _indexes(arguments):
        if any(index.equals(other) for other in seen.values()):
            continue
        for earlier, other in seen.items():
            if len(index) == len(other) and _conflict(index, other):
                raise InputError(
                    f"The index of {name} has labels of the index of {earlier} in other places, "
                    "and rows are matched by position. To match them by label, reorder one with "
                    ".loc[other.index]; if the positions are right, pass .to_numpy()."
                )
        seen[name] = index


def _indexes(arguments: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, given in arguments.items():
        if isinstance(given, Mapping):
            yield from _indexes({f"{name}[{key!r}]": each for key, each in given.items()})
        elif hasattr(given, "iloc"):
            yield name, given.index


def _conflict(one: Any, other: Any) -> bool:
    """Whether two indexes share labels. A default one of 0, 1, 2, … must share all of them."""
    is_default = any(each.tolist() == list(range(len(each))) for each in (one, other))
    labels, others = set(one), set(other)
    return labels == others if is_default else not labels.isdisjoint(others)


def _table(columns: list[pl.Series]) -> pl.DataFrame:
    names = [column.name for column in columns]
    if repeated := next((name for name in names if names.count(name) > 1), None):
        raise InputError(f"Two columns are named {repeated!r}. Rename one.")
    if len({len(column) for column in columns}) > 1:
        lengths = ", ".join(f"{column.name} has {len(column):,}" for column in columns)
        raise InputError(f"The columns differ in length: {lengths}. Give one value for each row.")
    return pl.DataFrame(columns)


def _holds_lists(values: Any) -> bool:
    if getattr(values, "ndim", 1) != 1 or not isinstance(values, Iterable):
        return False
    first = next((each for each in values if each is not None), None)
    return isinstance(first, _LISTS)


def _flat(values: Any) -> Any:
    """A matrix of one column as a vector, since Keras and CatBoost give their outputs so."""
    return np.ravel(values) if getattr(values, "shape", ())[1:] == (1,) else values


def _as_marks(values: Any) -> Any:
    """A matrix of 0 and 1 with a column for each tag; None if it is anything else."""
    values = values.toarray() if hasattr(values, "toarray") else values
    if _holds_lists(values) and len({len(each or ()) for each in map(_listed, values)}) > 1:
        return None
    matrix = np.asarray(values)
    is_marks = matrix.ndim == 2 and matrix.shape[1] > 1 and matrix.dtype.kind in "biuf"
    return matrix if is_marks and np.isin(matrix, (0, 1)).all() else None


def _listed(value: Any) -> list[Any] | None:
    return list(value) if isinstance(value, _LISTS) else None


def _series(name: str, values: Any) -> pl.Series:
    """Any column of values. Unlike polars' own conversion, it takes objects of mixed types."""
    if isinstance(values, pl.Series):
        return values.alias(name)
    if hasattr(values, "isna") and not (isinstance(values.dtype, np.dtype) and values.dtype != "O"):
        values = values.astype(object).where(~values.isna(), None)
    if _holds_lists(values):
        return pl.Series(name, list(map(_listed, values)), strict=False)
    array = np.asarray(values)
    if array.ndim != 1:
        raise InputError(f"{name} must have one value for each row, but has shape {array.shape}.")
    return pl.Series(name, array.tolist() if array.dtype == object else array, strict=False)


@dataclass
class Arrays:
    """The arguments of `evaluate`, gathered as one frame and the config keys that describe it."""

    columns: list[pl.Series] = field(default_factory=list)
    arguments: dict[str, str] = field(default_factory=dict)  # by column
    dataset: dict[str, Any] = field(default_factory=dict)
    models: dict[str, Any] = field(default_factory=dict)
    slices: list[str] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)

    def frame(self) -> pl.DataFrame:
        """The columns gathered so far, which must be of one length."""
        return _table(self.columns)

    def add(self, name: str, values: Any, argument: str) -> str:
        """Add the column that came in `argument`, and return its name."""
        self.arguments[name] = argument
        self.columns.append(_series(name, _flat(values)))
        return name

    def add_labels(
        self, labels: Any, classes: Sequence[object] | None, ordered: bool
    ) -> dict[str, Any]:
        """The keys of `dataset` that describe them."""
        names = None if classes is None else list(map(str, classes))
        if (marks := _as_marks(labels)) is not None:
            if (marks.sum(axis=1) == 1).all():
                warnings.warn(
                    "y_true is a matrix, so it is read as tags that are each predicted apart. If "
                    "it is one-hot, pass y_true.argmax(axis=1) and name the columns in `classes`.",
                    stacklevel=3,
                )
            self.tags = names or list(map(str, getattr(labels, "columns", range(marks.shape[1]))))
            target = self.add("label", self._tag_lists(marks, "y_true"), "y_true")
            return {"target": target, "tags": True, "classes": self.tags}
        target = self.add("label", labels, "y_true")
        if self.columns[-1].dtype == pl.List:
            self.tags = names or []
            return {"target": target, "tags": True, "classes": names}
        return {"target": target, **({"ordered": True, "classes": names} if ordered else {})}

    def _tag_lists(self, marks: Any, argument: str) -> pl.Series:
        if marks.shape[1] != len(self.tags):
            raise InputError(f"{argument} has {marks.shape[1]} columns. Name each in `classes`.")
        names = np.array(self.tags, dtype=object)
        return pl.Series([names[row].tolist() for row in marks == 1], dtype=pl.List(pl.String))

    def add_slices(self, slices: Any) -> None:
        """Add each column of a frame or mapping as a slice."""
        is_column = hasattr(slices, "name") and hasattr(slices, "to_frame")
        by = as_frame(slices.to_frame() if is_column else slices).get_columns()
        self.columns += by
        self.slices = [column.name for column in by]

    def add_scores(
        self, scores: Any, classes: Sequence[object] | None, keys: Mapping[str, Any]
    ) -> None:
        """Add a model, with these further keys, for each vector or matrix of scores."""
        for name, output, argument in _by_model(scores, "model", "scores"):
            if hasattr(output, "predict"):
                raise InputError(f"{argument} is a model. Pass its output, or use `evalpipe.run`.")
            if np.ndim(output) > 2:
                raise InputError(
                    f"{argument} has a matrix for each tag. Pass one column for each, as in "
                    "np.column_stack([each[:, 1] for each in scores])."
                )
            if np.ndim(output) < 2 or (np.shape(output)[1] == 1 and not self.tags):
                self.models[name] = {"scores": self.add(f"{name} score", output, argument), **keys}
                self._refuse_labels(self.columns[-1], argument)
                continue
            matrix = np.asarray(output)
            # A frame's column names say which class is which. Nothing else does.
            names = getattr(output, "columns", None) if classes is None else classes
            names = (self.tags or None) if names is None else names
            if names is None or len(names) != matrix.shape[1]:
                raise InputError(
                    f"The scores of {name!r} have {matrix.shape[1]} columns. Name the class of "
                    "each, as in classes=model.classes_."
                )
            by_class = {
                str(k): self.add(f"{name} {k}", matrix[:, at], f"{argument}[:, {at}]")
                for at, k in enumerate(names)
            }
            self.models[name] = {"scores": by_class, **keys}

    def _refuse_labels(self, scores: pl.Series, argument: str) -> None:
        """scikit-learn's second argument is often `y_pred`, so say where that goes."""
        labels = self.columns[0]
        if scores.dtype == labels.dtype == pl.String:
            words = scores.filter(scores.cast(pl.Float64, strict=False).is_null())
            if words.is_in(labels.implode()).any():
                raise InputError(f"`{argument}` holds labels. Pass them as `predictions`.")

    def add_predictions(self, predictions: Any, confidence: Any, abstain: Any) -> None:
        """Add a model for each vector of labels, or matrix of tags."""
        alone = "predictions" if self.models else "model"
        for name, labels, argument in _by_model(predictions, alone, "predictions"):
            if name in self.models:
                raise InputError(f"{name!r} is in both `scores` and `predictions`. Rename one.")
            if self.tags and (marks := _as_marks(labels)) is not None:
                labels = self._tag_lists(marks, argument)
            keys = {"predictions": self.add(f"{name} prediction", labels, argument)}
            sure = confidence.get(name) if isinstance(confidence, Mapping) else confidence
            if sure is not None:
                keys["confidence"] = self.add(f"{name} confidence", sure, "confidence")
            self.models[name] = keys | ({} if abstain is None else {"abstain": abstain})


def _by_model(given: Any, alone: str, argument: str) -> list[tuple[str, Any, str]]:
    if isinstance(given, Mapping):
        return [(str(name), each, f"{argument}[{name!r}]") for name, each in given.items()]
    return [(alone, given, argument)]
