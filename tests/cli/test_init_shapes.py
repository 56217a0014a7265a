"""`init` writes the right config for each shape of model output, or asks."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy.special import softmax

from evalpipe import pipeline
from evalpipe.config.loading import load_config

CLASSES = np.array(["cat", "dog", "fox"])
RANDOM = np.random.default_rng(0)
TRUE = np.arange(300) % 3
LOGITS = RANDOM.normal(size=(300, 3)) + 2 * np.eye(3)[TRUE]
SHARES, CHOSEN = softmax(LOGITS, axis=1), LOGITS.argmax(axis=1)
SHAPES = {
    "a list": {"probabilities": SHARES.tolist()},
    "a list of logits": {"logits": LOGITS.tolist()},
    "columns of logits": {f"logit_{k}": LOGITS[:, k] for k in range(3)},
    "a record": {"probs": [dict(zip(CLASSES.tolist(), row, strict=True)) for row in SHARES]},
    "a spark vector": {"probability": [{"type": 1, "values": row} for row in SHARES.tolist()]},
    "a label with its confidence": {"predicted": CLASSES[CHOSEN], "confidence": SHARES.max(axis=1)},
    "numbered labels": {"prediction": [f"LABEL_{k}" for k in CHOSEN]},
    "a list and its label": {"probabilities": SHARES.tolist(), "predicted": CLASSES[CHOSEN]},
    "logits and their number": {"logits": LOGITS.tolist(), "prediction": CHOSEN},
    "columns and their label": {f"p_{x}": SHARES[:, k] for k, x in enumerate(CLASSES)}
    | {"predicted": CLASSES[CHOSEN]},
}


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def accuracy(pick):
    loaded = load_config(Path("t.yaml"))
    assert len(loaded.config.models) == 1
    return pick(pipeline.run(loaded, pipeline.Options(jobs=1)).document.estimates, "accuracy").value


@pytest.mark.parametrize("columns", SHAPES.values(), ids=SHAPES)
def test_each_shape_gives_the_models_own_accuracy(cli, pick, columns):
    pl.DataFrame({"label": CLASSES[TRUE], **columns}).write_parquet("t.parquet")
    assert cli("init", "t.parquet").code == 0
    assert accuracy(pick) == pytest.approx(np.mean(CHOSEN == TRUE))


@pytest.mark.parametrize("last", ["unsure", CLASSES[CHOSEN[-1] - 1]])
def test_labels_that_differ_from_the_scores_in_one_row_are_a_model(cli, last):
    columns = {"probabilities": SHARES.tolist(), "predicted": [*CLASSES[CHOSEN[:-1]], last]}
    pl.DataFrame({"label": CLASSES[TRUE], **columns}).write_parquet("t.parquet")
    assert cli("init", "t.parquet").code == 0
    assert list(load_config(Path("t.yaml")).config.models) == ["probabilities", "predicted"]


def test_an_order_that_the_rows_contradict_is_asked_for(cli, pick):
    pl.DataFrame({"label": CLASSES[TRUE], "probs": SHARES[:, ::-1].tolist()}).write_ndjson(
        "t.jsonl"
    )
    assert "--classes" in cli("init", "t.jsonl").err
    assert cli("init", "t.jsonl", "--classes", "fox,dog,cat").code == 0
    assert accuracy(pick) == pytest.approx(np.mean(CHOSEN == TRUE))


def test_a_score_that_is_a_confidence_is_not_taken_for_a_probability(cli, pick, scored):
    rows = scored(300, d=2.5)
    guess, sure = (rows["s"] > 0.5).astype(int), np.maximum(rows["s"], 1 - rows["s"])
    pl.DataFrame({"label": rows["y"], "pred": guess, "score": sure}).write_csv("t.csv")
    cli("init", "t.csv")
    (model,) = load_config(Path("t.yaml")).config.models.values()
    assert (model.predictions, model.confidence) == ("pred", "score")
    assert accuracy(pick) == pytest.approx(np.mean(guess == rows["y"]))


@pytest.mark.parametrize(
    ("columns", "target", "task", "model"),
    [
        (["text", "topic"], "topic", "multiclass", "logistic"),
        (["topic", "llm_answer", "llm_confidence"], "topic", "multiclass", "llm_answer"),
        (["tags", "p_angry", "p_repeat", "p_legal", "p_vip"], "tags", "multilabel", "p"),
        (["text", "a", "b"], "a,b", "multilabel", "logistic"),
    ],
)
def test_prose_answers_and_tags(cli, columns, target, task, model):
    tickets = pl.read_csv(Path(__file__).parents[2] / "configs/data/simulated_tickets.csv").head(
        300
    )
    tickets = tickets.with_columns(a=pl.col("topic") == "login", b=pl.col("topic") == "refund")
    tickets[columns].write_csv("rows.csv")
    assert cli("init", "rows.csv", "--target", target).code == 0
    config = load_config(Path("rows.yaml"))
    document = pipeline.run(config, pipeline.Options(jobs=1)).document
    assert (document.dataset.task, document.candidates[0].model) == (task, model)
    assert not {"no-better-than-baseline", "undeclared-text"} & {f.code for f in document.findings}
