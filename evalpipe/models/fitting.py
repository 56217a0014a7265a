"""The work of one model, resampling and fold. These functions run wherever the workers are."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from sklearn.base import clone

from evalpipe.config.models import Preprocess, Resampling
from evalpipe.data.splits import Fold, Index, SplitColumns, inner_folds
from evalpipe.errors import InputError, KeyPath
from evalpipe.metrics import Catalogue
from evalpipe.metrics.arrays import Floats
from evalpipe.models.anatomy.cutoff import OwnCutoff, may_have_own_rule
from evalpipe.models.anatomy.parts import booster_of, parts
from evalpipe.models.library import guarded
from evalpipe.models.outputs import Predictor, kind_of, take
from evalpipe.models.search import score
from evalpipe.models.shuffling import Shuffle, with_donor_values
from evalpipe.models.steps.features import Features
from evalpipe.models.steps.preprocessing import Preprocessor
from evalpipe.models.steps.resampling import Sample, class_weights, resample
from evalpipe.models.steps.text import Words, takes_sparse
from evalpipe.models.steps.weights import fit_weighted, takes_weights
from evalpipe.results.document import OutputKind
from evalpipe.tasks import Task
from evalpipe.workers import one_thread

INNER_FOLDS = 5
_FEWEST_OF_A_TAG = 2
TRAIN_SAMPLE_ROWS = 5000


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """All rows, as one model sees them. Labels are places in `task.classes`."""

    features: Features
    rows: SplitColumns
    weight: Floats | None
    task: Task
    labels: Any = None  # what to call each class, where a frozen part already has names for them
    is_tag: bool = False  # one of several to a row, so it may be too rare to learn

    def weight_of(self, rows: Index) -> Floats | None:
        """These rows' weights, if the data has any."""
        return None if self.weight is None else self.weight[rows]

    def weight_or_ones(self, rows: Index) -> Floats:
        """These rows' weights, which are 1 if the data has none."""
        return np.ones(len(rows)) if self.weight is None else self.weight[rows]


@dataclass(frozen=True, eq=False)
class Job:
    """One model with one resampling, to be fitted on one fold."""

    model: str
    estimator: Any  # unfitted
    preprocess: Preprocess | None
    calibrate: str | None
    resampling: Resampling
    resampling_at: KeyPath
    table: TrainingSet
    fold: Fold
    seed: int
    shuffle: Shuffle | None = None


@dataclass(frozen=True)
class Fit:
    """What is kept of a fit: its predictions, not the model."""

    kind: OutputKind
    test: Floats
    counts_before: list[float]
    counts_after: list[float]
    train_roc_auc: float | None
    notes: list[str]
    own: OwnCutoff = field(default_factory=OwnCutoff)
    choice: int = 0  # which of the search's combinations was fitted
    inner_rows: Index | None = None
    inner: Floats | None = None  # out-of-fold outputs of those training rows
    shuffled: Floats | None = None  # outputs by [group of features, row, class]


@dataclass(frozen=True)
class Trial:
    """One combination of a search, to be judged on a job's inner folds."""

    job: Job
    metric: str
    folds: int
    custom_metrics: dict[str, Any]


def fit_and_predict(job: Job) -> Fit:
    """Fits on the fold's training rows, calibrates if asked, and scores its test rows."""
    table, train = job.table, job.fold.train
    inner_rows = inner = None
    shuffle, shuffled, own = job.shuffle, [], OwnCutoff()
    before = np.bincount(table.rows.label[train], minlength=len(table.task.classes))
    if too_rare(job):
        return _constant(job, before.astype(float).tolist())
    with _guard(job) as notes:
        model = _Model(job, train)
        kind = _raw_kind(job)
        test = model.output(job.fold.test, kind)
        train_roc_auc = _train_roc_auc(job, model, kind)
        if may_have_own_rule(job.estimator) and not job.calibrate:
            own = model.cutoff(job.fold.test, test, kind)
        if shuffle:
            shuffled = [model.shuffled(shuffle, group, kind) for group in shuffle.groups]
        if job.calibrate:
            from evalpipe.models.steps.calibration import fit_calibrator

            inner_rows, raw = _out_of_fold(job)
            label, weight = table.rows.label[inner_rows], table.weight_of(inner_rows)
            calibrate = fit_calibrator(job.calibrate, raw, label, weight)
            kind, test, inner = "probability", calibrate(test), calibrate(raw)
            shuffled = list(map(calibrate, shuffled))
    return Fit(
        kind,
        test,
        counts_before=before.astype(float).tolist(),
        counts_after=model.counts.astype(float).tolist(),
        train_roc_auc=train_roc_auc,
        notes=notes,
        own=own,
        inner_rows=inner_rows,
        inner=inner,
        shuffled=np.array(shuffled) if shuffled else None,
    )


