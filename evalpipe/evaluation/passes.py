"""The three passes over the rows. What they leave is small, however many rows there were."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from evalpipe.config.schema import Config
from evalpipe.data.tables import Predictions
from evalpipe.evaluation.bucket_sums import BucketPass, Cells, CellsKey, ClassSums, Pair, class_sums
from evalpipe.evaluation.cells import curve_bins, curve_cells, even_cells
from evalpipe.evaluation.design import Design, Ranking, Scope, make_design
from evalpipe.evaluation.grid import PROBABILITY_STEPS, Grid, make_grid, to_internal
from evalpipe.evaluation.intervals import placements
from evalpipe.evaluation.pairs import compared_pairs, paired_threshold
from evalpipe.evaluation.rows import Rows, Source, Sums, open_source, sum_batches
from evalpipe.evaluation.scores import ROW_BY_ROW, ScoreSummary, summarise_scores
from evalpipe.evaluation.tally import NEG, POS, Tally, tally_rows
from evalpipe.evaluation.thresholds import Decider, Decision
from evalpipe.metrics.sweep import Floats, Integers, Sweep
from evalpipe.workers import Workers

_SAMPLE_ROWS = 2**18


@dataclass(frozen=True)
class Reduced:
    """The rows, reduced to sums."""

    design: Design
    source: Source
    decisions: list[list[Decision]]
    pairs: list[Pair]
    actual: Mapping[Scope, ClassSums]
    tallies: Mapping[tuple[Ranking, Scope], Tally]
    scores: Mapping[Ranking, Mapping[Scope, ScoreSummary]]
    cells: Mapping[CellsKey, Cells]
    curve_bins: Mapping[Ranking, Integers]
    placements: Mapping[int, Floats]
    sums: Sums


def reduce_rows(config: Config, predictions: Predictions, workers: Workers) -> Reduced:
    source = open_source(predictions)
    design = make_design(config, predictions, source.rows, source.units)
    decider = Decider(config, predictions, design, workers)

    survey = _per_repeat(sum_batches(_survey, source, design, workers, "Counting classes"), design)
    actual = {scope: survey["actual", scope] for scope in design.scopes}
    class_weights = {scope: sums.weight for scope, sums in actual.items()}
    grids = {
        ranking: make_grid(
            [np.concatenate(survey["sample", ranking.column, side]) for side in (NEG, POS)],
            _sampled_whole(design),
            to_internal(decider.known_cutoffs(ranking.candidate), ranking.flipped),
            ranking.flipped,
            ranking.probability,
        )
        for ranking in design.rankings
    }

    tallied = sum_batches(
        partial(_tally, grids, class_weights), source, design, workers, "Tallying"
    )
    tallies = {(key[2], key[1]): tally for key, tally in _per_repeat(tallied, design).items()}
    decisions = decider.decisions(tallies)
    measured = [scope for scope in design.scopes if scope.role != "crossfit"]
    jobs = [(r, {scope: tallies[r, scope] for scope in measured}) for r in design.rankings]
    summarise = partial(summarise_scores, design, source.whole, class_weights)
    scores = dict(zip(design.rankings, workers.map(summarise, jobs, "Ranking"), strict=True))

    curves = {
        ranking: _curve_bins(design, ranking, tallies[ranking, design.overall], decisions)
        for ranking in design.rankings
        if not ranking.balanced
    }
    cells = {
        ("cells", scope, ranking): even_cells(tallies[ranking, scope], scope.cells)
        for ranking in design.rankings
        for scope in measured
    } | {
        ("curve", design.overall, ranking): curve_cells(tallies[ranking, design.overall], bins)
        for ranking, bins in curves.items()
    }
    pairs = compared_pairs(config, design)
    # DeLong's and McNemar's tests hold only for independent, unweighted rows.
    classical = pairs if not (design.weighted or design.grouped or design.folds > 1) else []
    placed = {
        ranking.candidate: _placements(tallies[ranking, design.overall])
        for ranking in design.rankings
        if classical and design.positive is not None
    }
    discordant = [
        ((one, other), mine, theirs)
        for one, other in classical
        for mine in decisions[one]
        if (theirs := paired_threshold(mine, decisions[other]))
        if not mine.budget and not theirs.budget
    ]
    last = BucketPass(design, decisions, grids, cells, class_weights, placed, discordant, classical)
    sums = _per_repeat(sum_batches(last, source, design, workers, "Summing errors"), design)
    return Reduced(
        design, source, decisions, pairs, actual, tallies, scores, cells, curves, placed, sums
    )


def _sampled_whole(design: Design) -> bool:
    return design.rows * design.repeats <= ROW_BY_ROW


def _survey(rows: Rows) -> Sums:
    """Each level's classes, and a sample of each score column with its extremes."""
    design = rows.design
    sums: Sums = {
        ("actual", scope): class_sums(
            scope, len(design.classes), rows.slot(scope), rows.label, rows.weight
        )
        for scope in design.scopes
    }
    share = len(rows) / (design.rows * design.repeats) / design.overall.rankings_per_model
    quota = len(rows) if _sampled_whole(design) else max(256, int(_SAMPLE_ROWS * share))
    for ranking in design.rankings:
        if ranking.balanced:
            continue
        score, is_class = rows.score(ranking), rows.label == ranking.class_index
        for side, scores in ((NEG, score[~is_class]), (POS, score[is_class])):
            sample = scores[:: max(1, len(scores) // quota)].copy()
            sums["sample", ranking.column, side] = [sample, np.array([score.min(), score.max()])]
    return sums


def _tally(
    grids: Mapping[Ranking, Grid], class_weights: Mapping[Scope, Floats], rows: Rows
) -> Sums:
    sums: Sums = {}
    for ranking, grid in grids.items():
        score, is_class = rows.score(ranking), rows.label == ranking.class_index
        bins = grid.bins(score)
        for scope in rows.design.scopes:
            weight = rows.weight_for(ranking, scope, class_weights[scope])
            sums["tally", scope, ranking] = tally_rows(
                grid, bins, score, is_class, weight, rows.level(scope), scope.size, scope.bins
            )
    return sums


def _per_repeat(sums: Sums, design: Design) -> Sums:
    if design.repeats == 1:
        return sums
    return {
        key: value / design.times_tested(key[1]) if isinstance(key[1], Scope) else value
        for key, value in sums.items()
    }


def _curve_bins(
    design: Design, ranking: Ranking, tally: Tally, decisions: list[list[Decision]]
) -> Integers:
    records = [decision.record for decision in decisions[ranking.candidate]]
    marked = to_internal([r.cutoff for r in records if r.cutoff is not None], ranking.flipped)
    if design.positive is None:
        return curve_bins(tally, max(40, min(100, 400 // len(design.classes))), marked)
    return curve_bins(
        tally, 200, np.r_[marked, PROBABILITY_STEPS] if ranking.probability else marked
    )


def _placements(tally: Tally) -> Floats:
    """By [bin, NEG or POS], less their class's mean."""
    weight = tally.weight[0]
    sweep = Sweep(tally.grid.edges, weight[:, POS], weight[:, NEG], np.zeros(1, dtype=int))
    placed = np.stack(placements(sweep)[::-1], axis=1)
    with np.errstate(all="ignore"):
        return np.asarray(placed - (placed * weight).sum(axis=0) / weight.sum(axis=0))
