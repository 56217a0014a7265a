"""Every metric by id: the built-in ones, and a config's own."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from evalpipe.metrics import (
    answers,
    confusion,
    ordered,
    probability,
    ranking,
    reliability,
    watching,
)
from evalpipe.metrics.averages import OF_TAGS, ONE_VS_ONE, averages_of
from evalpipe.metrics.formula import Formula
from evalpipe.metrics.metric import UNBOUNDED, Metric

_BASIC = (*confusion.METRICS, *ranking.METRICS, *probability.METRICS, *reliability.METRICS)
_BUILT_IN = (*_BASIC, *averages_of(_BASIC), ONE_VS_ONE)
_BUILT_IN += (*OF_TAGS, *ordered.METRICS, *answers.METRICS, *watching.METRICS)
QUANTILES = {"p50": 0.5, "p95": 0.95}  # of a measure, by the ending of their ids


class Catalogue(Mapping[str, Metric]):
    """`custom` is a config's `metrics` block, checked or as the results store it.

    It has top-k accuracy for any k, and lists those of `top_k`. Each name in `measures` gives it a
    mean, a median and a 95th percentile.
    """

    def __init__(
        self,
        custom: Mapping[str, Any] | None = None,
        top_k: Iterable[int] = (3,),
        measures: Iterable[str] = (),
    ) -> None:
        own = [_custom(id, dict(spec)) for id, spec in (custom or {}).items()]
        own += [metric for name in measures for metric in of_measure(name)]
        self._metrics = {
            metric.id: metric for metric in (*_BUILT_IN, *map(answers.top_k, top_k), *own)
        }

    @staticmethod
    def of_stored(config: Mapping[str, Any]) -> "Catalogue":
        """The catalogue of a config as the results store it."""
        models = config.get("models", {}).values()
        measures = (name for model in models for name in model.get("measures") or ())
        return Catalogue(config.get("metrics"), measures=measures)

    def __getitem__(self, id: str) -> Metric:
        if id not in self._metrics and (k := answers.k_of(id)):
            return answers.top_k(k)
        return self._metrics[id]

    def __iter__(self) -> Iterator[str]:
        return iter(self._metrics)

    def __len__(self) -> int:
        return len(self._metrics)

    def resolve(self, name: str) -> str | None:
        """The id that a name or synonym stands for, whatever its case and punctuation."""
        if name in self:
            return name
        for metric in self.values():
            if _fold(name) in map(_fold, (metric.id, metric.name, *metric.synonyms)):
                return metric.id
        return None


def _fold(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


def of_measure(name: str) -> list[Metric]:
    """The mean, the median and the 95th percentile of one of a model's `measures`."""
    words = name.replace("_", " ")
    mean = Metric(
        id=name,
        name=f"Mean {words}",
        kind="measure",
        better="lower",
        range=UNBOUNDED,
        only_for="measures",
        measure=name,
        definition=f"The mean of {words}, over the rows that have a value.",
        notation=r"\frac{1}{n} \sum_i x_i",
        undefined="no row has a value",
        use="For what adds up, such as a bill: times the rows, it is the total.",
        misleads="A few very large values can decide it, and a small sample may hold none.",
        example="Values of 1, 1 and 10 give 4.",
    )
    median = replace(
        mean,
        id=f"{name}_p50",
        name=f"Median {words}",
        quantile=QUANTILES["p50"],
        definition=f"The value of {words} that half of the rows do not exceed.",
        notation=r"F^{-1}(0.5)",
        use="For what a typical row meets.",
        misleads="It says nothing of the worse half.",
        example="Values of 1, 1 and 10 give 1.",
    )
    tail = replace(
        mean,
        id=f"{name}_p95",
        name=f"95th percentile of {words}",
        short_name=f"p95 {words}",
        quantile=QUANTILES["p95"],
        definition=f"The value of {words} that 95% of the rows do not exceed.",
        notation=r"F^{-1}(0.95)",
        use="For a promise that must hold for nearly every row, such as a time limit.",
        misleads="It says nothing of the worst 5%, and needs many rows.",
        example="The values from 1 to 100 give 95.5.",
    )
    return [mean, median, tail]


def _custom(id: str, spec: dict[str, Any]) -> Metric:
    formula = Formula(spec["formula"])
    return Metric(
        id=id,
        name=spec.get("name") or id,
        kind="confusion",
        better=spec.get("better", "higher"),
        range=UNBOUNDED,
        formula=formula,
        for_many="per class",
        use=spec.get("description") or "This report's config defines it for the decision at hand.",
        misleads="It is only as sound as its formula. If that is a total, it grows with the rows.",
        example=f"It is computed as {formula.text}.",
    )
