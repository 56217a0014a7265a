"""The config's keys, types, defaults and shorthands. Descriptions become the editor's help text."""

import os
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, PrivateAttr

from evalpipe.config import shorthands
from evalpipe.config.dataset import DatasetConfig, Period, Read
from evalpipe.config.divisions import Fairness, Grades, Slice, Slices
from evalpipe.config.gates import Gate, Waiver
from evalpipe.config.keys import KeyGroup, doc
from evalpipe.config.values import (
    ELSE,
    THEN,
    MetricId,
    Moment,
    Number,
    Parameter,
    Share,
    Text,
    Texts,
    as_list,
    is_scalar,
    matching,
    when,
)
from evalpipe.errors import KeyPath
from evalpipe.metrics import Catalogue
from evalpipe.metrics.groups import ANSWERING

Method = Literal["none", "oversample", "undersample", "smote", "class_weight"]
Diagnosis = Literal["segments", "importance", "labels"]
Calibrator = Literal["sigmoid", "isotonic"]


class SplitConfig(KeyGroup):
    method: Literal["holdout", "kfold", "time", "column", "file"] = doc(
        "How rows are divided into training and test rows. With `dataset.time`, by time.", "holdout"
    )
    test_size: Share = doc("holdout, time: the share of rows to test on.", 0.25)
    stratify: bool = doc("holdout, kfold: keep the class balance on both sides.", True)
    folds: int | None = doc("kfold (default 5), or time for a rolling origin.", ge=2)
    repeats: int = doc("kfold: how many times to reshuffle and repeat.", 1, ge=1)
    column: Text | None = doc("column: the column that marks test rows.")
    test: Text | None = doc("column: the value that marks test rows.")
    path: str | None = doc("file: the test rows, read like `dataset.path`.")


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
    preprocess: (
        Annotated[Annotated[Literal["none"], THEN] | Annotated[Preprocess, ELSE], when(is_scalar)]
        | None
    ) = doc("Overrides the automatic preprocessing; `none` turns it off.")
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
    scores: (
        Annotated[Annotated[Text, THEN] | Annotated[dict[Text, Text], ELSE], when(is_scalar)] | None
    ) = doc("A column of scores, or a map of class to column.")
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


class Costs(KeyGroup):
    fp: Number = doc("The cost of a false positive.", ..., ge=0)
    fn: Number = doc("The cost of a false negative.", ..., ge=0)
    abstain: Number | None = doc("The cost of an abstention. Default: that of the error.", ge=0)


class CostMatrix(KeyGroup):
    matrix: dict[Text, dict[Text, Annotated[Number, Field(ge=0)]]] = doc(
        "By actual class, then predicted class. Any other error costs 1.", {}
    )
    abstain: Number | None = doc("The cost of an abstention. Default: that of an error.", ge=0)


AnyCosts = Annotated[
    Annotated[CostMatrix, THEN] | Annotated[Costs, ELSE],
    when(
        lambda value: (
            isinstance(value, dict | KeyGroup)
            and ("matrix" in dict(value) or set(dict(value)) == {"abstain"})
        )
    ),
]


class Bounds(KeyGroup):
    min: Number | None = doc("The lowest value allowed.")
    max: Number | None = doc("The highest value allowed.")


class Rule(KeyGroup):
    """Exactly one of `maximize`, `costs`, `top`, `confidence` and `per_model`."""

    maximize: MetricId | None = doc("Choose the cutoff that gives the most of this metric.")
    subject_to: dict[MetricId, Bounds] = doc("Bounds that the cutoff must meet, by metric.", {})
    guarantee: Share | None = doc("The chance with which those bounds must hold on new rows.")
    costs: Costs | None = doc("Choose the cutoff with the lowest expected cost.")
    top: Annotated[int | str, BeforeValidator(shorthands.top)] | None = doc(
        "Flag this many of the highest-ranked rows, or a share such as 1%."
    )
    confidence: Number | None = doc("Abstain where the model is less sure than this.", ge=0, le=1)
    per: Period | None = doc("Apply `top` within each period of `dataset.time`.")
    per_model: dict[Text, "Cutoff"] | None = doc("A cutoff or rule for each model.")

    @property
    def fitted(self) -> bool:
        """Whether the labels choose the cutoff."""
        return self.maximize is not None or self.costs is not None


Cutoff = Annotated[Annotated[Number, THEN] | Annotated[Rule, ELSE], when(is_scalar)]


