"""Figures from a judge's labels and a few of people's, and the agreement of raters."""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import count

import numpy as np
import polars as pl
from scipy.special import expit

from benchmarks.coverage.claims.study import Event, Outcomes, Study, covered, squared_error
from benchmarks.coverage.real import CENSUS
from benchmarks.coverage.running import measured, raises
from evalpipe import pipeline
from evalpipe.config.loading import load_config
from evalpipe.measure.estimate.differences import compare
from evalpipe.measure.estimate.measure import Measures
from evalpipe.results.figures import Comparison

Rows = dict[str, np.ndarray]

RELEVANCE = CENSUS.with_name("relevance_judges.csv")
_POOL, _AT_ONCE = 20_000, 50
_MODELS = {"m": {"predictions": "m"}, "rival": {"predictions": "rival"}}
_SETTINGS = {"models": _MODELS, "intervals": {"replicates": 400}}
_CLAIM = "With a judge"


def _noisy(random: np.random.Generator, labels: np.ndarray, right: float) -> np.ndarray:
    classes = max(labels.max() + 1, 2)
    other = (labels + random.integers(1, classes, len(labels))) % classes
    return np.where(random.random(len(labels)) < right, labels, other)


def _judge(random: np.random.Generator, rows: Rows, kind: str) -> np.ndarray:
    y, draw = rows["y"], random.random(len(rows["y"]))
    match kind:
        case "good":
            return _noisy(random, y, 0.95)
        case "useless":
            return random.permutation(y)
        case "flattering":  # it sides with the model on half of its errors
            return np.where(draw < 0.5, rows["m"], y)
        case "lenient":  # it calls a third of the negatives positive
            return np.where(draw < 1 / 3, 1, y)
        case "slightly flattering":
            return np.where(draw < 0.18, rows["m"], y)
        case "nearly perfect":  # its rare errors all favour the model
            return np.where(draw < 0.08, rows["m"], y)
    raise ValueError(kind)


def _figures(y: np.ndarray, answers: np.ndarray) -> dict[str, float]:
    classes = max(y.max() + 1, 2)
    matrix = np.bincount(y * classes + answers, minlength=classes**2).reshape(classes, -1) / len(y)
    right, actual, given = matrix.diagonal(), matrix.sum(axis=1), matrix.sum(axis=0)
    f1, chance = 2 * right / (actual + given), actual @ given
    found = {"accuracy": right.sum(), "kappa": (right.sum() - chance) / (1 - chance)}
    if classes > 2:
        return found | {"f1_macro": f1.mean(), "balanced_accuracy": (right / actual).mean()}
    return found | {"precision": right[1] / given[1], "recall": right[1] / actual[1], "f1": f1[1]}


def _measured(pools: Sequence[Rows], **dataset: object) -> tuple[Measures, list[Comparison]]:
    """Each pool is one level of a slice, so that one run of the engine measures them all."""
    table = pl.concat(
        pl.DataFrame(rows).with_columns(pool=pl.lit(f"p{at:02}")) for at, rows in enumerate(pools)
    ).with_columns(y=pl.when("is_labelled").then("y"))
    classes = list(map(str, range(max(pools[0]["y"].max() + 1, 2))))
    keys = {"target": "y", "classes": classes, **dataset}
    loaded = load_config({"dataset": keys, "slices": ["pool"], **_SETTINGS})
    run = pipeline.run_up_to("statistics", loaded, pipeline.Options(jobs=1, frame=table))[0]
    measurer = run.measurer(run.design.scope("slice"))
    own, rival = measurer.measures(0), measurer.measures(1)
    return own, list(compare(measurer, (1, 0), rival, own, run.forms, None))


