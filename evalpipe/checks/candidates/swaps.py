"""How many rows one model gets right that another gets wrong, and the reverse."""

from collections.abc import Iterator

from evalpipe.checks.check import Check, Need, Result
from evalpipe.measure.evaluate import Evaluation
from evalpipe.results.reviews import Swap
from evalpipe.results.statistics import Records


def _run(evaluation: Evaluation) -> Iterator[Result]:
    swaps = [
        Swap(
            **mine.record.who._asdict(),
            baseline_model=theirs.record.model,
            baseline_resampling=theirs.record.resampling,
            threshold=mine.record.name,
            slice=scope.name or None,
            level=level if scope.name else None,
            fixed=fixed,
            broken=broken,
        )
        for (mine, theirs), by_scope in evaluation.reduced.swaps.items()
        for scope, sums in by_scope.items()
        for level, is_withheld, fixed, broken in zip(
            scope.levels, evaluation.reduced.withheld(scope), *sums.tolist(), strict=True
        )
        if not is_withheld
    ]
    yield Records(swaps=swaps)


_RIVAL = Need[Evaluation]("models", lambda e: e.reduced.swaps, "No two models share a threshold.")
CHECK = Check("swaps", _run, [_RIVAL], records=["swaps"])
