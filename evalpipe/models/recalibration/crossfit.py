"""Recalibrating scores on the rows that are evaluated, so that no row is judged by its own label.

One pass counts the rows and places bin edges, and one sums them by fold and bin. Every map is
fitted from those sums, so the rows may stream.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
import polars as pl

from evalpipe.config.schema import Config
from evalpipe.data.tables import (
    LABEL,
    ROW,
    Held,
    Partition,
    Predictions,
    Shuffled,
    labelled,
    tag_column,
    weights_of,
)
from evalpipe.errors import InputError
from evalpipe.metrics.arrays import Floats, Integers, Mask, rounding_margin, total_by
from evalpipe.models.recalibration.folds import UNLABELLED, Folds, PartitionRows, count, unit_column
from evalpipe.models.recalibration.maps import ScoreSums, apply_map, fit_map, map_input
from evalpipe.results.calibration import Recalibration
from evalpipe.results.document import Candidate
from evalpipe.tasks import Task
from evalpipe.workers import Workers

_EDGES, _FEWEST_EDGES = 16_384, 256  # for each outcome, shared among a model's score columns
_RAW = "raw"  # stands in the place of a resampling, to name the scores as they were

_Maps = Mapping[int, Sequence[Recalibration]]  # by cell: a map for each score column


def recalibrated(
    config: Config, rows: Predictions, workers: Workers, given: Sequence[Recalibration] = ()
) -> Predictions:
    """The rows with the scores of each `calibrate` model, unless it is trained here, replaced.

    Maps that other rows have `given` are applied as they are. Otherwise they are cross-fitted.
    """
    for who in rows.candidates:
        if who.kind == "trained" or not config.models[who.model].calibrate:
            continue
        if who.output == "label":
            raise _refusal(who, "The model gives labels, and there is no score to recalibrate.")
        if own := [each for each in given if each.model == who.model]:
            rows = _applied(rows, _Mapper(who, rows.dataset.task, {UNLABELLED: own}))
        elif rows.dataset.summary.rows:
            rows = _applied(rows, _cross_fitted(config, rows, who, workers))
        else:
            raise _refusal(who, "No row has a label to fit the map on. Add labelled `samples`.")
    return rows


def _refusal(who: Candidate, why: str) -> InputError:
    return InputError.shareable(f"{why} Or remove `calibrate`.", ("models", who.model, "calibrate"))


@dataclass(frozen=True)
class _Mapper:
    """Gives each row the map of its cell. Without folds, all get the map to deploy."""

    who: Candidate
    task: Task
    maps: _Maps
    folds: Folds | None = None

    @property
    def raw(self) -> Candidate:
        """The candidate under whose name the scores from before the map are kept."""
        return self.who.model_copy(update={"resampling": _RAW})

    def cells(self, frame: pl.DataFrame, part: int | None) -> Integers:
        """The key of each row's map."""
        if self.folds is None or part is None:
            return np.full(len(frame), UNLABELLED)
        return self.folds.cells(frame, part)

    def probabilities(self, scores: Sequence[pl.Series], cells: Integers) -> list[pl.Series]:
        """The scores, each through the map of its row's cell."""
        values = np.array([each.cast(float).to_numpy() for each in scores])
        for cell in np.unique(cells):
            own = np.flatnonzero(cells == cell)
            values[:, own] = list(map(apply_map, self.maps[cell], values[:, own]))
        if self.maps[UNLABELLED][0].normalised:
            values = values.clip(np.finfo(float).tiny)
            values /= values.sum(axis=0)
        return [
            pl.Series(x.name, new, nan_to_null=True) for x, new in zip(scores, values, strict=True)
        ]

    def __call__(self, load: Partition, part: int | None) -> pl.DataFrame:
        frame = load()
        names, kept = (self.task.score_columns(x.who).values() for x in (self.who, self.raw))
        scores = [frame[name] for name in names]
        mapped = self.probabilities(scores, self.cells(frame, part))
        return frame.with_columns(*map(pl.Series.alias, scores, kept), *mapped)

    def of_shuffled(self, shuffled: Shuffled, partitions: Sequence[Partition]) -> Shuffled:
        """The shuffled outputs, each through the same map as its unshuffled row."""
        known = pl.concat(
            frame.select(ROW, cell=self.cells(frame, part))
            for part, load in enumerate(partitions)
            for frame in [load()]
        ).unique(ROW, keep="first")
        cells = shuffled.rows.replace_strict(known[ROW], known["cell"], default=UNLABELLED)
        outputs = [self.probabilities(each, cells.to_numpy()) for each in shuffled.outputs]
        return replace(shuffled, outputs=outputs)


