"""Permutation importance: how much worse the primary metric is when a feature is shuffled."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np
import polars as pl

from evalpipe.checks.check import Check, Code, Need, Result
from evalpipe.checks.diagnosis.sample import asked_for
from evalpipe.config.schema import Intervals, Rule
from evalpipe.data.tables import FOLD, LABEL, ROW, Held, Predictions, Shuffled, one_run_each
from evalpipe.intervals.spread import deviation
from evalpipe.measure.evaluate import Evaluation, Measurement
from evalpipe.results.document import Candidate, SplitSummary
from evalpipe.results.reviews import Examined, Importance
from evalpipe.results.statistics import Records
from evalpipe.tasks.task import output_column
from evalpipe.workers import Workers

DOMINANT_FEATURE = Code("dominant-feature", "one feature on which a model mostly rests")
_AT_ONCE, _REPLICATES = 16, 200
_TIMES_THE_NEXT, _SHARE_OF_ALL = 2, 0.4


def _run(evaluation: Evaluation) -> Iterator[Result]:
    predictions = evaluation.predictions
    table = pl.concat(one_run_each(load()) for load in predictions.partitions)
    table = table.unique(ROW, keep="first")
    for who in (each for each in predictions.candidates if each.who in predictions.shuffled):
        shuffled = predictions.shuffled[who.who]
        rows = shuffled.rows.to_frame(ROW).join(table, ROW, "left", maintain_order="left")
        records = [
            record
            for start in range(0, len(shuffled.groups), _AT_ONCE)
            for record in _losses(evaluation, who, shuffled, rows, start)
        ]
        records.sort(key=lambda each: -(each.value or 0))
        size, features = rows.drop_nulls(LABEL)[ROW].n_unique(), sum(map(len, shuffled.groups))
        examined = Examined(analysis="importance", model=who.model, rows=size, features=features)
        yield Records(importance=records, examined=[examined])
        yield _dominant(evaluation, who, records)


def _losses(
    evaluation: Evaluation, who: Candidate, shuffled: Shuffled, rows: pl.DataFrame, start: int
) -> Iterator[Importance]:
    """Each shuffle is evaluated as a rival on the same rows, so that its loss is a paired one."""
    task, metric = evaluation.task, evaluation.catalogue[str(evaluation.primary)]
    groups = shuffled.groups[start : start + _AT_ONCE]
    rivals = [who.model_copy(update={"resampling": f"shuffle {k}"}) for k in range(len(groups))]
    for rival, outputs in zip(rivals, shuffled.outputs[start:], strict=False):
        names = (
            task.score_columns(rival.who).values() if outputs[1:] else [output_column(*rival.who)]
        )
        rows = rows.with_columns(map(pl.Series.alias, outputs, names))
    again = _measure(evaluation, [who, *rivals], rows)
    plain, *each = (
        next(
            (x for (form, _), x in own.items() if form.metric.id == metric.id and not form.named),
            None,
        )
        for own in again.measures
    )
    sign, bootstrap = 1 if metric.better == "higher" else -1, again.overall.bootstrap
    for group, measure in zip(groups, each, strict=True):
        value = low = high = None
        if plain and measure and np.isfinite(loss := sign * (plain.value - measure.value).item()):
            assert plain.replicates is not None and measure.replicates is not None
            error = deviation(plain.replicates - measure.replicates) * bootstrap.stretch
            arm = again.design.z * error.item()
            value, low, high = loss, loss - arm, loss + arm
        yield Importance(
            model=who.model, features=group, metric=metric.id, value=value, low=low, high=high
        )


def _measure(whole: Evaluation, candidates: list[Candidate], rows: pl.DataFrame) -> Measurement:
    """Measure a candidate and its shuffled copies, all at the cutoff of its main threshold."""
    who, distinct = candidates[0].who, rows[ROW].n_unique()
    rules = dict(islice(whole.plan.rules[who].items(), 1))
    for name, rule in rules.items():
        if isinstance(rule, Rule) and isinstance(rule.top, int):
            # A budget for each period is spent anew, and these may be only some of the rows.
            share = rows.drop_nulls(LABEL)[ROW].n_unique() / whole.design.rows
            rules[name] = Rule(top=max(round(rule.top * share), 1), per=rule.per)
    plan = replace(
        whole.plan,
        rules={each.who: rules for each in candidates},
        fitted=[
            threshold.model_copy(update={"resampling": each.resampling})
            for threshold in whole.statistics.thresholds
            if threshold.who == who
            for each in candidates
        ],
        uses_proxy=False,
        pairs=[(at, 0) for at in range(1, len(candidates))],
        intervals=Intervals(confidence=whole.design.confidence, replicates=_REPLICATES),
    )
    # Each repeat of the shuffle holds every row once, as a repeat of a cross-validation does.
    repeats = len(rows) // distinct
    split = SplitSummary(method="", description="", repeats=repeats, train_rows=1, test_rows=1)
    rows = rows.with_columns(pl.int_range(pl.len()).over(ROW).alias(FOLD))
    dataset = replace(whole.predictions.dataset, slicings=[], periods=None)
    return Measurement(plan, Predictions(dataset, [Held(rows)], candidates, split), Workers())


def _dominant(evaluation: Evaluation, who: Candidate, ranked: list[Importance]) -> Result:
    if len(ranked) < 3 or (top := ranked[0]).value is None:
        return DOMINANT_FEATURE.skipped("It needs the importance of three features or more.", who)
    losses = [max(each.value or 0, 0) for each in ranked]
    leads = losses[0] >= max(_TIMES_THE_NEXT * losses[1], _SHARE_OF_ALL * sum(losses))
    if not (leads and (top.low or 0) > max(ranked[1].high or 0, 0)):
        return DOMINANT_FEATURE.clear(who)
    several, metric = len(top.features) > 1, evaluation.catalogue[top.metric]
    return DOMINANT_FEATURE.raised(
        who,
        severity="warning",
        message=f"{top.model} rests mostly on {', '.join(top.features)}. With those values "
        f"shuffled among the rows, its {metric.name_in_list} is worse by "
        f"{metric.spoken_gap_with_interval(top)}, against at most {metric.spoken_gap(losses[1])} "
        "for any other feature.",
        advice=f"{'Are they' if several else 'Is it'} known at the time of the prediction? If "
        "not, use `dataset.exclude` and train again.",
    )


_RUNS = Need[Evaluation](
    "model",
    lambda e: e.predictions.shuffled,
    "Shuffling a feature means calling the model again, and only its scores are here. Name the "
    "model itself, under `file` or `estimator`.",
)
_PRIMARY = Need[Evaluation]("primary", lambda e: e.primary, "No metric suits. Set `primary`.")
CHECK = Check(
    "importance",
    _run,
    [asked_for("importance"), _RUNS, _PRIMARY],
    [DOMINANT_FEATURE],
    ["importance", "examined"],
)
