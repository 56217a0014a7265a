"""Rows picked for labelling: python -m benchmarks.coverage.picking [PICKS [SEED [CASE ...]]]

Each pool is picked from many times. The report on every pick is set against the pool's own figures,
from scikit-learn. It prints the table of docs/coverage.md, and exits with 1 if a target is missed.
"""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import expit, logit
from scipy.stats import binom
from sklearn import metrics

from evalpipe import pipeline
from evalpipe.config.loading import load_config
from evalpipe.data.tables import GROUP, ROW
from evalpipe.measure.estimate.candidate import Measurer
from evalpipe.picking.pool import load_pool
from evalpipe.picking.strata import RankedUnits, Strata
from evalpipe.workers import Workers

SHARED = Path(__file__).parents[3] / "shared" / "data"
LEAST_COVERAGE = 0.93
RANDOM_SAMPLES = 4_000
PICKS_FOR_EACH_REPORT = 5  # a mean squared error needs more draws than a coverage does
SHARES = ("precision", "recall", "f1", "accuracy")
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


def clustered(random: Generator) -> pl.DataFrame:
    group = random.integers(10_000, size=40_000)
    score = random.normal(-3.5, 2, len(group))
    y = random.random(len(group)) < expit(score + random.normal(size=10_000)[group])
    return pl.DataFrame({"y": y * 1, "s": expit(score), "g": group})


def census(random: Generator) -> pl.DataFrame:
    rows = pl.read_parquet(SHARED / "census_employment.parquet").sample(50_000, seed=1)
    return rows.select(y="employed", s="predicted_probability")


def cifar(random: Generator) -> pl.DataFrame:
    rows = pl.read_parquet(SHARED / "cifar10_scores.parquet")
    return rows.select(y=pl.col("label").rank("dense") - 1, s="probs")


@dataclass(frozen=True)
class Case:
    pool: Callable[[Generator], pl.DataFrame]
    worth: Mapping[str, float] = field(default_factory=dict)  # the targets, by metric
    budget: int = 1_000
    is_public: bool = False


HALF = dict.fromkeys(SHARES, 0.5)
CASES = {
    "calibrated": Case(rare, {"f1": 8, "recall": 3}),
    "far too high": Case(bent(1, 3)),
    "far too low": Case(bent(1, -3)),
    "overconfident": Case(bent(4, 0)),
    "blind to 15% of positives": Case(blind(0.15)),
    "blind to 30% of positives": Case(blind(0.3)),
    "useless": Case(useless(0.01), HALF),
    "useless, 20% positive": Case(useless(0.2), HALF),
    "a model added after the pick": Case(later_model),
    "groups": Case(clustered),
    "census": Case(census, budget=500, is_public=True),
    "CIFAR-10": Case(cifar, {"accuracy": 2.3}, budget=500, is_public=True),
}


def _shares(y: np.ndarray, given: np.ndarray) -> dict[str, np.ndarray]:
    """Along the last axis. A share of nothing is NaN."""
    found = {"accuracy": (y == given).mean(axis=-1)}
    if y.max() > 1:
        return found
    hits, actual, flagged = (x.sum(axis=-1) for x in (y * given, y, given))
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
    if "site" in rows:
        small = (rows["site"] == "small").to_numpy()
        truth |= {(x, "small"): float(v) for x, v in _shares(y[small], given[small]).items()}
    return truth


def _config(rows: pl.DataFrame, scores: str, seed: int, **dataset: str):
    model = {"scores": scores} | ({"classes": [*range(10)]} if rows["y"].max() > 1 else {})
    dataset |= {"id": "id", "target": "y"} | ({"group": "g"} if "g" in rows else {})
    keys = {"dataset": dataset, "models": {"m": model}, "seed": seed}
    keys |= {"slices": ["site"] if "site" in rows else [], "intervals": {"replicates": 200}}
    return load_config(keys).config


def _reported(rows: pl.DataFrame, picked: pl.DataFrame, seed: int) -> dict:
    sheet = rows.join(picked, left_on="id", right_on=ROW, how="left", maintain_order="left")
    sheet = sheet.with_columns(y=pl.when(pl.col("inclusion").is_not_null()).then("y"))
    config, workers = _config(rows, "s", seed, inclusion="inclusion"), Workers()
    options = pipeline.Options(jobs=1, frame=sheet)
    dataset = pipeline.dataset(config, options, workers)
    scored = pipeline.predictions(config, options, workers, dataset, None)
    evaluation = pipeline.statistics(config, options, workers, scored)
    found = {(x.metric, None): x.interval for x in evaluation.statistics.estimates if not x.class_}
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


