"""Every candidate's estimates on all the rows, and what the analyses start from."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from typing import TypeVar

import numpy as np

from evalpipe.config.schema import Config
from evalpipe.data.tables import Predictions
from evalpipe.measure.decisions.decision import Decision
from evalpipe.measure.design import Scope
from evalpipe.measure.estimate.candidate import Measurer
from evalpipe.measure.estimate.cutoffs import AlongCutoffs
from evalpipe.measure.estimate.measure import Measures
from evalpipe.measure.estimate.periods import ByPeriod
from evalpipe.measure.estimate.records import column, estimates
from evalpipe.measure.passes import reduce_rows
from evalpipe.measure.plan import MeasurementPlan
from evalpipe.measure.reduce.source import share_out
from evalpipe.metrics.engine import Form
from evalpipe.metrics.groups import RECALIBRATION
from evalpipe.results.document import Candidate
from evalpipe.results.figures import Confusion, FoldValue, MajorityBaseline, Threshold
from evalpipe.results.lookup import Lookup
from evalpipe.results.statistics import Statistics
from evalpipe.workers import Workers

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


class Measurement:
    """The estimates that a plan asks for, on any set of labelled rows."""

    def __init__(self, plan: MeasurementPlan, predictions: Predictions, workers: Workers) -> None:
        self.plan, self.predictions = plan, predictions
        self.catalogue = predictions.dataset.task.catalogue(plan.metrics)
        self.reduced = reduce_rows(plan, predictions, workers)
        self.design, self.task = self.reduced.design, self.reduced.design.task
        self.forms = self.task.forms(self.catalogue.values())
        self.overall = Measurer(self.reduced, self.forms, self.design.overall)
        if (count := len(self.design.candidates)) == 1:  # it has the threads to itself
            pooled = [self.overall.measures(0, workers.here)]
        else:
            pooled = self.each(self.overall.measures, range(count), "Bootstrapping")
        periods = self.design.scope("period")
        self.by_period = ByPeriod.of(self.measurer(periods), pooled) if periods else None
        self.measures = [self.for_the_long_run(at, each) for at, each in enumerate(pooled)]
        self.statistics = self._statistics()
        self.lookup = Lookup(
            self.design.candidates, self.statistics.thresholds, self.statistics.estimates
        )

    def each(
        self, function: Callable[[_Item], _Result], items: Sequence[_Item], label: str
    ) -> list[_Result]:
        """The function of each item, such as a candidate, on this machine's cores."""
        return share_out(self.reduced.source.workers.here, function, items, label)

    def measurer(self, scope: Scope) -> Measurer:
        """Measures any candidate in each level of this scope."""
        return self.overall if scope.role == "all" else Measurer(self.reduced, self.forms, scope)

    def for_the_long_run(self, candidate: int, measures: Measures) -> Measures:
        """The measures, with wider intervals where periods differ by more than chance."""
        return self.by_period.widened(candidate, measures) if self.by_period else measures

    def _statistics(self) -> Statistics:
        design, actual = self.design, self.overall.bootstrap.actual
        weight, total, classes = actual.weight[0], actual.whole.weight.item(), len(design.classes)
        overlaps, details = self.overall.bootstrap.overlaps, self.plan.details
        measured = list(zip(design.candidates, self.measures, strict=True))
        return Statistics(
            thresholds=list(map(self._with_printed, self.reduced.decisions)),
            estimates=[
                record
                for candidate, measures in measured
                for kept in [(x for x in measures.values() if details or not x.form.named)]
                for record in estimates(kept, candidate.who, design.overall, design)
            ],
            majority=MajorityBaseline(
                class_counts=actual.rows[0].round().astype(int).tolist(),
                class_=design.classes[weight.argmax()],
                accuracy=1 - weight.mean() / total if overlaps else weight.max() / total,
                rows=design.rows if overlaps else None,
                class_weights=weight.tolist() if design.picked else None,
            ),
            confusions=[
                Confusion(
                    **decision.record.who._asdict(),
                    threshold=decision.record.name,
                    # Of many classes nearly all are 0, and one object then stands for them.
                    counts=[[x or 0.0 for x in row.tolist()] for row in confusion[:, :classes]],
                    unanswered=confusion[:, classes:].sum(axis=1).tolist(),
                )
                for decision in self.reduced.decisions
                if details and (confusion := self.reduced.confusion(decision)).size
            ],
            folds=[
                FoldValue(
                    **candidate.who._asdict(),
                    threshold=threshold,
                    metric=form.metric.id,
                    values=column(measure.fold_values),
                )
                for candidate, measures in measured
                for (form, threshold), measure in measures.items()
                if measure.fold_values is not None and not form.named
            ],
            roc_auc_error_bound=self._bin_error() if self.predictions.dataset.streaming else None,
        )

    def _with_printed(self, decision: Decision) -> Threshold:
        record, rankings = decision.record, self.design.rankings_of(decision.candidate)
        if record.cutoff is None or record.on_confidence or len(rankings) != 1:
            return record
        (short,) = self.reduced.tallies[rankings[0]][self.design.overall].printed([record.cutoff])
        return record.model_copy(update={"printed": short})

    def _bin_error(self) -> float:
        overall = [by_scope[self.design.overall] for by_scope in self.reduced.swept.values()]
        errors = [np.nan_to_num(each.bin_errors.get("roc_auc", 0)).item() for each in overall]
        return float(max(errors, default=0))


