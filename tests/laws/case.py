"""A case: one valid config and its table, built from a seed by a list of small features."""

import zlib
from copy import deepcopy
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

# Names that occur in no message, so that a law can rename them throughout a document.
CLASSES = {
    "binary": ["amber", "birch"],
    "multiclass": ["amber", "birch", "cedar"],
    "ordered": ["amber", "birch", "cedar", "dune"],
    "multilabel": ["amber", "birch", "cedar"],
}
TASKS = ["binary", "multiclass", "binary", "multilabel", "binary", "ordered"]


@dataclass
class Case:
    """All that a run needs.

    `rows` holds every file's rows, and its column `file` says where each goes: `rows` is the
    dataset, `EARLIER_RUNS` names those of earlier runs, and any other is a sample's. So a law
    changes one table. With tags, the labels are a 0/1 column for each, and otherwise in `y`.
    """

    seed: int
    task: str
    classes: list[str]
    rows: pl.DataFrame
    config: dict
    features: list[str] = field(default_factory=list)
    options: dict = field(default_factory=dict)  # `streaming`, `as_of` and `jobs`
    saved: object = None  # a fitted estimator, written to saved.joblib
    suffix: str = "parquet"
    moved: tuple[str, ...] = ()  # the columns that are in outputs.parquet, and not beside the rows
    runs: int = 1  # how often that file has each line

    @property
    def name(self):
        """What `build` takes to make this case again, whatever features are added later."""
        return f"{self.seed}:{','.join(self.features)}"

    @property
    def dataset(self):
        return self.config["dataset"]

    @property
    def models(self):
        return self.config["models"]

    @property
    def label_columns(self):
        return self.classes if self.task == "multilabel" else ["y"]

    @property
    def trains(self):
        return bool(self.models_with("estimator"))

    @property
    def is_degenerate(self):
        """Whether the data is so poor that evalpipe may refuse it."""
        return any(FEATURES[name].degenerate for name in self.features)

    def has(self, *features):
        """Whether it has any of these features, or tasks."""
        return any(name in (self.task, *self.features) for name in features)

    def models_with(self, *keys):
        """The names of the models that have any of these config keys. A function is a file."""
        keys = (*keys, "function") if "file" in keys else keys
        return [name for name, model in self.models.items() if any(key in model for key in keys)]

    def add(self, **columns):
        """Add or replace columns."""
        self.rows = self.rows.with_columns(**columns)

    def append(self, key, *items):
        """Add to a list at the top of the config."""
        self.config.setdefault(key, []).extend(items)

    def copy(self, **changes):
        own = {name: deepcopy(getattr(self, name)) for name in ("config", "options", "features")}
        return replace(self, **(own | changes))


@dataclass(frozen=True)
class Feature:
    add: object
    chance: float
    when: object
    degenerate: bool


FEATURES: dict[str, Feature] = {}


def feature(chance, when=lambda case: True, degenerate=False):
    """Register `add(case, random)`, which a share `chance` of the cases that meet `when` get.

    Features are applied in the order in which they are registered. Each has a random stream of
    its own, so a new one changes no other's draws.
    """

    def register(add):
        FEATURES[add.__name__] = Feature(add, chance, when, degenerate)
        return add

    return register


def stream(seed, name):
    """The random numbers of one feature or law in one case."""
    return np.random.default_rng([seed, zlib.crc32(name.encode())])


def pick(random, *choices):
    """One of the choices, as the Python object that it is."""
    return choices[random.integers(len(choices))]


def plain_case(seed):
    """Labels and inputs, with no model yet."""
    task, random = TASKS[seed % len(TASKS)], stream(seed, "rows")
    classes, size = list(CLASSES[task]), int(random.integers(200, 420))
    truth = random.integers(len(classes), size=size)
    dataset = {"path": "rows.parquet", "target": "y", "features": ["x1", "x2", "colour"]}
    if task == "multilabel":
        labels = {tag: (random.random(size) < 0.35).astype(int) for tag in classes}
        truth, dataset["target"] = labels[classes[0]], list(classes)
    else:
        labels = {"y": np.array(classes)[truth]}
    if task == "binary":
        dataset["positive"] = classes[1]
    if task == "ordered":
        dataset |= {"classes": list(classes), "ordered": True}
    rows = {
        "file": ["rows"] * size,
        **labels,
        "x1": random.normal(truth).round(3),
        "x2": random.normal(size=size).round(3),
        "colour": random.choice(["red", "green", "blue"], size, p=[0.5, 0.3, 0.2]),
        "site": random.choice(["north", "south", "west"], size, p=[0.55, 0.3, 0.15]),
        "sex": random.choice(["female", "male"], size, p=[0.62, 0.38]),
    }
    config = {"dataset": dataset, "models": {}, "intervals": {"replicates": 100}}
    return Case(seed, task, classes, pl.DataFrame(rows), config)
