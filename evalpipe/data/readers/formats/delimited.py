"""CSV and its kin. Plain blocks go through polars; others through the slower `csv` module."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Self

import polars as pl

from evalpipe.config.dataset import Read
from evalpipe.data.parsing.numbers import may_be_thousands, uses_decimal_comma
from evalpipe.data.parsing.spelling import Spelling
from evalpipe.data.readers.blocks import Block, decode, split, text_start
from evalpipe.data.readers.formats.dialect import Dialect, OpenQuote
from evalpipe.data.readers.header import (
    HEAD_ROWS,
    Row,
    blank_is_a_row,
    find_header,
    header_notes,
    most_named,
)
from evalpipe.data.readers.pieces import (
    MOST_CELL_BYTES,
    Piece,
    SourceTable,
    Wanted,
    check_width,
    too_long,
)
from evalpipe.data.readers.spool import LocalFile
from evalpipe.errors import InputError
from evalpipe.numbers import counted

# The comma is last: where another separator fits as well, commas are decimal ones.
_SEPARATORS = "\t;|,"
_BATCH_CELLS = 500_000
_HEAD_BYTES = 2**20
_QUOTE_CURES = (
    "If a backslash escapes quotes, set read.escape to '\\'. If quotes are just text, such as inch "
    "marks, set read.quote to none."
)


@dataclass(frozen=True, kw_only=True)
class DelimitedPiece(Piece):
    """A block of a delimited file."""

    block: Block
    dialect: Dialect
    keeps_blank_rows: bool

    def read(self, wanted: Wanted) -> pl.DataFrame:
        return self._parse(self.block.read(), wanted)

    def _parse(self, data: bytes, wanted: Wanted) -> pl.DataFrame:
        if rows := self._regular_rows(data):
            # An NA among numbers fails the typed read; reading them as text is next best.
            for kinds in (wanted, dict.fromkeys(wanted)):
                with suppress(pl.exceptions.ComputeError):
                    frame = self._read_regular(data, kinds)
                    if unsure := [column.name for column in frame if may_be_thousands(column)]:
                        frame = frame.with_columns(self._read_regular(data, dict.fromkeys(unsure)))
                    if frame.height == rows and not self._has_empty_rows(data, frame):
                        return frame
        positions = [self.positions[name] for name in wanted]
        picked = ([row[position] for position in positions] for _, row in self._records(data))
        schema = dict.fromkeys(wanted, pl.String)
        batches = [pl.DataFrame(schema=schema)]
        while batch := list(islice(picked, _BATCH_CELLS // len(positions) + 1)):
            batches.append(pl.DataFrame(batch, schema=schema, orient="row"))
        return pl.concat(batches)

    @property
    def likeness(self) -> Hashable:
        return self.dialect, self.keeps_blank_rows

    def read_with(self, others: Sequence[Self], wanted: Wanted) -> pl.DataFrame:
        """Plain blocks are parsed as one, which spares polars' cost for each call."""
        blocks = [each.block.read() for each in (self, *others)]
        if not all(self.dialect.whole_records(each) == len(each) for each in blocks):
            raise InputError.shareable(f"A quote is not closed in a file after {self.origin}.")
        ended = (each if each[-1:] in b"\r\n" else each + b"\n" for each in blocks)
        return self._parse(b"".join(ended), wanted)

    def locate(self, index: int) -> str:
        line, _ = next(islice(self._records(self.block.read()), index, None))
        return f"{self.origin}, line {line}"

    def _regular_rows(self, data: bytes) -> int:
        """The number of rows if polars is sure to read them as `csv` does, else 0.

        polars pads short rows and overlooks long ones, either of which shifts values silently.
        """
        separator, quote = self.dialect.separator.encode(), (self.dialect.quote or "").encode()
        lone_return = b"\r" in data and data.count(b"\r") != data.count(b"\r\n")
        if lone_return or not (separator + quote).isascii() or not self.dialect.is_plain(data):
            return 0
        if separator == b" " and re.search(rb"(?m)^ |  ", data):
            return 0
        marks = data.translate(None, bytes(set(range(256)) - {*separator, *quote, *b"\n"}))
        if quote and quote in marks:
            if marks.count(quote) % 2:
                return 0
            marks = b"".join(marks.replace(quote * 2, b"").split(quote)[::2])
        marks += b"" if data.endswith(b"\n") else b"\n"
        rows = marks.count(b"\n")
        spans_lines = quote in data and rows <= data.count(b"\n", 0, -1)
        if spans_lines and self.dialect.may_be_ditto(data.decode("latin-1")):
            return 0
        return rows if marks == (separator * (len(self.columns) - 1) + b"\n") * rows else 0

    def _has_empty_rows(self, data: bytes, frame: pl.DataFrame) -> bool:
        """Whether a row may be blank. That takes a row whose wanted columns are all blank."""
        is_filled = any(column.dtype.is_float() and not column.has_nulls() for column in frame)
        if is_filled or (self.keeps_blank_rows and len(self.columns) > 1):
            return False
        marks = re.escape(self.dialect.separator + (self.dialect.quote or ""))
        return bool(re.search(rf"(?:\A|\n)(?!\Z)(?:[^\S\n]|[{marks}])*+(?:\n|\Z)", data.decode()))

    def _read_regular(self, data: bytes, wanted: Wanted) -> pl.DataFrame:
        # With a decimal comma polars would still read 1.234 as a little over one.
        unsafe = pl.Float64 if self.spelling.decimal_comma else None
        kinds = [wanted.get(name) for name in self.columns]
        schema = {
            str(position): pl.String if kind in (None, unsafe) else kind
            for position, kind in enumerate(kinds)
        }
        scan = pl.scan_csv(
            b"-\n" + data,  # or polars might take the first bytes for those of a compressed file
            skip_lines=1,
            has_header=False,
            separator=self.dialect.separator,
            quote_char=self.dialect.quote,
            schema=schema,
        )
        return scan.select(pl.nth(self.positions[name]).alias(name) for name in wanted).collect()

    def _records(self, data: bytes) -> Iterator[tuple[int, Row]]:
        """Each row that is not empty, with the line it starts on."""
        width, line = len(self.columns), self.block.first_line
        try:
            for row, lines in self.dialect.records(decode(data, self.origin, line)):
                # `csv` lets a stray quote run on to the next one, over the rows between them.
                if len(lines) > 1 and not self.dialect.closes_cleanly(lines):
                    raise OpenQuote
                if len(lines) > 1 and self._are_rows(lines):
                    raise InputError.shareable(
                        f"{self.origin}, line {line}: a lone quote opens a field that takes in the "
                        f"next {counted(len(lines) - 1, 'line')}, and they look like rows. If it "
                        "is a ditto mark, set read.quote to none; if not, to '\"'."
                    )
                if "".join(row).strip():
                    if len(row) < width or "".join(row[width:]).strip():
                        raise self._ragged(line, len(row), "".join(lines))
                    yield line, row
                elif self.keeps_blank_rows and len(row or [""]) >= width:
                    yield line, row or [""]
                line += len(lines)
        except (OpenQuote, csv.Error):
            raise InputError.shareable(
                f"{self.origin}, line {line}: a quote is opened, and not closed at the end of a "
                f"field. Close it, and double a quote that is inside one. {_QUOTE_CURES}"
            ) from None

    def _are_rows(self, lines: list[str]) -> bool:
        marks = {line.count(self.dialect.separator) for line in lines}
        return marks == {len(self.columns) - 1} != {0} and self.dialect.may_be_ditto(lines[0])

    def _ragged(self, line: int, fields: int, written: str) -> InputError:
        cure = (
            f"Quote values that hold {self.dialect.separator!r}, or set read.separator. If the "
            "header is shorter than its rows, name every column in read.columns and pass over the "
            "header with read.skip_rows."
            if fields > len(self.columns)
            else "Complete or remove the line; the file may have been cut short. If the header is "
            "not the one meant, set read.skip_rows or read.separator."
        )
        if any(mark in written for mark in (self.dialect.quote or '"', "\\")):
            cure += f" {_QUOTE_CURES}"
        return InputError.shareable(
            f"{self.origin}, line {line}: the row has {counted(fields, 'field')}, but the "
            f"header has {len(self.columns)}. {cure}"
        )


