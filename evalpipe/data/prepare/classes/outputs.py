"""Models whose output is already in the table: score columns and predicted labels."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

import polars as pl

from evalpipe.config.models import ModelConfig
from evalpipe.data.parsing.distinct import recode
from evalpipe.data.prepare.classes.answers import (
    AnswerCoder,
    CodedAnswers,
    read_answers,
    refuse_non_labels,
)
from evalpipe.data.prepare.classes.labels import Classes
from evalpipe.data.prepare.classes.scores import Scored, class_scores, log_total, tag_scores
from evalpipe.data.prepare.classes.tags import as_marks
from evalpipe.data.prepare.profile import Profile, sum_column
from evalpipe.data.prepare.usable import TAGS, amount_column, predicted_column
from evalpipe.data.row_set import RowSet
from evalpipe.data.tables import LABEL, confidence_column, measure_column, tag_column
from evalpipe.errors import InputError, Problem, collecting
from evalpipe.results.document import Candidate
from evalpipe.tasks.task import output_column


class Outputs(ABC):
    """What the columns of each `scores` or `predictions` model mean, and how they are coded."""

    _gives: str  # "labels" or "tags", for a description

    def __init__(self, rows: RowSet, profile: Profile, classes: Classes) -> None:
        self.candidates: list[Candidate] = []
        self.unanswered = False  # some answers are no class
        self._classes = classes
        self._numbers: dict[str, pl.Expr] = {}  # by output column
        self._logits: dict[str, list[str]] = {}  # by model: the columns that softmax spans
        self._answers: list[tuple[Candidate, str, AnswerCoder]] = []  # each with its source column
        problems: list[Problem] = []
        for name, model in rows.models.items():
            with collecting(problems):
                if model.scores:
                    who, scores = self._read_scores(rows, name, profile)
                    self.candidates.append(who)
                    ours = classes.task.score_columns(who.who).values()
                    self._numbers |= zip(ours, scores, strict=True)
                elif model.predictions:
                    self._add_answers(name, model, profile)
        if problems:
            raise InputError(problems)
        for whose, column in rows.measures.items():
            self._numbers[measure_column(*whose)] = pl.col(amount_column(column))

    def columns(self, frame: pl.DataFrame) -> list[pl.Series]:
        """Every candidate's output columns for a piece's usable rows."""
        totals = {sum_column(name): log_total(frame, own) for name, own in self._logits.items()}
        found = [
            x for who, name, coder in self._answers for x in self._coded(who, frame[name], coder)
        ]
        return found + frame.with_columns(**totals).select(**self._numbers).get_columns()

    @abstractmethod
    def truth(self, frame: pl.DataFrame, codes: Mapping[str, int]) -> list[pl.Series]:
        """The true labels, coded like the answers. `codes` are by spelling."""

    @abstractmethod
    def _read_scores(self, rows: RowSet, name: str, profile: Profile) -> Scored: ...

    @abstractmethod
    def _read_answers(self, name: str, model: ModelConfig, profile: Profile) -> CodedAnswers: ...

    @abstractmethod
    def _coded(self, who: Candidate, answers: pl.Series, coder: AnswerCoder) -> list[pl.Series]: ...

    def _add_answers(self, name: str, model: ModelConfig, profile: Profile) -> None:
        read = self._read_answers(name, model, profile)
        confidence = f", with confidence in {model.confidence}" if model.confidence else ""
        who = Candidate(
            model=name,
            resampling="none",
            kind="predictions",
            description=f"predicted {self._gives} in column {model.predictions}{confidence}",
            output="label",
            has_confidence=bool(model.confidence),
            unknown_answers=read.unknown,
            unknown_rows=read.unknown_rows,
            notes=read.notes,
        )
        self.candidates.append(who)
        self._answers.append((who, predicted_column(str(model.predictions)), read.coder))
        if model.confidence:
            self._numbers[confidence_column(name)] = pl.col(confidence_column(model.confidence))


class ClassOutputs(Outputs):
    """One class to a row: an answer is a code, and a row's probabilities sum to 1."""

    _gives = "labels"

    def truth(self, frame: pl.DataFrame, codes: Mapping[str, int]) -> list[pl.Series]:
        """Each row's class code."""
        return [recode(frame[LABEL], codes.get)]

    def _read_scores(self, rows: RowSet, name: str, profile: Profile) -> Scored:
        model, rules = rows.models[name], rows.config.thresholds_for(name).values()
        if model.logits:
            self._logits[name] = model.score_columns
        has_cutoff = any(isinstance(rule, int | float) for rule in rules)
        return class_scores(name, model, profile, self._classes, has_cutoff)

    def _read_answers(self, name: str, model: ModelConfig, profile: Profile) -> CodedAnswers:
        classes, values = self._classes, profile.answers_of(model)
        total = profile.outputs_of(name) if values.overflowed else None
        read = read_answers(name, model, values, classes, total)
        refuse_non_labels(name, str(model.predictions), read, classes)
        highest = max(read.coder.known.values(), default=0)
        self.unanswered |= values.overflowed or highest >= len(classes.names)
        return read

    def _coded(self, who: Candidate, answers: pl.Series, coder: AnswerCoder) -> list[pl.Series]:
        return [recode(answers, coder).alias(output_column(*who.who))]


class TagOutputs(Outputs):
    """Several tags to a row: each tag has its own yes or no, and its own probability."""

    _gives = "tags"

    def truth(self, frame: pl.DataFrame, codes: Mapping[str, int]) -> list[pl.Series]:
        """Whether each row's tags are known, and a column for each tag."""
        names = [tag_column(k) for k in range(len(self._classes.names))]
        return [frame[LABEL].cast(pl.UInt16), *as_marks(frame[TAGS], codes.get, names)]

    def _read_scores(self, rows: RowSet, name: str, profile: Profile) -> Scored:
        return tag_scores(name, rows.models[name], profile, self._classes)

    def _read_answers(self, name: str, model: ModelConfig, profile: Profile) -> CodedAnswers:
        return read_answers(name, model, profile.answers_of(model), self._classes, None)

    def _coded(self, who: Candidate, answers: pl.Series, coder: AnswerCoder) -> list[pl.Series]:
        return as_marks(answers, coder, list(self._classes.task.score_columns(who.who).values()))


def read_outputs(rows: RowSet, profile: Profile, classes: Classes) -> Outputs:
    """The outputs of these rows' models, as tags or as classes."""
    return (TagOutputs if rows.keys.has_tags else ClassOutputs)(rows, profile, classes)
