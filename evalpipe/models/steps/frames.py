"""Polars columns in the containers that estimators were written for."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl


def has_pandas() -> bool:
    try:
        import pandas  # noqa: F401
    except ImportError:
        return False
    return True


def is_number(column: pl.Series) -> bool:
    return column.dtype.is_numeric() or column.dtype == pl.Boolean


def as_matrix(columns: Sequence[pl.Series]) -> Any:
    return pl.DataFrame([column.cast(pl.Float64) for column in columns]).to_numpy(order="c")


def as_array(column: pl.Series, gap: Any = np.nan) -> Any:
    """As pandas holds it: an imputer does not take None among objects for a missing value."""
    if column.dtype.is_nested():
        return np.fromiter(column.to_list(), object, len(column))
    array = column.to_numpy()
    if array.dtype == object and column.has_nulls():
        array = array.copy()
        array[column.is_null().to_numpy()] = gap
    return array


def as_frame(table: pl.DataFrame, gaps: Mapping[str, Any] = {}) -> Any:
    """In pandas where it is installed. An Enum becomes a category."""
    arrays = {column.name: as_array(column, gaps.get(column.name, np.nan)) for column in table}
    if not has_pandas():
        return table.with_columns(
            pl.Series(name, array.tolist(), pl.Object)
            for name, array in arrays.items()
            if array.dtype == object and table[name].has_nulls()
        )
    import pandas as pd

    # Column by column, because polars' own conversion needs pyarrow.
    for name, kind in table.schema.items():
        if isinstance(kind, pl.Enum):
            arrays[name] = pd.Categorical(arrays[name], kind.categories.to_list())
        elif isinstance(kind, pl.Datetime) and kind.time_zone:
            arrays[name] = (
                pd.Series(arrays[name]).dt.tz_localize("UTC").dt.tz_convert(kind.time_zone)
            )
        elif gaps.get(name, np.nan) is None and arrays[name].dtype == object:
            arrays[name] = pd.Series(arrays[name], dtype=object)
    return pd.DataFrame(arrays)


def take(rows: Any, places: Any) -> Any:
    """Some rows of a frame or an array."""
    return getattr(rows, "iloc", rows)[places]
