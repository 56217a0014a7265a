"""Which files a pattern stands for, and the columns that their folders' names give."""

import glob
import re
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from evalpipe.data.readers.pieces import Piece, SourceTable, Wanted, matching
from evalpipe.errors import InputError, suggest

WILDCARD = re.compile(r"[*?[]")
_ANY_NAME = re.compile(r"(\w+=|part-)?\*+[.\w]*")
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class Pattern:
    """A path, divided where its wildcards begin."""

    fixed: Sequence[str]  # the parts of the path before the first with a wildcard
    below: Sequence[str]

    @classmethod
    def of(cls, parts: Sequence[str]) -> "Pattern":
        """The pattern of a path with these parts."""
        first = next((at for at, part in enumerate(parts) if WILDCARD.search(part)), len(parts))
        return cls(parts[:first], parts[first:])

    @property
    def takes_everything(self) -> bool:
        """Whether it matches all of a table's data files, and not a chosen few."""
        return all(map(_ANY_NAME.fullmatch, self.below))

    def matches(self, below: Sequence[str]) -> bool:
        """Whether a path below the fixed parts fits, by the rules of a local glob."""
        if not (self.below and below):
            return not (self.below or below)
        first, rest = self.below[0], replace(self, below=self.below[1:])
        if first == "**":
            return not rest.below or rest.matches(below) or self.matches(below[1:])
        return fnmatchcase(below[0], first) and rest.matches(below[1:])

    def is_data(self, below: Sequence[str]) -> bool:
        """Whether a path is data, and not Spark's marker or unfinished work, or a lock file."""
        return not any(
            part.startswith(("_", ".", "~$")) and "=" not in part and part not in self.below
            for part in below
        )


def find_files(written: Path, folder: Path) -> dict[Path, Sequence[str]]:
    """Each file once, in order of name, with the parts of its path below the fixed ones."""
    path, pattern = folder / written, Pattern.of(written.parts)
    if path.is_dir():
        raise InputError.shareable(
            f"{written} is a folder. Name its files, as in {written}/*.parquet."
        )
    if path.exists():
        return {path: ()}
    root, found = folder.joinpath(*pattern.fixed), dict[object, Path]()
    names = glob.glob(str(Path(*pattern.below)), root_dir=root, recursive=True)  # noqa: PTH207
    files = [root / name for name in names if pattern.is_data(Path(name).parts)]
    # Of several names for one file, the one that is no link counts.
    for file in sorted(filter(Path.is_file, files), key=lambda f: (f.is_symlink(), f)):
        status = file.stat()
        found.setdefault((status.st_dev, status.st_ino) if status.st_ino else file.resolve(), file)
    if found:
        return {file: file.relative_to(root).parts for file in sorted(found.values())}
    beside = [file.name for file in path.parent.glob("*") if file.is_file()]
    cure = suggest(path.name, sorted(beside)) if beside else "Paths are relative to the config."
    raise InputError.shareable(f"No file matches {path}. {cure}")


@dataclass(frozen=True, kw_only=True)
class PieceInFolders(Piece):
    """A piece, with a constant column for each folder that is named as in day=2025-01-31."""

    inner: Piece
    values: Mapping[str, str | None]

    def read(self, wanted: Wanted) -> pl.DataFrame:
        own = {name: kind for name, kind in wanted.items() if name not in self.values}
        frame = self.inner.read(own or {self.inner.columns[0]: None})
        return frame.with_columns(
            pl.lit(value, pl.String).alias(name) for name, value in self.values.items()
        )

    @property
    def likeness(self) -> Hashable:
        return self.inner.likeness

    def locate(self, index: int) -> str:
        return self.inner.locate(index)


def with_folders(
    table: SourceTable, below: Sequence[str], only: Collection[str] | None
) -> SourceTable:
    """The table with a text column for each folder like day=2025-01-31, unless it has one."""
    pairs = (map(unquote, part.split("=", 1)) for part in below[:-1] if "=" in part[1:])
    values = {
        name: None if value == _NO_VALUE else value
        for name, value in pairs
        if not matching(name, table.columns) and (only is None or matching(name, only))
    }
    pieces = [
        PieceInFolders(
            origin=piece.origin,
            columns=[*piece.columns, *values],
            rows=piece.rows,
            spelling=piece.spelling,
            inner=piece,
            values=values,
        )
        for piece in table.pieces
    ]
    return replace(table, pieces=pieces) if values else table
