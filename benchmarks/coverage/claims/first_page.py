"""Claims that the first page makes: the worst group, crossings, and understated grades."""

import numpy as np
from scipy.special import expit, logit

from benchmarks.coverage.claims.study import Event, Outcomes, Study
from benchmarks.coverage.real import CENSUS, calibrated_census, census
from benchmarks.coverage.running import FEW_REPLICATES, measured, raises

FALSE_WORST = Event("`worst_levels`", "calls a gap significant when levels are alike", most=0.05)
WORST = Event("`worst_levels`", "leads with a level whose recall is about 0.25 lower", 0.8)
FALSE_CROSSING = Event("`disparity`", "is raised for equal groups, with crossings", most=0.05)
CROSSING = Event("`disparity`", "finds a group that differs only in a crossing", 0.8)
FALSE_GRADE = Event("`understated-grade`", "is raised for calibrated models", most=0.05)
GRADE = Event("`understated-grade`", "is raised when 3 of 6 grades have 1.5 times the risk", 0.8)


def _rows(random: np.random.Generator, rows: int, is_real: bool) -> dict[str, np.ndarray]:
    if is_real:
        return {name: x for name, x in census(random, rows).items() if name in ("y", "s")}
    score = expit(random.normal(-0.5, 1.5, rows))
    return {"y": random.random(rows) < score, "s": score}


def _dealt(random: np.random.Generator, rows: int, shares: list[float]) -> np.ndarray:
    return np.char.add("g", random.choice(len(shares), rows, p=shares).astype(str))


def _worst(random: np.random.Generator, rows: int, is_real: bool, lower: float) -> Outcomes:
    columns = _rows(random, rows, is_real)
    columns |= {"a": _dealt(random, rows, [0.5, 0.3, 0.2]), "b": _dealt(random, rows, [0.125] * 8)}
    columns["s"] = expit(logit(columns["s"]) - lower * (columns["a"] == "g2"))
    found = measured(columns, ["slices"], slices=["a", "b"], **FEW_REPLICATES).worst_levels
    significant = [(each.slice, each.level) for each in found if each.significant]
    yield (WORST, significant[:1] == [("a", "g2")]) if lower else (FALSE_WORST, bool(significant))


def _crossed(random: np.random.Generator, rows: int, is_real: bool, shift: float) -> Outcomes:
    """The shift is up where `a` and `b` agree and down elsewhere, so neither column shows it."""
    columns = _rows(random, rows, is_real)
    shares = {"a": [0.5, 0.5], "b": [0.5, 0.5], "c": [0.6, 0.25, 0.1, 0.05]}
    columns |= {name: _dealt(random, rows, each) for name, each in shares.items()}
    sign = np.where(columns["a"] == columns["b"], 0.5, -0.5)
    columns["s"] = expit(logit(columns["s"]) + shift * sign)
    document = measured(columns, ["slices"], fairness=[*shares], **FEW_REPLICATES)
    if shift:
        yield (
            CROSSING,
            any((x.slice, x.outcome) == ("a × b", "differs") for x in document.disparities),
        )
    else:
        yield FALSE_CROSSING, raises(document, "disparity")


def _real_grades(random: np.random.Generator) -> Outcomes:
    """Two calibrated models, of which the second sees only the first one's tenth."""
    columns = calibrated_census(random, 4000)
    tenth = np.minimum(columns["s"] * 10, 9).astype(int)
    means = np.bincount(tenth, columns["s"]) / np.maximum(np.bincount(tenth), 1)
    document = measured(
        {"y": columns["y"], "s": columns["s"], "coarse": means[tenth]},
        ["grades"],
        models={"m": {"scores": "s"}, "coarse": {"scores": "coarse"}},
        grades={"edges": [0.1, 0.3, 0.5, 0.7, 0.9]},
        **FEW_REPLICATES,
    )
    yield FALSE_GRADE, raises(document, "understated-grade")


def _grades(random: np.random.Generator, times: float) -> Outcomes:
    grade = np.arange(6).repeat(1000)
    risk = np.geomspace(0.005, 0.16, 6)[grade]
    y = random.random(len(grade)) < risk * np.where(grade % 2, times, 1)
    columns = {"y": y, "s": risk, "g": grade}
    document = measured(columns, ["grades"], grades={"column": "g"}, **FEW_REPLICATES)
    yield GRADE if times > 1 else FALSE_GRADE, raises(document, "understated-grade")


STUDIES = [
    Study("11 levels, 1,500 rows", _worst, (1500, False, 0), 0.15, quick=3),
    Study("11 levels, 4,000 census rows", _worst, (4000, True, 0), 0.1, table=CENSUS),
    Study("a fifth of 3,000 rows", _worst, (3000, False, 1), 0.04, quick=4),
    Study("three columns, 1,500 rows", _crossed, (1500, False, 0), 0.1, quick=3),
    Study("three columns, 4,000 census rows", _crossed, (4000, True, 0), 0.08, table=CENSUS),
    Study("selection rates 0.31 and 0.43, 4,000 rows", _crossed, (4000, False, 0.5), 0.03, quick=4),
    Study("six grades of 1,000", _grades, (1,), 0.15, quick=3),
    Study("two models, 4,000 census rows", _real_grades, (), 0.1, table=CENSUS),
    Study("six grades of 1,000, at 1%, 4% and 16%", _grades, (1.5,), 0.04, quick=4),
]
