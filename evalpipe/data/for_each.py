"""One level of `for_each`, and what its reports read only once."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, TypeVar

_Kept = TypeVar("_Kept")


class ReadCache:
    """What the reports of one `for_each` read once. It never travels to another process."""

    def __init__(self, keeps: bool = True) -> None:
        self._keeps = keeps
        self._kept: dict[Hashable, Any] = {}

    def __reduce__(self) -> tuple[type["ReadCache"], tuple[bool]]:
        return ReadCache, (False,)

    def once(self, key: Hashable, make: Callable[[], _Kept]) -> _Kept:
        """What `make` returns, made only the first time for this key."""
        if not self._keeps:
            return make()
        if key not in self._kept:
            self._kept[key] = make()
        kept: _Kept = self._kept[key]
        return kept


@dataclass(frozen=True)
class OneLevel:
    """Only the rows of one level of `for_each`. A table that lacks the column is taken whole."""

    column: str
    name: str
    spellings: frozenset[str | None]
    shared: ReadCache = field(compare=False)
    classes: tuple[str, ...] = ()  # those of all the levels together, if three or more
