"""Rows picked for labelling. The report on each pick is set against the pool's own figures."""

from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import expit, logit
from sklearn import metrics

from benchmarks.coverage.claims.study import Event, Outcomes, Study, covered, squared_error
from benchmarks.coverage.real import CENSUS
from benchmarks.coverage.running import FEW_REPLICATES, measured, raises
from evalpipe import pipeline, stages
from evalpipe.checks.candidates import comparisons
from evalpipe.checks.rows import selective_labels
from evalpipe.config.loading import load_config
from evalpipe.data.tables import GROUP, ROW
from evalpipe.measure.estimate.candidate import Measurer
from evalpipe.measure.evaluate import Evaluation
from evalpipe.picking.pool import load_pool
from evalpipe.picking.strata import RankedUnits, Strata
from evalpipe.workers import Workers

CIFAR = CENSUS.with_name("cifar10_scores.parquet")
CLAIM = "On picked rows"
FALSE_ALARM = Event(CLAIM, "`selective-labels` is a false alarm", most=0.02)
RANDOM_SAMPLES = 2_000
PICKS_FOR_EACH_REPORT = 5  # a mean squared error needs more draws than a coverage does
SHARES = ("precision", "recall", "f1", "accuracy")
_FIGURES = {None: "`{}`", "small": "`{}` in a slice", "rival": "a difference in `{}`"}
Generator = np.random.Generator


def rare(random: Generator, rows: int = 100_000, share: float = 0.01) -> pl.DataFrame:
    """Calibrated scores of ROC AUC 0.98, with a small slice."""
    y = random.random(rows) < share
    score = expit(3 * (random.normal(size=rows) + 3 * y) - 4.5 + logit(share))
    site = random.choice(["large", "small"], rows, p=[0.97, 0.03])
    return pl.DataFrame({"y": y * 1, "s": score, "site": site})


def bent(slope: float, shift: float) -> Callable[[Generator], pl.DataFrame]:
    def pool(random: Generator) -> pl.DataFrame:
        rows = rare(random)
        return rows.with_columns(s=expit(slope * logit(rows["s"].to_numpy()) + shift))

    return pool


def blind(share: float) -> Callable[[Generator], pl.DataFrame]:
    """This share of the positives score as the negatives do."""

    def pool(random: Generator) -> pl.DataFrame:
        rows = rare(random)
        hidden = random.random(rows.height) < 0.01 * share / (1 - share)
        return rows.with_columns(y=pl.col("y") | pl.Series(hidden * 1))

    return pool


def useless(share: float) -> Callable[[Generator], pl.DataFrame]:
    return lambda random: rare(random, share=share).with_columns(pl.col("y").shuffle(1))


def later_model(random: Generator) -> pl.DataFrame:
    """Rows are picked by `guide`. The model that is judged also flags 150 rows at random."""
    rows = rare(random)
    stray = pl.Series(random.random(rows.height) < 0.0015)
    return rows.with_columns(guide="s", s=pl.when(stray).then(0.9).otherwise("s"))


def two_models(random: Generator) -> pl.DataFrame:
    """The rival has the same log odds, with noise."""
    rows = rare(random)
    return rows.with_columns(rival=expit(random.normal(logit(rows["s"].to_numpy()), 1)))


def clustered(random: Generator) -> pl.DataFrame:
    group = random.integers(10_000, size=40_000)
    score = random.normal(-3.5, 2, len(group))
    y = random.random(len(group)) < expit(score + random.normal(size=10_000)[group])
    return pl.DataFrame({"y": y * 1, "s": expit(score), "g": group})


def census(random: Generator) -> pl.DataFrame:
    rows = pl.read_parquet(CENSUS).sample(50_000, seed=1)
    return rows.select(y="employed", s="predicted_probability")


def cifar(random: Generator) -> pl.DataFrame:
    rows = pl.read_parquet(CIFAR)
    return rows.select(y=pl.col("label").rank("dense") - 1, s="probs")


def _shares(
    y: np.ndarray, given: np.ndarray, weight: np.ndarray | None = None
) -> dict[str, np.ndarray]:
    """Along the last axis. A share of nothing is NaN."""
    found = {"accuracy": np.average(y == given, -1, weight)}
    if y.max() > 1:
        return found
    hits, actual, flagged = (np.average(x, -1, weight) for x in (y * given, y, given))
    with np.errstate(invalid="ignore"):
        ratios = hits / flagged, hits / actual, 2 * hits / (actual + flagged)
    return found | dict(zip(SHARES, ratios, strict=False))


