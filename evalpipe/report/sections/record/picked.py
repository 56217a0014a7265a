"""What the page says where the labelled rows were picked from a pool."""

from collections.abc import Iterator

from evalpipe import numbers
from evalpipe.report.first_page.line import SummaryLine
from evalpipe.report.view import View
from evalpipe.results.lookup import of

_MOST_METRICS = 3


def picked_lines(view: View) -> Iterator[SummaryLine]:
    """Whose figures these are, and how many random labels would have told as much."""
    document, data = view.document, view.document.dataset
    if not (data.inclusion and document.has_labels):
        return
    pool = f"all {data.pool:,} rows" if data.pool else "the whole pool"
    text = f"The figures are about {pool}, from {numbers.counted(data.rows, 'picked label')}."
    own = of(view.headline, document.effective_labels)
    sizes = {x.metric: x.random_labels for x in own if view.is_main(x, x.threshold)}
    asked = dict.fromkeys([*(gate.metric for gate in document.gates), *view.leading])
    worth = [
        f"{float(f'{sizes[id]:.2g}'):,.0f}{'' if at else ' random ones'} for {view.phrase(id)}"
        for at, id in enumerate([id for id in asked if id in sizes][:_MOST_METRICS])
    ]
    if worth:
        text += f" For {view.label(view.headline)}, they are worth about {numbers.listed(worth)}."
    yield SummaryLine("Labels", text, "data")
