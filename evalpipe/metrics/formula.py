"""Arithmetic over confusion counts. One parsed text gives both the value and its typeset form."""

import ast
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from evalpipe.errors import InputError, suggest
from evalpipe.metrics.arrays import Floats, divide

COUNTS = ("tp", "fp", "fn", "tn")
MAX_LENGTH = 300

_SYMBOLS = {name: rf"\mathrm{{{name.upper()}}}" for name in COUNTS} | {
    "n": "n",
    "cutoff": "t",
    "cost_fp": r"c_{\mathrm{FP}}",
    "cost_fn": r"c_{\mathrm{FN}}",
}
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: divide,
    ast.Pow: lambda base, power: np.power(base, power) + 0 * base * power,  # NaN ** 0 is 1
    ast.USub: np.negative,
}
_FUNCTIONS: dict[str, tuple[Any, str]] = {
    "sqrt": (np.sqrt, r"\sqrt{%s}"),
    "abs": (np.abs, r"\left|%s\right|"),
    "min": (np.minimum, r"\min(%s)"),
    "max": (np.maximum, r"\max(%s)"),
}
_SUM, _PRODUCT, _POWER, _ATOM = range(4)


class Formula:
    """An expression in `tp`, `fp`, `fn`, `tn` and their sum `n`. It is parsed, never run as code.

    >>> float(Formula("tp / (tp + fn)")({"tp": 3, "fp": 0, "fn": 1, "tn": 0}))
    0.75
    """

    def __init__(self, text: str, settings: tuple[str, ...] = ()) -> None:
        self.text = " ".join(text.split())
        self.settings = settings
        if len(self.text) > MAX_LENGTH:
            raise InputError(f"A formula may have at most {MAX_LENGTH} characters; simplify it.")
        try:
            self._tree = ast.parse(self.text.lower().replace("^", "**"), mode="eval").body
        except (SyntaxError, ValueError):
            raise self._refusal(self.text) from None
        self._check(self._tree)

    def __call__(self, values: Mapping[str, ArrayLike]) -> Floats:
        """The value for each set of counts; NaN where it is undefined."""
        with np.errstate(all="ignore"):
            result = self._evaluate(self._tree, values) + np.zeros(np.shape(values["tp"]))
        return np.where(np.isfinite(result), result, np.nan)

    @property
    def counts(self) -> set[str]:
        """The counts that it reads."""
        names = {node.id for node in ast.walk(self._tree) if isinstance(node, ast.Name)}
        return set(COUNTS) if "n" in names else names & set(COUNTS)

    def fraction(self, values: Mapping[str, ArrayLike]) -> tuple[Floats, Floats]:
        """The numerator and denominator of a formula that is a plain fraction."""
        assert isinstance(self._tree, ast.BinOp) and isinstance(self._tree.op, ast.Div)
        return self._evaluate(self._tree.left, values), self._evaluate(self._tree.right, values)

    def latex(self, values: Mapping[str, float] | None = None) -> str:
        """The formula typeset, with numbers in place of the names that `values` gives."""
        known = dict(values or {})
        if known:
            known["n"] = sum(known[name] for name in COUNTS)
        return _typeset(self._tree, _SYMBOLS | {k: written(v) for k, v in known.items()})

    def _check(self, node: ast.expr) -> None:
        names = [*COUNTS, "n", *self.settings]
        match node:
            case ast.Name(id=name) if name not in names:
                raise InputError(
                    f"The formula uses the unknown name {name!r}. {suggest(name, names)}"
                )
            case ast.Name():
                pass
            case ast.Constant(value=int() | float() as value) if type(value) is not bool:
                pass
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                self._check(operand)
            case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
                self._check(left)
                self._check(right)
            case ast.Call(func=ast.Name(id=name), args=args, keywords=[]) if (
                name in _FUNCTIONS and len(args) == _FUNCTIONS[name][0].nin
            ):
                for argument in args:
                    self._check(argument)
            case _:
                raise self._refusal(ast.unparse(node))

    def _evaluate(self, node: ast.expr, values: Mapping[str, ArrayLike]) -> Any:
        match node:
            case ast.Name(id="n"):
                return sum(np.asarray(values[name], dtype=float) for name in COUNTS)
            case ast.Name(id=name):
                return np.asarray(values[name], dtype=float)
            case ast.Constant(value=int() | float() as value):
                return np.float64(value)
            case ast.UnaryOp(op=op, operand=operand):
                return _OPERATORS[type(op)](self._evaluate(operand, values))
            case ast.BinOp(left=left, op=op, right=right):
                operands = self._evaluate(left, values), self._evaluate(right, values)
                return _OPERATORS[type(op)](*operands)
            case ast.Call(func=ast.Name(id=name), args=args):
                return _FUNCTIONS[name][0](*(self._evaluate(arg, values) for arg in args))

    @staticmethod
    def _refusal(part: str) -> InputError:
        return InputError(
            f"{part!r} is not arithmetic that a metric can use. Write it with tp, fp, fn, tn, n, "
            "numbers, + - * / **, sqrt(x), abs(x), min(x, y) and max(x, y)."
        )


def written(value: float) -> str:
    """A number as a worked formula shows it: with few decimals, and no exponent."""
    digits = 2 if abs(value) >= 100 else 4
    return np.format_float_positional(value, digits, fractional=abs(value) >= 1, trim="-")


def _typeset(node: ast.expr, symbols: Mapping[str, str], within: int = _SUM) -> str:
    """LaTeX for a node, in brackets if it binds more loosely than the place it stands in."""

    def part(child: ast.expr, place: int = _SUM) -> str:
        return _typeset(child, symbols, place)

    match node:
        case ast.Name(id=name):
            return symbols[name]
        case ast.Constant(value=int() | float() as value):
            return np.format_float_positional(value, trim="-")
        case ast.Call(func=ast.Name(id=name), args=args):
            return _FUNCTIONS[name][1] % ", ".join(map(part, args))
        case ast.UnaryOp(operand=operand):
            text, binds = f"-{part(operand, _PRODUCT)}", _SUM
        case ast.BinOp(left=left, op=ast.Div(), right=right):
            text, binds = rf"\frac{{{part(left)}}}{{{part(right)}}}", _POWER
        case ast.BinOp(left=left, op=ast.Pow(), right=right):
            text, binds = f"{{{part(left, _ATOM)}}}^{{{part(right)}}}", _POWER
        case ast.BinOp(left=left, op=ast.Mult(), right=right):
            text = rf"{part(left, _PRODUCT)} \cdot {part(right, _PRODUCT)}"
            text, binds = text.replace(r") \cdot (", ")("), _PRODUCT
        case ast.BinOp(left=left, op=ast.Sub(), right=right):
            text, binds = f"{part(left)} - {part(right, _PRODUCT)}", _SUM
        case ast.BinOp(left=left, right=right):
            text, binds = f"{part(left)} + {part(right)}", _SUM
    return f"({text})" if binds < within else text
