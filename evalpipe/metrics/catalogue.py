"""Every metric by id: the built-in ones, and a config's own."""

import re
from collections.abc import Iterable, Iterator, Mapping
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


class Catalogue(Mapping[str, Metric]):
    """`custom` is a config's `metrics` block, checked or as the results store it.

    It has top-k accuracy for any k, and lists those of `top_k`.
    """

    def __init__(
        self, custom: Mapping[str, Any] | None = None, top_k: Iterable[int] = (3,)
    ) -> None:
        own = [_custom(id, dict(spec)) for id, spec in (custom or {}).items()]
        self._metrics = {
            metric.id: metric for metric in (*_BUILT_IN, *map(answers.top_k, top_k), *own)
        }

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
