"""Checks of the evaluation's own figures. docs/findings.md gives the reason for each limit."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from evalpipe import numbers
from evalpipe.evaluation.evaluate import Assessment
from evalpipe.results.document import Candidate, Estimate, Finding

FEW_ROWS = 50
VERY_FEW_ROWS = 10
FEW_GROUPS = 20
USEFUL_MARGIN = 0.1
RARE_CLASS_RATIO = 9
OVERFIT_GAP = 0.1
FAIR_INTERCEPT = 0.2
FAIR_SLOPE = (0.8, 1.25)
WEAK_LEVELS_NAMED = 4
_COUNTED_OVER = {"recall": "positive row", "fpr": "negative row", "precision": "flagged row"}


class _Figures:
    """The overall estimates, each candidate's at its first threshold."""

    def __init__(self, assessment: Assessment) -> None:
        self.assessment, self.design = assessment, assessment.reduced.design
        self.binary = self.design.positive is not None
        self.auc = "roc_auc" if self.binary else "roc_auc_macro"
        self._estimates = {
            (e.model, e.resampling, e.metric): e
            for e in reversed(assessment.evaluation.estimates)
            if e.slice is None and e.class_ is None
        }
        firsts = {candidate.model: candidate for candidate in reversed(self.design.candidates)}
        self.models = list(reversed(firsts.values()))

    def get(self, who: Candidate, metric: str) -> tuple[Estimate, float, float] | None:
        """An estimate and its bounds, if it has any."""
        found = self._estimates.get((who.model, who.resampling, metric))
        if found is None or found.low is None or found.high is None:
            return None
        return found, found.low, found.high

    def unresampled(self, who: Candidate) -> Candidate | None:
        own = (c for c in self.design.candidates if c.model == who.model)
        return next((c for c in own if c.resampling_method == "none"), None)


def _name(who: Candidate) -> str:
    return who.model if who.resampling_method == "none" else f"{who.model} with {who.resampling}"


def _few_positives(figures: _Figures) -> Iterator[Finding]:
    design, bootstrap = figures.design, figures.assessment.bootstrap
    rows = bootstrap.actual.rows[0]
    worth = np.nan_to_num(bootstrap.weight / bootstrap.unit_weight)[0]
    groups = bootstrap.groups(bootstrap.actual.buckets, bootstrap.actual.rows)[0]
    # The share of what is needed that each class has.
    enough = np.minimum(worth / FEW_ROWS, groups / FEW_GROUPS if design.grouped else np.inf)
    k = int(enough.argmin())
    if enough[k] >= 1 - 1e-9:
        return
    count = round(rows[k])
    have = f"{f'Only {count:,}' if count else 'None'} of the {design.rows:,} rows evaluated"
    have += f" {'is' if count <= 1 else 'are'} “{design.classes[k]}”"
    if design.grouped and count:
        have += f", from {numbers.counted(round(groups[k]), 'group')}"
    if worth[k] < rows[k] - 1:
        have += f", and they count as about {worth[k]:.0f} independent rows"
    if others := int((enough < 1).sum()) - 1:
        have += f"; {numbers.counted(others, 'other class', 'other classes')} also had few"
    needed = math.ceil((design.z / 2 / USEFUL_MARGIN) ** 2)
    advice = f"About {needed} rows of that class would fix its recall to ±{USEFUL_MARGIN}"
    if worth[k] > 0:
        growth = max(needed / worth[k], 1 / enough[k])
        amount = float(f"{design.units * growth:.2g}")
        advice += (
            f": about {amount:,.0f} {'groups' if design.grouped else 'rows'} like these in all"
        )
    advice += "."
    # Any other split keeps rows apart for a reason, which random folds would defeat.
    if figures.assessment.split_method == "holdout":
        advice += " Cross-validation (split method kfold) would test every row."
    yield Finding(
        code="few-positives",
        severity="critical" if worth[k] < VERY_FEW_ROWS - 1e-9 else "warning",
        message=f"{have}. Figures that rest on them are {'imprecise' if count else 'undefined'}.",
        advice=advice,
    )


