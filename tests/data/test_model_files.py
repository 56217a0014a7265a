"""Models whose outputs are in files of their own."""

import json

import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn import metrics

from evalpipe import pipeline
from evalpipe.config.loading import load_config
from evalpipe.errors import InputError
from evalpipe.measure.reduce import source
from evalpipe.report.formats.markdown import render_markdown
from evalpipe.report.view import View
from evalpipe.report.wording.mistakes import errors_sentence
from evalpipe.store.predictions import as_table

CLASSES = ["billing", "refund", "other"]
GOLD = [{"item": f"t{i}", "label": CLASSES[i % 3], "team": "ab"[i % 2]} for i in range(60)]
OWN = {"predictions": "label"}


def answers(wrong=(), items=range(60), runs=1):
    """A log that is right but for the `wrong` items. Its column has the target's name."""
    return [
        {"item": f"t{i}", "label": CLASSES[(i + (i in wrong)) % 3]}
        for _ in range(runs)
        for i in items
    ]


@pytest.fixture
def run(tmp_path):
    """Each model is its lines, or a pair of its lines and its keys."""

    def write(name, lines):
        (path := tmp_path / f"{name}.jsonl").write_text("\n".join(map(json.dumps, lines)))
        return str(path)

    def finished(logs, gold=GOLD, dataset=None, options=None, models=None, **config):
        pairs = {name: x if isinstance(x, tuple) else (x, OWN) for name, x in logs.items()}
        own = {name: {"path": write(name, lines), **keys} for name, (lines, keys) in pairs.items()}
        keys = {"path": write("gold", gold), "target": "label", "id": "item", **(dataset or {})}
        config |= {
            "dataset": keys,
            "models": own | (models or {}),
            "intervals": {"replicates": 200},
        }
        settings = pipeline.Options(jobs=1, identify=True, **(options or {}))
        return pipeline.run(load_config(config), settings)

    return finished


def overall(document):
    (swap,) = [each for each in document.swaps if each.slice is None]
    return pytest.approx((swap.fixed, swap.broken))


def test_files_in_any_order_and_format_give_the_figures_of_one_table(run, assess, scored, tmp_path):
    data = pl.DataFrame(scored(200)).with_row_index("item").with_columns(t=pl.col("s") ** 2 / 2)
    shuffled = data.sample(fraction=1, shuffle=True, seed=1)
    shuffled.select(key="item", s="t").write_csv(tmp_path / "b.csv", separator=";")
    shuffled.reverse().select("item", "s").write_parquet(tmp_path / "a.parquet")
    files = {
        "a": {"path": str(tmp_path / "a.parquet"), "scores": "s"},
        "b": {"path": str(tmp_path / "b.csv"), "scores": "s", "key": "key"},
    }
    apart = run({}, data.select("item", label="y").to_dicts(), models=files).document
    models = {"a": {"scores": "s"}, "b": {"scores": "t"}}
    table, named = data.rename({"y": "label"}), {"target": "label"}
    together = assess(table, dataset=named, models=models, intervals={"replicates": 200})
    assert apart.estimates == together.estimates
    assert apart.comparisons == together.comparisons


def test_a_model_that_is_wrong_on_every_row_fails(run, pick):
    """Its answers have the target's name, and neither column is taken for the other."""
    document = run({"m": answers(range(60))}, gates=[{"metric": "accuracy", "min": 0.1}]).document
    assert (pick(document.estimates, "accuracy").value, document.verdict) == (0, "fail")


def test_a_column_is_never_taken_from_the_dataset_instead(run):
    with pytest.raises(InputError, match=r"no column 'label' in m\.jsonl"):
        run({"m": [{"item": "t1", "output": "refund"}]})


def test_missing_items_are_counted_for_each_model_and_cannot_buy_a_pass(run):
    logs = {"old": answers(items=range(2, 60)), "new": answers(items=[*range(20, 60), 77, 78])}
    document = run(logs, gates=[{"metric": "accuracy", "model": "new", "min": 0.8}]).document
    files = [each.own_file for each in document.candidates]
    assert [(each.missing, each.unmatched) for each in files] == [(2, 0), (20, 2)]
    assert (document.dataset.rows, document.verdict) == (40, "inconclusive")
    (found,) = [each for each in document.findings if each.code == "unmatched-keys"]
    assert (found.model, found.severity) == ("new", "warning")
    assert "new.jsonl: 20 items with no answer, 2 keys with no match" in render_markdown([document])


def test_errors_averaged_over_runs_are_percentages_even_if_their_count_is_whole(run):
    document = run({"m": answers(range(6), runs=2)}).document
    assert errors_sentence(View(document)).startswith(
        "On average over the runs, 10.0% of the 60 cases were misclassified"
    )


