"""Text files as runs of whole records, which can be read without reading what comes before."""

import codecs
import gzip
import os
import shutil
import tempfile
import weakref
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from evalpipe.data.readers import pieces
from evalpipe.errors import InputError

BLOCK_BYTES = 32 * 2**20
_LONGEST_RECORD = 10_000  # lines; a quote still open after that many was a stray one


class Spool:
    """A temporary file that lasts as long as its owner. Other processes get only its path."""

    def __init__(self) -> None:
        handle, self._path = tempfile.mkstemp(prefix="evalpipe-")
        os.close(handle)
        weakref.finalize(self, Path(self._path).unlink, missing_ok=True)

    def __fspath__(self) -> str:
        return self._path

    def __reduce__(self) -> tuple[type[Path], tuple[str]]:
        return Path, (self._path,)


TextFile = Path | Spool


@dataclass(frozen=True)
class Block:
    file: TextFile
    start: int
    size: int
    first_line: int
    lines: int

    def read(self) -> bytes:
        with Path(self.file).open("rb") as file:
            file.seek(self.start)
            return file.read(self.size)


def as_utf8(path: Path, encoding: str) -> TextFile:
    """The file itself, or an unpacked UTF-8 copy if it is gzipped or in another encoding."""
    zipped = path.suffix.lower() == ".gz"
    try:
        if not zipped and codecs.lookup(encoding).name == "utf-8":
            return path
        spool = Spool()
        with (
            (gzip.open if zipped else open)(path, "rt", encoding=encoding, newline="") as source,
            Path(spool).open("w", encoding="utf-8", newline="") as copy,
        ):
            shutil.copyfileobj(source, copy)
    except LookupError:
        raise InputError(f"read.encoding {encoding!r} is unknown. Try cp1252 or utf-16.") from None
    except UnicodeError:
        raise _wrong_encoding(path.name, encoding) from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path.name} is not a whole gzip file: {error}.") from None
    return spool


def decode(data: bytes, origin: str, first_line: int) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        line = first_line + data.count(b"\n", 0, error.start)
        raise _wrong_encoding(f"{origin}, line {line}", "UTF-8") from None


def text_start(file: TextFile) -> int:
    """The first byte after a byte-order mark."""
    with Path(file).open("rb") as opened:
        return len(codecs.BOM_UTF8) if opened.read(3) == codecs.BOM_UTF8 else 0


def split(file: TextFile, start: int, line: int, *, quoted: bool) -> Iterator[Block]:
    """At least one block, from byte `start` on `line`. `quoted` fields may span lines."""
    with Path(file).open("rb") as opened:
        opened.seek(start)
        while True:
            size = lines = quotes = 0
            # Small steps keep a block of short lines near the limit on rows.
            step = min(2**20, pieces.PIECE_ROWS)
            while size < BLOCK_BYTES and lines < pieces.PIECE_ROWS:
                if not (data := opened.read(step) + opened.readline()):
                    break
                size, lines = size + len(data), lines + data.count(b"\n")
                quotes += data.count(b'"') if quoted and b'"' in data else 0
            for _ in range(_LONGEST_RECORD):
                if quotes % 2 == 0 or not (data := opened.readline()):
                    break
                size, lines, quotes = size + len(data), lines + 1, quotes + data.count(b'"')
            yield Block(file, start, size, line, lines)
            if not opened.peek(1):
                return
            start, line = start + size, line + lines


def _wrong_encoding(where: str, encoding: str) -> InputError:
    return InputError(
        f"{where} is not {encoding} text. Set read.encoding to the file's encoding: cp1252 is "
        "usual for Excel on Windows, and utf-16 for its Unicode text."
    )
