"""A table as pieces that can each be read alone, in any process. Every format ends here."""

from abc import ABC, abstractmethod
from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Self

import polars as pl

from evalpipe.data.parsing.spelling import Spelling, fold
from evalpipe.errors import InputError

PIECE_ROWS = 2_000_000
MOST_CELL_BYTES = 32 * 2**20
MOST_COLUMNS = 100_000
UNNAMED = "(unnamed)"

Wanted = Mapping[str, type[pl.DataType] | None]
"""Columns to read, each with the type that would be quickest to work on. A piece may ignore it."""


class EmptyFile(InputError):
    """A file without even a header. A glob passes over it."""


@dataclass(frozen=True, kw_only=True)
class Piece(ABC):
    """A run of a table's rows."""

    origin: str  # the file's name, for messages
    columns: Sequence[str]
    rows: int  # at most: text files count lines
    spelling: Spelling

    @cached_property
    def positions(self) -> dict[str, int]:
        """Each column's position, by name."""
        return {name: position for position, name in enumerate(self.columns)}

    @abstractmethod
    def read(self, wanted: Wanted) -> pl.DataFrame:
        """The wanted columns of all its rows."""

    def lists_in_blocks(self, name: str, length: int) -> Iterator[pl.Series]:
        """A column of lists of about this length, some rows at a time, where that saves memory.

        It may stop short or give nothing. `read` then has the column, or says what is wrong.
        """
        return iter(())

    @abstractmethod
    def locate(self, index: int) -> str:
        """Where the user finds one of the rows that `read` returned."""

    def row_number(self, index: int) -> int | None:
        """That row's number, from 1, in a frame in memory; None for a file."""
        return None

    @property
    def likeness(self) -> Hashable:
        """Equal for pieces of the same columns and spelling that can be read as one; or None."""
        return None

    def read_with(self, others: Sequence[Self], wanted: Wanted) -> pl.DataFrame:
        """Its rows, followed by those of other pieces that have the same `likeness`."""
        return pl.concat([each.read(wanted) for each in (self, *others)], rechunk=True)


@dataclass(frozen=True, kw_only=True)
class FramePiece(Piece):
    """Rows that are already in memory."""

    frame: pl.DataFrame
    row_numbers: Sequence[int]

    def read(self, wanted: Wanted) -> pl.DataFrame:
        return pl.DataFrame([self.frame[name] for name in wanted])

    def locate(self, index: int) -> str:
        return f"{self.origin}, row {self.row_number(index)}"

    def row_number(self, index: int) -> int:
        return self.row_numbers[index]


LAYOUT = frozenset({"separator", "quote", "escape", "encoding", "skip_rows", "columns", "sheet"})


@dataclass(frozen=True)
class SourceTable:
    """An opened table: its pieces, and what was learnt in opening it."""

    description: str  # never holds a secret
    pieces: Sequence[Piece]  # at least one
    files: Sequence[Path] = ()  # the local files it came from
    notes: list[str] = field(default_factory=list)
    hint: str = ""  # where else to look when a column is not found
    sheet: str | None = None  # the one that was read, of a workbook that has several
    class_order: Sequence[str] = ()
    value_labels: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # by column, code
    layout: frozenset[str] = frozenset()  # those of LAYOUT that its format reads

    @property
    def columns(self) -> Sequence[str]:
        """The names in the first piece."""
        return self.pieces[0].columns

    @property
    def rows(self) -> int:
        """At most this many rows, since text files count lines."""
        return sum(piece.rows for piece in self.pieces)


def locate(pieces: Sequence[Piece], starts: Sequence[int], row: int) -> str:
    """The file and line of a row of the whole table. `starts` are the rows before each piece."""
    at = bisect_right(starts, row) - 1
    return pieces[at].locate(row - starts[at])


def frame_pieces(frame: pl.DataFrame, origin: str, spelling: Spelling) -> list[Piece]:
    """A frame in memory as pieces, with its column names tidied."""
    check_width(frame.width, origin)
    frame = frame.rename(dict(zip(frame.columns, column_names(frame.columns), strict=True)))
    return [
        FramePiece(
            origin=origin,
            columns=frame.columns,
            rows=len(span),
            spelling=spelling,
            frame=frame.slice(span.start, len(span)),
            row_numbers=range(span.start + 1, span.stop + 1),
        )
        for span in spans(frame.height)
    ]


def spans(rows: int) -> list[range]:
    """Even runs of at most PIECE_ROWS, and one empty run for no rows."""
    count = max(1, -(-rows // PIECE_ROWS))
    return [range(rows * part // count, rows * (part + 1) // count) for part in range(count)]


def column_names(header: Iterable[str]) -> list[str]:
    """Trimmed names, with repeats numbered so that neither is taken for the other."""
    names = [name.strip() or UNNAMED for name in header]
    totals = Counter(names)
    seen: Counter[str] = Counter()
    for position, name in enumerate(names):
        if totals[name] > 1:
            seen[name] += 1
            names[position] = f"{name} [{seen[name]}]"
    return names


def check_width(columns: int, origin: str) -> None:
    """Refuses a table with more columns than the limit."""
    if columns > MOST_COLUMNS:
        raise InputError.shareable(
            f"{origin} has {columns:,} columns, and the limit is {MOST_COLUMNS:,}. Export only "
            "those that the evaluation needs."
        )


def too_long(what: str) -> InputError:
    """The error for a row or cell beyond the limit."""
    return InputError.shareable(
        f"{what} is longer than the limit of {MOST_CELL_BYTES // 2**20} MiB. Export the table "
        "without that value, or look for a quote that is never closed (read.quote)."
    )


def empty_file(origin: str, where: str = "") -> EmptyFile:
    """The error for a file with nothing in it."""
    return EmptyFile(f"{origin} is empty{where}. Check the export that wrote it.")


def changed_meanwhile(origin: str) -> InputError:
    """The error for a file that has other rows on a later pass."""
    return InputError(
        f"{origin} changed while it was being evaluated. Run again once it is complete."
    )


def missing_extra(what: str, extra: str) -> InputError:
    """The error for a format whose optional dependency is not installed."""
    return InputError.shareable(
        f"{what} needs an extra. Install it with: pip install 'evalpipe[{extra}]'"
    )


def is_unnamed(column: str) -> bool:
    """Whether a column is an exported row number: unnamed, or like pandas' __index_level_0__."""
    return column.startswith((UNNAMED, "__", "Unnamed: "))


def matching(name: str, columns: Collection[str]) -> list[str]:
    """The column so named or, failing that, those that differ from it only in case or spaces."""
    if name in columns:
        return [name]
    return [column for column in columns if fold(column) == fold(name)]
