"""From the sums of watched rows to drift, expectations and their findings."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from evalpipe import numbers
from evalpipe.compare import false_alarms
from evalpipe.compare.multiplicity import bonferroni_z
from evalpipe.compare.psi import LARGE_PSI, NOTABLE_PSI, Histogram, drift_tests, psi
from evalpipe.data.prepare.classes.strays import SHARED_BY
from evalpipe.intervals.proportion import wilson
from evalpipe.metrics import Catalogue
from evalpipe.monitoring.counting import Watcher, WatchSums
from evalpipe.monitoring.expectation import Expectation
from evalpipe.results.judgement import Finding
from evalpipe.results.monitoring import ColumnDrift, Distribution, Expected, FreshShare

_NOTABLE_DROP, _SURE_DROP = 0.03, 0.01
_FEWEST_ROWS, _FEWEST_EVENTS = 100, 10  # under these, errors are too skewed to judge a drop by
_NAMED, _DRAWN = 4, 6


def drift_of(
    watchers: Sequence[Watcher],
    before: WatchSums,
    after: WatchSums,
    at: int,
    z: float,
    **where: str | None,
) -> list[ColumnDrift]:
    """The worst first. A model that is watched in several ways has the record of the worst."""
    if not after.rows[at]:
        return []
    sizes, worth = (before.rows[0], after.rows[at]), (before.independent(0), after.independent(at))
    shares = [
        (a[0] / before.weight[0], b[at] / after.weight[at])
        for a, b in zip(before.bins, after.bins, strict=True)
    ]
    tests = [
        psi(
            Histogram(watcher.bins.comparable(was), sizes[0], worth[0]),
            Histogram(watcher.bins.comparable(now), sizes[1], worth[1]),
        )
        for watcher, (was, now) in zip(watchers, shares, strict=True)
    ]
    records: dict[tuple[str, str], ColumnDrift] = {}
    adjusted = drift_tests(tests, false_alarms.DRIFT_FROM_REFERENCE)
    for watcher, test, p, (_, now), new in zip(
        watchers, tests, adjusted, shares, after.new_levels, strict=True
    ):
        record = ColumnDrift(
            **where,
            column=watcher.name,
            kind=watcher.kind,
            psi=test.value,
            low=test.ends(z)[0],
            high=test.ends(z)[1],
            p_adjusted=p.p_adjusted,
            drifted=p.drifted,
            new_share=now[-2],
            new_levels=[
                x[:60] for x, rows in new.most_common(_NAMED) if rows >= SHARED_BY and not at
            ],
        )
        key = watcher.kind, watcher.name
        records[key] = min(record, records.get(key, record), key=_urgency)
    return sorted(records.values(), key=_urgency)


def _urgency(record: ColumnDrift) -> tuple[bool, float]:
    return not record.drifted, -(record.psi or 0)


def distributions(
    watchers: Sequence[Watcher], before: WatchSums, after: WatchSums, drift: Sequence[ColumnDrift]
) -> Iterator[Distribution]:
    worst = [(each.kind, each.column) for each in drift if each.drifted][:_DRAWN]
    for key in worst:
        own = [at for at, each in enumerate(watchers) if (each.kind, each.name) == key]
        pairs = [
            (before.bins[at][0] / before.weight[0], after.bins[at][0] / after.weight[0])
            for at in own
        ]
        most = int(np.argmax([np.abs(a - b).sum() for a, b in pairs]))
        (was, now), names = pairs[most], watchers[own[most]].bins.names
        kept = np.sort(np.argsort(-np.abs(was - now), kind="stable")[:14])
        kept = kept[(was + now)[kept] > 0]
        yield Distribution(
            column=key[1],
            kind=key[0],
            bins=[names[k] for k in kept],
            reference=was[kept],
            fresh=now[kept],
        )


def fresh_share(
    part: float,
    whole: float,
    sums: WatchSums,
    z: float,
    reference: float | None,
    **keys: str | None,
) -> FreshShare:
    if not whole:
        return FreshShare(**keys, value=None, low=None, high=None, n=0, reference=reference)
    held = whole / sums.weight[0]
    low, high = wilson(part / whole, sums.independent(0) * held, z)
    n = round(sums.rows[0] * held)
    return FreshShare(**keys, value=part / whole, low=low, high=high, n=n, reference=reference)


def expected_of(
    expectation: Expectation,
    sums: WatchSums,
    place: int,
    periods: Sequence[str],
    z: float,
    seed: int,
) -> Iterator[Expected]:
    measured, catalogue = expectation.values(*expectation.reference.T), Catalogue()
    errors = bonferroni_z(false_alarms.EXPECTED_DROP, len(measured) * (1 + len(periods)))
    for at, period in enumerate([None, *periods]):
        if not sums.expected[place][at, :, 0].any():
            continue
        found = expectation.expect(sums.expected[place][at], sums.rows[at], sums.worth, seed)
        # The reference's share of events, since scores that have collapsed promise none.
        rows, (total, events) = sums.independent(at), expectation.reference.sum(axis=0)
        luck = expectation.luck_of_arrival(sums.expected[place][at], rows, seed)
        is_enough = rows >= _FEWEST_ROWS and events / total * rows >= _FEWEST_EVENTS
        for id, (value, noise, doubt) in found.items():
            error = math.hypot(noise, doubt)
            at_best = value + math.hypot(errors * noise, errors * luck[id], doubt)
            was, (least, most) = float(measured[id]), catalogue[id].range
            if math.isnan(value + error + was):
                yield Expected(
                    model=expectation.model,
                    period=period,
                    metric=id,
                    value=None,
                    low=None,
                    high=None,
                )
                continue
            yield Expected(
                model=expectation.model,
                period=period,
                metric=id,
                value=value,
                low=max(value - z * error, least),
                high=min(value + z * error, most),
                reference=was,
                dropped=is_enough and value < was - _NOTABLE_DROP and at_best < was - _SURE_DROP,
            )


def findings_of(
    drift: Sequence[ColumnDrift], expected: Sequence[Expected], reference: str
) -> Iterator[Finding]:
    catalogue, fresh = Catalogue(), [each for each in expected if each.period is None]
    for model in dict.fromkeys(each.model for each in expected if each.dropped):
        own = [each for each in expected if each.dropped and each.model == model]
        own.sort(key=lambda each: each.period is not None)
        worst = min(own, key=lambda each: (each.value or 0) - (each.reference or 0))
        first = own[0] if own[0].period is None else worst
        periods = list(dict.fromkeys(each.period for each in own if each.period))
        when = f"In the period from {first.period}" if first.period else "On the latest rows"
        yield Finding(
            code="expected-drop",
            severity="warning",
            model=model,
            message=f"{when}, the {catalogue[first.metric].name_in_text} of {model} is expected "
            "to be "
            f"{numbers.estimate(first)}, where it was "
            f"{numbers.number(first.reference, numbers.digits_for(first.low, first.high))} on "
            f"{reference}."
            + f" A drop is expected in {numbers.counted(len(periods), 'period')} in all."
            * bool(periods[1:]),
            advice="This uses no label of these rows. Look at what has drifted and, if they have "
            "no labels yet, get some first.",
        )
    latest = [each for each in drift if each.drifted and each.sample is each.period is None]
    for each in (each for each in latest if each.kind == "scores"):
        yield Finding(
            code="score-drift",
            severity="warning",
            model=each.column,
            message=f"On the latest rows, the output of {each.column} is distributed differently "
            "than "
            f"on {reference}: PSI {each.psi:.2f}, where {NOTABLE_PSI} is notable and {LARGE_PSI} "
            "large.",
            advice="Check that scoring still works, and that the cutoff flags the share that you "
            "planned for.",
        )
    if features := [each for each in latest if each.kind == "feature"]:
        named = ", ".join(f"{each.column} (PSI {each.psi:.2f})" for each in features[:_NAMED])
        more = f" and {len(features) - _NAMED:,} more" * (len(features) > _NAMED)
        # The reference can vouch only for values like its own.
        is_seen = all(each.new_share < _SURE_DROP and (each.psi or 0) < 1 for each in features)
        is_calm = bool(fresh) and is_seen and not any(each.dropped for each in fresh)
        yield Finding(
            code="feature-drift",
            severity="info" if is_calm else "warning",
            message=f"Since {reference}, {named}{more} {'have' if features[1:] else 'has'} drifted."
            + " No fall in performance is expected from it." * is_calm,
            advice="Find out whether the population has changed, or the feed that supplies these "
            "columns.",
        )
