"""Columns, usually the labels, looked up in a second file."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from evalpipe.config.schema import Join
from evalpipe.data.parsing.spelling import Spelling, as_key
from evalpipe.data.readers.files import read_piece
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

    def attach(self, frame: pl.DataFrame, spelling: Spelling) -> pl.DataFrame:
        """The frame with the looked-up columns and MATCHED, its rows in their order."""
        own = pl.DataFrame(
            (_whole if self.keys[name].dtype == pl.Int64 else as_key)(frame[name], spelling)
            for name in self.key
        )
        indexed = self.keys.with_row_index(MATCHED)
        index = own.join(indexed, on=self.key, how="left", maintain_order="left")[MATCHED]
        found = (column.gather(index) for column in self.values)
        return frame.with_columns(*found, index.is_not_null())


def read_lookup(join: Join, table: SourceTable, columns: Sequence[str]) -> JoinedColumns:
    if sum(piece.rows for piece in table.pieces) > MOST_ROWS:
        raise InputError(
            f"{table.description} has more than {MOST_ROWS:,} rows, the most that a join holds in "
            "memory. Join the tables beforehand."
        )
    spelling = table.pieces[0].spelling
    wanted = dict.fromkeys([*join.key, *columns])
    frames = [read_piece(piece, wanted) for piece in table.pieces]
    frame = pl.concat(frames, how="vertical_relaxed")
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
