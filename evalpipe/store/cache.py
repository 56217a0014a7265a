"""The fit cache: checksummed files by key, the least recently used giving way to new ones."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from evalpipe.errors import OutputError
from evalpipe.store.atomic import DRAFT_SUFFIX, write_atomic

MAX_BYTES = 512 * 2**20
_SUFFIX = ".fit"
_CHECKSUM_BYTES = hashlib.sha256().digest_size


class FitCache:
    """Fits on disk, by key. It only saves time, so any failure is a miss and never an error."""

    def __init__(self, folder: Path, max_bytes: int = MAX_BYTES) -> None:
        self._folder = folder
        self._max_bytes = max_bytes

    def get(self, key: str) -> bytes | None:
        """What was stored under the key; None if it is absent or damaged."""
        path = self._folder / f"{key}{_SUFFIX}"
        try:
            stored = path.read_bytes()
        except OSError:
            return None
        checksum, data = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
        if checksum != _checksum(key, data):
            return None
        with suppress(OSError):
            os.utime(path)
        return data

    def put(self, key: str, data: bytes) -> None:
        """Store the data, and drop the least recently used entries beyond the size limit."""
        entry = _checksum(key, data) + data
        if len(entry) <= self._max_bytes:
            with suppress(OSError, OutputError):
                write_atomic(self._folder / f"{key}{_SUFFIX}", entry)
                self._prune()

    def _prune(self) -> None:
        # Drafts count too: a run that is killed while writing leaves one.
        ours = (path for path in self._folder.iterdir() if path.suffix in (_SUFFIX, DRAFT_SUFFIX))
        entries = [(path.stat(), path) for path in ours]
        total = 0
        for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime_ns):
            total += status.st_size
            if total > self._max_bytes:
                path.unlink(missing_ok=True)


def _checksum(key: str, data: bytes) -> bytes:
    return hashlib.sha256(key.encode() + data).digest()
