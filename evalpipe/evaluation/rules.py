"""Choosing a cutoff by a rule: the best value of a metric within constraints, or the least cost."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from evalpipe.config.schema import Costs, Rule
from evalpipe.evaluation.tally import NEG, POS
from evalpipe.metrics import Catalogue
from evalpipe.metrics.sweep import Floats


@dataclass(frozen=True)
class Choice:
    cutoff: float
    met: bool  # whether the constraints hold there
    defined: bool  # whether the goal has a value at any cutoff


def choose_cutoff(
    rule: Rule, edges: Floats, weight: Floats, catalogue: Catalogue, costs: Costs | None
) -> Choice:
    """The best of a tally's cutoffs; of equals, the one that flags fewest rows.

    `weight` is by [bin, class]. If no cutoff meets the constraints, the nearest one is taken.
    """
    tried = weight.sum(axis=1) > 0
    tried[0] = True
    tp, fp = (np.cumsum(weight[tried, side]) for side in (POS, NEG))
    values = {"tp": tp, "fp": fp, "fn": tp[-1] - tp, "tn": fp[-1] - fp, "cutoff": edges[tried]}
    values |= {f"cost_{k}": getattr(costs, k, np.nan) * np.ones(1) for k in ("fp", "fn")}

    def metric_at_cutoffs(id: str) -> Floats:
        formula = catalogue[id].formula
        assert formula, "the config check allows only metrics of the confusion matrix"
        return formula(values)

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
    return Choice(float(edges[tried][best]), bool(shortfall[best] == 0), not np.isnan(merit).all())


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
