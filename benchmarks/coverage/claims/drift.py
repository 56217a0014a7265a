"""Drift in many rare categories and in scores stored to fewer decimals, and broken feeds."""

from datetime import date

import numpy as np
import polars as pl
from scipy.special import expit, logit

from benchmarks.coverage.claims.study import Event, Outcomes, Study
from benchmarks.coverage.real import CENSUS, census
from benchmarks.coverage.running import FEW_REPLICATES, judged, measured, raises, watched

WRONG_SPARSE = Event("`feature-drift`", "is raised for unchanged rare categories", most=0.05)
RIGHT_SPARSE = Event("`feature-drift`", "is raised when half of those categories leave", 0.9)
WRONG_ROUNDED = Event("`score-drift`", "is raised for scores that were only rounded", most=0.05)
RIGHT_ROUNDED = Event("`score-drift`", "is raised for rounded scores that also moved", 0.9)
WRONG_BROKEN = Event("`broken-feature`", "is raised for a sound feed", most=0.02)
RIGHT_BROKEN = Event("`broken-feature`", "names the feature, and its date to within a day", 0.9)


def _codes(random: np.random.Generator, count: int | None, rows: int) -> np.ndarray:
    """Equally common postcodes or, with no count, the census's ages by schooling."""
    if count:
        return random.integers(count, size=rows)
    columns = census(random, rows)
    return columns["AGEP"].astype(int) * 25 + columns["SCHL"]


def _sparse(
    random: np.random.Generator, count: int | None, reference: int, rows: int, halved: bool
) -> Outcomes:
    codes = _codes(random, count, reference + 3 * rows)
    later = codes[reference:]
    samples = codes[:reference], (later[later % 2 == 0] if halved else later)[:rows]
    document = watched(
        *({"s": random.random(len(x)), "code": np.char.add("P", x.astype(str))} for x in samples)
    )
    yield RIGHT_SPARSE if halved else WRONG_SPARSE, raises(document, "feature-drift")


def _scores(random: np.random.Generator, shape: str) -> np.ndarray:
    if shape == "thirds":
        return random.choice([1 / 3, 2 / 3], 2000)
    if shape == "votes":
        return random.binomial(7, random.beta(1, 2, 2000)) / 7
    if shape == "extreme":
        return expit(random.normal(-8, 9, 2000))
    return census(random, 2000)["s"]


def _rounded(random: np.random.Generator, shape: str, decimals: int, shift: float) -> Outcomes:
    """Either run is the rounded one. It is judged against a reference, and as the next run."""
    scores = [_scores(random, shape), expit(logit(_scores(random, shape)) + shift)]
    rounded = random.integers(2)
    scores[rounded] = scores[rounded].round(decimals)
    event = RIGHT_ROUNDED if shift else WRONG_ROUNDED
    yield event, raises(watched(*({"s": each} for each in scores)), "score-drift")
    before, after = (
        measured({"y": random.random(2000) < each, "s": each}, ["curves"], **FEW_REPLICATES)
        for each in scores
    )
    yield event, raises(judged(after, [before]), "score-drift")


def _feed(random: np.random.Generator, rows: int, fault: str) -> Outcomes:
    """Thirty days against a reference. From the 21st on, ages may be broken."""
    day, days = (
        np.arange(30).repeat(rows),
        pl.date_range(date(2024, 1, 1), date(2024, 1, 30), eager=True),
    )
    if fault in ("census", "median"):
        table = pl.DataFrame(census(random, 2000 + len(day))).drop("y").rename({"AGEP": "age"})
    else:
        size = 2000 + len(day)
        table = pl.DataFrame({"s": random.random(size), "age": random.poisson(40, size)})
    reference, now = (
        table[:2000].with_columns(day=days[0]),
        table[2000:].with_columns(day=days.gather(day)),
    )
    share, value = {"median": (0.4, reference["age"].median()), "null": (0.3, None)}.get(
        fault, (0, None)
    )
    is_hit = pl.Series((day >= 20) & (random.random(len(day)) < share))
    now = now.with_columns(age=pl.when(is_hit).then(value).otherwise("age"))
    found = watched(reference.to_dict(), now.to_dict(), time="day", period="day").broken_features
    if share:
        dated = [x.column for x in found if not x.ended and "2024-01-20" <= x.since <= "2024-01-22"]
        yield RIGHT_BROKEN, dated == ["age"]
    else:
        yield WRONG_BROKEN, bool(found)


STUDIES = [
    Study("30 sound days of 20 rows", _feed, (20, "sound"), 0.04, quick=3),
    Study("census, 30 sound days of 100 rows", _feed, (100, "census"), 0.04, table=CENSUS),
    Study("30% of ages turn null, 100 rows a day", _feed, (100, "null"), 0.03, quick=3),
    Study("census, 40% of ages filled with the median", _feed, (100, "median"), 0.03, table=CENSUS),
    Study("960 postcodes, 4,000 rows", _sparse, (960, 4000, 4000, False), 0.1, quick=4),
    Study("40 codes, 200 rows", _sparse, (40, 200, 200, False), 0.1),
    Study("5,000 codes, 500 rows against 20,000", _sparse, (5000, 20_000, 500, False), 0.05),
    Study("census, age by schooling", _sparse, (None, 4000, 4000, False), 0.05, table=CENSUS),
    Study("480 of 960 postcodes", _sparse, (960, 4000, 4000, True), 0.03, quick=4),
    Study("census, half of those pairs", _sparse, (None, 4000, 4000, True), 0.03, table=CENSUS),
    Study("thirds, to 5 decimals", _rounded, ("thirds", 5, 0), 0.03, quick=3),
    Study("sevenths, to 3 decimals", _rounded, ("votes", 3, 0), 0.03),
    Study("extreme probabilities, to 5 decimals", _rounded, ("extreme", 5, 0), 0.03, quick=3),
    Study("census scores, to 5 decimals", _rounded, ("census", 5, 0), 0.03, table=CENSUS),
    Study("thirds, log odds up 0.1", _rounded, ("thirds", 5, 0.1), 0.02, quick=3),
    Study("census, log odds up 1", _rounded, ("census", 5, 1), 0.02, table=CENSUS),
]
