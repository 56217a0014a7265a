"""The tables that a config names."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from evalpipe.config.dataset import BUILTIN_TARGET, DatasetConfig
from evalpipe.data.parsing.spelling import Spelling
from evalpipe.data.readers.files import open_files
from evalpipe.data.readers.formats.database import run_query
from evalpipe.data.readers.pieces import LAYOUT, SourceTable, frame_pieces
from evalpipe.data.row_set import RowSet
from evalpipe.errors import InputError, Problem, default_key


@dataclass(frozen=True)
class Sources:
    """The main table, and any that is joined to it, holds its test rows or is a model's own."""

    main: SourceTable
    joined: SourceTable | None
    test: SourceTable | None  # the `file` split's
    of_models: Mapping[str, SourceTable] = field(default_factory=dict)

    @property
    def tables(self) -> list[SourceTable]:
        """Those that there are."""
        return [*filter(None, [self.main, self.joined, self.test]), *self.of_models.values()]

    def unused_keys(self, rows: RowSet) -> list[str]:
        """The `read` keys that are set, and that the files' formats have no use for."""
        dataset, own = rows.keys, self.main.layout | (self.test or self.main).layout
        given = {"dataset.read": (dataset.read, own)}
        if dataset.join and self.joined:
            given["dataset.join.read"] = dataset.join.read, self.joined.layout
        for name, table in self.of_models.items():
            given[f"models.{name}.read"] = rows.config.models[name].read, table.layout
        return [
            f"{at}.{key}"
            for at, (read, used) in given.items()
            for key in read.model_dump(exclude_defaults=True)
            if key in LAYOUT - used
        ]


def open_sources(rows: RowSet, frame: pl.DataFrame | None, expected: Collection[str]) -> Sources:
    """Opens each table without reading all its rows, where its format allows that."""
    dataset, folder = rows.keys, rows.config.path("")
    joined = test = None
    tagged = rows.tagged
    main = _open_main(dataset, folder, frame, expected, tagged)
    if dataset.join:
        with default_key(("dataset", "join", "path")):
            joined = open_files(dataset.join.path, folder, dataset.join.read, expected, tagged)
    if rows.split_method == "file":
        with default_key(("split", "path")):
            test = open_files(rows.config.split.path or "", folder, dataset.read, expected, tagged)
    return Sources(main, joined, test)


def _open_main(
    dataset: DatasetConfig,
    folder: Path,
    frame: pl.DataFrame | None,
    expected: Collection[str],
    tagged: Collection[str],
) -> SourceTable:
    spelling = Spelling.of(dataset.read, has_nulls=True)
    if frame is not None:
        return SourceTable("a data frame", frame_pieces(frame, "the data frame", spelling))
    if dataset.builtin:
        return _open_builtin(dataset.builtin, spelling)
    if dataset.query:
        with default_key(("dataset", "query")):
            rows, description = run_query(dataset.query, dataset.connection or "", folder)
        spelling = Spelling.of(dataset.read, has_nulls=True, stored=rows.columns)
        return SourceTable(description, frame_pieces(rows, "the query's result", spelling))
    if not dataset.path:
        cure = "Pass a frame as `data`, or give the dataset a builtin, path or query."
        raise InputError(
            [Problem("Give one of builtin, path and query.", ("dataset",), in_python=cure)]
        )
    with default_key(("dataset", "path")):
        return open_files(dataset.path, folder, dataset.read, expected, tagged)


def _open_builtin(name: str, spelling: Spelling) -> SourceTable:
    from sklearn import datasets

    bunch = getattr(datasets, f"load_{name}")()
    classes = [str(label) for label in bunch.target_names]
    features = pl.DataFrame(bunch.data, [str(name) for name in bunch.feature_names], orient="row")
    frame = features.with_columns(pl.Series(BUILTIN_TARGET, classes).gather(bunch.target))
    description = f"scikit-learn's {name} data"
    return SourceTable(description, frame_pieces(frame, description, spelling), class_order=classes)
