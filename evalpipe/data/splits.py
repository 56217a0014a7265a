"""Which rows train and which test. Inner folds come from the same functions as outer ones."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from evalpipe.config.schema import Config, SplitConfig
from evalpipe.data.parsing.spelling import in_order
from evalpipe.data.tables import GROUP, IS_TEST, LABEL, TIME, Dataset, Held
from evalpipe.errors import InputError
from evalpipe.results.document import SplitSummary

Index = NDArray[np.intp]

DEFAULT_FOLDS = 5
MAX_FOLDS = 1000  # over all repeats
# StratifiedGroupKFold loops over groups in Python; with this many, dealing them out does as well.
MANY_GROUPS = 10_000


@dataclass(frozen=True)
class Fold:
    """Positions of rows. `train` keeps scikit-learn's order, which a seeded fit depends on."""

    train: Index
    test: Index


@dataclass(frozen=True)
class Splits:
    """The rows, and which of them each fold trains and tests on."""

    table: pl.DataFrame  # every row, with its features; folds hold positions in it
    folds: list[Fold]  # repeat after repeat
    summary: SplitSummary


@dataclass(frozen=True)
class SplitColumns:
    """What a split looks at. `time` is set only where the split follows it."""

    label: Index  # -1 for none
    group: NDArray[Any] | None = None
    time: NDArray[Any] | None = None

    def take(self, rows: Index) -> "SplitColumns":
        """The same columns at these positions."""
        group, time = (None if part is None else part[rows] for part in (self.group, self.time))
        return SplitColumns(self.label[rows], group, time)


def sklearn_order(config: Config, classes: Sequence[str]) -> list[str]:
    """The classes as scikit-learn would number them, which its seeded draws depend on."""
    return list(classes) if config.dataset.builtin else in_order(classes)


def split_columns(
    config: Config, table: pl.DataFrame, classes: list[str], order: list[str]
) -> SplitColumns:
    """The table's labels, numbered by their place in `order`, with its groups and times."""
    codes = np.array([order.index(name) for name in classes] + [-1], dtype=np.intp)
    return SplitColumns(
        label=codes[table[LABEL].fill_null(len(classes)).to_numpy()],
        group=table[GROUP].to_numpy() if GROUP in table else None,
        time=table[TIME].to_physical().to_numpy() if config.split.method == "time" else None,
    )


def make_splits(config: Config, dataset: Dataset) -> Splits | None:
    """The configured split, or None when no model is trained."""
    if not config.trains:
        return None
    table = pl.concat([load() for load in dataset.partitions])
    split, classes, unit = config.split, dataset.task.strata, dataset.summary.group
    order = sklearn_order(config, classes)
    rows = split_columns(config, table, classes, order)
    if split.method == "time":
        folds, description = _by_time(split, rows, table[TIME])
    elif split.method in ("column", "file"):
        folds, description = _as_given(split, rows, table[IS_TEST].to_numpy(), unit)
    else:
        folds, description = _at_random(
            split, split.stratify and len(classes) > 1, rows, config.seed
        )
    if rows.group is not None:
        description += f"; no {unit} is on both sides"
    _check(folds, rows, order, fewest=min(2, len(classes)))
    repeats = split.repeats if split.method == "kfold" else 1
    summary = SplitSummary(
        method=split.method,
        description=f"{description}.",
        folds=len(folds) // repeats,
        repeats=repeats,
        train_rows=round(np.mean([len(fold.train) for fold in folds])),
        test_rows=round(np.mean([np.sum(rows.label[fold.test] >= 0) for fold in folds])),
    )
    return Splits(table, folds, summary)


def with_unlabelled(config: Config, dataset: Dataset, splits: Splits, more: pl.DataFrame) -> Splits:
    """The same folds. Each also tests those of these rows that would have fallen to it."""
    table, known = splits.table, splits.table.height
    more = more.select(name for name in table.columns if name in more)
    table = pl.concat([table, more], how="diagonal_relaxed")
    # Only a random split keeps a group together. The others would let these rows bar theirs.
    placed = (
        table if config.split.method in ("holdout", "kfold") else table.drop(GROUP, strict=False)
    )
    again = make_splits(config, replace(dataset, partitions=[Held(placed)]))
    assert again
    folds = [
        Fold(fold.train, np.r_[fold.test, other.test[other.test >= known]])
        for fold, other in zip(splits.folds, again.folds, strict=True)
    ]
    return replace(splits, table=table, folds=folds)


