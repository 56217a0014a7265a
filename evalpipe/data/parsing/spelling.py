"""How a table spells its values, and which spellings mean the same thing."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Literal

import polars as pl

from evalpipe.config.dataset import Read
from evalpipe.errors import KeyPath, Problem

MISSING = ("NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "NULL", "null", "\\N", "?")
# Fair categories in a column of text ("None"), but only ever a gap among numbers or dates.
GAPS = frozenset(
    {marker.lower() for marker in MISSING}
    | {"none", "missing", "-", "--", "–", "—", "."}
    | {"#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
)

_NUMBER = re.compile(r"[+-]?(0|[1-9]\d{0,24})(\.\d*|,0{1,2})?([eE][+-]?\d{1,2})?", re.ASCII)
_CODE = re.compile(r"[A-Za-z]{1,2}\d[\w.]*", re.ASCII)


@dataclass(frozen=True)
class Spelling:
    """A table's conventions. None leaves the choice to the values themselves."""

    missing: tuple[str, ...] = ()
    null_values: tuple[str, ...] | None = None  # as the config lists them
    # Of text and of JSON we read only the characters, so the types are a matter of inference.
    medium: Literal["typed", "json", "text"] = "typed"
    padded: bool = False  # a space follows every separator
    decimal_comma: bool | None = None
    date_format: str | None = None
    day_first: bool | None = None
    zone: str | None = None  # of times that name none; UTC by default
    # For a column whose numbers all read both ways, as 1.234 and 1,234 do.
    likely_comma: bool | None = None  # what the rest of the table shows
    seen_comma: bool = False  # a decimal comma may occur elsewhere, so 1.234 cannot be assumed
    stored: frozenset[str] = frozenset()  # columns that a program wrote, so a point is decimal
    # By column and value label: the number that the file stores.
    codes: Mapping[str, Mapping[str, str]] = field(default_factory=dict, hash=False)

    @classmethod
    def of(
        cls, read: Read, *, has_nulls: bool, seen_comma: bool = False, stored: Iterable[str] = ()
    ) -> "Spelling":
        """The spelling under these options. Where a format `has_nulls`, NA is ordinary text."""
        usual = () if has_nulls else MISSING
        return cls(
            missing=usual if read.null_values is None else tuple(map(str.strip, read.null_values)),
            null_values=None if read.null_values is None else tuple(read.null_values),
            medium="typed" if has_nulls else "text",
            decimal_comma=read.decimal_comma,
            date_format=read.date_format,
            seen_comma=seen_comma,
            stored=frozenset(map(fold, stored)),
        )


class BadValue(Exception):
    """A value that cannot be read. Whoever knows the table turns the index into a file and line."""

    def __init__(self, values: pl.Series, wrong: pl.Series, complaint: str) -> None:
        self.index = int(wrong.arg_true()[0])
        one = values.slice(self.index, 1)
        shown = repr((one.to_physical() if one.dtype.is_temporal() else one).to_list()[0])[:80]
        others = int(wrong.sum()) - 1
        more = f" (and {others:,} more like it)" if others else ""
        self.column, self.complaint = values.name, f"holds {shown}{more}, {complaint}"
        # What follows the first clause may name a record's fields, or be a library's words.
        self._fault = re.split(r"[.:] ", complaint)[0].rstrip(".")
        super().__init__(f"{self.column!r} {self.complaint}")

    def problem(self, where: str, at: KeyPath = (), cure: str = "") -> Problem:
        """The problem at this file and line. Its shared wording names the column, not the value."""
        shared = f"{where}: {self.column!r} holds a value, {self._fault}."
        shared = shared.replace("a value, which", "a value that")
        return Problem(f"{where}: {self} {cure}".rstrip(), at, shared=shared)


class Ambiguous(BadValue):
    """A value that reads two ways. The rest of the table may show which is meant."""


