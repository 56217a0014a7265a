"""CSV and its kin. Regular blocks go through polars; others through the slower `csv` module."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import polars as pl

from evalpipe.config.schema import Read
from evalpipe.data.parsing.numbers import uses_decimal_comma
from evalpipe.data.parsing.spelling import Spelling
from evalpipe.data.readers.blocks import Block, TextFile, decode, split, text_start
from evalpipe.data.readers.header import HEAD_ROWS, Row, find_header, named, title_notes
from evalpipe.data.readers.pieces import Piece, SourceTable, Wanted
from evalpipe.errors import InputError
from evalpipe.numbers import counted

# The comma is last: where another separator fits as well, commas are decimal ones.
_SEPARATORS = "\t;|,"
_BATCH_CELLS = 500_000


@dataclass(frozen=True, kw_only=True)
class DelimitedPiece(Piece):
    block: Block
    separator: str

    def read(self, wanted: Wanted) -> pl.DataFrame:
        data = self.block.read()
        if rows := self._regular_rows(data):
            for quickest in (True, False):
                # An NA among numbers fails the typed read; reading them as text is next best.
                with suppress(pl.exceptions.ComputeError):
                    frame = self._read_regular(data, wanted if quickest else dict.fromkeys(wanted))
                    if frame.height == rows and not self._has_empty_rows(data, frame):
                        return frame
        positions = [self.columns.index(name) for name in wanted]
        picked = ([row[position] for position in positions] for _, row in self._records(data))
        schema = dict.fromkeys(wanted, pl.String)
        batches = [pl.DataFrame(schema=schema)]
        while batch := list(islice(picked, _BATCH_CELLS // len(positions) + 1)):
            batches.append(pl.DataFrame(batch, schema=schema, orient="row"))
        return pl.concat(batches)

    def locate(self, index: int) -> str:
        line, _ = next(islice(self._records(self.block.read()), index, None))
        return f"{self.origin}, line {line}"

    def _regular_rows(self, data: bytes) -> int:
        """The number of rows if each has exactly the header's fields, else 0.

        polars pads short rows and overlooks long ones, either of which shifts values silently.
        """
        separator = self.separator.encode()
        marks = data.translate(None, bytes(set(range(256)) - {*separator, *b'"\r\n'}))
        if b'"' in marks:
            if separator + b' "' in data:
                return 0
            marks = b"".join(marks.replace(b'""', b"").split(b'"')[::2])
        marks = marks.replace(b"\r\n", b"\n").removesuffix(b"\n") + b"\n"
        rows = marks.count(b"\n")
        return rows if marks == (separator * (len(self.columns) - 1) + b"\n") * rows else 0

    def _has_empty_rows(self, data: bytes, frame: pl.DataFrame) -> bool:
        if any(column.dtype.is_float() and not column.has_nulls() for column in frame):
            return False
        empty = rb'[ "' + re.escape(self.separator.encode()) + rb"]*\r?(?:\n|\Z)"
        return bool(re.match(empty, data) or re.search(rb"\n(?!\Z)" + empty, data))

    def _read_regular(self, data: bytes, wanted: Wanted) -> pl.DataFrame:
        # With a decimal comma polars would still read 1.234 as a little over one.
        unsafe = pl.Float64 if self.spelling.decimal_comma else None
        kinds = [wanted.get(name) for name in self.columns]
        schema = {
            str(position): pl.String if kind in (None, unsafe) else kind
            for position, kind in enumerate(kinds)
        }
        scan = pl.scan_csv(
            data,
            has_header=False,
            separator=self.separator,
            schema=schema,
        )
        return scan.select(
            pl.nth(self.columns.index(name)).alias(name) for name in wanted
        ).collect()

    def _records(self, data: bytes) -> Iterator[tuple[int, Row]]:
        """Each row that is not empty, with the line it starts on."""
        lines = io.StringIO(decode(data, self.origin, self.block.first_line), newline="")
        ended = False

        def feed() -> Iterator[str]:
            nonlocal ended
            yield from lines
            ended = True

        reader = csv.reader(feed(), delimiter=self.separator, skipinitialspace=True)
        width, line = len(self.columns), self.block.first_line
        try:
            for row in reader:
                if ended:
                    raise csv.Error("the file ends inside it")
                if "".join(row).strip():
                    if len(row) < width or "".join(row[width:]).strip():
                        raise self._ragged(line, len(row))
                    yield line, row
                line = self.block.first_line + reader.line_num
        except csv.Error as error:
            raise InputError(
                f"{self.origin}, line {line}: a quote is opened and not closed ({error}). Close "
                'it, and write a quote inside a quoted value as "".'
            ) from None

    def _ragged(self, line: int, fields: int) -> InputError:
        cure = (
            f"Quote values that hold {self.separator!r}, or set read.separator. If the header is "
            "shorter than its rows, name every column in read.columns and pass over the header "
            "with read.skip_rows."
            if fields > len(self.columns)
            else "Complete or remove the line; the file may have been cut short. If the header is "
            "not the one meant, set read.skip_rows or read.separator."
        )
        return InputError(
            f"{self.origin}, line {line}: the row has {counted(fields, 'field')}, but the "
            f"header has {len(self.columns)}. {cure}"
        )


def open_delimited(
    file: TextFile, origin: str, read: Read, expected: Collection[str]
) -> SourceTable:
    start, skipped = text_start(file), read.skip_rows or 0
    with Path(file).open("rb") as opened:
        opened.seek(start)
        lines = b"".join(islice(opened, skipped + HEAD_ROWS)).splitlines(keepends=True)
    lines = lines[: skipped + HEAD_ROWS]
    head = [decode(data, origin, line) for line, data in enumerate(lines, 1)][skipped:]
    separator = read.separator or max(_SEPARATORS, key=lambda mark: _fit(head, mark, expected))
    rows, ends = _parse_head(head, separator)
    columns, above = find_header(rows, expected, read, origin)
    before = skipped + (ends[above - 1] if above else 0)
    cells = [cell for row in rows[above:] for cell in row]
    decimal_comma = uses_decimal_comma(cells)
    if decimal_comma and separator == ",":
        decimal_comma = None  # a quoted "1,2" may be a list, so each column speaks for itself
    spelling = Spelling.of(read, has_nulls=False, decimal_comma=decimal_comma)
    blocks = split(file, start + sum(map(len, lines[:before])), before + 1, quoted=True)
    pieces = [
        DelimitedPiece(
            origin=origin,
            columns=columns,
            rows=block.lines,
            spelling=spelling,
            block=block,
            separator=separator,
        )
        for block in blocks
    ]
    hint = "If the file has another separator, set read.separator." if len(columns) == 1 else ""
    return SourceTable(
        origin, pieces, notes=title_notes(rows[: max(above - 1, 0)], origin), hint=hint
    )


def _parse_head(head: list[str], separator: str) -> tuple[list[Row], list[int]]:
    """The rows, and the line that each ends on. Faults are left for the full read to name."""
    reader = csv.reader(head, delimiter=separator, skipinitialspace=True)
    rows: list[Row] = []
    ends = []
    with suppress(csv.Error):
        for row in reader:
            rows.append(row)
            ends.append(reader.line_num)
    return rows, ends


def _fit(head: list[str], separator: str, expected: Collection[str]) -> tuple[int, int]:
    """How well a separator fits: the expected names that it finds, then rows of one width."""
    rows, _ = _parse_head(head, separator)
    widths = Counter(len(row) for row in rows if len(row) > 1)
    found = max((named(row, expected) for row in rows), default=0)
    return found, max(widths.values(), default=0)
