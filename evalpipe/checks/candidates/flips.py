"""The items that a switch of model fixes or breaks, for the export and as examples."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from evalpipe.checks.check import Check, Need, Result
from evalpipe.checks.diagnosis.examples import ASKED_FOR, shown_columns, true_labels
from evalpipe.data.tables import ITEM_SHARE, KEY, ROW, runs_column
from evalpipe.measure.decisions.decision import Decision
from evalpipe.measure.decisions.repeats import wrong_by_item
from evalpipe.measure.evaluate import Evaluation
from evalpipe.measure.reduce.batches import Batch
from evalpipe.results.reviews import Flip, FlipSide
from evalpipe.results.statistics import Records

Rivals = tuple[Decision, Decision]


def rivals(evaluation: Evaluation) -> list[Rivals]:
    """Each candidate's main decision, with that of each model that it is compared with."""
    reduced = evaluation.reduced
    return [pair for pair in reduced.swaps if pair[0] is reduced.decisions_of(pair[0].candidate)[0]]


def changes(batch: Batch, mine: Decision, theirs: Decision) -> pl.Series:
    """For each row, `fixed` or `broken` if its item is, and otherwise null."""
    gain = np.sign(wrong_by_item(theirs, batch) - wrong_by_item(mine, batch)).astype(int)
    return pl.Series(["broken", None, "fixed"]).gather(gain[batch.item] + 1)


def _first_flips(batch: Batch, pair: Rivals, most: int) -> pl.DataFrame:
    """The rows of the first items of each change, with both answers and how right they are."""
    columns: dict[str, Any] = {"row": ROW, "change": changes(batch, *pair)}
    columns["share"] = ITEM_SHARE if batch.design.has_runs else 1.0
    for side, each in zip(("own", "baseline"), pair, strict=True):
        runs = runs_column(each.record.model)
        columns[f"{side} answer"] = each.apply(batch.frame).in_words(batch.design.classes)
        columns[f"{side} wrong"] = pl.Series(batch.once(each.mistakes).by_row(len(batch)))
        columns[f"{side} runs"] = runs if runs in batch.frame else 1
    flips = batch.frame.select(shown_columns(), label=true_labels(batch), **columns)
    return _earliest(flips.drop_nulls("change"), most)


def _earliest(flips: pl.DataFrame, most: int) -> pl.DataFrame:
    return flips.filter(pl.col("row").rank("dense").over("change") <= most)


def _side(item: pl.DataFrame, side: str) -> FlipSide:
    runs, wrong = item[f"{side} runs"][0], item[f"{side} wrong"]
    right = round(runs * (1 - np.average(wrong, weights=item["share"])))
    typical = item.filter(wrong == (wrong.min() if 2 * right > runs else wrong.max()))
    shares = typical.group_by(answer=f"{side} answer").agg(pl.sum("share").round(9))
    commonest = shares.sort("share", "answer", descending=[True, False])["answer"][0]
    return FlipSide(answer=commonest, runs=runs, right=right)


def _flips(evaluation: Evaluation, pair: Rivals) -> Iterator[Flip]:
    config, most = evaluation.config, evaluation.config.report.examples
    batches = (Batch(load(), evaluation.design) for load in evaluation.predictions.partitions)
    found = _earliest(pl.concat(_first_flips(each, pair, most) for each in batches if each), most)
    for item in found.sort("change", "row").partition_by("change", "row"):
        first = item.row(0, named=True)
        yield Flip(
            **pair[0].record.who._asdict(),
            baseline_model=pair[1].record.model,
            columns={name: first[KEY + name] for name in config.dataset.exported},
            **{key: first[key] for key in ("change", "row", "label")},
            own=_side(item, "own"),
            baseline=_side(item, "baseline"),
        )


def _run(evaluation: Evaluation) -> Iterator[Result]:
    yield Records(flips=[flip for pair in rivals(evaluation) for flip in _flips(evaluation, pair)])


_RIVAL = Need[Evaluation]("models", rivals, "No two models share a threshold.")
CHECK = Check("flips", _run, [ASKED_FOR, _RIVAL], records=["flips"])
