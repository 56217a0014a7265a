"""Parquet and Arrow files, on disk or in an object store, as slices."""

from dataclasses import dataclass

import polars as pl

from evalpipe.config.schema import Read
from evalpipe.data.parsing.spelling import Spelling
from evalpipe.data.readers.pieces import Piece, SourceTable, Wanted, column_names, spans


@dataclass(frozen=True, kw_only=True)
class ColumnarPiece(Piece):
    location: str
    parquet: bool
    hive: bool
    start: int

    def read(self, wanted: Wanted) -> pl.DataFrame:
        rows = _scan(self.location, self.parquet, self.hive).slice(self.start, self.rows)
        kinds = rows.collect_schema().dtypes()
        selected = []
        for name, quickest in wanted.items():
            position = self.columns.index(name)
            column = pl.nth(position).alias(name)
            coded = quickest == pl.Categorical and kinds[position] == pl.String
            selected.append(column.cast(pl.Categorical) if coded else column)
        return rows.select(selected).collect()

    def locate(self, index: int) -> str:
        return f"{self.origin}, row {self.start + index + 1}"


def open_columnar(
    location: str, origin: str, read: Read, *, parquet: bool, hive: bool
) -> SourceTable:
    """With `hive`, folders such as day=2024-01-31 are columns too."""
    scan = _scan(location, parquet, hive)
    columns = column_names(scan.collect_schema().names())
    pieces = [
        ColumnarPiece(
            origin=origin,
            columns=columns,
            rows=len(span),
            spelling=Spelling.of(read, has_nulls=True),
            location=location,
            parquet=parquet,
            hive=hive,
            start=span.start,
        )
        for span in spans(scan.select(pl.len()).collect().item())
    ]
    return SourceTable(origin, pieces)


def _scan(location: str, parquet: bool, hive: bool) -> pl.LazyFrame:
    scan = pl.scan_parquet if parquet else pl.scan_ipc
    return scan(location, glob=False, hive_partitioning=hive)
