"""Every model × resampling × fold: look it up, or search, fit and score it on the workers."""

import json
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

import numpy as np
import polars as pl

from evalpipe.config.models import Resampling
from evalpipe.config.schema import Config, Rule
from evalpipe.data.splits import Splits
from evalpipe.data.tables import FOLD, LABEL, ROW, WEIGHT, Dataset, Shuffled
from evalpipe.errors import some_of
from evalpipe.metrics import Catalogue
from evalpipe.models import caching
from evalpipe.models.anatomy.parts import packages_in
from evalpipe.models.context import Cache, ModelContext
from evalpipe.models.conventions import trains_at_random
from evalpipe.models.fitting import (
    Fit,
    Job,
    Trial,
    fit_and_predict,
    predict_out_of_fold,
    run_trial,
    too_rare,
)
from evalpipe.models.library import distinct_notes
from evalpipe.models.outputs import as_columns, looks_like_labels
from evalpipe.models.plans import Plan, make_plan
from evalpipe.models.search import choose
from evalpipe.models.shuffling import Shuffle, plan_shuffles, related_groups
from evalpipe.models.steps.resampling import with_class_codes
from evalpipe.results.document import Candidate, DatasetSummary
from evalpipe.results.keys import CandidateId
from evalpipe.tasks import task_of
from evalpipe.workers import Workers


@dataclass(frozen=True)
class Trained:
    """One candidate's results from all folds."""

    candidate: Candidate
    columns: list[pl.Series]  # outputs for the test rows of every fold, end to end
    inner: dict[str, pl.DataFrame]  # by output column
    libraries: set[str]
    shuffled: Shuffled | None = None


@dataclass
class _Pending:
    """A job on its way to a fit."""

    plan: Plan
    job: Job
    key: str | None
    fit: Fit | None = None
    choice: int = 0
    search_notes: list[str] = field(default_factory=list)

    def with_option(self, choice: int) -> Job:
        """The job, with the estimator of this combination of the search."""
        return replace(self.job, estimator=self.plan.variants.estimators[choice])


def train(config: Config, dataset: Dataset, splits: Splits, context: ModelContext) -> list[Trained]:
    """Each trained model with each resampling, fitted wherever the cache has no result."""
    cache, workers = context.cache, context.workers
    plans = [make_plan(config, x, context.estimators, dataset, splits) for x in config.trained]
    queue = [pending for plan in plans for pending in _look_up(config, plan, splits, cache)]

    def keep(pending: _Pending, fit: Fit) -> None:
        pending.fit = fit
        if cache and pending.key:
            cache.put(pending.key, caching.to_bytes(fit))

    tables = [plan.table for plan in plans]
    unfitted = [pending for pending in queue if pending.fit is None]
    searched = [each for each in unfitted if each.plan.variants.estimators[1:]]
    _search(config, [each for each in searched if not too_rare(each.job)], workers)
    jobs = [pending.with_option(pending.choice) for pending in unfitted]
    fits = workers.map(fit_and_predict, jobs, "Fitting", processes=True, shared=tables)
    for pending, fit in zip(unfitted, fits, strict=True):
        keep(pending, replace(fit, choice=pending.choice, notes=pending.search_notes + fit.notes))

    lacking = [
        (pending, pending.fit)
        for pending in queue
        if pending.fit
        and pending.fit.inner is None
        and _needs_inner(config, pending.plan, pending.fit)
    ]
    jobs = [pending.with_option(fit.choice) for pending, fit in lacking]
    scored = workers.map(
        predict_out_of_fold, jobs, "Fitting inner folds", processes=True, shared=tables
    )
    for (pending, fit), (rows, inner) in zip(lacking, scored, strict=True):
        keep(pending, replace(fit, inner_rows=rows, inner=inner))

    done = iter(queue)
    results = []
    for plan in plans:
        said: list[str] = []
        for resampling in config.resampling:
            own = list(islice(done, len(splits.folds)))
            of_folds = [pending.fit for pending in own if pending.fit]
            # What holds for a model under several resamplings is said once, for the first.
            notes = distinct_notes([*said, *_notes(config, plan, of_folds)])[len(said) :]
            said += notes
            trained = _gather(config, dataset.summary, splits, plan, resampling, of_folds, notes)
            shuffled = _shuffled(trained.candidate, own, dataset, splits)
            results.append(replace(trained, shuffled=shuffled))
    return results


