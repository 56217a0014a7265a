"""A model's config, made ready to fit: its estimators built and its rows encoded."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from evalpipe.config.schema import Config, Preprocess
from evalpipe.data.splits import Splits, rows_of, sklearn_order
from evalpipe.data.tables import LABEL, WEIGHT
from evalpipe.errors import InputError, Problem
from evalpipe.metrics import Catalogue
from evalpipe.results.document import DatasetSummary
from evalpipe.tasks import task_of
from evalpipe.training import estimators
from evalpipe.training.classes import by_code
from evalpipe.training.fitting import TrainingSet
from evalpipe.training.outputs import kind_of
from evalpipe.training.search import check_metric, combinations
from evalpipe.training.steps import features


@dataclass(frozen=True)
class Variants:
    """A model's estimator as configured, and one for each combination of its search."""

    base: Any
    combinations: list[dict[str, Any]]
    estimators: list[Any]


@dataclass(frozen=True)
class Plan:
    name: str
    description: str
    options: Variants
    preprocess: Preprocess | None
    table: TrainingSet
    notes: list[str]


def build_options(config: Config, name: str, given: object | None) -> Variants:
    """Raises what is wrong with the model that can be told without data."""
    model, at = config.models[name], ("models", name)
    base = estimators.build(name, model, given, config.seed)
    tried = combinations(model.search, config.seed, (*at, "search"))
    built = [
        estimators.seeded(estimators.with_params(base, c, (*at, "search", "params")), config.seed)
        for c in tried
    ]
    title, kinds = type(base).__name__, {kind_of(estimator) for estimator in built}
    if len(kinds) > 1:
        raise InputError(
            "Only some of these combinations give probabilities. Make them separate models.",
            (*at, "search"),
        )
    kind = kinds.pop()
    if model.search:
        check_metric(
            Catalogue(config.metrics)[model.search.metric], kind, (*at, "search", "metric")
        )
    problems = []
    if model.calibrate and kind == "label":
        message = f"{title} gives only labels, which cannot be calibrated. Remove `calibrate`."
        problems.append(Problem(message, (*at, "calibrate")))
    weighable = estimators.weight_keyword(base) or "class_weight" in base.get_params()
    if not weighable and any(each.method == "class_weight" for each in config.resampling):
        message = f"{title} takes no weights, so class_weight cannot apply. Use oversample instead."
        problems.append(Problem(message, (*at, "estimator")))
    if problems:
        raise InputError(problems)
    return Variants(base, tried, built)


def make_plan(
    config: Config, name: str, given: Mapping[str, object], data: DatasetSummary, splits: Splits
) -> Plan:
    model, at = config.models[name], ("models", name)
    options = build_options(config, name, given.get(name))
    encoded, preprocess = _features(config, name, options, splits.table, data.features)

    order = sklearn_order(config, data.classes)
    # Boosters apply this weight to whichever class is numbered 1.
    if any(e.get_params().get("scale_pos_weight") for e in options.estimators):
        order.sort(key=lambda label: label == data.positive)
    for estimator in options.estimators:
        estimator.set_params(
            **{
                key: by_code(value, order, (*at, "params", key))
                for key, value in estimator.get_params().items()
                if key.endswith("class_weight") and isinstance(value, dict)
            }
        )
    table = TrainingSet(
        encoded,
        rows_of(config, splits.table, data.classes, order),
        splits.table[WEIGHT].to_numpy() if WEIGHT in splits.table else None,
        replace(task_of(data), classes=order),
    )

    description, notes = estimators.describe(options.base), list(encoded.notes)
    if model.search:
        description += f", tuned by {model.search.metric} over {len(options.estimators)} settings"
    if model.calibrate:
        description += f", with {model.calibrate} calibration"
    if table.weight is not None and not estimators.weight_keyword(options.base):
        notes.append(
            f"{type(options.base).__name__} takes no row weights, so it was trained without them. "
            "The metrics use them."
        )
    return Plan(name, description, options, preprocess, table, notes)


def _features(
    config: Config, name: str, options: Variants, table: pl.DataFrame, columns: list[str]
) -> tuple[features.Features, Preprocess | None]:
    asked, at = config.models[name].preprocess, ("models", name)
    by_name = estimators.prepares_itself(options.base)
    if columns and (asked == "none" or (asked is None and by_name)):
        raw, preprocess = features.untouched(table[columns], by_name), None
    else:
        settings = asked if isinstance(asked, Preprocess) else Preprocess()
        sensitive = any(map(estimators.needs_scaling, options.estimators))
        raw = features.encode(table[columns], table[LABEL].is_not_null(), settings.categorical, at)
        features.check_one_hot_fits(raw, settings, at)
        raw = features.with_notes(raw, settings, sensitive)
        preprocess = features.settle(settings, raw, sensitive)
    if any(each.method == "smote" for each in config.resampling) and (
        isinstance(raw.values, pl.DataFrame)
        or ((preprocess is None or preprocess.impute == "none") and raw.has_gaps)
    ):
        raise InputError(
            "SMOTE needs features that are encoded and have no missing values, and this model's "
            "are passed on as they are. Use oversample, or let evalpipe preprocess them.",
            (*at, "preprocess"),
        )
    return raw, preprocess
