"""`evalpipe run`: each config through the pipeline and into the output folder."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from evalpipe import pipeline
from evalpipe.cli import terminal
from evalpipe.cli.config_commands import opened
from evalpipe.cli.exits import Exit, overall, report_failure
from evalpipe.config.loading import Loaded
from evalpipe.errors import EvalpipeError, InputError
from evalpipe.publish import publish
from evalpipe.report.formats import summary
from evalpipe.report.formats.junit import render_junit
from evalpipe.report.formats.markdown import render_markdown
from evalpipe.report.formats.summary import Unfinished
from evalpipe.report.sentences import errors_sentence
from evalpipe.report.view import View
from evalpipe.results.document import Document
from evalpipe.store.atomic import write_atomic
from evalpipe.store.cache import FitCache
from evalpipe.store.documents import read_document
from evalpipe.store.folder import check_name, check_writable
from evalpipe.store.history import past_runs
from evalpipe.store.predictions import export_predictions

_NAME = "{name}"
_EXITS = {"fail": Exit.FAILED, "inconclusive": Exit.INCONCLUSIVE}


@dataclass(frozen=True)
class RunCommand:
    out: Path
    overrides: Sequence[str]
    options: pipeline.Options
    baseline: Path | None
    keep: int | None
    predictions: Path | None
    junit: Path | None
    markdown: Path | None
    use_cache: bool
    quiet: bool

    def run(self, configs: Sequence[Path]) -> Exit:
        """Try every config, whatever becomes of the others."""
        self._check(configs)
        runs: list[Document | Unfinished] = []
        codes = []
        try:
            for path in configs:
                try:
                    document = self._run_one(path)
                except EvalpipeError as error:
                    codes.append(report_failure(error))
                    runs.append(Unfinished(path.stem, str(error)))
                else:
                    codes.append(_EXITS.get(document.verdict or "", Exit.DONE))
                    runs.append(document)
        except KeyboardInterrupt:
            terminal.complain("warning", f"Interrupted. Every file in {self.out} is whole.")
            return Exit.INTERRUPTED
        if any(isinstance(run, Document) for run in runs):
            for target, render in ((self.junit, render_junit), (self.markdown, render_markdown)):
                if target:
                    write_atomic(target, render(runs).encode())
        return overall(codes)

    def _check(self, configs: Sequence[Path]) -> None:
        # Many file systems ignore letter case.
        stem, count = Counter(path.stem.casefold() for path in configs).most_common(1)[0]
        if count > 1:
            same = " and ".join(str(path) for path in configs if path.stem.casefold() == stem)
            raise InputError(f"{same} would write the same report. Rename one, or run them apart.")
        if self.predictions and len(configs) > 1 and _NAME not in str(self.predictions):
            raise InputError(f"With several configs, put {_NAME} in the path of --predictions.")

    def _run_one(self, path: Path) -> Document:
        notes: list[str] = []
        with (
            opened(path, self.overrides, self.options) as loaded,
            terminal.progress(loaded.name, self.quiet) as progress,
        ):
            export = _named(self.predictions, loaded.name)
            baseline = _named(self.baseline, loaded.name)
            self._check_outputs(path, loaded, export)
            options = replace(
                self.options,
                cache=FitCache(self.out / ".cache") if self.use_cache else None,
                past=past_runs(self.out, loaded.name, notes),
                history_notes=notes,
                baseline=read_document(baseline) if baseline else None,
                identify=export is not None,
                on_stage=progress.stage,
                on_progress=progress.step,
            )
            outcome = pipeline.run(loaded, options)
            progress.stage("Write the report")
            templates = loaded.config.report.templates
            folder = loaded.config.path(templates) if templates else None
            page = publish(outcome.document, self.out, folder, self.keep)
            if export:
                progress.stage("Export the predictions")
                export_predictions(outcome.predictions, export)
        for note in notes:
            terminal.complain("warning", f"{self.out / 'history' / loaded.name}: {note}")
        if not self.quiet:
            print_summary(outcome.document, page)
        return outcome.document

    def _check_outputs(self, path: Path, loaded: Loaded, export: Path | None) -> None:
        check_name(loaded.name)
        config = loaded.config
        data, join = config.dataset, config.dataset.join
        written = [data.path, join and join.path, config.split.path]
        written += [model.file for model in config.models.values()]
        inputs = {path.resolve(), *(config.path(each).resolve() for each in written if each)}
        for output in (export, self.junit, self.markdown, self.out / f"{loaded.name}.json"):
            if output and output.resolve() in inputs:
                raise InputError(f"The run would write over {output}, an input. Write elsewhere.")
        check_writable(self.out)


def _named(path: Path | None, name: str) -> Path | None:
    return path and Path(str(path).replace(_NAME, name))


def print_summary(document: Document, page: Path) -> None:
    view = View(document)
    terminal.say((document.title, "bold"))
    if document.verdict:
        verdict = (document.verdict.upper(), terminal.STYLES[document.verdict])
        terminal.say("Verdict: ", verdict, f" ({summary.gate_tally(document)})")
        gates, rest = summary.gate_table(document)
        terminal.table([[(status, terminal.STYLES[status]), *cells] for status, *cells in gates])
        if rest:
            terminal.say(f"  {rest}")
    terminal.say()
    terminal.say(summary.subject(view))
    heading, *rows = summary.figures(view)
    terminal.table([[(cell, "dim") for cell in heading], *rows])
    terminal.say(errors_sentence(view))
    terminal.say()
    for finding in document.findings:
        label = (f"{finding.severity} {finding.code}", terminal.STYLES[finding.severity])
        terminal.say(label, f": {finding.message}")
    terminal.say("Report: ", (str(page), "bold"))
