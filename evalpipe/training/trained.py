"""Every model × resampling × fold: look it up, or search, fit and score it on the workers."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from evalpipe.config.schema import Config, Resampling, Rule
from evalpipe.data.splits import Splits
from evalpipe.data.tables import FOLD, LABEL, WEIGHT
from evalpipe.metrics import Catalogue
from evalpipe.results.document import Candidate, DatasetSummary
from evalpipe.training import caching
from evalpipe.training.fitting import (
    Fit,
    Job,
    Trial,
    fit_and_predict,
    predict_out_of_fold,
    run_trial,
)
from evalpipe.training.library import once
from evalpipe.training.outputs import Output, as_columns
from evalpipe.training.plans import Plan, make_plan
from evalpipe.training.search import choose
from evalpipe.training.steps.features import listed
from evalpipe.training.steps.resampling import with_class_codes
from evalpipe.workers import Workers

if TYPE_CHECKING:
    from evalpipe.training.predict import Cache


@dataclass(frozen=True)
class Trained:
    candidate: Candidate
    columns: list[pl.Series]  # outputs for the test rows of every fold, end to end
    inner: pl.DataFrame | None


@dataclass
class _Task:
    """A job on its way to a fit."""

    plan: Plan
    job: Job
    key: str | None
    fit: Fit | None = None
    choice: int = 0
    search_notes: list[str] = field(default_factory=list)

    def with_option(self, choice: int) -> Job:
        return replace(self.job, estimator=self.plan.options.estimators[choice])


def train(
    config: Config,
    data: DatasetSummary,
    splits: Splits,
    workers: Workers,
    cache: "Cache | None",
    estimators: Mapping[str, object],
) -> list[Trained]:
    names = [name for name, model in config.models.items() if model.estimator]
    plans = [make_plan(config, name, estimators, data, splits) for name in names]
    tasks = [task for plan in plans for task in _tasks(config, plan, splits, cache)]

    def keep(task: _Task, fit: Fit) -> None:
        task.fit = fit
        if cache and task.key:
            cache.put(task.key, caching.to_bytes(fit))

    unfitted = [task for task in tasks if task.fit is None]
    _search(config, [task for task in unfitted if len(task.plan.options.estimators) > 1], workers)
    jobs = [task.with_option(task.choice) for task in unfitted]
    fits = workers.map(fit_and_predict, jobs, "Fitting", processes=True)
    for task, fit in zip(unfitted, fits, strict=True):
        keep(task, replace(fit, choice=task.choice, notes=task.search_notes + fit.notes))

    lacking = [
        (task, task.fit)
        for task in tasks
        if task.fit and task.fit.inner is None and _needs_inner(config, task.plan, task.fit)
    ]
    jobs = [task.with_option(fit.choice) for task, fit in lacking]
    scored = workers.map(predict_out_of_fold, jobs, "Fitting inner folds", processes=True)
    for (task, fit), (rows, inner) in zip(lacking, scored, strict=True):
        keep(task, replace(fit, inner_rows=rows, inner=inner))

    done = (task.fit for task in tasks if task.fit)
    results = []
    for plan in plans:
        said: list[str] = []
        for resampling in config.resampling:
            of_folds = list(islice(done, len(splits.folds)))
            # What holds for a model under several resamplings is said once, for the first.
            notes = once([*said, *_notes(plan, of_folds)])[len(said) :]
            said += notes
            results.append(_gather(config, data, splits, plan, resampling, of_folds, notes))
    return results


def _tasks(config: Config, plan: Plan, splits: Splits, cache: "Cache | None") -> list[_Task]:
    model, table = config.models[plan.name], plan.table
    model_key = cache and caching.digest(
        caching.table_digest(table),
        plan.options.estimators,
        plan.preprocess and plan.preprocess.model_dump(),
        model.search and [model.search.folds, _search_metric(config, model.search.metric)],
        [model.calibrate, config.seed],
    )
    tasks = []
    for place, written in enumerate(config.resampling):
        at = ("resampling", place)
        resampling = with_class_codes(written, table.classes, at)
        for fold in splits.folds:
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
            )
            task = _Task(plan, job, key=None)
            if cache and model_key:
                rebalancing = [resampling.method, resampling.params]
                task.key = caching.digest(model_key, rebalancing, fold.train, fold.test)
                if task.key and (stored := cache.get(task.key)):
                    task.fit = caching.from_bytes(stored)
            tasks.append(task)
    return tasks


def _search_metric(config: Config, id: str) -> list[str | None]:
    metric = Catalogue(config.metrics)[id]
    return [id, metric.better, metric.formula.text if metric.formula else None]


def _search(config: Config, tasks: list[_Task], workers: Workers) -> None:
    searches = [(task, s) for task in tasks if (s := config.models[task.plan.name].search)]
    trials = [
        Trial(task.with_option(choice), search.metric, search.folds, dict(config.metrics))
        for task, search in searches
        for choice in range(len(task.plan.options.estimators))
    ]
    outcomes = iter(list(workers.map(run_trial, trials, "Searching parameters", processes=True)))
    for task, search in searches:
        task.choice, task.search_notes = choose(
            list(islice(outcomes, len(task.plan.options.estimators))),
            Catalogue(config.metrics)[search.metric],
            ("models", task.plan.name, "search"),
        )


def _needs_inner(config: Config, plan: Plan, fit: Fit) -> bool:
    rules = config.thresholds_for(plan.name).values()
    has_cutoff = plan.table.positive is not None and fit.kind != "label"
    return has_cutoff and any(isinstance(rule, Rule) and rule.fitted for rule in rules)


def _notes(plan: Plan, fits: list[Fit]) -> list[str]:
    notes = plan.notes + [note for fit in fits for note in fit.notes]
    absent = np.array([fit.counts_before for fit in fits]) == 0
    if absent.any():
        names = [plan.table.classes[code] for code in np.flatnonzero(absent.any(axis=0))]
        where = f" in {absent.any(axis=1).sum()} of {len(fits)} folds" if len(fits) > 1 else ""
        effect = "has probability 0" if fits[0].kind == "probability" else "is never predicted"
        notes.append(f"No training row was of class {listed(names)}{where}, so there it {effect}.")
    return notes


def _for_json(params: dict[str, Any]) -> dict[str, Any]:
    """Infinity, as in `C: .inf`, becomes text: the results are strict JSON."""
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
    kind, order = fits[0].kind, plan.table.classes
    places = [order.index(name) for name in data.classes]

    def columns(outputs: list[np.ndarray]) -> list[pl.Series]:
        output = Output(kind, np.concatenate(outputs))
        return as_columns(output, order, data.classes, data.positive, (plan.name, resampling.name))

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
    searched = config.models[plan.name].search is not None
    candidate = Candidate(
        model=plan.name,
        resampling=resampling.name,
        kind="trained",
        description=plan.description,
        output=kind,
        resampling_method=resampling.method,
        counts_before=np.mean([fit.counts_before for fit in fits], axis=0)[places].tolist(),
        counts_after=np.mean([fit.counts_after for fit in fits], axis=0)[places].tolist(),
        chosen_params=[_for_json(plan.options.combinations[f.choice]) for f in fits if searched],
        train_roc_auc=float(np.mean(aucs)) if aucs else None,
        notes=notes,
    )
    return Trained(candidate, columns([fit.test for fit in fits]), inner)
