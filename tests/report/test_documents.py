"""PDF, Word and the figures, from the real converters, and turned into pictures of their pages."""

import csv
import re
import shutil
import subprocess
from base64 import b64encode
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

import docx
import numpy as np
import pytest
from docx.shared import Pt
from PIL import Image

import evalpipe
from docs.follow_recipe import follow
from evalpipe.cli import main
from evalpipe.report.formats.documents import convert
from evalpipe.report.formats.pdf import to_pdf
from evalpipe.report.formats.word import to_docx
from tests.report.cases import scored

ROOT = Path(__file__).parents[2]
ROWS = scored(200)
needs_converters = pytest.mark.skipif(
    not all(map(shutil.which, ("chromium", "lowriter", "lomath", "pdftoppm"))),
    reason="on Debian: apt-get install chromium libreoffice-writer libreoffice-math poppler-utils",
)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def command(*arguments):
    with pytest.raises(SystemExit) as stop:
        main(list(arguments))
    return stop.value.code or 0


def small(sections=("errors",), rows=ROWS, slices=(), as_of=None, **report):
    config = {
        "dataset": {"target": "y", "positive": "churned"},
        "models": {"m": {"scores": "p0"}},
        "intervals": {"replicates": 100},
        "slices": list(slices),
        "as_of": as_of,
        "report": {"sections": list(sections), **report},
    }
    return evalpipe.run(config, rows)


def pages_of(pdf):
    """Each page's text, and its picture in red, green and blue."""
    texts = subprocess.check_output(["pdftotext", "-layout", pdf, "-"], text=True).split("\f")[:-1]
    subprocess.run(["pdftoppm", "-r", "30", pdf, f"{pdf}-page"], check=True)
    files = sorted(pdf.parent.glob(f"{pdf.name}-page*"))
    pictures = [np.asarray(Image.open(each)).astype(int) for each in files]
    return [" ".join(text.split()) for text in texts], pictures


@needs_converters
def test_the_recipe_gives_a_committee_both_documents(tmp_path):
    follow("committee-document")
    results = evalpipe.load("reports/committee.json")._document
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    subprocess.run(
        ["lowriter", profile, "--convert-to", "pdf", "reports/committee.docx"], check=True
    )

    for pdf in (Path("reports/committee.pdf"), Path("committee.pdf")):
        texts, pictures = pages_of(pdf)
        first = ("Choose boosting", "Approve boosting", results.digest, "Name and signature")
        assert [each for each in first if each not in texts[0]] == []
        body = next(at for at, text in enumerate(texts) if text.startswith("Appendix"))
        assert body <= 12
        appendix = " ".join(texts[body:])
        assert all(x in appendix for x in ("It misleads", "Config hash", "Every difference"))
        for number, (text, picture) in enumerate(zip(texts, pictures, strict=True), start=1):
            assert results.run.id in text and results.digest[:16] in text
            assert re.search(rf"\b{number} (/|of) {len(texts)}\b", text)
            assert "¿" not in text  # LibreOffice's mark of an equation that it cannot read
            ink = picture.min(axis=2) < 200
            assert ink[:-25].any(), f"page {number} is blank"
            assert not (ink[:, :12].any() or ink[:, -12:].any()), f"page {number} spills"
        curves = next(x for text, x in zip(texts, pictures, strict=True) if "ROC curve" in text)
        assert (curves[..., 0] - curves[..., 2] > 40).sum() > 40  # boosting's orange lines

    word = docx.Document("reports/committee.docx")
    headings = [each.text for each in word.paragraphs if each.style.name == "Heading 1"]
    assert {"Gates", "Fairness", "Appendix"} <= {*headings}
    assert any(table.cell(0, 0).text == "Requirement" for table in word.tables)
    assert len(word.element.xpath("//m:oMath")) > 30
    for shape in word.inline_shapes:
        image = word.part.related_parts[shape._inline.xpath(".//a:blip/@r:embed")[0]].image
        assert image.px_width / shape.width.inches >= 300


def magenta():
    Image.new("RGB", (300, 300), (255, 0, 255)).save("local.png")
    return Path("local.png").absolute()


def naming_local_files():
    picture = magenta()
    Path("local.txt").write_text("PRIVATE")
    image = f'<image href="{picture}" width="300" height="300"/>'
    drawing = f'<svg xmlns="http://www.w3.org/2000/svg" width="300" height="300">{image}</svg>'
    embedded = f"data:image/svg+xml;base64,{b64encode(drawing.encode()).decode()}"
    return (
        f'<body><p>Kept</p><img src="{picture}"><img src="{picture.as_uri()}">{drawing}'
        f'<img src="{embedded}"><iframe src="{Path("local.txt").absolute().as_uri()}"></iframe>'
    )


def is_magenta(pixels):
    return ((pixels[..., 0] > 200) & (pixels[..., 1] < 50) & (pixels[..., 2] > 200)).any()


