"""Trained models, saved models and score columns, brought together on the same rows."""

from dataclasses import replace

import numpy as np
import polars as pl

from evalpipe.config.schema import Config
from evalpipe.data.model_files.runs import with_every_run
from evalpipe.data.prepare.classes.prevalence import reweighted
from evalpipe.data.splits import Splits, with_unlabelled
from evalpipe.data.tables import (
    FOLD,
    IS_TEST,
    ROW,
    WEIGHT,
    Dataset,
    Held,
    Predictions,
    Shuffled,
)
from evalpipe.errors import InputError
from evalpipe.models.context import ModelContext
from evalpipe.results.document import Candidate, DatasetSummary
from evalpipe.results.keys import CandidateId


def predict(
    config: Config, dataset: Dataset, splits: Splits | None, context: ModelContext
) -> Predictions:
    """Every candidate's output: on the test rows if anything is trained, or else on all rows."""
    sample = dataset.left_out.unlabelled
    if sample is None or not any(model.runs_here for model in config.models.values()):
        rows = replace(_run_models(config, dataset, splits, context), unlabelled=sample)
    else:
        try:
            rows = _with_sample(config, dataset, splits, context, sample)
        except InputError:
            # These rows are in no figure, so a model that refuses them must not stop the run.
            why = "A model could not score the rows that have no label."
            left_out = replace(dataset.left_out, unlabelled=None, why_unscored=why)
            rows = _run_models(config, replace(dataset, left_out=left_out), splits, context)
    if splits:  # the test rows need not have the classes in the shares of the whole table
        rows = replace(rows, partitions=reweighted(dataset, rows.partitions))
    return with_every_run(rows)


def _with_sample(
    config: Config,
    dataset: Dataset,
    splits: Splits | None,
    context: ModelContext,
    sample: pl.DataFrame,
) -> Predictions:
    """The unlabelled sample goes through the models beside the other rows, and is taken off."""
    if splits is None:
        both = replace(dataset, partitions=[*dataset.partitions, Held(sample)])
        found = _run_models(config, both, None, context)
        *usable, last = found.partitions
        dataset = replace(dataset, summary=found.dataset.summary)
        return replace(found, dataset=dataset, partitions=usable, unlabelled=last())
    wider = with_unlabelled(config, dataset, splits, sample)
    found = _run_models(config, dataset, wider, context)
    table = found.partitions[0]()
    is_sample = np.concatenate([fold.test for fold in wider.folds]) >= splits.table.height
    usable = [Held(table.filter(~is_sample))]
    return replace(found, partitions=usable, unlabelled=table.filter(is_sample))


def _run_models(
    config: Config, dataset: Dataset, splits: Splits | None, context: ModelContext
) -> Predictions:
    names = [name for name, model in config.models.items() if model.is_fitted]
    candidates, libraries = list(dataset.candidates), set[str]()
    shuffled: dict[CandidateId, Shuffled | None] = {}
    if splits is None and not names:
        return Predictions(dataset, dataset.partitions, candidates)
    if splits is None:
        tables = [load() for load in dataset.partitions]
    else:
        sizes = [len(fold.test) for fold in splits.folds]
        folds = pl.Series(FOLD, np.repeat(np.arange(len(sizes)), sizes), pl.UInt16)
        tested = np.concatenate([fold.test for fold in splits.folds])
        tables = [_without_features(splits.table, dataset.summary)[tested].with_columns(folds)]
    for name in names:
        from evalpipe.models.fitted.opening import fitted_model

        model = fitted_model(config, name, dataset, context)
        known = pl.concat(table.select(ROW, f"^{WEIGHT}$") for table in tables)
        called = model.call(known[ROW], known[WEIGHT].to_numpy() if WEIGHT in known else None)
        shuffled[called.candidate.who] = called.shuffled
        candidates.append(called.candidate)
        libraries |= called.libraries
        if called.candidate.unknown_rows:
            summary = dataset.summary.model_copy(update={"unanswered": True})
            dataset = replace(dataset, summary=summary)
        starts = np.cumsum([0, *map(len, tables)])
        tables = [
            table.with_columns(column.slice(start, len(table)) for column in called.columns)
            for table, start in zip(tables, starts, strict=False)
        ]
    inner: dict[str, pl.DataFrame] = {}
    if splits is not None:
        from evalpipe.models.each_tag import train_each

        for each in train_each(config, dataset, splits, context):
            candidates.append(each.candidate)
            libraries |= each.libraries
            tables = [tables[0].with_columns(each.columns)]
            inner |= each.inner
            shuffled[each.candidate.who] = each.shuffled
    return Predictions(
        _with_own_features(dataset, candidates),
        list(map(Held, tables)),
        _in_config_order(config, candidates),
        splits.summary if splits else None,
        inner,
        shuffled={who: each for who, each in shuffled.items() if each},
        libraries=sorted(libraries),
    )


def _without_features(table: pl.DataFrame, data: DatasetSummary) -> pl.DataFrame:
    unwanted = {*data.features, IS_TEST}
    return table[[name for name in table.columns if name not in unwanted]]


def _in_config_order(config: Config, candidates: list[Candidate]) -> list[Candidate]:
    return sorted(candidates, key=lambda candidate: list(config.models).index(candidate.model))


def _with_own_features(dataset: Dataset, candidates: list[Candidate]) -> Dataset:
    """The summary lists only what some model reads, in the order that they were offered."""
    read = dict.fromkeys(name for candidate in candidates for name in candidate.features)
    features = [name for name in dict.fromkeys([*dataset.summary.features, *read]) if name in read]
    return replace(dataset, summary=dataset.summary.model_copy(update={"features": features}))
