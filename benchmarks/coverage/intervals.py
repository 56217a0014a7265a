"""How often each metric's interval holds the true value, and how often it rules out a false one."""

import zlib
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from benchmarks.coverage.cases import Cell
from benchmarks.coverage.samples import Figure, sample

_FAR = 3  # standard errors


def cover(cell: Cell, simulations: int, seed: int = 0) -> list[dict[str, object]]:
    """A record for each metric. A sample in which it is undefined is left out of its counts."""
    random = np.random.default_rng([seed, zlib.crc32(repr(cell).encode())])
    found: dict[str, list[Figure]] = defaultdict(list)
    done = 0
    while done < simulations * cell.effort:
        for figures in sample(cell, random):
            done += 1
            for id, figure in figures.items():
                found[id].append(figure)
    named = {name: x for name, x in vars(cell).items() if name != "effort"} | {"large": cell.large}
    return [named | {"metric": id, **dict(_counts(figures))} for id, figures in found.items()]


def _counts(figures: list[Figure]) -> Iterator[tuple[str, float]]:
    table = np.array(figures, dtype=float)
    value, low, high, truth = table[np.isfinite(table).all(axis=1)].T
    far = _FAR * np.std(value - truth)
    yield "truth", round(truth.mean(), 5)
    yield "intervals", len(value)
    yield "too_high", int((low > truth + 1e-9).sum())
    yield "too_low", int((high < truth - 1e-9).sum())
    # A gate whose bound lay that far below the truth, or above it, would be settled.
    yield "settled_below", int((low >= truth - far).sum())
    yield "settled_above", int((high <= truth + far).sum())
    yield "median_width", round(float(np.median(high - low)), 4)
