"""The study's cells, and one simulated evaluation in each."""

from dataclasses import dataclass
from itertools import product

import numpy as np
import polars as pl
from scipy.special import expit, logit, ndtri

from benchmarks.coverage.truth import true_values
from evalpipe.data.tables import FOLD, GROUP, LABEL, WEIGHT, Dataset, Predictions
from evalpipe.results.document import Candidate, DatasetSummary, SplitSummary
from evalpipe.tasks.task import output_column

FOLDS = 5
SCORE = output_column("model")


@dataclass(frozen=True)
class Cell:
    design: str  # plain, weighted, grouped or kfold
    rows: int
    prevalence: float  # in the population; also the cutoff
    auc: float  # under kfold, of the best possible model
    size: int = 0  # rows in a group, or features under kfold

    @property
    def separation(self) -> float:
        return float(np.sqrt(2) * ndtri(self.auc))

    @property
    def sampled_prevalence(self) -> float:
        """Weighted cells keep one negative in five, and weight it up."""
        kept = 0.2 if self.design == "weighted" else 1
        return self.prevalence / (self.prevalence + kept * (1 - self.prevalence))

    @property
    def large(self) -> bool:
        return self.rows * min(self.sampled_prevalence, 1 - self.sampled_prevalence) >= 50


CELLS = [
    *(
        Cell("plain", *c)
        for c in product((100, 500, 5000), (0.02, 0.1, 0.5), (0.6, 0.75, 0.9, 0.97))
    ),
    *(Cell("weighted", 500, *c) for c in product((0.05, 0.2), (0.75, 0.9))),
    *(Cell("grouped", 1000, 0.3, *c) for c in product((0.75, 0.9), (5, 25))),
    *(Cell("kfold", 250, 0.3, *c) for c in product((0.75, 0.9), (5, 30))),
    Cell("kfold", 1000, 0.05, 0.75, 5),
    Cell("kfold", 2000, 0.03, 0.9, 3),
]


def simulate(cell: Cell, random: np.random.Generator) -> tuple[Predictions, dict[str, float]]:
    """Predictions, and the true values of the model that made them."""
    if cell.design == "kfold":
        return _cross_validated(cell, random)
    d, odds = cell.separation, logit(cell.prevalence)
    columns = {}
    latent, noise = random.standard_normal((2, cell.rows))
    if cell.design == "grouped":
        # Half the variance of both the label's latent value and the score is the group's.
        group = np.arange(cell.rows) // cell.size
        shared = random.standard_normal((2, group[-1] + 1))[:, group]
        latent, noise = (shared + np.stack([latent, noise])) / np.sqrt(2)
        columns[GROUP] = group.astype(np.uint32)
    label = latent < ndtri(cell.sampled_prevalence)
    if cell.design == "weighted":
        columns[WEIGHT] = np.where(label, 1, 5) * random.lognormal(0, 0.6, cell.rows)
    columns[SCORE] = expit(odds + d * (noise + d * (label - 0.5)))
    truth = true_values(cell.prevalence, odds - d * d / 2, odds + d * d / 2, d, cell.prevalence)
    return as_predictions(label, columns), truth


def _cross_validated(
    cell: Cell, random: np.random.Generator
) -> tuple[Predictions, dict[str, float]]:
    """Linear discriminant analysis, whose fits have a true performance in closed form."""
    label = random.random(cell.rows) < cell.prevalence
    shift = np.full(cell.size, cell.separation / np.sqrt(cell.size))
    features = random.standard_normal((cell.rows, cell.size)) + np.outer(label, shift)
    fold = np.empty(cell.rows, dtype=np.uint16)
    fold[np.argsort(label, kind="stable")] = np.arange(cell.rows) % FOLDS
    score = np.empty(cell.rows)
    for test in (fold == k for k in range(FOLDS)):
        x, y = features[~test], label[~test]
        means = np.stack([x[~y].mean(axis=0), x[y].mean(axis=0)])
        weights = np.linalg.solve(np.cov((x - means[y.astype(int)]).T), means[1] - means[0])
        offset = logit(y.mean()) - weights @ means.mean(axis=0)
        score[test] = expit(features[test] @ weights + offset)
    spread = float(np.linalg.norm(weights))
    truth = true_values(cell.prevalence, offset, offset + weights @ shift, spread, cell.prevalence)
    split = SplitSummary(
        method="kfold",
        description="",
        folds=FOLDS,
        train_rows=cell.rows - cell.rows // FOLDS,
        test_rows=cell.rows // FOLDS,
    )
    return as_predictions(label, {SCORE: score, FOLD: fold}, split), truth


def as_predictions(
    label: np.ndarray, columns: dict[str, np.ndarray], split: SplitSummary | None = None
) -> Predictions:
    frame = pl.DataFrame({LABEL: label.astype(np.uint16), **columns})
    summary = DatasetSummary(
        task="binary",
        source="simulated",
        target="label",
        rows=len(label),
        dropped=0,
        excluded=0,
        classes=["0", "1"],
        positive="1",
        class_counts=np.bincount(label, minlength=2).tolist(),
        weight="weight" if WEIGHT in columns else None,
        group="group" if GROUP in columns else None,
    )
    kind = "trained" if split else "scores"
    candidate = Candidate(
        model="model", resampling="none", kind=kind, description="", output="probability"
    )
    return Predictions(Dataset(summary, "", [frame.clone]), [frame.clone], [candidate], split)
