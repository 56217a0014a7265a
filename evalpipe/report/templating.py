"""The page's templates, with a team's own laid over them, rendered in Jinja's sandbox."""

import hashlib
import marshal
import mimetypes
import re
import traceback
from base64 import b64encode
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import CodeType
from typing import Any

import jinja2
from jinja2.bccache import Bucket
from jinja2.sandbox import ImmutableSandboxedEnvironment
from markupsafe import Markup, escape
from pydantic import BaseModel

from evalpipe import numbers
from evalpipe.errors import InputError
from evalpipe.helper import Helper

_PACKAGE = Path(__file__).parent.parent
# Inside the package when installed, beside it in a checkout.
BUILT_IN = next(
    path for base in (_PACKAGE, _PACKAGE.parent) if (path := base / "templates").is_dir()
)
_INTERVAL = r"\([−+]?[\d.,]+(–| to )[−+]?[\d.,]+\)"
_KEY = ("report", "templates")
_IS_SAFE: dict[tuple[type, str], bool] = {}  # a long table asks the same for every cell


class _Sandbox(ImmutableSandboxedEnvironment):
    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        """Records give their fields only: pydantic's methods can read files and unpickle them."""
        if (key := (type(obj), attr)) not in _IS_SAFE:
            if isinstance(obj, BaseModel):
                _IS_SAFE[key] = attr in type(obj).model_fields
            else:
                _IS_SAFE[key] = super().is_safe_attribute(obj, attr, value)
        return _IS_SAFE[key]


class _CompiledOnce(jinja2.BytecodeCache):
    """Templates as this process has compiled them, by file and contents."""

    def __init__(self) -> None:
        self.code: dict[tuple[str, str], CodeType | None] = {}
        self.coming: Callable[[], bytes] | None = None  # more code, from a helper

    def load_bytecode(self, bucket: Bucket) -> None:
        """Give the bucket its code, if that is known."""
        coming, self.coming = self.coming, None
        if coming:
            self.code |= marshal.loads(coming())
        bucket.code = self.code.get((bucket.key, bucket.checksum))

    def dump_bytecode(self, bucket: Bucket) -> None:
        """Remember the bucket's code."""
        self.code[bucket.key, bucket.checksum] = bucket.code


_COMPILED = _CompiledOnce()


def compile_in_helper() -> None:
    """Have a short-lived process compile the built-in templates, on a core that would be idle."""
    helper = Helper()
    helper.start(int)
    _COMPILED.coming = helper.submit(_compiled)
    helper.dismiss()


def _compiled() -> bytes:
    list(Templates().compiling())
    return marshal.dumps(_COMPILED.code)


def _allowed(text: str) -> str:
    """The Content-Security-Policy source that admits exactly this inline text."""
    return f"'sha256-{b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def _wrapped(text: str, pattern: str, replacement: str) -> Markup:
    """Escaped text, with markup around the parts that match."""
    return Markup(re.sub(pattern, replacement, str(escape(text))))


