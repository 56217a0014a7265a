"""The author's own words: where they are printed, and that they stay text."""

import re
from pathlib import Path

import pytest
import yaml
from lxml import html

import evalpipe
from evalpipe.report.formats.html import render
from tests.report.cases import scored

ROWS = scored(120)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def config(commentary, sections=("summary", "gates", "errors"), **report):
    return {
        "dataset": {"target": "y", "positive": "churned"},
        "models": {"m": {"scores": "p0"}},
        "intervals": {"replicates": 100},
        "report": {"commentary": commentary, "sections": list(sections), **report},
    }


def page(*arguments, **keys):
    return html.parse(evalpipe.run(config(*arguments, **keys), ROWS).save()).getroot()


def test_each_text_is_under_its_section_and_marked_even_if_the_section_is_empty_or_a_teams():
    Path("layout/sections").mkdir(parents=True)
    Path("layout/sections/scope.html").write_text("<section id='scope'><h2>Scope</h2></section>")
    texts = {"summary": "**Approve**", "errors": "# Misses\nFew.", "gates": "None.", "scope": "EU"}
    root = page(texts, list(texts), templates="layout")
    assert "Approve" in root.xpath("//*[@id='summary']//*[@class='commentary']//strong/text()")
    assert root.xpath("//*[@id='errors']/*[@class='commentary']/h3/text()") == ["Misses"]
    words = [" ".join(each.text_content().split()) for each in root.find_class("commentary")]
    assert [each.split()[-1] for each in words] == ["Approve", "Few.", "None.", "EU"]
    assert all(each.startswith("The author’s") for each in words)


def test_markup_pictures_and_links_to_files_stay_text():
    written = [
        "<script>1</script>",
        '<img src="a.png">',
        "![a](a.png)",
        "[a](file:///a.txt)",
        "[a](javascript:1)",
        "{{ 7 * 7 }}",
    ]
    text = "\n\n".join([*written, "[policy](https://example.org)"])
    (words,) = page({"errors": text}).find_class("commentary")
    assert [each.text for each in words[1:-1]] == written
    assert words.xpath(".//@href | .//@src") == ["https://example.org"]


def test_a_long_opinion_goes_on_after_the_first_page_and_loses_nothing():
    paragraphs = [f"Point {number}. " + "Some words. " * 15 for number in range(8)]
    root = page({"summary": "\n\n".join(paragraphs)})
    first, rest = (root.get_element_by_id(id).text_content() for id in ("summary", "opinion"))
    assert "Point 0" in first and "Point 7" in rest and "goes on after this page" in first
    assert re.findall(r"Point (\d)", first + rest) == list("01234567")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_is_found_beside_the_config_that_names_it_and_is_stored(encoding, monkeypatch):
    monkeypatch.setenv("API_TOKEN", "s3cret-value")
    Path("base").mkdir()
    Path("base/my notes.md").write_text("Prüfung s3cret-value", encoding)
    base = config({"summary": "my notes.md", "errors": "Key ${API_TOKEN}"})
    Path("base/base.yaml").write_text(yaml.safe_dump(base))
    Path("job.yaml").write_text("extends: base/base.yaml")
    evalpipe.run("job.yaml", ROWS).save()
    Path("base/my notes.md").unlink()
    stored = evalpipe.load("reports/job.json")._document
    assert stored.commentary == {"summary": "Prüfung ${API_TOKEN}", "errors": "Key ${API_TOKEN}"}
    assert "Prüfung" in render(stored)


def test_an_earlier_draft_is_not_printed_as_a_change():
    sections = ["summary", "history"]
    evalpipe.run(config({"summary": "Reject it"}, sections), ROWS).save()
    second = evalpipe.run(config({"summary": "Approve it"}, sections), ROWS, history="reports")
    assert "Reject" not in second.save().read_text() + Path("reports/report.json").read_text()


@pytest.mark.parametrize(
    ("commentary", "message"),
    [
        ({"erors": "x"}, "Did you mean 'errors'"),
        ({"curves": "x"}, "leaves out 'curves'"),
        ({"errors": "gone.md"}, "Cannot read gone.md"),
    ],
)
def test_commentary_that_would_be_lost_is_refused(commentary, message):
    with pytest.raises(evalpipe.InputError, match=message):
        evalpipe.run(config(commentary), ROWS)
