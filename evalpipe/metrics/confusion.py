"""Metrics of the confusion matrix at one cutoff."""

from math import inf

import numpy as np

from evalpipe.metrics.arrays import Floats, divide
from evalpipe.metrics.formula import Formula
from evalpipe.metrics.metric import NON_NEGATIVE, Counts, Metric

NO_ROWS = "there are no rows"
NO_POSITIVES = "no row is {positive}"
NO_NEGATIVES = "no row is {negative}"
ONE_CLASS = "all rows are of one class"


def _margins(counts: Counts) -> tuple[Floats, Floats, Floats, Floats]:
    """Correct rows, all rows, and the actual and predicted rows of each class.

    Answers that are no class count as one more, which no row has.
    """
    actual, predicted = counts["tp"] + counts["fn"], counts["tp"] + counts["fp"]
    total = actual.sum(-1, keepdims=True)
    rest = total - predicted.sum(-1, keepdims=True)
    if (is_left := rest > 1e-9 * total).any():
        actual = np.concatenate([actual, rest * 0], -1)
        predicted = np.concatenate([predicted, rest * is_left], -1)
    return counts["tp"].sum(-1), total[..., 0], actual, predicted


def _accuracy(counts: Counts) -> Floats:
    correct, total, _, _ = _margins(counts)
    return divide(correct, total)


def _balanced_accuracy(counts: Counts) -> Floats:
    """Mean recall over the classes that occur, as long as two do."""
    recall = divide(counts["tp"], counts["tp"] + counts["fn"])
    present = np.isfinite(recall).sum(-1)
    return divide(np.nansum(recall, -1), np.where(present > 1, present, 0))


def _kappa(counts: Counts) -> Floats:
    """Cohen (1960), doi:10.1177/001316446002000104."""
    correct, total, actual, predicted = _margins(counts)
    disagreement = (actual * (predicted.sum(-1, keepdims=True) - predicted)).sum(-1)
    return 1 - divide(total * (total - correct), disagreement)


def _mcc(counts: Counts) -> Floats:
    """Gorodkin's K-class correlation (2004), doi:10.1016/j.compbiolchem.2004.09.006."""
    correct, total, actual, predicted = _margins(counts)
    spreads = [(x * (x.sum(-1, keepdims=True) - x)).sum(-1) for x in (actual, predicted)]
    return divide(correct * total - (actual * predicted).sum(-1), np.sqrt(spreads[0] * spreads[1]))


def _count(id: str, name: str, synonym: str, what: str, example: str) -> Metric:
    return Metric(
        id=id,
        name=name,
        short_name={"fn": "Missed", "fp": "False alarms"}.get(id),
        synonyms=(synonym,),
        kind="count",
        better="higher" if id.startswith("t") else "lower",
        range=NON_NEGATIVE,
        interval="none",
        formula=Formula(id),
        for_many="per class",
        use=f"To see how many rows are {what}.",
        misleads="A count grows with the data. Compare rates between data sets of different size.",
        example=example,
    )


