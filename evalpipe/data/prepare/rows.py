"""From one piece to its usable rows: joined, selected, parsed, and counted where left out."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime

import polars as pl

from evalpipe.data.for_each import OneLevel
from evalpipe.data.model_files.items import ModelFile, item_column
from evalpipe.data.model_files.matching import Matches
from evalpipe.data.parsing.dates import instants, try_dates, wall_clock
from evalpipe.data.parsing.dtypes import is_plain
from evalpipe.data.parsing.inference import typed
from evalpipe.data.parsing.spelling import Ambiguous, BadValue, Spelling, as_codes, fold, text
from evalpipe.data.parsing.tags import from_marks, tag_lists
from evalpipe.data.parsing.votes import majority
from evalpipe.data.prepare.cells import finite_numbers, missing_markers, parse_columns, with_nulls
from evalpipe.data.prepare.joining import MATCHED, JoinedColumns
from evalpipe.data.prepare.keys import hashed
from evalpipe.data.prepare.pool import with_inclusion
from evalpipe.data.prepare.roles import ColumnRoles
from evalpipe.data.prepare.selection import condition_columns, meets
from evalpipe.data.prepare.usable import TAGS, TIED, check_plain, divide_rows, slice_column
from evalpipe.data.readers.columns import read_piece
from evalpipe.data.readers.fingerprint import frame_digest
from evalpipe.data.readers.pieces import Piece, Wanted
from evalpipe.data.tables import (
    IS_TEST,
    KEY,
    LABEL,
    ROW,
    TIME,
    WEIGHT,
    labelled,
)
from evalpipe.data.windows import Span
from evalpipe.errors import BadCell, InputError, KeyPath, at_key

_LABELS_REMEMBERED = 10
_SIDES = ("outside", "inside")  # of a slice's condition


class AmbiguousFormat(InputError):
    """A piece's dates or numbers read two ways. The whole table may show which is meant."""


@dataclass(frozen=True)
class Conventions:
    """What the whole table shows of how it writes dates and numbers."""

    day_first: bool | None = None
    likely_comma: Mapping[str, bool | None] = field(default_factory=dict)  # by column
    seen_comma: bool = False


def refusal(where: str, bad: BadValue, row: int | None = None) -> InputError:
    """The error for a value that cannot be read. `row` is its number in a frame in memory."""
    cell = BadCell(row, bad.column, bad.complaint) if row else None
    kind = AmbiguousFormat if isinstance(bad, Ambiguous) else InputError
    return kind([replace(bad.problem(where), cell=cell)])


@dataclass(frozen=True)
class UsableRows:
    """Numbers and times are parsed; labels, groups, slices and features are as the file has them.

    ROW, the position in the piece, is there only beside features, under repeats, or to identify
    the rows. Of an item's runs, the frame holds the first.
    """

    frame: pl.DataFrame
    read: int
    excluded: Counter[str]
    dropped: Counter[str]  # each row under the first cause that applies
    matched: int
    labels_read: set[str]  # a few, from before any row was left out
    markers: set[tuple[str, str]]  # label and slice columns, and text in them read as missing
    arrivals: Counter[datetime]  # under a window, for `Arrivals`
    unlabelled: pl.DataFrame  # those of the dropped rows that lack only a label, or a weight too
    unpredicted: pl.DataFrame  # those that have a label, and lack a score or prediction
    matches: dict[str, Matches]  # by model, of those with a file of their own


