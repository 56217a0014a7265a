"""The table before any cleaning, for models that prepare their own columns."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Any

import polars as pl

from evalpipe.data import memory
from evalpipe.data.parsing.dtypes import is_text
from evalpipe.data.parsing.inference import typed
from evalpipe.data.parsing.spelling import Ambiguous, BadValue
from evalpipe.data.prepare.conventions import with_conventions
from evalpipe.data.prepare.rows import RowReader, shared_spelling
from evalpipe.data.readers.columns import stacked
from evalpipe.data.readers.files import reading
from evalpipe.data.readers.formats.columnar import ColumnarPiece
from evalpipe.data.readers.pieces import changed_meanwhile, locate
from evalpipe.data.tables import WrittenColumn
from evalpipe.errors import InputError


@dataclass(frozen=True)
class WrittenTable:
    """Reads columns only when a model asks for them. Rows are given as values of ROW."""

    readers: Sequence[RowReader]
    sizes: Sequence[int]  # the rows of each piece
    given: Any = None  # the caller's own frame, in pandas or polars

    @property
    def names(self) -> list[str]:
        """What a model may ask for by name."""
        roles = self.readers[0].roles
        return roles.features + roles.spare

    @property
    def features(self) -> list[str]:
        """What a model gets if it asks for nothing by name."""
        return self.readers[0].roles.features

    @property
    def header(self) -> Sequence[str]:
        """The first file's column names."""
        return self.readers[0].piece.columns

    def read(
        self, names: Sequence[str], rows: pl.Series, surveyed: Collection[str]
    ) -> dict[str, WrittenColumn]:
        """These columns at these rows. Of `surveyed` text, all rows' distinct values too."""
        wanted = rows.unique().sort()
        frames, seen = [], []
        for reader, start, size in zip(self.readers, self._starts, self.sizes, strict=False):
            frame = _untouched(reader, names)
            if frame.height != size:
                raise changed_meanwhile(reader.piece.origin)
            frames.append(frame[wanted.filter(wanted.is_between(start, start + size - 1)) - start])
            seen.append({name: frame[name].unique() for name in surveyed if is_text(frame[name])})
        picked = stacked(frames)[wanted.search_sorted(rows)]
        return {
            name: WrittenColumn(
                values,
                pl.concat(parts).unique() if parts and is_text(values) else values,
                shared_spelling(self.readers, name),
                rows,
            )
            for name, values in picked.to_dict().items()
            for parts in [[part[name].cast(pl.String) for part in seen if name in part]]
        }

    def parsed(self, column: WrittenColumn) -> pl.Series:
        """Numbers, booleans or dates by evalpipe's own rules, or else trimmed text."""
        values = column.values
        try:
            try:
                return typed(values, column.spelling)
            except Ambiguous:
                return typed(values, shared_spelling(self._settled, values.name))
        except BadValue as bad:
            pieces = [each.piece for each in self.readers]
            where = locate(pieces, self._starts, column.rows[bad.index])
            raise InputError([bad.problem(where, ("dataset",))]) from None

    def native(self, names: Sequence[str], rows: pl.Series) -> Any:
        """These rows and columns of the caller's own frame, or of one file as pandas reads it.

        That keeps what polars cannot carry, such as the order of a category's levels. It is None
        for any other source.
        """
        reader, last = self.readers[0], self.readers[-1].piece
        piece, roles = reader.piece, reader.roles
        is_whole = all(each.is_test == reader.is_test for each in self.readers)
        is_own = all(name in piece.positions and name not in roles.joined for name in names)
        if not (is_whole and is_own) or piece.spelling.null_values:
            return None
        if isinstance(self.given, pl.DataFrame):
            return self.given.select(pl.nth(piece.positions[x]).alias(x) for x in names)[rows]
        if hasattr(self.given, "iloc"):
            frame = self.given.iloc[:, [piece.positions[name] for name in names]]
        elif (
            isinstance(piece, ColumnarPiece)
            and isinstance(last, ColumnarPiece)
            and piece.local_path
            and piece.local_path == last.local_path
            and sum(self.sizes) <= memory.most_rows(len(names))
        ):
            frame = piece.read_with_pandas(names)
        else:
            return None
        return frame.iloc[rows.to_numpy()].set_axis(names, axis=1)

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *accumulate(self.sizes)]

    @cached_property
    def _settled(self) -> list[RowReader]:
        return with_conventions(self.readers)


def _untouched(reader: RowReader, names: Sequence[str]) -> pl.DataFrame:
    """Columns in their stored types. `RowReader.read` would convert time zones and durations."""
    piece = reader.piece
    own = [name for name in names if name in piece.positions and name not in reader.roles.joined]
    columns: dict[str, pl.Series] = {}
    if others := [name for name in names if name not in own]:
        columns |= reader.read(dict.fromkeys(others)).to_dict()
    if own:
        with reading(piece.origin):
            columns |= piece.read(dict.fromkeys(own)).to_dict()
    return pl.DataFrame([columns[name] for name in names])
