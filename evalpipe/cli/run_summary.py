"""What the terminal says of a finished run."""

from pathlib import Path

from evalpipe.cli import terminal
from evalpipe.report.formats import summary
from evalpipe.report.formats.documents import formats_of
from evalpipe.report.view import View
from evalpipe.report.wording import grounds
from evalpipe.report.wording.latest import fresh_sentence
from evalpipe.results.document import Document


def print_warnings(document: Document, config: Path) -> None:
    """Print only what `--quiet` must not hide: the findings that matter, and the waivers in use."""
    for finding in document.findings:
        if finding.severity != "info":
            terminal.complain(finding.severity, f"{config}: {finding.code}: {finding.message}")
    for waiver in document.waivers:
        if waiver.status != "unused":
            terminal.complain("warning", f"{config}: {grounds.waiver_line(waiver)}")


def print_summary(document: Document, page: Path) -> None:
    """Print a run's verdict, main figures and findings, and where its page is."""
    terminal.say((document.title, "bold"))
    if document.verdict:
        verdict = (document.verdict.upper(), terminal.STYLES[document.verdict])
        why = f"{grounds.qualifier(document)}. {grounds.verdict_grounds(document)}"
        terminal.say("Verdict: ", verdict, why)
        gates, rest = summary.gate_table(document)
        terminal.table([[(status, terminal.STYLES[status]), *cells] for status, *cells in gates])
        if rest:
            terminal.say(f"  {rest}")
    for waiver in document.waivers:
        label = (f"waiver {waiver.status}", terminal.STYLES["warning"])
        terminal.say(label, f": {grounds.waiver_line(waiver)}")
    if document.has_rows:
        _print_figures(View(document))
    terminal.say()
    for finding in document.findings:
        label = (f"{finding.severity} {finding.code}", terminal.STYLES[finding.severity])
        terminal.say(label, f": {finding.message}")
    terminal.say("Report: ", (str(page), "bold"))
    for kind in formats_of(document):
        terminal.say("Document: ", (str(page.with_suffix(f".{kind}")), "bold"))


def _print_figures(view: View) -> None:
    terminal.say()
    terminal.say(summary.subject(view))
    heading, *rows = summary.figures(view)
    if rows:
        terminal.table([[(cell, "dim") for cell in heading], *rows])
    for line in filter(
        None, [summary.errors_line(view), summary.comparison_line(view), fresh_sentence(view)]
    ):
        terminal.say(line)
