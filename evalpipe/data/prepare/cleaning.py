"""From a piece's usable rows to the columns of a Dataset, the same in memory and streamed."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from evalpipe.data.model_files.items import item_column
from evalpipe.data.parsing.distinct import recode
from evalpipe.data.parsing.spelling import Spelling, as_key
from evalpipe.data.prepare.classes.labellers import Codes
from evalpipe.data.prepare.classes.outputs import Outputs
from evalpipe.data.prepare.pool import Picks
from evalpipe.data.prepare.profile import Profile
from evalpipe.data.prepare.rows import RowReader, UsableRows
from evalpipe.data.prepare.slicing import Division, period_codes
from evalpipe.data.readers import pieces
from evalpipe.data.readers.columns import stacked
from evalpipe.data.tables import (
    GROUP,
    INCLUSION,
    IS_TEST,
    KEY,
    ROW,
    TIME,
    WEIGHT,
    Slicing,
    watched_column,
)


@dataclass(frozen=True)
class Cleaner:
    """What the whole table decided, to be applied to any piece of it."""

    labels: dict[str, int]
    outputs: Outputs
    divisions: Sequence[Division]
    periods: Slicing | None
    groups: pl.Series  # a group's code is its position
    test_marks: frozenset[str]
    picks: Picks
    labellers: Codes

    def clean(self, reader: RowReader, rows: UsableRows, start: int) -> pl.DataFrame:
        """The piece's rows, coded. `start` is the number of rows in the pieces before it."""
        frame, roles = rows.frame, reader.roles
        columns = self.outputs.truth(frame, self.labels)
        columns += [recode(frame[name], codes.get) for name, codes in self.labellers.items()]
        if ROW in frame.columns:
            columns.append(frame[ROW].cast(pl.Int64) + start)
        if roles.inclusion:
            # The labelled rows stand in for those that came back blank.
            rate = pl.when(pl.col(INCLUSION).is_not_null()).then(self.picks.response_rate)
            frame = frame.with_columns(pl.col(WEIGHT) / rate.otherwise(1), pl.col(INCLUSION) * rate)
            columns += [frame[INCLUSION]] if self.picks.holds_pool else []
        columns += [c for c in frame if c.name in (WEIGHT, TIME) or c.name.startswith(KEY)]
        if roles.group:
            columns.append(self._group_codes(frame[GROUP]))
        if roles.split:
            marked = recode(frame[IS_TEST], lambda mark: int(mark in self.test_marks))
            columns.append(marked.cast(pl.Boolean).fill_null(False))
        elif reader.is_test is not None:
            columns.append(frame[IS_TEST])
        columns += self.outputs.columns(frame)
        columns += [frame[item_column(file.model)] for file in reader.files if file.has_repeats]
        columns += [division.code(frame, reader) for division in self.divisions]
        columns += [frame[watched_column(name)] for name in roles.looked_at]
        if self.periods:
            columns.append(period_codes(frame[TIME], self.periods))
        return pl.DataFrame(columns + [frame[name] for name in roles.carried])

    def _group_codes(self, values: pl.Series) -> pl.Series:
        distinct = values.unique()
        every = pl.int_range(len(self.groups), dtype=pl.UInt32, eager=True)
        codes = as_key(distinct, Spelling()).replace_strict(self.groups, every, default=None)
        return values.replace_strict(distinct, codes, default=None, return_dtype=pl.UInt32)


@dataclass(frozen=True)
class Streamed:
    """A partition that is read from its files on every call."""

    cleaner: Cleaner
    readers: Sequence[tuple[RowReader, int]]  # each with its start
    rows: int

    def __call__(self) -> pl.DataFrame:
        frames = [self.cleaner.clean(each, each.rows(), start) for each, start in self.readers]
        frame = stacked(frames)
        if frame.height != self.rows:
            raise pieces.changed_meanwhile(self.readers[0][0].piece.origin)
        return frame


def streamed(cleaner: Cleaner, readers: Sequence[RowReader], profile: Profile) -> list[Streamed]:
    """Runs of neighbouring pieces, so that many small files do not make as many partitions."""
    partitions: list[Streamed] = []
    for reader, start, rows in zip(readers, profile.starts, profile.kept, strict=True):
        if not rows:
            continue
        if partitions and partitions[-1].rows + rows <= pieces.PIECE_ROWS:
            last = partitions.pop()
            partitions.append(Streamed(cleaner, [*last.readers, (reader, start)], last.rows + rows))
        else:
            partitions.append(Streamed(cleaner, [(reader, start)], rows))
    return partitions


def ordered_groups(profile: Profile) -> pl.Series:
    """Groups in scikit-learn's order, then those that only unlabelled rows have."""
    groups = profile.groups.sort()
    if not (as_numbers := groups.cast(pl.Float64, strict=False)).has_nulls():
        groups = pl.select(pl.lit(groups).sort_by(as_numbers, maintain_order=True)).to_series()
    others = profile.unlabelled_groups
    return pl.concat([groups, others.filter(~others.is_in(groups.implode())).sort()])
