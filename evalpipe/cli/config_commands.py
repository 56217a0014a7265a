"""The commands that describe a config or its metrics: validate, plan, schema and explain."""

import json
import textwrap
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from evalpipe.cli import terminal
from evalpipe.cli.exits import Exit, overall, report_failure
from evalpipe.cli.opening import opened
from evalpipe.config.loading import load_config
from evalpipe.config.schema import Config
from evalpipe.errors import EvalpipeError, InputError, first_few, suggest
from evalpipe.metrics import Catalogue, Metric

if TYPE_CHECKING:
    from evalpipe.options import Options


_EXPLANATION_WIDTH = 72


def validate_each(paths: Sequence[Path], overrides: Sequence[str], options: "Options") -> Exit:
    """Check each config against its data, whatever becomes of the others."""
    codes = []
    for path in paths:
        try:
            _validate(path, overrides, options)
        except EvalpipeError as error:
            codes.append(report_failure(error))
    return overall(codes)


def _validate(path: Path, overrides: Sequence[str], options: "Options") -> None:
    from evalpipe import pipeline
    from evalpipe.checks.catalogue import check_data
    from evalpipe.report.formats.documents import check_formats
    from evalpipe.store.folder import check_name

    with opened(path, overrides, options) as loaded:
        check_name(loaded.name)
        check_formats(loaded.config.report.formats, loaded.config.templates_folder)
        with terminal.progress(loaded.name, doing="Check the config and the data") as shown:
            dataset = pipeline.validate(loaded, replace(options, on_progress=shown.step))
    data = dataset.summary
    counts = [f"{name} {n:,}" for name, n in zip(data.classes, data.class_counts, strict=True)]
    rows = [
        ("Rows", f"{data.rows:,} usable, {data.dropped:,} dropped, {data.excluded:,} excluded"),
        (dataset.task.nouns.capitalize(), first_few(counts, 12)),
        ("Positive class", data.positive),
        ("Features", first_few(data.features, 12)),
        ("Models", first_few(list(loaded.config.models), 12)),
        *(("Note", note) for note in data.notes),
        *((each.code, each.message) for each in check_data(loaded.config, dataset).findings),
    ]
    terminal.say((f"{path} is valid.", "bold"))
    terminal.table([(label, loaded.scrub(text)) for label, text in rows if text])


def print_plan(path: Path, overrides: Sequence[str]) -> None:
    """Print the stages with what each needs, and how each model is evaluated."""
    from evalpipe.stages import GRAPH, describe

    loaded = load_config(path, overrides)
    config = loaded.config
    terminal.say((f"Stages of {loaded.name}", "bold"))
    stages = [
        (
            stage,
            describe(stage, config) or "Nothing to do",
            f"← {', '.join(GRAPH.needs(stage))}".rstrip("← "),
        )
        for stage in GRAPH.order(["results"])
    ]
    terminal.table(stages)
    split = config.split
    folds = (split.folds or 1) * split.repeats
    resamplings = ", ".join(each.name for each in config.resampling)
    trained = f"{folds} splits" if folds > 1 else "1 split"
    terminal.say(("Models", "bold"))
    terminal.table(
        [
            (
                name,
                f"trained on {trained} ({split.method}), with resampling {resamplings}"
                if model.estimator
                else "evaluated as it is",
            )
            for name, model in config.models.items()
        ]
    )


def json_schema() -> str:
    """The config's JSON Schema, as text."""
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return json.dumps(dialect | Config.model_json_schema(), indent=1)


def print_explanation(name: str | None, config: Path | None) -> None:
    """Print one metric's entry or, with no name, the list of metrics."""
    metrics = load_config(config).config.catalogue if config else Catalogue()
    if name is None:
        terminal.table([(m.id, m.name, ", ".join(m.synonyms)) for m in metrics.values()], indent="")
        return
    found = metrics.resolve(name)
    if found is None:
        raise InputError(
            f"There is no metric {name!r}. {suggest(name, metrics)} "
            "`evalpipe explain` lists them all; --config adds a config's own."
        )
    metric = metrics[found]
    terminal.say((metric.name, "bold"), f" ({metric.id})")
    terminal.table(
        [
            ((label if number == 0 else "", "dim"), line)
            for label, text in _entries(metric).items()
            for number, line in enumerate(textwrap.wrap(text, _EXPLANATION_WIDTH))
        ]
    )


def _entries(metric: Metric) -> dict[str, str]:
    low, high = (f"{end:g}".replace("inf", "∞") for end in metric.range)
    best = f"; {metric.better} is better" if metric.better else ""
    if metric.ideal is not None:
        best = f"; best at {metric.ideal:g}"
    return {
        "Also called": ", ".join(metric.synonyms),
        "Formula": metric.formula.text if metric.formula else metric.in_words,
        "Range": f"{low} to {high}{best}",
        "Use it": metric.use,
        "It misleads": metric.misleads,
        "Example": metric.example,
    }