def _class_imbalance(figures: _Figures) -> Iterator[Finding]:
    weight, majority = (
        figures.assessment.bootstrap.weight[0],
        figures.assessment.evaluation.majority,
    )
    k = int(np.where(weight > 0, weight, np.inf).argmin())
    if weight.max() > RARE_CLASS_RATIO * weight[k]:
        instead = "recall, precision and average precision" if figures.binary else "macro averages"
        yield Finding(
            code="class-imbalance",
            severity="info",
            message=f"{numbers.percent(weight[k] / weight.sum(), 1)} of rows"
            f"{', by weight,' * figures.design.weighted} are "
            f"“{figures.design.classes[k]}”. Always answering “{majority.class_}” is "
            f"{numbers.percent(majority.accuracy, 1)} accurate.",
            advice=f"Judge the model by {instead}, not by accuracy.",
        )


def _no_skill(figures: _Figures) -> Iterator[Finding]:
    classes = np.count_nonzero(figures.assessment.bootstrap.weight)
    for who in figures.models:
        auc, balanced = figures.get(who, figures.auc), figures.get(who, "balanced_accuracy")
        if auc and auc[2] < 0.5:
            yield Finding(
                code="inverted-scores",
                severity="critical",
                model=who.model,
                message=f"{_name(who)} ranks the classes the wrong way round: its ROC AUC is "
                f"{numbers.estimate(auc[0])}, and chance is 0.5.",
                advice="Check `dataset.positive` and which class the scores are for. If a higher "
                "score means safer, set `higher: negative`.",
            )
            continue
        worse = balanced is not None and balanced[2] < 1 / classes
        if balanced and worse and who.output == "label":
            yield Finding(
                code="inverted-scores",
                severity="critical",
                model=who.model,
                message=f"{_name(who)} does worse than guessing: its balanced accuracy is "
                f"{numbers.estimate(balanced[0])}, and chance is {1 / classes:.2g}.",
                advice="Check that its labels name the classes as the target does.",
            )
            continue
        verdict = "cannot be told from"
        if auc and auc[1] <= 0.5:
            evidence = f"its ROC AUC is {numbers.estimate(auc[0])}, and chance is 0.5"
        elif balanced and balanced[1] <= 1 / classes:
            verdict = "does worse than" if worse else verdict
            evidence = (
                f"its balanced accuracy is {numbers.estimate(balanced[0])}, and always giving one "
                f"answer scores {1 / classes:.2g}"
            )
        else:
            continue
        ranks = auc is not None and auc[1] > 0.5
        at, cure = "At its threshold", "choose another cutoff"
        if not figures.binary:
            at, cure = "By its top-scoring class", "calibrate them or rebalance the classes"
        yield Finding(
            code="no-better-than-baseline",
            severity="warning" if ranks else "critical",
            model=who.model,
            message=f"{f'{at}, ' if ranks else ''}{_name(who)} {verdict} guessing: {evidence}.",
            advice=f"Its scores do rank the rows, so {cure}."
            if ranks
            else "Do not ship it on this evidence. Try better features, or test on more rows.",
        )


def _overfit(figures: _Figures) -> Iterator[Finding]:
    for who in figures.models:
        auc = figures.get(who, figures.auc)
        if auc and who.train_roc_auc is not None and who.train_roc_auc - auc[2] > OVERFIT_GAP:
            severe = who.train_roc_auc - auc[2] > 2 * OVERFIT_GAP
            yield Finding(
                code="overfit",
                severity="warning" if severe else "info",
                model=who.model,
                message=f"{_name(who)} has ROC AUC {numbers.number(who.train_roc_auc, 2)} on its "
                f"training rows and {numbers.estimate(auc[0])} on test rows.",
                advice="The figures here come from test rows and stand. A more constrained model "
                "may do better: try `search`.",
            )


