"""Models whose output is already in the table: score columns and predicted labels."""

from dataclasses import dataclass, field

import polars as pl

from evalpipe.config.schema import Config, ModelConfig
from evalpipe.data.parsing.distinct import recode
from evalpipe.data.parsing.spelling import tidy
from evalpipe.data.parsing.vocabulary import find
from evalpipe.data.prepare.classes.labels import Classes, predicted_label
from evalpipe.data.prepare.classes.scores import log_total, read_scores
from evalpipe.data.prepare.profile import Profile, sum_column
from evalpipe.data.prepare.rows import predicted_column
from evalpipe.data.tables import confidence_column
from evalpipe.errors import InputError, KeyPath, Problem, suggest
from evalpipe.results.document import Candidate
from evalpipe.tasks.task import output_column


@dataclass
class Outputs:
    candidates: list[Candidate] = field(default_factory=list)
    # By output column: how its numbers are computed, or its source and each spelling's class.
    numbers: dict[str, pl.Expr] = field(default_factory=dict)
    labels: dict[str, tuple[str, dict[str, int]]] = field(default_factory=dict)
    logits: dict[str, list[str]] = field(default_factory=dict)  # each model's columns

    def columns(self, frame: pl.DataFrame) -> list[pl.Series]:
        totals = {sum_column(name): log_total(frame, own) for name, own in self.logits.items()}
        return frame.with_columns(**totals).select(**self.numbers).get_columns() + [
            recode(frame[source], codes.get).alias(name)
            for name, (source, codes) in self.labels.items()
        ]


def find_outputs(config: Config, profile: Profile, classes: Classes) -> Outputs:
    outputs = Outputs()
    problems: list[Problem] = []
    for name, model in config.models.items():
        try:
            if model.scores:
                rules = config.thresholds_for(name).values()
                has_cutoff = any(isinstance(rule, int | float) for rule in rules)
                candidate, scores = read_scores(name, model, profile, classes, has_cutoff)
                outputs.candidates.append(candidate)
                ours = classes.task.score_columns(candidate.who).values()
                outputs.numbers |= zip(ours, scores, strict=True)
                if model.logits:
                    outputs.logits[name] = [*model.class_columns.values()] or [str(model.scores)]
            elif model.predictions:
                _add_labels(outputs, name, model, profile, classes)
        except InputError as error:
            problems += error.problems
    if problems:
        raise InputError(problems)
    return outputs


def _recoded(said: dict[str, str], classes: Classes, column: str, at: KeyPath) -> dict[str, str]:
    """Under a `recode` such as {1: 0, 2: 1}, a prediction of 1 may be in either coding."""
    old = {spelled: key for spelled in said if (key := find(spelled, classes.aliases))}
    if not all(find(spelled, classes.names) for spelled in old):
        return said | {spelled: classes.aliases[key] for spelled, key in old.items()}
    for spelled, key in old.items():
        if (now := classes.find(classes.aliases[key])) != (was := classes.find(spelled)):
            raise InputError(
                f"{column!r} predicts {spelled!r}, which is a class, and which dataset.recode "
                f"turns into {now!r}. Say which is meant in the model's `classes`, as in "
                f"{{{spelled}: {was}}} or {{{spelled}: {now}}}.",
                at,
            )
    return said


def _add_labels(
    outputs: Outputs, name: str, model: ModelConfig, profile: Profile, classes: Classes
) -> None:
    column, codes, notes = str(model.predictions), {}, []
    values = profile.values[predicted_column(column)]
    said = {spelled: predicted_label(model, spelled) for spelled in values.counts}
    if not model.label_map:
        said = _recoded(said, classes, column, ("models", name, "predictions"))
    for spelled, meant in said.items():
        if (label := classes.find(meant)) is None:
            cure = f"Say which is which in `classes`, as in {{{spelled}: {classes.names[0]}}}."
            if len(values.counts) > 2 * len(classes.names):
                cure = "If the column holds scores, use scores instead of predictions."
            raise InputError(
                f"{column!r} predicts {meant!r}, which is not a label in the target. "
                f"{suggest(meant, classes.names)} {cure}",
                ("models", name, "predictions" if meant == spelled else "classes"),
            )
        codes[spelled] = classes.names.index(label)
        if label != tidy(spelled):
            notes.append(f"{tidy(spelled)!r} was read as {label!r}")
    outputs.labels[output_column(name)] = predicted_column(column), codes
    if model.confidence:
        outputs.numbers[confidence_column(name)] = pl.col(confidence_column(model.confidence))
    notes = sorted(set(notes))
    outputs.candidates.append(
        Candidate(
            model=name,
            resampling="none",
            kind="predictions",
            description=f"predicted labels in column {column}"
            + f", with confidence in {model.confidence}" * bool(model.confidence),
            output="label",
            notes=[f"The prediction {'; '.join(notes[:12])}{'; …' * (len(notes) > 12)}."]
            * bool(notes),
        )
    )
