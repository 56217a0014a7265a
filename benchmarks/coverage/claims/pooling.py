"""Whether the prediction interval over sites holds a new site's true figure."""

from functools import cache

import numpy as np
import polars as pl
from scipy.special import expit, logit, ndtr, ndtri
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from benchmarks.coverage.claims.study import Event, Outcomes, Study
from benchmarks.coverage.real import CENSUS
from benchmarks.coverage.running import Columns, measured

BRAIN_INJURY = CENSUS.with_name("brain_injury.csv")
_NAMES = {
    "roc_auc": "ROC AUC",
    "oe_ratio": "observed / expected",
    "calibration_slope": "calibration slope",
    "recall": "recall",
}
HOLDS = {
    id: Event("`pooled` predicts a new site's", name, least=0.9) for id, name in _NAMES.items()
}
MEAN = Event("`pooled` has an interval", "that holds the mean ROC AUC", least=0.93)
_AUC, _CUTOFF, _USUAL = 0.78, 0.25, np.sqrt(2) * ndtri(0.78)
_NODES = ndtri((np.arange(200) + 0.5) / 200)


def _pooled(columns: Columns) -> dict:
    document = measured(
        columns,
        ["slices"],
        slices=[{"column": "site", "pool": True, "metrics": ["recall"]}],
        thresholds=[_CUTOFF],
        intervals={"replicates": 200},
    )
    return {each.metric: each for each in document.pooled}


def _covered(pooled: dict, truths: dict[str, np.ndarray]) -> Outcomes:
    for id, truth in truths.items():
        low, high = pooled[id].prediction
        yield HOLDS[id], np.mean((low <= truth) & (truth <= high))


def _simulated(random: np.random.Generator, sites: int, rows: int, spread: float) -> Outcomes:
    """Sites differ in size, and by `spread` in the log odds of ROC AUC and of the prevalence."""

    def drawn(count: int) -> tuple[np.ndarray, np.ndarray]:
        auc, prevalence = expit(random.normal(logit([_AUC, _CUTOFF]), spread, (count, 2))).T
        return np.sqrt(2) * ndtri(auc), prevalence

    def risk(marker: np.ndarray) -> np.ndarray:
        return expit(logit(_CUTOFF) + _USUAL * marker)

    apart, prevalence = drawn(sites)
    site = np.repeat(np.arange(sites), (rows * random.lognormal(0, 0.5, sites)).astype(int))
    label = random.random(len(site)) < prevalence[site]
    scores = risk(random.normal(apart[site] * (label - 0.5)))
    pooled = _pooled({"y": label, "s": scores, "site": site})
    apart, prevalence = drawn(200)
    ill, well = (risk(_NODES + side * apart[:, None]).mean(axis=1) for side in (0.5, -0.5))
    truths = {
        "roc_auc": ndtr(apart / np.sqrt(2)),
        "oe_ratio": prevalence / (prevalence * ill + (1 - prevalence) * well),
        "calibration_slope": apart / _USUAL,
        "recall": ndtr(apart / 2),
    }
    yield from _covered(pooled, truths)
    yield MEAN, pooled["roc_auc"].low <= _AUC <= pooled["roc_auc"].high


@cache
def _studies() -> tuple[list[pl.DataFrame], dict[str, np.ndarray]]:
    """Each study's rows, and the figures of them all, which stand for its truth."""
    studies = pl.read_csv(BRAIN_INJURY).select("study", y="died", s="risk").partition_by("study")
    figures = []
    for _, label, risk in (map(pl.Series.to_numpy, each) for each in studies):
        slope = LogisticRegression(C=1e9).fit(logit(risk)[:, None], label).coef_.item()
        recall = np.mean(risk[label == 1] >= _CUTOFF)
        figures.append([roc_auc_score(label, risk), label.mean() / risk.mean(), slope, recall])
    return studies, dict(zip(_NAMES, np.array(figures).T, strict=True))


def _brain_injury(random: np.random.Generator) -> Outcomes:
    """Eight studies, with their rows resampled, predict the other five."""
    studies, truths = _studies()
    seen, unseen = np.split(random.permutation(len(studies)), [8])
    rows = pl.concat(
        x[random.integers(x.height, size=x.height)] for x in map(studies.__getitem__, seen)
    )
    pooled = _pooled(rows.rename({"study": "site"}).to_dict())
    yield from _covered(pooled, {id: truth[unseen] for id, truth in truths.items()})


STUDIES = [
    Study("8 sites of 300 rows that differ a little", _simulated, (8, 300, 0.1), 0.15, quick=6),
    Study("8 sites of 300 rows that differ much", _simulated, (8, 300, 0.35), 0.15),
    Study("12 sites of 60 rows", _simulated, (12, 60, 0.3), 0.15),
    Study("25 sites of 150 rows", _simulated, (25, 150, 0.2), 0.1),
    Study("8 studies of brain injury", _brain_injury, effort=0.1, table=BRAIN_INJURY),
]
