"""What a model's score columns are: probabilities, logits, or scores that only rank."""

from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from evalpipe.config.models import ModelConfig
from evalpipe.data.prepare.cells import ROUNDING
from evalpipe.data.prepare.classes.labels import Classes
from evalpipe.data.prepare.classes.strays import STRAY_CURE
from evalpipe.data.prepare.profile import SUM_TOLERANCE, Profile, sum_column
from evalpipe.data.prepare.usable import score_column
from evalpipe.errors import InputError, KeyPath, Problem, some_of, suggest
from evalpipe.results.document import Candidate

_SATURATING = 36
_LARGEST = 1e300

Scored = tuple[Candidate, list[pl.Expr]]
"""A candidate, and its score for each class that needs one."""


def tag_scores(name: str, model: ModelConfig, profile: Profile, tags: Classes) -> Scored:
    """Read a score for each tag. A row's scores need not sum to 1."""
    at, notes = ("models", name, "scores"), []
    if not model.class_columns:
        raise InputError("Map each tag to its column or, for a list, name `classes`.", at)
    columns = _by_class(model, tags, tags.names, at)
    if lacking := [tag for tag in tags.names if tag not in columns]:
        raise InputError(f"There is no column for the tag {some_of(lacking)}. Add one.", at)
    scores = [pl.col(score_column(column)) for column in columns.values()]
    if model.logits:
        scores = [1 / (1 + (-logit).exp()) for logit in scores]
        notes.append("Each tag's logit was turned into a probability.")
    why_not = None if model.logits else _out_of_range(*_range(profile, columns.values()))
    return _described(name, model, profile, [*columns.values()], scores, why_not, notes)


def class_scores(
    name: str, model: ModelConfig, profile: Profile, classes: Classes, has_cutoff: bool
) -> Scored:
    """Read the scores of classes that exclude each other, so that probabilities sum to 1."""
    at, needed = ("models", name, "scores"), [classes.names[k] for k in classes.task.scored]
    columns = _by_class(model, classes, needed, at)
    scores = {label: pl.col(score_column(column)) for label, column in columns.items()}
    (low, high), notes, why_not = _range(profile, columns.values()), [], None
    least, most = profile.ranges.get(sum_column(name), (low, high))
    in_range = not _out_of_range(low, high)
    lacking = [label for label in classes.names if label not in scores]
    if not set(needed) <= set(scores):
        # A stray label has no column either, but then the others leave it no probability.
        rows = classes.counts[classes.names.index(lacking[0])]
        enough = 0 if classes.declared else max(rows / 2, 1)
        has_room = profile.short_of_one[name] > enough and len(lacking) == 1
        is_declared = most - least <= 2 * SUM_TOLERANCE and classes.declared and most > 0.9
        is_share = in_range and most <= 1 + SUM_TOLERANCE and model.may_give_probabilities
        if not (is_share and (has_room or is_declared)):
            raise _no_column(lacking, classes, at)
        rest = (1 - pl.sum_horizontal(scores.values())).clip(0, 1) * has_room
        scores |= dict.fromkeys(lacking, rest)
        how = "what the others leave of 1" if has_room else "0"
        notes.append(f"The probability of {some_of(lacking)} was taken as {how}.")
    elif model.logits:
        total = pl.col(sum_column(name))
        scores = {label: (logit - total).exp().clip(0, 1) for label, logit in scores.items()}
        notes.append("The logits were turned into probabilities.")
        if high - (low if len(scores) > 1 else 0) > _SATURATING:
            notes.append(
                f"A lead of over {_SATURATING} gives a probability of exactly 1, so such rows tie. "
                "To rank them, remove `logits`."
            )
    elif not in_range:
        why_not = _out_of_range(low, high)
    elif len(scores) > 1 and max(1 - least, most - 1) > SUM_TOLERANCE:
        why_not = f"a row's scores sum to between {least:.4g} and {most:.4g}, not to 1"
    # With a constant sum, such as 100, either column says all that the two do.
    is_constant = low >= 0 and most - least <= 2 * SUM_TOLERANCE * most
    if why_not and len(needed) == 1 and len(scores) == 2 and not is_constant:
        own, other = needed[0], next(label for label in scores if label not in needed)
        if in_range and has_cutoff:
            # A cutoff such as 0.5 was meant for the class's own column.
            notes.append(f"The score is {columns[own]} alone, since a cutoff is set for it.")
        else:
            scores[own] = (scores[own] - scores[other]).clip(-_LARGEST, _LARGEST)
            notes.append(f"The score is {columns[own]} − {columns[other]}.")
    kept = [scores[label] for label in needed]
    return _described(name, model, profile, [*columns.values()], kept, why_not, notes)


