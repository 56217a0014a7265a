"""The manual's examples run, its generated pages are current, and its links lead somewhere."""

import re
import runpy
import shutil
from pathlib import Path

import polars as pl
import pytest
import yaml

import evalpipe
from benchmarks.coverage.claims import (
    curve,
    first_page,
    measures,
    pooling,
    prevalence,
    recommendation,
)
from benchmarks.coverage.summary import misses, summary
from evalpipe.config.schema import Config
from evalpipe.report.outline import SECTIONS
from evalpipe.results.document import Document

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
LINKING_PAGES = [*PAGES, ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs/recipes").glob("*.md"))]
MODELS_PAGE = (ROOT / "docs" / "models.md").read_text()


def blocks(language):
    return [
        pytest.param(text, id=f"{page.name}-{number}")
        for page in PAGES
        for number, text in enumerate(
            re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)
        )
        if not text.startswith("# .github/")
    ]


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "configs", tmp_path / "configs")
    modules = re.findall(r"^```py\n# (\w+\.py)\n(.*?)^```", MODELS_PAGE, re.M | re.S)
    for name, source in modules:
        (tmp_path / name).write_text(source)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize("text", blocks("yaml"))
def test_config_examples_run(text, checkout, scored):
    """A fragment runs on top of the smallest config, on a table with the columns that they name."""
    if "sentiment:pipeline" in text:
        pytest.importorskip("transformers")
        reviews = "A fine film,positive\nDull,negative\nNot bad,positive\nToo long,negative\n"
        Path("reviews.csv").write_text("text,sentiment\n" + reviews * 5)
    keys = yaml.safe_load(text)
    whole = {"dataset", "models"} <= set(keys)
    base = {"dataset": "{target: y}", "models": "{model: {scores: s}}"}
    text += "".join(f"{key}: {value}\n" for key, value in base.items() if key not in keys)
    if templates := keys.get("report", {}).get("templates"):
        (checkout / templates).mkdir()
    (checkout / "example.yaml").write_text(text)
    table = pl.DataFrame(scored(200)).with_columns(
        region=pl.int_range(200) % 2,
        plan=pl.lit("a"),
        age=pl.col("s") * 90,
        income=pl.col("s") * 1e5,
    )
    results = evalpipe.run(checkout / "example.yaml", None if whole else table)
    assert results.estimates["value"].count() > 5


@pytest.mark.parametrize("text", blocks("python"))
def test_python_examples_run(text, checkout, capsys):
    (checkout / "example.py").write_text(text)
    runpy.run_path("example.py")
    assert capsys.readouterr().out


def test_the_metrics_page_is_current():
    page = runpy.run_path(str(ROOT / "docs" / "make_metrics.py"))["page"]()
    assert (ROOT / "docs" / "metrics.md").read_text() == page


def test_the_coverage_page_shows_the_published_cells_and_owns_up_to_each_miss():
    folder = ROOT / "benchmarks" / "coverage"
    tables = [
        pl.read_csv(folder / f"{name}.csv", infer_schema_length=None)
        for name in ("intervals", "claims")
    ]
    page = (ROOT / "docs" / "coverage.md").read_text()
    assert [table for table in summary(*tables).split("\n\n") if table not in page] == []
    marks = re.findall(r"\*\*missed\*\*(?: in (\d+) cases)?", page)
    assert len(misses(*tables)) == sum(int(cases or 1) for cases in marks)


def test_the_studies_of_validation_and_of_the_decision_are_published():
    published = set(pl.read_csv(ROOT / "benchmarks" / "coverage" / "claims.csv")["case"])
    modules = curve, first_page, measures, pooling, prevalence, recommendation
    assert {study.case for module in modules for study in module.STUDIES} <= published


def test_every_finding_has_a_section():
    source = "".join(path.read_text() for path in (ROOT / "evalpipe").rglob("*.py"))
    documented = re.findall(r"^## `(.*)`", (ROOT / "docs" / "findings.md").read_text(), re.M)
    assert set(re.findall(r'\bCode\(\s*"([a-z-]+)"', source)) == set(documented)


def code_in(*names):
    """The words that these pages write as code."""
    text = "".join((ROOT / "docs" / f"{name}.md").read_text() for name in names)
    return set(re.findall(r"\w+", " ".join(re.findall(r"```.*?```|`.*?`", text, re.S))))


def test_every_config_key_is_in_the_reference():
    schema = Config.model_json_schema()
    keys = {
        key for part in (schema, *schema["$defs"].values()) for key in part.get("properties", ())
    }
    assert keys - code_in("config", "data", "gates", "models", "review") == set()


def test_every_field_of_the_results_is_in_the_reference():
    assert set(Document.model_fields) - code_in("results") == set()


def test_every_section_is_in_the_reference():
    assert set(SECTIONS) - code_in("report") == set()


@pytest.mark.parametrize("page", LINKING_PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
