"""Detects random label noise, from errors that do not become rarer as confidence rises.

On a hard task, errors fall steadily with confidence. Wrong labels leave a floor that is as high
among the surest rows as among the next, even under a model that has learnt to expect them.
"""

import math
from collections.abc import Iterator

import numpy as np
import polars as pl

from evalpipe import numbers
from evalpipe.checks.check import Check, Code, Need, Result, Unmet
from evalpipe.checks.diagnosis.row_confidence import ConfidenceModel, best_informed
from evalpipe.checks.diagnosis.sample import SamplingUnits, asked_for, sample_of
from evalpipe.checks.needs import ONE_CLASS_A_ROW
from evalpipe.compare import false_alarms
from evalpipe.intervals.proportion import Share, binomial_tail, wilson
from evalpipe.measure.evaluate import Evaluation
from evalpipe.results.reviews import Examined, LabelDoubt
from evalpipe.results.statistics import Records

DOUBTFUL_LABELS = Code("doubtful-labels", "labels that look wrong at random")

# All were set by simulation.
_BAND = 0.35  # of the rows with each answer
_LOWEST_FLOOR, _HIGHEST_FLOOR = 0.025, 0.25
_LEVEL = 0.08  # the most that errors may rise from the surest band to the next
_FEWEST = 10


def _run(evaluation: Evaluation) -> Iterator[Result]:
    design, at = evaluation.design, best_informed(evaluation.design)
    assert at is not None
    who, batch = design.candidates[at], sample_of(evaluation)
    answer, sure, _ = ConfidenceModel.fitted(at, batch).of(batch)
    place = pl.col("sure").rank("ordinal", descending=True) - 0.5
    ranked = pl.DataFrame({"answer": answer, "sure": sure}).select(
        (place / pl.len()).over("answer")
    )
    band = np.where(answer < len(design.classes), ranked.to_series().to_numpy() // _BAND, 2)
    yield Records(examined=[Examined(analysis="labels", model=who.model, rows=len(batch))])
    if min((band == 0).sum(), (band == 1).sum()) < _FEWEST:
        yield Unmet("rows", "There are too few rows.")
        return
    units, wrong = SamplingUnits(batch), (answer != batch.label) * 1.0
    surest, next_ = (units.share(wrong, band == k) for k in (0, 1))
    claims = [units.mean(1 - sure, band == k) for k in (0, 1)] if who.says_how_sure else None
    low, high = wilson(*surest, design.z)
    record = LabelDoubt(
        model=who.model,
        n=(band == 0).sum(),
        contradicted=surest.value,
        low=low,
        high=high,
        claimed=claims[0] if claims else None,
        less_sure=next_.value,
    )
    # Always giving the commonest answer leaves a floor too, so the other answers must be good.
    rarer = (band < 2) & (answer != np.bincount(answer[band < 2]).argmax())
    is_easy = rarer.sum() >= _FEWEST and units.mean(wrong, rarer) < _HIGHEST_FLOOR
    yield Records(label_doubts=[record])
    if not is_easy or surest.value >= _HIGHEST_FLOOR:
        yield DOUBTFUL_LABELS.skipped("The model is wrong too often to show up wrong labels.")
    elif _is_a_floor(surest, next_, claims):
        yield DOUBTFUL_LABELS.raised(
            who,
            severity="warning",
            message=f"The label contradicts {who.who.label} in {numbers.percent(surest.value)} "
            f"of the rows that it is surest of, and in {numbers.percent(next_.value)} of the "
            "next surest. Errors that do not thin out as confidence rises are often wrong labels.",
            advice="Export the rows with `--predictions`, sort them by `doubt`, and have the "
            "first checked. No figure here has been corrected.",
        )
    else:
        yield DOUBTFUL_LABELS.clear()


def _is_a_floor(surest: Share, next_: Share, claims: list[float] | None) -> bool:
    """Whether the surest rows are significantly often wrong, and about as often as the next."""
    rise = next_.value - surest.value
    if rise >= _LEVEL or binomial_tail(*surest, _LOWEST_FLOOR) > false_alarms.DOUBTFUL_LABELS:
        return False
    noise = math.sqrt(sum(each.value * (1 - each.value) / each.rows for each in (surest, next_)))
    # Few rows cannot show that errors are level. What the scores claim can then settle it.
    is_unexpected = claims and binomial_tail(*surest, claims[0]) < false_alarms.DOUBTFUL_LABELS
    is_learnt = claims and claims[1] - claims[0] < _LEVEL * 0.75
    return bool(rise + 1.5 * noise < _LEVEL or is_unexpected or is_learnt)


_GRADED = Need[Evaluation](
    "scores",
    lambda e: best_informed(e.design) is not None,
    "No model gives scores or a confidence.",
)
CHECK = Check(
    "labels",
    _run,
    [asked_for("labels"), _GRADED, ONE_CLASS_A_ROW],
    [DOUBTFUL_LABELS],
    ["label_doubts", "examined"],
)
