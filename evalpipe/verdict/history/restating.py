"""An earlier run's figures in the terms of the current run, where they mean the same."""

from collections.abc import Iterable, Iterator

from evalpipe.intervals.spread import critical_z
from evalpipe.metrics import Catalogue
from evalpipe.metrics.metric import UNBOUNDED
from evalpipe.results.document import Candidate, Document
from evalpipe.results.figures import Estimate
from evalpipe.results.judgement import PastRun
from evalpipe.results.keys import CandidateId
from evalpipe.results.lookup import Lookup, look_in, of
from evalpipe.results.monitoring import MixSplit
from evalpipe.results.record import Keyed
from evalpipe.tasks import task_of
from evalpipe.verdict.history.baseline import carried_over
from evalpipe.verdict.history.causes import mix_splits
from evalpipe.verdict.history.changes import spelled_like

_METRICS = Catalogue()


def trend_estimates(document: Document) -> list[Estimate]:
    """The few figures that later runs need of this one."""
    lookup, kept = look_in(document, []), task_of(document.dataset).roles.trend
    return [
        e
        for e in document.estimates
        if e.metric in kept and e.slice is e.class_ is None and lookup.is_main(e, e.threshold)
    ]


def new_names(earlier: Document, later: Document) -> dict[str, str]:
    """The model's new name by its old one, where each run has one model and the names differ."""
    was, now = ({each.model for each in run.candidates} for run in (earlier, later))
    return {was.pop(): now.pop()} if len(was) == len(now) == 1 and was != now else {}


def _new_thresholds(
    earlier: Document, later: Document
) -> dict[tuple[CandidateId, str | None], str]:
    """The new name of each main threshold that was replaced, so that an edit cannot hide a fall."""
    then, now = look_in(earlier, []), look_in(later, [])
    return {
        (was.who, old.name): new.name
        for was, who in counterparts(earlier, later)
        if (old := then.threshold_of(was)) and (new := now.threshold_of(who))
        if old.name not in {each.name for each in of(who, later.thresholds)}
        if new.name not in {each.name for each in of(was, earlier.thresholds)}
    }


def counterparts(earlier: Document, later: Document) -> Iterator[tuple[Candidate, Candidate]]:
    """Each of the later run's candidates, after the earlier one that it succeeds."""
    renamed = new_names(earlier, later)
    before = {(renamed.get(c.model, c.model), c.resampling): c for c in earlier.candidates}
    return ((before[c.who], c) for c in later.candidates if c.who in before)


def restated_run(run: Document, estimates: Iterable[Estimate], current: Document) -> PastRun:
    """Its figures that mean the same today, under the current model name and confidence level."""
    renamed = new_names(run, current)
    stretch = critical_z(current.confidence) / critical_z(run.confidence)
    successors = _new_thresholds(run, current)

    def restated(e: Estimate) -> Estimate:
        update: dict[str, str | float] = {"model": renamed.get(e.model, e.model)}
        if name := successors.get((e.who, e.threshold)):
            update["threshold"] = name
        if stretch != 1 and e.interval:
            least, most = _METRICS[e.metric].range if e.metric in _METRICS else UNBOUNDED
            _, low, high = e.interval.widened(stretch)
            update |= {"low": max(low, least), "high": min(high, most)}
            if e.periods_low is not None and (own := e.of_these_periods().interval):
                _, low, high = own.widened(stretch)
                update |= {"periods_low": max(low, least), "periods_high": min(high, most)}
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


def overall_figures(run: Document, current: Document) -> Lookup:
    """The run's restated estimates on all its rows."""
    overall = [each for each in run.estimates if each.slice is each.class_ is None]
    return look_in(current, restated_run(run, overall, current).estimates)


def as_baseline(run: Document, current: Document) -> PastRun:
    """The run's figures that the current run's gates on `previous` need."""
    gates = [gate for gate in current.config["gates"] if gate["versus"] == "previous"]
    wanted = {(gate["metric"], gate["slice"]) for gate in gates}
    # An average's own classes show whether it covers any that today's leaves out.
    wanted |= {(_METRICS[id].averaged_id, slice) for id, slice in wanted if id in _METRICS}
    older = carried_over(run)
    replaced = {e.key for e in older}

    def restated(estimates: list[Estimate]) -> PastRun:
        spelled = spelled_like(run.model_copy(update={"estimates": estimates}), current).estimates
        return restated_run(run, (e for e in spelled if (e.metric, e.slice) in wanted), current)

    own = restated([e for e in run.estimates if e.key not in replaced])
    kept = restated(older).estimates
    unchanged = [name for name in current.config["models"] if _same_predictions(run, current, name)]
    return own.model_copy(
        update={
            "estimates": own.estimates + kept,
            "unchanged": unchanged,
            "carried_over": [e.key for e in kept],
            "splits": _gated_splits(run, current),
        }
    )


def _gated_splits(run: Document, current: Document) -> list[MixSplit]:
    """The changes since the run that gates on all rows judge, at each threshold, by each slice."""
    gates = (x for x in current.config["gates"] if x["versus"] == "previous" and not x["slice"])
    metrics = list(dict.fromkeys(gate["metric"] for gate in gates))
    gated = (e for e in spelled_like(run, current).estimates if e.metric in metrics)
    then = look_in(current, restated_run(run, gated, current).estimates)
    splits = (
        split
        for who in current.candidates
        for each in list[Keyed](of(who, current.thresholds)) or [who]
        for split in mix_splits(run, current, each, metrics, then)
    )
    # A metric that needs no threshold is found at each of them.
    return list({(x.who, x.metric, x.threshold, x.slice): x for x in splits}.values())


def _definition(run: Document, like: Estimate, model: str) -> object:
    """What a run's config puts into this metric. Values under other definitions do not compare."""
    if own := run.config.get("metrics", {}).get(like.metric):
        return "".join(own["formula"].lower().split())
    metric, key = _METRICS.get(like.metric), (model, like.resampling, like.threshold)
    settings = sorted(metric.formula.settings) if metric and metric.formula else []
    own = [getattr(t, name) for name in settings for t in run.thresholds if (*t.who, t.name) == key]
    costs = (run.config.get("costs") or {}) if metric and metric.priced_by_costs else {}
    return own, costs.get("matrix"), costs.get("abstain")


def _same_predictions(earlier: Document, later: Document, model: str) -> bool:
    """Whether both runs have the same data, model settings, curves and confusion counts."""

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
