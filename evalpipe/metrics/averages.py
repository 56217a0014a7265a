"""Figures for all the classes at once: averages, and those for several tags to a row."""

from collections.abc import Iterable
from typing import Literal

from evalpipe.metrics import ranking
from evalpipe.metrics.arrays import Floats, divide
from evalpipe.metrics.confusion import NO_ROWS
from evalpipe.metrics.metric import Counts, Metric


def _average(base: Metric, how: Literal["macro", "weighted"]) -> Metric:
    term = rf"\text{{{base.name}}}_k"
    macro = how == "macro"
    return Metric(
        id=f"{base.id}_{how}",
        name=f"{base.name}, {how}",
        synonyms=tuple(f"{synonym} {how}" for synonym in base.synonyms[:1]),
        kind=base.kind,
        is_surname=base.is_surname,
        range=base.range,
        better=base.better,
        base=base,
        averaging=how,
        notation=rf"\frac{{1}}{{K}} \sum_k {term}"
        if macro
        else rf"\sum_k \frac{{n_k}}{{n}} {term}",
        undefined="it is undefined for every class",
        use="When every class matters equally, however few rows it has."
        if macro
        else "When every row matters equally, so large classes count for more.",
        misleads="A class of a few rows moves it as much as the largest one does."
        if macro
        else "A small class can fail completely and hardly move it.",
        example="Classes of 98, 1 and 1 rows that score 1, 0 and 0 average "
        + ("0.33." if macro else "0.98."),
    )


def _micro(base: Metric) -> Metric:
    def of_classes(counts: Counts) -> Floats:
        assert base.formula
        return base.formula({name: count.sum(-1) for name, count in counts.items()})

    return Metric(
        id=f"{base.id}_micro",
        name=f"{base.name}, micro",
        kind=base.kind,
        interval="debiased" if base.interval == "debiased" else "percentile",
        only_for="tags",
        pooled=base,
        averaging="micro",
        of_classes=of_classes if base.formula else None,
        of_sweep=base.of_sweep,
        bin_error=base.bin_error,
        fold_mean=base.fold_mean,
        notation=base.latex.replace(r"\mathrm", r"\Sigma\mathrm")
        if base.formula
        else rf"\text{{{base.name} of all pairs of a row and a tag}}",
        undefined=base.undefined.replace("{positive}", "with any tag"),
        use="With several tags to a row, when every tag that is given or missed matters equally.",
        misleads="The common tags decide it, and a rare one can fail unseen.",
        example="A tag on 990 rows that is always right hides one on 10 that never is.",
    )


def averages_of(metrics: Iterable[Metric]) -> list[Metric]:
    """The macro, weighted and micro averages of each metric that has a value for each class."""
    bases = [m for m in metrics if m.for_many == "averaged" and not m.covers_all_classes]
    macro, weighted = ([_average(m, how) for m in bases] for how in ("macro", "weighted"))
    return [*macro, *weighted, *map(_micro, bases)]


# Hand and Till (2001), doi:10.1023/A:1010920819831. Their mean over pairs is the macro mean of
# one-vs-rest ROC AUC once every class has the same total weight.
ONE_VS_ONE = Metric(
    id="roc_auc_ovo",
    name="ROC AUC, one-vs-one",
    synonyms=("Hand–Till AUC",),
    kind="ranking",
    base=next(metric for metric in ranking.METRICS if metric.id == "roc_auc"),
    averaging="one-vs-one",
    notation=r"\frac{1}{K (K - 1)} \sum_{j \neq k} \mathrm{AUC}(k \mid j)",
    undefined="all rows are of one class",
    use="To see how well each pair of classes is told apart, whatever their sizes.",
    misleads="Many easy pairs hide the one pair that is confused.",
    example="With 10 classes, one pair at chance and 44 perfect pairs give 0.99.",
)

OF_TAGS = (
    Metric(
        id="hamming_loss",
        definition="The share of all pairs of a row and a tag that are wrong.",
        name="Hamming loss",
        is_surname=True,
        kind="confusion",
        better="lower",
        only_for="tags",
        of_classes=lambda counts: divide(
            (counts["fp"] + counts["fn"]).sum(-1), sum(count.sum(-1) for count in counts.values())
        ),
        notation=r"\frac{\sum_k (\mathrm{FP}_k + \mathrm{FN}_k)}{n K}",
        undefined=NO_ROWS,
        use="To see what share of all the decisions, one for each row and tag, are wrong.",
        misleads="When tags are rare, giving none at all does well on it.",
        example="With 2 of 100 tags to a row, giving no tag scores 0.02.",
    ),
    Metric(
        id="subset_accuracy",
        definition="The share of rows with exactly the right tags.",
        name="Subset accuracy",
        kind="confusion",
        interval="wilson",
        paired_test="mcnemar",
        only_for="tags",
        penalty=lambda actual, taken_for, classes: actual * 0 + 1.0,
        notation=r"\frac{\text{rows with exactly the right tags}}{n}",
        undefined=NO_ROWS,
        use="When a row is of use only if all of its tags are right.",
        misleads="One wrong tag counts as much as all of them, so it falls as tags are added.",
        example="Ten tags that are each right 95% of the time give about 0.6.",
    ),
)