def _miscalibrated(figures: _Figures) -> Iterator[Finding]:
    for who in (figures.unresampled(first) or first for first in figures.models):
        faults = {}
        intercept, slope = (figures.get(who, f"calibration_{x}") for x in ("intercept", "slope"))
        if intercept and max(intercept[1], -intercept[2]) > FAIR_INTERCEPT:
            side = "low" if intercept[1] > 0 else "high"
            faults[side] = f"the intercept is {numbers.estimate(intercept[0])}, and 0 is ideal"
        auc = figures.get(who, "roc_auc")
        # Without skill the slope is about 0, which another finding has already said.
        if (
            slope
            and auc
            and auc[1] > 0.5
            and (slope[2] < FAIR_SLOPE[0] or slope[1] > FAIR_SLOPE[1])
        ):
            side = "extreme" if slope[2] < 1 else "timid"
            faults[side] = f"the slope is {numbers.estimate(slope[0])}, and 1 is ideal"
        if faults:
            yield Finding(
                code="miscalibrated",
                severity="warning",
                model=who.model,
                message=f"The probabilities of {_name(who)} are too {' and too '.join(faults)}: "
                f"{'; '.join(faults.values())}.",
                advice="Do not read them as risks until they are recalibrated"
                + (" (`calibrate`)." if who.kind == "trained" else " on other rows.")
                + " Ranking metrics are not affected.",
            )


def _resampling_hurts(figures: _Figures) -> Iterator[Finding]:
    for first in figures.models:
        plain = figures.unresampled(first)
        before = figures.get(plain, "calibration_intercept") if plain else None
        if not before:
            continue
        limit = max(FAIR_INTERCEPT, abs(before[0].value or 0))
        shifted = [
            f"{numbers.estimate(after[0])} with {who.resampling}"
            for who in figures.design.candidates
            if who.model == first.model and (after := figures.get(who, "calibration_intercept"))
            if max(after[1], -after[2]) > limit
        ]
        if shifted:
            yield Finding(
                code="resampling-hurts-calibration",
                severity="warning",
                model=first.model,
                message=f"Resampling distorts the probabilities of {first.model}: the calibration "
                f"intercept goes from {numbers.estimate(before[0])} to {', '.join(shifted)}. "
                "0 is ideal.",
                advice="Train without resampling and move the threshold, or add `calibrate`.",
            )


def _weak_slice(figures: _Figures) -> Iterator[Finding]:
    assessment = figures.assessment
    tests, alpha = sum(assessment.slice_tests), 1 - figures.design.confidence
    for who in figures.models:
        weak = [s for s in assessment.shortfalls if s.candidate == who and s.p * tests < alpha]
        worst = {(s.slice, s.level): s for s in sorted(weak, key=lambda s: -s.p)}
        named = [
            f"{s.slice} = {s.level} ({s.metric.name_in_text} {numbers.number(s.value, 2)} on "
            f"{numbers.counted(s.rows, _COUNTED_OVER.get(s.metric.id, 'row'))}, "
            f"against {numbers.number(s.others, 2)} elsewhere)"
            for s in sorted(worst.values(), key=lambda s: s.p)
        ]
        if len(named) > WEAK_LEVELS_NAMED:
            named[WEAK_LEVELS_NAMED - 1 :] = [f"and {len(named) - WEAK_LEVELS_NAMED + 1:,} more"]
        if named:
            yield Finding(
                code="weak-slice",
                severity="warning",
                model=who.model,
                message=f"{_name(who)} does worse for {'; '.join(named)}. This allows for the "
                f"{tests:,} comparisons made.",
                advice="Decide whether the model may be used for these rows. Look at their data, "
                "their prevalence and whether they need a cutoff of their own.",
            )


_CHECKS: tuple[Callable[[_Figures], Iterator[Finding]], ...] = (
    _no_skill,
    _few_positives,
    _weak_slice,
    _miscalibrated,
    _resampling_hurts,
    _overfit,
    _class_imbalance,
)


def statistical_findings(assessment: Assessment) -> list[Finding]:
    figures = _Figures(assessment)
    return [finding for check in _CHECKS for finding in check(figures)]
