"""The explorer in a stock Firefox, which Playwright cannot drive."""

import os
import shutil
import socket

import pytest

from tests.report.cases import page

SHOWN = """return Object.fromEntries(
  [...document.querySelectorAll('[data-show]')].map((x) => [x.dataset.show, x.textContent]))"""
SPILLS = "return document.documentElement.scrollWidth > document.documentElement.clientWidth"


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    marionette = pytest.importorskip("marionette_driver.marionette")
    if not (program := shutil.which("firefox-esr")):
        pytest.skip("firefox-esr is not on PATH (on Debian: apt-get install firefox-esr)")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    folder = str(tmp_path_factory.mktemp("firefox"))
    browser = marionette.Marionette(
        bin=os.path.realpath(program),
        port=port,
        headless=True,
        workspace=folder,
        gecko_log=f"{folder}/log",
    )
    browser.start_session()
    yield browser
    browser.cleanup()


@pytest.fixture
def tab(firefox, tmp_path):
    (file := tmp_path / "page.html").write_text(page("main"), encoding="utf-8")
    firefox.navigate(file.as_uri())
    return firefox


def control(tab, name):
    return tab.find_element("id", f"explorer-{name}")


def test_a_typed_cutoff_and_a_decimal_comma(tab):
    start = tab.execute_script(SHOWN)
    assert start["sentence"].startswith("At 0.5, 4 of 63 malignant cases are missed")
    control(tab, "typed").clear()
    control(tab, "typed").send_keys("0,0")
    assert tab.execute_script(SHOWN)["fn"] == "0"
    control(tab, "reset").send_keys(" ")
    assert tab.execute_script(SHOWN) == start


@pytest.mark.parametrize("way", ["back", "reload"])
def test_controls_and_figures_agree_on_coming_back(tab, way):
    control(tab, "model").send_keys("forest + s")
    control(tab, "cost-fn").send_keys("7")
    if way == "back":
        tab.navigate("about:blank")
        tab.go_back()
    else:
        tab.refresh()
    figures = tab.execute_script(SHOWN)
    assert control(tab, "typed").get_property("value") == figures["cutoff"]
    tab.execute_script(
        "arguments[0].dispatchEvent(new Event('input', {bubbles: true}))", [control(tab, "model")]
    )
    assert tab.execute_script(SHOWN) == figures


def test_nothing_spills_in_a_narrow_window(tab):
    tab.set_window_rect(width=450, height=800)
    assert not tab.execute_script(SPILLS)
