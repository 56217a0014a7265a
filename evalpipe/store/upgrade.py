"""Fields that were added within results format 1, worked out for files that lack them."""

from typing import Any

from evalpipe.results.figures import WhyUndefined
from evalpipe.tasks import choose_task

# Such files give their reasons only in words, which no later version can change.
_UNDEFINED: dict[str, WhyUndefined] = {
    "Undefined: the model gives labels": "needs-scores",
    "Undefined: the model's scores are not": "needs-probabilities",
    "Undefined: it is a mean over folds": "no-fold-has-both",
}


def upgraded(document: dict[str, Any]) -> dict[str, Any]:
    data, history = document["dataset"], document.get("history") or {}
    data["task"] = choose_task(data["classes"], data["positive"]).name
    for candidate in document["candidates"]:
        if candidate["kind"] == "trained":
            candidate["estimator"] = candidate["description"].partition("(")[0]
    if history:
        history["not_compared"] = [note for note in history["notes"] if " not compared: " in note]
    runs = filter(None, [document, history.get("baseline"), *history.get("trend", ())])
    lists = (
        run.get(name, ()) for run in runs for name in ("estimates", "periods", "moved_thresholds")
    )
    for estimate in (each for records in lists for each in records if each["value"] is None):
        note = estimate.get("note") or ""
        reasons = (why for start, why in _UNDEFINED.items() if note.startswith(start))
        estimate["undefined"] = next(reasons, "these-rows")
    return document
