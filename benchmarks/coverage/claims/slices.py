"""`weak-slice`: levels that only look weak, and levels that are."""

import numpy as np
from scipy.special import expit, logit, ndtri, softmax

from benchmarks.coverage import many_classes
from benchmarks.coverage.cases import Cell
from benchmarks.coverage.claims.study import Event, Outcomes, Study
from benchmarks.coverage.real import CENSUS, calibrated_census, census
from benchmarks.coverage.running import FEW_REPLICATES, measured, raises
from benchmarks.coverage.samples import draw, roles
from benchmarks.coverage.shapes import population, separation

WRONG_ALARM = Event("`weak-slice`", "is raised when no level is weak", most=0.05)
RIGHT_ALARM = Event("`weak-slice`", "is raised for a weak level", least=0.9)
WRONG_HARD = Event("`weak-slice`", "is raised for harder rows that the model knows of", most=0.05)


def _accused(columns: dict[str, np.ndarray], level: np.ndarray, cutoff: float) -> bool:
    document = measured(
        columns | {"level": np.char.add("l", level.astype(str))},
        ["slices"],
        dataset=roles(columns),
        slices=["level"],
        thresholds=[cutoff],
        **FEW_REPLICATES,
    )
    return raises(document, "weak-slice")


def _at_random(random: np.random.Generator, cell: Cell, levels: int) -> Outcomes:
    columns = draw(cell, random)
    # Whole groups share a level, which is the harder case.
    level = random.integers(levels, size=cell.rows)[columns.get("g", slice(None))]
    yield WRONG_ALARM, _accused(columns, level, cell.prevalence)


def _by_prevalence(random: np.random.Generator, knows_the_level: bool) -> Outcomes:
    """One ROC curve. A model that knows the level is calibrated in each."""
    level, d = random.integers(3, size=12_000), separation(0.85)
    prevalence = np.array([0.05, 0.1, 0.25])[level]
    label = random.random(len(level)) < prevalence
    odds = logit(prevalence if knows_the_level else 0.13) + d * random.normal(d * (label - 0.5))
    yield WRONG_ALARM, _accused({"y": label, "s": expit(odds)}, level, 0.2)


def _bands(random: np.random.Generator, blur: float) -> Outcomes:
    columns = population(0.15, 0.85).draw(10_000, random)
    grade = random.normal(logit(columns["s"]), blur)
    yield WRONG_ALARM, _accused(columns, np.digitize(grade, [-4, -3, -2, -1, 0]), 0.2)


def _random_level(random: np.random.Generator, prevalence: float, cutoff: float) -> Outcomes:
    columns, level = population(prevalence, 0.85).draw(6000, random), random.random(6000) < 0.3
    columns["s"][level] = random.permutation(columns["s"][level])
    yield RIGHT_ALARM, _accused(columns, level, cutoff)


def _shifted_level(random: np.random.Generator, levels: int) -> Outcomes:
    """Its recall is 0.6 where the others' is 0.8."""
    d, level = separation(0.88), random.integers(levels, size=1000 * levels)
    label = random.random(len(level)) < 0.2
    evidence = random.normal(d * (label - 1.0) + ndtri(np.where(level == 0, 0.6, 0.8)))
    yield RIGHT_ALARM, _accused({"y": label, "s": expit(evidence)}, level, 0.5)


def _known_to_be_hard(random: np.random.Generator, classes: int) -> Outcomes:
    """One level's evidence is weaker, and its probabilities say so."""
    level = random.integers(3, size=6000)
    risk = softmax(random.normal(size=(6000, classes)) * np.where(level, 2, 0.8)[:, None], axis=1)
    label = (random.random((6000, 1)) > risk.cumsum(axis=1)).sum(axis=1)
    if classes == 2:
        yield WRONG_HARD, _accused({"y": label, "s": risk[:, 1]}, level, 0.5)
    else:
        yield WRONG_HARD, _accused_of_many(label, risk, level)


def _noisy_level_of_many(random: np.random.Generator) -> Outcomes:
    """In one level, a third of the rows have another row's probabilities."""
    level = random.integers(3, size=3000)
    label, risk = many_classes.draw(3000, np.full(4, 0.25), 0.9, random)
    is_mixed = (level == 0) & (random.random(3000) < 1 / 3)
    risk[is_mixed] = random.permutation(risk[is_mixed])
    yield RIGHT_ALARM, _accused_of_many(label, risk, level)


def _accused_of_many(label: np.ndarray, risk: np.ndarray, level: np.ndarray) -> bool:
    columns, keys = many_classes.as_input(label, risk)
    keys = keys | {"slices": ["level"]} | FEW_REPLICATES
    return raises(measured(columns | {"level": level}, ["slices"], **keys), "weak-slice")


def _census_by(random: np.random.Generator, column: str, rows: int) -> Outcomes:
    columns = calibrated_census(random, rows)
    yield WRONG_HARD, _accused({"y": columns["y"], "s": columns["s"]}, columns[column], 0.5)


def _noisy_census(random: np.random.Generator) -> Outcomes:
    """Real labels. A third of the divorced have another's score."""
    columns = census(random, 10_000)
    is_mixed = (columns["MAR"] == 3) & (random.random(10_000) < 1 / 3)
    columns["s"][is_mixed] = random.choice(columns["s"], is_mixed.sum())
    yield RIGHT_ALARM, _accused({"y": columns["y"], "s": columns["s"]}, columns["MAR"] == 3, 0.5)


STUDIES = [
    Study("a level that is known to be hard", _known_to_be_hard, (2,), 0.1, quick=4),
    Study("the same, 4 classes", _known_to_be_hard, (4,), 0.05),
    Study("census by marital status", _census_by, ("MAR", 5000), 0.1, quick=4, table=CENSUS),
    Study("the same, 60,000 rows", _census_by, ("MAR", 60_000), 0.05, table=CENSUS),
    Study("census by disability", _census_by, ("DIS", 20_000), 0.05, table=CENSUS),
    Study("census, noisy scores in a level", _noisy_census, effort=0.05, table=CENSUS),
    Study("4 classes, noisy scores in a level", _noisy_level_of_many, effort=0.05),
    Study("2 levels, 500 rows", _at_random, (Cell("plain", 500, 0.3, 0.8), 2), quick=5),
    Study("40 levels, 5,000 rows", _at_random, (Cell("plain", 5000, 0.1, 0.9), 40), 0.15),
    Study("10 levels, weights", _at_random, (Cell("weighted", 2000, 0.1, 0.8), 10), 0.2),
    Study("5 levels, groups", _at_random, (Cell("grouped", 2000, 0.3, 0.8, 10), 5), 0.2),
    Study("prevalence from 5% to 25%", _by_prevalence, (False,), 0.2, quick=4),
    Study("the same, calibrated in each level", _by_prevalence, (True,), 0.2),
    Study("bands of the score", _bands, (0,), 0.15, quick=4),
    Study("blurred bands of the score", _bands, (0.5,), 0.15),
    Study("random scores, prevalence 3%, cutoff 0.5", _random_level, (0.03, 0.5), 0.1, quick=4),
    Study("random scores, prevalence 30%", _random_level, (0.3, 0.3), 0.1),
    Study("recall 0.2 lower, 1 of 2 levels", _shifted_level, (2,), 0.1, quick=4),
    Study("recall 0.2 lower, 1 of 8 levels", _shifted_level, (8,), 0.1),
]
