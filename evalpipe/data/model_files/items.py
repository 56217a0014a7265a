"""A model's own file in memory: each item's runs, ready to be looked up by the item's id."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from evalpipe.config.models import qualified

HASH, START, RUNS, ANSWERED, FAILED = "hash", "start", "runs", "answered", "failed"


def item_column(model: str) -> str:
    """UInt32: a row's position among the items of this model's file; null if it has none."""
    return f"__item {model}"


def with_qualified_names(model: str, parsed: pl.DataFrame) -> pl.DataFrame:
    """The model's columns of a file's parsed rows, named as a row set knows them."""
    kinds = (name.partition(" ") for name in parsed.columns)
    return parsed.select(
        parsed[f"{kind} {name}"].alias(f"{kind} {qualified(model, name)}")
        for kind, _, name in kinds
        if name and kind not in ("__hash", "__key")
    )


@dataclass(frozen=True)
class ModelFile:
    """One model's outputs. An item's runs lie together, and the first is a random one of them."""

    model: str
    description: str
    # For each key: its HASH, its START and RUNS in `values`, whether it was ANSWERED, and if so how
    # many lines FAILED and were passed over.
    items: pl.DataFrame
    values: pl.DataFrame  # parsed, a row for each run
    needed: dict[str, str]  # the columns without which a row is dropped, by the cause in words
    may_be_blank: Sequence[str]  # those in which no answer is an abstention
    keyless: int  # lines with no key

    @property
    def has_repeats(self) -> bool:
        """Whether any item was run more than once."""
        return self.values.height > self.items.height

    def find(self, hashes: pl.Series) -> pl.Series:
        """The `item_column` for rows whose ids have these hashes."""
        name = item_column(self.model)
        known = self.items.select(HASH).with_row_index(name)
        return hashes.to_frame(HASH).join(known, HASH, "left", maintain_order="left")[name]

    def first_runs(self, items: pl.Series) -> list[pl.Series]:
        """One run's outputs for each of these items."""
        places = self.items[START].gather(items)
        found = (column.gather(places) for column in self.values)
        return [each.fill_null("") if each.name in self.may_be_blank else each for each in found]

    def runs_of(self, items: pl.Series) -> pl.Series:
        """How often each of these items was run. One that the file lacks takes one row."""
        return self.items[RUNS].gather(items).fill_null(1)

    def every_run(self, frame: pl.DataFrame) -> pl.DataFrame:
        """The outputs of all the runs of these rows."""
        if not self.has_repeats:
            return frame.select(self.values.columns)
        own = self.items.select(pl.col(START, RUNS).gather(frame[item_column(self.model)]))
        later = own.filter(pl.col(RUNS) > 1).select(
            pl.int_ranges(pl.col(START) + 1, pl.col(START) + pl.col(RUNS)).explode()
        )
        parts = [frame.select(self.values.columns), self.values[later.to_series()]]
        return pl.concat(parts, how="vertical_relaxed")

    def total(self, column: str, frame: pl.DataFrame) -> int:
        """The sum of a column of `items` over these rows."""
        return int(self.items[column].gather(frame[item_column(self.model)]).sum())
