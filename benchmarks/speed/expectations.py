"""How far the figures expected without labels are from those that the labels then gave."""

from pathlib import Path

import polars as pl

import evalpipe

HARDEST_BATCH = 28


def error_table(results: Path, cbpe: Path) -> str:
    document, theirs = evalpipe.load(results)._document, pl.read_csv(cbpe)
    lines = [
        f"| Metric | Mean error | CBPE's | On batch {HARDEST_BATCH} | CBPE's |",
        "| --- " * 5 + "|",
    ]
    for metric in ("roc_auc", "accuracy", "f1"):
        truth = pl.Series(
            [x.value for x in document.periods if x.metric == metric and not x.class_]
        )
        ours = pl.Series([x.value for x in document.expected if x.metric == metric and x.period])
        errors = [(each - truth).abs() for each in (ours, theirs[metric])]
        cells = [*(x.mean() for x in errors), *(x[HARDEST_BATCH - 1] for x in errors)]
        lines.append(f"| `{metric}` | {' | '.join(f'{x:.4f}' for x in cells)} |")
    return "\n".join(lines)
