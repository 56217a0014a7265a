"""One status for each finding's code, from the results that the checks reported."""

from evalpipe import numbers
from evalpipe.checks.catalogue import CODES
from evalpipe.checks.check import Code
from evalpipe.results.document import Document
from evalpipe.results.judgement import CheckSummary


def with_checks(document: Document) -> Document:
    """Fill `checks`. It is an error if no check has reported on a code."""
    return document.model_copy(update={"checks": [_summary(code, document) for code in CODES]})


def _summary(code: Code, document: Document) -> CheckSummary:
    results = [result for result in document.check_results if result.code == code.name]
    if not results:
        raise RuntimeError(f"No check has reported on {code.name}.")
    if any(result.status == "raised" for result in results):
        return CheckSummary(code=code.name, status="raised", reason=f"Found {code.looks_for}.")
    clear = [result for result in results if result.status == "clear"]
    if not clear:
        reasons = dict.fromkeys(str(result.reason) for result in results)
        return CheckSummary(code=code.name, status="skipped", reason=" ".join(reasons))
    reason = f"No sign of {code.looks_for}."
    left_out = [who for who in document.candidates if not any(x.covers(who) for x in clear)]
    if left_out:
        reason += f" Not checked for {numbers.listed([who.who.label for who in left_out])}."
    return CheckSummary(code=code.name, status="clear", reason=reason)
