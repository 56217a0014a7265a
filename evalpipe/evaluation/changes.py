"""What differs between two runs, other than their figures."""

import json
from collections.abc import Iterator
from typing import Any

from evalpipe.results import Change, Document

_LONGEST = 200
_HASH_DIGITS = 12


def subject(document: Document) -> tuple[str, str | None, tuple[str, ...]]:
    """What a run measures. Only runs with the same subject are compared."""
    data = document.dataset
    return data.target, data.positive, () if data.positive else tuple(sorted(data.classes))


def why_not_comparable(earlier: Document, later: Document) -> str | None:
    was, now = earlier.dataset, later.dataset
    if subject(earlier) == subject(later):
        return None
    if was.target != now.target:
        return f"the target was “{was.target}” and is now “{now.target}”"
    if was.positive and now.positive:
        return f"the positive class was “{was.positive}” and is now “{now.positive}”"
    before, after = (_shortened(", ".join(data.classes)) for data in (was, now))
    return f"the classes were {before} and are now {after}"


def changes_between(earlier: Document, later: Document) -> list[Change]:
    sides = [
        {"config": run.config, "data": _data(run), "version": _versions(run)}
        for run in (earlier, later)
    ]
    return [
        Change(kind=kind, what=what, before=_text(before), after=_text(after))
        for kind in ("config", "data", "version")
        for what, before, after in _differences(sides[0][kind], sides[1][kind], "")
    ]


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
        # The first model and the first threshold are the headline, so order is a setting.
        if path in ("models", "thresholds") and next(iter(before)) != next(iter(after)):
            yield f"{path} (first)", next(iter(before)), next(iter(after))
        for key in {**before, **after}:
            below = f"{path}.{key}" if path else str(key)
            yield from _differences(before.get(key), after.get(key), below)
    elif before != after:
        yield path, before, after


def _without_unset(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_unset(item) for key, item in value.items() if item not in (None, {})}
    return [_without_unset(item) for item in value] if isinstance(value, list) else value


def _text(value: Any) -> str | None:
    if value is None:
        return None
    plain = _without_unset(value)
    return _shortened(plain if isinstance(plain, str) else json.dumps(plain, ensure_ascii=False))


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST else f"{text[: _LONGEST - 1]}…"
