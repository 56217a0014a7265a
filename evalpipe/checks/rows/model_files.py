"""The lines of a model's own file that are in no figure: unmatched keys, and failed runs."""

from collections.abc import Iterator

from evalpipe.checks.check import Check, Code, Need, Result
from evalpipe.config.schema import Config
from evalpipe.data.tables import Dataset
from evalpipe.numbers import counted, percent
from evalpipe.results.document import Candidate, ModelFileSummary
from evalpipe.results.judgement import Severity

UNMATCHED_KEYS = Code("unmatched-keys", "keys in a model's file that match no row")
FAILED_RUNS = Code("failed-runs", "runs with no output that were passed over")
_WARNING_SHARE, _CRITICAL_SHARE = 0.01, 0.5


def _unmatched_keys(who: Candidate, file: ModelFileSummary) -> Result:
    if not file.unmatched:
        return UNMATCHED_KEYS.clear(who)
    lacks = f", while it has no answer for {counted(file.missing, 'item')}"
    return UNMATCHED_KEYS.raised(
        who,
        # Only beside a missing answer can a stray key be an item's own, written in another way.
        severity="warning" if file.missing else "info",
        message=f"{who.model} has {counted(file.unmatched, 'key')} that no row of the dataset "
        f"has{lacks if file.missing else ''}. Those lines are in no figure.",
        advice="Check that the file comes from this dataset, and that both write the id in the "
        "same way. Letter case counts.",
    )


def _failed_runs(who: Candidate, file: ModelFileSummary) -> Result:
    if not file.failed_runs:
        return FAILED_RUNS.clear(who)
    share = file.failed_runs / (file.failed_runs + file.runs)
    severity: Severity = "warning" if share >= _WARNING_SHARE else "info"
    return FAILED_RUNS.raised(
        who,
        severity="critical" if share > _CRITICAL_SHARE and file.has_repeats else severity,
        message=f"{who.model} gave no output in {counted(file.failed_runs, 'run')} "
        f"({percent(share, 1)}). Those items are judged by their other runs.",
        advice="If the runs that fail would have gone wrong, the figures flatter the model. Run "
        "them again, or set `abstain: other` so that a failure counts against it.",
    )


def _run(given: tuple[Config, Dataset]) -> Iterator[Result]:
    for who in given[1].candidates:
        if file := who.own_file:
            yield from (_unmatched_keys(who, file), _failed_runs(who, file))


_FILES = Need[tuple[Config, Dataset]](
    "files",
    lambda given: any(who.own_file for who in given[1].candidates),
    "No model has a file of its own.",
)
CHECK = Check("models' files", _run, [_FILES], [UNMATCHED_KEYS, FAILED_RUNS])
