"""JSON Lines. Values are read as text, since a key may hold 1 in one line and true in the next."""

import json
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import polars as pl

from evalpipe.config.dataset import Read
from evalpipe.data.parsing.nested import json_constant
from evalpipe.data.parsing.spelling import Spelling
from evalpipe.data.readers.blocks import Block, decode, split, with_line_feeds
from evalpipe.data.readers.formats.json_documents import as_lines, is_document
from evalpipe.data.readers.pieces import Piece, SourceTable, Wanted, empty_file
from evalpipe.data.readers.spool import LocalFile
from evalpipe.errors import InputError


@dataclass(frozen=True, kw_only=True)
class JsonPiece(Piece):
    """A block of JSON Lines."""

    block: Block
    unit: str  # what a line of the block is in the user's file

    def read(self, wanted: Wanted) -> pl.DataFrame:
        schema = dict.fromkeys(wanted, pl.String)
        # Once both are text, the number 1.234 cannot be told from the thousands in "1.234".
        if not (decimal_comma := self.spelling.decimal_comma):
            with suppress(pl.exceptions.ComputeError):
                frame = pl.read_ndjson(data := with_line_feeds(self.block.read()), schema=schema)
                # polars turns a record back into text without the escapes that it had.
                if b"\\" not in data or not any(c.str.contains(r"^[\[{]").any() for c in frame):
                    return frame
        rows = [
            [_as_text(record.get(name), decimal_comma) for name in wanted]
            for _, record in _records(self.block, self.origin, self.unit)
        ]
        return pl.DataFrame(rows, schema=schema, orient="row")

    def locate(self, index: int) -> str:
        line, _ = next(islice(_records(self.block, self.origin, self.unit), index, None))
        return f"{self.origin}, {self.unit} {line}"


def open_json(file: LocalFile, origin: str, read: Read, expected: Collection[str]) -> SourceTable:
    """JSON Lines as pieces. One whole document is first converted to lines."""
    unit = "line"
    if is_document(file):
        file, unit = as_lines(file, origin, read, expected), "record"
    blocks = list(split(file, origin, 0, 1))
    # A key that is left out while null, such as a label yet to mature, shows at one of the ends.
    ends = dict.fromkeys([blocks[0], blocks[-1]])
    columns = list(dict.fromkeys(key for block in ends for key in _keys(block, origin, unit)))
    if not columns:
        raise empty_file(origin)
    spelling = replace(Spelling.of(read, has_nulls=True, stored=columns), medium="json")
    pieces = [
        JsonPiece(
            origin=origin, columns=columns, rows=b.lines, spelling=spelling, block=b, unit=unit
        )
        for b in blocks
    ]
    return SourceTable(origin, pieces)


def _keys(block: Block, origin: str, unit: str) -> list[str]:
    with suppress(pl.exceptions.PolarsError):
        lines = pl.scan_ndjson(with_line_feeds(block.read()), infer_schema_length=None)
        return lines.collect_schema().names()
    return list({key: None for _, record in _records(block, origin, unit) for key in record})


def _records(block: Block, origin: str, unit: str) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each record with its line, by Python's parser, which takes NaN and names a bad line."""
    for line, data in enumerate(with_line_feeds(block.read()).splitlines(), block.first_line):
        if not data.strip():
            continue
        try:
            record = json.loads(decode(data, origin, line), parse_constant=json_constant)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise InputError.shareable(
                f"{origin}, {unit} {line} is not a JSON object. Write an array of objects, or one "
                "whole object on each line with no commas between them or comments."
            )
        yield line, record


def _as_text(value: object, decimal_comma: bool | None) -> str | None:
    if value is None or isinstance(value, str):
        return value and value.encode(errors="replace").decode()  # half a surrogate pair
    written = json.dumps(value)
    if decimal_comma and isinstance(value, float):
        written = written.removesuffix(".0").replace(".", ",")
    return written
