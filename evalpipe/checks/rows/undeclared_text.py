"""Whether a model was trained on prose as if it were categories, or without it."""

from collections.abc import Iterator

from evalpipe.checks.check import Check, Code, Result
from evalpipe.checks.needs import TRAINED
from evalpipe.measure.evaluate import Evaluation

UNDECLARED_TEXT = Code("undeclared-text", "prose that is not treated as text")


def _run(evaluation: Evaluation) -> Iterator[Result]:
    for who in evaluation.lookup.leaders:
        if names := ", ".join(map(repr, who.undeclared_text)):
            yield UNDECLARED_TEXT.raised(
                who.model,
                severity="warning",
                message=f"{who.model} learnt nothing from the words in {names}: prose was left "
                "out, or each wording taken for a category.",
                advice=f"Set `preprocess: {{text: [{names}]}}`, or add it to `dataset.exclude`.",
            )
        elif who.kind == "trained":
            yield UNDECLARED_TEXT.clear(who.model)


CHECK = Check("undeclared text", _run, [TRAINED], [UNDECLARED_TEXT])
