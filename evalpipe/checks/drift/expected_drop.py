"""The check for a fall in performance that the latest rows' scores and features predict."""

import math
from collections.abc import Iterator, Sequence
from statistics import fmean

from evalpipe import numbers
from evalpipe.checks.check import Result
from evalpipe.checks.drift.broken import is_any_broken
from evalpipe.checks.drift.counts import Counts
from evalpipe.checks.drift.expectation import FEWEST_OF_EACH, Expectation
from evalpipe.checks.monitoring_codes import EXPECTED_DROP
from evalpipe.compare import false_alarms
from evalpipe.compare.multiplicity import bonferroni_z
from evalpipe.metrics import Catalogue
from evalpipe.results.judgement import Finding
from evalpipe.results.lookup import grouped
from evalpipe.results.monitoring import BrokenFeature, Expected

# A drop must be this large as expected, and this large at the far end of its sampling error.
_NOTABLE_DROP, _LEAST_DROP = 0.03, 0.01
_FEWEST_ROWS, _FEWEST_EVENTS = 100, 10  # under these, errors are too skewed to judge a drop by


def expected_metrics(
    expectation: Expectation, latest: Counts, z: float, seed: int
) -> Iterator[Expected]:
    """Each metric for the fresh rows and for each period, and whether it is a significant drop."""
    measured, catalogue = expectation.values(*expectation.reference), Catalogue()
    periods = [None, *latest.periods]
    critical = bonferroni_z(false_alarms.EXPECTED_DROP, len(measured) * len(periods))
    # The reference's share of events, since scores that have collapsed promise none.
    total, _, events = expectation.reference.sum(axis=1)
    for span, period in enumerate(periods):
        sums, size = latest.expected[expectation][span], latest.effective_size[span]
        if not sums.any():
            continue
        is_enough = size >= _FEWEST_ROWS and events / total * size >= _FEWEST_EVENTS
        found = expectation.forecasts(sums, latest.rows[span], latest.effective_ratio, seed)
        fallen = {
            id for id in found if is_enough and found[id].value < measured[id] - _NOTABLE_DROP
        }
        sampling_errors = expectation.sampling_errors(sums, size, seed) if fallen else {}
        for id, (value, label_error, method_error) in found.items():
            keys = {
                "model": expectation.event.outputs.candidate.model,
                "period": period,
                "metric": id,
            }
            error, was = math.hypot(label_error, method_error), float(measured[id])
            if math.isnan(value + error + was):
                yield Expected(**keys, value=None, low=None, high=None)
                continue
            dropped = False
            if id in fallen:
                errors = critical * label_error, critical * sampling_errors[id], method_error
                dropped = value + math.hypot(*errors) < was - _LEAST_DROP
            least, most = catalogue[id].range
            yield Expected(
                **keys,
                value=value,
                low=max(value - z * error, least),
                high=min(value + z * error, most),
                reference=was,
                dropped=dropped,
            )


def blanked_if_broken(expected: Expected, broken: Sequence[BrokenFeature]) -> Expected:
    """The record without its figures if a feature was broken in its rows, unless it is a drop."""
    if expected.dropped or not is_any_broken(expected.period, broken):
        return expected
    return expected.model_copy(update={"value": None, "low": None, "high": None})


def with_ends(expected: Sequence[Expected]) -> Iterator[Expected]:
    """The records, with `ended` set on those of the fresh rows if the model's drops are over."""
    for own in grouped(expected, lambda each: each.model).values():
        ended = _end([each for each in own if each.period])
        yield from (x if x.period else x.model_copy(update={"ended": ended}) for x in own)


def _end(by_period: Sequence[Expected]) -> str | None:
    """The period after the last drop, if each metric is since back and significantly above it."""
    drops = [each for each in by_period if each.dropped]
    last = max((str(each.period) for each in drops), default="")
    later = [each for each in by_period if str(each.period) > last]
    for metric, own in grouped(drops, lambda each: each.metric).items():
        since = [each for each in later if each.metric == metric and each.value is not None]
        if (
            not since
            or fmean(x.value or 0 for x in since) < (own[0].reference or 0) - _NOTABLE_DROP
        ):
            return None
        if max(each.low or 0 for each in since) <= min(each.high or 0 for each in own):
            return None
    return later[0].period if drops else None


def expected_drops(
    expected: Sequence[Expected], broken: Sequence[BrokenFeature], reference: str, unit: str
) -> Iterator[Result]:
    """`expected-drop` for each model that has an expectation."""
    is_broken = is_any_broken(None, broken)
    models = dict.fromkeys(x.model for x in expected if is_broken or x.value is not None)
    for model in models:
        own = [each for each in expected if each.model == model]
        drops, ended = [each for each in own if each.dropped], own[0].ended
        if drops and not (ended and is_broken):
            yield _finding(drops, reference, ended, unit)
        elif is_broken:
            yield EXPECTED_DROP.skipped("A feature of the latest rows is broken.", model)
        else:
            yield EXPECTED_DROP.clear(model)
    if not models:
        yield EXPECTED_DROP.skipped(
            f"An expectation needs one class to a row, and {FEWEST_OF_EACH} labelled reference "
            "rows of each outcome."
        )


def _finding(drops: list[Expected], reference: str, ended: str | None, unit: str) -> Finding:
    """It leads with the fresh rows, or else with the largest drop of any period."""
    largest = min(drops, key=lambda each: (each.value or 0) - (each.reference or 0))
    first = next((each for each in drops if each.period is None and not ended), largest)
    when = "On the latest rows"
    if first.period:
        when = f"On {first.period}" if unit == "day" else f"In the {unit} from {first.period}"
    metric = Catalogue()[first.metric]
    was = metric.spoken(first.reference or 0, numbers.digits_for(first.low, first.high))
    message = (
        f"{when}, the {metric.name_in_list} of {first.model} is expected to be "
        f"{metric.spoken_with_interval(first)}, where it was {was} on {reference}."
    )
    periods = sorted({each.period for each in drops if each.period})
    if periods[1:]:
        message += f" A drop is expected in {len(periods):,} {unit}s, the first from {periods[0]}."
    return EXPECTED_DROP.raised(
        first.model,
        severity="info" if ended else "warning",
        message=f"{message} That ended on {ended}." if ended else message,
        advice="This uses no label of these rows. Look at what has drifted and, if they have no "
        "labels yet, get some first.",
    )
