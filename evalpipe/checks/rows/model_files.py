"""Whether a model's own file has keys that match no row of the dataset."""

from collections.abc import Iterator

from evalpipe.checks.check import Check, Code, Need, Result
from evalpipe.config.schema import Config
from evalpipe.data.tables import Dataset
from evalpipe.numbers import counted

UNMATCHED_KEYS = Code("unmatched-keys", "keys in a model's file that match no row")


def _run(given: tuple[Config, Dataset]) -> Iterator[Result]:
    for who in given[1].candidates:
        if not (file := who.own_file):
            continue
        if not file.unmatched:
            yield UNMATCHED_KEYS.clear(who)
            continue
        lacks = f", while it has no answer for {counted(file.missing, 'item')}"
        yield UNMATCHED_KEYS.raised(
            who,
            # Only beside a missing answer can a stray key be an item's own, written in another way.
            severity="warning" if file.missing else "info",
            message=f"{who.model} has {counted(file.unmatched, 'key')} that no row of the dataset "
            f"has{lacks if file.missing else ''}. Those lines are in no figure.",
            advice="Check that the file comes from this dataset, and that both write the id in the "
            "same way. Letter case counts.",
        )


_FILES = Need[tuple[Config, Dataset]](
    "files",
    lambda given: any(who.own_file for who in given[1].candidates),
    "No model has a file of its own.",
)
CHECK = Check("models' files", _run, [_FILES], [UNMATCHED_KEYS])