METRICS = (
    _count("tp", "True positives", "hits", "positive and flagged", "A tumour that is found."),
    _count("fp", "False positives", "Type I errors", "negative but flagged", "A false alarm."),
    _count("fn", "False negatives", "Type II errors", "positive but missed", "A missed tumour."),
    _count(
        "tn",
        "True negatives",
        "correct rejections",
        "negative and not flagged",
        "A healthy patient who is sent home.",
    ),
    Metric(
        id="prevalence",
        plainly="the share of cases that truly are positive.",
        name="Prevalence",
        synonyms=("base rate",),
        kind="confusion",
        better=None,
        interval="wilson",
        formula=Formula("(tp + fn) / n"),
        of_labels_alone=True,
        for_many="per class",
        undefined=NO_ROWS,
        use="As context for every other figure: it is the precision of flagging rows at random.",
        misleads="When the rows were sampled by class, it describes the sample and not the world.",
        example="500 cases and 500 controls have prevalence 0.5, however rare the disease.",
    ),
    Metric(
        id="selection_rate",
        plainly="the share of cases that are flagged, rightly or not.",
        name="Selection rate",
        synonyms=("alert rate", "positive rate"),
        kind="confusion",
        better=None,
        interval="wilson",
        formula=Formula("(tp + fp) / n"),
        if_unanswered="unflagged",
        for_many="per class",
        undefined=NO_ROWS,
        use="To size the workload, or to see whether one group is flagged more often than another.",
        misleads="It follows prevalence, and says nothing of whether the flags are right.",
        example="A rate of 0.02 on 50,000 payments a day is 1,000 reviews a day.",
    ),
    Metric(
        id="accuracy",
        plainly="the share of all cases that the model gets right.",
        name="Accuracy",
        kind="confusion",
        interval="wilson",
        paired_test="mcnemar",
        formula=Formula("(tp + tn) / n"),
        of_classes=_accuracy,
        multiclass_latex=r"\frac{\sum_k \mathrm{TP}_k}{n}",
        undefined=NO_ROWS,
        use="When the classes are of similar size and every error costs about the same.",
        misleads="When one class is rare: ignoring that class altogether still scores well.",
        example="With 1% fraud, passing every payment is 99% accurate and catches nothing.",
    ),
    Metric(
        id="error_rate",
        plainly="the share of all cases that the model gets wrong.",
        name="Total error rate",
        synonyms=("misclassification rate",),
        kind="confusion",
        better="lower",
        interval="wilson",
        paired_test="mcnemar",
        formula=Formula("(fp + fn) / n"),
        of_classes=lambda counts: 1 - _accuracy(counts),
        multiclass_latex=r"\frac{\sum_k \mathrm{FN}_k}{n}",
        undefined=NO_ROWS,
        use="To compare accurate models: it shows how much of the remaining error is gone.",
        misleads="It adds misses to false alarms as if they did the same harm.",
        example="Going from 98% to 99% accuracy halves the errors.",
    ),
    Metric(
        id="balanced_accuracy",
        plainly="the share of cases that are right, if every class counts equally.",
        name="Balanced accuracy",
        kind="confusion",
        formula=Formula("(tp / (tp + fn) + tn / (tn + fp)) / 2"),
        of_classes=_balanced_accuracy,
        mean_of="recall",
        multiclass_latex=r"\frac{1}{K} \sum_k \frac{\mathrm{TP}_k}{\mathrm{TP}_k + \mathrm{FN}_k}",
        undefined=ONE_CLASS,
        use="When classes differ in size and each matters as much as the others.",
        misleads="It ignores prevalence, so it can be high while most flags are false.",
        example="With recall and specificity 0.9 at 1% prevalence, 11 flags in 12 are false.",
    ),
    Metric(
        id="precision",
        plainly="the share of the flagged cases that are flagged rightly.",
        name="Precision",
        synonyms=("PPV", "positive predictive value"),
        kind="confusion",
        interval="wilson",
        counted_over="flagged row",
        formula=Formula("tp / (tp + fp)"),
        if_unanswered="unflagged",
        undefined="no row was predicted {positive}",
        use="When acting on a flag is costly: it is the share of flags that are right.",
        misleads="It ignores misses, and falls if positives are rarer in use than here.",
        example="A spam filter that blocks only the one surest message has precision 1.",
    ),
    Metric(
        id="recall",
        plainly="the share of a class’s true cases that the model finds.",
        name="Recall",
        synonyms=("sensitivity", "TPR", "true positive rate"),
        kind="confusion",
        interval="wilson",
        counted_over="positive row",
        formula=Formula("tp / (tp + fn)"),
        undefined=NO_POSITIVES,
        use="When a miss is costly: it is the share of positives that are found.",
        misleads="It ignores false alarms. Read it beside precision or specificity.",
        example="A screen that calls every patient back has recall 1.",
    ),
    Metric(
        id="specificity",
        plainly="the share of the negative cases that are rightly not flagged.",
        name="Specificity",
        synonyms=("TNR", "true negative rate"),
        kind="confusion",
        interval="wilson",
        counted_over="negative row",
        formula=Formula("tn / (tn + fp)"),
        for_many="per class",
        undefined=NO_NEGATIVES,
        use="When negatives must be left alone: it is the share of them that are.",
        misleads="With very many negatives, a value near 1 still leaves many false alarms.",
        example="Specificity 0.99 on a million good payments blocks 10,000 of them.",
    ),
    Metric(
        id="npv",
        plainly="the share of the unflagged cases that really are negative.",
        short_name="NPV",
        name="Negative predictive value",
        synonyms=("NPV",),
        kind="confusion",
        interval="wilson",
        counted_over="unflagged row",
        formula=Formula("tn / (tn + fn)"),
        if_unanswered="flagged",
        for_many="per class",
        undefined="no row was predicted {negative}",
        use="When a negative result ends the inquiry: it is the share of those that are right.",
        misleads="When positives are rare, it is high for any model.",
        example="At 1% prevalence, tossing a coin has a negative predictive value of 0.99.",
    ),
    Metric(
        id="fpr",
        plainly="the share of the negative cases that are wrongly flagged.",
        short_name="FPR",
        name="False positive rate",
        synonyms=("FPR", "Type I error rate", "fall-out"),
        kind="confusion",
        better="lower",
        interval="wilson",
        counted_over="negative row",
        formula=Formula("fp / (fp + tn)"),
        for_many="per class",
        undefined=NO_NEGATIVES,
        use="To cap the share of negatives that are troubled by a false alarm.",
        misleads="It is often taken for the share of flags that are false, which is 1 − precision.",
        example="A rate of 0.05 on 990 healthy people is about 50 false alarms, against 10 cases.",
    ),
    Metric(
        id="fnr",
        plainly="the share of a class’s true cases that the model misses.",
        short_name="FNR",
        name="False negative rate",
        synonyms=("FNR", "Type II error rate", "miss rate"),
        kind="confusion",
        better="lower",
        interval="wilson",
        counted_over="positive row",
        formula=Formula("fn / (fn + tp)"),
        for_many="per class",
        undefined=NO_POSITIVES,
        use="To cap the share of positives that slip through.",
        misleads="It rests on the positives alone, so with few of them a low rate proves little.",
        example="No miss in 10 cases fits a true miss rate of one in four.",
    ),
    Metric(
        id="f1",
        plainly="one figure for both missed cases and false alarms, where 1 is perfect.",
        name="F1 score",
        synonyms=("F-measure", "Dice coefficient"),
        kind="confusion",
        interval="wilson_f1",
        formula=Formula("2 * tp / (2 * tp + fp + fn)"),
        if_unanswered="unflagged",
        undefined="no row is {positive} or was predicted so",
        use="For one figure that needs good precision and good recall, when positives are few.",
        misleads="It ignores true negatives, so it changes with the choice of positive class.",
        example="When 90% of rows are positive, flagging them all scores 0.95.",
    ),
    Metric(
        id="kappa",
        plainly="how well the answers agree with the truth, from 0 for guessing to 1.",
        name="Cohen's kappa",
        is_surname=True,
        synonyms=("κ",),
        kind="confusion",
        range=(-1, 1),
        formula=Formula(
            "2 * (tp * tn - fp * fn) / ((tp + fp) * (fp + tn) + (tp + fn) * (fn + tn))"
        ),
        of_classes=_kappa,
        multiclass_latex=r"\frac{p_{\text{agree}} - p_{\text{chance}}}{1 - p_{\text{chance}}}",
        undefined="all rows and all predictions are of one class",
        use="To see how much of the accuracy goes beyond what guessing would reach; 0 is chance.",
        misleads="It moves with prevalence, so values from different data sets do not compare.",
        example="Recall and specificity of 0.9 give 0.80 at even classes, 0.14 at 1% positive.",
    ),
    Metric(
        id="mcc",
        plainly="how closely the answers follow the truth, from 0 for guessing to 1.",
        name="Matthews correlation",
        is_surname=True,
        synonyms=("MCC", "phi coefficient"),
        kind="confusion",
        range=(-1, 1),
        formula=Formula(
            "(tp * tn - fp * fn) / sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))"
        ),
        of_classes=_mcc,
        multiclass_latex=(
            r"\frac{n \sum_k \mathrm{TP}_k - \sum_k a_k b_k}"
            r"{\sqrt{(n^2 - \sum_k a_k^2)(n^2 - \sum_k b_k^2)}},"
            r"\; a_k = \text{actual}, \; b_k = \text{predicted}"
        ),
        undefined="all rows, or all predictions, are of one class",
        use="For one figure that is high only when every class is predicted well; 0 is chance.",
        misleads="It treats both errors alike and does not translate into cases or cost.",
        example="Of 95 positives and 5 negatives, finding 90 and 1 gives F1 0.95 but MCC 0.14.",
    ),
    Metric(
        id="net_benefit",
        plainly="the true cases found for each case seen, after a charge for false alarms.",
        name="Net benefit",
        kind="confusion",
        range=(-inf, 1),
        formula=Formula("tp / n - fp / n * (cutoff / (1 - cutoff))", ("cutoff",)),
        for_many="not given",
        undefined="it needs probabilities and a cutoff from 0 to just under 1",
        use="To see whether acting on the model beats acting on everyone or no one, when the "
        "cutoff is the risk at which acting becomes worthwhile.",
        misleads="Each cutoff values errors differently, so it cannot be used to choose a cutoff.",
        example="At cutoff 0.1, one found case is worth nine needless biopsies.",
    ),
    Metric(
        id="expected_cost",
        plainly="what the errors cost, on average over all cases.",
        name="Expected cost",
        synonyms=("cost per row",),
        kind="confusion",
        better="lower",
        range=NON_NEGATIVE,
        formula=Formula("(cost_fp * fp + cost_fn * fn) / n", ("cost_fp", "cost_fn")),
        multiclass_latex=r"\frac{1}{n} \sum_i c(\text{actual}_i, \text{predicted}_i)",
        for_many="not given",
        undefined=NO_ROWS,
        use="When each kind of error has a price: it is the mean cost of a row.",
        misleads="It is only as right as the prices, and holds only at this prevalence.",
        example="If a miss costs 5 and a false alarm 1, then 4 and 10 in 100 rows cost 0.3 a row.",
    ),
)
