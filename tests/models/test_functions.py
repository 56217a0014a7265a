"""A callable's answers are those of its author's own call, read as a file's would be."""

import json
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import evalpipe
from evalpipe.errors import InputError
from evalpipe.store.cache import FitCache
from tests.models.tables import called, numbers, run
from tests.models.test_the_law import awkward

ROWS = numbers(250).to_pandas()
DATASET = {"target": "y", "positive": "yes", "features": ["a", "b"]}


def risk(frame):
    return 1 / (1 + np.exp(-frame["a"]))


def guess(frame):
    return np.where(frame["a"] > 0.5, "yes", "no")


def figures(model, function=None, rows=ROWS, dataset=DATASET, **settings):
    config = {"dataset": dataset, "models": {"m": model}, "intervals": {"replicates": 100}}
    results = evalpipe.run(config | settings, rows, fitted=function and {"m": function})
    return results.estimates.select("metric", "class", "threshold", "value", "low", "high")


def test_it_gets_the_frame_that_pandas_reads_in_batches(tmp_path):
    awkward().to_csv(tmp_path / "rows.csv", index=False)
    batches = []

    def remember(frame):
        batches.append(frame)
        return frame["amount"]

    done = called(remember, {"path": str(tmp_path / "rows.csv")})
    read = pd.read_csv(tmp_path / "rows.csv")
    assert list(map(len, batches)) == [100, 100, 40]
    pd.testing.assert_frame_equal(pd.concat(batches, ignore_index=True), read.drop(columns="y"))
    assert done.output().tolist() == read["amount"].tolist()


def test_nested_json_arrives_as_pandas_reads_it(tmp_path):
    path, got = tmp_path / "rows.jsonl", []
    rows = [{"y": n % 2, "turns": [{"say": f"t{n}"}], "body": {"text": f"x{n}"}} for n in range(20)]
    path.write_text("\n".join(map(json.dumps, rows)))

    def remember(batch):
        got.append(batch)
        return [0.5] * len(batch)

    called(remember, {"path": str(path)})
    called(remember, {"path": str(path), "features": ["turns"]}, input="body.text")
    pd.testing.assert_frame_equal(got[0], pd.read_json(path, lines=True).drop(columns="y"))
    assert got[1] == [row["body"]["text"] for row in rows]
    with pytest.raises(InputError, match="handed the answer"):
        called(remember, {"path": str(path)}, input="y")


SCORES = {
    "series": ({}, risk),
    "sorted series": ({}, lambda f: risk(f).sort_values()),
    "generator": ({}, lambda f: (each for each in risk(f))),
    "column": ({}, lambda f: risk(f).to_numpy()[:, None]),
    "frame": ({}, lambda f: pd.DataFrame({"yes": risk(f), "no": 1 - risk(f)})),
    "the other class": ({}, lambda f: {"no": 1 - risk(f)}),
    "matrix": ({"classes": ["yes", "no"]}, lambda f: np.c_[risk(f), 1 - risk(f)]),
    "logits": ({"logits": True}, lambda f: f["a"]),
    "all of a pipeline's scores": (
        {"classes": {"LABEL_0": "no", "LABEL_1": "yes"}},
        lambda f: [
            sorted(
                [{"label": "LABEL_0", "score": 1 - p}, {"label": "LABEL_1", "score": p}],
                key=lambda each: -each["score"],
            )
            for p in risk(f)
        ],
    ),
}


@pytest.mark.parametrize("form", SCORES)
def test_every_form_of_scores(tmp_path, form):
    keys, function = SCORES[form]
    ROWS.to_parquet(tmp_path / "rows.parquet")
    done = called(function, {"path": str(tmp_path / "rows.parquet"), **DATASET}, **keys)
    assert done.candidate.output == "probability"
    np.testing.assert_allclose(done.output(), risk(ROWS), atol=1e-12)


def test_labels_abstentions_and_confidence_count_as_in_a_file():
    said = np.select([ROWS["b"] > 1.5, ROWS["b"] < -1.2], ["pass", "banana"], guess(ROWS))
    rows = ROWS.assign(said=said, sure=risk(ROWS))
    settings = {"rows": rows, "thresholds": {"sure": {"confidence": 0.6}}}
    settings["dataset"] = {"target": "y", "positive": "yes", "classes": ["no", "yes"]}
    in_file = figures({"predictions": "said", "confidence": "sure", "abstain": "pass"}, **settings)

    def top_label(frame):
        return [{"label": each.said, "score": each.sure} for each in frame.itertuples()]

    assert figures({"abstain": "pass"}, top_label, **settings).equals(in_file)


