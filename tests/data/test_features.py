import numpy as np
import polars as pl
import pytest
from sklearn.datasets import load_breast_cancer

from evalpipe.data.tables import IS_TEST, LABEL, ROW
from tests.data.reading import SCORED, TRAINED, load, refusal, table, write


def test_the_built_in_data_is_unchanged():
    dataset = load(None, builtin="breast_cancer", target=None, positive="malignant", models=TRAINED)
    bunch, rows = load_breast_cancer(), table(dataset)
    assert dataset.summary.classes == ["malignant", "benign"]
    assert dataset.summary.features == list(bunch.feature_names)
    np.testing.assert_array_equal(rows.select(dataset.summary.features).to_numpy(), bunch.data)
    np.testing.assert_array_equal(rows[LABEL], bunch.target)


def test_default_features_are_the_columns_with_no_other_role(tmp_path):
    path = write(
        tmp_path,
        ",y,p,w,g,day,part,site,x,id\n0,0,.1,1,a,2024-01-01,train,s,1,7\n"
        "1,,.1,1,a,2024-01-01,train,s,1,8\n2,1,.9,1,b,2024-01-02,TEST,t,2,9\n",
    )
    dataset = load(
        path,
        models=TRAINED | {"old": SCORED["m"]},
        weight="w",
        group="g",
        time="day",
        exclude=["id"],
        top={"slices": ["site"], "split": {"method": "column", "column": "part", "test": "test"}},
    )
    assert dataset.summary.features == ["site", "x"]
    rows = table(dataset).select(ROW, IS_TEST, "site", "x").rows()
    assert rows == [(0, False, "s", 1), (2, True, "t", 2)]


def test_scores_alone_read_no_features():
    dataset = load({"y": [0, 1], "p": [0.1, 0.9], "x": [float("inf"), 1.0]})
    assert (dataset.summary.features, table(dataset).width) == ([], 2)


def test_a_test_file_is_typed_with_the_training_file(tmp_path):
    test = write(tmp_path, "x,y\n2.5,1\n", "test.csv")
    top = {"split": {"method": "file", "path": str(test)}}
    rows = table(load(write(tmp_path, "y,x\n0,1\n1,2\n"), models=TRAINED, top=top))
    assert rows.select(ROW, IS_TEST, "x").rows() == [(0, False, 1), (1, False, 2), (2, True, 2.5)]


def test_categories_that_differ_in_case_are_merged():
    dataset = load(
        {"y": [0, 1, 0], "x": ["North", "north ", "North"], "l": [[1]] * 3}, models=TRAINED
    )
    assert table(dataset)["x"].to_list() == ["North"] * 3
    assert dataset.summary.features == ["x"]


def test_a_bad_feature_names_its_file_and_line(tmp_path):
    write(tmp_path, "y,x\n" + "".join(f"{n % 2},{n}\n" for n in range(50)), "1.csv")
    write(tmp_path, "y,x\n,1\n1,seven\n", "2.csv")
    assert "2.csv, line 3: 'x' holds 'seven'" in refusal(tmp_path / "*.csv", models=TRAINED)
    models = {"m": TRAINED["m"] | {"preprocess": {"categorical": ["x"]}}}
    assert table(load(tmp_path / "*.csv", models=models))["x"].dtype == pl.String


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"features": ["x", "Y"]}, "is the target"),
        ({"exclude": ["x"]}, "No column is left"),
        (
            {"top": {"split": {"method": "column", "column": "x", "test": "tst"}}},
            "No column is left",
        ),
        (
            {
                "features": ["x"],
                "top": {"split": {"method": "column", "column": "x", "test": "tst"}},
            },
            "Did you mean 'test'?",
        ),
    ],
)
def test_refusals(keys, said):
    assert said in refusal({"y": [0, 1], "x": ["test", "train"]}, models=TRAINED, **keys)


def test_training_on_more_than_fits_is_refused_before_reading(tmp_path, monkeypatch):
    path = tmp_path / "t.parquet"
    pl.DataFrame({"y": [0, 1] * 500, "x": range(1000)}).write_parquet(path)
    monkeypatch.setattr("evalpipe.data.memory.memory_size", lambda: 8_000)
    assert load(path, models=TRAINED, where="x < 100").summary.rows == 100
    monkeypatch.setattr("evalpipe.data.readers.formats.columnar.ColumnarPiece.read", None)
    assert "or 100 rows" in refusal(path, models=TRAINED)


def test_telco_charges_are_numbers(shared_data):
    path = shared_data / "telco_churn.csv"
    charges = table(load(path, target="Churn", positive="Yes", models=TRAINED))["TotalCharges"]
    assert (charges.dtype, charges.null_count(), len(charges)) == (pl.Float64, 11, 7043)


def test_numbers_that_become_categories_are_said():
    dataset = load({"y": [0, 1] * 2, "kids": ["0", "1", "2", "3+"]}, models=TRAINED)
    assert dataset.summary.notes == [
        "'kids' holds some text, so its numbers were read as categories."
    ]
