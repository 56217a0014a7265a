"""`init` writes the right config for each shape of model output, or asks."""

import json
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
    "classes in brackets": {f"P({x})": SHARES[:, k] for k, x in enumerate(CLASSES)},
    "classes first": {f"{x}_probability": SHARES[:, k] for k, x in enumerate(CLASSES)},
    "classes in the middle": {f"v1_{x}_logit": LOGITS[:, k] for k, x in enumerate(CLASSES)},
    "bare numbers": {str(k): SHARES[:, k] for k in range(3)},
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


@pytest.mark.parametrize("names", [["fox_v", "cat_v", "dog_v"], ["s_fox", "s_cat", "s_dog"]])
def test_named_columns_of_each_class_are_one_model(cli, pick, names):
    columns = dict(zip(names, SHARES.T[[2, 0, 1]], strict=True))
    pl.DataFrame({"label": CLASSES[TRUE], **columns}).write_csv("t.csv")
    assert "one column for each" in cli("init", "t.csv", "--predictions", names[0]).err
    told = "--predictions", ",".join(names), "--classes", "fox,cat,dog"
    assert cli("init", "t.csv", *told).code == 0
    assert accuracy(pick) == pytest.approx(np.mean(CHOSEN == TRUE))


def test_numbered_columns_are_positions_where_the_classes_count_from_one(cli, pick):
    columns = {f"p_{k}": SHARES[:, k] for k in range(3)}
    pl.DataFrame({"label": TRUE + 1, **columns}).write_csv("t.csv")
    cli("init", "t.csv")
    assert accuracy(pick) == pytest.approx(np.mean(CHOSEN == TRUE))


@pytest.mark.parametrize("told", [[], ["--predictions", "model_0_score,model_1_score"]])
def test_numbered_models_are_not_taken_for_two_classes(cli, told):
    columns = {f"model_{k}_score": SHARES[:, k] for k in range(2)}
    pl.DataFrame({"label": TRUE % 2, **columns}).write_csv("t.csv")
    cli("init", "t.csv", *told)
    assert [x.scores for x in load_config(Path("t.yaml")).config.models.values()] == list(columns)


@pytest.mark.parametrize(
    ("written", "file"),
    [(str, "t.csv"), (json.dumps, "t.csv"), (", ".join, "t.csv"), (list, "t.parquet")],
)
def test_predicted_tags_are_judged_and_not_trained_on(cli, pick, written, file):
    true, said = LOGITS > 1, LOGITS[:, ::-1] > 0.5
    marks = {"true_tags": true, "predicted_tags": said}
    table = pl.DataFrame({k: [written(CLASSES[x].tolist()) for x in v] for k, v in marks.items()})
    table = table.with_row_index("id")
    table.write_csv(file) if file == "t.csv" else table.write_parquet(file)
    assert "Nothing is trained" in cli("init", file).out
    document = pipeline.run(load_config(Path("t.yaml")), pipeline.Options(jobs=1)).document
    assert pick(document.estimates, "hamming_loss").value == pytest.approx(np.mean(true != said))


def test_a_column_of_marks_and_of_scores_for_each_tag(cli):
    tags = ["sad-song", "calm"]
    marks = {tag: (LOGITS[:, k] > 1).astype(int) for k, tag in enumerate(tags)}
    pl.DataFrame(marks | {"sad_song_prob": SHARES[:, 0], "calm_prob": SHARES[:, 1]}).write_csv(
        "t.csv"
    )
    cli("init", "t.csv", "--target", ",".join(tags))
    (model,) = load_config(Path("t.yaml")).config.models.values()
    assert model.scores == {"sad-song": "sad_song_prob", "calm": "calm_prob"}


@pytest.mark.parametrize(
    ("score", "higher"),
    [
        (600 - 40 * LOGITS[:, 0], "negative"),
        (600 + 40 * LOGITS[:, 0], "positive"),
        (600.0 + np.arange(300), "positive"),
        (1 - SHARES[:, 0], "positive"),
        (-LOGITS[:, 0], "positive"),
    ],
    ids=["safe points", "risk points", "chance", "inverted probability", "inverted margin"],
)
def test_only_points_are_turned_round(cli, score, higher):
    pl.DataFrame({"label": TRUE == 0, "score": score}).write_csv("t.csv")
    assert ("higher: negative" in cli("init", "t.csv").out) == (higher == "negative")
    assert load_config(Path("t.yaml")).config.models["score"].higher == higher
