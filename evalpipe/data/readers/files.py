"""From a path, glob or URL to a table: which files there are, and which reader each needs."""

import os
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from urllib.parse import urlsplit

import polars as pl

from evalpipe.config.dataset import Read
from evalpipe.data.parsing.spelling import Spelling
from evalpipe.data.readers import remote
from evalpipe.data.readers.blocks import as_utf8, unzipped
from evalpipe.data.readers.formats import delta, statistical
from evalpipe.data.readers.formats.columnar import ColumnarPiece, open_columnar
from evalpipe.data.readers.formats.delimited import open_delimited
from evalpipe.data.readers.formats.json_lines import open_json
from evalpipe.data.readers.globs import Pattern, find_files, with_folders
from evalpipe.data.readers.pieces import (
    LAYOUT,
    EmptyFile,
    SourceTable,
    check_width,
    empty_file,
    frame_pieces,
    matching,
)
from evalpipe.data.readers.spool import LocalFile, Spool
from evalpipe.errors import InputError, Problem
from evalpipe.numbers import counted

_PARQUET = {".parquet", ".pq", ".parq"}
_COLUMNAR = _PARQUET | {".arrow", ".ipc", ".feather"}
_JSON = {".jsonl", ".ndjson", ".json"}
_EXCEL = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_TEXT = _JSON | {".csv", ".tsv", ".txt"}
_DELIMITED = LAYOUT - {"sheet"}
_ARCHIVES = {".zip", ".bz2", ".xz", ".zst", ".7z", ".tar"}
_NOT_READ = _ARCHIVES | {".pkl", ".db", ".sqlite", ".orc", ".avro"}


class _Found(NamedTuple):
    origin: str
    open: Callable[[Read, Collection[str], Collection[str]], SourceTable]
    below: Sequence[str] = ()  # its path below the pattern's fixed part
    path: Path | None = None


def open_files(
    written: str,
    folder: Path,
    read: Read,
    expected: Collection[str] = (),
    tagged: Collection[str] = (),
) -> SourceTable:
    """The files that `written` names, in order of name.

    `expected` columns help find a header. In the `tagged` ones, a blank means no tag.
    """
    is_url, pattern = remote.is_url(written), Path(os.path.expanduser(written))  # noqa: PTH111
    # An absolute path may come from the environment, and says nothing to a reader elsewhere.
    name = pattern.name if pattern.is_absolute() else written
    name = remote.without_secrets(written) if is_url else name
    with reading(name):
        found = _remote(written, name) if is_url else _local(pattern, folder, name)
    tables, empty = [], []
    for each in found:
        try:
            with reading(name if is_url and len(found) == 1 else each.origin):
                table = each.open(read, expected, tagged)
        except EmptyFile:
            empty.append(each.origin)
            if len(empty) == len(found):
                raise
            continue
        check_width(len(table.columns), each.origin)
        # Folders beside text files are columns only on request, so they never become features.
        only = None if isinstance(table.pieces[0], ColumnarPiece) else expected
        tables.append(with_folders(table, each.below, only))
    _check_labelled_alike(tables, expected)
    notes = list(dict.fromkeys(note for table in tables for note in table.notes))[:3]
    if empty:
        notes.append(f"Passed over {counted(len(empty), 'empty file')}: {', '.join(empty[:5])}.")
    if len(tables) > 1:
        name += f" ({len(tables):,} files)"
    elif tables[0].sheet:
        name += f", sheet {tables[0].sheet!r}"
    return SourceTable(
        name,
        [piece for table in tables for piece in table.pieces],
        files=[each.path for each in found if each.path],
        notes=notes,
        hint=tables[0].hint,
        sheet=tables[0].sheet if len({table.sheet for table in tables}) == 1 else None,
        value_labels=tables[0].value_labels,
        layout=frozenset().union(*(table.layout for table in tables)),
    )


def _check_labelled_alike(tables: Sequence[SourceTable], expected: Collection[str]) -> None:
    for name in expected if any(table.value_labels for table in tables) else ():
        by_kind = {bool(matching(name, t.value_labels)): t.description for t in tables}
        if len(by_kind) > 1:
            raise InputError(
                f"Every value of {name!r} has a value label in {by_kind[True]}, but not in "
                f"{by_kind[False]}, so one value would be read in two ways. Label them alike."
            )


