"""A short summary for a pull request or a job page."""

import re
from collections.abc import Iterator, Sequence
from operator import itemgetter

from evalpipe.report.formats import summary
from evalpipe.report.formats.summary import Unfinished
from evalpipe.report.text import joined
from evalpipe.report.view import View
from evalpipe.report.wording import grounds
from evalpipe.report.wording.latest import fresh_sentence
from evalpipe.report.wording.switching import file_in_words, flip_tables, swaps_in_words
from evalpipe.results.document import Document
from evalpipe.results.lookup import grouped

_MOST_FLIPS = 20  # of each change, as a comment on a pull request has a limit of length
# An underscore between letters is inert, and ids such as roc_auc read better left alone.
_MARKUP = re.compile(r"[\\`*\[\]|#~$]|(?<![^\W_])_|_(?![^\W_])")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
_AUTOLINK = re.compile(r"(@|:(?=//)|\bwww(?=\.))")


def render_markdown(runs: Sequence[Document | Unfinished]) -> str:
    """Each run's verdict, gates, main figures, flipped items and findings, under its title."""
    return "\n\n".join(block for run in runs for block in _blocks(run)) + "\n"


def _text(text: str) -> str:
    """One line that shows as it was written, and links to or mentions nobody."""
    line = re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", text).strip()
    escaped = _MARKUP.sub(r"\\\g<0>", line).translate(_ENTITIES)
    return _AUTOLINK.sub("\\1\N{WORD JOINER}", escaped)


def _table(rows: list[list[str]]) -> str:
    heading, *body = ([_text(cell) for cell in row] for row in rows)
    return "\n".join(f"| {' | '.join(row)} |" for row in [heading, ["---"] * len(heading), *body])


def _blocks(run: Document | Unfinished) -> Iterator[str]:
    if isinstance(run, Unfinished):
        yield f"## {_text(run.name)}"
        yield f"**No report.** The run did not happen: {_text(run.error)}"
        return
    yield f"## {_text(run.title)}"
    if not run.has_rows:
        state = run.verdict or ("waived" if run.findings[0].waived else "none")
        yield f"**Verdict: {state}**. {_text(run.findings[0].message)}"
        return
    view = View(run)
    if run.verdict:
        rows, rest = summary.gate_table(run)
        verdict = run.verdict + grounds.qualifier(run)
        yield f"**Verdict: {verdict}**. {_text(grounds.verdict_grounds(run))}"
        if rows:
            yield _table([["Status", "Gate", "For", "Value", "Note"], *rows])
        yield from filter(None, [rest])
    if run.waivers:
        yield "\n".join(
            f"- **Waiver {each.status}.** {_text(grounds.waiver_line(each))}"
            for each in run.waivers
        )
    yield f"Evaluated: {_text(joined(summary.subject(view), summary.errors_line(view)))}"
    if view.leading:
        yield _table(summary.figures(view))
    lines = [summary.comparison_line(view), swaps_in_words(view), fresh_sentence(view)]
    yield from filter(None, map(_text, lines))
    for caption, (heads, *flips) in flip_tables(view):
        shown = [row for own in grouped(flips, itemgetter(0)).values() for row in own[:_MOST_FLIPS]]
        yield from (f"{_text(caption)}:", _table([heads, *shown]))
    if files := [(who.model, who.own_file) for who in view.leaders if who.own_file]:
        yield "\n".join(
            f"- **{_text(name)}**, from {_text(file_in_words(x))}." for name, x in files
        )
    if run.findings:
        yield "\n".join(f"- **{f.severity}** `{f.code}`: {_text(f.message)}" for f in run.findings)