def _shuffles(config: Config, plan: Plan, splits: Splits) -> dict[int, Shuffle]:
    """The shuffles for permutation importance, by fold of the first repeat."""
    if "importance" not in config.diagnose:
        return {}
    features = plan.table.features
    read = {*features.sources, *([] if features.texts is None else features.texts.columns)}
    groups = related_groups(splits.table[[name for name in plan.columns if name in read]])
    tested = [fold.test for fold in splits.folds[: splits.summary.folds]]
    classes = len(plan.table.task.classes)
    return dict(enumerate(plan_shuffles(groups, tested, plan.table.weight, classes, config.seed)))


def _shuffled(
    who: Candidate, folds: list[_Pending], dataset: Dataset, splits: Splits
) -> Shuffled | None:
    if not (shuffles := [each.job.shuffle for each in folds if each.job.shuffle]):
        return None
    outputs = [x.fit.shuffled for x in folds if x.fit and x.fit.shuffled is not None]
    places = list(map(folds[0].plan.table.task.classes.index, dataset.summary.classes))
    return Shuffled(
        shuffles[0].groups,
        splits.table[ROW][np.concatenate([each.rows for each in shuffles])],
        [
            as_columns(values[:, places], who.output, dataset.task, who.who)
            for values in np.concatenate(outputs, axis=1)
        ],
    )


def _look_up(config: Config, plan: Plan, splits: Splits, cache: Cache | None) -> list[_Pending]:
    """A job for each resampling and fold, with its fit if the cache has one."""
    model, table = config.models[plan.name], plan.table
    model_key = cache and caching.digest(
        caching.table_digest(table),
        plan.variants.estimators,
        plan.preprocess and plan.preprocess.model_dump(),
        model.search and [model.search.folds, _search_metric(config, model.search.metric)],
        [model.calibrate, config.seed],
    )
    queue, shuffles = [], _shuffles(config, plan, splits)
    for place, written in enumerate(config.resampling):
        at = ("resampling", place)
        resampling = with_class_codes(written, table.task.classes, at)
        for number, fold in enumerate(splits.folds):
            job = Job(
                plan.name,
                None,
                plan.preprocess,
                model.calibrate,
                resampling,
                at,
                table,
                fold,
                config.seed,
                None if place else shuffles.get(number),
            )
            pending = _Pending(plan, job, key=None)
            if cache and model_key:
                rebalancing = [resampling.method, resampling.params]
                pending.key = caching.digest(
                    model_key, rebalancing, fold.train, fold.test, job.shuffle and vars(job.shuffle)
                )
                if pending.key and (stored := cache.get(pending.key)):
                    pending.fit = caching.from_bytes(stored)
            queue.append(pending)
    return queue


def _search_metric(config: Config, id: str) -> list[str | None]:
    metric = Catalogue(config.metrics)[id]
    return [id, metric.better, metric.formula.text if metric.formula else None]


def _search(config: Config, queue: list[_Pending], workers: Workers) -> None:
    searches = [(pending, s) for pending in queue if (s := config.models[pending.plan.name].search)]
    trials = [
        Trial(pending.with_option(choice), search.metric, search.folds, dict(config.metrics))
        for pending, search in searches
        for choice in range(len(pending.plan.variants.estimators))
    ]
    tables = list({trial.job.table: None for trial in trials})
    tried = workers.map(run_trial, trials, "Searching parameters", processes=True, shared=tables)
    outcomes = iter(list(tried))
    for pending, search in searches:
        pending.choice, pending.search_notes = choose(
            list(islice(outcomes, len(pending.plan.variants.estimators))),
            Catalogue(config.metrics)[search.metric],
            ("models", pending.plan.name, "search"),
        )


