"""`evalpipe run`: each config through the pipeline and into the output folder."""

import time
from collections import Counter, deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from evalpipe import pipeline
from evalpipe.cli import terminal
from evalpipe.cli.destinations import Destinations, named
from evalpipe.cli.exits import Exit, overall, report_failure
from evalpipe.cli.opening import guarding, opened
from evalpipe.cli.run_summary import print_summary, print_warnings
from evalpipe.config.loading import Loaded
from evalpipe.config.values import on_wall_clock
from evalpipe.data.prepare.slicing import MISSING_LEVEL
from evalpipe.errors import EvalpipeError, InputError, OutputError
from evalpipe.helper import HELPER
from evalpipe.provenance import new_id_and_time
from evalpipe.publish import publish, publish_unfinished, with_page, withdraw_unfinished
from evalpipe.report.formats.documents import check_formats
from evalpipe.report.formats.html import warming_up
from evalpipe.report.formats.summary import Unfinished
from evalpipe.results.document import Document
from evalpipe.results.judgement import UnfinishedRun
from evalpipe.stages import describe
from evalpipe.store.cache import FitCache
from evalpipe.store.documents import read_document
from evalpipe.store.folder import check_name, check_writable
from evalpipe.store.history import StoredHistory, names_written_by, reported_levels
from evalpipe.store.predictions import export_predictions
from evalpipe.verdict.history.timeline import Timeline

_EXITS = {"fail": Exit.FAILED, "inconclusive": Exit.INCONCLUSIVE}
_STOPPED = "It was stopped before it finished."

# A report that took longer is written at once: the wait for its page is small beside that.
_QUICK_SECONDS = 5

_Report = tuple[Loaded, pipeline.Options]


@dataclass
class _Job:
    """A config that is still to be opened or, once it is, one of its reports."""

    path: Path
    report: _Report | None = None
    place: str = ""  # in its batch, as progress shows it
    # Once it is computed: what writes it, or what went wrong, and the seconds that this took.
    outcome: Callable[[], Document | None] | EvalpipeError | None = None
    seconds: float = 0