def _outcomes(draw: Callable[[], Rows], worth: float = 0, **dataset: str) -> Outcomes:
    """The truth is each pool's own figure. `worth` is what one label must count for, if given."""
    pools = [draw() for _ in range(_AT_ONCE)]
    measures, differences = _measured(pools, proxy="judge", **dataset)
    truths, rivals = ([_figures(x["y"], x[model]) for x in pools] for model in _MODELS)
    found = {form.metric.id: each for (form, _), each in measures.items() if not form.named}
    for metric in truths[0]:
        for truth, low, high in zip(truths, *map(np.ravel, found[metric].ends()), strict=True):
            if np.isfinite(low):
                yield covered(_CLAIM, f"`{metric}`"), low <= truth[metric] <= high
    for each in differences:
        if each.low is not None and not each.class_ and each.metric in truths[0]:
            gap = rivals[at := int(each.level[1:])][each.metric] - truths[at][each.metric]
            yield covered(_CLAIM, f"a difference in `{each.metric}`"), each.low <= gap <= each.high
    event = squared_error(_CLAIM, "accuracy", worth if worth > 1 else None)
    for rows, truth, value in zip(pools, truths, found["accuracy"].value[:, 0], strict=True):
        share, known = truth["accuracy"], rows["is_labelled"]
        yield event, (value - share) ** 2 / (share * (1 - share) / known.sum() * (1 - known.mean()))
    if worth == 1:
        yield from _widening(pools, measures, differences)


def _widening(pools: Sequence[Rows], measures: Measures, differences: list[Comparison]) -> Outcomes:
    """Every figure and difference, against a run that has no judge."""
    alone, their_differences = _measured(pools)
    event = Event(_CLAIM, "that is useless, an interval is over 5% wider", most=0)
    for key, measure in measures.items():
        ratios = np.subtract(*measure.ends()) / np.subtract(*alone[key].ends())
        yield from ((event, ratio > 1.05) for ratio in ratios[np.isfinite(ratios)])
    widths = {x.key: x.high - x.low for x in their_differences if x.low is not None}
    for each in (x for x in differences if x.key in widths):
        yield event, each.high - each.low > 1.05 * widths[each.key]


def _pool(random: np.random.Generator, kind: str, shares: tuple[float, ...], right: float) -> Rows:
    y = random.choice(len(shares), _POOL, p=shares)
    rows = {"y": y, "m": _noisy(random, y, right)}
    rows["rival"] = np.where(random.random(_POOL) < 0.6, rows["m"], _noisy(random, y, right + 0.02))
    return rows | {"judge": _judge(random, rows, kind)}


def _at_random(random: np.random.Generator, rows: int, labels: int) -> np.ndarray:
    return random.permutation(rows) < labels


def _simulated(
    random: np.random.Generator,
    kind: str,
    labels: int,
    worth: float = 0,
    shares: tuple[float, ...] = (0.6, 0.4),
    right: float = 0.75,
) -> Outcomes:
    def draw() -> Rows:
        known = _at_random(random, _POOL, labels)
        return _pool(random, kind, shares, right) | {"is_labelled": known}

    yield from _outcomes(draw, worth)


def _picked(random: np.random.Generator) -> Outcomes:
    """Flagged rows are eight times as likely to be labelled."""

    def draw() -> Rows:
        rows = _pool(random, "flattering", (0.9, 0.1), 0.9)
        inclusion = np.where(rows["m"] == 1, 0.08, 0.01)
        return rows | {"p": inclusion, "is_labelled": random.random(_POOL) < inclusion}

    yield from _outcomes(draw, inclusion="p")


