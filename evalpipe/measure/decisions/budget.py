"""An alert budget: flag the top so many rows, in all or in each period."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from evalpipe.config.schema import Rule
from evalpipe.data.tables import FOLD, TIME, Partition, pool_weights
from evalpipe.measure.design import Design, Ranking
from evalpipe.measure.reduce.grid import scorecard_cutoff
from evalpipe.metrics.arrays import Floats
from evalpipe.workers import Workers

_LENGTHS = {"day": "1d", "week": "1w", "month": "1mo"}


@dataclass(frozen=True)
class Budget:
    """For each pool of competing rows: the lowest score flagged, and what share of its ties."""

    pool: pl.Expr
    limits: pl.DataFrame  # pool, score, share

    def flagged(self, frame: pl.DataFrame, score: Floats) -> Floats:
        """The share of each row that is flagged: 0 or 1, but in a tie for the last places."""
        pools = frame.with_columns(self.pool)["pool"]
        limit = self.limits[self.limits["pool"].search_sorted(pools).clip(0, len(self.limits) - 1)]
        last = limit["score"].to_numpy()
        return np.where(score == last, limit["share"].to_numpy(), score > last)


def fit_budget(
    rule: Rule, ranking: Ranking, design: Design, partitions: Sequence[Partition], workers: Workers
) -> Budget:
    """Rows with no label are ranked too, because in use they take up places like any other."""
    pool = pl.lit(0, pl.Int64)
    if rule.per:
        pool = pl.col(TIME).dt.truncate(_LENGTHS[rule.per]).dt.epoch("d").cast(pl.Int64)
        pool = pool.fill_null(-(2**40))
    if design.repeats > 1:
        pool = pool * design.repeats + pl.col(FOLD) // design.folds
    columns = [
        pool.alias("pool"),
        (pl.col(ranking.column) * (-1 if ranking.flipped else 1)).alias("score"),
        pl.col("weight"),
    ]
    sizes = pl.concat(workers.map(partial(_sizes, columns), partitions, "Counting rows to rank"))
    places = pl.col("weight").sum() * float(str(rule.top).rstrip("% ")) / 100
    if not str(rule.top).endswith("%"):
        places = pl.lit(float(str(rule.top)))
    budgets = sizes.group_by("pool").agg(places.alias("places"))
    kept: list[pl.DataFrame] = []
    for part in workers.map(partial(_top, columns, budgets), partitions, "Ranking rows"):
        kept = [_within_budget(pl.concat([*kept, part]), budgets)]
    left = pl.col("places").first() - (pl.col("weight").sum() - pl.col("weight").last())
    limits = (
        kept[0]
        .join(budgets, "pool", maintain_order="left")
        .group_by("pool")
        .agg(pl.col("score").last(), share=(left / pl.col("weight").last()).round(12).clip(0, 1))
    )
    return Budget(columns[0], limits.sort("pool"))


def budget_cutoff(
    budget: Budget, ranking: Ranking, partitions: Sequence[Partition], workers: Workers
) -> float:
    """The cutoff, in the model's own units, that flags every row that the budget flags at all."""
    last = float(np.median(budget.limits["score"].to_numpy()))
    if not ranking.flipped:
        return last
    whole = list(workers.map(partial(_are_whole, ranking.column), partitions, "Ranking rows"))
    return float(scorecard_cutoff(-last, all(whole)))


def describe_budget(rule: Rule, weighted: bool, test_rows_only: bool) -> str:
    """The budget, and the rows that it is spent on, in words."""
    rows = "test rows" if test_rows_only else "rows"
    amount = f"{rule.top:,} {rows}" if isinstance(rule.top, int) else f"{rule.top} of {rows}"
    amount += f" each {rule.per}" if rule.per else ""
    amount += ", counted by weight" if weighted else ""
    return f"The top {amount}; ties share the last places."


def _are_whole(column: str, load: Partition) -> bool:
    return (load()[column] % 1 == 0).all()


def _ranked(columns: list[pl.Expr], load: Partition) -> pl.DataFrame:
    return (frame := load()).with_columns(weight=pool_weights(frame)).select(columns)


def _sizes(columns: list[pl.Expr], load: Partition) -> pl.DataFrame:
    return _ranked(columns, load).group_by("pool").agg(pl.col("weight").sum())


def _top(columns: list[pl.Expr], budgets: pl.DataFrame, load: Partition) -> pl.DataFrame:
    return _within_budget(_ranked(columns, load), budgets)


def _within_budget(scores: pl.DataFrame, budgets: pl.DataFrame) -> pl.DataFrame:
    """The weight at each score that still gets a place, highest first."""
    ahead = pl.col("weight").cum_sum().shift(fill_value=0)
    # Rounding must not leave a sliver of a place for the next score.
    last = pl.col("score").filter(ahead < pl.col("places") * (1 - 1e-12)).min().over("pool")
    return (
        scores.sort("score", descending=True)
        .join(budgets, "pool", maintain_order="left")
        .filter(pl.col("score") >= last)
        .group_by("pool", "score", maintain_order=True)
        .agg(pl.col("weight").sum())
    )
