"""The checks that need earlier runs or periods: a change since the last, and a fall that lasts."""

from collections.abc import Iterator, Mapping, Sequence

from evalpipe import numbers
from evalpipe.checks.check import Check, Result, Unmet
from evalpipe.checks.monitoring_codes import METRIC_CHANGED, METRIC_SHIFTED, SCORE_DRIFT
from evalpipe.compare.psi import LARGE_PSI, NOTABLE_PSI
from evalpipe.metrics import Catalogue
from evalpipe.results.judgement import Drift, Finding, Move
from evalpipe.results.monitoring import LastingShift
from evalpipe.results.statistics import Records
from evalpipe.verdict.history.causes import in_words
from evalpipe.verdict.history.two_runs import TwoRuns

_METRICS = Catalogue()
_CHANGES_NAMED = 4
_NOTHING_ALIKE = "The previous run has nothing of this kind to compare with."


def _since_previous_run(runs: TwoRuns | None) -> Iterator[Result]:
    if runs is None:
        yield Unmet("history", "There is no earlier comparable run.")
        return
    moves, drift = runs.history.moves, runs.history.drift
    for model in dict.fromkeys(each.model for each in moves):
        if finding := _metric_changed(model, runs):
            yield finding
        else:
            compared = {each.who: each for each in moves if each.model == model}
            yield from map(METRIC_CHANGED.clear, compared.values())
    for model in dict.fromkeys(each.model for each in drift):
        own = [each for each in drift if each.model == model]
        if drifted := [each for each in own if each.who in runs.drifted]:
            yield _score_drift(drifted[0])
        else:
            yield from map(SCORE_DRIFT.clear, own)
    if not moves:
        yield METRIC_CHANGED.skipped(_NOTHING_ALIKE)
    if not drift:
        yield SCORE_DRIFT.skipped(_NOTHING_ALIKE)


def _metric_changed(model: str, runs: TwoRuns) -> Finding | None:
    """For a significant move that prevalence does not explain, or a fall within levels."""
    history = runs.history
    moves = [
        x for x in history.moves if x.model == model and x.beyond_noise and not x.by_prevalence
    ]
    moves = [move for move in moves if move.who == moves[0].who]
    splits = [split for split in history.splits if split.model == model]
    within = [split for split in splits if split.rate_moved and split.rate < 0]
    if moves:
        listed = "; ".join(map(_movement, moves))
        what = f"{moves[0].who.label} has moved by more than chance explains{runs.aside}: {listed}"
    elif within:
        what = f"{model} has fallen"
    else:
        return None
    causes = [*map(in_words, (within or splits)[:1]), *runs.moved_cutoffs[:1]]
    return METRIC_CHANGED.raised(
        model,
        severity="warning" if within or any(move.difference < 0 for move in moves) else "info",
        message=" ".join([f"Since the previous run, {what}.", *causes]),
        advice="See what changed since that run. If the config and libraries did not, look at the "
        "data feed, the labelling and the mix of cases.",
    )


def _movement(move: Move) -> str:
    digits, way = numbers.digits_for(move.low, move.high), "fell" if move.difference < 0 else "rose"
    metric = _METRICS[move.metric]
    before, after = (metric.spoken(value, digits) for value in (move.before, move.after))
    return f"{metric.name_in_list} {way} from {before} to {after}"


def _score_drift(drift: Drift) -> Finding:
    return SCORE_DRIFT.raised(
        drift.model,
        severity="warning",
        message=f"The output of {drift.who.label} is distributed differently than in the previous "
        f"run: PSI {drift.psi:.2f}, where {NOTABLE_PSI} is notable and {LARGE_PSI} large.",
        advice="Look for a change in the inputs or the population, and check that the cutoff "
        "still flags the share of rows that you planned for.",
    )


def _lasting_falls(falls: Mapping[str, list[LastingShift]]) -> Iterator[Result]:
    if not falls:
        reason = "It takes three periods of `dataset.time`, or three runs on other rows."
        yield Unmet("history", reason)
    for model, every in falls.items():
        shifts = [each for each in every if not each.ended]
        yield Records(shifts=shifts, ended_shifts=[each for each in every if each.ended])
        if not shifts:
            yield METRIC_SHIFTED.clear(model)
            continue
        yield METRIC_SHIFTED.raised(
            model,
            severity="info" if all(each.prevalence for each in shifts) else "warning",
            message=_describe(shifts),
            advice="Look at what changed around that date in the model, the feed, the labelling or "
            "the population. This stays until the figure is back.",
        )


def _describe(shifts: Sequence[LastingShift]) -> str:
    """One model's falls. What prevalence explains comes last."""
    first = min(shifts, key=lambda each: (bool(each.prevalence), each.gradual, each.since))
    moves = "; ".join(
        f"{metric.name_in_list} from {' to '.join(metric.side_by_side(each.before, each.after))}"
        for each in sorted(shifts, key=lambda each: each is not first)[:3]
        for metric in [_METRICS[each.metric]]
    )
    since = first.since.replace("T", " ")[:16]
    said = [f"Since {since}, {first.model} has stayed lower: {moves}."]
    if first.gradual:
        said = [f"Since about {since}, {first.model} has been in a slow decline: {moves}."]
    if first.within:
        said.append(f"It began where {numbers.condition(*first.within)}.")
    if first.prevalence:
        was, now = (numbers.percent(share, 1) for share in first.prevalence)
        said.append(f"Prevalence went from {was} to {now}, which explains it.")
    said += map(in_words, first.splits[:1])
    if first.changes:
        more = "; and more" if len(first.changes) > _CHANGES_NAMED else ""
        said.append(f"Changed that day: {'; '.join(first.changes[:_CHANGES_NAMED])}{more}.")
    return " ".join(said)


SINCE_PREVIOUS_RUN: Check[TwoRuns | None] = Check(
    "previous run", _since_previous_run, codes=[METRIC_CHANGED, SCORE_DRIFT]
)
LASTING_FALLS = Check(
    "shifts", _lasting_falls, codes=[METRIC_SHIFTED], records=["shifts", "ended_shifts"]
)
