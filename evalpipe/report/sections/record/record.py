"""The record for an auditor: how the figures were made, and from what."""

from collections.abc import Iterable

import yaml

from evalpipe import numbers
from evalpipe.config.values import without_blanks
from evalpipe.report.parts import Bullets, Cell, Facts, Folded, Listing, Row, Section, Table, folded
from evalpipe.report.text import capitalised
from evalpipe.report.view import View
from evalpipe.report.wording.sentences import ESTIMATED_BY_FOLDS
from evalpipe.results.figures import Comparison, Estimate


def _by_method(view: View, caption: str, records: Iterable[Estimate | Comparison]) -> Table:
    used: dict[str, set[str]] = {}
    for record in records:
        if record.method:
            used.setdefault(record.method, set()).add(record.metric)
    rows: list[Row] = [
        [capitalised(method), "; ".join(m.name for m in view.catalogue.values() if m.id in metrics)]
        for method, metrics in used.items()
    ]
    return Table(caption, ["Method", "Metrics"], rows)


def methods(view: View) -> Section:
    """What the intervals cover, and the method behind each."""
    document = view.document
    weight, group = document.dataset.weight, document.dataset.group
    bound = document.roc_auc_error_bound
    replicates = document.config.get("intervals", {}).get("replicates")
    notes = [
        "They describe sampling error only. They do not cover wrong labels, or rows that differ "
        "from those the model will meet in use.",
        replicates
        and f"Bootstrap intervals use {replicates:,} replicates and seed {document.seed}.",
        weight
        and f"Weights in “{weight}” are sampling weights: scaling them all changes no interval.",
        document.dataset.inclusion
        and "Each labelled row weighs 1 over the probability with which it was picked.",
        document.dataset.prevalence
        and "Each class is taken as a sample of its own, and the stated prevalence as exact.",
        group
        and f"Rows that share a value of “{group}” count as one unit, not as independent rows.",
    ]
    if view.cross_validated:
        notes.append(
            "Under cross-validation, counts are pooled and ROC AUC and average precision are means "
            "over folds. A difference between models allows for their being fitted on other rows."
        )
    if bound is not None:
        most = numbers.exact(float(f"{bound:.2g}"))
        effect = f"so ROC AUC may be off by {most} at most" if bound else "but ROC AUC is exact"
        notes.append(
            f"Ranking metrics come from fine bins of the scores, {effect}. Counts at the "
            "configured cutoffs, the Brier score and log loss are exact."
        )
    intervals = _by_method(view, "Intervals", document.estimates)
    comparisons = _by_method(view, "Comparisons", document.comparisons)
    each_metric = folded("The method for each metric", intervals, comparisons)
    conclusion = f"Ranges beside the figures are {view.confidence} confidence intervals."
    if view.cross_validated:
        conclusion += f" {ESTIMATED_BY_FOLDS}"
    return Section("Methods", conclusion, [Bullets([str(x) for x in notes if x]), *each_metric])


def provenance(view: View) -> Section:
    """The run's id, hashes, versions and config."""
    document, run = view.document, view.document.run
    baseline = document.history and document.history.baseline
    pairs = {
        "Run": run.id,
        "As of": run.as_of,
        "Baseline run": baseline.id if baseline else None,
        "Config hash": run.config_hash,
        "Data hash": run.data_hash,
        "Git commit": run.git_commit,
        "Seed": str(document.seed),
        "Versions": ", ".join(f"{name}\N{NO-BREAK SPACE}{v}" for name, v in run.versions.items()),
    }
    # Commentary is printed where it belongs.
    settings = (document.config.get("report") or {}) | {"commentary": None}
    listed = without_blanks(document.config | {"report": settings})
    config = yaml.safe_dump(listed, sort_keys=False, allow_unicode=True)
    parts = [
        Facts([(name, Cell(text, "code")) for name, text in pairs.items() if text]),
        Folded("The config, with its defaults filled in", [Listing(config)]),
    ]
    conclusion = (
        f"This run was made on {numbers.moment(run.time).replace(' ', ' at ', 1)}; "
        f"“evalpipe verify” repeats it from {document.name}.json and the config."
    )
    return Section("Provenance", conclusion, parts)
