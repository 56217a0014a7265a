"""The rows to evaluate: `where` and `window`."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from itertools import combinations

import polars as pl

from evalpipe.config.schema import Window
from evalpipe.data.parsing.inference import stray_word
from evalpipe.errors import InputError

_AT = ("dataset", "where")
_POSITION = "__position"
_QUOTED = r"'[^']*'|\"[^\"]*\""
_ADVICE = "Write numbers bare, text in single quotes and dates as '2024-01-31'."
# The table is read in pieces, so an average, a rank or a subquery would see only part of it.
_ROW_BY_ROW = "The condition must test each row's own columns, with no aggregate or subquery."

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
    unquoted = re.sub(_QUOTED, "''", where)
    if not columns or re.search(r"(?i)\bselect\b|\)\s*over\b", unquoted):
        raise InputError(_ROW_BY_ROW, _AT)
    if date := re.search(r"\b\d+([-/])\d\d?\1\d+\b", unquoted):
        raise InputError(f"Without quotes, {date[0]} is arithmetic. {_ADVICE}", _AT)
    return columns


def meets(where: str, typed: pl.DataFrame, as_text: Mapping[str, pl.Series]) -> pl.Series:
    """Whether each row meets the condition; unknown is no, as in SQL.

    A file does not say whether 007 is a number or a code, so where the condition does not fit the
    `typed` columns, those that have a form `as_text` are tried in it. Never for an ordering: as
    text, 9 is more than 10.
    """
    for column in typed:
        if column.dtype.is_temporal() and _compared_with_number(column.name, where):
            raise InputError(f"{column.name!r} holds dates, not numbers. {_ADVICE}", _AT)
    retyped = [name for name in as_text if _only_matched(name, where) or not typed[name].count()]
    failure = ""
    for count in range(len(retyped) + 1):
        for names in combinations(retyped, count):
            frame = typed.with_columns(as_text[name] for name in names).with_row_index(_POSITION)
            try:
                # With the frame's types at hand, polars reads '2024-01-31' as a date.
                met = frame.sql(f"SELECT {_POSITION} FROM self WHERE ({where}\n)").to_series()
            except pl.exceptions.PolarsError as error:
                failure = failure or _cause(error)
            else:
                return pl.repeat(False, frame.height, eager=True).scatter(met, True)
    if "aggregate" in failure:
        raise InputError(_ROW_BY_ROW, _AT)
    if "predicate" in failure:
        raise InputError("The condition must be true or false, as in age >= 18.", _AT)
    for column in typed:
        if (word := stray_word(column)) is not None:
            failure += f"; {column.name!r} is text, since {word!r} is not in read.null_values"
    raise InputError(f"The condition does not fit the data: {failure}. {_ADVICE}", _AT)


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


def _compared_with_number(name: str, where: str) -> bool:
    """polars would compare the number with the days or microseconds since 1970."""
    column = rf'"?\b{re.escape(name)}\b"?'
    operator = r"\s*(?:[<>=!]+|(?:not\s+)?(?:between|in\s*\())\s*"
    return bool(re.search(rf"(?i){column}{operator}\d|\b\d+{operator}{column}(?!\s*\()", where))


def _before(moment: datetime, duration: str) -> datetime:
    earlier: datetime = pl.Series([moment]).dt.offset_by(f"-{duration}").item()
    return earlier


def _cause(error: Exception) -> str:
    return str(error).partition("\n")[0].partition(" (create")[0].rstrip(".")
