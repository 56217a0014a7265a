"""One line of the first page."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SummaryLine:
    """A topic and a sentence or two on it, which name their model."""

    topic: str  # a word or two, for the margin
    text: str
    section: str = ""  # the id of the section that has the detail
    status: str = ""  # a sign beside the topic, such as `warning`
    brief: str | None = None  # its wording on a crowded page; empty if another line then covers it
