"""How much each row's label is expected to move the gates' metrics and the headline ones.

A weighted estimate varies least when rows are picked in proportion to the root of their expected
squared influence. Each metric's is scaled to a mean of 1, so that the sum of the variances, each
over that of a simple random sample, is what is made least.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from evalpipe.config.gates import Gate
from evalpipe.config.schema import Config
from evalpipe.data.tables import weights_of
from evalpipe.measure.decisions.decision import Decision
from evalpipe.measure.design import Design
from evalpipe.measure.outputs import ModelOutputs
from evalpipe.metrics.arrays import Floats, divide, side_by_side
from evalpipe.metrics.engine import Form, one_vs_rest
from evalpipe.results.figures import MajorityBaseline

_TAIL = np.geomspace(1e-6, 1, 120)  # shares of the rows, from the top of a score
_RARE = 0.03  # the share that is taken for positive, of a score that is no probability
_USUAL_CONFIDENCE = 0.8  # of a label that comes with none
_TEMPERING = 0.85  # as a power on the variance of a label, since models are often too sure
_SHRINKAGE = 0.002  # the share of each class that is taken to lie anywhere, whatever the scores say


@dataclass(frozen=True)
class ClassProbabilities:
    """One model's outputs as rough probabilities. They guide the choice, and enter no figure."""

    outputs: ModelOutputs
    quantiles: Sequence[Floats]  # of each score that is no probability, at `_TAIL`
    shares: Floats  # of each class among its answers, if those are labels

    @classmethod
    def fit(cls, outputs: ModelOutputs, sample: pl.DataFrame) -> "ClassProbabilities":
        """From a sample of the pool."""
        scores = outputs.scores(sample).values() if outputs.candidate.output == "score" else ()
        quantiles = [np.nanquantile(each, 1 - _TAIL) for each in scores]
        gives_labels = outputs.candidate.output == "label"
        shares = _labels(outputs, sample).mean(axis=0) if gives_labels else np.zeros(0)
        return cls(outputs, quantiles, shares)

    def __call__(self, frame: pl.DataFrame) -> Floats:
        """By [row, class]."""
        outputs = self.outputs
        if outputs.candidate.output == "label":
            sure = np.full(frame.height, _USUAL_CONFIDENCE)
            if outputs.candidate.has_confidence:
                sure = np.clip(outputs.confidence(frame), 0.5, 1)
            trusted: Floats = _labels(outputs, frame) * sure[:, None]
            return trusted + np.outer(1 - sure, self.shares).astype(np.float64)
        scores = list(outputs.scores(frame).values())
        if self.quantiles:
            typical = _RARE if len(scores) == 1 else 1 / len(scores)
            pairs = zip(scores, self.quantiles, strict=True)
            above = (np.interp(score, edges[::-1], _TAIL[::-1]) for score, edges in pairs)
            scores = [1 / (1 + (share / typical) ** 2) for share in above]
        return outputs.task.of_every_class(np.nan_to_num(side_by_side(scores)))


def _labels(outputs: ModelOutputs, frame: pl.DataFrame) -> Floats:
    """The classes or tags that a model of labels gave, by [row, class]."""
    if len(outputs.columns) > 1 and all(name in frame for name in outputs.columns.values()):
        return frame.select(outputs.columns.values()).cast(pl.Float64).fill_null(0).to_numpy()
    answers = outputs.first_choices(frame)
    return side_by_side([answers.given(k) for k in range(len(outputs.task.classes))])


@dataclass(frozen=True)
class ThresholdAnswers:
    """A threshold's answers or, where labels have yet to choose it, the likeliest rows."""

    candidate: int
    name: str
    decision: Decision | None
    cutoffs: Floats  # on the probability of each class, for want of a decision

    def __call__(self, frame: pl.DataFrame, probabilities: Sequence[Floats]) -> Floats:
        """By [row, class]."""
        if self.decision is None:
            return (probabilities[self.candidate] >= self.cutoffs).astype(float)
        answers = self.decision.apply(frame)
        return side_by_side([answers.given(k) for k in range(len(self.cutoffs))])


