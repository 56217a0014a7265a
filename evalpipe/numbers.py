"""How figures are written, in every output: to the digits their interval supports."""

import json
import math
from collections.abc import Mapping, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context, Decimal
from typing import Protocol

UNDEFINED = "undefined"
_DEFAULT_DIGITS = 3
_EXTRA_DIGITS = 2  # allowed beyond the supported ones, to keep a figure off a false 0 or 1


class Measured(Protocol):
    """Any record of an estimate with its interval."""

    @property
    def value(self) -> float | None:
        """The estimate; None if it is undefined."""

    @property
    def low(self) -> float | None:
        """The lower end of its interval."""

    @property
    def high(self) -> float | None:
        """The upper end of its interval."""


def _magnitude(value: float) -> int:
    return math.floor(math.log10(abs(value)))


def digits_for(low: float | None, high: float | None) -> int:
    """The fewest decimals that put three steps inside an interval; at least two for a share."""
    if low is None or high is None or (width := round(high - low, 12)) <= 0:
        return _DEFAULT_DIGITS
    return max(-_magnitude(width / 3), 2 if width <= 1 else 1 if width < 10 else 0)


def number(value: float | None, digits: int = _DEFAULT_DIGITS, *, signed: bool = False) -> str:
    """A figure that reads as 0 or 1 only if it is: 0.9996 is never 1.000."""
    if value is None:
        return UNDEFINED
    size = abs(round(value, 12))  # rounding error is not a distance from 0 or 1
    sign = "" if size == 0 else "−" if value < 0 else "+" if signed else ""
    for places in range(digits, digits + _EXTRA_DIGITS + 1):
        if not 0 < size < 1 or 0 < round(size, places) < 1:
            return f"{sign}{size:,.{places}f}"
    step = 10.0**-places
    nearest = 1 - step if size > 0.5 else step
    return f"{'>' if (size > 0.5) == (value > 0) else '<'}{sign}{nearest:.{places}f}"


def interval(
    low: float | None, high: float | None, digits: int | None = None, *, signed: bool = False
) -> str:
    """`0.85–0.98`; with "to" where a dash could be misread; empty if there is no interval."""
    if low is None or high is None:
        return ""
    digits = digits_for(low, high) if digits is None else digits
    if not signed:  # an end may round outward to a whole number: that claims less, not more
        low = math.floor(low) if round(low, digits) == math.floor(low) else low
        high = math.ceil(high) if round(high, digits) == math.ceil(high) else high
    ends = [number(end, digits, signed=signed) for end in (low, high)]
    return ("–" if all(end[0].isdigit() for end in ends) else " to ").join(ends)


def from_to(low: float, high: float, *, signed: bool = False) -> str:
    """`0.58 to 0.87`: an interval inside a sentence."""
    return interval(low, high, max(digits_for(low, high), 2), signed=signed).replace("–", " to ")


def with_interval(
    value: float | None, low: float | None, high: float | None, *, signed: bool = False
) -> str:
    """`0.94 (0.85–0.98)`."""
    digits = digits_for(low, high)
    text, ends = number(value, digits, signed=signed), interval(low, high, digits, signed=signed)
    return f"{text} ({ends})" if ends and value is not None else text


def share_with_interval(record: Measured, digits: int | None = None) -> str:
    """`94% (85% to 98%)`. `digits` counts the decimals of the share, as elsewhere."""
    if record.value is None:
        return UNDEFINED
    digits = digits or digits_for(record.low, record.high)
    if record.low is None or record.high is None:
        return share(record.value, digits)
    value, low, high = (share(x, digits) for x in (record.value, record.low, record.high))
    return f"{value} ({low} to {high})"


def points(gap: float, digits: int, *, signed: bool = False) -> str:
    """A difference of two shares in percentage points, as exact as these decimals of a share."""
    return ("+" if signed and round(gap, 12) > 0 else "") + share(gap, digits).removesuffix("%")


def percentage_points(gap: float, digits: int, *, signed: bool = False) -> str:
    """The same with its unit.

    >>> percentage_points(0.01, 2), percentage_points(0.042, 3, signed=True)
    ('1 percentage point', '+4.2 percentage points')
    """
    size = points(gap, digits, signed=signed)
    return f"{size} percentage point{'' if size.lstrip('+−') == '1' else 's'}"


def points_with_interval(
    gap: float, low: float | None, high: float | None, digits: int, *, signed: bool = True
) -> str:
    """The same with its interval.

    >>> points_with_interval(0.04, -0.013, 0.07, 2)
    '+4 percentage points (−1 to +7)'
    """
    text = percentage_points(gap, digits, signed=signed)
    if low is None or high is None:
        return text
    return f"{text} ({' to '.join(points(end, digits, signed=signed) for end in (low, high))})"


def estimate(record: Measured) -> str:
    """`with_interval` for any record that has a value and its bounds."""
    return with_interval(record.value, record.low, record.high)


def is_whole(value: float) -> bool:
    """Whether it is an integer, apart from rounding error."""
    return value == 0 or math.isclose(value, round(value), rel_tol=1e-12)


def count(value: float) -> str:
    """A count, which weights, repeats and shared ties can make fractional."""
    if is_whole(value) or value >= 1000:
        return f"{value:,.0f}"
    places = max(1, 1 - _magnitude(value))
    return f"{value:.{places + is_whole(round(value, places))}f}"


