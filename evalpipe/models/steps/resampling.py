"""Rebalancing the classes of training rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from evalpipe.config.models import Resampling
from evalpipe.data.splits import Index
from evalpipe.errors import InputError, KeyPath, Problem, suggest
from evalpipe.metrics.arrays import Floats
from evalpipe.models.classes import by_code
from evalpipe.models.estimators import check_values
from evalpipe.models.outputs import take

# With no numeric feature, SMOTE holds the distance between every two rows of a class.
MAX_ALL_CATEGORICAL_ROWS = 10_000
_PARAMETERS = {
    "none": [],
    "class_weight": ["weights"],
    "oversample": ["sampling_strategy", "random_state"],
    "undersample": ["sampling_strategy", "replacement", "random_state"],
    "smote": ["sampling_strategy", "k_neighbors", "random_state"],
}


@dataclass(frozen=True)
class Sample:
    """Training rows: their features, class codes and any weights."""

    values: Any
    label: Index
    weight: Floats | None


def check_resampling(resampling: Resampling, at: KeyPath) -> None:
    """Refuses parameters that the method does not have, or values that it cannot take."""
    method, params, at = resampling.method, resampling.params, (*at, "params")
    valid = _PARAMETERS[method]
    if unknown := [key for key in params if key not in valid]:
        raise InputError(
            Problem(
                f"{method} has no parameter {key!r}. "
                + (suggest(key, valid) if valid else "Remove it."),
                (*at, key),
            )
            for key in unknown
        )
    if method == "class_weight":
        weights = params.get("weights", {})
        if not isinstance(weights, dict) or not all(
            isinstance(weight, int | float) and 0 < weight < np.inf for weight in weights.values()
        ):
            raise InputError("Map each class to a weight above 0.", (*at, "weights"))
    elif params:
        check_values(_sampler(method, params), params, at)


def with_class_codes(resampling: Resampling, classes: Sequence[str], at: KeyPath) -> Resampling:
    """The resampling, with the classes that its parameters name turned into their codes."""
    params = {
        key: by_code(value, classes, (*at, "params", key)) if isinstance(value, dict) else value
        for key, value in resampling.params.items()
    }
    return resampling.model_copy(update={"params": params})


def class_weights(resampling: Resampling, sample: Sample) -> dict[int, float]:
    """The weights given, or those that give every class the same total and keep the sum."""
    totals = np.bincount(sample.label, sample.weight)
    present = [int(code) for code in np.flatnonzero(totals)]
    if "weights" in resampling.params:
        return {code: float(resampling.params["weights"].get(code, 1)) for code in present}
    return {code: float(totals.sum() / (len(present) * totals[code])) for code in present}


def resample(
    resampling: Resampling,
    sample: Sample,
    seed: int,
    *,
    classes: Sequence[str],
    discrete: list[int],
    standardise: bool,
    at: KeyPath,
) -> Sample:
    """The rows to fit on. `discrete` and `standardise` say how SMOTE is to read the columns."""
    if resampling.method in ("none", "class_weight"):
        return sample
    params = {"random_state": seed, **resampling.params}
    if resampling.method == "smote":
        return _smote(params, sample, classes, discrete, standardise, at)
    positions = np.arange(len(sample.label)).reshape(-1, 1)
    drawn, label = _sampler(resampling.method, params).fit_resample(positions, sample.label)
    rows = drawn.ravel()
    weight = None if sample.weight is None else sample.weight[rows]
    return Sample(take(sample.values, rows), label, weight)


def _sampler(method: str, params: dict[str, Any]) -> Any:
    from imblearn.over_sampling import SMOTE, RandomOverSampler
    from imblearn.under_sampling import RandomUnderSampler

    kinds = {"oversample": RandomOverSampler, "undersample": RandomUnderSampler, "smote": SMOTE}
    return kinds[method](**params)


def _smote(
    params: dict[str, Any],
    sample: Sample,
    classes: Sequence[str],
    discrete: list[int],
    standardise: bool,
    at: KeyPath,
) -> Sample:
    from imblearn.over_sampling import SMOTE, SMOTEN, SMOTENC
    from imblearn.utils import check_sampling_strategy

    values, label = sample.values, sample.label
    continuous = np.setdiff1d(np.arange(values.shape[1]), discrete)
    if not len(continuous):
        sampler = SMOTEN(**params)
    else:
        sampler = SMOTENC(discrete, **params) if discrete else SMOTE(**params)
    counts = np.bincount(label)
    wanted = check_sampling_strategy(sampler.sampling_strategy, label, "over-sampling")
    for code in (code for code, more in wanted.items() if more):
        rows = f"{counts[code]:,} {classes[code]!r} row(s)"
        if counts[code] <= sampler.k_neighbors:
            fewer = f"set params: {{k_neighbors: {counts[code] - 1}}}, or "
            raise InputError(
                f"SMOTE needs more rows of a class than its {sampler.k_neighbors} neighbours, and "
                f"one set of training rows has {rows}. Either {fewer if counts[code] > 1 else ''}"
                "use oversample or class_weight.",
                at,
            )
        if not len(continuous) and counts[code] > MAX_ALL_CATEGORICAL_ROWS:
            raise InputError(
                f"With only categories as features, SMOTE takes up to {MAX_ALL_CATEGORICAL_ROWS:,} "
                f"rows of a class, and there are {rows}. Use oversample or class_weight.",
                at,
            )
    # Otherwise the column in the largest units would choose the neighbours alone.
    units = np.ones(values.shape[1])
    if standardise:
        spread = values[:, continuous].std(axis=0)
        units[continuous] = np.where(spread > 0, spread, 1)
    grown, grown_label = sampler.fit_resample(values / units, label)
    values = np.vstack([values, grown[len(label) :] * units])
    if sample.weight is None:
        return Sample(values, grown_label, None)
    class_mean = np.bincount(label, sample.weight) / np.maximum(counts, 1)
    weight = np.concatenate([sample.weight, class_mean[grown_label[len(label) :]]])
    return Sample(values, grown_label, weight)
