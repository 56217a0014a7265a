import shutil
import subprocess

import pytest

from evalpipe.report.formats.html import render
from evalpipe.report.formats.index import index_entry, render_index
from tests.laws.first_page import left_off
from tests.report.cases import HOSTILE, configured, document, page, troubled

OVERFLOW = "document.documentElement.scrollWidth - document.documentElement.clientWidth"
CLASHING_LABELS = """() => [...document.querySelectorAll('.picture svg')].flatMap((svg) => {
  const frame = svg.getBoundingClientRect();
  const labels = [...svg.querySelectorAll('text')]
    .map((text) => [text.textContent, text.getBoundingClientRect()]);
  const cut = (a) => a.left < frame.left - 1 || a.right > frame.right + 1
    || a.top < frame.top - 1 || a.bottom > frame.bottom + 1;
  const meet = (a, b) => a !== b && Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1
    && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 3;
  return labels.filter(([, a]) => cut(a) || labels.some(([, b]) => meet(a, b))).map(([t]) => t);
})"""
A4_TEXT_WIDTH = 680  # 180 mm


def html_of(case):
    if case == "heat":
        return render(configured("multiclass", sections=["errors"]))
    if case == "index":
        return render_index(index_entry(document(name)) for name in ("with_history", "crowded"))
    return page(case)


@pytest.mark.parametrize("case", ["three_models", "crowded", "thirty_classes", "index"])
def test_nothing_spills_or_overlaps_on_a_phone_or_on_paper(visit, case):
    tab = visit(html_of(case), width=375)
    tab.evaluate("document.querySelectorAll('details').forEach((fold) => fold.open = true)")
    assert tab.evaluate(OVERFLOW) == 0
    assert tab.evaluate(CLASHING_LABELS) == []
    tab.emulate_media(media="print")
    tab.set_viewport_size({"width": A4_TEXT_WIDTH, "height": 1000})
    assert tab.evaluate(OVERFLOW) == 0


@pytest.mark.parametrize("case", ["three_models", "with_history"])
def test_the_summary_fits_the_first_screen_and_the_contents_stay_in_view(visit, case):
    tab = visit(page(case))
    summary = tab.locator("#summary").bounding_box()
    assert summary["y"] + summary["height"] <= 800
    tab.click("nav >> text=Provenance")
    assert tab.locator("nav").bounding_box()["y"] == pytest.approx(0, abs=1)


def test_the_main_example_is_short_and_its_matrix_is_within_two_screens(visit):
    tab = visit(page("main"))
    matrix = tab.locator("#errors table").bounding_box()
    assert matrix["y"] + matrix["height"] <= 2 * 720
    assert tab.evaluate("document.documentElement.scrollHeight") <= 8567


def test_a_wide_matrix_keeps_its_row_names_on_a_phone(visit):
    tab = visit(page("thirty_classes"), width=375)
    matrix = tab.locator("#errors .scroll:has(.heat)").first
    assert matrix.evaluate("(box) => (box.scrollLeft = 300, box.scrollLeft)") > 200
    name = matrix.locator("tbody th").first.bounding_box()
    assert 0 <= name["x"] < name["x"] + name["width"] < 375 / 2


@pytest.mark.parametrize("case", ["with_history", "heat", "index"])
def test_no_serious_accessibility_violation(visit, case):
    axe = pytest.importorskip("axe_playwright_python.sync_playwright").Axe()
    violations = axe.run(visit(html_of(case)), options={"resultTypes": ["violations"]}).response[
        "violations"
    ]
    serious = [v for v in violations if v["impact"] in ("serious", "critical")]
    assert [(v["id"], v["nodes"][0]["html"]) for v in serious] == []


def test_with_scripts_off_everything_but_the_explorer_is_there_and_prints(visit, tmp_path):
    tab = visit(page("main"), java_script_enabled=False)
    for part in ("#chart-roc svg", "#chart-reliability .picture", "#errors table", "math"):
        assert tab.locator(part).first.is_visible()
    assert tab.locator("#chart-roc .picture title").count() > 0
    assert tab.locator("#explorer").is_hidden()
    if not shutil.which("pdftotext"):
        pytest.skip("pdftotext is not on PATH (on Debian: apt-get install poppler-utils)")
    tab.pdf(path=tmp_path / "report.pdf", prefer_css_page_size=True)
    printed = subprocess.check_output(["pdftotext", tmp_path / "report.pdf", "-"], text=True)
    assert "It misleads" in printed  # folded on screen
    sheet = next(sheet for sheet in printed.split("\f") if "ROC curve" in sheet)
    assert "The diagonal is chance" in " ".join(sheet.split("Precision-recall curve")).replace(
        "\n", " "
    )


def test_a_tooltip_shows_users_text_as_text(visit):
    tab = visit(page("crowded"))
    tab.locator("#chart-roc [data-tip]").last.hover(force=True)
    assert f", {HOSTILE} (cutoff 0.5): recall" in tab.inner_text("#tooltip")
    assert HOSTILE in tab.inner_text("[data-show=sentence]")


def test_a_metrics_name_leads_to_its_formula_and_on_to_its_guidance(visit):
    tab = visit(page("main"))
    tab.click("#summary .tiles >> text=Recall")
    tab.click(":target a")
    tab.wait_for_selector("#guide-recall", state="visible")
    assert "share of positives that are found" in tab.inner_text(":target")


def test_the_first_printed_page_stands_alone(visit, tmp_path):
    if not shutil.which("pdftotext"):
        pytest.skip("needs poppler-utils")
    visit(page("three_models")).pdf(path=tmp_path / "all.pdf", prefer_css_page_size=True)
    command = ["pdftotext", "-l", "1", tmp_path / "all.pdf", "-"]
    first = " ".join(subprocess.check_output(command, text=True).split())
    run = document("three_models").run
    assert all(x in first for x in (run.time[:10], run.data_hash[:12], "Its gates", "signature"))
    assert "Each requirement" not in first


@pytest.mark.parametrize(
    "results",
    [
        pytest.param(lambda: configured("crowded", sections=["summary", "gates"]), id="long names"),
        pytest.param(lambda: troubled(3), id="3 models"),
        pytest.param(lambda: troubled(12), id="12 models"),
    ],
)
def test_one_printed_sheet_holds_all_that_matters(visit, tmp_path, results):
    if not shutil.which("pdftotext"):
        pytest.skip("needs poppler-utils")
    results = results()
    tab = visit(render(results, on_paper=True))
    tab.pdf(path=tmp_path / "all.pdf", prefer_css_page_size=True)
    command = ["pdftotext", "-raw", "-l", "1", tmp_path / "all.pdf", "-"]
    first = " ".join(subprocess.check_output(command, text=True).replace("-\n", "-").split())
    assert "Name and signature" in first  # the last thing on the page
    assert left_off(results, first) == []


def test_the_confusion_matrix_is_within_two_screens(visit):
    matrix = visit(page("main")).locator("#errors .matrix").bounding_box()
    assert matrix["y"] + matrix["height"] <= 1600


def test_the_contents_mark_the_last_section_too(visit):
    tab = visit(page("main"))
    tab.click("nav >> text=Provenance")
    tab.wait_for_selector("nav [aria-current][href='#provenance']")
    assert tab.locator("nav [aria-current]").count() == 1


def test_a_point_that_is_not_drawn_still_has_its_tooltip(visit):
    tab = visit(page("main"))
    point = tab.locator('.picture path[pointer-events="all"]:visible').last
    point.hover(force=True)
    assert tab.inner_text("#tooltip") == point.get_attribute("data-tip")
