"""Slices, and the further questions of a review."""

import polars as pl

from tests.laws.case import feature, pick


@feature(0.4)
def slices(case, random):
    case.append("slices", "site")


@feature(0.3, lambda case: "site" in case.config.get("slices", ()))
def pooled_sites(case, random):
    listed = case.config["slices"]
    listed[listed.index("site")] = {"column": "site", "pool": True}


@feature(0.1)
def crossed_slices(case, random):
    case.append("slices", ["colour", "sex"])


@feature(0.15)
def numeric_slice(case, random):
    case.append("slices", {"column": "x2", "bins": [-0.5, 0.5]})


@feature(0.12)
def quantile_slice(case, random):
    case.append("slices", {"column": "x1", "bins": 3})


@feature(0.12)
def slice_by_condition(case, random):
    case.append("slices", {"column": "segment", "where": "x1 > 0 AND colour <> 'red'"})


@feature(0.25)
def fairness(case, random):
    case.append("fairness", {"column": "sex", **pick(random, {}, {"reference": "female"})})


@feature(0.5, lambda case: case.has("fairness"))
def second_protected_column(case, random):
    case.append("fairness", "colour")


@feature(0.2, lambda case: case.has("binary") and case.models_with("scores", "estimator", "file"))
def grades_by_edges(case, random):
    case.config["grades"] = {"edges": [0.3, 0.55, 0.8]}


@feature(0.15, lambda case: case.has("binary") and "grades" not in case.config)
def grades_by_column(case, random):
    grade = pl.when(pl.col("x1") < 0).then(pl.lit("AA")).when(pl.col("x1") < 1).then(pl.lit("BB"))
    case.add(rating=grade.otherwise(pl.lit("CC")))
    case.config["grades"] = {"column": "rating", **pick(random, {}, {"order": ["AA", "BB", "CC"]})}


@feature(0.2)
def segments(case, random):
    case.append("diagnose", "segments")


@feature(0.4, lambda case: case.models_with("estimator", "file"))
def importance(case, random):
    case.append("diagnose", "importance")


@feature(0.2)
def label_doubts(case, random):
    case.append("diagnose", "labels")


@feature(0.12)
def examples(case, random):
    case.config.setdefault("report", {})["examples"] = 3


@feature(0.2)
def commentary(case, random):
    texts = {
        "summary": "**Approve** <it>",
        pick(random, "fairness", "drift", "curves"): "So noted.",
    }
    case.config.setdefault("report", {})["commentary"] = texts


@feature(0.2, lambda case: len(case.models) > 1)
def champion(case, random):
    case.config["champion"] = list(case.models)[-1]


@feature(0.15)
def primary(case, random):
    case.config["primary"] = _main_rate(case)


def _main_rate(case):
    return "f1_micro" if case.has("multilabel") else "accuracy"
