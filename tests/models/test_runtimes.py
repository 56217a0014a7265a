"""ONNX, MLflow and Hugging Face models give what their own libraries give."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import LinearSVC

import evalpipe
from evalpipe.errors import InputError
from evalpipe.models.trust import Trust
from tests.models.tables import catboost, lightgbm, numbers, run, xgboost

TABLE = numbers()
FEATURES, LABELS = TABLE["a", "b"].to_pandas(), TABLE["y"].to_numpy()
LOGISTIC = LogisticRegression().fit(FEATURES, LABELS)
NUMBERED = {"classes": {0: "no", 1: "yes"}}


def exported(folder, model, example, **options):
    """The keys of the model as an ONNX file, and ONNX Runtime's own way to call it."""
    graph = pytest.importorskip("skl2onnx").to_onnx(model, example, options=options or None)
    (folder / "model.onnx").write_bytes(graph.SerializeToString())
    runtime = pytest.importorskip("onnxruntime").InferenceSession(str(folder / "model.onnx"))
    return {"file": str(folder / "model.onnx")}, runtime


@pytest.mark.parametrize("zipmap", [True, False])
@pytest.mark.parametrize("numbered", [True, False])
def test_onnx_with_one_matrix(tmp_path, zipmap, numbered):
    matrix = FEATURES.to_numpy("float32")
    model = LogisticRegression().fit(matrix, (LABELS == "yes").astype(int) if numbered else LABELS)
    keys, runtime = exported(tmp_path, model, matrix, zipmap=zipmap)
    done = run(tmp_path, TABLE, keys | (NUMBERED if numbered else {}), diagnose=["importance"])
    own = pd.DataFrame(runtime.run(None, {"X": matrix})[1]).iloc[:, 1]
    np.testing.assert_allclose(done.output(), own, atol=1e-7)
    assert next(iter(done.predictions.shuffled.values())).groups == [["a"], ["b"]]
    with pytest.raises(InputError, match="takes 2 unnamed features"):
        run(tmp_path, TABLE.with_columns(c=1), keys)


def test_onnx_with_named_inputs_and_three_classes(tmp_path):
    table = TABLE.select(
        pl.when(pl.col("b") > 1).then(pl.lit("maybe")).otherwise("y").alias("y"),
        pl.when(pl.col("b") > 0).then(pl.lit("web")).otherwise(pl.lit("shop")).alias("sold-by"),
        pl.col("a").cast(pl.Float32),
    )
    inputs = table["a", "sold-by"].to_pandas().astype({"sold-by": object})
    steps = make_column_transformer((OneHotEncoder(), [1]), remainder="passthrough")
    model = make_pipeline(steps, LogisticRegression()).fit(inputs, table["y"])
    done = run(tmp_path, table, exported(tmp_path, model, inputs)[0], dataset={"positive": None})
    for place, own in enumerate(model.predict_proba(inputs).T):
        np.testing.assert_allclose(done.output(class_index=place), own, atol=1e-5)


def test_onnx_margins_are_cut_at_zero_and_a_wrong_order_is_refused(tmp_path):
    matrix = FEATURES.to_numpy("float32")
    model = LinearSVC().fit(matrix, LABELS)
    keys, _ = exported(tmp_path, model, matrix)
    done = run(tmp_path, TABLE, keys)
    assert done.output() == pytest.approx(model.decision_function(matrix), abs=1e-5)
    assert done.candidate.own_cutoffs == [0]
    of_no = run(tmp_path, TABLE, keys, dataset={"positive": "no"}).output()
    assert of_no.tolist() == (-done.output()).tolist()
    with pytest.raises(InputError, match="own labels do not match"):
        run(tmp_path, TABLE, keys | {"classes": ["yes", "no"]})


@pytest.mark.parametrize("start", [b"\x89HDF\r\n", b"PK\x03\x04", b"GGUF", b""])
def test_an_unknown_format_is_named_as_such_whatever_is_trusted(tmp_path, start):
    (tmp_path / "model.bin").write_bytes(start)
    for trust in (Trust(), Trust(pickle=True)):
        with pytest.raises(
            InputError, match=r"no format that evalpipe knows.*`function`"
        ) as caught:
            run(tmp_path, TABLE, {"file": str(tmp_path / "model.bin")}, trust=trust)
        assert "--trust" not in str(caught.value)