@needs_converters
def test_the_browser_reads_no_file_that_a_page_names():
    Path("x.pdf").write_bytes(to_pdf(naming_local_files()))
    (text, *_), (picture, *_) = pages_of(Path("x.pdf"))
    assert (text, is_magenta(picture)) == ("Kept", False)


def test_word_reads_no_file_that_a_page_names():
    archive = ZipFile(BytesIO(to_docx(naming_local_files(), "", None)))
    text = archive.read("word/document.xml").decode()
    assert "Kept" in text and "PRIVATE" not in text
    for name in (each for each in archive.namelist() if "media" in each):
        assert not is_magenta(np.asarray(Image.open(archive.open(name)).convert("RGB")))


def test_a_teams_section_and_reference_document_carry_over_to_word():
    Path("layout/sections").mkdir(parents=True)
    Path("layout/sections/scope.html").write_text("<section><h2>Scope</h2><p>EU</p></section>")
    theirs = docx.Document()
    theirs.styles["Heading 1"].font.size = Pt(33)
    theirs.sections[0].footer.paragraphs[0].text = "Confidential"
    theirs.save("layout/reference.docx")
    document = small(["errors", "scope"], templates="layout")._document
    word = docx.Document(BytesIO(dict(convert(document, ["docx"], Path("layout")))["docx"]))
    assert [x.text for x in word.paragraphs if x.style.name == "Heading 1"] == ["Errors", "Scope"]
    assert word.styles["Heading 1"].font.size == Pt(33)
    own, ours = (each.text for each in word.sections[0].footer.paragraphs)
    assert (own, document.run.id in ours) == ("Confidential", True)
    Path("layout/reference.docx").write_text("no archive")
    with pytest.raises(evalpipe.InputError, match="not a Word document"):
        small(templates="layout", formats="docx")


def test_a_missing_browser_is_told_before_the_data_is_read(monkeypatch, capsys):
    monkeypatch.setenv("PATH", "")
    monkeypatch.delenv("EVALPIPE_BROWSER", raising=False)
    config = "dataset: {path: no.csv, target: y}\nmodels: {m: {scores: s}}\nreport: {formats: pdf}"
    Path("job.yaml").write_text(config)
    assert command("run", "job.yaml") == 2
    assert "job.yaml:3: " in (said := capsys.readouterr().err) and "Chromium" in said


def test_a_browser_that_fails_loses_no_results(monkeypatch):
    monkeypatch.setenv("EVALPIPE_BROWSER", "false")
    with pytest.raises(evalpipe.errors.OutputError, match="could not print"):
        small(formats="pdf").save()
    assert command("verify", "reports/report.json") == 0


def test_a_document_stays_beside_the_page_of_its_own_run(monkeypatch):
    def stand_in(document, formats, templates):
        return [(each, document.run.as_of[:10].encode()) for each in formats]

    def beside_results():
        files = Path("reports/history/report").glob("*/report.docx")
        return {x.read_text(): evalpipe.load(x.with_name("results.json")) for x in files}

    monkeypatch.setattr("evalpipe.publish.convert", stand_in)
    small(formats="docx", as_of="2025-03-02").save()
    small(formats="docx", as_of="2025-03-01").save()
    assert Path("reports/report.docx").read_text() == "2025-03-02"
    small(as_of="2025-03-03").save()
    assert not Path("reports/report.docx").exists()
    dates = {text: each._document.date for text, each in beside_results().items()}
    assert dates == {"2025-03-01": "2025-03-01", "2025-03-02": "2025-03-02"}


def test_figures_are_files_with_numbers_as_numbers_and_text_as_text():
    rows = ROWS.with_columns(team=np.array(["=1+1", "@sum", "-1 +x", "Zürich"] * 50))
    small(["errors", "metrics", "slices"], rows, ["team"]).save()
    assert command("render", "reports/report.json", "--figures", "out") == 0

    def read(name):
        return list(csv.DictReader(Path("out", name).read_text("utf-8-sig").splitlines()))

    listed = {each["file"] for each in read("captions.csv")}
    assert listed | {"captions.csv"} == {each.name for each in Path("out").iterdir()}
    charts = re.findall('id="chart-(.*?)"', Path("reports/report.html").read_text())
    assert {x for x in listed if x[-4:] != ".csv"} == {
        f"{name}.{kind}" for name in charts for kind in ("svg", "png")
    }
    assert Image.open(f"out/{charts[0]}.png").width > 1200
    flagged = rows.filter(y="churned")["p0"] >= 0.5
    recall = next(x for x in read("metrics-table.csv") if x["Metric"] == "Recall")
    value, low, high = map(float, list(recall.values())[-3:])
    assert low < value == pytest.approx(flagged.mean(), abs=0.005) and value < high
    cells = {cell for x in listed if x[-4:] == ".csv" for row in read(x) for cell in row.values()}
    assert {"'=1+1", "'@sum", "'-1 +x", "Zürich"} <= cells
    assert [x for x in cells if re.match(r"[=@+]|-(?![\d.]+$)", x)] == []
