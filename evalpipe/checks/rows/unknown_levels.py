"""Whether a fitted model was given categories that it has never seen."""

from evalpipe import numbers
from evalpipe.checks.analysis import Analysed, Analysis, Need
from evalpipe.measure.evaluate import Evaluation
from evalpipe.results.document import UnknownLevels
from evalpipe.results.judgement import Finding

_NAMED = 4


def _in_words(unknown: UnknownLevels) -> str:
    examples = f" (such as {', '.join(map(repr, unknown.examples))})" * bool(unknown.examples)
    return f"{numbers.percent(unknown.share)} of the values of {unknown.column!r}{examples}"


def _run(evaluation: Evaluation) -> Analysed:
    findings = [
        Finding(
            code="unknown-levels",
            severity="warning",
            model=who.model,
            message=f"Unknown to the encoder of {who.model}: "
            + "; ".join(map(_in_words, worst[:_NAMED]))
            + f"; and some of {numbers.counted(len(worst) - _NAMED, 'more column')}"
            * (len(worst) > _NAMED)
            + ".",
            advice="The figures are what the model does with these rows. If training spelt the "
            "values otherwise, as with other spaces or capitals, write them that way.",
        )
        for who in evaluation.design.candidates
        if (worst := sorted(who.unknown_levels, key=lambda each: -each.share))
    ]
    return Analysed(findings=findings)


_FITTED = Need[Evaluation](
    "a fitted model",
    lambda e: any(model.is_fitted for model in e.config.models.values()),
    "No saved or fitted model was called here.",
)
ANALYSIS = Analysis("unknown_levels", _run, [_FITTED], ["unknown-levels"])