def inner_folds(rows: SplitColumns, count: int, seed: int) -> list[Fold]:
    """Up to `count` folds within training rows: those that leave two classes to learn from."""
    if rows.time is not None:
        folds = _rolling(rows, _origins(rows.time, count))
    else:
        count = min(count, _units(rows), int(np.bincount(rows.label).max()))
        folds = _kfold(rows, count, True, np.random.RandomState(seed)) if count > 1 else []
    usable = [f for f in folds if len(f.test) and len(np.unique(rows.label[f.train])) > 1]
    if not usable:
        raise InputError(
            f"The {len(rows.label):,} training rows cannot be divided again with two classes to "
            "learn from, which search, calibrate and fitted thresholds need. Train on more rows, "
            "or do without them.",
            at=("split",),
        )
    return usable


def _units(rows: SplitColumns) -> int:
    return len(rows.label if rows.group is None else np.unique(rows.group))


def _at_random(
    split: SplitConfig, stratify: bool, rows: SplitColumns, seed: int
) -> tuple[list[Fold], str]:
    labelled = np.flatnonzero(rows.label >= 0)
    known = rows.take(labelled)
    unit = "rows" if rows.group is None else "groups"
    stratified = ", stratified by class" if stratify else ""
    if split.method == "holdout":
        count, repeats, share = 1, 1, split.test_size
        folds = [_holdout(known, share, stratify, seed)]
        description = f"A random {share * 100:.3g}% of the {unit} was held out for testing"
    else:
        count, repeats = split.folds or DEFAULT_FOLDS, split.repeats
        share = 1 / count
        most = min(_units(known), MAX_FOLDS // repeats)
        if stratify:
            most = min(most, int(np.bincount(known.label).max()))
        if count > most:
            raise InputError(
                f"{count:,} folds are too many: {_units(known):,} {unit}, their classes and the "
                f"limit of {MAX_FOLDS:,} folds over all repeats allow {most:,}. Use fewer.",
                at=("split", "folds"),
            )
        state = np.random.RandomState(seed)
        folds = [f for _ in range(repeats) for f in _kfold(known, count, stratify, state)]
        repeated = f", repeated {repeats} times" if repeats > 1 else ""
        description = f"{count}-fold cross-validation{repeated}"

    # A row with no label goes where its group went, or else where a draw of its own sends it.
    unlabelled = np.flatnonzero(rows.label < 0)
    units = np.arange(len(rows.label)) if rows.group is None else rows.group
    random = np.random.default_rng(seed)
    placed = []
    for number, fold in enumerate(folds):
        test = labelled[fold.test]
        if len(unlabelled):
            if number % count == 0:
                drawn = random.random(int(units.max()) + 1) // share
                drawn[units[labelled]] = -1
            theirs = units[unlabelled]
            joins = (drawn[theirs] == number % count) | np.isin(theirs, units[test])
            test = np.concatenate([test, unlabelled[joins]])
        placed.append(Fold(labelled[fold.train], np.sort(test)))
    return placed, description + stratified


def _by_group(rows: SplitColumns) -> tuple[SplitColumns, Index]:
    """One row a group, labelled with the rarest class in it, and each row's place among them."""
    assert rows.group is not None
    groups, member = np.unique(rows.group, return_inverse=True)
    rarity = np.argsort(np.argsort(np.bincount(rows.label), kind="stable"))[rows.label]
    rarest = np.full(len(groups), rarity.max())
    np.minimum.at(rarest, member, rarity)
    return SplitColumns(rarest), member


def _members(of_groups: Fold, member: Index) -> Fold:
    tested = np.isin(member, of_groups.test)
    return Fold(np.flatnonzero(~tested), np.flatnonzero(tested))


def _holdout(rows: SplitColumns, share: float, stratify: bool, seed: int) -> Fold:
    from sklearn.model_selection import train_test_split

    unit, member = "rows", None
    if rows.group is not None:
        unit, (rows, member) = "groups", _by_group(rows)
    # A class of one row cannot be shared out, so it trains.
    alone = (np.bincount(rows.label)[rows.label] == 1) & stratify
    shared = np.flatnonzero(~alone)
    try:
        train, test = train_test_split(
            shared,
            test_size=share,
            random_state=seed,
            stratify=rows.label[shared] if stratify else None,
        )
    except ValueError:
        need = "every class" if stratify else "something"
        raise InputError(
            f"Holding out {share * 100:.3g}% of {len(rows.label):,} {unit} cannot put {need} on "
            "both sides. Move test_size towards 0.5, or use more data.",
            at=("split", "test_size"),
        ) from None
    fold = Fold(np.concatenate([train, np.flatnonzero(alone)]), test)
    return fold if member is None else _members(fold, member)


def _kfold(
    rows: SplitColumns, count: int, stratify: bool, state: np.random.RandomState
) -> list[Fold]:
    from sklearn import model_selection

    if rows.group is None:
        kind = model_selection.StratifiedKFold if stratify else model_selection.KFold
    elif _units(rows) > MANY_GROUPS:
        groups, member = _by_group(rows)
        return [_members(fold, member) for fold in _kfold(groups, count, stratify, state)]
    else:
        kind = model_selection.StratifiedGroupKFold if stratify else model_selection.GroupKFold
    splitter = kind(count, shuffle=True, random_state=state)
    with warnings.catch_warnings():
        # The report itself says when a fold lacks a class.
        warnings.filterwarnings("ignore", "The least populated class")
        return [Fold(*sides) for sides in splitter.split(rows.label, rows.label, rows.group)]


def _origins(time: NDArray[Any], count: int, size: int | None = None) -> NDArray[Any]:
    """The times at which each of the last `count` blocks of rows starts.

    Rows of one moment stay together, so blocks may merge, and the earliest moment always trains.
    """
    ordered = np.sort(time)
    size = size or max(len(time) // (count + 1), 1)
    second_moment = np.searchsorted(ordered, ordered[0], side="right")
    starts = np.maximum(len(time) - size * np.arange(count, 0, -1), second_moment)
    return np.unique(ordered[starts[starts < len(time)]])


def _rolling(rows: SplitColumns, origins: NDArray[Any]) -> list[Fold]:
    assert rows.time is not None
    block = np.searchsorted(origins, rows.time, side="right")
    folds = []
    for number in range(1, len(origins) + 1):
        test = block == number
        train = (block < number) & (rows.label >= 0)
        if rows.group is not None:
            train &= ~np.isin(rows.group, rows.group[test])
        folds.append(Fold(np.flatnonzero(train), np.flatnonzero(test)))
    return folds


def _by_time(split: SplitConfig, rows: SplitColumns, times: pl.Series) -> tuple[list[Fold], str]:
    assert rows.time is not None
    known = rows.time[rows.label >= 0]
    count = split.folds or 1
    size = None if split.folds else math.ceil(split.test_size * len(known))
    origins = _origins(known, min(count, MAX_FOLDS), size)
    if len(origins) < count:
        raise InputError(
            f"The rows have {len(np.unique(known)):,} distinct times, which do not divide into "
            f"a training period and {count:,} later test period(s), since rows of one moment stay "
            "together. Use fewer folds, a finer time column or another split.",
            at=("split",),
        )
    folds = _rolling(rows, origins)
    start = str(times.gather(folds[0].test).min()).removesuffix(" 00:00:00")
    description = (
        f"Rows from {start} on were tested in {count} periods, each after training on earlier rows"
        if split.folds
        else f"Rows from {start} on were tested, after training on earlier rows"
    )
    if withheld := np.sum(known < origins[-1]) - len(folds[-1].train):
        description += (
            f", less {withheld:,} whose group recurs in the {'last ' if split.folds else ''}"
            "test period"
        )
    return folds, description


def _as_given(
    split: SplitConfig, rows: SplitColumns, is_test: NDArray[np.bool_], unit: str | None
) -> tuple[list[Fold], str]:
    fold = Fold(np.flatnonzero(~is_test & (rows.label >= 0)), np.flatnonzero(is_test))
    if rows.group is not None and (
        shared := len(np.intersect1d(rows.group[fold.train], rows.group[fold.test]))
    ):
        raise InputError(
            f"{shared:,} value(s) of {unit!r} occur in both the training and the "
            "test rows, so the model would be tested on groups it has seen. Put each group on one "
            "side, or use method: holdout, which does. If each side only numbers its own rows, "
            "list the column under dataset.keep and dataset.exclude instead.",
            at=("split",),
        )
    if split.method == "file":
        return [fold], "The rows of a separate file were tested"
    return [fold], f"Rows whose {split.column} is {split.test} were tested, and the others trained"


def _check(folds: list[Fold], rows: SplitColumns, order: list[str], fewest: int) -> None:
    for number, fold in enumerate(folds, start=1):
        which = f"Fold {number}" if len(folds) > 1 else "The split"
        present = np.unique(rows.label[fold.train])
        if not np.any(rows.label[fold.test] >= 0):
            fault = "no labelled test rows"
        elif len(present) < fewest:
            fault = f"only {order[present[0]]!r} rows" if len(present) else "no rows"
            fault += " to train on"
        else:
            continue
        grouped = " Rows of a tested group or id never train." if rows.group is not None else ""
        raise InputError(
            f"{which} has {fault}.{grouped} Choose a split that leaves two classes to train on "
            "and some rows to test, such as a stratified holdout, or use more data.",
            at=("split",),
        )
