"""Refuses stray values among probabilities, which would otherwise turn them all into ranks."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from evalpipe.config.schema import Config
from evalpipe.data.parsing.spelling import BadValue
from evalpipe.data.prepare.profile import Profile, is_outside, sums_far_from_one
from evalpipe.data.prepare.rows import RowReader, refusal
from evalpipe.data.prepare.usable import score_column
from evalpipe.data.row_set import RowSet
from evalpipe.data.tables import ROW
from evalpipe.metrics import Catalogue

_STRAY_SHARE = 0.01
_FEWEST_ROWS = 10
_FAR_OUTSIDE = 10
_CURE = (
    "Correct it or, if it means that the score is missing, add it to read.null_values. If the "
    "scores are only ranks, set probability: false."
)


def refuse_stray_scores(
    rows: RowSet, profile: Profile, readers: Sequence[RowReader], classes: int
) -> None:
    """Name the first row that keeps a model's scores from being probabilities, if few do.

    Few is one row or 1% of them, or under half if all hold one value. An honest measurement may
    pass 1 now and then, so unless the config relies on probabilities, a stray must also look like
    a marker or another unit: it is a whole number, or beyond ±10.
    """
    for name, model in rows.models.items():
        total = profile.outputs_of(name)
        few = max(_STRAY_SHARE * total, 1)
        if not (model.scores and model.may_give_probabilities) or total < _FEWEST_ROWS:
            continue
        columns, own = model.score_columns, readers[0].file_readers.get(name, readers)
        written = dict(zip(columns, rows.config.models[name].score_columns, strict=True))
        outside = {x: profile.outside[x] for x in columns if profile.outside[x].counts}
        are_strays = all(
            each.counts.total() <= (total / 2 if len(each.counts) == 1 else few)
            and not each.overflowed
            for each in outside.values()
        )
        values = [float(value) for each in outside.values() for value in each.counts]
        is_wild = any(value.is_integer() or abs(value) > _FAR_OUTSIDE for value in values)
        are_strays &= is_wild or bool(model.probability) or _relies_on_probabilities(rows.config)
        if outside and are_strays and profile.fractional.intersection(columns):
            column = written[next(iter(outside))]
            complaint = f"but the other scores are probabilities, from 0 to 1. {_CURE}"
            _refuse_first(own, column, is_outside(pl.col(score_column(column))), complaint)
        is_whole = len(columns) == classes and not readers[0].roles.tags
        if is_whole and not outside and 0 < profile.far_from_one[name] <= few:
            complaint = f"so this row's scores do not sum to 1, as the other rows' do. {_CURE}"
            names = [written[each] for each in columns]
            _refuse_first(own, names[0], sums_far_from_one(names), complaint)


def _relies_on_probabilities(config: Config) -> bool:
    """Whether it names a metric of probabilities, or fails the run if they are miscalibrated."""
    catalogue = Catalogue()
    named = filter(None, map(catalogue.resolve, config.named_metrics))
    is_named = any(catalogue[id].kind == "probability" for id in named)
    return is_named or not {"miscalibrated", "warning", "info"}.isdisjoint(config.fail_on)


def _refuse_first(
    readers: Sequence[RowReader], column: str, is_stray: pl.Expr, complaint: str
) -> None:
    for reader in readers:
        frame = replace(reader, identify=True).rows().frame
        if (wrong := frame.select(is_stray.fill_null(False)).to_series()).any():
            bad = BadValue(frame[score_column(column)].alias(column), wrong, complaint)
            row = frame[ROW][bad.index]
            raise refusal(reader.piece.locate(row), bad, reader.piece.row_number(row))
