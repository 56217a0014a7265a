"""Which columns are compared with the reference: each model's output, and each feature."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
import polars as pl

from evalpipe.checks.drift.bins import ColumnBins, as_numbers, bins_of
from evalpipe.compare.psi import PROBABILITY_LIMITS
from evalpipe.data.parsing.dtypes import is_text
from evalpipe.data.parsing.identifiers import looks_like_identifier, looks_like_prose
from evalpipe.data.tables import MonitoredRows, pool_weights, watched_column
from evalpipe.measure.outputs import ModelOutputs
from evalpipe.metrics.arrays import side_by_side
from evalpipe.tasks.task import output_column

Read = Callable[[pl.DataFrame], pl.Series]


@dataclass(frozen=True, eq=False)
class Column:
    """A feature, or one view of a model's output, with the bins that the reference gave it."""

    name: str  # of the feature, or of the model
    kind: Literal["scores", "feature"]
    read: Read
    bins: ColumnBins
    why_not_compared: str | None = None  # its missing values are still counted
    is_required: bool = True  # a gate on each feature cannot pass without it
    may_quote: bool = True  # otherwise its PSI is shown, and none of its bins or levels

    @property
    def has_values(self) -> bool:
        """Whether the reference gave it any bin but those for rare, new and missing values."""
        return len(self.bins.names) > 3


def monitored_columns(rows: MonitoredRows, table: pl.DataFrame) -> Iterator[Column]:
    """The outputs, then the features. `table` holds the rows that set the bins."""
    latest, reference = rows.latest.dataset, (rows.reference or rows.latest).dataset
    weight = pool_weights(table).to_numpy()
    for who in rows.latest.candidates:
        outputs = ModelOutputs(who, latest.task)
        for read in _views(outputs, table):
            yield Column(who.model, "scores", read, bins_of(read(table), weight, outputs.flipped))
    for name in dict.fromkeys([*reference.watched, *latest.watched]):
        read = partial(_named, watched_column(name))
        values, reason = read(table).alias(name), None
        if name not in reference.watched:
            reason = "The reference has no such column."
        elif values.dtype.is_temporal():
            reason = "It holds dates, which always move."
        elif looks_like_prose(values) or (
            looks_like_identifier(values) and (is_text(values) or not rows.features_listed)
        ):
            reason = "Its values hardly ever repeat, like identifiers or prose."
        bins = bins_of(values.clear() if reason else values, weight)
        is_required = rows.features_listed or not reason or name not in reference.watched
        yield Column(name, "feature", read, bins, reason, is_required, latest.may_quote(name))


def _views(outputs: ModelOutputs, table: pl.DataFrame) -> list[Read]:
    """The class given; each tag given; the one score; or a summary of several and the top class."""
    is_label = outputs.candidate.output == "label"
    if is_label and output_column(*outputs.candidate.who) in table:
        return [partial(_first_choice, outputs)]
    if outputs.candidate.output == "probability" and len(outputs.columns) == 1:
        return [partial(_probability, name) for name in outputs.columns.values()]
    if is_label or len(outputs.columns) == 1:
        return [partial(_named, name) for name in outputs.columns.values()]
    return [partial(_summary, outputs), partial(_first_choice, outputs)]


def _named(name: str, frame: pl.DataFrame) -> pl.Series:
    """A column that these rows lack is missing in every one."""
    return frame[name] if name in frame else pl.Series(dtype=pl.String).clear(frame.height)


def _probability(name: str, frame: pl.DataFrame) -> pl.Series:
    return as_numbers(_named(name, frame)).clip(*PROBABILITY_LIMITS)


def _first_choice(outputs: ModelOutputs, frame: pl.DataFrame) -> pl.Series:
    answers = outputs.first_choices(frame).in_words(outputs.task.classes)
    return answers.scatter(np.flatnonzero(~outputs.known(frame)), None)


def _summary(outputs: ModelOutputs, frame: pl.DataFrame) -> pl.Series:
    """In the model's own units."""
    summary = outputs.task.summarise_scores(side_by_side(outputs.scores(frame).values()))
    if outputs.candidate.output == "probability":
        summary = summary.clip(*PROBABILITY_LIMITS) + (summary - 1).clip(0)  # tags can sum past 1
    return pl.Series(-summary if outputs.flipped else summary)
