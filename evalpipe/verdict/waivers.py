"""Waivers: a person's reason for accepting a finding or a gate, which then decides nothing."""

from collections.abc import Sequence
from datetime import datetime

from evalpipe.config.gates import Waiver
from evalpipe.config.values import on_wall_clock
from evalpipe.results.document import Document
from evalpipe.results.judgement import CheckResult, Finding, WaiverResult


def with_waivers(waivers: Sequence[Waiver], document: Document) -> Document:
    """The document with its waivers, expired or as yet unused, and the findings that they cover.

    The run's date is `as_of`, or else the clock's. It is never the data's, since a feed that has
    stopped would then keep a waiver alive.
    """
    now = datetime.fromisoformat(document.run.as_of or document.run.time)
    today = str(on_wall_clock(now, document.zone).date())
    # The wording comes from the stored config, in which no environment variable is expanded.
    stored = [
        WaiverResult(
            **waiver.model_dump(mode="json") | {key: written[key] for key in ("reason", "by")},
            status="expired" if waiver.until and str(waiver.until) < today else "unused",
        )
        for waiver, written in zip(waivers, document.config.get("waivers", ()), strict=True)
    ]
    document = document.model_copy(update={"waivers": stored})

    def marked(finding: Finding) -> Finding:
        models = [each.model for each in document.candidates if finding.covers(each)]
        is_waived = bool(models) and all(document.waives(finding.code, x) for x in models)
        return finding.model_copy(update={"waived": is_waived})

    return document.model_copy(update={"findings": list(map(marked, document.findings))})


def with_waivers_applied(document: Document) -> Document:
    """Mark the gates' results that a waiver covers, and the waivers that cover anything."""

    def settled(waiver: WaiverResult) -> WaiverResult:
        doubts: list[Finding | CheckResult] = [*document.findings, *document.unchecked]
        is_used = any(map(waiver.covers_gate, document.gates)) or any(
            waiver.covers_finding(each.code, each.model or waiver.model) for each in doubts
        )
        return waiver.model_copy(update={"status": "applied"}) if is_used else waiver

    gates = [
        gate.model_copy(update={"waived": any(x.covers_gate(gate) for x in document.waivers)})
        for gate in document.gates
    ]
    waivers = list(map(settled, document.waivers))
    return document.model_copy(update={"gates": gates, "waivers": waivers})
