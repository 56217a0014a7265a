"""The `Check` type. A check must report raised, clear or skipped for each of its codes."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from evalpipe.results.judgement import CheckResult, Finding, Severity, Skipped
from evalpipe.results.record import Keyed
from evalpipe.results.statistics import Records

Given = TypeVar("Given")

# What a result is about: one candidate, a model by its name, or with None the whole run.
Subject = Keyed | str | None


def _scope(subject: Subject) -> dict[str, str | None]:
    return subject.who._asdict() if isinstance(subject, Keyed) else {"model": subject}


@dataclass(frozen=True)
class Code:
    """A kind of finding. Scripts rely on its name, so a name is never changed or reused."""

    name: str
    looks_for: str  # completes "Found …" and "No sign of …"

    def raised(
        self, subject: Subject = None, *, severity: Severity, message: str, advice: str
    ) -> Finding:
        """The fault was found. `message` gives the evidence, and `advice` the next step."""
        return Finding(
            code=self.name, severity=severity, message=message, advice=advice, **_scope(subject)
        )

    def clear(self, subject: Subject = None) -> CheckResult:
        """The subject was examined, and the fault was not found."""
        return CheckResult(code=self.name, status="clear", **_scope(subject))

    def skipped(self, reason: str, subject: Subject = None) -> CheckResult:
        """The subject could not be examined."""
        return CheckResult(code=self.name, status="skipped", reason=reason, **_scope(subject))


@dataclass(frozen=True)
class Unmet:
    """Why a whole check cannot run. A check yields it when it learns that part of the way in."""

    lacks: str
    reason: str


@dataclass(frozen=True)
class Need(Generic[Given]):
    """A condition without which a check is skipped."""

    lacks: str
    met: Callable[[Given], object]
    reason: str  # recorded when it is not met


Result = Finding | CheckResult | Unmet | Records


class Checked(Records):
    """What checks add to the results document, each list under the name of its field."""

    findings: list[Finding] = []
    check_results: list[CheckResult] = []
    skipped: list[Skipped] = []


@dataclass(frozen=True)
class Check(Generic[Given]):
    """An analysis: what it needs, the findings that it looks for, and the lists that it fills."""

    name: str
    run: Callable[[Given], Iterable[Result]]
    needs: Sequence[Need[Given]] = ()
    codes: Sequence[Code] = ()
    records: Sequence[str] = ()  # fields of `Records`

    def __call__(self, given: Given) -> Checked:
        """Run the check, or skip it for its first need that is not met."""
        for need in self.needs:
            if not need.met(given):
                return self.skip(Unmet(need.lacks, need.reason))
        checked = combine(map(self._stored, self.run(given)))
        declared = {code.name for code in self.codes}
        if differing := declared ^ {result.code for result in checked.check_results}:
            raise RuntimeError(
                f"The check {self.name!r} must report on each code that it declares, and on no "
                f"other: {', '.join(sorted(differing))}."
            )
        return checked

    def skip(self, unmet: Unmet) -> Checked:
        """Report that the check did not run, for each of its codes."""
        names = [code.name for code in self.codes]
        return Checked(
            check_results=[code.skipped(unmet.reason) for code in self.codes],
            skipped=[Skipped(analysis=self.name, codes=names, **vars(unmet))],
        )

    def _stored(self, result: Result) -> Records:
        if isinstance(result, Checked):  # from a check within this one
            return result
        if isinstance(result, Unmet):
            return self.skip(result)
        if isinstance(result, CheckResult):
            return Checked(check_results=[result])
        if isinstance(result, Finding):
            scope = result.model_dump(include={"code", "model", "resampling"})
            return Checked(findings=[result], check_results=[CheckResult(**scope, status="raised")])
        if undeclared := result.model_fields_set - {*self.records}:
            raise RuntimeError(f"The check {self.name!r} does not declare {sorted(undeclared)}.")
        return result


def gather(parts: Iterable[Records]) -> dict[str, Any]:
    """The fields of all the parts, with lists of one name joined in order."""
    fields: dict[str, Any] = {}
    for name, value in (field for part in parts for field in part):
        fields[name] = fields.get(name, []) + value if isinstance(value, list) else value
    return fields


def combine(parts: Iterable[Records]) -> Checked:
    """The output of several checks as one."""
    return Checked(**gather(parts))
