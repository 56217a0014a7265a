"""The models, of every kind, and how those that are trained are trained."""

import numpy as np
import polars as pl
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from tests.laws.case import feature, pick


def _probabilities(case, random):
    """Rows × classes, of a model that is worse in the south, so that findings are raised."""
    if case.has("multilabel"):
        held = case.rows.select(case.classes).to_numpy()
    else:
        held = case.rows["y"].to_numpy()[:, None] == np.array(case.classes)
    is_south = (case.rows["site"] == "south").fill_null(False).to_numpy()
    skill = np.where(is_south, pick(random, -0.5, 0.3, 1), 1) * pick(random, 0.7, 1.5, 2.5)
    logits = skill[:, None] * (held - 0.5) + random.normal(size=held.shape)
    return 1 / (1 + np.exp(-logits)) if case.has("multilabel") else softmax(logits, axis=1)


def _add_scores(case, random, name, steps=2**20):
    """Scores are multiples of a power of two, which every file format holds exactly."""
    scores = _probabilities(case, random)
    if case.has("binary", "multilabel"):
        scores = np.round(scores * steps) / steps
    else:
        scores = np.diff(np.round(scores.cumsum(axis=1) * steps), prepend=0, axis=1) / steps
    if case.has("binary"):
        case.add(**{f"{name}_score": scores[:, 1]})
        case.models[name] = {"scores": f"{name}_score"}
    else:
        columns = {each: f"{name}_{each}" for each in case.classes}
        case.add(**dict(zip(columns.values(), scores.T, strict=True)))
        case.models[name] = {"scores": columns}


def score_columns(model):
    """The columns that hold a model's scores."""
    scores = model.get("scores", {})
    return [scores] if isinstance(scores, str) else list(scores.values())


@feature(0.22)
def trained(case, random):
    case.models["learner"] = {"estimator": "sklearn.linear_model.LogisticRegression"}


def _can_be_saved(case):
    return not case.has("multilabel") and case.rows["y"].n_unique() == len(case.classes)


@feature(0.15, _can_be_saved)
def saved(case, random):
    positions = [case.classes.index(label) for label in case.rows["y"]]
    inputs = case.rows.select("x1", "x2").fill_null(0).to_pandas()
    case.saved = LogisticRegression().fit(inputs, positions)
    case.add(x2=pl.col("x2").fill_null(0))
    case.models["stored"] = {"file": "saved.joblib", "classes": dict(enumerate(case.classes))}


@feature(0.5, lambda case: case.has("saved"))
def function(case, random):
    case.models["stored"] = {"function": "scoring:predict", "classes": list(case.classes)}


@feature(0.28)
def answers(case, random):
    scores = _probabilities(case, random)
    if case.has("multilabel"):
        # A tag list needs `tags`, so 0/1 columns stand in for answers.
        columns = {each: f"oracle_{each}" for each in case.classes}
        case.add(**dict(zip(columns.values(), (scores > 0.5).astype(int).T, strict=True)))
        case.models["oracle"] = {"scores": columns}
        return
    case.add(answer=np.array(case.classes)[scores.argmax(axis=1)])
    case.add(sureness=np.round(scores.max(axis=1) * 64) / 64)
    case.models["oracle"] = {"predictions": "answer"}


@feature(0.5, lambda case: case.models_with("predictions"))
def confidence(case, random):
    case.models["oracle"]["confidence"] = "sureness"


def _replace_answers(case, random, text):
    is_replaced = pl.Series(random.random(len(case.rows)) < 0.1)
    case.add(answer=pl.when(is_replaced).then(pl.lit(text)).otherwise("answer"))


@feature(0.35, lambda case: case.models_with("predictions"))
def abstentions(case, random):
    _replace_answers(case, random, "unsure")
    case.models["oracle"]["abstain"] = ["unsure"]


@feature(0.2, lambda case: case.models_with("predictions"))
def stray_answers(case, random):
    _replace_answers(case, random, "gibberish")


@feature(0.3)
def tied_scores(case, random):
    _add_scores(case, random, "coarse", steps=pick(random, 4, 16))


@feature(0.3)
def challenger(case, random):
    _add_scores(case, random, "rival")


@feature(1, lambda case: len(case.models) < 1 + case.seed % 5 // 3)
def scores(case, random):
    _add_scores(case, random, "scorer")


@feature(0.2, lambda case: case.models_with("scores"))
def certain_scores(case, random):
    """Some rows, or all, have scores of exactly 0 and 1, which are often wrong."""
    columns = score_columns(case.models[pick(random, *case.models_with("scores"))])
    scores = case.rows.select(columns).to_numpy()
    if case.has("binary", "multilabel"):
        rounded = scores.round()
    else:
        rounded = np.eye(len(columns))[scores.argmax(axis=1)]
    is_certain = random.random((len(scores), 1)) < pick(random, 0.05, 0.6, 1)
    case.add(**dict(zip(columns, np.where(is_certain, rounded, scores).T, strict=True)))


@feature(0.06, lambda case: case.models_with("scores"), degenerate=True)
def constant_scores(case, random):
    columns = score_columns(case.models[case.models_with("scores")[-1]])
    case.add(**{column: pl.lit(case.rows[column][0]) for column in columns})


@feature(0.08, lambda case: case.has("binary") and case.models_with("scores"))
def perfect_scores(case, random):
    column = case.models[case.models_with("scores")[0]]["scores"]
    case.add(**{column: (pl.col(column) + 3 * (pl.col("y") == case.classes[1])) / 4})


@feature(0.2, lambda case: case.has("binary") and case.models_with("scores"))
def higher_negative(case, random):
    model = case.models[case.models_with("scores")[-1]]
    case.add(**{model["scores"]: 1 - pl.col(model["scores"])})
    model["higher"] = "negative"


@feature(0.35, lambda case: case.trains)
def cross_validation(case, random):
    case.config["split"] = {"method": "kfold", "folds": 3, "repeats": pick(random, 1, 1, 2)}


@feature(0.5, lambda case: case.trains and case.has("time") and "split" not in case.config)
def time_split(case, random):
    case.config["split"] = {"method": "time", **pick(random, {}, {"folds": 2})}


@feature(0.6, lambda case: case.trains and "split" not in case.config)
def column_split(case, random):
    units = case.rows["unit"] if case.has("groups") else pl.Series(range(len(case.rows)))
    case.add(side=pl.when(units % 5 < 2).then(pl.lit("test")).otherwise(pl.lit("train")))
    case.config["split"] = {"method": "column", "column": "side", "test": "test"}


@feature(0.3, lambda case: case.trains and not case.has("multilabel"))
def resampling(case, random):
    method = pick(random, "oversample", "undersample", "smote", "class_weight")
    case.config["resampling"] = ["none", method]


@feature(0.12, lambda case: case.trains and not case.has("multilabel"))
def search_and_calibration(case, random):
    case.models["learner"] |= pick(random, {"search": {"C": [0.01, 1]}}, {"calibrate": True})
