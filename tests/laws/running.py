"""Writes a case's files, and runs evalpipe on them as a user would."""

import io
import json
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import joblib
import polars as pl
import yaml

import evalpipe
from evalpipe.cli import main

EARLIER_RUNS = ("earlier", "between")  # the files that are run before the dataset, in this order


@dataclass
class Published:
    """What `evalpipe run` gave. The maps are by level of `for_each`, or else have the key None."""

    exit_code: int
    errors: str
    documents: dict
    pages: dict
    exports: dict
    junit: str
    shared: dict  # the text of every file that others may read, by path


_SCORING = """
import pathlib, joblib

model = joblib.load(pathlib.Path(__file__).with_name("saved.joblib"))
predict = lambda rows: model.predict_proba(rows[["x1", "x2"]])
"""


def write(case, folder, dataset="rows"):
    """Write the config and its files, and return the config's path."""
    config = yaml.safe_dump(case.config, sort_keys=False).replace(".parquet", f".{case.suffix}")
    rows = case.rows if "item" in case.rows else case.rows.with_row_index("item")
    kept = rows.drop(case.moved)
    files = {name: kept.filter(file=name).drop("file") for name in {"rows", *rows["file"]}}
    if case.moved:
        files["outputs"] = pl.concat([rows.select("item", *case.moved).reverse()] * case.runs)
    files["rows"] = files[dataset]
    if join := case.dataset.get("join"):
        labels = files["rows"].select("item", "y").drop_nulls()
        files["labels"] = labels.filter(pl.col("y") != join.get("unmatched", ""))
        files["rows"] = files["rows"].drop("y")
    for name, table in files.items():
        getattr(table, f"write_{case.suffix}")(folder / f"{name}.{case.suffix}")
    if case.saved:
        joblib.dump(case.saved, folder / "saved.joblib")
        (folder / "scoring.py").write_text(_SCORING)
    (folder / "case.yaml").write_text(config)
    return folder / "case.yaml"


def _run_in_python(case, folder, dataset="rows"):
    as_of = case.options.get("as_of")
    results = evalpipe.run(
        write(case, folder, dataset),
        history=folder / "reports",
        as_of=as_of and datetime.fromisoformat(as_of),
        streaming=case.options.get("streaming", False),
        jobs=case.options.get("jobs", 1),
        trust_pickle=True,
    )
    return results if isinstance(results, dict) else {None: results}


def _store_earlier_runs(case, folder):
    earlier = case.copy()
    earlier.config["report"] = {"sections": ["gates"]}  # no chart, which is most of the time
    for file in (each for each in EARLIER_RUNS if each in case.rows["file"]):
        for results in _run_in_python(earlier, folder, file).values():
            results.save(folder / "reports")


def documents(case):
    """The results documents, by level of `for_each`, through the Python API."""
    with TemporaryDirectory() as name:
        _store_earlier_runs(case, Path(name))
        found = _run_in_python(case, Path(name))
    # The public way to the JSON is `save`, whose page costs four times the run. The laws compare
    # this with the file that `publish` reads, so the two cannot drift apart.
    return {level: each._document.model_dump(mode="json") for level, each in found.items()}


def _command(*arguments):
    """The exit code of the command line, and what it wrote to standard error."""
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()) as errors:
        try:
            main(list(map(str, arguments)))
        except SystemExit as stop:
            code = stop.code or 0
    if code in (130, 143):  # the command line took a signal that was meant for this process
        raise KeyboardInterrupt
    return code, errors.getvalue()


def _flags(case):
    flags = ["--jobs", case.options.get("jobs", 1), "--trust-pickle"]
    if case.options.get("streaming"):
        flags.append("--streaming")
    if as_of := case.options.get("as_of"):
        flags += ["--as-of", as_of]
    return flags


def picked(case, budget):
    """The `item` and `inclusion` of the rows that `evalpipe pick` chooses, in order of `item`."""
    with TemporaryDirectory() as name:
        config, sheet = write(case, Path(name)), Path(name, "sheet.parquet")
        code, errors = _command("pick", config, "--budget", budget, "--out", sheet, *_flags(case))
        if code == 2:
            raise evalpipe.InputError(errors)
        assert code == 0, errors
        return pl.read_parquet(sheet).select(pl.col("item").cast(int), "inclusion").sort("item")


def publish(case):
    """Run the command line, with every output that it has."""
    with TemporaryDirectory() as name:
        folder = Path(name)
        _store_earlier_runs(case, folder)
        out = folder / "reports"
        arguments = ["run", write(case, folder), "--out", out, *_flags(case)]
        arguments += ["--junit", folder / "gates.xml", "--markdown", folder / "summary.md"]
        arguments += ["--predictions", folder / f"export-{{name}}.{case.suffix}"]
        code, errors = _command(*arguments)
        names = {path.stem.partition("-")[2] or None: path.stem for path in out.glob("case*.json")}
        read = getattr(pl, f"read_{case.suffix}")
        exports = {level: folder / f"export-{x}.{case.suffix}" for level, x in names.items()}
        return Published(
            code,
            errors,
            {level: json.loads((out / f"{x}.json").read_text()) for level, x in names.items()},
            {level: (out / f"{x}.html").read_text() for level, x in names.items()},
            {level: read(path) for level, path in exports.items() if path.exists()},
            "".join(path.read_text() for path in folder.glob("gates.xml")),
            {
                str(path.relative_to(folder)): path.read_text()
                for path in folder.rglob("*")
                if path.suffix in (".html", ".json", ".xml", ".md")
            },
        )
