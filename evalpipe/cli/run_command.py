"""`evalpipe run`: each config through the pipeline and into the output folder."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from evalpipe import pipeline
from evalpipe.cli import terminal
from evalpipe.cli.config_commands import guarding, opened
from evalpipe.cli.destinations import Destinations, named
from evalpipe.cli.exits import Exit, overall, report_failure
from evalpipe.config.loading import Loaded
from evalpipe.errors import EvalpipeError, InputError, OutputError
from evalpipe.publish import publish, publish_failure
from evalpipe.report.formats import summary
from evalpipe.report.formats.summary import Unfinished
from evalpipe.report.latest import fresh_sentence
from evalpipe.report.mistakes import errors_sentence
from evalpipe.report.view import View
from evalpipe.results.document import Document
from evalpipe.store.cache import FitCache
from evalpipe.store.documents import read_document
from evalpipe.store.folder import check_name, check_writable, forget_failure
from evalpipe.store.history import PastRuns
from evalpipe.store.predictions import export_predictions

_EXITS = {"fail": Exit.FAILED, "inconclusive": Exit.INCONCLUSIVE}


@dataclass(frozen=True)
class RunCommand:
    """One `evalpipe run`, with its flags."""

    to: Destinations
    options: pipeline.Options
    keep: int | None
    use_cache: bool
    quiet: bool

    def run(self) -> Exit:
        """Try every config, whatever becomes of the others."""
        try:
            _check_stems(self.to.configs)
            self.to.check()
        except InputError as error:
            self.to.summarise([Unfinished(path.stem, str(error)) for path in self.to.configs])
            raise
        runs: list[Document | Unfinished] = []
        codes = []

        @contextmanager
        def attempt(name: str) -> Iterator[None]:
            try:
                yield
            except EvalpipeError as error:
                codes.append(report_failure(error))
                runs.append(Unfinished(name, error.shared))
                if not isinstance(error, OutputError):  # then the folder is best left alone
                    with suppress(EvalpipeError):
                        publish_failure(name, self.to.out, error)

        try:
            for path in self.to.configs:
                reports = []
                with attempt(path.stem), opened(path, self.to.overrides, self.options) as loaded:
                    reports = self._reports(loaded, {run.name.casefold() for run in runs})
                for own, options in reports:
                    with attempt(own.name), guarding(path, own):
                        runs.append(document := self._run_one(path, own, options))
                        codes.append(_EXITS.get(document.verdict or "", Exit.DONE))
        except KeyboardInterrupt:
            terminal.complain("warning", f"Interrupted. Every file in {self.to.out} is whole.")
            return Exit.INTERRUPTED
        self.to.summarise(runs)
        return overall(codes)

    def _reports(self, loaded: Loaded, done: set[str]) -> list[tuple[Loaded, pipeline.Options]]:
        reports = pipeline.levels(loaded, self.options)
        if loaded.config.for_each:
            names = [own.name for own, _ in reports]
            taken = done | {path.stem.casefold() for path in self.to.configs}
            if clash := next((name for name in names if name.casefold() in taken), None):
                raise InputError.shareable(
                    f"Another config also writes the report {clash}. Rename one."
                )
            replace(self.to, levels=names).check()
            forget_failure(loaded.name, self.to.out)
        return reports

    def _run_one(self, path: Path, loaded: Loaded, asked: pipeline.Options) -> Document:
        out, notes = self.to.out, list[str]()
        with terminal.progress(loaded.name, self.quiet) as progress:
            export = named(self.to.predictions, loaded.name)
            baseline = named(self.to.baseline, loaded.name)
            check_name(loaded.name)
            check_writable(out)
            past = PastRuns(out, loaded.name, notes)
            training = loaded.config.trains and pipeline.describe("predictions", loaded.config)
            options = replace(
                asked,
                cache=FitCache(out / ".cache") if self.use_cache else None,
                past=past,
                read_whole=past.whole,
                history_notes=notes,
                baseline=read_document(baseline) if baseline else None,
                identify=export is not None,
                on_stage=lambda text: progress.stage(text, is_long=text == training),
                on_progress=progress.step,
            )
            outcome = pipeline.run(loaded, options)
            progress.stage("Write the report")
            templates = loaded.config.report.templates
            folder = loaded.config.path(templates) if templates else None
            warn = partial(terminal.complain, "warning")
            page = publish(outcome.document, out, folder, self.keep, warn)
            if export:
                progress.stage("Export the predictions")
                export_predictions(outcome.predictions, export)
        for note in notes:
            warn(f"{out / 'history' / loaded.name}: {note}")
        if not self.quiet:
            print_summary(outcome.document, page)
        for finding in outcome.document.findings if self.quiet else ():
            if finding.severity != "info":
                terminal.complain(finding.severity, f"{path}: {finding.code}: {finding.message}")
        for waiver in outcome.document.waivers if self.quiet else ():
            if waiver.status != "unused":
                warn(f"{path}: {summary.waiver_line(waiver)}")
        return outcome.document


def _check_stems(configs: Sequence[Path]) -> None:
    # Many file systems ignore letter case.
    stem, count = Counter(path.stem.casefold() for path in configs).most_common(1)[0]
    if count > 1:
        same = " and ".join(str(path) for path in configs if path.stem.casefold() == stem)
        raise InputError(f"{same} would write the same report. Rename one, or run them apart.")


def print_summary(document: Document, page: Path) -> None:
    """Print a run's verdict, main figures and findings, and where its page is."""
    view = View(document)
    terminal.say((document.title, "bold"))
    if document.verdict:
        verdict = (document.verdict.upper(), terminal.STYLES[document.verdict])
        terminal.say("Verdict: ", verdict, f". {summary.verdict_grounds(document)}")
        gates, rest = summary.gate_table(document)
        terminal.table([[(status, terminal.STYLES[status]), *cells] for status, *cells in gates])
        if rest:
            terminal.say(f"  {rest}")
    for waiver in document.waivers:
        label = (f"waiver {waiver.status}", terminal.STYLES["warning"])
        terminal.say(label, f": {summary.waiver_line(waiver)}")
    terminal.say()
    terminal.say(summary.subject(view))
    heading, *rows = summary.figures(view)
    if rows:
        terminal.table([[(cell, "dim") for cell in heading], *rows])
    for line in filter(
        None, [errors_sentence(view), summary.comparison_line(view), fresh_sentence(view)]
    ):
        terminal.say(line)
    terminal.say()
    for finding in document.findings:
        label = (f"{finding.severity} {finding.code}", terminal.STYLES[finding.severity])
        terminal.say(label, f": {finding.message}")
    terminal.say("Report: ", (str(page), "bold"))
