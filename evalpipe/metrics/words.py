"""The metrics that are no plain arithmetic over the four counts, in words."""

_WORDS = {
    "roc_auc": "How often a positive row scores above a negative one, with ties counting half.",
    "gini": "Twice the ROC AUC, less 1.",
    "ks": "The widest gap between recall and the false positive rate at any cutoff.",
    "average_precision": "The mean of the precision on reaching each positive row, by score.",
    "brier": "The mean squared gap between the probability and what happened.",
    "log_loss": "Minus the mean logarithm of the probability given to the true class.",
    "calibration_intercept": "What to add to all log odds for the mean risk to be right.",
    "calibration_slope": "What the log odds must be multiplied by to fit the outcomes best.",
    "oe_ratio": "The positives that occurred, over the sum of the probabilities.",
    "ece": "The mean gap between observed and predicted rate, in ten bands of probability.",
    "hamming_loss": "The share of all pairs of a row and a tag that are wrong.",
    "subset_accuracy": "The share of rows with exactly the right tags.",
    "kappa_linear": "1, less the mean distance of the errors over that of guessing.",
    "kappa_quadratic": "1, less the mean squared distance of the errors over that of guessing.",
    "mean_distance": "How many grades an answer is off, on average.",
    "within_one": "The share of rows that are at most one grade off.",
    "answer_rate": "The share of rows that are given an answer.",
    "accuracy_answered": "The share of the answers given that are right.",
    "psi": "Over all bins, the sum of the change in share times the logarithm of its ratio.",
    "missing_rate": "The share of rows with no value.",
    "volume": "The number of rows.",
}
_AVERAGES = {
    "macro": "The plain mean of each class's {}.",
    "weighted": "The mean of each class's {}, weighted by its rows.",
    "one-vs-one": "The mean {} over all pairs of classes.",
    "micro": "The {} of all pairs of a row and a tag.",
}


def in_words(id: str, averaging: str | None, of: str) -> str:
    if averaging:
        return _AVERAGES[averaging].format(of)
    if id.startswith("top_"):
        return f"The share of rows whose class is among the {id.split('_')[1]} highest scores."
    return _WORDS[id]