class Evaluation(Measurement):
    """The measurement that a config asks for, with what the checks start from.

    A rule whose threshold is among the `fitted` keeps the cutoff that other rows chose.
    """

    def __init__(
        self,
        config: Config,
        predictions: Predictions,
        workers: Workers,
        fitted: Iterable[Threshold] = (),
    ) -> None:
        self.config = config
        super().__init__(MeasurementPlan.of(config, predictions, fitted), predictions, workers)

    @cached_property
    def primary(self) -> str | None:
        """The id of the metric by which one model is called better than another."""
        usual = list(self.task.roles.primary)
        sources = [x.model_dump(exclude={"calibrate"}) for x in self.config.models.values()]
        if self.predictions.raw and sources[1:] and all(x == sources[0] for x in sources):
            # One model, raw and recalibrated, has one ranking. Its probabilities must decide.
            at = [self.catalogue[id].kind for id in usual].index("ranking")
            usual.insert(at, RECALIBRATION[0])
        if len({x.kind == "scores" and x.looks_like_labels for x in self.design.candidates}) > 1:
            # Labels rank nothing, so their model would lose to a worse one that gives scores.
            usual = [id for id in usual if self.catalogue[id].kind != "ranking"]
        return self.config.primary or self.lookup.shared_by_all(usual)

    @cached_property
    def champion(self) -> Candidate:
        """The candidate that the others are compared with."""
        named = (each for each in self.lookup.leaders if each.model == self.config.champion)
        return next(named, self.lookup.headline)

    @cached_property
    def gated(self) -> list[Candidate]:
        """The candidates that some gate judges."""
        named = {
            self.lookup.candidate_of(model, gate.resampling).who
            for gate in self.config.gates
            if not gate.is_of_the_data
            for model in gate.models(self.lookup.models)
        }
        return [each for each in self.design.candidates if each.who in named]

    @cached_property
    def examined(self) -> list[Candidate]:
        """Those that checks look at: any that leads its model, is gated, or is the best of all."""
        chosen = [*self.lookup.leaders, *self.gated]
        values = {x.who: self.lookup.value(str(self.primary), x) for x in self.design.candidates}
        if known := {who: value for who, value in values.items() if value is not None}:
            pick = max if self.catalogue[str(self.primary)].better == "higher" else min
            chosen.append(self.lookup.candidate_of(*pick(known, key=known.__getitem__)))
        return [each for each in self.design.candidates if each in chosen]

    @cached_property
    def along_cutoffs(self) -> list[AlongCutoffs]:
        """The metrics as curves over the cutoff, for each score column."""
        along = partial(AlongCutoffs, self.reduced, multipliers=self.overall.bootstrap.multipliers)
        return self.each(along, [*self.reduced.curve_bins], "Tracing curves")

    def compared(self, overall: Iterable[str], by_class: Iterable[str] = ()) -> set[Form]:
        """The forms of these metrics, and of those that a gate needs."""
        gates = self.config.gates
        wanted = {
            False: {*overall, *(gate.metric for gate in gates)},
            True: {*by_class, *(gate.metric for gate in gates if gate.class_)},
        }
        return {form for form in self.forms if form.metric.id in wanted[form.named]}