def test_a_missing_label_is_wrong_and_is_reported():
    results = evalpipe.run(
        {"dataset": DATASET}, ROWS, fitted={"m": lambda f: pd.Series(guess(f)).mask(f["b"] > 1)}
    )
    right = (guess(ROWS) == ROWS["y"]) & (ROWS["b"] <= 1)
    assert results.value("accuracy") == pytest.approx(right.mean())
    assert "unknown-labels" in results.findings["code"]


def test_tags_as_lists_and_as_scores():
    truth = [["x"] if y == "yes" else ["x", "z"] if b > 0 else [] for _, b, y in ROWS.to_numpy()]
    said = [
        [tag for tag, value in zip("xz", row, strict=True) if value > 0]
        for row in ROWS[["a", "b"]].to_numpy()
    ]
    rows = ROWS.assign(y=truth, said=said, x=risk(ROWS), z=1 - risk(ROWS) / 2)
    same = {"rows": rows, "dataset": {"target": "y", "tags": True}}
    assert figures({}, lambda f: f["said"], **same).equals(figures({"predictions": "said"}, **same))
    in_file = figures({"scores": {"x": "x", "z": "z"}}, **same)
    assert figures({}, lambda f: f[["z", "x"]], **same).equals(in_file)


def test_a_classifiers_own_method_names_its_classes(tmp_path):
    model = LogisticRegression().fit(ROWS[["a", "b"]], ROWS["y"])
    done = run(tmp_path, numbers(250), {"fitted": "a.b"}, given=model.predict_proba)
    np.testing.assert_allclose(done.output(), model.predict_proba(ROWS[["a", "b"]])[:, 1])


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda f: risk(f)[1:], "each of 100 rows, and gave 99"),
        (lambda f: None, "gave NoneType"),
        (lambda f: np.c_[risk(f), 1 - risk(f)], r"classes: \[no, yes\]"),
        (lambda f: risk(f).mask(f["a"] > 2), "no score for"),
        (lambda f: risk(f).mask(f["a"] > 2, -1), "the other scores are probabilities"),
        (lambda f: ["maybe"] * len(f), "nor is any other answer"),
        (
            lambda f: {"good": risk(f), "bad": 1 - risk(f)},
            "'good', which is none of the data's classes",
        ),
    ],
)
def test_what_is_no_output_is_refused(tmp_path, function, message):
    with pytest.raises(InputError, match=message):
        run(tmp_path, numbers(250), {"fitted": "a.b"}, given=function)


def test_an_error_names_the_batch_and_holds_the_answers_so_far():
    def fails_late(frame):
        if len(frame) < 100:
            raise TimeoutError("the service is busy")
        return guess(frame)

    with pytest.raises(InputError, match=r"Batch 3 of 3 \(rows 201 to 250\).*busy") as caught:
        evalpipe.run({"dataset": DATASET}, ROWS, fitted={"m": fails_late})
    assert caught.value.answers == guess(ROWS)[:200].tolist()


def test_a_row_is_asked_about_once_whatever_else_the_run_does():
    asked = []

    def by_text(texts):
        asked.extend(texts)
        return [min(len(text) / 30, 1) for text in texts]

    texts = ["word " * int(3 + a) + "." for a in ROWS["a"]]
    config = {
        "dataset": DATASET | {"features": ["a", "b", "text"]},
        "models": {
            "m": {"input": "text"},
            "tree": {"estimator": "sklearn.tree.DecisionTreeClassifier"},
        },
        "split": {"method": "kfold", "folds": 2, "repeats": 2},
        "diagnose": ["importance"],
    }
    evalpipe.run(config, ROWS.assign(text=texts), fitted={"m": by_text})
    assert asked == texts


def test_importance_finds_the_one_feature_that_it_reads():
    config = {"dataset": DATASET, "diagnose": ["importance"]}
    for function in (risk, lambda f: [{"label": x, "score": 0.9} for x in guess(f)]):
        found = evalpipe.run(config, ROWS, fitted={"m": function}).importance
        losses = dict(zip(found["features"].list.first(), found["value"], strict=True))
        assert losses["a"] > 0.05 and losses["b"] == 0


SCORING = """
import os
from pathlib import Path

import helper

HERE = Path(__file__).parent
WEIGHTS = "weights.bin"  # as if a library in C opened it


def predict(frame):
    if len(frame) < 100 and os.getenv("SERVICE" + "_IS_DOWN"):
        raise ConnectionError("secret reply")
    with open(HERE / "calls.log", "a") as log:
        log.write("x" * len(frame))
    cutoff = float((HERE / ("prompt" + ".txt")).read_text()) + float(os.getenv("SHIFT", 0))
    return helper.words(frame["a"] > cutoff)
"""


