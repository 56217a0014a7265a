"""The output folder. Whenever a run stops, every file in it is whole."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from evalpipe.errors import InputError
from evalpipe.store.atomic import writing

INDEX = "index.html"
_OWN = ".evalpipe"  # the lock, drafts, and a cache of each report's entry in the index
OWN_FOLDERS = (_OWN, "history", ".cache")
_MOST_NAME_BYTES = 240
_FILE_SUFFIX = re.compile(
    r"\.(x?html?|pdf|docx?|odt|rtf|pptx?|xlsx?|md|txt|tex|ipynb|json|xml|ya?ml|[ct]sv|parquet|png"
    r"|svg|jpe?g|zip)",
    re.IGNORECASE,
)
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


def is_in_use(folder: Path) -> bool:
    """Whether a run has ever written to the folder."""
    return any((folder / name).is_dir() for name in (_OWN, "history"))


def report_names(folder: Path) -> set[str]:
    """The names of the pages that have results or a history beside them."""
    return {
        page.stem
        for page in folder.glob("*.html")
        if page.with_suffix(".json").is_file() or (folder / "history" / page.stem).is_dir()
    }


def listing(folder: Path, name: str) -> Path:
    """Where a report's entry in the index is cached."""
    return folder / _OWN / "index" / f"{name}.json"


def may_write_index(folder: Path) -> bool:
    """False if the folder has an index that evalpipe did not write."""
    index = folder / INDEX
    return not index.exists() or (index.is_file() and _INDEX_MARK in index.read_bytes())


@contextmanager
def locked(folder: Path) -> Iterator[Path]:
    """Sole use of the folder, and a place for drafts. The lock ends with its process."""
    drafts = folder / _OWN / "drafts"
    with writing(folder), FileLock(folder / _OWN / "lock"):
        drafts.mkdir(parents=True, exist_ok=True)
        try:
            yield drafts
        finally:
            shutil.rmtree(drafts, ignore_errors=True)  # with whatever a killed run left