def _needs_inner(config: Config, plan: Plan, fit: Fit) -> bool:
    """Whether a threshold rule needs out-of-fold scores of the training rows."""
    rules = [*config.thresholds_for(plan.name).values(), plan.table.task.default_rule(config)]
    has_cutoff = plan.table.task.cutoff_class(fit.kind) is not None
    return any(
        fit.kind == "probability" if config.is_on_confidence(rule) else has_cutoff
        for rule in rules
        if isinstance(rule, Rule) and rule.fitted
    )


def _notes(config: Config, plan: Plan, fits: list[Fit]) -> list[str]:
    notes = plan.notes + [note for fit in fits for note in fit.notes]
    notes += [note for fit in fits for note in fit.own.notes(config, ("models", plan.name))]
    absent = np.array([fit.counts_before for fit in fits]) == 0
    if absent.any() and not plan.table.is_tag:
        names = [plan.table.task.classes[code] for code in np.flatnonzero(absent.any(axis=0))]
        where = f" in {absent.any(axis=1).sum()} of {len(fits)} folds" if len(fits) > 1 else ""
        effect = "has probability 0" if fits[0].kind == "probability" else "is never predicted"
        notes.append(f"No training row was of class {some_of(names)}{where}, so there it {effect}.")
    return notes


def _for_json(params: dict[str, Any]) -> dict[str, Any]:
    """The parameters in strict JSON, where infinity is text."""
    return dict(json.loads(json.dumps(params, default=str), parse_constant=str))


def _gather(
    config: Config,
    data: DatasetSummary,
    splits: Splits,
    plan: Plan,
    resampling: Resampling,
    fits: list[Fit],
    notes: list[str],
) -> Trained:
    """One candidate, from the fits of its folds."""
    kind, order = fits[0].kind, plan.table.task.classes
    places = [order.index(name) for name in data.classes]

    def columns(outputs: list[np.ndarray]) -> list[pl.Series]:
        who = CandidateId(plan.name, resampling.name)
        return as_columns(np.concatenate(outputs)[:, places], kind, task_of(data), who)

    inner = None
    if _needs_inner(config, plan, fits[0]):
        known = splits.table.select(name for name in (LABEL, WEIGHT) if name in splits.table)
        inner = pl.concat(
            known[fit.inner_rows].with_columns(
                *columns([fit.inner]), pl.lit(number, pl.UInt16).alias(FOLD)
            )
            for number, fit in enumerate(fits)
            if fit.inner_rows is not None and fit.inner is not None
        )
    aucs = [fit.train_roc_auc for fit in fits if fit.train_roc_auc is not None]
    tested = columns([fit.test for fit in fits])
    searched = config.models[plan.name].search is not None
    candidate = Candidate(
        model=plan.name,
        resampling=resampling.name,
        kind="trained",
        description=plan.description,
        estimator=type(plan.variants.base).__name__,
        steps=plan.steps,
        features=plan.columns,
        undeclared_text=plan.table.features.undeclared_text,
        output=kind,
        own_cutoffs=[fit.own.cutoff for fit in fits if fit.own.cutoff is not None],
        looks_like_labels=looks_like_labels(kind, tested),
        resampling_method=resampling.method,
        random_training=resampling.method not in ("none", "class_weight")
        or any(map(trains_at_random, plan.variants.estimators)),
        counts_before=np.mean([fit.counts_before for fit in fits], axis=0)[places].tolist(),
        counts_after=np.mean([fit.counts_after for fit in fits], axis=0)[places].tolist(),
        chosen_params=[_for_json(plan.variants.combinations[f.choice]) for f in fits if searched],
        train_roc_auc=float(np.mean(aucs)) if aucs else None,
        notes=notes,
    )
    return Trained(
        candidate,
        tested,
        {} if inner is None else {tested[0].name: inner},
        packages_in(plan.variants.base),
    )