def study(case: Case, reports: int, seed: int = 0) -> tuple[dict, dict]:
    """For each figure, whether each interval held it; and for each share, what a label is worth."""
    random = np.random.default_rng([seed, 1])
    rows = case.pool(random).with_columns(id=pl.int_range(pl.len()))
    y, score = rows["y"].to_numpy().astype(int), np.array(rows["s"].to_list())
    given = score.argmax(axis=1) if score.ndim == 2 else (score >= 0.5) * 1
    truth, guide = _truth(rows, given), "guide" if "guide" in rows else "s"
    options = pipeline.Options(jobs=1, frame=rows.drop("y"))
    pool = load_pool(_config(rows, guide, 0), options, Workers(), joins=False)
    # The strata do not depend on the seed, so they are made once, and each pick has new draws.
    units = Strata(_config(rows, guide, 0), pool, Workers(), rows.height).units.first
    units = units.sort(units.columns[0])
    members = pool.partitions[0]().select(f"^({ROW}|{GROUP})$")
    held, values = defaultdict(list), defaultdict(list)
    more = max(PICKS_FOR_EACH_REPORT, 200_000 // rows.height) if case.worth else 1
    for trial in range(reports * more):
        own = 1_000_000 * seed + trial
        redrawn = units.with_columns(draw=random.random(units.height))
        picked = RankedUnits.of(redrawn, case.budget + 1).picked(case.budget, own)
        picked = (picked.join(members, GROUP) if GROUP in picked else picked)[[ROW, "inclusion"]]
        at, weight = picked[ROW].to_numpy(), 1 / picked["inclusion"].to_numpy()
        values["accuracy"].append(np.average(y[at] == given[at], weights=weight))
        if score.ndim == 1:
            hits, actual, flagged = (weight @ x[at] for x in (y * given, y, given))
            with np.errstate(invalid="ignore"):
                ratios = hits / flagged, hits / actual, 2 * hits / (actual + flagged)
            for name, value in zip(SHARES, ratios, strict=False):
                values[name].append(value)
        if trial < reports:
            for key, interval in _reported(rows, picked, own).items():
                if key in truth and interval:
                    held[key].append(interval[1] <= truth[key] <= interval[2])
    drawn = np.array([random.choice(len(y), case.budget, False) for _ in range(RANDOM_SAMPLES)])
    worth = {
        name: np.nanmean((simple - truth[name, None]) ** 2)
        / np.nanmean((np.array(values[name]) - truth[name, None]) ** 2)
        for name, simple in _shares(y[drawn], given[drawn]).items()
    }
    return held, worth


def misses(case: Case, held: Mapping, worth: Mapping, slack: float = 1) -> Iterator[str]:
    """Coverage is missed if it is significantly under its target, at 1%."""
    for key, each in held.items():
        if binom.cdf(sum(each), len(each), LEAST_COVERAGE) < 0.01:
            yield f"{key} is covered in {np.mean(each):.1%}"
    for name, target in case.worth.items():
        if worth[name] < target * slack:
            yield f"a label is worth {worth[name]:.2f} for {name}, not {target}"


def main(reports: int = 100, seed: int = 0, *names: str) -> int:
    missed = []
    for name, case in CASES.items():
        if (names and name not in names) or (case.is_public and not SHARED.is_dir()):
            continue
        held, worth = study(case, int(reports), int(seed))
        shares = [
            f"{np.mean(held[x, None]):.0%}, {worth[x]:.3g}×" if x in worth else "–" for x in SHARES
        ]
        others = {key: np.mean(x) for key, x in held.items() if key[1] or key[0] not in SHARES}
        lowest = min(others, key=others.get)
        other = f"{others[lowest]:.0%} (`{lowest[0]}`{' in the slice' if lowest[1] else ''})"
        print(f"| {' | '.join([name, *shares, other])} |", flush=True)
        missed += [f"{name}: {each}" for each in misses(case, held, worth)]
    print(*missed, sep="\n", file=sys.stderr)
    return int(bool(missed))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
