"""The object that the Python API returns: a view of one results document."""

import html
from dataclasses import replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, get_args, get_origin

import polars as pl

from evalpipe.api.figures import find_estimate
from evalpipe.data.tables import Predictions
from evalpipe.errors import InputError
from evalpipe.publish import publish
from evalpipe.report.formats import summary
from evalpipe.report.formats.html import render
from evalpipe.report.view import View
from evalpipe.report.wording import grounds
from evalpipe.results.document import Document
from evalpipe.results.judgement import Recommendation, Status
from evalpipe.results.record import Record
from evalpipe.store.predictions import as_table
from evalpipe.store.tables import as_frame

if TYPE_CHECKING:
    import altair as alt


# The kind of record in each of the document's lists.
_LISTS = {
    name: get_args(field.annotation)[0]
    for name, field in Document.model_fields.items()
    if get_origin(field.annotation) is list and issubclass(get_args(field.annotation)[0], Record)
}


class Results:
    """One run's results. Get one from `run`, `evaluate` or `load`.

    Each list of records in the results file, such as `estimates` or `gates`, is a polars frame.
    """

    def __init__(
        self,
        document: Document,
        templates: Path | None = None,
        rows: Predictions | None = None,
        config: Path | None = None,
    ) -> None:
        self._document, self._templates, self._config = document, templates, config
        # Only the outputs are kept, so that the caller's data can be let go.
        rows = rows if document.has_labels else None
        self._rows = rows and replace(
            rows, dataset=replace(rows.dataset, partitions=(), written=None), inner={}
        )

    def __getattr__(self, name: str) -> pl.DataFrame:
        if name not in _LISTS:
            raise AttributeError(f"'Results' object has no attribute {name!r}")
        frame = vars(self)[name] = as_frame(_LISTS[name], getattr(self._document, name))
        return frame

    def __dir__(self) -> set[str]:
        return {*super().__dir__(), *_LISTS}

    @property
    def verdict(self) -> Status | None:
        """`pass`, `fail` or `inconclusive`; None without gates, unless `fail_on` objects."""
        return self._document.verdict

    @property
    def recommendation(self) -> Recommendation | None:
        """Which model to use, at which cutoff, and why; None with one candidate."""
        return self._document.recommendation

    @cached_property
    def predictions(self) -> pl.DataFrame:
        """Each evaluated row's position in the data, its label, and every model's output."""
        if self._rows is None:
            raise InputError("Stored results hold no rows. Get them from `run` or `evaluate`.")
        return as_table(self._rows)

    @cached_property
    def charts(self) -> "dict[str, alt.LayerChart]":
        """The report's charts by name."""
        from evalpipe.report.formats.notebook import named_charts

        return named_charts(self._document)

    def value(
        self,
        metric: str,
        *,
        model: str | None = None,
        threshold: object = None,
        slice: str | None = None,
        level: object = None,
        class_: object = None,
    ) -> float | None:
        """One figure; None if it is undefined. By default the headline's, on all rows."""
        return find_estimate(self._document, metric, model, threshold, slice, level, class_).value

    def save(self, folder: str | PathLike[str] = "reports", name: str | None = None) -> Path:
        """Write the report, results, history and index, as `evalpipe run` does.

        Returns the report's path. `name` replaces the config's, which for a mapping is "report".
        """
        document = self._document.model_copy(update={"name": name or self._document.name})
        return publish(document, Path(folder), self._templates, self._config)

    def __repr__(self) -> str:
        if not self._document.has_rows:
            return self._document.findings[0].message
        view = View(self._document)
        gates, more_gates = summary.gate_table(self._document)
        lines = [
            self._document.title,
            self.verdict and f"Verdict: {self.verdict}{grounds.qualifier(self._document)}",
            *_aligned(gates),
            more_gates,
            *map(grounds.waiver_line, self._document.waivers),
            summary.subject(view),
            *_aligned(summary.figures(view)),
            summary.comparison_line(view),
            *(f"{x.severity} {x.code}: {x.message}" for x in self._document.findings),
        ]
        return "\n".join(filter(None, lines))

    def _repr_html_(self) -> str:
        # A frame keeps the report's styles and the notebook's apart.
        page = html.escape(render(self._document, self._templates))
        look = 'title="Report" style="width:100%;height:720px;border:0"'
        return f'<iframe {look} sandbox="allow-scripts" srcdoc="{page}"></iframe>'


def _aligned(table: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in table]
