"""Follows a recipe as its reader would. The tests and make_pictures.py both use it."""

import re
import runpy
import shlex
import shutil
from pathlib import Path

from evalpipe.cli import main

DOCS = Path(__file__).parent
RECIPES = sorted(page.stem for page in (DOCS / "recipes").glob("*.md"))


def follow(name: str) -> str:
    """Carry out a recipe's blocks in the current folder, and return its text.

    A block that starts with `# FILE` is saved under that name, any other `python` block is
    run, and so is each line of an `sh` block. A `console` block is only shown.
    """
    text = (DOCS / "recipes" / f"{name}.md").read_text(encoding="utf-8")
    shutil.copytree(DOCS.parent / "configs", "configs")  # a link would show the checkout's path
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```", text, re.M | re.S):
        if saved := re.match(r"# (\S+\.\w+)\n", block):
            Path(saved[1]).parent.mkdir(parents=True, exist_ok=True)
            Path(saved[1]).write_text(block, encoding="utf-8")
        elif language == "python":
            Path("cell.py").write_text(block, encoding="utf-8")
            runpy.run_path("cell.py")
        elif language == "sh":
            for line in block.splitlines():
                run_command(line)
    return text


def run_command(line: str) -> None:
    """Run a command, which must exit with 0 unless its comment says `exits with N`."""
    program, *arguments = shlex.split(line, comments=True)
    if program == "python":
        runpy.run_path(arguments[0])
        return
    stated = re.search(r"# exits with (\d+)", line)
    try:
        main(arguments)
    except SystemExit as stop:
        if (stop.code or 0) != (int(stated[1]) if stated else 0):
            raise AssertionError(f"`{line}` exited with {stop.code}") from stop
