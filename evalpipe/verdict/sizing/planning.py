"""The rows that each gate needs, from the config and assumed values, before there is any data."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from pydantic import Field

from evalpipe import numbers
from evalpipe.compare.multiplicity import bonferroni_z
from evalpipe.config.gates import Gate
from evalpipe.config.schema import Config
from evalpipe.errors import InputError, Problem, suggest
from evalpipe.intervals.spread import critical_z
from evalpipe.metrics import Metric
from evalpipe.metrics.arrays import Floats
from evalpipe.results.judgement import Status
from evalpipe.results.record import Record
from evalpipe.verdict.gates.judging import requirement_of
from evalpipe.verdict.gates.limits import Limits
from evalpipe.verdict.sizing import assumed
from evalpipe.verdict.sizing.assumed import Sampling
from evalpipe.verdict.sizing.power import POWER, Power, rounded_up

Assumptions = Mapping[tuple[str | None, str], float]
"""Values by their subject, if they have one, and their name."""

# What may be assumed beside a metric: its meaning, and its range.
_FACTS = {
    "prevalence": ("the share of rows that are positive, or of the gate's class", 1e-7, 1 - 1e-7),
    "disagreement": ("the share of all rows on which the two models answer differently", 0, 1),
    "correlation": ("Spearman's, of the two models' scores within a class", -1, 1),
    "levels": ("how many levels the slice has", 1, 10_000),
    "classes": ("how many classes there are", 2, 10_000),
    "design_effect": ("how many weighted or grouped rows are worth one independent row", 1e-3, 1e6),
}
_FROM_A_PILOT = "Run it on a first sample: an inconclusive gate gives the rows that it needs."


class GateSize(Record):
    """The rows that settle one gate four times in five."""

    gate: int  # position in the config's list
    name: str | None
    metric: str
    requirement: str
    rows: int | None = None
    positives: int | None = None
    settles_as: Status | None = None
    assumed: dict[str, float] = Field(default_factory=dict)
    # With a number of rows to spend: the chance that they settle it, and the bound they could pass.
    power: float | None = None
    bound_within_reach: float | None = None
    note: str = ""


def read_assumptions(written: Sequence[str], config: Config) -> Assumptions:
    """Each is `NAME=VALUE`, or `SUBJECT.NAME=VALUE` for one model, threshold, class or gate."""
    subjects = [*config.models, *config.samples, "previous", *(config.thresholds or ())]
    subjects += [x for gate in config.gates for x in (gate.name, *_classes(gate)) if x]
    found: dict[tuple[str | None, str], float] = {}
    for each in written:
        key, _, text = (part.strip() for part in each.rpartition("="))
        subject, _, name = key.rpartition(".")
        try:
            value = float(text[:-1]) / 100 if text.endswith("%") else float(text)
        except ValueError:
            value = math.nan
        if not name or not math.isfinite(value):
            raise InputError(f"--assume takes a name and a number, as in recall=0.9, not {each!r}.")
        if not (id := name if name in _FACTS else config.catalogue.resolve(name)):
            known = [*_FACTS, *config.catalogue]
            raise InputError(
                f"--assume {each}: there is no metric {name!r}. {suggest(name, known)}"
            )
        if subject and subject not in subjects:
            message = f"there is no model, threshold, class or gate {subject!r}."
            raise InputError(f"--assume {each}: {message} {suggest(subject, subjects)}")
        least, most = _FACTS[id][1:] if id in _FACTS else config.catalogue[id].range
        if not least <= value <= most:
            raise InputError(f"--assume {each}: give a value between {least:.3f} and {most:.3f}.")
        found[subject or None, id] = value
    return found


def _classes(gate: Gate) -> list[str]:
    return [gate.class_] if isinstance(gate.class_, str) else gate.class_ or []


def size_gates(config: Config, assumptions: Assumptions, budget: int | None) -> list[GateSize]:
    """A record for each gate. If assumptions are lacking, the error asks for all of them."""
    if not config.gates:
        example = "gates: [{metric: recall, min: 0.8}]"
        raise InputError(f"There is no gate to find the rows for. Add one, as in `{example}`.")
    sizes, problems = [], []
    for index in range(len(config.gates)):
        try:
            sizes.append(_size(config, index, assumptions, budget))
        except InputError as error:
            problems += [Problem(each.message, ("gates", index)) for each in error.problems]
    if problems:
        raise InputError(problems)
    return sizes


def _size(config: Config, index: int, assumptions: Assumptions, budget: int | None) -> GateSize:
    gate = config.gates[index]
    metric = config.catalogue[gate.metric]
    requirement = requirement_of(gate, metric, against_highest=True)
    blank = GateSize(gate=index, name=gate.name, metric=metric.id, requirement=requirement)
    if why := _why_not_sized(config, gate, metric):
        return blank.model_copy(update={"note": why})
    models = gate.models(config.models)
    sizes = [_Planner(config, gate, x, assumptions).size(blank, budget) for x in models]
    # One model that fails settles the gate. A pass waits for the last of them.
    if failing := [each for each in sizes if each.settles_as == "fail"]:
        return min(failing, key=lambda each: each.rows or 0)
    return max(sizes, key=lambda each: each.rows or math.inf)


def _why_not_sized(config: Config, gate: Gate, metric: Metric) -> str | None:
    if gate.is_about_fresh_rows:
        return "It judges the latest rows, and needs no labels."
    if metric.interval == "none" or gate.judge == "estimate":
        return "It is judged with no interval, so any number of rows settles it."
    if gate.compares_levels:
        return f"It depends on each level's size and value. {_FROM_A_PILOT}"
    is_share = metric.proportion and not (metric.of_answered or gate.versus in config.models)
    has_many = config.dataset.has_tags or len(config.dataset.classes or ()) > 2
    is_two_class = not (has_many and metric.of_classes and not metric.proportion)
    if not (is_share or metric.interval == "delong" or (assumed.is_rate(metric) and is_two_class)):
        return f"Assumed values do not fix the sampling error of {metric.id}. {_FROM_A_PILOT}"
    return None


@dataclass
class _Planner:
    """Sizes one gate for one model, and keeps the assumptions that it has used."""

    config: Config
    gate: Gate
    model: str
    assumptions: Assumptions
    used: dict[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.catalogue = self.config.catalogue
        self.metric = self.catalogue[self.gate.metric]
        self.is_paired = self.gate.versus in self.config.models

    def _given(self, subject: str | None = None) -> dict[str, tuple[str, float]]:
        """Each name's assumption as written, and its value. A narrower subject overrides."""
        gate, classes = self.gate, _classes(self.gate)
        threshold = gate.threshold or next(iter(self.config.thresholds or ()), None)
        order = [None, self.model, threshold, None if classes[1:] else "".join(classes), gate.name]
        return {
            name: (f"{own}.{name}" if own else name, value)
            for wanted in dict.fromkeys([*order, subject])
            for (own, name), value in self.assumptions.items()
            if own == wanted
        }

    def _take(self, names: Sequence[str], subject: str | None = None) -> dict[str, float]:
        given = self._given(subject)
        self.used |= dict(given[name] for name in names if name in given)
        return {name: given[name][1] for name in names}

    def _basis(self, subject: str | None = None) -> list[str]:
        """The metrics whose assumed values fix the figure."""
        if self.metric.interval == "delong":
            return [self.metric.id, "prevalence"]
        if not assumed.is_rate(self.metric):
            return [self.metric.id]
        is_whole = self.is_paired and self.metric.paired_test != "mcnemar"
        return assumed.basis(self.metric, list(self._given(subject)), self.catalogue, is_whole)

    def _facts(self) -> Iterator[str]:
        """What has to be assumed beside the metrics."""
        if self.is_paired:
            yield "correlation" if self.metric.interval == "delong" else "disagreement"
        if self.gate.slice and not self._listed_levels():
            yield "levels"
        if self.gate.class_ == "each" and not self.config.dataset.classes:
            yield "classes"
        keys = self.config.dataset
        if keys.weight or keys.group or "design_effect" in self._given():
            yield "design_effect"

    def _listed_levels(self) -> int:
        own = (x for x in self.config.sliced.values() if x.name == self.gate.slice)
        return next((len(x.order or ()) for x in own if not x.columns[1:]), 0)

    def _ask_for_what_is_lacking(self) -> None:
        asked = [
            f"--assume {name}=VALUE" + (f" ({_FACTS[name][0]})" if name in _FACTS else "")
            for name in (*self._basis(), *self._facts())
            if name not in self._given()
        ]
        if asked:
            raise InputError(f"The rows for this gate depend on {numbers.listed(asked, 9)}.")

    def _matrix(self, subject: str | None = None) -> Floats:
        return assumed.matrix(self._take(self._basis(subject), subject), self.catalogue)

    def _alone(self, subject: str | None = None) -> Sampling:
        metric = self.metric
        if assumed.is_rate(metric):
            return assumed.of_matrix(metric, self._matrix(subject))
        value, *prevalence = self._take(self._basis(), subject).values()
        value = min(max(value, metric.range[0] + 1e-9), metric.range[1] - 1e-9)
        if prevalence:
            return assumed.of_scores(metric, prevalence[0], value)
        return Sampling(value, value * (1 - value), unseen=0.5)

    def _sampling(self, facts: Mapping[str, float]) -> Sampling:
        own, versus, metric = self._alone(), self.gate.versus, self.metric
        if versus is None:
            return own
        other = self._alone(versus)
        if not self.is_paired:
            both = own.variance + other.variance, own.unseen + other.unseen
            return Sampling(own.value - other.value, *both)
        if own.prevalence:
            values = own.prevalence, own.value, other.value, facts["correlation"]
            return assumed.of_scores(metric, *values)
        if metric.paired_test == "mcnemar":
            return assumed.of_two_accuracies(own.value, other.value, facts["disagreement"])
        matrices = self._matrix(), self._matrix(versus)
        return assumed.of_two_matrices(metric, *matrices, facts["disagreement"])

    def size(self, blank: GateSize, budget: int | None) -> GateSize:
        """The gate's record. Its levels are taken to be alike, and so are its classes."""
        self._ask_for_what_is_lacking()
        gate, facts = self.gate, self._take(list(self._facts()))
        levels = round(facts.get("levels", self._listed_levels() or 1))
        classes = len(_classes(gate)) or 1
        if gate.class_ == "each":
            classes = round(facts.get("classes", len(self.config.dataset.classes or ())))
        alike, models = levels * classes, len(gate.models(self.config.models))
        sampling, limits = self._sampling(facts), Limits.of(gate, self.metric)
        on_bound = (bound for bound in limits if abs(bound - sampling.value) < 1e-7)
        sampling = replace(sampling, value=next(on_bound, sampling.value))
        meets = limits.hold(sampling.value, sampling.value)
        confidence = self.config.intervals.confidence
        z, checks = critical_z(confidence), alike * models
        needed_z = z if meets else max(z, bonferroni_z(1 - confidence, checks))
        # A pass takes every check, and a fail any one.
        each = POWER ** (1 / checks) if meets else 1 - (1 - POWER) ** (1 / alike)
        spread = levels * facts.get("design_effect", 1)

        def power_of(rows: float) -> Power:
            figure = sampling.observed(rows / spread, z, None if gate.versus else self.metric)
            return Power(gate, self.metric, figure, z, needed_z)

        found: dict[str, object] = {"note": " ".join(self._notes(sampling, levels, classes))}
        if budget:
            one = power_of(budget).at(1)
            found["power"] = round(one**checks if meets else 1 - (1 - one) ** alike, 3)
            found["bound_within_reach"] = power_of(budget).bound_within_reach(POWER ** (1 / checks))
        rows = 1000.0 * spread
        if sampling.value in limits or not power_of(rows).sides:
            found["note"] = "The assumed value lies on the bound, so no number of rows settles it."
        else:
            for _ in range(8):  # an interval's shape changes with its rows
                rows = max(rows * (power_of(rows).growth(each) or 1), 2 * spread)
            found |= {"rows": rounded_up(rows), "settles_as": "pass" if meets else "fail"}
            if (share := self._prevalence()) is not None:
                found["positives"] = round(rounded_up(rows) * share)
        return blank.model_copy(update=found | {"assumed": self.used})

    def _prevalence(self) -> float | None:
        if "prevalence" in self._given():
            return self._take(["prevalence"])["prevalence"]
        of_labels = self.catalogue["prevalence"]
        ids = assumed.basis(of_labels, list(self._given()), self.catalogue, whole=False)
        if {*ids} <= {*self._given()}:
            return assumed.of_matrix(
                of_labels, assumed.matrix(self._take(ids), self.catalogue)
            ).value
        return None

    def _notes(self, sampling: Sampling, levels: int, classes: int) -> Iterator[str]:
        gate, versus = self.gate, self.gate.versus
        if versus and sampling.value == 0:
            yield f"Both are taken to be equally good; if not, assume {versus}.{gate.metric} too."
        if versus and not self.is_paired:
            yield f"So many are needed in each {'run' if versus == 'previous' else 'sample'}."
        if levels > 1:
            yield f"Each of the {levels:,} levels of {gate.slice} needs an equal share of them."
        if classes > 1:
            yield f"Each of the {classes:,} classes is taken to have these values."
        if self.config.trains and self.config.split.method != "kfold":
            yield "These are test rows; the training rows come on top."