@contextmanager
def reading(origin: str) -> Iterator[None]:
    """Turns a reader's failure into bad input that names the file."""
    try:
        yield
    except (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        cause = getattr(error, "strerror", None) or str(error).strip().partition("\n")[0]
        # A server's reply may quote the request, with its signature.
        cause = remote.without_secrets(re.split(r":? +<[?!a-zA-Z]", cause)[0])[:400]
        message = (
            f"{origin} cannot be read: {cause.rstrip('.')}. Check that it is whole, that you may "
            "read it, and that its format is the one its name ends in."
        )
        raise InputError([Problem(message, shared=f"{origin} cannot be read.")]) from None


def _local(written: Path, folder: Path, name: str) -> list[_Found]:
    pattern = Pattern.of(written.parts)
    root = folder / written if (folder / written).exists() else folder.joinpath(*pattern.fixed)
    if (root / delta.LOG).is_dir() and (root == folder / written or pattern.takes_everything):
        return [_Found(name, lambda read, *_: delta.open_delta(str(root.absolute()), name, read))]
    paths = find_files(written, folder)
    parts = [path for path, below in paths.items() if below and _suffix(path.name) in _PARQUET]
    folders = {parent for path in parts for parent in path.parents}
    if inside := next((each for each in folders if (each / delta.LOG).is_dir()), None):
        raise _part_of_delta(inside.name)
    namesakes = len({path.name for path in paths}) < len(paths)
    return [
        _Found(origin, partial(_open_local, path.absolute(), origin), below, path)
        for path, below in paths.items()
        for origin in [f"{path.parent.name}/{path.name}" if namesakes else path.name]
    ]


def _remote(url: str, name: str) -> list[_Found]:
    pattern = Pattern.of(url.rstrip("/").split("/"))
    whole = [_Found(name, partial(_open_remote, url, PurePosixPath(urlsplit(url).path).name))]
    if remote.is_web(url) or (_suffix(url) and not pattern.below and not url.endswith("/")):
        return whole
    if len(pattern.fixed) < 3:
        raise InputError.shareable(f"{name} has a wildcard in its bucket's name. Name the bucket.")
    root = "/".join(pattern.fixed)
    # A pattern may start inside one of a table's partitions.
    table = re.sub(r"(/[^/]+=[^/]*)+$", "", root)
    if remote.list_objects(f"{table}/{delta.LOG}"):
        if table != root or not pattern.takes_everything:
            raise _part_of_delta(remote.without_secrets(table))
        return [_Found(name, lambda read, *_: delta.open_delta(root, name, read))]
    sizes = remote.list_objects(root)
    if tuple(pattern.below) in sizes or not (pattern.below or sizes):
        return whole
    pattern = replace(pattern, below=pattern.below or ["**"])
    # An empty object with no suffix is how a store marks a folder.
    paths = sorted(path for path, size in sizes.items() if path and (size or _suffix(path[-1])))
    paths = [path for path in paths if pattern.matches(path) and pattern.is_data(path)]
    for inside in {path[: path.index(delta.LOG)] for path in sizes if delta.LOG in path}:
        if any(path[: len(inside)] == inside for path in paths):
            raise _part_of_delta("/".join(inside))
    if not paths:
        raise InputError.shareable(f"No file with any rows matches {name}.")
    return [
        _Found(path[-1], partial(opener, "/".join([root, *path]), path[-1]), path)
        for path in paths
        for opener in [_open_remote if sizes[path] else _open_empty]
    ]


def _open_empty(url: str, origin: str, *_: object) -> SourceTable:
    raise empty_file(origin)


def _part_of_delta(table: str) -> InputError:
    return InputError(
        f"These files are part of the Delta table {table}, and may hold rows that were deleted. "
        "Give the table's folder as the path, and choose rows with dataset.where."
    )


def _suffix(name: str) -> str:
    return PurePosixPath(re.sub(r"\.gz(ip)?$", "", name.lower())).suffix


def _kind(file: LocalFile, name: str) -> str:
    """The format's usual suffix: by the file's own signature if it has one, or else by its name."""
    with Path(file).open("rb") as opened:
        first, last = opened.read(8), b""
        with suppress(OSError):
            opened.seek(-4, os.SEEK_END)
            last = opened.read()
    if not first:
        raise empty_file(name)
    signed = {
        ".parquet": first[:4] == last == b"PAR1",
        ".arrow": first == b"ARROW1\0\0",
        ".arrows": first[:4] == b"\xff" * 4,
        ".gz": first[:2] == b"\x1f\x8b",
    }
    return next((kind for kind in signed if signed[kind]), _suffix(name))


def _open_local(
    file: LocalFile, origin: str, read: Read, expected: Collection[str], tagged: Collection[str]
) -> SourceTable:
    if (kind := _kind(file, origin)) == ".gz":
        file = unzipped(file, origin)
        kind = _kind(file, origin)
    if kind in _NOT_READ:
        raise InputError(
            f"{origin}: {kind} files are not read. Use CSV or JSON (gzipped or not), Parquet, "
            "Arrow, Delta, Excel, SAS, SPSS or Stata, or dataset.query for a database."
        )
    if kind in _COLUMNAR:
        location = file if isinstance(file, Spool) else str(file)
        return open_columnar(location, origin, read, parquet=kind in _PARQUET)
    if kind == ".arrows":
        rows = pl.read_ipc_stream(Path(file))
        return SourceTable(origin, frame_pieces(rows, origin, Spelling.of(read, has_nulls=True)))
    if kind in statistical.READERS:
        table = statistical.open_statistical(Path(file), kind, origin, read)
        return replace(table, layout=frozenset({"encoding"}))
    if kind in _EXCEL:
        from evalpipe.data.readers.formats.excel import open_excel

        table = open_excel(Path(file), origin, read, expected, tagged)
        return replace(table, layout=frozenset({"sheet", "skip_rows", "columns"}))
    file = as_utf8(file, origin, read.encoding)
    if kind in _JSON:
        table = open_json(file, origin, read, expected)
        return replace(table, layout=frozenset({"encoding", "columns"}))
    return replace(open_delimited(file, origin, read, expected, tagged), layout=_DELIMITED)


def _open_remote(
    url: str, origin: str, read: Read, expected: Collection[str], tagged: Collection[str]
) -> SourceTable:
    kind = _suffix(origin)
    if remote.is_web(url) and kind not in _COLUMNAR:
        return _open_local(remote.download(url), origin, read, expected, tagged)
    if kind in _COLUMNAR or (kind not in _TEXT and remote.is_parquet(url)):
        return open_columnar(url, origin, read, parquet=kind not in _COLUMNAR - _PARQUET)
    is_utf8 = read.encoding.lower() in ("utf-8", "utf8")
    if kind in {*_EXCEL, *_NOT_READ, *statistical.READERS} or not is_utf8:
        raise InputError(
            "From an object store, only Parquet, Arrow, Delta and UTF-8 CSV or JSON are read. "
            "Download the file and give its path."
        )
    return _open_local(remote.download(url), origin, read, expected, tagged)