class Templates:
    """A team's template wins over ours of the same name, which stays open to it as `evalpipe/…`."""

    def __init__(self, folder: Path | None = None) -> None:
        if folder and not folder.is_dir():
            raise InputError(f"There is no folder {folder}. Create it, or correct the path.", _KEY)
        self._folder = folder
        ours = jinja2.FileSystemLoader(BUILT_IN)
        theirs = [jinja2.FileSystemLoader(folder, encoding="utf-8-sig")] if folder else []
        self._loader = jinja2.ChoiceLoader([jinja2.PrefixLoader({"evalpipe": ours}), *theirs, ours])
        self._jinja = _Sandbox(
            loader=self._loader,
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
            bytecode_cache=_COMPILED,
        )
        self._jinja.policies["json.dumps_kwargs"] = {
            "separators": (",", ":"),
            "ensure_ascii": False,
        }
        self._jinja.globals |= {"asset": self._asset}
        self._jinja.filters |= {
            "number": numbers.number,
            "estimate": numbers.estimate,
            "moment": numbers.moment,
            "unbroken": lambda text: _wrapped(text, _INTERVAL, r'<span class="range">\g<0></span>'),
            "breakable": lambda text: (
                Markup('<span class="long">{}</span>').format(text)
                if re.search(r"\S{19}", text)
                else text
            ),
            "with_code": lambda text: _wrapped(text, "`([^`]+)`", r"<code>\1</code>"),
        }

    def own_sections(self) -> list[str]:
        """The ids of the section templates in the team's folder."""
        files = self._folder.glob("sections/*.html") if self._folder else ()
        return sorted(file.stem for file in files)

    def check(self) -> None:
        """Compiles the team's templates, so that a slip is found before any training."""
        for within in ("", "sections/", "parts/"):
            for file in self._folder.glob(f"{within}*.html") if self._folder else ():
                with self._blaming_the_team():
                    self._jinja.get_template(within + file.name)

    def compiling(self) -> Iterator[None]:
        """Compile the built-in templates for all that this process will render, one at a step."""
        for file in sorted(BUILT_IN.rglob("*.html")):
            self._jinja.get_template(file.relative_to(BUILT_IN).as_posix())
            yield

    def page(
        self, name: str, *, scripted: bool = False, page_footer: str = "", **context: Any
    ) -> str:
        """Renders a page with its style, script and Content-Security-Policy inlined."""
        with self._blaming_the_team():
            escaped = re.sub("[^\\w .,·…-]", lambda found: f"\\{ord(found[0]):06x} ", page_footer)
            footer = f'@page {{ @bottom-left {{ content: "{escaped}"; }} }}\n' if escaped else ""
            style = self._source("style.css") + footer + self._source("custom.css")
            script = self._source("report.js") if scripted else ""
            policy = [
                "default-src 'none'",
                # A team's blocks may carry styles of their own, which can fetch nothing.
                f"style-src {_allowed(style)}" if not self._folder else "style-src 'unsafe-inline'",
                *([f"script-src {_allowed(script)}"] if script else []),
                "img-src data:; font-src data:; base-uri 'none'; form-action 'none'",
            ]
            return self._jinja.get_template(name).render(
                context,
                policy=Markup("; ".join(policy)),
                style=Markup(style),
                script=Markup(script),
            )

    def _source(self, name: str) -> str:
        return self._loader.get_source(self._jinja, name)[0]

    def _asset(self, name: str) -> str:
        """A picture or font from the team's folder as a data URI: the page stays one file."""
        folder = (self._folder or BUILT_IN).resolve()
        file, kind = (folder / name).resolve(), mimetypes.guess_type(name)[0]
        if not file.is_relative_to(folder) or not file.is_file():
            raise jinja2.TemplateError(f"the templates folder has no file {name!r}")
        return f"data:{kind or ''};base64,{b64encode(file.read_bytes()).decode()}"

    @contextmanager
    def _blaming_the_team(self) -> Iterator[None]:
        """A fault inside a team's template is bad input, reported with its file and line."""
        try:
            yield
        except UnicodeDecodeError:
            raise InputError("A template is not UTF-8 text. Save it as UTF-8.", _KEY) from None
        except Exception as error:
            frames = [
                frame
                for frame in traceback.extract_tb(error.__traceback__)
                if self._folder
                and Path(frame.filename).resolve().is_relative_to(self._folder.resolve())
                and not frame.filename.endswith(".py")
            ]
            if not frames:
                raise
            cause = str(error).rstrip(".")
            if isinstance(error, jinja2.TemplateNotFound):
                cause = f"there is no template {error.name!r}"
            elif isinstance(error, RecursionError):
                cause = 'it uses itself. To build on ours, write {% extends "evalpipe/NAME" %}'
            where = f"{frames[-1].filename}, line {frames[-1].lineno}"
            raise InputError(f"The template {where}, cannot be used: {cause}.", _KEY) from None
