"""Writes that leave a file whole or untouched, whatever happens to the process or the disk."""

import os
import secrets
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from evalpipe.errors import OutputError

DRAFT_SUFFIX = ".evalpipe-draft"


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a failure of the file system into an error that names the file."""
    try:
        yield
    except OSError as error:
        raise OutputError(
            f"Could not write {path}: {error.strerror or error}. "
            "Check the free space and the folder's permissions."
        ) from error


@contextmanager
def replacing(path: Path, drafts: Path | None = None) -> Iterator[Path]:
    """A draft to write to, which takes the place of `path` once the block ends well.

    The draft lies in `drafts`, on the same file system, or else beside `path`.
    """
    if drafts is None and (path.is_symlink() or path.is_char_device() or path.is_fifo()):
        with writing(path):
            yield path  # such as /dev/stdout, which must be written to and never replaced
        return
    draft = (drafts or path.parent) / f".{secrets.token_hex(8)}{DRAFT_SUFFIX}"
    try:
        with writing(path):
            draft.parent.mkdir(parents=True, exist_ok=True)
            yield draft
            path.parent.mkdir(parents=True, exist_ok=True)
            draft.replace(path)
    finally:
        with suppress(OSError):
            draft.unlink()


@contextmanager
def staged(files: Mapping[Path, bytes], drafts: Path | None = None) -> Iterator[None]:
    """Get all the files safely on disk, run the block, and then put them in place in order."""
    with ExitStack() as stack:
        for path, data in reversed(list(files.items())):
            draft = stack.enter_context(replacing(path, drafts))
            with draft.open("wb") as file:
                file.write(data)
                file.flush()
                if draft != path:
                    os.fsync(file.fileno())
        yield


def write_atomic(path: Path, data: bytes) -> None:
    """Write a file whole, or leave it as it was."""
    with staged({path: data}):
        pass