class CustomMetric(KeyGroup):
    formula: str = doc("Arithmetic over tp, fp, fn and tn.", ...)
    name: Text | None = doc("Its name in the report.")
    better: Literal["higher", "lower"] = doc("Which way is good.", "higher")
    description: Text | None = doc("When to use it.")


class Intervals(KeyGroup):
    confidence: Share = doc("The confidence level of every interval.", 0.95)
    replicates: int = doc("Bootstrap replicates.", 1000, ge=100, le=100_000)


Format = Literal["html", "pdf", "docx"]


class ReportConfig(KeyGroup):
    interactive: bool = doc("False writes a page with no script.", True)
    templates: str | None = doc("A folder of templates that override the built-in ones.")
    sections: list[str] | None = doc("The sections to show, in order.")
    examples: int = doc("Show this many of the most confident errors, as rows.", 0, ge=0, le=1000)
    formats: Annotated[
        list[Format], BeforeValidator(as_list, json_schema_input_type=Format | list[Format])
    ] = doc("Documents to write beside the page, which is always written.", [])
    commentary: dict[str, Text] = doc(
        "By section id: Markdown, or the path of a .md file. `summary` is the opinion.", {}
    )


AnyResampling = Annotated[
    Resampling, BeforeValidator(shorthands.resampling, json_schema_input_type=Method | Resampling)
]
Resamplings = Annotated[
    list[AnyResampling],
    Field(min_length=1),
    BeforeValidator(as_list, json_schema_input_type=Method | list[AnyResampling]),
]
Thresholds = Annotated[
    dict[Text, Cutoff],
    Field(min_length=1),
    BeforeValidator(
        shorthands.thresholds, json_schema_input_type=dict[str, Cutoff] | list[float] | float
    ),
]
AnyMetric = Annotated[
    CustomMetric, BeforeValidator(shorthands.metric, json_schema_input_type=str | CustomMetric)
]


