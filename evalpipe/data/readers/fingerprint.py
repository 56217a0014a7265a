"""Hashes that show whether two runs saw the same data. They are evidence, never a cache key."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from threading import Event

import polars as pl


@contextmanager
def hashing(files: Sequence[Path]) -> Iterator[Callable[[], list[str]]]:
    """Hashes files in a thread. Yields a function that waits for the result."""
    abandoned = Event()

    def digest(path: Path) -> str:
        state = _state()
        with path.open("rb") as file:
            while not abandoned.is_set() and (data := file.read(2**22)):
                state.update(data)
        return state.hexdigest()

    with ThreadPoolExecutor(1) as thread:
        try:
            yield thread.submit(lambda: [digest(path) for path in files]).result
        finally:
            abandoned.set()


def frame_digest(frame: pl.DataFrame) -> str:
    """A hash of rows that are in no local file. It does not depend on polars' memory layout."""
    state = _state()
    for column in frame:
        state.update(column.name.encode() + b"\0")
        state.update(column.is_null().to_numpy().tobytes())
        present = column.drop_nulls()
        if column.dtype.is_float() or column.dtype.is_integer():
            state.update(present.to_numpy().tobytes())
        else:
            state.update(present.cast(pl.String).str.join("\0").item().encode())
    return state.hexdigest()


def combined(digests: Iterable[str]) -> str:
    """One hash of several. A lone one is left as it is, so that `b2sum -l 256` can check it."""
    first, *rest = digests
    return _state("".join([first, *rest]).encode()).hexdigest() if rest else first


def _state(data: bytes = b"") -> hashlib.blake2b:
    # Twice as fast as SHA-256 on processors that have no instructions for it.
    return hashlib.blake2b(data, digest_size=32)
