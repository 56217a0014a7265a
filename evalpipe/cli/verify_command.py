"""`evalpipe verify`: check the seal, run again, and set every result beside the stored one."""

import math
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

from evalpipe import pipeline
from evalpipe.checks.monitoring_codes import BROKEN_FEATURE
from evalpipe.cli import terminal
from evalpipe.cli.exits import Exit
from evalpipe.cli.opening import opened
from evalpipe.cli.results_commands import print_changes
from evalpipe.cli.verify_seal import typed_digest, verify_seal
from evalpipe.errors import InputError
from evalpipe.results.document import Document
from evalpipe.results.judgement import Finding
from evalpipe.results.statistics import Statistics
from evalpipe.store.documents import read_document
from evalpipe.verdict.history.changes import changes_between
from evalpipe.verdict.history.findings import LASTING_FALLS, SINCE_PREVIOUS_RUN
from evalpipe.verdict.history.levels import level_of
from evalpipe.verdict.status import with_verdict

# Sums taken in another order, on other hardware, differ in their last digits.
_TOLERANCE = 1e-9
_SHOWN = 15
_PROSE = ("note", "reason", "description", "requirement")
_NAMING = (
    *("gate", "model", "resampling", "threshold", "name", "slice", "level", "class", "metric"),
    *("baseline_model", "baseline_resampling", "sample", "period", "column", "kind"),
)
_OF_HISTORY = {code.name for check in (SINCE_PREVIOUS_RUN, LASTING_FALLS) for code in check.codes}

_Row = tuple[str, str, str]  # what differs, as it is stored and as it is now


def verify_results(
    results: Path,
    config: Path | None,
    digest: str | None,
    templates: Path | None,
    overrides: Sequence[str],
    options: pipeline.Options,
    quiet: bool,
) -> Exit:
    """Check the seal and, with a config, whether the run reproduces. Print what differs."""
    typed = None if digest is None else typed_digest(digest)
    if overrides and not config:
        raise InputError("--set changes a config. Name the config after the results.")
    stored = read_document(results)
    is_sound = verify_seal(results, stored, typed, templates, quiet)
    if is_sound and not stored.digest:
        unsealed = f"{results} has no digest, as is usual for results of an earlier release"
        if not config:
            raise InputError(f"{unsealed}. Name its config too, to reproduce its figures.")
        terminal.complain("warning", f"{unsealed}, so only its figures and verdict are checked.")
    if config:
        fresh = _run_again(stored, config, overrides, options, quiet)
        is_sound = _compare(stored, fresh, is_sound, quiet)
    return Exit.DONE if is_sound else Exit.FAILED


def _run_again(
    stored: Document, config: Path, overrides: Sequence[str], options: pipeline.Options, quiet: bool
) -> Document:
    """The run, made as the stored one was. What that took from earlier runs is carried over."""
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
    if not (stored.history and fresh.has_rows):
        return fresh
    raised = {(each.code, each.model) for each in fresh.findings}
    past = [x for x in stored.findings if x.code in _OF_HISTORY and (x.code, x.model) not in raised]
    checked = [each for each in stored.check_results if each.code in _OF_HISTORY]
    carried = {"findings": past + fresh.findings, "check_results": fresh.check_results + checked}
    return with_verdict(loaded.config.fail_on, fresh.model_copy(update=carried))


