import numpy as np
import polars as pl
import pytest
from imblearn.over_sampling import SMOTE, RandomOverSampler
from imblearn.under_sampling import RandomUnderSampler
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.utils.class_weight import compute_sample_weight

from evalpipe.errors import InputError
from tests.models.tables import LOGISTIC, arrays, numbers, run

UNSCALED = LOGISTIC | {"preprocess": {"scale": "none"}}


@pytest.mark.parametrize(
    ("method", "sampler", "after"),
    [
        ("oversample", RandomOverSampler, 105),
        ("undersample", RandomUnderSampler, 45),
        ("smote", SMOTE, 105),
    ],
)
def test_the_rows_are_imbalanced_learns(tmp_path, fits, method, sampler, after):
    table = numbers()
    done = run(tmp_path, table, resampling=[method], seed=3)
    expected, _ = sampler(random_state=3).fit_resample(*arrays(table, done.fold.train))
    assert np.array_equal(fits[0][0], expected)
    classes = done.predictions.dataset.summary.classes
    assert dict(zip(classes, done.candidate.counts_before, strict=True)) == {"no": 105, "yes": 45}
    assert done.candidate.counts_after == [after, after]
    assert len(done.table) == 50


@pytest.mark.parametrize("kind", [LogisticRegression, GaussianNB])
def test_class_weight_balances_the_classes(tmp_path, kind):
    table = numbers()
    done = run(tmp_path, table, given=kind(), resampling=["class_weight"])
    features, label = arrays(table, done.fold.train)
    oracle = kind().fit(features, label, sample_weight=compute_sample_weight("balanced", label))
    expected = oracle.predict_proba(arrays(table, done.fold.test)[0])[:, 1]
    assert done.output("class_weight") == pytest.approx(expected)
    assert done.candidate.counts_after == pytest.approx([75, 75])


def test_settings_for_a_class_are_keyed_by_its_name(tmp_path):
    resampling = [
        {"method": "oversample", "params": {"sampling_strategy": {"yes": 60}}},
        {"method": "class_weight", "params": {"weights": {"yes": 2}}},
    ]
    candidates = run(tmp_path, numbers(), resampling=resampling).predictions.candidates
    assert [sorted(each.counts_after) for each in candidates] == [[60, 105], [90, 105]]


def test_weights_follow_their_rows(tmp_path, fits):
    table = numbers().with_columns(w=pl.col("a").abs() + 1)
    run(tmp_path, table, dataset={"weight": "w"}, resampling=["oversample", "smote"])
    (copied, _, of_copied), (_, label, of_grown) = fits
    assert of_copied == pytest.approx(abs(copied[:, 0]) + 1)
    assert of_grown[150:] == pytest.approx(of_grown[:150][label[:150] == 1].mean())


@pytest.mark.parametrize("columns", [["a", "member", "plan"], ["member", "plan"]])
def test_smote_invents_no_category(tmp_path, fits, columns):
    table = numbers().with_columns(
        member=pl.col("b") > 0, plan=pl.Series(["basic", "plus", "max", None] * 50)
    )
    run(tmp_path, table[[*columns, "y"]], UNSCALED, resampling=["smote"])
    synthetic = fits[0][0][150:]
    assert len(synthetic) == 60
    assert set(synthetic[:, -5:].ravel()) == {0, 1}
    assert (synthetic[:, -4:].sum(axis=1) == 1).all()


def test_units_do_not_choose_the_neighbours_in_a_mixed_table(tmp_path, fits):
    table = numbers().with_columns(plan=pl.Series(["basic", "plus"] * 100))
    run(tmp_path, table, UNSCALED, resampling=["smote"])
    run(tmp_path, table.with_columns(pl.col("a") * 1024), UNSCALED, resampling=["smote"])
    assert fits[1][0] == pytest.approx(fits[0][0] * [1024, 1, 1, 1])


def test_too_few_rows_for_smote_names_a_cure_that_works(tmp_path):
    table = numbers(share=0.02)
    with pytest.raises(InputError, match=r"resampling\.0: .*3 'yes' row.*k_neighbors: 2"):
        run(tmp_path, table, resampling=["smote"])
    cured = run(tmp_path, table, resampling=[{"method": "smote", "params": {"k_neighbors": 2}}])
    assert cured.candidate.counts_after == [147, 147]
