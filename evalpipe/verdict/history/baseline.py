"""Which earlier run `versus: previous` means. A run that may have fallen must not become it."""

from evalpipe.metrics import Catalogue
from evalpipe.results.document import Document
from evalpipe.results.judgement import GateResult

_MOST_DOUBT = 2  # after repeated falls, it takes this many runs with no sign of one


def doubt_after(run: Document, earlier: int) -> int | None:
    """How many more runs must show no fall before one of them can be the baseline.

    `earlier` is that count for the run before. It is None with no gate on `previous`.
    """
    results = [result for result in run.gates if result.versus == "previous"]
    if not results:
        return None
    metrics = Catalogue(run.config["metrics"])
    if any(_fell(each, metrics[each.metric].better == "lower") for each in results):
        return min(earlier + 1, _MOST_DOUBT)
    return 0 if all(result.status == "pass" for result in results) else max(earlier - 1, 0)


def _fell(result: GateResult, lower_is_better: bool) -> bool:
    """Beyond the margin, or not shown to be within it and significantly worse than the baseline."""
    if result.value is None or result.status == "pass":
        return False
    loss, least = (result.value, result.low) if lower_is_better else (-result.value, result.high)
    is_significant = least is not None and (least > 0 if lower_is_better else least < 0)
    return loss > (result.margin or 0) or (is_significant and (result.margin or 0) >= 0)


def can_serve(run: Document) -> bool:
    """Whether a run may be a baseline: it did not fail, and no fall stands against it."""
    return run.verdict != "fail" and not run.doubt


def has_window(run: Document) -> bool:
    """Whether the run judged a rolling window of its rows."""
    return bool(run.config.get("dataset", {}).get("window"))


def shares_rows(earlier: Document, current: Document) -> bool:
    """Whether two rolling windows overlap. A fall then shows only in the few rows that differ."""
    was, now = earlier.dataset, current.dataset
    if not (has_window(current) and was.first_time and now.first_time):
        return False
    return was.first_time <= (now.last_time or "") and now.first_time <= (was.last_time or "")
