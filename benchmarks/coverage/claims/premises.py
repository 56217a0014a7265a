"""What a pass needs beside its interval, on simulated rows and on resampled census rows."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np
import polars as pl

from benchmarks.coverage.claims.study import Event, Outcomes, Study
from benchmarks.coverage.real import CENSUS, census
from benchmarks.coverage.running import FEW_REPLICATES, judged, measured, raises
from benchmarks.coverage.shapes import population
from evalpipe import pipeline
from evalpipe.config.loading import load_config
from evalpipe.results.document import Document

Rows = dict[str, np.ndarray]
Draw = Callable[[np.random.Generator, int], Rows]
SOUND = Event("A gate passes", "when the truth is 3 errors inside its bound", least=0.8)
BLOCKED = Event("A premise", "blocks a gate on sound rows", most=0.01)
COPIES = Event(
    "A premise",
    "blocks a gate when a tenth of the rows are copies, in continuous features",
    least=0.9,
)
TWICE = Event("A premise", "blocks a gate when every row is there twice", least=0.9)
NEAR_LEAK = Event(
    "A premise", "blocks a gate when a feature is the label in 98% of rows", least=0.9
)
POOLED = Event(
    "`min_n`", "does not excuse ten small levels that lost 30% of their flags", least=0.8
)
LEAK = Event("A premise", "blocks a gate when a feature is the label", least=0.9)
LOST = Event("A premise", "blocks a gate when 95% of the labels are lost", least=0.9)
LATE = Event(
    "A gate passes", "on precision that all rows miss, when positives get labels first", most=0.05
)
GONE = Event("`missing-level`", "is raised for a level that lost 70% of its labels", least=0.9)
NOT_GONE = Event("`missing-level`", "is raised when every level lost 20%", most=0.01)
SMALL = Event("`min_n`", "does not excuse small levels that are sound", most=0.05)
SILENT = Event("`min_n`", "does not excuse a level of 300 rows with no flag", least=0.9)
FAILING = Event("`min_n`", "lets recall fail where a level of 60 rows has no flag", least=0.9)
_EXTREMES = "Between extremes, `max_gap`"
WRONG_PASS = Event(_EXTREMES, "passes when the true gap is on the bound", most=0.05)
WRONG_FAIL = Event(_EXTREMES, "fails when the true gap is on the bound", most=0.05)
RIGHT_PASS = Event(_EXTREMES, "passes when the true gap is 3 errors under", least=0.8)
RIGHT_FAIL = Event(_EXTREMES, "fails when the true gap is 4 errors over", least=0.8)


def _simulated(random: np.random.Generator, rows: int) -> Rows:
    features = {f"x{at}": random.normal(size=rows) for at in range(3)}
    return population(0.4, 0.85).draw(rows, random) | features


def _scored(draw: Draw, random: np.random.Generator, rows: int) -> Rows:
    return {name: values for name, values in draw(random, rows).items() if name in ("y", "s")}


@cache
def _truth(draw: Draw) -> dict[str, float]:
    """The population's figures at a cutoff of 0.5."""
    if draw is _simulated:
        return population(0.4, 0.85).at(0.5)
    rows = pl.scan_parquet(CENSUS).filter(batch=0)
    y, flagged = pl.col("employed") == 1, pl.col("predicted_probability") >= 0.5
    figures = rows.select(
        recall=flagged.filter(y).mean(), precision=y.filter(flagged).mean(), prevalence=y.mean()
    )
    return figures.collect().row(0, named=True)


def _with_labels(rows: Rows, is_known: np.ndarray) -> dict[str, object]:
    return rows | {"y": pl.Series(rows["y"]).set(pl.Series(~is_known), None)}


def _sound(random: np.random.Generator, draw: Draw) -> Outcomes:
    """Every check runs, and a fifth of the labels are missing at random."""
    truth, rows = _truth(draw), _scored(draw, random, 1500)
    error = math.sqrt(truth["recall"] * (1 - truth["recall"]) / (1200 * truth["prevalence"]))
    rows["site"] = random.choice(list("abcd"), 1500)
    document = _whole_run(
        _with_labels(rows, random.random(1500) < 0.8),
        models={"m": {"scores": "s"}},
        slices=[{"column": "site", "order": list("abcd")}],
        gates=[
            {"metric": "recall", "min": truth["recall"] - 3 * error},
            {"metric": "recall", "slice": "site", "min": 0.1},
        ],
    )
    yield SOUND, document.gates[0].status == "pass"
    yield BLOCKED, any(result.blocked_by for result in document.gates)
    yield NOT_GONE, raises(document, "missing-level")


def _whole_run(rows: dict[str, object], **keys: object) -> Document:
    config = load_config({"dataset": {"target": "y"}, **keys, **FEW_REPLICATES})
    return pipeline.run(config, pipeline.Options(jobs=1, frame=pl.DataFrame(rows))).document


def _trained(random: np.random.Generator, draw: Draw, event: Event) -> Outcomes:
    rows = draw(random, 1500)
    if event == COPIES:
        rows = {name: np.r_[values[:1350], values[:150]] for name, values in rows.items()}
    if event == TWICE:
        rows = {name: np.tile(values, 2) for name, values in rows.items()}
    if event == NEAR_LEAK:
        rows["outcome"] = (rows["y"] == 1) ^ (random.random(1500) < 0.02)
    if event == LEAK:
        rows["outcome"] = rows["y"] * 2.0
    models = {"m": {"estimator": "sklearn.naive_bayes.GaussianNB"}}
    document = _whole_run(rows, models=models, gates=[{"metric": "roc_auc", "min": 0.5}])
    yield event, bool(document.gates[0].blocked_by)


