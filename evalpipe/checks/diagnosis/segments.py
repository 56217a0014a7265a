"""Where a model is wrong more often than it is on other rows with the same scores."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from evalpipe.checks.check import Check, Code, Need, Result, Unmet
from evalpipe.checks.diagnosis.conditions import (
    FEWEST_ROWS,
    Condition,
    comparable,
    conditions_on,
)
from evalpipe.checks.diagnosis.row_confidence import ConfidenceModel
from evalpipe.checks.diagnosis.sample import SamplingUnits, asked_for, sample_of
from evalpipe.checks.diagnosis.search import Term, best_segments
from evalpipe.compare import false_alarms
from evalpipe.compare.multiplicity import bonferroni
from evalpipe.data.tables import ROW
from evalpipe.errors import InputError
from evalpipe.helper import HELPER
from evalpipe.intervals.proportion import binomial_tail, wilson
from evalpipe.measure.evaluate import Evaluation
from evalpipe.measure.reduce.batches import Batch
from evalpipe.metrics.arrays import Floats, Mask, hash_uniform, isotonic_fit
from evalpipe.results.document import Candidate
from evalpipe.results.judgement import Finding
from evalpipe.results.privacy import WITHHELD
from evalpipe.results.reviews import Examined, Segment
from evalpipe.results.statistics import Records

WEAK_SEGMENT = Code(
    "weak-segment", "rows on which a model is wrong more often than its scores suggest"
)
_SMALLEST_RATIO, _SMALLEST_EXCESS = 1.3, 0.01
_ENOUGH_ROWS = 200
_ERRORS_FIRST = 1.25  # where two events point to the same rows, errors are the plainer


class _Event(NamedTuple):
    """An outcome of each row, with its probability among all the rows with similar scores."""

    metric: str
    seen: Floats
    expected: Floats
    sides: tuple[int, ...] = (1,)  # −1 where it is also a fault if it happens too seldom


@dataclass(frozen=True)
class _Confirmed:
    event: _Event
    side: int
    inside: Mask
    alternatives: list[list[Term]]
    p: float


def _run(evaluation: Evaluation) -> Iterator[Result]:
    batch, design = sample_of(evaluation), evaluation.design
    units = SamplingUnits(batch)
    searched = hash_uniform(units.numbers, design.seed + 2**40) < 0.5
    conditions, holds = _conditions(evaluation, batch, searched)
    if not conditions or min(searched.sum(), (~searched).sum()) < FEWEST_ROWS:
        yield Unmet("features", "No feature divides the rows. Set `dataset.features`.")
        return
    leaders = evaluation.lookup.leaders
    features = len({each.feature for each in conditions})
    for who in leaders:
        events = list(_events(evaluation, batch, design.candidates.index(who), units))
        records = []
        for each in _confirmed(holds, events, units, searched, len(leaders)):
            (metric, seen, expected, _), measured = each.event, each.inside & ~searched
            share = units.share(seen, measured, expected)
            low, high = wilson(*share, design.z)
            records.append(
                Segment(
                    model=who.model,
                    **_written(each.alternatives, conditions),
                    rows=round(each.inside.mean() * design.rows),
                    n=measured.sum(),
                    metric=metric,
                    value=share.value,
                    low=low,
                    high=high,
                    expected=units.mean(expected, measured),
                    elsewhere=units.mean(seen, ~each.inside & ~searched),
                    p_adjusted=each.p,
                    has_scores=who.output != "label" or who.has_confidence,
                )
            )
        examined = Examined(
            analysis="segments", model=who.model, rows=len(batch), features=features
        )
        yield Records(segments=records, examined=[examined])
        yield _finding(evaluation, who, records) if records else WEAK_SEGMENT.clear(who)


def _conditions(
    evaluation: Evaluation, batch: Batch, searched: Mask
) -> tuple[list[Condition], Mask]:
    dataset = evaluation.predictions.dataset
    assert dataset.written
    conditions, holds = [], []
    inputs = {name for each in evaluation.predictions.candidates for name in each.features}
    for column in dataset.written.read(dataset.examined, batch.frame[ROW], ()).values():
        try:
            values = comparable(dataset.written.parsed(column))
        except InputError:
            continue  # `dataset.where` could not read it either
        for each in () if values is None else conditions_on(values):
            assert values is not None
            met = each.holds(values).to_numpy()
            if 0 < met[searched].sum() < searched.sum():
                is_shown = each.feature in inputs or dataset.may_quote(each.feature)
                conditions.append(each if is_shown else each.without_its_value())
                holds.append(met)
    return conditions, np.array(holds)


def _events(
    evaluation: Evaluation, batch: Batch, at: int, units: SamplingUnits
) -> Iterator[_Event]:
    """The events that are searched: an error and, with one score, being positive.

    Errors alone can miss a segment with too many positives, since that adds misses and removes
    false alarms.
    """
    answer, sure, doubt = ConfidenceModel.fitted(at, batch).of(batch)
    wrong, side = (doubt > 0.5).astype(float), answer
    for decision in evaluation.reduced.decisions_of(at)[:1]:
        answers = decision.apply(batch.frame)
        wrong = answers.mistakes(batch.label).by_row(len(batch))
        if not batch.has_tags:
            # Where a cutoff overrules the likelier answer, surer rows are wrong more often.
            overruled = answers.mistakes(answer).by_row(len(batch)) > 1 - 1e-9
            side, sure = answer * 2 + overruled, np.where(overruled, -sure, sure)
    expected, weight = np.empty(len(batch)), units.weight
    for rows in (
        pl.DataFrame({"side": side}).with_row_index().group_by("side").agg("index")["index"]
    ):
        own = rows.to_numpy()
        expected[own] = _isotonic(-sure[own], wrong[own], weight[own])
    yield _Event("error_rate", wrong, expected)
    if len(rankings := evaluation.design.rankings_of(at)) == 1:
        positive = batch.is_class(rankings[0]).astype(float)
        risk = _isotonic(batch.score(rankings[0]), positive, weight)
        yield _Event("prevalence", positive, risk, (1, -1))


def _isotonic(score: Floats, outcome: Floats, weight: Floats) -> Floats:
    """Each row's fitted value. A helper has imported the optimiser already."""
    return np.interp(score, *HELPER.call(isotonic_fit, score, outcome, weight))


