"""Who changes if we switch: the rows that one model fixes and breaks, against another."""

from evalpipe.checks.analysis import Analysed, Analysis, Need
from evalpipe.measure.evaluate import Evaluation
from evalpipe.results.reviews import Swap


def _run(evaluation: Evaluation) -> Analysed:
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
        for level, fixed, broken in zip(scope.levels, *sums.tolist(), strict=True)
    ]
    return Analysed(swaps=swaps)


_RIVAL = Need[Evaluation]("models", lambda e: e.reduced.swaps, "No two models share a threshold.")
ANALYSIS = Analysis("swaps", _run, [_RIVAL])
