"""Two passes over the pool: one surveys it, and one sorts its rows into strata by priority.

Each row, or group, has a permanent random number, and a stratum gives those with the lowest. The
strata do not depend on the budget, so a larger one keeps every row that a smaller one picked.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from evalpipe.config.schema import Config
from evalpipe.data.tables import GROUP, KEY, ROW, Predictions, one_run_each
from evalpipe.errors import InputError
from evalpipe.measure.decisions.decision import Decision
from evalpipe.measure.decisions.rules import start_rules
from evalpipe.measure.design import Design
from evalpipe.measure.plan import MeasurementPlan
from evalpipe.measure.reduce.accumulator import Accumulator
from evalpipe.measure.reduce.batches import Batch
from evalpipe.measure.reduce.source import open_source
from evalpipe.metrics.arrays import Floats, Integers, hash_uniform
from evalpipe.picking.allocation import inclusion_probabilities, sample_sizes
from evalpipe.picking.influence import Influence
from evalpipe.workers import Workers

SURVEYED_ROWS = 200_000
_STEPS = 3  # strata for each doubling of the priority
_LOWEST_STEP = -6 * _STEPS
_SIZES = 64  # groups are stratified by size too, in powers of two
# The share of the priority that is spread evenly over answers and over levels, however small.
_RESERVED = 0.4
_ROWS, _ORDER, _ROUNDING, _SURVEY = range(4)  # the uses of random numbers

Codes = list[Integers]
"""For each way of dividing the rows, such as by a model's answer: the part that each row is in."""


def _draws(numbers: pl.Series, seed: int, use: int) -> Floats:
    return hash_uniform(numbers, int(np.random.default_rng([seed, use]).integers(2**63)))


def _id_numbers(ids: pl.Series) -> pl.Series:
    """Numbers that stay with the ids, in whatever order the rows come."""
    if ids.has_nulls():
        message = "Some rows have no id, so their labels could not be joined back. Give each one."
        raise InputError(message, ("dataset", "id"))
    whole = (ids if ids.dtype.is_integer() else ids.cast(pl.String)).cast(pl.Int64, strict=False)
    if not whole.has_nulls():
        return whole
    return whole.fill_null(ids.cast(pl.String).hash(0).reinterpret(signed=True))


@dataclass(frozen=True, eq=False)
class _Subgroups:
    """The parts of the pool that must each have their share of the labels."""

    decisions: Sequence[Decision]
    slices: Sequence[str]

    def __call__(self, frame: pl.DataFrame, design: Design) -> Codes:
        codes = [frame[column].to_numpy() for column in self.slices]
        for decision in self.decisions:
            answers, code = decision.apply(frame), np.zeros(frame.height, np.int16)
            for k in design.task.scored:
                code[answers.given(k) > 0] = k + 2
            code[~decision.outputs.known(frame)] = 1
            codes.append(code)
        return codes


@dataclass(frozen=True)
class _Surveyed:
    sample: list[pl.DataFrame]
    sizes: list[Floats]  # the rows in each part, for each way of dividing them

    def __add__(self, other: "_Surveyed") -> "_Surveyed":
        sizes = [ours + theirs for ours, theirs in zip(self.sizes, other.sizes, strict=True)]
        return _Surveyed(self.sample + other.sample, sizes)


@dataclass(frozen=True, eq=False)
class _Survey(Accumulator[_Surveyed]):
    id: str
    subgroups: _Subgroups

    def add(self, batch: Batch) -> _Surveyed:
        frame, design = one_run_each(batch.frame), batch.design
        # The sample takes no notice of the seed, so that the probabilities do not either.
        draws = _draws(_id_numbers(frame[self.id]), 0, _SURVEY)
        parts = max(len(design.classes) + 2, *(scope.size for scope in design.scopes))
        sizes = [
            np.bincount(x, minlength=parts).astype(float) for x in self.subgroups(frame, design)
        ]
        rows = SURVEYED_ROWS / max(len(design.classes) / 20, 1)
        return _Surveyed([frame.filter(draws < rows / design.rows)], sizes)


