"""The errors that a model was most confident of, if `report.examples` asks for them."""

from collections.abc import Iterator

import polars as pl

from evalpipe.checks.check import Check, Need, Result
from evalpipe.checks.diagnosis.row_confidence import ConfidenceModel
from evalpipe.checks.diagnosis.sample import sample_of
from evalpipe.data.tables import KEY, ROW
from evalpipe.measure.decisions.answers import Tags
from evalpipe.measure.decisions.decision import Decision
from evalpipe.measure.evaluate import Evaluation
from evalpipe.measure.reduce.batches import Batch
from evalpipe.results.document import Document
from evalpipe.results.reviews import Example
from evalpipe.results.statistics import Records

_LONGEST = 300


def shown_columns() -> pl.Expr:
    """The `id` and `keep` columns, as text of a length that a page can show."""
    return pl.col(f"^{KEY}.*$").cast(pl.String).str.head(_LONGEST)


def true_labels(batch: Batch) -> pl.Series:
    """Each row's class or tags, in words."""
    classes = batch.design.classes
    if batch.has_tags:
        return Tags(batch.label == 1).in_words(classes)
    return pl.Series(classes).gather(batch.label)


def _errors(batch: Batch, decision: Decision, model: ConfidenceModel) -> pl.DataFrame:
    """The rows that are given a wrong answer, with what the page shows of each."""
    classes, outputs = batch.design.classes, decision.outputs
    answers, by_row = decision.apply(batch.frame), model.of(batch)
    score = pl.Series(by_row.doubt if batch.has_tags else by_row.confidence)
    if len(rankings := batch.design.rankings_of(decision.candidate)) == 1:
        score = batch.frame[rankings[0].column]
    elif not outputs.candidate.says_how_sure:
        score = score.clear(len(score))
    return batch.frame.select(
        shown_columns(),
        row=ROW,
        label=true_labels(batch),
        answer=answers.in_words(classes),
        score=score,
        doubt=by_row.doubt,
    ).filter(answers.outcomes(batch.label) == "wrong")


def _run(evaluation: Evaluation) -> Iterator[Result]:
    """Examples for every model. `with_leading_examples` later keeps the recommended one's."""
    for at, who in enumerate(evaluation.design.candidates):
        if who in evaluation.lookup.leaders:
            for decision in evaluation.reduced.decisions_of(at)[:1]:
                yield from _of_decision(evaluation, decision)


def with_leading_examples(document: Document) -> Document:
    """The document with only the examples of the model that leads the report, if it has any."""
    advice = document.recommendation
    if not (advice and document.examples):
        return document
    decided = [each.model for each in document.thresholds]
    model = advice.front_runner if advice.front_runner in decided else decided[0]
    own = [each for each in document.examples if each.model == model]
    return document.model_copy(update={"examples": own})


def _of_decision(evaluation: Evaluation, decision: Decision) -> Iterator[Result]:
    config = evaluation.config
    model = ConfidenceModel.fitted(decision.candidate, sample_of(evaluation))

    def surest(errors: pl.DataFrame) -> pl.DataFrame:
        errors = errors.sort("doubt", "row", descending=[True, False])
        return errors.unique("row", keep="first", maintain_order=True).head(config.report.examples)

    batches = (Batch(load(), evaluation.design) for load in evaluation.predictions.partitions)
    kept = surest(pl.concat(surest(_errors(each, decision, model)) for each in batches if each))
    yield Records(
        examples=[
            Example(
                model=decision.record.model,
                columns={name: row[KEY + name] for name in config.dataset.exported},
                **{key: row[key] for key in ("row", "label", "answer", "score")},
            )
            for row in kept.iter_rows(named=True)
        ]
    )


ASKED_FOR = Need[Evaluation]("examples", lambda e: e.config.report.examples, "None was asked for.")
_DECIDES = Need[Evaluation](
    "thresholds", lambda e: e.reduced.decisions, "With no threshold, no row is an error."
)
CHECK = Check("examples", _run, [ASKED_FOR, _DECIDES], records=["examples"])
