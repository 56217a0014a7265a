"""The conditions, alone or in pairs, under which errors most exceed what was expected."""

from collections.abc import Iterator, Sequence

import numpy as np

from evalpipe.checks.diagnosis.conditions import FEWEST_ROWS
from evalpipe.metrics.arrays import Floats, Mask

Term = tuple[int, bool]  # a condition, and whether it is negated

_MOST_CONDITIONS, _MOST_FOUND = 800, 4
_PROMISING = 3.0
_SECOND_TERM = 8.0  # what it must add to the squared z, so that noise does not narrow a segment


def best_segments(
    holds: Mask, excess: Floats, variance: Floats, sides: Sequence[int]
) -> Iterator[tuple[int, float, list[Term]]]:
    """Segments with their side and their z = side · Σ excess / √(Σ variance + ½).

    `holds` is by [condition, row]. One matrix product sums a term over every pair of conditions.
    """
    kept = np.arange(len(holds))
    if len(holds) > _MOST_CONDITIONS:
        whole = variance.sum()
        alone = np.abs([excess @ x / np.sqrt(min(v := variance @ x, whole - v) + 1) for x in holds])
        kept = np.sort(np.argsort(-alone, kind="stable")[:_MOST_CONDITIONS])
    table = np.vstack([np.ones(len(excess), bool), holds[kept]])
    sums = _pair_sums(table, excess, variance)
    for side in sides:
        own = np.stack([side * sums[0], sums[1]])
        for z, terms in _greedy_search(table, side * excess, variance, own):
            yield side, z, [(int(kept[k]), negated) for k, negated in terms]


def _greedy_search(
    table: Mask, excess: Floats, variance: Floats, sums: Floats
) -> Iterator[tuple[float, list[Term]]]:
    """The best segment first, and each later one among the rows that the earlier ones left."""
    left, count = np.ones(len(excess), bool), len(table) - 1
    for _ in range(_MOST_FOUND):
        total, spread = (_with_negations(each) for each in sums)
        z = total / np.sqrt(np.maximum(spread, 0) + 0.5)
        merit = z * np.abs(z) - _SECOND_TERM
        merit[0] += _SECOND_TERM  # the first condition always holds
        merit[0, 0] = -np.inf
        pair = np.unravel_index(merit.argmax(), merit.shape)
        terms = [((k - 1) % count, bool(k > count)) for k in map(int, pair) if k]
        inside = left & np.all([table[k + 1] ^ negated for k, negated in terms], axis=0)
        if z[pair] < _PROMISING or inside.sum() < FEWEST_ROWS / 2:
            return
        yield z[pair], terms
        sums -= _pair_sums(table[:, inside], excess[inside], variance[inside])
        left &= ~inside


def _pair_sums(table: Mask, *terms: Floats) -> Floats:
    sums = np.zeros((len(terms), len(table), len(table)))
    for start in range(0, table.shape[1], 4096):
        block = table[:, start : start + 4096].astype(np.float32)
        for at, term in enumerate(terms):
            sums[at] += (block * term[start : start + 4096].astype(np.float32)) @ block.T
    return sums


def _with_negations(sums: Floats) -> Floats:
    sums = np.vstack([sums, sums[:1] - sums[1:]])
    return np.hstack([sums, sums[:, :1] - sums[:, 1:]])