@dataclass(frozen=True)
class RunCommand:
    """One `evalpipe run`, with its flags."""

    to: Destinations
    options: pipeline.Options
    keep: int | None
    use_cache: bool
    quiet: bool
    _runs: list[Document | Unfinished] = field(default_factory=list, init=False)
    _codes: list[Exit] = field(default_factory=list, init=False)

    def run(self) -> Exit:
        """Try every config, whatever becomes of the others."""
        try:
            _check_stems(self.to.configs)
            self.to.check()
        except InputError as error:
            self.to.summarise([Unfinished(path.stem, str(error)) for path in self.to.configs])
            raise
        self.to.summarise_early([Unfinished(path.stem, _STOPPED) for path in self.to.configs])
        waiting = deque(map(_Job, self.to.configs))
        try:
            while waiting:
                self._advance(waiting)
        except (SystemExit, KeyboardInterrupt) as stop:  # at Ctrl-C, polars raises the second
            for job in waiting:
                self._unfinished(job.path, job.report, _STOPPED)
            terminal.complain("warning", f"Interrupted. Every file in {self.to.out} is whole.")
            self.to.summarise(self._runs)
            if isinstance(stop, SystemExit):
                raise
            return Exit.INTERRUPTED
        self.to.summarise(self._runs)
        return overall(self._codes)

    def _advance(self, waiting: deque[_Job]) -> None:
        """Finish the first job. While the helper writes its page, the next report is computed."""
        job = waiting[0]
        self._compute(job)
        try:
            if len(waiting) > 1 and job.seconds < _QUICK_SECONDS:
                self._compute(waiting[1])
        finally:  # so that an interruption does not lose a report that is computed
            reports = self._finish(job)
            waiting.popleft()
        for number, report in reversed(list(enumerate(reports, start=1))):
            place = f" ({number:,} of {len(reports):,})" if len(reports) > 1 else ""
            waiting.appendleft(_Job(job.path, report, place))

    def _compute(self, job: _Job) -> None:
        """Do all that writes nothing, unless it is done or the job is a config."""
        if job.report and not job.outcome:
            started = time.monotonic()
            try:
                with guarding(job.path, job.report[0]):
                    job.outcome = self._draft(job, *job.report)
            except EvalpipeError as error:
                job.outcome = error
            job.seconds = time.monotonic() - started

    def _finish(self, job: _Job) -> list[_Report]:
        """Write a report or, with none, open the config and return its reports."""
        try:
            if isinstance(job.outcome, EvalpipeError):
                raise job.outcome
            if not (job.report and job.outcome):
                with opened(job.path, self.to.overrides, self.options) as loaded:
                    return self._reports(loaded)
            with guarding(job.path, job.report[0]):
                document = job.outcome()
            if document:
                self._runs.append(document)
                self._codes.append(_EXITS.get(document.verdict or "", Exit.DONE))
        except EvalpipeError as error:
            self._codes.append(report_failure(error))
            # After a failure to write, the folder is best left alone.
            self._unfinished(job.path, job.report, error.shared, not isinstance(error, OutputError))
        return []

    def _unfinished(self, path: Path, report: _Report | None, why: str, mark: bool = True) -> None:
        """Tell of a report that gave no results or, with none, of all the config's reports."""
        name, as_of = path.stem, self.options.as_of
        if report:
            name, as_of = report[0].name, as_of or report[0].config.as_of
        as_of = as_of and on_wall_clock(as_of, report and report[0].config.dataset.timezone)
        self._runs.append(Unfinished(name, why))
        id, time = new_id_and_time()
        attempt = UnfinishedRun(id=id, time=time, as_of=as_of and as_of.isoformat(), error=why)
        if mark:
            with suppress(EvalpipeError):
                for each in [name] if report else names_written_by(name, self.to.out):
                    publish_unfinished(each, self.to.out, attempt, path)

    def _reports(self, loaded: Loaded) -> list[_Report]:
        if not loaded.config.for_each:
            return [(loaded, self.options)]
        with terminal.progress(loaded.name, self.quiet, "Find the levels"):
            known = reported_levels(self.to.out, loaded.name)
            reports = pipeline.levels(loaded, self.options, known)
        names = [own.name for own, _ in reports]
        taken = {run.name for run in self._runs} | {path.stem for path in self.to.configs}
        if clash := [name for name in names if name.casefold() in map(str.casefold, taken)]:
            raise InputError.shareable(
                f"Another config also writes the report {clash[0]}. Rename one."
            )
        replace(self.to, levels=names).check()
        withdraw_unfinished(loaded.name, self.to.out)
        return reports

    def _draft(
        self, job: _Job, loaded: Loaded, asked: pipeline.Options
    ) -> Callable[[], Document | None]:
        """Compute a report, and return what writes it. A level that needs no rows gives None."""
        out, path = self.to.out, job.path
        with terminal.progress(loaded.name + job.place, self.quiet) as progress:
            export = named(self.to.predictions, loaded.name)
            baseline = named(self.to.baseline, loaded.name)
            check_name(loaded.name)
            check_writable(out)
            folder = loaded.config.templates_folder
            check_formats(loaded.config.report.formats, folder)
            history = StoredHistory(out, loaded.name)
            history.check_owner(path)
            past = history.timeline()
            training = loaded.config.trains and describe("predictions", loaded.config)
            options = replace(
                asked,
                cache=FitCache(out / ".cache") if self.use_cache else None,
                past=past,
                baseline=read_document(baseline) if baseline else None,
                identify=export is not None,
                on_stage=lambda text: progress.stage(text, is_long=text == training),
                on_progress=progress.step,
            )
            if not job.place:
                HELPER.meanwhile = warming_up()
            outcome = pipeline.run(loaded, options)
            if not outcome.document.has_rows and asked.only:
                is_unnamed = asked.only.name == MISSING_LEVEL
                if is_unnamed or past.begins_after(outcome.document.run.as_of):
                    return lambda: None
        document, rows = outcome.document, outcome.predictions if export else None
        # A lone page is written sooner here, where most of its modules are imported already.
        paged = HELPER.submit(with_page, document, folder) if job.place else None

        def write() -> Document:
            with terminal.progress(loaded.name + job.place, self.quiet, "Write the report") as now:
                page = publish(document, out, folder, path, self.keep, _warn, history, paged)
                if export and rows:
                    now.stage("Export the predictions")
                    export_predictions(rows, export)
            for note in past.notes:
                _warn(f"{history.path}: {note}")
            self._print_outcome(path, document, page, past)
            return document

        return write

    def _print_outcome(self, path: Path, document: Document, page: Path, past: Timeline) -> None:
        if self.quiet:
            print_warnings(document, path)
            return
        if page.parent != self.to.out:
            is_experiment = past.with_run(document).is_beside_schedule(document)
            why = "an experiment with --set" if is_experiment else "not of the latest date"
            _warn(f"This run is {why}, so {document.name}.html does not show it.")
        print_summary(document, page)


def _warn(message: str) -> None:
    terminal.complain("warning", message)


def _check_stems(configs: Sequence[Path]) -> None:
    # Many file systems ignore letter case.
    stem, count = Counter(path.stem.casefold() for path in configs).most_common(1)[0]
    if count > 1:
        same = " and ".join(str(path) for path in configs if path.stem.casefold() == stem)
        raise InputError(f"{same} would write the same report. Rename one, or run them apart.")
