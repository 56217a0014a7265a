"""The object that the Python API returns: a view of one results document."""

import html
from collections.abc import Sequence
from functools import cached_property
from os import PathLike
from pathlib import Path
from types import UnionType
from typing import TYPE_CHECKING, Any, get_args, get_origin

import polars as pl

from evalpipe.errors import InputError, suggest
from evalpipe.metrics import Catalogue
from evalpipe.publish import publish
from evalpipe.report.formats import summary
from evalpipe.report.formats.html import render
from evalpipe.report.view import View
from evalpipe.results.document import Document
from evalpipe.results.figures import Comparison, Estimate
from evalpipe.results.judgement import Check, Finding, GateResult, Status
from evalpipe.results.lookup import look_in
from evalpipe.results.record import Record

if TYPE_CHECKING:
    import altair as alt


class Results:
    """One run's results. Get one from `run`, `evaluate` or `load`."""

    def __init__(self, document: Document, templates: Path | None = None) -> None:
        self._document, self._templates = document, templates

    @property
    def verdict(self) -> Status | None:
        """`pass`, `fail` or `inconclusive`; None without gates, unless `fail_on` fails it."""
        return self._document.verdict

    @cached_property
    def estimates(self) -> pl.DataFrame:
        return _frame(Estimate, self._document.estimates)

    @cached_property
    def comparisons(self) -> pl.DataFrame:
        return _frame(Comparison, self._document.comparisons)

    @cached_property
    def gates(self) -> pl.DataFrame:
        return _frame(GateResult, self._document.gates)

    @cached_property
    def findings(self) -> pl.DataFrame:
        return _frame(Finding, self._document.findings)

    @cached_property
    def checks(self) -> pl.DataFrame:
        """Each finding's code, and whether it was raised, found clear or skipped."""
        return _frame(Check, self._document.checks)

    @cached_property
    def charts(self) -> "dict[str, alt.LayerChart]":
        """The report's charts by name."""
        from evalpipe.report.formats.notebook import named_charts

        return named_charts(self._document)

    def value(self, metric: str) -> float | None:
        """A metric of the headline on all rows; None if it is undefined."""
        lookup, metrics = look_in(self._document), Catalogue(self._document.config.get("metrics"))
        if found := lookup.get(metrics.resolve(metric) or metric):
            return found.value
        known = filter(lookup.get, metrics)
        raise InputError(f"These results have no metric {metric!r}. {suggest(metric, known)}")

    def save(self, folder: str | PathLike[str] = "reports", name: str | None = None) -> Path:
        """Write the report, results, history and index, as `evalpipe run` does.

        Returns the report's path. `name` replaces the config's, which for a mapping is "report".
        """
        document = self._document.model_copy(update={"name": name or self._document.name})
        return publish(document, Path(folder), self._templates)

    def __repr__(self) -> str:
        view = View(self._document)
        verdict = [f"Verdict: {self.verdict}"] if self.verdict else []
        table = summary.figures(view)
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        rows = ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in table]
        return "\n".join([self._document.title, *verdict, summary.subject(view), *rows])

    def _repr_html_(self) -> str:
        # A frame keeps the report's styles and the notebook's apart.
        page = html.escape(render(self._document, self._templates))
        look = 'title="Report" style="width:100%;height:720px;border:0"'
        return f'<iframe {look} sandbox="allow-scripts" srcdoc="{page}"></iframe>'


def _frame(kind: type[Record], records: Sequence[Record]) -> pl.DataFrame:
    """Column types come from the record's fields, so they hold with no rows or only nulls."""
    schema = {
        field.alias or name: _dtype(field.annotation) for name, field in kind.model_fields.items()
    }
    return pl.DataFrame([record.model_dump() for record in records], schema=schema)


def _dtype(annotation: Any) -> Any:
    if get_origin(annotation) is list:
        return pl.List(pl.String)
    inner = get_args(annotation)[0] if isinstance(annotation, UnionType) else annotation
    return {float: pl.Float64, int: pl.Int64}.get(inner, pl.String)
