"""Whether the config's `id`, join key and `time` show that the rows are not independent."""

from collections.abc import Iterator

from evalpipe.checks.check import Check, Code, Result
from evalpipe.config.schema import Config
from evalpipe.data.tables import Dataset
from evalpipe.numbers import counted

REPEATED_IDS = Code("repeated-ids", "rows that share an id or a join key")
RANDOM_TIME_SPLIT = Code("random-time-split", "a random split of rows that have a time")


def _repeated_ids(dataset: Dataset) -> Result:
    if dataset.repeated_keys is None:
        return REPEATED_IDS.skipped("No `id` or join key names the items, apart from any `group`.")
    if not dataset.repeated_keys:
        return REPEATED_IDS.clear()
    first, summary = dataset.repeated_keys[0], dataset.summary
    return REPEATED_IDS.raised(
        severity="warning",
        message=f"{first.rows:,} rows have only {counted(first.distinct, 'distinct value')} of "
        f"{first.name!r}. Rows that share one count as one unit in intervals and splits, which "
        f"rest on {counted(summary.groups or 0, 'unit')} (by {summary.group}).",
        advice="If rows were loaded twice, remove the copies: they still add to the counts. If the "
        "repeats are meant, name the column as dataset.group. If it does not identify an item, "
        "list it under dataset.keep instead.",
    )


def _random_time_split(config: Config) -> Result:
    if not (config.trains and config.dataset.time):
        return RANDOM_TIME_SPLIT.skipped("No model is trained on rows that have a `time`.")
    if config.split.method not in ("holdout", "kfold"):
        return RANDOM_TIME_SPLIT.clear()
    return RANDOM_TIME_SPLIT.raised(
        severity="warning",
        message=f"The rows have a time, {config.dataset.time!r}, but are split at random, so the "
        "models train on rows that are later than those they are tested on.",
        advice="A model in use predicts later rows, and does worse if the pattern moves. Remove "
        "`split` to test on the latest rows, or use {method: time, folds: 5}. Until then, or "
        "until this finding is waived, their gates do not pass.",
    )


def _run(given: tuple[Config, Dataset]) -> Iterator[Result]:
    config, dataset = given
    yield _repeated_ids(dataset)
    yield _random_time_split(config)


CHECK = Check("sampling design", _run, codes=[REPEATED_IDS, RANDOM_TIME_SPLIT])
