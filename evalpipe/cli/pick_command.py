"""`evalpipe pick`: write the rows to label, and say how to join their labels back."""

import json
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from evalpipe.cli import terminal
from evalpipe.cli.opening import opened
from evalpipe.config.dataset import Read
from evalpipe.config.schema import Config
from evalpipe.data.readers.remote import is_url
from evalpipe.errors import InputError
from evalpipe.numbers import counted
from evalpipe.options import Options
from evalpipe.picking.pool import load_pool, make_sheet, sheet_columns
from evalpipe.picking.sheet import FORMATS, read_sheet, with_earlier_work, write_sheet
from evalpipe.picking.strata import Strata
from evalpipe.workers import open_workers


def pick_rows(
    path: Path, budget: int, out: Path, overrides: Sequence[str], options: Options
) -> None:
    """Pick about `budget` rows of the config's data. An earlier sheet's labels are carried over."""
    if out.suffix.lower() not in FORMATS:
        raise InputError(f"The name after --out must end in one of {', '.join(FORMATS)}.")
    with (
        opened(path, overrides, options) as loaded,
        terminal.progress(loaded.name, doing="Pick the rows") as shown,
    ):
        config = loaded.config
        id, inclusion, labels = sheet_columns(config)
        is_sheet, earlier = _earlier_sheet(config, out, [id, inclusion, *labels])
        options = replace(options, as_of=options.as_of or config.as_of)
        with open_workers(options.jobs, options.scheduler, shown.step) as workers:
            pool = load_pool(config, options, workers, joins=not is_sheet)
            sheet = make_sheet(config, pool, Strata(config, pool, workers, budget).pick(budget))
        if sheet.is_empty():
            raise InputError("No group was picked, since they are so large. Raise the budget.")
        if earlier:
            sheet = with_earlier_work(sheet, earlier[1], labels, earlier[0].name)
        write_sheet(sheet, out)
    picked = f"Picked {sheet.height:,} of {counted(pool.dataset.size, 'row')}: {out}"
    terminal.say(picked)
    if dropped := pool.dataset.summary.dropped:
        why = f"{counted(dropped, 'row')} could not be picked: {pool.dataset.why_dropped}"
        terminal.complain("warning", why)
    if done := sheet.select(pl.any_horizontal(pl.col(labels).is_not_null()).sum()).item():
        terminal.say(f"It keeps {counted(done, 'label')}, so {sheet.height - done:,} are to do.")
    terminal.say(f"Fill in {', '.join(map(repr, labels))} for every row, and delete none.")
    _say_how_to_join(config, out, id, inclusion)


def _joined_file(config: Config) -> Path | None:
    join = config.dataset.join
    return config.path(join.path).resolve() if join and not is_url(join.path) else None


def _earlier_sheet(
    config: Config, out: Path, needed: Sequence[str]
) -> tuple[bool, tuple[Path, pl.DataFrame] | None]:
    """Whether the config's join is the sheet, and the last round's: in `out`, or else there."""
    keys, joined = config.dataset, _joined_file(config)
    read = keys.join.read if keys.join else Read()
    is_out = joined == out.resolve()
    if out.is_file() and out.stat().st_size:
        is_source = keys.path and config.path(keys.path).resolve() == out.resolve()
        own = None if is_source else read_sheet(out, read if is_out else Read(), needed)
        if own is None:
            raise InputError(f"{out} exists, and is not a sheet to label. Choose another --out.")
        return is_out or _is_sheet(config, joined, needed), (out, own)
    if joined and joined.is_file() and (own := read_sheet(joined, read, needed)) is not None:
        return True, (joined, own)
    return is_out or _is_sheet(config, joined, needed), None


def _is_sheet(config: Config, joined: Path | None, needed: Sequence[str]) -> bool:
    if not (joined and config.dataset.join and config.dataset.inclusion):
        return False
    return not joined.is_file() or read_sheet(joined, config.dataset.join.read, needed) is not None


def _say_how_to_join(config: Config, out: Path, id: str, inclusion: str) -> None:
    if _joined_file(config) == out.resolve() and config.dataset.inclusion:
        return
    path, key, column = map(json.dumps, (os.path.relpath(out, config.path("")), id, inclusion))
    terminal.say("To run the report on the whole pool, put these under `dataset`:")
    terminal.say(f"  join: {{path: {path}, key: {key}}}")
    terminal.say(f"  inclusion: {column}")
