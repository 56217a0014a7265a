"""The commands that look at a config without running it, and how any command opens one."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from evalpipe.cli import terminal
from evalpipe.cli.exits import Exit, fault, overall, report_failure
from evalpipe.cli.signals import heeding_signals
from evalpipe.config.loading import ConfigError, Loaded, load_config
from evalpipe.config.schema import Config
from evalpipe.errors import EvalpipeError, InputError, first_few

if TYPE_CHECKING:
    from evalpipe.pipeline import Options


@contextmanager
def opened(path: Path, overrides: Sequence[str], options: "Options") -> Iterator[Loaded]:
    """The config. Whatever goes wrong in the block is told with its line and without secrets."""
    try:
        loaded = load_config(path, overrides)
    except ConfigError as error:
        raise _with_data_problems(error, options) from None
    with guarding(path, loaded):
        yield loaded


@contextmanager
def guarding(path: Path, loaded: Loaded) -> Iterator[None]:
    """Give any error in the block the config's name and line, and take secrets out of it."""
    try:
        with heeding_signals():
            yield
    except InputError as error:
        raise loaded.locate(error) from None
    except EvalpipeError as error:
        raise type(error)(f"{path}: {loaded.scrub(str(error))}") from None
    except Exception as error:
        raise EvalpipeError(f"{path}: {fault(error, loaded.scrub)}") from None


def _with_data_problems(error: ConfigError, options: "Options") -> InputError:
    """Try the sound part of a faulty config on its models and data, to spare a second attempt."""
    from evalpipe import pipeline

    # What is left need not make sense as a whole, and the faults already found matter more.
    with suppress(Exception), heeding_signals():
        if error.remainder:
            try:
                pipeline.validate(error.remainder, options)
            except InputError as later:
                return error.together_with(error.remainder.locate(later))
    return error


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
