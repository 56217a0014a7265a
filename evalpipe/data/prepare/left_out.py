"""What the verdict needs of the dropped rows: a sample of the unlabelled, sums of the unscored."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from evalpipe.config.schema import Config
from evalpipe.data.parsing.distinct import recode
from evalpipe.data.parsing.spelling import BadValue, Spelling, as_key
from evalpipe.data.prepare.classes.labels import Classes
from evalpipe.data.prepare.cleaning import Cleaner
from evalpipe.data.prepare.features import typed_feature
from evalpipe.data.prepare.keys import hash_column
from evalpipe.data.prepare.profile import TYPICAL_WEIGHT, Passes, Profile
from evalpipe.data.prepare.rows import RowReader, UsableRows, shared_spelling
from evalpipe.data.prepare.slicing import Division
from evalpipe.data.readers.columns import stacked
from evalpipe.data.tables import GROUP, LABEL, ROW, WEIGHT, LeftOut, labelled
from evalpipe.results.figures import Unpredicted

SAMPLED_ROWS, SAMPLED_WITH_FEATURES = 200_000, 50_000
_WEIGHT_SLACK = 1.5  # how far sampling weights may miss the number of rows, as a factor
_GROUP_KEY = "__group key"


@dataclass(frozen=True)
class _LeftOutPass:
    cleaner: Cleaner
    classes: Classes
    share: float  # of the unlabelled rows to keep
    typical_weight: float
    divisions: Sequence[Division]
    seed: int

    def __call__(self, reader: RowReader, rows: UsableRows) -> tuple[pl.DataFrame, ...]:
        sums = self._sums(reader, rows.unpredicted)
        return self._sample(reader, rows), sums, self._levels(reader, rows)

    def _levels(self, reader: RowReader, rows: UsableRows) -> pl.DataFrame:
        """The rows with no label and with one, and their weight, by combination of levels."""
        parts = []
        for has_label, frame in enumerate([rows.unlabelled, labelled(rows.frame)]):
            levels = [x.level_if_any(frame, reader).alias(x.column) for x in self.divisions]
            levels.append(pl.repeat(bool(has_label), frame.height, eager=True).alias(LABEL))
            weight = pl.sum(WEIGHT) if WEIGHT in frame else pl.lit(0.0).alias(WEIGHT)
            keyed = frame.with_columns(levels).group_by(each.name for each in levels)
            parts.append(keyed.agg(pl.len(), weight))
        return pl.concat(parts, how="vertical_relaxed")

    def _sample(self, reader: RowReader, rows: UsableRows) -> pl.DataFrame:
        frame = rows.unlabelled
        random = np.random.default_rng([self.seed, rows.read, frame.height])
        frame = frame.filter(random.random(frame.height) < self.share)
        cleaner = replace(self.cleaner, divisions=(), periods=None)
        sample = cleaner.clean(reader, replace(rows, frame=frame), 0)
        sample = sample.with_columns(frame[hash_column(key)] for key in reader.roles.keys)
        if reader.roles.group:
            sample = sample.with_columns(as_key(frame[GROUP], Spelling()).alias(_GROUP_KEY))
        return sample

    def _sums(self, reader: RowReader, frame: pl.DataFrame) -> pl.DataFrame:
        """Rows and weight for each class and combination of levels."""
        weight = pl.col(WEIGHT).fill_null(self.typical_weight) if WEIGHT in frame else pl.lit(1.0)
        weight /= self.cleaner.picks.response_rate
        unknown = len(self.classes.names)  # tags have no one class
        keys = [recode(frame[LABEL], (lambda _: unknown) if reader.roles.tags else self._code)]
        keys += [each.level_if_any(frame, reader).alias(each.column) for each in self.divisions]
        placed = frame.with_columns(*keys, weight.alias(WEIGHT))
        return placed.group_by(key.name for key in keys).agg(pl.len(), pl.sum(WEIGHT))

    def _code(self, spelled: str) -> int:
        names = self.classes.names
        label = self.classes.find(spelled)
        return self.classes.codes.get(spelled, names.index(label) if label else len(names))


def find_left_out(
    config: Config, passes: Passes, profile: Profile, cleaner: Cleaner, classes: Classes
) -> LeftOut:
    """Sample the unlabelled rows and sum the unscored ones, in one more pass if there are any."""
    sums_wanted = profile.unpredicted and (config.gates or len(config.models) > 1)
    if not (profile.unlabelled or sums_wanted):
        return LeftOut()
    most = SAMPLED_WITH_FEATURES if passes.readers[0].roles.features else SAMPLED_ROWS
    share = min(most / max(profile.unlabelled, 1), 1)
    gated = [d for d in cleaner.divisions if any(gate.slice == d.name for gate in config.gates)]
    typical = profile.ranges.get(TYPICAL_WEIGHT, (1, 1))[1]
    gather = _LeftOutPass(cleaner, classes, share, typical, gated, config.seed)
    samples, sums, levels = zip(*passes.map(gather, "Looking at the dropped rows"), strict=True)
    if ROW in samples[0]:
        pairs = zip(samples, profile.starts, strict=True)
        samples = tuple(each.with_columns(pl.col(ROW) + start) for each, start in pairs)
    sample = stacked(list(samples))
    if _GROUP_KEY in sample:
        unknown = pl.col(_GROUP_KEY).rank("dense") + len(cleaner.groups) - 1
        sample = sample.with_columns(pl.col(GROUP).fill_null(unknown)).drop(_GROUP_KEY)
    records = _unpredicted(pl.concat(sums), gated, len(classes.names)) if sums_wanted else ()
    counts = pl.concat(levels)
    stands_for = float(counts.filter(LABEL)[WEIGHT].sum()) / float(counts["len"].sum())
    return LeftOut(
        sample if sample.height else None,
        share,
        unpredicted=list(records),
        is_weighted_sample=profile.picks.holds_pool
        or (1 / _WEIGHT_SLACK < stands_for < _WEIGHT_SLACK and profile.unlabelled > 0),
        by_level={x.name: _by_level(counts, x) for x in gated if profile.unlabelled},
    )


def _by_level(counts: pl.DataFrame, division: Division) -> dict[str | None, tuple[int, int]]:
    rows, names = pl.col("len"), division.slicing.levels
    sums = counts.group_by(division.column).agg(
        without=rows.filter(~pl.col(LABEL)).sum(), labelled=rows.filter(LABEL).sum()
    )
    return {
        None if code is None else names[code]: (without, has_label)
        for code, without, has_label in sums.sort(division.column).rows()
    }


def _unpredicted(
    sums: pl.DataFrame, divisions: Sequence[Division], classes: int
) -> Iterator[Unpredicted]:
    def record(part: pl.DataFrame, slice: str | None, level: str | None) -> Unpredicted:
        rows, weight = (np.bincount(part[LABEL], part[x], classes + 1) for x in ("len", WEIGHT))
        return Unpredicted(slice=slice, level=level, rows=rows.tolist(), weight=weight.tolist())

    sums = sums.sort(sums.columns)
    yield record(sums, None, None)
    for division in divisions:
        levels = division.slicing.levels
        for (code,), part in sums.partition_by(division.column, as_dict=True).items():
            yield record(part, division.name, None if code is None else levels[code])


def with_typed_features(
    left_out: LeftOut,
    frames: Sequence[pl.DataFrame],
    typed: pl.DataFrame,
    readers: Sequence[RowReader],
) -> LeftOut:
    """The sample's features, read as the usable rows' were. Its values never change those."""
    if (sample := left_out.unlabelled) is None:
        return left_out
    columns = []
    for like in typed:
        written = stacked([each.select(like.name) for each in (*frames, sample)]).to_series()
        try:
            values = typed_feature(
                written,
                shared_spelling(readers, like.name),
                [],
                categorical=like.dtype == pl.String,
            )
        except BadValue:
            values = written
        if values.dtype != like.dtype and not all(x.dtype.is_numeric() for x in (values, like)):
            why = f"In the rows with no label, {like.name!r} holds values of another kind."
            return replace(left_out, unlabelled=None, why_unscored=why)
        columns.append(values.tail(sample.height))
    return replace(left_out, unlabelled=sample.with_columns(columns))
