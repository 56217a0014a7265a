"""Past runs, kept as plain files: `history/<name>/<run id>/`.

Beside each run's results lie its page, and a summary, so that a long history is read without
parsing them all. A run that gave no results is one file, `<run id>.unfinished.json`.
"""

import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from evalpipe.errors import InputError
from evalpipe.results.document import Document
from evalpipe.results.judgement import UnfinishedRun
from evalpipe.store.atomic import DRAFT_SUFFIX, write_atomic, writing
from evalpipe.store.documents import parse_document, read_document
from evalpipe.store.upgrade import with_missing_config
from evalpipe.verdict.history.levels import level_of
from evalpipe.verdict.history.restating import trend_estimates
from evalpipe.verdict.history.timeline import Timeline

RESULTS = "results.json"
SUMMARY = "summary.json"
PAGE = "report.html"
_UNFINISHED = ".unfinished.json"
_OUTLINE_KEYS = (
    *("name", "title", "run", "config", "seed", "confidence", "dataset", "candidates"),
    *("thresholds", "majority", "has_rows", "verdict", "doubt", "shifts"),
)


class _Summary(BaseModel):
    results_bytes: int  # shows a truncated results file without reading it
    # Bare fields if an earlier release wrote them, and they need an upgrade to be a document.
    outline: Document | dict[str, Any] = Field(union_mode="left_to_right")
    config_file: str | None = None  # from the output folder, so that both may move together


class StoredHistory:
    """One report's part of an output folder's history."""

    def __init__(self, folder: Path, name: str) -> None:
        self.folder, self.name, self.path = folder, name, folder / "history" / name
        self._entries: dict[str, Path] = {}
        self._outline = cache(_outline)  # an entry never changes, and a run asks twice

    @classmethod
    def all_in(cls, folder: Path) -> list["StoredHistory"]:
        """The history of each report in the folder."""
        return [cls(folder, each.name) for each in sorted((folder / "history").glob("*/"))]

    def timeline(self) -> Timeline:
        """The runs as outlines. Damaged entries are skipped, each with a note."""
        notes, runs = list[str](), []

        @contextmanager
        def skipping(entry: Path) -> Iterator[None]:
            try:
                yield
            except InputError as error:
                if entry.exists():  # or else another run has just pruned it
                    notes.append(f"History entry {entry.name} was skipped: {error}")

        @cache
        def read_whole(id: str) -> Document | None:
            with skipping(self._entries[id]):
                return _whole(self._entries[id])
            return None

        for entry in map(self.path.joinpath, reversed(self._folders())):
            with skipping(entry):
                runs.append(run := self._outline(entry))
                self._entries[run.run.id] = entry
        return Timeline(runs, lambda run: read_whole(run.run.id), notes)

    def page(self, id: str) -> Path:
        """Where a run's page is kept."""
        return self._entries.get(id, self.path / id) / PAGE

    def last_change(self) -> str:
        """The name of the newest run, finished or not. Whatever was made before it is stale."""
        return max((each.name.removesuffix(_UNFINISHED) for each in self._contents()), default="")

    def unfinished(self) -> list[UnfinishedRun]:
        """The runs that gave no results and have not been cleared, oldest first."""
        found = []
        for file in sorted(self.path.glob(f"*{_UNFINISHED}")):
            with suppress(OSError, ValidationError):
                found.append(UnfinishedRun.model_validate_json(file.read_bytes()))
        return found

    def check_owner(self, config: Path | None) -> None:
        """Refuse a config if another file, which is still there, wrote this history."""
        summaries = (_summary(self.path / name) for name in self._folders())
        owners = (each.config_file for each in summaries if each)
        if config and (owner := next(filter(None, owners), None)):
            other = Path(os.path.normpath(self.folder.absolute() / owner))
            if other.is_file() and not (config.is_file() and other.samefile(config)):
                raise InputError.shareable(
                    f"{os.path.relpath(other)} already writes the report {self.name} in "
                    f"{self.folder}. Rename this config, or write to another folder. If this one "
                    "replaces it, remove the other."
                )

    def record(self, document: Document, results: bytes, page: str, config: Path | None) -> None:
        """Add a run. Its entry appears whole, by one rename."""
        entry = self.path / document.run.id
        if entry.exists():
            return
        outline = Document(
            **{key: getattr(document, key) for key in _OUTLINE_KEYS},
            estimates=trend_estimates(document),
        )
        summary = _Summary(
            results_bytes=len(results),
            outline=outline,
            config_file=config and os.path.relpath(config, self.folder),
        )
        with _aside(entry) as draft:
            write_atomic(draft / RESULTS, results)
            write_atomic(draft / SUMMARY, summary.model_dump_json(exclude_defaults=True).encode())
            write_atomic(draft / PAGE, page.encode())
            draft.rename(entry)

    def record_unfinished(self, attempt: UnfinishedRun) -> None:
        """Add a run that gave no results."""
        write_atomic(self.path / f"{attempt.id}{_UNFINISHED}", attempt.model_dump_json().encode())

    def remove(self, ids: Collection[str]) -> None:
        """Remove these runs, finished or not. A damaged entry stays."""
        for id in ids:
            with writing(self.path), suppress(InputError):
                (self.path / f"{id}{_UNFINISHED}").unlink(missing_ok=True)
                if entry := self._entries.get(id):
                    _whole(entry)
                    with _aside(entry) as bin:  # moved first, so that a kill leaves no half of it
                        entry.rename(bin)

    def _contents(self) -> list[os.DirEntry[str]]:
        with writing(self.path):
            found = list(os.scandir(self.path)) if self.path.is_dir() else []
        return [each for each in found if not each.name.endswith(DRAFT_SUFFIX)]

    def _folders(self) -> list[str]:
        """The finished runs' entries. Newest first, since run ids sort by time."""
        return sorted((each.name for each in self._contents() if each.is_dir()), reverse=True)


