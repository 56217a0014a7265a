"""Past runs, kept as plain files: `history/<name>/<run id>/`.

Beside each run's results lies a summary, so that a long history is read without parsing them all.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from evalpipe.errors import InputError
from evalpipe.results.document import Document
from evalpipe.store.atomic import DRAFT_SUFFIX, write_atomic, writing
from evalpipe.store.documents import parse_document, read_document
from evalpipe.verdict.changes import subject
from evalpipe.verdict.history import trend_estimates

RESULTS = "results.json"
SUMMARY = "summary.json"
_OUTLINE_KEYS = (
    *("name", "title", "run", "seed", "confidence", "dataset"),
    *("candidates", "thresholds", "majority", "verdict"),
)


class _Summary(BaseModel):
    results_bytes: int  # shows a truncated results file without reading it
    outline: dict[str, Any]


def past_runs(folder: Path, name: str, notes: list[str]) -> Iterator[Document]:
    """Newest first. Damaged entries are skipped, each with a line in `notes`.

    A run comes whole if it can be the previous run or the baseline, that is, if it is the latest
    on its subject or the latest there that did not fail. The others come in outline.
    """
    have_previous, have_baseline = set(), set()
    for entry in _entries(folder, name):
        try:
            run = _outline(entry)
            about, usable = subject(run), run.verdict != "fail"
            if about not in have_previous or (usable and about not in have_baseline):
                run = _whole(entry)
        except InputError as error:
            if entry.exists():  # or else another run has just pruned it
                notes.append(f"History entry {entry.name} was skipped: {error}")
            continue
        have_previous.add(about)
        if usable:
            have_baseline.add(about)
        yield run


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
    in_use = baseline.id if baseline and document.verdict == "fail" else None
    kept = 0
    for entry in _entries(folder, document.name):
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


def _whole(entry: Path) -> Document:
    return read_document(entry / RESULTS, called=RESULTS, cure="")


def _outline(entry: Path) -> Document:
    with suppress(OSError, ValidationError):
        summary = _Summary.model_validate_json((entry / SUMMARY).read_bytes())
        if summary.results_bytes == (entry / RESULTS).stat().st_size:
            return parse_document(summary.outline)
    return _whole(entry)
