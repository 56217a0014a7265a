"""Text files as runs of whole records, which can be read without reading what comes before."""

import codecs
import gzip
import shutil
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from evalpipe.data.readers import pieces
from evalpipe.data.readers.pieces import MOST_CELL_BYTES, too_long
from evalpipe.data.readers.spool import LocalFile, Spool
from evalpipe.errors import InputError

BLOCK_BYTES = MOST_CELL_BYTES


@dataclass(frozen=True)
class Block:
    """A run of whole records: a span of a file's bytes, with the lines that it covers."""

    file: LocalFile | bytes
    start: int
    size: int
    first_line: int
    lines: int

    def read(self) -> bytes:
        """Its bytes."""
        if isinstance(self.file, bytes):
            return self.file
        with Path(self.file).open("rb") as file:
            file.seek(self.start)
            return file.read(self.size)

    def __getstate__(self) -> dict[str, Any]:
        """A worker cannot open our temporary copy, so it is sent the bytes."""
        return vars(replace(self, file=self.read()) if isinstance(self.file, Spool) else self)


def unzipped(file: LocalFile, origin: str) -> Spool:
    """An unpacked copy of a gzip file."""
    spool = Spool()
    try:
        with gzip.open(file) as source, Path(spool).open("wb") as copy:
            shutil.copyfileobj(source, copy)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{origin} is not a whole gzip file: {error}.") from None
    return spool


def as_utf8(file: LocalFile, origin: str, encoding: str) -> LocalFile:
    """The file itself, or a UTF-8 copy if it is in another encoding."""
    try:
        if codecs.lookup(encoding).name == "utf-8":
            return file
        spool = Spool()
        with (
            Path(file).open(encoding=encoding, newline="") as source,
            Path(spool).open("w", encoding="utf-8", newline="") as copy,
        ):
            shutil.copyfileobj(source, copy)
    except LookupError:
        raise InputError(f"The encoding {encoding!r} is unknown. Try cp1252 or utf-16.") from None
    except UnicodeError:
        raise _wrong_encoding(origin, encoding) from None
    return spool


def decode(data: bytes, origin: str, first_line: int) -> str:
    """UTF-8 bytes as text. Anything else is refused with its line."""
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        line = first_line + _line_ends(data[: error.start])
        raise _wrong_encoding(f"{origin}, line {line}", "UTF-8") from None


def text_start(file: LocalFile) -> int:
    """The first byte after a byte-order mark."""
    with Path(file).open("rb") as opened:
        return len(codecs.BOM_UTF8) if opened.read(3) == codecs.BOM_UTF8 else 0


def with_line_feeds(data: bytes) -> bytes:
    """The text without a byte-order mark, and with a line feed for every kind of line end."""
    return data.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def whole_lines(data: bytes) -> bytes:
    """Up to the last line end. A final carriage return may be half of one, so it does not count."""
    return data[: max(data.rfind(b"\n"), data.rfind(b"\r", 0, -1)) + 1]


def split(
    file: LocalFile, origin: str, start: int, line: int, records: Callable[[bytes], int] = len
) -> Iterator[Block]:
    """At least one block, from byte `start`, which is on `line`.

    `records` is given whole lines, and says how many of their bytes make whole records.
    """
    end, size = Path(file).stat().st_size, BLOCK_BYTES
    with Path(file).open("rb") as opened:
        while True:
            opened.seek(start)
            data = opened.read(min(size, max(end - start, 0)))
            if (lines := _line_ends(data)) > pieces.PIECE_ROWS:
                data = data[: len(data) * pieces.PIECE_ROWS // lines]
            while start + len(data) < end:
                if kept := records(whole_lines(data)):
                    data = data[:kept]
                    break
                if len(data) >= MOST_CELL_BYTES:
                    raise too_long(f"{origin}, line {line}: the row")
                opened.seek(start)
                data = opened.read(min(2 * len(data) + 1, MOST_CELL_BYTES))
                end = min(end, start + len(data)) if not opened.peek(1) else end
            lines = _line_ends(data)
            yield Block(file, start, len(data), line, lines + (not data.endswith(b"\n")))
            start, line, size = start + len(data), line + lines, min(2 * len(data), BLOCK_BYTES)
            if start >= end:
                return


def _line_ends(data: bytes) -> int:
    lone_returns = data.count(b"\r") - data.count(b"\r\n") if b"\r" in data else 0
    return data.count(b"\n") + lone_returns


def _wrong_encoding(where: str, encoding: str) -> InputError:
    return InputError.shareable(
        f"{where} is not {encoding} text. Set read.encoding (in init, --encoding) to the file's "
        "encoding: cp1252 is usual for Excel on Windows, and utf-16 for its Unicode text."
    )
