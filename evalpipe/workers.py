"""Where work runs: here or on a cluster, behind one ordered `map`."""

from collections.abc import Callable, Iterator, Sequence
from typing import Protocol, TypeVar

Item = TypeVar("Item")
Output = TypeVar("Output")


class Workers(Protocol):
    def map(
        self, function: Callable[[Item], Output], items: Sequence[Item], label: str
    ) -> Iterator[Output]:
        """Results in the order of `items`, a few at a time. `label` names the work in progress.

        The function and the items must pickle: they may run on another machine.
        """
        ...


class Serial:
    """Runs everything in the calling thread."""

    def map(
        self, function: Callable[[Item], Output], items: Sequence[Item], label: str
    ) -> Iterator[Output]:
        return map(function, items)
