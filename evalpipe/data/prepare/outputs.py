"""Models whose output is already in the table: score columns and predicted labels."""

from dataclasses import dataclass, field

from evalpipe.config.schema import Config, ModelConfig
from evalpipe.data.parsing.spelling import tidy
from evalpipe.data.parsing.vocabulary import find
from evalpipe.data.prepare.labels import Classes
from evalpipe.data.prepare.profile import Profile, sum_column
from evalpipe.data.prepare.rows import predicted_column, score_column
from evalpipe.errors import InputError, Problem, suggest
from evalpipe.results.document import Candidate
from evalpipe.results.keys import CandidateId
from evalpipe.tasks.task import output_column

# Probabilities rounded to two decimals still count as summing to 1.
_SUM_TOLERANCE = 0.025


@dataclass
class Outputs:
    candidates: list[Candidate] = field(default_factory=list)
    # By output column: the parsed column it comes from and, for labels, each spelling's class.
    scores: dict[str, str] = field(default_factory=dict)
    labels: dict[str, tuple[str, dict[str, int]]] = field(default_factory=dict)


def find_outputs(config: Config, profile: Profile, classes: Classes) -> Outputs:
    outputs = Outputs()
    problems: list[Problem] = []
    for name, model in config.models.items():
        try:
            if model.scores:
                _add_scores(outputs, name, model, profile, classes)
            elif model.predictions:
                _add_labels(outputs, name, model.predictions, profile, classes)
        except InputError as error:
            problems += error.problems
    if problems:
        raise InputError(problems)
    return outputs


def _add_scores(
    outputs: Outputs, name: str, model: ModelConfig, profile: Profile, classes: Classes
) -> None:
    columns = _score_columns(name, model.scores or {}, classes)
    ours = classes.task.score_columns(CandidateId(name, "none")).values()
    outputs.scores |= zip(ours, map(score_column, columns), strict=True)
    lows, highs = zip(*(profile.ranges[score_column(column)] for column in columns), strict=True)
    why_not = None
    if min(lows) < 0 or max(highs) > 1:
        why_not = f"they run from {min(lows):.10g} to {max(highs):.10g}"
    elif len(columns) > 1:
        least, most = profile.ranges[sum_column(name)]
        if max(1 - least, most - 1) > _SUM_TOLERANCE:
            why_not = f"a row's scores sum to between {least:.4g} and {most:.4g}, not to 1"
    if model.higher == "negative":
        why_not = "higher is negative"
    if model.probability and why_not:
        raise InputError(
            f"These scores are not probabilities: {why_not}. Remove probability, or correct them.",
            ("models", name, "probability"),
        )
    explained = why_not and model.probability is None and model.higher == "positive"
    outputs.candidates.append(
        Candidate(
            model=name,
            resampling="none",
            kind="scores",
            description=f"scores in column{'s' * (len(columns) > 1)} {', '.join(columns)}",
            output="score" if why_not or model.probability is False else "probability",
            higher=model.higher,
            notes=[f"The scores are not probabilities: {why_not}."] if explained else [],
        )
    )


def _score_columns(model: str, scores: str | dict[str, str], classes: Classes) -> list[str]:
    """The user's column for each class that needs a score."""
    at, needed = ("models", model, "scores"), [classes.names[k] for k in classes.task.scored]
    if isinstance(scores, str):
        if len(needed) == 1:
            return [scores]
        raise InputError(
            f"One column of scores needs two classes, but there are {len(classes.names):,}: "
            f"{classes.listed()}. Map each class to its column, or correct any stray label or add "
            "it to read.null_values.",
            at,
        )
    found = {written: find(written, classes.names) for written in scores}
    problems = [
        Problem(f"No label is {written!r}. {suggest(written, classes.names)}", (*at, written))
        for written, name in found.items()
        if name is None
    ]
    columns = {name: scores[written] for written, name in found.items()}
    if not problems and (lacking := [name for name in needed if name not in columns]):
        problems.append(Problem(f"Add a column for {', '.join(map(repr, lacking[:12]))}.", at))
    if not problems and len(columns) < len(scores):
        problems.append(Problem("Two of these names are the same class. Remove one.", at))
    if problems:
        raise InputError(problems)
    return [columns[name] for name in needed]


def _add_labels(
    outputs: Outputs, name: str, column: str, profile: Profile, classes: Classes
) -> None:
    codes, notes = {}, []
    values = profile.values[predicted_column(column)]
    for spelled in values.counts:
        if (label := find(spelled, classes.names)) is None:
            many = len(values.counts) > 2 * len(classes.names)
            raise InputError(
                f"{column!r} predicts {spelled!r}, which is not a label in the target. "
                + suggest(spelled, classes.names)
                + " If the column holds scores, use scores instead of predictions." * many,
                ("models", name, "predictions"),
            )
        codes[spelled] = classes.names.index(label)
        if label != tidy(spelled):
            notes.append(f"The prediction {tidy(spelled)!r} was read as {label!r}.")
    outputs.labels[output_column(name)] = predicted_column(column), codes
    outputs.candidates.append(
        Candidate(
            model=name,
            resampling="none",
            kind="predictions",
            description=f"predicted labels in column {column}",
            output="label",
            notes=list(dict.fromkeys(notes))[:5],
        )
    )
