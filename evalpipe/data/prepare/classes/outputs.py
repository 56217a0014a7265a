"""Models whose output is already in the table: score columns and predicted labels."""

from dataclasses import dataclass, field

import polars as pl

from evalpipe.config.schema import Config, ModelConfig
from evalpipe.data.parsing.distinct import recode
from evalpipe.data.prepare.classes.answers import Coder, read_answers
from evalpipe.data.prepare.classes.labels import Classes
from evalpipe.data.prepare.classes.scores import log_total, read_scores
from evalpipe.data.prepare.classes.tags import as_marks
from evalpipe.data.prepare.profile import Profile, sum_column
from evalpipe.data.prepare.usable import predicted_column
from evalpipe.data.tables import confidence_column
from evalpipe.errors import InputError, Problem
from evalpipe.results.document import Candidate
from evalpipe.tasks.task import output_column


@dataclass
class Outputs:
    candidates: list[Candidate] = field(default_factory=list)
    # By output column: how its numbers are computed, or its source and each spelling's class.
    numbers: dict[str, pl.Expr] = field(default_factory=dict)
    labels: dict[str, tuple[str, Coder]] = field(default_factory=dict)
    tags: list[tuple[str, Coder, list[str]]] = field(default_factory=list)  # with their columns
    unanswered: bool = False  # some answers are no class
    logits: dict[str, list[str]] = field(default_factory=dict)  # each model's columns

    def columns(self, frame: pl.DataFrame) -> list[pl.Series]:
        totals = {sum_column(name): log_total(frame, own) for name, own in self.logits.items()}
        found = frame.with_columns(**totals).select(**self.numbers).get_columns()
        found += [recode(frame[of], coder).alias(name) for name, (of, coder) in self.labels.items()]
        return found + [
            x for of, coder, names in self.tags for x in as_marks(frame[of], coder, names)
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
                if model.logits and classes.task.exclusive:
                    outputs.logits[name] = [*model.class_columns.values()] or [str(model.scores)]
            elif model.predictions:
                _add_labels(outputs, name, model, profile, classes)
        except InputError as error:
            problems += error.problems
    if problems:
        raise InputError(problems)
    return outputs


def _add_labels(
    outputs: Outputs, name: str, model: ModelConfig, profile: Profile, classes: Classes
) -> None:
    column, task = str(model.predictions), classes.task
    values = profile.values[predicted_column(column)]
    rows = sum(profile.kept) if values.overflowed and task.exclusive else None
    read = read_answers(name, model, values.counts, classes, rows)
    who = Candidate(
        model=name,
        resampling="none",
        kind="predictions",
        description=f"predicted {'labels' if task.exclusive else 'tags'} in column {column}"
        + f", with confidence in {model.confidence}" * bool(model.confidence),
        output="label",
        has_confidence=bool(model.confidence),
        unknown_answers=read.unknown,
        unknown_rows=read.unknown_rows,
        notes=read.notes,
    )
    outputs.candidates.append(who)
    if task.exclusive:
        outputs.labels[output_column(name)] = predicted_column(column), read.coder
        is_none = (code >= len(classes.names) for code in read.coder.known.values())
        outputs.unanswered |= values.overflowed or any(is_none)
    else:
        names = list(task.score_columns(who.who).values())
        outputs.tags.append((predicted_column(column), read.coder, names))
    if model.confidence:
        outputs.numbers[confidence_column(name)] = pl.col(confidence_column(model.confidence))
