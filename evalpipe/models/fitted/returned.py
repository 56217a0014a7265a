"""What a callable returned, read by the rules for the same output in a file's columns."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from evalpipe import numbers
from evalpipe.config.models import ModelConfig
from evalpipe.config.schema import Config
from evalpipe.data.parsing.numbers import widened
from evalpipe.data.parsing.spelling import Spelling, in_order
from evalpipe.data.parsing.tags import tag_lists
from evalpipe.data.parsing.vocabulary import find
from evalpipe.data.prepare.classes.labels import Classes, predicted_label
from evalpipe.data.prepare.classes.outputs import read_outputs
from evalpipe.data.prepare.classes.probabilities import is_stray, stray_scores
from evalpipe.data.prepare.profile import Profile, add_outputs
from evalpipe.data.prepare.usable import predicted_column, score_column
from evalpipe.data.row_set import RowSet
from evalpipe.data.tables import Dataset, confidence_column
from evalpipe.errors import InputError, KeyPath, at_key, some_of
from evalpipe.models.anatomy.cutoff import OwnCutoff
from evalpipe.models.library import guarded
from evalpipe.results.document import Candidate

Read = tuple[Candidate, list[pl.Series]]
_FORMS = (
    "For each row, return a label, a score, or a score for each class, and in the same form for "
    "every row."
)
_TIE = 1e-6


def as_answers(returned: Any, rows: int) -> list[Any]:
    """A batch's output as one plain value for each row. Raises ValueError if it is not that."""
    if isinstance(returned, Mapping):
        returned = pd.DataFrame(returned)
    if isinstance(returned, pd.DataFrame | pd.Series) and set(returned.index) == set(range(rows)):
        returned = returned.sort_index()  # it may have sorted or grouped the rows
    if isinstance(returned, pd.DataFrame):
        returned = returned.to_dict("records")
    answers = _plain(returned.to_dicts() if isinstance(returned, pl.DataFrame) else returned)
    if not isinstance(answers, list) or len(answers) != rows:
        gave = f"{len(answers):,}" if isinstance(answers, list) else type(returned).__name__
        raise ValueError(f"it must return an answer for each of {rows:,} rows, and gave {gave}")
    return answers


def _plain(value: Any) -> Any:
    """The value in JSON's types, with None for a missing one."""
    value = value.toarray() if hasattr(value, "toarray") else value
    value = value.to_list() if isinstance(value, pl.Series) else value
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, Mapping):
        return {str(key): _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple | set):
        return list(map(_plain, value))
    if value is None or value is pd.NA or value != value:
        return None
    if isinstance(value, str | int | float):
        return value
    raise ValueError(f"it gave a {type(value).__name__}, which is neither a label nor a score")


def _of_both(scores: list[Any]) -> list[Any]:
    """Scores for both classes, where a classifier gives only its second class's."""
    if isinstance(scores[0], dict | list):
        return scores
    are_probabilities = 0 <= min(scores) <= max(scores) <= 1
    return [[1 - each, each] if are_probabilities else [-each / 2, each / 2] for each in scores]


