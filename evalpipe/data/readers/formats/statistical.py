"""SAS, SPSS and Stata files, with their value labels."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from evalpipe.config.dataset import Read
from evalpipe.data.parsing.spelling import Spelling, fold, text, tidy
from evalpipe.data.readers.formats.stored_numbers import as_dates, as_entered
from evalpipe.data.readers.pieces import FramePiece, SourceTable, Wanted, missing_extra
from evalpipe.errors import InputError

READERS = {
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".por": "read_por",
    ".dta": "read_dta",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
}


@dataclass(frozen=True, kw_only=True)
class LabelledPiece(FramePiece):
    """Columns come as their labels, unless they are wanted as numbers."""

    labels: Mapping[str, pl.Series]

    def read(self, wanted: Wanted) -> pl.DataFrame:
        named = (name for name in wanted if name in self.labels and wanted[name] != pl.Float64)
        return super().read(wanted).with_columns(self.labels[name] for name in named)


def open_statistical(path: Path, kind: str, origin: str, read: Read) -> SourceTable:
    """The whole file, with labels for the columns in which each value has its own."""
    frame, of_columns = _read(path, kind, origin, read)
    value_labels: dict[str, dict[str, str]] = {}
    labels, partly, spelling = {}, [], Spelling.of(read, has_nulls=True)
    numbered: dict[str, dict[str, str]] = {}
    for name in (name for name in frame.columns if name in of_columns):
        by_code = {tidy(str(code)): label.strip() for code, label in of_columns[name].items()}
        codes = text(frame[name], spelling)
        words = {code: by_code.get(tidy(code)) for code in codes.drop_nulls().unique()}
        # Labels on a few values, such as 99 for "refused", leave a column of numbers as it is.
        if all(words.values()) and len(set(words.values())) == len(words):
            labels[name], value_labels[name] = codes.replace(words), by_code
            if frame[name].dtype.is_numeric():
                numbered[fold(name)] = {str(word): code for code, word in words.items()}
        elif any(words.values()):
            partly.append(repr(name))
    piece = LabelledPiece(
        origin=origin,
        columns=frame.columns,
        rows=frame.height,
        spelling=replace(spelling, codes=numbered),
        frame=frame,
        row_numbers=range(1, frame.height + 1),
        labels=labels,
    )
    note = f"Not every value has a label of its own, so codes were kept in {', '.join(partly[:8])}."
    return SourceTable(origin, [piece], notes=[note] if partly else [], value_labels=value_labels)


def _read(path: Path, kind: str, origin: str, read: Read) -> tuple[pl.DataFrame, dict[str, Any]]:
    try:
        import pyreadstat
    except ImportError:
        raise missing_extra(f"{origin}: a {kind} file", "readstat") from None
    options: dict[str, Any] = {"output_format": "polars"}
    if read.encoding != "utf-8" and kind != ".por":
        options["encoding"] = read.encoding
    try:
        frame, about = getattr(pyreadstat, READERS[kind])(
            path, disable_datetime_conversion=True, **options
        )
        labels = dict(about.variable_value_labels)
        # SAS keeps value labels in a catalogue of their own.
        catalogues = path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat")
        if kind == ".sas7bdat" and (catalogue := next(filter(Path.is_file, catalogues), None)):
            formats = pyreadstat.read_sas7bcat(catalogue, **options)[1].value_labels
            labels = {c: formats[f] for c, f in about.variable_to_label.items() if f in formats}
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError) as error:
        raise InputError(
            f"{origin} cannot be read as a {kind} file: {error}. Export it again or, if its text "
            "is at fault, set read.encoding (in init, --encoding)."
        ) from None
    for name in (column.name for column in frame if column.dtype.is_numeric()):
        is_single = about.readstat_variable_types[name] == "float"
        values = as_dates(frame[name], kind, about.original_variable_types[name] or "")
        if values.dtype.is_float():
            values = as_entered(
                values, kind, 4 if is_single else about.variable_storage_width[name]
            )
        frame = frame.with_columns(values)
    return frame, labels
