"""A page as a Word document: simplified for pandoc, converted by it, and then styled."""

import subprocess
from io import BytesIO
from pathlib import Path

import docx
import pypandoc
from lxml.html import tostring

from evalpipe.errors import OutputError
from evalpipe.report.formats.word import styles
from evalpipe.report.formats.word.markup import simplified
from evalpipe.report.text import printable


def to_docx(page: str, footer: str, reference: Path | None) -> bytes:
    """The Word file. Styles that a team's `reference` document defines are left as they are."""
    root = simplified(page)
    # In its sandbox, pandoc reads no file but those named here, and fetches nothing.
    command = [pypandoc.get_pandoc_path(), "--sandbox", "--from=html", "--to=docx", "--output=-"]
    command += [f"--reference-doc={reference}"] if reference else []
    done = subprocess.run(command, input=tostring(root), capture_output=True)
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip()[-400:]
        raise OutputError(f"pandoc could not write the Word file: {said}")
    word, file = docx.Document(BytesIO(done.stdout)), BytesIO()
    theirs = styles.open_reference(reference) if reference else None
    styles.dress(word, root, printable(footer), theirs)
    word.save(file)
    return file.getvalue()
