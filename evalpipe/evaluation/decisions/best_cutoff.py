"""Choosing a cutoff by a rule: the best value of a metric within constraints, or the least cost."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from evalpipe.config.schema import Costs, Rule
from evalpipe.metrics import Catalogue
from evalpipe.metrics.arrays import Floats
from evalpipe.metrics.engine import Form
from evalpipe.metrics.formula import COUNTS
from evalpipe.metrics.sweep import Sweep


@dataclass(frozen=True)
class Choice:
    cutoff: float
    met: bool  # whether the constraints hold there
    defined: bool  # whether the goal has a value at any cutoff


def choose_cutoff(rule: Rule, sweep: Sweep, catalogue: Catalogue, costs: Costs | None) -> Choice:
    """The best of a sweep's cutoffs; of equals, the one that flags fewest rows.

    The sweep's first step must flag no row. If no cutoff meets the constraints, the nearest wins.
    """
    tp, fp = sweep.tp[:, None], sweep.fp[:, None]
    counts = dict(zip(COUNTS, (tp, fp, tp[-1] - tp, fp[-1] - fp), strict=True))
    prices = {f"cost_{error}": getattr(costs, error, np.nan) for error in Costs.model_fields}

    def metric_at_cutoffs(id: str) -> Floats:
        return Form(catalogue[id], range(1)).of_counts(counts, prices)[:, 0]

    goal = rule.maximize or "expected_cost"
    merit = metric_at_cutoffs(goal) * (-1 if catalogue[goal].better == "lower" else 1)
    shortfall = np.where(np.isnan(merit), np.inf, 0)
    for id, bounds in rule.subject_to.items():
        value = metric_at_cutoffs(id)
        low = -np.inf if bounds.min is None else bounds.min
        high = np.inf if bounds.max is None else bounds.max
        shortfall += np.nan_to_num(np.abs(value - np.clip(value, low, high)), nan=np.inf)
    # Rounding keeps the last bits of a sum from breaking a tie or failing a constraint.
    shortfall = np.round(shortfall, 12)
    best = np.lexsort((-np.round(merit, 12), shortfall))[0]
    return Choice(float(sweep.score[best]), bool(shortfall[best] == 0), not np.isnan(merit).all())


def describe_failure(of_folds: list[Choice], of_all_rows: Choice | None) -> str | None:
    """What the rule could not do, and on which of the sets of rows that it was fitted on."""

    def sentence(failed: Callable[[Choice], bool], text: str) -> str | None:
        count = sum(map(failed, of_folds))
        if failed(of_all_rows) if of_all_rows else count == len(of_folds):
            return text.format("")
        return text.format(f" in {count} of {len(of_folds)} folds") if count else None

    sentences = (
        sentence(
            lambda choice: not choice.defined,
            "The rule's metric is undefined at every cutoff{}, so the cutoff flags no row.",
        ),
        sentence(
            lambda choice: choice.defined and not choice.met,
            "The constraint cannot be met at any cutoff{}; the nearest one is used.",
        ),
    )
    return " ".join(filter(None, sentences)) or None


def describe_rule(rule: Rule, catalogue: Catalogue) -> str:
    if rule.costs:
        goal = (
            f"Least cost when a false positive costs {rule.costs.fp:g} "
            f"and a false negative {rule.costs.fn:g}"
        )
    else:
        goal = f"Best {catalogue[str(rule.maximize)].name_in_text}"
    limits = [
        f"{catalogue[id].name_in_text} {sign} {bound:g}"
        for id, bounds in rule.subject_to.items()
        for sign, bound in (("≥", bounds.min), ("≤", bounds.max))
        if bound is not None
    ]
    return f"{goal} with {' and '.join(limits)}" if limits else goal
