"""The short ways to write a key, each turned into its full form before types are checked."""

import re
from typing import Any

from evalpipe.config.values import Unquoted, as_list, as_text, infer_type, is_scalar


def separator(given: Any) -> Any:
    """The word `tab`, or a backslash and t, stands for a tab."""
    return "\t" if given in ("\\t", "tab") else given


def sheet(given: Any) -> Any:
    """Unquoted digits are a sheet's position. Any other text is its name."""
    if not isinstance(given, str | int):
        raise ValueError("Expected a sheet's name or position.")
    return int(given) if isinstance(given, Unquoted) and given.isdecimal() else given


def tags(given: Any) -> Any:
    """True for lists, a separator, or None for false."""
    value = infer_type(given)
    return separator(given) if not isinstance(value, bool) else value or None


def split(given: Any) -> Any:
    """`kfold` has 5 folds unless it says otherwise."""
    if isinstance(given, dict) and given.get("method") == "kfold" and given.get("folds") is None:
        return {**given, "folds": 5}
    return given


def search(given: Any) -> Any:
    """A map of lists is the search's `params`."""
    is_grid = isinstance(given, dict) and all(isinstance(item, list) for item in given.values())
    return {"params": given} if is_grid and "params" not in given else given


def calibrate(given: Any) -> Any:
    """True is `sigmoid`. False and `none` are no calibration."""
    value = infer_type(given)
    return "sigmoid" if value is True else None if value in (False, "none") else value


def resampling(given: Any) -> Any:
    """A word is the method, and the method is the default name."""
    if isinstance(given, str):
        given = {"method": given}
    if isinstance(given, dict) and not given.get("name"):
        method = given.get("method")
        return {**given, "name": method if isinstance(method, str) else ""}
    return given


def top(given: Any) -> int | str:
    """A number of rows, or a percentage, which stays text."""
    text = str(given).replace(" ", "")
    if re.fullmatch(r"\d+(_\d+)*", text) and int(text) > 0:
        return int(text)
    if re.fullmatch(r"(\d+\.?\d*|\.\d+)%", text) and 0 < float(text[:-1]) <= 100:
        return text
    raise ValueError(f"Expected a number of rows such as 500 or a share such as 1%, not {text!r}.")


def thresholds(given: Any) -> Any:
    """A number, or each in a list, is a cutoff that is named by its value."""
    if isinstance(given, dict):
        return given
    cutoffs = as_list(given)
    if not all(map(is_scalar, cutoffs)):
        raise ValueError("A list holds numbers only. Name a rule, as in `best: {maximize: f1}`.")
    return {as_text(cutoff): cutoff for cutoff in cutoffs}


def slice_(given: Any) -> Any:
    """A name or a list of names is the slice's `columns`, and so is `column`."""
    if isinstance(given, dict):
        return {"columns" if name == "column" else name: item for name, item in given.items()}
    return {"columns": given} if is_scalar(given) or isinstance(given, list) else given


def slice_name(given: Any) -> Any:
    """A list of columns names the slice that crosses them."""
    return " × ".join(map(str, given)) if isinstance(given, list) else given


def metric(given: Any) -> Any:
    """Text is the metric's formula."""
    return {"formula": given} if isinstance(given, str) else given
