"""The rows to evaluate: `where` and `window`."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from itertools import combinations

import polars as pl

from evalpipe.config.schema import Window
from evalpipe.errors import InputError

_AT = ("dataset", "where")

Span = tuple[datetime | None, datetime]
"""Later than the first moment, up to and including the second."""


def condition_columns(where: str | None) -> list[str]:
    if where is None:
        return []
    try:
        condition = pl.sql_expr(where)
    except pl.exceptions.PolarsError as error:
        raise InputError(
            f"This is not a SQL condition: {_cause(error)}. Write one like region = 'north' AND "
            "age >= 18.",
            _AT,
        ) from None
    columns = list(dict.fromkeys(condition.meta.root_names()))
    # The table is read in pieces, so an average or a subquery would see only part of it.
    subquery = any(name.startswith("_POLARS") for name in columns)
    if subquery or not columns or not condition.meta.is_row_separable():
        raise InputError(
            "The condition must test each row's own columns, with no aggregate or subquery.", _AT
        )
    return columns


def meets(where: str, typed: pl.DataFrame, as_text: Mapping[str, pl.Series]) -> pl.Series:
    """Whether each row meets the condition; unknown is no, as in SQL.

    A file does not say whether 007 is a number or a code, so where the condition does not fit the
    `typed` columns, those that have a form `as_text` are tried in it. Never for an ordering: as
    text, 9 is more than 10.
    """
    retyped = [name for name in as_text if _only_matched(name, where) or not typed[name].count()]
    failure = ""
    for count in range(len(retyped) + 1):
        for names in combinations(retyped, count):
            frame = typed.with_columns(as_text[name] for name in names)
            try:
                # With the frame's types at hand, polars reads '2024-01-31' as a date.
                met = frame.sql(f"SELECT ({where}\n) FROM self").to_series()
            except pl.exceptions.PolarsError as error:
                failure = failure or _cause(error)
                continue
            if met.dtype not in (pl.Boolean, pl.Null):
                raise InputError("The condition must be true or false, as in age >= 18.", _AT)
            return met.cast(pl.Boolean).fill_null(False)
    raise InputError(
        f"The condition does not fit the data: {failure}. Write numbers bare, text in single "
        "quotes and dates as '2024-01-31'.",
        _AT,
    )


def window_span(window: Window, as_of: datetime) -> Span:
    if as_of.tzinfo:
        as_of = as_of.astimezone(UTC).replace(tzinfo=None)
    end = _before(as_of, window.lag) if window.lag else as_of
    return (_before(end, window.last) if window.last else None), end


def _only_matched(name: str, where: str) -> bool:
    uses = re.findall(
        rf'(?i)\b{re.escape(name)}\b"?\s*(=|!=|<>|(?:not\s+)?(?:in|i?like)\b)?', where
    )
    return bool(uses) and all(uses)


def _before(moment: datetime, duration: str) -> datetime:
    earlier: datetime = pl.Series([moment]).dt.offset_by(f"-{duration}").item()
    return earlier


def _cause(error: Exception) -> str:
    return str(error).partition("\n")[0].partition(" (create")[0].rstrip(".")
