"""Every figure in the reference data's expected.json, through the command line."""

import json
from itertools import groupby

import pytest
import yaml
from typer.testing import CliRunner

from evalpipe.cli.commands import app

FILES = ["asah", "two_class_example", "two_class_example_weighted", "hpc_cv", "pathology", "adnex"]
FILES += ["dcurves_df_binary"]


def models_of(figure):
    if figure["predictions"]:
        return {"m": {"predictions": figure["predictions"]}}
    if isinstance(figure["scores"], list):
        return {name: {"scores": name} for name in figure["scores"]}
    return {"m": {"scores": figure["scores"]}}


def reported(results, figure):
    metric, threshold = figure["metric"], figure["cutoff"]
    records, field = results["estimates"], "value"
    if metric == "roc_auc_difference_p":
        records, metric, field = results["comparisons"], "roc_auc", "p"
    if metric == "roc_auc_se":
        metric, field = "roc_auc", "se"
    (record,) = [
        r
        for r in records
        if (r["metric"], r["class"], r.get("cutoff")) == (metric, None, threshold)
    ]
    return record[field]


def test_no_reference_file_is_left_out(shared_data):
    expected = json.loads((shared_data / "expected.json").read_text())
    assert {figure["file"] for figure in expected} == {f"{name}.csv" for name in FILES}


@pytest.mark.parametrize("name", FILES)
def test_published_figures(shared_data, tmp_path, name):
    expected = json.loads((shared_data / "expected.json").read_text())
    expected = [figure for figure in expected if figure["file"] == f"{name}.csv"]
    for _, same_models in groupby(sorted(expected, key=lambda f: str(models_of(f))), models_of):
        figures = list(same_models)
        dataset = {
            key: figures[0][key] for key in ("target", "positive", "weight") if figures[0][key]
        }
        config = {
            "dataset": {"path": str(shared_data / f"{name}.csv"), **dataset},
            "models": models_of(figures[0]),
            "report": {"sections": ["summary"]},
        }
        if cutoffs := sorted({figure["cutoff"] for figure in figures} - {None}):
            config["thresholds"] = cutoffs
        (tmp_path / "run.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
        run = CliRunner().invoke(app, ["run", str(tmp_path / "run.yaml"), "--out", str(tmp_path)])
        assert run.exit_code == 0, run.output
        results = json.loads((tmp_path / "run.json").read_text())
        for figure in figures:
            within = pytest.approx(figure["value"], abs=figure["tolerance"], rel=0)
            assert reported(results, figure) == within, figure
