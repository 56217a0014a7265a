"""Whether each class has enough rows. docs/findings.md gives the reason for each limit."""

import math
from collections.abc import Iterator

import numpy as np

from evalpipe import numbers
from evalpipe.checks.check import Check, Code, Result
from evalpipe.measure.evaluate import Evaluation

FEW_POSITIVES = Code("few-positives", "a class with too few rows")
_FEW_ROWS = 50
_VERY_FEW_ROWS = 10
_FEW_GROUPS = 20
_USEFUL_MARGIN = 0.1


def _run(evaluation: Evaluation) -> Iterator[Result]:
    design, bootstrap = evaluation.design, evaluation.overall.bootstrap
    task = design.task
    rows, effective = bootstrap.actual.rows[0], bootstrap.independent_rows[0]
    groups = bootstrap.groups(bootstrap.actual.buckets, bootstrap.actual.rows)[0]
    # For each class: what it has, as a share of what it needs.
    enough = np.minimum(effective / _FEW_ROWS, groups / _FEW_GROUPS if design.grouped else np.inf)
    enough[~task.classes_needing_rows(rows)] = np.inf
    # A class that only some model's answers name is the matter of `unknown-labels`.
    enough[list(evaluation.predictions.dataset.only_answered)] = np.inf
    k = int(np.lexsort((effective, enough))[0])  # classes in the same few groups tie
    if enough[k] >= 1 - 1e-9:
        yield FEW_POSITIVES.clear()
        return
    count = round(rows[k])
    evaluated = numbers.counted(design.rows, "row")
    have = f"{f'Only {count:,}' if count else 'None'} of the {evaluated} evaluated"
    # Naming one of several equal classes alone would single it out for no reason.
    alike = int(((enough == enough[k]) & (rows == rows[k])).sum())
    each = f"in each of {alike:,} {task.nouns}, such as " if alike > 1 and count else ""
    have += f" {'is' if count <= 1 else 'are'} {each}{task.term(design.classes[k])}"
    # Repeats make each item a group, which is no news to the reader.
    has_groups = evaluation.predictions.dataset.summary.group is not None
    if has_groups and count:
        have += f", from {numbers.counted(round(groups[k]), 'group')}"
    if effective[k] < rows[k] - 1:
        have += f", and they count as about {effective[k]:.0f} independent rows"
    if others := int((enough < 1).sum()) - (alike if each else 1):
        more = numbers.counted(others, f"other {task.noun} has", f"other {task.nouns} have")
        have += f"; {more} few rows too"
    # A proportion's margin is at most z / (2√n).
    needed = math.ceil((design.z / 2 / _USEFUL_MARGIN) ** 2)
    advice = (
        f"About {needed} rows of that {task.noun} would measure its recall to within "
        f"{numbers.percentage_points(_USEFUL_MARGIN, 2)}"
    )
    if effective[k] > 0:
        growth = max(needed / effective[k], 1 / enough[k])
        amount = float(f"{design.units * growth:.2g}")
        advice += f": about {amount:,.0f} {'groups' if has_groups else 'rows'} like these in all"
    advice += "."
    # A split by time, column or file was chosen on purpose, so folds are no substitute.
    if (split := evaluation.predictions.split) and split.method == "holdout":
        advice += " Cross-validation (split method kfold) would test every row."
    # In a pick, one heavy row shrinks the effective size, and takes nothing from precision.
    size = (groups if design.grouped else rows)[k] if design.picked else effective[k]
    yield FEW_POSITIVES.raised(
        severity=task.very_few_rows if size < _VERY_FEW_ROWS - 1e-9 else "warning",
        message=f"{have}. Figures that rest on them are {'imprecise' if count else 'undefined'}.",
        advice=advice,
    )


CHECK = Check("sample size", _run, codes=[FEW_POSITIVES])
