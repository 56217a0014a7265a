"""How delimited text marks its fields. Python's `csv` module decides what a record is."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from evalpipe.data.readers.pieces import MOST_CELL_BYTES

csv.field_size_limit(max(csv.field_size_limit(), MOST_CELL_BYTES))


class OpenQuote(Exception):
    """The text ends inside a quoted field."""


@dataclass(frozen=True)
class Dialect:
    """The characters that separate, quote and escape fields."""

    separator: str
    quote: str | None
    escape: str | None
    quote_is_given: bool = False

    def records(self, text: str, *, strict: bool = False) -> Iterator[tuple[list[str], list[str]]]:
        """Each record's fields, with the lines that it was read from."""
        taken: list[str] = []

        def feed() -> Iterator[str]:
            for line in io.StringIO(text, newline=""):
                taken.append(line)
                yield self._keeping_nulls(line)
            if taken:
                raise OpenQuote

        # Spaces before a field are kept, for a model that was fitted on them, except in a record
        # where they come before an opening quote.
        spaced = self.quote and re.compile(
            rf"(?:^|{re.escape(self.separator)}) +{re.escape(self.quote)}", re.M
        )
        skips = self.separator == " " or bool(spaced and f" {self.quote}" in text)
        for fields in self._reader(feed(), skips, strict):
            lines, taken = taken, []
            if skips and spaced and self.separator != " ":
                record = "".join(lines)
                has_spaces = f"{self.separator} " in record or record.startswith(" ")
                if has_spaces and not spaced.search(record):
                    fields = next(self._reader(map(self._keeping_nulls, lines), False, strict))
            yield fields, lines

    def _reader(self, lines: Iterable[str], skips: bool, strict: bool) -> Iterator[list[str]]:
        return csv.reader(
            lines,
            delimiter=self.separator,
            quotechar=self.quote,
            quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            escapechar=self.escape,
            skipinitialspace=skips,
            strict=strict,
        )

    def _keeping_nulls(self, line: str) -> str:
        """The line with MySQL's marker of a null escaped, so that `csv` keeps its backslash."""
        has_null = self.escape == "\\" and r"\N" in line
        return re.sub(self._alone(r"\N"), r"\\\\N", line) if has_null else line

    def _alone(self, mark: str) -> str:
        """A pattern for a field that holds only this."""
        inside = rf"[^{re.escape(self.separator)}\r\n]"
        return rf"{re.escape(mark)}(?<!{inside}{re.escape(mark)})(?!{inside})"

    def closes_cleanly(self, lines: list[str]) -> bool:
        """Whether each quoted field of a record ends at a separator or the end of the line."""
        spaces = rf"(?<={re.escape(self.quote or '')}) +(?=[{re.escape(self.separator)}\r\n]|$)"
        try:
            return bool(list(self.records(re.sub(spaces, "", "".join(lines)), strict=True)))
        except csv.Error:
            return False

    def may_be_ditto(self, text: str) -> bool:
        """Whether a quote stands alone in a field, and the config leaves its meaning open."""
        return bool(not self.quote_is_given and re.search(self._alone('"'), text))

    def is_plain(self, data: bytes) -> bool:
        """Whether nothing is escaped and quotes only ever enclose whole fields.

        Only then do quotes alternate between opening and closing, as polars assumes.
        """
        if self.escape and self.escape.encode() in data:
            return False
        if not self.quote or self.quote.encode() not in data:
            return True
        if not (self.separator + self.quote).isascii():
            return False
        bounds = np.zeros(256, dtype=bool)
        bounds[list(f"{self.separator}{self.quote}\r\n".encode())] = True
        chars = np.frombuffer(b"\n" + data + b"\n", dtype=np.uint8)
        at = np.flatnonzero(chars == ord(self.quote))
        return bool(bounds[chars[at[::2] - 1]].all() and bounds[chars[at[1::2] + 1]].all())

    def whole_records(self, lines: bytes) -> int:
        """How many of these bytes make whole records."""
        quote, end = (self.quote or "").encode(), len(lines)
        if self.is_plain(lines):
            quotes = lines.count(quote) if quote and quote in lines else 0
            while quotes % 2:
                opening = lines.rfind(quote, 0, end)
                start = lines.rfind(b"\n", 0, opening) + 1
                start = max(start, lines.rfind(b"\r", start, opening) + 1)
                quotes, end = quotes - lines.count(quote, start, end), start
            return end
        end = 0
        with suppress(OpenQuote, csv.Error):
            for _, taken in self.records(lines.decode(errors="surrogateescape")):
                end += len("".join(taken).encode(errors="surrogateescape"))
        return end
