"""`init` on logs of predictions: several files, well-known layouts, and what it has to ask."""

import io
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import skops.io
from sklearn.linear_model import LogisticRegression

from evalpipe import pipeline
from evalpipe.config.loading import load_config

ITEMS = 120
CLASSES = np.array(["cat", "dog", "fox"])
TRUE = np.arange(ITEMS) % 3
GOLD = pl.DataFrame({"item": [f"q{n}" for n in range(ITEMS)], "label": CLASSES[TRUE]})


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    GOLD.with_columns(sex=pl.Series(["f", "m"] * (ITEMS // 2))).write_csv("items.csv")


def answers(wrong):
    return CLASSES[(TRUE + (np.arange(ITEMS) < wrong)) % 3]


def write(path, lines):
    Path(path).write_text("\n".join(map(json.dumps, lines)))


def run(path="c.yaml"):
    return pipeline.run(load_config(Path(path)), pipeline.Options(jobs=1)).document


def mistakes(document):
    found = (e for e in document.estimates if e.metric == "accuracy" and not e.slice)
    return {e.model: round((1 - e.value) * e.n) for e in found}


def uncommented(path="c.yaml"):
    text = re.sub(r"(?m)^# (diagnose:|fairness:|gates:|  - )", r"\1", Path(path).read_text())
    Path(path).write_text(text)
    return run(path)


@pytest.mark.parametrize("column", ["output", "label", "whatever"])
def test_two_logs_and_their_labels_in_any_order(cli, column):
    for name, wrong, price in [("old", 30, 2), ("new", 6, 1)]:
        cost = (pl.int_range(ITEMS) + 1) * price / 1000
        log = GOLD.select(custom_id="item", usage=pl.struct(cost=cost), ms=pl.int_range(ITEMS))
        log = log.with_columns(pl.Series(column, answers(wrong)))
        pl.concat([log, log]).reverse().write_ndjson(f"{name}.jsonl")
    result = cli(
        "init",
        "new.jsonl",
        "items.csv",
        "old.jsonl",
        "-o",
        "a/c.yaml",
        *(["--labels", "items.csv"] if column == "label" else []),
    )
    assert "Models: old, new" in result.out
    document = uncommented("a/c.yaml")
    assert mistakes(document) == {"old": 30, "new": 6}
    assert document.dataset.measures == ["cost", "latency"]
    assert [x.status for x in document.gates if x.versus] == ["pass", "pass"]
    assert document.config["fairness"] and document.config["diagnose"]


def test_logs_that_repeat_the_labels_need_no_other_file(cli):
    for name, wrong in [("a", 12), ("b", 3)]:
        GOLD.with_columns(response=answers(wrong)).write_ndjson(f"{name}.jsonl")
    cli("init", "a.jsonl", "b.jsonl", "-o", "c.yaml")
    assert mistakes(run()) == {"a": 12, "b": 3}


def test_a_copy_of_the_labels_never_passes_for_the_answers(cli):
    GOLD.with_columns(said=pl.lit("I cannot tell"), n=1).write_ndjson("log.jsonl")
    result = cli("init", "items.csv", "log.jsonl", "--labels", "items.csv")
    assert (result.code, "--predictions" in result.err) == (2, True)


def test_an_openai_batch(cli):
    def line(item, text):
        body = {"choices": [{"message": {"content": text}}], "usage": {"total_tokens": 9}}
        response = {"status_code": 200, "body": body}
        return {"id": f"batch_{item}", "custom_id": item, "response": response, "error": None}

    lines = list(map(line, GOLD["item"], answers(9).tolist()))
    lines[-1] |= {"response": None, "error": {"code": "batch_expired"}}
    write("batch.jsonl", lines)
    cli("init", "items.csv", "batch.jsonl", "-o", "c.yaml")
    document = run()
    assert (mistakes(document), document.dataset.measures) == ({"batch": 9}, ["tokens"])


@pytest.mark.parametrize("is_choice", [False, True])
def test_harness_samples(cli, is_choice):
    def line(doc, wrong):
        chosen = (doc + (doc < wrong)) % 3
        choice = [["-0.1" if k == chosen else "-3", "False"] for k in range(3)]
        shared = {"doc_id": doc, "doc": {"question": "Why?"}, "target": str(doc % 3)}
        return shared | {"filtered_resps": choice if is_choice else [str(chosen)], "acc": 1.0}

    for name, wrong in [("small", 15), ("large", 5)]:
        write(f"{name}.jsonl", [line(doc, wrong) for doc in range(ITEMS)])
    cli("init", "small.jsonl", "-o", "one.yaml")
    cli("init", "small.jsonl", "large.jsonl", "-o", "c.yaml")
    assert mistakes(run("one.yaml")) == {"model": 15}
    assert mistakes(run()) == {"small": 15, "large": 5}


def test_columns_of_answers_under_any_name(cli):
    GOLD.with_columns(mini=answers(8), maxi=answers(2), maxi_cost=0.5).write_csv("t.csv")
    cli("init", "t.csv", "-o", "c.yaml")
    document = run()
    assert mistakes(document) == {"mini": 8, "maxi": 2}
    assert document.config["models"]["maxi"]["measures"] == {"cost": "maxi_cost"}


def test_versions_in_one_log_are_not_pooled(cli):
    parts = [
        GOLD.with_columns(model=pl.lit(x), output=answers(n)) for x, n in [("a'1", 7), ("b", 4)]
    ]
    pl.concat(parts).write_ndjson("log.jsonl")
    cli("init", "log.jsonl", "-o", "c.yaml")
    assert mistakes(run()) == {"a'1": 7, "b": 4}


def test_it_says_when_it_trains_and_asks_where_that_is_doubtful(cli):
    table = GOLD.select("label", x=pl.int_range(ITEMS) % 7, z=pl.int_range(ITEMS) % 2)
    table.write_csv("t.csv")
    assert "two models are trained" in cli("init", "t.csv", "-o", "c.yaml").out
    assert uncommented().importance
    table.with_columns(completion=pl.format("It is number {}", "x")).write_csv("u.csv")
    result = cli("init", "u.csv")
    assert (result.code, "--predictions" in result.err, "--train" in result.err) == (2, True, True)
    assert "trained" in cli("init", "u.csv", "--train").out


def test_a_saved_model_beside_its_table(cli):
    table = GOLD.select("label", x=pl.Series(TRUE * 5.0))
    table.write_csv("t.csv")
    skops.io.dump(LogisticRegression().fit(table[["x"]].to_pandas(), table["label"]), "m.skops")
    cli("init", "t.csv", "m.skops", "-o", "c.yaml")
    assert mistakes(run()) == {"m": 0}


@pytest.fixture
def unclear():
    spam = np.where(TRUE == 0, "spam", "ham")
    pl.DataFrame({"ref": GOLD["item"], "kind": spam, "site": TRUE}).write_csv("gold.csv")
    pl.DataFrame({"mail": GOLD["item"], "output": ["ham"] * ITEMS}).write_ndjson("log.jsonl")
    return "init", "gold.csv", "log.jsonl", "-o", "c.yaml"


def test_one_error_lists_every_flag(cli, unclear):
    result = cli(*unclear)
    flags = re.findall(r"(?m)^\W*--(\w+):", result.err)
    assert (result.code, flags) == (2, ["target", "positive", "id", "key"])
    given = "--target kind --positive spam --id ref --key mail"
    assert cli(*unclear, *given.split()).code == 0
    assert mistakes(run()) == {"log": 40}


def test_at_a_terminal_it_asks_until_it_has_an_answer(cli, unclear, monkeypatch):
    typed = io.StringIO("knid\nkind\nspam\nref\nmail\n")
    typed.isatty = lambda: True
    monkeypatch.setattr("sys.stdin", typed)
    result = cli(*unclear)
    assert (result.code, "no column 'knid'" in result.out) == (0, True)
    assert mistakes(run()) == {"log": 40}


@pytest.mark.parametrize(("cutoff", "models"), [(0.5, ["v1"]), (0.3, ["v1", "v1_pred"])])
def test_labels_beside_scores_are_a_model_only_if_they_have_another_cutoff(cli, cutoff, models):
    items = GOLD.with_columns(label=np.arange(ITEMS) % 2)
    items.write_csv("items.csv")
    prob = np.arange(ITEMS) % 11 / 10
    items.select("item", prob=prob, pred=(prob > cutoff).astype(int)).write_csv("v1.csv")
    assert cli("init", "items.csv", "v1.csv", "--out", "c.yaml").code == 0
    assert list(load_config(Path("c.yaml")).config.models) == models


def test_predict_proba_saved_by_pandas_under_another_id(cli):
    GOLD.rename({"item": "customerID"}).write_csv("items.csv")
    shares = (answers(9)[:, None] == CLASSES) * 0.7 + 0.1
    pd.DataFrame(shares, pd.Index(GOLD["item"], name="customer_id"))[::-1].to_csv("v1.csv")
    assert cli("init", "items.csv", "v1.csv", "-o", "c.yaml").code == 0
    assert mistakes(run()) == {"v1": 9}
