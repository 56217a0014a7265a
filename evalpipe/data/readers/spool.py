"""Temporary copies: of files that are unpacked, re-encoded, converted or downloaded."""

import os
import tempfile
import weakref
from pathlib import Path


class Spool:
    """A temporary file that lasts as long as its owner. Other machines cannot open it."""

    def __init__(self) -> None:
        handle, self._path = tempfile.mkstemp(prefix="evalpipe-")
        os.close(handle)
        weakref.finalize(self, Path(self._path).unlink, missing_ok=True)

    def __fspath__(self) -> str:
        return self._path


LocalFile = Path | Spool
