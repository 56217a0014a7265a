"""Whether a column of scores is really a model's predicted labels."""

from collections.abc import Iterator

from evalpipe.checks.check import Check, Code, Need, Result
from evalpipe.measure.evaluate import Evaluation

LOOKS_LIKE_LABELS = Code("looks-like-labels", "scores that are really predicted labels")
# A tree that is trained or called here may rightly give only 0 and 1, so only columns are judged.
_COLUMNS = Need[Evaluation](
    "scores",
    lambda e: any(who.kind == "scores" for who in e.design.candidates),
    "No model's scores were read from the data.",
)


def _run(evaluation: Evaluation) -> Iterator[Result]:
    for who in (each for each in evaluation.design.candidates if each.kind == "scores"):
        if not who.looks_like_labels:
            yield LOOKS_LIKE_LABELS.clear(who)
            continue
        yield LOOKS_LIKE_LABELS.raised(
            who,
            severity="warning",
            message=f"The scores of {who.model} look like labels, such as 0 and 1. If they "
            "were rounded, its ROC AUC understates it, also in a comparison with another model.",
            advice="Give the model's probabilities as `scores`, or these labels as `predictions`.",
        )


CHECK = Check("scores of 0 and 1", _run, [_COLUMNS], [LOOKS_LIKE_LABELS])