@dataclass(frozen=True)
class RowReader:
    """Reads one piece of a row set. It pickles, so any worker can."""

    piece: Piece
    roles: ColumnRoles
    where: str | None
    conventions: Conventions
    lookup: JoinedColumns | None = None
    unmatched: str | None = None  # the label of rows that the join does not match
    is_test: bool | None = None  # under the `file` split
    identify: bool = False  # keep ROW, and the columns to export
    start: int = 0  # for a join by position: the rows before this piece
    span: Span | None = None
    only: OneLevel | None = None
    zone: str | None = None
    files: Sequence[ModelFile] = ()  # the models' own
    file_readers: Mapping[str, Sequence["RowReader"]] = field(default_factory=dict)  # for errors

    def rows(self) -> UsableRows:
        """The piece's usable rows, with counts of those that were excluded or dropped."""
        roles = self.roles
        frame, whole = self._own_rows()
        read, matched = whole.height, int(whole[MATCHED].sum()) if self.lookup else 0
        excluded = Counter({"for_each": read - frame.height} if frame.height < read else {})
        markers = {
            (name, marker)
            for name in (roles.target, *roles.predictions, *roles.slices, roles.level)
            if name and name not in roles.tagged
            for marker in missing_markers(frame[name], self.spelling(name)).cast(str)
            if marker.strip().replace("/", "").isalpha() and marker.lower() != "nan"
        }
        frame = self._labelled(frame)
        labels = frame[LABEL]
        frame, arrivals = self._timed(self._selected(frame, excluded), excluded)
        parsed = self._parsed(frame)
        if roles.weight:
            parsed = _without(parsed, parsed[WEIGHT] == 0, excluded, "weight")
        dropped: Counter[str] = Counter()
        required = self.lookup if self.unmatched is None else None
        looked_up = {cause: name for file in self.files for cause, name in file.needed.items()}
        parts = divide_rows(parsed, dropped, roles, required, looked_up)
        matches = {file.model: Matches.of(file, whole, labelled(parsed)) for file in self.files}

        seen = (labels if excluded or dropped else labels.clear()).drop_nulls().unique().sort()
        keeps_row = roles.features or self.identify or any(x.has_repeats for x in self.files)
        spent = [MATCHED, TIED] if keeps_row else [MATCHED, TIED, ROW]
        usable, unlabelled, unpredicted = (part.drop(spent, strict=False) for part in parts)
        return UsableRows(
            usable,
            read,
            excluded,
            dropped,
            matched,
            set(seen.head(_LABELS_REMEMBERED).cast(str)),
            markers,
            arrivals,
            unlabelled,
            unpredicted,
            matches,
        )

    def _labelled(self, frame: pl.DataFrame) -> pl.DataFrame:
        """The rows with LABEL, and with TAGS or TIED where there are tags or raters."""
        roles = self.roles
        if not roles.target:
            unknown = {LABEL: pl.String(), TAGS: pl.List(pl.String)}
            return frame.with_columns(pl.DataFrame(schema=unknown).clear(frame.height))
        if roles.tags:
            frame = frame.with_columns(self._tags(frame).alias(TAGS))
            return frame.with_columns(pl.when(pl.col(TAGS).is_not_null()).then(0).alias(LABEL))
        labels, *tied = self._labels(frame)
        if self.unmatched is not None:
            labels = labels.cast(pl.String).set(~frame[MATCHED], self.unmatched)
        return frame.with_columns(labels.alias(LABEL), *(each.alias(TIED) for each in tied))

    def _labels(self, frame: pl.DataFrame) -> Sequence[pl.Series]:
        """Each row's label and, with raters, whether their votes tie."""
        roles = self.roles
        votes = [with_nulls(frame[x], self.spelling(x)) for x in roles.raters or [roles.target]]
        return majority(votes, roles.recode, roles.declared[roles.target]) if votes[1:] else votes

    def _tags(self, frame: pl.DataFrame) -> pl.Series:
        roles = self.roles
        with self._located(frame):
            if marks := roles.marks:
                tags = from_marks(frame[marks].get_columns(), [*map(self.spelling, marks)])
            else:
                tags = tag_lists(frame[roles.target], self.spelling(roles.target), roles.separator)
        if roles.target not in roles.joined:
            return tags
        otherwise = None
        if self.unmatched is not None:
            written = pl.Series([self.unmatched])
            otherwise = pl.lit(tag_lists(written, Spelling(), roles.separator or ","))
        return pl.select(pl.when(frame[MATCHED]).then(tags).otherwise(otherwise)).to_series()

    def _own_rows(self) -> tuple[pl.DataFrame, pl.DataFrame]:
        """The level's rows, if there is one; and all the piece's."""
        wanted, column = self._wanted(), self.roles.level

        def whole() -> pl.DataFrame:
            check_plain(frame := self.read(wanted), self.roles, self.piece)
            return frame.with_row_index(ROW).with_columns(self._items(frame))

        if not (self.only and column):
            return (frame := whole()), frame

        def by_level() -> tuple[pl.DataFrame, dict[str | None, pl.Series]]:
            frame = whole()
            levels = frame.select(ROW, level=self.levels(frame)).group_by("level").agg(ROW)
            return frame, dict(zip(levels["level"], levels[ROW], strict=True))

        reading = id(self.piece), self.zone, *map(id, self.files), *wanted.items()
        frame, rows = self.only.shared.once(reading, by_level)
        own = [rows[each] for each in self.only.spellings if each in rows]
        return frame[pl.concat(own).sort()] if own else frame.clear(), frame

    def _items(self, frame: pl.DataFrame) -> list[pl.Series]:
        """Where each model's own file has each of these rows."""
        if not (name := self.roles.item):
            return []
        hashes = hashed([frame[name]], [self.spelling(name)])
        return [file.find(hashes) for file in self.files]

    def levels(self, frame: pl.DataFrame) -> pl.Series:
        """Each row's value of the `for_each` column, as text."""
        return text(frame[str(self.roles.level)], self.spelling(str(self.roles.level)))

    def selected_levels(self) -> tuple[pl.Series, pl.Series]:
        """The `for_each` column and any labels that are read, in the rows that meet `where`."""
        roles = self.roles
        names = roles.level, roles.target, *roles.raters, *roles.condition
        wanted = dict.fromkeys(filter(None, names))
        frame = self._selected(self.read(wanted).with_row_index(ROW), Counter())
        labels = self._labels(frame)[0] if roles.target else pl.Series(dtype=pl.String)
        return self.levels(frame), labels

    def read(self, wanted: Wanted) -> pl.DataFrame:
        """Columns as the files have them, the joined ones included."""
        own = {name: kind for name, kind in wanted.items() if name not in self.roles.joined}
        if self.lookup is None:
            return read_piece(self.piece, own, self.zone)
        own |= dict.fromkeys(self.lookup.key)
        frame = read_piece(self.piece, own or {self.piece.columns[0]: None}, self.zone)
        with self._located(None):
            return self.lookup.attach(frame, self.piece.spelling, self.start)

    def digest(self) -> str:
        """A hash of the columns in use, for rows that are in no local file."""
        frame = self.read(dict.fromkeys(self.roles.columns))
        for file, items in zip(self.files, self._items(frame), strict=True):
            frame = frame.with_columns(file.first_runs(items))
        return frame_digest(frame.select(column for column in frame if is_plain(column)))

    def times(self) -> pl.Series:
        """Every readable value of the time column in UTC, before any row is left out."""
        name = self.roles.time or ""
        with self._located(None):
            return try_dates(self.read({name: None})[name], self.spelling(name))[0]

    def spelling(self, column: str) -> Spelling:
        """How this column writes numbers, dates and missing values."""
        source = self.lookup if self.lookup and column in self.roles.joined else self.piece
        spelling, shown = source.spelling, self.conventions
        declared = self.roles.declared.get(column, ())
        missing = tuple(marker for marker in spelling.missing if marker not in declared)
        spelling = replace(spelling, missing=missing, day_first=shown.day_first, zone=self.zone)
        if "[" in column or spelling.stored & {fold(column), fold(column.partition(".")[0])}:
            return replace(spelling, seen_comma=False)
        seen_comma = spelling.seen_comma or shown.seen_comma
        return replace(spelling, likely_comma=shown.likely_comma.get(column), seen_comma=seen_comma)

    def _wanted(self) -> Wanted:
        roles = self.roles
        coded = [*filter(None, [roles.target]), *roles.predictions, *roles.slices]
        coded += roles.labellers.values()
        numeric = roles.numeric
        untouched = [roles.group, roles.time, *roles.condition, *roles.carried, *roles.tagged]
        untouched += [*roles.looked_at, *roles.exported, *roles.key_columns, roles.item]
        wanted: dict[str, type[pl.DataType] | None] = dict.fromkeys(
            roles.columns_with(roles.carried)
        )
        wanted |= {name: pl.Categorical for name in coded if name not in untouched + numeric}
        return wanted | {name: pl.Float64 for name in numeric if name not in coded}

    def _selected(self, frame: pl.DataFrame, excluded: Counter[str]) -> pl.DataFrame:
        if not self.where:
            return frame
        return _without(frame, ~self._meets(frame, self.where), excluded, "where")

    def _meets(
        self, frame: pl.DataFrame, where: str, key: KeyPath = ("dataset", "where")
    ) -> pl.Series:
        names = condition_columns(where)
        with self._located(frame):
            columns = pl.DataFrame(
                typed(as_codes(frame[name], self.spelling(name)), self.spelling(name))
                for name in names
            )
        as_text = {
            name: text(frame[name], self.spelling(name))
            for name in names
            if frame[name].dtype == pl.String and columns[name].dtype != pl.String
        }
        with at_key(key):
            return meets(where, columns, as_text)

    def _timed(
        self, frame: pl.DataFrame, excluded: Counter[str]
    ) -> tuple[pl.DataFrame, Counter[datetime]]:
        """The span's rows with their TIME, and each hour's last time and count up to `as_of`."""
        if not (name := self.roles.time):
            return frame, Counter()
        with self._located(frame):
            utc = instants(frame[name], self.spelling(name))
        frame = frame.with_columns(wall_clock(utc, self.zone).alias(TIME))
        if not (span := self.span):
            return frame, Counter()
        outside = utc > span.in_utc(span.end)
        if not span.is_window:
            return _without(frame, outside, excluded, "as_of"), Counter()
        if span.start:
            outside |= utc <= span.in_utc(span.start)
        arrived = frame.select(TIME).filter(utc <= span.in_utc(span.as_of))
        hours = arrived.group_by(hour=pl.col(TIME).dt.truncate("1h")).agg(pl.max(TIME), pl.len())
        arrivals = Counter(dict(hours.select(TIME, "len").iter_rows()))
        return _without(frame, outside, excluded, "window"), arrivals

    def _parsed(self, frame: pl.DataFrame) -> pl.DataFrame:
        """The selected rows, with only the columns that later steps read."""
        roles = self.roles
        columns = [frame[x] for x in (ROW, LABEL, TAGS, TIME, MATCHED, TIED) if x in frame.columns]
        with self._located(frame):
            columns += parse_columns(frame, roles, self.spelling)
        for name, condition in roles.derived.items():
            sides = self._meets(frame, *condition).cast(pl.UInt8)
            columns.append(pl.Series(slice_column(name), _SIDES).gather(sides))
        for file in self.files:
            items = frame[item_column(file.model)]
            columns += [items, *file.first_runs(items)]
        if roles.split:
            columns.append(frame[roles.split].alias(IS_TEST))
        elif self.is_test is not None:
            columns.append(pl.repeat(self.is_test, frame.height, eager=True).alias(IS_TEST))
        if self.identify:
            kept = [*roles.exported, *roles.key_columns, *(self.lookup.key if self.lookup else ())]
            columns += [frame[name].alias(KEY + name) for name in dict.fromkeys(kept)]
        parsed = pl.DataFrame(columns + [frame[name] for name in roles.carried])
        if not (column := roles.inclusion):
            return parsed
        with self._located(frame):
            return with_inclusion(parsed, finite_numbers(frame[column], self.spelling(column)))

    @contextmanager
    def _located(self, frame: pl.DataFrame | None) -> Iterator[None]:
        try:
            yield
        except BadValue as bad:
            row = bad.index if frame is None else frame[ROW][bad.index]
            raise refusal(self.piece.locate(row), bad, self.piece.row_number(row)) from None


def shared_spelling(readers: Sequence[RowReader], column: str) -> Spelling:
    """The spelling of a column that is read whole. Where files differ, the values decide."""
    first, *rest = (reader.spelling(column) for reader in readers)
    seen_comma = any(each.seen_comma for each in (first, *rest))
    agreed = all(each.decimal_comma == first.decimal_comma for each in rest)
    return replace(
        first, seen_comma=seen_comma, decimal_comma=first.decimal_comma if agreed else None
    )


def _without(frame: pl.DataFrame, mask: pl.Series, counts: Counter[str], why: str) -> pl.DataFrame:
    if not (count := int(mask.sum())):
        return frame
    counts[why] = count
    return frame.filter(~mask.fill_null(False))
