"""A sheet is loaded as a full rectangle, so one far-off cell could take all the memory."""

import re
import zipfile
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import IO
from xml.etree import ElementTree

from evalpipe.errors import InputError

MOST_EMPTY_CELLS = 20_000_000
_FILLED_CELL = re.compile(rb"""[<:]c\s[^>]*?\br=["']([A-Z]{1,3})(\d+)[^>]*(?<!/)>""")


def check_extent(path: Path, origin: str, sheets: Collection[str]) -> None:
    """Refuse an .xlsx sheet that is nearly all empty cells. Any other file is let through."""
    damaged = (zipfile.BadZipFile, KeyError, ElementTree.ParseError)
    with suppress(*damaged), zipfile.ZipFile(path) as book:
        links = ElementTree.fromstring(book.read("xl/_rels/workbook.xml.rels"))
        parts = {link.get("Id"): link.attrib["Target"].removeprefix("/xl/") for link in links}
        for sheet in ElementTree.fromstring(book.read("xl/workbook.xml")).iterfind(".//{*}sheet"):
            if sheet.get("name") in sheets:
                link = next((v for key, v in sheet.items() if key.endswith("}id")), None)
                with book.open(f"xl/{parts[link]}") as cells:
                    _check(cells, f"{origin}, sheet {sheet.get('name')!r}")


def _check(cells: IO[bytes], origin: str) -> None:
    column, row, filled, rest = "A", 1, 0, b""
    while data := cells.read(2**22):
        data, _, rest = (rest + data).rpartition(b"row>")
        if found := _FILLED_CELL.findall(data):
            column = max(
                [column, *map(bytes.decode, {letters for letters, _ in found})], key=_number
            )
            row, filled = max(row, int(found[-1][1])), filled + len(found)
    if _number(column) * row - 10 * filled > MOST_EMPTY_CELLS:
        raise InputError(
            f"{origin} has {filled:,} filled cells, but reaches as far as {column}{row}. Delete "
            "the stray cells out there (Ctrl+End finds them), and save it again."
        )


def _number(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**place for place, letter in enumerate(reversed(letters)))