class AnswerReader:
    """Turns one model's answers into a candidate and its columns. Any confidence comes last."""

    def __init__(
        self, config: Config, name: str, dataset: Dataset, at: KeyPath, gives_labels: bool | None
    ) -> None:
        self._config, self._name, self._at, self._gives_labels = config, name, at, gives_labels
        self._model, self._has_tags = config.models[name], config.dataset.has_tags
        self._task, data, keys = dataset.task, dataset.summary, config.dataset
        self._classes = Classes(
            self._task,
            data.class_counts,
            codes={},
            notes=[],
            declared=bool(keys.classes),
            aliases=keys.recode or {},
            named=frozenset(data.classes),
        )

    def read(self, answers: list[Any], *, is_shuffled: bool = False) -> Read:
        """The candidate and its columns. Answers to shuffled rows skip the checks for strays."""
        with guarded("Reading its answers", _FORMS, self._at):
            answers = list(map(self._unwrapped, answers))
            said: list[Any] = []
            if all(isinstance(x, dict) and x.keys() == {"label", "scores"} for x in answers):
                said = [each["label"] for each in answers]
                answers = _of_both([self._unwrapped(each["scores"]) for each in answers])
            elif self._are_labels([each for each in answers if each is not None]):
                self._gives_labels = True
                return self._labels(answers)
            self._gives_labels = False
            return self._scores(answers, said, is_shuffled)

    def _unwrapped(self, answer: Any) -> Any:
        """Without a list or a column that holds only it. Hugging Face's list becomes a map."""
        if isinstance(answer, list) and answer[1:] and isinstance(answer[0], dict):
            return {each["label"]: each["score"] for each in answer}
        if isinstance(answer, dict) and len(answer) == 1 and not self._class_of(*answer):
            return next(iter(answer.values()))
        is_alone = isinstance(answer, list) and len(answer) == 1 and not self._has_tags
        return answer[0] if is_alone else answer

    def _class_of(self, label: object) -> str | None:
        return self._classes.find(predicted_label(self._model, str(label)))

    def _are_labels(self, answers: list[Any]) -> bool:
        first, model = next(filter(None, answers), None), self._model
        if isinstance(first, dict | list | str):
            is_tag_list = isinstance(first, list) and isinstance(first[0], str)
            return is_tag_list or isinstance(first, str) or "label" in first
        if self._gives_labels is not None:
            return self._gives_labels
        if model.probability is not None or not model.may_give_probabilities:
            return False
        return not any(isinstance(each, float) for each in answers) or all(
            float(each).is_integer() and self._class_of(each) for each in set(answers)
        )

    def _labels(self, answers: list[Any]) -> Read:
        name, sure = self._name, pl.Series(dtype=pl.Float64)
        if any(isinstance(each, dict) for each in answers):
            stated = [(each or {}).get("confidence", (each or {}).get("score")) for each in answers]
            sure = pl.Series(confidence_column(name), stated, pl.Float64)
            if not sure.is_between(0, 1).all():
                raise ValueError("a confidence lies outside 0 to 1")
            answers = [each and each["label"] for each in answers]
        if self._has_tags:
            if None in answers:
                raise ValueError("it gave no tags for a row; for none, give an empty list")
            separator = self._config.dataset.tags
            given = tag_lists(
                pl.Series(answers), Spelling(), separator if isinstance(separator, str) else None
            )
        else:
            missing = "" if self._model.abstain else "(no answer)"
            given = pl.Series([missing if each is None else str(each) for each in answers])
        frame, keys = given.to_frame(predicted_column(name)), {"predictions": name}
        if sure.count() and not self._has_tags:
            frame, keys = frame.with_columns(sure), keys | {"confidence": name}
        model = self._model.model_copy(update=keys)
        return self._as_columns(model, frame, self._profile(model, frame))

    def _profile(self, model: ModelConfig, frame: pl.DataFrame) -> Profile:
        profile = Profile(kept=[frame.height])
        add_outputs(profile, {self._name: model}, frame)
        return profile

    def _as_columns(self, model: ModelConfig, frame: pl.DataFrame, profile: Profile) -> Read:
        """The candidate and its columns, as if a file held this frame for this model."""
        rows = RowSet(self._config, self._config.dataset, {self._name: model})
        with at_key(self._at):
            outputs = read_outputs(rows, profile, self._classes)
        return outputs.candidates[0], outputs.columns(frame)

    def _scores(self, answers: list[Any], said: list[Any], is_shuffled: bool) -> Read:
        if None in answers:
            raise ValueError(f"it gave no score for {numbers.counted(answers.count(None), 'row')}")
        table = pd.DataFrame(answers)
        if not np.isfinite(values := table.to_numpy(float)).all():
            raise ValueError("some rows lack a finite score for a class")
        if (abs(values) < 1e38).all() and (values.astype("float32") == values).all():
            values = values.astype("float32")
        is_lone = not isinstance(answers[0], dict | list)
        own = [] if is_lone else self._own_labels(answers[0], table, bool(said))
        names = [self._class_of(label) or label for label in own]
        if unknown := [label for label in own if not self._class_of(label)]:
            example = numbers.as_map(dict.fromkeys(own[:4], "CLASS"))
            raise InputError(
                f"It scores {unknown[0]!r}, which is none of the data's classes "
                f"({some_of(in_order(self._classes.names))}). Say which is which, as in "
                f"classes: {example}, or list every class in dataset.classes.",
                self._at,
            )
        if len(set(names)) < len(names):
            raise InputError("Two of its scores are for one class. Check `classes`.", self._at)
        columns = names or ["its score"]
        frame = pl.DataFrame(
            pl.Series(score_column(x), widened(values[:, at])) for at, x in enumerate(columns)
        )
        scores = columns[0] if is_lone else {name: name for name in names}
        model = self._model.model_copy(update={"scores": scores, "classes": None})
        profile, name, classes = self._profile(model, frame), self._name, self._classes
        whole = None if self._has_tags else len(classes.names)
        if not is_shuffled and (stray := stray_scores(self._config, name, model, profile, whole)):
            row = frame.select(is_stray(stray[0])).to_series().arg_true()[0]
            raise InputError(
                f"Its answer {row + 1:,} is {answers[row]}, {stray[1]} If its scores are only "
                "ranks, set probability: false.",
                self._at,
            )
        who, outputs = self._as_columns(model, frame, profile)
        if said and not is_shuffled:
            self._check_against(said, own, values, who)
        return who, outputs

    def _own_labels(self, first: Any, table: Any, has_labels: bool) -> list[str]:
        """What the model calls each of its scores. A list's order is never guessed unchecked."""
        model, classes, count = self._model, self._classes, table.shape[1]
        if isinstance(first, dict):
            return list(map(str, table.columns))
        labels = [str(place) for place in range(count)]
        if isinstance(model.classes, list):
            labels = model.classes
        elif has_labels:
            labels = in_order(model.label_map or classes.names)
        if len(labels) != count or not all(map(self._class_of, labels)):
            raise InputError(
                f"It gives {count:,} scores for each row. List the class of each, in its order, as "
                f"in classes: [{', '.join(in_order(classes.names)[:12])}].",
                self._at,
            )
        return labels

    def _check_against(self, said: list[Any], own: list[str], values: Any, who: Candidate) -> None:
        """Compare a model's own labels with its highest scores, as for any fitted model."""
        numbered = list(map(str, range(len(own)))) if isinstance(self._model.classes, list) else []
        places = {
            label: next((x.index(found) for x in (own, numbered) if (found := find(label, x))), -1)
            for label in set(map(str, said))
        }
        chosen = np.array([places[str(label)] for label in said])
        is_outscored = values[np.arange(len(chosen)), chosen] < values.max(axis=1) - _TIE
        if (chosen < 0).any() or is_outscored.mean() > 0.5:
            raise InputError(
                "Its own labels do not match the classes of its scores. List the class of each "
                "score under `classes`, in the model's order.",
                self._at,
            )
        has_cutoff = self._task.cutoff_class(who.output) is not None
        if rows := int(is_outscored.sum()):
            told = f"Its own label passes over a higher score in {numbers.counted(rows, 'row')}."
            who.notes.extend(OwnCutoff(None, told, has_cutoff).notes(self._config, self._at))
        elif has_cutoff and who.output == "score" and abs(values.sum(axis=1)).max() < _TIE:
            who.own_cutoffs.append(0.0)  # the two scores are a margin and its negative
