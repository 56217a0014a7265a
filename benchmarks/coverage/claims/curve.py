"""The smooth calibration curve's band, the lead's direction, and what recalibration claims."""

from collections.abc import Callable

import numpy as np
from scipy.special import expit, logit

from benchmarks.coverage.claims.study import Event, Outcomes, Study
from benchmarks.coverage.real import CENSUS, census
from benchmarks.coverage.running import FEW_REPLICATES, measured

Curve = Callable[[np.ndarray], np.ndarray]

BAND = Event("The calibration curve's band", "holds the true curve at a point", 0.92)
NO_LEAN = Event(
    "Risks are called too high or too low on average", "when their mean is right", most=0.05
)
LEAN = Event("Risks are called too low on average", "when they are a third too low", least=0.9)
SIZE = Event("Risks that are a third too low", "are put at 22% to 50% too low", least=0.9)
NO_SPREAD = Event("Risks are called too extreme or too timid", "when the slope is 1", most=0.05)
SPREAD = Event("Risks are called too extreme", "when the slope is 0.6", least=0.9)
ASKS = Event("The advice", "asks about sampling when the rows were sampled by outcome", least=0.9)
NO_GAIN = Event("Recalibration", "is said to improve calibrated probabilities", most=0.05)
GAIN = Event("Recalibration", "is said to improve risks that are a third too low", least=0.9)
HONEST = Event("A cross-fitted log loss", "has an interval that holds the deployed map's", 0.92)


def _right(risk: np.ndarray) -> np.ndarray:
    return risk


def _a_third_low(risk: np.ndarray) -> np.ndarray:
    return risk * 1.5


def _too_sure(risk: np.ndarray) -> np.ndarray:
    return expit(0.6 * logit(risk))


def _bent(risk: np.ndarray) -> np.ndarray:
    return expit(logit(risk) + 0.5 * np.tanh(2 * (logit(risk) + 0.5)))


def _risks(random: np.random.Generator, shape: str, rows: int) -> np.ndarray:
    if shape == "census":
        return census(random, rows)["s"].clip(1e-4, 1 - 1e-4)
    if shape == "rare":
        return expit(random.normal(-6.5, 1.2, rows))
    if shape == "under 0.6":
        return 0.6 * random.beta(1.5, 3, rows)
    return expit(random.normal(0 if shape == "even" else -1, 1.4, rows))


def _curve(
    random: np.random.Generator, shape: str, rows: int, truth: Curve, design: str = ""
) -> Outcomes:
    risk, dataset = _risks(random, shape, rows), {}
    chance, group = truth(risk), np.arange(rows) // 25
    luck = random.random(rows)
    if design == "groups":  # half of a group's rows share one draw, which leaves the curve as it is
        luck = np.where(random.random(rows) < 0.5, random.random(rows)[group], luck)
        dataset = {"group": "g"}
    columns = {"y": luck < chance, "s": risk, "g": group}
    if design == "by outcome":
        kept = columns["y"] | (random.random(rows) < 0.05)
        columns = {name: values[kept] for name, values in columns.items()}
        population = _risks(np.random.default_rng(0), shape, 10**5)
        dataset = {"prevalence": float(truth(population).mean())}
    document = measured(columns, ["calibration"], dataset=dataset, **FEW_REPLICATES)
    (curve,), (test,) = document.smooth_calibration, document.calibration_tests
    true = truth(np.array(curve.predicted))
    yield BAND, np.mean((curve.observed.low <= true) & (true <= curve.observed.high))
    if truth is _a_third_low:
        yield LEAN, test.on_average == "too low"
        yield SIZE, 1 / 4.5 < 1 - test.mean_predicted / test.mean_observed < 1 / 2
    if truth is _right or (truth is _too_sure and shape == "even"):
        yield NO_LEAN, test.on_average is not None
    if truth is _right:
        yield NO_SPREAD, test.spread is not None
    if truth is _too_sure:
        yield SPREAD, test.spread == "too extreme"


def _unstated(random: np.random.Generator) -> Outcomes:
    risk = _risks(random, "usual", 1500)
    label = random.random(1500) < risk
    kept = label | (random.random(1500) < 0.4)
    document = measured({"y": label[kept], "s": risk[kept]}, ["calibration"], **FEW_REPLICATES)
    yield ASKS, any("sampled by outcome" in each.advice for each in document.findings)


def _recalibrated(
    random: np.random.Generator, shape: str, rows: int, truth: Curve, method: str
) -> Outcomes:
    risk = _risks(random, shape, rows)
    document = measured(
        {"y": random.random(rows) < truth(risk), "s": risk},
        ["recalibration"],
        models={"m": {"scores": "s", "calibrate": method}},
        intervals={"replicates": 200},
    )
    gains, (map,) = document.recalibration_gains, document.recalibrations
    if truth is _right:
        yield NO_GAIN, any(each.outcome == "better" for each in gains)
    if truth is _a_third_low:
        yield GAIN, gains[0].outcome == "better"
    new = _risks(random, shape, 40_000)
    if method == "sigmoid":
        mapped = expit(map.intercept + map.slope * logit(new.clip(map.clip, 1 - map.clip)))
    else:
        mapped = np.interp(new, map.scores, map.probabilities)
    loss = -np.mean(truth(new) * np.log(mapped) + (1 - truth(new)) * np.log(1 - mapped))
    (found,) = (each for each in document.estimates if each.metric == "log_loss")
    yield HONEST, found.low <= loss <= found.high


STUDIES = [
    Study("curve, 150 rows", _curve, ("usual", 150, _right), 0.15, quick=4),
    Study("curve, 1,000 rows a third low", _curve, ("under 0.6", 1000, _a_third_low), 0.1, quick=3),
    Study("curve, 3,000 rows too sure", _curve, ("even", 3000, _too_sure), 0.1),
    Study("curve, 2,000 rows bent", _curve, ("usual", 2000, _bent), 0.1),
    Study("curve, 30,000 rows bent", _curve, ("usual", 30_000, _bent), 0.06),
    Study("curve, risks of 0.3%", _curve, ("rare", 20_000, _right), 0.06),
    Study("curve, groups of 25", _curve, ("usual", 2000, _right, "groups"), 0.1),
    Study("curve, 1 negative in 20", _curve, ("rare", 40_000, _right, "by outcome"), 0.1),
    Study("curve, census", _curve, ("census", 2000, _right), 0.1, table=CENSUS),
    Study("curve, census too sure", _curve, ("census", 3000, _too_sure), 0.06, table=CENSUS),
    Study("2 negatives in 5, unstated", _unstated, effort=0.05),
    Study("sigmoid, 300 rows", _recalibrated, ("usual", 300, _right, "sigmoid"), 0.1, quick=3),
    Study("isotonic, 300 rows", _recalibrated, ("usual", 300, _right, "isotonic"), 0.1),
    Study("sigmoid, 1,500 rows", _recalibrated, ("under 0.6", 1500, _a_third_low, "sigmoid"), 0.06),
    Study("isotonic, census", _recalibrated, ("census", 2000, _right, "isotonic"), 0.06, 0, CENSUS),
]
