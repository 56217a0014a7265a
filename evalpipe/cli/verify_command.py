"""`evalpipe verify`: run again, and set every figure beside the stored one."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

from evalpipe import pipeline
from evalpipe.cli import terminal
from evalpipe.cli.config_commands import opened
from evalpipe.cli.exits import Exit
from evalpipe.cli.results_commands import print_changes
from evalpipe.results.document import Document
from evalpipe.results.figures import Statistics
from evalpipe.store.documents import read_document
from evalpipe.verdict.history.changes import changes_between
from evalpipe.verdict.history.levels import level_of

# Sums taken in another order, on other hardware, differ in their last digits.
_TOLERANCE = 1e-9
_SHOWN = 15
_PROSE = ("note", "reason", "description", "requirement")
_NAMING = (
    *("gate", "model", "resampling", "threshold", "name", "slice", "level", "class", "metric"),
    *("baseline_model", "baseline_resampling", "sample", "period", "column", "kind"),
)


def verify_results(
    results: Path, config: Path, overrides: Sequence[str], options: pipeline.Options, quiet: bool
) -> Exit:
    """Run the config as the stored run was made, and print the figures that differ."""
    stored = read_document(results)
    options = replace(
        options,
        as_of=datetime.fromisoformat(stored.run.as_of) if stored.run.as_of else None,
        clock=datetime.fromisoformat(stored.run.time),
        streaming=stored.run.streaming,
        baseline=stored.history.baseline if stored.history else None,
    )
    with (
        opened(config, overrides, options) as loaded,
        terminal.progress(loaded.name, quiet) as progress,
    ):
        options = replace(options, on_stage=progress.stage, on_progress=progress.step)
        level = level_of(stored, loaded.name)
        reports = pipeline.levels(loaded, options, {} if level is None else {level: [stored]})
        own = next((each for each in reports if each[0].name == stored.name), reports[0])
        fresh = pipeline.run(*own).document
    before, after = (dict(_figures(run)) for run in (stored, fresh))
    changes = changes_between(stored, fresh)
    if all(change.kind == "version" for change in changes):
        # From the same config and data, further figures are ones that an earlier release lacked.
        after = {key: value for key, value in after.items() if key in before}
    differing = [key for key in before | after if not _same(before.get(key), after.get(key))]
    if differing:
        count = f"{len(differing):,} of {len(before | after):,} figures differ"
        terminal.say(("Not reproduced", terminal.STYLES["fail"]), f": {count}.")
        shown = [(key, _show(before.get(key)), _show(after.get(key))) for key in differing[:_SHOWN]]
        terminal.table([[(cell, "dim") for cell in ("Figure", "Stored", "Now")], *shown])
    elif quiet:
        return Exit.DONE
    else:
        terminal.say(
            ("Reproduced", terminal.STYLES["pass"]), f": all {len(before):,} figures agree."
        )
    print_changes(changes)
    return Exit.FAILED if differing else Exit.DONE


def _figures(document: Document) -> Iterator[tuple[str, Any]]:
    """Every figure under a name that says which it is, the most telling first."""
    dumped = document.model_dump()
    yield "verdict", document.verdict
    for key in ("rows", "dropped", "excluded", "classes", "positive", "class_counts"):
        yield f"dataset {key}", dumped["dataset"][key]
    for section in dict.fromkeys(["estimates", "gates", *Statistics.model_fields]):
        if section == "shifts":  # these rest on the history too
            continue
        yield from _leaves(dumped.get(section), section)


def _leaves(value: Any, name: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for key, item in value.items():
            if key not in _PROSE and key not in _NAMING:
                yield from _leaves(item, f"{name} {key}")
    elif isinstance(value, list):
        for position, item in enumerate(value):
            keys = [item.get(key) for key in _NAMING] if isinstance(item, dict) else [position]
            label = ", ".join(str(key) for key in keys if key is not None)
            yield from _leaves(item, f"{name}[{label}]")
    elif value is not None:
        yield name, value


def _same(before: Any, after: Any) -> bool:
    if isinstance(before, float) and isinstance(after, float):
        return math.isclose(before, after, rel_tol=_TOLERANCE, abs_tol=_TOLERANCE)
    return bool(before == after)


def _show(value: Any) -> str:
    return "none" if value is None else f"{value:.10g}" if isinstance(value, float) else str(value)
