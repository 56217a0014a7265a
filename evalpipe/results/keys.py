"""The names by which candidates and figures are found."""

from typing import NamedTuple


class CandidateId(NamedTuple):
    """One model, trained with one resampling."""

    model: str
    resampling: str

    @property
    def label(self) -> str:
        """Its name in outputs: `forest`, or `forest + smote`."""
        return self.model if self.resampling == "none" else f"{self.model} + {self.resampling}"


class Key(NamedTuple):
    """The place of one figure. None means no threshold, all the rows, or no class by name."""

    model: str
    resampling: str
    metric: str
    threshold: str | None = None
    slice: str | None = None
    level: str | None = None
    class_: str | None = None
