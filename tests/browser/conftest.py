import shutil

import pytest

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]


# Playwright keeps an event loop running, which must be gone before other tests start theirs.
@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.skip("chromium is not on PATH (on Debian: apt-get install chromium)")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a page from a file. The test fails if it logs an error or asks for anything else."""
    tabs, complaints = [], []

    def visit(html, width=1280, **options):
        file = tmp_path / f"{len(tabs)}.html"
        file.write_text(html, encoding="utf-8")
        tab = browser.new_page(viewport={"width": width, "height": 800}, **options)
        tabs.append(tab)
        tab.on("console", lambda message: complaints.append(message.text))
        tab.on("pageerror", complaints.append)
        tab.on("request", lambda sent: sent.url == file.as_uri() or complaints.append(sent.url))
        tab.goto(file.as_uri())
        return tab

    yield visit
    for tab in tabs:
        tab.close()
    assert not complaints
