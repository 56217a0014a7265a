"""Passes over a table's pieces, whether their rows are held in memory or read again each time."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TypeVar

from evalpipe.data.rows import RowReader, Rows
from evalpipe.workers import Workers

Result = TypeVar("Result")
Step = Callable[[RowReader, Rows], Result]


class Passes:
    def __init__(self, readers: Sequence[RowReader], workers: Workers, *, hold: bool) -> None:
        self.readers = readers
        self._workers = workers
        self._held = [reader.rows() for reader in readers] if hold else None

    def map(self, step: Step[Result], label: str) -> Iterator[Result]:
        if self._held is None:
            return self._workers.map(partial(_read_and_apply, step), self.readers, label)
        return map(step, self.readers, self._held)

    def drain(self) -> Iterator[tuple[RowReader, Rows]]:
        """A last pass, in this process, that lets go of each piece as it moves on."""
        for reader in self.readers:
            yield reader, self._held.pop(0) if self._held else reader.rows()


def _read_and_apply(step: Step[Result], reader: RowReader) -> Result:
    return step(reader, reader.rows())
