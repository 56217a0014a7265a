"""Trained models, saved models and score columns, brought together on the same rows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from evalpipe.config.schema import Config
from evalpipe.data.splits import Splits, with_unlabelled
from evalpipe.data.tables import FOLD, IS_TEST, Dataset, Held, Partition, Predictions
from evalpipe.errors import InputError
from evalpipe.results.document import Candidate, DatasetSummary
from evalpipe.training.cache import Cache
from evalpipe.training.trust import Trust
from evalpipe.workers import Workers

if TYPE_CHECKING:
    from evalpipe.training.saved import SavedModel

_Scored = list[tuple[list[pl.Series], list[str]]]  # each saved model's columns and warnings


def predict(
    config: Config,
    dataset: Dataset,
    splits: Splits | None,
    *,
    workers: Workers,
    cache: Cache | None,
    trust: Trust,
    estimators: Mapping[str, object] = {},
) -> Predictions:
    """Every candidate's output: on the test rows if anything is trained, or else on all rows."""
    scored = partial(_predict, config, workers, cache, trust, estimators)
    sample = dataset.left_out.unlabelled
    if sample is None or not any(m.estimator or m.file for m in config.models.values()):
        return replace(scored(dataset, splits), unlabelled=sample)
    try:
        return _with_sample(config, scored, dataset, splits, sample)
    except InputError:
        # These rows are in no figure, so a model that refuses them must not stop the run.
        why = "A model could not score the rows that have no label."
        left_out = replace(dataset.left_out, unlabelled=None, why_unscored=why)
        return scored(replace(dataset, left_out=left_out), splits)


def _with_sample(
    config: Config,
    scored: Callable[[Dataset, Splits | None], Predictions],
    dataset: Dataset,
    splits: Splits | None,
    sample: pl.DataFrame,
) -> Predictions:
    """The unlabelled sample goes through the models beside the other rows, and is taken off."""
    if splits is None:
        found = scored(replace(dataset, partitions=[*dataset.partitions, Held(sample)]), None)
        *usable, last = found.partitions
        return replace(found, dataset=dataset, partitions=usable, unlabelled=last())
    wider = with_unlabelled(config, dataset, splits, sample)
    found = scored(dataset, wider)
    table = found.partitions[0]()
    is_sample = np.concatenate([fold.test for fold in wider.folds]) >= splits.table.height
    usable = [Held(table.filter(~is_sample))]
    return replace(found, partitions=usable, unlabelled=table.filter(is_sample))


def _predict(
    config: Config,
    workers: Workers,
    cache: Cache | None,
    trust: Trust,
    estimators: Mapping[str, object],
    dataset: Dataset,
    splits: Splits | None,
) -> Predictions:
    saved: list[SavedModel] = []
    if files := [name for name, model in config.models.items() if model.file]:
        from evalpipe.training.saved import load_saved

        saved = [load_saved(config, name, dataset.summary, trust) for name in files]
    candidates = list(dataset.candidates)
    partitions = dataset.partitions
    if splits is not None:
        sizes = [len(fold.test) for fold in splits.folds]
        folds = pl.Series(FOLD, np.repeat(np.arange(len(sizes)), sizes), pl.UInt16)
        table = splits.table if saved else _without_features(splits.table, dataset.summary)
        tested = table[np.concatenate([fold.test for fold in splits.folds])]
        partitions = [Held(tested.with_columns(folds))]
    if saved:
        partitions, of_saved = _with_saved(saved, partitions, dataset.summary, workers)
        candidates += of_saved
    if splits is None:
        return Predictions(dataset, partitions, _in_config_order(config, candidates))

    from evalpipe.training.trained import train

    table = partitions[0]()
    inner = {}
    for each in train(config, dataset.summary, splits, workers, cache, estimators):
        candidates.append(each.candidate)
        table = table.with_columns(each.columns)
        if each.inner is not None:
            inner[each.columns[0].name] = each.inner
    ordered = _in_config_order(config, candidates)
    return Predictions(dataset, [Held(table)], ordered, splits.summary, inner)


def _without_features(table: pl.DataFrame, data: DatasetSummary) -> pl.DataFrame:
    unwanted = {*data.features, IS_TEST}
    return table[[name for name in table.columns if name not in unwanted]]


def _in_config_order(config: Config, candidates: list[Candidate]) -> list[Candidate]:
    return sorted(candidates, key=lambda candidate: list(config.models).index(candidate.model))


def _with_saved(
    saved: "list[SavedModel]",
    partitions: Sequence[Partition],
    data: DatasetSummary,
    workers: Workers,
) -> tuple[list[Partition], list[Candidate]]:
    """Each partition is predicted once; only the outputs stay in memory."""
    scored = list(workers.map(partial(_score, saved), partitions, "Predicting"))
    joined: list[Partition] = [
        partial(_join, load, data, [column for columns, _ in outputs for column in columns])
        for load, outputs in zip(partitions, scored, strict=True)
    ]
    return joined, [
        model.candidate([note for outputs in scored for note in outputs[place][1]])
        for place, model in enumerate(saved)
    ]


def _score(saved: "list[SavedModel]", load: Partition) -> _Scored:
    table = load()
    return [model.predict(table) for model in saved]


def _join(load: Partition, data: DatasetSummary, outputs: list[pl.Series]) -> pl.DataFrame:
    return _without_features(load(), data).with_columns(outputs)
