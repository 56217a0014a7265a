"""Rating grades: whether each has the risk that was predicted, and whether risk rises with them."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.special import betainc, betaincinv

from evalpipe import numbers
from evalpipe.checks.check import Check, Code, Need, Result
from evalpipe.checks.needs import CUTOFFS, SCORES
from evalpipe.compare import false_alarms
from evalpipe.compare.multiplicity import bonferroni, holm
from evalpipe.data.prepare.slicing import MISSING_LEVEL
from evalpipe.intervals.effective_size import kish, size_for_variance
from evalpipe.intervals.proportion import fisher
from evalpipe.measure.design import BUCKETS, Ranking
from evalpipe.measure.evaluate import Evaluation
from evalpipe.measure.reduce.accumulator import Accumulator
from evalpipe.measure.reduce.batches import Batch
from evalpipe.metrics.arrays import Floats, Mask, divide, total_by
from evalpipe.results.privacy import is_withheld
from evalpipe.results.reviews import Grade
from evalpipe.results.statistics import Records

UNDERSTATED_GRADE = Code("understated-grade", "a rating grade that is riskier than predicted")
_GRADES_NAMED = 6


@dataclass(frozen=True, eq=False)
class _GradeSums(Accumulator[Floats]):
    """Rows, weight, events, predicted events and squared weight, by [term, bucket, grade]."""

    ranking: Ranking
    column: str | None
    edges: list[float]
    grades: int

    def add(self, batch: Batch) -> Floats:
        score = batch.frame[self.ranking.column].to_numpy()
        grade = (
            batch.frame[self.column].to_numpy()
            if self.column
            else np.searchsorted(self.edges, score, side="right")
        )
        weight = np.ones(len(batch)) if batch.weight is None else batch.weight
        terms = (
            batch.item_share,
            weight,
            weight * batch.is_class(self.ranking),
            weight * score,
            weight**2,
        )
        place = batch.bucket * self.grades + grade
        return np.array([total_by(place, each, BUCKETS, self.grades) for each in terms])


def _run(evaluation: Evaluation) -> Iterator[Result]:
    asked, design = evaluation.config.grades, evaluation.design
    assert asked
    given, edges = evaluation.predictions.dataset.grades, asked.edges or []
    names = given.levels if given else _bands(edges)
    sums = {
        each: _GradeSums(each, given.column if given else None, edges, len(names))
        for each in design.rankings
        if design.candidates[each.candidate] in evaluation.lookup.leaders and not each.raw
    }
    tested = sum(each.probability for each in sums)
    totals = evaluation.reduced.source.accumulate([*sums.values()], "Grading")
    for ranking, own in totals.each(sums).items():
        order, sign = np.arange(len(names)), -1 if ranking.flipped else 1
        rows = own[0].sum(0) / design.repeats
        withheld = np.array([is_withheld(each, design.table_rows) for each in rows.tolist()])
        if not given:
            order = order[::sign]
        elif not asked.order:
            # A grade that shows only its size comes last, since its place would tell its score.
            mean = np.where(withheld, np.nan, divide(own[3].sum(0), own[1].sum(0)))
            order = np.argsort(sign * mean, kind="stable")
        ranked = len(asked.order or names)
        own = own[..., order] / design.repeats
        in_order = [names[k] for k in order]
        table = list(_table(evaluation, ranking, in_order, own, ranked, withheld[order], tested))
        yield Records(grades=table)
        yield _understated(design.candidates[ranking.candidate].model, table)


def _understated(model: str, table: list[Grade]) -> Result:
    if not (tested := [each for each in table if each.p is not None]):
        return UNDERSTATED_GRADE.skipped("No grade has a predicted probability to test.", model)
    if not (found := [each for each in tested if each.understated]):
        return UNDERSTATED_GRADE.clear(model)
    worst = min(found, key=lambda each: each.p or 0)
    seen, predicted = (numbers.percent(x or 0, 1) for x in (worst.observed, worst.predicted))
    names = numbers.listed([f"“{each.grade}”" for each in found], _GRADES_NAMED)
    return UNDERSTATED_GRADE.raised(
        model,
        severity="warning",
        message=f"{model} understates the risk in {len(found)} of "
        f"{numbers.counted(len(tested), 'grade')}: {names}. In “{worst.grade}” it predicted "
        f"{predicted}, and {seen} was observed.",
        advice="Recalibrate these grades before their predicted rates set a price, a limit or a "
        "provision.",
    )


def _bands(edges: list[float]) -> list[str]:
    ends = [numbers.cutoff(edge, 6) for edge in edges]
    return [f"under {ends[0]}", *(f"{a} to {b}" for a, b in pairwise(ends)), f"{ends[-1]} and over"]


def _table(
    evaluation: Evaluation,
    ranking: Ranking,
    names: list[str],
    sums: Floats,
    ranked: int,
    withheld: Mask,
    models: int,
) -> Iterator[Grade]:
    """Each grade's rate, with the Jeffreys interval and the Jeffreys test of its predicted rate.

    Both read Beta(events + 1/2, other rows + 1/2) at the effective sample size. Only the first
    `ranked` grades have a place in the order, which Fisher's exact test checks for each pair.
    The adjusted p allows for the grades, and the mark for the number of `models` too.
    """
    design, alpha = evaluation.design, 1 - evaluation.design.confidence
    rows, weight, events, predicted, squares = sums.sum(axis=1)
    observed = divide(events, weight)
    predicted = divide(predicted, weight)
    n = kish(weight, squares)
    if design.grouped or design.weighted:
        noise = divide(((sums[2] - observed * sums[1]) ** 2).sum(axis=0), weight**2)
        n = np.fmin(n, size_for_variance(observed, noise))
    shape = observed * n + 0.5, (1 - observed) * n + 0.5
    low = np.where(events > 0, betaincinv(*shape, alpha / 2), 0)
    high = np.where(observed < 1, betaincinv(*shape, 1 - alpha / 2), 1)
    p, held = betainc(*shape, predicted.clip(0, 1)), (rows > 0) & ~withheld
    adjusted = np.ones(len(names))
    adjusted[held] = holm(p[held])
    understated = bonferroni(adjusted, models) < false_alarms.UNDERSTATED_GRADE
    placed = np.flatnonzero(held[:ranked] & (np.array(names) != MISSING_LEVEL)[:ranked])
    safer, riskier = (placed[each] for each in np.triu_indices(len(placed), 1))
    reversed_p = fisher(observed[safer], n[safer], observed[riskier], n[riskier])
    falls = bonferroni(reversed_p, len(safer)) < false_alarms.GRADES_OUT_OF_ORDER
    for at, name in enumerate(names):
        figures = {"observed": observed, "low": low, "high": high}
        if ranking.probability:
            figures |= {"predicted": predicted, "p": p, "p_adjusted": adjusted}
        yield Grade(
            model=design.candidates[ranking.candidate].model,
            grade=name,
            rows=round(rows[at]),
            events=None if withheld[at] else events[at],
            **{key: column[at] for key, column in figures.items() if held[at]},
            understated=ranking.probability and understated[at],
            out_of_order=at in riskier[falls],
        )


_ASKED = Need[Evaluation]("grades", lambda e: e.config.grades, "The config has no `grades`.")
CHECK = Check("grades", _run, [_ASKED, CUTOFFS, SCORES], [UNDERSTATED_GRADE], records=["grades"])