def open_delimited(
    file: LocalFile, origin: str, read: Read, expected: Collection[str], tagged: Collection[str]
) -> SourceTable:
    """Finds the separator and the header in the first rows, and divides the rest into pieces."""
    start, skipped = text_start(file), read.skip_rows or 0
    lines = _first_lines(file, origin, start, skipped)
    head = "".join(decode(data, origin, n) for n, data in enumerate(lines[skipped:], skipped + 1))
    quote = None if read.quote == "none" else read.quote or '"'
    escape = None if read.escape == quote else read.escape  # a doubled quote is always understood
    marks = read.separator or _SEPARATORS
    # Separators that do not occur all read it alike, so one stands for them.
    tried = head + "".join(mark for mark in marks if mark not in head)[:1]
    dialects = (Dialect(x, quote, escape, bool(read.quote)) for x in marks if x in tried)
    heads = {each: _parse_head(head, each) for each in dialects}
    dialect = max(heads, key=lambda each: _fit(heads[each][0], origin, expected))
    rows, lengths = heads[dialect]
    if not rows and head.strip():
        raise InputError.shareable(
            f"{origin}, line {skipped + 1}: a quote is not closed. {_QUOTE_CURES}"
        )
    columns, above = find_header(rows, expected, read, origin)
    before = skipped + sum(lengths[:above])
    cells = [cell for row in rows[above:] for cell in row if "," in cell]
    # Between commas, a quoted "1,2" is more likely a list than a number.
    seen_comma = dialect.separator != "," and bool(cells and uses_decimal_comma(cells))
    padded = all(cell.startswith(" ") for row in rows[above:] for cell in row[1:])
    spelling = replace(Spelling.of(read, has_nulls=False, seen_comma=seen_comma), padded=padded)
    start += sum(map(len, lines[:before]))
    keeps_blank_rows = blank_is_a_row(columns, rows[above:], tagged)
    notes = header_notes(rows, above, keeps_blank_rows, origin)
    pieces = [
        DelimitedPiece(
            origin=origin,
            columns=columns,
            rows=block.lines,
            spelling=spelling,
            block=block,
            dialect=dialect,
            keeps_blank_rows=keeps_blank_rows,
        )
        for block in split(file, origin, start, before + 1, dialect.whole_records)
    ]
    hint = "If the file has another separator, set read.separator." if len(columns) == 1 else ""
    return SourceTable(origin, pieces, notes=notes, hint=hint)


