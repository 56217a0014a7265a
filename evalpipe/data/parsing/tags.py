"""Several tags to a row, as lists of text, however the table writes them."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress

import polars as pl

from evalpipe.data.parsing.distinct import recode
from evalpipe.data.parsing.nested import as_list
from evalpipe.data.parsing.spelling import BadValue, Spelling, meaning, text
from evalpipe.data.parsing.vocabulary import OPPOSITES

_TEXTS = pl.List(pl.String)
_MARKS = {word: at for pair in OPPOSITES for at, word in enumerate(pair)}
# An item of a list as JSON, Python, NumPy or PostgreSQL writes it.
_ITEM = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[^,\s][^,]*""")
BRACKETED = r"(?s)^(\[.*\]|\{.*\}|\(.*\)|set\(\))$"


def tag_lists(values: pl.Series, spelling: Spelling, separator: str | None) -> pl.Series:
    """Each row's tags as a list: empty if it has none, and null if they are not known."""
    values = as_list(values)
    if values.dtype != pl.List:
        values = _from_text(values, spelling, separator)
    elif values.dtype.inner.is_nested():  # type: ignore[attr-defined]
        raise BadValue(values, values.is_not_null(), "which is not a list of tags. Flatten it.")
    tag = pl.element().str.strip_chars()
    return values.cast(_TEXTS).list.eval(tag.filter(tag != "")).list.unique(maintain_order=True)


def _from_text(values: pl.Series, spelling: Spelling, separator: str | None) -> pl.Series:
    if values.dtype.is_nested():
        raise BadValue(values, values.is_not_null(), "which is not a list. Name the field of tags.")
    raw = values.cast(pl.String).str.strip_chars()
    is_blank = (raw == "").fill_null(spelling.medium == "text")
    written = text(values, spelling).set(is_blank, "[]")
    is_list = written.str.contains(BRACKETED)
    if separator is None and not is_list.all():
        cure = 'If text separates them, name what does, as in tags: "|".'
        raise BadValue(written, ~is_list, f"which is not a list of tags. {cure}")
    distinct = written.filter(is_list).unique()
    items = pl.Series([_items(each) for each in distinct], dtype=_TEXTS)
    listed = written.replace_strict(distinct, items, default=None, return_dtype=_TEXTS)
    split = written.str.split(separator or ",")
    return pl.select(pl.when(is_list).then(listed).otherwise(split).alias(values.name)).to_series()


def _items(written: str) -> list[str]:
    def unquoted(item: str) -> str:
        if item[0] == '"':
            with suppress(ValueError):
                return str(json.loads(item))
        return item[1:-1].replace("\\'", "'") if item[0] == item[-1] == "'" else item

    inside = written.removeprefix("set")[1:-1]
    if re.fullmatch(r"[\d\s]+", inside):
        return inside.split()
    return [unquoted(item) for item in _ITEM.findall(inside)]


def from_marks(columns: Sequence[pl.Series], spellings: Sequence[Spelling]) -> pl.Series:
    """The names of the columns that mark each row. It is null if any of them is missing."""
    marks = []
    for column, spelling in zip(columns, spellings, strict=True):
        written = text(column, spelling)
        marks.append(recode(written, lambda value: _MARKS.get(meaning(value))))
        if (wrong := marks[-1].is_null() & written.is_not_null()).any():
            raise BadValue(column, wrong, "but a tag's column holds only 0 and 1, or no and yes.")
    names = pl.concat_list(pl.when(mark == 1).then(pl.lit(mark.name)) for mark in marks)
    known = pl.all_horizontal(mark.is_not_null() for mark in marks)
    return pl.select(pl.when(known).then(names.list.drop_nulls())).to_series()
