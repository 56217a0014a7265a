"""Which features are shuffled together, on which rows, and whose values each row gets."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import polars as pl

from evalpipe.data.parsing.dtypes import is_plain, is_text
from evalpipe.data.splits import Index
from evalpipe.metrics.arrays import Floats, total_by

RELATED = 0.8
_MOST_ROWS, _FEWEST_ROWS, _MOST_REPEATS = 20_000, 2000, 10
_MOST_OUTPUTS = 10_000_000  # rows × groups × classes
_GLANCE, _MOST_LEVELS = 5000, 50


@dataclass(frozen=True, eq=False)
class Shuffle:
    """Each of `rows` takes a group's values from the row at that place in `donors`."""

    groups: list[list[str]]
    rows: Index
    donors: Index


def plan_shuffles(
    groups: list[list[str]], folds: list[Index], weight: Floats | None, classes: int, seed: int
) -> list[Shuffle]:
    """A shuffle of each fold's test rows. Few are shuffled repeatedly, and many are sampled."""
    random, tested = np.random.default_rng([seed, 3]), sum(map(len, folds))
    most = int(np.clip(_MOST_OUTPUTS // (len(groups) * classes), _FEWEST_ROWS, _MOST_ROWS))
    repeats, shuffles = int(np.clip(most // tested, 1, _MOST_REPEATS)), []
    for fold in folds:
        rows = random.permutation(fold)[: -(-len(fold) * most // tested)]
        if weight is None:
            donors = np.concatenate([random.permutation(rows) for _ in range(repeats)])
        else:
            chance = np.nan_to_num(weight[rows], nan=1e-300)
            donors = random.choice(rows, repeats * len(rows), p=chance / chance.sum())
        shuffles.append(Shuffle(groups, np.tile(rows, repeats), donors))
    return shuffles


def with_donor_values(values: Any, places: list[int], rows: Index, donors: Index) -> Any:
    """These rows of a frame or a matrix, with the donors' values in some columns."""
    if isinstance(values, pl.DataFrame):
        return values[rows].with_columns(values.to_series(at).gather(donors) for at in places)
    if hasattr(values, "iloc"):
        frame = values.iloc[rows].copy()
        for at in places:
            frame.isetitem(at, values.iloc[donors, at].set_axis(frame.index))
        return frame
    table = values[rows]
    table[:, places] = values[:, places][donors]
    return table


def related_groups(table: pl.DataFrame) -> list[list[str]]:
    """Clusters of strongly related features, to be shuffled together.

    Shuffling one of two near copies would hide both, and make rows that cannot occur.
    """
    from scipy.cluster.hierarchy import fcluster, linkage

    if table.width == 1:
        return [table.columns]
    table = table.gather_every(-(-table.height // _GLANCE))
    ranks = np.column_stack([_ranks(column) for column in table])
    with np.errstate(all="ignore"):
        strength = np.nan_to_num(np.abs(np.corrcoef(ranks.T)))
    codes = [_codes(column, own) for column, own in zip(table, ranks.T, strict=True)]
    texts = [is_text(column) for column in table]
    for a, b in combinations(range(table.width), 2) if any(texts) else ():
        if texts[a] or texts[b]:
            strength[a, b] = min(_explained(codes[a], codes[b]), _explained(codes[b], codes[a]))
    tree = linkage(1 - strength[np.triu_indices(table.width, 1)].clip(0, 1), "average")
    groups: dict[int, list[str]] = {}
    for name, cluster in zip(table.columns, fcluster(tree, 1 - RELATED, "distance"), strict=True):
        groups.setdefault(cluster, []).append(name)
    return list(groups.values())


def _ranks(column: pl.Series) -> Floats:
    if not is_plain(column):
        return np.zeros(len(column))
    values = column.cast(pl.String) if is_text(column) else column
    return values.rank().fill_null(0).to_numpy().astype(float)


def _codes(column: pl.Series, ranks: Floats) -> Index:
    distinct, codes, counts = np.unique(ranks, return_inverse=True, return_counts=True)
    if not is_text(column) and len(distinct) > 10:
        return np.asarray(ranks * 10 // (len(ranks) + 1), int)
    # Rare levels would seem to explain anything.
    place = np.argsort(np.argsort(-counts, kind="stable"))
    return np.asarray(np.where((counts >= 5) & (place < _MOST_LEVELS), place, _MOST_LEVELS)[codes])


def _explained(given: Index, other: Index) -> float:
    """The root of Goodman and Kruskal's tau: like a correlation, for categories."""
    size = _MOST_LEVELS + 1
    joint = total_by(given * size + other, None, size, size) / len(given)
    blind = (joint.sum(axis=0) ** 2).sum()
    told = ((joint**2).sum(axis=1) / np.maximum(joint.sum(axis=1), 1e-12)).sum()
    return float(np.sqrt(max(told - blind, 0) / (1 - blind))) if blind < 1 - 1e-9 else 0.0
