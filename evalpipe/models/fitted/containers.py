"""The forms in which a fitted model may want its columns, the likeliest first."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import polars as pl

from evalpipe.data.parsing.identifiers import is_text
from evalpipe.models.fitted.columns import ModelColumns, wordy
from evalpipe.models.steps.frames import as_array, as_frame, as_matrix, has_pandas, is_number

Offer = Callable[[], Any]


def offers(columns: ModelColumns, table: pl.DataFrame, knows_width: bool) -> Iterator[Offer]:
    """Where the model's record is whole, there is one form. Its own code may want another."""
    yield from _forms(columns, table, knows_width)
    if not columns.record.is_whole:
        parsed = columns.table(parse_unknown=True)
        if parsed.schema != table.schema:
            yield from _forms(columns, parsed, knows_width)


def authors_frame(columns: ModelColumns) -> Any:
    """The rows in the very frame that the author would pass; None if that would not do."""
    takes, names = columns.record.takes, columns.record.names
    native = columns.written.native(columns.data_names)
    if native is None:
        return None
    for (at, column), kind in zip(columns.raw.items(), native.dtypes, strict=True):
        wants = takes[at].kind if at in takes and takes[at].sure else None
        is_unparsed = wants == "number" and is_text(column.values)
        # scikit-learn's imputers overlook the None that polars has for missing text.
        is_blank = wants == "text" or (isinstance(native, pl.DataFrame) and is_text(column.values))
        is_blank &= column.values.has_nulls()
        if is_unparsed or is_blank or (wants == "category" and str(kind) != "category"):
            return None
    rows = next(iter(columns.raw.values())).rows.to_numpy()
    read = [names[at] for at in columns.raw]
    if isinstance(native, pl.DataFrame):
        frame = native[rows].rename(dict(zip(native.columns, read, strict=True)))
        return frame.select(name if name in frame else pl.lit(np.nan).alias(name) for name in names)
    return native.iloc[rows].set_axis(read, axis=1).reindex(columns=names)


def _forms(columns: ModelColumns, table: pl.DataFrame, knows_width: bool) -> Iterator[Offer]:
    is_open = not columns.record.is_whole
    if columns.is_named or (is_open and not knows_width):
        yield lambda: _frame(columns, table)
        if is_open and has_pandas():
            yield lambda: table
    if not columns.is_named and not columns.is_prose:
        yield lambda: _matrix(table)
    if columns.is_prose or (is_open and not columns.is_named):
        alone = table.columns if table.width == 1 else wordy(table)
        if len(alone) == 1:
            yield (
                lambda: (
                    as_frame(table[alone]).iloc[:, 0] if has_pandas() else as_array(table[alone[0]])
                )
            )


def _matrix(table: pl.DataFrame) -> Any:
    if all(map(is_number, table)):
        return as_matrix(table.get_columns())
    return np.column_stack([as_array(column).astype(object) for column in table])


def _frame(columns: ModelColumns, table: pl.DataFrame) -> Any:
    takes = columns.record.takes
    frame = as_frame(table, {table.columns[at]: each.gap for at, each in takes.items()})
    for at, each in takes.items():
        values = table.to_series(at)
        if each.kind == "category" or (each.kind == "number or category" and is_text(values)):
            import pandas as pd

            # With no record of the levels, their codes depend on all that the file holds.
            is_unrecorded = each.levels is None and values.dtype == pl.String
            found = columns.all_levels(at) if is_unrecorded else values.drop_nulls().unique()
            frame[values.name] = pd.Categorical(values.to_list(), sorted(found))
    return frame
