"""Getting row weights to the estimators that learn, however deep they are nested."""

import inspect
from typing import Any

from sklearn import config_context
from sklearn.base import is_classifier
from sklearn.pipeline import Pipeline

from evalpipe.metrics.arrays import Floats
from evalpipe.models.anatomy.parts import children, is_a, parts, receivers, trainable_parts

_KEYWORD = "sample_weight"


def takes_weights(estimator: Any) -> bool:
    """Whether row weights can reach every classifier in it."""
    return _keyword(estimator) is not None or _can_be_routed(estimator)


def fit_weighted(estimator: Any, rows: Any, label: Any, weight: Floats | None) -> None:
    """Fit the estimator, with the row weights if it can take them."""
    if weight is None or not takes_weights(estimator):
        estimator.fit(rows, label)
    elif keyword := _keyword(estimator):
        estimator.fit(rows, label, **{keyword: weight})
    else:
        with config_context(enable_metadata_routing=True):
            for part in trainable_parts(estimator):
                _request_weights(part)
            estimator.fit(rows, label, sample_weight=weight)


def _names_weights(part: Any, method: str = "fit") -> bool:
    return _KEYWORD in inspect.signature(getattr(part, method)).parameters


def _keyword(estimator: Any) -> str | None:
    """The keyword of `fit` that reaches every classifier in it with no routing."""
    if _resamples(estimator):
        return None
    if isinstance(estimator, Pipeline):
        step, last = estimator.steps[-1]
        return (keyword := _keyword(last)) and f"{step}__{keyword}"
    inner = {_keyword(each) for each in receivers(estimator)}
    if is_a(estimator, "VotingClassifier", "StackingClassifier"):
        inner.add(_keyword(getattr(estimator, "final_estimator", None) or receivers(estimator)[0]))
        return _KEYWORD if inner == {_KEYWORD} else None
    if is_a(estimator, "BaseSearchCV"):
        return inner.pop()
    # A calibrator weights its own fit even where what it holds takes no weights.
    is_reached = inner <= {_KEYWORD} or not _can_be_routed(estimator)
    return _KEYWORD if _names_weights(estimator) and is_reached else None


def _resamples(estimator: Any) -> bool:
    """Whether it holds a sampler, which would change the rows but not their weights."""
    return any(hasattr(part, "fit_resample") for part in parts(estimator))


def _can_be_routed(estimator: Any) -> bool:
    learners = [p for p in trainable_parts(estimator) if _classifies(p) and not any(children(p))]
    asks = all(hasattr(part, "set_fit_request") and _names_weights(part) for part in learners)
    return asks and bool(learners) and bool(any(children(estimator))) and not _resamples(estimator)


def _classifies(part: Any) -> bool:
    return hasattr(part, "__sklearn_tags__") and bool(is_classifier(part))


def _request_weights(part: Any) -> None:
    """Route the weights to classifiers and their scorers, and not to steps that transform."""
    if hasattr(part, "set_fit_request") and _names_weights(part):
        part.set_fit_request(sample_weight=_classifies(part))
    if hasattr(part, "set_score_request") and _names_weights(part, "score"):
        part.set_score_request(sample_weight=True)
    if isinstance(scoring := getattr(part, "scoring", None), str):
        from sklearn.metrics import get_scorer

        part.set_params(scoring=get_scorer(scoring).set_score_request(sample_weight=True))