class Config(KeyGroup):
    """One evalpipe report: the data, the models and how they are judged."""

    extends: Texts = doc("Configs to start from. Maps merge; lists and values replace.", [])
    for_each: Text | None = doc("A column. Each of its levels gets a report and a history.")
    title: Text | None = doc("The report's heading.")
    description: Text | None = doc("A paragraph under the heading.")
    card: dict[Text, Text] = doc("Facts to show as text: intended use, owner, limits.", {})
    as_of: Moment | None = doc("The run's date, as --as-of gives it. The flag wins.")
    seed: int = doc("The random state of split, sampler and estimator.", 0, ge=0, lt=2**32)
    dataset: DatasetConfig = doc("The rows, and the roles of their columns.", ...)
    samples: dict[Text, DatasetConfig] = doc(
        "Other rows to set beside it, each by the keys of `dataset` that differ. The first is the "
        "reference.",
        {},
    )
    split: Annotated[SplitConfig, BeforeValidator(shorthands.split)] = doc(
        "Training and test rows, when a model is trained.", SplitConfig()
    )
    models: dict[Text, ModelConfig] = doc("By name. The first is the headline.", ..., min_length=1)
    resampling: Resamplings = doc(
        "Ways to rebalance the training rows.", [Resampling(method="none", name="none")]
    )
    thresholds: Thresholds | None = doc("Cutoffs or rules. Default: by `costs`, or else 0.5.")
    costs: AnyCosts | None = doc("The cost of each error. It sets the default cutoff.")
    primary: MetricId | None = doc("The one metric by which a model is called better or worse.")
    champion: Text | None = doc("The model that the others are compared with. Default: the first.")
    top_k: Annotated[
        list[Annotated[int, Field(ge=1, le=1000)]],
        BeforeValidator(as_list, json_schema_input_type=int | list[int]),
    ] = doc("For each k, how often the true class is among the k highest scores.", [])
    metrics: dict[str, AnyMetric] = doc("Your own metrics, by id.", {})
    slices: Slices = doc("Columns whose levels each get their own metrics.", [])
    fairness: Fairness = doc("Columns whose levels are each compared with a reference.", [])
    grades: Grades | None = doc("Rating grades, each tested against its predicted rate.")
    diagnose: Annotated[
        list[Diagnosis],
        BeforeValidator(as_list, json_schema_input_type=Diagnosis | list[Diagnosis]),
    ] = doc("Where the model fails, which features matter, and which labels are in doubt.", [])
    gates: list[Gate] = doc("Requirements that decide the verdict and the exit code.", [])
    fail_on: Texts = doc("Finding codes, or a severity with those above it, that fail the run.", [])
    waivers: list[Waiver] = doc("Findings and gates that are accepted, each with a reason.", [])
    intervals: Intervals = doc("How uncertainty is measured.", Intervals())
    report: ReportConfig = doc("The page's layout.", ReportConfig())

    _folder: Path = PrivateAttr(default_factory=Path)

    def model_post_init(self, context: object) -> None:
        """Rows that have a time are split by it, unless `split` asks for another way."""
        asked = self.split.model_fields_set & {"method", "stratify", "repeats"}
        if self.dataset.time and self.trains and not asked:
            object.__setattr__(self, "split", self.split.model_copy(update={"method": "time"}))

    @property
    def templates_folder(self) -> Path | None:
        """Where the team's templates are, if it has any."""
        return self.path(self.report.templates) if self.report.templates else None

    def path(self, written: str) -> Path:
        """A path from the config, which is relative to the config's own folder."""
        return self._folder / os.path.expanduser(written)  # noqa: PTH111

    @property
    def sliced(self) -> dict[KeyPath, Slice]:
        """Every slice, by the key that asks for it. A protected column is one too."""
        found: dict[KeyPath, Slice] = {("slices", at): x for at, x in enumerate(self.slices)}
        names = {each.name for each in self.slices}
        return found | {
            ("fairness", at): x for at, x in enumerate(self.fairness) if x.name not in names
        }

    @property
    def divisions(self) -> dict[KeyPath, Slice]:
        """The slices, and last a column of rating grades."""
        if not (self.grades and self.grades.column):
            return self.sliced
        grades = Slice(columns=[self.grades.column], bins="none", order=self.grades.order)
        return self.sliced | {("grades",): grades}

    def thresholds_for(self, model: str) -> dict[str, float | Rule]:
        """The configured thresholds that apply to a model, with `per_model` looked up."""
        found: dict[str, float | Rule] = {}
        for name, rule in (self.thresholds or {}).items():
            if not isinstance(rule, Rule) or rule.per_model is None:
                found[name] = rule
            elif model in rule.per_model:
                found[name] = rule.per_model[model]
        return found

    def is_on_confidence(self, rule: float | Rule) -> bool:
        """Whether it decides when to answer, and not which class."""
        if not isinstance(rule, Rule):
            return False
        return rule.maximize in ANSWERING or rule.confidence is not None

    @property
    def has_cutoffs(self) -> bool:
        """Whether any of the `thresholds` is on a score, and not on confidence."""
        return not all(map(self.is_on_confidence, (self.thresholds or {}).values()))

    @property
    def costs_set_the_cutoff(self) -> bool:
        """Whether errors have prices, and `thresholds` leaves the cutoff open."""
        prices = self.costs.matrix if isinstance(self.costs, CostMatrix) else self.costs
        return bool(prices) and not self.has_cutoffs

    @property
    def measures(self) -> list[str]:
        """The names of the measures that any model has."""
        return list(dict.fromkeys(x for model in self.models.values() for x in model.measures))

    @property
    def catalogue(self) -> Catalogue:
        """The built-in metrics, and those of `metrics` and of the models' `measures`."""
        return Catalogue(self.metrics, measures=self.measures)

    @property
    def named_metrics(self) -> set[str]:
        """The built-in metrics that gates, slices, searches and `primary` ask for."""
        named = {self.primary, *(gate.metric for gate in self.gates)}
        named |= {id for each in self.sliced.values() for id in each.metrics or ()}
        named |= {model.search.metric for model in self.models.values() if model.search}
        return {id for id in named if id and id not in self.metrics}

    @property
    def listed_features(self) -> list[str]:
        """Those of `dataset.features`, less any that are excluded."""
        return [x for x in self.dataset.features or () if x not in self.dataset.exclude]

    @property
    def quotable_columns(self) -> frozenset[str]:
        """The listed features, slices and gated columns, in lower case. Outputs may quote them."""
        named = [*(self.dataset.features or ()), *(gate.column for gate in self.gates)]
        named += [column for each in self.sliced.values() for column in each.columns]
        return frozenset(name.casefold() for name in named if name)

    @property
    def trains(self) -> bool:
        """Whether any model is trained in the run."""
        return any(model.estimator for model in self.models.values())

    @property
    def reads_features(self) -> bool:
        """Other than through a model."""
        window = self.dataset.window
        watches = self.samples or (window and window.lag) or any(g.column for g in self.gates)
        return bool(watches or self.fairness or "segments" in self.diagnose)
