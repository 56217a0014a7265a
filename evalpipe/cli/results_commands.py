"""The commands that work from stored results alone."""

from collections.abc import Sequence
from pathlib import Path

from evalpipe import numbers
from evalpipe.cli import terminal
from evalpipe.errors import InputError
from evalpipe.report.formats.documents import FORMATS, check_formats, convert
from evalpipe.report.formats.html import render
from evalpipe.report.view import View
from evalpipe.results.document import Document
from evalpipe.results.judgement import Change, Move
from evalpipe.store.atomic import write_atomic
from evalpipe.store.documents import read_document
from evalpipe.store.export import export_history
from evalpipe.store.folder import check_folder
from evalpipe.store.seal import why_broken
from evalpipe.store.tables import write_table
from evalpipe.verdict.history.changes import changes_between
from evalpipe.verdict.history.findings import SINCE_PREVIOUS_RUN
from evalpipe.verdict.history.identity import why_not_comparable
from evalpipe.verdict.history.two_runs import compare_runs


def render_again(
    results: Path, out: Path | None, templates: Path | None, figures: Path | None
) -> None:
    """Write stored results as a page, a PDF or a Word file, or as a folder of charts and tables."""
    with terminal.progress(results.stem, doing="Read the results"):
        document, why = read_document(results), why_broken(results)
    if why:
        if document.digest:  # the page would print it beside figures that it does not cover
            raise InputError(
                f"{results} is not as it was written: {why}. Restore it, or run the config again."
            )
        terminal.complain("warning", f"{results} is not as it was written: {why}.")
    if templates is None and (used := document.config["report"]["templates"]):
        terminal.complain("warning", f"The run used templates from {used}; pass --templates too.")
    if figures:
        check_folder(figures, "Name a folder, such as figures.")
    if out or not figures:
        _write_report(document, results.with_suffix(".html"), out, templates)
    if figures:
        _write_figures(document, figures, templates)


def _write_report(document: Document, file: Path, out: Path | None, templates: Path | None) -> None:
    kind = out.suffix.lower()[1:] if out and not out.is_dir() else ""
    if out and kind in ("html", "htm", *FORMATS):
        file = out
    elif out:
        check_folder(out, "Name an .html, .pdf or .docx file, or a folder.")
        file = out / file.name
    with terminal.progress(document.name, doing="Write the report"):
        if kind in FORMATS:
            check_formats([kind], templates)
            ((_, contents),) = convert(document, [kind], templates)
        else:
            contents = render(document, templates, (file.parent / "index.html").exists()).encode()
    write_atomic(file, contents)
    terminal.say("Report: ", (str(file), "bold"))


def _write_figures(document: Document, folder: Path, templates: Path | None) -> None:
    from evalpipe.report.formats.figures import figure_files

    with terminal.progress(document.name, doing="Draw the figures"):
        files = dict(figure_files(document, templates))
    for name, contents in files.items():
        if isinstance(contents, bytes):
            write_atomic(folder / name, contents)
        else:
            write_table(contents.lazy(), folder / name, for_excel=True)
    terminal.say(f"Wrote {numbers.counted(len(files), 'file')} to {folder}. See captions.csv.")


def export_runs(folder: Path, file: Path) -> None:
    """Write the estimates of every run in an output folder as one table."""
    if file.suffix.lower() not in (".parquet", ".csv"):
        raise InputError(f"Give {file} a name that ends in .parquet or .csv.")
    notes: list[str] = []
    with terminal.progress(str(folder), doing="Export the runs"):
        runs = export_history(folder, file, notes)
    for note in notes:
        terminal.complain("warning", note)
    terminal.say(f"Wrote {numbers.counted(runs, 'run')} to {file}.")


def print_changes(changes: Sequence[Change]) -> None:
    """Print what differs between two runs in config, data and library versions."""
    if not changes:
        terminal.say("The config, the data and the library versions are the same.")
        return
    terminal.say(("Changes", "bold"))
    terminal.table(
        [(c.kind, c.what, f"{c.before or '(not set)'} → {c.after or '(not set)'}") for c in changes]
    )


def print_comparison(earlier_path: Path, later_path: Path) -> None:
    """Print what changed between two stored runs, and how their metrics moved."""
    with terminal.progress("compare", doing="Read and compare the runs"):
        earlier, later = read_document(earlier_path), read_document(later_path)
        reason = why_not_comparable(earlier, later)
        compared = None if reason else compare_runs(earlier, later)
    terminal.table(
        [
            (letter, run.title, numbers.moment(run.run.time), run.verdict or "no gates")
            for letter, run in (("A", earlier), ("B", later))
        ],
        indent="",
    )
    terminal.say()
    print_changes(changes_between(earlier, later))
    terminal.say()
    if compared is None:
        terminal.say(f"The figures are not comparable: {reason}.")
        return
    history, findings = compared.history, SINCE_PREVIOUS_RUN(compared).findings
    view = View(later)
    if history.moves:
        terminal.say(("Metrics", "bold"), f" {view.about}".rstrip())
        heading = ("Model", "Metric", "A", "B", f"B − A ({view.confidence} interval)", "")
        terminal.table(
            [[(cell, "dim") for cell in heading], *(_row(view, m) for m in history.moves)]
        )
    for drift in history.drift:
        terminal.say(f"PSI of {view.label(drift)}: {numbers.number(drift.psi)}")
    for note in history.notes:
        terminal.say(note)
    for finding in findings:
        terminal.say((finding.code, terminal.STYLES[finding.severity]), f": {finding.message}")


def _row(view: View, move: Move) -> list[terminal.Phrase]:
    digits = numbers.digits_for(move.low, move.high)
    return [
        view.label(move),
        view.name(move.metric),
        numbers.number(move.before, digits),
        numbers.number(move.after, digits),
        numbers.with_interval(move.difference, move.low, move.high, signed=True),
        ("beyond noise" if move.beyond_noise else "", "bold"),
    ]
