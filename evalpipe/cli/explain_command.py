"""`evalpipe explain`: a metric's entry in the catalogue, as plain text."""

import textwrap
from pathlib import Path

from evalpipe.cli import terminal
from evalpipe.config.loading import load_config
from evalpipe.errors import InputError, suggest
from evalpipe.metrics import Catalogue, Metric

_WIDTH = 72


def print_explanation(name: str | None, config: Path | None) -> None:
    """Print one metric's entry or, with no name, the list of metrics."""
    metrics = load_config(config).config.catalogue if config else Catalogue()
    if name is None:
        terminal.table([(m.id, m.name, ", ".join(m.synonyms)) for m in metrics.values()], indent="")
        return
    found = metrics.resolve(name)
    if found is None:
        raise InputError(
            f"There is no metric {name!r}. {suggest(name, metrics)} "
            "`evalpipe explain` lists them all; --config adds a config's own."
        )
    metric = metrics[found]
    terminal.say((metric.name, "bold"), f" ({metric.id})")
    terminal.table(
        [
            ((label if number == 0 else "", "dim"), line)
            for label, text in _entries(metric).items()
            for number, line in enumerate(textwrap.wrap(text, _WIDTH))
        ]
    )


def _entries(metric: Metric) -> dict[str, str]:
    low, high = (f"{end:g}".replace("inf", "∞") for end in metric.range)
    best = f"; {metric.better} is better" if metric.better else ""
    if metric.ideal is not None:
        best = f"; best at {metric.ideal:g}"
    return {
        "Also called": ", ".join(metric.synonyms),
        "Formula": metric.formula.text if metric.formula else metric.in_words,
        "Range": f"{low} to {high}{best}",
        "Use it": metric.use,
        "It misleads": metric.misleads,
        "Example": metric.example,
    }