def text(values: pl.Series, spelling: Spelling) -> pl.Series:
    """Trimmed text, with null for what is blank or marks a missing value."""
    if values.dtype.is_float():
        values = values.fill_nan(None)
    bare = values.cast(pl.String).str.strip_chars().str.strip_chars("\0")
    if (bare.str.len_bytes() > bare.str.len_chars()).any():  # it is slow, and ASCII never changes
        bare = bare.str.normalize("NFC")
    blank = bare.is_in(["", *spelling.missing])
    if values.dtype.is_float():
        blank |= bare.str.strip_suffix(".0").is_in(list(spelling.missing))
    return bare.set(blank, None) if blank.any() else bare


def as_key(values: pl.Series, spelling: Spelling) -> pl.Series:
    """Identifiers as text, where 7.0 is 7 and a date is the same with or without its midnight."""
    written = text(values, spelling)
    if values.dtype.is_integer() or not written.str.contains(r"(\.0+|00:00:00)$").any():
        return written
    return written.str.replace(r"^(-?[0-9]+)\.0+$|^(\S+)[T ]00:00:00(\.0+)?$", "${1}${2}")


def as_codes(values: pl.Series, spelling: Spelling) -> pl.Series:
    """Value labels as the numbers behind them. Any other column is left as it is."""
    codes = spelling.codes.get(fold(values.name))
    if not codes or values.dtype != pl.String:
        return values
    return values.replace_strict(codes, default=None).cast(pl.Float64)


def without_gaps(bare: pl.Series) -> pl.Series:
    """With null for each text that, among numbers or dates, can only mean a missing value."""
    return bare.set(bare.str.to_lowercase().is_in(list(GAPS)), None)


def fold(name: str) -> str:
    """A key that is equal for names that differ only in case, spaces or an accent's encoding."""
    return "".join(unicodedata.normalize("NFKC", name).casefold().split())


def trimmed(value: str) -> str:
    """The text without spaces round it, and with one encoding of each accent."""
    return unicodedata.normalize("NFC", value.strip().strip("\0"))


def choose_naming(values: Iterable[str]) -> Callable[[str], str]:
    """The function that names these values: `trimmed` for codes, and otherwise `tidy`.

    They are codes if one mixes letters and digits, as V10 does, or if trailing zeros alone tell two
    apart: two fractions, or two whole numbers beside a word.
    """
    forms = set(map(trimmed, values))
    words = {form for form in forms if not _NUMBER.fullmatch(form)}
    if any(_CODE.fullmatch(word) for word in words):
        return trimmed
    dotted = Counter(Decimal(form) for form in forms - words if "." in form)
    has_word = any(word.isalpha() and meaning(word) not in ("0", "1") for word in words)
    twins = [number for number, times in dotted.items() if times > 1]
    return trimmed if any(has_word or number != int(number) for number in twins) else tidy


def is_another_code(written: str, name: str) -> bool:
    """Whether `name` is a code such as 250.0, and `written` has other decimals."""
    return "." in written and trimmed(written) != name != tidy(name)


def tidy(value: str) -> str:
    """A value as it is shown: 1.0 and 1e0 are 1, while 007 and 1.50 stay as they are."""
    value = trimmed(value)
    if _NUMBER.fullmatch(value):
        number = Decimal(value.replace(",", "."))
        if number == int(number):
            return str(int(number))
    return value


def meaning(value: str) -> str:
    """A key that is equal for spellings of one value, such as 1, 1.0, '1' and TRUE."""
    if len(value) > 2 and value[0] == value[-1] and value[0] in "'\"":
        value = value[1:-1]
    folded = fold(tidy(value))
    return {"true": "1", "false": "0"}.get(folded, folded)


def in_order(names: Iterable[str]) -> list[str]:
    """Sorted as scikit-learn sorts labels: by value if all are numbers, else as text."""
    ordered = sorted(names)
    if all(meaning(name) in ("0", "1") and "'" not in name for name in ordered):
        return sorted(ordered, key=meaning)
    try:
        return sorted(ordered, key=float)
    except ValueError:
        return ordered
