"""The three passes over the rows: bin edges, tallies, and sums by bucket."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from operator import attrgetter
from typing import Any

import numpy as np
import polars as pl
from scipy.special import chdtr

from evalpipe.data.tables import Predictions
from evalpipe.measure.decisions.decision import Decision
from evalpipe.measure.decisions.errors import Errors, Penalties
from evalpipe.measure.decisions.pairs import (
    Paired,
    PlacementGaps,
)
from evalpipe.measure.decisions.repeats import Inconsistent
from evalpipe.measure.decisions.rules import start_rules
from evalpipe.measure.decisions.setting import Tallied
from evalpipe.measure.design import Design, Ranking, Scope
from evalpipe.measure.labels.proxy_sums import sum_by_proxy
from evalpipe.measure.plan import MeasurementPlan
from evalpipe.measure.reduce.accumulator import Accumulator
from evalpipe.measure.reduce.batches import Batch, ClassWeights
from evalpipe.measure.reduce.cells import CellWeights, curve_bins, curve_cells, even_cells
from evalpipe.measure.reduce.classes import ActualClasses, ClassSums
from evalpipe.measure.reduce.confidence import ConfidenceTally
from evalpipe.measure.reduce.grid import (
    EVERY_SCORE_ROWS,
    PROBABILITY_STEPS,
    Grid,
    ScoreSample,
    make_grid,
    to_internal,
)
from evalpipe.measure.reduce.losses import Losses, Misses
from evalpipe.measure.reduce.pool import HeaviestRow, Shortfall, missed_weights
from evalpipe.measure.reduce.risks import Risks
from evalpipe.measure.reduce.source import Source, open_source, share_out
from evalpipe.measure.reduce.sweeps import SweepValues, sweep_values
from evalpipe.measure.reduce.tally import Tallies, Tally
from evalpipe.measure.reduce.values import BucketedValues, SummedValues, ValueTally, cell_edges
from evalpipe.measure.reduced import Reduced
from evalpipe.metrics.arrays import Floats, Integers, Mask
from evalpipe.results.lookup import grouped
from evalpipe.tasks.rules import OnConfidence
from evalpipe.workers import Workers

CHECKED_ROWS = 100_000
_TOO_EVEN = 1e-3  # the chance of buckets so much alike, below which they are dealt again


def reduce_rows(plan: MeasurementPlan, predictions: Predictions, workers: Workers) -> Reduced:
    """Make the three passes, fitting each of the plan's thresholds on the way."""
    source = open_source(plan, predictions, workers)
    reduced = _three_passes(plan, predictions, source)
    if _buckets_follow_the_data(reduced):
        source = replace(source, design=replace(source.design, redealt=True))
        reduced = _three_passes(plan, predictions, source)
    if plan.uses_proxy:
        mistakes = _errors_and_losses(reduced.design, reduced.decisions)
        sums = [each for each in mistakes if isinstance(each, Errors | Penalties)]
        by_proxy = sum_by_proxy(reduced.source, predictions, reduced.decisions, sums)
        return replace(reduced, proxy=by_proxy)
    return reduced


def _buckets_follow_the_data(reduced: Reduced) -> bool:
    """Whether the buckets share out the classes or the errors more evenly than chance would.

    They do where the rows were shuffled by numpy with the config's seed, since the first deal is
    that same permutation. Replicates would then vary too little.
    """
    design, overall = reduced.design, reduced.design.overall
    if design.units <= overall.buckets:
        return False
    actual, degrees = reduced.actual[overall], overall.buckets - 1
    errors = (reduced.totals[Errors(each)][overall].missed for each in reduced.decisions)
    # Rows that count in part, as in a tie, vary less than whole ones whatever the deal.
    counted = [each for each in errors if not (each.buckets % 1).any()]
    sums = [actual, *counted, *(each.whole for each in counted)]
    ratios = np.hstack([each.variance_ratio(actual.whole) for each in sums])
    return bool((chdtr(degrees, degrees * ratios) < _TOO_EVEN).any())


def _levels_of_one_group(actual: Mapping[Scope, ClassSums]) -> dict[Scope, Mask]:
    """The levels whose rows are all in one bucket. A fold's own interval is never used."""
    return {
        scope: alone
        for scope, sums in actual.items()
        if scope.role != "fold"
        if (alone := np.count_nonzero(sums.whole.buckets[..., 0], axis=0) == 1).any()
    }


