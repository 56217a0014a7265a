from pathlib import Path

import polars as pl
import pytest
import xlsxwriter

from evalpipe import pipeline
from evalpipe.config.loading import load_config

TRAINED = {"logistic": None, "forest": None}
CLASSES = {name: name for name in ("F", "L", "M", "VF")}
TWO = {"model": "Class1"}


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def checked(path):
    loaded = load_config(Path(path))
    return loaded.config, pipeline.validate(loaded, pipeline.Options()).summary


@pytest.mark.parametrize(
    ("name", "target", "positive", "rows", "models"),
    [
        ("adnex", "Outcome1", None, 894, {"pmalwo": "pmalwo"}),
        ("asah", "outcome", "Poor", 113, TRAINED),
        ("bank", "y", "yes", 4521, TRAINED),
        ("dcurves_df_binary", "cancer", None, 750, {"cancerpredmarker": "cancerpredmarker"}),
        ("german_credit", "column_21", "2", 1000, TRAINED),
        ("hpc_cv", "obs", None, 3467, {"model": CLASSES}),
        ("mammography", "column_7", "1", 11183, TRAINED),
        ("parkinsons", "status", None, 195, TRAINED),
        ("pathology", "pathology", "abnorm", 344, {"scan": "scan"}),
        ("penguins", "species", None, 344, TRAINED),
        ("telco_churn", "Churn", "Yes", 7043, TRAINED),
        ("two_class_example", None, "Class1", 500, TWO),
        ("two_class_example_weighted", None, "Class1", 500, TWO),
    ],
)
def test_public_tables(cli, shared_data, name, target, positive, rows, models):
    options = ["--target", target] * bool(target) + ["--positive", positive] * bool(positive)
    assert cli("init", shared_data / f"{name}.csv", *options).code == 0
    config, summary = checked(f"{name}.yaml")
    assert summary.rows == rows
    assert {key: m.scores or m.predictions for key, m in config.models.items()} == models
    assert summary.group == ("subject" if name == "parkinsons" else None)
    assert "customerID" not in summary.features


def test_it_asks_for_what_it_cannot_know(cli):
    Path("t.csv").write_text("churned,p\nyes,0.9\nno,0.2\n")
    assert "--target" in cli("init", "t.csv").err
    result = cli("init", "t.csv", "--target", "churned")
    assert (result.code, "--positive" in result.err) == (2, True)
    assert not Path("t.yaml").exists()


def test_it_never_overwrites(cli):
    Path("t.csv").write_text("label,p\n1,0.9\n0,0.2\n")
    Path("t.yaml").write_text("mine")
    assert cli("init", "t.csv").code == 2
    assert Path("t.yaml").read_text() == "mine"


def test_awkward_names_stay_text(cli):
    target, score, positive = 'a: "b" #c', "${HOME}\nscore: [1]", "no"
    pl.DataFrame({target: [positive, "007"], score: [0.9, 0.2]}).write_csv("it's #1.csv")
    result = cli(
        "init", "it's #1.csv", "--target", target, "--positive", positive, "-o", "a/b.yaml"
    )
    assert result.code == 0
    config, summary = checked("a/b.yaml")
    assert (summary.target, summary.positive) == (target, positive)
    assert [model.scores for model in config.models.values()] == [score]


def test_the_other_classs_probability_is_not_taken_for_the_score(cli):
    Path("t.csv").write_text("label,prob_0,prob_1\n1,0.1,0.9\n0,0.8,0.2\n")
    cli("init", "t.csv")
    assert list(checked("t.yaml")[0].models) == ["prob_1"]


def test_cures_name_options_since_there_is_no_config_yet(cli):
    Path("t.csv").write_text("label,p\noui,0.9\nraté,0.2\n", encoding="cp1252")
    assert "--encoding" in cli("init", "t.csv").err
    assert cli("init", "t.csv", "--encoding", "cp1252", "--positive", "oui").code == 0
    assert checked("t.yaml")[1].classes == ["oui", "raté"]


def test_a_sheet_by_position_and_without_a_header(cli):
    with xlsxwriter.Workbook("t.xlsx") as book:
        book.add_worksheet().write(0, 0, "Read me")
        rows = pl.DataFrame({"y": [1, 0] * 3, "p": [0.9, 0.2, 0.7, 0.1, 0.6, 0.3]})
        rows.write_excel(book, "Scores", include_header=False)
    assert cli("init", "t.xlsx", "--sheet", "2", "--target", "column_1").code == 0
    assert checked("t.yaml")[1].class_counts == [3, 3]


def test_a_tiny_table_gets_no_more_folds_than_it_can_fill(cli):
    pl.DataFrame({"label": [0, 1] * 3, "a": range(6), "b": [5, 1, 4] * 2}).write_csv("t.csv")
    cli("init", "t.csv")
    assert checked("t.yaml")[0].split.folds == 3


def test_a_cover_sheet_is_passed_over(cli):
    with xlsxwriter.Workbook("t.xlsx") as book:
        book.add_worksheet().write_column(0, 0, ["Notes", "By Ann", "Final"])
        pl.DataFrame({"label": [1, 0] * 3, "p": [0.9, 0.2] * 3}).write_excel(book, "2025")
    assert cli("init", "t.xlsx").code == 0
    config, summary = checked("t.yaml")
    assert (config.dataset.read.sheet, summary.class_counts) == ("2025", [3, 3])


def test_it_names_a_weight_and_a_score_that_it_did_not_use(cli):
    Path("t.csv").write_text("label,credit_score,survey_wt\n1,500,12\n0,700,31\n")
    said = cli("init", "t.csv").out
    assert "such as 'credit_score'" in said
    assert "If 'survey_wt' is their weight" in said


def test_a_column_named_like_a_label_is_offered_first(cli):
    Path("t.csv").write_text("Churn,p,gender\nyes,0.9,f\nno,0.2,m\n")
    assert "It could be: 'Churn'" in cli("init", "t.csv").err


def test_an_unquoted_glob_is_told_from_several_models(cli):
    for name in ("de.csv", "fr.csv"):
        Path(name).write_text("died,risk\n1,0.9\n0,0.2\n")
    assert "--labels: If these files are parts of one table" in cli("init", "de.csv", "fr.csv").err


def test_a_repeated_flag_names_a_model_each_time(cli):
    Path("t.csv").write_text("y,a,b\n1,0.9,0.8\n0,0.2,0.3\n")
    cli("init", "t.csv", "--target", "y", "--predictions", "a", "--predictions", "b")
    assert list(checked("t.yaml")[0].models) == ["a", "b"]


def test_a_first_score_of_zero_is_no_header(cli):
    Path("t.csv").write_text("1,0\n1,0.9\n0,0.2\n")
    cli("init", "t.csv", "--target", "column_1", "--predictions", "column_2")
    assert checked("t.yaml")[1].rows == 3
