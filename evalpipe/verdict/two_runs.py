"""A run beside one earlier run: what changed, and whether it is more than sampling noise."""

from collections.abc import Iterable, Iterator
from functools import partial

from evalpipe import numbers
from evalpipe.compare import false_alarms
from evalpipe.compare.differences import Interval, difference, p_value_of_difference
from evalpipe.compare.multiplicity import bonferroni
from evalpipe.compare.psi import LARGE_PSI, NOTABLE_PSI
from evalpipe.intervals.spread import critical_z
from evalpipe.metrics import Catalogue
from evalpipe.metrics.metric import UNBOUNDED
from evalpipe.results.document import Candidate, Document
from evalpipe.results.figures import Estimate
from evalpipe.results.judgement import Drift, Finding, History, Move, PastRun
from evalpipe.results.keys import CandidateId
from evalpipe.results.lookup import look_in, of
from evalpipe.results.monitoring import MixSplit
from evalpipe.tasks import task_of
from evalpipe.verdict.causes import in_words, is_by_prevalence, is_telling, mix_splits
from evalpipe.verdict.changes import changes_between, spelled_like
from evalpipe.verdict.drift import output_drift

_METRICS = Catalogue()


def compare_runs(earlier: Document, later: Document) -> tuple[History, list[Finding]]:
    """Two comparable runs: what changed, and whether it is more than sampling noise."""
    earlier = spelled_like(earlier, later)
    pairs = list(_counterparts(earlier, later))
    moves = _moves(earlier, later)
    tests = output_drift(earlier, later, pairs)
    drifted = [Drift(**who._asdict(), psi=x.psi.value) for who, x in tests.items() if x.drifted]
    notes = [
        f"“{now}” is compared with the earlier run's only model, “{was}”."
        for was, now in _new_names(earlier, later).items()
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
        if is_telling(split)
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
    changed = [move for move in moves if move.beyond_noise and not move.by_prevalence]
    return history, [*_metric_changed(changed, splits, cutoffs, later), *_score_drift(drifted)]


def trend_estimates(document: Document) -> list[Estimate]:
    """The few figures that later runs need of this one."""
    lookup, kept = look_in(document, []), task_of(document.dataset).roles.trend
    return [
        e
        for e in document.estimates
        if e.metric in kept and e.slice is e.class_ is None and lookup.is_main(e, e.threshold)
    ]


def _new_names(earlier: Document, later: Document) -> dict[str, str]:
    """Where each run has one model, the later is the earlier's successor whatever its name."""
    was, now = ({each.model for each in run.candidates} for run in (earlier, later))
    return {was.pop(): now.pop()} if len(was) == len(now) == 1 and was != now else {}


def _new_thresholds(
    earlier: Document, later: Document
) -> dict[tuple[CandidateId, str | None], str]:
    """A main threshold that is gone is succeeded by the new one: an edit must not hide a fall."""
    then, now = look_in(earlier, []), look_in(later, [])
    return {
        (was.who, old.name): new.name
        for was, who in _counterparts(earlier, later)
        if (old := then.threshold_of(was)) and (new := now.threshold_of(who))
        if old.name not in {each.name for each in of(who, later.thresholds)}
        if new.name not in {each.name for each in of(was, earlier.thresholds)}
    }


def _moved_cutoffs(earlier: Document, later: Document) -> Iterator[str]:
    then, now = look_in(earlier, []), look_in(later, [])
    for was, who in _counterparts(earlier, later):
        old, new = then.threshold_of(was), now.threshold_of(who)
        if old and new and old.kind == new.kind == "fixed" and old.cutoff != new.cutoff:
            ends = (numbers.cutoff(each.cutoff or 0) for each in (old, new))
            yield f"The cutoff of {who.who.label} was changed from {' to '.join(ends)}."


def _counterparts(earlier: Document, later: Document) -> Iterator[tuple[Candidate, Candidate]]:
    renamed = _new_names(earlier, later)
    before = {(renamed.get(c.model, c.model), c.resampling): c for c in earlier.candidates}
    return ((before[c.who], c) for c in later.candidates if c.who in before)


def restated_run(run: Document, estimates: Iterable[Estimate], current: Document) -> PastRun:
    """Its figures that mean the same today, under the current model name and confidence level."""
    renamed = _new_names(run, current)
    stretch, successors = (
        critical_z(current.confidence) / critical_z(run.confidence),
        _new_thresholds(run, current),
    )

    def restated(e: Estimate) -> Estimate:
        update: dict[str, str | float] = {"model": renamed.get(e.model, e.model)}
        if name := successors.get((e.who, e.threshold)):
            update["threshold"] = name
        if stretch != 1 and e.value is not None and e.low is not None and e.high is not None:
            least, most = _METRICS[e.metric].range if e.metric in _METRICS else UNBOUNDED
            _, low, high = Interval(e.value, e.low, e.high).widened(stretch)
            update |= {"low": max(low, least), "high": min(high, most)}
        return e.model_copy(update=update)

    return PastRun(
        id=run.run.id,
        time=run.run.time,
        date=run.data_date,
        verdict=run.verdict,
        estimates=[
            restated(e)
            for e in estimates
            if _definition(run, e, e.model)
            == _definition(current, e, renamed.get(e.model, e.model))
        ],
    )


def as_baseline(run: Document, current: Document) -> PastRun:
    gates = [gate for gate in current.config["gates"] if gate["versus"] == "previous"]
    wanted = {(gate["metric"], gate["slice"]) for gate in gates}
    estimates = [e for e in spelled_like(run, current).estimates if (e.metric, e.slice) in wanted]
    unchanged = [name for name in current.config["models"] if _same_predictions(run, current, name)]
    return restated_run(run, estimates, current).model_copy(update={"unchanged": unchanged})


def _definition(run: Document, like: Estimate, model: str) -> object:
    """What a run's config puts into this metric. Values under other definitions do not compare."""
    if own := run.config.get("metrics", {}).get(like.metric):
        return "".join(own["formula"].lower().split())
    metric, key = _METRICS.get(like.metric), (model, like.resampling, like.threshold)
    settings = sorted(metric.formula.settings) if metric and metric.formula else []
    return [
        getattr(t, name) for name in settings for t in run.thresholds if (*t.who, t.name) == key
    ]


def _same_predictions(earlier: Document, later: Document, model: str) -> bool:
    """The same rows through the same model, and every curve and count bears that out."""

    def evidence(run: Document) -> list[object]:
        return [
            run.run.data_hash,
            run.split and run.seed,
            run.config["split"],
            {key: value for key, value in run.config["models"].get(model, {}).items() if value},
            [(c.cutoff, c.tp, c.fp) for c in run.curves if c.model == model],
            [c.counts for c in run.confusions if c.model == model],
        ]

    return evidence(earlier) == evidence(later)


def _cutoffs_chosen_anew(earlier: Document, later: Document) -> set[CandidateId]:
    """The later run's candidates whose main cutoff came from a rule in either run."""
    then, lookup = look_in(earlier, []), look_in(later, [])
    return {
        now.who
        for was, now in _counterparts(earlier, later)
        if (main := lookup.threshold_of(now))
        if main.is_chosen or then.cutoff_is_chosen(was, main.name)
    }


def _moves(earlier: Document, later: Document) -> list[Move]:
    anew, roles = _cutoffs_chosen_anew(earlier, later), task_of(later.dataset).roles
    overall = [e for e in earlier.estimates if e.slice is e.class_ is None]
    before = look_in(later, restated_run(earlier, overall, later).estimates)
    pairs = [
        (was, now)
        for now in trend_estimates(later)
        # The intervals take the cutoff as given, so they miss the noise of choosing it anew.
        if now.metric in (roles.watched_if_cutoff_moves if now.who in anew else roles.watched)
        and (was := before.estimates.get(now.key))
    ]
    moves, after = [], look_in(later, trend_estimates(later))
    for was, now in pairs:
        old, new = _interval(was), _interval(now)
        if old is None or new is None:
            continue
        change = difference(new, old)
        moves.append(
            Move(
                **now.model_dump(include={"model", "resampling", "threshold", "metric"}),
                before=old.value,
                after=new.value,
                difference=change.value,
                low=change.low,
                high=change.high,
                beyond_noise=is_significant(old, new, later.confidence, len(pairs)),
                by_prevalence=is_by_prevalence(
                    now.metric, partial(before.value, who=now), partial(after.value, who=now)
                ),
            )
        )
    return moves


def _interval(estimate: Estimate) -> Interval | None:
    value, low, high = estimate.value, estimate.low, estimate.high
    return None if value is None or low is None or high is None else Interval(value, low, high)


def is_significant(before: Interval, after: Interval, confidence: float, tests: int) -> bool:
    """Whether two figures from 0 to 1 differ, after Bonferroni's correction for so many tests."""
    z = critical_z(confidence)
    p = p_value_of_difference(before.on_arcsine_scale(), after.on_arcsine_scale(), z)
    return bool(bonferroni(p, tests) < false_alarms.METRIC_CHANGED)


def _metric_changed(
    moves: list[Move], splits: list[MixSplit], cutoffs: list[str], current: Document
) -> Iterator[Finding]:
    hidden = [split for split in splits if split.rate_moved and split.rate < 0]
    for model in dict.fromkeys(each.model for each in (*moves, *hidden)):
        own = [move for move in moves if move.model == model]
        own = [move for move in own if move.resampling == own[0].resampling]
        listed = "; ".join(
            f"{_METRICS[move.metric].name_in_text} {_movement(move)}" for move in own
        )
        moved = f"Since the previous run, {own[0].who.label if own else model} has "
        moved += (
            f"moved by more than sampling noise{task_of(current.dataset).aside}: {listed}."
            if own
            else "fallen."
        )
        causes = [split for split in (*hidden, *splits) if split.model == model][:1]
        has_fallen = any(move.difference < 0 for move in own) or any(
            each in hidden for each in causes
        )
        yield Finding(
            code="metric-changed",
            severity="warning" if has_fallen else "info",
            model=model,
            message=" ".join([moved, *map(in_words, causes), *cutoffs[:1]]),
            advice="See what changed since that run. If the config and libraries did not, look "
            "at the data feed, the labelling and the mix of cases.",
        )


def _movement(move: Move) -> str:
    digits = numbers.digits_for(move.low, move.high)
    before, after = (numbers.number(value, digits) for value in (move.before, move.after))
    return f"{'fell' if move.difference < 0 else 'rose'} from {before} to {after}"


def _score_drift(drifted: list[Drift]) -> Iterator[Finding]:
    for model in dict.fromkeys(drift.model for drift in drifted):
        drift = next(drift for drift in drifted if drift.model == model)
        yield Finding(
            code="score-drift",
            severity="warning",
            model=model,
            message=f"The output of {drift.who.label} is distributed differently than in the "
            f"previous run: PSI {drift.psi:.2f}, where {NOTABLE_PSI} is notable and "
            f"{LARGE_PSI} large.",
            advice="Look for a change in the inputs or the population, and check that the cutoff "
            "still flags the share of rows that you planned for.",
        )