def _applied(rows: Predictions, mapper: _Mapper) -> Predictions:
    who, maps = mapper.who, mapper.maps[UNLABELLED]
    changes = {
        "description": f"{who.description}, recalibrated ({maps[0].method})",
        "output": "probability",
        "higher": "positive",
        "looks_like_labels": False,
        "own_cutoffs": [],
    }
    partitions = [partial(mapper, x, at) for at, x in enumerate(rows.partitions)]
    shuffled = dict(rows.shuffled)
    if who.who in shuffled:
        shuffled[who.who] = mapper.of_shuffled(shuffled[who.who], rows.partitions)
    return replace(
        rows,
        partitions=rows.dataset.materialised(partitions),
        candidates=[who.model_copy(update=changes) if x is who else x for x in rows.candidates],
        unlabelled=None if rows.unlabelled is None else mapper(Held(rows.unlabelled), None),
        shuffled=shuffled,
        recalibrations=[*rows.recalibrations, *maps],
        raw=[*rows.raw, mapper.raw],
    )


def _cross_fitted(config: Config, rows: Predictions, who: Candidate, workers: Workers) -> _Mapper:
    task, summary, unit = rows.dataset.task, rows.dataset.summary, unit_column(rows)
    columns, method = task.score_columns(who.who), config.models[who.model].calibrate
    workers = workers if rows.dataset.streaming else Workers()
    most, sizes = max(_EDGES // len(columns), _FEWEST_EDGES), summary.class_counts
    strides = {k: [max(1, n // most) for n in (summary.rows - sizes[k], sizes[k])] for k in columns}
    surveying = partial(_survey, columns, strides, unit)
    counts, samples, has_tags = zip(
        *workers.map(surveying, rows.partitions, "Counting"), strict=True
    )
    folds = Folds.of(counts, unit, config.seed)
    edges = [np.unique(np.concatenate(each)) for each in zip(*samples, strict=True)]
    clip = None
    if method == "sigmoid" and who.output == "probability":
        clip = float(f"1e{np.floor(np.log10(rounding_margin(np.concatenate(edges)))):.0f}")
    unfitted = [
        Recalibration(
            **who.who._asdict(),
            class_=task.classes[k] if len(columns) > 1 else None,
            method=method,
            cross_fitted_by=folds.method,
            clip=clip,
            normalised=len(columns) > 1 and not any(has_tags),
        )
        for k in columns
    ]
    sums = [np.zeros((3, folds.count, len(own), 2)) for own in edges]
    summing = partial(_sum, columns, edges, unfitted, folds)
    for part in workers.map(summing, list(enumerate(rows.partitions)), "Recalibrating"):
        for total, (places, added) in zip(sums, part, strict=True):
            total.reshape(3, -1)[:, places] += added

    @cache
    def fitted(training: tuple[bool, ...]) -> list[Recalibration]:
        own = [ScoreSums(*each[:, list(training)].sum(axis=1)) for each in sums]
        sides = own[0].weight.sum(axis=0)
        if not (sides.any() if own[1:] else sides.all()):
            spread = "groups" if "groups" in folds.method else "rows"
            raise _refusal(
                who,
                f"Each map is fitted without the {spread} that it scores, and too few are left: it "
                f"needs both classes. Add labelled {spread}.",
            )
        return [
            fit_map(*x, increasing=who.higher == "positive")
            for x in zip(unfitted, own, strict=True)
        ]

    held = np.flatnonzero(sums[0][0].any(axis=(1, 2))).tolist()
    maps = {cell: fitted(tuple(folds.training(cell))) for cell in held}
    return _Mapper(who, task, maps | {UNLABELLED: fitted((True,) * folds.count)}, folds)


def _outcomes(
    frame: pl.DataFrame, columns: Mapping[int, str]
) -> Iterator[tuple[int, Floats, Mask]]:
    """Each scored class, with its scores and whether each row has it."""
    for k, name in columns.items():
        has_it = frame[tag_column(k)] if tag_column(k) in frame else frame[LABEL] == k
        yield k, frame[name].cast(float).to_numpy(), has_it.to_numpy()


def _survey(
    columns: Mapping[int, str],
    strides: Mapping[int, Sequence[int]],
    unit: str | None,
    load: Partition,
) -> tuple[PartitionRows, list[Floats], bool]:
    """The counts, quantiles of each outcome's scores with the extremes, and whether it has tags."""
    frame, samples = labelled(load()), []
    for k, scores, has_it in _outcomes(frame, columns):
        sides = [np.sort(scores[has_it == side]) for side in (False, True)]
        thinned = (np.r_[x[::step], x[-1:]] for x, step in zip(sides, strides[k], strict=True))
        samples.append(np.concatenate(list(thinned)))
    return count(frame, unit), samples, tag_column(0) in frame


def _sum(
    columns: Mapping[int, str],
    edges: Sequence[Floats],
    unfitted: Sequence[Recalibration],
    folds: Folds,
    part: tuple[int, Partition],
) -> list[tuple[Integers, Floats]]:
    """For each column: the places in [cell, bin, outcome] that hold rows, and their `ScoreSums`."""
    frame, found = labelled(part[1]()), []
    cells, weight = folds.cells(frame, part[0]), weights_of(frame)
    for (_, scores, has_it), own, each in zip(
        _outcomes(frame, columns), edges, unfitted, strict=True
    ):
        place = (cells * len(own) + np.searchsorted(own, scores)) * 2 + has_it
        places, at = np.unique(place, return_inverse=True)
        added = weight, weight * map_input(each, scores), weight**2
        found.append((places, np.array([total_by(at, x, len(places)) for x in added])))
    return found
