"""Where the rows went, in words."""

from collections import Counter
from collections.abc import Collection

from evalpipe.data.prepare.profile import Profile
from evalpipe.data.windows import Arrivals, EmptyWindow, Span
from evalpipe.errors import InputError, NoLabels, NoRows
from evalpipe.numbers import counted

_EXCLUSIONS = {
    "where": "left out by the where condition",
    "for_each": "of other levels of for_each",
    "window": "outside the window",
    "as_of": "dated after the run's date",
    "weight": "of weight 0, which count in no figure",
}


def exclusion_notes(profile: Profile, span: Span | None) -> list[str]:
    """Sentences on the window, and on the rows that the config leaves out."""
    notes = []
    if span and span.is_window:
        start, end = span.start, span.end
        after = f"after {start:%Y-%m-%d %H:%M} and " if start else ""
        notes.append(f"The window is {after}up to {end:%Y-%m-%d %H:%M}.")
    if profile.excluded:
        notes.append(f"Excluded: {_excluded(profile.excluded)}.")
    return notes


def why_dropped(profile: Profile, labels: Collection[str]) -> str:
    """The dropped rows by cause, and any word in the `labels` columns that was read as missing."""
    marked = "".join(
        f" In {column!r}, {marker!r} was read as missing: if it is a class, list it in "
        "dataset.classes."
        for column, marker in sorted(profile.markers)
        if column in labels
    )
    return f"{_dropped(profile.dropped)}.{marked}"


def no_rows(
    profile: Profile, source: str, span: Span | None, arrivals: Arrivals | None
) -> InputError:
    """The error for a table with no usable row: `NoLabels` if labels are what it lacks."""
    if not (read := sum(profile.read)):
        return InputError.shareable(
            f"There are no rows in {source}, only column names.", ("dataset",)
        )
    causes = exclusion_notes(profile, span)
    if profile.dropped:
        causes.append(f"Dropped: {_dropped(profile.dropped)}.")
    elif profile.unlabelled:
        causes.append("No row has a label.")
    message = f"None of the {read:,} rows in {source} can be evaluated. {' '.join(causes)}"
    if profile.dropped or profile.unlabelled:
        return (NoLabels if profile.unlabelled else InputError).shareable(message, ("dataset",))
    if not (arrivals and span and profile.excluded["window"]):
        return NoRows.shareable(message, ("dataset",))
    error = EmptyWindow.shareable(message, ("dataset",))
    error.arrivals, error.span = arrivals, span
    return error


def _excluded(counts: Counter[str]) -> str:
    return "; ".join(
        f"{counted(counts[key], 'row')} {why}" for key, why in _EXCLUSIONS.items() if counts[key]
    )


def _dropped(counts: Counter[str]) -> str:
    ordered = sorted(counts.items(), key=lambda item: (-item[1], item[0]))
    return ", ".join(f"{count:,} with {cause}" for cause, count in ordered)
