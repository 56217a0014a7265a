"""A model from a file, or an object, that is called and never trained."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import polars as pl

from evalpipe.config.checks import CALLING_KEYS
from evalpipe.config.schema import Config
from evalpipe.data.tables import Dataset, Shuffled
from evalpipe.errors import InputError
from evalpipe.metrics.arrays import Floats
from evalpipe.models.anatomy.outline import describe, steps_of
from evalpipe.models.anatomy.parts import is_fitted, packages_in
from evalpipe.models.fitted.boosters import as_classifier, notes_on, tag_count
from evalpipe.models.fitted.columns import ModelInput, read_input
from evalpipe.models.fitted.files import OpenedModel
from evalpipe.models.fitted.matching import match_classes
from evalpipe.models.library import distinct_notes, guarded
from evalpipe.models.outputs import Predictor, as_columns, kind_of, looks_like_labels
from evalpipe.models.shuffling import plan_shuffles, related_groups, with_donor_values
from evalpipe.results.document import Candidate
from evalpipe.results.keys import CandidateId

FITTED_ELSEWHERE = "It was fitted elsewhere. If on any of these rows, its figures are too good."
_CURE = "It needs the columns as they were in training, or a pipeline that prepares them."
_CURES_BY_FORM = {
    "frame": f"{_CURE} If its own code needs parsed dates, use Parquet or pass evalpipe.run the "
    "very frame that it takes. If it takes one column of text, list only that in dataset.features.",
    "array": _CURE,
    "series": "It was given one column of text. If it takes a frame, set feature_names_in_ on its "
    "first step to the names of the columns.",
}


@dataclass(frozen=True)
class FittedOutput:
    """What a fitted model gave for some rows."""

    candidate: Candidate
    columns: list[pl.Series]
    libraries: set[str]
    shuffled: Shuffled | None


class FittedModel:
    """One of the config's fitted models, opened and matched to the data's classes."""

    def __init__(self, config: Config, name: str, dataset: Dataset, opened: OpenedModel) -> None:
        self._config, self._dataset, self._who = config, dataset, CandidateId(name, "none")
        file = config.models[name].file
        self._at = ("models", name, "file") if file else ("models", name)
        self._file = opened.name
        self._mismatch = opened.mismatch
        with self._guard("Opening"):
            self._estimator = as_classifier(opened.model, self._at)
            can_classify = is_fitted(self._estimator) and hasattr(self._estimator, "predict")
        if not can_classify:
            subject = f"{self._file} holds" if file else "This is"
            cure = (
                "Save the classifier itself, after fitting it."
                if file
                else "Fit it first or, to have it trained here, pass it in `estimators`."
            )
            raise InputError(
                f"{subject} a {type(opened.model).__name__}, which is not a fitted classifier (it "
                f"has no classes_ and predict). {cure}",
                self._at,
            )
        _refuse_calling_keys(config, name)
        self._notes = [FITTED_ELSEWHERE, *notes_on(self._estimator)]
        self._labels = list(self._estimator.classes_)
        if (tags := tag_count(self._estimator)) > 1:
            if not dataset.task.learnt_apart():
                cure = "Name the tags in dataset.target, or set dataset.tags."
                raise InputError(f"It predicts {tags:,} tags, and not one class. {cure}", self._at)
            self._labels = list(range(tags))
        labels = dataset.task.output_labels(config, name, self._labels, self._notes)
        self._places = match_classes(config, name, labels, dataset.summary.classes, self._notes)
        self._notes += opened.notes

    def call(self, rows: pl.Series, weight: Floats | None = None) -> FittedOutput:
        """Its output for these values of ROW."""
        estimator, task = self._estimator, self._dataset.task
        with self._guard("Reading the inputs of"):
            kind = kind_of(estimator)
            given = read_input(estimator, self._dataset, rows, self._at)
            description, steps = describe(estimator), steps_of(estimator)
        predictor = Predictor(estimator, task, self._labels, self._places, given.passed)
        with self._guard("Predicting with", _CURES_BY_FORM[given.form]) as warned:
            values = predictor.output(given.frame, kind)
            own = predictor.cutoff(given.frame, values, kind)
        # A margin's own cutoff is 0, unless it declares another.
        is_margin = kind == "score" and task.cutoff_class(kind) is not None
        cutoff = 0.0 if own.cutoff is None and is_margin else own.cutoff
        outputs = as_columns(values, kind, task, self._who)
        candidate = Candidate(
            model=self._who.model,
            resampling="none",
            kind="file" if self._file else "fitted",
            description=f"{description} from {self._file}" if self._file else description,
            steps=steps,
            features=list(dict.fromkeys(given.sources.values())),
            encoded_features=given.encoded,
            unknown_levels=given.unknown_levels,
            output=kind,
            own_cutoffs=[] if cutoff is None else [cutoff],
            looks_like_labels=looks_like_labels(kind, outputs),
            notes=[
                *self._notes,
                *given.notes,
                *own.notes(self._config, self._at),
                *distinct_notes(warned),
            ],
        )
        shuffled = None
        if "importance" in self._dataset.diagnoses:
            with self._guard("Predicting on shuffled features with"):
                shuffled = with_shuffles(
                    self._config,
                    self._dataset,
                    given,
                    rows,
                    weight,
                    lambda frame: as_columns(predictor.output(frame, kind), kind, task, self._who),
                )
        return FittedOutput(candidate, outputs, packages_in(estimator), shuffled)

    def _guard(self, doing: str, cure: str = _CURE) -> Any:
        return guarded(f"{doing} {self._file or 'the model'}", self._mismatch or cure, self._at)


def with_shuffles(
    config: Config,
    dataset: Dataset,
    given: ModelInput,
    rows: pl.Series,
    weight: Floats | None,
    output: Callable[[Any], list[pl.Series]],
) -> Shuffled:
    """A model's `output` on its input with each group of related features shuffled in turn."""
    frame, names = given.frame, {source: name for name, source in given.sources.items()}
    table = pl.DataFrame({source: _in_polars(frame[name]) for source, name in names.items()})
    groups, once_each = related_groups(table), rows.arg_unique().to_numpy()
    (plan,) = plan_shuffles(groups, [once_each], weight, len(dataset.task.classes), config.seed)
    places = [[list(frame.columns).index(names[source]) for source in group] for group in groups]
    outputs = [output(with_donor_values(frame, each, plan.rows, plan.donors)) for each in places]
    return Shuffled(groups, rows[plan.rows], outputs)


def _refuse_calling_keys(config: Config, name: str) -> None:
    """Refuse the keys that only a callable heeds, since a classifier records these itself."""
    model = config.models[name]
    for key in CALLING_KEYS:
        if getattr(model, key) != type(model).model_fields[key].default:
            message = "This is for a callable, or a model that is called like one. Remove it."
            raise InputError(message, ("models", name, key))
    if isinstance(model.classes, list):
        message = "Map the model's labels to the data's, as in {0: no, 1: yes}."
        raise InputError(message, ("models", name, "classes"))


def _in_polars(column: Any) -> pl.Series:
    """The column in polars, where a pandas column of objects becomes text."""
    is_text = not isinstance(column, pl.Series) and column.dtype.kind == "O"
    return pl.Series(column.astype("string") if is_text else column)
