"""Rules that choose cutoffs: on one score, on each tag's score, and on confidence.

A trained model's training rows choose them. For outputs made elsewhere the measured rows do, once
they are tallied, and the selection bias of that is estimated.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from evalpipe import numbers
from evalpipe.measure.decisions.best_cutoff import Choice, describe_failure
from evalpipe.measure.decisions.decision import ByConfidenceCutoff, ByCutoff, ByTagCutoffs, Decision
from evalpipe.measure.decisions.selection import (
    ConfidenceCutoffBias,
    CutoffBias,
    TagCutoffBias,
    cross_fit,
)
from evalpipe.measure.decisions.setting import ON_THESE_ROWS, Fitting, Tallied, in_training
from evalpipe.measure.reduce.batches import Batch
from evalpipe.measure.reduce.confidence import EDGES, ConfidenceTally
from evalpipe.measure.reduce.grid import to_internal
from evalpipe.measure.reduce.tally import POS
from evalpipe.metrics import Catalogue
from evalpipe.metrics.answers import ALONG_CONFIDENCE
from evalpipe.metrics.arrays import Floats
from evalpipe.metrics.formula import Formula

_TAGS_NAMED = 5


def fit_cutoff(fitting: Fitting, tallied: Tallied | None) -> Decision:
    """A cutoff on the score of one of two classes. With no tallies, training rows choose it."""
    setting, bias = fitting.setting, None
    (ranking,) = fitting.design.rankings_of(setting.candidate)
    if tallied:
        choice, of_folds, optimism = fitting.on_all_rows(tallied.scores[ranking])
        tally = tallied.scores[ranking][fitting.design.overall]
        edges = _cutoffs([choice])
        choices = [replace(choice, cutoff=tally.cutoffs_at(edges).item())]
        of_folds = tally.cutoffs_at(of_folds)
        # An unlabelled row may score in the gap between the edge and the cutoff that is printed.
        edges = to_internal(_cutoffs(choices), ranking.flipped)
        where = "chosen on these rows, and the figures allow for that by cross-fitting"
        by_class = optimism if ranking.class_index == POS else optimism[::-1]
        bias = CutoffBias(by_class, goal=fitting.rule.maximize or "expected_cost")
    else:
        choices = fitting.in_training(ranking, ranking.class_index)
        of_folds = edges = _cutoffs(choices)
        where = in_training(len(choices))
    record = fitting.record(choices, of_folds, where)
    return ByCutoff(setting.candidate, setting.outputs, record, edges, selection_bias=bias)


def fit_tag_cutoffs(fitting: Fitting, tallied: Tallied | None) -> Decision:
    """A cutoff for each tag, by the same rule. With no tallies, training rows choose them."""
    setting, bias, tags = fitting.setting, None, fitting.design.classes
    rankings = fitting.design.rankings_of(setting.candidate)
    if tallied:
        fitted = [fitting.on_all_rows(tallied.scores[each]) for each in rankings]
        choices, where = [[each.choice] for each in fitted], ON_THESE_ROWS
        bias = TagCutoffBias(np.array([each.optimism for each in fitted]))
        tallies = [tallied.scores[each][fitting.design.overall] for each in rankings]
        shown = [
            x.cutoffs_at(_cutoffs(own)).item() for x, own in zip(tallies, choices, strict=True)
        ]
    else:
        choices = [fitting.in_training(each, 1) for each in rankings]
        shown = [float(np.median(_cutoffs(each))) for each in choices]
        where = in_training(len(choices[0]))
    failures = [
        f"“{tag}”: {why}"
        for tag, own in zip(tags, choices, strict=True)
        if (why := describe_failure(fitting.rule, own))
    ]
    if rest := failures[_TAGS_NAMED:]:
        failures[_TAGS_NAMED:] = [f"So too for {numbers.counted(len(rest), 'other tag')}."]
    cutoffs = np.column_stack([_cutoffs(each) for each in choices])
    record = setting.record(
        fitting.rule,
        kind="fitted",
        cutoff=None,
        class_cutoffs=dict(zip(tags, shown, strict=True)),
        description=f"{fitting.goal}, for each tag: {where}.",
        note=" ".join(failures) or None,
    )
    return ByTagCutoffs(setting.candidate, setting.outputs, record, cutoffs, selection_bias=bias)


def fit_confidence_cutoff(fitting: Fitting, tallied: Tallied | None) -> Decision:
    """The confidence under which the model abstains. With no tallies, training rows choose it."""
    setting, design, bias = fitting.setting, fitting.design, None
    choose = partial(_choose_confidence, fitting)
    if tallied:
        tallies = [tallied.confidence[setting.candidate]]
    else:
        folds = fitting.training_rows(design.rankings_of(setting.candidate)[0])
        tallies = [ConfidenceTally(setting.candidate).add(Batch(rows, design)) for rows in folds]
    choices = [choose(each.weight.sum(axis=0), each.squares.sum(axis=0)) for each in tallies]
    of_folds, where = _cutoffs(choices), in_training(len(choices))
    if tallied:
        weight, squares, edges = tallies[0].weight, tallies[0].squares, np.r_[EDGES, -np.inf]
        of_folds, rates = cross_fit(
            design, edges, weight, squares, lambda w, s: choose(w, s).cutoff
        )
        bias = ConfidenceCutoffBias(rates * weight.sum(axis=(0, 1)) / weight.sum())
        where = ON_THESE_ROWS
    record = fitting.record(choices, of_folds, where, on_confidence=True)
    return ByConfidenceCutoff(
        setting.candidate, setting.outputs, record, _cutoffs(choices), selection_bias=bias
    )


def _choose_confidence(fitting: Fitting, weight: Floats, squares: Floats) -> Choice:
    """Sums are by [bin, wrong or right]. No cutoff admits the rows of the last bin."""
    rows, catalogue = float(weight.sum()), Catalogue()
    restated = {
        id: replace(catalogue[id], formula=Formula(text.format(rows=rows)))
        for id, text in ALONG_CONFIDENCE.items()
    }
    return fitting.choose(EDGES, weight[:-1], squares[:-1], restated)


def _cutoffs(choices: list[Choice]) -> Floats:
    return np.array([each.cutoff for each in choices])
