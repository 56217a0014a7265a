"""Results from the real pipeline on small generated tables, shared by report and browser tests."""

from datetime import date, timedelta
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
import yaml
from scipy.special import expit, softmax

from evalpipe import pipeline
from evalpipe.config.loading import load_config
from evalpipe.report.formats.html import render

HOSTILE = "</script><b id=x>{{ 7*7 }} \"q\" 'r' a.b[0] & <!--picture roc-->"
LONG = "Invasive ductal carcinoma of no special type, poorly differentiated (grade III)"
CJK = "非常に長い日本語のカテゴリ名で折り返しを確かめるための見本です"
LOGISTIC = {"estimator": "sklearn.linear_model.LogisticRegression"}


def evaluated(frame, past=(), **config):
    config["dataset"] = {"path": "rows.parquet", "target": "y"} | config.get("dataset", {})
    config.setdefault("intervals", {"replicates": 100})
    with TemporaryDirectory() as folder:
        frame.write_parquet(Path(folder, "rows.parquet"))
        file = Path(folder, "example.yaml")
        file.write_text(yaml.safe_dump(config, sort_keys=False), encoding="utf-8")
        return pipeline.run(load_config(file), pipeline.Options(past=past, jobs=1)).document


def scored(rows=600, seed=0, skills=(2.0,), prevalence=0.3, classes=("stayed", "churned")):
    """Calibrated scores `p0`, `p1`… whose log odds are `skills` standard deviations apart."""
    rng = np.random.default_rng(seed)
    y = rng.random(rows) < prevalence
    shared, prior = rng.normal(size=rows), np.log(prevalence / (1 - prevalence))
    columns = {"y": np.array(classes)[y.astype(int)]}
    for at, skill in enumerate(skills):
        noise = 0.8 * shared + 0.6 * rng.normal(size=rows)
        columns[f"p{at}"] = expit(prior + skill * (noise + skill * (y - 0.5)))
    return pl.DataFrame(columns)


