"""Row sets: the dataset, a sample, or the latest rows. `load_rows` loads any of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from evalpipe.config.dataset import DatasetConfig
from evalpipe.config.divisions import Slice
from evalpipe.config.models import ModelConfig
from evalpipe.config.schema import Config
from evalpipe.data.tables import Coding
from evalpipe.errors import KeyPath


@dataclass(frozen=True)
class RowSet:
    """Which rows to load, and what to read of them.

    Loading takes the source, the labels and the sampling design (weight, group and time) from
    `keys`, never from `config.dataset`, so it treats every row set alike.
    """

    config: Config
    keys: DatasetConfig
    models: Mapping[str, ModelConfig]  # those with a `path` have qualified column names
    divisions: Mapping[KeyPath, Slice] = field(default_factory=dict)  # slices, then grades
    coding: Coding = field(default_factory=Coding)  # shared with the row sets loaded before it
    sample: str | None = None  # its name under `samples`
    is_reported: bool = False  # the report's own rows, which alone are diagnosed and exported
    reads_labels: bool = True
    is_monitored: bool = False  # rows that lack a label or an output are kept
    features: Sequence[str] | None = ()  # those to monitor; None for every column with no role
    runs_to_now: bool = False  # its window takes in the rows after the lag too
    is_model_file: bool = False  # the lines of its one model's own file
    is_picked_from: bool = False  # rows to label are chosen among them

    @classmethod
    def of_dataset(cls, config: Config) -> "RowSet":
        """The labelled rows that the report is about."""
        return cls(config, config.dataset, _models(config), config.divisions, is_reported=True)

    @classmethod
    def of_sample(cls, config: Config, name: str, coding: Coding) -> "RowSet":
        """A sample's labelled rows, divided by the slices on which a gate compares with it."""
        gated = {gate.slice for gate in config.gates if gate.versus == name}
        divisions = {at: each for at, each in config.sliced.items() if each.name in gated}
        keys = config.dataset.for_sample(config.samples[name])
        return cls(config, keys, _models(config), divisions, coding, name)

    @classmethod
    def of_latest(cls, config: Config, coding: Coding, features: Sequence[str] | None) -> "RowSet":
        """The dataset's rows up to the run's date, without their labels."""
        rows = cls.of_dataset(config).monitored(coding, features, reads_labels=False)
        return replace(rows, runs_to_now=True)

    @classmethod
    def to_pick_from(cls, config: Config, *, joins: bool) -> "RowSet":
        """All of the dataset's rows, without labels. `joins` is false if the join holds those."""
        keys = config.dataset if joins else config.dataset.without_join()
        divisions = config.sliced
        if config.for_each and config.for_each not in (x.name for x in divisions.values()):
            divisions[("for_each",)] = Slice(columns=[config.for_each], bins="none")
        rows = cls(config, keys, _models(config), divisions, is_picked_from=True)
        return replace(rows, reads_labels=False, is_monitored=True)

    def monitored(
        self, coding: Coding, features: Sequence[str] | None, *, reads_labels: bool
    ) -> "RowSet":
        """All of these rows, labelled or not, with the features whose drift is measured.

        A model that the run trains has seen some of the rows, and so is left out.
        """
        return RowSet(
            self.config,
            self.keys,
            {name: model for name, model in self.models.items() if not model.estimator},
            coding=coding,
            sample=self.sample,
            reads_labels=reads_labels,
            is_monitored=True,
            features=features,
        )

    def of_model_file(self, name: str) -> "RowSet":
        """The lines of a model's own file: its outputs, with its `key` as their id."""
        model, ours = self.config.models[name], self.keys
        keys = DatasetConfig(
            id=model.key or ours.id,
            tags=ours.tags or ours.has_tags or None,
            **ours.model_dump(include={"classes", "recode", "positive"}),
            **model.model_dump(include={"path", "read", "where"}),
        )
        rows = RowSet(self.config, keys, {name: model}, is_model_file=True)
        return replace(rows, coding=self.coding, reads_labels=False, is_monitored=True)

    @property
    def models_in_table(self) -> dict[str, ModelConfig]:
        """The models whose columns, if they have any, are read from these rows' own table."""
        return {name: x for name, x in self.models.items() if self.is_model_file or not x.path}

    @property
    def models_with_files(self) -> list[str]:
        """The other models, which are matched to these rows by id."""
        return [name for name in self.models if name not in self.models_in_table]

    @property
    def targets(self) -> list[str]:
        """The label columns to read."""
        return self.keys.targets if self.reads_labels else []

    @property
    def is_judged(self) -> bool:
        """Whether metrics are computed from these rows' labels."""
        return self.reads_labels and not self.is_monitored

    @property
    def derived(self) -> dict[str, tuple[str, KeyPath]]:
        """The slices' columns that a condition makes, each with that condition and its key."""
        own = self.divisions.items()
        return {each.name: (each.where, (*at, "where")) for at, each in own if each.where}

    @property
    def described(self) -> list[str]:
        """The columns whose values the table of characteristics counts, if these rows have them."""
        if self.sample and self.is_monitored:
            sliced = (each.name for each in self.config.sliced.values() if not each.columns[1:])
            return [*self.config.listed_features, *sliced]
        return self.config.listed_features if self.is_reported else []

    @property
    def tagged(self) -> list[str]:
        """The columns that hold lists of tags, in which a blank means that there is none."""
        answers = [each.predictions for each in self.models_in_table.values() if each.predictions]
        return [*answers, str(self.keys.target)] if self.keys.tags else []

    @property
    def measures(self) -> dict[tuple[str, str], str]:
        """The column of each model's each measure. A sample needs those that gates ask of it."""
        gated = (gate.metric for gate in self.config.gates if gate.versus == self.sample)
        needed = {self.config.catalogue[id].measure for id in gated if self.sample}
        return {
            (label, name): column
            for label, model in self.models.items()
            for name, column in model.measures.items()
            if self.is_reported or self.is_model_file or (name in needed and not self.is_monitored)
        }

    @property
    def trains(self) -> bool:
        """Whether a model is trained on these rows."""
        return any(model.estimator for model in self.models.values())

    @property
    def runs_a_model(self) -> bool:
        """Whether a trained or fitted model needs these rows' features."""
        return any(model.runs_here for model in self.models.values())

    @property
    def split_method(self) -> str | None:
        """The config's split, which applies only where a model is trained."""
        return self.config.split.method if self.trains else None

    @property
    def has_own_source(self) -> bool:
        """Whether the rows come from another table than the dataset's."""
        return self.keys.source != self.config.dataset.source


def _models(config: Config) -> dict[str, ModelConfig]:
    return {name: model.with_qualified_columns(name) for name, model in config.models.items()}