def _first_lines(file: LocalFile, origin: str, start: int, skipped: int) -> list[bytes]:
    """Those that are skipped, then enough to find the header in."""
    lines: list[bytes] = []
    size = 0
    # Latin-1 maps bytes to characters one to one, so this only finds the line ends.
    with Path(file).open(encoding="latin-1", newline="") as opened:
        opened.read(start)
        while len(lines) < skipped + (HEAD_ROWS if size < _HEAD_BYTES else 3):
            if len(line := opened.readline(MOST_CELL_BYTES + 1)) > MOST_CELL_BYTES:
                raise too_long(f"{origin}, line {len(lines) + 1}: the row")
            if not line:
                break
            lines.append(line.encode("latin-1"))
            size += len(line) * (len(lines) > skipped)
    return lines


def _parse_head(head: str, dialect: Dialect) -> tuple[list[Row], list[int]]:
    """The rows, and the lines that each takes. Faults are left for the full read to name."""
    rows: list[Row] = []
    lengths = []
    with suppress(OpenQuote, csv.Error):
        for row, lines in dialect.records(head):
            if len(lines) > 1 and not dialect.closes_cleanly(lines):
                break
            rows.append(row)
            lengths.append(len(lines))
    return rows, lengths


def _fit(rows: list[Row], origin: str, expected: Collection[str]) -> tuple[int, int]:
    """How well a separator fits: the expected names that it finds, then rows of one width."""
    check_width(len(rows[0]) if rows else 0, origin)
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return most_named(rows, expected), max(widths.values(), default=0)
