"""A run beside one earlier run: what changed, and whether it is more than sampling noise."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from evalpipe import numbers
from evalpipe.compare import false_alarms
from evalpipe.compare.differences import Interval, difference, p_value_of_difference
from evalpipe.compare.multiplicity import bonferroni
from evalpipe.intervals.spread import critical_z
from evalpipe.results.document import Document
from evalpipe.results.judgement import Drift, History, Move
from evalpipe.results.keys import CandidateId
from evalpipe.results.lookup import look_in, of
from evalpipe.tasks import task_of
from evalpipe.verdict.history.causes import (
    hides_a_change_of_mix,
    is_by_prevalence,
    mix_splits,
)
from evalpipe.verdict.history.changes import changes_between, spelled_like
from evalpipe.verdict.history.drift import output_drift
from evalpipe.verdict.history.restating import (
    counterparts,
    new_names,
    overall_figures,
    trend_estimates,
)
from evalpipe.verdict.history.shifts import Moment, usual_step


class TwoRuns(NamedTuple):
    """A comparison's stored record, with what else its findings need."""

    history: History
    drifted: set[CandidateId]
    moved_cutoffs: list[str]  # as sentences
    aside: str  # names the positive class


def compare_runs(earlier: Document, later: Document, moments: Sequence[Moment] = ()) -> TwoRuns:
    """Two comparable runs: what changed, and whether it is more than sampling noise.

    A move that the series of `moments` shows on that weekday every week is no change.
    """
    earlier = spelled_like(earlier, later)
    pairs = list(counterparts(earlier, later))
    moves = _moves(earlier, later, moments)
    tests = output_drift(earlier, later, pairs)
    notes = [
        f"“{now}” is compared with the earlier run's only model, “{was}”."
        for was, now in new_names(earlier, later).items()
    ]
    if _cutoffs_chosen_anew(earlier, later):
        notes.append(
            "A cutoff that each run chooses anew moves by chance, and recall and precision move "
            "with it. So only metrics that need no cutoff are watched."
        )
    notes += (cutoffs := list(_moved_cutoffs(earlier, later)))
    splits = [
        split
        for was, now in pairs
        if was.who == now.who
        for split in mix_splits(earlier, later, now, [m.metric for m in of(now, moves)])
        if hides_a_change_of_mix(split)
    ]
    shares = tuple(look_in(run).value("prevalence") for run in (earlier, later))
    if not pairs:
        notes.append("The earlier run has none of these models, so no metric is compared.")
    history = History(
        previous=earlier.run.id,
        changes=changes_between(earlier, later),
        moves=moves,
        drift=[Drift(**who._asdict(), psi=test.psi.value) for who, test in tests.items()],
        splits=splits,
        prevalence=None if None in shares else shares,
        notes=notes,
    )
    drifted = {who for who, test in tests.items() if test.drifted}
    return TwoRuns(history, drifted, cutoffs, task_of(later.dataset).aside)


def _moved_cutoffs(earlier: Document, later: Document) -> Iterator[str]:
    then, now = look_in(earlier, []), look_in(later, [])
    for was, who in counterparts(earlier, later):
        old, new = then.threshold_of(was), now.threshold_of(who)
        if old and new and old.kind == new.kind == "fixed" and old.cutoff != new.cutoff:
            ends = (numbers.cutoff(each.cutoff or 0) for each in (old, new))
            yield f"The cutoff of {who.who.label} was changed from {' to '.join(ends)}."


def _cutoffs_chosen_anew(earlier: Document, later: Document) -> set[CandidateId]:
    """The later run's candidates whose main cutoff came from a rule in either run."""
    then, lookup = look_in(earlier, []), look_in(later, [])
    return {
        now.who
        for was, now in counterparts(earlier, later)
        if (main := lookup.threshold_of(now))
        if main.is_chosen or then.cutoff_is_chosen(was, main.name)
    }


def _moves(earlier: Document, later: Document, moments: Sequence[Moment]) -> list[Move]:
    anew, roles = _cutoffs_chosen_anew(earlier, later), task_of(later.dataset).roles
    before = overall_figures(earlier, later)
    pairs = [
        (was, now)
        for now in trend_estimates(later)
        # The intervals take the cutoff as given, so they miss the noise of choosing it anew.
        if now.metric in (roles.watched_if_cutoff_moves if now.who in anew else roles.watched)
        and (was := before.estimates.get(now.key))
    ]
    moves, after = [], look_in(later, trend_estimates(later))
    for was, now in pairs:
        old, new = was.interval, now.interval
        if old is None or new is None:
            continue
        change = difference(new, old)
        if moved := is_significant(old, new, later.confidence, len(pairs)):
            step = usual_step(moments, now.metric, now)
            like = Interval(*(each + step for each in old))
            moved = is_significant(like, new, later.confidence, len(pairs))
        moves.append(
            Move(
                **now.model_dump(include={"model", "resampling", "threshold", "metric"}),
                before=old.value,
                after=new.value,
                difference=change.value,
                low=change.low,
                high=change.high,
                beyond_noise=moved,
                by_prevalence=is_by_prevalence(
                    now.metric, partial(before.value, who=now), partial(after.value, who=now)
                ),
            )
        )
    return moves


def is_significant(before: Interval, after: Interval, confidence: float, tests: int) -> bool:
    """Whether two figures from 0 to 1 differ, after Bonferroni's correction for so many tests."""
    z = critical_z(confidence)
    p = p_value_of_difference(before.on_arcsine_scale(), after.on_arcsine_scale(), z)
    return bool(bonferroni(p, tests) < false_alarms.METRIC_CHANGED)
