"""The dataset, its samples and the latest rows are loaded, coded and measured alike."""

import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, recall_score, roc_auc_score

import evalpipe
from evalpipe.errors import InputError

SCORES = {"m": {"scores": "s"}}
TAGS = ["a", "b", "c"]


def rows(n=600, seed=0, shift=0.0, **more):
    random = np.random.default_rng(seed)
    x = random.normal(shift, 1, n)
    s = expit(2 * x - 1)
    columns = {"y": (random.random(n) < s).astype(int), "s": s, "x": x}
    return pl.DataFrame(columns).with_columns(**more)


def run(now, dev, dataset=None, sample=None, fitted=None, **keys):
    """`now` is the dataset, and `dev` the sample of that name."""
    parts = now.with_columns(part=pl.lit("now")), dev.with_columns(part=pl.lit("dev"))
    dataset = {"target": "y", "where": "part = 'now'"} | (dataset or {})
    config = {
        "dataset": {key: value for key, value in dataset.items() if value is not None},
        "samples": {"dev": {"where": "part = 'dev'"} | (sample or {})},
        "intervals": {"replicates": 100},
    }
    config |= {} if fitted else {"models": SCORES}
    frame = pl.concat(parts, how="diagonal_relaxed")
    return evalpipe.run(config | keys, frame, fitted=fitted)


def of_sample(results, metric, **place):
    found = results.sample_estimates.filter(metric=metric).to_dicts()
    place = {"class": None, "level": None} | place
    (own,) = (each for each in found if place.items() <= each.items())
    return own


def stored(results):
    return results._document.model_dump(by_alias=True)


def drift(results):
    return {x["column"]: x for x in results.drift.to_dicts() if not (x["period"] or x["sample"])}


def fresh_selection(results):
    return results.gates.filter(metric="selection_rate").row(0, named=True)


FRESH = {"metric": "selection_rate", "rows": "fresh", "min": 0.01}


def test_loading_reads_no_row_set_through_the_configs_own_dataset():
    data = Path(evalpipe.__file__).parent / "data"
    paths = [data / "loading.py", data / "readers/sources.py", *data.glob("prepare/classes/*.py")]
    reading = re.compile(r"(?<!evalpipe\.)config\.dataset\b")
    assert [path.name for path in paths if reading.search(path.read_text())] == []


@pytest.mark.parametrize("own_source", [True, False])
def test_a_sample_inherits_a_join_only_with_the_table(tmp_path, own_source):
    now, dev = rows().with_row_index("id"), rows(seed=1).with_row_index("id")
    now.drop("y").write_csv(tmp_path / "now.csv")
    now.filter(y=1).select("id", "y").write_csv(tmp_path / "labels.csv")
    dev.write_csv(tmp_path / "dev.csv")
    join = {"path": tmp_path / "labels.csv", "key": "id", "unmatched": 0}
    sample = {"path": tmp_path / "dev.csv"} if own_source else {"where": "id < 300"}
    dataset = {"path": tmp_path / "now.csv", "target": "y", "join": join}
    results = evalpipe.run({"dataset": dataset, "samples": {"dev": sample}, "models": SCORES})
    own = dev if own_source else now.head(300)
    assert of_sample(results, "roc_auc")["value"] == pytest.approx(
        roc_auc_score(own["y"], own["s"])
    )


@pytest.mark.parametrize("rule", [{"top": 100}, {"top": "10%"}, {"maximize": "f1"}])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_sample_is_judged_at_the_datasets_cutoff(rule, sign):
    now, dev = (x.with_columns(s=sign * pl.col("s")) for x in (rows(500), rows(5000, 1, 0.5)))
    models = {"m": {"scores": "s", "higher": "positive" if sign > 0 else "negative"}}
    results = run(now, dev, models=models, thresholds={"t": rule}, gates=[FRESH])
    cutoff = results.estimates.filter(metric="recall")["cutoff"][0]

    def flagged(table):
        return table["s"] >= cutoff if sign > 0 else table["s"] < cutoff

    assert of_sample(results, "recall")["value"] == pytest.approx(
        recall_score(dev["y"], flagged(dev))
    )
    assert fresh_selection(results)["value"] == pytest.approx(flagged(now).mean())
    if rule == {"top": 100}:
        assert flagged(now).sum() == 100


