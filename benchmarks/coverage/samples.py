"""One sample of a cell, put through evalpipe: each figure beside its true value."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.special import expit, logit, ndtr, ndtri

from benchmarks.coverage import many_classes, other_tasks
from benchmarks.coverage.cases import Cell
from benchmarks.coverage.running import Columns, measured
from benchmarks.coverage.shapes import of_fits, population, separation
from benchmarks.coverage.truth import COSTS
from evalpipe.config.schema import Config
from evalpipe.data.tables import FOLD, GROUP, LABEL, WEIGHT, Dataset, Predictions, Slicing
from evalpipe.measure.estimate.candidate import Measurer
from evalpipe.measure.passes import reduce_rows
from evalpipe.measure.plan import MeasurementPlan
from evalpipe.metrics import Catalogue
from evalpipe.results.document import Candidate, DatasetSummary, Document, SplitSummary
from evalpipe.tasks.task import output_column
from evalpipe.workers import Workers

FOLDS = 5
TOGETHER = 10
"""Samples of independent rows are evaluated as the levels of one slice, which is much quicker.

Up to ten levels, a level gets the same methods, buckets and cells as a whole table does.
"""
_SCORE = output_column("model")
_RENAMED = {"y": LABEL, "s": _SCORE, "w": WEIGHT, "g": GROUP, "fold": FOLD}


class Figure(NamedTuple):
    value: float | None
    low: float | None
    high: float | None
    truth: float


Figures = dict[str, Figure]


def draw(cell: Cell, random: np.random.Generator) -> dict[str, np.ndarray]:
    """Labels `y` and scores `s`, and by the design weights `w` or groups `g`."""
    columns = {}
    latent, noise = random.standard_normal((2, cell.rows))
    if cell.design == "grouped":
        # Half the variance of both the label's latent value and the score is the group's.
        group = np.arange(cell.rows, dtype=np.uint32) // cell.size
        shared = random.standard_normal((2, group[-1] + 1))[:, group]
        latent, noise = (shared + np.stack([latent, noise])) / np.sqrt(2)
        columns["g"] = group
    label = latent < ndtri(cell.sampled_prevalence)
    if cell.design == "weighted":
        columns["w"] = np.where(label, 1, 5) * random.lognormal(0, 0.6, cell.rows)
    scores = population(cell.prevalence, cell.auc, cell.shape).scores(label, ndtr(noise))
    return {"y": label, "s": scores, **columns}


def roles(columns: Columns) -> dict[str, str]:
    return {role: name for role, name in (("weight", "w"), ("group", "g")) if name in columns}


def sample(cell: Cell, random: np.random.Generator) -> list[Figures]:
    """One sample's figures, or those of several where that is quicker."""
    if special := _DESIGNS.get(cell.design):
        return [special(cell, random)]
    truth = population(cell.prevalence, cell.auc, cell.shape).truth(cell.prevalence)
    count = 1 if cell.design == "grouped" else TOGETHER
    return _measured(cell, [draw(cell, random) for _ in range(count)], truth, random)


def _cross_validated(cell: Cell, random: np.random.Generator) -> Figures:
    """Linear discriminant analysis. The truth is the mean performance of the five fits."""
    label = random.random(cell.rows) < cell.prevalence
    shift = np.full(cell.size, separation(cell.auc) / np.sqrt(cell.size))
    features = random.standard_normal((cell.rows, cell.size)) + np.outer(label, shift)
    fold = np.empty(cell.rows, dtype=np.uint16)
    fold[np.argsort(label, kind="stable")] = np.arange(cell.rows) % FOLDS
    score, fits = np.empty(cell.rows), []
    for test in (fold == k for k in range(FOLDS)):
        x, y = features[~test], label[~test]
        means = np.stack([x[~y].mean(axis=0), x[y].mean(axis=0)])
        weights = np.linalg.solve(np.cov((x - means[y.astype(int)]).T), means[1] - means[0])
        offset = logit(y.mean()) - weights @ means.mean(axis=0)
        score[test] = expit(features[test] @ weights + offset)
        fits.append((offset, offset + weights @ shift, float(np.linalg.norm(weights))))
    pooled, each = of_fits(cell.prevalence, fits)
    truth = pooled.truth(cell.prevalence)
    truth |= {id: np.mean([fit.ranking[id] for fit in each]) for id in pooled.ranking}
    return _measured(cell, [{"y": label, "s": score, "fold": fold}], truth, random)[0]


