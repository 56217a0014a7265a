"""What an evaluation covers: which divisions of the rows, which scores, and how rows were drawn."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import ndtri

from evalpipe.config.schema import Config, Rule
from evalpipe.data.tables import FOLD, Predictions, output_column
from evalpipe.errors import InputError
from evalpipe.results.document import Candidate

BUCKETS = 512
CROSSFIT_FOLDS = 5
MAX_LEVELS_TIMES_CLASSES = 10_000

Role = Literal["all", "slice", "period", "fold", "crossfit"]


@dataclass(frozen=True)
class Scope:
    """A division of the rows into levels. Each statistic is computed for all its levels at once.

    The working sizes shrink as levels and classes multiply, which keeps memory bounded.
    """

    role: Role
    name: str = ""
    column: str | None = None
    levels: tuple[str, ...] = ("",)
    rankings_per_model: int = 1

    @property
    def size(self) -> int:
        return len(self.levels)

    @property
    def breadth(self) -> int:
        return self.size * self.rankings_per_model

    @property
    def buckets(self) -> int:
        """A power of two, so that it divides BUCKETS."""
        return max(128, min(BUCKETS, 2**15 >> self.breadth.bit_length()))

    @property
    def bins(self) -> int:
        return max(2048 if self.rankings_per_model == 1 else 256, 2**20 // self.breadth)

    @property
    def cells(self) -> int:
        return max(16, min(64, 640 // self.breadth))


@dataclass(frozen=True)
class Ranking:
    """One score column set against one class."""

    candidate: int
    column: str
    class_index: int
    flipped: bool  # a scorecard, negated so that higher always means the class
    probability: bool
    balanced: bool = False  # every class reweighted to the same total, for one-vs-one ROC AUC


@dataclass(frozen=True)
class Design:
    classes: list[str]
    positive: int | None
    candidates: list[Candidate]
    scopes: list[Scope]  # all rows first
    rankings: list[Ranking]
    seed: int
    confidence: float
    replicates: int
    weighted: bool
    grouped: bool
    rows: int
    units: int  # what is resampled: groups if there are any, else rows
    folds: int
    repeats: int
    test_to_train: float

    @property
    def overall(self) -> Scope:
        return self.scopes[0]

    @property
    def z(self) -> float:
        return float(ndtri((1 + self.confidence) / 2))

    @property
    def fold_inflation(self) -> float:
        """Nadeau and Bengio's variance over the naive one; 1 without cross-validation."""
        return 1 + self.folds * self.test_to_train if self.folds > 1 else 1.0

    def scope(self, role: Role) -> Scope | None:
        return next((scope for scope in self.scopes if scope.role == role), None)

    def times_tested(self, scope: Scope) -> int:
        """Repeats add no rows, so sums over them are divided by this."""
        return 1 if scope.role == "fold" else self.repeats

    def rankings_of(self, candidate: int, balanced: bool = False) -> list[Ranking]:
        return [r for r in self.rankings if (r.candidate, r.balanced) == (candidate, balanced)]

    def random(self, *purpose: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, *purpose])


def make_design(config: Config, predictions: Predictions, rows: int, units: int) -> Design:
    summary, split = predictions.dataset.summary, predictions.split
    positive = None if summary.positive is None else summary.classes.index(summary.positive)
    return Design(
        classes=summary.classes,
        positive=positive,
        candidates=predictions.candidates,
        scopes=_scopes(config, predictions),
        rankings=_rankings(predictions.candidates, len(summary.classes), positive),
        seed=config.seed,
        confidence=config.intervals.confidence,
        replicates=config.intervals.replicates,
        weighted=summary.weight is not None,
        grouped=summary.group is not None,
        rows=rows,
        units=units,
        folds=split.folds if split else 1,
        repeats=split.repeats if split else 1,
        test_to_train=split.test_rows / split.train_rows if split else 0.0,
    )


def _scopes(config: Config, predictions: Predictions) -> list[Scope]:
    dataset, split = predictions.dataset, predictions.split
    width = 1 if dataset.summary.positive is not None else len(dataset.summary.classes)
    scopes = [Scope("all", rankings_per_model=width)]
    if split and split.folds > 1:
        folds = tuple(map(str, range(split.folds * split.repeats)))
        scopes.append(Scope("fold", column=FOLD, levels=folds, rankings_per_model=width))
    for position, slicing in enumerate(dataset.slicings):
        scopes.append(Scope("slice", slicing.name, slicing.column, tuple(slicing.levels), width))
        if scopes[-1].breadth > MAX_LEVELS_TIMES_CLASSES:
            raise InputError(
                f"{len(slicing.levels):,} levels of {width:,} classes pass the limit of "
                f"{MAX_LEVELS_TIMES_CLASSES:,} combinations. Slice by a coarser column.",
                at=("slices", position),
            )
    if periods := dataset.periods:
        scopes.append(Scope("period", periods.name, periods.column, tuple(periods.levels), width))
    if any(
        isinstance(rule, Rule) and rule.fitted and candidate.kind != "trained"
        for candidate in predictions.candidates
        for rule in config.thresholds_for(candidate.model).values()
    ):
        scopes.append(Scope("crossfit", levels=tuple(map(str, range(CROSSFIT_FOLDS)))))
    return scopes


def _rankings(candidates: list[Candidate], classes: int, positive: int | None) -> list[Ranking]:
    rankings = []
    for index, candidate in enumerate(candidates):
        if candidate.output == "label":
            continue
        key = candidate.model, candidate.resampling
        flipped, probability = candidate.higher == "negative", candidate.output == "probability"
        if positive is not None:
            rankings.append(Ranking(index, output_column(*key), positive, flipped, probability))
        else:
            rankings += [
                Ranking(index, output_column(*key, k), k, flipped, probability, balanced)
                for balanced in (False, True)
                for k in range(classes)
            ]
    return rankings
