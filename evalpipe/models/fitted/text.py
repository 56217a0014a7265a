"""A column of text as pandas reads it, which is how the author of a model will have seen it."""

import io
from collections.abc import Sequence
from typing import Any

import pandas as pd
import polars as pl

from evalpipe.data.tables import WrittenColumn


def read_with_pandas(
    column: WrittenColumn,
    *,
    as_text: bool = False,
    known: Sequence[str] = (),
    skip_spaces: bool = False,
) -> Any:
    """The column as a pandas series, with the type that `read_csv` finds for the whole file.

    The cells come from evalpipe's reader, so that the rows match those of every other column.
    `known` are levels that are never missing values, such as NA.
    """
    spelling, count = column.spelling, len(column.values)
    cells = pl.concat([column.values.cast(pl.String), column.distinct.cast(pl.String)])
    cells = cells.fill_null("") if spelling.medium == "text" else cells
    cells = cells.str.strip_chars_start(" ") if skip_spaces else cells
    listed = [marker.strip() for marker in spelling.null_values or ()]
    cells = cells.set(cells.str.strip_chars().is_in(listed), None)
    text = cells.to_pandas()
    if isinstance(kind := column.values.dtype, pl.Enum):
        return text[:count].astype(pd.CategoricalDtype(kind.categories.to_list()))
    if spelling.medium == "typed":
        return (text if kind == pl.String else text.astype("category"))[:count]
    has_comma = spelling.seen_comma if spelling.decimal_comma is None else spelling.decimal_comma
    parsed = pd.read_csv(
        io.StringIO(cells.rename("cells").to_frame().write_csv(quote_style="always")),
        dtype=str if as_text else None,
        keep_default_na=spelling.medium == "text" and spelling.null_values is None,
        na_values=[""],
        decimal="," if has_comma else ".",
        skip_blank_lines=False,
        low_memory=False,
    )["cells"]
    if spelling.medium == "json" and parsed.dtype == object:
        parsed = parsed.where(parsed.notna(), None)  # as `read_json` leaves a null
    return (parsed.mask(text.isin(known), text) if known else parsed)[:count]
