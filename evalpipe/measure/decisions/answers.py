"""What a decision says about each row and, once labels are known, where it is wrong."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
import polars as pl

from evalpipe.metrics.answers import ABSTAINED, NO_CLASS
from evalpipe.metrics.arrays import Floats, Integers, Mask, total_by


@dataclass(frozen=True)
class Mistakes:
    """The rows that are wrong. A tie makes a row wrong in part, or in several ways.

    So do tags: one that is missed is taken for no class, and one wrongly given is truly of none.
    """

    rows: Integers
    actual: Integers
    taken_for: Integers
    share: Floats | None = None

    def by_row(self, rows: int, size: Floats | None = None) -> Floats:
        """How much of each row is wrong, with each mistake counting for its `size`."""
        parts = size if self.share is None else self.share * (1 if size is None else size)
        return np.minimum(total_by(self.rows, parts, rows), 1)


class GivenAnswers(ABC):
    """The answers for the rows of one frame."""

    @abstractmethod
    def given(self, class_index: int) -> Floats:
        """The share of each row that is given this class or tag: 0 or 1, but for ties."""

    @abstractmethod
    def mistakes(self, label: Integers) -> Mistakes:
        """Where the answers differ from these labels."""

    @abstractmethod
    def in_words(self, classes: list[str]) -> pl.Series:
        """Each row's answer, as text."""

    def as_choices(self) -> "Choices":
        """The same answers, listed row by row. It needs one class to a row."""
        raise NotImplementedError

    def outcomes(self, label: Integers) -> pl.Series:
        """How each row turned out: `correct`, `wrong` or, if it is wrong in part, `tie`."""
        wrong = self.mistakes(label).by_row(len(label))
        return pl.Series(["correct", "tie", "wrong"]).gather((wrong > 0) * 1 + (wrong > 1 - 1e-9))


@dataclass(frozen=True)
class Flags(GivenAnswers):
    """Of two classes, whether each row is flagged as the positive one."""

    flagged: Mask | Floats  # a share, where tied rows divide the last places of a budget
    positive: int

    def given(self, class_index: int) -> Floats:
        flagged = self.flagged.astype(float)
        return flagged if class_index == self.positive else 1 - flagged

    def mistakes(self, label: Integers) -> Mistakes:
        is_positive, is_whole = label == self.positive, self.flagged.dtype == bool
        wrong = self.flagged != is_positive if is_whole else np.abs(self.flagged - is_positive)
        rows = np.flatnonzero(wrong)
        return Mistakes(rows, label[rows], 1 - label[rows], None if is_whole else wrong[rows])

    def as_choices(self) -> "Choices":
        shares = np.column_stack([self.given(0), self.given(1)])
        rows, answers = np.nonzero(shares)
        return Choices(rows, answers, shares[rows, answers], len(shares), 2)

    def in_words(self, classes: list[str]) -> pl.Series:
        words = pl.Series([classes[1 - self.positive], "(tie)", classes[self.positive]])
        return words.gather((self.flagged > 0) * 1 + (self.flagged >= 1))


@dataclass(frozen=True)
class Choices(GivenAnswers):
    """One answer to a row. A row whose top scores tie is listed once for each tied class."""

    rows: Integers
    answers: Integers
    share: Floats | None
    size: int  # rows in the frame
    classes: int

    def abstaining(self, unsure: Mask) -> "Choices":
        """The same, with these rows declined."""
        kept, declined = ~unsure[self.rows], np.flatnonzero(unsure)
        answers = np.r_[self.answers[kept], np.full(len(declined), self.classes + ABSTAINED)]
        share = None if self.share is None else np.r_[self.share[kept], np.ones(len(declined))]
        return Choices(np.r_[self.rows[kept], declined], answers, share, self.size, self.classes)

    def given(self, class_index: int) -> Floats:
        return self._share_where(self.answers == class_index)

    def as_choices(self) -> "Choices":
        return self

    def right(self, label: Integers) -> Floats:
        """The share of each row that is answered correctly."""
        return self._share_where(self.answers == label[self.rows])

    def _share_where(self, chosen: Mask) -> Floats:
        share = None if self.share is None else self.share[chosen]
        return total_by(self.rows[chosen], share, self.size)

    def mistakes(self, label: Integers) -> Mistakes:
        wrong = self.answers != label[self.rows]
        rows, share = self.rows[wrong], None if self.share is None else self.share[wrong]
        return Mistakes(rows, label[rows], self.answers[wrong], share)

    def in_words(self, classes: list[str]) -> pl.Series:
        answer = np.full(self.size, self.classes + NO_CLASS)
        answer[self.rows] = self.answers
        words = pl.Series([*classes, "(abstained)", "(no class)"]).gather(answer)
        return words if self.share is None else words.scatter(self.rows[self.share < 1], "(tie)")

    def outcomes(self, label: Integers) -> pl.Series:
        declined = pl.Series(self.given(self.classes + ABSTAINED) > 0)
        return super().outcomes(label).set(declined, "abstained")


@dataclass(frozen=True)
class Tags(GivenAnswers):
    """Any number of tags to a row."""

    held: Mask  # by [row, tag]

    def given(self, class_index: int) -> Floats:
        return self.held[:, class_index].astype(float)

    def mistakes(self, label: Integers) -> Mistakes:
        rows, tags = np.nonzero(self.held != label)
        has, none = label[rows, tags], self.held.shape[1] + NO_CLASS
        return Mistakes(rows, np.where(has, tags, none), np.where(has, none, tags))

    def in_words(self, classes: list[str]) -> pl.Series:
        each = (
            pl.when(pl.Series(column)).then(pl.lit(tag))
            for column, tag in zip(self.held.T, classes, strict=True)
        )
        return pl.select(pl.concat_str(each, separator="; ", ignore_nulls=True)).to_series()
