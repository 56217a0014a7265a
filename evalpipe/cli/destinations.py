"""Where a run's files go. None may take the place of an input, or of another of them."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import filterfalse
from pathlib import Path

from evalpipe.config.loading import ConfigError, load_config
from evalpipe.config.schema import Config
from evalpipe.data.readers.formats.delta import LOG
from evalpipe.data.readers.globs import find_files
from evalpipe.errors import InputError
from evalpipe.report.commentary import commentary_files
from evalpipe.report.formats.documents import FORMATS, REFERENCE
from evalpipe.report.formats.junit import render_junit
from evalpipe.report.formats.markdown import render_markdown
from evalpipe.report.formats.summary import Unfinished
from evalpipe.results.document import Document
from evalpipe.store.atomic import write_atomic, writing
from evalpipe.store.folder import INDEX, OWN_FOLDERS

NAME = "{name}"
_OUR_OPENINGS = (b'<?xml version="1.0" encoding="UTF-8"?>\n<testsuites name="evalpipe"', b"## ")


def named(path: Path | None, name: str) -> Path | None:
    """The path with a report's name in place of `{name}`."""
    return path and Path(str(path).replace(NAME, name))


@dataclass(frozen=True)
class Destinations:
    """The configs of one command, and every path that it writes to."""

    configs: Sequence[Path]
    overrides: Sequence[str]
    out: Path
    baseline: Path | None = None
    predictions: Path | None = None
    junit: Path | None = None
    markdown: Path | None = None
    levels: Sequence[str] = ()  # the reports of a `for_each`, once they are known

    @property
    def _names(self) -> list[str]:
        return [*self.levels] or [path.stem for path in self.configs]

    def check(self) -> None:
        """Refuse a run that would write over an input, or write two outputs to one file."""
        if self.predictions and len(self._names) > 1 and NAME not in str(self.predictions):
            raise InputError(
                f"With several configs or levels, put {NAME} in the path of --predictions."
            )
        inputs = self._inputs()[0]
        for path in self._reports():
            if _is_among(path, inputs):
                raise InputError(f"The run would write over {path}, an input. Write elsewhere.")
        for flag, path in self._flagged():
            if clash := self._clash(flag, path, inputs):
                raise InputError(f"{flag} would write over {path}, {clash}. Write elsewhere.")

    def summarise_early(self, runs: Sequence[Unfinished]) -> None:
        """Replace an earlier run's JUnit and Markdown files, which a kill would leave standing."""

        def if_stale(path: Path | None) -> Path | None:
            is_stale = path and path.is_file() and _is_ours(path) and not _is_step_summary(path)
            return path if is_stale and path and not path.is_symlink() else None

        if any(stale := [if_stale(self.junit), if_stale(self.markdown)]):
            replace(self, junit=stale[0], markdown=stale[1]).summarise(runs)

    def summarise(self, runs: Sequence[Document | Unfinished]) -> None:
        """Write the JUnit and Markdown files, after a failed run too, so that none goes stale."""
        reported = any(isinstance(run, Document) for run in runs)
        inputs, complete = (set(), True) if reported else self._inputs()
        for flag, path, render in (
            ("--junit", self.junit, render_junit),
            ("--markdown", self.markdown, render_markdown),
        ):
            if path is None or self._clash(flag, path, inputs):
                continue
            text = render(runs).encode(errors="backslashreplace")
            if _is_step_summary(path):
                with writing(path), path.open("ab") as shared:
                    shared.write(b"\n" + text if shared.tell() else text)
            elif complete or _is_ours(path):  # a config that cannot be read may name any file
                write_atomic(path, text)

    def _reports(self) -> list[Path]:
        pages = (f"{name}.{kind}" for name in self._names for kind in ("json", "html", *FORMATS))
        return [self.out / name for name in (INDEX, *pages)]

    def _flagged(self) -> list[tuple[str, Path]]:
        flags = [("--junit", self.junit), ("--markdown", self.markdown)]
        flags += [("--predictions", named(self.predictions, name)) for name in self._names]
        return [(flag, path) for flag, path in flags if path]

    def _clash(self, flag: str, path: Path, inputs: set[object]) -> str | None:
        if os.path.exists(path) and not os.path.isfile(path):  # noqa: PTH110, PTH113
            return None  # such as /dev/stdout
        baselines = filter(None, (named(self.baseline, name) for name in self._names))
        if _is_among(path, inputs | set(map(_identity, baselines))):
            return "an input"
        others = [*self._reports(), *(self.out / name for name in OWN_FOLDERS)]
        others += [other for its_flag, other in self._flagged() if its_flag != flag]
        return (
            "another of the run's outputs" if _is_among(path, {*map(_identity, others)}) else None
        )

    def _inputs(self) -> tuple[set[object], bool]:
        """What the configs read, and whether every config could say."""
        found, complete = list(self.configs), bool(self.configs)
        for path in self.configs:
            try:
                found += _read_by(load_config(path, self.overrides).config)
            except InputError as error:
                complete = False
                if isinstance(error, ConfigError) and error.remainder:
                    found += _read_by(error.remainder.config)
        return set(map(_identity, found)), complete


def _read_by(config: Config) -> Iterable[Path]:
    data = config.dataset
    written = [data.path, data.join.path if data.join else None, config.split.path]
    written += [x.path for each in config.samples.values() for x in (each, each.join) if x]
    written += [*config.extends, *(model.file for model in config.models.values())]
    written += commentary_files(config).values()
    written += [model.path for model in config.models.values()]
    if (connection := data.connection or "").startswith("sqlite"):
        written += [address := connection.partition("://")[2], address.lstrip("/")]
    for each in filter(None, written):
        if not os.path.isdir(path := config.path(each)) or (path / LOG).is_dir():  # noqa: PTH112
            yield path
        with suppress(InputError, OSError, ValueError):
            yield from find_files(Path(os.path.expanduser(each)), config.path(""))  # noqa: PTH111
    if config.report.templates:
        yield from config.path(config.report.templates).rglob("*.html")
        yield config.path(config.report.templates) / REFERENCE


def _identity(path: Path) -> object:
    """Equal for two names of one file, through links too."""
    with suppress(OSError, ValueError):
        if (status := path.stat()).st_ino:
            return status.st_dev, status.st_ino
        return path.resolve()
    return os.path.realpath(str(path).replace("\0", ""))


def _is_among(path: Path, others: set[object]) -> bool:
    """Whether it is one of them, or lies in one that is a folder."""
    real = Path(os.path.realpath(path))
    folders = filterfalse(os.path.isfile, real.parents[:-1])
    return any(_identity(each) in others for each in (real, *folders))


def _is_step_summary(path: Path) -> bool:
    return _identity(path) == _identity(Path(os.environ.get("GITHUB_STEP_SUMMARY", "/")))


def _is_ours(path: Path) -> bool:
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return (opening := file.read(100)).startswith(_OUR_OPENINGS) or not opening
    return True
