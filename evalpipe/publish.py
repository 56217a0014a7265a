"""Render a run and put it in an output folder."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from evalpipe.errors import InputError
from evalpipe.report.formats.html import render
from evalpipe.report.formats.index import IndexEntry, index_entry, render_index
from evalpipe.results.document import Document
from evalpipe.store.documents import read_document
from evalpipe.store.folder import store_run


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
        page=render(document, templates),
        listing=index_entry(document).model_dump_json(),
        render_index=lambda listings: render_index(_entries(listings, folder)),
        keep=keep,
        warn=warn,
    )


def _entries(listings: dict[str, bytes], folder: Path) -> Iterator[IndexEntry]:
    for name, listing in listings.items():
        try:
            yield IndexEntry.model_validate_json(listing)
        except ValidationError:
            # A report copied in without its listing; any other JSON file is not ours to list.
            with suppress(InputError):
                entry = index_entry(read_document(folder / f"{name}.json"))
                yield entry.model_copy(update={"name": name})