def _grouped(random: np.random.Generator) -> Outcomes:
    """Forty whole groups of ten are labelled. The models and the judge all err group by group."""
    group, firsts = np.arange(_POOL) // 10, count(0, _POOL)

    def draw() -> Rows:
        rows = {"y": (y := (random.random(_POOL) < 0.4) * 1), "g": group + next(firsts)}
        for name, log_odds in {"m": -1.4, "rival": -1.4, "judge": -3.5}.items():
            chance = expit(random.normal(log_odds, 1.2, _POOL)[group])
            rows[name] = y ^ (random.random(_POOL) < chance)
        return rows | {"is_labelled": _at_random(random, _POOL // 10, 40)[group]}

    yield from _outcomes(draw, group="g")


@cache
def _relevance() -> Rows:
    names = {"y": "human", "m": "judge_d", "rival": "judge_b", "judge": "judge_a"}
    table = pl.read_csv(RELEVANCE).filter(pl.col("judge_d") < 4).select(**names)
    return {each.name: each.to_numpy() for each in table}


def _real(random: np.random.Generator, labels: int) -> Outcomes:
    rows = _relevance()
    yield from _outcomes(lambda: rows | {"is_labelled": _at_random(random, len(rows["y"]), labels)})


def _audit(random: np.random.Generator, tilt: float) -> Outcomes:
    """Rows on which the judge and the model differ are `tilt` times as likely to be labelled."""
    rows = _pool(random, "good", (0.6, 0.4), 0.75)
    is_labelled = random.random(_POOL) < 0.015 * np.where(rows["m"] == rows["judge"], 1, tilt)
    columns = rows | {"y": pl.Series(rows["y"]).set(pl.Series(~is_labelled), None)}
    document = measured(columns, ["selective labels"], dataset={"proxy": "judge"}, **_SETTINGS)
    bounds = {"least": 0.9} if tilt > 1 else {"most": 0.02}
    what = "`selective-labels` is " + ("raised" if tilt > 1 else "a false alarm")
    yield Event(_CLAIM, what, **bounds), raises(document, "selective-labels")


def _votes(random: np.random.Generator, rows: int, classes: int, right: float) -> Rows:
    """Three raters and a model that are all alike. The third rater skips a third of the rows."""
    truth = random.choice(classes, rows, p=(shares := np.arange(classes) + 1.0) / shares.sum())
    truth[:classes] = np.arange(classes)
    found = {name: _noisy(random, truth, right) for name in ("a", "b", "c", "m")}
    return found | {"c": np.where(random.random(rows) < 1 / 3, np.nan, found["c"])}


@cache
def _true_alpha(classes: int, right: float, ordered: bool) -> float:
    import krippendorff

    votes = _votes(np.random.default_rng(1), 300_000, classes, right)
    level = "ordinal" if ordered else "nominal"
    return krippendorff.alpha([votes[name] for name in "abc"], level_of_measurement=level)


def _raters(
    random: np.random.Generator, rows: int, classes: int, right: float, ordered: bool = False
) -> Outcomes:
    keys = {"target": None, "raters": list("abc"), "classes": list(map(str, range(classes)))}
    document = measured(
        _votes(random, rows, classes, right),
        ["labellers"],
        dataset=keys | {"ordered": ordered},
        **_SETTINGS | {"models": {"m": _MODELS["m"]}},
    )
    found = {each.metric: each for each in document.agreement}
    alpha, gap = found["krippendorff_alpha"], found["model_less_raters"]
    is_inside = alpha.low <= _true_alpha(classes, right, ordered) <= alpha.high
    yield (
        Event("With raters", "alpha has an interval that holds its true value", least=0.93),
        is_inside,
    )
    event = Event("With raters", "a model that is like them is said to differ", most=0.06)
    yield event, not gap.low <= 0 <= gap.high


_FIVE = (0.4, 0.3, 0.15, 0.1, 0.05)
STUDIES = [
    Study("a judge right on 95%, 500 labels", _simulated, ("good", 500, 2.5), 0.01),
    Study("a judge right on 95%, 50 labels", _simulated, ("good", 50), 0.01),
    Study("a judge that flatters the model", _simulated, ("flattering", 300), 0.01, quick=1),
    Study("a judge that flags too much", _simulated, ("lenient", 300), 0.01),
    Study("a useless judge", _simulated, ("useless", 200, 1), 0.01),
    Study("a nearly perfect judge, 100 labels", _simulated, ("nearly perfect", 100), 0.01),
    Study("a judge wrong on 4%, 100 labels", _simulated, ("slightly flattering", 100), 0.01),
    Study("a judge, 3% positive", _simulated, ("good", 1000, 0, (0.97, 0.03), 0.95), 0.01),
    Study("a judge, five classes", _simulated, ("good", 300, 0, _FIVE), 0.01),
    Study("a judge, ten classes", _simulated, ("flattering", 200, 0, (0.1,) * 10), 0.01),
    Study("a judge, picked rows", _picked, (), 0.01),
    Study("a judge, 40 groups", _grouped, (), 0.01),
    Study("a judge of relevance, 400 labels", _real, (400,), 0.01, table=RELEVANCE),
    Study("a judge, random labels", _audit, (1,), 0.2),
    Study("a judge, disputed rows twice as often", _audit, (2,), 0.05),
    Study("3 raters, 40 rows", _raters, (40, 2, 0.9), 0.3, quick=12),
    Study("3 raters who seldom differ, 60 rows", _raters, (60, 2, 0.99), 0.3),
    Study("3 raters, 4 grades, 200 rows", _raters, (200, 4, 0.7, True), 0.3),
]
