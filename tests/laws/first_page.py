"""The law of the page that gets signed: it names, or counts by kind and model, all that matters."""

import html
import re

from evalpipe.report.first_page.doubts import name_in_tally
from evalpipe.report.view import View
from evalpipe.results.document import Document
from tests.laws.law import law

_END = r"(?:; |\. |$)"


def text_of_summary(page):
    section = re.search(r'(?s)<section id="summary">.*?</section>', page)[0]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", section)).split())


def _has(text, words):
    """Whatever the line breaks, which print puts anywhere in some scripts."""
    return "".join(words.split()) in "".join(text.split())


def _covers(phrase, model, models):
    """Whether a phrase names a model, or counts exactly the `models` that it is one of."""
    if counted := re.search(r"(\d+) of the \d+ models", phrase):
        return int(counted[1]) == len(models)
    if "every model" in phrase:
        return not _covers(phrase.partition("every model")[2], model, models)
    return bool(re.search(r"\s*".join(map(re.escape, "".join(model.split()))) + r"(?!\w)", phrase))


def _missing_findings(document, text):
    unquoted = [x for x in document.findings if x.severity != "info" and not _has(text, x.message)]
    for finding in unquoted:
        kind = finding.code, finding.severity, finding.waived
        models = {x.model for x in unquoted if (x.code, x.severity, x.waived) == kind}
        meaning = r"\s+".join(map(re.escape, name_in_tally(finding.code).split()))
        counts = re.findall(rf"{meaning}(.*?){_END}", text.rpartition("automatic checks")[2])
        needs_name = finding.model and document.candidates[1:]
        if not any(not needs_name or _covers(x, finding.model, models) for x in counts):
            yield f"{finding.code} for {finding.model}"


def _missing_gates(document, text):
    view, unmet = View(document), [each for each in document.gates if each.status != "pass"]
    spelled_out = re.findall(rf"Required: (.*?)\. (?:Observed|There is no figure)(.*?){_END}", text)
    for gate in unmet:
        metric, verb = (
            view.phrase(gate.metric),
            "failed" if gate.status == "fail" else "inconclusive",
        )
        counts = re.findall(rf"(?i){re.escape(metric)}[^;]*? {verb}(.*?){_END}", text)
        # A gate on a model's output names it in the requirement.
        scopes = counts + [
            required if gate.column else scope
            for required, scope in spelled_out
            if _has(required, metric)
        ]
        alike = [x for x in unmet if (x.metric, x.status) == (gate.metric, gate.status)]
        groups = [{x.model for x in alike}, {x.model for x in alike if x.gate == gate.gate}]
        needs_name = view.models[1:] and gate.is_of_a_model
        if not any(not needs_name or _covers(x, gate.model, y) for x in scopes for y in groups):
            yield f"the gate on {gate.metric} for {gate.model}"


def _missing_filters(document, text):
    data = document.dataset
    lost = data.dropped + data.excluded - data.excluded_by.get("for_each", 0)
    # The labelled rows stand for the whole pool, so its other rows are covered and not lost.
    covered = data.pool - data.blank if data.pool else data.rows
    expected = [
        document.config["dataset"].get("where"),
        lost and f"{lost:,} of {lost + covered:,} rows",
        document.config.get("for_each") and f"level of {document.config['for_each']}",
        *(each.finding or each.gate for each in document.waivers),
        *(each.slice for each in document.disparities if each.outcome == "differs"),
    ]
    return (each for each in expected if each and not _has(text, each))


def left_off(document, text):
    """The warnings, unmet gates, filters, waivers and disparities that a text leaves out."""
    kinds = _missing_findings, _missing_gates, _missing_filters
    return sorted({each for missing in kinds for each in missing(document, text)})


@law()
def whole_first_page(trial, random):
    """Nothing that matters is left off the summary, which tests/browser prints on one sheet."""
    for level, page in trial.published.pages.items():
        document = Document.model_validate(trial.documents[level])
        if document.has_rows:
            assert not (missing := left_off(document, text_of_summary(page))), missing