@pytest.fixture
def project(tmp_path):
    (tmp_path / "scoring.py").write_text(SCORING)
    (tmp_path / "helper.py").write_text("words = lambda x: x.map({True: 'yes', False: 'no'})")
    (tmp_path / "prompt.txt").write_text("0.5")
    (tmp_path / "weights.bin").write_text("1")
    ROWS.to_csv(tmp_path / "rows.csv", index=False)
    config = {
        "dataset": {"path": "rows.csv", **DATASET},
        "models": {"m": {"function": "scoring:predict"}},
    }
    (tmp_path / "job.yaml").write_text(json.dumps(config))
    return tmp_path


def rows_asked(project, cache=True):
    """Run the project's function, and count the rows that it was given."""
    from evalpipe import pipeline
    from evalpipe.config.loading import load_config

    log = project / "calls.log"
    before = len(log.read_text()) if log.exists() else 0
    options = pipeline.Options(cache=FitCache(project / ".cache") if cache else None)
    pipeline.run_up_to("predictions", load_config(project / "job.yaml"), options)
    return len(log.read_text()) - before


@pytest.mark.parametrize("changed", ["scoring.py", "helper.py", "prompt.txt", "weights.bin"])
def test_answers_are_cached_until_a_file_behind_them_changes(project, changed):
    assert [rows_asked(project), rows_asked(project)] == [250, 0]
    (project / changed).write_text((project / changed).read_text() + "\n")
    assert [rows_asked(project), rows_asked(project)] == [250, 0]


def test_new_rows_a_variable_and_a_night_each_ask_again(project, monkeypatch):
    rows_asked(project)
    pd.concat([ROWS[:7].assign(a=0.25), ROWS]).to_csv(project / "rows.csv", index=False)
    assert [rows_asked(project), rows_asked(project, cache=False)] == [7, 257]
    monkeypatch.setenv("SHIFT", "1")
    assert rows_asked(project) == 257
    tomorrow = time.time() + 13 * 3600
    monkeypatch.setattr(time, "time", lambda: tomorrow)
    assert rows_asked(project) == 257


def test_the_command_line_goes_on_after_an_error_and_a_gate_costs_no_call(
    project, monkeypatch, capsys
):
    from evalpipe.cli import main

    def command(*more):
        with pytest.raises(SystemExit) as stop:
            main(["run", str(project / "job.yaml"), "--out", str(project / "out"), *more])
        return stop.value.code or 0, len((project / "calls.log").read_text())

    monkeypatch.setattr("evalpipe.publish.render", lambda document, *_, **__: document.run.id)
    monkeypatch.setenv("SERVICE_IS_DOWN", "1")
    assert command() == (2, 200)
    assert "Batch 3 of 3" in capsys.readouterr().err
    assert not any("secret" in page.read_text() for page in project.glob("out/*.html"))
    monkeypatch.delenv("SERVICE_IS_DOWN")
    assert command() == (0, 250)
    assert command("--set", "gates=[{metric: accuracy, min: 0.99}]") == (3, 250)
    results = evalpipe.load(project / "out/job.json")
    assert results.value("accuracy") == pytest.approx((guess(ROWS) == ROWS["y"]).mean())
    assert "--no-cache" in (project / "out/job.json").read_text()
    assert "cached answers of" in capsys.readouterr().out


def test_two_folders_each_keep_their_own_modules(tmp_path):
    accuracies = []
    for word in ("yes", "no"):
        (folder := tmp_path / word).mkdir()
        (folder / "helper.py").write_text(f"WORD = {word!r}")
        (folder / "scoring.py").write_text("import helper\nsay = lambda f: [helper.WORD] * len(f)")
        config = {"dataset": DATASET, "models": {"m": {"function": "scoring:say"}}}
        (folder / "job.yaml").write_text(json.dumps(config))
        accuracies.append(evalpipe.run(folder / "job.yaml", ROWS).value("accuracy"))
    assert accuracies == pytest.approx([0.3, 0.7])


@pytest.mark.parametrize(
    ("function", "message"),
    [
        ("statistics:mean", "part of Python"),
        ("numpy:sum", "installed package"),
        ("own:math.fsum", "not a function of your own"),
        ("own:mean", "not a function of your own"),
        ("own:predikt", "Did you mean 'predict'"),
        ("absent:predict", "Put absent.py beside the config"),
        ("own.predict", "Write module:name"),
    ],
)
def test_only_the_users_own_code_is_called(tmp_path, monkeypatch, function, message):
    monkeypatch.chdir(tmp_path)
    Path("own.py").write_text("import math\nfrom statistics import mean\npredict = lambda f: f.a")
    with pytest.raises(InputError, match=message):
        run(tmp_path, numbers(), {"function": function})


def test_a_classifier_refuses_the_keys_that_it_would_not_heed(tmp_path):
    model = LogisticRegression().fit(ROWS[["a", "b"]], ROWS["y"])
    with pytest.raises(InputError, match="This is for a callable"):
        run(tmp_path, numbers(), {"fitted": "a.b", "higher": "negative"}, given=model)
