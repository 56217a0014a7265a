"""What was looked for and with what result."""

from evalpipe.config.codes import CODES
from evalpipe.results.document import Document
from evalpipe.results.judgement import Check


def with_checks(document: Document) -> Document:
    raised, skipped = {finding.code for finding in document.findings}, _skipped(document)
    checks = []
    for code, sought in CODES.items():
        if code in raised:
            checks.append(Check(code=code, status="raised", reason=f"Found {sought}."))
        elif code in skipped:
            checks.append(Check(code=code, status="skipped", reason=skipped[code]))
        else:
            checks.append(Check(code=code, status="clear", reason=f"No sign of {sought}."))
    return document.model_copy(update={"checks": checks})


def _skipped(document: Document) -> dict[str, str]:
    reasons = {code: each.reason for each in document.skipped for code in each.codes}
    history, lacks = document.history, "There is no earlier comparable run."
    if history and history.previous:
        lacks = "The previous run has nothing of this kind to compare with."
    if not (history and history.moves):
        reasons["metric-changed"] = lacks
    if not ((history and history.drift) or document.drift):
        reasons["score-drift"] = lacks
    return reasons
