"""`extends`: a config laid over the ones that it starts from."""

import os
from pathlib import Path
from typing import Any

from evalpipe.config.source import Written
from evalpipe.config.values import as_list
from evalpipe.errors import InputError, KeyPath, Problem

_OF_ROWS = (("path",), ("join", "path"))
_PATHS = (
    *(("dataset", *keys) for keys in _OF_ROWS),
    *(("samples", "*", *keys) for keys in _OF_ROWS),
    *(("split", "path"), ("models", "*", "file"), ("report", "templates")),
)


def extend(written: Written, folder: Path, above: tuple[Path, ...] = ()) -> None:
    """Of several, a later one wins. Each key keeps its own file and line."""
    for name in reversed(as_list(written.values.get("extends") or [])):
        path, at = folder / os.path.expanduser(str(name)), ("extends",)  # noqa: PTH111
        if not path.is_file() or path.resolve() in above:
            why = "extends this one in turn" if path.is_file() else "is not a file"
            raise InputError([Problem(f"{path} {why}. Name another.", at, written.place(at))])
        base = Written.from_file(path)
        extend(base, path.parent, (*above, path.resolve()))
        for keys in _PATHS:
            _move(base.values, keys, os.path.relpath(path.parent, folder))
        written.values = _over(base.values, written.values)
        written.places = base.places | written.places
        written.problems += base.problems


def _over(base: Any, own: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(own, dict)):
        return own
    merged = base | {key: _over(base.get(key), item) for key, item in own.items()}
    return {key: item for key, item in merged.items() if item is not None or base.get(key) is None}


def _move(values: Any, keys: KeyPath, folder: str) -> None:
    """A path stays relative to the file in which it is written."""
    if not isinstance(values, dict) or folder == ".":
        return
    for key in values if keys[0] == "*" else values.keys() & {keys[0]}:
        if keys[1:]:
            _move(values[key], keys[1:], folder)
        elif isinstance(path := values[key], str) and not (
            path.startswith(("~", "${")) or "://" in path
        ):
            values[key] = os.path.join(folder, path)  # noqa: PTH118
