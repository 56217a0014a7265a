"""The author's own words: read from the config, and turned from Markdown into harmless HTML."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from evalpipe.config.loading import Loaded
from evalpipe.config.schema import Config
from evalpipe.config.values import is_markdown_file
from evalpipe.errors import InputError, Problem, suggest

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

_KEY = ("report", "commentary")
_LINK = re.compile("https?://|mailto:|#", re.IGNORECASE)
_FIRST_PAGE_LINES = 6
_CHARACTERS_IN_A_LINE = 110


@dataclass(frozen=True)
class Commentary:
    """One section's commentary as HTML. `rest` is what the first page has no room for."""

    opening: str
    rest: str


def commentary_files(config: Config) -> dict[str, str]:
    """The sections whose commentary is the path of a file, with that path."""
    lines = {section: text.strip() for section, text in config.report.commentary.items()}
    return {name: text for name, text in lines.items() if is_markdown_file(text)}


def read_commentary(loaded: Loaded) -> dict[str, str]:
    """Each section's Markdown, with no secret in it."""
    files = {name: loaded.scrub(text) for name, text in _read_files(loaded.config).items()}
    texts = loaded.stored["report"]["commentary"] | files
    return {section: text.strip() for section, text in texts.items() if text.strip()}


def check_commentary(config: Config, shown: Collection[str], known: Sequence[str]) -> None:
    """Refuse commentary that could not be read, or that would not be printed."""
    problems = [
        Problem(
            f"`report.sections` leaves out {name!r}. List it there, or move this commentary."
            if name in known
            else f"There is no section {name!r}. {suggest(name, known, len(known))} The opinion "
            "on the first page goes under `summary`.",
            (*_KEY, name),
        )
        for name in config.report.commentary
        if name not in shown
    ]
    if problems:
        raise InputError(problems)
    _read_files(config)


def _read_files(config: Config) -> dict[str, str]:
    texts = {}
    for section, path in commentary_files(config).items():
        try:
            written = config.path(path).read_bytes()
            is_wide = written[:2] in (b"\xff\xfe", b"\xfe\xff")  # as Windows PowerShell saves
            texts[section] = written.decode("utf-16" if is_wide else "utf-8-sig")
        except OSError as error:
            cure = "Correct the path or, if this is a sentence, end it with a full stop."
            message = f"Cannot read {path}: {error.strerror}. {cure}"
            raise InputError(message, (*_KEY, section)) from None
        except UnicodeDecodeError:
            message = f"{path} is not UTF-8 text. Save it as UTF-8."
            raise InputError(message, (*_KEY, section)) from None
    return texts


def as_html(markdown: str, is_on_first_page: bool) -> Commentary:
    """Raw HTML and pictures stay text, and a link leads only to the web or within the page."""
    from markdown_it import MarkdownIt
    from markupsafe import Markup

    parser = MarkdownIt("commonmark", {"html": False})
    parser.enable(["table", "strikethrough"]).disable("image")
    parser.validateLink = lambda url: bool(_LINK.match(url))  # type: ignore[method-assign]
    blocks = list(_blocks(parser, markdown))
    lines, fitting = 0, len(blocks)
    for place, block in enumerate(blocks if is_on_first_page else ()):
        texts = re.sub("<[^>]*>", "", block).split("\n\n")
        lines += sum(-(-len(text.strip()) // _CHARACTERS_IN_A_LINE) for text in texts)
        lines += block.count("<li>")
        if lines > _FIRST_PAGE_LINES:
            fitting = place
            break
    return Commentary(Markup("".join(blocks[:fitting])), Markup("".join(blocks[fitting:])))


def _blocks(parser: "MarkdownIt", markdown: str) -> Iterator[str]:
    """The HTML of each paragraph, list or table, with any heading that stands over it."""
    block: list[Token] = []
    tokens = parser.parse(markdown)
    for token in tokens:
        if token.type.startswith("heading"):
            token.tag = "h3" if token.tag in ("h1", "h2") else "h4"  # below the section's own
        if alignment := token.attrs.pop("style", None):  # the page's policy forbids styles
            token.attrs["class"] = "count" if alignment == "text-align:right" else "text"
        block.append(token)
        is_end = token.level == 0 and token.nesting < 1 and token.type != "heading_close"
        if is_end or token is tokens[-1]:
            yield parser.renderer.render(block, parser.options, {})
            block = []
