"""The text of the config that `evalpipe init` writes."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

import yaml

from evalpipe.data.inspection.recognition import ModelKeys
from evalpipe.data.inspection.survey import Inspection
from evalpipe.data.parsing.vocabulary import listing

_MOST_GRADES = 12
_CROSS_VALIDATE_BELOW = 2_000  # rows; a quarter of fewer is too small a test set
_TRAINS = "No column was taken for a model's output, so two models are trained on the table."


def config_text(title: str, seen: Inspection, models: Mapping[str, ModelKeys], folder: Path) -> str:
    """A commented config, to be saved in this folder. With no `models`, it trains some."""
    lines = [f"title: {_quoted(title)}"]
    if seen.found.for_each:
        lines.append(f"for_each: {_quoted(seen.found.for_each)}  # a report for each")
    lines += ["", *_dataset(seen, _relative(seen.path, folder), bool(models)), ""]
    lines += _given(seen, models, folder) if models else _trained(seen)
    return "\n".join([*lines, "", *_options(seen, models), ""])


def guesses(seen: Inspection, models: Mapping[str, ModelKeys]) -> Iterator[str]:
    """Sentences for the terminal on the choices that change every figure."""
    if models:
        yield f"Labels from {seen.path}. Models: {', '.join(models)}. Nothing is trained."
    else:
        example = f", such as {seen.scores[0]!r}" if seen.scores else ""
        yield f"{_TRAINS} To judge a column instead{example}, name it with --predictions."
    for name in (name for name, keys in models.items() if "higher" in keys):
        yield (
            f"In these rows a low score of {name} means {seen.task.positive!r}, so it has "
            "higher: negative. Remove that unless the model is meant to work that way."
        )
    if seen.weight:
        yield f"Rows count equally. If {seen.weight!r} is their weight, uncomment dataset.weight."


def _relative(path: str, folder: Path) -> str:
    if "://" in path or Path(path).expanduser().is_absolute():
        return path
    return Path(os.path.relpath(Path(path).resolve(), folder.resolve())).as_posix()


def _dataset(seen: Inspection, path: str, has_models: bool) -> Iterator[str]:
    yield "dataset:"
    yield f"  path: {_quoted(path)}  # relative to this file"
    yield f"  target: {_quoted(seen.target)}  # {listing(seen.classes)}"
    if seen.found.id:
        yield f"  id: {_quoted(seen.found.id)}  # names an item"
    if seen.found.where:
        yield f"  where: {_quoted(seen.found.where)}  # each item once"
    if seen.tags:
        yield f"  tags: {_quoted(seen.tags)}  # a row may have several"
    elif isinstance(seen.target, str) and 2 < len(seen.classes) <= _MOST_GRADES:
        yield "  # For grades, list the classes from lowest to highest:"
        yield f"  # classes: {_quoted(list(seen.classes))}"
        yield "  # ordered: true"
    if positive := seen.task.positive:
        yield f"  positive: {_quoted(positive)}  # what precision and recall are about"
    if all(name.lstrip("-").isdigit() for name in seen.classes):
        names = {label: f"class {label}" for label in list(seen.classes)[:2]}
        yield f"  # names: {_quoted(names)}  # words for the report to use"
    if read := seen.read.model_dump(exclude_defaults=True):
        yield "  read:"
        yield from (f"    {key}: {_quoted(value)}" for key, value in read.items())
    if seen.group:
        yield f"  group: {_quoted(seen.group)}  # rows that share one are not independent"
    if seen.unusable and not has_models:
        yield "  exclude:  # add any column that is known only after the outcome"
        yield from (f"    - {_quoted(name)}  # {why}" for name, why in seen.unusable.items())
    if seen.weight:
        yield f"  # weight: {_quoted(seen.weight)}  # if it says how much each row counts"
    if seen.time:
        yield f"  # time: {_quoted(seen.time)}  # adds metrics by period, and splits by time"


def _given(seen: Inspection, models: Mapping[str, ModelKeys], folder: Path) -> Iterator[str]:
    yield "models:  # put the model in use first: any others are compared with it"
    remarks = {
        "classes": "  # check these against the model's own order",
        "measures": "  # lower is better",
    }
    if positive := seen.task.positive:
        remarks["scores"] = f"  # higher must mean {positive!r}; if not, add higher: negative"
        remarks["higher"] = f"  # in these rows, a low score means {positive!r}"
    for name, keys in models.items():
        yield f"  {_quoted(name)}:"
        for key, value in keys.items():
            is_lone = not {"classes", "logits", "higher"} & {*keys}
            remark = remarks.get(key, "") if key != "scores" or is_lone else ""
            written = _relative(value, folder) if key in ("path", "file") else value
            yield f"    {key}: {_quoted(written)}{remark}"
        if "predictions" in keys:
            yield "    # abstain: other  # if an answer that is no class means that it cannot tell"
    if not any({"path", "file"} & {*keys} for keys in models.values()):
        yield "  # If these columns are features and not a model's output, run init with --train."


def _trained(seen: Inspection) -> Iterator[str]:
    yield f"# {_TRAINS}"
    yield "models:  # the others are compared with the first"
    yield "  logistic:"
    yield "    estimator: sklearn.linear_model.LogisticRegression"
    yield "    params: {max_iter: 1000}"
    prose = {"text": seen.prose} if seen.prose else {}
    yield f"    preprocess: {_quoted({'scale': 'standard'} | prose)}"
    yield "  forest:"
    yield "    estimator: sklearn.ensemble.RandomForestClassifier"
    if prose:
        yield f"    preprocess: {_quoted(prose)}"
    yield "  # To judge a column of scores made elsewhere instead:"
    yield "  # existing: {scores: COLUMN}"
    yield ""
    if seen.rows < _CROSS_VALIDATE_BELOW:
        folds = min(5, max(2, *seen.classes.values()))
        yield f"split: {{method: kfold, folds: {folds}}}  # with few rows, every one gets tested"
    else:
        yield "split: {test_size: 0.25}  # at random or, with dataset.time, the latest rows"
    yield "# resampling: [none, class_weight, smote]"


def _options(seen: Inspection, models: Mapping[str, ModelKeys]) -> Iterator[str]:
    only_labels = models and all("predictions" in keys for keys in models.values())
    if seen.task.positive and not only_labels:
        yield "# Probabilities are cut at 0.5 unless you say otherwise; other scores need a cutoff."
        yield "# thresholds:"
        yield "#   default: 0.5"
        yield "#   by_cost: {costs: {fp: 1, fn: 5}}"
    if seen.slices:
        yield f"# slices: {_quoted(seen.slices)}"
    runs_here = not models or any("file" in keys for keys in models.values())
    diagnoses = ["segments", *([] if only_labels else ["labels"])]
    diagnoses += ["importance"] if runs_here else []
    yield f"# diagnose: {_quoted(diagnoses)}  # where it fails, and why"
    yield f"# fairness: {_quoted([seen.protected or 'COLUMN'])}  # groups to compare"
    yield "# gates:  # these set the exit code"
    metric = seen.task.roles.example_gate
    yield f"#   - {{metric: {metric}, model: each, min: 0.7}}"
    if len(models) > 1:
        versus = f"model: each, versus: {_quoted(next(iter(models)))}"
        yield f"#   - {{metric: {metric}, {versus}, margin: 0.02}}  # no worse"
        if all("cost" in keys.get("measures", ()) for keys in models.values()):
            yield f"#   - {{metric: cost, {versus}, margin: 0}}  # and cheaper"


def _quoted(value: object) -> str:
    """YAML on one line that reads back as exactly this text, list or map."""
    if value is True:
        return "true"
    if isinstance(value, list):
        return f"[{', '.join(map(_quoted, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_quoted(k)}: {_quoted(v)}" for k, v in value.items()) + "}"
    if re.fullmatch(r"[A-Za-z/][\w./-]*", str(value)) and yaml.safe_load(str(value)) == value:
        return str(value)
    literal = re.sub(r"\$\{[A-Za-z_]\w*\}", r"$\g<0>", str(value))  # not the environment's
    return yaml.safe_dump(literal, default_style='"', allow_unicode=True, width=2**31).strip()
