"""From a path, glob or URL to a table: which files there are, and which reader each needs."""

import glob
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

import polars as pl

from evalpipe.config.schema import Read
from evalpipe.data.readers.blocks import Spool, TextFile, as_utf8
from evalpipe.data.readers.columnar import open_columnar
from evalpipe.data.readers.delimited import open_delimited
from evalpipe.data.readers.json_lines import open_json_lines
from evalpipe.data.readers.pieces import Piece, SourceTable, Wanted, matching
from evalpipe.errors import InputError, Problem, suggest

_PARQUET = {".parquet", ".pq", ".parq"}
_COLUMNAR = _PARQUET | {".arrow", ".ipc", ".feather"}
_JSON = {".jsonl", ".ndjson", ".json"}
_EXCEL = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_ARCHIVES = {".zip", ".bz2", ".xz", ".zst", ".7z", ".tar"}
_NOT_READ = _ARCHIVES | {".pkl", ".db", ".sqlite", ".orc", ".avro"}


def open_files(
    written: str, folder: Path, read: Read, expected: Collection[str] = ()
) -> SourceTable:
    """The files that `written` names, in order of name. `expected` columns help find a header."""
    paths: list[Path] = []
    if re.match(r"\w{2,}://", written):
        description = _without_secrets(written)
        with reading(description):
            tables = list(_open_remote(written, read, expected))
    else:
        pattern = Path(written).expanduser()
        # An absolute path may come from the environment, and says nothing to a reader elsewhere.
        description = pattern.name if pattern.is_absolute() else written
        paths = _find(pattern, folder)
        hive = paths != [folder / pattern]
        namesakes = len({path.name for path in paths}) < len(paths)
        tables = []
        for path in paths:
            origin = f"{path.parent.name}/{path.name}" if namesakes else path.name
            with reading(origin):
                tables.append(_open_local(path, origin, read, expected, hive))
    return SourceTable(
        description if len(tables) == 1 else f"{description} ({len(tables):,} files)",
        [piece for table in tables for piece in table.pieces],
        files=paths,
        notes=[note for table in tables for note in table.notes][:3],
        hint=tables[0].hint,
    )


def read_piece(piece: Piece, wanted: Wanted) -> pl.DataFrame:
    """The wanted columns under the wanted names, however this piece's header spells them."""
    own = {name: matching(name, piece.columns) for name in wanted}
    if missing := [name for name, matches in own.items() if len(matches) != 1]:
        raise InputError(
            Problem(f"{piece.origin} has no column {name!r}. {suggest(name, piece.columns)}")
            for name in missing
        )
    kinds = {own[name][0]: kind for name, kind in wanted.items()}
    kinds |= {own[name][0]: None for name, kind in wanted.items() if kinds[own[name][0]] != kind}
    with reading(piece.origin):
        frame = piece.read(kinds)
    return pl.DataFrame([frame[own[name][0]].alias(name) for name in wanted])


@contextmanager
def reading(origin: str) -> Iterator[None]:
    """Turns a reader's failure into bad input that names the file."""
    try:
        yield
    except (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        cause = getattr(error, "strerror", None) or str(error).strip().partition("\n")[0]
        # A server's reply may quote the request, with its signature.
        cause = _without_secrets(re.split(r":? *<[?!a-zA-Z]", cause)[0])[:400]
        raise InputError(
            f"{origin} cannot be read: {cause.rstrip('.')}. Check that it is whole, that you may "
            "read it, and that its format is the one its name ends in."
        ) from None


def _without_secrets(text: str) -> str:
    """Without the user and query of any URL in it, even one that has lost its scheme and host."""
    return re.sub(r"(?i)(?<=://)[^/\s]*@|(\?|%3F)\S+", "", text)


def _format(name: str) -> str:
    return PurePosixPath(name.lower().removesuffix(".gz")).suffix


def _find(pattern: Path, folder: Path) -> list[Path]:
    path = folder / pattern
    if path.is_dir():
        raise InputError(f"{pattern} is a folder. Name its files, as in {pattern}/*.parquet.")
    if path.exists():
        return [path]
    found = [folder / name for name in glob.glob(str(pattern), root_dir=folder, recursive=True)]  # noqa: PTH207
    # Spark's markers and Excel's lock files sit among the data.
    found = [file for file in found if file.is_file() and not file.name.startswith(("_", "~$"))]
    if found:
        return sorted(found)
    beside = [file.name for file in path.parent.glob("*") if file.is_file()]
    cure = suggest(path.name, sorted(beside)) if beside else "Paths are relative to the config."
    raise InputError(f"No file matches {path}. {cure}")


def _open_local(
    path: Path, origin: str, read: Read, expected: Collection[str], hive: bool
) -> SourceTable:
    kind = _format(path.name)
    if kind in _NOT_READ:
        raise InputError(
            f"{origin}: {kind} files are not read. Use CSV or TSV (gzipped or not), Parquet, "
            "Arrow, JSON Lines or Excel, or dataset.query for a database."
        )
    if kind in _COLUMNAR:
        location = str(path.absolute())
        return open_columnar(location, origin, read, parquet=kind in _PARQUET, hive=hive)
    if kind in _EXCEL:
        from evalpipe.data.readers.excel import open_excel

        return open_excel(path, read, expected)
    return _open_text(as_utf8(path.absolute(), read.encoding), origin, read, expected)


def _open_text(file: TextFile, origin: str, read: Read, expected: Collection[str]) -> SourceTable:
    if _format(origin) in _JSON:
        return open_json_lines(file, origin, read)
    return open_delimited(file, origin, read, expected)


def _open_remote(url: str, read: Read, expected: Collection[str]) -> Iterator[SourceTable]:
    kind = _format(urlsplit(url).path)
    if kind in _EXCEL | _NOT_READ or read.encoding.lower() not in ("utf-8", "utf8"):
        raise InputError(
            "From a URL, only Parquet, Arrow and UTF-8 CSV or JSON Lines are read. Download the "
            "file and give its path."
        )
    scan = (
        pl.scan_parquet if kind in _PARQUET else pl.scan_ipc if kind in _COLUMNAR else pl.scan_lines
    )
    urls = [url]
    if is_glob := not url.startswith("http") and any(mark in url for mark in "*?["):
        listed = scan(url, include_file_paths="__file").select("__file").unique()
        urls = sorted(listed.collect(engine="streaming")["__file"])
    if not urls:
        raise InputError(f"No file with any rows matches {_without_secrets(url)}.")
    for each in urls:
        origin = PurePosixPath(urlsplit(each).path).name
        if kind in _COLUMNAR:
            yield open_columnar(each, origin, read, parquet=kind in _PARQUET, hive=is_glob)
        else:
            spool = Spool()
            lines = pl.scan_lines(each, glob=False)
            lines.sink_csv(Path(spool), include_header=False, quote_style="never")
            yield _open_text(spool, origin, read, expected)
