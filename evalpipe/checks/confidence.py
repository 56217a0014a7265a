"""Whether a column of scores is really a model's confidence in the label that it predicts."""

from evalpipe import numbers
from evalpipe.checks.analysis import CUTOFFS, PROBABILITIES, Analysed, Analysis
from evalpipe.measure.evaluate import Evaluation
from evalpipe.results.judgement import Finding

_TOO_HIGH = 0.1  # how far the mean score must lie above the share of positives
_RANKS_WELL = 0.7


def _run(evaluation: Evaluation) -> Analysed:
    findings = []
    for along in evaluation.along_cutoffs:
        who, (neg, pos) = along.candidate, along.weight.sum(axis=0)
        model, auc = evaluation.config.models[who.model], evaluation.lookup.interval("roc_auc", who)
        is_lone_column = isinstance(model.scores, str) and not (model.classes or model.logits)
        if not (is_lone_column and along.ranking.probability and auc and auc.low < _RANKS_WELL):
            continue
        mean, share = along.score_sum[-1] / (neg + pos), pos / (neg + pos)
        none_under_half = not along.weight[along.edges < 0.5].any()
        is_flat = along.weight.any(axis=1).sum() < 2
        if none_under_half and not is_flat and mean > share + _TOO_HIGH:
            findings.append(
                Finding(
                    code="looks-like-confidence",
                    severity="critical",
                    model=who.model,
                    message=f"No score of {who.model} is under 0.5, though only "
                    f"{numbers.percent(share)} of the rows are “{evaluation.task.positive}”. The "
                    "column may be its confidence in whichever label it predicts; if so, these "
                    "figures mean nothing.",
                    advice="Name the predicted label in `predictions` and this column in "
                    "`confidence`. If it really is a rank, set `probability: false`.",
                )
            )
    return Analysed(findings=findings)


ANALYSIS = Analysis("confidence", _run, [CUTOFFS, PROBABILITIES], ["looks-like-confidence"])
