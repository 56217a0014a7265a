"""The problems that several groups of keys can have."""

import re
from collections.abc import Iterable, Iterator, Sequence

from evalpipe.config.gates import Gate
from evalpipe.config.keys import KeyGroup
from evalpipe.config.schema import Bounds
from evalpipe.errors import KeyPath, Problem, suggest
from evalpipe.metrics import Catalogue, Metric
from evalpipe.numbers import listed

Problems = Iterator[Problem]


def given_keys(section: KeyGroup, keys: Iterable[str]) -> list[str]:
    """Those of the keys that have a value."""
    return [key for key in keys if getattr(section, key) is not None]


def in_backticks(keys: Iterable[str], last_word: str) -> str:
    """The keys as a list in a sentence, with `last_word` before the last."""
    quoted = [f"`{key}`" for key in keys]
    return listed(quoted, len(quoted), last_word)


def unknown_name(name: str | None, choices: Sequence[str], what: str, at: KeyPath) -> Problems:
    """A problem if a name is given and is none of the choices."""
    if name is not None and name not in choices:
        cure = suggest(name, choices) if choices else f"Add it under `{what}s`."
        yield Problem(f"There is no {what} {name!r}. {cure}", at)


def unknown_metric(name: str, metrics: Catalogue, at: KeyPath) -> Problems:
    """A problem if there is no such metric."""
    if name in metrics:
        return
    cure = f"{suggest(name, metrics)} `evalpipe explain` lists them all."
    if re.search("parity|dispar|equal|fair", name):
        cure = (
            "For fairness, gate a metric across the levels of a column, as in "
            "{metric: selection_rate, slice: sex, min_ratio: 0.8}, or recall with `max_gap`."
        )
    yield Problem(f"There is no metric {name!r}. {cure}", at)


def bad_bounds(bounds: Bounds | Gate, metric: Metric | None, at: KeyPath) -> Problems:
    """The problems with `min` and `max`: absent, crossed, or outside the metric's range."""
    if bounds.min is None and bounds.max is None:
        versus = ", or `versus` with `margin`" if isinstance(bounds, Gate) else ""
        yield Problem(f"Give `min`, `max` or both{versus}.", at)
    if bounds.min is not None and bounds.max is not None and bounds.min > bounds.max:
        yield Problem("`min` is above `max`, so nothing can meet both. Swap them.", (*at, "min"))
    for key, bound in (("min", bounds.min), ("max", bounds.max)):
        if metric and bound is not None and not metric.range[0] <= bound <= metric.range[1]:
            low, high = metric.range
            cure = (
                f"Write {bound:g}% as {bound / 100:g}." if 1 < bound <= 100 else "Stay within it."
            )
            message = f"The range of {metric.id} is {low:g} to {high:g}. {cure}"
            yield Problem(message, (*at, key))
