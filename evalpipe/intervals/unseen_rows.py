"""What a row would weigh that a weighted sample happened to miss.

An interval leaves room for such a row. Among rows that were all kept it is light, and in a thinly
sampled stratum it is heavy, even if that stratum gave no row of its class.
"""

import numpy as np

from evalpipe.metrics.arrays import Floats, Mask, divide

_NEAREST = 10  # scores. If they are spread evenly, a gap is wider than they span once in 2¹⁰ times
_HEAVIER = 2  # times, from which one side of a cutoff counts as sampled more thinly


def unseen_weights(weights: Floats, squares: Floats, *, by_outcome: bool = True) -> Floats:
    """The weight of one more row, from Σw and Σw² by [class, stratum, ...], of two classes.

    Strata are the model's answers, or ranges of its score. A typical row weighs Σw² / Σw. One more
    weighs as its own class does in the stratum or, if that is more, as the other class does there,
    times the ratio between the classes. That ratio is the median over the strata that hold both,
    the one nearer to 1 of a middle pair. It is 1 unless rows were sampled `by_outcome`.

    Here the second stratum was sampled thinly, and gave no row of the first class:

    >>> weights = np.array([[140.0, 0], [160, 2000]])
    >>> unseen_weights(weights, weights * [1, 200]).tolist()
    [[1.0, 200.0], [1.0, 200.0]]
    """
    held = weights > 1e-12 * weights.sum(axis=(0, 1))
    own = np.where(held & (squares > 0), divide(squares, weights), np.nan)
    ratios = own[0] / own[1]
    middle = np.maximum(np.isfinite(ratios).sum(axis=0, keepdims=True) - 1, 0) // 2
    order = np.argsort(np.abs(np.log(ratios)), axis=0)
    ratio = np.take_along_axis(ratios, np.take_along_axis(order, middle, axis=0), axis=0)
    ratio = ratio if by_outcome else np.ones_like(ratio)
    found = np.fmax(own, np.stack([own[1] * ratio, own[0] / ratio]))
    # With no ratio, the rows may have been sampled by class or by stratum.
    of_class = divide(squares.sum(axis=1, keepdims=True), weights.sum(axis=1, keepdims=True))
    either = np.fmax(of_class, own[::-1])
    anywhere = divide(squares.sum(axis=(0, 1)), weights.sum(axis=(0, 1)))
    return np.where(np.isnan(found), np.where(np.isnan(either), anywhere, either), found)


def cuts_a_thin_stratum(scores: Floats, weights: Floats, squares: Floats, cutoffs: Floats) -> Mask:
    """Whether heavy rows that the sample lacks may lie on the light side of each cutoff.

    That shows as a gap: the light rows stop well short of the cutoff, while the heavy ones come up
    to it. A gap is wider than the next ten scores span. `scores` are distinct and rising, each
    with its Σw and Σw².

    >>> scores = np.r_[np.arange(20) / 40, 0.7 + np.arange(30) / 100]
    >>> w = np.where(scores < 0.7, 99, 1)
    >>> cuts_a_thin_stratum(scores, w, w**2, np.array([0.3, 0.5, 0.7])).tolist()
    [False, True, False]
    """
    first = np.searchsorted(scores, cutoffs)  # the lowest that is flagged
    padded = np.pad(scores, _NEAREST + 1, constant_values=np.nan)
    at = first + _NEAREST + 1
    gap_above = padded[at] - cutoffs > padded[at + _NEAREST] - padded[at]
    gap_below = cutoffs - padded[at - 1] > padded[at - 1] - padded[at - 1 - _NEAREST]
    running = np.pad(np.cumsum([squares, weights], axis=1), ((0, 0), (1, 0)))
    below, above = divide(*running[:, first]), divide(*(running[:, -1:] - running[:, first]))
    from_below = gap_above & ~gap_below & (below > _HEAVIER * above)
    return np.asarray(from_below | (gap_below & ~gap_above & (above > _HEAVIER * below)))


def with_half_a_row(weights: Floats, squares: Floats, unseen: Floats) -> Floats:
    """A typical row's weight, Σw² / Σw, once half a row of the `unseen` weight is added."""
    return divide(squares + unseen**2 / 2, weights + unseen / 2)
