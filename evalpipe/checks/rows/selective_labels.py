"""Detects selective labelling, as when only the rows that a model flags get a label."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from evalpipe import numbers
from evalpipe.checks.check import Check, Code, Result, Unmet
from evalpipe.checks.rows.dropped import BREAK_TIES
from evalpipe.checks.rows.representation import Population
from evalpipe.compare import false_alarms
from evalpipe.data.tables import FOLD, GROUP, INCLUSION, LABEL, PROXY, WEIGHT, one_run_each
from evalpipe.measure.decisions.decision import Decision
from evalpipe.measure.evaluate import Evaluation
from evalpipe.metrics.arrays import Mask
from evalpipe.results.document import DatasetSummary
from evalpipe.results.figures import Labelling
from evalpipe.results.judgement import Severity
from evalpipe.results.statistics import Records

SELECTIVE_LABELS = Code("selective-labels", "labelled rows that do not stand for all rows")
_TAILS = np.array([0.001, 0.003, 0.01, 0.03, 0.1, 0.2, 0.35])
_CUTS = np.r_[_TAILS, 0.5, 1 - _TAILS[::-1]]
_RESTORE_SHEET = (
    "Label every picked row, delete none, and keep the probabilities as they were written. If "
    "rows have been added to the pool since the pick, pick again or leave them out."
)


@dataclass(frozen=True)
class _Gap:
    rows: str  # what the rows of a set have in common
    labelled: float
    of_all: float


class _Rows:
    """The labelled and the unlabelled rows that were tested, with every model's output."""

    def __init__(self, evaluation: Evaluation) -> None:
        self.evaluation, self.design = evaluation, evaluation.design
        design, sample = self.design, evaluation.predictions.unlabelled
        assert sample is not None
        frame = pl.concat(
            [*map(one_run_each, evaluation.reduced.checked), sample], how="diagonal_relaxed"
        )
        frame = frame.filter(pl.col(FOLD) < design.folds) if FOLD in frame else frame
        has_label = frame[LABEL].is_not_null().to_numpy()
        rate = evaluation.predictions.dataset.left_out.sampled
        # With a judge, a `weight` holds for every row, so it cannot make up for missing labels.
        data = evaluation.predictions.dataset.summary
        self.is_weighted = design.weighted and bool(data.inclusion or not data.proxy)
        self.population = Population(
            has_label,
            np.where(has_label, design.rows / has_label.sum(), 1 / rate),
            frame[WEIGHT].fill_null(0).to_numpy() if self.is_weighted else None,
            frame[GROUP].to_numpy() if design.grouped else None,
        )
        self.frame = frame
        weight = evaluation.overall.bootstrap.weight[0]
        self.rarest = weight[weight > 0].min() / evaluation.overall.bootstrap.total.item()

    def predicted(self, decision: Decision) -> Mask:
        """Whether each row is given each class, if only in part, by [class, row]."""
        answers = decision.apply(self.frame)
        return np.array([answers.given(k) > 0 for k in range(len(self.design.classes))])

    def _sets(self, among: Mask) -> Iterator[tuple[str, Mask]]:
        """Each model's answers at its first threshold, and its scores beyond some quantiles."""
        task, weight = self.design.task, self.population.stands_for[among]
        if PROXY in self.frame:
            judged = self.frame[PROXY].to_numpy()[among]
            yield "the judge gives no class", np.isnan(judged)
            for k in task.scored:
                yield f"the judge takes for “{task.classes[k]}”", judged == k
        for who in self.evaluation.lookup.leaders:
            at = self.design.candidates.index(who)
            for decision in self.evaluation.reduced.decisions_of(at)[:1]:
                answers = self.predicted(decision)[:, among]
                if PROXY in self.frame:
                    agrees = answers & (judged == np.arange(len(answers))[:, None])
                    yield f"{who.who.label} and the judge agree on", agrees.any(axis=0)
                for k in task.scored:
                    yield f"{who.who.label} takes for “{task.classes[k]}”", answers[k]
            outputs = self.design.outputs(at)
            if not (scores := list(outputs.scores(self.frame).values())):
                continue
            score, what = np.max(scores, axis=0)[among], "a top score" if scores[1:] else "a score"
            for cut in np.unique(np.quantile(score, _CUTS, weights=weight, method="inverted_cdf")):
                side, edge = ("below", -cut) if outputs.flipped else ("above", cut)
                yield f"{who.who.label} gives {what} {side} {numbers.cutoff(edge)}", score > cut

    def miscount(self) -> float | None:
        """The rows that the picked ones stand for, if that is not the size of the pool."""
        if INCLUSION not in self.frame:
            return None
        return self.population.miscount(self.frame[INCLUSION].to_numpy(), false_alarms.POOL_TOTAL)

    def widest_gap(self, among: Mask) -> _Gap | None:
        """The widest significant gap between the labelled rows and all, `among` these; or None."""
        population = self.population.take(among)
        if population.has_label.all() or not population.has_label.any():
            return None
        names, sets = zip(*self._sets(among), strict=True)
        readings = population.gaps(np.array(sets))
        significant = [
            each.significant(false_alarms.SELECTIVE_LABELS, self.rarest) for each in readings
        ]
        if not all(each.any() for each in significant):
            return None
        gaps = readings[-1]
        at = (np.abs(gaps.labelled - gaps.of_all) * significant[-1]).round(6).argmax()
        return _Gap(names[at], gaps.labelled[at], gaps.of_all[at])


