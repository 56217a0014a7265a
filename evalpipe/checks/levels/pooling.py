"""Meta-analysis over a slice's levels: each figure's mean, and its prediction interval."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from evalpipe.compare.differences import Interval
from evalpipe.compare.random_effects import FEWEST_TO_PREDICT, random_effects
from evalpipe.config.divisions import Slice
from evalpipe.config.schema import Config
from evalpipe.data.prepare.classes.naming import named_classes
from evalpipe.data.prepare.slicing import MISSING_LEVEL
from evalpipe.intervals.spread import critical_z
from evalpipe.metrics import Metric, groups
from evalpipe.results.document import Document
from evalpipe.results.figures import Estimate
from evalpipe.results.keys import CandidateId, Key
from evalpipe.results.levels import LevelLeftOut, Pooled, SliceSummary
from evalpipe.results.lookup import Lookup, look_in
from evalpipe.results.privacy import WHY_WITHHELD
from evalpipe.tasks import task_of

_ROUNDING = 1e-9


@dataclass(frozen=True)
class _Scale:
    """Makes a range unbounded: the logit if it has two ends, and the logarithm if a lower one."""

    least: float
    most: float

    def onto(self, figure: Interval, se: float, z: float) -> tuple[float, float] | None:
        """A level's value and variance on this scale; None if it has no error.

        A figure at the very end of its range gets half an event, so that it still counts.
        """
        value, low, high = (x - self.least for x in figure)
        span = self.most - self.least
        if self.least == -math.inf:
            value, slope = figure.value, 1.0
        elif span == math.inf:
            if value < _ROUNDING < high:  # no event: the interval ends at about z²/1.5 of them
                return math.log(high / 2 / (z**2 / 1.5)), 2.0
            value, slope = math.log(max(value, _ROUNDING)), 1 / max(value, _ROUNDING)
        elif _ROUNDING < (share := value / span) < 1 - _ROUNDING:
            value, slope = float(logit(share)), 1 / (span * share * (1 - share))
        elif (width := (high - low) / span) > _ROUNDING:
            rows = z**2 * (1 - width) / width  # those at which Wilson's interval is so wide
            return math.copysign(math.log(2 * rows + 1), share - 0.5), 2 + 1 / (rows + 0.5)
        else:
            return None
        return (value, (se * slope) ** 2) if se > 0 else None

    def back(self, value: float) -> float:
        """A figure in the metric's own units."""
        if self.least == -math.inf:
            return min(value, self.most)
        if self.most == math.inf:
            return self.least + math.exp(min(value, 50))
        return self.least + (self.most - self.least) * float(expit(value))


def with_pooled(config: Config, document: Document) -> Document:
    """The document with its list `pooled`, which is worked out from the levels' estimates."""
    asked = {each.name: each for each in config.slices if each.pool}
    if not asked:
        return document
    lookup = look_in(document)
    pooled = [
        _pooled(document, lookup, summary, key, versus, config.catalogue[key.metric])
        for summary in document.slices
        if summary.name in asked
        for key, versus in dict.fromkeys(_figures(config, document, lookup, asked[summary.name]))
        if config.catalogue[key.metric].interval != "none"
    ]
    return document.model_copy(update={"pooled": pooled})


def _figures(
    config: Config, document: Document, lookup: Lookup, slice: Slice
) -> Iterator[tuple[Key, CandidateId | None]]:
    """The figures of all the rows that are pooled, each with the rival that it is set against."""
    task = task_of(document.dataset)
    for who in lookup.leaders:
        has_scores = lookup.value(task.roles.ranking, who) is not None
        lead = task.roles.ranking if has_scores else lookup.shared_by_all(task.roles.primary)
        for id in filter(None, (lead, *groups.OF_A_NEW_PLACE, *(slice.metrics or ()))):
            if (found := lookup.get(id, who)) and found.value is not None:
                yield found.key, None
    for gate in (each for each in config.gates if not each.is_about_fresh_rows):
        for model in gate.models(lookup.models):
            who = lookup.candidate_of(model, gate.resampling)
            threshold = gate.threshold or lookup.main_threshold_name(who.who)
            threshold = threshold if config.catalogue[gate.metric].needs_threshold else None
            classes = named_classes(gate, task.classes)
            for class_ in map(task.class_key, classes) if classes else [None]:
                key = Key(*who.who, gate.metric, threshold, class_=class_)
                if key in lookup.estimates:
                    yield key, None
                    if gate.versus in lookup.models:
                        yield key, lookup.candidate_of(gate.versus, who.resampling).who


def level_figure(
    lookup: Lookup, key: Key, versus: CandidateId | None
) -> tuple[Interval | None, float]:
    """A level's estimate, or its difference from a rival's, and the standard error."""
    if versus is None:
        found = lookup.estimates.get(key)
        return (found.interval, found.se or 0) if found else (None, 0)
    gap = lookup.comparisons.get((key, versus))
    if gap is None or gap.difference is None or gap.low is None or gap.high is None:
        return None, 0
    return Interval(gap.difference, gap.low, gap.high), gap.se or 0


def _pooled(
    document: Document,
    lookup: Lookup,
    summary: SliceSummary,
    key: Key,
    versus: CandidateId | None,
    metric: Metric,
) -> Pooled:
    span, z = metric.range[1] - metric.range[0], critical_z(document.confidence)
    scale = _Scale(-math.inf, math.inf) if versus else _Scale(*metric.range)
    scaled, left_out = {}, []
    for level in dict.fromkeys([*summary.levels, *summary.missing]):
        place = key._replace(slice=summary.name, level=level)
        figure, se = level_figure(lookup, place, versus)
        if figure and level != MISSING_LEVEL and (found := scale.onto(figure, se, z)):
            scaled[level] = found
        else:
            reason = _why_left_out(level, lookup.estimates.get(place))
            left_out.append(LevelLeftOut(level=level, reason=reason))
    figures: dict[str, float] = {}
    if len(scaled) > 1:
        values, errors = np.array([*scaled.values()]).T
        mean, prediction, i2 = random_effects(values, errors, document.confidence)
        names = "value", "low", "high", "prediction_low", "prediction_high"
        ends: Sequence[float] = [*map(scale.back, (*mean, *(prediction or ())))]
        ends = np.clip(ends, -span, span).tolist() if versus else ends
        figures = dict(zip(names, ends, strict=False)) | {"i2": i2}
    note = None
    if len(scaled) < FEWEST_TO_PREDICT:
        note = (
            f"It takes {FEWEST_TO_PREDICT} levels to tell how much they differ, and this figure "
            f"has {len(scaled)}."
        )
    return Pooled(
        **key._replace(slice=summary.name)._asdict(),
        **figures,
        baseline_model=versus and versus.model,
        baseline_resampling=versus and versus.resampling,
        levels=list(scaled),
        left_out=left_out,
        note=note,
    )


def _why_left_out(level: str, estimate: Estimate | None) -> str:
    if level == MISSING_LEVEL:
        return "these rows belong to no known level"
    if estimate is None:
        return "it has no rows"
    if estimate.undefined == "withheld":
        return WHY_WITHHELD
    if estimate.undefined and estimate.note:
        return estimate.note.removeprefix("Undefined: ").removesuffix(".")
    return "its rows give no interval"
