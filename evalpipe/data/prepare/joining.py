"""Columns, usually the labels, looked up in a second file."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

import polars as pl

from evalpipe.config.dataset import Join
from evalpipe.data.parsing.escaping import unescape_ids
from evalpipe.data.parsing.spelling import BadValue, Spelling, as_codes, as_key
from evalpipe.data.readers.columns import read_piece, stacked
from evalpipe.data.readers.pieces import SourceTable, locate, matching
from evalpipe.errors import InputError, Problem

MATCHED = "__matched"
MOST_ROWS = 20_000_000
_BY_POSITION = ("dataset", "join", "by_position")
_IDENTIFIER = re.compile(r"(?i:(^|[_ ])id)$|[a-z]Id$")


@dataclass(frozen=True)
class JoinedColumns:
    """The second file's columns, in memory and ready to be looked up."""

    description: str
    key: Sequence[str]
    keys: pl.DataFrame  # distinct and complete
    values: pl.DataFrame  # row for row with `keys`
    spelling: Spelling
    in_both: Sequence[str]  # those of the values that the first file has too

    def attach(self, frame: pl.DataFrame, spelling: Spelling, start: int) -> pl.DataFrame:
        """The frame with the looked-up columns and MATCHED. `start` rows came before it."""
        if not self.key:
            found = self.values.slice(start, frame.height)
            return self._beside(frame, found, spelling).with_columns(pl.lit(True).alias(MATCHED))
        own = pl.DataFrame(
            (_whole if self.keys[name].dtype == pl.Int64 else as_key)(
                as_codes(frame[name], spelling), spelling
            )
            for name in self.key
        )
        indexed = self.keys.with_row_index(MATCHED)
        index = own.join(indexed, on=self.key, how="left", maintain_order="left")[MATCHED]
        found = pl.DataFrame([column.gather(index) for column in self.values])
        return self._beside(frame, found, spelling).with_columns(index.is_not_null())

    def _beside(self, frame: pl.DataFrame, found: pl.DataFrame, spelling: Spelling) -> pl.DataFrame:
        for name in (name for name in self.in_both if name in frame):
            if (differs := _differs(frame[name], spelling, found[name], self.spelling)).any():
                raise BadValue(
                    frame[name],
                    differs,
                    f"and {self.description} has a column of that name with another value. Either "
                    "could be meant, so rename one.",
                )
        return frame.with_columns(found.drop(self.in_both))


def _differs(ours: pl.Series, spelling: Spelling, theirs: pl.Series, other: Spelling) -> pl.Series:
    """The rows in which the second file has a value, and it is not the first file's."""
    if ours.dtype.is_nested() or theirs.dtype.is_nested():
        return theirs.is_not_null() & (ours.dtype != theirs.dtype or ours.ne_missing(theirs))
    ours, theirs = as_key(ours, spelling), as_key(theirs, other)
    first, second = (each.cast(pl.Float64, strict=False) for each in (ours, theirs))
    return theirs.is_not_null() & ours.ne_missing(theirs) & (first != second).fill_null(True)


def read_lookup(
    join: Join,
    table: SourceTable,
    only_here: Sequence[str],
    in_both: Sequence[str],
    zone: str | None,
    is_sheet: bool,
) -> JoinedColumns:
    """Read these columns of the second file, which may be a labelling sheet.

    It refuses a key that repeats.
    """
    if table.rows > MOST_ROWS:
        raise InputError(
            f"{table.description} has more than {MOST_ROWS:,} rows, the most that a join holds in "
            "memory. Join the tables beforehand."
        )
    spelling, columns = table.pieces[0].spelling, [*only_here, *in_both]
    wanted = dict.fromkeys([*join.key, *columns] or table.columns[:1])
    frames = [read_piece(piece, wanted, zone) for piece in table.pieces]
    frame = stacked(frames)
    if join.by_position:
        return JoinedColumns(table.description, (), pl.DataFrame(), frame, spelling, in_both)
    written = (_keys_of(table, frames, name) for name in join.key)
    keys = pl.DataFrame(_comparable(unescape_ids(x) if is_sheet else x, spelling) for x in written)
    complete = keys.select(pl.all_horizontal(pl.all().is_not_null())).to_series()
    if keys.filter(complete).n_unique() < complete.sum():
        first = (keys.is_duplicated() & complete).arg_true()[0]
        key = ", ".join(f"{name} {keys[name][first]!r}" for name in join.key)
        where = locate(table.pieces, [0, *accumulate(map(len, frames))], first)
        message = (
            f"{where}: the key {key} is repeated further down, so a row would have two matches. "
            "Remove the repeats, or add the column that tells them apart to the key."
        )
        shared = f"{where}: the value of {', '.join(map(repr, join.key))} is repeated further down."
        raise InputError([Problem(message, ("dataset", "join", "key"), shared=shared)])
    values = pl.DataFrame([frame[name].filter(complete) for name in columns])
    return JoinedColumns(
        table.description, join.key, keys.filter(complete), values, spelling, in_both
    )


def _keys_of(table: SourceTable, frames: Sequence[pl.DataFrame], name: str) -> pl.Series:
    pairs = zip(table.pieces, frames, strict=True)
    return stacked([as_codes(f[name], piece.spelling).to_frame() for piece, f in pairs])[name]


def row_starts(main: SourceTable, second: SourceTable, lookup: JoinedColumns) -> list[int]:
    """For a join by position: the rows before each piece."""
    for table in (main, second):
        _check_order(table)
    sizes = (read_piece(piece, {piece.columns[0]: None}).height for piece in main.pieces)
    *starts, rows = accumulate(sizes, initial=0)
    if rows != lookup.values.height:
        raise InputError(
            f"{main.description} has {rows:,} rows and {lookup.description} has "
            f"{lookup.values.height:,}, so they cannot be matched row for row. Empty lines do not "
            "count: write NA for a missing value. For a file with no header, set read.columns.",
            _BY_POSITION,
        )
    for name in filter(_IDENTIFIER.search, second.columns):
        if matching(name, main.columns):
            _check_same_rows(name, main, second)
    return starts


def _check_order(table: SourceTable) -> None:
    for first, then in pairwise(piece.origin for piece in table.pieces):
        padded = [re.sub(r"\d+", lambda at: at[0].zfill(20), name) for name in (first, then)]
        if first < then and padded[0] > padded[1]:
            raise InputError(
                f"Files are read in order of name, which puts {first} before {then}. Pad their "
                "numbers with zeros, or join on a key.",
                _BY_POSITION,
            )


def _check_same_rows(name: str, *tables: SourceTable) -> None:
    ours, theirs = (
        pl.concat(as_key(read_piece(p, {name: None})[name], p.spelling) for p in table.pieces)
        for table in tables
    )
    if (differs := ours.str.strip_chars_start("0") != theirs.str.strip_chars_start("0")).any():
        at = differs.arg_true()[0]
        raise InputError(
            f"In row {at + 1:,}, {name!r} is {ours[at]!r} in {tables[0].description} and "
            f"{theirs[at]!r} in {tables[1].description}. Join with `key: {name}` or, if they are "
            "different things, rename one.",
            _BY_POSITION,
        )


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