def _confirmed(
    holds: Mask, events: list[_Event], units: SamplingUnits, searched: Mask, models: int
) -> list[_Confirmed]:
    """Segments found in one half of the rows and significant in the other, merged on overlap."""
    weight, table = (units.weight / units.weight.mean())[searched], holds.compress(searched, axis=1)
    candidates = [
        (z * (_ERRORS_FIRST if event is events[0] else 1), terms, event, side)
        for event in events
        for side, z, terms in best_segments(
            table,
            weight * (event.seen - event.expected)[searched],
            weight**2 * (event.expected * (1 - event.expected))[searched],
            event.sides,
        )
    ]
    found: list[_Confirmed] = []
    taken, tried = searched.copy(), 0
    for _, terms, event, side in sorted(candidates, key=lambda each: -each[0]):
        inside = np.all([holds[k] ^ negated for k, negated in terms], axis=0)
        # Where one part has too many positives, calibration leaves all the rest with too few.
        is_the_rest = inside.mean() > (0.9 if event is events[0] else 0.5)
        if (new := inside & ~taken).sum() < FEWEST_ROWS / 2 or is_the_rest:
            continue
        # The first candidate has half of the false-alarm budget, the second a quarter, and so on.
        tried += 1
        p = float(bonferroni(_p_value(event, side, new, units), models * 2**tried))
        if p >= false_alarms.WEAK_SEGMENT:
            continue
        taken |= inside
        for at, other in enumerate(found):
            if (inside & other.inside).sum() > min(inside.sum(), other.inside.sum()) / 2:
                kept = other.alternatives if (other.inside & ~inside).any() else []
                if other.event is event and other.side == side:
                    either = inside | other.inside
                    found[at] = _Confirmed(event, side, either, [*kept, terms], other.p)
                break
        else:
            found.append(_Confirmed(event, side, inside, [terms], p))
    return found


def _p_value(event: _Event, side: int, among: Mask, units: SamplingUnits) -> float:
    """A one-sided binomial test against the expected rate; 1 if the gap is too small to matter."""
    value, rows = units.share(event.seen, among, event.expected)
    usual = units.mean(event.expected, among)
    more, less = (value, usual)[::side]
    if more < max(less * _SMALLEST_RATIO, less + _SMALLEST_EXCESS):
        return 1.0
    seen, truth = (value, usual) if side > 0 else (1 - value, 1 - usual)
    return float(binomial_tail(seen, rows, truth))


def _written(alternatives: list[list[Term]], conditions: list[Condition]) -> dict[str, str]:
    # A range reads from its lower end.
    alternatives = [
        sorted(terms, key=lambda term: (conditions[term[0]].feature, not term[1]))
        for terms in alternatives
    ]
    where = [" AND ".join(conditions[k].sql(no) for k, no in terms) for terms in alternatives]
    words = [" and ".join(conditions[k].words(no) for k, no in terms) for terms in alternatives]
    either = " OR ".join(f"({each})" for each in where) if where[1:] else where[0]
    return {"where": either, "words": ", or ".join(words)}


def _finding(evaluation: Evaluation, who: Candidate, segments: list[Segment]) -> Finding:
    count = f" There are {len(segments)} such segments." if segments[1:] else ""
    is_withheld = any(WITHHELD in each.words for each in segments)
    cure = " To see a withheld value, list its column in `dataset.features`." if is_withheld else ""
    return WEAK_SEGMENT.raised(
        who,
        severity="warning" if segments[0].has_scores else "info",
        message=segments[0].in_a_sentence(evaluation.task.term(evaluation.task.positive)) + count,
        advice=f"Check these rows for faulty data, wrong labels or a pattern that {who.model} has "
        f"not learnt. Until that is fixed, have a person or a rule decide them.{cure}",
    )


_ROWS = Need[Evaluation](
    "rows", lambda e: e.design.rows >= _ENOUGH_ROWS, f"A search needs {_ENOUGH_ROWS} rows."
)
_FEATURES = Need[Evaluation](
    "features", lambda e: e.predictions.dataset.examined, "The data has no other column to search."
)
CHECK = Check(
    "segments",
    _run,
    [asked_for("segments"), _ROWS, _FEATURES],
    [WEAK_SEGMENT],
    ["segments", "examined"],
)
