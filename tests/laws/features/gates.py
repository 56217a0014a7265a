"""Every kind of gate, and what else decides the verdict."""

import numpy as np
import polars as pl

from tests.laws.case import feature, pick


def _rate(case, random):
    """A metric that every model has, with its class if it needs one."""
    if case.has("binary"):
        return {"metric": pick(random, "recall", "precision", "accuracy", "f1")}
    return pick(
        random,
        {"metric": "f1_macro"},
        {"metric": "f1_micro" if case.has("multilabel") else "accuracy"},
        {"metric": "recall", "class": "each"},
    )


def _gate(case, **keys):
    case.append("gates", {"model": "each", **keys})


@feature(0.4)
def bound_gate(case, random):
    judge = pick(random, {}, {}, {"judge": "estimate"})
    _gate(case, **_rate(case, random), min=pick(random, 0.31, 0.61, 0.91), **judge)


@feature(0.25, lambda case: case.has("binary") and not case.models_with("predictions"))
def ranking_gate(case, random):
    _gate(case, metric="roc_auc", min=pick(random, 0.55, 0.8))


@feature(0.12, lambda case: case.has("binary"))
def count_gate(case, random):
    _gate(case, metric="fp", max=40)


@feature(0.4, lambda case: case.has("slices"))
def slice_gate(case, random):
    least = pick(random, {}, {"min_n": 15})
    _gate(case, **_rate(case, random), slice="site", min=pick(random, 0.21, 0.61), **least)


@feature(0.5, lambda case: case.has("fairness"))
def parity_gate(case, random):
    demand = pick(random, {"min_ratio": 0.6}, {"max_gap": 0.3})
    _gate(case, **_rate(case, random), slice="sex", **demand)


@feature(0.2, lambda case: case.has("slices"))
def extremes_gate(case, random):
    demand = pick(random, {"min_ratio": 0.5}, {"max_gap": 0.4})
    _gate(case, **_rate(case, random), slice="site", **demand)


@feature(0.35, lambda case: len(case.models) > 1)
def model_gate(case, random):
    first, *_, last = case.models
    _gate(case, **_rate(case, random), model=last, versus=first, margin=0.05)


@feature(0.4, lambda case: "samples" in case.config)
def sample_gate(case, random):
    within = {"slice": "x1"} if case.has("quantile_slice") else {}
    name = next(iter(case.config["samples"]))
    _gate(case, **_rate(case, random), versus=name, margin=0.2, **within)


@feature(0.7, lambda case: case.has("history"))
def previous_gate(case, random):
    _gate(case, **_rate(case, random), versus="previous", margin=0.2)


@feature(0.4, lambda case: "samples" in case.config)
def drift_gate(case, random):
    case.append("gates", {"metric": "psi", "column": pick(random, "each", "x2"), "max": 0.5})


@feature(0.12)
def feed_gates(case, random):
    case.append("gates", {"metric": "missing_rate", "column": "x2", "max": 0.1})
    case.append("gates", {"metric": "volume", "min": 150})


@feature(0.2, lambda case: case.has("binary") and not case.trains)
def fresh_rows_gate(case, random):
    _gate(case, metric="selection_rate", rows="fresh", max=0.7)


@feature(0.3, lambda case: "gates" in case.config)
def waivers(case, random):
    case.config["gates"][0]["name"] = "first"
    until = pick(random, {}, {}, {"until": "2001-01-01"})
    case.append("waivers", {"gate": "first", "reason": "It is known.", **until})
    case.append("waivers", {"finding": "no-better-than-baseline", "reason": "It is a control."})


@feature(0.2)
def fail_on(case, random):
    case.config["fail_on"] = [pick(random, "critical", "warning", "weak-slice")]


@feature(0.3)
def measures(case, random):
    """Skewed, with ties, and in multiples of a power of two, which every format holds exactly."""
    for name, model in case.models.items():
        spent = pl.Series(np.round(random.lognormal(0, 1, len(case.rows)) * 16) / 16)
        is_known = pl.Series(random.random(len(case.rows)) >= pick(random, 0, 0.02))
        case.add(**{f"{name}_spent": pl.when(is_known).then(spent)})
        model["measures"] = {"spent": f"{name}_spent"}
    demand = {"versus": "previous", "margin": 1} if case.has("history") else {"max": 6}
    _gate(case, metric=pick(random, "spent", "spent_p50", "spent_p95"), **demand)
