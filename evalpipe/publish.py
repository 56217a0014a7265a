"""Put a run in an output folder. A report's page and its index entry follow from its history."""

import warnings
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from pathlib import Path

from evalpipe.errors import InputError
from evalpipe.report.formats.documents import check_formats, convert, formats_of
from evalpipe.report.formats.html import render
from evalpipe.report.formats.index import IndexEntry, index_entry, render_index, unfinished_entry
from evalpipe.report.formats.pages import as_latest, as_past, render_unfinished, render_without_rows
from evalpipe.results.document import Document
from evalpipe.results.judgement import UnfinishedRun
from evalpipe.store import folder as output
from evalpipe.store.atomic import staged, write_atomic
from evalpipe.store.documents import document_bytes, read_document
from evalpipe.store.history import StoredHistory
from evalpipe.store.seal import sealed
from evalpipe.store.upgrade import failure_in_listing
from evalpipe.verdict.history.past_runs import TREND_RUNS, trend
from evalpipe.verdict.history.timeline import Timeline


def with_page(document: Document, templates: Path | None) -> tuple[Document, str]:
    """The document, sealed, and its page."""
    return sealed(document, lambda own: render(own, templates, in_folder=True))


def publish(
    document: Document,
    folder: Path,
    templates: Path | None = None,
    config: Path | None = None,
    keep: int | None = None,
    warn: Callable[[str], None] = warnings.warn,
    history: StoredHistory | None = None,
    paged: Callable[[], tuple[Document, str]] | None = None,
) -> Path:
    """Write the history entry, the results, the page and the index. Returns this run's page.

    Nothing is replaced until all of it is on disk, and the history entry comes first. PDF and
    Word files come last, beside the run's page, so a converter that fails loses nothing. Pass the
    report's `history` if it has been read already, and `paged` if a helper has begun `with_page`.
    """
    output.check_name(document.name)
    output.check_folder(folder)
    history, id = history or StoredHistory(folder, document.name), document.run.id
    check_formats(formats_of(document), templates)
    document, page = paged() if paged else with_page(document, templates)
    page = as_past(page, document.name)
    results, address = document_bytes(document), folder / f"{document.name}.html"
    with output.locked(folder) as drafts:
        history.check_owner(config)
        before = history.timeline()
        timeline = before.with_run(document)
        ids = {run.run.id for run in timeline.runs}
        kept = ids if keep is None else timeline.kept(keep) | {id}
        latest, attempt = timeline.latest or document, timeline.standing(history.unfinished())
        shown = _page(history, timeline, latest, attempt, kept, {id: page}, templates)
        entry = _entry(history, timeline, latest, attempt, max(history.last_change(), id))
        files = {folder / f"{document.name}.json": results, address: shown.encode()}
        with staged(files | _index_files(folder, entry, warn), drafts):
            history.record(document, results, page, config)
            if latest is document:
                _retire_documents(history, before.latest)
        history.remove(ids - kept | {each.id for each in history.unfinished() if each != attempt})
    own = address if latest is document and not attempt else history.page(id)
    for kind, contents in convert(document, formats_of(document), templates):
        write_atomic(own.with_suffix(f".{kind}"), contents)
    return own


def _retire_documents(history: StoredHistory, run: Document | None) -> None:
    """Move a run's PDF and Word files to its history entry, once the report shows another state."""
    for kind in formats_of(run) if run else ():
        file = history.folder / f"{history.name}.{kind}"
        if run and file.is_file():
            file.replace(history.page(run.run.id).with_suffix(file.suffix))


def publish_unfinished(name: str, folder: Path, attempt: UnfinishedRun, config: Path) -> None:
    """Say on a report's page and in the index that it could not run, unless this was a backfill."""
    if not output.is_in_use(folder):
        return
    output.check_name(name)
    history = StoredHistory(folder, name)
    with output.locked(folder) as drafts:
        history.check_owner(config)
        timeline, earlier = history.timeline(), history.unfinished()
        if timeline.standing([*earlier, attempt]) != attempt:
            return
        latest = timeline.latest
        entry = _entry(history, timeline, latest, attempt, attempt.id)
        files = {folder / f"{name}.html": _page(history, timeline, latest, attempt).encode()}
        with staged(files | _index_files(folder, entry, lambda _: None), drafts):
            history.record_unfinished(attempt)
            _retire_documents(history, latest)
        history.remove([each.id for each in earlier])


