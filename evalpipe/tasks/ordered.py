"""Three or more grades, from lowest to highest. A near miss is better than a far one."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from evalpipe.metrics import scikit_learn
from evalpipe.metrics.arrays import Floats, Mask
from evalpipe.metrics.scikit_learn import CheckedRows, Reference
from evalpipe.results.conclusions import GradeMisses
from evalpipe.results.figures import Confusion, MajorityBaseline
from evalpipe.tasks.multiclass import Multiclass
from evalpipe.tasks.roles import Advice, Ids

_MAIN = ("kappa_quadratic", "mean_distance", "within_one", "accuracy")
_UNORDERED = Multiclass.usual_roles


class Ordered(Multiclass):
    """One of three or more ordered grades to a row."""

    name = "ordered"
    own_occasion = "ordered"
    class_layout = "from “{first}” up to “{last}”"
    noun, nouns = "grade", "grades"
    usual_roles = replace(
        _UNORDERED,
        primary=("expected_cost", "kappa_quadratic", "roc_auc_macro", "balanced_accuracy"),
        decision_differences=("kappa_quadratic", "within_one", "accuracy"),
        by_level=(*_MAIN, *_UNORDERED.by_level[1:]),
        slice_table=(*_MAIN, "balanced_accuracy", "roc_auc_macro"),
        slice_gaps=("accuracy", "within_one"),
        resampling_table=(*_MAIN, "balanced_accuracy", "log_loss"),
        trend=(*_MAIN[:3], "kappa_linear", *_UNORDERED.trend),
        watched=("kappa_quadratic", "within_one", *_UNORDERED.watched),
    )
    symbols = (
        f"{Multiclass.symbols} Grades are numbered in order: n with two indices counts the rows of "
        "grade j that were given k, a the rows of each grade, and b those given it."
    )

    def reference(self, rows: CheckedRows) -> Reference:
        grades = len(self.classes)
        return super().reference(rows) | scikit_learn.of_grades(*rows.answers(grades), grades)

    def _leading(self, majority: MajorityBaseline, priced: bool) -> Ids:
        return *_MAIN, "expected_cost" if self.prices else "balanced_accuracy", "roc_auc_macro"

    def advice(self, majority: MajorityBaseline) -> Advice:
        suited = ["kappa_quadratic", "kappa_linear", "mean_distance", "balanced_accuracy"]
        return Advice("The grades have an order", suited, ["within_one"])

    def misses_by_distance(self, matrix: Confusion) -> list[GradeMisses]:
        """Sums each diagonal below and above the main one."""
        counts, who = np.array(matrix.counts), matrix.who._asdict()
        return [
            GradeMisses(**who, steps=k, too_low=counts.trace(-k), too_high=counts.trace(k))
            for k in range(1, len(counts))
        ]

    def table_order(self, weakest_first: Sequence[str]) -> list[str]:
        """Grades keep their own order."""
        return self.classes

    def classes_needing_rows(self, rows: Floats) -> Mask:
        """A grade that no row has is in no average, and a note says so."""
        return rows > 0