def test_a_missing_item_can_be_an_abstention(run, pick):
    log = answers(items=range(45), runs=2), OWN | {"abstain": "other"}
    document = run({"m": log}).document
    assert pick(document.estimates, "answer_rate").value == pytest.approx(0.75)
    assert document.candidates[0].own_file.missing == 15


@pytest.mark.parametrize(
    ("log", "gold", "message"),
    [
        (answers(items=range(100, 110)), GOLD, "They begin with 't100' and with 't0'"),
        (answers(runs=2), GOLD * 2, "An id repeats both in gold.jsonl and in m.jsonl"),
        ([{"custom_id": "t1", "label": "other"}], GOLD, "try key: custom_id"),
        (([*answers(), {"item": "x", "p": "high"}], {"scores": "p"}), GOLD, "m.jsonl, line 61"),
    ],
)
def test_a_file_that_cannot_be_matched_is_refused(run, log, gold, message):
    with pytest.raises(InputError, match=message) as raised:
        run({"m": log}, gold)
    assert raised.value.problems[0].at[:2] == ("models", "m")


def test_a_glob_that_takes_in_the_labels_is_refused(run, tmp_path):
    with pytest.raises(InputError, match="takes in the file of labels"):
        run({"m": (answers(range(60)), OWN | {"path": str(tmp_path / "*.jsonl")})})


@pytest.mark.parametrize(
    ("answered", "failed", "severity", "verdict"),
    [(2, 0, None, "pass"), (1, 3, "warning", "pass"), (2, 3, "critical", "inconclusive")],
)
def test_a_model_whose_runs_mostly_fail_cannot_pass(run, answered, failed, severity, verdict):
    """With one answer to each item, the failures were only attempts at it."""
    log = answers(runs=answered) + [each | {"label": None} for each in answers(runs=failed)]
    document = run({"m": log}, gates=[{"metric": "accuracy", "min": 0.8}]).document
    found = {each.code: each.severity for each in document.findings}
    assert (found.get("failed-runs"), document.verdict) == (severity, verdict)


@pytest.mark.parametrize(
    ("gate", "keys", "verdict"),
    [
        ({"metric": "accuracy", "min": 0.8}, {}, "inconclusive"),
        ({"metric": "accuracy", "min": 0.4}, {}, "pass"),
        ({"metric": "mcc", "min": 0.4}, {}, "inconclusive"),
        ({"metric": "accuracy", "min": 0.8}, {"dataset": {"dropped": "ignore"}}, "pass"),
        (
            {"metric": "accuracy", "min": 0.8},
            {"waivers": [{"finding": "failed-runs", "reason": "An outage."}]},
            "pass",
        ),
    ],
)
def test_a_pass_must_hold_were_the_failed_runs_wrong(run, gate, keys, verdict):
    """Two runs in three are right and the third fails, so accuracy may be as low as 2/3."""
    log = answers(runs=2) + [each | {"label": None} for each in answers()]
    assert run({"m": log}, gates=[gate], **keys).document.verdict == verdict


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("skipped", "dataset", "is_decided"),
    [(20, {}, False), (1, {}, True), (20, {"dropped": "ignore"}, True)],
)
def test_a_model_that_skips_items_is_not_chosen_for_it(run, order, skipped, dataset, is_decided):
    """With 20 skipped, it is right on 40 items of 60, and the other on 45."""
    logs = [("whole", answers(range(45, 60))), ("choosy", answers(items=range(skipped, 60)))]
    advice = run(dict(logs[::order]), dataset=dataset, primary="accuracy").document.recommendation
    assert advice.model == ("choosy" if is_decided else None)
    assert ("missing predictions could reverse it" in advice.reason) != is_decided


def test_a_model_that_lacks_nothing_beats_one_that_skips(run):
    logs = {"choosy": answers(range(45, 60), range(20, 60)), "whole": answers()}
    assert run(logs, primary="accuracy").document.recommendation.model == "whole"


def priced(log, cost):
    lines = [each | {"cost": cost(i)} for i, each in enumerate(log)]
    return lines, OWN | {"measures": {"cost": "cost"}}


@pytest.mark.parametrize(
    ("gates", "action"),
    [
        ([], "undecided"),
        ([{"metric": "cost", "model": "new", "max": 9}], "undecided"),
        ([{"metric": "cost", "model": "each", "max": 9}], "undecided"),
        ([{"metric": "accuracy", "model": "new", "min": 0.5}], "switch"),
    ],
)
def test_a_cheaper_model_is_chosen_only_if_its_quality_was_judged(run, gates, action):
    logs = {
        "old": priced(answers(), lambda i: 10 + i % 3),
        "new": priced(answers(range(12)), lambda i: 1 + i % 2),
    }
    assert run(logs, primary="cost", gates=gates).document.recommendation.action == action


