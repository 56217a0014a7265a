"""Whether a fitted model was given categories that it has never seen."""

from collections.abc import Iterator

from evalpipe import numbers
from evalpipe.checks.check import Check, Code, Need, Result
from evalpipe.measure.evaluate import Evaluation
from evalpipe.results.document import Candidate, UnknownLevels

UNKNOWN_LEVELS = Code("unknown-levels", "many values that a fitted model's encoder has never seen")
_NAMED = 4


def _in_words(unknown: UnknownLevels) -> str:
    share = f"{numbers.percent(unknown.share)} of the values of {unknown.column!r}"
    examples = ", ".join(map(repr, unknown.examples))
    return f"{share} (such as {examples})" if examples else share


def _result(who: Candidate) -> Result:
    if not who.encoded_features:
        return UNKNOWN_LEVELS.skipped("The model records no categories to compare with.", who)
    if not (worst := sorted(who.unknown_levels, key=lambda each: -each.share)):
        return UNKNOWN_LEVELS.clear(who)
    named = [_in_words(each) for each in worst[:_NAMED]]
    if rest := worst[_NAMED:]:
        named.append(f"and some of {numbers.counted(len(rest), 'more column')}")
    return UNKNOWN_LEVELS.raised(
        who,
        severity="warning",
        message=f"Unknown to the encoder of {who.model}: {'; '.join(named)}.",
        advice="The figures are what the model does with these rows. If training spelt the "
        "values otherwise, as with other spaces or capitals, write them that way.",
    )


def _run(evaluation: Evaluation) -> Iterator[Result]:
    return map(_result, evaluation.design.candidates)


_FITTED = Need[Evaluation](
    "a fitted model",
    lambda e: any(model.is_fitted for model in e.config.models.values()),
    "No saved or fitted model was called here.",
)
CHECK = Check("unknown_levels", _run, [_FITTED], [UNKNOWN_LEVELS])
