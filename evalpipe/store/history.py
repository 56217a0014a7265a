"""Past runs, kept as plain files: `history/<name>/<run id>/`.

Beside each run's results lies a summary, so that a long history is read without parsing them all.
"""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import from_json

from evalpipe.errors import InputError
from evalpipe.results.document import Document
from evalpipe.store.atomic import DRAFT_SUFFIX, write_atomic, writing
from evalpipe.store.documents import parse_document, read_document
from evalpipe.verdict.history.baseline import can_serve, has_window
from evalpipe.verdict.history.restating import trend_estimates
from evalpipe.verdict.history.timeline import (
    Stamp,
    earlier_than,
    latest_first,
    stamp,
    without_retried,
)

RESULTS = "results.json"
SUMMARY = "summary.json"
_OUTLINE_KEYS = (
    *("name", "title", "run", "seed", "confidence", "dataset"),
    *("candidates", "thresholds", "majority", "verdict", "doubt", "shifts"),
)


class _Summary(BaseModel):
    results_bytes: int  # shows a truncated results file without reading it
    outline: dict[str, Any]


class PastRuns:
    """Outlines, newest first. Damaged entries are skipped, each with a line in `notes`."""

    def __init__(self, folder: Path, name: str, notes: list[str]) -> None:
        self._folder, self._name, self._notes = folder, name, notes
        self._entries: dict[str, Path] = {}
        self._read_whole = cache(partial(self._read, _whole))

    def __call__(self, current: Document) -> Iterator[Document]:
        """Those that come before this run, by the data's dates."""
        entries = _stamped(self._folder, self._name)
        for entry in map(entries.__getitem__, earlier_than(stamp(current), entries)):
            if run := self._read(_outline, entry):
                self._entries[run.run.id] = entry
                yield run

    def whole(self, outline: Document) -> Document | None:
        """The full results behind an outline; None if they are damaged."""
        return self._read_whole(self._entries[outline.run.id])

    def _read(self, read: Callable[[Path], Document], entry: Path) -> Document | None:
        try:
            return read(entry)
        except InputError as error:
            if entry.exists():  # or else another run has just pruned it
                self._notes.append(f"History entry {entry.name} was skipped: {error}")
            return None


def record(document: Document, results: bytes, folder: Path) -> None:
    """Add a run. Its entry appears whole, by one rename."""
    entry = folder / "history" / document.name / document.run.id
    if entry.exists():
        return
    outline = Document(
        **{key: getattr(document, key) for key in _OUTLINE_KEYS},
        config={},
        estimates=trend_estimates(document),
    )
    summary = _Summary(
        results_bytes=len(results), outline=outline.model_dump(exclude_defaults=True)
    )
    with _aside(entry) as draft:
        write_atomic(draft / RESULTS, results)
        write_atomic(draft / SUMMARY, summary.model_dump_json().encode())
        draft.rename(entry)


def prune(document: Document, folder: Path, keep: int) -> None:
    """Remove all but the latest runs, sparing damaged entries and a baseline still in use."""
    baseline = document.history.baseline if document.history else None
    is_replaced = can_serve(document) and not has_window(document)
    in_use = baseline.id if baseline and not is_replaced else None
    kept = 0
    entries = _stamped(folder, document.name)
    for entry in map(entries.__getitem__, latest_first(entries)):
        with suppress(InputError):
            _outline(entry)
            kept += 1
            if kept > keep and entry.name not in (in_use, document.run.id):
                _whole(entry)
                with _aside(entry) as bin:  # moved first, so that a kill leaves no half of it
                    entry.rename(bin)


@contextmanager
def _aside(entry: Path) -> Iterator[Path]:
    """A name beside the entry, and so on its file system. A killed run may have left it."""
    place = entry.with_name(DRAFT_SUFFIX)
    shutil.rmtree(place, ignore_errors=True)
    try:
        with writing(entry):
            yield place
    finally:
        shutil.rmtree(place, ignore_errors=True)


def _entries(folder: Path, name: str) -> list[Path]:
    """Run ids sort by time."""
    history = folder / "history" / name
    with writing(history):
        found = list(history.iterdir()) if history.is_dir() else []
    return sorted(
        (entry for entry in found if entry.is_dir() and entry.name != DRAFT_SUFFIX), reverse=True
    )


def _stamped(folder: Path, name: str) -> dict[Stamp, Path]:
    """A damaged entry has only its id to go by."""

    def read(entry: Path) -> Stamp:
        with suppress(OSError, ValueError, LookupError, TypeError):
            return Stamp.of(from_json((entry / SUMMARY).read_bytes())["outline"])._replace(
                id=entry.name
            )
        with suppress(InputError):
            return stamp(_whole(entry))._replace(id=entry.name)
        return Stamp(entry.name, None, ())

    return {read(entry): entry for entry in _entries(folder, name)}


def stored_runs(folder: Path, notes: list[str]) -> Iterator[Document]:
    """Every report's runs, oldest first, without those that were retried."""
    for name in sorted(each.name for each in (folder / "history").glob("*/")):
        entries = _stamped(folder, name)
        for entry in map(entries.__getitem__, without_retried(latest_first(entries))[::-1]):
            try:
                yield _whole(entry)
            except InputError as error:
                notes.append(f"{entry} was skipped: {error}")


def _whole(entry: Path) -> Document:
    return read_document(entry / RESULTS, called=RESULTS, cure="")


def _outline(entry: Path) -> Document:
    with suppress(OSError, ValidationError):
        summary = _Summary.model_validate_json((entry / SUMMARY).read_bytes())
        if summary.results_bytes == (entry / RESULTS).stat().st_size:
            return parse_document(summary.outline)
    return _whole(entry)
