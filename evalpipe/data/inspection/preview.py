"""A first look at a file that no config describes yet."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from evalpipe.config.dataset import Read
from evalpipe.data.parsing.dtypes import is_plain
from evalpipe.data.parsing.nested import as_list, from_text
from evalpipe.data.parsing.numbers import try_numbers
from evalpipe.data.parsing.spelling import BadValue, Spelling, text
from evalpipe.data.prepare.features import typed_feature
from evalpipe.data.readers.columns import read_piece, stacked
from evalpipe.data.readers.files import open_files
from evalpipe.data.readers.pieces import UNNAMED, SourceTable, is_unnamed
from evalpipe.errors import InputError

_SAMPLE = 200_000
FEW = 20  # the most values of a column that may be a label or a slice


@dataclass(frozen=True, eq=False)
class Preview:
    """A file, and its first rows with each nested value under the path that leads to it."""

    path: str
    read: Read
    table: SourceTable
    sample: pl.DataFrame

    @staticmethod
    def of(path: str, read: Read, expected: Sequence[str]) -> "Preview":
        """Open the file. If it has no header, its columns are numbered."""
        table = open_files(path, Path(), read, expected)
        if table.sheet:  # a run looks for other columns, and so might choose another sheet
            read = Read(**read.model_dump(exclude_unset=True) | {"sheet": table.sheet})
        if _has_no_header(sample := _sample(table), table.pieces[0].spelling):
            names = [f"column_{position + 1}" for position in range(len(table.columns))]
            read = Read(**read.model_dump(exclude_unset=True) | {"columns": names})
            sample = _sample(table := open_files(path, Path(), read))
        return Preview(path, read, table, sample)

    @property
    def spelling(self) -> Spelling:
        """How the file writes numbers and missing values."""
        return self.table.pieces[0].spelling

    @property
    def names(self) -> list[str]:
        """The columns, and the paths into them."""
        return list(dict.fromkeys([*self.sample.columns, *self.table.columns]))

    def whole_column(self, name: str, pieces: int | None = None) -> pl.Series:
        """A column in all the rows, or in so many pieces of them."""
        with_rows = [piece for piece in self.table.pieces if piece.rows][:pieces]
        return stacked([read_piece(piece, {name: None}) for piece in with_rows]).to_series()

    def typed(self, besides: Sequence[str]) -> tuple[list[pl.Series], dict[str, str]]:
        """The sample's other columns as their values suggest, and why any cannot be read."""
        columns, unusable = [], {}
        for column in self.sample.drop(besides, strict=False):
            try:
                if column.dtype == pl.List:
                    columns.append(column)
                elif not is_unnamed(column.name):
                    columns.append(typed_feature(column, self.spelling, []))
            except BadValue as bad:
                unusable[column.name] = str(bad)
        return columns, unusable


def _sample(table: SourceTable) -> pl.DataFrame:
    piece = next((piece for piece in table.pieces if piece.rows), table.pieces[0])
    frame = read_piece(piece, dict.fromkeys(table.columns)).head(_SAMPLE)
    if frame.is_empty():
        raise InputError(f"There are no rows in {table.description}, only column names.")
    return pl.DataFrame([leaf for column in frame for leaf in _leaves(column)])


def _leaves(column: pl.Series) -> Iterator[pl.Series]:
    """Plain columns and lists of numbers or texts, each under the path that leads to it."""
    if column.dtype == pl.String and column.drop_nulls().str.contains(r"^\s*[\[{]").all():
        with suppress(BadValue):
            column = from_text(column) if column.count() else column
    column = as_list(column)
    if column.dtype == pl.Struct:
        for field in column.struct.unnest():
            yield from _leaves(field.alias(f"{column.name}.{field.name}"))
    elif column.dtype == pl.List and (column.list.len() == 1).all():
        yield from _leaves(column.list.first().alias(f"{column.name}[0]"))
    elif column.dtype == pl.List:
        with suppress(pl.exceptions.PolarsError):
            column = column.cast(pl.List(pl.Float64))
        if column.dtype in (pl.List(pl.Float64), pl.List(pl.String)):
            yield column
    elif is_plain(column):
        yield column


def _is_numbered_by_pandas(sample: pl.DataFrame) -> bool:
    """Whether the names count from 0: all of them, or those of fractions that follow an index."""
    first = sample.columns.index("0") if "0" in sample.columns else 0
    names = sample.columns[first:]
    is_counted = names == [str(position) for position in range(len(names))]
    are_fractions = len(names) > 1 and all(sample[x].str.contains(r"\.").any() for x in names)
    return is_counted and (not first or are_fractions)


def _has_no_header(sample: pl.DataFrame, spelling: Spelling) -> bool:
    """Whether each supposed name looks like the values below it."""
    if any(column.dtype != pl.String for column in sample) or _is_numbered_by_pandas(sample):
        return False
    alike = []
    for column in sample:
        name = re.sub(r" \[\d+\]$", "", column.name)
        values = text(column, spelling).drop_nulls()
        if name == UNNAMED or name in spelling.missing or values.is_empty():
            continue
        try:
            unread = try_numbers(pl.concat([pl.Series([name]), values]), spelling)[1]
        except BadValue:
            continue
        if not unread[1:].any():
            alike.append(not unread[0])
        elif values.n_unique() <= min(FEW, len(values) / 2):
            alike.append(name in values)
    return bool(alike) and all(alike)
