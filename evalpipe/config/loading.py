"""From a file or a mapping to a checked config that knows its lines and guards its secrets."""

import hashlib
import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from evalpipe.config.checks import find_conflicts, idle_keys
from evalpipe.config.environment import Environment
from evalpipe.config.extending import extend
from evalpipe.config.schema import Config
from evalpipe.config.source import RawConfig
from evalpipe.config.validation import validate
from evalpipe.errors import InputError, KeyPath, Problem

# A key that names something, and the section that defines it.
_DEFINED_IN = {
    "model": "models",
    "versus": "models",
    "per_model": "models",
    "threshold": "thresholds",
    "resampling": "resampling",
    "slice": "slices",
    "gate": "gates",
    "metric": "metrics",
    "maximize": "metrics",
    "subject_to": "metrics",
}


def level_report_name(config_name: str, level: str) -> str:
    """The name of one level's report under `for_each`."""
    return config_name + "-" + re.sub(r"[^\w.-]", "_", level)


@dataclass(frozen=True)
class Loaded:
    """A checked config, with the form of it that may be stored."""

    config: Config = field(repr=False)  # with the environment expanded, so it may hold secrets
    name: str
    stored: dict[str, Any]  # defaults filled in, `${NAME}` unexpanded, no password
    _source: RawConfig = field(repr=False)
    _environment: Environment = field(repr=False)
    path: Path | None = None  # of its file
    overridden: Sequence[str] = ()  # the keys that `--set` gave

    @property
    def hash(self) -> str:
        """SHA-256 of the stored config, which no environment variable changes."""
        return hashlib.sha256(json.dumps(self.stored).encode()).hexdigest()

    def for_level(self, level: str) -> "Loaded":
        """Under `for_each`: the config of one level's report."""
        title = f"{self.stored['title'] or self.name}: {level}"
        name = level_report_name(self.name, level)
        return replace(self, name=name, stored=self.stored | {"title": title})

    def scrub(self, text: str) -> str:
        """The text with `${NAME}` back in place of its value, and without any password."""
        return self._environment.scrub(text)

    def locate(self, error: InputError) -> InputError:
        """The same problems, each with its file and line, and scrubbed."""
        return InputError(_located(error.problems, self._source, self._environment))


class ConfigError(InputError):
    """A faulty config. `remainder` is its sound part, which can still be checked against data."""

    def __init__(
        self,
        problems: Iterable[Problem],
        remainder: Loaded | None = None,
        damaged: Sequence[KeyPath] = (),
    ) -> None:
        super().__init__(problems)
        self.remainder = remainder
        self._damaged = damaged

    def together_with(self, later: InputError) -> InputError:
        """Add the remainder's problems, but not those that only follow from the ones here."""
        fresh = [p for p in later.problems if not _follows_from(p.at, self._damaged)]
        return InputError([*self.problems, *fresh])


def load_config(
    source: Path | Mapping[str, Any],
    overrides: Sequence[str] = (),
    amend: Callable[[dict[str, Any]], None] = lambda keys: None,
) -> Loaded:
    """Read, override, expand and check a config. Raises InputError with every problem found."""
    if isinstance(source, Mapping):
        written, file = RawConfig.from_mapping(source), None
        extend(written, Path())
    else:
        written, file = RawConfig.from_file(Path(source)), Path(source).absolute()
        extend(written, Path(source).parent)
    for assignment in overrides:
        written.override(assignment)
    amend(written.values)
    environment = Environment()
    config, faults, left_out = validate(environment.expand(written.values))
    unset = [problem.at for problem in environment.problems]
    problems = [*written.problems, *environment.problems]
    problems += [problem for problem in faults if problem.at not in unset]
    damaged = [*unset, *left_out]
    loaded = None
    if config:
        conflicts = [p for p in find_conflicts(config) if not _follows_from(p.at, damaged)]
        problems += conflicts
        damaged += [problem.at for problem in conflicts]
        config._folder = file.parent if file else Path()
        stored = _dump(config)
        environment.restore(stored)
        name = file.stem if file else "report"
        keys = sorted({each.partition("=")[0].strip() for each in overrides})
        loaded = Loaded(config, name, stored, written, environment, file, keys)
    if problems or loaded is None:
        # No row has been read yet.
        problems = [replace(problem, shared=problem.message) for problem in problems]
        located = sorted(_located(problems, written, environment), key=_line_number)
        raise ConfigError(located, loaded, damaged)
    return loaded


def _dump(config: Config) -> dict[str, Any]:
    idle: dict[str, Any] = {
        "split": idle_keys(config.split),
        "models": {name: idle_keys(model) for name, model in config.models.items()},
    }
    stored = config.model_dump(mode="json", by_alias=True, exclude=idle)
    own = config.model_dump(mode="json", by_alias=True, include={"samples"}, exclude_unset=True)
    return stored | own


def _follows_from(at: KeyPath, damaged: Sequence[KeyPath]) -> bool:
    """Whether a problem at this key may be a mere echo of damage elsewhere."""
    sections = {path[0] for path in damaged if path}
    unit = at[: 1 if at[:1] in (("dataset",), ("split",)) else 2]
    if any(path[: len(unit)] == unit or unit[: len(path)] == path for path in damaged):
        return True
    if "dataset" in sections and not {"estimator", "params", "metric"} & set(at):
        return True
    return any(_DEFINED_IN.get(str(step)) in sections for step in at[2:])


def _located(problems: Iterable[Problem], source: RawConfig, hidden: Environment) -> list[Problem]:
    return [
        replace(
            problem,
            message=hidden.scrub(problem.message),
            shared=hidden.scrub(problem.shared),
            in_python=hidden.scrub(problem.in_python),
            cell=problem.cell
            and replace(problem.cell, complaint=hidden.scrub(problem.cell.complaint)),
            location=problem.location or source.place(problem.at),
        )
        for problem in problems
    ]


def _line_number(problem: Problem) -> int:
    line = problem.location.rpartition(":")[2]
    return int(line) if line.isdecimal() else 0