def many_classes(names, rows, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.integers(len(names), size=rows)
    logits = rng.normal(size=(rows, len(names)))
    logits[np.arange(rows), y] += np.linspace(1.5, 4.5, len(names))[y]
    logits[:, 1] = -30  # never predicted
    columns = {f"p{at}": column for at, column in enumerate(softmax(logits, axis=1).T)}
    frame = pl.DataFrame({"y": np.array(names)[y], **columns})
    return frame, {name: f"p{at}" for at, name in enumerate(names)}


def main():
    config = Path(__file__).parents[2] / "configs" / "breast_cancer.yaml"
    return pipeline.run(load_config(config), pipeline.Options(jobs=1)).document


def three_models():
    rng = np.random.default_rng(1)
    frame = scored(3000, skills=(1.6, 2.0, 1.55), prevalence=0.15).with_columns(
        region=rng.choice(["North", "South", "East", "West"], 3000),
        age=rng.integers(18, 80, 3000),
        day=pl.Series([date(2026, 1, 5) + timedelta(int(d)) for d in rng.integers(0, 84, 3000)]),
    )
    weak = pl.when(pl.col("region") == "East").then(pl.col("p0") ** 3).otherwise("p0")
    return evaluated(
        frame.with_columns(p0=weak),
        title="Churn: champion against two challengers",
        description="Scores from the last twelve weeks, before the retention campaign.",
        card={
            "intended_use": "Choosing whom to call.",
            "owner": "Retention",
            "limits": "Consumers.",
        },
        dataset={"positive": "churned", "time": "day", "period": "week"},
        models={
            name: {"scores": f"p{at}"} for at, name in enumerate(["champion", "boosted", "lean"])
        },
        thresholds={
            "default": 0.3,
            "cheapest": {"costs": {"fp": 1, "fn": 5}},
            "budget": {"top": 200},
        },
        slices=["region", {"column": "age", "bins": [30, 50]}],
        metrics={"profit": {"formula": "(40 * tp - 8 * fp) / n", "name": "Profit per customer"}},
        gates=[
            {"metric": "recall", "model": "champion", "slice": "region", "min": 0.4},
            {"metric": "roc_auc", "model": "boosted", "versus": "champion", "margin": 0.01},
        ],
    )


def multiclass():
    frame, scores = many_classes(["Adelie", "Chinstrap", "Gentoo", "Emperor"], 400)
    return evaluated(frame, title="Penguins", models={"net": {"scores": scores}})


def thirty_classes():
    frame, scores = many_classes([LONG, CJK, HOSTILE, *(f"class {n}" for n in range(27))], 1500)
    return evaluated(frame, models={"net": {"scores": scores}})


def crowded():
    """Eight models and fifty levels, with long, non-Latin and hostile names everywhere."""
    levels = [LONG, CJK, HOSTILE, *(f"branch {n}" for n in range(47))]
    frame = scored(2000, skills=np.linspace(1.2, 2.2, 8), classes=(CJK, HOSTILE))
    frame = frame.with_columns(pl.Series("a.b", levels * 40))
    worst = pl.when(pl.col("a.b").is_in(levels[:3])).then(1 - pl.col("p0")).otherwise("p0")
    names = [HOSTILE, LONG, CJK, *(f"model_{n}" for n in range(5))]
    return evaluated(
        frame.with_columns(p0=worst),
        title=HOSTILE,
        description=HOSTILE,
        card={HOSTILE: HOSTILE},
        dataset={"positive": HOSTILE},
        models={name: {"scores": f"p{at}"} for at, name in enumerate(names)},
        thresholds={HOSTILE: 0.5},
        slices=["a.b"],
        metrics={"own": {"formula": "tp - fp", "name": HOSTILE, "description": HOSTILE}},
        gates=[{"metric": "recall", "model": "each", "min": 0.5}],
    )


def troubled(models=12, name="challenger_{}", rows=2400):
    """Many models with many faults, under many gates, waivers, protected columns and a filter."""
    rng = np.random.default_rng(4)
    frame = scored(rows, skills=np.linspace(0, 2.4, models), prevalence=0.2).with_columns(
        sex=rng.choice(["female", "male"], rows),
        age=rng.integers(18, 80, rows),
        region=rng.choice(["North", "South", "East"], rows),
        grade=rng.choice(list("ABCDEF"), rows),
        tenure=rng.integers(100, size=rows),
    )
    harmed = [pl.col("sex") == "female", pl.col("age") > 60, pl.col("region") == "East", False]
    frame = frame.with_columns(
        *(
            pl.when(harmed[at % 4]).then(pl.col(f"p{at}") ** 4).otherwise(f"p{at}").alias(f"p{at}")
            for at in range(models)
        ),
        y=pl.when(pl.int_range(rows) % 30 > 0).then("y"),
    )
    bounds = {"recall": 0.6, "precision": 0.6, "roc_auc": 0.85, "f1": 0.55, "accuracy": 0.85}
    gates = [{"name": id, "metric": id, "model": "each", "min": x} for id, x in bounds.items()]
    terms = {"by": "Model risk", "reason": "Retraining is booked for the next quarter. " * 3}
    return evaluated(
        frame,
        title="Churn: the yearly review of every candidate model",
        description="Scores from the last twelve weeks, before the retention campaign. " * 3,
        dataset={"positive": "churned", "where": "tenure >= 20"},
        models={name.format(at): {"scores": f"p{at}"} for at in range(models)},
        thresholds=[0.3],
        fairness=["sex", {"column": "age", "bins": [30, 60]}, "region"],
        grades={"column": "grade"},
        gates=[*gates, {"metric": "recall", "model": "each", "slice": "sex", "min_ratio": 0.8}],
        waivers=[{"gate": "f1", **terms}, {"finding": "miscalibrated", **terms}],
        report={
            "sections": ["summary", "gates"],
            "commentary": {"summary": "We have read the evidence, and accept its limits. " * 12},
        },
    )


def with_history():
    runs = []
    for day in range(3):
        frame = scored(1500, seed=day, skills=(2.2 if day < 2 else 1.2,))
        config = {
            "title": "Nightly churn scores",
            "dataset": {"positive": "churned"},
            "models": {"live": {"scores": "p0"}},
            "gates": [{"metric": "recall", "min": 0.7}],
        }
        runs.insert(0, evaluated(frame, past=list(runs), **config))
    return runs[0]


def cross_validated():
    return evaluated(
        scored(300, skills=(1.5, 1.0), prevalence=0.15, classes=(0, 1)),
        split={"method": "kfold", "folds": 3, "repeats": 2},
        models={"logistic": LOGISTIC},
        resampling=["none", "class_weight"],
        thresholds={"tuned": {"maximize": "f1"}, "default": 0.5},
    )


def weighted():
    frame = scored(300).with_columns(w=np.random.default_rng(2).random(300) / 10)
    return evaluated(
        frame, dataset={"positive": "churned", "weight": "w"}, models={"m": {"scores": "p0"}}
    )


def scorecard():
    """Higher is safer, there are few distinct scores, and no threshold is set."""
    frame = scored(300).with_columns(points=(800 - 50 * (pl.col("p0") * 5).round()))
    model = {"scores": "points", "higher": "negative"}
    return evaluated(frame, dataset={"positive": "churned"}, models={"card": model})


def labels_only():
    guess = pl.when(pl.col("p0") > 0.5).then(pl.lit("churned")).otherwise(pl.lit("stayed"))
    frame = scored(200).with_columns(guess=guess)
    return evaluated(
        frame, dataset={"positive": "churned"}, models={"rule": {"predictions": "guess"}}
    )


def nothing_flagged():
    frame = scored(80).with_columns(pl.col("p0") / 3)
    return evaluated(frame, dataset={"positive": "churned"}, models={"shy": {"scores": "p0"}})


def one_class():
    frame = scored(60).filter(pl.col("y") == "stayed").with_columns(y=0, part=pl.col("p0") > 0.1)
    return evaluated(frame, models={"m": {"scores": "p0"}}, slices=["part"])


def mixed():
    """The headline gives labels only, and the other two score in different units."""
    frame = scored(200, classes=(0, 1)).with_columns(
        guess=(pl.col("p0") > 0.5).cast(int), points=900 - 400 * pl.col("p0")
    )
    models = {
        "rule": {"predictions": "guess"},
        "card": {"scores": "points", "higher": "negative"},
        "risk": {"scores": "p0"},
    }
    return evaluated(
        frame, models=models, thresholds={"act": {"per_model": {"card": 740, "risk": 0.4}}}
    )


CASES = {
    case.__name__: case
    for case in (
        main,
        three_models,
        multiclass,
        thirty_classes,
        crowded,
        with_history,
        cross_validated,
        weighted,
        scorecard,
        labels_only,
        nothing_flagged,
        one_class,
        mixed,
    )
}


@cache
def document(case):
    return CASES[case]()


@cache
def page(case):
    return render(document(case))


def configured(case, **report):
    """A case's results, as they would be under other `report` settings."""
    results = document(case)
    config = results.config | {"report": results.config["report"] | report}
    return results.model_copy(update={"config": config})
