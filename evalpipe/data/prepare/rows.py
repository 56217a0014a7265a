"""From one piece to its usable rows: joined, selected, parsed, and counted where left out."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime

import polars as pl

from evalpipe.data.model_files.items import ModelFile, item_column
from evalpipe.data.model_files.matching import Matches
from evalpipe.data.parsing.dates import instants, try_dates, wall_clock
from evalpipe.data.parsing.identifiers import is_text
from evalpipe.data.parsing.inference import typed
from evalpipe.data.parsing.nested import LIST_CURE
from evalpipe.data.parsing.numbers import numbers, refuse_infinite
from evalpipe.data.parsing.spelling import Ambiguous, BadValue, Spelling, as_codes, fold, text
from evalpipe.data.parsing.tags import from_marks, tag_lists
from evalpipe.data.parsing.votes import majority
from evalpipe.data.prepare.joining import MATCHED, JoinedColumns
from evalpipe.data.prepare.keys import hash_column, hashed
from evalpipe.data.prepare.pool import with_inclusion
from evalpipe.data.prepare.roles import ColumnRoles
from evalpipe.data.prepare.scope import OneLevel
from evalpipe.data.prepare.selection import blaming, condition_columns, meets
from evalpipe.data.prepare.usable import (
    TIED,
    amount_column,
    check_plain,
    divided,
    is_plain,
    predicted_column,
    score_column,
)
from evalpipe.data.readers.columns import read_piece
from evalpipe.data.readers.fingerprint import frame_digest
from evalpipe.data.readers.pieces import Piece, Wanted
from evalpipe.data.tables import (
    GROUP,
    IS_TEST,
    KEY,
    LABEL,
    ROW,
    TIME,
    WEIGHT,
    confidence_column,
    labelled,
    watched_column,
)
from evalpipe.data.windows import Span
from evalpipe.errors import BadCell, InputError, KeyPath

ROUNDING = 1e-3  # how far outside 0 to 1 a probability may lie
_LABELS_REMEMBERED = 10
_SIDES = ("outside", "inside")  # of a slice's condition
TAGS = "__tags"  # a row's tags as a list, beside a LABEL that only says whether they are known


def slice_column(name: str) -> str:
    """The name under which a slice's column travels, as the file has it."""
    return f"__slice {name}"


