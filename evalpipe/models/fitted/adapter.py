"""The one adapter for callables, ONNX and MLflow: rows go in batches, and answers come out."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from rich.console import Console
from rich.progress import track

from evalpipe.config.schema import Config
from evalpipe.data.tables import Dataset
from evalpipe.errors import InputError, KeyPath, some_of
from evalpipe.metrics.arrays import Floats
from evalpipe.models.anatomy.inputs import UNKNOWN
from evalpipe.models.context import ModelContext
from evalpipe.models.fitted.answer_cache import AnswerCache, row_keys
from evalpipe.models.fitted.columns import (
    ModelInput,
    check_feature_count,
    read_columns,
    with_blanks_as_text,
)
from evalpipe.models.fitted.functions import Function
from evalpipe.models.fitted.matching import match_features
from evalpipe.models.fitted.model import FITTED_ELSEWHERE, FittedOutput, with_shuffles
from evalpipe.models.fitted.returned import AnswerReader, as_answers
from evalpipe.models.library import distinct_notes, guarded


@dataclass
class Adapter:
    """A callable, and what a run has had from it so far."""

    function: Function
    at: KeyPath
    known: AnswerCache
    notes: list[str] = field(default_factory=list)
    gives_labels: bool | None = None  # settled by the first rows, since 1.0 may be either


class CallableModel:
    """One of the config's callables, with the rows that it is to be asked about."""

    def __init__(
        self, config: Config, name: str, dataset: Dataset, adapter: Adapter, context: ModelContext
    ) -> None:
        self._config, self._name, self._dataset = config, name, dataset
        self._model, self._adapter = config.models[name], adapter
        self._cache, self._on_progress = context.cache, context.workers.on_progress

    def call(self, rows: pl.Series, weight: Floats | None = None) -> FittedOutput:
        """Its output for these values of ROW."""
        adapter, given = self._adapter, self._input(rows)
        # Cross-validation repeats a row, which is asked about once.
        _, first, places = np.unique(rows.to_numpy(), return_index=True, return_inverse=True)
        own = self._answers(given.frame.iloc[first], shuffled=False)
        reader = AnswerReader(
            self._config, self._name, self._dataset, adapter.at, adapter.gives_labels
        )
        candidate, columns = reader.read(own)
        adapter.gives_labels = candidate.output == "label"
        candidate = candidate.model_copy(
            update={
                "kind": "file" if self._model.file else "function",
                "description": adapter.function.description,
                "features": list(dict.fromkeys(given.sources.values())),
                "reused_answers": bool(adapter.known.notes()),
                "notes": [
                    *([FITTED_ELSEWHERE] if self._model.file else []),
                    *given.notes,
                    *candidate.notes,
                    *distinct_notes(adapter.notes),
                    *adapter.known.notes(),
                ],
            }
        )

        def output(frame: Any) -> list[pl.Series]:
            # Beside the real rows' answers, so that both are read in the same way.
            both = [*own, *self._answers(frame, shuffled=True)]
            outputs = reader.read(both, is_shuffled=True)[1]
            return [each[len(own) :] for each in outputs[: len(columns) - candidate.has_confidence]]

        shuffled = None
        if "importance" in self._dataset.diagnoses:
            shuffled = with_shuffles(self._config, self._dataset, given, rows, weight, output)
        outputs = [column.gather(places) for column in columns]
        return FittedOutput(candidate, outputs, set(adapter.function.libraries), shuffled)

    def _input(self, rows: pl.Series) -> ModelInput:
        function, written, at = self._adapter.function, self._dataset.written, self._adapter.at
        assert written
        # Converters to ONNX write an underscore for each character that a name may not hold.
        columns = {re.sub(r"\W", "_", x): x for x in written.names} | {x: x for x in written.names}
        names, notes = list(function.names), []
        if self._model.input:
            names = sources = match_features([self._model.input], written, (*at[:2], "input"))
        elif names[1:] or (names and (names[0] in columns or len(written.features) > 1)):
            sources = match_features([columns.get(name, name) for name in names], written, at)
        else:
            sources = written.features
            names = names or sources
            if function.types:
                notes.append(f"It got the features in this order: {some_of(sources, 8)}.")
        types = function.types or [UNKNOWN] * len(names)
        check_feature_count(len(types), len(names), at)
        by_name = dict(zip(names, sources, strict=True))
        given = read_columns(self._dataset, rows, by_name, dict(zip(names, types, strict=True)))
        values = given.frame.iloc[:, 0]
        if self._model.input and values.hasnans and pd.api.types.is_string_dtype(values.dropna()):
            given = replace(given, frame=with_blanks_as_text(values, sources[0], notes).to_frame())
        return replace(given, notes=[*notes, *given.notes])

    def _answers(self, frame: Any, *, shuffled: bool) -> list[Any]:
        """An answer for each row. Only those that are not yet known are asked for."""
        adapter, size = self._adapter, self._model.batch_size or self._adapter.function.batch_size
        keys = row_keys(frame, bool(self._model.input), tells_copies_apart=not shuffled)
        with adapter.known.keeping(self._cache) as known:
            pending = list({key: at for at, key in enumerate(keys) if key not in known}.values())
            batches = [pending[start : start + size] for start in range(0, len(pending), size)]
            for number, batch in enumerate(self._with_progress(batches), start=1):
                rows = f"rows {batch[0] + 1:,} to {batch[-1] + 1:,}"
                which = f"Batch {number:,} of {len(batches):,} ({'shuffled' if shuffled else rows})"
                try:
                    answers = self._ask(frame.iloc[batch].reset_index(drop=True), which)
                except InputError as error:
                    done = [] if shuffled else [known[key] for key in keys[: batch[0]]]
                    failed = InputError([replace(error.problems[0], answers=done)])
                    raise failed from error.__cause__
                adapter.known.add([keys[at] for at in batch], answers, self._cache)
            return [known[key] for key in keys]

    def _ask(self, frame: Any, which: str) -> list[Any]:
        adapter, as_list = self._adapter, bool(self._model.input)
        cure = f"It was given {'a list' if as_list else 'a pandas frame'}."
        if not (as_list or self._model.file):
            cure += " If it takes a list, such as of texts, name that column under `input`."
        if self._cache and self._model.function and adapter.known.answers:
            cure += " The answers so far are cached, so the next run goes on from here."
        doing = f"{which} of {adapter.function.description}"
        with guarded(doing, cure, adapter.at) as warned:
            returned = adapter.function.call(frame.iloc[:, 0].tolist() if as_list else frame)
            answers = as_answers(returned, len(frame))
        adapter.notes += warned
        return answers

    def _with_progress(self, batches: Sequence[list[int]]) -> Iterator[list[int]]:
        label = f"Calling {self._name}"
        if self._on_progress:
            for done, batch in enumerate(batches):
                self._on_progress(f"{label}, batch", done + 1, len(batches))
                yield batch
        else:
            console = Console(stderr=True)
            is_watched = len(batches) > 1 and (console.is_terminal or console.is_jupyter)
            yield from track(
                batches, label, console=console, transient=True, disable=not is_watched
            )
