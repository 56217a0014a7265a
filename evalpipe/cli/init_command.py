"""`evalpipe init`: a first config, written from what a table shows."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from evalpipe.errors import InputError, OutputError

if TYPE_CHECKING:
    from evalpipe.data.inspection import Inspection

_MOST_GRADES = 12
_CROSS_VALIDATE_BELOW = 2_000  # rows; a quarter of fewer is too small a test set


def init(
    data: Annotated[str, typer.Argument(help="A table: a file, a glob or a URL.")],
    target: Annotated[
        str | None, typer.Option(help="The label column; for tags, it may be A,B,C.")
    ] = None,
    positive: Annotated[str | None, typer.Option(help="The class to detect, of two.")] = None,
    classes: Annotated[
        str | None, typer.Option(metavar="A,B,C", help="The order in which a model numbers them.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option("--out", "-o", help="The config to write. Default: DATA's name.")
    ] = None,
    encoding: Annotated[str, typer.Option(help="The encoding of a text file.")] = "utf-8",
    sheet: Annotated[str | None, typer.Option(help="A sheet's name or position.")] = None,
) -> None:
    """Look at a table and write a commented config for it."""
    from evalpipe.config.dataset import Read
    from evalpipe.data.inspection import survey

    name = re.sub(r"[^\w-]+", "_", Path(data).name.partition(".")[0]).strip("_") or "report"
    out = out or Path(f"{name}.yaml")
    taken = InputError(f"{out} already exists. Remove it, or name another file with --out.")
    if os.path.exists(out):  # noqa: PTH110
        raise taken
    try:
        order = classes.split(",") if classes else ()
        found = survey(data, Read(encoding=encoding, sheet=sheet), target, positive, order)
    except InputError as error:
        # There is no config yet, so the cure is an option.
        keys = r"\b(?:dataset\.(?=target|positive)|read\.(?=encoding|sheet))"
        raise InputError(re.sub(keys, "--", str(error))) from None
    if "://" not in data and not Path(data).expanduser().is_absolute():
        data = Path(os.path.relpath(Path(data).resolve(), out.parent.resolve())).as_posix()
    lines = [f"title: {_quoted(name)}", "", *_dataset(found, data), "", *_models(found)]
    lines += _options(found)
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        with out.open("x", encoding="utf-8") as file:
            file.write("\n".join(lines) + "\n")
    except FileExistsError:
        raise taken from None
    except OSError as error:
        raise OutputError(f"Could not write {out}: {error.strerror}.") from None
    typer.echo(f"Wrote {out}. Read it through, then: evalpipe run {out}")


def _dataset(found: "Inspection", path: str) -> Iterator[str]:
    from evalpipe.data.parsing.vocabulary import listing

    yield "dataset:"
    yield f"  path: {_quoted(path)}  # relative to this file"
    yield f"  target: {_quoted(found.target)}  # {listing(found.classes)}"
    if found.tags:
        yield f"  tags: {_quoted(found.tags)}  # a row may have several"
    elif isinstance(found.target, str) and 2 < len(found.classes) <= _MOST_GRADES:
        yield "  # For grades, list the classes from lowest to highest:"
        yield f"  # classes: {_quoted(list(found.classes))}"
        yield "  # ordered: true"
    if positive := found.task.positive:
        yield f"  positive: {_quoted(positive)}  # what precision and recall are about"
    if all(name.lstrip("-").isdigit() for name in found.classes):
        names = {label: f"class {label}" for label in list(found.classes)[:2]}
        yield f"  # names: {_quoted(names)}  # words for the report to use"
    if read := found.read.model_dump(exclude_defaults=True):
        yield "  read:"
        yield from (f"    {key}: {_quoted(value)}" for key, value in read.items())
    if found.group:
        yield f"  group: {_quoted(found.group)}  # rows that share one are not independent"
    if found.unusable and not found.models:
        yield "  exclude:  # add any column that is known only after the outcome"
        yield from (f"    - {_quoted(name)}  # {why}" for name, why in found.unusable.items())
    if found.weight:
        yield f"  # weight: {_quoted(found.weight)}  # if it says how much each row counts"
    if found.time:
        yield f"  # time: {_quoted(found.time)}  # adds metrics by period, and splits by time"


def _models(found: "Inspection") -> Iterator[str]:
    yield "models:  # the report leads with the first"
    remarks = {"classes": "  # check these against the model's own order"}
    if positive := found.task.positive:
        remarks["scores"] = f"  # higher must mean {positive!r}; if not, add higher: negative"
    for name, keys in found.models.items():
        yield f"  {_quoted(name)}:"
        for key, value in keys.items():
            remark = "" if key == "scores" and len(keys) > 1 else remarks.get(key, "")
            yield f"    {key}: {_quoted(value)}{remark}"
        if "predictions" in keys:
            yield "    # abstain: other  # if an answer that is no class means that it cannot tell"
    if found.models:
        yield "  # If these columns are features and not a model's output, train one instead:"
        yield "  # forest: {estimator: sklearn.ensemble.RandomForestClassifier}"
        return
    yield "  logistic:"
    yield "    estimator: sklearn.linear_model.LogisticRegression"
    yield "    params: {max_iter: 1000}"
    prose = {"text": found.prose} if found.prose else {}
    yield f"    preprocess: {_quoted({'scale': 'standard'} | prose)}"
    yield "  forest:"
    yield "    estimator: sklearn.ensemble.RandomForestClassifier"
    if prose:
        yield f"    preprocess: {_quoted(prose)}"
    yield "  # To judge a column of scores made elsewhere instead:"
    yield "  # existing: {scores: COLUMN}"
    yield ""
    if found.rows < _CROSS_VALIDATE_BELOW:
        folds = min(5, max(2, *found.classes.values()))
        yield f"split: {{method: kfold, folds: {folds}}}  # with few rows, every one gets tested"
    else:
        yield "split: {test_size: 0.25}  # at random or, with dataset.time, the latest rows"
    yield "# resampling: [none, class_weight, smote]"


def _options(found: "Inspection") -> Iterator[str]:
    yield ""
    only_labels = found.models and all("predictions" in keys for keys in found.models.values())
    if found.task.positive and not only_labels:
        yield "# Probabilities are cut at 0.5 unless you say otherwise; other scores need a cutoff."
        yield "# thresholds:"
        yield "#   default: 0.5"
        yield "#   by_cost: {costs: {fp: 1, fn: 5}}"
    if found.slices:
        yield f"# slices: {_quoted(found.slices)}"
    yield "# gates:  # these set the exit code"
    yield f"#   - {{metric: {found.task.roles.example_gate}, model: each, min: 0.7}}"


def _quoted(value: object) -> str:
    """YAML on one line that reads back as exactly this text, list or map."""
    import yaml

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
