"""`miscalibrated`, and the interval of `ece` where the curve is bent."""

from collections.abc import Callable

import numpy as np
from scipy.special import expit, logit, softmax

from benchmarks.coverage import many_classes
from benchmarks.coverage.cases import Cell
from benchmarks.coverage.claims.study import Event, Outcomes, Study
from benchmarks.coverage.real import CENSUS, calibrated_census, census
from benchmarks.coverage.running import FEW_REPLICATES, measured, raises
from benchmarks.coverage.samples import draw, roles
from benchmarks.coverage.shapes import population

WRONG_ALARM = Event("`miscalibrated`", "is raised within the tolerance", most=0.05)
RIGHT_ALARM = Event("`miscalibrated`", "is raised for a curve that is off", least=0.9)
WRONG_WEIGHTED = Event("`miscalibrated`", "is raised for a calibrated, weighted sample", most=0.05)
RIGHT_WEIGHTED = Event("`miscalibrated`", "is raised for a case–control sample that is off", 0.9)
WRONG_RARE = Event("`miscalibrated`", "is raised for calibrated risks of 0.2%", most=0.05)
RIGHT_RARE = Event("`miscalibrated`", "is raised when those are off by a factor of 3", 0.9)
NAMED = Event("`miscalibrated`", "names the levels that are off, when the whole is not", 0.9)


def _accused(columns: dict[str, np.ndarray], **keys: object) -> bool:
    return raises(measured(columns, ["calibration"], **keys, **FEW_REPLICATES), "miscalibrated")


def _calibrated(random: np.random.Generator, cell: Cell, decimals: int, levels: int) -> Outcomes:
    columns = draw(cell, random)
    columns |= {"s": columns["s"].round(decimals), "site": random.integers(levels, size=cell.rows)}
    yield WRONG_ALARM, _accused(columns, dataset=roles(columns), slices=["site"] * (levels > 1))


def _curve(
    random: np.random.Generator, rows: int, truth: Callable[[np.ndarray], np.ndarray], event: Event
) -> Outcomes:
    risk = random.beta(1.5, 2.5, rows)
    yield event, _accused({"y": random.random(rows) < truth(risk), "s": risk})


def _just_under(risk: np.ndarray) -> np.ndarray:
    return risk + 0.0195


def _wavy(risk: np.ndarray) -> np.ndarray:
    return risk + 0.0195 * np.sin(12 * risk)


def _bent(risk: np.ndarray) -> np.ndarray:
    """The slope and the intercept are about right."""
    return risk + 0.09 * np.sin(17 * risk)


def _too_sure(risk: np.ndarray) -> np.ndarray:
    return expit(logit(risk) * 0.6)


def _opposite_levels(random: np.random.Generator) -> Outcomes:
    risk, site = population(0.15, 0.8).draw(6000, random)["s"], random.integers(4, size=6000)
    truth = expit(logit(risk) + np.array([-0.7, 0.6, 0, 0])[site])
    columns = {"y": random.random(6000) < truth, "s": risk, "site": site}
    document = measured(columns, ["calibration"], slices=["site"], **FEW_REPLICATES)
    yield NAMED, {"0", "1"} <= {test.level for test in document.calibration_tests if test.off}


def _of_many(random: np.random.Generator, sharpened: float) -> Outcomes:
    label, risk = many_classes.draw(2000, np.full(5, 0.2), 0.85, random)
    columns, keys = many_classes.as_input(label, softmax(np.log(risk) * sharpened, axis=1))
    yield WRONG_ALARM if sharpened == 1 else RIGHT_ALARM, _accused(columns, **keys)


def _sampled(random: np.random.Generator, is_real: bool, design: str, odds: float) -> Outcomes:
    """Rows are kept by outcome, by score or by both, and weighted back. The truth is `odds` off."""
    if is_real:
        columns = census(random, 20_000)
        risk, site = expit(logit(columns["s"]) - 3), columns["MAR"]
    else:
        risk, site = (
            population(0.05, 0.85).draw(20_000, random)["s"],
            random.integers(4, size=20_000),
        )
    label = random.random(len(risk)) < expit(logit(risk) + np.log(odds))
    weight = {
        "outcome": np.where(label, 1, 20),
        "score": np.where(risk > 0.15, 1, 20),
        "both": np.where(label | (risk > 0.15), 1, 20),
        "outcome and site": np.where(label, 1, np.where(site == 1, 4, 30)),
    }[design]
    kept = random.random(len(risk)) < 1 / weight
    columns = {"y": label, "s": risk, "w": weight, "site": site, "half": np.arange(len(risk)) % 2}
    accused = _accused(
        {name: values[kept] for name, values in columns.items()},
        dataset={"weight": "w"},
        slices=["site", "half"],
    )
    yield WRONG_WEIGHTED if odds == 1 else RIGHT_WEIGHTED, accused