def _compare(stored: Document, fresh: Document, is_unchanged: bool, quiet: bool) -> bool:
    """Print how the two runs differ, and say whether the stored one stands."""
    before, after = (dict(_figures(run)) for run in (stored, fresh))
    changes = changes_between(stored, fresh)
    if all(change.kind == "version" for change in changes):
        # From the same config and data, further figures are ones that an earlier release lacked.
        after = {key: value for key, value in after.items() if key in before}
    figures = _differences(before, after)
    conclusions, remarks = _conclusions_that_differ(stored, fresh)
    counts = [f"{len(figures):,} of {len(before | after):,} figures differ"] if figures else []
    if conclusions:
        counts.append("the findings, the recommendation or the card are not the same")
    if counts:
        terminal.say(("Not reproduced", terminal.STYLES["fail"]), f": {', and '.join(counts)}.")
        _print_rows([*conclusions[:_SHOWN], *figures[:_SHOWN]])
    elif not is_unchanged:
        terminal.say(f"All {len(before):,} figures agree with a new run, but see above.")
    elif quiet:
        return True
    else:
        also = ", and so do the findings and any recommendation" if stored.digest else ""
        agree = f": all {len(before):,} figures agree{also}."
        terminal.say(("Reproduced", terminal.STYLES["pass"]), agree)
    if remarks and not counts:
        terminal.say("These differ too, as they may after an upgrade or an edit. Read both:")
        _print_rows(remarks[:_SHOWN])
    print_changes(changes)
    return is_unchanged and not counts


def _print_rows(rows: Sequence[_Row]) -> None:
    terminal.table([[(cell, "dim") for cell in ("Result", "Stored", "Now")], *rows])


def _differences(before: dict[str, Any], after: dict[str, Any]) -> list[_Row]:
    differing = (key for key in before | after if not _same(before.get(key), after.get(key)))
    return [(key, _show(before.get(key)), _show(after.get(key))) for key in differing]


def _conclusions_that_differ(stored: Document, fresh: Document) -> tuple[list[_Row], list[_Row]]:
    """The differences that no release explains, and those that a later release may."""
    checked = {each.code: each.status for each in stored.checks}
    found = {each.code for each in stored.findings}
    # With any release, a check that was raised has a finding, and the card is the config's.
    binding = [
        (f"finding {code}", "none", "raised")
        for code in dict.fromkeys(each.code for each in fresh.findings)
        if checked.get(code) == "raised" and code not in found and not stored.digest
    ]
    for key in ("title", "description", "card"):
        if stored.config.get(key) == fresh.config.get(key):
            binding += _differences(*(dict(_leaves(getattr(x, key), key)) for x in (stored, fresh)))
    known = {*checked, *found} if checked else {each.code for each in fresh.findings}
    decided = _differences(*(dict(_decisions(run, known)) for run in (stored, fresh)))
    if not stored.digest:
        return binding, decided
    return binding + decided, _differences(*(dict(_wording(run)) for run in (stored, fresh)))


def _named_findings(document: Document) -> Iterator[tuple[str, Finding]]:
    seen = Counter[str]()
    for finding in document.findings:
        resampling = None if finding.resampling == "none" else finding.resampling
        name = " ".join(filter(None, ["finding", finding.code, finding.model, resampling]))
        seen[name] += 1
        yield (name if seen[name] == 1 else f"{name} ({seen[name]})"), finding


def _decisions(document: Document, codes: Collection[str]) -> Iterator[tuple[str, Any]]:
    """What was concluded from the figures, without its wording."""
    if document.recommendation:
        yield from _leaves(document.recommendation.model_dump(), "recommendation")
        for key in ("model", "resampling", "threshold"):
            yield f"recommendation {key}", getattr(document.recommendation, key)
    for candidate in document.candidates:
        yield f"status of {candidate.who.label}", candidate.status
    for place, waiver in enumerate(document.waivers, start=1):
        yield f"waiver {place}", waiver.status
    for name, finding in _named_findings(document):
        if finding.code in codes:
            yield name, f"{finding.severity}, waived" if finding.waived else finding.severity


def _wording(document: Document) -> Iterator[tuple[str, Any]]:
    yield from ((f"commentary on {name}", text) for name, text in document.commentary.items())
    yield "recommendation", document.recommendation and document.recommendation.reason
    for name, finding in _named_findings(document):
        if finding.code != BROKEN_FEATURE.name:  # its date may come from an earlier run
            yield name, finding.message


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
