"""Two ways in which the answer reaches a model: through a feature, or through a repeated row."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from evalpipe.checks.check import Check, Code, Need, Result
from evalpipe.compare import false_alarms
from evalpipe.data.parsing.dtypes import is_text
from evalpipe.data.parsing.identifiers import looks_like_identifier
from evalpipe.data.splits import Fold, Index, Splits
from evalpipe.data.tables import GROUP, LABEL, tag_column
from evalpipe.errors import first_few
from evalpipe.results.document import DatasetSummary
from evalpipe.results.judgement import Finding

TARGET_LEAK = Code("target-leak", "a feature that may give the answer away")
DUPLICATE_ROWS = Code("duplicate-rows", "test rows that are copies of training rows")
SAMPLED_ROWS = 20_000
_MIN_CLASS_ROWS = 5
_MAX_LEVELS = 1000
# Balanced accuracy of one feature. With more classes, a few that stand apart lift the mean.
_SUSPECT_OF_TWO, _SUSPECT_OF_MANY = 0.95, 0.97
_CRITICAL_ROWS = 200  # on fewer, a merely strong feature can make no error by chance
_NAMED_FEATURES = 5
_MIN_REPEATS, _MIN_REPEATED_SHARE = 3, 0.01
_FINE_FEATURES = 2  # one alone may be worked out from coarse ones, as a score is
_ROWS_TO_SHOW_A_MULTIPLE = 20
_FEW_NEAR_REPEATS = 0.25  # for each row that repeats exactly
_MOST_DISAGREEING = 0.15  # copies share their label; rows that are merely alike often do not


class BeforeTraining(NamedTuple):
    """What the check is given. It runs before any model is trained."""

    data: DatasetSummary
    splits: Splits | None
    seed: int


def _run(given: BeforeTraining) -> Iterator[Result]:
    data, splits, seed = given
    assert splits
    tables = {data.target: splits.table}
    if tag_column(0) in splits.table:  # each tag is a target, and a row's set of tags its label
        known, tags = pl.when(pl.col(LABEL).is_not_null()), enumerate(data.classes)
        marks = {name: known.then(tag_column(k)).cast(pl.UInt16).alias(LABEL) for k, name in tags}
        tables = {name: splits.table.with_columns(mark) for name, mark in marks.items()}
        sets = pl.struct(map(tag_column, range(len(marks)))).rank("dense")
        splits = replace(splits, table=splits.table.with_columns(known.then(sets).alias(LABEL)))
    examined = []
    for name, table in tables.items():
        examined.append(_target_leak(table, data.features, name, seed))
        if isinstance(examined[-1], Finding):
            break
    too_few = TARGET_LEAK.skipped("It needs a feature, and more rows of at least two classes.")
    yield next(filter(None, reversed(examined)), too_few)
    yield _duplicate_rows(splits, data.features, seed)


def _target_leak(table: pl.DataFrame, features: list[str], target: str, seed: int) -> Result | None:
    """None if there are so few rows that even a perfect rule could be chance."""
    sample = table[_sample(table, seed)]
    _, label, sizes = np.unique(sample[LABEL].to_numpy(), return_inverse=True, return_counts=True)
    if len(sizes) < 2 or not features:
        return None
    smallest, next_smallest = np.sort(sizes)[:2]
    chance = _best_by_chance(smallest, next_smallest, len(features))
    bar = max(_SUSPECT_OF_TWO if len(sizes) == 2 else _SUSPECT_OF_MANY, chance)
    if bar > 1:
        return None
    accuracy = {name: _accuracy_alone(sample[name], label) for name in features}
    leaks = sorted((n for n in features if accuracy[n] >= bar), key=lambda name: -accuracy[name])
    if not leaks:
        return TARGET_LEAK.clear()
    # Rounded down, so that only a perfect feature shows 100%.
    shown = {name: f"{math.floor(accuracy[name] * 1000 + 1e-6) / 10:g}%" for name in leaks}
    is_flawless = accuracy[leaks[0]] > 1 - 1e-9
    is_copy = sample[leaks[0]].n_unique() == len(sizes)
    message = (
        f"{leaks[0]!r} alone {'decides' if is_flawless else 'nearly decides'} {target!r}: a "
        f"rule on that one feature has a balanced accuracy of {shown[leaks[0]]} on "
        f"{len(label):,} rows."
    )
    if others := [f"{name!r} ({shown[name]})" for name in leaks[1:]]:
        message += f" The same goes for {first_few(others, _NAMED_FEATURES - 1)}."
    message += " A model that is given it may be seeing the answer, and do far worse in use."
    return TARGET_LEAK.raised(
        severity="critical"
        if is_flawless and (is_copy or len(label) >= _CRITICAL_ROWS)
        else "warning",
        message=message,
        advice="The data cannot show whether it is a leak or just a strong feature. If it is not "
        "known before the outcome is, add it to dataset.exclude and run again: the figures here "
        "would not hold in use. If it is, waive this finding, so that gates can pass. "
        "A weaker leak would not be seen by this check.",
    )


def _best_by_chance(rows: int, other_rows: int, features: int) -> float:
    """The balanced accuracy that the best of so many useless features seldom reaches.

    A cutoff's balanced accuracy is at most (1 + D) / 2, where D is the Kolmogorov–Smirnov distance
    of two classes. With n = rows·other / (rows + other), P(D > d) is at most about 2·exp(−2nd²).
    This solves for d at the false-alarm rate, with Bonferroni's correction for the features.
    """
    n = rows * other_rows / (rows + other_rows)
    return (1 + math.sqrt(math.log(2 * features / false_alarms.TARGET_LEAK) / (2 * n))) / 2


def _sample(table: pl.DataFrame, seed: int) -> pl.Series:
    """Rows of the classes that have enough. A group gives one, since its rows are alike."""
    rows = table.select(pl.col(LABEL), *([GROUP] if GROUP in table else [])).with_row_index()
    rows = rows.drop_nulls(LABEL)
    rows = rows[np.random.default_rng(seed).permutation(len(rows))]
    if GROUP in table:
        rows = rows.unique([GROUP, LABEL], keep="first", maintain_order=True)
    each = SAMPLED_ROWS // rows[LABEL].n_unique()
    return rows.filter(
        pl.len().over(LABEL) >= _MIN_CLASS_ROWS, pl.int_range(pl.len()).over(LABEL) < each
    )["index"]


def _accuracy_alone(column: pl.Series, label: Index) -> float:
    """The balanced accuracy of the better of two rules: a lookup of values, or cutoffs."""
    if is_text(column):
        values = column.cast(pl.String).rank("dense").cast(pl.Float64).to_numpy()
        return _by_lookup(values, label)
    if column.dtype.is_temporal():
        column = column.to_physical()
    values = column.cast(pl.Float64).to_numpy()
    return max(_by_lookup(values, label), _by_cutoffs(values, label))


def _by_lookup(values: NDArray[Any], label: Index) -> float:
    """Each row is predicted by the other rows with its value, so unique values predict nothing."""
    levels, level = np.unique(values, return_inverse=True)
    if len(levels) > _MAX_LEVELS:
        return 0.0
    sizes = np.bincount(label)
    counts = np.zeros((len(levels), len(sizes)))
    np.add.at(counts, (level, label), 1)
    shares = counts / sizes
    runner_up = np.sort(shares, axis=1)[:, -2:-1]
    right = (counts - 1) / sizes > runner_up
    return float(shares[right].sum() / len(sizes))


def _by_cutoffs(values: NDArray[Any], label: Index) -> float:
    """Classes take consecutive ranges in the order of their medians; one takes missing values."""
    sizes = np.bincount(label)
    known = ~np.isnan(values)
    right = float((np.bincount(label[~known], minlength=len(sizes)) / sizes).max())
    levels, level = np.unique(values[known], return_inverse=True)
    of_class = {code: level[label[known] == code] for code in np.unique(label[known])}
    # best[i]: the most recall that the classes so far can collect from the lowest i levels.
    best = np.zeros(len(levels) + 1)
    for code in sorted(of_class, key=lambda code: float(np.median(of_class[code]))):
        below = np.cumsum(np.bincount(of_class[code] + 1, minlength=len(best))) / sizes[code]
        best = below + np.maximum.accumulate(best - below)
    return float(right + best[-1]) / len(sizes)


def _duplicate_rows(splits: Splits, features: list[str], seed: int) -> Result:
    """Raised if many test rows occur among the training rows, and coincidence explains few."""
    compared = [name for name in features if not looks_like_identifier(splits.table[name])]
    if not compared:
        return DUPLICATE_ROWS.skipped("Every feature looks like an identifier.")
    table = splits.table[[LABEL, *compared]]
    folds = splits.folds[: splits.summary.folds]
    labelled = table[LABEL].is_not_null().to_numpy()
    tested = sum(int(labelled[fold.test].sum()) for fold in folds)
    repeats = _repeats(table, folds, labelled)
    if repeats < max(_MIN_REPEATS, _MIN_REPEATED_SHARE * tested):
        return DUPLICATE_ROWS.clear()
    if repeats < (1 - _MOST_DISAGREEING) * _repeats(table.drop(LABEL), folds, labelled):
        return DUPLICATE_ROWS.clear()
    # Shuffling each feature within a class shows how many repeats mere coincidence gives.
    shuffled = table.with_columns(
        *(pl.nth(place).shuffle(seed + place).over(LABEL) for place in range(1, len(compared) + 1)),
    )
    by_chance = _repeats(shuffled, folds, labelled)
    if repeats <= 2 * by_chance + 3 * math.sqrt(by_chance):
        return DUPLICATE_ROWS.clear()
    ignored = ", ".join(repr(name) for name in features if name not in compared)
    apart = f" (apart from {ignored}, taken for an identifier)" if ignored else ""
    return DUPLICATE_ROWS.raised(
        severity="critical" if _has_copies(table) else "warning",
        message=f"{repeats:,} of {tested:,} test rows ({repeats / tested:.1%}) also occur in the "
        f"training rows, with the same label and features{apart}; coincidence explains about "
        f"{by_chance:,}.",
        advice="A model can recall such rows instead of predicting them. If they are copies, "
        "remove them; if they share a source, such as a patient, name it in dataset.group.",
    )


def _has_copies(table: pl.DataFrame) -> bool:
    """Whether many different rows repeat, where that would not happen by nature.

    Rows of codes and ages recur, as does a row of default values, and they will in use as well.
    But then many rows also differ in just one feature, which is no more likely for copies.
    """
    distinct = table.unique()
    repeated = table.filter(table.is_duplicated()).n_unique()
    if repeated < max(_MIN_REPEATS, _MIN_REPEATED_SHARE * len(distinct)):
        return False
    times = table.hash_rows().unique_counts().to_numpy()
    if len(times) >= _ROWS_TO_SHOW_A_MULTIPLE and np.gcd.reduce(times) > 1:  # loaded twice
        return True
    fine = sum(column.n_unique() > len(distinct) / 2 for column in table.drop(LABEL))
    return fine >= _FINE_FEATURES or _near_repeats(distinct) < _FEW_NEAR_REPEATS * repeated


def _near_repeats(distinct: pl.DataFrame) -> int:
    """The most of these rows that become repeats when one column, or the label, is left out."""
    hashes = [column.hash(place).to_numpy() for place, column in enumerate(distinct)]
    whole = np.bitwise_xor.reduce(hashes)
    return len(distinct) - min(len(np.unique(whole ^ own)) for own in hashes)


def _repeats(table: pl.DataFrame, folds: list[Fold], labelled: NDArray[np.bool_]) -> int:
    hashes = table.hash_rows().to_numpy()
    return sum(
        int((np.isin(hashes[fold.test], hashes[fold.train]) & labelled[fold.test]).sum())
        for fold in folds
    )


_TRAINED = Need[BeforeTraining](
    "training", lambda given: given.splits, "No model was trained here."
)
CHECK = Check("leakage", _run, [_TRAINED], [TARGET_LEAK, DUPLICATE_ROWS])
