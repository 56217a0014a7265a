"""Assembling the results document, with no secret in any of its text."""

from typing import Any, TypeVar

from evalpipe import provenance
from evalpipe.config.loading import Loaded
from evalpipe.data.tables import Predictions
from evalpipe.options import Options
from evalpipe.report.commentary import read_commentary
from evalpipe.results.document import Candidate, DatasetSummary, Document
from evalpipe.results.figures import MajorityBaseline
from evalpipe.results.judgement import Finding
from evalpipe.results.record import Record
from evalpipe.tasks import choose_task
from evalpipe.verdict.status import with_verdict_on_no_rows
from evalpipe.verdict.waivers import with_waivers

_Described = TypeVar("_Described", bound=Record)


def as_document(
    loaded: Loaded, options: Options, predictions: Predictions, fields: dict[str, Any]
) -> Document:
    """The results document: these fields, with what describes the config, the rows and the run."""
    config, stored, fresh = loaded.config, loaded.stored, fields["fresh"]
    samples = [scrubbed(loaded, each, "source") for each in fields["samples"]]
    return Document(
        **fields | {"samples": samples},
        name=loaded.name,
        # From the stored config, in which no environment variable is expanded.
        title=stored["title"] or loaded.name,
        description=stored["description"],
        card=stored["card"],
        commentary=read_commentary(loaded),
        run=provenance.describe_run(
            loaded, predictions, options.as_of, fresh.last_time if fresh else None
        ),
        config=stored,
        seed=config.seed,
        confidence=config.intervals.confidence,
        dataset=scrubbed(loaded, predictions.dataset.summary, "source", "notes"),
        split=predictions.split and scrubbed(loaded, predictions.split, "description"),
        candidates=[
            scrubbed(loaded, c, "description", "own_file", "steps", "notes", "chosen_params")
            for c in predictions.candidates
        ],
        champion=config.champion or predictions.candidates[0].model,
    )


def without_rows(loaded: Loaded, options: Options, finding: Finding) -> Document:
    """The results of a run for which no rows arrived: inconclusive, or as the finding decides."""
    config, stored = loaded.config, loaded.stored
    nothing: dict[str, Any] = dict.fromkeys(["rows", "dropped", "excluded"], 0) | {
        "classes": [],
        "class_counts": [],
    }
    document = Document(
        name=loaded.name,
        title=stored["title"] or loaded.name,
        run=provenance.describe_run(loaded, None, options.as_of or config.as_of, None),
        config=stored,
        seed=config.seed,
        confidence=config.intervals.confidence,
        has_rows=False,
        dataset=DatasetSummary(
            source="", target="", task=choose_task([], None).name, positive=None, **nothing
        ),
        candidates=[
            Candidate(model=name, resampling="none", kind="scores", description="", output="score")
            for name in stored["models"]
        ],
        majority=MajorityBaseline(class_counts=[]),
        estimates=[],
        findings=[scrubbed(loaded, finding, "message", "advice")],
    )
    return with_verdict_on_no_rows(config, with_waivers(config.waivers, document))


def scrubbed(loaded: Loaded, record: _Described, *fields: str) -> _Described:
    """The record with no secret in any text that these fields hold."""

    def clean(value: object) -> object:
        if isinstance(value, list):
            return [clean(item) for item in value]
        if isinstance(value, Record):
            return scrubbed(loaded, value, *type(value).model_fields)
        if isinstance(value, dict):
            return {key: clean(item) for key, item in value.items()}
        return loaded.scrub(value) if isinstance(value, str) else value

    return record.model_copy(update={name: clean(getattr(record, name)) for name in fields})