def test_a_sample_is_judged_at_the_datasets_cutoff_for_each_tag():
    def tagged(seed, scale):
        own = {tag: rows(seed=seed + k) for k, tag in enumerate(TAGS)}
        scores = {f"p_{tag}": each["s"] * scale for tag, each in own.items()}
        return pl.DataFrame({tag: each["y"] for tag, each in own.items()} | scores)

    now, dev = tagged(0, 1), tagged(10, 0.7)
    models = {"m": {"scores": {tag: f"p_{tag}" for tag in TAGS}}}
    keys = {"models": models, "thresholds": {"t": {"maximize": "f1"}}}
    results = run(now, dev, {"target": TAGS}, {"target": TAGS[::-1]}, **keys)
    for tag, cutoff in stored(results)["thresholds"][0]["class_cutoffs"].items():
        expected = f1_score(dev[tag], dev[f"p_{tag}"] >= cutoff)
        assert of_sample(results, "f1", **{"class": tag})["value"] == pytest.approx(expected)


VERSUS = {"metric": "roc_auc", "versus": "dev", "margin": 0.5}


def test_a_numeric_slice_has_the_datasets_edges_in_a_sample():
    age = [
        pl.Series(np.random.default_rng(k).uniform(20, top, 600)) for k, top in enumerate((60, 90))
    ]
    now, dev = rows(age=age[0]), rows(seed=1, age=age[1])
    results = run(now, dev, slices=["age"], gates=[VERSUS | {"slice": "age"}])
    assert results.gates["status"].to_list() == ["pass"] * 4
    oldest = results.gates["level"][-1]
    own = dev.filter(pl.col("age") >= float(oldest.removeprefix("≥ ")))
    found = of_sample(results, "roc_auc", level=oldest)
    assert found["value"] == pytest.approx(roc_auc_score(own["y"], own["s"]))


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [(["north", "south"], ["NORTH", "South"]), ([0, 1], [0, 1] * 35 + list(range(2, 32)))],
)
def test_a_slices_levels_are_the_datasets_in_a_sample(ours, theirs):
    now, dev = (rows(seed=k, g=pl.Series(np.resize(x, 600))) for k, x in enumerate((ours, theirs)))
    results = run(now, dev, slices=["g"], gates=[VERSUS | {"slice": "g"}])
    assert results.gates.select("level", "status").rows() == [(str(x), "pass") for x in ours]


@pytest.mark.parametrize("classes", [["bad", "good"], ["good", "bad"]])
@pytest.mark.parametrize("name", ["default", "other"])
def test_no_cutoff_is_applied_to_predicted_labels(classes, name):
    table = pl.DataFrame({"said": ["bad"] * 103 + ["good"] * 897, "s": np.linspace(0, 1, 1000)})
    config = {
        "dataset": {"classes": classes, "positive": "bad"},
        "models": {"rule": {"predictions": "said"}} | SCORES,
        "thresholds": {name: 0.5},
        "gates": [FRESH | {"model": "rule"}],
    }
    shares = stored(evalpipe.run(config, table))["fresh"]["shares"]
    own = [x["value"] for x in shares if (x["metric"], x["column"]) == ("selection_rate", "rule")]
    assert own == pytest.approx([0.103])


def test_a_sample_with_other_words_for_the_classes_has_the_same_codes():
    """In sorted order, the positive class is second of 0 and 1, and first of bad and good."""
    now, dev = rows(2000), rows(2000, 1)
    worded = dev.with_columns(outcome=pl.col("y").replace_strict({1: "bad", 0: "good"})).drop("y")
    plain, other = run(now, dev), run(now, worded, sample={"target": "outcome", "positive": "bad"})
    assert of_sample(other, "roc_auc") == of_sample(plain, "roc_auc")
    assert other.expected.equals(plain.expected)
    assert set(drift(other)) == {"m", "x"}


