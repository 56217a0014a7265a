"""SQL conditions on rows: `dataset.where`, and the `where` of a slice."""

import re
from collections.abc import Callable, Mapping
from functools import partial
from itertools import combinations

import polars as pl

from evalpipe.data.parsing.inference import stray_word
from evalpipe.errors import InputError

_AT = ("dataset", "where")
_POSITION = "__position"
_QUOTED = r"'[^']*'|\"[^\"]*\""
_PATH = r"\b[A-Za-z_]\w*(?:\.[A-Za-z_]\w*|\[-?\d+\])+"
_TEXT = "__text "
_TRUTH = r"(?i)'(true|false)'"
_MATCHES = r"(?i:=|!=|<>|(?:not\s+)?in)"
_TEXT_TYPE = r"(?i:text|string|varchar|char|character)\b"
_TEXT_USES = (
    rf"{{}}\s*(?i:as\s|::)\s*{_TEXT_TYPE}",
    r"{}\s*(?i:\|\||!?~|(?:not\s+)?i?like\b)",
    r"\|\|\s*{}",
    r"\b(?i:lower|upper|left|right|substr(?:ing)?|(?:char_)?length|[lr]?trim|replace|concat"
    r"|starts_with|ends_with|regexp_like)\s*\(\s*{}",
)
_ADVICE = "Write numbers bare, text in single quotes and dates as '2024-01-31'."
# The table is read in pieces, so an average, a rank or a subquery would see only part of it.
_ROW_BY_ROW = "The condition must test each row's own columns, with no aggregate or subquery."


def condition_columns(where: str | None) -> list[str]:
    """The columns that a `where` reads. Refuses one that is not a test of each row alone."""
    if where is None:
        return []
    try:
        condition = pl.sql_expr(_with_quoted_paths(where))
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


def _with_quoted_paths(where: str) -> str:
    """A path such as output.score is one column's name to SQL."""
    return re.sub(rf"{_QUOTED}|({_PATH})", lambda at: f'"{at[1]}"' if at[1] else at[0], where)


def _reading_text(where: str, typed: pl.DataFrame, as_text: Mapping[str, pl.Series]) -> str:
    """The condition, with each column's own text in the places where it is used as text."""
    for column in typed:
        name = re.escape(column.name)
        named = rf'(?P<name>"{name}"|(?<![\w"]){name}(?![\w"]))'
        matches = [rf"{named}\s*{_MATCHES}\s*(?:'[^']*'|\(\s*'[^)]*\))"]
        matches.append(rf"'[^']*'\s*(?:=|!=|<>)\s*{named}")
        uses = [use.format(named) for use in _TEXT_USES] if column.name in as_text else []
        if column.dtype == pl.Boolean:
            for use in matches:
                where = _in_each(use, where, lambda at: re.sub(_TRUTH, r"\1", at[0]))
        elif column.name in as_text and not column.dtype.is_temporal():
            uses += matches
        twin = f'"{_TEXT}{column.name}"'
        for use in uses:
            where = _in_each(use, where, partial(_renamed, twin))
    return where


def _in_each(use: str, where: str, change: Callable[[re.Match[str]], str]) -> str:
    return re.sub(rf"{use}|{_QUOTED}", lambda at: change(at) if at["name"] else at[0], where)


def _renamed(twin: str, at: re.Match[str]) -> str:
    return at.string[at.start() : at.start("name")] + twin + at.string[at.end("name") : at.end()]


def meets(where: str, typed: pl.DataFrame, as_text: Mapping[str, pl.Series]) -> pl.Series:
    """Whether each row meets the condition; unknown is no, as in SQL.

    A file does not say whether 007 is a number or a code, so a column that has a form `as_text` is
    read in it where the condition treats it as text, or does not fit otherwise. Never for an
    ordering: as text, 9 is more than 10.
    """
    where = _reading_text(_with_quoted_paths(where), typed, as_text)
    twins = [column.alias(_TEXT + name) for name, column in as_text.items()]
    for column in typed:
        if column.dtype.is_temporal() and _compared_with_number(column.name, where):
            raise InputError(f"{column.name!r} holds dates, not numbers. {_ADVICE}", _AT)
    numeric = [name for name in as_text if typed[name].dtype.is_numeric()]
    retyped = [name for name in numeric if _only_matched(name, where) or not typed[name].count()]
    failure = ""
    for count in range(len(retyped) + 1):
        for names in combinations(retyped, count):
            frame = typed.with_columns(*twins, *map(as_text.get, names)).with_row_index(_POSITION)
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


def _cause(error: Exception) -> str:
    return str(error).partition("\n")[0].partition(" (create")[0].rstrip(".")
