"""Every metric for each level of each slice: the widest gaps, and levels that do worse."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from evalpipe import numbers
from evalpipe.analyses.analysis import Analysed, Analysis, Need
from evalpipe.config.schema import Config
from evalpipe.errors import InputError
from evalpipe.evaluation.design import Design, Scope
from evalpipe.evaluation.estimate.differences import adjusted, compare
from evalpipe.evaluation.estimate.measure import Measure, Measures
from evalpipe.evaluation.estimate.records import estimates
from evalpipe.evaluation.evaluate import Evaluation
from evalpipe.metrics import Catalogue, Metric
from evalpipe.metrics.arrays import Floats, divide
from evalpipe.results.document import Candidate, Comparison, Finding, Gap, SliceSummary
from evalpipe.tasks import Task

_LEVELS_NAMED = 4
_FEWEST_ROWS = 10
_SMALLEST_SHORTFALL = 0.02
_SMALLEST_ERROR_RATIO = 1.5


@dataclass(frozen=True)
class _LevelTest:
    """One level against the other rows, on one metric."""

    candidate: Candidate
    slice: str
    level: str
    metric: Metric
    value: float
    others: float
    rows: int
    p: float

    @property
    def matters(self) -> bool:
        ours, theirs = _errors(self.metric, np.array([self.value, self.others]))
        return bool(ours >= theirs + _SMALLEST_SHORTFALL or ours > theirs * _SMALLEST_ERROR_RATIO)


def check_slice_metrics(config: Config, task: Task) -> None:
    """A slice's table has room for one figure a metric."""
    catalogue = Catalogue(config.metrics)
    for index, spec in enumerate(config.slices):
        for id in filter(catalogue.__contains__, spec.metrics or ()):
            if not (form := task.form(catalogue[id])) or form.named:
                raise InputError(
                    f"With {len(task.classes)} classes, {id} has no single value for a level. Use "
                    f"metrics such as {', '.join(task.roles.slice_table[:3])}.",
                    ("slices", index, "metrics"),
                )


def _run(evaluation: Evaluation) -> Analysed:
    design, task, pairs = evaluation.design, evaluation.task, evaluation.reduced.pairs
    found, wanted = Analysed(), evaluation.compared(task.roles.by_level)
    tests: list[_LevelTest] = []
    for scope in (scope for scope in design.scopes if scope.role == "slice"):
        measurer = evaluation.measurer(scope)
        rows = measurer.bootstrap.actual.rows.round().astype(int).tolist()
        sizes = {"rows": list(map(sum, rows)), "positives": task.positives(rows)}
        of = next(
            each for each in evaluation.predictions.dataset.slicings if each.name == scope.name
        )
        found.slices.append(SliceSummary(name=of.name, levels=of.levels, caveat=of.caveat, **sizes))
        # Replicates by level are large, so only the baselines' are kept for later candidates.
        baselines = {other: measurer.measures(other) for other in {other for _, other in pairs}}
        compared: list[Comparison] = []
        for index, candidate in enumerate(design.candidates):
            measures = baselines.get(index) or measurer.measures(index)
            found.estimates.extend(estimates(measures.values(), candidate.who, scope, design))
            found.gaps.extend(_gaps(measures, scope, candidate, design))
            for pair in (pair for pair in pairs if pair[0] == index):
                compared += compare(measurer, pair, measures, baselines[pair[1]], wanted)
            if candidate in evaluation.lookup.leaders:
                tests += _tests(measures, scope, candidate, design)
        found.comparisons.extend(adjusted(compared, evaluation.catalogue, design.confidence))
    for who in evaluation.lookup.leaders:
        found.findings.extend(_weak_slice(who, tests, 1 - design.confidence))
    return found


def _gaps(measures: Measures, scope: Scope, candidate: Candidate, design: Design) -> Iterator[Gap]:
    """The interval holds for all pairs of levels at once, since the extremes were picked."""
    for (form, threshold), measure in measures.items():
        id, usable = form.metric.id, np.flatnonzero(measure.n[:, 0] >= _FEWEST_ROWS)
        if id not in design.task.roles.slice_gaps or form.named or not threshold or len(usable) < 2:
            continue
        value, pairs = measure.value[:, 0], len(usable) * (len(usable) - 1) / 2
        order = usable[np.argsort(value[usable], kind="stable")]
        least, most = order[0], order[-1]
        wider = -ndtri((1 - design.confidence) / 2 / pairs) / design.z
        low, high = (bound[:, 0] - value for bound in measure.ends(wider))
        difference = value[most] - value[least]
        yield Gap(
            **candidate.who._asdict(),
            threshold=threshold,
            slice=scope.name,
            metric=id,
            lowest_level=scope.levels[least],
            highest_level=scope.levels[most],
            lowest=value[least],
            highest=value[most],
            difference=difference,
            # Newcombe's method for a difference: Statistics in Medicine 17 (1998).
            low=difference - np.hypot(low[most], high[least]),
            high=difference + np.hypot(high[most], low[least]),
        )


