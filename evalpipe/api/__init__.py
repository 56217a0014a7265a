"""The public Python functions. They run the same stages as the command line."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl

from evalpipe import pipeline
from evalpipe.api.inputs import Arrays, as_frame, as_moment, check_aligned
from evalpipe.api.models import with_objects
from evalpipe.api.results import Results
from evalpipe.api.wording import CONFIG_KEYS, SKLEARN_NAMES, for_evaluate, for_run, reworded
from evalpipe.errors import InputError
from evalpipe.numbers import listed
from evalpipe.report.formats.documents import check_formats
from evalpipe.store.documents import read_document
from evalpipe.store.history import StoredHistory, reported_levels
from evalpipe.store.seal import why_broken

__all__ = ["Results", "evaluate", "load", "run"]


def run(
    config: str | PathLike[str] | Mapping[str, Any],
    data: Any = None,
    estimators: Mapping[str, Any] | None = None,
    *,
    fitted: Mapping[str, Any] | None = None,
    history: str | PathLike[str] | None = None,
    baseline: str | PathLike[str] | None = None,
    as_of: date | str | None = None,
    jobs: int | None = None,
    streaming: bool = False,
    trust_pickle: bool = False,
    trust_types: Sequence[str] = (),
) -> Any:
    """Evaluate a config, given as a path or a mapping. Nothing is written until `save`.

    `data`, a polars or pandas frame, takes the place of the config's source. `estimators` maps
    model names to scikit-learn-compatible objects, which are cloned and trained. Those in `fitted`,
    which may be any callable, are judged as they are. `history` is an output folder whose earlier
    runs this one is compared with. The other arguments are those of `evalpipe run`. Bad config or
    data raises `InputError`.

    It returns `Results` or, with `for_each`, a dict of them by level.
    """
    with reworded(partial(for_run, {})):
        loaded, objects = with_objects(
            config, *({} if each is None else each for each in (estimators, fitted))
        )
    arguments = dict.fromkeys(estimators or (), "estimators") | dict.fromkeys(
        fitted or (), "fitted"
    )
    options = pipeline.Options(
        frame=None if data is None else as_frame(data),
        given=data if hasattr(data, "iloc") or isinstance(data, pl.DataFrame) else None,
        identify=True,
        estimators=objects,
        baseline=read_document(Path(baseline)) if baseline else None,
        as_of=as_moment(as_of),
        jobs=jobs,
        streaming=streaming,
        trust_pickle=trust_pickle,
        trust_types=tuple(trust_types),
    )
    folder, found = loaded.config.templates_folder, {}
    with reworded(partial(for_run, arguments)):
        check_formats(loaded.config.report.formats, folder)
        reported = reported_levels(Path(history), loaded.name) if history else None
        for own, asked in pipeline.levels(loaded, options, reported):
            if history:
                stored = StoredHistory(Path(history), own.name)
                stored.check_owner(own.path)
                asked = replace(asked, past=stored.timeline())
            finished = pipeline.run(own, asked)
            level = asked.only.name if asked.only else None
            found[level] = Results(finished.document, folder, finished.predictions, own.path)
    return found.get(None, found)


def evaluate(
    y_true: Any,
    scores: Any = None,
    *,
    predictions: Any = None,
    positive: object = None,
    classes: Sequence[object] | None = None,
    weight: Any = None,
    group: Any = None,
    time: Any = None,
    slices: Any = None,
    names: Mapping[Any, str] | None = None,
    confidence: Any = None,
    abstain: Sequence[object] | str | None = None,
    ordered: bool = False,
    higher: str | None = None,
    probability: bool | None = None,
    logits: bool | None = None,
    **config: Any,
) -> Results:
    """Evaluate scores, or predicted labels, that you already have.

    `scores` is the positive class's score for each row, or a matrix with a column for each of
    `classes`, or a mapping from model names to either. `predictions` holds labels, likewise.
    For several tags to a row, `y_true` is a matrix of 0 and 1, or a list of tags for each row.
    `slices` is a frame, or a mapping of names to columns. `names` maps labels to what the report
    calls them. `higher`, `probability` and `logits` describe every model's `scores`, as in a
    config. Any other keyword is a top-level config key, such as `thresholds` or `gates`.

    >>> evaluate([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8]).value("roc_auc")
    0.75
    """
    if renames := [f"`{key}` as `{own}`" for key, own in SKLEARN_NAMES.items() if key in config]:
        raise InputError(f"Pass {listed(renames)}.")
    if scores is None and predictions is None:
        raise InputError("Pass `scores`, or predicted labels as `predictions`.")
    outputs = {"scores": scores, "predictions": predictions, "confidence": confidence}
    roles = {"weight": weight, "group": group, "time": time}
    check_aligned({"y_true": y_true, **outputs, **roles, "slices": slices})
    arrays = Arrays()
    arrays.dataset = {
        **arrays.add_labels(y_true, classes, ordered),
        "positive": getattr(positive, "item", lambda: positive)(),
        "names": names and {str(label): name for label, name in names.items()},
    }
    for role, values in roles.items():
        if values is not None:
            arrays.dataset[role] = arrays.add(role, values, role)
    described = {"higher": higher, "probability": probability, "logits": logits}
    described = {key: value for key, value in described.items() if value is not None}
    if scores is not None:
        arrays.add_scores(scores, classes, described)
    elif described:
        raise InputError(f"`{next(iter(described))}` is about `scores`. Pass those too.")
    if predictions is not None:
        arrays.add_predictions(predictions, confidence, abstain)
    elif confidence is not None or abstain is not None:
        raise InputError("`confidence` and `abstain` are about `predictions`. Pass those too.")
    if slices is not None:
        arrays.add_slices(slices)
    keys = {"title": "Evaluation", "models": arrays.models, "slices": arrays.slices, **config}
    keys["dataset"] = arrays.dataset | dict(config.get("dataset", {}))
    with reworded(partial(for_evaluate, arrays.arguments), note=CONFIG_KEYS):
        results: Results = run(keys, arrays.frame())
    return results


def load(path: str | PathLike[str]) -> Results:
    """Open the JSON results of an earlier run."""
    document = read_document(Path(path))
    if why := why_broken(Path(path)):
        warnings.warn(f"{path} is not as it was written: {why}.", stacklevel=2)
        document = document.model_copy(update={"digest": None})
    return Results(document)
