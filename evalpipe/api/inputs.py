"""Python objects as the frame and config that the pipeline takes."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from evalpipe.config.loading import Loaded, load_config
from evalpipe.errors import InputError


def with_estimators(
    config: str | PathLike[str] | Mapping[str, Any], estimators: Mapping[str, Any]
) -> tuple[Loaded, dict[str, Any]]:
    """The config with each estimator object's class named in it, and the objects by model."""
    objects = dict(estimators)
    if not isinstance(config, Mapping):
        overrides = [f"models.{name}.estimator={_class_path(o)}" for name, o in objects.items()]
        return load_config(Path(config), overrides), objects
    models = config.get("models", {})
    if not isinstance(models, Mapping):
        return load_config(config), objects
    models = dict(models)
    for name, model in models.items():
        given = model.get("estimator") if isinstance(model, Mapping) else model
        if hasattr(given, "fit"):
            objects.setdefault(name, given)
    for name, estimator in objects.items():
        keys = models[name] if isinstance(models.get(name), Mapping) else {}
        models[name] = {**keys, "estimator": _class_path(estimator)}
    return load_config({**config, "models": models}), objects


def _class_path(estimator: object) -> str:
    return f"{type(estimator).__module__}.{type(estimator).__name__}"


def as_frame(data: Any) -> pl.DataFrame:
    """A polars frame from a polars or pandas frame, or a mapping of columns."""
    if isinstance(data, pl.DataFrame | pl.LazyFrame):
        return data.lazy().collect()
    if not hasattr(data, "items") or getattr(data, "ndim", 2) != 2:
        raise InputError(f"Expected a polars or pandas frame, not a {type(data).__name__}.")
    return _table([_series(str(name), values) for name, values in data.items()])


def _table(columns: list[pl.Series]) -> pl.DataFrame:
    names = [column.name for column in columns]
    if repeated := next((name for name in names if names.count(name) > 1), None):
        raise InputError(f"Two columns are named {repeated!r}. Rename one.")
    if len({len(column) for column in columns}) > 1:
        lengths = ", ".join(f"{column.name} has {len(column):,}" for column in columns)
        raise InputError(f"The columns differ in length: {lengths}. Give one value for each row.")
    return pl.DataFrame(columns)


def _series(name: str, values: Any) -> pl.Series:
    """Column by column, since polars' own conversion from pandas needs pyarrow for text."""
    if isinstance(values, pl.Series):
        return values.alias(name)
    if hasattr(values, "isna") and not (isinstance(values.dtype, np.dtype) and values.dtype != "O"):
        values = values.astype(object).where(~values.isna(), None)
    array = np.asarray(values)
    if array.ndim != 1:
        raise InputError(f"{name} must have one value for each row, but has shape {array.shape}.")
    return pl.Series(name, array.tolist() if array.dtype == object else array, strict=False)


def score_table(
    y_true: Any, scores: Any, classes: Sequence[object] | None, weight: Any, group: Any, slices: Any
) -> tuple[pl.DataFrame, dict[str, Any]]:
    """One frame of all the arrays, and the config keys that describe it."""
    roles = {"target": ("label", y_true), "weight": ("weight", weight), "group": ("group", group)}
    given = {role: _series(name, x) for role, (name, x) in roles.items() if x is not None}
    dataset = {role: column.name for role, column in given.items()}
    columns = list(given.values())
    models: dict[str, Any] = {}
    for name, output in (scores if isinstance(scores, Mapping) else {"model": scores}).items():
        if np.ndim(output) < 2:
            columns.append(_series(f"{name} score", output))
            models[str(name)] = {"scores": columns[-1].name}
            continue
        matrix = np.asarray(output)
        # A frame's column names say which class is which. Nothing else does, so we never guess.
        names = getattr(output, "columns", None) if classes is None else classes
        if names is None or len(names) != matrix.shape[1]:
            raise InputError(
                f"The scores of {name!r} have {matrix.shape[1]} columns. Name the class of each, "
                "as in classes=model.classes_."
            )
        by_class = {str(k): _series(f"{name} {k}", matrix[:, i]) for i, k in enumerate(names)}
        columns += by_class.values()
        models[str(name)] = {"scores": {k: column.name for k, column in by_class.items()}}
    by = [] if slices is None else as_frame(slices).get_columns()
    described = {"dataset": dataset, "models": models, "slices": [column.name for column in by]}
    return _table([*columns, *by]), described
