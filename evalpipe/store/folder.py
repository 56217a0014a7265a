"""The output folder. Whenever a run stops, every file in it is whole."""

import os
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
_FILE_SUFFIX = re.compile(
    r"\.(x?html?|pdf|docx?|odt|rtf|pptx?|xlsx?|md|txt|tex|ipynb|json|xml|ya?ml|[ct]sv|parquet|png"
    r"|svg|jpe?g|zip)",
    re.IGNORECASE,
)
_NEVER_RAN = b'"page":""'  # in the listing of a report that has only ever failed to run
_INDEX_MARK = b'<p class="kicker">evalpipe</p>'  # in the index of every release


def check_name(name: str) -> None:
    """Refuse a report's name that cannot be a file's name in the output folder."""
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


def check_folder(folder: Path, cure: str = "Name a folder, such as reports.") -> None:
    """Refuse to make a folder whose name shows that a file was meant."""
    if _FILE_SUFFIX.fullmatch(folder.suffix) and not os.path.isdir(folder):  # noqa: PTH112
        raise InputError(f"{folder} would become a folder, not a {folder.suffix} file. {cure}")


def check_writable(folder: Path) -> None:
    """Fail before a long run rather than after it, and leave nothing behind."""
    check_folder(folder)
    with writing(folder):
        existing = next(place for place in (folder, *folder.absolute().parents) if place.exists())
        tempfile.TemporaryFile(dir=existing).close()


def store_run(
    document: Document,
    folder: Path,
    *,
    page: str,
    listing: Callable[[bytes], tuple[str, str | None]],
    render_index: Callable[[dict[str, bytes]], str],
    keep: int | None,
    warn: Callable[[str], None],
) -> Path:
    """Write a run's page, results and history entry, and the index. Returns the page's path.

    `listing` turns this report's line in the index into its new one. If that is still about a later
    run, it also names where to keep that run's page. `render_index` gets every line by name.
    Nothing is replaced until all of it is on disk, and the history entry comes first.
    """
    check_name(document.name)
    check_folder(folder)
    page_path = folder / f"{document.name}.html"
    results = document_bytes(document)
    with _locked(folder) as drafts:
        listings = _listings(folder)
        line, aside = listing(listings.get(document.name, b""))
        files = {folder / f"{document.name}.json": results, page_path: page.encode()}
        if aside and page_path.is_file():
            files[folder / aside] = page_path.read_bytes().replace(
                b'"./index.html"', b'"../../index.html"'
            )
        files |= _index_files(
            folder, document.name, listings | {document.name: line.encode()}, render_index, warn
        )
        with staged(files, drafts):
            history.record(document, results, folder)
        if keep is not None:
            history.prune(document, folder, keep)
    return page_path


def store_failure(
    name: str,
    folder: Path,
    listing: Callable[[bytes], str],
    render_index: Callable[[dict[str, bytes]], str],
) -> None:
    """Mark in the index, if there is one, that a report could not run. Its last page stays."""
    if not (folder / _OWN / "index").is_dir():
        return
    check_name(name)
    with _locked(folder) as drafts:
        listings = _listings(folder)
        listings[name] = listing(listings.get(name, b"")).encode()
        with staged(_index_files(folder, name, listings, render_index, lambda _: None), drafts):
            pass


def forget_failure(name: str, folder: Path) -> None:
    """For a config whose reports go by other names, once it has got as far as those."""
    listing = folder / _OWN / "index" / f"{name}.json"
    with suppress(OSError):
        if _NEVER_RAN in listing.read_bytes():
            listing.unlink()


def _index_files(
    folder: Path,
    name: str,
    listings: dict[str, bytes],
    render_index: Callable[[dict[str, bytes]], str],
    warn: Callable[[str], None],
) -> dict[Path, bytes]:
    files, index = {folder / _OWN / "index" / f"{name}.json": listings[name]}, folder / INDEX
    if not index.exists() or (index.is_file() and _INDEX_MARK in index.read_bytes()):
        return files | {index: render_index(listings).encode()}
    warn(f"{index} is not evalpipe's, so it was left alone. Move it to get our index.")
    return files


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
    for listing in (folder / _OWN / "index").glob("*.json"):
        if listing.stem not in found and _NEVER_RAN in (line := listing.read_bytes()):
            found[listing.stem] = line
    return found
