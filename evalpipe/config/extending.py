"""`extends`: a config laid over the ones that it starts from."""

import glob
import os
import re
from pathlib import Path
from typing import Any

from evalpipe.config.source import RawConfig
from evalpipe.config.values import as_list, is_markdown_file
from evalpipe.errors import InputError, KeyPath, Problem

_OF_ROWS = (("path",), ("join", "path"), ("connection",))
_PATHS = (
    *(("dataset", *keys) for keys in _OF_ROWS),
    *(("samples", "*", *keys) for keys in _OF_ROWS),
    *(("split", "path"), ("report", "templates"), ("report", "commentary", "*")),
    *(("models", "*", "file"), ("models", "*", "path")),
)


def extend(written: RawConfig, folder: Path, above: tuple[Path, ...] = ()) -> None:
    """Lay the config over those that it extends. Of several, a later one wins.

    Each key keeps its own file and line.
    """
    for name in reversed(as_list(written.values.get("extends") or [])):
        path, at = folder / os.path.expanduser(str(name)), ("extends",)  # noqa: PTH111
        if not path.is_file() or path.resolve() in above:
            why = "extends this one in turn" if path.is_file() else "is not a file"
            raise InputError([Problem(f"{path} {why}. Name another.", at, written.place(at))])
        base = RawConfig.from_file(path)
        extend(base, path.parent, (*above, path.resolve()))
        for keys in _PATHS:
            _move(base.values, keys, path.parent.resolve(), folder.resolve())
        written.values = _merged(base.values, written.values)
        written.places = base.places | written.places
        written.problems += base.problems


def _merged(base: Any, own: Any) -> Any:
    """Merge two values: maps by key, a null removes a key, and anything else replaces."""
    if not (isinstance(base, dict) and isinstance(own, dict)):
        return own
    merged = base | {key: _merged(base.get(key), item) for key, item in own.items()}
    return {key: item for key, item in merged.items() if item is not None or base.get(key) is None}


def _move(values: Any, keys: KeyPath, folder: Path, to: Path) -> None:
    """Makes the paths that are relative to `folder` relative to `to`."""
    if not isinstance(values, dict) or folder == to:
        return
    if keys[0] == "commentary" and isinstance(texts := values.get("commentary"), dict):
        paths = {name: text for name, text in texts.items() if is_markdown_file(str(text))}
        _move(paths, keys[1:], folder, to)
        texts |= paths
        return
    for key in values if keys[0] == "*" else values.keys() & {keys[0]}:
        if keys[1:]:
            _move(values[key], keys[1:], folder, to)
        elif isinstance(written := values[key], str):
            moved = _moved_connection if key == "connection" else _moved_path
            values[key] = moved(written, folder, os.path.relpath(folder, to))


def _moved_path(written: str, folder: Path, prefix: str) -> str:
    path = os.path.expandvars(written)
    if path.startswith(("~", "${")) or "://" in path or Path(path).is_absolute():
        return written
    is_pattern = glob.escape(path) != path and not (folder / path).exists()
    return os.path.join(glob.escape(prefix) if is_pattern else prefix, written)  # noqa: PTH118


def _moved_connection(written: str, folder: Path, prefix: str) -> str:
    """A SQLite URI with its relative path moved. A path is absolute only if that file exists."""
    if not (parts := re.fullmatch(r"(sqlite(?:\+\w+)?://)(.*)", written.strip())):
        return written
    path = Path(os.path.expandvars(parts[2]))
    if path.is_absolute() and path.is_file():
        return written
    return f"{parts[1]}{prefix}/{parts[2].lstrip('/')}"
