"""evalpipe's own stages, without those that a simulation has no use for."""

import json
from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import lru_cache
from typing import Any

import polars as pl

from evalpipe import pipeline, stages
from evalpipe.checks.catalogue import OF_PREDICTIONS
from evalpipe.checks.check import Unmet, combine
from evalpipe.checks.rows import leakage
from evalpipe.config.loading import Loaded, load_config
from evalpipe.results.document import Document
from evalpipe.workers import Workers

Columns = Mapping[str, Any]
# For claims that rest on no bootstrap.
FEW_REPLICATES = {"intervals": {"replicates": 100}}
_LEFT_OUT = Unmet("study", "This study has no use for it.")


@lru_cache
def _loaded(config: str) -> Loaded:
    return load_config(json.loads(config))


def measured(
    columns: Columns, analyses: Sequence[str] = (), as_of: datetime | None = None, **keys: Any
) -> Document:
    """Labels are in `y`, and by default scores in `s`. `analyses` are named as in the results."""
    keys = {"models": {"m": {"scores": "s"}}, **keys}
    keys["dataset"] = {"target": "y", **keys.get("dataset", {})}
    loaded, workers = _loaded(json.dumps(keys)), Workers()
    config, options = (
        loaded.config,
        pipeline.Options(jobs=1, as_of=as_of, frame=pl.DataFrame(columns)),
    )
    dataset = stages.dataset(config, options, workers)
    splits = stages.splits(config, dataset)
    predictions = stages.predictions(config, options, workers, dataset, splits)
    evaluation = stages.statistics(config, options, workers, predictions)
    assert {*analyses} <= {each.name for each in OF_PREDICTIONS}, analyses
    checked = combine(
        each(evaluation) if each.name in analyses else each.skip(_LEFT_OUT)
        for each in OF_PREDICTIONS
    )
    findings = stages.findings(loaded, predictions, leakage.CHECK.skip(_LEFT_OUT), checked)
    return stages.document(loaded, options, predictions, evaluation, findings)


def judged(
    document: Document, past: Sequence[Document] = (), baseline: Document | None = None, **keys: Any
) -> Document:
    """`past` runs newest first. `keys` replace those of the run's config."""
    config = _loaded(json.dumps(document.config | keys)).config
    compared = stages.history(pipeline.Options(past=past, baseline=baseline), document)
    return stages.verdict(config, compared)


def raises(document: Document, code: str) -> bool:
    return any(finding.code == code for finding in document.findings)


def watched(reference: Columns, latest: Columns, **dataset: str) -> Document:
    """The latest rows have no labels. Those of the reference, if it has any, are in `y`."""
    parts = (
        pl.DataFrame(rows).with_columns(part=pl.lit(at))
        for at, rows in enumerate((reference, latest))
    )
    keys = {
        "dataset": {
            "where": "part = 1",
            **dataset,
            **({"target": "y"} if "y" in reference else {}),
        },
        "samples": {"reference": {"where": "part = 0"}},
    }
    return reported(pl.concat(parts, how="diagonal_relaxed"), **keys, **FEW_REPLICATES)


def reported(columns: Columns | pl.DataFrame, **keys: Any) -> Document:
    """A whole run, with every stage and check. By default the scores are in `s`."""
    loaded = _loaded(json.dumps({"models": {"m": {"scores": "s"}}, **keys}))
    return pipeline.run(loaded, pipeline.Options(jobs=1, frame=pl.DataFrame(columns))).document