def _lost_labels(random: np.random.Generator, draw: Draw) -> Outcomes:
    rows, uniform = _scored(draw, random, 4000), random.random(4000)
    gates = [{"metric": "precision", "min": round(_truth(draw)["precision"] + 0.01, 3)}]

    def run(chance: np.ndarray | float, **keys: object) -> Document:
        labelled = _with_labels(rows, uniform < chance)
        return judged(measured(labelled, ["selective labels", "slices"], **keys, **FEW_REPLICATES))

    yield LATE, run(np.where(rows["y"], 0.95, 0.6), gates=gates).verdict == "pass"
    gates = [{"metric": "precision", "min": 0.3}]
    yield LOST, bool(run(0.05, gates=gates).gates[0].blocked_by)
    rows["site"] = np.where(np.arange(4000) < 200, "a", "b")
    keys = {"slices": ["site"], "gates": [gates[0] | {"slice": "site"}]}
    yield GONE, raises(run(np.where(rows["site"] == "a", 0.3, 1), **keys), "missing-level")


def _small_levels(random: np.random.Generator, draw: Draw) -> Outcomes:
    """One large level and ten of 60 rows are sound. The bounds are at the truth."""
    site = np.repeat([*"Aabcdefghij"], [1500, *[60] * 10])
    rows, truth = _scored(draw, random, len(site)), _truth(draw)
    gates = [
        {"metric": metric, "slice": "site", "min": truth[metric], "min_n": 60}
        for metric in ("recall", "precision")
    ]

    def results(**columns: np.ndarray) -> dict[tuple[str, str | None], str]:
        keys = {"slices": ["site"], "gates": gates, **FEW_REPLICATES}
        document = judged(measured(rows | {"site": site} | columns, ["slices"], **keys))
        return {(each.metric, each.level): each.status for each in document.gates}

    sound = results()
    for metric in ("recall", "precision"):
        yield SMALL, any(key[0] == metric and key[1] != "A" for key in sound)
    is_lost = (site != "A") & (random.random(len(site)) < 0.3)
    weaker = results(s=np.where(is_lost, 0.01, rows["s"]))
    yield POOLED, any(metric == "recall" and level != "A" for metric, level in weaker)
    site = np.where(np.isin(site, [*"abcde"]), "B", site)
    broken = results(s=np.where(np.isin(site, ["B", "f"]), 0.01, rows["s"]))
    yield SILENT, broken.get(("precision", "B")) == "inconclusive"
    yield FAILING, broken.get(("recall", "f")) == "fail"


def _extremes(random: np.random.Generator, draw: Draw, kept: tuple[float, ...]) -> Outcomes:
    """Each level of 1,500 rows keeps a share of its flags, which sets its true selection rate."""
    level, truth = np.arange(len(kept)).repeat(1500), _truth(draw)
    rows = _scored(draw, random, len(level))
    rows["s"] = np.where(random.random(len(level)) < np.take(kept, level), rows["s"], 0.01)
    flagged = truth["prevalence"] * truth["recall"] / truth["precision"]
    low, high = flagged * min(kept), flagged * max(kept)
    error = math.sqrt((low * (1 - low) + high * (1 - high)) / 1500)
    rows["g"] = np.char.add("g", level.astype(str))
    document = measured(rows, ["slices"], slices=["g"], **FEW_REPLICATES)

    def verdict(errors: float) -> str | None:
        gate = {"metric": "selection_rate", "slice": "g", "max_gap": high - low + errors * error}
        return judged(document, gates=[gate]).verdict

    yield WRONG_PASS, verdict(0) == "pass"
    yield WRONG_FAIL, verdict(0) == "fail"
    yield RIGHT_PASS, verdict(3) == "pass"
    yield RIGHT_FAIL, verdict(-4) == "fail"


_CASES = [
    ("a fifth unlabelled", _sound, (), 0.2, 6),
    ("a trained model", _trained, (BLOCKED,), 0.04, 0),
    ("a leak", _trained, (LEAK,), 0.01, 0),
    ("a leak with errors", _trained, (NEAR_LEAK,), 0.01, 0),
    ("a file loaded twice", _trained, (TWICE,), 0.01, 0),
    ("lost labels", _lost_labels, (), 0.03, 4),
    ("ten small levels", _small_levels, (), 0.04, 4),
    ("five evenly spaced levels", _extremes, ((0.6, 0.7, 0.8, 0.9, 1),), 0.06, 6),
    ("two pairs of tied levels", _extremes, ((0.6, 0.6, 1, 1),), 0.06, 0),
]
STUDIES = [
    study
    for case, trial, settings, effort, quick in _CASES
    for study in (
        Study(f"{case}, simulated", trial, (_simulated, *settings), effort, quick),
        Study(f"{case}, census", trial, (census, *settings), effort, table=CENSUS),
    )
]
# Among the census's coarse features, a few copies cannot be told from rows that recur.
STUDIES.append(Study("copied rows, simulated", _trained, (_simulated, COPIES), 0.02))
