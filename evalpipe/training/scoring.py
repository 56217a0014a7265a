"""One figure for a set of predictions, by a metric of the catalogue: what a search ranks by."""

import numpy as np

from evalpipe.data.splits import Index
from evalpipe.errors import InputError, KeyPath
from evalpipe.metrics import Catalogue, Metric
from evalpipe.metrics.sweep import Floats, Sweep
from evalpipe.training.outputs import Output, OutputKind


def check_metric(metric: Metric, output: OutputKind, at: KeyPath) -> None:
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


def score(
    metric: Metric, output: Output, label: Index, weight: Floats | None, positive: int | None
) -> float:
    """NaN where undefined. A metric of two classes is averaged over three or more."""
    weight = np.ones(len(label)) if weight is None else weight
    values, classes = output.values, np.arange(output.values.shape[1])
    actual = label[:, None] == classes
    totals = weight @ actual
    how = "macro"
    if metric.averages:
        averaged, how = metric.averages
        metric, positive = Catalogue()[averaged], None
    if how == "pairs":
        weight = weight / totals[label]

    if metric.row_loss:
        said, true = values, label
        if positive is not None:
            said, true = values[:, positive], actual[:, positive].astype(np.intp)
        return float(np.average(metric.row_loss(said, true), weights=weight))
    if metric.of_sweep:
        by_class = np.full(len(classes), np.nan)
        for code in classes if positive is None else [positive]:
            sweep = _sweep(values[:, code], actual[:, code], weight)
            by_class[code] = metric.of_sweep(sweep)[0]
    else:
        assert metric.formula
        predicted = values.argmax(axis=1)[:, None] == classes
        counts = {
            "tp": weight @ (predicted & actual),
            "fp": weight @ (predicted & ~actual),
            "fn": weight @ (~predicted & actual),
            "tn": weight @ (~predicted & ~actual),
        }
        if positive is None and metric.of_classes:
            return float(metric.of_classes(counts))
        by_class = metric.formula(counts)

    if positive is not None:
        return float(by_class[positive])
    # A class that is never predicted must count against a setting, not drop out of its mean.
    # Where 0 is not the worst value, the mean stays undefined, which ranks last.
    present = totals > 0
    if metric.formula and metric.better == "higher" and metric.range[0] == 0:
        by_class = np.nan_to_num(by_class)
    shares = totals[present] if how == "weighted" else None
    return float(np.average(by_class[present], weights=shares))


def _sweep(scores: Floats, is_positive: Floats, weight: Floats) -> Sweep:
    falling, cell = np.unique(-scores, return_inverse=True)
    positives = np.bincount(cell, weight * is_positive).astype(float)
    negatives = np.bincount(cell, weight * (1 - is_positive)).astype(float)
    return Sweep(-falling, positives, negatives, starts=np.zeros(1, dtype=np.intp))
