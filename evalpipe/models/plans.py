"""A model's config, made ready to fit: its estimators built and its rows encoded."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from evalpipe.config.models import Preprocess
from evalpipe.config.schema import Config
from evalpipe.data.splits import Splits, sklearn_order, split_columns
from evalpipe.data.tables import LABEL, ROW, WEIGHT, Dataset
from evalpipe.errors import InputError, KeyPath, Problem
from evalpipe.metrics import Catalogue
from evalpipe.models import estimators
from evalpipe.models.anatomy.inputs import feature_names
from evalpipe.models.anatomy.outline import describe, steps_of
from evalpipe.models.anatomy.parts import final_classifier, is_a, is_fitted, loses_its_fit, parts
from evalpipe.models.conventions import code_classes, positive_class_parameters, seeded
from evalpipe.models.fitted.columns import is_numeric, read_input
from evalpipe.models.fitted.matching import match_classes
from evalpipe.models.fitting import TrainingSet
from evalpipe.models.outputs import kind_of
from evalpipe.models.search import check_metric, combinations
from evalpipe.models.steps import features, native
from evalpipe.models.steps.text import DENSE_COLUMNS, takes_sparse
from evalpipe.models.steps.weights import takes_weights
from evalpipe.results.document import ModelStep

RETRAINED = (
    "It was already fitted, but a fresh copy was trained here on part of these rows. To judge the "
    "fitted model itself, pass it as fitted={...}."
)


@dataclass(frozen=True)
class Variants:
    """A model's estimator as configured, and one for each combination of its search."""

    base: Any
    combinations: list[dict[str, Any]]
    estimators: list[Any]


@dataclass(frozen=True)
class Plan:
    """All that is needed to fit one model on any fold, and to describe it."""

    name: str
    description: str
    steps: list[ModelStep]
    columns: list[str]  # the features that it reads
    variants: Variants
    preprocess: Preprocess | None
    table: TrainingSet
    notes: list[str]


