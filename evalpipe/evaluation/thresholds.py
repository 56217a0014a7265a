"""Each configured threshold as a decision about every row. No cutoff judges rows that chose it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from evalpipe.config.schema import Config, Costs, Rule
from evalpipe.data.tables import FOLD, Predictions
from evalpipe.evaluation.budget import Budget, budget_cutoff, describe_budget, fit_budget
from evalpipe.evaluation.design import CROSSFIT_FOLDS, Design, Ranking, Scope
from evalpipe.evaluation.grid import make_grid, to_internal, to_own_units
from evalpipe.evaluation.rows import Rows
from evalpipe.evaluation.rules import Choice, choose_cutoff, describe_failure, describe_rule
from evalpipe.evaluation.tally import Tally, tally_rows
from evalpipe.metrics import Catalogue
from evalpipe.metrics.sweep import Floats, Integers
from evalpipe.results.document import Threshold
from evalpipe.workers import Workers


@dataclass(frozen=True)
class Decision:
    record: Threshold
    cutoffs: Floats | None = None  # on the internal scale, one for each level of `by`
    by: Scope | None = None
    budget: Budget | None = None

    @property
    def name(self) -> str:
        return self.record.name

    def errors(self, rows: Rows, output: Any) -> tuple[Floats, Integers]:
        """Whether (or in what share) each row is wrong, and the class it is then taken for."""
        if self.record.kind == "label":
            predicted = output if output.ndim == 1 else output.argmax(axis=1)
            return predicted != rows.label, predicted
        is_positive = rows.label == rows.design.positive
        if self.budget:
            return np.abs(self.budget.flagged(rows.frame, output) - is_positive), 1 - rows.label
        assert self.cutoffs is not None
        cutoff = self.cutoffs[rows.level(self.by)] if self.by else self.cutoffs[0]
        return (output >= cutoff) != is_positive, 1 - rows.label


class Decider:
    """Resolves thresholds in two steps, since cross-fitting needs the tally of the rows."""

    def __init__(
        self, config: Config, predictions: Predictions, design: Design, workers: Workers
    ) -> None:
        self._config, self._predictions, self._design = config, predictions, design
        self._catalogue, self._workers = Catalogue(config.metrics), workers
        self._early = [self._decide_early(index) for index in range(len(design.candidates))]

    def known_cutoffs(self, index: int) -> list[float]:
        """The cutoffs that the grid must keep as exact edges, in the model's own units."""
        records = [
            early.record for early in self._early[index].values() if isinstance(early, Decision)
        ]
        return [record.cutoff for record in records if record.cutoff is not None]

    def decisions(self, tallies: Mapping[tuple[Ranking, Scope], Tally]) -> list[list[Decision]]:
        return [
            [
                early
                if isinstance(early, Decision)
                else self._crossfit(index, name, early, tallies)
                for name, early in by_name.items()
            ]
            for index, by_name in enumerate(self._early)
        ]

    def _decide_early(self, index: int) -> dict[str, Decision | Rule]:
        design, candidate = self._design, self._design.candidates[index]
        if candidate.output == "label" or design.positive is None:
            how = "The label given." if candidate.output == "label" else "The top-scoring class."
            if self._config.thresholds and design.positive is None:
                how += " The config's thresholds need two classes, and were not used."
            return {"default": Decision(self._record(index, "default", "label", None, how))}
        rules = self._config.thresholds_for(candidate.model)
        if self._config.thresholds is None and candidate.output == "probability":
            rules = {"default": 0.5}
        ranking = design.rankings_of(index)[0]
        found: dict[str, Decision | Rule] = {}
        for name, rule in rules.items():
            if not isinstance(rule, Rule):
                how = "Set in the config." if self._config.thresholds else "The default."
                record = self._record(index, name, "fixed", rule, how)
                found[name] = Decision(record, to_internal([rule], ranking.flipped))
            elif not rule.fitted:
                found[name] = self._budget(ranking, name, rule)
            elif candidate.kind == "trained":
                found[name] = self._fit_on_training_rows(ranking, name, rule)
            else:
                found[name] = rule
        return found

    def _budget(self, ranking: Ranking, name: str, rule: Rule) -> Decision:
        partitions = self._predictions.partitions
        budget = fit_budget(rule, ranking, self._design, partitions, self._workers)
        cutoff = None if rule.per else budget_cutoff(budget, ranking, partitions, self._workers)
        split = self._predictions.split
        how = describe_budget(rule, self._design.weighted, bool(split and split.method != "kfold"))
        record = self._record(ranking.candidate, name, "top", cutoff, how)
        return Decision(record, budget=budget)

    def _fit_on_training_rows(self, ranking: Ranking, name: str, rule: Rule) -> Decision:
        design, choices = self._design, []
        inner = self._predictions.inner[ranking.column]
        for fold in range(design.folds * design.repeats):
            rows = Rows(inner.filter(pl.col(FOLD) == fold), design)
            score, is_class = rows.score(ranking), rows.label == ranking.class_index
            grid = make_grid([score], complete=True)
            level = rows.level(design.overall)
            tally = tally_rows(
                grid, grid.bins(score), score, is_class, rows.weight, level, 1, len(grid.edges)
            )
            choices.append(self._choose(rule, grid.edges, tally.weight[0]))
        where = "chosen on out-of-fold predictions inside the training rows"
        if len(choices) > 1:
            where += " of each fold; the cutoff shown is their median"
        return self._fitted(ranking, name, rule, None, choices, where, design.scope("fold"))

    def _crossfit(
        self, index: int, name: str, rule: Rule, tallies: Mapping[tuple[Ranking, Scope], Tally]
    ) -> Decision:
        ranking, scope = self._design.rankings_of(index)[0], self._design.scope("crossfit")
        assert scope
        tally = tallies[ranking, scope]
        choices = [
            self._choose(rule, tally.grid.edges, np.delete(tally.weight, fold, axis=0).sum(axis=0))
            for fold in range(CROSSFIT_FOLDS)
        ]
        deployed = self._choose(rule, tally.grid.edges, tally.weight.sum(axis=0))
        where = (
            "the cutoff to deploy is chosen on all rows, and performance is measured with each "
            "fifth of the rows judged at a cutoff chosen on the rest"
        )
        return self._fitted(ranking, name, rule, deployed, choices, where, scope)

    def _choose(self, rule: Rule, edges: Floats, weight: Floats) -> Choice:
        return choose_cutoff(rule, edges, weight, self._catalogue, self._costs(rule))

    def _fitted(
        self,
        ranking: Ranking,
        name: str,
        rule: Rule,
        deployed: Choice | None,
        choices: list[Choice],
        where: str,
        by: Scope | None,
    ) -> Decision:
        cutoffs = np.array([choice.cutoff for choice in choices])
        cutoff = deployed.cutoff if deployed else np.median(cutoffs)
        record = self._record(
            ranking.candidate,
            name,
            "fitted",
            float(to_own_units(cutoff, ranking.flipped)),
            f"{describe_rule(rule, self._catalogue)}: {where}.",
            rule,
            fold_cutoffs=to_own_units(cutoffs, ranking.flipped).tolist() if by else [],
            note=describe_failure(choices, deployed),
        )
        return Decision(record, cutoffs, by)

    def _costs(self, rule: Rule | None) -> Costs | None:
        return rule.costs if rule and rule.costs else report_costs(self._config)

    def _record(
        self,
        index: int,
        name: str,
        kind: Any,
        cutoff: float | None,
        description: str,
        rule: Rule | None = None,
        **more: Any,
    ) -> Threshold:
        candidate = self._design.candidates[index]
        costs = self._costs(rule) if self._design.positive is not None else None
        return Threshold(
            model=candidate.model,
            resampling=candidate.resampling,
            name=name,
            kind=kind,
            cutoff=cutoff,
            description=description,
            cost_fp=costs.fp if costs else None,
            cost_fn=costs.fn if costs else None,
            **more,
        )


def report_costs(config: Config) -> Costs | None:
    """The config's `costs`, or else those of its first rule that has any."""
    rules = [rule for model in config.models for rule in config.thresholds_for(model).values()]
    return config.costs or next((r.costs for r in rules if isinstance(r, Rule) and r.costs), None)
