"""Laws about `evalpipe pick`, and the report on the rows that it picks."""

import polars as pl
import pytest

from tests.laws import running
from tests.laws.facts import facts
from tests.laws.law import law

# Picking needs fitted models and small groups. The laws bring their own ids and missing labels.
_UNFIT = ("trained", "few_groups", "repeated_ids")
_UNFIT += ("unlabelled_rows", "no_labels", "joined_labels", "proxy", "raters")


def _pool(case):
    """The case with an id, by which labels are joined back."""
    pool = case.copy(rows=case.rows.with_row_index("item"))
    pool.dataset["id"] = "item"
    if not case.has("multilabel"):  # no label is read, so a stray answer would pass for a class
        pool.dataset["classes"] = list(case.classes)
    return pool


@law(omit=_UNFIT)
def same_picks(trial, random):
    """Labels, row order and threads change no pick, and a larger budget keeps every one."""
    pool = _pool(trial.case)
    every = running.picked(pool, 10_000)
    assert (every["inclusion"] == 1).all()
    budget = max(len(every) // 2, 1)
    picked = running.picked(pool, budget)
    labels = pool.rows.select(pool.label_columns)[random.permutation(len(pool.rows))]
    other = pool.copy(rows=pool.rows.with_columns(labels)[random.permutation(len(pool.rows))])
    other.options["jobs"] = 3
    if not pool.models_with("file"):
        other.options["streaming"] = not pool.has("streaming")
    assert running.picked(other, budget).equals(picked)
    assert set(picked["item"]) <= set(running.picked(pool, budget + 20)["item"])
    if not pool.has("groups", "few_rows"):
        assert len(picked) == pytest.approx(budget, abs=10)
        assert (1 / picked["inclusion"]).sum() == pytest.approx(len(every), abs=30)


# A budget ranks the whole pool, and an earlier run would need picks of its own.
@law(omit=(*_UNFIT, "stated_prevalence", "history", "top_rule", "top_per_period"))
def picked_rows(trial, random):
    """The report on picked rows gives the values of those rows, each weighing 1 / inclusion."""
    pool = _pool(trial.case)
    picked = running.picked(pool, len(pool.rows) // 4 + 1).cast({"item": pl.UInt32})
    rows = pool.rows.join(picked, "item", how="left", maintain_order="left")
    is_sample = pl.col("file") != "rows"
    if pool.has("sample_by_condition"):
        is_sample |= pl.col("batch") == "old"
    rows = rows.with_columns(inclusion=pl.when(is_sample).then(1.0).otherwise("inclusion"))
    is_picked = pl.col("inclusion").is_not_null()
    labelled = pool.copy(
        rows=rows.with_columns(pl.when(is_picked).then(pl.col(pool.label_columns)))
    )
    labelled.dataset["inclusion"] = "inclusion"
    for sample in labelled.config.get("samples", {}).values():
        sample["inclusion"] = "inclusion"
    weight = (pl.col("w") if pool.has("weights") else 1) / pl.col("inclusion")
    weighted = pool.copy(rows=rows.filter(is_picked).with_columns(w=weight))
    weighted.dataset["weight"] = "w"

    def view(document):
        estimates = [
            {key: each[key] for key in ("model", "threshold", "class", "metric")}
            | {"value": each["as_counted"] or each["value"]}
            for each in document["estimates"]
            if each["slice"] is None
        ]
        return facts({"dataset": {"classes": []}, "estimates": estimates})

    trial.assert_same(labelled, view, one=weighted)