def too_rare(job: Job) -> bool:
    """Whether it is for a tag that too few training rows have, or lack, to be learnt."""
    label = job.table.rows.label[job.fold.train]
    return job.table.is_tag and np.bincount(label, minlength=2).min() < _FEWEST_OF_A_TAG


def _constant(job: Job, counts: list[float]) -> Fit:
    """The fit for a tag that is too rare to learn, which gives every row the tag's share."""
    kind: OutputKind = "probability" if job.calibrate else kind_of(job.estimator)
    share = counts[1] / sum(counts)
    row = {"probability": [1 - share, share], "score": [0.5 - share, share - 0.5]}
    said = row.get(kind, [share <= 0.5, share > 0.5])
    test, inner = (
        np.tile(np.array(said, float), (len(x), 1)) for x in (job.fold.test, job.fold.train)
    )
    note = "A tag of under two training rows was not learnt, and is never given."
    fit = Fit(kind, test, counts, counts, None, [note], inner_rows=job.fold.train, inner=inner)
    if job.shuffle:
        shape = len(job.shuffle.groups), len(job.shuffle.rows), 1
        return replace(fit, shuffled=np.tile(test[0], shape))
    return fit


def predict_out_of_fold(job: Job) -> tuple[Index, Floats]:
    """Training rows, each scored by a model that did not see it. No test row takes part."""
    with _guard(job):
        return _out_of_fold(job)


def run_trial(trial: Trial) -> list[float] | InputError:
    """The metric on each inner fold, or why this combination cannot be fitted."""
    job, table = trial.job, trial.job.table
    metric, kind = Catalogue(trial.custom_metrics)[trial.metric], kind_of(job.estimator)
    scores = []
    try:
        with _guard(job):
            for fold in _inner_folds(job, trial.folds):
                output = _Model(job, fold.train).output(fold.test, kind)
                label, weight = table.rows.label[fold.test], table.weight_or_ones(fold.test)
                scores.append(score(metric, table.task, output, label, weight))
    except InputError as error:
        return error
    return scores


