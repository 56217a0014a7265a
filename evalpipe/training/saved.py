"""Models fitted elsewhere, matched to the data by the names of their classes and features."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from evalpipe.config.schema import Config
from evalpipe.errors import InputError, KeyPath, suggest
from evalpipe.results.document import Candidate, DatasetSummary
from evalpipe.results.keys import CandidateId
from evalpipe.tasks import task_of
from evalpipe.training.classes import find_class
from evalpipe.training.estimators import describe
from evalpipe.training.library import guarded, once
from evalpipe.training.outputs import ROWS_AT_ONCE, as_columns, kind_of, output_of
from evalpipe.training.steps.features import as_frame, as_matrix, is_number, listed
from evalpipe.training.trust import Trust, check_file


@dataclass(frozen=True)
class SavedModel:
    name: str
    file: str
    estimator: Any
    columns: list[str]  # of the data, in the model's order
    names: list[str] | None  # what the model calls them, if it knows names
    places: list[int]  # of the model's classes among the data's
    data: DatasetSummary
    notes: list[str]

    def predict(self, table: pl.DataFrame) -> tuple[list[pl.Series], list[str]]:
        """Its output columns for these rows, and the warnings it gave."""
        kind, classes = kind_of(self.estimator), self.data.classes
        cure = "It needs the columns as they were in training, or a pipeline that prepares them."
        batches = [np.empty((0, len(classes)))]
        with guarded(f"Predicting with {self.file}", cure, ("models", self.name, "file")) as notes:
            for batch in table[self.columns].iter_slices(ROWS_AT_ONCE):
                rows = self._input(batch)
                batches.append(output_of(self.estimator, rows, kind, self.places, len(classes)))
        who = CandidateId(self.name, "none")
        return as_columns(np.concatenate(batches), kind, task_of(self.data), who), notes

    def candidate(self, warnings: list[str]) -> Candidate:
        return Candidate(
            model=self.name,
            resampling="none",
            kind="file",
            description=f"{describe(self.estimator)} from {self.file}",
            output=kind_of(self.estimator),
            notes=once(self.notes + warnings),
        )

    def _input(self, batch: pl.DataFrame) -> Any:
        if self.names:
            return as_frame(batch.rename(dict(zip(self.columns, self.names, strict=True))))
        return as_matrix(batch.get_columns()) if all(map(is_number, batch)) else batch.to_numpy()


def load_saved(config: Config, name: str, data: DatasetSummary, trust: Trust) -> SavedModel:
    at = ("models", name, "file")
    path = config.path(str(config.models[name].file))
    check_file(path, trust, at)
    cure = "Save it again with the library versions that are installed here."
    with guarded(f"Loading {path.name}", cure, at) as warnings:
        estimator = _read(path, trust)
        fitted = hasattr(estimator, "classes_") and hasattr(estimator, "predict")
    if not fitted:
        raise InputError(
            f"{path.name} holds a {type(estimator).__name__}, which is not a fitted classifier "
            "(it has no classes_ and predict). Save the classifier itself, after fitting it.",
            at,
        )
    notes = ["It was fitted elsewhere. If on any of these rows, its figures are too good."]
    places = _match_classes(config, name, list(estimator.classes_), data.classes, notes)
    names = [str(each) for each in getattr(estimator, "feature_names_in_", [])] or None
    if names:
        columns = _match_features(names, data.features, at)
    else:
        columns = data.features
        if (expected := getattr(estimator, "n_features_in_", len(columns))) != len(columns):
            raise InputError(
                f"The model takes {expected:,} unnamed features, and the data has "
                f"{len(columns):,}. List the model's in dataset.features, in its order.",
                at,
            )
        notes.append(f"It knows no feature names, so it got them in this order: {listed(columns)}.")
    return SavedModel(name, path.name, estimator, columns, names, places, data, notes + warnings)


def _read(path: Path, trust: Trust) -> Any:
    if path.suffix.lower() == ".skops":
        from skops.io import load

        return load(path, trusted=list(trust.types))
    import joblib

    return joblib.load(path)


def _match_classes(
    config: Config, name: str, labels: list[Any], classes: list[str], notes: list[str]
) -> list[int]:
    renamed = config.models[name].label_map
    by_number = all(isinstance(label, int | np.integer) for label in labels)
    if config.dataset.builtin and by_number and not renamed:
        renamed = {str(number): label for number, label in enumerate(classes)}
        notes.append(f"Its classes were read as scikit-learn numbers them: {listed(classes)}.")
    places = []
    for label in labels:
        key = find_class(label, list(renamed))
        meant = label if key is None else list(renamed.values())[key]
        place = find_class(meant, classes)
        if place is None or place in places:
            raise InputError(
                f"The model's class {str(label)!r} has no class of its own among the data's "
                f"({listed(classes)}). Say which is which, as in "
                f"classes: {{{label}: {classes[0]}}}.",
                ("models", name, "classes" if config.models[name].classes else "file"),
            )
        places.append(place)
    if unknown := [label for place, label in enumerate(classes) if place not in places]:
        notes.append(f"It does not know the class {listed(unknown)}, so it never predicts it.")
    return places


def _match_features(names: list[str], features: list[str], at: KeyPath) -> list[str]:
    def plain(name: str) -> str:  # LightGBM stores spaces as underscores
        return re.sub(r"[\s_]+", "", name.casefold())

    alike: dict[str, list[str]] = {}
    for feature in features:
        alike.setdefault(plain(feature), []).append(feature)
    matches = [[name] if name in features else alike.get(plain(name), []) for name in names]
    if missing := [name for name, found in zip(names, matches, strict=True) if len(found) != 1]:
        raise InputError(
            f"The model needs {listed(missing)}, not among the data's features. Check "
            f"dataset.features and dataset.exclude. {suggest(missing[0], features)}",
            at,
        )
    return [found[0] for found in matches]
