"""Ways to load other rows than the labelled ones that a config's `dataset` describes."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

_Kept = TypeVar("_Kept")


@dataclass(frozen=True)
class Watch:
    """Keep rows that lack a label or an output, and carry features as they come, even streamed."""

    features: Sequence[str] | None  # None for all that have no role; any that is absent is skipped
    besides: Sequence[str] = ()  # columns that have a role elsewhere in the config
    labelled: bool = False
    to_now: bool = False  # a window also takes in the rows after it, up to the run's date


class Shared:
    """What the reports of one `for_each` read once. It never travels to another process."""

    def __init__(self, keeps: bool = True) -> None:
        self._keeps = keeps
        self._kept: dict[Hashable, Any] = {}

    def __reduce__(self) -> tuple[type["Shared"], tuple[bool]]:
        return Shared, (False,)

    def once(self, key: Hashable, make: Callable[[], _Kept]) -> _Kept:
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
    shared: Shared = field(compare=False)
