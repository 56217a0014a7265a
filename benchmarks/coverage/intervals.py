"""How often each metric's interval holds the true value."""

import zlib
from dataclasses import replace

import numpy as np
import polars as pl

from benchmarks.coverage.cases import Cell, simulate
from benchmarks.coverage.truth import COSTS
from evalpipe.config.schema import Config
from evalpipe.data.tables import Predictions, Slicing
from evalpipe.evaluation.estimate.candidate import Measurer
from evalpipe.evaluation.estimate.measure import Measures
from evalpipe.evaluation.passes import reduce_rows
from evalpipe.metrics import Catalogue
from evalpipe.workers import Workers

TOGETHER = 10
"""Samples of independent rows are evaluated as the levels of one slice, which is much quicker.

Up to ten levels, a level gets the same methods, buckets and cells as a whole table does.
"""


def cover(cell: Cell, simulations: int) -> list[dict[str, object]]:
    """A record for each metric. Simulations in which it is undefined are counted apart."""
    settings = {"dataset": {}, "models": {"model": {"scores": "score"}}, "costs": COSTS}
    config = Config.model_validate(settings | {"thresholds": {"default": cell.prevalence}})
    together = TOGETHER if cell.design in ("plain", "weighted") else 1
    bounds, truths = [], []
    for seed in range(simulations // together):
        random = np.random.default_rng([seed, zlib.crc32(repr(cell).encode())])
        samples = [simulate(cell, random) for _ in range(together)]
        measures = _measure(config.model_copy(update={"seed": seed}), [s[0] for s in samples])
        found = {form.metric.id: m for (form, _), m in measures.items() if not form.named}
        ids = list(samples[0][1])
        bounds += list(np.stack([np.hstack(found[id].ends()) for id in ids], axis=1))
        truths += [list(truth.values()) for _, truth in samples]
    # Only under cross-validation does the truth vary, and there the target is its expectation.
    expected = np.mean(truths, axis=0)
    low, high = np.moveaxis(np.array(bounds), 2, 0)
    given = np.isfinite(low) & np.isfinite(high)
    return [
        vars(cell)
        | {
            "large": cell.large,
            "metric": id,
            "truth": round(expected[i], 5),
            "intervals": int(given[:, i].sum()),
            "too_high": int((low[:, i] > expected[i]).sum()),
            "too_low": int((high[:, i] < expected[i]).sum()),
            "median_width": round(float(np.nanmedian(high[:, i] - low[:, i])), 4),
        }
        for i, id in enumerate(ids)
    ]


def _measure(config: Config, samples: list[Predictions]) -> Measures:
    predictions = samples[0]
    if len(samples) > 1:
        rows = pl.concat(
            sample.partitions[0]().with_columns(sample=pl.lit(number, pl.UInt16))
            for number, sample in enumerate(samples)
        )
        slicing = Slicing("sample", "sample", [str(number) for number in range(len(samples))])
        dataset = replace(predictions.dataset, slicings=[slicing])
        predictions = replace(predictions, dataset=dataset, partitions=[rows.clone])
    reduced = reduce_rows(config, predictions, Workers())
    design = reduced.design
    forms = design.task.forms(Catalogue().values())
    return Measurer(reduced, forms, design.scope("slice") or design.overall).measures(0)