@dataclass(frozen=True, eq=False)
class _Priority:
    """What a row's label is worth, where an average row's is worth about 1."""

    influence: Influence
    subgroups: _Subgroups
    sizes: Sequence[Floats]
    gated: Sequence[int]  # the ways of dividing the rows that are slices with a gate
    typical: float = 1.0

    @cached_property
    def _rarity(self) -> list[Floats]:
        """For each part: the rows of an average one over its own."""
        return [x.sum() / np.count_nonzero(x) / np.maximum(x, 1) for x in self.sizes]

    def __call__(self, frame: pl.DataFrame, design: Design) -> tuple[Floats, Floats]:
        """Each row's squared influence, and the least priority that it may have."""
        squares, codes = self.influence(frame), self.subgroups(frame, design)
        rarity = [table[code] for table, code in zip(self._rarity, codes, strict=True)]
        if self.gated:
            squares *= (1 + sum(rarity[at] for at in self.gated) / len(self.gated)) / 2
        least = np.maximum.reduce([np.zeros(frame.height), *rarity])
        return squares / self.typical**2, least * _RESERVED / max(len(rarity), 2)


def _stratum(squares: Floats, least: Floats, rows: Floats | float = 1.0) -> Integers:
    priority = np.maximum(np.maximum(squares, least**2), 2.0 ** (2 * _LOWEST_STEP / _STEPS))
    step = np.floor(np.log2(priority) * (_STEPS / 2) + 0.5) - _LOWEST_STEP
    return np.asarray(step * _SIZES + np.floor(np.log2(rows))).astype(np.int32)


