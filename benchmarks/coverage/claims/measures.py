"""Intervals of a measure's mean and quantiles, and of their paired differences, on skewed data."""

from functools import cache

import numpy as np
import polars as pl

from benchmarks.coverage.claims.study import Event, Outcomes, Study
from benchmarks.coverage.real import CENSUS
from benchmarks.coverage.running import measured

_CALLS = CENSUS.with_name("bank.csv")  # the seconds that 4,521 telephone calls took
_SAMPLES = 20  # in one run, each as a level of a slice
_GROUP = 5
_FIGURES = {"x": "mean", "x_p50": "median", "x_p95": "95th percentile"}
_MODELS = {name: {"predictions": "answer", "measures": {"x": name}} for name in ("old", "new")}


@cache
def _calls() -> np.ndarray:
    return pl.read_csv(_CALLS, separator=";")["duration"].to_numpy()


def _drawn(random: np.random.Generator, shape: str, design: str, rows: int) -> dict:
    """`new` follows `old` row by row, with noise of its own."""
    old = {
        "log-normal": lambda: random.lognormal(0, 1, rows),
        "very skewed": lambda: random.lognormal(0, 1.5, rows),
        "with timeouts": lambda: random.gamma(2, 1, rows) + 25 * (random.random(rows) < 0.03),
        "telephone calls": lambda: random.choice(_calls(), rows).astype(float),
    }[shape]()
    if design == "groups":
        old = old**0.7 * random.lognormal(0, 0.7, rows // _GROUP).repeat(_GROUP)
    weight = random.lognormal(0, 0.5, rows) * old**0.2 if design == "weights" else np.ones(rows)
    return {"old": old, "new": old * random.lognormal(-0.3, 0.4, rows), "w": weight}


@cache
def _truth(shape: str, design: str) -> dict[str, dict[str, float]]:
    rows, found = _drawn(np.random.default_rng(1), shape, design, 2_000_000), {}
    for name in _MODELS:
        quantiles = np.quantile(rows[name], [0.5, 0.95], weights=rows["w"], method="inverted_cdf")
        figures = np.average(rows[name], weights=rows["w"]), *quantiles
        found[name] = dict(zip(_FIGURES, figures, strict=True))
    return found


def _covers(random: np.random.Generator, shape: str, design: str, rows: int) -> Outcomes:
    place, truth = np.arange(rows * _SAMPLES), _truth(shape, design)
    columns = _drawn(random, shape, design, len(place))
    columns |= {name: random.choice(["a", "b"], len(place)) for name in ("y", "answer")}
    columns |= {"sample": np.char.add("s", (place // rows).astype(str)), "g": place // _GROUP}
    dataset = {"groups": {"group": "g"}, "weights": {"weight": "w"}}.get(design, {})
    document = measured(
        columns, ["slices"], models=_MODELS, dataset=dataset | {"positive": "a"}, slices=["sample"]
    )
    for each in (*document.estimates, *document.comparisons):
        is_difference = hasattr(each, "difference")
        if each.level and each.metric in _FIGURES and (is_difference or each.model == "old"):
            true = truth[each.model][each.metric] - (is_difference and truth["old"][each.metric])
            what = "two models' difference in its" if is_difference else "its"
            holds = f"has an interval that holds {what} {_FIGURES[each.metric]}"
            event = Event("A measure", holds, 0.93, 0.97)
            if each.low is not None:
                yield event, each.low <= true <= each.high


STUDIES = [
    Study(
        f"a measure, {shape}, {rows:,} rows, {design}",
        _covers,
        (shape, design, rows),
        effort=0.1,
        quick=5 if (shape, design, rows) == ("log-normal", "plain", 500) else 0,
        table=_CALLS if shape == "telephone calls" else None,
    )
    for shape, design, rows in [
        ("log-normal", "plain", 100),
        ("log-normal", "plain", 500),
        ("very skewed", "plain", 200),
        ("very skewed", "plain", 2000),
        ("with timeouts", "plain", 1000),
        ("telephone calls", "plain", 300),
        ("log-normal", "weights", 500),
        ("log-normal", "groups", 500),
    ]
]
