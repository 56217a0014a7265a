"""The first half of `evalpipe verify`: are the results and their pages as they were written?"""

import re
from collections.abc import Iterator
from pathlib import Path

from evalpipe.cli import terminal
from evalpipe.errors import InputError
from evalpipe.report.formats.html import render
from evalpipe.results.document import Document
from evalpipe.store.history import PAGE, RESULTS, StoredHistory
from evalpipe.store.seal import page_hash, why_broken

_FEWEST_DIGITS = 16
_PRINTED = re.compile("Digest <code>[0-9a-f]{64}</code>")


def typed_digest(typed: str) -> str:
    """A digest as it was copied from paper, without its spaces, dashes and capitals."""
    digits = re.sub(r"[\s.…-]", "", typed).lower()
    if not re.fullmatch(f"[0-9a-f]{{{_FEWEST_DIGITS},64}}", digits):
        raise InputError(
            f"--digest needs the 64 characters of a digest, or at least its first {_FEWEST_DIGITS}."
            " They are the digits 0 to 9 and the letters a to f."
        )
    return digits


def verify_seal(
    results: Path, stored: Document, typed: str | None, templates: Path | None, quiet: bool
) -> bool:
    """Print what was checked, and say whether nothing shows a change."""
    with terminal.progress(stored.name, quiet, "Check the seal"):
        checked = list(_checks(results, stored, templates))
    notes = [sentence for is_sound, sentence in checked if is_sound]
    faults = [sentence for is_sound, sentence in checked if not is_sound]
    if typed and not (stored.digest or "").startswith(typed):
        own = f"theirs is {stored.digest}" if stored.digest else "they have none"
        faults.append(f"These are not the results with the digest that you gave: {own}.")
    for fault in faults:
        terminal.say(("Changed", terminal.STYLES["fail"]), f": {fault}")
    if stored.digest and not (faults or quiet):
        terminal.say(("Unchanged", terminal.STYLES["pass"]), f": {results} gives its digest.")
        terminal.say(f"Digest: {stored.digest}")
        for note in notes:
            terminal.say(note)
        terminal.say(
            f"It agrees with the {len(typed)} characters that you gave."
            if typed
            else "Whoever edits results can compute a new digest, so compare this one with the "
            "signed copy, or pass that to --digest."
        )
    return not faults


def _checks(results: Path, stored: Document, templates: Path | None) -> Iterator[tuple[bool, str]]:
    """For the results and each page: whether it is sound, and a sentence about it."""
    if why := why_broken(results):
        yield False, f"{results} is not as it was written: {why}."
    elif stored.digest:
        yield from _pages(results, stored, templates)
    elif any(_PRINTED.search(page) and stored.run.id in page for page in _texts(results, stored)):
        yield False, f"{results} has no digest, but its page prints one: it was removed."


def _places(results: Path, stored: Document) -> tuple[Path, Path]:
    """The page beside the results, and the run's own page in the history."""
    beside = results.with_suffix(".html")
    if results.name == RESULTS and not beside.is_file():
        return results.with_name(PAGE), results.with_name(PAGE)
    return beside, StoredHistory(results.parent, stored.name).page(stored.run.id)


def _read(page: Path) -> str:
    try:
        return page.read_text("utf-8", "replace")
    except OSError as error:
        raise InputError(f"Cannot read {page}: {error.strerror}.") from None


def _texts(results: Path, stored: Document) -> Iterator[str]:
    return map(_read, filter(Path.is_file, _places(results, stored)))


def _is_page_of(run: Document, page: str, templates: Path | None) -> bool:
    """Whether it is the page that was sealed, or the one that `render` would write today."""
    digest = run.digest or ""
    found = page_hash(page, digest)
    return found == run.run.page_hash or found == page_hash(
        render(run, templates, strict=False), digest
    )


def _pages(results: Path, stored: Document, templates: Path | None) -> Iterator[tuple[bool, str]]:
    beside, own = _places(results, stored)
    files = list(filter(Path.is_file, dict.fromkeys([beside, own])))
    if not files:
        yield True, "No page lies beside the results, so none was checked."
    for file in files:
        page = _read(file)
        if _is_page_of(stored, page, templates):
            yield True, f"{file} is their page, unchanged."
        elif file != own and (other := _other_state(results, stored, page, templates)):
            yield True, f"{file} {other}."
        else:
            cure = "`evalpipe render` writes it afresh; if that made it, pass the same --templates."
            yield False, f"{file} is not the page of these results. {cure}"


def _other_state(results: Path, stored: Document, page: str, templates: Path | None) -> str | None:
    """What a report's address rightly shows after a backfill, an experiment or a failed run."""
    history = StoredHistory(results.parent, stored.name)
    timeline = history.timeline()
    if attempt := timeline.standing(history.unfinished()):
        is_notice = attempt.time in page and "Could not run" in page and "<section" not in page
        unchecked = "says that a later run could not finish. It has no seal, and was not checked"
        return unchecked if is_notice else None
    latest = timeline.latest and timeline.read_whole(timeline.latest)
    if not latest or latest.run.id == stored.run.id:
        return None
    shows = f"shows another run, {latest.run.id}"
    if latest.digest:
        return f"{shows}, and is unchanged" if _is_page_of(latest, page, templates) else None
    return None if _PRINTED.search(page) else f"{shows}, which has no digest, and was not checked"
