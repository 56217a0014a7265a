"""The figures of the latest rows, which gates can judge without labels."""

from collections.abc import Iterator

from evalpipe import numbers
from evalpipe.config.gates import Gate
from evalpipe.intervals.spread import critical_z
from evalpipe.results.document import Document
from evalpipe.results.keys import Key
from evalpipe.results.monitoring import ColumnDrift, FreshShare
from evalpipe.verdict.gates.figures import GateFigure

_NO_ROWS = "There are no fresh rows."


def fresh_figures(gate: Gate, document: Document) -> Iterator[tuple[Key, GateFigure]]:
    """The figures that the gate judges. A key's `level` is the feature that it is about."""
    fresh, models = document.fresh, {each.model: each for each in document.candidates}
    assert fresh
    whole, z = Key(*document.candidates[0].who, gate.metric), critical_z(document.confidence)
    if gate.metric == "volume":
        yield whole, GateFigure(fresh.rows)
        return
    records: list[ColumnDrift | FreshShare] = [x for x in fresh.shares if x.metric == gate.metric]
    if gate.metric == "psi":
        records = [x for x in document.drift if x.sample is x.period is None]
    if gate.column:
        own = [x for x in records if x.kind == "feature" and gate.column in ("each", x.column)]
        if gate.column == "each":
            own = [x for x in own if not isinstance(x, ColumnDrift) or x.required]
        found = [(whole._replace(level=x.column), _figure_of(x, z)) for x in own]
        yield from found or [
            (whole, GateFigure(note="No feature is watched." if fresh.rows else _NO_ROWS))
        ]
        return
    for model in gate.models(models):
        key = Key(*models[model].who, gate.metric, gate.threshold)
        own = [x for x in records if (x.kind, x.column) == ("scores", model)]
        own = [x for x in own if gate.threshold in (None, getattr(x, "threshold", None))]
        lacking = (
            "It takes two classes and one cutoff for all the rows." if fresh.rows else _NO_ROWS
        )
        yield key, _figure_of(own[0], z) if own else GateFigure(note=lacking)


def _figure_of(record: ColumnDrift | FreshShare, z: float) -> GateFigure:
    if isinstance(record, ColumnDrift):
        error = (
            None if record.psi is None or record.high is None else (record.high - record.psi) / z
        )
        return GateFigure(record.psi, record.low, record.high, error, note=record.reason or "")
    note = "No fresh row has a value." if record.value is None else ""
    return GateFigure(record.value, record.low, record.high, is_share=True, note=note)


def fresh_share(key: Key, document: Document) -> FreshShare | None:
    """The same figure on the latest rows, if it is one that needs no labels."""
    shares = document.fresh.shares if document.fresh else []
    place = key.metric, key.model, key.threshold
    return next((x for x in shares if (x.metric, x.column, x.threshold) == place), None)


def stale_caveat(key: Key, document: Document) -> str | None:
    """A caveat if the gate judged the labelled rows, and later rows have the same figure."""
    fresh, until = document.fresh, document.dataset.last_time
    share = fresh_share(key, document)
    if not (share and fresh and until and (fresh.last_time or "") > until):
        return None
    return (
        f"That is on labelled rows, up to {str(until)[:10]}. On the latest it is "
        f"{numbers.share_with_interval(share)}; `rows: fresh` judges those."
    )
