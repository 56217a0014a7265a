from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from evalpipe.errors import InputError
from evalpipe.models.steps import features
from tests.models.tables import LOGISTIC, arrays, numbers, run

LAST_50 = {"method": "column", "column": "part", "test": "test"}
PART = pl.Series("part", ["fit"] * 150 + ["test"] * 50)


def test_complete_numbers_arrive_unchanged_with_a_hint_to_scale(tmp_path, fits):
    table = numbers().with_columns(pl.col("a") * 1000)
    done = run(tmp_path, table)
    assert np.array_equal(fits[0][0], arrays(table, done.fold.train)[0])
    assert "scale: standard" in done.notes
    assert run(tmp_path, numbers()).notes == ""


def test_a_mixed_table_is_prepared_from_training_rows_alone(tmp_path):
    table = numbers().with_columns(
        PART,
        a=pl.when(pl.int_range(200) % 7 > 0).then(pl.col("a") + (PART == "test").cast(int) * 3),
        plan=pl.Series(["basic", None, "plus"] * 50 + ["basic", "unseen"] * 25),
    )
    done = run(tmp_path, table, split=LAST_50)
    a, b, plan = table["a"].to_numpy(), table["b"].to_numpy(), table["plan"].fill_null("none")
    filled = np.column_stack([np.nan_to_num(a, nan=np.nanmedian(a[:150])), b, np.isnan(a)])
    scaled = (filled - filled[:150].mean(axis=0)) / filled[:150].std(axis=0)
    matrix = np.column_stack([scaled, *(plan == level for level in ("none", "basic", "plus"))])
    oracle = LogisticRegression().fit(matrix[:150], table["y"][:150].to_numpy())
    assert done.output() == pytest.approx(oracle.predict_proba(matrix[150:])[:, 1], abs=1e-6)


def test_settings_override_the_automatic_choices(tmp_path, fits):
    table = numbers().with_columns(
        PART, a=pl.Series([None] + [0.0] * 148 + [149.0] * 51), code=pl.Series([30, 10] * 100)
    )
    preprocess = {"impute": "mean", "scale": "none", "encode": "ordinal", "categorical": ["code"]}
    run(tmp_path, table, LOGISTIC | {"preprocess": preprocess}, split=LAST_50)
    assert fits[0][0][:2].tolist() == [[1, table["b"][0], 1], [0, table["b"][1], 0]]
    with pytest.raises(InputError, match="Did you mean 'code'"):
        run(tmp_path, table, LOGISTIC | {"preprocess": {"categorical": ["cod"]}})


def test_identifiers_dates_and_odd_columns(tmp_path, fits):
    table = numbers().with_columns(
        PART,
        b=pl.Series([None] + [1.0] * 199),
        name=pl.format("C{}", pl.int_range(200)),
        empty=None,
        serial=pl.int_range(200),
        joined=pl.Series([date(1970, 1, 1) + timedelta(40 + day) for day in range(200)]),
    )
    done = run(tmp_path, table, LOGISTIC | {"preprocess": {"scale": "none"}}, split=LAST_50)
    # 10 February 1970 was a Tuesday.
    assert fits[0][0][0].tolist() == [table["a"][0], 1, 0, 40, 2, 2, 1]
    assert "like an identifier: 'name'" in done.notes
    assert "looks like an identifier: 'serial'" in done.notes
    with pytest.raises(InputError, match="No feature is left"):
        run(tmp_path, table["name", "y"])


def test_rare_categories_are_pooled_and_too_wide_a_table_refused(tmp_path, fits, monkeypatch):
    monkeypatch.setattr(features, "memory_size", lambda: 2e6)
    table = numbers(1000).with_columns(town=pl.format("T{}", pl.int_range(1000) % 200))
    assert "commonest pooled" in run(tmp_path, table).notes
    assert fits[0][0].shape == (750, 2 + 50)
    with pytest.raises(InputError, match="would give 200 columns"):
        run(tmp_path, table, LOGISTIC | {"preprocess": {"encode": "onehot"}})


def test_a_pipeline_with_its_own_encoder_gets_named_columns(tmp_path):
    table = numbers().with_columns(plan=pl.Series(["basic", "plus"] * 100))
    columns = make_column_transformer((OneHotEncoder(), ["plan"]), ("passthrough", ["a"]))
    pipeline = make_pipeline(columns, LogisticRegression())
    done = run(tmp_path, table, given=pipeline, resampling=["none", "oversample"])
    training = table[done.fold.train]
    pipeline.fit(training.drop("y"), training["y"].to_numpy())
    assert done.output() == pytest.approx(
        pipeline.predict_proba(table[done.fold.test].drop("y"))[:, 1]
    )


class Levels(OneHotEncoder):
    pass


class OwnEncoder(TransformerMixin, BaseEstimator):
    def fit(self, table, label=None):
        return self

    def transform(self, table):
        return (table[["plan"]] == "plus").to_numpy()


@pytest.mark.parametrize("step", [Levels(handle_unknown="ignore"), OwnEncoder()])
def test_subclasses_and_other_peoples_encoders_get_named_columns(tmp_path, step):
    table = numbers().with_columns(plan=pl.Series(["basic", "plus"] * 100))
    done = run(tmp_path, table, given=make_pipeline(step, LogisticRegression()))
    assert "columns as they are" in done.notes


def test_an_estimators_failure_names_the_cure(tmp_path):
    table = numbers().with_columns(plan=pl.Series(["basic", "plus"] * 100))
    with pytest.raises(InputError, match=r"could not convert string.*`preprocess: \{\}`"):
        run(tmp_path, table, LOGISTIC | {"preprocess": "none"})
