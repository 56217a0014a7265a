"""Gates as JUnit XML: a suite for each report, a test case for each gate."""

from collections.abc import Sequence
from itertools import groupby
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from evalpipe.report.formats import summary
from evalpipe.report.formats.summary import Unfinished
from evalpipe.report.text import printable
from evalpipe.report.wording import grounds
from evalpipe.report.wording.gates import gate_figure, worst_first
from evalpipe.results.document import Document
from evalpipe.results.judgement import GateResult
from evalpipe.tasks import task_of

_TAGS = {"fail": "failure", "inconclusive": "skipped", "pass": "system-out"}


def render_junit(runs: Sequence[Document | Unfinished]) -> str:
    """The runs as JUnit XML. An inconclusive or waived gate is a skipped test.

    Jenkins refuses a file in which no case passed or failed, and its xUnit plugin a root that
    counts skipped cases. GitLab shows an outcome's text and not its message, so each has both.
    """
    root = Element("testsuites", name="evalpipe")
    for run in runs:
        suite = SubElement(root, "testsuite", name=run.name)
        if isinstance(run, Unfinished):
            _add_run(suite, "error", f"The run did not happen: {run.error}")
        elif not run.has_rows:
            _add_run(suite, _TAGS[run.verdict or "inconclusive"], run.findings[0].message)
        else:
            suite.set("time", f"{sum(run.run.durations.values()):.3f}")
            for _, results in groupby(run.gates, key=lambda result: result.gate):
                _add_case(suite, run, worst_first(results))
            _add_findings(suite, run)
            if not len(suite):
                _add_run(suite, "system-out", "The report was written. The config has no gates.")
    if len(root) and len(root.findall(".//testcase")) == len(root.findall(".//skipped")):
        _add_run(root[0], "system-out", "The report was written.", "report written")
    for each in (*root, root):
        _count(each)
    del root.attrib["skipped"]
    indent(root)
    text = tostring(root, encoding="unicode")
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{printable(text, "?")}\n'


def _add_run(suite: Element, tag: str, text: str, name: str = "run") -> None:
    """A case about the run itself."""
    case = SubElement(suite, "testcase", classname=suite.attrib["name"], name=name)
    SubElement(case, tag, {} if tag == "system-out" else {"message": text}).text = text


def _add_findings(suite: Element, run: Document) -> None:
    """A case for `fail_on` if it decides anything, and one that tells of the waivers."""
    if message := grounds.failed_findings(run) or grounds.unchecked(run):
        case = SubElement(suite, "testcase", classname=run.name, name="fail_on")
        raised = (each for each in run.findings if each.code in run.failed_on)
        outcome = SubElement(case, "failure" if run.failed_on else "skipped", message=message)
        outcome.text = "\n".join(f"{each.code}: {each.message}" for each in raised) or message
    if run.waivers:
        case = SubElement(suite, "testcase", classname=run.name, name="waivers")
        lines = (f"{each.status}: {grounds.waiver_line(each)}" for each in run.waivers)
        SubElement(case, "system-out").text = "\n".join(lines)


def _add_case(suite: Element, run: Document, results: list[GateResult]) -> None:
    worst = results[0]
    name = f"gate {worst.gate + 1}: {summary.gate_title(worst)}"
    case = SubElement(suite, "testcase", classname=run.name, name=name)
    lines = [
        f"{result.status}: {summary.gate_scope(result)}: {gate_figure(result)}. "
        f"{summary.gate_remark(result) or result.reason}"
        for result in results
    ]
    outcome = SubElement(case, "skipped" if worst.waived else _TAGS[worst.status])
    if worst.status != "pass":
        outcome.set("message", lines[0])
    notes = filter(None, [grounds.assumption(run), task_of(run.dataset).about])
    outcome.text = "\n".join([*lines, *notes])


def _count(parent: Element) -> None:
    tags = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
    for attribute, tag in tags.items():
        parent.set(attribute, str(len(parent.findall(f".//{tag}"))))
