"""Rows that share an `id` or a join key become one group, as if `dataset.group` named it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from evalpipe.data import memory
from evalpipe.data.parsing.spelling import as_key
from evalpipe.data.prepare.keys import hash_column
from evalpipe.data.prepare.profile import SUM_TOLERANCE, Profile
from evalpipe.data.prepare.rows import RowReader
from evalpipe.data.prepare.usable import score_column
from evalpipe.data.tables import GROUP, KEY, LABEL, Dataset, Partition, RepeatedKey
from evalpipe.errors import InputError
from evalpipe.workers import Workers

_UNIT = "__unit code"
_LONG_LAYOUT_SHARE = 0.9


def repeated_keys(
    readers: Sequence[RowReader], profile: Profile, workers: Workers
) -> dict[tuple[str, ...], pl.DataFrame]:
    """For each key that repeats, every usable row's hash of it and its code for it.

    The rows are read again for this, and only if the first pass saw a hash twice.
    """
    roles, found = readers[0].roles, {}
    if not (keys := [key for key, seen in profile.keys.items() if seen.may_repeat()]):
        return {}
    memory.check_repeated_keys(sum(profile.kept), ", ".join(keys[0]))
    frame = pl.concat(workers.map(_keys_of, readers, "Finding rows that share an id"))
    for key in keys:
        codes = _codes(frame.select(KEY + name for name in key))
        if codes.n_unique() < frame.height:
            found[key] = frame.select(hash_column(key)).with_columns(codes.alias(_UNIT))
            for name in roles.scores:
                _refuse_long_layout(codes, frame[LABEL], frame[score_column(name)], key, name)
    return found


def _keys_of(reader: RowReader) -> pl.DataFrame:
    roles, frame = reader.roles, replace(reader, identify=True).rows().frame
    return frame.select(
        pl.col(LABEL).cast(pl.String).hash(),
        *map(hash_column, roles.keys),
        *map(score_column, roles.scores),
    ).with_columns(as_key(frame[KEY + name], reader.spelling(name)) for name in roles.key_columns)


def _codes(key: pl.DataFrame) -> pl.Series:
    """Dense codes in the order that `dataset.group` would give. A row with no key has its own."""
    whole = [column.cast(pl.Int64, strict=False) for column in key]
    key = key.with_columns(x for x in whole if x.count() == key[x.name].count())
    values = pl.struct(pl.all()) if key.width > 1 else pl.first()
    is_complete = pl.all_horizontal(pl.all().is_not_null())
    return _filled(key.select(pl.when(is_complete).then(values).rank("dense") - 1).to_series())


def _filled(codes: pl.Series, unused: int | None = None) -> pl.Series:
    """Each null becomes a new code, from `unused` on; by default, after the highest."""
    start = codes.drop_nulls().n_unique() if unused is None else unused
    return codes.fill_null(codes.is_null().cum_sum() + start - 1).cast(pl.UInt32)


def _refuse_long_layout(
    codes: pl.Series, labels: pl.Series, scores: pl.Series, key: Sequence[str], column: str
) -> None:
    """Refuse a row for each item and class: one label, and unequal scores that sum to 1."""
    score = pl.col("score")
    is_long = (pl.col("label").n_unique() == 1) & (score.min() < score.max())
    is_long &= (score.sum() - 1).abs() <= SUM_TOLERANCE
    rows = pl.DataFrame({"code": codes, "label": labels, "score": scores})
    items = rows.filter(pl.col("code") < 10_000).group_by("code").agg(is_long)["label"]
    if len(items) > 2 and items.sum() >= _LONG_LAYOUT_SHARE * len(items):
        raise InputError.shareable(
            f"The table is in the long layout, with one row for each {', '.join(key)!r} and class: "
            f"an item's values of {column!r} sum to 1. Pivot it to one row for each item and a "
            "column for each class or, with two classes, keep the positive class's rows with "
            "`where`.",
            ("dataset", "id"),
        )


def with_units(dataset: Dataset, repeated: dict[tuple[str, ...], pl.DataFrame]) -> Dataset:
    """The dataset, with rows that are linked by any key or by a group in one group."""
    if not repeated:
        return dataset
    summary = dataset.summary
    known = [load().select(pl.col(f"^({LABEL}|{GROUP})$")) for load in dataset.partitions]
    rows = pl.concat(known).with_columns(each.to_series() for each in repeated.values())
    codes = [each[_UNIT] for each in repeated.values()]
    units = _connected([*rows.select(pl.col(f"^{GROUP}$")), *codes])
    found = [
        RepeatedKey(", ".join(key), len(each), each.n_unique())
        for key, each in zip(repeated, codes, strict=True)
    ]
    dataset = replace(dataset, repeated_keys=found)
    if GROUP in rows and units.n_unique() == rows[GROUP].n_unique():
        return dataset

    # Streaming deals codes 0, 1, … to buckets, so those with labels come first, as groups do.
    is_spare = ~units.is_in(units.filter(rows[LABEL].is_not_null()).implode())
    units = (is_spare.cast(pl.Int64) * len(units) + units).rank("dense") - 1
    ends = np.cumsum([each.height for each in known])
    partitions = [
        partial(_regrouped, load, units.slice(end - each.height, each.height))
        for load, each, end in zip(dataset.partitions, known, ends, strict=True)
    ]
    left_out = dataset.left_out
    if (sample := left_out.unlabelled) is not None:
        sample = sample.with_columns(_units_of(sample, rows.drop(LABEL), units).alias(GROUP))
    names = [*filter(None, [summary.group]), *(each.name for each in found)]
    labelled = units.filter(rows[LABEL].is_not_null()) if summary.rows else units
    update = {"group": " or ".join(names), "groups": labelled.n_unique()}
    return replace(
        dataset,
        summary=summary.model_copy(update=update),
        partitions=dataset.materialised(partitions),
        left_out=replace(left_out, unlabelled=sample),
    )


def _regrouped(load: Partition, codes: pl.Series) -> pl.DataFrame:
    return load().with_columns(codes.alias(GROUP))


def _connected(codes: Sequence[pl.Series]) -> pl.Series:
    """One code for rows that share any of these codes, directly or through other rows."""
    if len(codes) == 1:
        return codes[0]
    from scipy.sparse import coo_array, csgraph

    first, *rest = (each.to_numpy().astype(np.int64) for each in codes)
    step = max(each.max() for each in (first, *rest)) + 1
    others = np.concatenate([each + step * place for place, each in enumerate(rest, start=1)])
    edges = np.ones(len(others), bool), (np.tile(first, len(rest)), others)
    graph = coo_array(edges, shape=(step * len(codes),) * 2)
    component = csgraph.connected_components(graph, directed=False)[1]
    return pl.Series(component[first]).rank("dense") - 1


def _units_of(sample: pl.DataFrame, rows: pl.DataFrame, units: pl.Series) -> pl.Series:
    """For dropped rows: the unit of a usable row that shares a key, or else a new one."""
    matches = []
    for key in rows:
        pairs = pl.DataFrame({"key": key, "unit": units}).drop_nulls().unique("key", keep="first")
        matches.append(sample[key.name].replace_strict(*pairs, default=None))
    taken = units.n_unique()
    shared = sample[rows.columns[0]].rank("dense") + taken - 1
    return _filled(pl.select(pl.coalesce(*matches, shared)).to_series(), taken + sample.height)
