"""How far the raters agree, how far the judge agrees with people, and what its labels added."""

from collections.abc import Iterator

from evalpipe.checks.check import Check, Result
from evalpipe.measure.estimate.counts import Counted
from evalpipe.measure.estimate.measure import Measure
from evalpipe.measure.estimate.records import column, keys
from evalpipe.measure.evaluate import Evaluation
from evalpipe.measure.labels.proxy_sums import ProxySums
from evalpipe.measure.labels.raters import rater_agreement
from evalpipe.metrics.engine import Form
from evalpipe.results.figures import Records
from evalpipe.results.labellers import Agreement, ProxyEstimate


def _run(evaluation: Evaluation) -> Iterator[Result]:
    if evaluation.predictions.dataset.summary.raters:
        yield Records(agreement=list(rater_agreement(evaluation)))
    if proxy := evaluation.reduced.proxy:
        yield Records(
            agreement=list(_judge_with_people(evaluation, proxy)),
            proxy_estimates=list(_proxy_estimates(evaluation)),
        )


def _figures(measure: Measure) -> Iterator[tuple[float | None, ...]]:
    """Each value with the ends of its interval."""
    return zip(*map(column, (measure.value, *measure.ends())), strict=True)


def _judge_with_people(evaluation: Evaluation, proxy: ProxySums) -> Iterator[Agreement]:
    """The judge is measured as a model would be, on the labelled rows."""
    missed, mistaken = proxy.errors
    counted, metrics = (
        Counted(evaluation.overall.bootstrap, missed, mistaken, 0),
        evaluation.catalogue,
    )
    classes = evaluation.design.classes
    by_class = Form(metrics["recall"], range(len(classes)), named=True)
    for form in (Form(metrics["accuracy"]), Form(metrics["kappa"]), by_class):
        measure = counted.measure(form)
        for at, (value, low, high) in enumerate(_figures(measure)):
            yield Agreement(
                metric=f"proxy_{form.metric.id}",
                value=value,
                low=low,
                high=high,
                rows=round(measure.n[0, at]),
                class_=classes[at] if form.named else None,
            )


def _proxy_estimates(evaluation: Evaluation) -> Iterator[ProxyEstimate]:
    design = evaluation.design
    for who, measures in zip(design.candidates, evaluation.measures, strict=True):
        for measure, proxied in ((x, x.proxied) for x in measures.values() if x.proxied):
            for key, weight, worth, human, judge in zip(
                keys(measure, who.who, design.overall, design),
                proxied.weight.ravel().tolist(),
                column(proxied.worth),
                _figures(proxied.human),
                _figures(proxied.trusted),
                strict=True,
            ):
                yield ProxyEstimate(
                    **who.who._asdict(),
                    threshold=key.threshold,
                    class_=key.class_,
                    metric=key.metric,
                    weight=weight,
                    worth=worth,
                    **dict(zip(("human", "human_low", "human_high"), human, strict=True)),
                    **dict(zip(("judge", "judge_low", "judge_high"), judge, strict=True)),
                )


CHECK = Check("labellers", _run, records=["agreement", "proxy_estimates"])
