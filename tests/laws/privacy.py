"""Laws that shared outputs hold no one's data. Each plants marks, and searches every output."""

import re

import polars as pl

from tests.laws import running
from tests.laws.law import law

MARK, MARKED_NUMBER = "zqxj", 86419
MARKED = re.compile(rf"(?i){MARK}|(?<![\w.])86,?419\b")


def _assert_unmarked(published):
    assert published.shared
    for name, text in published.shared.items():
        found = MARKED.search(text)
        assert not found, f"{name}: {text[max(found.start() - 80, 0) : found.end() + 40]}"


def _with_spare_columns(case, random):
    """Columns that the config does not name. They repeat, drift, and have spellings to merge."""
    size, has_moved = len(case.rows), (case.rows["file"] == "rows").to_numpy()
    person = random.integers(6, size=size) + 3 * has_moved
    email = [f"{MARK}{x}@example.org" for x in person]
    case.add(
        email=pl.Series([x.upper() if at % 9 == 0 else x for at, x in enumerate(email)]),
        salary=pl.Series(MARKED_NUMBER * (1 + has_moved * (person % 2))),
        children=pl.Series([MARK if at % 50 == 0 else str(at % 3) for at in range(size)]),
    )
    del case.dataset["features"]


def _with_a_lone_row(case):
    """The dataset's first row gets a level of its own, in a slice that is protected and gated."""
    is_lone = (pl.col("file") == "rows").cum_sum() == 1
    case.add(
        team=pl.when(is_lone & (pl.col("file") == "rows")).then(pl.lit("lone")).otherwise("sex")
    )
    case.append("fairness", "team")
    metric = "f1_micro" if case.has("multilabel") else "accuracy"
    gate = {"metric": metric, "model": "each", "slice": "team", "min": 0.001, "judge": "estimate"}
    case.append("gates", gate)


def _figures(record):
    sizes = {"n", "rows", "cutoff", "gate", "min", "min_n", "hangs_on"}
    return {key: x for key, x in record.items() if type(x) in (int, float) and key not in sizes}


@law(lambda case: not case.is_degenerate, omit=("examples",))
def no_ones_data(trial, random):
    """No value of an unnamed column is in any output, and a level of one row has no figure."""
    case = trial.case.copy()
    _with_spare_columns(case, random)
    _with_a_lone_row(case)
    published = running.publish(case)
    assert published.exit_code in (0, 3, 4), published.errors
    _assert_unmarked(published)
    for document in published.documents.values():
        if document["dataset"]["rows"] < 100:
            continue
        team = next(each for each in document["slices"] if each["name"] == "team")
        if not dict(zip(team["levels"], team["rows"], strict=True)).get("lone"):
            continue  # the row is not among those evaluated, as when a split gives it to training
        lists = [each for each in document.values() if isinstance(each, list)]
        for record in (x for each in lists for x in each if isinstance(x, dict)):
            # That a sample has no row of the level says nothing of the one who is in it.
            is_absent = record.get("sample") and record.get("rows") == 0
            if record.get("level") == "lone" and not is_absent:
                assert not _figures(record), record
                assert record.get("n", 1) == 1 and record.get("rows") in (None, 0, 1), record
                assert record.get("status") != "pass", record
        for each in document["slices"]:
            if "lone" in each["levels"] and each["positives"]:
                assert each["positives"][each["levels"].index("lone")] is None


@law(lambda case: not case.is_degenerate, omit=("examples", "history"))
def no_bad_cell(trial, random):
    """With a marked cell in every column, no output quotes it, whether or not the run ends well."""
    case = trial.case.copy(suffix="csv")
    is_marked = pl.int_range(pl.len()) == int(random.integers(len(case.rows)))
    # A level's name is shown, so the columns that may be sliced by are left alone.
    named = {"file", "site", "sex", "colour", "rating", "market"}
    columns = [x for x, kind in case.rows.schema.items() if x not in named and not kind.is_nested()]
    case.rows = case.rows.with_columns(
        pl.when(is_marked).then(pl.lit(MARK)).otherwise(pl.col(x).cast(pl.String)).alias(x)
        for x in columns
        if x not in case.label_columns
    )
    published = running.publish(case)
    assert published.exit_code != 1, published.errors
    _assert_unmarked(published)
