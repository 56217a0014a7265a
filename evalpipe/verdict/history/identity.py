"""What makes two runs alike: their population, their purpose, their date and their rows."""

import json
import re
from typing import Any

from evalpipe.data.parsing.spelling import fold, meaning
from evalpipe.results.document import Document
from evalpipe.verdict.history.restating import trend_estimates

_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T][\d:.]+)?")
_WORDING_KEYS = ("title", "description", "card", "report", "as_of")  # these change no figure


def population(run: Document) -> dict[str, str | None]:
    """What a run measures, and on whom. The classes, and how they are spelt, may change."""
    data = run.dataset
    # Tonight's export may write TRUE where the last wrote true, unless case tells classes apart.
    spelling = meaning if len({*map(meaning, data.classes)}) == len(data.classes) else str
    return {
        "target": fold(data.target),
        "task": data.task,
        "positive class": data.positive and spelling(data.positive),
        "weight": data.weight and fold(data.weight),
        "prevalence": str(data.prevalence) if data.prevalence else None,
        "condition": condition(run.config),
    }


def condition(config: dict[str, Any]) -> str | None:
    """A stored config's `where`, and that of its query.

    A date in it moves from run to run, and a choice of levels leaves each level's rows as they are.
    """
    query = re.split(r"(?i)\bwhere\b", config["dataset"].get("query") or "", maxsplit=1)
    own = [each for each in _clauses(config) if not _level_clause(config, each)]
    return " ".join(_DATE.sub("DATE", " AND ".join([*query[1:], *own])).split()) or None


def level_clauses(config: dict[str, Any]) -> list[tuple[list[str], bool]]:
    """The levels of `for_each` that each clause of `where` names, and whether it keeps them."""
    return [
        (re.findall(r"'[^']*'|[\w.-]+", found["values"]), not found["without"])
        for found in filter(None, (_level_clause(config, each) for each in _clauses(config)))
    ]


def _clauses(config: dict[str, Any]) -> list[str]:
    where = config["dataset"].get("where")
    return re.split(r"(?i)\s+and\s+(?=(?:[^']*'[^']*')*[^']*$)", where.strip()) if where else []


def _level_clause(config: dict[str, Any], clause: str) -> re.Match[str] | None:
    if not (column := config.get("for_each")):
        return None
    operator, values = r"(?P<without>!=|<>|not\s+in)|=|in", r"'[^']*'|[\d.-]+|\([^()]*\)"
    return re.fullmatch(
        rf'(?i)"?{re.escape(column)}"?\s*(?:{operator})\s*(?P<values>{values})', clause
    )


def why_not_comparable(earlier: Document, later: Document) -> str | None:
    """How two runs differ in their population; None if they do not."""
    was, now = population(earlier), population(later)
    if was == now:
        return None
    what = next(key for key in now if was[key] != now[key])

    def written(run: Document) -> str:
        own = {"target": run.dataset.target, "positive class": run.dataset.positive}
        value = (population(run) | own)[what]
        return f"“{value}”" if value else "not set"

    return f"the {what} was {written(earlier)} and is now {written(later)}"


def overrides(run: Document) -> frozenset[str]:
    """The keys that `--set` gave, which mark a run as an experiment beside the regular ones.

    Another file is no experiment if the run says which date the file is for.
    """
    keys = {key for key in run.run.overridden if key.partition(".")[0] not in _WORDING_KEYS}
    files = {"dataset.path", *(f"models.{name}.path" for name in run.config["models"])}
    return frozenset(keys - files if run.run.as_of else keys)


def gates_on_previous(run: Document) -> frozenset[tuple[object, ...]]:
    """What the run's gates ask of it against the baseline."""
    return frozenset(
        tuple(gate.get(key) for key in ("metric", "slice", "class", "margin"))
        for gate in run.config.get("gates", ())
        if gate["versus"] == "previous"
    )


def retry_key(run: Document) -> object:
    """Equal for runs with one date, config and models. Only the last of them counts."""
    return (run.data_date, _setup(run), overrides(run)) if run.data_date else run.run.id


def rows_key(run: Document) -> object:
    """Equal for runs that got the same figures from the same rows, whatever their dates."""
    data, figures = run.dataset, [e.value and round(e.value, 9) for e in trend_estimates(run)]
    span = data.first_time, data.last_time, run.run.latest_row
    # A file's hash also covers rows of other dates, and those of the other levels of `for_each`.
    is_part = any(span) or (run.config.get("for_each") and figures)
    return _setup(run), span if is_part else run.run.data_hash, *data.class_counts, *figures


def _setup(run: Document) -> tuple[str, ...]:
    """The config and the models, apart from wording, the date and the names of the day's files."""
    config = {key: value for key, value in run.config.items() if key not in _WORDING_KEYS}
    config["dataset"] = run.config["dataset"] | {"path": None}
    config["models"] = {name: each | {"path": None} for name, each in run.config["models"].items()}
    return json.dumps(config), *(each.description for each in run.candidates)