def _range(profile: Profile, columns: Iterable[str]) -> tuple[float, float]:
    lows, highs = zip(*(profile.ranges.get(score_column(c), (0, 1)) for c in columns), strict=True)
    return min(lows), max(highs)


def _out_of_range(low: float, high: float) -> str | None:
    in_range = low >= -ROUNDING * high and high <= 1 + ROUNDING
    return None if in_range else f"they run from {low:.10g} to {high:.10g}"


def _described(
    name: str,
    model: ModelConfig,
    profile: Profile,
    columns: list[str],
    scores: list[pl.Expr],
    why_not: str | None,
    notes: list[str],
) -> Scored:
    """The candidate, which gives probabilities unless there is a reason `why_not`."""
    low, high = _range(profile, columns)
    if why_not and model.probability is None and model.higher == "positive":
        cure = " If they are logits, set logits: true." if low < 0 else ""
        notes.insert(0, f"The scores are not probabilities: {why_not}.{cure}")
    why_not = "higher is negative" if model.higher == "negative" else why_not
    if model.probability and why_not:
        raise InputError(
            f"These scores are not probabilities: {why_not}. Remove probability, or correct them.",
            ("models", name, "probability"),
        )
    are_probabilities = not why_not and model.probability is not False
    if are_probabilities and not model.logits and (low < 0 or high > 1):
        scores = [score.clip(0, 1) for score in scores]
        notes.append(f"Scores up to {max(-low, high - 1):.1g} outside 0 to 1 were rounded into it.")
    like_labels = not (model.logits or profile.graded.intersection(map(score_column, columns)))
    shown = columns if isinstance(model.scores, dict) else [str(model.scores)]
    candidate = Candidate(
        model=name,
        resampling="none",
        kind="scores",
        description=f"scores in column{'s' if shown[1:] else ''} {', '.join(shown)}",
        output="probability" if are_probabilities else "score",
        looks_like_labels=like_labels,
        higher=model.higher,
        notes=notes,
    )
    return candidate, scores


def log_total(frame: pl.DataFrame, columns: Sequence[str]) -> pl.Series:
    """The log of softmax's divisor. A lone logit is set against 0, which gives the sigmoid."""
    total = np.full(frame.height, 0.0 if len(columns) == 1 else -np.inf)
    for column in columns:
        np.logaddexp(total, frame[score_column(column)].to_numpy(), out=total)
    return pl.Series(total)


def _by_class(
    model: ModelConfig, classes: Classes, needed: Sequence[str], at: KeyPath
) -> dict[str, str]:
    """The user's column for each class that has one, in the order of the classes."""
    if not (given := model.class_columns):
        if len(needed) == 1:
            return {needed[0]: str(model.scores)}
        raise InputError(
            f"One column of scores needs two classes, but there are {len(classes.names):,}: "
            f"{classes.listed()}. Give a column of scores for each class. If this column holds "
            "predicted labels, give it as `predictions`, and if it says how sure those are, as "
            f"`confidence`. {STRAY_CURE}",
            at,
        )
    found = {written: classes.find(written) for written in given}
    if unknown := [written for written, name in found.items() if name is None]:
        raise InputError(
            Problem(
                f"No label is {written!r}. {suggest(written, classes.names)}",
                (*at[:2], "classes") if model.classes else (*at, written),
            )
            for written in unknown[:10]
        )
    columns = {name: given[written] for written, name in found.items()}
    if len(columns) < len(given):
        raise InputError("Two of these names are the same class. Remove one.", at)
    return {name: columns[name] for name in classes.names if name in columns}


def _no_column(lacking: Sequence[str], classes: Classes, at: KeyPath) -> InputError:
    unknown = " If the model does not know the class, list them all in dataset.classes."
    return InputError(
        f"There is no column for {some_of(lacking)}. Add one. {STRAY_CURE}"
        + ("" if classes.declared else unknown),
        at,
    )
