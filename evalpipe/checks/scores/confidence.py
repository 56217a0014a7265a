"""Whether a column of scores is really a model's confidence in the label that it predicts."""

from collections.abc import Iterator

from evalpipe import numbers
from evalpipe.checks.check import Check, Code, Result
from evalpipe.checks.needs import CUTOFFS, PROBABILITIES
from evalpipe.measure.estimate.cutoffs import AlongCutoffs
from evalpipe.measure.evaluate import Evaluation

LOOKS_LIKE_CONFIDENCE = Code("looks-like-confidence", "a score that is really a confidence")
_TOO_HIGH = 0.1  # how far the mean score must lie above the share of positives
_RANKS_WELL = 0.7


def _result(evaluation: Evaluation, along: AlongCutoffs) -> Result:
    who, (neg, pos) = along.candidate, along.weight.sum(axis=0)
    model, auc = evaluation.config.models[who.model], evaluation.lookup.interval("roc_auc", who)
    is_unnamed = isinstance(model.scores, str) or who.kind == "function"
    is_lone_column = is_unnamed and not (model.classes or model.logits)
    if not (is_lone_column and along.ranking.probability and auc):
        reason = "It needs one column of probabilities in the data, and rows of both classes."
        return LOOKS_LIKE_CONFIDENCE.skipped(reason, who)
    mean, share = along.score_sum[-1] / (neg + pos), pos / (neg + pos)
    any_under_half = along.weight[along.edges < 0.5].any()
    is_constant = along.weight.any(axis=1).sum() < 2
    if any_under_half or is_constant or auc.low >= _RANKS_WELL or mean <= share + _TOO_HIGH:
        return LOOKS_LIKE_CONFIDENCE.clear(who)
    return LOOKS_LIKE_CONFIDENCE.raised(
        who,
        severity="critical",
        message=f"No score of {who.model} is under 0.5, though only {numbers.percent(share)} of "
        f"the rows are {evaluation.task.term(evaluation.task.positive)}. "
        "The column may be its confidence in whichever "
        "label it predicts; if so, these figures mean nothing.",
        advice="Name the predicted label in `predictions` and this column in `confidence`. If it "
        "really is a rank, set `probability: false`.",
    )


def _run(evaluation: Evaluation) -> Iterator[Result]:
    return (_result(evaluation, along) for along in evaluation.along_cutoffs)


CHECK = Check("confidence", _run, [CUTOFFS, PROBABILITIES], [LOOKS_LIKE_CONFIDENCE])
