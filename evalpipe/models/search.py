"""Choosing parameters on inner folds."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.model_selection import ParameterGrid, ParameterSampler

from evalpipe.config.models import Search
from evalpipe.errors import InputError, KeyPath
from evalpipe.metrics import Metric
from evalpipe.metrics.arrays import Floats, Integers, total_by
from evalpipe.results.document import OutputKind
from evalpipe.tasks import Task

MAX_COMBINATIONS = 1000


def combinations(search: Search | None, seed: int, at: KeyPath) -> list[dict[str, Any]]:
    """The settings to try, as written, in scikit-learn's order. With no search, the empty one."""
    if search is None:
        return [{}]
    size = math.prod(len(values) for values in search.params.values())
    tried = min(size, search.iterations or size)
    if tried > MAX_COMBINATIONS or size >= 2**63:
        raise InputError(
            f"The search has {size:,} combinations, and at most {MAX_COMBINATIONS:,} are tried. "
            "List fewer values, or set `iterations` to try a random few.",
            at,
        )
    if tried == size:
        return list(ParameterGrid(search.params))
    return list(ParameterSampler(search.params, tried, random_state=seed))


def check_metric(metric: Metric, output: OutputKind, at: KeyPath) -> None:
    """Refuses a metric that cannot rank this estimator's parameters."""
    if metric.better is None or (metric.formula and metric.formula.settings):
        raise InputError(
            f"{metric.id} cannot rank parameters. Choose a metric such as roc_auc, "
            "average_precision, log_loss or f1, or define one under `metrics`.",
            at,
        )
    if (metric.kind == "probability" and output != "probability") or (
        metric.kind == "ranking" and output == "label"
    ):
        raise InputError(
            f"This estimator gives only {output}s, from which {metric.id} cannot be computed. "
            "Choose a metric such as balanced_accuracy or f1.",
            at,
        )


def score(metric: Metric, task: Task, scores: Floats, label: Integers, weight: Floats) -> float:
    """One figure, or NaN. Values for each class are averaged over the classes that occur."""
    form, totals = task.form(metric), total_by(label, weight, len(task.classes))
    if form and not form.named and not metric.base:
        return float(form.of_rows(scores, label, weight).item())
    base = metric.base or metric
    weight = weight / totals[label] if metric.averaging == "one-vs-one" else weight
    by_class = task.each_class(base).of_rows(scores, label, weight)[totals > 0]
    # A class that is never predicted must count against a setting, not drop out of its mean.
    # Where 0 is not the worst value, the mean stays undefined, which ranks last.
    if base.formula and base.better == "higher" and base.range[0] == 0:
        by_class = np.nan_to_num(by_class)
    shares = totals[totals > 0] if metric.averaging == "weighted" else None
    return float(np.average(by_class, weights=shares))


def choose(
    outcomes: Sequence[list[float] | InputError], metric: Metric, at: KeyPath
) -> tuple[int, list[str]]:
    """The first combination with the best mean over the inner folds, and notes on the rest."""
    scored = {place: o for place, o in enumerate(outcomes) if not isinstance(o, InputError)}
    failures = [outcome for outcome in outcomes if isinstance(outcome, InputError)]
    if not scored:
        raise failures[0]
    table = np.array(list(scored.values())) * (1 if metric.better == "higher" else -1)
    # A fold without one of the classes says nothing about any combination.
    table = table[:, ~np.isnan(table).all(axis=0)]
    if not table.size:
        raise InputError(
            f"{metric.id} is undefined on every inner fold, so it cannot choose parameters. "
            "Choose another metric, or use fewer folds.",
            (*at, "metric"),
        )
    means = np.nan_to_num(table.mean(axis=1), nan=-np.inf)
    notes = [
        f"{len(failures)} of the search's {len(outcomes)} combinations could not be fitted and "
        f"were passed over. {failure.problems[0].shared}".rstrip()
        for failure in failures[:1]
    ]
    return list(scored)[int(means.argmax())], notes
