"""Every measure of one candidate in one scope."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property

import numpy as np

from evalpipe.measure.decisions.decision import ByCutoff, Decision
from evalpipe.measure.decisions.errors import Errors, Penalties
from evalpipe.measure.decisions.repeats import Inconsistent
from evalpipe.measure.design import Scope
from evalpipe.measure.estimate.bootstrap import Bootstrap, draw_multipliers
from evalpipe.measure.estimate.counts import Counted
from evalpipe.measure.estimate.folds import widened_for_folds
from evalpipe.measure.estimate.gaps import gap_measure
from evalpipe.measure.estimate.measure import Measure, Measures, averaged
from evalpipe.measure.estimate.penalties import penalty_measure, share_measure
from evalpipe.measure.estimate.rankings import Rankings
from evalpipe.measure.estimate.scores import loss_measure, sweep_measure
from evalpipe.measure.estimate.selection import OnNewRows
from evalpipe.measure.estimate.values import MeasuredValues
from evalpipe.measure.labels.influence import moments_of
from evalpipe.measure.labels.proxy import prediction_powered
from evalpipe.measure.reduce.classes import ClassSums
from evalpipe.measure.reduce.losses import Losses, LossSums, Misses
from evalpipe.measure.reduced import Reduced
from evalpipe.metrics.arrays import Floats, divide
from evalpipe.metrics.engine import Form
from evalpipe.results.figures import WhyUndefined
from evalpipe.workers import Workers


class Measurer:
    """Measures any candidate in one scope."""

    def __init__(self, reduced: Reduced, forms: Sequence[Form], scope: Scope) -> None:
        self.reduced, self.forms, self.scope, self.design = reduced, forms, scope, reduced.design
        multipliers = draw_multipliers(self.design, scope, reduced.actual[scope])
        self.bootstrap = Bootstrap(
            self.design, reduced.actual[scope], multipliers, self.design.clustered(scope)
        )

    def measures(self, candidate: int, workers: Workers | None = None) -> Measures:
        """Every metric of one candidate, at each of its thresholds."""
        folds, by_fold = self.design.scope("fold"), {}
        if folds and self.scope.role == "all":
            of_folds = Measurer(self.reduced, self.forms, folds).measures(candidate)
            by_fold = {key: measure.value for key, measure in of_folds.items()}
        by_form = {form: values for (form, _), values in by_fold.items()}
        halves = self._of_answers(candidate), self._of_scores(candidate, by_form)
        # Each is a generator, so its work is done where it is listed.
        found = [
            x for half in (workers or Workers()).map(list, halves, "Bootstrapping") for x in half
        ]
        keys = [(measure.form, measure.threshold_name) for measure in found]
        widened = [
            widened_for_folds(measure, self.design, by_fold.get(key))
            for key, measure in zip(keys, found, strict=True)
        ]
        withheld, rows = self.reduced.withheld(self.scope), self.bootstrap.rows
        return {
            (each.form, each.threshold_name): each.withholding(withheld, rows)
            for each in (*widened, *self._of_values(candidate))
        }

    def _of_answers(self, candidate: int) -> Iterator[Measure]:
        """Those of the labels alone, then those at each threshold."""
        states_prevalence = self.design.class_rows and self.scope.role == "all"
        for decision in [None, *self.reduced.decisions_of(candidate)]:
            own = self._at_threshold(decision)
            for x in self._with_proxy(own, decision) if self.reduced.proxy else own:
                is_stated = states_prevalence and x.metric.of_labels_alone
                yield Measure(x.form, x.value, x.n) if is_stated else x

    def _of_values(self, candidate: int) -> Iterator[Measure]:
        """The model's `measures`. They are in the data, so no fit and no fold bears on them."""
        who = self.design.candidates[candidate]
        for (model, name), by_scope in self.reduced.values.items():
            if model == who.model and self.scope.role != "fold":
                values = MeasuredValues(by_scope[self.scope], self.bootstrap, self.scope, who)
                yield from (values.measure(x) for x in self.forms if x.metric.measure == name)

    @cached_property
    def _by_proxy(self) -> list["Measurer"]:
        """They take the judge's labels as true: on the labelled rows, and on every row."""
        proxy, multipliers = self.reduced.proxy, self.bootstrap.multipliers
        assert proxy
        # With pseudo-rows of their own, since the errors that a sample lacks may escape the judge.
        design, found = replace(self.design, seed=self.design.seed + 1), []
        forms = [form for form in self.forms if not form.metric.of_runs]
        for sums in (proxy.sample, proxy.pool):
            reduced = replace(self.reduced, **vars(sums), proxy=None)
            found.append(own := Measurer(reduced, forms, self.scope))
            own.bootstrap = Bootstrap(
                design, sums.actual[self.scope], multipliers, self.bootstrap.clustered
            )
        return found

    def _with_proxy(self, measures: Iterable[Measure], decision: Decision | None) -> list[Measure]:
        proxy = self.reduced.proxy
        assert proxy
        sample, pool = (
            {each.form: each for each in measurer._at_threshold(decision, corrects=False)}
            for measurer in self._by_proxy
        )
        forms = [form for form, each in pool.items() if each.replicates is not None]
        settings = self._counted(decision).settings if decision else {}
        patterns = proxy.patterns[decision][self.scope]
        moments = moments_of(forms, patterns, self.scope.size, self.design.task, settings)
        random = self.design.random(12, decision.candidate if decision else 0)
        noise = random.standard_normal((len(self.bootstrap.multipliers), 1, 1))
        shared = self.bootstrap, noise
        return [
            prediction_powered(x, sample[x.form], pool[x.form], moments[x.form], *shared)
            if x.form in moments
            else x
            for x in measures
        ]

    def _at_threshold(self, decision: Decision | None, corrects: bool = True) -> Iterable[Measure]:
        """With no decision, the metrics of the labels alone. `corrects` is for selection bias."""
        if decision is None:
            labels = Counted.of_labels(self.bootstrap)
            forms = (form for form in self.forms if form.metric.of_labels_alone)
            return [labels.measure(form, self.design.uses_proxy) for form in forms]
        counted = self._counted(decision)
        measures = self._as_counted(decision, counted)
        if not (corrects and decision.selection_bias):
            return measures
        confusion = self.reduced.confusion(decision)
        expected = OnNewRows(counted, decision.selection_bias, confusion)
        is_overall = self.scope.role == "all"
        return [x if x.metric.of_runs else expected.corrected(x, is_overall) for x in measures]

    def _as_counted(self, decision: Decision, counted: Counted) -> Iterator[Measure]:
        averages = {form.metric.base for form in self.forms}
        each_class = {form.metric.id: form for form in self.forms if form.named}
        means = [form.metric.mean_of for form in self.forms if not form.classes]
        averages |= {each_class[id].metric for id in means if id}

        @cache
        def measured(form: Form) -> Measure:
            is_compared = bool(self.reduced.pairs) or self.design.uses_proxy
            return counted.measure(form, is_compared or form.metric in averages)

        for form in (form for form in self.forms if form.metric.needs_threshold):
            metric = form.metric
            if metric.penalty:
                yield replace(self._penalised(form, decision, counted), threshold=decision.record)
            elif metric.of_runs:
                yield replace(self._consistency(form, decision), threshold=decision.record)
            elif metric.base:
                by_class = measured(self.design.task.each_class(metric.base))
                yield averaged(form, by_class, self.bootstrap)
            elif metric.mean_of and not form.classes:
                mean = averaged(form, measured(each_class[metric.mean_of]), self.bootstrap)
                yield replace(mean, value=form.of_counts(counted.weights), notes={})
            elif metric.priced_by_costs and (not form.classes or self._prices_abstaining(decision)):
                yield self._priced(form, decision)
            elif metric.formula and not set(metric.formula.settings) <= set(counted.settings):
                continue
            else:
                yield measured(form)

    def _penalised(self, form: Form, decision: Decision, counted: Counted) -> Measure:
        def sums(id: str) -> ClassSums:
            return self.reduced.totals[Penalties(decision, id)][self.scope]

        if not form.metric.proportion:
            return penalty_measure(form, counted, sums(form.metric.id))
        left_out = sums("answer_rate") if form.metric.of_answered else None
        return share_measure(
            form, self.bootstrap, decision.candidate, sums(form.metric.id), left_out
        )

    def _consistency(self, form: Form, decision: Decision) -> Measure:
        """A lone run agrees with itself, so a few retried items must not pass for repeats."""
        file, rows = self.design.candidates[decision.candidate].own_file, self.bootstrap.rows
        if not (file and file.is_mostly_repeated):
            return Measure(form, rows * np.nan, rows)
        differing = self.reduced.totals[Inconsistent(decision)][self.scope]
        return share_measure(form, self.bootstrap, decision.candidate, differing, None)

    def _prices_abstaining(self, decision: Decision) -> bool:
        may_abstain = decision.record.kind == "label" or decision.record.on_confidence
        return may_abstain and self.design.task.abstention_cost is not None

    def _priced(self, form: Form, decision: Decision) -> Measure:
        """By a matrix of prices. The error that a small sample may have missed is the dearest."""
        dearest = np.array([np.max(self.design.task.prices or 0), 1])
        costs = LossSums(self.reduced.totals[Errors(decision)][self.scope].cost, dearest)
        return replace(loss_measure(form, self.bootstrap, costs), threshold=decision.record)

    def _counted(self, decision: Decision) -> Counted:
        threshold, errors = decision.record, self.reduced.totals[Errors(decision)][self.scope]
        is_risk = self.design.candidates[decision.candidate].output == "probability"
        cutoff = threshold.cutoff if is_risk and not threshold.on_confidence else None
        settings = {"cutoff": cutoff if cutoff is not None and 0 <= cutoff < 1 else np.nan}
        if threshold.cost_fp is not None and threshold.cost_fn is not None:
            settings |= {"cost_fp": threshold.cost_fp, "cost_fn": threshold.cost_fn}
        total, scale = self.bootstrap.total, np.ones(1)
        if self.scope.role == "fold":
            scale = divide(total.sum() / self.design.repeats, total)
        elif self.scope.role == "period":
            scale = divide(total.sum(), total)
        sums = errors.missed, errors.mistaken
        unseen = self.reduced.missed_rows.get(decision, {}).get(self.scope, np.zeros((2, 1, 1)))
        cuts = self._cuts_a_stratum(decision)
        return Counted(
            self.bootstrap, *sums, decision.candidate, threshold, settings, scale, unseen, cuts
        )

    def _cuts_a_stratum(self, decision: Decision) -> bool:
        if not (self.design.weighted and isinstance(decision, ByCutoff)):
            return False
        (ranking,) = self.design.rankings_of(decision.candidate)
        tally = self.reduced.tallies[ranking][self.design.overall]
        return bool(tally.cuts_a_thin_stratum(decision.cutoffs).any())

    def _of_scores(self, candidate: int, by_fold: dict[Form, Floats]) -> Iterator[Measure]:
        design, rows = self.design, self.bootstrap.rows
        output = design.candidates[candidate].output
        scored, balanced, raw, pooled = (
            Rankings(self.reduced, self.scope, self.bootstrap, own) if own else None
            for own in (
                design.rankings_of(candidate),
                design.rankings_of(candidate, balanced=True),
                [r for r in design.ranked_by(candidate) if r.raw],
                [r for r in design.rankings if r.pooled and r.candidate == candidate],
            )
        )
        done: dict[Form, Measure] = {}
        for form in self.forms:
            metric = form.metric
            is_left_out = metric.averaging == "one-vs-one" and scored and not balanced
            if metric.kind not in ("ranking", "probability") or is_left_out:
                continue
            if metric.of_gaps and candidate in self.reduced.risks:
                yield gap_measure(form, self.bootstrap, self.reduced.risks[candidate][self.scope])
            elif output == "label" or (metric.kind == "probability" and output == "score"):
                why: WhyUndefined = "needs-scores" if output == "label" else "needs-probabilities"
                if not form.named:
                    yield Measure(form, rows * np.nan, rows, undefined=why)
            elif metric.of_log_odds and design.candidates[candidate].looks_like_labels:
                yield Measure(form, rows * np.nan, rows, undefined="like-labels")
            elif metric.row_loss:
                losses = self.reduced.totals[Losses(candidate, form)][self.scope]
                yield loss_measure(form, self.bootstrap, losses)
            elif metric.row_miss:
                missed = self.reduced.totals[Misses(candidate, metric.id)][self.scope]
                yield share_measure(form, self.bootstrap, candidate, missed, None)
            elif metric.pooled or not metric.base:
                own = pooled if metric.pooled else (metric.kind == "ranking" and raw) or scored
                assert own
                done[form] = sweep_measure(form, own, by_fold.get(form))
                yield done[form]
            elif metric.averaging == "one-vs-one" and balanced:
                by_class = sweep_measure(design.task.each_class(metric.base), balanced, None)
                yield averaged(
                    form, _moved_to_fold_mean(by_class, by_fold.get(form)), self.bootstrap
                )
            else:
                yield averaged(form, done[design.task.each_class(metric.base)], self.bootstrap)


def _moved_to_fold_mean(by_class: Measure, folds: Floats | None) -> Measure:
    if folds is None or by_class.replicates is None or not np.isfinite(folds).any():
        return by_class
    shift = np.nanmean(folds) - np.nanmean(by_class.value)
    return replace(by_class, value=by_class.value + shift, replicates=by_class.replicates + shift)
