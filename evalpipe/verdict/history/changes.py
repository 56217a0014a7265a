"""What differs between two runs, other than their figures."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any, TypeVar

from evalpipe.config.values import without_blanks
from evalpipe.data.parsing.spelling import meaning
from evalpipe.errors import shortened
from evalpipe.results.curves import Curve
from evalpipe.results.document import Document
from evalpipe.results.figures import Estimate
from evalpipe.results.judgement import Change

_Named = TypeVar("_Named", Estimate, Curve)

_LONGEST = 200
_HASH_DIGITS = 12


def spelled_like(earlier: Document, later: Document) -> Document:
    """The earlier run, with its classes and slice levels as the later run spells them."""
    classes = _respellings(earlier.dataset.classes, later.dataset.classes)
    now = {each.name: each.levels for each in later.slices}
    levels = {
        each.name: _respellings(each.levels, now.get(each.name, [])) for each in earlier.slices
    }
    if not classes and not any(levels.values()):
        return earlier

    def respelled(record: _Named) -> _Named:
        update = {"class_": classes.get(record.class_ or "", record.class_)}
        if isinstance(record, Estimate) and record.slice and record.level:
            update["level"] = levels.get(record.slice, {}).get(record.level, record.level)
        return record.model_copy(update=update)

    names = [classes.get(name, name) for name in earlier.dataset.classes]
    return earlier.model_copy(
        update={
            "dataset": earlier.dataset.model_copy(update={"classes": names}),
            "estimates": list(map(respelled, earlier.estimates)),
            "curves": list(map(respelled, earlier.curves)),
        }
    )


def _respellings(was: list[str], now: list[str]) -> dict[str, str]:
    """Names that are gone, each with the one new name that means the same."""
    gone, new = set(was) - set(now), set(now) - set(was)
    sharing = Counter(map(meaning, [*gone, *new]))
    successors = {meaning(name): name for name in new if sharing[meaning(name)] == 2}
    return {name: successors[meaning(name)] for name in gone if meaning(name) in successors}


def changes_between(earlier: Document, later: Document) -> list[Change]:
    """Every difference in config, data and library versions."""
    sides = [
        {"config": _config(run), "data": _data(run), "version": _versions(run)}
        for run in (earlier, later)
    ]
    return [
        Change(kind=kind, what=what, before=_text(before), after=_text(after))
        for kind in ("config", "data", "version")
        for what, before, after in _differences(sides[0][kind], sides[1][kind], "")
    ]


def _config(run: Document) -> dict[str, Any]:
    """Without commentary, since an earlier draft of an opinion has no place in a signed report."""
    report = (run.config.get("report") or {}) | {"commentary": None, "formats": None}
    return run.config | {"as_of": None, "report": report}


def _data(run: Document) -> dict[str, Any]:
    data = run.dataset
    return {
        "contents (hash)": run.run.data_hash[:_HASH_DIGITS],
        "rows": data.rows,
        "rows dropped": data.dropped,
        "rows excluded": data.excluded,
        "rows of each class": ", ".join(
            f"{name} {count:,}" for name, count in zip(data.classes, data.class_counts, strict=True)
        ),
        "features": data.features or None,
        "first time": data.first_time,
        "last time": data.last_time,
    }


def _versions(run: Document) -> dict[str, Any]:
    commit = run.run.git_commit
    return {**run.run.versions, "git commit": commit and commit[:_HASH_DIGITS]}


def _differences(before: Any, after: Any, path: str) -> Iterator[tuple[str, Any, Any]]:
    if isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        before, after = dict(enumerate(before)), dict(enumerate(after))
    if isinstance(before, dict) and isinstance(after, dict):
        if path == "thresholds":
            before = _under_new_names(before, after)
        # The first model and the first threshold are the headline, so order is a setting.
        if path in ("models", "thresholds") and next(iter(before)) != next(iter(after)):
            yield f"{path} (first)", next(iter(before)), next(iter(after))
        for key in {**before, **after}:
            is_own_name = path == "thresholds" and key in before and key == str(after.get(key))
            below = path if is_own_name else f"{path}.{key}".removeprefix(".")
            yield from _differences(before.get(key), after.get(key), below)
    # A key that the earlier release lacked has not changed, as long as it is not in use.
    elif before != after and not (before is None and after in (False, [], {})):
        yield path, before, after


def _under_new_names(before: dict[str, Any], after: dict[str, Any]) -> dict[str, Any]:
    """The earlier thresholds under their new names. A listed cutoff is named by its value."""
    gone = [name for name in before if name not in after and name == str(before[name])]
    new = [name for name in after if name not in before and name == str(after[name])]
    successors = dict(zip(gone, new, strict=False))
    return {successors.get(name, name): value for name, value in before.items()}


def _text(value: Any) -> str | None:
    if value is None:
        return None
    plain = without_blanks(value)
    text = plain if isinstance(plain, str) else json.dumps(plain, ensure_ascii=False)
    return shortened(text, _LONGEST)