def counted(value: float, noun: str, plural: str | None = None) -> str:
    """`1 row`, `2 rows`."""
    text = count(value)
    return f"{text} {noun if text == '1' else plural or noun + 's'}"


def percent(value: float, digits: int = 0) -> str:
    """A share that reads as 0% or 100% only if it is."""
    text = number(value, digits + 2).replace(",", "")
    prefix = text[: len(text) - len(text.lstrip("<>−"))]
    places = len(text.partition(".")[2]) - 2
    return f"{prefix}{float(text.removeprefix(prefix)) * 100:.{places}f}%"


def share(value: float, digits: int) -> str:
    """A percentage that is as exact as these decimals of the share.

    >>> share(0.9365, 2), share(0.9366, 3)
    ('94%', '93.7%')
    """
    return percent(value, max(digits - 2, 0))


def confidence(level: float) -> str:
    """A confidence level as a percentage: `95%`."""
    return f"{level * 100:g}%"


def cutoff(value: float, significant: int = 4) -> str:
    """A cutoff as it was typed or, if it is long, to a few significant digits."""
    if value == 0:
        return "0"
    if float(f"{value:.6g}") == value:
        significant = max(significant, 6)
    # Probabilities crowd below 1, where the digits that matter follow the nines.
    scale = min(value, round(1 - value, 15) * 10) if 0 < value < 1 else value
    places = min(significant - 1 - _magnitude(scale or 1e-15), 16)
    if abs(value) < 1e-6:
        text = f"{value:.{significant}g}"
    else:
        text = f"{value:.{max(places, 1)}f}".rstrip("0").rstrip(".")
    return text.replace("-", "−")


def exact(value: float) -> str:
    """With every digit that it has, and no exponent unless it is tiny.

    >>> exact(2 / 3), exact(1234567.0), exact(0.00002)
    ('0.6666666666666666', '1234567', '0.00002')
    """
    text = repr(value) if 0 < abs(value) < 1e-9 else f"{Decimal(repr(float(value))).normalize():f}"
    return text.replace("-", "−")


def shortest_within(value: float, above: float, up_to: float) -> float:
    """A number near `value` with few digits, that is over one end and at most the other.

    >>> shortest_within(2 / 3, 0.5, 2 / 3), shortest_within(0.5, 0.1, 0.9)
    (0.6666, 0.5)
    """
    if float(f"{value:.6g}") == value and not 0 < abs(value) < 1e-300:
        return value
    for digits in range(4, 17):
        for rounding in (ROUND_HALF_EVEN, ROUND_FLOOR, ROUND_CEILING):
            short = float(Context(digits, rounding).create_decimal(value))
            if above < short <= up_to:
                return short if abs(short) > 1e-300 else min(up_to, 0.0001)
    return value


def amount(value: float) -> str:
    """A price, as it was typed."""
    return f"{value:,.12g}"


def condition(slice: str, level: str) -> str:
    """A slice's level as a condition on its column.

    >>> condition("plan", "basic"), condition("tenure", "< 9")
    ('plan = basic', 'tenure < 9')
    >>> condition("age", "30 to < 60")
    'age is 30 to < 60'
    >>> condition("sex × age", "female × ≥ 60"), condition("site", "(missing)")
    ('sex = female and age ≥ 60', 'site is missing')
    """
    columns, levels = slice.split(" × "), level.split(" × ")
    if columns[1:]:
        is_clear = len(columns) == len(levels)
        return " and ".join(map(condition, columns, levels)) if is_clear else f"{slice} = {level}"
    if level == "(missing)":
        return f"{slice} is missing"
    if level[:2] in ("< ", "≥ "):
        return f"{slice} {level}"
    return f"{slice} {'is' if ' to < ' in level else '='} {level}"


def p_value(p: float | None) -> str:
    """A p-value to three decimals, or `<0.001`."""
    if p is None:
        return UNDEFINED
    if p < 0.001:
        return "<0.001"
    # Near the usual level, one more digit shows which side of it p is on.
    return number(p, 4 if round(p, 3) == 0.05 else 3)


def moment(time: str, zone: str | None = None) -> str:
    """An ISO 8601 time in the zone, or else in UTC, to the minute. A bare date stays one."""
    return f"{time[:16].replace('T', ' ')} {zone or 'UTC'}" if "T" in time else time


def as_map(pairs: Mapping[str, str]) -> str:
    """YAML on one line, to paste into a config."""
    return json.dumps(pairs, ensure_ascii=False)


def bounded(
    subject: str, least: float | None, most: float | None, *, as_shares: bool = False
) -> str:
    """A requirement as an inequality.

    >>> bounded("recall", 0.8, None), bounded("slope", -1, 1200)
    ('recall ≥ 0.8', '−1 ≤ slope ≤ 1,200')
    """
    scale, unit = (100, "%") if as_shares else (1, "")
    low, high = (f"{(end or 0) * scale:,.12g}{unit}".replace("-", "−") for end in (least, most))
    if least is None:
        return f"{subject} ≤ {high}"
    return f"{subject} ≥ {low}" if most is None else f"{low} ≤ {subject} ≤ {high}"


def listed(items: Sequence[str], most: int = 4, conjunction: str = "and") -> str:
    """`a, b and c`, or `a, b, c and 5 more`."""
    if len(items) > most:
        items = [*items[: most - 1], f"{len(items) - most + 1:,} more"]
    return f" {conjunction} ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))
