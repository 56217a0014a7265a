"""The config's keys, types and defaults. Descriptions become the JSON Schema's help text."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, PrivateAttr

Share = Annotated[float, Field(gt=0, lt=1)]
Number = Annotated[float, Field(allow_inf_nan=False)]
Period = Literal["day", "week", "month"]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, populate_by_name=True)


class Read(Section):
    separator: str | None = None
    decimal_comma: bool | None = None
    encoding: str = "utf-8"
    skip_rows: int | None = Field(None, ge=0)
    columns: list[str] | None = None
    null_values: list[str] | None = None
    sheet: str | int | None = None
    date_format: str | None = None


class Join(Section):
    path: str
    key: list[str]
    read: Read = Read()
    unmatched: str | None = None


class Window(Section):
    last: str | None = None
    lag: str | None = None


class DatasetConfig(Section):
    builtin: Literal["breast_cancer", "iris", "wine", "digits"] | None = None
    path: str | None = None
    query: str | None = None
    connection: str | None = None
    target: str | None = None
    positive: str | None = None
    features: list[str] | None = None
    exclude: list[str] = []
    weight: str | None = None
    group: str | None = None
    time: str | None = None
    period: Period | None = None
    join: Join | None = None
    where: str | None = None
    window: Window | None = None
    read: Read = Read()


class SplitConfig(Section):
    method: Literal["holdout", "kfold", "time", "column", "file"] = "holdout"
    test_size: Share = 0.25
    stratify: bool = True
    folds: int | None = Field(None, ge=2)  # kfold: 5 when not given
    repeats: int = Field(1, ge=1)
    column: str | None = None
    test: str | None = None
    path: str | None = None


class Preprocess(Section):
    impute: Literal["auto", "median", "mean", "most_frequent", "none"] = "auto"
    scale: Literal["auto", "standard", "minmax", "robust", "none"] = "auto"
    encode: Literal["auto", "onehot", "ordinal"] = "auto"
    categorical: list[str] = []


class Search(Section):
    params: dict[str, list[Any]]
    metric: str = "roc_auc"
    folds: int = Field(3, ge=2)
    iterations: int | None = Field(None, ge=1)


class ModelConfig(Section):
    estimator: str | None = None
    params: dict[str, Any] = {}
    preprocess: Preprocess | Literal["none"] | None = None
    search: Search | None = None
    calibrate: Literal["sigmoid", "isotonic"] | None = None
    file: str | None = None
    scores: str | dict[str, str] | None = None
    higher: Literal["positive", "negative"] = "positive"
    probability: bool | None = None
    predictions: str | None = None


class Resampling(Section):
    method: Literal["none", "oversample", "undersample", "smote", "class_weight"]
    params: dict[str, Any] = {}
    name: str


class Costs(Section):
    fp: Number = Field(ge=0)
    fn: Number = Field(ge=0)


class Bounds(Section):
    min: Number | None = None
    max: Number | None = None


class Rule(Section):
    """Exactly one of `maximize`, `costs`, `top` and `per_model`."""

    maximize: str | None = None
    subject_to: dict[str, Bounds] = {}
    costs: Costs | None = None
    top: int | str | None = None  # a count, or a share such as "1%"
    per: Period | None = None
    per_model: dict[str, "Number | Rule"] | None = None

    @property
    def fitted(self) -> bool:
        return self.maximize is not None or self.costs is not None


class Slice(Section):
    columns: list[str]  # several are crossed
    bins: int | list[Number] | None = None

    @property
    def name(self) -> str:
        return " × ".join(self.columns)


class Gate(Section):
    metric: str
    min: Number | None = None
    max: Number | None = None
    versus: str | None = None
    margin: Number | None = None
    model: str | None = None
    resampling: str | None = None
    threshold: str | None = None
    class_: str | list[str] | None = Field(None, alias="class")
    slice: str | None = None
    min_n: int | None = None
    judge: Literal["interval", "estimate"] = "interval"


class CustomMetric(Section):
    formula: str
    name: str | None = None
    better: Literal["higher", "lower"] = "higher"
    description: str | None = None


class Intervals(Section):
    confidence: Share = 0.95
    replicates: int = Field(1000, ge=100, le=100_000)


class ReportConfig(Section):
    interactive: bool = True
    templates: str | None = None
    sections: list[str] | None = None


class Config(Section):
    """A checked config, with every shorthand written out and metric synonyms made ids."""

    title: str | None = None
    description: str | None = None
    card: dict[str, str] = {}
    seed: int = Field(0, ge=0, lt=2**32)
    dataset: DatasetConfig
    split: SplitConfig = SplitConfig()
    models: dict[str, ModelConfig]
    resampling: list[Resampling] = [Resampling(method="none", name="none")]
    thresholds: dict[str, Number | Rule] | None = None  # None: 0.5, for probabilities only
    costs: Costs | None = None
    metrics: dict[str, CustomMetric] = {}
    slices: list[Slice] = []
    gates: list[Gate] = []
    intervals: Intervals = Intervals()
    report: ReportConfig = ReportConfig()

    _folder: Path = PrivateAttr(default_factory=Path)

    def path(self, written: str) -> Path:
        """A path from the config, which is relative to the config's own folder."""
        return self._folder / Path(written).expanduser()

    def thresholds_for(self, model: str) -> dict[str, float | Rule]:
        """The configured thresholds that apply to a model, with `per_model` looked up."""
        found: dict[str, float | Rule] = {}
        for name, rule in (self.thresholds or {}).items():
            if not isinstance(rule, Rule) or rule.per_model is None:
                found[name] = rule
            elif model in rule.per_model:
                found[name] = rule.per_model[model]
        return found
