"""Samples, measured by the same engine as the dataset and at its cutoffs."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from evalpipe.config.schema import Config
from evalpipe.data.tables import Predictions
from evalpipe.measure.estimate.records import estimates
from evalpipe.measure.evaluate import Evaluation
from evalpipe.results.figures import Estimate, SampleEstimate, Threshold
from evalpipe.workers import Workers


@dataclass(frozen=True)
class MeasuredSamples:
    """The samples' estimates, and the cutoffs that the run's first labelled rows settled."""

    estimates: list[SampleEstimate]
    thresholds: list[Threshold]


NO_SAMPLES = MeasuredSamples([], [])


def measure_samples(
    config: Config, dataset: Evaluation | None, samples: Mapping[str, Predictions], workers: Workers
) -> MeasuredSamples:
    """Measure each sample. Where the dataset has no labels, the first chooses the cutoffs."""
    first, found = dataset, []
    for name, rows in samples.items():
        fitted = first.statistics.thresholds if first else []
        evaluation = Evaluation(config, rows, workers, fitted)
        found += [SampleEstimate(sample=name, **dict(each)) for each in _estimates(evaluation)]
        first = first or evaluation
    return MeasuredSamples(found, first.statistics.thresholds) if first else NO_SAMPLES


def _estimates(evaluation: Evaluation) -> Iterator[Estimate]:
    """For all the rows, and then for each level of each slice."""
    design = evaluation.design
    yield from evaluation.statistics.estimates
    for scope in (scope for scope in design.scopes if scope.role == "slice"):
        measurer = evaluation.measurer(scope)
        for at, candidate in enumerate(design.candidates):
            measures = evaluation.for_the_long_run(at, measurer.measures(at))
            yield from estimates(measures.values(), candidate.who, scope, design)
