"""How far the raters agree, how far the judge agrees with people, and what its labels added."""

from collections.abc import Iterator

from evalpipe.checks.check import Check, Code, Result
from evalpipe.measure.estimate.counts import Counted
from evalpipe.measure.estimate.measure import Measure
from evalpipe.measure.estimate.records import column, keys
from evalpipe.measure.evaluate import Evaluation
from evalpipe.measure.labels.proxy_sums import ProxySums
from evalpipe.measure.labels.raters import rater_agreement
from evalpipe.metrics.engine import Form
from evalpipe.results.labellers import Agreement, ProxyEstimate
from evalpipe.results.statistics import Records

FLAWLESS_JUDGE = Code("flawless-judge", "a judge that never differs from people")
# A judge that is right on 97% of rows gets this many right in under one sample of 20.
_TOO_MANY_TO_MATCH = 100


def _run(evaluation: Evaluation) -> Iterator[Result]:
    if evaluation.predictions.dataset.summary.raters:
        yield Records(agreement=list(rater_agreement(evaluation)))
    if not (proxy := evaluation.reduced.proxy):
        yield FLAWLESS_JUDGE.skipped("There is no “dataset.proxy”.")
        return
    agreement = list(_judge_with_people(evaluation, proxy))
    yield Records(agreement=agreement, proxy_estimates=list(_proxy_estimates(evaluation)))
    yield _flawless_judge(agreement[0], evaluation.design.rows)


def _flawless_judge(accuracy: Agreement, rows: int) -> Result:
    """Raised if the judge matches every human label, which suggests that one column is a copy."""
    if accuracy.value != 1:
        return FLAWLESS_JUDGE.clear()
    if rows < _TOO_MANY_TO_MATCH:
        return FLAWLESS_JUDGE.skipped("A good judge could match so few labels by chance.")
    return FLAWLESS_JUDGE.raised(
        severity="warning",
        message=f"The judge gives people’s label on every one of {rows:,} rows, so the figures "
        "take it at its word. If one column was copied from the other, they keep its bias.",
        advice="Check that `dataset.proxy` holds the judge's own labels for these rows, and that "
        "people labelled them without seeing those.",
    )


def _figures(measure: Measure) -> Iterator[tuple[float | None, ...]]:
    """Each value with the ends of its interval."""
    return zip(*map(column, (measure.value, *measure.ends())), strict=True)


def _judge_with_people(evaluation: Evaluation, proxy: ProxySums) -> Iterator[Agreement]:
    """The judge is measured as a model would be, on the labelled rows."""
    missed, mistaken = proxy.errors
    counted = Counted(evaluation.overall.bootstrap, missed, mistaken, 0)
    metrics = evaluation.catalogue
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


CHECK = Check("labellers", _run, codes=[FLAWLESS_JUDGE], records=["agreement", "proxy_estimates"])