def test_missing_costs_are_counted_in_items_and_named_as_the_doubt(run, pick):
    new, keys = priced(answers(runs=2), lambda i: 1 + i % 7)
    failed = [each | {"label": None, "cost": None} for each in answers()]
    logs = {"old": priced(answers(), lambda i: 10 + i % 3), "new": (new + failed, keys)}
    document = run(logs, primary="cost").document
    assert pick(document.estimates, "cost", model="new").missing == 60 / 3
    assert "missing values could reverse" in document.recommendation.reason


def test_a_path_needs_an_id():
    with pytest.raises(InputError, match=r"This needs `dataset\.id`"):
        load_config({"dataset": {"path": "a.csv"}, "models": {"m": {"path": "b.csv", **OWN}}})


def test_an_openai_batch_with_its_error_file(run, tmp_path, pick):
    def line(item, status, body):
        response = status and {"status_code": status, "request_id": "req_1", "body": body}
        error = None if status else {"code": "batch_expired", "message": "It ran out of time."}
        return {"id": f"batch_req_{item}", "custom_id": item, "response": response, "error": error}

    def reply(text):
        message = {"role": "assistant", "content": text, "refusal": None}
        return {"choices": [{"index": 0, "message": message}], "usage": {"total_tokens": 9}}

    done = [line(x["item"], 200, reply(x["label"] + "\n")) for x in answers({7}, range(3, 60))]
    refused = {"error": {"message": "Bad request.", "type": "invalid_request_error"}}
    failed = [line("t0", None, None), line("t1", 400, refused), line("t5", 500, refused)]
    (tmp_path / "batch_errors.jsonl").write_text("\n".join(map(json.dumps, failed)))
    keys = {"key": "custom_id", "predictions": "response.body.choices[0].message.content"}
    keys["path"] = str(tmp_path / "batch*.jsonl")
    document = run({"batch": ([*done, line("t2", 429, refused)], keys)}).document
    file = document.candidates[0].own_file
    assert (file.missing, file.failed_runs, file.unmatched, file.has_repeats) == (3, 1, 0, False)
    assert pick(document.estimates, "accuracy").value == pytest.approx(56 / 57)


def harness_sample(doc, responses, filter="none"):
    shared = {"doc": {"question": "Why?"}, "target": str(doc % 3), "doc_hash": f"h{doc}"}
    return {"doc_id": doc, **shared, "filtered_resps": responses, "filter": filter}


HARNESS_GOLD = [harness_sample(doc, []) for doc in range(30)]
HARNESS_KEYS = {"target": "target", "id": "doc_id"}


def test_harness_samples_of_multiple_choice(run, pick):
    likelihoods = -np.random.default_rng(0).exponential(size=(30, 3))
    log = [harness_sample(i, [[str(x), "False"] for x in row]) for i, row in enumerate(likelihoods)]
    keys = {"scores": {k: f"filtered_resps[{k}][0]" for k in range(3)}, "logits": True}
    document = run({"m": (log, keys)}, log, HARNESS_KEYS).document
    expected = np.mean(likelihoods.argmax(axis=1) == np.arange(30) % 3)
    assert pick(document.estimates, "accuracy").value == pytest.approx(expected)


def test_the_filters_and_tasks_of_harness_samples_are_not_repeats(run, pick):
    log = [harness_sample(doc, [str(doc % 3)], "flexible") for doc in range(30)]
    strict = [harness_sample(doc, ["0"], "strict") for doc in range(30)]
    keys = {"predictions": "filtered_resps[0]"}
    with pytest.raises(InputError, match="once for each filter: flexible, strict"):
        run({"m": (log + strict, keys)}, HARNESS_GOLD, HARNESS_KEYS)
    with pytest.raises(InputError, match="stands for different documents"):
        run({"m": ([*log, log[0] | {"doc_hash": "x"}], keys)}, HARNESS_GOLD, HARNESS_KEYS)
    keys["where"] = "filter = 'strict'"
    document = run({"m": (log + strict, keys)}, HARNESS_GOLD, HARNESS_KEYS).document
    assert pick(document.estimates, "accuracy").value == pytest.approx(1 / 3)


@pytest.mark.parametrize("wrong", [0, 10])
def test_runs_that_are_all_alike_add_no_evidence(run, pick, wrong):
    document = run({"m": answers(range(wrong), runs=5)}).document
    accuracy = pick(document.estimates, "accuracy")
    wilson = stats.binomtest(60 - wrong, 60).proportion_ci(method="wilson")
    assert (document.dataset.rows, document.majority.evaluated, accuracy.n) == (60, 60, 60)
    assert (accuracy.low, accuracy.high) == pytest.approx(wilson, abs=0.012)
    consistency = pick(document.estimates, "consistency")
    assert (consistency.value, consistency.low) == pytest.approx((1, 60 / (60 + 1.96**2)), abs=0.01)


