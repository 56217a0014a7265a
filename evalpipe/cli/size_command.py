"""`evalpipe size`: the rows that a config's gates need."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from evalpipe import numbers
from evalpipe.cli import terminal
from evalpipe.cli.opening import guarding
from evalpipe.config.gates import Gate
from evalpipe.config.loading import load_config
from evalpipe.verdict.sizing.planning import GateSize, read_assumptions, size_gates


def print_sizes(
    path: Path, overrides: Sequence[str], assume: Sequence[str], budget: int | None, as_json: bool
) -> None:
    """Print each gate's rows and positives. No data is read."""
    loaded = load_config(path, overrides)
    assumptions = read_assumptions(assume, loaded.config)
    with guarding(path, loaded), terminal.progress(loaded.name, doing="Size the gates"):
        sizes = size_gates(loaded.config, assumptions, budget)
    if as_json:
        print(loaded.scrub(json.dumps([each.model_dump() for each in sizes], indent=1)))
        return
    terminal.say(("Rows that settle each gate four times in five, if the assumptions hold", "bold"))
    for size, gate in zip(sizes, loaded.config.gates, strict=True):
        scope = [size.name, gate.model and f"for {gate.model}", gate.slice and f"by {gate.slice}"]
        about = ", ".join(filter(None, scope))
        terminal.say("  ", (loaded.scrub(size.requirement + (about and f" ({about})")), "bold"))
        for line in filter(None, _lines(size, gate, budget)):
            terminal.say("    ", loaded.scrub(line))
    if len(needs := [each.rows for each in sizes if each.rows]) > 1:
        terminal.say(f"The most that a gate needs is {max(needs):,} rows.")


def _lines(size: GateSize, gate: Gate, budget: int | None) -> Iterator[str]:
    if size.rows:
        kind = "of the class" if gate.class_ else "positive"
        among = "" if size.positives is None else f", {size.positives:,} of them {kind},"
        yield f"{size.rows:,} rows{among} settle it as a {size.settles_as}."
    yield size.note
    if size.power is not None:
        if size.rows:
            chance = numbers.percent(min(size.power, 0.99))
            yield f"With {budget:,} rows, the chance of that is about {chance}."
        if size.bound_within_reach is not None:
            kind, bound = "margin" if gate.versus else "bound", size.bound_within_reach
            yield f"{budget:,} rows could pass a {kind} of {numbers.exact(bound)}."
    if size.assumed:
        yield f"Assumed: {', '.join(f'{name}={x:g}' for name, x in size.assumed.items())}."
