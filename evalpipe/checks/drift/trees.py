"""The expectation's boosted trees: fitted by scikit-learn, and kept as plain arrays.

Arrays can be cached without a pickle, and applied without importing scikit-learn. They are those of
QuickScorer (Lucchese et al., 2015, doi:10.1145/2766462.2767733): a feature's value rules out some
of each tree's leaves, and a row ends in the leftmost leaf that no feature rules out.
"""

import hashlib
import io
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from evalpipe.helper import HELPER
from evalpipe.metrics.arrays import Floats
from evalpipe.models.context import Cache

MOST_LEVELS = 250  # a category's code is a whole number from 0 to this
_LEAVES = 31  # each is one bit of a 32-bit mask
_CHUNK = 1024  # rows, whose masks then stay in the processor's cache
_ROWS_COMPARED = 2000

Probability = Callable[[Floats], Floats]  # of the event, for each row of a matrix


@dataclass(frozen=True)
class _TreeArrays:
    start: Floats  # the log odds before any tree
    values: Floats  # by [tree, leaf], from the left
    cuts: Floats  # by [feature, cut], rising, and filled out with infinity
    possible: NDArray[np.uint32]  # leaves by [feature, first cut at or above the value, tree]

    def __call__(self, matrix: Floats) -> Floats:
        # A missing value sorts after infinity, and so has the last place.
        places = [
            np.searchsorted(cuts, x).astype(np.uint16)
            for cuts, x in zip(self.cuts, matrix.T, strict=True)
        ]
        odds = np.empty(len(matrix))
        first_leaves = np.arange(len(self.values))[:, None] * _LEAVES
        for rows in (slice(at, at + _CHUNK) for at in range(0, len(matrix), _CHUNK)):
            left = self.possible[0].take(places[0][rows], axis=0)
            for masks, place in zip(self.possible[1:], places[1:], strict=True):
                left &= masks.take(place[rows], axis=0)
            leaves = np.bitwise_count((left - 1) & ~left)  # the zeros below the lowest bit
            terms = self.values.take(leaves.T.copy() + first_leaves)
            terms[0] += self.start
            odds[rows] = terms.sum(axis=0)
        return np.asarray(expit(odds))


def begin_trees(
    matrix: Floats,
    happened: Floats,
    weight: Floats,
    is_category: Sequence[bool],
    seed: int,
    cache: Cache | None,
) -> Callable[[], Probability]:
    """What gives P(event | row), from the cache or newly fitted. A helper begins that at once."""
    job = matrix, happened, weight, np.array(is_category), seed
    key = _key(*job) if cache else ""
    if cache and (stored := cache.get(key)):
        return lambda: _TreeArrays(**np.load(io.BytesIO(stored), allow_pickle=False))
    fitted = HELPER.submit(_fit, *job)

    def kept() -> Probability:
        trees = fitted()
        if cache and isinstance(trees, _TreeArrays):
            np.savez(written := io.BytesIO(), allow_pickle=False, **vars(trees))
            cache.put(key, written.getvalue())
        return trees

    return kept


def _key(*job: Any) -> str:
    """A hash of the rows, the settings, and the code that turns them into trees."""
    key = hashlib.sha256(Path(__file__).read_bytes())
    key.update(f"{version('scikit-learn')} {np.__version__}".encode())
    for each in map(np.asarray, job):
        key.update(f"{each.dtype}{each.shape}".encode() + each.tobytes("F"))
    return key.hexdigest()


def _fit(
    matrix: Floats, happened: Floats, weight: Floats, is_category: NDArray[np.bool_], seed: int
) -> Probability:
    from sklearn.ensemble import HistGradientBoostingClassifier

    # A row that is right in part enters once with each outcome.
    shares = np.column_stack([1 - happened, happened])
    rows, outcome = np.nonzero(shares)
    weight = weight[rows] * shares[rows, outcome]
    # Early stopping holds out rows by position, so they get an order that their values fix.
    order = np.lexsort([weight, outcome, *matrix[rows].T[::-1]])
    # With weights, even of 1, scikit-learn sorts a feature's values again for each of its bins.
    unequal = None if (weight == 1).all() else weight[order]
    model = HistGradientBoostingClassifier(
        categorical_features=is_category if is_category.any() else None,
        early_stopping=True,
        max_leaf_nodes=_LEAVES,
        min_samples_leaf=50,
        random_state=seed,
    ).fit(matrix[rows[order]], outcome[order], sample_weight=unequal)
    as_fitted, sample = partial(_predict, model), matrix[:: -(-len(matrix) // _ROWS_COMPARED)]
    # scikit-learn's nodes are private. If a release changes them, its own model is used, uncached.
    with suppress(AttributeError, LookupError, TypeError, ValueError):
        arrays = _as_arrays(model, matrix, is_category)
        if np.allclose(arrays(sample), as_fitted(sample), rtol=1e-12, atol=0):
            return arrays
    return as_fitted


def _predict(model: Any, matrix: Floats) -> Floats:
    return np.asarray(model.predict_proba(matrix)[:, 1])


def _as_arrays(model: Any, matrix: Floats, is_category: NDArray[np.bool_]) -> _TreeArrays:
    trees = [tree for (tree,) in model._predictors]
    features = np.argsort(~is_category, kind="stable")  # as scikit-learn numbers them
    splits = np.concatenate([tree.nodes[tree.nodes["is_leaf"] == 0] for tree in trees])
    cuts = np.full((len(features), 256), np.inf)  # it has at most 255 bins
    levels = {}
    for number, feature in enumerate(features):
        own = np.unique(splits["num_threshold"][splits["feature_idx"] == number])
        if is_category[feature]:
            own, levels[feature] = np.arange(MOST_LEVELS + 1), np.unique(matrix[:, feature])
        cuts[feature, : len(own)] = own
    possible = np.full((len(features), cuts.shape[1] + 1, len(trees)), 2**_LEAVES - 1, np.uint32)
    values = np.zeros((len(trees), _LEAVES))

    def read(at: int, place: int, first: int) -> int:
        """Enter a node whose leaves are numbered from `first`, and return the number after them."""
        node = trees[at].nodes[place]
        if node["is_leaf"]:
            values[at, first] = node["value"]
            return first + 1
        feature, middle = features[node["feature_idx"]], read(at, node["left"], first)
        # A category that the reference lacks goes the way of a missing value.
        goes_left = np.full(possible.shape[1], bool(node["missing_go_to_left"]))
        if node["is_categorical"]:
            words, codes = trees[at].raw_left_cat_bitsets[node["bitset_idx"]], levels[feature]
            ranks = np.arange(len(codes))
            goes_left[codes.astype(int)] = (words[ranks // 32] >> ranks % 32) & 1
        else:
            goes_left[:-1] = cuts[feature] <= node["num_threshold"]
        possible[feature, ~goes_left, at] &= ~np.uint32(2**middle - 2**first)
        return read(at, node["right"], middle)

    for at in range(len(trees)):
        read(at, 0, 0)
    return _TreeArrays(model._baseline_prediction.reshape(()), values, cuts, possible)