@pytest.mark.parametrize("streaming", [False, True])
def test_every_item_weighs_the_same_however_often_it_ran(run, pick, streaming, monkeypatch):
    monkeypatch.setattr(source, "BATCH_ROWS", 50)
    random = np.random.default_rng(3)
    right = {
        name: [random.random(random.integers(1, 6)) < 0.7 for _ in GOLD] for name in ("old", "new")
    }
    logs = {
        name: [answers(() if x else {i}, [i])[0] for i, runs in enumerate(own) for x in runs][::-1]
        for name, own in right.items()
    }
    document = run(logs, options={"streaming": streaming}, slices=["team"]).document
    for name, own in right.items():
        accuracy = pick(document.estimates, "accuracy", model=name)
        assert accuracy.value == pytest.approx(np.mean([x.mean() for x in own]))
        in_a = pick(document.estimates, "accuracy", model=name, level="a")
        assert (in_a.value, in_a.n) == (pytest.approx(np.mean([x.mean() for x in own[::2]])), 30)
        agree = np.mean([x.all() or not x.any() for x in own])
        assert pick(document.estimates, "consistency", model=name).value == pytest.approx(agree)
    old, new = (np.array([x.mean() > 0.5 for x in own]) for own in right.values())
    assert overall(document) == ((new & ~old).sum(), (old & ~new).sum())


def test_repeated_scores_with_weights_beside_a_trained_model(run, scored, pick):
    data, random = scored(90), np.random.default_rng(0)
    weights, runs = random.integers(1, 4, 90), random.integers(1, 4, 90)
    table = pl.DataFrame({"label": data["y"], "x": data["s"], "w": weights}).with_row_index("item")
    item = np.repeat(np.arange(90), runs)
    scores = (data["s"][item] + random.random(len(item))) / 2
    log = pl.DataFrame({"item": item, "p": scores}).to_dicts(), {"scores": "p"}
    trained = {"fit": {"estimator": "sklearn.linear_model.LogisticRegression"}}
    keys = {"split": {"method": "kfold", "folds": 3}, "diagnose": ["importance", "labels"]}
    document = run({"m": log}, table.to_dicts(), {"weight": "w"}, models=trained, **keys).document
    brier = metrics.brier_score_loss(data["y"][item], scores, sample_weight=(weights / runs)[item])
    assert pick(document.estimates, "brier", model="m").value == pytest.approx(brier)
    assert document.candidates[1].features == ["x"]


def test_a_measure_comes_from_the_models_own_runs(run, pick):
    log = [each | {"ms": 100} for each in answers(runs=2)]
    log += [answers()[0] | {"ms": 400}, {"item": "t1", "label": None}]
    document = run({"m": (log, OWN | {"measures": {"latency": "ms"}})}).document
    assert pick(document.estimates, "latency").value == pytest.approx((59 * 100 + 200) / 60)


def test_repeated_tags(run, pick):
    gold = [{"item": i, "label": ["a", "b"][: i % 3]} for i in range(30)]
    log = gold + [each | {"label": ["b"]} if each["item"] < 6 else each for each in gold]
    document = run({"m": log}, gold, {"tags": True}).document
    assert pick(document.estimates, "consistency").value == pytest.approx(24 / 30)


def test_a_few_retries_do_not_show_consistency(run, pick):
    gates = [{"metric": "consistency", "min": 0.5}]
    document = run({"m": answers() + answers(items=[4])}, gates=gates).document
    assert (pick(document.estimates, "consistency").value, document.verdict) == (
        None,
        "inconclusive",
    )


def test_one_items_repeated_answer_is_never_quoted(run):
    private = [{"item": "t0", "label": "Call me on 555 0100"}] * 5
    document = run({"m": answers(items=range(1, 60), runs=5) + private}).document
    assert "555" not in document.model_dump_json(include={"candidates", "findings"})


def test_flipped_items_are_in_the_export_and_with_examples_in_the_markdown(run):
    logs = {"old": answers({1, 2}), "new": answers({2, 3, 4}, runs=2) + answers({2, 5})}
    finished = run(logs, report={"examples": 1})
    flipped = as_table(finished.predictions).drop_nulls("new versus old").unique("item")
    expected = {"t1": "fixed", "t3": "broken", "t4": "broken"}
    assert dict(flipped.select("item", "new versus old").rows()) == expected
    text = render_markdown([finished.document])
    assert "fixes 1 item and breaks 2" in text
    assert "| broken | t3 | billing | billing | refund (1 of 3 right) |" in text
    assert "| fixed | t1 | refund | other | refund (3 of 3 right) |" in text
    assert "t4" not in text
    assert "t3" not in render_markdown([run(logs).document])
