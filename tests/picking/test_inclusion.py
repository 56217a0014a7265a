"""The report with `dataset.inclusion` is about the whole pool."""

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import f1_score, roc_auc_score

from evalpipe.errors import InputError

INCLUSION = {"inclusion": "p"}


@pytest.fixture(scope="module")
def rows(scored):
    """`truth` is known for all, and `y` and `p` only for the picked."""
    pool = pl.DataFrame(scored(6000, 0.1, 2)).rename({"y": "truth"})
    pool = pool.with_columns(chance=pl.col("s").clip(0.05, 0.8), id=pl.int_range(6000))
    is_picked = pl.when(pl.Series(np.random.default_rng(1).random(6000)) < pl.col("chance"))
    return pool.with_columns(y=is_picked.then("truth"), p=is_picked.then("chance"))


def codes(document):
    return {finding.code for finding in document.findings}


@pytest.mark.parametrize("layout", ["picked rows have one", "all have one", "only picked rows"])
def test_figures_are_weighted_and_the_pool_raises_no_warning(assess, pick, rows, layout):
    sample = rows.drop_nulls("y")
    table = {"all have one": rows.with_columns(p="chance"), "only picked rows": sample}
    document = assess(table.get(layout, rows), dataset=INCLUSION)
    y, score, weight = sample["y"], sample["s"], 1 / sample["p"]
    expected = [
        f(y, x, sample_weight=weight) for f, x in [(f1_score, score >= 0.5), (roc_auc_score, score)]
    ]
    assert [pick(document.estimates, x).value for x in ("f1", "roc_auc")] == pytest.approx(expected)
    assert (document.dataset.rows, document.dataset.dropped) == (sample.height, 0)
    assert document.dataset.pool == (None if layout == "only picked rows" else 6000)
    assert codes(document).isdisjoint({"rows-dropped", "selective-labels"})


def test_blank_rows_warn_and_the_others_stand_in_for_them(assess, rows):
    table = rows.with_columns(y=pl.when(pl.col("id") % 4 > 0).then("y"))
    document = assess(table, dataset=INCLUSION)
    assert (
        document.dataset.blank
        == document.dataset.dropped
        == (table["p"].count() - table["y"].count())
    )
    assert "rows-dropped" in codes(document)
    assert np.sum(document.confusions[0].counts) == pytest.approx(6000, rel=0.12)


def test_a_top_rule_and_the_levels_of_a_slice_come_from_the_pool(assess, rows):
    table = rows.with_columns(
        site=pl.when(pl.col("p").is_null() & (pl.col("id") < 50)).then(1).otherwise(0)
    )
    gates = [{"metric": "accuracy", "min": 0.1, "slice": "site"}]
    keys = {"thresholds": {"alerts": {"top": 300}}, "slices": ["site"], "gates": gates}
    document = assess(table, dataset=INCLUSION, **keys)
    assert document.thresholds[0].cutoff == rows["s"].top_k(300).min()
    assert document.verdict == "inconclusive"


def test_precision_leaves_room_for_flagged_rows_that_the_sample_missed(assess, pick):
    """All 200 sure rows are labelled. Of the 100 other flagged rows, all wrong, none was picked."""
    ordinary = [(0.1, 0, 0.01)] * 50 + [(0.1, None, None)] * 4950
    sure, missed = [(0.9, 1, 1.0)] * 190 + [(0.9, 0, 1.0)] * 10, [(0.6, None, None)] * 100
    ends = []
    for table in (ordinary + sure, ordinary + sure + missed):
        document = assess(pl.DataFrame(table, ["s", "y", "p"], orient="row"), dataset=INCLUSION)
        ends.append(pick(document.estimates, "precision").low)
        assert pick(document.estimates, "recall").low < 190 / (190 + 150)
        assert pick(document.estimates, "roc_auc").low < (190 + 150 / 2) / (190 + 150)
    assert ends[0] == pytest.approx(0.9104, abs=1e-3)  # Wilson's, on 190 of 200
    assert ends[1] < 190 / 300


def test_a_random_sample_is_worth_its_own_size(assess, rows):
    is_picked = pl.when(pl.col("id") % 10 == 0)
    table = rows.with_columns(y=is_picked.then("truth"), p=is_picked.then(0.1))
    sizes = {x.metric: x.random_labels for x in assess(table, dataset=INCLUSION).effective_labels}
    assert [sizes[x] for x in ("accuracy", "recall", "f1")] == pytest.approx([600] * 3, rel=0.02)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (pl.col("p") * 100, "at most 1"),
        (pl.col("p").fill_null(0), "above 0"),
        (pl.when(pl.col("id") > 100).then("p"), "but the row has a label"),
    ],
)
def test_an_impossible_probability_is_refused(assess, rows, change, message):
    with pytest.raises(InputError, match=message):
        assess(rows.with_columns(p=change), dataset=INCLUSION)


def test_a_picked_row_that_is_not_in_the_pool_is_refused(assess, rows, tmp_path):
    rows.drop_nulls("p").select("id", "p", "y").write_csv(tmp_path / "sheet.csv")
    join = {"path": str(tmp_path / "sheet.csv"), "key": "id"}
    with pytest.raises(InputError, match="Restore any id"):
        assess(rows.select("id", "s").head(5000), dataset={**INCLUSION, "join": join})


@pytest.mark.parametrize("fault", ["rows deleted", "probabilities rounded up", "pool grown"])
def test_picks_that_do_not_add_up_to_the_pool_pass_no_gate(assess, rows, fault):
    is_kept = pl.when(pl.col("id") % 2 == 0)
    table = {
        "rows deleted": rows.with_columns(is_kept.then(pl.col("y", "p"))),
        "probabilities rounded up": rows.with_columns((pl.col("p") * 10).ceil() / 10),
        "pool grown": pl.concat([rows, rows.select("s")], how="diagonal"),
    }[fault]
    gates = [{"metric": "precision", "min": 0.1}]
    document = assess(table, dataset=INCLUSION, gates=gates)
    (finding,) = (x for x in document.findings if x.code == "selective-labels")
    total = (1 / table["p"]).sum()
    assert f"stand for {total:,.0f} rows, but the pool has {table.height:,}" in finding.message
    assert document.verdict == "inconclusive"
    assert assess(rows, dataset=INCLUSION, gates=gates).verdict == "pass"
