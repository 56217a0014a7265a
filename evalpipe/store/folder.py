"""The output folder. Whenever a run stops, every file in it is whole."""

import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from evalpipe.errors import InputError
from evalpipe.results.document import Document
from evalpipe.store import history
from evalpipe.store.atomic import staged, writing
from evalpipe.store.documents import document_bytes

INDEX = "index.html"
_OWN = ".evalpipe"  # the lock, drafts, and each report's line in the index
OWN_FOLDERS = (_OWN, "history", ".cache")
_MOST_NAME_BYTES = 240
_INDEX_MARK = b'<p class="kicker">evalpipe</p>'  # in the index of every release


def check_name(name: str) -> None:
    if re.search("[\ud800-\udfff]", name) or len(name.encode()) > _MOST_NAME_BYTES:
        raise InputError(
            f"A report's name must be UTF-8 text of at most {_MOST_NAME_BYTES} bytes, and "
            f"{name[:60]!r} is not. Rename the config."
        )
    if name.casefold() == "index" or name in ("", ".", "..") or Path(name).name != name:
        raise InputError(
            f"A report cannot be named {name!r}: it needs a file name of its own beside {INDEX}. "
            "Rename the config."
        )


def check_writable(folder: Path) -> None:
    """Fail before a long run rather than after it, and leave nothing behind."""
    with writing(folder):
        existing = next(place for place in (folder, *folder.absolute().parents) if place.exists())
        tempfile.TemporaryFile(dir=existing).close()


def store_run(
    document: Document,
    folder: Path,
    *,
    page: str,
    listing: str,
    render_index: Callable[[dict[str, bytes]], str],
    keep: int | None,
    warn: Callable[[str], None],
) -> Path:
    """Write a run's page, results and history entry, and the index. Returns the page's path.

    `listing` is this report's line in the index, and `render_index` gets every report's by name.
    Nothing is replaced until all of it is on disk, and the history entry comes first.
    """
    check_name(document.name)
    page_path = folder / f"{document.name}.html"
    results = document_bytes(document)
    with _locked(folder) as drafts:
        listings = {**_listings(folder), document.name: listing.encode()}
        files = {
            folder / f"{document.name}.json": results,
            page_path: page.encode(),
            folder / _OWN / "index" / f"{document.name}.json": listing.encode(),
        }
        index = folder / INDEX
        if not index.exists() or (index.is_file() and _INDEX_MARK in index.read_bytes()):
            files[index] = render_index(listings).encode()
        else:
            warn(f"{index} is not evalpipe's, so it was left alone. Move it to get our index.")
        with staged(files, drafts):
            history.record(document, results, folder)
        if keep is not None:
            history.prune(document, folder, keep)
    return page_path


@contextmanager
def _locked(folder: Path) -> Iterator[Path]:
    """Sole use of the folder, and a place for drafts. The lock ends with its process."""
    drafts = folder / _OWN / "drafts"
    with writing(folder), FileLock(folder / _OWN / "lock"):
        drafts.mkdir(parents=True, exist_ok=True)
        try:
            yield drafts
        finally:
            shutil.rmtree(drafts, ignore_errors=True)  # with whatever a killed run left


def _listings(folder: Path) -> dict[str, bytes]:
    """Every report in the folder. One whose listing is lost has an empty one."""
    found = {}
    for results in folder.glob("*.json"):
        if results.with_suffix(".html").is_file():
            found[results.stem] = b""
            with suppress(OSError):
                found[results.stem] = (folder / _OWN / "index" / results.name).read_bytes()
    return found
