"""Weak segments, importance, doubtful labels, disparities and rating grades."""

import numpy as np
import polars as pl
from scipy.special import expit, ndtr
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from benchmarks.coverage.claims.study import Event, Outcomes, Study
from benchmarks.coverage.running import FEW_REPLICATES, judged, measured, raises

FALSE_SEGMENT = Event(
    "`weak-segment`", "is raised for a model that is calibrated everywhere", most=0.05
)
SEGMENT = Event("`weak-segment`", "finds a 5% segment with three times the errors", 0.9)
FALSE_DOUBT = Event("`doubtful-labels`", "is raised for a calibrated model", most=0.05)
DOUBT = Event(
    "`doubtful-labels`", "is raised when a tenth of an easy task's labels are flipped", 0.9
)
FALSE_DISPARITY = Event("`disparity`", "is raised for equal groups", most=0.05)
DISPARITY = Event(
    "`disparity`", "is raised when one group's scores are half a deviation lower", 0.8
)
RATIO = Event("`disparities`", "has an interval that holds the true ratio", 0.93)
FALSE_PARITY = Event("A `min_ratio` gate", "passes when the true ratio is just under it", most=0.05)
FALSE_GRADE = Event("`grades`", "marks any of 20 sound grades", most=0.05)
GRADE = Event("`grades`", "marks one of 20 whose risk is doubled", 0.8)
LOSS = Event("`importance`", "has an interval that holds the true loss", 0.92)
FALSE_DOMINANT = Event(
    "`dominant-feature`", "is raised when three features matter equally", most=0.05
)
DOMINANT = Event("`dominant-feature`", "names a feature of three times the others' weight", 0.9)


