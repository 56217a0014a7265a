"""Refuses stray values among probabilities, which would otherwise turn them all into ranks."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from evalpipe.config.models import ModelConfig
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
    """Name the first row that keeps a model's scores from being probabilities, if few do."""
    whole = None if readers[0].roles.tags else classes
    for name, model in rows.models.items():
        if found := stray_scores(rows.config, name, model, profile, whole):
            written = dict(
                zip(model.score_columns, rows.config.models[name].score_columns, strict=True)
            )
            columns, own = (
                [written[x] for x in found[0]],
                readers[0].file_readers.get(name, readers),
            )
            _refuse_first(own, columns[0], is_stray(columns), f"{found[1]} {_CURE}")


def stray_scores(
    config: Config, name: str, model: ModelConfig, profile: Profile, classes: int | None
) -> tuple[list[str], str] | None:
    """The column with a few values that are no probability, or all that share a wrong sum, and why.

    Few is one row or 1% of them, or under half if all hold one value. An honest measurement may
    pass 1 now and then, so unless the config relies on probabilities, a stray must also look like
    a marker or another unit: it is a whole number, or beyond ±10. `classes` is the number of scores
    that should sum to 1.
    """
    total, columns = profile.outputs_of(name), model.score_columns
    few = max(_STRAY_SHARE * total, 1)
    if not (model.scores and model.may_give_probabilities) or total < _FEWEST_ROWS:
        return None
    outside = {x: profile.outside[x] for x in columns if profile.outside[x].counts}
    are_strays = all(
        each.counts.total() <= (total / 2 if len(each.counts) == 1 else few) and not each.overflowed
        for each in outside.values()
    )
    values = [float(value) for each in outside.values() for value in each.counts]
    is_wild = any(value.is_integer() or abs(value) > _FAR_OUTSIDE for value in values)
    are_strays &= is_wild or bool(model.probability) or _relies_on_probabilities(config)
    if outside and are_strays and profile.fractional.intersection(columns):
        return [*outside][:1], "but the other scores are probabilities, from 0 to 1."
    if len(columns) == classes and not outside and 0 < profile.far_from_one[name] <= few:
        return columns, "so this row's scores do not sum to 1, as the other rows' do."
    return None


def is_stray(columns: Sequence[str]) -> pl.Expr:
    """Whether a row is one of those that `stray_scores` found in these columns."""
    if columns[1:]:
        return sums_far_from_one(columns)
    return is_outside(pl.col(score_column(columns[0])))


def _relies_on_probabilities(config: Config) -> bool:
    """Whether it names a metric of probabilities, or fails the run if they are miscalibrated."""
    catalogue = Catalogue()
    named = filter(None, map(catalogue.resolve, config.named_metrics))
    is_named = any(catalogue[id].kind == "probability" for id in named)
    return is_named or not {"miscalibrated", "warning", "info"}.isdisjoint(config.fail_on)


def _refuse_first(
    readers: Sequence[RowReader], column: str, is_wrong: pl.Expr, complaint: str
) -> None:
    for reader in readers:
        frame = replace(reader, identify=True).rows().frame
        if (wrong := frame.select(is_wrong.fill_null(False)).to_series()).any():
            bad = BadValue(frame[score_column(column)].alias(column), wrong, complaint)
            row = frame[ROW][bad.index]
            raise refusal(reader.piece.locate(row), bad, reader.piece.row_number(row))
