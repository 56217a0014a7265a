"""How often each metric's interval holds the true value."""

import zlib
from dataclasses import replace

import numpy as np
import polars as pl

from benchmarks.coverage.cases import Cell, simulate
from benchmarks.coverage.truth import COSTS
from evalpipe.config.schema import Config
from evalpipe.data.tables import Predictions, Slicing
from evalpipe.evaluation.measuring import Measurer, Measures, overall_measures, scope_bootstrap
from evalpipe.evaluation.passes import reduce_rows
from evalpipe.metrics import Catalogue
from evalpipe.workers import Serial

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
        found = {id: m for (id, _, by_class), m in measures.items() if not by_class}
        ids = list(samples[0][1])
        bounds += list(np.stack([np.hstack(found[id].bounds()) for id in ids], axis=1))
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
    reduced = reduce_rows(config, predictions, Serial())
    if scope := reduced.design.scope("slice"):
        return Measurer(reduced, Catalogue(), scope, scope_bootstrap(reduced, scope), 0).measures()
    bootstrap = scope_bootstrap(reduced, reduced.design.overall)
    return overall_measures(reduced, Catalogue(), bootstrap, 0)
