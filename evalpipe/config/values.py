"""The kinds of value a config holds.

YAML guesses a type from a scalar's looks, so the label `no` becomes false and `007` becomes 7.
Here a scalar stays as typed until the key that holds it says what it is.
"""

import math
import re
from collections.abc import Callable
from datetime import UTC, date, datetime
from typing import Annotated, Any, TypeVar
from zoneinfo import ZoneInfo, available_timezones

from pydantic import AfterValidator, BeforeValidator, Discriminator, Field, PlainSerializer, Tag

from evalpipe.errors import suggest
from evalpipe.metrics import Catalogue


class Unquoted(str):
    """A scalar written without quotes."""


_WORDS = {
    **dict.fromkeys(("true", "yes", "on"), True),
    **dict.fromkeys(("false", "no", "off"), False),
    **dict.fromkeys(("null", "~", "")),
}
_NOT_FINITE = {".inf": math.inf, "-.inf": -math.inf, ".nan": math.nan}
_INTEGER = re.compile(r"[-+]?\d+(_\d+)*")
_DECIMAL = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


def map_scalars(value: Any, change: Callable[[Any], Any]) -> Any:
    """A copy of nested maps and lists, with `change` applied to every scalar."""
    if isinstance(value, dict):
        return {key: map_scalars(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [map_scalars(item, change) for item in value]
    return change(value)


def without_blanks(value: Any) -> Any:
    """The config less the keys that are unset. An estimator's own null is a setting, and stays."""
    if isinstance(value, list):
        return list(map(without_blanks, value))
    if not isinstance(value, dict):
        return value
    return {
        key: inner if key in ("params", "search", "where") else without_blanks(inner)
        for key, inner in value.items()
        if inner not in (None, [], {})
    }


def infer_type(value: Any) -> Any:
    """A scalar as the type that it looks like, for keys such as an estimator's parameters."""
    if isinstance(value, str) and value in _NOT_FINITE:
        return _NOT_FINITE[value]
    if not isinstance(value, Unquoted):
        return value
    if _INTEGER.fullmatch(value):
        return int(value)
    if _DECIMAL.fullmatch(value):
        return float(value)
    # `None` is Python's null; `none` is an option of many estimators.
    return None if value == "None" else _WORDS.get(value.lower(), str(value))


def _for_json(value: Any) -> Any:
    if isinstance(value, float) and not math.isfinite(value):
        return str(value).replace("inf", ".inf").replace("nan", ".nan")
    return value if isinstance(value, str | int | float | None) else repr(value)


def as_text(value: Any) -> Any:
    """A number or a boolean as text, in YAML's spelling. Anything else is left as it is."""
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, str | int | float) else value


def is_markdown_file(text: str) -> bool:
    """Whether commentary is the path of a file, and not itself the text."""
    return bool(re.fullmatch(r"(?i).*\.md", text.strip()))


def as_list(value: Any) -> Any:
    """A lone value as a list of one."""
    return value if isinstance(value, list | tuple) else [value]


def matching(pattern: str, expected: str) -> AfterValidator:
    """A validator of text that must match the pattern. `expected` says that in words."""

    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(f"Expected {expected}, not {text!r}.")
        return text

    return AfterValidator(check)


def parse_moment(value: Any) -> datetime:
    """A date or a time in ISO 8601."""
    try:
        return datetime.fromisoformat(str(value))
    except ValueError:
        raise ValueError("Write it as 2025-03-31 or 2025-03-31T06:00:00Z.") from None


def on_wall_clock(moment: datetime, zone: str | None) -> datetime:
    """What a clock in the zone, or else in UTC, shows. A time with no zone is taken to be that."""
    if not moment.tzinfo:
        return moment
    return moment.astimezone(ZoneInfo(zone) if zone else UTC).replace(tzinfo=None)


def _zone(name: str) -> str:
    if name not in (zones := available_timezones() - {"localtime", "Factory"}):
        cure = suggest(name, sorted(zones))
        raise ValueError(f"Expected an IANA time zone such as Europe/Berlin, not {name!r}. {cure}")
    return name


def _day(value: Any) -> date:
    try:
        return date.fromisoformat(str(value))
    except ValueError:
        raise ValueError("Write it as a date, such as 2027-06-30.") from None


def when(test: Callable[[Any], bool]) -> Discriminator:
    """Picks the `THEN` or the `ELSE` side of a union, so that errors speak of that side alone."""
    return Discriminator(lambda value: THEN.tag if test(value) else ELSE.tag)


def is_scalar(value: Any) -> bool:
    """Whether it is one value, and no list or map."""
    return isinstance(value, str | int | float | None)


def one_or_list(item: Any) -> BeforeValidator:
    """Lets a list of this type be written as a lone item."""
    return BeforeValidator(as_list, json_schema_input_type=item | list[item])


THEN, ELSE = Tag("<then>"), Tag("<else>")
_Scalar = TypeVar("_Scalar")
_Other = TypeVar("_Other")
ScalarOr = Annotated[Annotated[_Scalar, THEN] | Annotated[_Other, ELSE], when(is_scalar)]

Mark = Annotated[str, matching(r"[^\r\n]", "one character")]
Share = Annotated[float, Field(gt=0, lt=1)]
Number = Annotated[float, Field(allow_inf_nan=False)]
Text = Annotated[str, BeforeValidator(as_text, json_schema_input_type=str | float | bool)]
Texts = Annotated[list[Text], one_or_list(Text)]
Parameter = Annotated[
    Any,
    BeforeValidator(lambda value: map_scalars(value, infer_type)),
    PlainSerializer(lambda value: map_scalars(value, _for_json), when_used="json"),
]
Moment = Annotated[datetime, BeforeValidator(parse_moment, json_schema_input_type=str)]
TimeZone = Annotated[str, AfterValidator(_zone)]
Day = Annotated[date, BeforeValidator(_day)]
Duration = Annotated[
    Text,
    matching(r"(\d+(h|d|w|mo|q|y))+", "a length of time such as 12h, 30d, 2w, 3mo or 1y"),
]
MetricId = Annotated[str, AfterValidator(lambda name: Catalogue().resolve(name) or name)]