class Unsettled(InputError):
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
    kind = Unsettled if isinstance(bad, Ambiguous) else InputError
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
    lookup: JoinedColumns | None
    unmatched: str | None
    is_test: bool | None  # under the `file` split
    identify: bool
    conventions: Conventions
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
        excluded: Counter[str] = Counter({"for_each": read - frame.height}) + Counter()
        markers = {
            (name, marker)
            for name in (roles.target, *roles.predictions, *roles.slices)
            if name and name not in roles.tagged
            for marker in self._absent(frame[name]).cast(str)
            if marker.strip().replace("/", "").isalpha() and marker.lower() != "nan"
        }
        if not roles.target:
            labels = pl.Series(dtype=pl.String).clear(frame.height)
            frame = frame.with_columns(
                pl.Series(TAGS, dtype=pl.List(pl.String)).clear(frame.height)
            )
        elif roles.tags:
            frame = frame.with_columns(self._true_tags(frame).alias(TAGS))
            labels = frame.select(pl.when(pl.col(TAGS).is_not_null()).then(0)).to_series()
        else:
            labels, *tied = self._labels(frame)
            frame = frame.with_columns(each.alias(TIED) for each in tied)
            if self.unmatched is not None:
                labels = labels.cast(pl.String).set(~frame[MATCHED], self.unmatched)
        frame = frame.with_columns(labels.alias(LABEL))

        frame, arrivals = self._timed(self._selected(frame, excluded), excluded)
        parsed = self._parsed(frame)
        if roles.weight:
            parsed = _without(parsed, parsed[WEIGHT] == 0, excluded, "weight")
        dropped: Counter[str] = Counter()
        required = self.lookup if self.unmatched is None else None
        looked_up = {cause: name for file in self.files for cause, name in file.needed.items()}
        parts = divided(parsed, dropped, roles, required, looked_up)
        matches = {file.model: Matches.of(file, whole, labelled(parsed)) for file in self.files}

        labels_read: set[str] = set()
        if excluded or dropped:
            labels_read.update(
                labels.drop_nulls().unique().sort().head(_LABELS_REMEMBERED).cast(str)
            )
        keeps_row = roles.features or self.identify or any(x.has_repeats for x in self.files)
        spent = [MATCHED, TIED] if keeps_row else [MATCHED, TIED, ROW]
        usable, unlabelled, unpredicted = (part.drop(spent, strict=False) for part in parts)
        return UsableRows(
            usable,
            read,
            excluded,
            dropped,
            matched,
            labels_read,
            markers,
            arrivals,
            unlabelled,
            unpredicted,
            matches,
        )

    def _labels(self, frame: pl.DataFrame) -> Sequence[pl.Series]:
        """Each row's label and, with raters, whether their votes tie."""
        roles = self.roles
        if not roles.raters:
            return [self._present(frame[roles.target])]
        votes = [self._present(frame[name]) for name in roles.raters]
        return majority(votes, roles.recode, roles.declared[roles.target])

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

        reading = id(self.piece), *map(id, self.files), *wanted.items()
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

    def _tags(self, values: pl.Series) -> pl.Series:
        separator = self.roles.tags if isinstance(self.roles.tags, str) else None
        return tag_lists(values, self.spelling(values.name), separator)

    def _true_tags(self, frame: pl.DataFrame) -> pl.Series:
        roles = self.roles
        with self._located(frame):
            if roles.marks:
                tags = from_marks(
                    frame[roles.marks].get_columns(), [*map(self.spelling, roles.marks)]
                )
            else:
                tags = self._tags(frame[roles.target])
        if roles.target not in roles.joined:
            return tags
        otherwise = None if self.unmatched is None else pl.lit(self._tags_of(self.unmatched))
        return pl.select(pl.when(frame[MATCHED]).then(tags).otherwise(otherwise)).to_series()

    def _tags_of(self, written: str) -> pl.Series:
        separator = self.roles.tags if isinstance(self.roles.tags, str) else ","
        return tag_lists(pl.Series([written]), Spelling(), separator)

    def _answers(self, values: pl.Series) -> pl.Series:
        if self.roles.tags:
            return self._tags(values)
        given = self._present(values)
        return (
            given.cast(pl.String).fill_null("") if values.name in self.roles.may_be_blank else given
        )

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
        with blaming(key):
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
        roles = self.roles
        columns = [
            frame[name] for name in (ROW, LABEL, TAGS, TIME, MATCHED, TIED) if name in frame.columns
        ]
        columns += [self._present(frame[x]).alias(ours) for ours, x in roles.labellers.items()]
        with self._located(frame):
            columns += [
                self._finite(frame[name]).alias(score_column(name)) for name in roles.scores
            ]
            columns += [self._confidence(frame[name]) for name in roles.confidences]
            columns += [
                self._finite(frame[name]).alias(amount_column(name)) for name in roles.measures
            ]
            if roles.weight:
                weights = self._finite(frame[roles.weight])
                if (negative := weights < 0).any():
                    raise BadValue(
                        weights, negative, "but a weight cannot be negative. Correct it."
                    )
                columns.append(weights.alias(WEIGHT))
            columns += [
                self._answers(frame[n]).alias(predicted_column(n)) for n in roles.predictions
            ]
        columns += [
            self._spelled(self._present(frame[n])).alias(slice_column(n)) for n in roles.slices
        ]
        for name, condition in roles.derived.items():
            sides = self._meets(frame, *condition).cast(pl.UInt8)
            columns.append(pl.Series(slice_column(name), _SIDES).gather(sides))
        for file in self.files:
            items = frame[item_column(file.model)]
            columns += [items, *file.first_runs(items)]
        if roles.group:
            columns.append(self._present(frame[roles.group]).alias(GROUP))
        if roles.split:
            columns.append(frame[roles.split].alias(IS_TEST))
        elif self.is_test is not None:
            columns.append(pl.repeat(self.is_test, frame.height, eager=True).alias(IS_TEST))
        if self.identify:
            kept = [*roles.exported, *roles.key_columns, *(self.lookup.key if self.lookup else ())]
            columns += [frame[name].alias(KEY + name) for name in dict.fromkeys(kept)]
        for key in roles.keys:
            hashes = hashed([frame[name] for name in key], [*map(self.spelling, key)])
            columns.append(hashes.alias(hash_column(key)))
        with self._located(frame):
            columns += [self._watched(frame[name]) for name in roles.looked_at]
            parsed = pl.DataFrame(columns + [frame[name] for name in roles.carried])
            if roles.inclusion:
                return with_inclusion(parsed, self._finite(frame[roles.inclusion]))
        return parsed

    def _watched(self, values: pl.Series) -> pl.Series:
        """A value that cannot be read is what watching is for, so only the reference refuses it."""
        name, spelling = watched_column(values.name), self.spelling(values.name)
        if not is_plain(values):
            return pl.Series(name, dtype=pl.String).clear(len(values))
        if values.dtype.is_numeric() and not values.dtype.is_decimal() and not spelling.missing:
            return values.alias(name)
        try:
            return typed(values, spelling).alias(name)
        except BadValue:
            if self.roles.is_reference and values.name in (self.roles.watched or ()):
                raise
            return text(values, spelling).alias(name)

    def _finite(self, values: pl.Series) -> pl.Series:
        try:
            parsed = numbers(values, self.spelling(values.name))
        except BadValue as bad:
            if not str(values[bad.index]).lstrip().startswith(("[", "{")):
                raise
            wrong = pl.int_range(len(values), eager=True) == bad.index
            cure = f"{LIST_CURE.format(values.name)} For a record, write {values.name}.FIELD."
            raise BadValue(values, wrong, f"which is not one number. {cure}") from None
        refuse_infinite(parsed, values)
        return parsed

    def _confidence(self, values: pl.Series) -> pl.Series:
        parsed = self._finite(values)
        if (outside := ~parsed.is_between(-ROUNDING, 1 + ROUNDING)).any():
            raise BadValue(values, outside, "but a confidence is from 0 to 1. Scale it to that.")
        return parsed.clip(0, 1).alias(confidence_column(values.name))

    def _spelled(self, values: pl.Series) -> pl.Series:
        """Levels are found from text, where a stored 1.234 must not pass for thousands."""
        spelling = self.spelling(values.name)
        if (spelling.decimal_comma or spelling.likely_comma) and values.dtype.is_numeric():
            return text(values, spelling).str.replace(".", ",", literal=True)
        return values

    def _absent(self, values: pl.Series) -> pl.Series:
        """The distinct values that stand for a missing one."""
        spelling = self.spelling(values.name)
        if values.dtype == pl.Null or not (spelling.missing or is_text(values)):
            return values.clear()
        distinct = values.drop_nulls().unique()
        return distinct.filter(text(distinct, spelling).is_null())

    def _present(self, values: pl.Series) -> pl.Series:
        return _nulled(values, self._absent(values))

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


def _nulled(values: pl.Series, absent: pl.Series) -> pl.Series:
    if values.dtype.is_float() and values.is_nan().any():
        values = values.fill_nan(None)
    if absent.is_empty():
        return values.shrink_dtype() if values.dtype.is_integer() else values
    return pl.select(pl.when(~values.is_in(absent.implode())).then(values)).to_series()


def _without(frame: pl.DataFrame, mask: pl.Series, counts: Counter[str], why: str) -> pl.DataFrame:
    if not (count := int(mask.sum())):
        return frame
    counts[why] = count
    return frame.filter(~mask.fill_null(False))