@pytest.fixture
def mlflow(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    return pytest.importorskip("mlflow")


def test_an_mlflow_folder_has_probabilities_and_its_files_trust(tmp_path, mlflow):
    for format in ("skops", "cloudpickle"):
        mlflow.sklearn.save_model(
            LOGISTIC, format, serialization_format=format, pip_requirements=[]
        )
        done = run(tmp_path, TABLE, {"file": format}, trust=Trust(pickle=format != "skops"))
        assert done.output().tolist() == LOGISTIC.predict_proba(FEATURES)[:, 1].tolist()
    with pytest.raises(InputError, match="--trust-pickle"):
        run(tmp_path, TABLE, {"file": "cloudpickle"})


@pytest.mark.parametrize("flavour", ["xgboost", "lightgbm", "catboost"])
def test_mlflow_boosters(tmp_path, mlflow, flavour):
    model = {
        "xgboost": lambda: xgboost().XGBClassifier(n_estimators=3),
        "lightgbm": lambda: lightgbm().LGBMClassifier(n_estimators=3, verbose=-1),
        "catboost": lambda: catboost().CatBoostClassifier(3, verbose=0, allow_writing_files=False),
    }[flavour]().fit(FEATURES, (LABELS == "yes").astype(int))
    saved = model.booster_ if flavour == "lightgbm" else model
    getattr(mlflow, flavour).save_model(saved, "saved", pip_requirements=[])
    done = run(tmp_path, TABLE, {"file": "saved", **NUMBERED})
    np.testing.assert_allclose(done.output(), model.predict_proba(FEATURES)[:, 1], atol=1e-7)


def test_mlflows_onnx_flavour_needs_no_trust(tmp_path, mlflow):
    matrix = FEATURES.to_numpy("float32")
    graph = pytest.importorskip("skl2onnx").to_onnx(LOGISTIC, matrix)
    mlflow.onnx.save_model(graph, "saved", pip_requirements=[])
    done = run(tmp_path, TABLE, {"file": "saved"})
    np.testing.assert_allclose(done.output(), LOGISTIC.predict_proba(FEATURES)[:, 1], atol=1e-6)


def test_any_other_flavour_goes_through_its_predict_with_trust(tmp_path, mlflow):
    class Rule(mlflow.pyfunc.PythonModel):
        def predict(self, context, model_input, params=None):
            return 1 / (1 + np.exp(-model_input["a"]))

    signature = mlflow.models.infer_signature(FEATURES[["a"]])
    mlflow.pyfunc.save_model("rule", python_model=Rule(), signature=signature, pip_requirements=[])
    with pytest.raises(InputError, match="--trust-pickle"):
        run(tmp_path, TABLE, {"file": "rule"})
    done = run(tmp_path, TABLE, {"file": "rule"}, trust=Trust(pickle=True), diagnose=["importance"])
    assert (
        done.output().tolist() == mlflow.pyfunc.load_model("rule").predict(FEATURES[["a"]]).tolist()
    )
    assert next(iter(done.predictions.shuffled.values())).groups == [["a"]]


def test_the_real_sentiment_pipeline():
    """It downloads the model, so it runs only where transformers is installed."""
    transformers = pytest.importorskip("transformers")
    name = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
    texts = [
        "A wonderful film.",
        "Dull, and far too long.",
        "I loved it.",
        "Not bad at all.",
        "Awful.",
    ]
    rows = pd.DataFrame(
        {"text": texts, "y": ["positive", "negative", "positive", "negative", "negative"]}
    )
    config = {
        "dataset": {"target": "y", "positive": "positive"},
        "models": {"m": {"input": "text"}},
    }
    for options in ({}, {"top_k": None}):
        pipeline = transformers.pipeline("text-classification", name, **options)
        results, own = evalpipe.run(config, rows, fitted={"m": pipeline}), pipeline(texts)
        top = [(each[0] if options else each)["label"].lower() for each in own]
        assert results.value("accuracy") == (rows["y"] == top).mean()
    positive = [next(x["score"] for x in each if x["label"] == "POSITIVE") for each in own]
    assert results.value("brier") == pytest.approx(
        ((positive - rows["y"].eq("positive")) ** 2).mean()
    )
