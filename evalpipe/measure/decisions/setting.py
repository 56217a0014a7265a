"""What a rule is fitted with, and the tallies that some rules wait for."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from evalpipe.config.schema import Config, Rule
from evalpipe.data.tables import FOLD, LABEL, WEIGHT, Predictions
from evalpipe.measure.decisions.best_cutoff import (
    Choice,
    choose_cutoff,
    describe_failure,
    describe_rule,
)
from evalpipe.measure.decisions.decision import Decision
from evalpipe.measure.design import Ranking, Scope
from evalpipe.measure.reduce.confidence import ByConfidence
from evalpipe.measure.reduce.grid import just_above, to_own_units
from evalpipe.measure.reduce.source import Source
from evalpipe.measure.reduce.tally import NEG, POS, Tally
from evalpipe.metrics import Catalogue, Metric
from evalpipe.metrics.arrays import Floats
from evalpipe.metrics.sweep import Sweep, sweep_of_rows
from evalpipe.results.figures import Threshold

IN_TRAINING = "chosen on out-of-fold predictions inside the training rows"
OF_EACH_FOLD = " of each fold; the cutoff shown is their median"
APART = (
    "each fifth of the rows is judged at the cutoff that the others chose, and the one shown "
    "admits as many rows as those did"
)


class Tallied(NamedTuple):
    scores: Mapping[Ranking, Mapping[Scope, Tally]]
    confidence: Mapping[int, ByConfidence]  # by candidate


class Undecided(ABC):
    """A rule for outputs made elsewhere. It can decide only once the rows are tallied."""

    @abstractmethod
    def decide(self, tallied: Tallied) -> Decision: ...


def as_many_as(edges: Floats, weight: Floats, cutoffs: Floats) -> float:
    """The cutoff that admits as much of the weight, by [part, bin], as each part's own does."""
    admitted, by_bin = (weight * (edges >= cutoffs[:, None])).sum(), weight.sum(axis=0)
    tried = np.flatnonzero((by_bin > 0) | np.isin(edges, cutoffs))
    return float(edges[tried[np.abs(by_bin.cumsum()[tried] - admitted).argmin()]])


@dataclass(frozen=True)
class Setting:
    """One candidate's threshold of one name."""

    config: Config
    predictions: Predictions
    source: Source
    candidate: int
    name: str

    @property
    def ranking(self) -> Ranking:
        return self.source.design.rankings_of(self.candidate)[0]

    def record(self, rule: Rule | None = None, **fields: Any) -> Threshold:
        design = self.source.design
        if costs := design.task.costs(self.config, rule):
            fields |= {"cost_fp": costs.fp, "cost_fn": costs.fn}
        return Threshold(
            **design.candidates[self.candidate].who._asdict(), name=self.name, **fields
        )

    @property
    def is_trained(self) -> bool:
        return self.source.design.candidates[self.candidate].kind == "trained"

    def choose(
        self,
        rule: Rule,
        edges: Floats,
        weight: Floats,
        squares: Floats,
        *,
        restated: Mapping[str, Metric] = {},
    ) -> Choice:
        """Sums are by [step, NEG or POS]."""
        design, start = self.source.design, np.zeros(1, dtype=int)
        sweep = Sweep(
            edges, weight[:, POS], weight[:, NEG], start, squares=(squares[:, POS], squares[:, NEG])
        )
        costs, catalogue = design.task.costs(self.config, rule), Catalogue(self.config.metrics)
        # A guarantee must hold however alike a group's rows are, so each group counts as one.
        return choose_cutoff(
            rule, sweep, {**catalogue, **restated}, costs, design.units / design.rows
        )

    def choose_without(self, rule: Rule, tally: Tally, parts: list[int]) -> Choice:
        weight, squares = (np.delete(x, parts, 0).sum(0) for x in (tally.weight, tally.squares))
        tried = np.r_[True, weight[1:].any(axis=1)]
        return self.choose(rule, tally.grid.edges[tried], weight[tried], squares[tried])

    def training_rows(self, ranking: Ranking) -> list[pl.DataFrame]:
        """For each fold, its training rows with their out-of-fold scores."""
        inner, design = self.predictions.inner[ranking.column], self.source.design
        return [inner.filter(pl.col(FOLD) == fold) for fold in range(design.folds * design.repeats)]

    def choose_in_training(self, rule: Rule, ranking: Ranking, positive: int) -> list[Choice]:
        choices = []
        for rows in self.training_rows(ranking):
            weight = rows[WEIGHT].to_numpy() if WEIGHT in rows else None
            is_class = (rows[LABEL] == positive).to_numpy()
            sweep = sweep_of_rows(rows[ranking.column].to_numpy(), is_class, weight)
            assert sweep.squares
            sums = (sweep.neg, sweep.pos), sweep.squares[::-1]
            edges = np.r_[just_above(sweep.score[0]), sweep.score]
            choices.append(
                self.choose(rule, edges, *(np.insert(np.column_stack(x), 0, 0, 0) for x in sums))
            )
        return choices

    def fitted(self, rule: Rule, choices: list[Choice], of_folds: Floats, where: str) -> Threshold:
        flipped = self.source.design.candidates[self.candidate].higher == "negative"
        return self.record(
            rule,
            kind="fitted",
            cutoff=float(to_own_units(np.median([each.cutoff for each in choices]), flipped)),
            description=f"{describe_rule(rule, Catalogue(self.config.metrics))}: {where}.",
            fold_cutoffs=to_own_units(of_folds, flipped).tolist() if len(of_folds) > 1 else [],
            note=describe_failure(rule, choices),
        )


def at_cutoffs(config: Config, thresholds: list[Threshold]) -> Config:
    """Other rows are judged at the cutoffs that a rule chose, not at cutoffs of their own."""
    written = dict(config.thresholds or {})
    for name in written:
        each = {m: own[name] for m in config.models if name in (own := config.thresholds_for(m))}
        for chosen in (t for t in thresholds if t.name == name and t.kind == "fitted"):
            if (cutoff := chosen.cutoff) is not None:
                each[chosen.model] = (
                    Rule(confidence=min(cutoff, 1)) if chosen.on_confidence else cutoff
                )
                written[name] = Rule(per_model=each)
    return config.model_copy(update={"thresholds": written or None})
