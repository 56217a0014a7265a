"""The study's targets, and its results as Markdown tables."""

import polars as pl

MEAN_RANGE = (0.94, 0.97)
CELL_FLOOR = 0.92
ALARM_LIMITS = {"weak-slice": 0.05, "metric-changed": 0.01, "score-drift": 0.01}

_COVERAGE = 1 - (pl.col("too_high") + pl.col("too_low")) / pl.col("intervals")
_PLAIN = pl.col("design") == "plain"
_COLUMNS = {
    "Large cells": _PLAIN & pl.col("large"),
    "Small cells": _PLAIN & ~pl.col("large"),
    "Weighted": pl.col("design") == "weighted",
    "Grouped": pl.col("design") == "grouped",
    "K-fold": pl.col("design") == "kfold",
}


def _two_errors(rate: pl.Expr, runs: str) -> pl.Expr:
    return 2 * (rate * (1 - rate) / pl.col(runs)).sqrt()


def misses(intervals: pl.DataFrame, alarms: pl.DataFrame) -> list[str]:
    large = intervals.filter("large").with_columns(coverage=_COVERAGE)
    floor = CELL_FLOOR - _two_errors(pl.lit(CELL_FLOOR), "intervals")
    # Over-coverage is accepted under cross-validation.
    means = large.filter(pl.col("design") != "kfold").group_by("metric").agg(pl.mean("coverage"))
    limit = pl.col("finding").replace_strict(ALARM_LIMITS)
    missed = (
        large.filter(pl.col("coverage") < floor),
        means.filter(~pl.col("coverage").is_between(*MEAN_RANGE)),
        alarms.filter(pl.col("raised") / pl.col("runs") > limit + _two_errors(limit, "runs")),
    )
    return [f"Target missed: {row}" for table in missed for row in table.to_dicts()]


def summary(intervals: pl.DataFrame, alarms: pl.DataFrame) -> str:
    def cell(rows: pl.Expr) -> pl.Expr:
        percent = _COVERAGE.filter(rows) * 100
        return pl.format("{} ({})", percent.mean().round(1), percent.min().round(1))

    coverage = intervals.group_by(Metric=pl.format("`{}`", "metric"), maintain_order=True).agg(
        **{name: cell(rows) for name, rows in _COLUMNS.items()}
    )
    rates = alarms.sort("finding", maintain_order=True).select(
        Finding=pl.format("`{}`", "finding"),
        Case="case",
        Raised=pl.format("{} of {}", "raised", "runs"),
        Limit=pl.format("{}%", (pl.col("finding").replace_strict(ALARM_LIMITS) * 100).cast(int)),
    )
    return "\n\n".join(map(_markdown, (coverage, rates)))


def _markdown(table: pl.DataFrame) -> str:
    rows = [table.columns, ["---"] * table.width, *table.rows()]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
