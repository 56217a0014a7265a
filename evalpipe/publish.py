"""Render a run and put it in an output folder."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from pydantic import ValidationError

from evalpipe.errors import EvalpipeError, InputError
from evalpipe.report.formats.html import render
from evalpipe.report.formats.index import (
    IndexEntry,
    backfilled,
    failed_entry,
    index_entry,
    render_index,
)
from evalpipe.results.document import Document
from evalpipe.store.documents import read_document
from evalpipe.store.folder import store_failure, store_run


def publish(
    document: Document,
    folder: Path,
    templates: Path | None = None,
    keep: int | None = None,
    warn: Callable[[str], None] = warnings.warn,
) -> Path:
    """Write the page, the results, the history entry and the index. Returns the page's path."""
    return store_run(
        document,
        folder,
        page=render(document, templates, in_folder=True),
        listing=partial(_listing, document),
        render_index=lambda listings: render_index(_entries(listings, folder)),
        keep=keep,
        warn=warn,
    )


def publish_failure(name: str, folder: Path, error: EvalpipeError) -> None:
    """Mark in the folder's index that this report could not run."""

    def listing(earlier: bytes) -> str:
        return failed_entry(name, error.shared, _parsed(earlier)).model_dump_json()

    store_failure(name, folder, listing, lambda listings: render_index(_entries(listings, folder)))


def _listing(document: Document, earlier: bytes) -> tuple[str, str | None]:
    entry, standing = index_entry(document), _parsed(earlier)
    if not (standing and standing.date and entry.date and entry.date < standing.date):
        return entry.model_dump_json(), None
    aside = f".evalpipe/latest/{document.name}.html"
    return backfilled(standing, entry, aside).model_dump_json(), None if standing.page else aside


def _parsed(listing: bytes) -> IndexEntry | None:
    with suppress(ValidationError):
        return IndexEntry.model_validate_json(listing)
    return None


def _entries(listings: dict[str, bytes], folder: Path) -> Iterator[IndexEntry]:
    for name, listing in listings.items():
        try:
            yield IndexEntry.model_validate_json(listing)
        except ValidationError:
            # A report copied in without its listing; any other JSON file is not ours to list.
            with suppress(InputError):
                entry = index_entry(read_document(folder / f"{name}.json"))
                yield entry.model_copy(update={"name": name})