@dataclass(frozen=True)
class RankedUnits:
    """The size of each stratum, and the units that it would give first."""

    sizes: pl.DataFrame  # stratum, units, rows
    first: pl.DataFrame  # stratum, draw and what names the unit
    most: int

    @classmethod
    def of(cls, units: pl.DataFrame, most: int) -> "RankedUnits":
        """From a frame with each unit's `stratum`, `draw` and, for groups, `rows`."""
        rows = pl.sum("rows") if "rows" in units else pl.len()
        sizes = units.group_by("stratum").agg(units=pl.len(), rows=rows)
        # Ranking takes long, and a draw beyond this limit is never among a stratum's first.
        limits = np.zeros(int(sizes["stratum"].to_numpy().max()) + 1)
        limits[sizes["stratum"]] = (2 * most + 100) / sizes["units"].to_numpy()
        near = units.filter(units["draw"].to_numpy() < limits[units["stratum"].to_numpy()])
        return cls(sizes, _lowest(near, most), most)

    def __add__(self, other: "RankedUnits") -> "RankedUnits":
        sizes = pl.concat([self.sizes, other.sizes]).group_by("stratum").sum()
        return RankedUnits(
            sizes, _lowest(pl.concat([self.first, other.first]), self.most), self.most
        )

    def picked(self, budget: int, seed: int) -> pl.DataFrame:
        """The units that this budget takes, each with its `inclusion`."""
        sizes = self.sizes.sort("stratum")
        priority = 2.0 ** (sizes["stratum"].to_numpy() // _SIZES / _STEPS)
        inclusion = inclusion_probabilities(priority, sizes["rows"].to_numpy() * 1.0, budget)
        draws = _draws(sizes["stratum"], seed, _ROUNDING)
        wanted = sample_sizes(inclusion, sizes["units"].to_numpy(), draws)
        strata = sizes.select("stratum").with_columns(inclusion=inclusion, wanted=wanted)
        return _lowest(self.first.join(strata, "stratum"), pl.col("wanted"))


def _lowest(units: pl.DataFrame, most: int | pl.Expr) -> pl.DataFrame:
    return units.filter(pl.col("draw").rank("ordinal").over("stratum") <= most)


@dataclass(frozen=True, eq=False)
class _RowStrata(Accumulator[RankedUnits]):
    id: str
    priority: _Priority
    budget: int

    def add(self, batch: Batch) -> RankedUnits:
        frame, design = one_run_each(batch.frame), batch.design
        units = frame.select(ROW).with_columns(
            stratum=_stratum(*self.priority(frame, design)),
            draw=_draws(_id_numbers(frame[self.id]), design.seed, _ROWS),
        )
        return RankedUnits.of(units, self.budget + 1)


@dataclass(frozen=True, eq=False)
class _GroupSums(Accumulator[pl.DataFrame]):
    id: str
    priority: _Priority

    def add(self, batch: Batch) -> pl.DataFrame:
        frame = one_run_each(batch.frame)
        squares, least = self.priority(frame, batch.design)
        # Rows that share an id take one label between them.
        rows = frame.select(GROUP, rows=pl.struct(GROUP, self.id).is_first_distinct().cast(int))
        return self._summed(rows.with_columns(squares=squares, least=least))

    def merge(self, first: pl.DataFrame, second: pl.DataFrame) -> pl.DataFrame:
        return self._summed(pl.concat([first, second]))

    def _summed(self, rows: pl.DataFrame) -> pl.DataFrame:
        return rows.group_by(GROUP).agg(pl.sum("rows", "squares"), pl.max("least"))


@dataclass(frozen=True, eq=False)
class _RowsOfGroups(Accumulator[list[pl.DataFrame]]):
    groups: pl.DataFrame

    def add(self, batch: Batch) -> list[pl.DataFrame]:
        return [one_run_each(batch.frame).select(ROW, GROUP).join(self.groups, GROUP)]


class Strata:
    """The pool, sorted into strata, from which any budget up to `most` can be picked."""

    def __init__(self, config: Config, pool: Predictions, workers: Workers, most: int) -> None:
        plan, id = MeasurementPlan.of(config, pool), KEY + str(config.dataset.id)
        self._source = source = open_source(plan, pool, workers, keeps_unlabelled=True)
        design, slicings = source.design, pool.dataset.slicings
        started = start_rules(plan, pool, source)
        decisions = dict(zip(_thresholds(plan, design), started, strict=True))
        known = {at: x if isinstance(x, Decision) else None for at, x in decisions.items()}
        subgroups = _Subgroups([*filter(None, known.values())], [x.column for x in slicings])
        survey = _Survey(id, subgroups)
        surveyed = source.accumulate([survey], "Surveying the pool")[survey]
        sample = pl.concat(surveyed.sample, how="vertical_relaxed")
        influence = Influence.fit(config, design, known, plan.pairs, sample)
        named = {config.for_each, *(gate.slice for gate in config.gates)}
        gated = [at for at, each in enumerate(slicings) if each.name in named]
        unscaled = _Priority(influence, subgroups, surveyed.sizes, gated)
        typical = float(np.sqrt(unscaled(sample, design)[0]).mean()) or 1.0
        priority = _Priority(influence, subgroups, surveyed.sizes, gated, typical)
        if pool.dataset.summary.group:
            self.units = self._of_groups(_GroupSums(id, priority), most)
        else:
            rows = _RowStrata(id, priority, most)
            self.units = source.accumulate([rows], "Picking")[rows]

    def _of_groups(self, sums: _GroupSums, most: int) -> RankedUnits:
        groups = self._source.accumulate([sums], "Picking")[sums]
        rows, squares, least = (groups[x].to_numpy() for x in ("rows", "squares", "least"))
        units = groups.select(GROUP, "rows").with_columns(
            stratum=_stratum(squares / rows, least, rows),
            draw=_draws(groups[GROUP], self._source.design.seed, _ROWS),
        )
        return RankedUnits.of(units, most + 1)

    def pick(self, budget: int) -> pl.DataFrame:
        """ROW and `inclusion` of the picked rows, in random order."""
        seed = self._source.design.seed
        picked = self.units.picked(budget, seed)
        if GROUP in picked:
            members = _RowsOfGroups(picked.select(GROUP, "inclusion"))
            picked = pl.concat(self._source.accumulate([members], "Listing rows")[members])
        order = _draws(picked[ROW], seed, _ORDER)
        return picked.select(ROW, "inclusion")[np.argsort(order)]


def _thresholds(plan: MeasurementPlan, design: Design) -> Iterator[tuple[int, str]]:
    for at, candidate in enumerate(design.candidates):
        yield from ((at, name) for name in plan.rules[candidate.who])
