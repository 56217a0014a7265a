"""Columns, usually the labels, looked up in a second file."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import polars as pl

from evalpipe.config.schema import Join
from evalpipe.data.parsing.spelling import Spelling, as_key
from evalpipe.data.readers.columns import read_piece, stacked
from evalpipe.data.readers.pieces import SourceTable
from evalpipe.errors import InputError

MATCHED = "__matched"
MOST_ROWS = 20_000_000


@dataclass(frozen=True)
class JoinedColumns:
    description: str
    key: Sequence[str]
    keys: pl.DataFrame  # distinct and complete
    values: pl.DataFrame  # row for row with `keys`
    spelling: Spelling

    def attach(self, frame: pl.DataFrame, spelling: Spelling, start: int) -> pl.DataFrame:
        """The frame with the looked-up columns and MATCHED. `start` rows came before it."""
        if not self.key:
            found = self.values.slice(start, frame.height)
            return frame.with_columns(*found, pl.lit(True).alias(MATCHED))
        own = pl.DataFrame(
            (_whole if self.keys[name].dtype == pl.Int64 else as_key)(frame[name], spelling)
            for name in self.key
        )
        indexed = self.keys.with_row_index(MATCHED)
        index = own.join(indexed, on=self.key, how="left", maintain_order="left")[MATCHED]
        return frame.with_columns(*(c.gather(index) for c in self.values), index.is_not_null())


def read_lookup(join: Join, table: SourceTable, columns: Sequence[str]) -> JoinedColumns:
    if sum(piece.rows for piece in table.pieces) > MOST_ROWS:
        raise InputError(
            f"{table.description} has more than {MOST_ROWS:,} rows, the most that a join holds in "
            "memory. Join the tables beforehand."
        )
    spelling = table.pieces[0].spelling
    wanted = dict.fromkeys([*join.key, *columns] or table.columns[:1])
    frames = [read_piece(piece, wanted) for piece in table.pieces]
    frame = stacked(frames)
    if join.by_position:
        return JoinedColumns(table.description, (), pl.DataFrame(), frame, spelling)
    keys = pl.DataFrame(_comparable(frame[name], spelling) for name in join.key)
    complete = keys.select(pl.all_horizontal(pl.all().is_not_null())).to_series()
    if keys.filter(complete).n_unique() < complete.sum():
        first = index = (keys.is_duplicated() & complete).arg_true()[0]
        for piece, rows in zip(table.pieces, frames, strict=True):  # noqa: B007
            if index < rows.height:
                break
            index -= rows.height
        key = ", ".join(f"{name} {keys[name][first]!r}" for name in join.key)
        raise InputError(
            f"{piece.locate(index)}: the key {key} is repeated further down, so a row would have "
            "two matches. Remove the repeats, or add the column that tells them apart to the key.",
            ("dataset", "join", "key"),
        )
    values = pl.DataFrame([frame[name].filter(complete) for name in columns])
    return JoinedColumns(table.description, join.key, keys.filter(complete), values, spelling)


def row_starts(main: SourceTable, lookup: JoinedColumns) -> list[int]:
    """For a join by position: the rows before each piece."""
    sizes = (read_piece(piece, {piece.columns[0]: None}).height for piece in main.pieces)
    *starts, rows = accumulate(sizes, initial=0)
    if rows != lookup.values.height:
        raise InputError(
            f"{main.description} has {rows:,} rows and {lookup.description} has "
            f"{lookup.values.height:,}, so they cannot be matched row for row. Empty lines do not "
            "count: write NA for a missing value. For a file with no header, set read.columns.",
            ("dataset", "join", "by_position"),
        )
    return starts


def _comparable(values: pl.Series, spelling: Spelling) -> pl.Series:
    whole = _whole(values, spelling)
    if whole.count() == values.count():
        return whole
    written = as_key(values, spelling)
    return whole if whole.count() == written.count() else written


def _whole(values: pl.Series, spelling: Spelling) -> pl.Series:
    """As Int64, so that 007 matches the 7 that a spreadsheet made of it; null where not one."""
    keys = values if values.dtype.is_integer() else as_key(values, spelling)
    return keys.cast(pl.Int64, strict=False)
