"""Averages over classes, for three or more of them."""

from collections.abc import Iterable
from typing import Literal

from evalpipe.metrics import ranking
from evalpipe.metrics.metric import Metric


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


def averages_of(metrics: Iterable[Metric]) -> list[Metric]:
    bases = [m for m in metrics if m.for_many == "averaged" and not m.covers_all_classes]
    return [*(_average(m, "macro") for m in bases), *(_average(m, "weighted") for m in bases)]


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
