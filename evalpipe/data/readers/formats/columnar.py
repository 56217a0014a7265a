"""Parquet and Arrow files, on disk or in an object store, as slices."""

import os
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

import polars as pl

from evalpipe.config.dataset import Read
from evalpipe.data.parsing.spelling import Spelling
from evalpipe.data.readers.pieces import Piece, SourceTable, Wanted, column_names, spans
from evalpipe.data.readers.spool import Spool

# Without this, polars panics on a file with a column in a zone such as +05:30, even an unused one.
os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")

_MANY_VALUES, _BLOCK_VALUES = 2**24, 2**20  # fewer would not repay the import of pyarrow


@dataclass(frozen=True, kw_only=True)
class ColumnarPiece(Piece):
    """A slice of a Parquet or Arrow file."""

    location: str | Spool | pl.DataFrame
    parquet: bool
    start: int
    types: str

    def read(self, wanted: Wanted) -> pl.DataFrame:
        return self._selected(self._rows(), wanted)

    def read_with(self, others: Sequence[Self], wanted: Wanted) -> pl.DataFrame:
        """Whole local files are scanned as one, which spares polars' cost for each call."""
        every = self, *others
        paths = [x.local_path for x in every if x.local_path and x.parquet and not x.start]
        if len(paths) == len(every):
            frame = self._selected(_scan(paths, parquet=True), wanted)
            if frame.height == sum(each.rows for each in every):
                return frame.rechunk()
        return super().read_with(others, wanted)

    def _selected(self, rows: pl.LazyFrame, wanted: Wanted) -> pl.DataFrame:
        kinds = rows.collect_schema().dtypes()
        selected = []
        for name, quickest in wanted.items():
            position = self.positions[name]
            column = pl.nth(position).alias(name)
            coded = quickest == pl.Categorical and kinds[position] == pl.String
            selected.append(column.cast(pl.Categorical) if coded else column)
        return rows.select(selected).collect()

    def lists_in_blocks(self, name: str, length: int) -> Iterator[pl.Series]:
        """polars decodes a whole row group at once, in twice the memory that its values need."""
        if not (self.parquet and self.local_path and self.rows * length > _MANY_VALUES):
            return
        from pyarrow import ArrowException, default_memory_pool
        from pyarrow.parquet import ParquetFile

        with (
            suppress(ArrowException, OSError),
            ParquetFile(self.local_path, buffer_size=2**20, pre_buffer=False) as file,
        ):
            if file.metadata.num_rows == self.rows:
                stored = file.schema_arrow.names[self.positions[name]]
                rows = max(_BLOCK_VALUES // length, 1)
                for block in file.iter_batches(rows, columns=[stored], use_threads=False):
                    yield pl.Series(block[stored])
        default_memory_pool().release_unused()

    @property
    def likeness(self) -> Hashable:
        return self.types

    @property
    def local_path(self) -> str | None:
        """The user's own file, unless it is remote or a temporary copy."""
        is_local = isinstance(self.location, str) and "://" not in self.location
        return str(self.location) if is_local else None

    def read_with_pandas(self, names: Sequence[str]) -> Any:
        """These columns of the whole local file, in the types that pandas stored."""
        import pandas as pd

        stored = _scan(str(self.local_path), self.parquet).collect_schema().names()
        own = [stored[self.positions[name]] for name in names]
        frame = (pd.read_parquet if self.parquet else pd.read_feather)(self.local_path, columns=own)
        # One of them may have been stored as the index.
        return (frame if set(own) <= set(frame.columns) else frame.reset_index())[own]

    def locate(self, index: int) -> str:
        return f"{self.origin}, row {self.start + index + 1}"

    def __getstate__(self) -> dict[str, Any]:
        """A worker cannot open our temporary copy, so it is sent the rows."""
        is_copy = isinstance(self.location, Spool)
        return vars(self) | ({"location": self._rows().collect()} if is_copy else {})

    def _rows(self) -> pl.LazyFrame:
        if isinstance(self.location, pl.DataFrame):
            return self.location.lazy()
        return _scan(self.location, self.parquet).slice(self.start, self.rows)


def open_columnar(location: str | Spool, origin: str, read: Read, *, parquet: bool) -> SourceTable:
    """A Parquet or Arrow file, of which only the schema and the row count are read now."""
    scan = _scan(location, parquet)
    schema = scan.collect_schema()
    columns = column_names(schema.names())
    pieces = [
        ColumnarPiece(
            origin=origin,
            columns=columns,
            rows=len(span),
            spelling=Spelling.of(read, has_nulls=True),
            location=location,
            parquet=parquet,
            start=span.start,
            types=str(schema),
        )
        for span in spans(scan.select(pl.len()).collect().item())
    ]
    return SourceTable(origin, pieces)


def _scan(location: str | list[str] | Spool, parquet: bool) -> pl.LazyFrame:
    scan = pl.scan_parquet if parquet else pl.scan_ipc
    paths = os.fspath(location) if isinstance(location, Spool) else location
    return scan(paths, glob=False, hive_partitioning=False)
