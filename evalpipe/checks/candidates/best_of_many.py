"""Selection bias: how much of the best candidate's figure comes from its having been picked."""

from collections.abc import Iterator

import numpy as np

from evalpipe import numbers
from evalpipe.checks.candidates.comparisons import primary_measures
from evalpipe.checks.check import Check, Code, Need, Result
from evalpipe.measure.estimate.measure import Measure
from evalpipe.measure.evaluate import Evaluation
from evalpipe.metrics.arrays import Floats
from evalpipe.results.figures import SelectionBias
from evalpipe.results.statistics import Records

BEST_OF_MANY = Code("best-of-many", "a winner whose lead is partly selection bias")
_FEWEST = 3
# In standard errors: how far behind a contender may be, and the bias for a note and a warning.
_CONTENDS, _NOTED, _WARNED = 3.5, 0.25, 1.0


def _on_primary(evaluation: Evaluation) -> dict[int, Measure]:
    return {
        at: measure
        for at in range(len(evaluation.measures))
        for measure in primary_measures(evaluation, at).values()
        if measure.replicates is not None and np.isfinite([measure.value, *measure.ends()]).all()
    }


def _selection_bias(merit: Floats, noise: Floats) -> float:
    """The winner's expected overstatement, by the bootstrap.

    `merit` has the candidates' values, higher being better, and `noise` their centred replicates,
    by [replicate, candidate]. The values vary more than the truths, so they are first shrunk by
    c = √(1 − sampling variance / their variance). The bias is then the mean, over the replicates,
    of the noise of the candidate with the highest c·merit + noise.
    """
    best = merit.argmax()
    contends = merit[best] - merit <= _CONTENDS * (noise - noise[:, [best]]).std(axis=0)
    merit, noise = merit[contends], noise[:, contends]
    spread, sampling_variance = merit.var(), noise.var(axis=1).mean()
    shrinkage = np.sqrt(max(1 - sampling_variance / spread, 0)) if spread > 0 else 0.0
    winners = (merit * shrinkage + noise).argmax(axis=1)
    return float(noise[np.arange(len(noise)), winners].mean())


def _run(evaluation: Evaluation) -> Iterator[Result]:
    places, measures = zip(*_on_primary(evaluation).items(), strict=True)
    metric = measures[0].metric
    sign = 1 if metric.better == "higher" else -1
    merit = sign * np.array([each.value.item() for each in measures])
    drawn = sign * np.column_stack([each.replicates.ravel() for each in measures])
    noise, best = np.nan_to_num(drawn - np.nanmean(drawn, axis=0)), merit.argmax()
    bias, error = _selection_bias(merit, noise), noise[:, best].std()
    if bias <= _NOTED * error:
        yield BEST_OF_MANY.clear()
        return
    who, winner = evaluation.design.candidates[places[best]], measures[best]
    figures = np.ravel([winner.value, *winner.ends()])
    value, low, high = np.clip(figures - sign * bias, *metric.range)
    fair = SelectionBias(
        **who.who._asdict(), metric=metric.id, luck=bias, value=value, low=low, high=high
    )
    digits = max(numbers.digits_for(low, high), numbers.digits_for(0, bias) - 1)
    yield BEST_OF_MANY.raised(
        who,
        severity="warning" if bias >= _WARNED * error else "info",
        message=f"{who.who.label} has the best {metric.name_in_list} of {len(measures):,} "
        f"candidates, {numbers.number(figures[0], digits)}, and about "
        f"{numbers.number(bias, digits)} of that comes from picking the best (selection bias). "
        f"On new rows, expect {numbers.with_interval(value, low, high)}.",
        advice="If you choose it for this result, quote the second figure, or test it again on "
        "new rows.",
    )
    yield Records(luck=[fair])


_MANY = Need[Evaluation](
    "many-candidates",
    lambda e: len(e.measures) >= _FEWEST and len(_on_primary(e)) >= _FEWEST,
    "Fewer than three candidates were compared.",
)
CHECK = Check("best of many", _run, [_MANY], [BEST_OF_MANY], ["luck"])
