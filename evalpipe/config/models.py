"""The config's `models` and `resampling`."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from evalpipe.config import shorthands
from evalpipe.config.dataset import Read
from evalpipe.config.keys import KeyGroup, doc
from evalpipe.config.values import (
    ELSE,
    THEN,
    MetricId,
    Parameter,
    ScalarOr,
    Text,
    Texts,
    matching,
    when,
)

Method = Literal["none", "oversample", "undersample", "smote", "class_weight"]
Calibrator = Literal["sigmoid", "isotonic"]


class Preprocess(KeyGroup):
    impute: Literal["auto", "median", "mean", "most_frequent", "none"] = doc(
        "How missing numbers are filled in.", "auto"
    )
    scale: Literal["auto", "standard", "minmax", "robust", "none"] = doc(
        "How numbers are scaled.", "auto"
    )
    encode: Literal["auto", "onehot", "ordinal", "native"] = doc(
        "How categories become numbers; `native` leaves that to a booster.", "auto"
    )
    categorical: Texts = doc("Number columns to treat as categories.", [])
    text: Texts = doc("Columns of prose, whose words become features.", [])


Tried = dict[str, Annotated[list[Parameter], Field(min_length=1)]]


class Search(KeyGroup):
    params: Tried = doc("Parameter name to the values to try.", ..., min_length=1)
    metric: MetricId = doc("The metric that picks the winner.", "roc_auc")
    folds: int = doc("Inner folds, within the training rows.", 3, ge=2)
    iterations: int | None = doc("Try this many random combinations instead of all.", ge=1)


MeasureName = Annotated[str, matching(r"[^\W\d]\w*", "a name of letters, digits and underscores")]


def qualified(model: str, column: str) -> str:
    """The name of a column of a model's own file, which no other file's column can be taken for."""
    return f"{model}:{column}"


class ModelConfig(KeyGroup):
    """Exactly one of `estimator`, `file`, `function`, `fitted`, `scores` and `predictions`."""

    estimator: str | None = doc("Import path of a scikit-learn-compatible classifier to train.")
    params: dict[str, Parameter] = doc("The estimator's parameters.", {})
    preprocess: ScalarOr[Literal["none"], Preprocess] | None = doc(
        "Overrides the automatic preprocessing; `none` turns it off."
    )
    search: (
        Annotated[Search, BeforeValidator(shorthands.search, json_schema_input_type=Search | Tried)]
        | None
    ) = doc("Parameters to tune on inner folds.")
    calibrate: Annotated[
        Calibrator | None,
        BeforeValidator(shorthands.calibrate, json_schema_input_type=Calibrator | bool | None),
    ] = doc("Recalibrate the scores by a map that is fitted on other rows; true means sigmoid.")
    file: str | None = doc(
        "A fitted model: .skops, ONNX, a booster's own file, a trusted pickle, an MLflow folder, "
        "or a models:/ URI."
    )
    function: str | None = doc("`module:name` of a callable of your own, which is given the rows.")
    input: Text | None = doc("The callable gets this column as a list, in place of a frame.")
    batch_size: int | None = doc("The rows in each call. Default: 100 for a callable.", ge=1)
    fitted: str | None = doc("The class of an object passed to Python's `run(fitted=...)`.")
    classes: (
        Annotated[
            Annotated[list[Text], Field(min_length=1), THEN] | Annotated[dict[Text, Text], ELSE],
            when(lambda value: isinstance(value, list)),
        ]
        | None
    ) = doc("With `scores`, the class at each position of a list; else its labels, as the data's.")
    scores: ScalarOr[Text, dict[Text, Text]] | None = doc(
        "A column of scores, or a map of class to column."
    )
    higher: Literal["positive", "negative"] = doc("The class a high score points to.", "positive")
    probability: bool | None = doc("False marks scores between 0 and 1 that are only ranks.")
    logits: bool = doc(
        "Whether softmax, or the sigmoid, turns the scores into probabilities.", False
    )
    predictions: Text | None = doc("A column of predicted labels.")
    confidence: Text | None = doc("A column: how sure the model is of the label that it gave.")
    abstain: Texts | None = doc("The answers that mean no answer, or `other` for all but a class.")
    measures: dict[MeasureName, Text] = doc(
        "Name to a column of numbers, such as a cost or a latency. Lower is better.", {}
    )
    path: str | None = doc("The model's own file or glob, from which all of its columns come.")
    key: Text | None = doc("The column there that matches `dataset.id`. Default: the same name.")
    read: Read = doc("Reader options for that file.", Read())
    where: str | None = doc("A SQL condition that its lines must meet.")

    def with_qualified_columns(self, name: str) -> "ModelConfig":
        """The model with its own file's columns named as they are beside the dataset's."""

        def renamed(written: str | dict[str, str]) -> str | dict[str, str]:
            if isinstance(written, str):
                return qualified(name, written)
            return {key: qualified(name, column) for key, column in written.items()}

        keys = ("scores", "predictions", "confidence", "measures") if self.path else ()
        return self.model_copy(update={x: renamed(own) for x in keys if (own := getattr(self, x))})

    @property
    def abstains_on_others(self) -> bool:
        """Whether every answer that is no class counts as an abstention."""
        return self.abstain == ["other"]

    @property
    def abstains_on_blanks(self) -> bool:
        """Whether an empty answer is an abstention, where otherwise its row is dropped."""
        return self.abstains_on_others or "" in (self.abstain or ())

    @property
    def may_give_probabilities(self) -> bool:
        """Whether nothing in the config says that its `scores` are logits or ranks."""
        return not self.logits and self.probability is not False and self.higher == "positive"

    @property
    def is_fitted(self) -> bool:
        """Whether it is a saved model, a callable or an object, which is judged as it is."""
        return bool(self.file or self.function or self.fitted)

    @property
    def runs_here(self) -> bool:
        """Whether evalpipe calls it, where otherwise its outputs are read from the data."""
        return bool(self.estimator) or self.is_fitted

    @property
    def label_map(self) -> dict[str, str]:
        """The data's label for each of the model's own; empty if they are the same."""
        return self.classes if isinstance(self.classes, dict) else {}

    @property
    def class_columns(self) -> dict[str, str]:
        """The column of each class's score; empty for a lone column."""
        if isinstance(self.scores, str) and isinstance(self.classes, list):
            return {name: f"{self.scores}[{at}]" for at, name in enumerate(self.classes)}
        return self.scores if isinstance(self.scores, dict) else {}

    @property
    def score_columns(self) -> list[str]:
        """Every column that holds its scores."""
        return [*self.class_columns.values()] or ([str(self.scores)] if self.scores else [])


class Resampling(KeyGroup):
    method: Method = doc("How the training rows are rebalanced.", ...)
    params: dict[str, Parameter] = doc("The sampler's parameters; for class_weight, `weights`.", {})
    name: Text = doc("Its name in the report. Default: the method.", "")
