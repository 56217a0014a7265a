"""Where a model is wrong more often than it is on other rows with the same scores."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from evalpipe import numbers
from evalpipe.analyses.analysis import Analysed, Analysis, Need
from evalpipe.analyses.diagnosis.beliefs import Believer
from evalpipe.analyses.diagnosis.conditions import FEWEST_ROWS, Condition, comparable, conditions_on
from evalpipe.analyses.diagnosis.sample import Units, asked_for, lottery, sample_of
from evalpipe.analyses.diagnosis.search import Term, promising
from evalpipe.data.tables import ROW
from evalpipe.errors import InputError
from evalpipe.evaluation.evaluate import Evaluation
from evalpipe.evaluation.reduce.batches import Batch
from evalpipe.intervals.proportion import chance_of_at_least, wilson
from evalpipe.metrics.arrays import Floats, Mask, total_by
from evalpipe.results.judgement import Finding
from evalpipe.results.reviews import Examined, Segment

_FALSE_ALARMS = 0.04  # for all the models together
_SMALLEST_RATIO, _SMALLEST_EXCESS = 1.2, 0.01
_ENOUGH_ROWS = 200


@dataclass(frozen=True)
class _Found:
    inside: Mask
    alternatives: list[list[Term]]
    p: float


def _run(evaluation: Evaluation) -> Analysed:
    batch, design = sample_of(evaluation), evaluation.design
    units = Units(batch)
    finding = lottery(units.numbers, design.seed + 2**40) < 0.5
    conditions, holds = _conditions(evaluation, batch, finding)
    if not conditions or min(finding.sum(), (~finding).sum()) < FEWEST_ROWS:
        return ANALYSIS.skip("features", "No feature divides the rows. Set `dataset.features`.")
    leaders, found = evaluation.lookup.leaders, Analysed()
    for who in leaders:
        wrong, expected = _errors(evaluation, batch, design.candidates.index(who), units)
        segments = _confirmed(holds, wrong, expected, units, finding, len(leaders))
        records = []
        for each in segments:
            measured = each.inside & ~finding
            share = units.share(wrong, measured, expected)
            low, high = wilson(*share, design.z)
            records.append(
                Segment(
                    model=who.model,
                    **_written(each.alternatives, conditions),
                    rows=round(each.inside.mean() * design.rows),
                    n=measured.sum(),
                    metric="error_rate",
                    value=share.value,
                    low=low,
                    high=high,
                    expected=units.mean(expected, measured),
                    elsewhere=units.mean(wrong, ~each.inside & ~finding),
                    p_adjusted=each.p,
                )
            )
        features = len({each.feature for each in conditions})
        found.examined.append(
            Examined(analysis="segments", model=who.model, rows=len(batch), features=features)
        )
        found.segments.extend(records)
        found.findings.extend(_finding(first, len(records)) for first in records[:1])
    return found


def _conditions(
    evaluation: Evaluation, batch: Batch, finding: Mask
) -> tuple[list[Condition], Mask]:
    dataset = evaluation.predictions.dataset
    assert dataset.written
    conditions, holds = [], []
    for column in dataset.written.read(dataset.examined, batch.frame[ROW], ()).values():
        try:
            values = comparable(dataset.written.parsed(column))
        except InputError:
            continue  # `dataset.where` could not read it either
        for each in () if values is None else conditions_on(values):
            assert values is not None
            met = each.holds(values).to_numpy()
            if 0 < met[finding].sum() < finding.sum():
                conditions.append(each)
                holds.append(met)
    return conditions, np.array(holds)


def _errors(evaluation: Evaluation, batch: Batch, at: int, units: Units) -> tuple[Floats, Floats]:
    """Whether each row is wrong, and how often others with its answer and confidence are."""
    from scipy.optimize import isotonic_regression

    answer, sure, doubt = Believer.fitted(at, batch).of(batch)
    wrong, side = (doubt > 0.5).astype(float), answer
    for decision in evaluation.reduced.decisions_of(at)[:1]:
        mistakes = decision.mistakes(batch)
        wrong = mistakes.by_row(len(batch))
        if evaluation.task.exclusive:
            given = batch.label.astype(int)
            given[mistakes.rows] = mistakes.taken_for
            # Where a cutoff overrules the likelier answer, surer rows are wrong more often.
            overruled = (given != answer) & (
                evaluation.task.takes_cutoffs | (given >= len(evaluation.task.classes))
            )
            side, sure = answer * 2 + overruled, np.where(overruled, -sure, sure)
    expected = np.empty(len(batch))
    for rows in (
        pl.DataFrame({"side": side}).with_row_index().group_by("side").agg("index")["index"]
    ):
        own = rows.to_numpy()
        distinct, place = np.unique(sure[own], return_inverse=True)
        total, errors = (
            total_by(place, x[own], len(distinct)) for x in (units.weight, units.weight * wrong)
        )
        expected[own] = isotonic_regression(errors / total, weights=total, increasing=False).x[
            place
        ]
    return wrong, expected


def _confirmed(
    holds: Mask, wrong: Floats, expected: Floats, units: Units, finding: Mask, models: int
) -> list[_Found]:
    """Candidates from one half of the rows that stand in the other. Overlapping ones are merged."""
    weight = (units.weight / units.weight.mean())[finding]
    excess, variance = (wrong - expected)[finding], (expected * (1 - expected))[finding]
    candidates = list(promising(holds[:, finding], weight * excess, weight**2 * variance))
    found: list[_Found] = []
    taken = finding.copy()
    for place, terms in enumerate(candidates, start=1):
        inside = np.all([holds[k] ^ negated for k, negated in terms], axis=0)
        if (new := inside & ~taken).sum() < FEWEST_ROWS / 2 or (inside | finding).all():
            continue
        share, usual = units.share(wrong, new, expected), units.mean(expected, new)
        # The first candidate has half of the allowance for luck, the second a quarter, and so on.
        p = float(chance_of_at_least(*share, usual)) * models * 2**place
        if p >= _FALSE_ALARMS or share.value < max(
            usual * _SMALLEST_RATIO, usual + _SMALLEST_EXCESS
        ):
            continue
        taken |= inside
        for at, other in enumerate(found):
            if (inside & other.inside).sum() > min(inside.sum(), other.inside.sum()) / 2:
                kept = other.alternatives if (other.inside & ~inside).any() else []
                found[at] = _Found(inside | other.inside, [*kept, terms], other.p)
                break
        else:
            found.append(_Found(inside, [terms], p))
    return found


def _written(alternatives: list[list[Term]], conditions: list[Condition]) -> dict[str, str]:
    where = [" AND ".join(conditions[k].sql(no) for k, no in terms) for terms in alternatives]
    words = [" and ".join(conditions[k].words(no) for k, no in terms) for terms in alternatives]
    either = " OR ".join(f"({each})" for each in where) if where[1:] else where[0]
    return {"where": either, "words": ", or ".join(words)}


def _finding(first: Segment, count: int) -> Finding:
    return Finding(
        code="weak-segment",
        severity="warning",
        model=first.model,
        message=f"Where {first.words}, {first.model} is wrong on {numbers.percent(first.value)} of "
        f"rows, against {numbers.percent(first.expected)} of all rows with like scores."
        + f" There are {count} such segments."
        * (count > 1),
        advice="Look at these rows for a broken feed, wrong labels or a pattern that the model "
        "lacks. Consider keeping them from it.",
    )


_ROWS = Need[Evaluation](
    "rows", lambda e: e.design.rows >= _ENOUGH_ROWS, f"A search needs {_ENOUGH_ROWS} rows."
)
_FEATURES = Need[Evaluation](
    "features", lambda e: e.predictions.dataset.examined, "The data has no other column to search."
)
ANALYSIS: Analysis[Evaluation] = Analysis(
    "segments", _run, [asked_for("segments"), _ROWS, _FEATURES], ["weak-segment"]
)