def withdraw_unfinished(name: str, folder: Path) -> None:
    """Remove a report that has only ever failed, once its config is known to write others."""
    history = StoredHistory(folder, name)
    if (attempts := history.unfinished()) and not history.timeline().runs:
        with output.locked(folder):
            (folder / f"{name}.html").unlink(missing_ok=True)
            history.remove([each.id for each in attempts])


def _page(
    history: StoredHistory,
    timeline: Timeline,
    latest: Document | None,
    attempt: UnfinishedRun | None,
    kept: Collection[str] | None = None,
    unsaved: Mapping[str, str] = {},
    templates: Path | None = None,
) -> str:
    """The page for the report's own address. A run that it links to and that has none gets one.

    `kept` are the runs that pruning spares, and `unsaved` the pages that are not yet on disk.
    """
    past = latest.history.trend if latest and latest.history and not attempt else []
    wanted = {latest and latest.run.id, *(x.id for x in past if kept is None or x.id in kept)}
    with_pages = set(unsaved)
    for run in (each for each in timeline.runs if each.run.id in wanted - with_pages):
        file = history.page(run.run.id)
        if not file.is_file() and (whole := timeline.read_whole(run)):
            drawn = render(whole, templates, in_folder=True, strict=False)
            write_atomic(file, as_past(drawn, history.name).encode())
        if file.is_file():
            with_pages.add(run.run.id)
    if attempt:
        return render_unfinished(history.name, attempt, latest)
    assert latest
    if not latest.has_rows:
        measured = (run for run in timeline.counted() if run.has_rows)
        linked = (x for x in measured if x.run.id in unsaved or history.page(x.run.id).is_file())
        return render_without_rows(latest, in_folder=True, last=next(linked, None))
    page = unsaved.get(latest.run.id) or history.page(latest.run.id).read_text("utf-8")
    return as_latest(page, history.name, with_pages)


def _entry(
    history: StoredHistory,
    timeline: Timeline,
    latest: Document | None,
    attempt: UnfinishedRun | None,
    last_change: str,
) -> IndexEntry:
    entry = None
    if latest:
        # The run's own trend lacks the dates that were backfilled after it.
        points = timeline.series(latest, TREND_RUNS).points if latest.has_rows else []
        entry = index_entry(latest, trend(points, latest))
    if attempt:
        entry = unfinished_entry(history.name, attempt, entry)
    assert entry
    return entry.model_copy(update={"name": history.name, "last_change": last_change})


def _index_files(folder: Path, own: IndexEntry, warn: Callable[[str], None]) -> dict[Path, bytes]:
    """The index, and those of its entries that are new."""
    entries, files = [own], dict[Path, bytes]()
    for name in output.report_names(folder) - {own.name}:
        history = StoredHistory(folder, name)
        with suppress(OSError, ValueError):
            entry = IndexEntry.model_validate_json(output.listing(folder, name).read_bytes())
            if entry.last_change == history.last_change():
                entries.append(entry)
                continue
        with suppress(InputError):  # a pair of HTML and JSON files that is not ours
            entries.append(entry := _rebuilt(history))
            files[output.listing(folder, name)] = entry.model_dump_json().encode()
    files[output.listing(folder, own.name)] = own.model_dump_json().encode()
    index = folder / output.INDEX
    if output.may_write_index(folder):
        return files | {index: render_index(entries).encode()}
    warn(f"{index} is not evalpipe's, so it was left alone. Move it to get our index.")
    return files


def _rebuilt(history: StoredHistory) -> IndexEntry:
    """A report's entry from its history. A page that shows another state is put right too."""
    folder, name = history.folder, history.name
    if failure := failure_in_listing(output.listing(folder, name)):
        history.record_unfinished(failure)
    timeline = history.timeline()
    latest, attempt = timeline.latest, timeline.standing(history.unfinished())
    if not (latest or attempt):  # it was copied in without its history
        return index_entry(read_document(folder / f"{name}.json")).model_copy(update={"name": name})
    if attempt or (latest and latest.run.id != history.last_change()):
        write_atomic(folder / f"{name}.html", _page(history, timeline, latest, attempt).encode())
    return _entry(history, timeline, latest, attempt, history.last_change())