def _labelling(rows: _Rows, is_selective: bool, is_miscounted: bool) -> Iterator[Labelling]:
    """For the gates: a figure such as precision rests only on the rows given one answer."""
    population = rows.population
    for decision in rows.evaluation.reduced.decisions:
        answers = rows.predicted(decision)
        for k, name in enumerate(rows.design.classes):
            given = answers[k]
            yield Labelling(
                **decision.record.who._asdict(),
                threshold=decision.record.name,
                class_=name,
                unlabelled=round(population.stands_for[given & ~population.has_label].sum()),
                even=not (is_miscounted or (is_selective and rows.widest_gap(given))),
            )


def _run(evaluation: Evaluation) -> Iterator[Result]:
    if why := evaluation.predictions.dataset.left_out.why_unscored:
        yield Unmet("unlabelled-scores", why)
        return
    rows = None if evaluation.predictions.unlabelled is None else _Rows(evaluation)
    if rows is None or rows.population.has_label.all():
        yield SELECTIVE_LABELS.clear()
        return
    population, config = rows.population, evaluation.config
    gap = rows.widest_gap(np.ones(len(rows.frame), bool))
    data, miscount = evaluation.predictions.dataset.summary, rows.miscount()
    severity: Severity = "warning" if config.dataset.dropped else "critical"
    if config.gates:
        yield Records(labelling=list(_labelling(rows, gap is not None, miscount is not None)))
    if miscount is not None:
        yield SELECTIVE_LABELS.raised(
            severity=severity,
            message=f"By their probabilities in “{data.inclusion}”, the picked rows stand for "
            f"{miscount:,.0f} rows, but the pool has {population.stands_for.sum():,.0f}. The "
            "figures may not describe the pool.",
            advice=_RESTORE_SHEET,
        )
        return
    if gap is None:
        yield SELECTIVE_LABELS.clear()
        return
    share = population.stands_for[population.has_label].sum() / population.stands_for.sum()
    effect = "The figures describe the labelled rows alone."
    if data.proxy:
        effect = "They cannot remove the judge's bias."
    weighted = ", after weights," if rows.is_weighted else ""
    yield SELECTIVE_LABELS.raised(
        severity=severity,
        message=f"Only {numbers.percent(share, 1)} of the rows have a label, and they are not "
        f"typical: rows that {gap.rows} are {numbers.percent(gap.labelled, 1)} of them{weighted} "
        f"and {numbers.percent(gap.of_all, 1)} of all rows. {effect}",
        advice=_advice(data),
    )


def _advice(data: DatasetSummary) -> str:
    if data.ties > data.dropped / 2 and not data.pool:
        return f"The raters tied on the other rows. {BREAK_TIES}"
    if data.inclusion:
        return _RESTORE_SHEET
    if data.proxy:
        return (
            "A judge's bias can be removed only with labels for random rows. Label a random "
            "sample, or give each labelled row's chance of being picked in `dataset.inclusion`."
        )
    return (
        "Label a random sample of the rest, and give each row 1 over its chance of being "
        "labelled in `dataset.weight`: 1 where all rows are labelled, and 20 where one in 20 is. "
        "For a sheet from `evalpipe pick`, set `dataset.inclusion` instead. If no label means "
        "negative, say so in the data or with `join.unmatched`."
    )


CHECK = Check("selective labels", _run, codes=[SELECTIVE_LABELS], records=["labelling"])
