import numpy as np
import polars as pl
import pytest

from evalpipe.checks.rows.leakage import CHECK, BeforeTraining
from evalpipe.data.splits import make_splits
from tests.models.tables import load, numbers

TABLE = numbers(400)
YES, ROW = pl.col("y") == "yes", pl.int_range(400)


@pytest.fixture
def findings(tmp_path):
    def by_code(table, **settings):
        config, dataset = load(tmp_path, table, **settings)
        given = BeforeTraining(dataset.summary, make_splits(config, dataset), config.seed)
        return {finding.code: finding for finding in CHECK(given).findings}

    return by_code


@pytest.mark.parametrize(
    "leak",
    [
        pl.col("a") - YES * 100,
        pl.when(YES).then(pl.lit("left")).otherwise(pl.lit("stayed")),
        pl.when(YES).then(pl.col("a")),
        pl.when(YES).then(2).otherwise(1 + ROW % 2 * 2),
        (ROW + YES * 1000).cast(pl.Date),
    ],
    ids=["number", "text", "missing", "middle value", "date"],
)
def test_a_feature_that_gives_the_label_away_is_named(findings, leak):
    found = findings(TABLE.with_columns(refund=leak))["target-leak"]
    assert found.severity == "critical"
    assert found.message.startswith("'refund' alone")
    assert "100%" in found.message


def test_a_leak_with_a_few_errors_is_a_warning(findings):
    table = TABLE.sort("y").with_columns(refund=YES | (ROW < 14))
    found = findings(table)["target-leak"]
    assert found.severity == "warning"
    assert "97.5%" in found.message  # recall 1 and specificity 266 / 280


def test_identifiers_groups_and_luck_are_no_leak(findings):
    assert findings(TABLE.with_columns(name=pl.format("C{}", ROW))) == {}
    visits = TABLE.sort("y").with_columns(patient=ROW // 10, town=pl.format("T{}", ROW // 10))
    assert findings(visits, dataset={"group": "patient"}) == {}
    wide = pl.DataFrame(np.random.default_rng(0).normal(size=(10, 400)))
    assert findings(wide.with_columns(y=pl.Series(["yes", "no"] * 5))) == {}


@pytest.mark.parametrize(
    "dataset",
    [{"builtin": "breast_cancer", "positive": "malignant"}]
    + [{"builtin": name} for name in ("iris", "wine", "digits")],
)
def test_easy_data_is_quiet(findings, dataset):
    assert findings(None, dataset=dataset, split={"method": "kfold"}) == {}


@pytest.mark.parametrize(
    ("file", "dataset", "expected"),
    [
        ("asah", {"target": "outcome", "positive": "Poor"}, {"target-leak": "'gos6' alone"}),
        ("penguins", {"target": "species"}, {}),
        ("telco_churn", {"target": "Churn", "positive": "Yes"}, {}),
        (
            "mammography",
            {"target": "y", "positive": "'1'", "read": {"columns": [*"abcdef", "y"]}},
            {"duplicate-rows": "of 2,796 test rows"},
        ),
    ],
)
def test_public_tables(findings, shared_data, file, dataset, expected):
    found = findings(None, dataset={"path": str(shared_data / f"{file}.csv"), **dataset})
    assert found.keys() == expected.keys()
    assert all(text in found[code].message for code, text in expected.items())


def test_copied_rows_are_counted_though_their_identifiers_differ(findings):
    table = pl.concat([TABLE, TABLE[:20]]).with_columns(
        name=pl.format("C{}", pl.int_range(420)), part=pl.int_range(420) >= 320
    )
    found = findings(table, split={"method": "column", "column": "part", "test": "true"})
    assert found["duplicate-rows"].message.startswith("20 of 100 test rows (20.0%)")


@pytest.mark.parametrize("levels", [2, 10, 30])
def test_coincidences_among_discrete_features_are_quiet(findings, levels):
    random = np.random.default_rng(0)
    table = TABLE.with_columns(
        a=random.integers(levels, size=400), b=random.integers(levels, size=400)
    )
    assert findings(table) == {}


@pytest.mark.parametrize(("errors", "expected"), [(4, ["target-leak"]), (6, [])])
def test_a_leak_starts_at_a_balanced_accuracy_of_95_percent(findings, errors, expected):
    row = np.arange(400)
    flag = (row % 2) ^ (row // 2 % 100 < errors)
    table = pl.DataFrame({"y": np.where(row % 2, "yes", "no"), "flag": flag})
    assert list(findings(table)) == expected


@pytest.mark.parametrize(("features", "expected"), [(5, "raised"), (6, "skipped")])
def test_on_few_rows_a_perfect_rule_could_be_chance(tmp_path, features, expected):
    # With 7 rows of each class, the bound 200·features·exp(−7) is under 1 up to 5 features.
    y = np.arange(14) % 2
    noise = np.random.default_rng(0).random((features - 1, 14))
    table = pl.DataFrame({"y": y, "x": y + 0.5, **{f"x{k}": each for k, each in enumerate(noise)}})
    config, dataset = load(tmp_path, table)
    checked = CHECK(BeforeTraining(dataset.summary, make_splits(config, dataset), config.seed))
    assert [x.status for x in checked.check_results if x.code == "target-leak"] == [expected]


@pytest.mark.parametrize(("copied", "expected"), [(9, []), (10, ["duplicate-rows"])])
def test_copies_count_from_one_percent_of_the_test_rows(findings, copied, expected):
    table = numbers(2000)
    parts = {"train": table[:1000], "test": pl.concat([table[:copied], table[1000 + copied :]])}
    table = pl.concat(rows.with_columns(part=pl.lit(name)) for name, rows in parts.items())
    split = {"method": "column", "column": "part", "test": "test"}
    assert list(findings(table, split=split)) == expected
