"""Left-closed bins of a numeric column: their edges and their names."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray


def quantile_edges(
    sample: NDArray[np.float64],
    bins: int,
    slack: int = 0,
    weights: NDArray[np.float64] | None = None,
) -> list[float]:
    """The shortest decimals that divide the values as their quantiles do.

    An edge may be `slack` ranks off, which shortens it where the values are only a sample. A
    weight counts as that many copies of a value, in units of the smallest weight.

    >>> quantile_edges(np.array([1.2, 2.71, 3.14, 9.9]), 2)
    [3.0]
    """
    order = np.flatnonzero(np.isfinite(sample))
    if not len(order):
        return []
    order = order[np.argsort(sample[order])]
    ordered, shares = sample[order], np.arange(1, bins) / bins
    if weights is None:
        quantiles = np.quantile(ordered, shares)
    else:
        last_copy = np.cumsum(weights[order] / weights[order].min()) - 1
        quantiles = ordered[np.searchsorted(last_copy, last_copy[-1] * shares * (1 - 1e-12))]
    ranks = np.searchsorted(ordered, quantiles)
    # A quantile at the minimum would divide nothing, as when most values are 0.
    ranks[ranks == 0] = np.searchsorted(ordered, ordered[0], side="right")
    edges = {
        _shortest(ordered[max(rank - 1 - slack, 0)], ordered[min(rank + slack, len(ordered) - 1)])
        for rank in np.unique(ranks[ranks < len(ordered)])
    }
    return sorted(edges)


def bin_names(edges: Sequence[float]) -> list[str]:
    """The name of each bin that these edges make.

    >>> bin_names([18, 64.5])
    ['< 18', '18 to < 64.5', '≥ 64.5']
    """
    shown = [number_name(edge) for edge in edges]
    if not shown:
        return ["any value"]
    return [
        f"< {shown[0]}",
        *(f"{low} to < {high}" for low, high in pairwise(shown)),
        f"≥ {shown[-1]}",
    ]


def number_name(value: float) -> str:
    """The shortest spelling of a number, with no .0 and no negative zero."""
    return repr(float(value) + 0.0).removesuffix(".0")


def _shortest(above: float, up_to: float) -> float:
    if above < 0 <= up_to:
        return 0.0
    for digits in range(17):
        for value in ((above + up_to) / 2, up_to):
            if above < (rounded := float(f"{value:.{digits}e}")) <= up_to:
                return rounded
    return float(up_to)