@pytest.mark.parametrize("lacking", ["now", "dev"])
def test_a_class_that_one_row_set_lacks_moves_no_other(lacking):
    common = pl.DataFrame({"y": list("bcd") * 200, "said": list("bcd") * 190 + list("cdb") * 10})
    more = pl.concat([common, pl.DataFrame({"y": ["a"], "said": ["b"]})])
    now, dev = (common, more) if lacking == "now" else (more, common)
    results = run(now, dev, models={"m": {"predictions": "said"}})
    assert drift(results)["m"]["psi"] < 0.001
    assert of_sample(results, "recall", **{"class": "c"})["value"] == pytest.approx(0.95)


def test_a_sample_with_a_third_class_is_refused():
    with pytest.raises(InputError, match=r"samples\.dev\.target: These rows have the classes"):
        run(rows(), rows(y=pl.int_range(600) % 3))


def test_a_sample_cannot_have_tags_where_the_dataset_has_classes():
    with pytest.raises(InputError, match="Set `tags` in both"):
        run(rows(), rows(), sample={"tags": "|"})


def test_a_gate_against_a_sample_brings_its_metric_there():
    scores = np.random.default_rng(0).dirichlet(np.ones(3), 600)
    table = pl.DataFrame(scores, TAGS).with_columns(y=pl.Series(TAGS * 200))
    gate = {"metric": "top_2_accuracy", "versus": "dev", "margin": 0.5}
    results = run(table, table, models={"m": {"scores": {x: x for x in TAGS}}}, gates=[gate])
    expected = (scores.argmin(axis=1) != np.arange(600) % 3).mean()
    assert of_sample(results, "top_2_accuracy")["value"] == pytest.approx(expected)


def test_a_model_with_no_feature_names_gets_the_same_columns_of_every_row_set():
    now, dev = (rows(seed=k).select("y", "x").with_row_index("id") for k in range(2))
    model = LogisticRegression().fit(dev[["x"]].to_numpy(), dev["y"])
    dataset = {"id": "id", "exclude": ["part"]}
    results = run(now, dev, dataset, fitted={"m": model}, gates=[FRESH])
    assert of_sample(results, "roc_auc")["value"] == pytest.approx(
        roc_auc_score(dev["y"], dev["x"])
    )
    flagged = model.predict(now[["x"]].to_numpy()).mean()
    assert fresh_selection(results)["value"] == pytest.approx(flagged)


def test_negated_scores_with_higher_negative_change_nothing():
    now, dev = rows(1500, shift=-0.8).drop("y"), rows(1500, 1)
    plain = run(now, dev, thresholds=[0.3], gates=[FRESH])
    now, dev = (x.with_columns(s=-pl.col("s")) for x in (now, dev))
    models = {"m": {"scores": "s", "higher": "negative"}}
    negated = run(now, dev, models=models, thresholds=[-0.3], gates=[FRESH])
    assert fresh_selection(negated)["value"] == pytest.approx((now["s"] < -0.3).mean())
    assert of_sample(negated, "roc_auc")["value"] == of_sample(plain, "roc_auc")["value"]
    assert negated.expected["value"].to_list() == pytest.approx(plain.expected["value"].to_list())
    assert negated.expected["reference"].min() > 0.5


def test_integer_weights_give_the_values_of_repeated_rows():
    weight = pl.when(pl.col("x") > 0).then(4).otherwise(1)
    now, dev = rows(300, shift=0.5, w=weight), rows(300, 1, w=weight)
    now, dev = (x.with_columns(x=pl.col("x").round(), s=pl.col("s").round(1)) for x in (now, dev))
    weighted = run(now, dev, {"weight": "w"}, gates=[FRESH])
    repeated = run(*(x[np.repeat(np.arange(300), x["w"])].drop("w") for x in (now, dev)))
    expected = roc_auc_score(dev["y"], dev["s"], sample_weight=dev["w"])
    assert of_sample(weighted, "roc_auc")["value"] == pytest.approx(expected)
    flagged = np.average(now["s"] >= 0.5, weights=now["w"])
    assert fresh_selection(weighted)["value"] == pytest.approx(flagged)
    assert drift(weighted)["m"]["psi"] == pytest.approx(drift(repeated)["m"]["psi"])
    ours, theirs = (x.expected["value"].to_list() for x in (weighted, repeated))
    assert ours == pytest.approx(theirs, abs=0.002)