def _tests(
    measures: Measures, scope: Scope, who: Candidate, design: Design
) -> Iterator[_LevelTest]:
    """At the candidate's first threshold or, if it has none, on how well it ranks."""
    roles = design.task.roles
    threshold = next((name for _, name in measures if name is not None), None)
    by_id = {
        f.metric.id: m for (f, name), m in measures.items() if name == threshold and not f.named
    }
    for measure in (by_id[id] for id in (roles.weak_slice if threshold else [roles.ranking])):
        others, p = _fisher(measure) if threshold else _auc_test(measure, design)
        for at in np.flatnonzero(np.isfinite(p)):
            figures = measure.value[at, 0], others[at], round(measure.n[at, 0]), p[at]
            yield _LevelTest(who, scope.name, scope.levels[at], measure.metric, *figures)


def _weak_slice(who: Candidate, tests: list[_LevelTest], alpha: float) -> Iterator[Finding]:
    weak = [t for t in tests if t.p * len(tests) < alpha and t.candidate is who and t.matters]
    worst = {(t.slice, t.level): t for t in sorted(weak, key=lambda t: -t.p)}
    named = [
        f"{t.slice} = {t.level} ({t.metric.name_in_text} {numbers.number(t.value, 2)} on "
        f"{numbers.counted(t.rows, t.metric.counted_over)}, "
        f"against {numbers.number(t.others, 2)} elsewhere)"
        for t in sorted(worst.values(), key=lambda t: t.p)
    ]
    if len(named) > _LEVELS_NAMED:
        named[_LEVELS_NAMED - 1 :] = [f"and {len(named) - _LEVELS_NAMED + 1:,} more"]
    if named:
        yield Finding(
            code="weak-slice",
            severity="warning",
            model=who.model,
            message=f"{who.in_words} does worse for {'; '.join(named)}. This allows for the "
            f"{len(tests):,} comparisons made.",
            advice="Decide whether the model may be used for these rows. Look at their data, "
            "their prevalence and whether they need a cutoff of their own.",
        )


def _errors(metric: Metric, share: Floats) -> Floats:
    return 1 - share if metric.better == "higher" else share


def _mean_of_others(value: Floats, weight: Floats) -> Floats:
    weight = np.where(np.isfinite(value), weight, 0)
    sums = np.nan_to_num(value) * weight
    return divide(sums.sum() - sums, weight.sum() - weight)


def _fisher(measure: Measure) -> tuple[Floats, Floats]:
    """Fisher's exact test, one-sided, on effective counts. Rounding never favours a finding."""
    from scipy.stats import hypergeom

    assert measure.effective_rows is not None and measure.denominator is not None
    value = measure.value[:, 0]
    others = _mean_of_others(value, measure.denominator[:, 0])
    rows = np.nan_to_num(measure.effective_rows / np.square(measure.stretch))[:, 0]
    # Effective rows do not add: a few heavy rows make the others' mean as noisy as they are.
    weight = measure.denominator[:, 0]
    noise = np.nan_to_num(divide(weight**2, rows))
    rest = divide((weight.sum() - weight) ** 2, noise.sum() - noise)
    rest = np.minimum(np.nan_to_num(rest), rows.sum() - rows)
    rows, rest = np.floor(rows + 1e-9), np.floor(rest + 1e-6)
    errors, other_errors = _errors(measure.metric, value), _errors(measure.metric, others)
    bad, other_bad = np.floor(errors * rows + 1e-9), np.ceil(other_errors * rest - 1e-9)
    p = hypergeom.sf(bad - 1, rows + rest, bad + other_bad, rows)
    return others, np.where((rows > 0) & (rest > 0), p, np.nan)


def _auc_test(measure: Measure, design: Design) -> tuple[Floats, Floats]:
    """A level's ROC AUC against the mean of the others', with errors read off the intervals."""
    value, rows = measure.value[:, 0], np.where(np.isfinite(measure.value), measure.n, 0)[:, 0]
    # Use the ends three errors out, because a corrected test depends on the far tail.
    low, high = (bound[:, 0] for bound in measure.ends(3 / design.z))
    others = _mean_of_others(value, rows)
    spread = np.nan_to_num(rows * (value - low) / 3) ** 2
    theirs = divide(np.sqrt(spread.sum() - spread), rows.sum() - rows)
    return others, ndtr(divide(value - others, np.hypot((high - value) / 3, theirs)))


_SLICES = Need[Evaluation]("slices", lambda e: e.config.slices, "The config names no `slices`.")
ANALYSIS = Analysis("slices", _run, [_SLICES])