def build_variants(config: Config, name: str, given: object | None) -> Variants:
    """Build a model's estimators. Raises for any fault that can be told without data."""
    model, at = config.models[name], ("models", name)
    base = estimators.build(name, model, given, config.seed)
    tried = combinations(model.search, config.seed, (*at, "search"))
    built = [
        seeded(estimators.with_params(base, c, (*at, "search", "params")), config.seed)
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
    weighable = takes_weights(base) or "class_weight" in base.get_params()
    if not weighable and any(each.method == "class_weight" for each in config.resampling):
        message = f"{title} takes no weights, so class_weight cannot apply. Use oversample instead."
        problems.append(Problem(message, (*at, "estimator")))
    if problems:
        raise InputError(problems)
    return Variants(base, tried, built)


def is_preprocessed(config: Config, name: str, estimator: Any) -> bool:
    """Whether evalpipe prepares this model's columns."""
    asked = config.models[name].preprocess
    is_raw = estimators.prepares_itself(estimator) or _frozen_in(estimator) is not None
    return asked != "none" and (asked is not None or not is_raw)


def make_plan(
    config: Config, name: str, given: Mapping[str, object], dataset: Dataset, splits: Splits
) -> Plan:
    """Builds a model's estimators, encodes its features, and numbers its classes."""
    model, at, data = config.models[name], ("models", name), dataset.summary
    variants = build_variants(config, name, given.get(name))
    description, steps = describe(variants.base), steps_of(variants.base)
    if data.features and not is_preprocessed(config, name, variants.base):
        encoded, columns = _as_written(name, variants, dataset, splits.table)
        preprocess = None
    else:
        encoded, preprocess = _preprocessed(config, name, variants, splits.table, data.features)
        columns = data.features
    if _uses_smote(config) and (
        not isinstance(encoded.values, np.ndarray)
        or ((preprocess is None or preprocess.impute == "none") and np.isnan(encoded.values).any())
    ):
        raise InputError(
            "SMOTE needs features that are encoded and have no missing values, and this model's "
            "are passed on as they are. Use oversample, or let evalpipe preprocess them.",
            (*at, "preprocess"),
        )

    notes, order, labels = list(encoded.notes), sklearn_order(config, data.classes), None
    sided = sorted({key for each in variants.estimators for key in positive_class_parameters(each)})
    if (frozen := _frozen_in(variants.base)) is not None:
        places = match_classes(config, name, list(frozen.classes_), data.classes, notes)
        if len(places) < len(order):
            raise InputError("The frozen model must know every class. Keep only its rows.", at)
        order, labels = [data.classes[place] for place in places], np.asarray(frozen.classes_)
        notes.append("Its frozen part was not trained again. If on any of these rows, it flatters.")
    else:
        if sided and data.positive:
            order.sort(key=lambda label: label == data.positive)
            if not any(getattr(part, "pos_label", None) for part in parts(variants.base)):
                notes.append(f"{', '.join(sided)}: taken to be about the class {data.positive!r}.")
        for estimator in variants.estimators:
            code_classes(estimator, order, at)
    table = TrainingSet(
        encoded,
        split_columns(config, splits.table, data.classes, order),
        splits.table[WEIGHT].to_numpy() if WEIGHT in splits.table else None,
        replace(dataset.task, classes=order),
        labels,
        config.dataset.has_tags,
    )

    if model.search:
        description += f", tuned by {model.search.metric} over {len(variants.estimators)} settings"
    if model.calibrate:
        description += f", with {model.calibrate} calibration"
        if is_a(final_classifier(variants.base), "BaseThresholdClassifier"):
            notes.append("Calibration changes the scale, so its own cutoff no longer applies.")
    if name in given and loses_its_fit(given[name]):
        notes.append(RETRAINED)
    if table.weight is not None and not takes_weights(variants.base):
        notes.append(
            f"{type(variants.base).__name__} takes no row weights, so it was trained without them. "
            "The metrics use them."
        )
    return Plan(name, description, steps, columns, variants, preprocess, table, notes)


def _uses_smote(config: Config) -> bool:
    return any(each.method == "smote" for each in config.resampling)


def _frozen_in(estimator: Any) -> Any:
    frozen = (part for part in parts(estimator) if is_a(part, "FrozenEstimator"))
    return next(filter(is_fitted, frozen), None)


def _as_written(
    name: str, variants: Variants, dataset: Dataset, table: pl.DataFrame
) -> tuple[features.Features, list[str]]:
    """The features with no preprocessing, and the names of those that the estimator reads."""
    base, at = variants.base, ("models", name)
    given = read_input(base, dataset, table[ROW], at, is_trained_here=True)
    frame, read = given.frame, list(given.sources.values())
    by_name = estimators.prepares_itself(base)
    # A booster that no step precedes takes text as categories.
    if not by_name and native.takes_categories(base) and _frozen_in(base) is None:
        frame, by_name = native.with_categories(base, frame, at), native.refers_to_columns(base)
        if places := np.flatnonzero(frame.dtypes == "category").tolist():
            for estimator in variants.estimators:
                native.declare_categories(estimator, places)
    sources = [given.sources.get(column, column) for column in frame.columns]
    if by_name or feature_names(base) or not is_numeric(frame):
        notes = ["The estimator was given the feature columns as they are.", *given.notes]
        is_prose = given.form == "series"
        return features.Features(frame, is_prose=is_prose, sources=sources, notes=notes), read
    values = np.ascontiguousarray(frame.to_numpy(float, na_value=np.nan))
    return features.Features(values, len(sources), sources=sources, notes=given.notes), read


def _preprocessed(
    config: Config, name: str, variants: Variants, table: pl.DataFrame, columns: list[str]
) -> tuple[features.Features, Preprocess]:
    asked, at = config.models[name].preprocess, ("models", name)
    settings = asked if isinstance(asked, Preprocess) else Preprocess()
    if settings.text and (settings.encode == "native" or _uses_smote(config)):
        raise InputError(
            "Prose cannot be combined with SMOTE or native categories. Use oversample, and onehot.",
            (*at, "preprocess", "text"),
        )
    if (
        settings.encode == "auto"
        and not settings.text
        and any(map(native.refers_to_columns, variants.estimators))
    ):
        settings = settings.model_copy(update={"encode": "native"})
    if settings.encode == "native":
        settings = _for_native(config, settings, variants, columns, at)
    sensitive = any(map(estimators.needs_scaling, variants.estimators))
    raw = features.encode(table[columns], table[LABEL].is_not_null(), settings, at)
    for estimator in variants.estimators if raw.places else ():
        categories = [k for k, place in enumerate(raw.places.values()) if place >= raw.numbers]
        native.declare_categories(estimator, categories)
    features.check_one_hot_fits(raw, settings, at)
    raw = features.with_notes(raw, settings, sensitive)
    if settings.text and not all(map(takes_sparse, variants.estimators)):
        note = (
            f"It needs dense input, so each text's words became {DENSE_COLUMNS} components (SVD)."
        )
        raw = replace(raw, notes=[*raw.notes, note])
    return raw, features.choose_scaling(settings, raw, sensitive)


def _for_native(
    config: Config, asked: Preprocess, variants: Variants, columns: list[str], at: KeyPath
) -> Preprocess:
    if not native.takes_categories(variants.base):
        raise InputError(
            "Only XGBoost, LightGBM, CatBoost and HistGradientBoostingClassifier take categories "
            "as they are. Use onehot or ordinal.",
            (*at, "preprocess", "encode"),
        )
    listed = [
        name for e in variants.estimators for name in native.listed_categories(e, columns, at)
    ]
    # These libraries take missing numbers too, which SMOTE and an ensemble's other members do not.
    fills = _uses_smote(config)
    fills |= any(map(estimators.needs_scaling, variants.estimators))
    impute = asked.impute if asked.impute != "auto" else "median" if fills else "none"
    return asked.model_copy(update={"categorical": asked.categorical + listed, "impute": impute})
