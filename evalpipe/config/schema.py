"""The config's keys, types, defaults and shorthands. Descriptions become the editor's help text."""

import os
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, PrivateAttr

from evalpipe.config import shorthands
from evalpipe.config.dataset import DatasetConfig, Period
from evalpipe.config.divisions import Fairness, Grades, Slice, Slices
from evalpipe.config.gates import Gate, Waiver
from evalpipe.config.keys import KeyGroup, doc
from evalpipe.config.models import Method, ModelConfig, Resampling
from evalpipe.config.values import (
    ELSE,
    THEN,
    MetricId,
    Moment,
    Number,
    ScalarOr,
    Share,
    Text,
    Texts,
    as_list,
    one_or_list,
    when,
)
from evalpipe.errors import KeyPath
from evalpipe.metrics import Catalogue
from evalpipe.metrics.groups import ANSWERING

Diagnosis = Literal["segments", "importance", "labels"]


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


Cutoff = ScalarOr[Number, Rule]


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
    formats: Annotated[list[Format], one_or_list(Format)] = doc(
        "Documents to write beside the page, which is always written.", []
    )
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
    top_k: Annotated[list[Annotated[int, Field(ge=1, le=1000)]], one_or_list(int)] = doc(
        "For each k, how often the true class is among the k highest scores.", []
    )
    metrics: dict[str, AnyMetric] = doc("Your own metrics, by id.", {})
    slices: Slices = doc("Columns whose levels each get their own metrics.", [])
    fairness: Fairness = doc("Columns whose levels are each compared with a reference.", [])
    grades: Grades | None = doc("Rating grades, each tested against its predicted rate.")
    diagnose: Annotated[list[Diagnosis], one_or_list(Diagnosis)] = doc(
        "Where the model fails, which features matter, and which labels are in doubt.", []
    )
    gates: list[Gate] = doc("Requirements that decide the verdict and the exit code.", [])
    fail_on: Texts = doc("Finding codes, or a severity with those above it, that fail the run.", [])
    waivers: list[Waiver] = doc("Findings and gates that are accepted, each with a reason.", [])
    intervals: Intervals = doc("How uncertainty is measured.", Intervals())
    report: ReportConfig = doc("The page's layout.", ReportConfig())

    _folder: Path = PrivateAttr(default_factory=Path)

    def model_post_init(self, context: object) -> None:
        """Split by time if the rows have one, unless `split` asks for another way."""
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
        """Whether a rule decides when to answer, and not which class to give."""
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
    def trained(self) -> list[str]:
        """The names of the models that are trained in the run."""
        return [name for name, model in self.models.items() if model.estimator]

    @property
    def trains(self) -> bool:
        """Whether any model is trained in the run."""
        return bool(self.trained)

    @property
    def reads_features(self) -> bool:
        """Whether drift, fairness or segments read the features, even if no model does."""
        window = self.dataset.window
        watches = self.samples or (window and window.lag) or any(g.column for g in self.gates)
        return bool(watches or self.fairness or "segments" in self.diagnose)
