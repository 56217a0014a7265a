"""Which candidates beat the champion on the primary metric, in a sentence."""

from evalpipe import numbers
from evalpipe.metrics import Catalogue, Metric
from evalpipe.results.document import Document
from evalpipe.results.figures import Comparison
from evalpipe.results.lookup import against_champion, champion_of, on_primary
from evalpipe.verdict.gates.dropped_rows import survives_unpredicted_rows
from evalpipe.verdict.gates.figures import Evidence

_OUTCOMES = {
    "better": "better",
    "worse": "worse",
    "cannot tell apart": "not significantly different",
}
_MOST_NAMED = 3


def primary_in_words(document: Document) -> str:
    """The primary metric's name as it is written inside a sentence."""
    if document.primary is None:
        return "one metric to decide by"
    return Catalogue.of_stored(document.config)[document.primary].name_in_list


def difference_in_words(record: Comparison, metric: Metric) -> str:
    """A signed difference with its interval; in percentage points, if it is of two shares."""
    if metric.proportion and record.difference is not None:
        digits = numbers.digits_for(record.low, record.high)
        return numbers.points_with_interval(record.difference, record.low, record.high, digits)
    return numbers.with_interval(record.difference, record.low, record.high, signed=True)


def standing(document: Document) -> str:
    """How the challengers compare with the champion, whatever their gates say."""
    champion, records = champion_of(document).who, on_primary(document)
    metric = primary_in_words(document)
    if not records:
        lack = f"they do not share {metric}"
        differences = [x for x in against_champion(document) if x.metric == document.primary]
        if any(each.low is not None and each.p is None for each in differences):
            lack = f"missing values could reverse the difference in {metric}"
        return f"No model is called better or worse than {champion.label}: {lack}."
    compared = {champion, *(record.who for record in records)}
    left = [each.who.label for each in document.candidates if each.who not in compared]
    rest = f" {numbers.listed(left)} cannot be compared on it." if left else ""
    claim = _of_several(records, champion.label) if records[1:] else _of_one(document, records[0])
    if unsure := [x.who.label for x in records if missing_rows_could_reverse(document, x)]:
        whose = f" for {numbers.listed(unsure)}" if records[1:] else ""
        rest += f" That decides nothing{whose}, since the missing predictions could reverse it."
    return f"On {metric}, {claim}.{rest}"


def missing_rows_could_reverse(document: Document, record: Comparison) -> bool:
    """Whether a model may be ahead only because it gave no answer where it would have erred."""
    has_gaps = document.unpredicted or any(each.own_file for each in document.candidates)
    if not has_gaps or record.outcome not in ("better", "worse"):
        return False
    return not survives_unpredicted_rows(Evidence(document), record)


def random_training_caveat(document: Document) -> str:
    """Where training is random, says that the intervals leave out the variation between seeds."""
    candidates = document.candidates
    if not (random := [each.who.label for each in candidates if each.random_training]):
        return ""
    whose = numbers.listed(random) if len(random) <= _MOST_NAMED else f"{len(random)} models"
    if candidates[2:] and len(random) == len(candidates):
        whose = "each model"
    return f"The training of {whose} is partly random, so training afresh may change the result."


def _of_one(document: Document, record: Comparison) -> str:
    name, champion = record.who.label, record.baseline.label
    claim = f"{name} is {record.outcome} than {champion}"
    if record.outcome == "cannot tell apart":
        claim = f"these rows cannot tell whether {name} is better or worse than {champion}"
    metric = Catalogue.of_stored(document.config)[record.metric]
    return f"{claim}: the difference is {difference_in_words(record, metric)}"


def _of_several(records: list[Comparison], champion: str) -> str:
    if all(record.outcome == "cannot tell apart" for record in records):
        return f"these rows cannot tell whether any alternative is better or worse than {champion}"
    clauses = []
    for outcome, words in _OUTCOMES.items():
        names = [record.who.label for record in records if record.outcome == outcome]
        if len(names) > _MOST_NAMED:
            clauses.append(f"{len(names)} of the alternatives are {words}")
        elif names:
            clauses.append(f"{numbers.listed(names)} {'are' if names[1:] else 'is'} {words}")
    return f"compared with {champion}, {'; '.join(clauses)}"
