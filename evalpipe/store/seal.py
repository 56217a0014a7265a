"""The seal: a digest of the results, which hold a hash of their page, which prints the digest.

Both hashes are of what is stored, never of what a release makes of it, so any later release can
check them. For that reason nothing in `digest_of` or `page_hash` may change.
"""

import hashlib
import json
import re
import secrets
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from evalpipe.helper import HELPER
from evalpipe.results.document import Document
from evalpipe.store.documents import document_bytes

# What a page prints while its hash is taken, since the digest depends on that hash.
_STAND_IN = hashlib.sha256(b"evalpipe digest").hexdigest()
_SHORTEST_PRINTED = 8  # a team's template may print only the start of the digest
_WORTH_A_HELPER = 2**21  # bytes of results
_UP = r"(?:\./|\.\./\.\./\.\./)"
_NAME = r"[\w.%~-]+"
# The links by which a page's copies differ. Each is matched exactly, so none can hide an edit.
_LINKS = {
    rf'<!--way back-->(<p class="past">This is one run from the history\. '
    rf'<a href="{_UP}{_NAME}\.html">See the latest state of this report</a></p>)?': "",
    rf'(?<=<p class="kicker">)<a href="{_UP}index\.html">All reports</a> · ': "",
    rf'<a href="{_UP}history/{_NAME}/({_NAME})/report\.html">': r'<a data-run="\1">',
    rf'<p><a data-run="{_NAME}">See the last run that had rows</a>, which is of '
    r'[\d :-]+[\w/+-]*\.</p>\n(?=<p class="aside seal">.*\s*</main>)': "",
    r'<a href="\.\./\.\./\.\./': '<a href="./',
}


def digest_of(fields: dict[str, Any]) -> str:
    """SHA-256 of parsed results without their `digest`, as compact ASCII JSON in stored order."""
    return hashlib.sha256(_digested(fields)).hexdigest()


def _digested(fields: dict[str, Any]) -> bytes:
    rest = {name: value for name, value in fields.items() if name != "digest"}
    return json.dumps(rest, separators=(",", ":")).encode()


def page_hash(page: str, digest: str) -> str:
    """SHA-256 of a page that prints this digest, the same wherever in a folder the page lies."""
    page = re.sub("\r\n?", "\n", _swapped(page, digest))
    for link, plain in _LINKS.items():
        page = re.sub(link, plain, page)
    return hashlib.sha256(page.encode()).hexdigest()


def _swapped(page: str, digest: str) -> str:
    """The page with the digest in place of its stand-in, and the stand-in in place of it."""
    other = {digest: _STAND_IN, _STAND_IN: digest}

    def swap(found: re.Match[str]) -> str:
        whole = next((each for each in other if each.startswith(found[0])), None)
        return other[whole][: len(found[0])] if whole else found[0]

    starts = "|".join(re.escape(each[:_SHORTEST_PRINTED]) for each in other)
    return re.sub(f"(?:{starts})[0-9a-f]*", swap, page)


def sealed(document: Document, draw: Callable[[Document], str]) -> tuple[Document, str]:
    """The document with its digest and its page's hash, and its page with that digest printed."""

    def with_page_hash(hash: str) -> Document:
        run = document.run.model_copy(update={"page_hash": hash})
        return document.model_copy(update={"run": run})

    # A helper prepares large results for hashing while the page is drawn, so its hash comes later.
    gap = secrets.token_hex(32)
    results = document_bytes(with_page_hash(gap))
    is_large = len(results) > _WORTH_A_HELPER
    prepared = HELPER.submit(_prepared, results) if is_large else partial(_prepared, results)
    page = draw(document.model_copy(update={"digest": _STAND_IN}))
    hash = page_hash(page, _STAND_IN)
    digest = hashlib.sha256(prepared().replace(gap.encode(), hash.encode())).hexdigest()
    return with_page_hash(hash).model_copy(update={"digest": digest}), _swapped(page, digest)


def _prepared(results: bytes) -> bytes:
    return _digested(json.loads(results))


def why_broken(results: Path) -> str | None:
    """What shows that a readable results file was changed. None also if it was never sealed."""
    repeats: list[bool] = []

    def as_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        fields = dict(pairs)
        repeats.append(len(fields) < len(pairs))
        return fields

    fields = json.loads(results.read_bytes(), object_pairs_hook=as_object)
    if fields.get("digest") is None:
        # These fields came with the seal.
        was_sealed = {"digest", "commentary"} & fields.keys() or "page_hash" in fields["run"]
        return "its digest was removed" if was_sealed else None
    if any(repeats):
        return "a field is written twice"
    return None if digest_of(fields) == fields["digest"] else "its contents do not give its digest"
