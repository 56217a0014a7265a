"""Several tags to a row: each is learnt as a problem of two classes, on the same folds."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from evalpipe.config.schema import Config
from evalpipe.data.splits import Splits
from evalpipe.data.tables import LABEL, Dataset, Shuffled, tag_column
from evalpipe.models.context import ModelContext
from evalpipe.models.library import distinct_notes
from evalpipe.models.trained import Trained, train
from evalpipe.results.document import Candidate
from evalpipe.tasks.binary import Binary
from evalpipe.tasks.task import output_column

_ONE_AGAINST_REST = "A copy was fitted for each tag, with any search, resampling and calibration."


def training_targets(dataset: Dataset, splits: Splits) -> Iterator[tuple[Dataset, Splits]]:
    """What an estimator is trained on: the data as it is, or each tag as two classes."""
    if not (tags := dataset.task.learnt_apart()):
        yield dataset, splits
    two = {"task": Binary.name, "classes": ["0", "1"], "positive": "1"}
    for tag in tags:
        label = pl.when(pl.col(LABEL).is_not_null()).then(tag_column(tag)).cast(pl.UInt16)
        yield (
            replace(dataset, summary=dataset.summary.model_copy(update=two)),
            replace(splits, table=splits.table.with_columns(label.alias(LABEL))),
        )


def train_each(
    config: Config, dataset: Dataset, splits: Splits, context: ModelContext
) -> Iterator[Trained]:
    """Every trained candidate, with the fits of its tags joined if it has several."""
    by_tag = [train(config, *target, context) for target in training_targets(dataset, splits)]
    if not (tags := dataset.task.learnt_apart()):
        yield from by_tag[0]
        return
    for fits in zip(*by_tag, strict=True):
        own = [each.candidate for each in fits]
        names = [output_column(own[0].model, own[0].resampling, tag) for tag in tags]
        columns = [each.columns[0].alias(name) for each, name in zip(fits, names, strict=True)]
        aucs = [each.train_roc_auc for each in own if each.train_roc_auc is not None]
        merged = {
            "counts_before": [(each.counts_before or [0, 0])[1] for each in own],
            "counts_after": [(each.counts_after or [0, 0])[1] for each in own],
            "chosen_params": [],
            "own_cutoffs": [],
            "looks_like_labels": all(each.looks_like_labels for each in own),
            "train_roc_auc": float(np.mean(aucs)) if aucs else None,
            "notes": distinct_notes(
                [_ONE_AGAINST_REST, *(note for each in own for note in each.notes)]
            ),
        }
        yield Trained(
            own[0].model_copy(update=merged),
            [column == 1 for column in columns] if own[0].output == "label" else columns,
            {
                name: rows.rename({column: name})
                for each, name in zip(fits, names, strict=True)
                for column, rows in each.inner.items()
            },
            fits[0].libraries,
            _of_all_tags([each.shuffled for each in fits if each.shuffled], columns, own[0]),
        )


def _of_all_tags(by_tag: list[Shuffled], like: list[pl.Series], who: Candidate) -> Shuffled | None:
    if not by_tag:
        return None
    outputs = [
        [
            (own == 1 if who.output == "label" else own).alias(column.name)
            for (own,), column in zip(of_group, like, strict=True)
        ]
        for of_group in zip(*(each.outputs for each in by_tag), strict=True)
    ]
    return replace(by_tag[0], outputs=outputs)
