"""Columns, usually the labels, looked up in a second file."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from evalpipe.config.schema import Join
from evalpipe.data.files import read_piece
from evalpipe.data.keys import identifiers, whole_numbers
from evalpipe.data.pieces import Table
from evalpipe.data.spelling import Spelling
from evalpipe.errors import InputError

MATCHED = "__matched"
MOST_ROWS = 20_000_000


@dataclass(frozen=True)
class Lookup:
    description: str
    key: Sequence[str]
    keys: pl.DataFrame  # distinct and complete
    values: pl.DataFrame  # row for row with `keys`
    spelling: Spelling

    def attach(self, frame: pl.DataFrame, spelling: Spelling) -> pl.DataFrame:
        """The frame with the looked-up columns and MATCHED, its rows in their order."""
        own = pl.DataFrame(
            (whole_numbers if self.keys[name].dtype == pl.Int64 else identifiers)(
                frame[name], spelling
            )
            for name in self.key
        )
        indexed = self.keys.with_row_index(MATCHED)
        index = own.join(indexed, on=self.key, how="left", maintain_order="left")[MATCHED]
        found = (column.gather(index) for column in self.values)
        return frame.with_columns(*found, index.is_not_null())


def read_lookup(join: Join, table: Table, columns: Sequence[str]) -> Lookup:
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
    return Lookup(table.description, join.key, keys.filter(complete), values, spelling)


def _comparable(values: pl.Series, spelling: Spelling) -> pl.Series:
    whole = whole_numbers(values, spelling)
    if whole.count() == values.count():
        return whole
    written = identifiers(values, spelling)
    return whole if whole.count() == written.count() else written
