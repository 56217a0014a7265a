"""What was added within results format 1, worked out for files that lack it."""

from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pydantic_core import from_json

from evalpipe.checks.conclusions import with_conclusions
from evalpipe.results.document import Document
from evalpipe.results.figures import WhyUndefined
from evalpipe.results.judgement import UnfinishedRun
from evalpipe.results.lookup import look_in
from evalpipe.tasks import choose_task, task_of
from evalpipe.verdict.history.baseline import doubt_of
from evalpipe.verdict.status import with_recommendation

# Such files give their reasons only in words, which no later version can change.
_UNDEFINED: dict[str, WhyUndefined] = {
    "Undefined: the model gives labels": "needs-scores",
    "Undefined: the model's scores are not": "needs-probabilities",
    "Undefined: it is a mean over folds": "no-fold-has-both",
}


def with_missing_fields(document: dict[str, Any]) -> dict[str, Any]:
    """Parsed JSON with the fields that it needs before it can be validated."""
    if check := document.get("cross_check"):
        first = document["candidates"][0]
        document["cross_check"] = {key: first[key] for key in ("model", "resampling")} | check
    if "task" in document["dataset"]:
        return document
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


def with_missing_config(outline: Document, results: Path) -> Document:
    """A run's outline with its config, which earlier releases kept only in the results."""
    if outline.config:
        return outline
    return outline.model_copy(update={"config": from_json(results.read_bytes())["config"]})


def failure_in_listing(listing: Path) -> UnfinishedRun | None:
    """A run that gave no results, which earlier releases noted only in the index's own files."""
    with suppress(OSError, ValueError, AttributeError):
        if from_json(listing.read_bytes()).get("error"):
            when = datetime.fromtimestamp(listing.stat().st_mtime, UTC)
            return UnfinishedRun(
                id=f"{when:%Y%m%dT%H%M%S%fZ}",
                time=when.isoformat(timespec="seconds"),
                as_of=None,
                error="Its last run gave no report.",  # the stored message may quote the data
            )
    return None


def with_missing_judgement(document: Document) -> Document:
    """A whole document with its conclusions, statuses and recommendation. Its verdict stays."""
    if "recommendation" not in document.model_fields_set:
        document = _with_choice(document)
    return document if "conclusions" in document.model_fields_set else with_conclusions(document)


def _with_choice(document: Document) -> Document:
    shared = look_in(document).shared_by_all(task_of(document.dataset).roles.primary)
    named = {
        "champion": document.champion or document.candidates[0].model,
        "primary": document.primary or shared,
        "doubt": doubt_of(document) if document.doubt is None else document.doubt,
    }
    fail_on = document.config.get("fail_on", [])
    if any("${" in name for name in fail_on):  # the variable's value was not stored
        fail_on = document.failed_on
    return with_recommendation(fail_on, document.model_copy(update=named))
