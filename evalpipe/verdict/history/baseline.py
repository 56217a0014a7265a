"""Which earlier run `versus: previous` means. A run that may have fallen must not become it."""

from evalpipe.metrics import Catalogue
from evalpipe.results.document import Document
from evalpipe.results.figures import Estimate
from evalpipe.results.judgement import GateResult
from evalpipe.results.keys import Key

_MOST_ABSENT_LEVELS = 100  # or a slice whose levels never recur would make each run larger


def doubt_of(run: Document) -> int | None:
    """1 if the run may have fallen, or is too small to tell, or else 0. None with no such gate.

    Straight after a run that may have, half the margin is enough, so that one lucky night cannot
    make a fall the baseline.
    """
    if not (results := [each for each in run.gates if each.versus == "previous"]):
        return None
    if any(_lacks_a_figure(run, x) or "mix-of-rows" in x.blocked_by for x in results):
        return 1
    # Carrying over the overall figure would not do, since the mix is judged by the levels' too.
    shrunken = _shrunken(run, _baseline_figures(run))
    if any(key.slice is None and key.class_ is None for key in shrunken):
        return 1
    metrics = Catalogue.of_stored(run.config)
    share = 0.5 if run.history and run.history.previous_doubt else 1
    sizes = {e.key: e.n or 0 for e in _baseline_figures(run)}
    # A figure under `min_n` may be high by luck, and would then stay the baseline for good.
    firm = (x for x in results if sizes.get(_key(run, x), 0) >= (x.min_n or 0))
    return int(any(_fell(x, metrics[x.metric].better == "lower", share) for x in firm))


def _baseline_figures(run: Document) -> list[Estimate]:
    return run.history.baseline.estimates if run.history and run.history.baseline else []


def _lacks_a_figure(run: Document, result: GateResult) -> bool:
    """Whether the baseline has the figure and this run has not. As a baseline it would lose it."""
    return result.value is None and any(
        (each.who, each.metric, each.slice) == (result.who, result.metric, result.slice)
        and result.level in (None, each.level)
        and _class_key(run, result) in (None, each.class_)
        for each in _baseline_figures(run)
        if each.value is not None
    )


def _fell(result: GateResult, lower_is_better: bool, share: float) -> bool:
    """Whether a result did not pass, and is beyond this share of the margin or significant."""
    if result.value is None or result.status == "pass":
        return False
    margin = result.margin or 0
    loss, least = (result.value, result.low) if lower_is_better else (-result.value, result.high)
    is_significant = least is not None and (least > 0 if lower_is_better else least < 0)
    return loss > min(margin, share * margin) or (is_significant and margin >= 0)


def can_be_baseline(run: Document) -> bool:
    """Whether a run may be a baseline: it did not fail, and shows no sign of a fall."""
    return run.verdict != "fail" and not run.doubt


def carried_over(run: Document) -> list[Estimate]:
    """The figures of the run's own baseline for which it had too few rows, or none.

    Without them, a level that came back worse would become its own baseline.
    """
    if not (baseline := run.history and run.history.baseline):
        return []
    present = {(e.slice, e.level) for e in run.estimates} | {(None, None)}
    levels = dict.fromkeys((e.slice, e.level) for e in baseline.estimates)
    absent = {*[each for each in levels if each not in present][:_MOST_ABSENT_LEVELS]}
    shrunken = _shrunken(run, baseline.estimates)
    # An average takes along its classes' figures, which show what it covers.
    metrics = Catalogue.of_stored(run.config)
    averaged = {x._replace(metric=id) for x in shrunken if (id := metrics[x.metric].averaged_id)}
    return [
        e
        for e in baseline.estimates
        if (e.slice, e.level) in absent
        or e.key in shrunken
        or e.key._replace(class_=None) in averaged
    ]


def _shrunken(run: Document, before: list[Estimate]) -> set[Key]:
    """The figures that fell under `min_n`, or lost half their rows and did not pass."""
    results = [each for each in run.gates if each.versus == "previous"]
    least: dict[tuple[object, ...], int] = {}
    for x in (each for each in results if each.skipped):
        gated = x.who, x.metric, x.threshold, x.slice
        least[gated] = max(least.get(gated, 0), x.min_n or 0)
    unsettled = {_key(run, x) for x in results if x.status != "pass"}
    sizes = {e.key: e.n or 0 for e in run.estimates}
    return {
        e.key
        for e in before
        if e.key in sizes and e.value is not None and e.n
        if sizes[e.key] < least.get((e.who, e.metric, e.threshold, e.slice), 0) <= e.n
        or (e.key in unsettled and sizes[e.key] < e.n / 2)
    }


def _key(run: Document, x: GateResult) -> Key:
    return Key(*x.who, x.metric, x.threshold, x.slice, x.level, _class_key(run, x))


def _class_key(run: Document, result: GateResult) -> str | None:
    return None if result.class_ == run.dataset.positive else result.class_


def has_window(run: Document) -> bool:
    """Whether the run judged a rolling window of its rows."""
    return bool(run.config.get("dataset", {}).get("window"))


def shares_rows(earlier: Document, current: Document) -> bool:
    """Whether two rolling windows overlap. A fall then shows only in the few rows that differ."""
    was, now = earlier.dataset, current.dataset
    if not (has_window(current) and was.first_time and now.first_time):
        return False
    return was.first_time <= (now.last_time or "") and now.first_time <= (was.last_time or "")