def _segments(random: np.random.Generator, rows: int, planted: bool, group: int) -> Outcomes:
    """Rows of one group share their features, and in part their noise."""
    x = random.normal(size=(rows // group, 30)).repeat(group, axis=0)
    score = expit(2.5 * x[:, 0] + 2 * x[:, 1] - 1)
    shared = random.normal(size=rows // group).repeat(group)
    y = ndtr((shared + random.normal(size=rows)) / np.sqrt(2)) < score
    inside, wrong = (x[:, 2] > 0.674) & (x[:, 3] < -0.842), (score >= 0.5) != y
    if planted:
        y ^= inside & ~wrong & (random.random(rows) < 2 * wrong.mean() / (1 - wrong.mean()))
    table = pl.DataFrame(x, [f"x{k}" for k in range(30)]).with_columns(
        y=y, s=score, g=np.arange(rows) // group, x29=pl.col("x29").round().cast(str) + "c"
    )
    dataset = {"group": "g"} if group > 1 else {"exclude": ["g"]}
    document = measured(
        table, ["segments"], dataset=dataset, diagnose=["segments"], **FEW_REPLICATES
    )
    if not planted:
        yield FALSE_SEGMENT, bool(document.segments)
        return
    found = [table.select(pl.sql_expr(x.where)).to_series().to_numpy() for x in document.segments]
    yield SEGMENT, any((each & inside).sum() > (each | inside).sum() / 2 for each in found)


def _calibrated(random: np.random.Generator, rows: int, centre: float, spread: float) -> Outcomes:
    score = expit(random.normal(centre, spread, rows))
    columns = {"y": random.random(rows) < score, "s": score}
    document = measured(columns, ["labels"], diagnose=["labels"], **FEW_REPLICATES)
    yield FALSE_DOUBT, raises(document, "doubtful-labels")


def _flipped(random: np.random.Generator, rows: int, learns_them: bool) -> Outcomes:
    truth = random.random(2 * rows) < 0.4
    x = random.normal(size=(2 * rows, 5)) + 1.8 * truth[:, None]
    y = truth ^ (random.random(2 * rows) < 0.1)
    model = LogisticRegression().fit(x[:rows], (y if learns_them else truth)[:rows])
    columns = {"y": y[rows:], "s": model.predict_proba(x[rows:])[:, 1]}
    document = measured(columns, ["labels"], diagnose=["labels"], **FEW_REPLICATES)
    yield DOUBT, raises(document, "doubtful-labels")


def _groups(random: np.random.Generator, sizes: tuple[int, ...], lower: float) -> Outcomes:
    group = np.arange(len(sizes)).repeat(sizes)
    logit = random.normal(-0.5, 1.5, len(group))
    score = expit(logit - 1.5 * lower * (group == 1))
    columns = {
        "y": random.random(len(group)) < expit(logit),
        "s": score,
        "g": np.char.add("g", group.astype(str)),
    }
    document = measured(columns, ["slices"], fairness=["g"], **FEW_REPLICATES)
    yield DISPARITY if lower else FALSE_DISPARITY, raises(document, "disparity")
    truth = ndtr(-1 / 3 - lower) / ndtr(-1 / 3)
    (own,) = (x for x in document.disparities if (x.level, x.metric) == ("g1", "selection_rate"))
    yield RATIO, own.ratio_low <= truth <= own.ratio_high
    if lower:
        gate = {"metric": "selection_rate", "slice": "g", "min_ratio": round(truth + 0.001, 3)}
        yield FALSE_PARITY, judged(document, gates=[gate]).verdict == "pass"


def _grades(random: np.random.Generator, times: float) -> Outcomes:
    grade = np.arange(20).repeat(500)
    risk = np.geomspace(0.002, 0.3, 20)[grade]
    columns = {
        "y": random.random(len(grade)) < risk * np.where(grade == 14, times, 1),
        "s": risk,
        "g": grade,
    }
    found = measured(columns, ["grades"], grades={"column": "g"}, **FEW_REPLICATES).grades
    if times > 1:
        yield GRADE, found[14].understated
    else:
        yield FALSE_GRADE, any(each.understated or each.out_of_order for each in found)


def _leaning(random: np.random.Generator, first: float) -> Outcomes:
    weights = np.array([first, 1, 1, 0]) * 0.8
    x = random.normal(size=(200_000, 4))
    y = random.random(len(x)) < expit(x @ weights)
    columns = {"y": y[:2000], "test": np.arange(2000) >= 1500} | dict(
        zip("abcd", x[:2000].T, strict=True)
    )
    document = measured(
        columns,
        ["importance"],
        models={"m": {"estimator": "sklearn.linear_model.LogisticRegression"}},
        split={"method": "column", "column": "test", "test": "true"},
        diagnose=["importance"],
        **FEW_REPLICATES,
    )
    yield DOMINANT if first > 1 else FALSE_DOMINANT, raises(document, "dominant-feature")
    fitted = LogisticRegression().fit(x[:1500], y[:1500]).coef_[0]
    shuffled = np.c_[random.permutation(x[:, 0]), x[:, 1:]]
    truth = roc_auc_score(y, x @ fitted) - roc_auc_score(y, shuffled @ fitted)
    (own,) = (each for each in document.importance if each.features == ["a"])
    yield LOSS, own.low <= truth <= own.high


STUDIES = [
    Study("20,000 rows, 30 features", _segments, (20_000, False, 1), 0.07, quick=4),
    Study("2,000 rows, 30 features", _segments, (2000, False, 1), 0.14),
    Study("5,000 rows in groups of 10", _segments, (5000, False, 10), 0.07),
    Study("20,000 rows, 30 features", _segments, (20_000, True, 1), 0.035, quick=4),
    Study("5,000 rows, 30 features", _segments, (5000, True, 1), 0.035),
    Study("ROC AUC 0.74, 500 rows", _calibrated, (500, 0, 1), 0.21, quick=4),
    Study("ROC AUC 0.82, 500 rows", _calibrated, (500, 0, 1.5), 0.21),
    Study("ROC AUC 0.87, 5,000 rows", _calibrated, (5000, 0, 2), 0.14),
    Study("ROC AUC 0.74, 10% positive, 5,000 rows", _calibrated, (5000, -2.5, 1), 0.14),
    Study("the model learnt from clean labels, 500 rows", _flipped, (500, False), 0.14, quick=4),
    Study(
        "the model learnt from flipped labels, 1,000 rows", _flipped, (1000, True), 0.14, quick=4
    ),
    Study("two groups of 1,000", _groups, ((1001, 1000), 0), 0.21, quick=4),
    Study(
        "eight groups, from 15 to 2,000 rows",
        _groups,
        ((2000, 60, 500, 200, 100, 30, 20, 15), 0),
        0.21,
    ),
    Study("300 rows against 2,000", _groups, ((2000, 300), 0.5), 0.21, quick=4),
    Study("500 rows in each", _grades, (1,), 0.28, quick=4),
    Study("500 rows in each, at 8%", _grades, (2,), 0.07, quick=4),
    Study("500 test rows, equal weights", _leaning, (1,), 0.07, quick=4),
    Study("500 test rows, one strong feature", _leaning, (3,), 0.07, quick=4),
]
