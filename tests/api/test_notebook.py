"""What a notebook needs beyond the headline: rows, any figure, labels, and errors in its terms."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import precision_score, recall_score

import evalpipe

RANDOM = np.random.default_rng(0)
ROWS = pd.DataFrame({"x": RANDOM.normal(size=200), "plan": RANDOM.choice(["basic", "pro"], 200)})
ROWS["churned"] = (ROWS["x"] + RANDOM.normal(size=200) > 0) * 1
MODEL = LogisticRegression().fit(ROWS[["x"]], ROWS["churned"])
Y, SCORES, SAID = (
    ROWS["churned"],
    MODEL.predict_proba(ROWS[["x"]])[:, 1],
    MODEL.predict(ROWS[["x"]]),
)
BASIC = (ROWS["plan"] == "basic").to_numpy()


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas])
def test_a_fitted_pipeline_takes_three_lines(convert):
    config = {"dataset": {"target": "churned"}, "slices": ["plan"]}
    results = evalpipe.run(config, convert(ROWS), fitted={"mine": MODEL})
    recall = results.value("recall", slice="plan", level="basic")
    assert recall == pytest.approx(recall_score(Y[BASIC], SAID[BASIC]))
    assert results.predictions["mine"].to_numpy() == pytest.approx(SCORES)


def test_rows_keep_their_position_when_others_are_dropped():
    rows = ROWS.assign(churned=Y.where(ROWS.index % 5 > 0))
    found = evalpipe.run({"dataset": {"target": "churned"}}, rows, fitted={"m": MODEL}).predictions
    assert found["row"].to_list() == [at for at in range(200) if at % 5]
    assert found["m"].to_numpy() == pytest.approx(SCORES[found["row"]])


@pytest.fixture(scope="module")
def rivals():
    return evalpipe.evaluate(
        Y,
        {"old": SCORES, "new": SCORES**2},
        predictions={"rule": ROWS["x"] > 1},
        thresholds={"usual": 0.5, "strict": 0.7},
        slices={"plan": ROWS["plan"], "big": ROWS["x"] > 0},
    )


def test_any_figure_by_name(rivals):
    assert rivals.value("recall", model="new", threshold="strict") == pytest.approx(
        recall_score(Y, SCORES**2 >= 0.7)
    )
    assert rivals.value("recall", threshold=0.7) == pytest.approx(recall_score(Y, SCORES >= 0.7))
    assert rivals.value("precision", class_=0) == pytest.approx(
        precision_score(Y, SAID, pos_label=0)
    )
    assert rivals.value("precision", class_=1) == rivals.value("precision")
    assert rivals.value("recall", model="rule") == pytest.approx(recall_score(Y, ROWS["x"] > 1))
    assert rivals.value("selection_rate", model="rule", slice="big", level=False) == 0
    assert rivals.value("roc_auc", model="rule") is None


@pytest.mark.parametrize(
    ("where", "said"),
    [
        ({"model": "nwe"}, "Did you mean 'new'"),
        ({"threshold": "strcit"}, "Did you mean 'strict'"),
        ({"slice": "plan"}, "together"),
        ({"slice": "plan", "level": "gold"}, "Choose from 'basic', 'pro'"),
        ({"class_": 7}, "no class 7"),
    ],
)
def test_a_name_that_is_not_there(rivals, where, said):
    with pytest.raises(evalpipe.InputError, match=said):
        rivals.value("recall", **where)


def test_swaps_count_the_rows_that_change(rivals):
    old, new = (SCORES >= 0.5) == Y, (SCORES**2 >= 0.5) == Y
    swaps = rivals.swaps.filter(model="new", threshold="usual")
    for level, rows in ((None, slice(None)), ("basic", BASIC)):
        found = swaps.filter(pl.col("level").eq_missing(level))["fixed", "broken"].row(0)
        assert found == ((new & ~old)[rows].sum(), (old & ~new)[rows].sum())
    assert (
        f"fixes {(new & ~old).sum()} rows and breaks {(old & ~new).sum()}" in rivals._repr_html_()
    )


def test_every_list_of_the_document_has_a_typed_frame(rivals):
    assert rivals.segments.schema["p_adjusted"] == pl.Float64
    assert rivals.drift.schema["drifted"] == pl.Boolean
    assert rivals.sample_estimates.columns == [*rivals.estimates.columns, "sample"]


def test_stored_results_have_no_rows(rivals, tmp_path):
    with pytest.raises(evalpipe.InputError, match="hold no rows"):
        _ = evalpipe.load(rivals.save(tmp_path).with_suffix(".json")).predictions


def test_time_gives_periods():
    days = pd.date_range("2026-01-01", periods=4).repeat(50)
    results = evalpipe.evaluate(Y, predictions=SAID, time=days, dataset={"period": "day"})
    found = [e.value for e in results._document.periods if e.metric == "accuracy"]
    assert found == pytest.approx((SAID == Y).to_numpy().reshape(4, 50).mean(axis=1))


@pytest.mark.parametrize("streaming", [False, True])
@pytest.mark.parametrize("is_hard", [False, True])
def test_scores_of_0_and_1_look_like_labels(is_hard, streaming):
    scores = SAID * 1.0
    scores[-1] = scores[-1] if is_hard else 0.4
    config = {"dataset": {"target": "y"}, "models": {"m": {"scores": "s"}}}
    results = evalpipe.run(config, {"y": Y, "s": scores}, streaming=streaming)
    assert (results.value("calibration_intercept") is None) == is_hard
    assert ("look like labels" in results._repr_html_()) == is_hard
    assert ("warning looks-like-labels" in repr(results)) == is_hard
    assert ("reliability" in results.charts) != is_hard
    assert not is_hard or results.value("calibration_slope") is None


def with_a_pickle(tmp_path):
    (tmp_path / "m.pkl").write_bytes(pickle.dumps(MODEL))
    config = {"dataset": {"target": "churned"}, "models": {"m": {"file": str(tmp_path / "m.pkl")}}}
    evalpipe.run(config, ROWS)


def from_a_file(tmp_path):
    (tmp_path / "c.yaml").write_text("dataset: {target: churned}")
    evalpipe.run(tmp_path / "c.yaml", ROWS, fitted={"v1.2": LogisticRegression()})


@pytest.mark.parametrize(
    ("call", "said"),
    [
        (with_a_pickle, "pass trust_pickle=True"),
        (from_a_file, r"^fitted\['v1.2'\]: This is a LogisticRegression.*`estimators`"),
        (lambda _: evalpipe.run({"dataset": {"target": "y"}}, fitted={"m": MODEL}), "as `data`"),
        (
            lambda _: evalpipe.run({"dataset": {"target": "y"}}, ROWS, fitted=MODEL),
            "Name the model",
        ),
        (lambda _: evalpipe.run({"dataset": {"target": "y"}}, ROWS), "as `fitted`"),
        (lambda _: evalpipe.evaluate(["a", "b"], [0.1, 0.9]), "^positive: "),
        (lambda _: evalpipe.evaluate([0, 1], [0.1, np.inf]), "^Row 2: `scores` holds inf"),
        (lambda _: evalpipe.evaluate([0, 1], [0.1, 0.9], weight=[1, -1]), "`weight` holds -1"),
        (lambda _: evalpipe.evaluate([0, 1, 2], [0.1, 0.9, 0.5]), "^scores: One column"),
        (lambda _: evalpipe.evaluate([0, 1], predictions=[4, 5]), "^predictions: "),
        (lambda _: evalpipe.evaluate([0, 1]), "Pass `scores`"),
    ],
)
def test_errors_speak_of_arguments(tmp_path, call, said):
    with pytest.raises(evalpipe.InputError, match=said) as error:
        call(tmp_path)
    assert not any(sign in str(error.value) for sign in ("--", ".yaml:"))
    assert not str(error.value).startswith("dataset.")


def test_an_error_quotes_the_callers_text_as_it_is():
    with pytest.raises(evalpipe.InputError, match=r"'dataset\.x --jobs 2'") as error:
        evalpipe.evaluate(["dataset.x --jobs 2", "b"], [0.1, 0.9])
    assert 'dataset={"recode": ...}' in error.value.__notes__[0]


def test_every_list_is_a_frame(rivals):
    stored = rivals._document.model_dump(mode="json")
    for name, records in stored.items():
        if isinstance(records, list) and name != "failed_on":
            assert getattr(rivals, name).height == len(records), name
    assert rivals.candidates["status"].to_list() == [x["status"] for x in stored["candidates"]]
    assert rivals.curves["metrics"][0] == stored["curves"][0]["metrics"]
    assert rivals.recommendation.model_dump() == stored["recommendation"]
    assert "curves" in dir(rivals)
    assert not hasattr(rivals, "config")
