"""Whether rows with no label or no prediction could overturn a gate's result."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice

from evalpipe import numbers
from evalpipe.config.gates import Gate
from evalpipe.metrics import groups
from evalpipe.results.figures import Comparison, Estimate, Unpredicted
from evalpipe.results.keys import Key
from evalpipe.verdict.gates.claim import FILL_THEM_IN, Claim, Objection
from evalpipe.verdict.gates.failed_runs import failed_runs, shifts_by_failed_runs
from evalpipe.verdict.gates.figures import Evidence
from evalpipe.verdict.gates.limits import Limits
from evalpipe.verdict.gates.parity import disparity
from evalpipe.verdict.gates.worst_case import WorstCase

_PREMISE = "unpredicted-rows"


def survives_unlabelled_rows(claim: Claim) -> bool:
    """Whether the status would stand whatever labels the unlabelled rows have.

    That can be known of a figure that rests only on the rows given one answer, as precision does.
    Labels that are even across scores prove nothing, since they may be uneven across outcomes.
    """
    figure = claim.figure
    counts = [_unlabelled(claim.evidence, key) for key in filter(None, [claim.key, figure.other])]
    if None in counts or not any(counts):
        return None not in counts
    estimate = claim.evidence.lookup.estimates[claim.key]
    if not (figure.is_share and estimate.n and estimate.interval):
        return False
    if claim.evidence.document.dataset.is_weighted:  # a row's part in the figure is then unknown
        return False
    value, low, high = estimate.interval
    low, high = (value, value) if claim.by_estimate else (low, high)
    known = estimate.n / (estimate.n + (counts[0] or 0))
    stands = claim.limits.exclude if claim.status == "fail" else claim.limits.hold
    return stands(low * known, high * known + 1 - known)


def _unlabelled(evidence: Evidence, key: Key) -> int | None:
    """The unlabelled rows given the answer that a figure rests on; None if it rests on more."""
    metric, task = evidence.metrics[key.metric], evidence.task
    own = key.class_ or task.positive
    if not (metric.formula and metric.needs_threshold and own):
        return None
    if metric.formula.counts <= set(groups.FLAGGED):
        answers = [own]
    elif metric.formula.counts.isdisjoint(groups.FLAGGED):
        answers = [name for name in task.classes if name != own]
    else:
        return None
    found = [evidence.unlabelled.get((*key[:2], key.threshold or "", name)) for name in answers]
    return None if None in found else sum(filter(None, found))


def level_with_no_prediction(evidence: Evidence, slice: str, min_n: int | None) -> Objection | None:
    """An objection if the slice has a level in which no row has a prediction."""
    rows = evidence.unpredicted.get((slice, None))
    if rows is None or (count := _count(rows)) < (min_n or 0):
        return None
    lack = f"{numbers.counted(count, 'row')} dropped for lack of {_wanted(evidence)}"
    return Objection(_PREMISE, f"There is a level that holds only {lack}. {FILL_THEM_IN}", count)


def rows_lost(evidence: Evidence, estimate: Estimate) -> int:
    """The rows that the estimate's denominator lacks, for lack of a prediction or a value.

    Each is taken to have been answered rightly, so precision lacks the rows of its own class.
    """
    metric, task = evidence.metrics[estimate.metric], evidence.task
    if metric.measure:
        return 0 if evidence.missing_at_random else estimate.missing or 0
    if (dropped := evidence.unpredicted.get((estimate.slice, estimate.level))) is None:
        return 0
    counts = metric.formula.counts if metric.formula else set()
    if not (name := estimate.class_ or task.positive) or ("tp" in counts) == ("tn" in counts):
        return _count(dropped)
    by_class = task.sums_by_class(dropped.rows)
    if len(by_class) == 1:  # their tags are not stored, so they are taken to be like the others'
        summary = evidence.slices.get(estimate.slice)
        rows = evidence.document.majority.evaluated
        rows = summary.rows[summary.levels.index(str(estimate.level))] if summary else rows
        return round(_count(dropped) * (estimate.n or 0) / max(rows, 1))
    own, unknown = float(by_class[task.classes.index(name)]), float(by_class[-1])
    return round(own + unknown if "tp" in counts else sum(dropped.rows) - own)


def unpredicted_rows(claim: Claim) -> Iterator[Objection]:
    """Objects if the rows and the runs with no prediction could overturn a pass."""
    evidence, gate, key = claim.evidence, claim.gate, claim.key
    if claim.status != "pass" or gate.is_about_fresh_rows:
        return
    if evidence.metrics[key.metric].measure:  # `missing_values` counts these rows too
        return
    if not (evidence.unpredicted or any(x.own_file for x in evidence.lookup.candidates)):
        return
    # With those rows, a level that is nearer now could be the furthest.
    nearer = (
        replace(claim, figure=disparity(evidence, gate, evidence.lookup.estimates[key], [level], 1))
        for level in claim.figure.nearer_levels
    )
    yield from islice((x for each in chain([claim], nearer) for x in _at_their_worst(each)), 1)


def _at_their_worst(claim: Claim) -> Iterator[Objection]:
    evidence, key, figure, limits = claim.evidence, claim.key, claim.figure, claim.limits
    metric = evidence.metrics[key.metric]
    other = key._replace(level=figure.reference) if figure.reference else figure.other
    sides = [*filter(None, [key, other])]
    rows = {x: found for x in sides if (found := evidence.unpredicted.get((x.slice, x.level)))}
    failed = sum({x.model: failed_runs(evidence, x) for x in sides}.values())
    if not (rows or failed):
        return
    # Two models lack the same rows, and two levels lack different ones.
    count = sum({x.level: _count(own) for x, own in rows.items()}.values())
    lacks = {
        f"{numbers.counted(count, 'row')} dropped for lack of {_wanted(evidence)}": count,
        numbers.counted(failed, "failed run"): failed,
    }
    lacking = numbers.listed([text for text, amount in lacks.items() if amount])
    lead = f"The result depends on {lacking}"
    count += failed
    cases = {x: WorstCase(evidence.lookup, evidence.task, x, own) for x, own in rows.items()}
    own, theirs = (cases[x].shifts(metric) if x in cases else (0, 0) for x in (key, other))
    if own is None or theirs is None:
        if max(case.dropped_share(metric) for case in cases.values()) >= groups.NEGLIGIBLE:
            many = f"{numbers.percent(groups.NEGLIGIBLE)} or more of the rows, or of a class"
            yield Objection(_PREMISE, f"{lead}, which are {many}. {FILL_THEM_IN}", count)
            return
        if not failed:
            return
        own = theirs = 0, 0
    by_own, by_theirs = (shifts_by_failed_runs(evidence, x) if x else (0, 0) for x in (key, other))
    fall, rise = own[0] + by_own[0], own[1] + by_own[1]
    fall, rise = fall - theirs[1] - by_theirs[1], rise - theirs[0] - by_theirs[0]
    if math.isinf(fall):
        many = f"{numbers.percent(groups.NEGLIGIBLE)} or more of a model's runs"
        yield Objection(_PREMISE, f"{lead}. Failures are {many}. {FILL_THEM_IN}", count)
        return
    if figure.reference:
        fall, rise = sorted([0, max(rise, -fall) * figure.slope])
    value = figure.value
    assert value is not None
    low, high = value + fall, value + rise
    if not claim.by_estimate and figure.low is not None and figure.high is not None:
        # The number of rows that lack a prediction has a sampling error too.
        noise = evidence.z / math.sqrt(count)
        low -= math.hypot(value - figure.low, noise * fall)
        high += math.hypot(figure.high - value, noise * rise)
    if not limits.hold(low, high):
        worst = value + (fall if low < limits.least else rise)
        written = claim.spoken(worst, numbers.digits_for(figure.low, figure.high))
        too_near = ", too near the bound to be sure of" if limits.hold(worst, worst) else ""
        reason = f"{lead}: at their worst the figure is {written}{too_near}. {FILL_THEM_IN}"
        yield Objection(_PREMISE, reason, count)


def _wanted(evidence: Evidence) -> str:
    """What a labelled row must have to be evaluated."""
    keys = evidence.document.config["dataset"]
    roles = [role for role in ("weight", "group", "time") if keys.get(role)]
    return f"a {numbers.listed(['prediction', *roles], conjunction='or')}"


def _count(rows: Unpredicted) -> int:
    return math.ceil(sum(rows.rows) - 1e-9)


def survives_unpredicted_rows(evidence: Evidence, record: Comparison) -> bool:
    """Whether a significant difference would keep its sign whatever those rows and runs gave.

    It is judged as a gate with no margin is. A winner whose own file lacks nothing owes its lead
    to no gap in it.
    """
    is_better = record.outcome == "better"
    file = evidence.lookup.candidate_of(*(record.who if is_better else record.baseline)).own_file
    if file and not (file.missing or file.failed_runs):
        return True
    gate = Gate(metric=record.metric, versus=record.baseline_model, margin=0)
    figure = evidence.against(record.key, record.baseline)
    limits = Limits(0, math.inf) if (figure.value or 0) > 0 else Limits(-math.inf, 0)
    claim = Claim(evidence, gate, record.key, figure, limits, "pass", by_estimate=False)
    return not any(unpredicted_rows(claim))
