"""What the page and the Markdown both say of models' own files, and of what a switch changes."""

from collections.abc import Sequence

from evalpipe import numbers
from evalpipe.report.text import joined
from evalpipe.report.view import View
from evalpipe.results.document import ModelFileSummary
from evalpipe.results.figures import Comparison
from evalpipe.results.lookup import grouped, of
from evalpipe.results.reviews import Flip, FlipSide
from evalpipe.verdict.tradeoffs import fixes_and_breaks

_MOST_RIVALS = 5
_CAVEATS = {
    "paired": "Intervals can overlap though one model is better, since both saw the same rows.",
    "many tried": "A difference whose interval leaves out 0 can still be chance when several are "
    "tested.",
    "refitted": "The difference is less certain than the models’ own intervals suggest, since "
    "only the difference allows for training again on other rows.",
    "cautious test": "The test of a difference is more cautious than the intervals, so a gap that "
    "they show could still be chance.",
}


def file_in_words(file: ModelFileSummary) -> str:
    """A model's file: what it lacks, what in it was passed over, and how often items were run."""
    most = len(file.items_by_runs)
    fewest = next((times for times, items in enumerate(file.items_by_runs, start=1) if items), most)
    runs = f"{fewest:,} to {most:,}" if fewest < most else f"{most:,}"
    parts = {
        f"{numbers.counted(file.missing, 'item')} with no answer": True,
        f"{runs} runs of each item": file.has_repeats,
        f"{numbers.counted(file.failed_runs, 'failed run')} passed over": file.failed_runs,
        f"{numbers.counted(file.unmatched, 'key')} with no match": file.unmatched,
    }
    return f"{file.source}: {', '.join(text for text, applies in parts.items() if applies)}"


def swaps_in_words(view: View) -> str:
    """A sentence for each rival, with the level in which switching loses most."""
    data, sentences = view.document.dataset, []
    for rival in view.leaders[:_MOST_RIVALS]:
        own = [
            swap
            for swap in of(rival, view.document.swaps)
            if swap.baseline_model == view.champion.model and view.is_main(swap, swap.threshold)
        ]
        for swap in (swap for swap in own if swap.slice is None):
            counts = fixes_and_breaks(view.document, swap.fixed, swap.broken)
            text = f"Switching from {swap.baseline_model} to {view.label(rival)} {counts}"
            worst = min(own, key=lambda each: (each.slice is None, each.fixed - each.broken))
            if worst.slice and worst.broken > worst.fixed:
                text += (
                    f". It loses most where {numbers.condition(worst.slice, str(worst.level))}, "
                    f"with {worst.fixed:,.0f} fixed and {worst.broken:,.0f} broken"
                )
            sentences.append(f"{text}.")
    is_by_majority = sentences and data.has_repeats
    return joined(*sentences, "An item is right if most of its runs are." if is_by_majority else "")


def against_the_intervals(view: View, record: Comparison) -> str:
    """Why a comparison's result is not what the intervals beside it suggest; empty if it is."""
    own = of(record, view.conclusions.interval_caveats)
    is_main = view.is_main(record, record.threshold)
    return next((_CAVEATS[x.reason] for x in own if is_main and x.metric == record.metric), "")


def paired_note(view: View, records: Sequence[Comparison]) -> str:
    """Each distinct reason among these comparisons."""
    return joined(*dict.fromkeys(against_the_intervals(view, each) for each in records))


def flip_tables(view: View) -> list[tuple[str, list[list[str]]]]:
    """For each rival, a caption, and its flipped items under a row of headings."""
    tables = []
    by_rival = grouped(view.document.flips, lambda each: (each.who.label, each.baseline_model))
    for (rival, baseline), flips in list(by_rival.items())[:_MOST_RIVALS]:
        heads = ["Change", *(flips[0].columns or ["Row"]), "Label", baseline, rival]
        caption = f"The first items that {rival} breaks and fixes, against {baseline}"
        tables.append((caption, [heads, *map(_flip_row, flips)]))
    return tables


def _flip_row(flip: Flip) -> list[str]:
    names = [value or "" for value in flip.columns.values()] or [str(flip.row)]
    return [flip.change, *names, flip.label, _answer(flip.baseline), _answer(flip.own)]


def _answer(side: FlipSide) -> str:
    return f"{side.answer} ({side.right} of {side.runs} right)" if side.runs > 1 else side.answer