def _truth(rows: pl.DataFrame, given: np.ndarray) -> dict[tuple[str, str | None], float]:
    y, score = rows["y"].to_numpy(), np.array(rows["s"].to_list())
    truth = {(name, None): float(value) for name, value in _shares(y, given).items()}
    if y.max() > 1:
        return truth | {("f1_macro", None): metrics.f1_score(y, given, average="macro")}
    truth["roc_auc", None] = metrics.roc_auc_score(y, score)
    truth["average_precision", None] = metrics.average_precision_score(y, score)
    truth["brier", None] = metrics.brier_score_loss(y, score)
    if "rival" in rows:
        theirs = _truth(rows.select("y", s="rival"), (rows["rival"].to_numpy() >= 0.5) * 1)
        truth |= {(x, "rival"): value - truth[x, None] for (x, _), value in theirs.items()}
    if "site" in rows:
        small = (rows["site"] == "small").to_numpy()
        truth |= {(x, "small"): float(v) for x, v in _shares(y[small], given[small]).items()}
    return truth


def _config(rows: pl.DataFrame, scores: str, seed: int, **dataset: str):
    model = {"scores": scores} | ({"classes": [*range(10)]} if rows["y"].max() > 1 else {})
    dataset |= {"id": "id", "target": "y"} | ({"group": "g"} if "g" in rows else {})
    models = {"m": model} | ({"rival": {"scores": "rival"}} if "rival" in rows else {})
    keys = {"dataset": dataset, "models": models, "seed": seed}
    keys |= {"slices": ["site"] if "site" in rows else [], "intervals": {"replicates": 200}}
    return load_config(keys).config


def _evaluated(rows: pl.DataFrame, picked: pl.DataFrame, seed: int) -> Evaluation:
    sheet = rows.join(picked, left_on="id", right_on=ROW, how="left", maintain_order="left")
    sheet = sheet.with_columns(y=pl.when(pl.col("inclusion").is_not_null()).then("y"))
    config, workers = _config(rows, "s", seed, inclusion="inclusion"), Workers()
    options = pipeline.Options(jobs=1, frame=sheet)
    dataset = stages.dataset(config, options, workers)
    scored = stages.predictions(config, options, workers, dataset, None)
    return stages.statistics(config, options, workers, scored)


def _intervals(evaluation: Evaluation) -> dict:
    estimates = evaluation.statistics.estimates
    found = {(x.metric, None): x.interval for x in estimates if x.model == "m" and not x.class_}
    for each in comparisons.CHECK(evaluation).comparisons:
        if each.low is not None and not (each.class_ or each.slice):
            found[each.metric, "rival"] = each.difference, each.low, each.high
    if scope := evaluation.design.scope("slice"):
        at, forms = (
            scope.levels.index("small"),
            [x for x in evaluation.forms if x.metric.id in SHARES],
        )
        for (form, _), measure in Measurer(evaluation.reduced, forms, scope).measures(0).items():
            interval = [x[at, 0] for x in (measure.value, *measure.ends())]
            if not form.named:
                found[form.metric.id, "small"] = interval if np.isfinite(interval).all() else None
    return found


