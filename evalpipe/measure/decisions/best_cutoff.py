"""Choosing a cutoff by a rule: the best value of a metric within constraints, or the least cost."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from evalpipe import numbers
from evalpipe.config.schema import Costs, Rule
from evalpipe.intervals.effective_size import kish
from evalpipe.measure.decisions.guarantee import Guarantee
from evalpipe.metrics import Catalogue
from evalpipe.metrics.arrays import Floats
from evalpipe.metrics.engine import Form
from evalpipe.metrics.formula import COUNTS
from evalpipe.metrics.groups import ERRORS
from evalpipe.metrics.metric import Counts, Metric
from evalpipe.metrics.sweep import Sweep


@dataclass(frozen=True)
class Choice:
    """The cutoff that a rule chose on one set of rows."""

    cutoff: float
    met: bool  # whether the constraints hold there
    defined: bool  # whether the goal has a value at any cutoff
    shortage: str = ""  # for a guarantee that cannot be given: the rows that it takes


def _counts(pos: Floats, neg: Floats) -> Counts:
    tp, fp = pos.cumsum()[:, None], neg.cumsum()[:, None]
    return dict(zip(COUNTS, (tp, fp, tp[-1] - tp, fp[-1] - fp), strict=True))


def _guarantees(
    rule: Rule, sweep: Sweep, catalogue: Mapping[str, Metric], effective_ratio: float
) -> Iterator[Guarantee]:
    assert rule.guarantee and sweep.squares
    bounds = [
        (catalogue[id], is_min, bound)
        for id, each in rule.subject_to.items()
        for is_min, bound in ((True, each.min), (False, each.max))
        if bound is not None and 0 < bound < 1
    ]
    for metric, is_min, bound in bounds:
        assert metric.formula
        part, whole = (x[:, 0] for x in metric.formula.fraction(_counts(sweep.pos, sweep.neg)))
        squares = metric.formula.fraction(_counts(*sweep.squares))[1][:, 0]
        rows = np.nan_to_num(kish(whole, squares)) * effective_ratio
        good, target = (part, bound) if is_min else (whole - part, 1 - bound)
        yield Guarantee(metric, target, (1 - rule.guarantee) / len(bounds), good, whole, rows)


def choose_cutoff(
    rule: Rule,
    sweep: Sweep,
    catalogue: Mapping[str, Metric],
    costs: Costs | None,
    effective_ratio: float = 1,
) -> Choice:
    """The best of a sweep's cutoffs; of equals, the one that flags fewest rows.

    The sweep's first step must flag no row. If no cutoff meets the constraints, the nearest wins.
    A guarantee counts a row as `effective_ratio` independent ones.
    """
    counts = _counts(sweep.pos, sweep.neg)
    prices = {f"cost_{error}": getattr(costs, error, np.nan) for error in ERRORS}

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
    guarantees = _guarantees(rule, sweep, catalogue, effective_ratio) if rule.guarantee else ()
    unproven = [(guarantee, guarantee.p_where_unproven()) for guarantee in guarantees]
    shortfall += sum(p_values for _, p_values in unproven)
    # Rounding keeps the last bits of a sum from breaking a tie or failing a constraint.
    shortfall = np.round(shortfall, 12)
    best = np.lexsort((-np.round(merit, 12), shortfall))[0]
    shortage = " ".join(guarantee.shortage() for guarantee, p_values in unproven if p_values.all())
    met, defined = bool(shortfall[best] == 0), not np.isnan(merit).all()
    return Choice(float(sweep.score[best]), met, defined, shortage)


def describe_failure(rule: Rule, of_folds: list[Choice]) -> str | None:
    """What the rule could not do, and on which of the sets of rows that it was fitted on."""

    def sentence(failed: Callable[[Choice], bool], text: str) -> str | None:
        count = sum(map(failed, of_folds))
        if count == len(of_folds):
            return text.format("")
        return text.format(f" in {count} of {len(of_folds)} folds") if count else None

    verb = "guaranteed" if rule.guarantee else "met"
    sentences = (
        sentence(
            lambda choice: not choice.defined,
            "The rule's metric is undefined at every cutoff{}, so the cutoff flags no row.",
        ),
        sentence(
            lambda choice: choice.defined and not choice.met,
            f"The constraint cannot be {verb} at any cutoff{{}}; the nearest one is used.",
        ),
        next(filter(None, (choice.shortage for choice in of_folds)), None),
    )
    return " ".join(filter(None, sentences)) or None


def describe_rule(rule: Rule, catalogue: Catalogue) -> str:
    """The rule's goal and constraints, in words."""
    if rule.costs:
        goal = f"Least cost when a false alarm costs {rule.costs.fp:g} and a miss {rule.costs.fn:g}"
    else:
        goal = f"Best {catalogue[str(rule.maximize)].name_in_list}"
    limits = [
        numbers.bounded(metric.name_in_list, bounds.min, bounds.max, as_shares=metric.proportion)
        for id, bounds in rule.subject_to.items()
        for metric in [catalogue[id]]
    ]
    sure = f" on new rows, {numbers.confidence(rule.guarantee)} sure" if rule.guarantee else ""
    return f"{goal} with {' and '.join(limits)}{sure}" if limits else goal
