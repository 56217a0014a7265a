"""A table that is one JSON document: an array of records, or one of pandas' layouts."""

import json
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

from evalpipe.config.dataset import Read
from evalpipe.data.readers.blocks import decode, with_line_feeds
from evalpipe.data.readers.header import named
from evalpipe.data.readers.pieces import MOST_CELL_BYTES, column_names
from evalpipe.data.readers.spool import LocalFile, Spool
from evalpipe.errors import InputError

MOST_BYTES = 64 * 2**20  # parsing takes about fifteen times as much memory


def is_document(file: LocalFile) -> bool:
    """Whether it is one array or object. In JSON Lines, the first line is whole and more follow."""
    with Path(file).open(encoding="utf-8-sig", errors="replace") as opened:
        lines = filter(str.strip, iter(lambda: opened.readline(MOST_CELL_BYTES), ""))
        first, second = next(lines, "").strip(), next(lines, "").strip()
    is_record = first.startswith("{") and first.endswith("}") and second.startswith("{")
    return first.startswith(("[", "{")) and not is_record


def as_lines(file: LocalFile, origin: str, read: Read, expected: Collection[str]) -> Spool:
    """A copy in JSON Lines."""
    if Path(file).stat().st_size > MOST_BYTES:
        raise InputError(
            f"{origin} is one JSON document, for which the limit is {MOST_BYTES // 2**20} MiB. "
            "Write it as JSON Lines, which has none."
        )
    spool = Spool()
    try:
        document = json.loads(decode(with_line_feeds(Path(file).read_bytes()), origin, 1))
        with Path(spool).open("w", encoding="utf-8") as copy:
            copy.writelines(f"{json.dumps(row)}\n" for row in _records(document, read, expected))
    except json.JSONDecodeError as error:
        raise InputError.shareable(
            f"{origin}, line {error.lineno} is not valid JSON: {error.msg}. Write an array of "
            "objects, or one whole object on each line."
        ) from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{origin} is not a table: {error}.") from None
    return spool


def _records(document: Any, read: Read, expected: Collection[str]) -> Iterable[Any]:
    if isinstance(document, list):
        if not _all_of(list, document):
            return document
        if not read.columns:
            raise ValueError("its rows are arrays with no names. Give those in read.columns")
        return _zipped(read.columns, document)
    columns, data = document.get("columns"), document.get("data")
    if isinstance(columns, list) and isinstance(data, list) and _all_of(list, data):
        return _zipped(columns, data)
    values, has_names = list(document.values()), named(list(document), expected)
    arrays = [value for value in values if isinstance(value, list) and _all_of(dict, value)]
    if len(arrays) == 1 and not has_names:  # records in a wrapper, such as pandas' "table"
        return _records(arrays[0], read, expected)
    if _all_of(list, values):
        if len(set(map(len, values))) > 1:
            raise ValueError("its columns differ in length. Give each a value for every row")
        return _zipped(list(document), zip(*values, strict=True))
    if not _all_of(dict, values):
        return [document]
    if not has_names and (named(list(values[0]), expected) or all(map(str.isdigit, document))):
        return values  # by index, then column
    index = dict.fromkeys(row for column in values for row in column)
    return ({name: column.get(row) for name, column in document.items()} for row in index)


def _all_of(kind: type, values: list[Any]) -> bool:
    return bool(values) and all(isinstance(value, kind) for value in values)


def _zipped(header: list[Any], rows: Iterable[Any]) -> Iterable[dict[str, Any]]:
    names = column_names(map(str, header))
    for number, row in enumerate(rows, 1):
        if len(row) != len(names):
            raise ValueError(f"row {number} has {len(row)} values for {len(names)} columns")
        yield dict(zip(names, row, strict=True))