def _rare(random: np.random.Generator, is_real: bool, predicted: float, truth: float) -> Outcomes:
    """30,000 rows, with these mean risks."""
    shape = census(random, 30_000)["s"] if is_real else random.lognormal(size=30_000)
    shape = shape / shape.mean()
    columns = {"y": random.random(len(shape)) < shape * truth, "s": (shape * predicted).clip(0, 1)}
    yield WRONG_RARE if predicted == truth else RIGHT_RARE, _accused(columns)


def _real(random: np.random.Generator) -> Outcomes:
    yield WRONG_ALARM, _accused(calibrated_census(random, 5000), slices=["MAR", "SEX"])


STUDIES = [
    Study("census, labels drawn from the scores", _real, effort=0.1, table=CENSUS),
    Study("1 negative in 20", _sampled, (False, "outcome", 1), 0.1, quick=6),
    Study("1 low score in 20", _sampled, (False, "score", 1), 0.1),
    Study("1 low negative in 20", _sampled, (False, "both", 1), 0.1),
    Study("negatives kept by site", _sampled, (False, "outcome and site", 1), 0.1),
    Study("census, 1 negative in 20", _sampled, (True, "outcome", 1), 0.1, table=CENSUS),
    Study("1 negative in 20, odds doubled", _sampled, (False, "outcome", 2), 0.05, quick=4),
    Study("census, odds doubled", _sampled, (True, "outcome", 2), 0.05, table=CENSUS),
    Study("risks of 0.2%", _rare, (False, 0.002, 0.002), 0.1, quick=4),
    Study("census, risks of 0.2%", _rare, (True, 0.002, 0.002), 0.1, table=CENSUS),
    Study("0.2% predicted, 0.6% true", _rare, (False, 0.002, 0.006), 0.05, quick=4),
    Study("0.6% predicted, 0.2% true", _rare, (False, 0.006, 0.002), 0.05),
    Study("census, 0.2% predicted, 0.6% true", _rare, (True, 0.002, 0.006), 0.05, table=CENSUS),
    Study("300 rows", _calibrated, (Cell("plain", 300, 0.3, 0.8), 9, 1), quick=6),
    Study(
        "two decimals, prevalence 2%",
        _calibrated,
        (Cell("plain", 20_000, 0.02, 0.9), 2, 1),
        0.1,
        quick=4,
    ),
    Study("12 levels", _calibrated, (Cell("plain", 3000, 0.2, 0.85), 9, 12), 0.2),
    Study("weights", _calibrated, (Cell("weighted", 2000, 0.1, 0.8), 9, 1), 0.2),
    Study("groups of 25", _calibrated, (Cell("grouped", 2000, 0.3, 0.8, 25), 9, 1), 0.2),
    Study("5 classes", _of_many, (1,), 0.2),
    Study("0.0195 under, 20,000 rows", _curve, (20_000, _just_under, WRONG_ALARM), 0.2),
    Study("0.0195 under, a million rows", _curve, (1_000_000, _just_under, WRONG_ALARM), 0.04),
    Study("wavy, a million rows", _curve, (1_000_000, _wavy, WRONG_ALARM), 0.04, quick=4),
    Study("bent by 0.09, 10,000 rows", _curve, (10_000, _bent, RIGHT_ALARM), 0.1, quick=4),
    Study("slope 0.6, 3,000 rows", _curve, (3000, _too_sure, RIGHT_ALARM), 0.1),
    Study("5 classes, too sure", _of_many, (1.5,), 0.1, quick=4),
    Study("two of four levels, opposite ways", _opposite_levels, effort=0.1, quick=4),
]