@dataclass(frozen=True)
class Influence:
    """The expected squared influence of rows, from every model's outputs."""

    models: Sequence[ClassProbabilities]
    thresholds: Sequence[ThresholdAnswers]
    prior: Floats  # each class's expected share
    squares: Sequence[Floats]  # for each threshold: of a hit, a miss and a false alarm, by class
    disagreement: dict[tuple[int, int], float]  # of a row on which two thresholds differ

    @classmethod
    def fit(
        cls,
        config: Config,
        design: Design,
        decisions: dict[tuple[int, str], Decision | None],
        pairs: Sequence[tuple[int, int]],
        sample: pl.DataFrame,
    ) -> "Influence":
        """Fit on a sample. `decisions` are by candidate and threshold; `pairs` are compared."""
        outputs = map(design.outputs, range(len(design.candidates)))
        models = [ClassProbabilities.fit(each, sample) for each in outputs]
        own = [model(sample) for model in models]
        consensus, weight = np.mean(own, axis=0), weights_of(sample)
        prior = np.average(consensus, axis=0, weights=weight).clip(1 / sample.height)
        thresholds = [
            ThresholdAnswers(at, name, decision, _cutoffs(own[at], prior))
            for at in range(len(models))
            for name, decision in [(x, d) for (c, x), d in decisions.items() if c == at]
            or [("", None)]
        ]
        given = [each(sample, own) for each in thresholds]
        likely, share = _shrunk(consensus, prior), weight / weight.sum()
        squares = []
        for each, answers in zip(thresholds, given, strict=True):
            cells = likely * answers, likely * (1 - answers), (1 - likely) * answers
            expected = np.stack([share @ cell for cell in cells]) + 0.1 / sample.height
            wanted = _wanted(config, design, thresholds, each, prior)
            parts = [
                part * _squares(config, design, form, columns, expected)
                for form, columns, part in wanted
            ]
            squares.append(sum(parts, np.zeros_like(expected)) / len(thresholds))
        first = {x.candidate: at for at, x in reversed(list(enumerate(thresholds)))}
        # A comparison counts as one more headline metric, or as a gate if there is one on it.
        is_gated = any(gate.versus in config.models for gate in config.gates)
        part = (1 if is_gated else 0.25) / max(len(pairs), 1)
        disagreement = {
            (first[a], first[b]): part / max(_differ(given[first[a]], given[first[b]]).mean(), 1e-4)
            for a, b in pairs
        }
        return cls(models, thresholds, prior, squares, disagreement)

    def __call__(self, frame: pl.DataFrame) -> Floats:
        """Each row's squared influence."""
        own = [model(frame) for model in self.models]
        likely = _shrunk(sum(own[1:], own[0]) / len(own), self.prior)
        given, total = [each(frame, own) for each in self.thresholds], np.zeros(frame.height)
        # Strata fix how many like rows are picked, so an error counts by its variance.
        variance = (likely * (1 - likely)) ** _TEMPERING
        for answers, (hit, miss, false_alarm) in zip(given, self.squares, strict=True):
            total += (likely * answers) @ hit + variance @ miss
            total += (variance * answers) @ (false_alarm - miss)
        for (first, second), square in self.disagreement.items():
            total += square * _differ(given[first], given[second])
        return np.maximum(total, 0) * weights_of(frame) ** 2


def _shrunk(probabilities: Floats, prior: Floats) -> Floats:
    return (1 - _SHRINKAGE) * probabilities + _SHRINKAGE * prior


def _differ(first: Floats, second: Floats) -> Floats:
    return np.minimum(np.abs(first - second) @ np.ones(first.shape[1]), 1)


def _cutoffs(probabilities: Floats, prior: Floats) -> Floats:
    """The cutoffs that give each class to as many rows as are expected to have it."""
    return np.array([np.quantile(x, 1 - p) for x, p in zip(probabilities.T, prior, strict=True)])


def _wanted(
    config: Config,
    design: Design,
    every: Sequence[ThresholdAnswers],
    own: ThresholdAnswers,
    prior: Floats,
) -> Iterator[tuple[Form, Sequence[int], float]]:
    """The metrics at one threshold, each with its columns and its part in the choice.

    The gates together count for twice as much as the headline metrics together.
    """
    task, catalogue = design.task, config.catalogue
    counts = np.ceil(prior * design.rows).astype(int).tolist()
    majority = MajorityBaseline(class_counts=counts, class_=task.classes[prior.argmax()])
    leading = [catalogue[id] for id in task.leading(majority, False) if id in catalogue]
    forms = [form for form in map(task.form, leading) if form]
    yield from ((form, [0], 1 / len(forms)) for form in forms)
    main = next(each.name for each in every if each.candidate == own.candidate)
    gates = [gate for gate in config.gates if not gate.is_about_fresh_rows]
    model = design.candidates[own.candidate].model
    for gate in gates:
        is_of_it = model in (*gate.models(config.models), gate.versus)
        if (
            is_of_it
            and own.name == (gate.threshold or main)
            and (found := _form(design, config, gate))
        ):
            yield *found, 2 / len(gates)


def _form(design: Design, config: Config, gate: Gate) -> tuple[Form, Sequence[int]] | None:
    task, metric = design.task, config.catalogue[gate.metric]
    if not gate.class_:
        return (form, [0]) if (form := task.form(metric)) else None
    named = [at for at, name in enumerate(task.classes) if name in np.atleast_1d(gate.class_)]
    return task.each_class(metric), named or range(len(task.classes))


def _squares(
    config: Config, design: Design, form: Form, columns: Sequence[int], expected: Floats
) -> Floats:
    """The squared influence of a hit, a miss and a false alarm of each class, with a mean of 1.

    `expected` has their shares of the rows. The derivatives are numerical, so any formula will do.
    """
    classes, step = expected.shape[1], 1e-4 * expected
    nudges = np.eye(step.size + 1, step.size).reshape(-1, 3, classes) * step
    hits, missed, mistaken = (expected + nudges).swapaxes(0, 1)
    actual = hits + missed
    counts = one_vs_rest(actual, missed, mistaken, np.ones(1) if config.dataset.has_tags else None)
    metric = form.metric
    base = metric.base or metric
    if not metric.needs_threshold:
        value = missed  # a metric of the scores turns on each class's rows that score low
    elif not (base.formula or base.of_classes) or (base.formula and base.formula.settings):
        value = (missed + mistaken).sum(axis=1, keepdims=True) / actual.sum(axis=1, keepdims=True)
    elif metric.base:
        value = form.average(design.task.each_class(base).of_counts(counts), actual)
    elif form.classes or metric.of_classes:
        value = form.of_counts(counts)[:, columns]
    else:
        value = missed.sum(axis=1, keepdims=True) / actual.sum(axis=1, keepdims=True)
    squares = np.nan_to_num((value[:-1] - value[-1]) / step.reshape(-1, 1)) ** 2
    scaled = np.nan_to_num(divide(squares, expected.ravel() @ squares))
    return np.asarray(scaled.mean(axis=1).reshape(3, classes))
