"""Samples side by side, and the latest rows against the reference."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime

import polars as pl
from scipy.special import ndtri

from evalpipe.checks.change import EXPECTED_DROP, FEATURE_DRIFT, SCORE_DRIFT
from evalpipe.checks.check import Check, Checked, Code, Result, Unmet, combine
from evalpipe.config.dataset import Window
from evalpipe.config.schema import Config
from evalpipe.data.parsing.identifiers import is_text, looks_like_identifier, looks_like_prose
from evalpipe.data.prepare.selection import window_span
from evalpipe.data.tables import LABEL, MonitoredRows, Predictions, watched_column
from evalpipe.errors import InputError, suggest
from evalpipe.monitoring import records
from evalpipe.monitoring.bins import bins_of
from evalpipe.monitoring.counting import Counting, Watcher, WatchSums, count, sample_of, views_of
from evalpipe.monitoring.expectation import FEWEST_OF_EACH, Expectation, signal_of
from evalpipe.results.figures import Threshold
from evalpipe.results.monitoring import ColumnDrift, Fresh, FreshShare
from evalpipe.tasks.task import output_column
from evalpipe.workers import Workers


@dataclass(frozen=True)
class Watched:
    lists: Checked = field(default_factory=Checked)
    fresh: Fresh | None = None


def _results(found: Checked) -> Iterator[Result]:
    yield from found.findings
    raised = {(each.code, each.model) for each in found.findings}
    tested = [x for x in found.drift if x.sample is x.period is None and x.psi is not None]
    examined: dict[Code, list[str | None]] = {
        SCORE_DRIFT: [x.column for x in tested if x.kind == "scores"],
        FEATURE_DRIFT: [None for x in tested if x.kind == "feature"],
        EXPECTED_DROP: [x.model for x in found.expected if x.value is not None],
    }
    for code, models in examined.items():
        yield from (code.clear(x) for x in dict.fromkeys(models) if (code.name, x) not in raised)
        if not models:
            yield code.skipped(_NOTHING_EXAMINED[code])


_NOTHING_EXAMINED = {
    SCORE_DRIFT: "No model's output could be compared with the reference.",
    FEATURE_DRIFT: "No feature could be compared: list numbers or categories in "
    "`dataset.features`.",
    EXPECTED_DROP: f"An expectation needs one class to a row, and {FEWEST_OF_EACH} labelled "
    "reference rows of each outcome.",
}
_NO_REFERENCE = Unmet("reference", "The config names no `samples`.")
_CHECK = Check("watching", _results, codes=[SCORE_DRIFT, FEATURE_DRIFT, EXPECTED_DROP])
UNWATCHED = Watched(_CHECK.skip(_NO_REFERENCE))


class Watching:
    """`thresholds` are those that the run's labelled rows chose."""

    def __init__(
        self, config: Config, rows: MonitoredRows, thresholds: list[Threshold], workers: Workers
    ) -> None:
        self._config, self._rows, self._workers = config, rows, workers
        self._thresholds, self._z = thresholds, float(ndtri((1 + config.intervals.confidence) / 2))
        self._found = Checked(samples=rows.summaries)

    def run(self) -> Watched:
        config, found = self._config, self._found
        now, reference = self._rows.latest, self._rows.reference
        table = sample_of(reference or now, self._workers, config.seed)
        watchers, unwatched = self._watchers(now, reference or now, table)
        flags = dict(self._flags(now))
        plain = Counting(watchers, list(flags.values()))
        expectations = list(self._expectations(now, table, watchers)) if reference else []
        periods = now.dataset.periods
        counting = replace(plain, expectations=expectations, fresh_after=self._fresh_after(now))
        if periods:
            counting = replace(counting, period=periods.column, periods=len(periods.levels))
        after, levels = count(counting, now, self._workers), periods.levels if periods else []
        before = count(plain, reference, self._workers) if reference else None
        if before and reference:
            self._compare(plain, reference, before, after, levels, unwatched)
        for at, each in enumerate(expectations):
            found.expected.extend(
                records.expected_of(each, after, at, levels, self._z, config.seed)
            )
        name = self._rows.reference_name
        found.findings.extend(
            records.findings_of(
                found.drift, found.expected, f"“{name}”" if name else "the labelled rows"
            )
        )
        reported = _CHECK(found) if before else _CHECK.skip(_NO_REFERENCE)
        found = combine([found.model_copy(update={"findings": []}), reported])
        first, last = (
            each(after.moments).isoformat(timespec="seconds").removesuffix("T00:00:00")
            if after.moments
            else None
            for each in (min, max)
        )
        fresh = Fresh(
            rows=after.rows[0],
            first_time=first,
            last_time=last,
            reference=name or None,
            reference_rows=before.rows[0] if before else 0,
            volume=dict(zip(levels, after.rows[1:].tolist(), strict=False)),
            unit=periods.name if periods else None,
            shares=list(self._shares(watchers, list(flags), before, after)),
        )
        return Watched(found, fresh)

    def _watchers(
        self, now: Predictions, reference: Predictions, table: pl.DataFrame
    ) -> tuple[list[Watcher], dict[str, str]]:
        """Those that can be compared, and for each other feature why not."""
        watchers = [
            Watcher(who.model, "scores", view, bins_of(table.select(view).to_series()))
            for who in now.candidates
            for view in views_of(who, now.dataset.task)
        ]
        names, unwatched = [*dict.fromkeys([*reference.dataset.watched, *now.dataset.watched])], {}
        for at, gate in enumerate(self._config.gates):
            if gate.column not in (None, "each", *names):
                message = f"There is no feature {gate.column!r}. {suggest(str(gate.column), names)}"
                raise InputError(message, ("gates", at, "column"))
        for name in names:
            values = table.get_column(watched_column(name), default=pl.Series(dtype=pl.String))
            if name not in reference.dataset.watched:
                unwatched[name] = "The reference has no such column."
            elif values.dtype.is_temporal():
                unwatched[name] = "It holds dates, which always move."
            elif looks_like_prose(values) or (
                looks_like_identifier(values.alias(name))
                and (is_text(values) or not self._rows.features_listed)
            ):
                unwatched[name] = "Its values hardly ever repeat, like identifiers or prose."
            kept = values.clear() if name in unwatched else values
            watchers.append(Watcher(name, "feature", pl.col(watched_column(name)), bins_of(kept)))
        return watchers, unwatched

    def _cutoffs(self, model: str, own: list[float], is_risk: bool) -> dict[str, float]:
        known = {
            t.name: t.cutoff for t in self._thresholds if t.model == model and not t.on_confidence
        }
        if self._thresholds:
            return {name: cutoff for name, cutoff in known.items() if cutoff is not None}
        if self._config.thresholds:
            return {
                k: x for k, x in self._config.thresholds_for(model).items() if isinstance(x, float)
            }
        return {"default": own[0] if own else 0.5} if own or is_risk else {}

    def _flags(self, now: Predictions) -> Iterator[tuple[tuple[str, str], pl.Expr]]:
        task = now.dataset.task
        for who in now.candidates if task.takes_cutoffs else ():
            output = (
                pl.col(output_column(*who.who)).fill_nan(None)
                if who.output != "label"
                else pl.col(output_column(*who.who))
            )
            if who.output == "label":
                yield (who.model, "default"), output == task.scored[0]
            for name, cutoff in self._cutoffs(
                who.model, who.own_cutoffs, who.output == "probability"
            ).items():
                yield (
                    (who.model, name),
                    output < cutoff if who.higher == "negative" else output >= cutoff,
                )

    def _expectations(
        self, now: Predictions, table: pl.DataFrame, watchers: list[Watcher]
    ) -> Iterator[Expectation]:
        features = {
            each.name: each.bins
            for each in watchers
            if each.kind == "feature" and each.bins.names[3:]
        }
        for who in now.candidates if table[LABEL].count() else ():
            cutoffs = self._cutoffs(who.model, who.own_cutoffs, who.output == "probability")
            if signal := signal_of(who, now.dataset.task, next(iter(cutoffs.values()), None)):
                yield from filter(
                    None, [Expectation.learn(who.model, signal, table, features, self._config.seed)]
                )

    def _fresh_after(self, now: Predictions) -> datetime | None:
        window, as_of = self._config.dataset.window, now.dataset.as_of
        return (
            window_span(Window(last=window.last), as_of)[0]
            if window and window.last and as_of
            else None
        )

    def _compare(
        self,
        counting: Counting,
        reference: Predictions,
        before: WatchSums,
        after: WatchSums,
        periods: list[str],
        unwatched: dict[str, str],
    ) -> None:
        found = self._found
        kept = [
            at
            for at, each in enumerate(counting.watchers)
            if each.kind == "scores" or each.name not in unwatched
        ]
        watchers = [counting.watchers[at] for at in kept]

        def of_kept(sums: WatchSums) -> WatchSums:
            return replace(
                sums,
                bins=[sums.bins[k] for k in kept],
                new_levels=[sums.new_levels[k] for k in kept],
            )

        def drift(
            sums: WatchSums, at: int = 0, sample: str | None = None, period: str | None = None
        ) -> list[ColumnDrift]:
            return records.drift_of(
                watchers, of_kept(before), of_kept(sums), at, self._z, sample=sample, period=period
            )

        found.drift.extend(drift(after))
        found.distributions.extend(
            records.distributions(watchers, of_kept(before), of_kept(after), found.drift)
        )
        found.drift.extend(
            ColumnDrift(sample=None, period=None, column=name, psi=None, drifted=False, reason=why)
            for name, why in unwatched.items()
        )
        for at, period in enumerate(periods, start=1):
            found.drift.extend(drift(after, at, period=period))
        for name, rows in list(self._rows.samples.items())[1:]:
            found.drift.extend(drift(count(counting, rows, self._workers), sample=name))

    def _shares(
        self,
        watchers: list[Watcher],
        flags: list[tuple[str, str]],
        before: WatchSums | None,
        after: WatchSums,
    ) -> Iterator[FreshShare]:
        for at in {(each.kind, each.name): at for at, each in enumerate(watchers)}.values():
            was = before.bins[at][0, -1] / before.weight[0] if before else None
            keys = {
                "metric": "missing_rate",
                "column": watchers[at].name,
                "kind": watchers[at].kind,
            }
            yield records.fresh_share(
                after.bins[at][0, -1], after.weight[0], after, self._z, was, **keys
            )
        for at, (model, threshold) in enumerate(flags):
            now, then = after.flags[at][0, :2], before.flags[at][0, :2] if before else None
            was = then[1] / then.sum() if then is not None and then.any() else None
            keys = {
                "metric": "selection_rate",
                "column": model,
                "kind": "scores",
                "threshold": threshold,
            }
            yield records.fresh_share(now[1], now.sum(), after, self._z, was, **keys)
