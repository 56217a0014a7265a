"""`evalpipe init`: a first config, written from what some files show."""

import os
import re
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from evalpipe.errors import InputError, OutputError, Problem

if TYPE_CHECKING:
    from evalpipe.config.dataset import Read
    from evalpipe.data.inspection.questions import InitFlags
    from evalpipe.data.inspection.survey import Inspection


def init(
    data: Annotated[
        list[str],
        typer.Argument(help="A table, or the labels and each model's file: paths, globs or URLs."),
    ],
    target: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="The label column; for tags, it may be A,B,C."),
    ] = None,
    positive: Annotated[str | None, typer.Option(help="The class to detect, of two.")] = None,
    classes: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B,C", help="The order in which a model numbers them."),
    ] = None,
    predictions: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B", help="The columns of models' answers or scores."),
    ] = None,
    train: Annotated[
        bool, typer.Option("--train", help="Take every column for a feature, and train models.")
    ] = False,
    labels: Annotated[str | None, typer.Option(help="Which of the files has the labels.")] = None,
    id: Annotated[str | None, typer.Option(help="The column there that names an item.")] = None,
    key: Annotated[
        list[str] | None, typer.Option(metavar="A,B", help="The models' columns that match it.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option("--out", "-o", help="The config to write. Default: DATA's name.")
    ] = None,
    encoding: Annotated[str, typer.Option(help="The encoding of a text file.")] = "utf-8",
    sheet: Annotated[str | None, typer.Option(help="A sheet's name or position.")] = None,
) -> None:
    """Look at one or more files and write a commented config for them."""
    from evalpipe.cli.first_config import config_text, guesses
    from evalpipe.config.dataset import Read
    from evalpipe.data.inspection.questions import InitFlags
    from evalpipe.models.trust import format_of

    name = _name(data[0])
    out = out or Path(f"{name}.yaml")
    taken = InputError(f"{out} already exists. Remove it, or name another file with --out.")
    if os.path.exists(out):  # noqa: PTH110
        raise taken
    saved = [path for path in data if os.access(path, os.R_OK) and format_of(Path(path))]
    tables = [path for path in dict.fromkeys([*data, labels]) if path and path not in saved]
    if not tables:
        raise InputError("These are all fitted models. Name a table of labelled rows too.")
    if train and (saved or tables[1:] or predictions):
        raise InputError("--train takes one table, and no model's file or --predictions.")
    flags = InitFlags(
        labels=labels,
        target=_with_commas(target),
        positive=positive,
        classes=_with_commas(classes),
        id=id,
        key=_with_commas(key),
        predictions=_with_commas(predictions),
        train=train,
    )
    seen = _survey_with_prompts(tables, Read(encoding=encoding, sheet=sheet), flags, bool(saved))
    models = dict(seen.found.models)
    for path in saved:
        models[path if _name(path) in models else _name(path)] = {"file": path}
    text = config_text(name, seen, models, out.parent)
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        with out.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        raise taken from None
    except OSError as error:
        raise OutputError(f"Could not write {out}: {error.strerror}.") from None
    for line in guesses(seen, models):
        typer.echo(line)
    if any(format_of(Path(path)) == "pickle" for path in saved):
        typer.echo("Opening a pickle can run any code. If you trust it, run with --trust-pickle.")
    typer.echo(f"Wrote {out}. Read it through, then: evalpipe run {out}")


def _with_commas(values: list[str] | None) -> str | None:
    """A flag that takes a list may also be repeated."""
    return ",".join(dict.fromkeys(values)) if values else None


def _name(path: str) -> str:
    return re.sub(r"[^\w-]+", "_", Path(path).name.partition(".")[0]).strip("_") or "report"


def _survey_with_prompts(
    paths: list[str], read: "Read", flags: "InitFlags", has_model: bool
) -> "Inspection":
    """Ask each open question at a terminal. Anywhere else, one error lists them all."""
    from evalpipe.cli import terminal
    from evalpipe.data.inspection.questions import Unanswered
    from evalpipe.data.inspection.survey import survey

    while True:
        try:
            with terminal.progress("init", doing="Read the files"):
                return survey(paths, read, flags, has_model)
        except Unanswered as error:
            if not sys.stdin.isatty():
                raise InputError(
                    f"The files leave this open. Run init again with:\n{error}"
                ) from None
            # An answer may settle the other questions, so the files are looked at again.
            flag, question = next(iter(error.questions.items()))
            answer = typer.prompt(f"{question}\n--{flag}").strip()
            given = {"train": True, "predictions": None} if answer == "--train" else {flag: answer}
            flags = replace(flags, **given)
        except InputError as error:
            raise InputError(map(_at_its_flag, error.problems)) from None


def _at_its_flag(problem: Problem) -> Problem:
    """There is no config yet, so a key that has a flag is named by that."""
    match problem.at:
        case ("dataset", "target" | "positive" as key):
            return replace(problem, at=(f"--{key}",))
    return problem