def _picks(
    random: Generator,
    make_pool: Callable[[Generator], pl.DataFrame],
    worth: Mapping[str, float],
    budget: int = 1_000,
    reports: int = 25,
) -> Outcomes:
    """One pool, picked from many times. `worth` is what a label must count for, by metric."""
    rows = make_pool(random).with_columns(id=pl.int_range(pl.len()))
    y, score = rows["y"].to_numpy().astype(int), np.array(rows["s"].to_list())
    given = score.argmax(axis=1) if score.ndim == 2 else (score >= 0.5) * 1
    truth, guide = _truth(rows, given), "guide" if "guide" in rows else "s"
    drawn = np.array([random.choice(len(y), budget, False) for _ in range(RANDOM_SAMPLES)])
    of_random = {
        name: np.nanmean((values - truth[name, None]) ** 2)
        for name, values in _shares(y[drawn], given[drawn]).items()
    }
    options = pipeline.Options(jobs=1, frame=rows.drop("y"))
    pool = load_pool(_config(rows, guide, 0), options, Workers(), joins=False)
    # The strata do not depend on the seed, so they are made once, and each pick has new draws.
    units = Strata(_config(rows, guide, 0), pool, Workers(), rows.height).units.first
    units = units.sort(units.columns[0])
    members = pool.partitions[0]().select(f"^({ROW}|{GROUP})$")
    for trial in range(reports * max(PICKS_FOR_EACH_REPORT, 200_000 // rows.height)):
        seed = int(random.integers(2**31))
        redrawn = units.with_columns(draw=random.random(units.height))
        picked = RankedUnits.of(redrawn, budget + 1).picked(budget, seed)
        picked = (picked.join(members, GROUP) if GROUP in picked else picked)[[ROW, "inclusion"]]
        at, weight = picked[ROW].to_numpy(), 1 / picked["inclusion"].to_numpy()
        for name, value in _shares(y[at], given[at], weight).items():
            if np.isfinite(value):
                error = (value - truth[name, None]) ** 2 / of_random[name]
                yield squared_error(CLAIM, name, worth.get(name)), error
        if trial < reports:
            evaluation = _evaluated(rows, picked, seed)
            if trial % 5 == 0:  # the check takes longer than the figures do
                yield FALSE_ALARM, bool(selective_labels.CHECK(evaluation).findings)
            for (name, level), interval in _intervals(evaluation).items():
                if (name, level) in truth and interval:
                    event = covered(CLAIM, _FIGURES[level].format(name))
                    yield event, interval[1] <= truth[name, level] <= interval[2]


def _sheet(random: Generator, grouped: bool, least: float, deleted: float = 0) -> Outcomes:
    """A design of one's own, in which each row or group is drawn by itself, as its score says.

    That share of the negatives is then `deleted` from the sheet.
    """
    group = random.integers(2_000, size=10_000) if grouped else np.arange(10_000)
    score = expit(random.normal(-1, 2, 10_000))[group]
    y, chance = (random.random(10_000) < score) * 1, np.maximum(score / 4, least)
    is_kept = (random.random(10_000)[group] < chance) & (random.random(10_000) >= deleted * (1 - y))
    table = pl.DataFrame({"y": y, "s": score, "p": chance, "g": group})
    table = table.with_columns(pl.when(pl.Series(is_kept)).then(pl.col("y", "p")))
    dataset = {"inclusion": "p"} | ({"group": "g"} if grouped else {})
    document = measured(table.to_dict(), ["selective labels"], dataset=dataset, **FEW_REPLICATES)
    found = Event(CLAIM, "`selective-labels` finds that rows were deleted", least=0.9)
    yield found if deleted else FALSE_ALARM, raises(document, "selective-labels")


def _study(case: str, *settings: object, table: Path | None = None) -> Study:
    return Study(f"picked, {case}", _picks, settings, 0.008, table=table)


_HALF = dict.fromkeys(SHARES, 0.5)
STUDIES = [
    _study("calibrated scores", rare, {"f1": 8, "recall": 3}),
    _study("scores far too high", bent(1, 3), {}),
    _study("scores far too low", bent(1, -3), {}),
    _study("overconfident scores", bent(4, 0), {}),
    _study("scores blind to 15% of positives", blind(0.15), {}),
    _study("scores blind to 30% of positives", blind(0.3), {}),
    _study("useless scores", useless(0.01), _HALF),
    _study("useless scores, 20% positive", useless(0.2), _HALF),
    _study("two models", two_models, {}),
    _study("a model added after the pick", later_model, {}),
    _study("groups of four", clustered, {}),
    _study("500 of the census", census, {}, 500, table=CENSUS),
    _study("500 of CIFAR-10", cifar, {"accuracy": 2.3}, 500, table=CIFAR),
    Study("a sound sheet", _sheet, (False, 0.05), 0.2),
    Study("a sound sheet, with weights up to 500", _sheet, (False, 0.002), 0.2),
    Study("a sound sheet of groups", _sheet, (True, 0.02), 0.2),
    Study("a sheet that lost 30% of its negatives", _sheet, (False, 0.05, 0.3), 0.1),
]
