"""Whether rows were left out for want of a label, a model's output or another value."""

from collections.abc import Iterator

from evalpipe import numbers
from evalpipe.checks.check import Check, Code, Need, Result
from evalpipe.config.schema import Config
from evalpipe.data.tables import Dataset
from evalpipe.results.judgement import Severity

ROWS_DROPPED = Code("rows-dropped", "rows that could not be evaluated")
BREAK_TIES = "Have one more rater label them, and add that column to `dataset.raters`."
_WARNING_SHARE = 0.01


def _run(given: tuple[Config, Dataset]) -> Iterator[Result]:
    config, dataset = given
    summary = dataset.summary
    dropped, rows, noun = summary.dropped, summary.dropped + summary.rows, "rows"
    if summary.blank == dropped:
        noun = "picked rows"
    elif summary.pool:
        rows = dropped + summary.pool - summary.blank
    if not dropped:
        yield ROWS_DROPPED.clear()
        return
    severity: Severity = "warning" if summary.blank or dropped / rows >= _WARNING_SHARE else "info"
    advice = (
        "Find out why these values are missing. If the rows differ from the rest, as when only "
        "flagged cases get a label, the figures do not describe all the data."
    )
    if summary.blank:
        advice = (
            "Label every picked row. The others stand in for the blank ones, which is wrong if "
            "those were skipped for being hard."
        )
    if summary.ties > dropped / 2:
        advice = f"Ties are the hard rows, so leaving them out flatters a model. {BREAK_TIES}"
    if dataset.lost_most_rows and not config.dataset.dropped:
        severity = "critical"
        advice += " If the evaluated rows are a random sample, set `dataset.dropped: ignore`."
    yield ROWS_DROPPED.raised(
        severity=severity,
        message=f"{dropped:,} of {rows:,} {noun} ({numbers.percent(dropped / rows, 1)}) could not "
        f"be evaluated: {dataset.why_dropped}",
        advice=advice,
    )


_LABELS = Need[tuple[Config, Dataset]](
    "labels", lambda given: any(given[1].summary.class_counts), "No row has a label."
)
CHECK = Check("dropped rows", _run, [_LABELS], [ROWS_DROPPED])
