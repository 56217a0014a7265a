"""A page printed to PDF by an installed Chrome, Edge or Chromium."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from evalpipe.errors import InputError, OutputError

_VARIABLE = "EVALPIPE_BROWSER"
_BROWSERS = (
    *("google-chrome", "google-chrome-stable", "chrome", "microsoft-edge", "msedge"),
    *("chromium", "chromium-browser"),
    *(
        f"/Applications/{name}.app/Contents/MacOS/{name}"
        for name in ("Google Chrome", "Microsoft Edge", "Chromium")
    ),
    *(
        rf"%{folder}%\{program}"
        for folder in ("ProgramFiles", "ProgramFiles(x86)", "LocalAppData")
        for program in (
            r"Google\Chrome\Application\chrome.exe",
            r"Microsoft\Edge\Application\msedge.exe",
        )
    ),
)
_FLAGS = (
    *("--headless", "--no-pdf-header-footer", "--generate-pdf-document-outline"),
    *("--no-first-run", "--disable-gpu", "--disable-extensions", "--disable-dev-shm-usage"),
    *("--use-mock-keychain", "--password-store=basic"),
    # No address resolves, so neither the page nor the browser itself reaches the network.
    *("--host-resolver-rules=MAP * ~NOTFOUND", "--no-proxy-server"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
)
# It comes first, so it holds even if a team's own base template has no policy.
_OPENING = (
    '<!doctype html><meta charset="utf-8"><meta http-equiv="Content-Security-Policy" '
    "content=\"default-src 'none'; style-src 'unsafe-inline'; img-src data:; font-src data:\">"
)
_MOST_SECONDS = 300


def find_browser() -> str:
    """The browser that the environment names, or else the first that is installed."""
    named = os.environ.get(_VARIABLE)
    programs = [named] if named else map(os.path.expandvars, _BROWSERS)
    if found := next(filter(None, map(shutil.which, programs)), None):
        return found
    cause = f"{_VARIABLE} names no program" if named else "none is installed"
    raise InputError.shareable(
        f"A PDF is printed by Chrome, Edge or Chromium, and {cause}. Install one, or set "
        f"{_VARIABLE} to the path of its program.",
        ("report", "formats"),
    )


def to_pdf(page: str) -> bytes:
    """The page as the browser prints it, with a fresh profile."""
    browser = find_browser()
    # The browser's sandbox refuses to start as root, which is usual in a container.
    as_root = ["--no-sandbox"] if sys.platform == "linux" and os.geteuid() == 0 else []
    with TemporaryDirectory(prefix="evalpipe-", ignore_cleanup_errors=True) as name:
        source, printed, log = (Path(name, each) for each in ("page.html", "page.pdf", "log"))
        source.write_text(_OPENING + page, "utf-8")
        places = [f"--user-data-dir={Path(name, 'profile')}", f"--print-to-pdf={printed}"]
        command = [browser, *_FLAGS, *as_root, *places, source.as_uri()]
        try:
            # A pipe would stay open for as long as any of the browser's helpers lives.
            with log.open("wb") as output:
                subprocess.run(command, stdout=output, stderr=output, timeout=_MOST_SECONDS)
        except (OSError, subprocess.TimeoutExpired) as error:
            said = getattr(error, "strerror", f"it took over {_MOST_SECONDS} seconds")
        else:
            contents = printed.read_bytes() if printed.is_file() else b""
            if contents.rstrip().endswith(b"%%EOF"):
                return contents
            said = log.read_text("utf-8", "replace").strip()[-400:] or "it gave no reason"
    raise OutputError(
        f"{browser} could not print the PDF: {said.rstrip('.')}. Set {_VARIABLE} to another "
        "browser, and use `evalpipe render` on the results."
    )