class _Model:
    """Preprocessing, resampling and the estimator, all fitted on the same rows and no others."""

    def __init__(self, job: Job, train: Index) -> None:
        self._table = table = job.table
        features, values = table.features, take(table.features.values, train)
        self._preprocessor = None
        if job.preprocess:
            self._preprocessor = Preprocessor(job.preprocess, features, values)
            values = self._preprocessor.clean(values)
        self._words = None
        if features.texts is not None:
            self._words = Words(features.texts[train], takes_sparse(job.estimator), job.seed)
            values = np.c_[values, train]  # so that a row's text follows it through resampling
        unscaled = job.preprocess is not None and job.preprocess.scale == "none"
        with guarded(job.resampling.method, "Check its params.", job.resampling_at):
            sample = resample(
                job.resampling,
                Sample(values, table.rows.label[train], table.weight_of(train)),
                job.seed,
                classes=table.task.classes,
                discrete=self._preprocessor.discrete if self._preprocessor else [],
                standardise=unscaled and not features.plain,
                at=job.resampling_at,
            )
        self.counts: Any = np.bincount(sample.label, minlength=len(table.task.classes))
        self._estimator = clone(job.estimator)
        if job.resampling.method == "class_weight":
            sample = self._weigh_classes(job.resampling, sample)
        present = np.unique(sample.label)
        self._labels = np.arange(len(self.counts)) if table.labels is None else table.labels
        if table.labels is None and "xgboost" in map(booster_of, parts(self._estimator)):
            # It refuses labels with a gap, which a class that these rows lack would leave.
            self._labels = np.full(len(self.counts), -1)
            self._labels[present] = np.arange(len(present))
        values, places = sample.values, train
        if self._words:
            values, places = values[:, :-1], values[:, -1].astype(np.intp)
        rows, label = self._input(values, self._texts(places)), self._labels[sample.label]
        fit_weighted(self._estimator, rows, label, sample.weight)
        known = list(getattr(self._estimator, "classes_", self._labels[present]))
        codes = [self._labels.tolist().index(each) for each in known]
        self._predictor = partial(Predictor, self._estimator, table.task, known, codes)

    def output(self, rows: Index, kind: OutputKind) -> Floats:
        """Values by [row, class]."""
        return self._predictor(self._new_input).output(rows, kind)

    def cutoff(self, rows: Index, output: Floats, kind: OutputKind) -> OwnCutoff:
        """The cutoff that it declares, checked against its `predict` on these rows."""
        return self._predictor(self._new_input).cutoff(rows, output, kind)

    def shuffled(self, shuffle: Shuffle, group: list[str], kind: OutputKind) -> Floats:
        """Its output on the shuffle's rows, with this group of features taken from the donors."""
        features = self._table.features

        def prepare(at: Index) -> Any:
            def mix(table: Any, names: list[str]) -> Any:
                places = [place for place, name in enumerate(names) if name in group]
                return with_donor_values(table, places, shuffle.rows[at], shuffle.donors[at])

            values, texts = self._cleaned(mix(features.values, features.sources)), features.texts
            return self._input(values, None if texts is None else mix(texts, texts.columns))

        return self._predictor(prepare).output(np.arange(len(shuffle.rows)), kind)

    def _new_input(self, rows: Index) -> Any:
        return self._input(
            self._cleaned(take(self._table.features.values, rows)), self._texts(rows)
        )

    def _cleaned(self, values: Any) -> Any:
        return self._preprocessor.clean(values) if self._preprocessor else values

    def _texts(self, rows: Index) -> pl.DataFrame | None:
        texts = self._table.features.texts
        return None if texts is None else texts[rows]

    def _input(self, values: Any, texts: pl.DataFrame | None) -> Any:
        if self._table.features.is_prose:
            return values.iloc[:, 0]
        if self._preprocessor:
            values = self._preprocessor.expand(values)
        if self._words and texts is not None:
            return self._words.beside(values, texts)
        return values

    def _weigh_classes(self, resampling: Resampling, sample: Sample) -> Sample:
        sample = sample if takes_weights(self._estimator) else replace(sample, weight=None)
        weights = class_weights(resampling, sample)
        of_rows = np.array([weights.get(code, 0) for code in range(len(self.counts))])[sample.label]
        row_weight = np.ones(len(of_rows)) if sample.weight is None else sample.weight
        self.counts = np.bincount(
            sample.label, of_rows * row_weight / row_weight.mean(), len(self.counts)
        )
        if "class_weight" in self._estimator.get_params():
            self._estimator.set_params(class_weight=weights)
            return sample
        return replace(sample, weight=of_rows * row_weight)


@contextmanager
def _guard(job: Job) -> Iterator[list[str]]:
    cure = (
        "Check its params and preprocess against the estimator's manual, or try another estimator."
        if job.preprocess
        else "It was given the features as they are; `preprocess: {}` imputes and encodes them."
    )
    doing = f"Training {type(job.estimator).__name__}"
    with guarded(doing, cure, ("models", job.model)) as notes, one_thread():
        yield notes


def _raw_kind(job: Job) -> OutputKind:
    """The output to ask for. Calibration starts from any margin, as scikit-learn's does."""
    if job.calibrate and hasattr(job.estimator, "decision_function"):
        return "score"
    return kind_of(job.estimator)


def _inner_folds(job: Job, count: int) -> list[Fold]:
    train = job.fold.train
    folds = inner_folds(job.table.rows.take(train), count, job.seed)
    return [Fold(train[fold.train], train[fold.test]) for fold in folds]


def _out_of_fold(job: Job) -> tuple[Index, Floats]:
    folds = _inner_folds(job, INNER_FOLDS)
    outputs = [_Model(job, fold.train).output(fold.test, _raw_kind(job)) for fold in folds]
    return np.concatenate([fold.test for fold in folds]), np.concatenate(outputs)


def _train_roc_auc(job: Job, model: _Model, kind: OutputKind) -> float | None:
    if kind == "label":
        return None
    # Capping each class, not the whole, keeps a rare class in the sample and leaves ROC AUC as is.
    table, random = job.table, np.random.default_rng(job.seed)
    train, label = job.fold.train, table.rows.label[job.fold.train]
    each = max(TRAIN_SAMPLE_ROWS // len(table.task.classes), 1)
    of_class = [train[label == code] for code in np.unique(label)]
    rows = np.concatenate([random.permutation(members)[:each] for members in of_class])
    sampled = table.rows.label[rows]
    weight = (
        table.weight_or_ones(rows) * np.bincount(label)[sampled] / np.bincount(sampled)[sampled]
    )
    metric = Catalogue()[table.task.roles.ranking]
    return score(metric, table.task, model.output(rows, kind), sampled, weight)