def reported_levels(folder: Path, config_name: str) -> dict[str, list[Document]]:
    """The outlines of the runs of each level of a config's `for_each`."""
    found = {}
    for history in StoredHistory.all_in(folder):
        runs = history.timeline().runs if history.name.startswith(f"{config_name}-") else []
        if runs and (level := level_of(runs[-1], config_name)) is not None:
            found[level] = runs
    return found


def names_written_by(config_name: str, folder: Path) -> list[str]:
    """A config's reports that have a page: its own, or those of its levels if they came later."""
    last = {
        runs[-1].name: runs[-1].run.id
        for runs in reported_levels(folder, config_name).values()
        if (folder / f"{runs[-1].name}.html").is_file()
    }
    own = StoredHistory(folder, config_name).last_change()
    return [name for name, id in last.items() if id > own] or [config_name]


def stored_runs(folder: Path, notes: list[str]) -> Iterator[Document]:
    """Every report's runs, oldest first, without those that were retried."""
    for history in StoredHistory.all_in(folder):
        timeline = history.timeline()
        yield from filter(None, map(timeline.read_whole, timeline.counted()[::-1]))
        notes += (f"{history.path}: {note}" for note in timeline.notes)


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


def _whole(entry: Path) -> Document:
    return read_document(entry / RESULTS, called=RESULTS, cure="")


def _summary(entry: Path) -> _Summary | None:
    with suppress(OSError, ValidationError):
        return _Summary.model_validate_json((entry / SUMMARY).read_bytes())
    return None


def _outline(entry: Path) -> Document:
    results = entry / RESULTS
    with suppress(OSError, ValueError, LookupError, TypeError):
        summary = _summary(entry)
        if summary and summary.results_bytes == results.stat().st_size:
            own = summary.outline
            run = own if isinstance(own, Document) else parse_document(own)
            return with_missing_config(run, results)
    return _whole(entry)
