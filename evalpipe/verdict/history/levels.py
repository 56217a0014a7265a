"""The levels of `for_each` that earlier runs reported on, and which of them must come again."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from evalpipe.config.loading import level_report_name
from evalpipe.data.parsing.spelling import meaning
from evalpipe.results.document import Document
from evalpipe.verdict.history.identity import condition, level_clauses


def level_of(run: Document, config_name: str) -> str | None:
    """The run's level, which ends its title; None if it is no level's report of that config."""
    ends = (run.title[at.end() :] for at in re.finditer(": ", run.title))
    levels = (each for each in ends if level_report_name(config_name, each) == run.name)
    return next(levels, None) if run.config.get("for_each") else None


def expected_levels(
    config: dict[str, Any], reported: Mapping[str, Sequence[Document]]
) -> list[str]:
    """Those that were reported under this stored config's condition, and that it still asks for."""

    def is_asked(level: str) -> bool:
        return all(
            (meaning(level) in map(meaning, values)) == is_kept
            for values, is_kept in level_clauses(config)
        )

    def is_alike(run: Document) -> bool:
        same_column = run.config.get("for_each") == config["for_each"]
        return same_column and condition(run.config) == condition(config)

    return [
        level for level, runs in reported.items() if is_asked(level) and any(map(is_alike, runs))
    ]
