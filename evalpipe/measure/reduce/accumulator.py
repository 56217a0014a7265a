"""Accumulators. Their totals add, so memory, streaming and a cluster share one path."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, Generic, Protocol, Self, TypeVar

from evalpipe.measure.design import Design, Scope
from evalpipe.measure.reduce.batches import Batch


class _Number(Protocol):
    def __add__(self, other: Any, /) -> Any: ...
    def __truediv__(self, times: Any, /) -> Any: ...


Total = TypeVar("Total")
_Summed = TypeVar("_Summed", bound=_Number)
_Name = TypeVar("_Name")


class Additive:
    """A dataclass of arrays that add and divide field by field."""

    def __add__(self, other: Self) -> Self:
        return type(self)(**{name: own + vars(other)[name] for name, own in vars(self).items()})

    def __truediv__(self, times: float) -> Self:
        return type(self)(**{name: own / times for name, own in vars(self).items()})


class Accumulator(ABC, Generic[Total]):
    """It holds only its settings, and must pickle: `add` may run on another machine."""

    @abstractmethod
    def add(self, batch: Batch) -> Total:
        """Add up one batch."""

    def merge(self, first: Total, second: Total) -> Total:
        """The total of two sets of rows."""
        merged: Total = first + second  # type: ignore[operator]
        return merged

    def result(self, total: Total, design: Design) -> Total:
        """The final value, once every batch is merged."""
        return total


class ByScope(Accumulator[dict[Scope, _Summed]]):
    """A total for each scope. Repeats of cross-validation are averaged."""

    def merge(
        self, first: dict[Scope, _Summed], second: dict[Scope, _Summed]
    ) -> dict[Scope, _Summed]:
        return {scope: total + second[scope] for scope, total in first.items()}

    def result(self, total: dict[Scope, _Summed], design: Design) -> dict[Scope, _Summed]:
        if design.repeats == 1:
            return total
        return {scope: each / design.times_tested(scope) for scope, each in total.items()}


class Totals:
    """The results of one pass, each under its accumulator, or under an equal one."""

    def __init__(self, results: Mapping[Accumulator[Any], Any]) -> None:
        self._results = results

    def __getitem__(self, accumulator: Accumulator[Total]) -> Total:
        total: Total = self._results[accumulator]
        return total

    def each(self, accumulators: Mapping[_Name, Accumulator[Total]]) -> dict[_Name, Total]:
        """The results of these accumulators, under the same names."""
        return {name: self[accumulator] for name, accumulator in accumulators.items()}
