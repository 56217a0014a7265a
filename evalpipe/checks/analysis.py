"""What an analysis is, and how a list of them is run."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from evalpipe.measure.evaluate import Evaluation
from evalpipe.results.figures import Records
from evalpipe.results.judgement import Finding, Skipped

Given = TypeVar("Given")


class Analysed(Records):
    """Lists to add to the results document, each under the name of its field."""

    findings: list[Finding] = []
    skipped: list[Skipped] = []


@dataclass(frozen=True)
class Need(Generic[Given]):
    code: str
    met: Callable[[Given], object]
    otherwise: str  # the reason that is recorded when it is not met


@dataclass(frozen=True)
class Analysis(Generic[Given]):
    name: str
    run: Callable[[Given], Analysed]
    needs: Sequence[Need[Given]] = ()
    codes: Sequence[str] = ()  # of the findings that it looks for

    def __call__(self, given: Given) -> Analysed:
        for need in self.needs:
            if not need.met(given):
                return self.skip(need.code, need.otherwise)
        return self.run(given)

    def skip(self, lacks: str, reason: str) -> Analysed:
        skipped = Skipped(analysis=self.name, lacks=lacks, reason=reason, codes=list(self.codes))
        return Analysed(skipped=[skipped])


def gather(parts: Iterable[Records]) -> dict[str, Any]:
    """The fields of all the parts, with lists of one name joined in order."""
    fields: dict[str, Any] = {}
    for name, value in (field for part in parts for field in part):
        fields[name] = fields.get(name, []) + value if isinstance(value, list) else value
    return fields


SCORES = Need[Evaluation]("scores", lambda e: e.design.rankings, "No model gives scores.")
PROBABILITIES = Need[Evaluation](
    "probabilities",
    lambda e: any(ranking.probability for ranking in e.design.rankings),
    "No model gives probabilities.",
)
CUTOFFS = Need[Evaluation]("cutoffs", lambda e: e.task.takes_cutoffs, "It needs two classes.")
TRAINED = Need[Evaluation]("training", lambda e: e.predictions.split, "No model was trained here.")
ONE_CLASS_A_ROW = Need[Evaluation]("classes", lambda e: e.task.exclusive, "A row has several tags.")
