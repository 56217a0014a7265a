"""The boosting libraries' own model files, and their bare Booster objects, as classifiers."""

import json
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

import numpy as np

from evalpipe.errors import InputError, KeyPath
from evalpipe.models.anatomy.parts import booster_of, final_classifier
from evalpipe.models.library import import_optional

_GIVE_NO_PROBABILITY = {"binary:logitraw": "log odds", "multi:softmax": "only the class"}


class _Bare(ABC):
    """A Booster with a classifier's interface. It knows its classes only by number."""

    def __init__(self, classes: int, names: list[str] | None, width: int) -> None:
        self.classes_, self.n_features_in_ = np.arange(max(classes, 2)), width
        self.feature_names_in_ = names
        self.notes: list[str] = []  # where its output differs from the Booster's own `predict`

    @abstractmethod
    def _output(self, rows: Any) -> Any: ...

    def predict_proba(self, rows: Any) -> Any:
        """Probabilities by [row, class]."""
        said = self._output(rows)
        return np.column_stack([1 - said, said]) if said.ndim == 1 else said

    def predict(self, rows: Any) -> Any:
        """The number of each row's most probable class."""
        return self.predict_proba(rows).argmax(axis=1)


class LightGBMBooster(_Bare):
    """A `lightgbm.Booster` with a classifier's interface."""

    library = "lightgbm"
    objectives = ("binary", "multiclass", "multiclassova", "cross_entropy")

    def __init__(self, booster: Any) -> None:
        self.booster_ = booster
        header = booster.dump_model(num_iteration=1)
        self.objective = str(header.get("objective", "custom")).partition(" ")[0]
        super().__init__(header["num_class"], booster.feature_name(), booster.num_feature())
        if self.objective == "multiclassova":
            self.notes.append(
                "Its one-against-the-rest probabilities were divided by their sum in each row. "
                "LightGBM's own `predict` leaves them unscaled, which gives the same classes but "
                "other curves and losses."
            )

    def _output(self, rows: Any) -> Any:
        said = self.booster_.predict(rows)
        return said if said.ndim == 1 else said / said.sum(axis=1, keepdims=True)


class XGBoostBooster(_Bare):
    """An `xgboost.Booster` with a classifier's interface."""

    library = "xgboost"
    objectives = (
        *("binary:logistic", "binary:logitraw", "reg:logistic"),
        *("multi:softprob", "multi:softmax"),
    )

    def __init__(self, booster: Any) -> None:
        self._booster = booster
        learner = json.loads(booster.save_config())["learner"]
        self.objective = learner["objective"]["name"]
        classes = int(learner["learner_model_param"]["num_class"])
        super().__init__(classes, booster.feature_names, booster.num_features())
        self._is_linear = learner["gradient_booster"]["name"] == "gblinear"
        self._has_tags, self._rounds = tag_count(self) > 1, 0  # 0 rounds stands for all
        best, rounds = booster.attr("best_iteration"), booster.num_boosted_rounds()
        if best and not self._is_linear and (kept := int(best) + 1) < rounds:
            # Only a file that XGBClassifier saved says which call its author makes.
            self._rounds = kept if booster.attr("scikit_learn") else 0
            self.notes.append(
                f"The first {kept:,} of its {rounds:,} rounds were used, up to the best in early "
                "stopping, as by `XGBClassifier`. `Booster.predict` would use them all."
                if self._rounds
                else f"All of its {rounds:,} rounds were used, as by `Booster.predict`. After "
                f"early stopping, `XGBClassifier` would use the first {kept:,}; to judge those, "
                "save it with the classifier's own `save_model`."
            )
        if self.objective in _GIVE_NO_PROBABILITY:
            self.notes.append(
                f"Its margins were turned into probabilities. Under {self.objective}, "
                f"`Booster.predict` gives {_GIVE_NO_PROBABILITY[self.objective]}."
            )

    def get_booster(self) -> Any:
        """The Booster, as `XGBClassifier` gives it."""
        return self._booster

    def predict(self, rows: Any) -> Any:
        """The number of each row's most probable class, or a mark for each of its tags."""
        return self._output(rows) > 0.5 if self._has_tags else super().predict(rows)

    def _output(self, rows: Any) -> Any:
        from scipy.special import expit, softmax
        from xgboost import DMatrix

        said = self._booster.predict(
            DMatrix(rows, enable_categorical=True),
            iteration_range=(0, self._rounds),
            output_margin=self.objective in _GIVE_NO_PROBABILITY,
        )
        if self.objective == "multi:softmax":
            return softmax(said, axis=1)
        return expit(said) if self.objective == "binary:logitraw" else said


def tag_count(estimator: Any) -> int:
    """The number of an XGBoost model's targets, which its `classes_` does not show; or else 1."""
    if booster_of(last := final_classifier(estimator)) != "xgboost":
        return 1
    learner = json.loads(last.get_booster().save_config())["learner"]
    return int(learner["learner_model_param"].get("num_target", 1))


def notes_on(estimator: Any) -> list[str]:
    """How a bare Booster was called, where its author may call it otherwise."""
    return estimator.notes if isinstance(estimator, _Bare) else []


def as_classifier(model: Any, at: KeyPath) -> Any:
    """A bare Booster with a classifier's interface. Anything else is returned as it is."""
    if type(model).__name__ != "Booster" or not (library := booster_of(model)):
        return model
    wrapped = LightGBMBooster(model) if library == "lightgbm" else XGBoostBooster(model)
    if wrapped.objective not in wrapped.objectives:
        raise InputError(
            f"This model's objective is {wrapped.objective}, which gives no class probabilities. "
            "Write its output to a column, and name that under `scores`.",
            at,
        )
    return wrapped


def read_booster(path: Path, library: str, at: KeyPath) -> Any:
    """The model in a file of this library's own format."""
    module = import_optional(library, f"{path.name} is a model of {library}", library, at)
    if library == "lightgbm":
        return module.Booster(model_str=path.read_text(encoding="utf-8"))
    if library == "xgboost":
        # As bytes, since it would tell JSON from UBJSON by the file's name.
        return module.Booster(model_file=bytearray(path.read_bytes()))
    with path.open("rb") as file:
        is_binary = file.read(4) == b"CBM1"
    return module.CatBoostClassifier().load_model(str(path), "cbm" if is_binary else "json")
