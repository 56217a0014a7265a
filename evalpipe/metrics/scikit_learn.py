"""scikit-learn's values of our metrics, for the cross-check. No code of ours computes them."""

import os
import sys
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from evalpipe.helper import HELPER
from evalpipe.metrics.arrays import Floats, Integers

Reference = dict[str, float]

# Where these are undefined, scikit-learn gives a stand-in number and no NaN.
NEVER_NAN = (
    *("mcc", "balanced_accuracy", "average_precision", "precision_weighted"),
    "average_precision_micro",
)
_AVERAGED = ("precision", "recall", "f1")
MOST_CLASSES_IN_PAIRS = 12  # scikit-learn sorts the rows twice for each pair


def start_helper() -> None:
    """For a run with no other use for scikit-learn, which takes most of a second to import."""
    if "sklearn" not in sys.modules:
        HELPER.start(_import)


def _import() -> None:
    """Import scikit-learn without pandas, which adds a third and which arrays do not need."""
    modules: dict[str, Any] = sys.modules
    modules.setdefault("pandas", None)  # importing a name that maps to None fails at once
    from joblib import cpu_count

    # Half of the cores are left to the command: OpenMP's threads spin while one waits for a core.
    os.environ.setdefault("OMP_NUM_THREADS", str(max(cpu_count() // 2, 1)))
    import sklearn.metrics  # noqa: F401

    if modules["pandas"] is None:
        del modules["pandas"]


def quietly(reference: Callable[["CheckedRows"], Reference], rows: "CheckedRows") -> Reference:
    """The reference values, without scikit-learn's warnings about undefined ones."""
    with warnings.catch_warnings(action="ignore"):
        return reference(rows)


@dataclass(frozen=True)
class CheckedRows:
    """The rows that scikit-learn is given for the cross-check."""

    label: Integers  # with several tags to a row, this and the decisions are by [row, tag]
    weight: Floats
    weighted: bool
    fold: Any
    scores: Floats | None = None  # [row, scored class]; a higher score means the class
    are_probabilities: bool = False
    predicted: Integers | None = None  # for a model that gives labels
    flagged: Any = None  # at a cutoff: whether, or in what share, each row is flagged
    answered: Any = None  # whether each row is, where a model may abstain

    def answers(self, classes: int) -> tuple[Integers, Integers, Floats]:
        """Labels, answers and weights, with one more class for all that is none.

        A row with a tie for the top becomes a row for each of those classes.
        """
        rows, answer, share = np.arange(len(self.label)), self.predicted, 1.0
        if answer is None:
            assert self.scores is not None
            on_top = self.scores >= self.scores.max(axis=1)[:, None]
            rows, answer = np.where(on_top)
            share = 1 / on_top.sum(axis=1)[rows]
        answer = np.minimum(answer, classes).astype(int)
        if self.answered is not None:
            answer[~self.answered[rows]] = classes
        return self.label[rows], answer, self.weight[rows] * share


def of_probabilities(label: Integers, score: Floats, weight: Floats, classes: int) -> Reference:
    """The Brier score and the log loss."""
    from sklearn.metrics import log_loss, mean_squared_error

    # Before scikit-learn 1.7, brier_score_loss takes only two classes.
    truth = label if score.ndim == 1 else label[:, None] == np.arange(classes)
    squares = mean_squared_error(truth, score, sample_weight=weight, multioutput="raw_values")
    return {
        "brier": squares.sum(),
        "log_loss": log_loss(label, score, sample_weight=weight, labels=range(classes)),
    }


def _of_labels(actual: Integers, predicted: Integers, weight: Floats) -> Reference:
    from sklearn import metrics

    scorers = {
        "accuracy": metrics.accuracy_score,
        "error_rate": metrics.zero_one_loss,
        "balanced_accuracy": metrics.balanced_accuracy_score,
        "kappa": metrics.cohen_kappa_score,
        "mcc": metrics.matthews_corrcoef,
    }
    return {id: scorer(actual, predicted, sample_weight=weight) for id, scorer in scorers.items()}


def of_flags(label: Integers, flagged: Any, weight: Floats) -> Reference:
    """The counts and the metrics of two classes at a cutoff."""
    from sklearn.metrics import confusion_matrix

    # A row that is flagged in part, in a tie for the last places, becomes two rows.
    parts = np.r_[weight * flagged, weight * (1 - flagged)]
    actual, predicted = np.tile(label, 2)[parts > 0], np.repeat([1, 0], len(label))[parts > 0]
    weight = parts[parts > 0]
    counts = confusion_matrix(actual, predicted, labels=[0, 1], sample_weight=weight).ravel()
    # The rest depend on the rows only through its own four counts, which it reads far sooner.
    cells = np.flatnonzero(counts)
    found = of_two_answers(cells // 2, cells % 2, counts[cells], 1)
    found |= {"fpr": 1 - found["specificity"], "fnr": 1 - found["recall"]}
    return found | dict(zip(("tn", "fp", "fn", "tp"), counts, strict=True))


def of_two_answers(label: Integers, answer: Integers, weight: Floats, positive: int) -> Reference:
    """The metrics of two classes. Some answers may be neither."""
    from sklearn.metrics import precision_recall_fscore_support

    known = {"labels": [1 - positive, positive], "sample_weight": weight, "zero_division": np.nan}
    (npv, precision), (specificity, recall), (_, f1), _ = precision_recall_fscore_support(
        label, answer, **known
    )
    shares = {"precision": precision, "recall": recall, "specificity": specificity, "npv": npv}
    return _of_labels(label, answer, weight) | shares | {"f1": f1}


def of_grades(label: Integers, answer: Integers, weight: Floats, classes: int) -> Reference:
    """The metrics of ordered classes; none if some answer is no grade."""
    from sklearn.metrics import cohen_kappa_score, mean_absolute_error

    if (answer >= classes).any():
        return {}
    known = {"labels": range(classes), "sample_weight": weight}
    return {
        **{
            f"kappa_{how}": cohen_kappa_score(label, answer, weights=how, **known)
            for how in ("linear", "quadratic")
        },
        "mean_distance": mean_absolute_error(label, answer, sample_weight=weight),
    }


def of_top_k(label: Integers, scores: Floats, weight: Floats, ks: Sequence[int]) -> Reference:
    """scikit-learn settles a tie by the classes' order, so with any there is nothing to check."""
    from sklearn.metrics import top_k_accuracy_score

    own = np.take_along_axis(scores, label[:, None], axis=1)
    ahead, level = (scores > own).sum(axis=1), (scores >= own).sum(axis=1)
    known = {"labels": range(scores.shape[1]), "sample_weight": weight}
    return {
        f"top_{k}_accuracy": top_k_accuracy_score(label, scores, k=k, **known)
        for k in ks
        if not ((ahead < k) & (k < level)).any()
    }


def of_tags(rows: CheckedRows) -> Reference:
    """The metrics of several tags to a row."""
    from sklearn import metrics

    label, given, weight, found = rows.label, rows.flagged, rows.weight, Reference()
    if given is not None:
        found["hamming_loss"] = metrics.hamming_loss(label, given, sample_weight=weight)
        found["subset_accuracy"] = metrics.accuracy_score(label, given, sample_weight=weight)
        for how in ("micro", "macro", "weighted")[: 3 if label.any() else 1]:
            values = metrics.precision_recall_fscore_support(
                label,
                given,
                labels=None if how == "micro" else np.flatnonzero(label.any(axis=0)),
                average=how,
                sample_weight=weight,
                zero_division=np.nan,
            )
            found |= dict(zip((f"{id}_{how}" for id in _AVERAGED), values, strict=False))
    if rows.scores is not None:
        found |= _of_each_class(label, rows.scores, weight, rows.fold)
        pairs = label.ravel().astype(int), rows.scores.ravel(), weight.repeat(label.shape[1])
        pooled = of_scores(*pairs, rows.fold.repeat(label.shape[1]))
        found |= {f"{id}_micro": pooled[id] for id in ("roc_auc", "average_precision")}
        found |= of_probabilities(*pairs, 2) if rows.are_probabilities else {}
    return found


def of_top_class(label: Integers, predicted: Integers, weight: Floats) -> Reference:
    """The metrics of one answer among three or more classes."""
    from sklearn.metrics import precision_recall_fscore_support

    figures = _of_labels(label, predicted.astype(int), weight)
    known = {"labels": np.unique(label), "sample_weight": weight, "zero_division": np.nan}
    for how in ("macro", "weighted"):
        values = precision_recall_fscore_support(label, predicted, average=how, **known)
        figures |= {f"{id}_{how}": values[i] for i, id in enumerate(_AVERAGED)}
    return figures


def _fold_mean(
    scorer: Callable[..., float], label: Integers, score: Floats, weight: Floats, fold: Any
) -> float:
    values = [
        scorer(label[rows], score[rows], sample_weight=weight[rows])
        for rows in (fold == each for each in np.unique(fold))
        if label[rows].any() and not label[rows].all()
    ]
    return float(np.nanmean(values))


def of_scores(label: Integers, score: Floats, weight: Floats, fold: Any) -> Reference:
    """The ranking metrics of one score. All but KS are means over the folds."""
    from sklearn.metrics import average_precision_score, roc_auc_score, roc_curve

    def ks(*arguments: Any, **options: Any) -> float:
        fpr, tpr, _ = roc_curve(*arguments, **options)
        return float(np.abs(tpr - fpr).max())

    scorers = {"roc_auc": roc_auc_score, "average_precision": average_precision_score}
    figures = {id: _fold_mean(scorer, label, score, weight, fold) for id, scorer in scorers.items()}
    figures["ks"] = _fold_mean(ks, label, score, weight, np.zeros_like(fold))
    return figures | {"gini": 2 * figures["roc_auc"] - 1}


def _of_each_class(is_class: Any, score: Floats, weight: Floats, fold: Any) -> Reference:
    from sklearn.metrics import average_precision_score, roc_auc_score

    figures, sizes = {}, weight @ is_class
    for id, scorer in (("roc_auc", roc_auc_score), ("average_precision", average_precision_score)):
        columns = zip(is_class.T, score.T, strict=True)
        values = np.array([_fold_mean(scorer, *column, weight, fold) for column in columns])
        figures[f"{id}_macro"] = np.nanmean(values)
        figures[f"{id}_weighted"] = np.nansum(values * sizes) / sizes[np.isfinite(values)].sum()
    return figures


def of_class_scores(rows: CheckedRows, score: Floats) -> Reference:
    """The averaged ranking metrics of a score for each class."""
    from sklearn.metrics import roc_auc_score

    label, weight, fold, classes = rows.label, rows.weight, rows.fold, score.shape[1]
    figures = _of_each_class(label[:, None] == np.arange(classes), score, weight, fold)
    complete = all(len(np.unique(label[fold == each])) == classes for each in np.unique(fold))
    normalised = np.allclose(score.sum(axis=1), 1)
    if complete and normalised and not rows.weighted and classes <= MOST_CLASSES_IN_PAIRS:
        pairs = partial(roc_auc_score, multi_class="ovo")
        figures["roc_auc_ovo"] = _fold_mean(
            lambda y, s, **_: pairs(y, s), label, score, weight, fold
        )
    return figures