def _three_passes(plan: MeasurementPlan, predictions: Predictions, source: Source) -> Reduced:
    design, overall = source.design, source.design.overall
    started = start_rules(plan, predictions, source)

    # First pass: the classes, and bin edges for the scores.
    actual, grids = _survey(source, [each for each in started if isinstance(each, Decision)])
    if design.grouped and (one_group := _levels_of_one_group(actual)):
        design, classes = replace(design, one_group=one_group), ActualClasses()
        source = replace(source, design=design)
        actual = source.accumulate([classes], "Counting classes")[classes]
    if predictions.dataset.summary.prevalence:
        design = replace(design, class_rows=actual[overall].rows[0].tolist())
        source = replace(source, design=design)
    weights = {scope: sums.weight for scope, sums in actual.items()}

    # Second pass: the tallies, which settle the remaining cutoffs and the cells.
    tallying = {r: Tallies(r, grids[r.column], weights) for r in design.rankings}
    sureness = {
        at: ConfidenceTally(at)
        for at in range(len(design.candidates))
        if _is_sure(plan, design, at)
    }
    measured = _value_tallies(predictions)
    totals = source.accumulate(
        [*sureness.values(), *measured.values(), *_by_column(tallying.values())], "Tallying"
    )
    distributions = totals.each(measured)
    tallies, confidence = tallied = Tallied(totals.each(tallying), totals.each(sureness))
    decisions = [each if isinstance(each, Decision) else each(tallied) for each in started]
    swept = _swept(source, weights, tallies, plan.details)
    cells = {
        r: {scope: even_cells(tallies[r][scope], scope.cells) for scope in design.measured_scopes}
        for r in design.rankings
        if plan.details
    }
    on_curve = {r: _curve_bins(design, tallies[r][overall], decisions) for r in cells if r.is_plain}

    # Third pass: sums by bucket, for the intervals.
    in_cells = {r: CellWeights(r, cells[r], weights) for r in cells}
    along = {
        r: CellWeights(r, {overall: curve_cells(tallies[r][overall], bins)}, weights)
        for r, bins in on_curve.items()
    }
    risks = {
        at: Risks(at, form)
        for at, who in enumerate(design.candidates)
        for form in design.forms
        if form.metric.of_gaps and who.says_how_sure
    }
    paired = Paired.of(design, plan.pairs, decisions, tallies)
    values = {
        whose: BucketedValues(
            *whose, {s: cell_edges(s, x, actual[s].whole.rows) for s, x in own.items()}
        )
        for whose, own in distributions.items()
    }
    binned = _by_column(in_cells.values(), along.values(), paired.gaps.values())
    named = risks, paired.disagreements, paired.swaps, values
    sums = [*_errors_and_losses(design, decisions), *(x for own in named for x in own.values())]
    checked = _RowsToCheck()
    totals = source.accumulate([checked, *sums, *binned], "Summing errors", last=True)
    return Reduced(
        source=replace(source),  # without what its batch has kept
        actual=actual,
        decisions=decisions,
        totals=totals,
        confidence=confidence,
        risks=totals.each(risks),
        tallies=tallies,
        swept=swept,
        cells=cells,
        cell_weights=totals.each(in_cells),
        curve_bins=on_curve,
        curve_weights=totals.each(along),
        pairs=list(plan.pairs),
        placement_gaps=totals.each(paired.gaps),
        disagreements=totals.each(paired.disagreements),
        swaps=totals.each(paired.swaps),
        checked=totals[checked],
        missed_rows=_missed_rows(predictions, source, decisions),
        values={
            whose: {
                scope: SummedValues(distributions[whose][scope], each.edges[scope], summed)
                for scope, summed in totals[each].items()
            }
            for whose, each in values.items()
        },
    )


def _by_column(*groups: Iterable[Tallies | CellWeights | PlacementGaps]) -> list[Accumulator[Any]]:
    """Those of one score column side by side, so that they share the finding of its bins."""
    return sorted(chain(*groups), key=attrgetter("ranking.column"))


def _swept(
    source: Source,
    weights: ClassWeights,
    tallies: Mapping[Ranking, Mapping[Scope, Tally]],
    has_intervals: bool,
) -> dict[Ranking, dict[Scope, SweepValues]]:
    sweeping = partial(sweep_values, source.design, source.as_one_batch(), weights, has_intervals)
    by_column = grouped(tallies, attrgetter("candidate", "column")).values()
    columns = [{ranking: tallies[ranking] for ranking in own} for own in by_column]
    found = share_out(source.workers, sweeping, columns, "Ranking")
    return {ranking: values for column in found for ranking, values in column.items()}


