"""What an evaluation covers: which divisions of the rows, which scores, and how rows were drawn."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np

from evalpipe.data.tables import FOLD, Dataset, Predictions
from evalpipe.intervals.spread import critical_z
from evalpipe.measure.outputs import ModelOutputs
from evalpipe.measure.plan import MeasurementPlan
from evalpipe.metrics import Catalogue
from evalpipe.metrics.arrays import Floats, Mask
from evalpipe.metrics.engine import Form
from evalpipe.results.document import Candidate
from evalpipe.results.figures import Unpredicted
from evalpipe.results.lookup import grouped
from evalpipe.tasks import Task
from evalpipe.tasks.task import output_column

BUCKETS = 512
CROSSFIT_FOLDS = 5

Purpose = Literal["all", "slice", "crossing", "period", "fold", "crossfit"]


@dataclass(frozen=True)
class Scope:
    """A division of the rows into levels: all rows as one, a slice, the periods or the folds.

    To bound memory, it has fewer buckets, bins and cells as levels and classes multiply.
    """

    role: Purpose
    name: str = ""
    column: str | None = None
    levels: tuple[str, ...] = ("",)
    rankings_per_model: int = 1

    @property
    def size(self) -> int:
        """The number of levels."""
        return len(self.levels)

    @property
    def breadth(self) -> int:
        """The number of tallies that one model needs: levels times score columns."""
        return self.size * self.rankings_per_model

    @property
    def buckets(self) -> int:
        """A power of two, so that it divides BUCKETS."""
        return max(128, min(BUCKETS, 2**15 >> self.breadth.bit_length()))

    @property
    def bins(self) -> int:
        """The most score bins in one level's tally."""
        return max(2048 if self.rankings_per_model == 1 else 256, 2**20 // self.breadth)

    @property
    def cells(self) -> int:
        """The most cells that the bootstrap reweights in one level."""
        return max(16, min(64, 640 // self.breadth))


CROSSFIT = Scope("crossfit", levels=tuple(map(str, range(CROSSFIT_FOLDS))))


@dataclass(frozen=True)
class Ranking:
    """One score column set against one class."""

    candidate: int
    column: str
    class_index: int
    flipped: bool  # a scorecard, negated so that higher always means the class
    probability: bool
    balanced: bool = False  # every class reweighted to the same total, for one-vs-one ROC AUC
    pooled: bool = False  # every pair of a row and a tag, for micro averages
    raw: bool = False  # the scores before recalibration, for the metrics of ranking alone

    @property
    def is_plain(self) -> bool:
        """Whether it is one class against the rest, with the rows' own weights."""
        return not (self.balanced or self.pooled or self.raw)


@dataclass(frozen=True)
class Design:
    """The scopes and rankings to measure, and the sampling design of the rows."""

    task: Task
    candidates: list[Candidate]
    scopes: list[Scope]  # all rows first
    rankings: list[Ranking]
    seed: int
    confidence: float
    replicates: int
    weighted: bool
    grouped: bool
    rows: int  # under repeats, items
    table_rows: int  # with those that were only trained on
    units: int  # what is resampled: groups if there are any, else rows
    folds: int
    repeats: int
    test_to_train: float
    has_runs: bool = False  # some items have a row for each of several runs
    uses_proxy: bool = False
    rows_per_item: float = 1.0  # about how many, on average
    # The levels that hold a single group, in the scopes that have any. Their rows are resampled.
    one_group: Mapping[Scope, Mask] = field(default_factory=dict)
    # Only with `dataset.prevalence`, under which each class is a sample of its own: its rows.
    class_rows: Sequence[float] = ()
    redealt: bool = False  # the first deal of units to buckets followed the data
    unpredicted: Sequence[Unpredicted] = ()  # the labelled rows that were dropped
    picked: bool = False  # with known probabilities, which cannot have depended on the labels

    @property
    def classes(self) -> list[str]:
        """The names of the classes, or of the tags."""
        return self.task.classes

    @property
    def measured_scopes(self) -> list[Scope]:
        """The scopes that get estimates."""
        return [scope for scope in self.scopes if scope.role != "crossfit"]

    @property
    def overall(self) -> Scope:
        """The scope whose one level is all the rows."""
        return self.scopes[0]

    @property
    def z(self) -> float:
        """The normal quantile of a two-sided interval at the report's confidence level."""
        return critical_z(self.confidence)

    @property
    def fold_inflation(self) -> float:
        """For comparing procedures: how many times the pooled variance, after Nadeau and Bengio."""
        return 1 / self.repeats + self.folds * self.test_to_train if self.folds > 1 else 1.0

    @property
    def shared_rows(self) -> float:
        """How much wider an interval is because one fold's test rows train the others' models."""
        return 1.1

    def scope(self, role: Purpose) -> Scope | None:
        """The first scope with this role, if there is one."""
        return next((scope for scope in self.scopes if scope.role == role), None)

    def buckets_in_use(self, scope: Scope) -> int:
        """How many of the scope's buckets can hold a unit."""
        return scope.buckets if scope in self.one_group else min(scope.buckets, self.units)

    def clustered(self, scope: Scope) -> Mask:
        """By [level, 1]: whether groups are the units, and not rows."""
        alone = self.one_group.get(scope, np.zeros(scope.size, bool))
        return ~alone[:, None] & self.grouped

    def unpredicted_in(self, scope: Scope) -> tuple[Floats, Floats]:
        """The rows that were dropped for want of a prediction, and their weight, by [level, 1]."""
        found = {(x.slice, x.level): (sum(x.rows), sum(x.weight)) for x in self.unpredicted}
        places = [(scope.name or None, level or None) for level in scope.levels]
        sums = np.array([found.get(place, (0.0, 0.0)) for place in places])
        return sums[:, :1], sums[:, 1:]

    def outputs(self, candidate: int) -> ModelOutputs:
        """How to read this candidate's outputs from a frame."""
        return ModelOutputs(self.candidates[candidate], self.task)

    def times_tested(self, scope: Scope) -> int:
        """How often a row occurs in one level. Repeats add no rows, so sums are divided by this."""
        return 1 if scope.role == "fold" else self.repeats

    def rankings_of(self, candidate: int, balanced: bool = False) -> list[Ranking]:
        """A candidate's ranking for each scored class; none if it gives labels."""
        return self._by_class.get((candidate, balanced), [])

    def ranked_by(self, candidate: int) -> list[Ranking]:
        """The rankings that its ranking metrics are of: the raw ones, if it is recalibrated."""
        raw = [each for each in self.rankings if each.raw and each.candidate == candidate]
        return raw or self.rankings_of(candidate)

    @cached_property
    def _by_class(self) -> dict[tuple[int, bool], list[Ranking]]:
        unpooled = (each for each in self.rankings if not (each.pooled or each.raw))
        return grouped(unpooled, lambda each: (each.candidate, each.balanced))

    @cached_property
    def forms(self) -> list[Form]:
        """Of the built-in metrics."""
        return self.task.forms(self.task.catalogue().values())

    def random(self, *use: int) -> np.random.Generator:
        """A generator that depends only on the seed and on these numbers, which name its use."""
        return np.random.default_rng([self.seed, *use])


def make_design(plan: MeasurementPlan, predictions: Predictions, rows: int, units: int) -> Design:
    """The design for these predictions, of so many labelled rows and resampling units."""
    summary, split = predictions.dataset.summary, predictions.split
    task = predictions.dataset.task
    return Design(
        task=task,
        candidates=predictions.candidates,
        scopes=_scopes(plan, predictions),
        rankings=[*_rankings(plan, predictions.candidates, task), *_raw_rankings(predictions)],
        seed=plan.seed,
        confidence=plan.intervals.confidence,
        replicates=plan.intervals.replicates,
        weighted=summary.is_weighted or summary.has_repeats,
        grouped=summary.group is not None or summary.has_repeats,
        rows=rows,
        table_rows=summary.rows,
        units=units,
        folds=split.folds if split else 1,
        repeats=split.repeats if split else 1,
        test_to_train=split.test_rows / split.train_rows if split else 0.0,
        has_runs=summary.has_repeats,
        uses_proxy=plan.uses_proxy,
        rows_per_item=_rows_per_item(predictions.dataset) if summary.has_repeats else 1.0,
        unpredicted=predictions.dataset.left_out.unpredicted,
        picked=summary.inclusion is not None,
    )


def _rows_per_item(dataset: Dataset) -> float:
    files = (each.own_file for each in dataset.candidates if each.own_file)
    return max(each.runs / sum(each.items_by_runs) for each in files)


def _scopes(plan: MeasurementPlan, predictions: Predictions) -> list[Scope]:
    dataset, split = predictions.dataset, predictions.split
    width = len(dataset.task.scored)
    scopes = [Scope("all", rankings_per_model=width)]
    if split and split.folds > 1:
        folds = tuple(map(str, range(split.folds * split.repeats)))
        scopes.append(Scope("fold", column=FOLD, levels=folds, rankings_per_model=width))
    for slicing in dataset.slicings:
        role: Purpose = "crossing" if slicing.is_crossing else "slice"
        scopes.append(Scope(role, slicing.name, slicing.column, tuple(slicing.levels), width))
    if periods := dataset.periods:
        scopes.append(Scope("period", periods.name, periods.column, tuple(periods.levels), width))
    # Cross-fitting keeps a group's rows together. Other rows are dealt out after the tally.
    is_grouped = dataset.summary.group or dataset.summary.has_repeats
    if is_grouped and plan.chooses_cutoffs(predictions.candidates):
        scopes.append(replace(CROSSFIT, rankings_per_model=width))
    return scopes


def _rankings(plan: MeasurementPlan, candidates: list[Candidate], task: Task) -> list[Ranking]:
    averages = {form.metric.averaging for form in task.forms(Catalogue().values())}
    found = []
    for index, each in enumerate(candidates):
        if each.output == "label":
            continue
        how = each.higher == "negative", each.output == "probability"
        own = [Ranking(index, name, k, *how) for k, name in task.score_columns(each.who).items()]
        found += own
        if "one-vs-one" in averages and plan.one_vs_one:
            found += [replace(ranking, balanced=True) for ranking in own]
        if "micro" in averages:
            found.append(Ranking(index, output_column(*each.who), 0, *how, pooled=True))
    return found


def _raw_rankings(predictions: Predictions) -> Iterator[Ranking]:
    """The map to deploy keeps the order of the rows, which the folds' several maps would blur.

    That does not hold where a row's probabilities are then divided by their sum.
    """
    for index, who in enumerate(predictions.candidates):
        maps = [x for x in predictions.recalibrations if x.who == who.who and not x.normalised]
        for raw in (x for x in predictions.raw if maps and x.model == who.model):
            columns = predictions.dataset.task.score_columns(raw.who).items()
            for (k, name), each in zip(columns, maps, strict=True):
                flipped = each.slope < 0 if each.slope else raw.higher == "negative"
                yield Ranking(index, name, k, flipped, probability=False, raw=True)