def test_copies_of_a_row_in_one_group_add_no_certainty():
    now, dev = (rows(150, k).with_row_index("g") for k in range(2))
    once = run(now.drop("g"), dev.drop("g"), gates=[FRESH])
    copies = run(pl.concat([now] * 16), pl.concat([dev] * 16), {"group": "g"}, gates=[FRESH])

    def widths(results):
        found = of_sample(results, "accuracy"), fresh_selection(results)
        return [each["high"] - each["low"] for each in found]

    assert widths(copies) == pytest.approx(widths(once), rel=0.3)  # as rows, a quarter as wide
    assert not any(each["drifted"] for each in drift(copies).values())


def test_with_no_labels_the_tags_are_those_that_a_model_gives():
    table = pl.DataFrame({"said": ["a|b", "a", "c"] * 50})
    results = run(
        table, table, {"target": None, "tags": "|"}, models={"m": {"predictions": "said"}}
    )
    assert stored(results)["dataset"]["classes"] == TAGS
    assert drift(results)["m"]["psi"] == 0


def test_a_run_with_no_labels_takes_every_stage_and_invents_no_figure():
    labelled = stored(run(rows(), rows(seed=1)))
    found = stored(run(rows().drop("y"), rows(seed=1)))
    assert found["run"]["durations"].keys() == labelled["run"]["durations"].keys()
    assert (found["majority"]["class"], found["majority"]["accuracy"]) == (None, None)
    data = found["dataset"]
    assert (data["target"], data["dropped"], found["fresh"]["rows"]) == ("y", 0, 600)
    assert not any("No row is of class" in note for note in data["notes"])


@pytest.mark.parametrize("labels", [{}, {"target": "y"}])
def test_a_sample_whose_window_is_empty_is_refused_by_name(labels):
    config = {
        "dataset": {"target": "y", "time": "day"},
        "samples": {"dev": {"window": {"last": "7d", "lag": "1y"}, **labels}},
        "models": {"m": {"scores": "s"}},
    }
    with pytest.raises(InputError, match=r"samples\.dev: None of the .* outside the window"):
        evalpipe.run(config, rows().with_columns(day=pl.date(2025, 3, 1)), jobs=1)


def test_under_for_each_a_samples_window_ends_at_its_own_last_date():
    day = pl.date(2025, 3, 1) + pl.duration(days=pl.int_range(200) // 10)
    frame = rows(200, market=pl.lit("fr"), day=day, applied=day - pl.duration(days=5))
    window = {"last": "10d"}
    config = {
        "dataset": {"target": "y", "time": "day", "window": window},
        "samples": {"dev": {"time": "applied", "window": window}},
        "models": SCORES,
        "for_each": "market",
    }
    assert evalpipe.run(config, frame, jobs=1)["fr"].samples["rows"].to_list() == [10 * 10]


def test_under_for_each_the_latest_rows_leave_out_the_test_file(tmp_path):
    rows(60, seed=1, market=pl.lit("fr")).write_csv(tmp_path / "test.csv")
    config = {
        "dataset": {"target": "y", "features": ["x"]},
        "split": {"method": "file", "path": tmp_path / "test.csv"},
        "models": {"m": {"estimator": "sklearn.naive_bayes.GaussianNB"}},
        "gates": [{"metric": "volume", "min": 1}],
        "for_each": "market",
    }
    results = evalpipe.run(config, rows(100, market=pl.lit("fr")), jobs=1)
    assert results["fr"].gates["value"].to_list() == [100]