def _missed_rows(
    predictions: Predictions, source: Source, decisions: Sequence[Decision]
) -> dict[Decision, dict[Scope, Floats]]:
    """One more pass, over the pool, if the labelled rows were picked from one."""
    if not (source.design.picked and predictions.dataset.summary.pool):
        return {}
    parts = [(each, 0) for each in predictions.partitions]
    pool = replace(source, parts=parts, whole=None, keeps_unlabelled=True)
    heaviest, shortfalls = HeaviestRow(), {each: Shortfall(each) for each in decisions}
    totals = pool.accumulate([heaviest, *shortfalls.values()], "Counting the pool")
    return {
        decision: {scope: missed_weights(x, totals[heaviest]) for scope, x in by_scope.items()}
        for decision, by_scope in totals.each(shortfalls).items()
    }


def _value_tallies(predictions: Predictions) -> dict[tuple[str, str], ValueTally]:
    """One for each measure that was read of a model that these rows hold."""
    dataset, models = predictions.dataset, {each.model for each in predictions.candidates}
    return {x: ValueTally(*x, dataset.streaming) for x in dataset.measures if x[0] in models}


def _errors_and_losses(design: Design, decisions: list[Decision]) -> Iterator[Accumulator[Any]]:
    """The sums behind every metric that is a total over single rows."""
    yield from map(Errors, decisions)
    yield from map(Inconsistent, decisions if design.has_runs else ())
    for form in design.forms:
        if form.metric.penalty:
            yield from (Penalties(each, form.metric.id) for each in decisions)
        for at, who in enumerate(design.candidates):
            if form.metric.row_miss and who.output != "label":
                yield Misses(at, form.metric.id)
            if form.metric.row_loss and who.output == "probability":
                yield Losses(at, form)


def _is_sure(plan: MeasurementPlan, design: Design, candidate: int) -> bool:
    """Whether the candidate's confidence is tallied: if the task or a rule has a use for it."""
    who = design.candidates[candidate]
    asked = any(isinstance(rule, OnConfidence) for rule in plan.rules[who.who].values())
    return who.says_how_sure and design.task.reads_confidence(who, asked)


def _survey(
    source: Source, decided: Sequence[Decision]
) -> tuple[dict[Scope, ClassSums], dict[str, dict[Scope, Grid]]]:
    """Each level's classes, and each score column's grids, with the cutoffs among the edges."""
    design, classes = source.design, ActualClasses()
    rows = design.rows * design.repeats
    samples = {
        r: ScoreSample(
            r, rows * (len(design.classes) if r.pooled else 1) <= EVERY_SCORE_ROWS, not source.whole
        )
        for r in design.rankings
        if not r.balanced
    }
    totals = source.accumulate([classes, *samples.values()], "Counting classes")
    jobs = [(each, totals[each], _cutoffs(r, decided)) for r, each in samples.items()]
    grids = share_out(source.workers.here, partial(_grids, design.scopes), jobs, "Binning scores")
    return totals[classes], {r.column: own for r, own in zip(samples, grids, strict=True)}


def _grids(
    scopes: Sequence[Scope], job: tuple[ScoreSample, list[tuple[Floats, ...]], Floats]
) -> dict[Scope, Grid]:
    sample, parts, cutoffs = job
    sides = [np.concatenate(each) for each in zip(*parts, strict=True)]
    # Rows that stream are ranked by their bins, and a rare class would fill only the first few.
    apart = sides.pop() if sample.complete else np.zeros(0)
    return make_grid(sample.ranking, sides, sample.complete, cutoffs).for_scopes(scopes, apart)


def _cutoffs(ranking: Ranking, decisions: Sequence[Decision]) -> Floats:
    own = [d.record for d in decisions if d.candidate == ranking.candidate]
    cutoffs = [each.cutoff for each in own if not each.on_confidence]
    return to_internal([cutoff for cutoff in cutoffs if cutoff is not None], ranking.flipped)


def _curve_bins(design: Design, tally: Tally, decisions: Sequence[Decision]) -> Integers:
    marked = _cutoffs(tally.grid.ranking, decisions)
    if len(design.task.scored) == 1 and tally.grid.ranking.probability:
        marked = np.r_[marked, PROBABILITY_STEPS]
    return curve_bins(tally, design.task.curve_points, marked)


class _RowsToCheck(Accumulator[list[pl.DataFrame]]):
    """The cross-check's seeded sample."""

    def add(self, batch: Batch) -> list[pl.DataFrame]:
        design, frame = batch.design, batch.frame
        quota = -(-len(batch) * CHECKED_ROWS // (design.rows * design.repeats))
        if quota < len(batch):
            frame = frame[
                np.sort(design.random(3, batch.offset).choice(len(batch), quota, replace=False))
            ]
        return [frame]
