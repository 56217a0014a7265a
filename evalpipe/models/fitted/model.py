"""A model from a file, or an object, that is called and never trained."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from evalpipe import numbers
from evalpipe.config.schema import Config
from evalpipe.data.splits import Index
from evalpipe.data.tables import Dataset, Shuffled
from evalpipe.errors import InputError
from evalpipe.metrics.arrays import Floats
from evalpipe.models.anatomy.cutoff import OwnLine, own_line
from evalpipe.models.anatomy.inputs import own_width
from evalpipe.models.anatomy.outline import describe, steps_of
from evalpipe.models.anatomy.parts import is_fitted, packages_in
from evalpipe.models.fitted.boosters import as_classifier
from evalpipe.models.fitted.columns import ModelColumns, read_columns
from evalpipe.models.fitted.containers import Offer, authors_frame, offers
from evalpipe.models.fitted.files import Opened, open_model
from evalpipe.models.fitted.matching import match_classes, match_tags
from evalpipe.models.library import guarded, once
from evalpipe.models.outputs import (
    ROWS_AT_ONCE,
    as_columns,
    kind_of,
    looks_like_labels,
    output_of,
    tags_of,
)
from evalpipe.models.shuffling import mixed, plan_shuffles, related_groups
from evalpipe.models.steps.features import listed
from evalpipe.models.steps.frames import take
from evalpipe.models.trust import Trust
from evalpipe.results.document import Candidate
from evalpipe.results.keys import CandidateId

_CURE = "It needs the columns as they were in training, or a pipeline that prepares them."


@dataclass(frozen=True)
class Called:
    candidate: Candidate
    columns: list[pl.Series]
    libraries: set[str]
    shuffled: Shuffled | None


class FittedModel:
    def __init__(
        self, config: Config, name: str, dataset: Dataset, trust: Trust, given: Mapping[str, object]
    ) -> None:
        self._config, self._name, self._dataset = config, name, dataset
        file = config.models[name].file
        self._at = ("models", name, *["file"] * bool(file))
        self._file = config.path(file).name if file else None
        opened = open_model(config.path(file), trust, self._at) if file else Opened(given[name], [])
        self._cure = opened.mismatch or _CURE
        with self._guard("Opening"):
            self._estimator = as_classifier(opened.model, self._at)
            can_classify = is_fitted(self._estimator) and hasattr(self._estimator, "predict")
        if not can_classify:
            subject = f"{self._file} holds" if file else "This is"
            cure = (
                "Save the classifier itself, after fitting it."
                if file
                else ("Fit it first or, to have it trained here, pass it in `estimators`.")
            )
            raise InputError(
                f"{subject} a {type(opened.model).__name__}, which is not a fitted classifier (it "
                f"has no classes_ and predict). {cure}",
                self._at,
            )
        self._notes = [
            "It was fitted elsewhere. If on any of these rows, its figures are too good."
        ]
        self._labels = list(self._estimator.classes_)
        match = match_classes if dataset.task.exclusive else match_tags
        self._places = match(config, name, self._labels, dataset.summary.classes, self._notes)
        self._notes += opened.notes

    def call(self, rows: pl.Series, weight: Floats | None = None) -> Called:
        """Its output for these values of ROW."""
        estimator, task = self._estimator, self._dataset.task
        with self._guard("Reading the inputs of"):
            kind = kind_of(estimator)
            columns = read_columns(estimator, self._dataset, rows, self._at)
            description, steps = describe(estimator), steps_of(estimator)
        table = columns.table()
        notes = [*self._notes, *columns.notes(table)]
        if not columns.is_named and not columns.is_prose:
            order = listed(table.columns)
            notes.append(f"It knows no feature names, so it got them in this order: {order}.")
        given, values, warned = self._first_accepted(self._offers(columns, table))
        with self._guard("Predicting with"):
            line = self._line(given, values)
        if line.cutoff is not None and self._config.thresholds and kind == "probability":
            own = numbers.cutoff(line.cutoff)
            notes.append(f"Its own cutoff is {own}; the config's thresholds take its place.")
        elif not self._config.thresholds:
            notes += line.notes
        outputs = as_columns(values, kind, task, CandidateId(self._name, "none"))
        candidate = Candidate(
            model=self._name,
            resampling="none",
            kind="file" if self._file else "fitted",
            description=description + f" from {self._file}" * bool(self._file),
            steps=steps,
            features=list(dict.fromkeys(columns.data_names)),
            unknown_levels=list(columns.unknown_levels(table)),
            output=kind,
            own_cutoffs=[] if line.cutoff is None else [line.cutoff],
            looks_like_labels=looks_like_labels(kind, outputs),
            notes=[*notes, *once(warned)],
        )
        shuffled = None
        if "importance" in self._dataset.diagnoses:
            with self._guard("Predicting on shuffled features with"):
                shuffled = self._shuffled(columns, table, given, rows, weight)
        return Called(candidate, outputs, packages_in(estimator), shuffled)

    def _shuffled(
        self,
        columns: ModelColumns,
        table: pl.DataFrame,
        given: Any,
        rows: pl.Series,
        weight: Floats | None,
    ) -> Shuffled:
        task, kind = self._dataset.task, kind_of(self._estimator)
        places = dict(zip(columns.data_names, columns.raw, strict=True))
        own = pl.DataFrame(table.to_series(at).alias(name) for name, at in places.items())
        groups, once_each = related_groups(own), rows.arg_unique().to_numpy()
        (plan,) = plan_shuffles(groups, [once_each], weight, len(task.classes), self._config.seed)
        inputs = (
            mixed(given, [places[x] for x in each], plan.rows, plan.donors) for each in groups
        )
        who = CandidateId(self._name, "none")
        outputs = [as_columns(self._output(each), kind, task, who) for each in inputs]
        return Shuffled(groups, rows[plan.rows], outputs)

    def _guard(self, doing: str) -> Any:
        return guarded(f"{doing} {self._file or 'the model'}", self._cure, self._at)

    def _offers(self, columns: ModelColumns, table: pl.DataFrame) -> Iterator[Offer]:
        knows_width = own_width(self._estimator) is not None
        if columns.is_named or not (knows_width or columns.record.is_whole):
            # pandas may not find a column where polars does, as when it is the index.
            with suppress(KeyError, ValueError):
                if (frame := authors_frame(columns)) is not None:
                    yield lambda: frame
        yield from offers(columns, table, knows_width)

    def _first_accepted(self, offered: Iterator[Offer]) -> tuple[Any, Floats, list[str]]:
        """The input that it takes, its output and its warnings."""
        refusals = []
        for offer in offered:
            try:
                with self._guard("Predicting with") as warned:
                    given = offer()
                    values = self._output(given)
                return given, values, warned
            except InputError as error:
                refusals.append(error)
        raise refusals[0]

    def _output(self, given: Any) -> Floats:
        estimator, classes = self._estimator, len(self._dataset.summary.classes)
        batches = (
            take(given, slice(at, at + ROWS_AT_ONCE)) for at in range(0, len(given), ROWS_AT_ONCE)
        )
        kind = kind_of(estimator)
        if not self._dataset.task.exclusive:
            return np.concatenate([tags_of(estimator, x, kind, self._places) for x in batches])
        return np.concatenate(
            [output_of(estimator, x, kind, self._places, classes) for x in batches]
        )

    def _line(self, given: Any, values: Floats) -> OwnLine:
        task, kind = self._dataset.task, kind_of(self._estimator)
        if not task.takes_cutoffs or kind == "label" or len(self._labels) != 2:
            return OwnLine(None)
        positive = self._labels[self._places.index(task.scored[0])]

        def flags(places: Index) -> Any:
            said = np.ravel(self._estimator.predict(take(given, places)))
            # CatBoost gives True back as text.
            return (said == positive) | (said.astype(str) == str(positive))

        return own_line(self._estimator, kind, positive, values[:, task.scored[0]], flags)
