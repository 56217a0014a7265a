"""A graph of stages: plain functions whose parameter names say what they need."""

import inspect
import time
from collections.abc import Callable, Iterable, Mapping
from typing import Any

Stage = Callable[..., Any]


class Graph:
    """Stages by name. A parameter is the output of the stage so named, or a given input."""

    def __init__(self) -> None:
        self._stages: dict[str, Stage] = {}

    def stage(self, function: Stage) -> Stage:
        """Register a stage. Its docstring's first line says what it does."""
        self._stages[function.__name__] = function
        return function

    def needs(self, name: str) -> list[str]:
        """The stages whose output this one reads."""
        return [need for need in self._parameters(name) if need in self._stages]

    def summary(self, name: str) -> str:
        """What a stage does: the first line of its docstring."""
        return (inspect.getdoc(self._stages[name]) or name).splitlines()[0].rstrip(".")

    def order(self, targets: Iterable[str]) -> list[str]:
        """The stages that the targets rest on, as registered, but each after those it needs."""

        def after_needs(names: Iterable[str], found: list[str]) -> list[str]:
            for name in names:
                if name not in found:
                    after_needs(self.needs(name), found).append(name)
            return found

        needed = after_needs(targets, [])
        return after_needs((name for name in self._stages if name in needed), [])

    def run(
        self, target: str, inputs: Mapping[str, Any], on_start: Callable[[str], None]
    ) -> tuple[Any, dict[str, float]]:
        """Run what the target needs. Returns its output and each stage's seconds."""
        values = dict(inputs)
        seconds: dict[str, float] = {}
        for name in self.order([target]):
            on_start(name)
            started = time.perf_counter()
            values[name] = self._stages[name](*(values[key] for key in self._parameters(name)))
            seconds[name] = time.perf_counter() - started
        return values[target], seconds

    def _parameters(self, name: str) -> list[str]:
        return list(inspect.signature(self._stages[name]).parameters)
