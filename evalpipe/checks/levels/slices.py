"""Every metric for each level of each slice: the widest gaps, and levels that do worse."""

from collections.abc import Iterator, Sequence

import numpy as np

from evalpipe.checks.check import Check, Need, Result, Unmet
from evalpipe.checks.levels import fairness
from evalpipe.checks.levels.missing import LEVEL_ABSENT, absences, missing_levels
from evalpipe.checks.levels.weak import WEAK_SLICE, LevelTest, level_tests, weak_slice, worst_levels
from evalpipe.compare.differences import Interval, difference
from evalpipe.compare.multiplicity import bonferroni_z
from evalpipe.config.schema import Config
from evalpipe.data.parsing.vocabulary import find
from evalpipe.data.tables import Slicing
from evalpipe.errors import InputError, suggest
from evalpipe.measure.design import Design, Scope
from evalpipe.measure.estimate.differences import adjusted, compare
from evalpipe.measure.estimate.measure import Measures
from evalpipe.measure.estimate.records import estimates
from evalpipe.measure.evaluate import Evaluation
from evalpipe.results.document import Candidate
from evalpipe.results.figures import Comparison
from evalpipe.results.levels import Gap, SliceSummary
from evalpipe.results.statistics import Records
from evalpipe.tasks import Task

_FEWEST_ROWS = 10
_NO_FAIRNESS = Unmet("groups", "The config has no `fairness`.")


def check_slice_metrics(config: Config, task: Task) -> None:
    """Refuse a slice's metric that has no single value, since its table has room for one."""
    catalogue = config.catalogue
    for at, spec in config.sliced.items():
        for id in filter(catalogue.__contains__, spec.metrics or ()):
            if fault := task.lone_figure_fault(catalogue[id]):
                raise InputError(fault, (*at, "metrics"))


def references(config: Config, slicings: Sequence[Slicing]) -> dict[str, str]:
    """The level that the config names as a slice's reference, as the data spells it."""
    found, levels = {}, {each.name: each.levels for each in slicings}
    for index, group in enumerate(config.fairness):
        if group.reference is None:
            continue
        if (level := find(group.reference, own := levels[group.name])) is None:
            message = f"There is no level {group.reference!r}. {suggest(group.reference, own)}"
            raise InputError(message, ("fairness", index, "reference"))
        found[group.name] = level
    return found


def _run(evaluation: Evaluation) -> Iterator[Result]:
    design, task, pairs = evaluation.design, evaluation.task, evaluation.reduced.pairs
    wanted = evaluation.compared(task.roles.by_level)
    tests: list[LevelTest] = []
    contrasts: list[fairness.Contrast] = []
    summaries: list[SliceSummary] = []
    named = references(evaluation.config, evaluation.predictions.dataset.slicings)
    protected = {each.name for each in evaluation.config.fairness}
    # A slice that crosses two protected columns stands in for the crossing that would be made.
    crossed = {
        each.name
        for each in evaluation.config.slices
        if len(each.columns) == 2 and protected.issuperset(each.columns)
    } - protected
    for scope in (scope for scope in design.scopes if scope.role == "slice"):
        measurer = evaluation.measurer(scope)
        rows = measurer.bootstrap.actual.rows.round().astype(int).tolist()
        total = measurer.bootstrap.rows[:, 0].round().astype(int).tolist()
        withheld = evaluation.reduced.withheld(scope)
        positives = [None if withheld[at] else x for at, x in enumerate(task.positives(rows) or ())]
        sizes = {"rows": total, "positives": positives or None}
        of = next(
            each for each in evaluation.predictions.dataset.slicings if each.name == scope.name
        )
        reference = named.get(of.name, of.levels[int(np.argmax(total))])
        sizes |= absences(evaluation, of, total)
        summary = SliceSummary(
            name=of.name, levels=of.levels, caveat=of.caveat, reference=reference, **sizes
        )
        # Replicates by level are large, so only the baselines' are kept for later candidates.
        baselines = {other: measurer.measures(other) for other in {other for _, other in pairs}}
        compared: list[Comparison] = []
        for index, candidate in enumerate(design.candidates):
            measures = baselines.get(index) or measurer.measures(index)
            # A shift that the levels share widens each one's interval, and no test between them.
            long_run = evaluation.for_the_long_run(index, measures)
            yield Records(
                estimates=list(estimates(long_run.values(), candidate.who, scope, design)),
                gaps=list(_gaps(measures, scope, candidate, design)),
            )
            for pair in (pair for pair in pairs if pair[0] == index):
                compared += compare(
                    measurer, pair, measures, baselines[pair[1]], wanted, evaluation.by_period
                )
            if candidate in evaluation.examined:
                tests += level_tests(measurer, measures, index)
                if scope.name in protected | crossed:
                    own = fairness.against_reference(
                        evaluation, scope, reference, candidate, measures
                    )
                    contrasts += [each._replace(is_unasked=scope.name in crossed) for each in own]
        compared = adjusted(compared, evaluation.lookup, evaluation.catalogue, design.confidence)
        summaries.append(summary)
        yield Records(slices=[summary], comparisons=compared)
    for scope in (scope for scope in design.scopes if scope.role == "crossing"):
        more, figures = fairness.of_crossing(evaluation, scope, {x.name: x for x in summaries})
        contrasts += more
        yield Records(estimates=figures)
    yield from missing_levels(summaries)
    for who in evaluation.examined:
        yield from weak_slice(who, tests, 1 - design.confidence)
        yield Records(worst_levels=worst_levels(who, tests))
    yield fairness.CHECK(contrasts) if protected else fairness.CHECK.skip(_NO_FAIRNESS)


def _gaps(measures: Measures, scope: Scope, candidate: Candidate, design: Design) -> Iterator[Gap]:
    """Each metric's highest level less its lowest, with Newcombe's interval.

    The extremes were picked, so it has Bonferroni's correction for all the pairs of levels.
    """
    for (form, threshold), measure in measures.items():
        id, usable = form.metric.id, np.flatnonzero(measure.n[:, 0] >= _FEWEST_ROWS)
        if id not in design.task.roles.slice_gaps or form.named or not threshold or len(usable) < 2:
            continue
        value, pairs = measure.value[:, 0], len(usable) * (len(usable) - 1) / 2
        order = usable[np.argsort(value[usable], kind="stable")]
        least, most = order[0], order[-1]
        low, high = measure.ends(bonferroni_z((1 - design.confidence) / 2, pairs) / design.z)
        gap = difference(*(Interval(value[at], low[at, 0], high[at, 0]) for at in (most, least)))
        yield Gap(
            **candidate.who._asdict(),
            threshold=threshold,
            slice=scope.name,
            metric=id,
            lowest_level=scope.levels[least],
            highest_level=scope.levels[most],
            lowest=value[least],
            highest=value[most],
            difference=gap.value,
            low=gap.low,
            high=gap.high,
        )


_SLICES = Need[Evaluation]("slices", lambda e: e.config.sliced, "The config names no `slices`.")
CHECK = Check(
    "slices",
    _run,
    [_SLICES],
    [LEVEL_ABSENT, WEAK_SLICE, fairness.DISPARITY],
    ["slices", "estimates", "comparisons", "gaps", "weak_levels", "worst_levels"],
)
