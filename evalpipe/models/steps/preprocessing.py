"""Imputing, scaling and encoding, learnt from training rows alone."""

from typing import Any

import numpy as np
from sklearn import preprocessing
from sklearn.impute import SimpleImputer

from evalpipe.config.models import Preprocess
from evalpipe.metrics.arrays import Floats
from evalpipe.models.steps.features import MAX_CATEGORIES, MISSING_CATEGORY, Features
from evalpipe.models.steps.native import as_named

_SCALERS = {
    "standard": preprocessing.StandardScaler,
    "minmax": preprocessing.MinMaxScaler,
    "robust": preprocessing.RobustScaler,
}


class Preprocessor:
    """Imputes and scales in `clean` and encodes in `expand`. Resampling comes between the two."""

    def __init__(self, settings: Preprocess, features: Features, training: Floats) -> None:
        self._numbers, self._places = features.numbers, features.places
        numbers, codes = np.hsplit(training, [features.numbers])
        self._number_steps: list[Any] = []
        self._code_steps: list[Any] = []
        if numbers.size and settings.impute != "none":
            self._number_steps.append(
                SimpleImputer(
                    strategy="median" if settings.impute == "auto" else settings.impute,
                    add_indicator=settings.impute == "auto",
                    keep_empty_features=True,
                )
            )
        if numbers.size and settings.scale != "none":
            self._number_steps.append(_SCALERS[settings.scale]())
        if codes.size and settings.impute == "most_frequent":
            self._code_steps.append(
                SimpleImputer(
                    missing_values=MISSING_CATEGORY,
                    strategy="most_frequent",
                    keep_empty_features=True,
                )
            )
        if codes.size:
            self._code_steps.append(
                preprocessing.OrdinalEncoder(
                    handle_unknown="use_encoded_value",
                    unknown_value=-1,
                    max_categories=MAX_CATEGORIES if settings.encode == "auto" else None,
                )
            )
        for step in self._number_steps:
            numbers = step.fit_transform(numbers)
        for step in self._code_steps:
            codes = step.fit_transform(codes)
        self._width = numbers.shape[1]
        self._levels = codes.max(axis=0).astype(int) + 1
        self._one_hot = None
        if codes.size and settings.encode not in ("ordinal", "native"):
            encoder = preprocessing.OneHotEncoder(handle_unknown="ignore", sparse_output=False)
            self._one_hot = encoder.fit(codes)
        # In the output of `clean`: true-or-false columns, marks of missing values, categories.
        self.discrete = [*features.flags, *range(features.numbers, self._width + codes.shape[1])]

    def clean(self, values: Floats) -> Floats:
        """Imputed and scaled numbers, then one column of codes for each category."""
        numbers, codes = np.hsplit(values, [self._numbers])
        for step in self._number_steps:
            numbers = step.transform(numbers)
        for step in self._code_steps:
            codes = step.transform(codes)
        return np.hstack([numbers, codes])

    def expand(self, cleaned: Floats) -> Any:
        """The output of `clean` with its categories in the form that the estimator takes."""
        if self._places:
            return as_named(cleaned, self._places, self._levels)
        if self._one_hot is None:
            return cleaned
        numbers, codes = np.hsplit(cleaned, [self._width])
        return np.hstack([numbers, self._one_hot.transform(codes)])