def _of_many_classes(cell: Cell, random: np.random.Generator) -> Figures:
    table = many_classes.table(cell)
    columns, keys = many_classes.as_input(*table.draw(cell.rows, random))
    return _beside(measured(columns, **keys), table.truth)


def _difference(cell: Cell, random: np.random.Generator) -> Figures:
    """A better model less a worse one. Their errors are correlated, as two real models' are."""
    aucs, cutoff = {"a": cell.auc - 0.03, "b": cell.auc}, cell.prevalence
    models = {name: population(cell.prevalence, auc, cell.shape) for name, auc in aucs.items()}
    label, shared = random.random(cell.rows) < cell.prevalence, random.normal(size=cell.rows)
    columns = {
        name: model.scores(label, ndtr(random.normal(0.8 * shared, 0.6)))
        for name, model in models.items()
    }
    keys = {"models": {name: {"scores": name} for name in models}, "thresholds": [cutoff]}
    document = measured({"y": label, **columns}, ["comparisons"], costs=COSTS, **keys)
    worse, better = (model.truth(cutoff) for model in models.values())
    return {
        c.metric: Figure(c.difference, c.low, c.high, better[c.metric] - worse[c.metric])
        for c in document.comparisons
        if c.metric in better and c.class_ is None and c.metric != "prevalence"
    }


def _of_a_rule(cell: Cell, random: np.random.Generator) -> Figures:
    """The truth is what the printed cutoff does on new rows."""
    rule = {"rule": {"maximize": cell.goal}}
    document = measured(draw(cell, random), thresholds=rule, costs=COSTS)
    source = population(cell.prevalence, cell.auc, cell.shape)
    return _beside(document, source.at(document.thresholds[0].cutoff))


_DESIGNS = {
    "kfold": _cross_validated,
    "classes": _of_many_classes,
    "difference": _difference,
    "rule": _of_a_rule,
    **dict.fromkeys(
        other_tasks.POPULATIONS, lambda *given: _beside(*other_tasks.evaluated(*given))
    ),
}


def _beside(document: Document, truth: dict[str, float]) -> Figures:
    return {
        e.metric: Figure(e.value, e.low, e.high, truth[e.metric])
        for e in document.estimates
        if e.metric in truth and e.class_ is None
        if e.threshold in (None, document.thresholds[0].name)
    }


def _measured(
    cell: Cell, samples: list[Columns], truth: dict[str, float], random: np.random.Generator
) -> list[Figures]:
    settings = {"dataset": {}, "models": {"model": {"scores": "score"}}, "costs": COSTS}
    settings |= {"thresholds": {"default": cell.prevalence}, "seed": int(random.integers(2**31))}
    rows = _predictions(samples)
    reduced = reduce_rows(
        MeasurementPlan.of(Config.model_validate(settings), rows), rows, Workers()
    )
    design = reduced.design
    forms = [f for f in design.task.forms(Catalogue().values()) if f.metric.id in truth]
    scope = design.scope("slice") or design.overall
    measures = Measurer(reduced, [f for f in forms if not f.named], scope).measures(0)
    found = {m.metric.id: np.hstack([m.value, *m.ends()]) for m in measures.values()}
    return [{id: Figure(*found[id][at], truth[id]) for id in truth} for at in range(len(samples))]


def _predictions(samples: list[Columns]) -> Predictions:
    frame = pl.concat(
        pl.DataFrame(columns).with_columns(sample=pl.lit(number, pl.UInt16))
        for number, columns in enumerate(samples)
    )
    frame = frame.cast({"y": pl.UInt16}).rename(_RENAMED, strict=False)
    rows, split = len(frame), None
    if FOLD in frame:
        sizes = {"train_rows": rows - rows // FOLDS, "test_rows": rows // FOLDS}
        split = SplitSummary(method="kfold", description="", folds=FOLDS, **sizes)
    summary = DatasetSummary(
        task="binary",
        source="simulated",
        target="label",
        rows=rows,
        dropped=0,
        excluded=0,
        classes=["0", "1"],
        positive="1",
        class_counts=np.bincount(frame[LABEL], minlength=2).tolist(),
        **roles(samples[0]),
    )
    kind = "trained" if split else "scores"
    candidate = Candidate(
        model="model", resampling="none", kind=kind, description="", output="probability"
    )
    dataset = Dataset(summary, "", [frame.clone])
    if len(samples) > 1:
        levels = [str(number) for number in range(len(samples))]
        dataset = replace(dataset, slicings=[Slicing("sample", "sample", levels)])
    return Predictions(dataset, [frame.clone], [candidate], split)
