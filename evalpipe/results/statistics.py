"""The lists in which the results hold their records."""

from pydantic import ConfigDict

from evalpipe.results import figures, labellers, monitoring, reviews
from evalpipe.results.calibration import (
    Calibration,
    CalibrationTest,
    Recalibration,
    RecalibrationGain,
    SmoothCalibration,
)
from evalpipe.results.curves import ConfidenceCurve, Curve, DecisionCurve, Gains
from evalpipe.results.levels import Characteristic, Gap, Pooled, SliceSummary
from evalpipe.results.record import Record


class Records(Record):
    """The lists that the estimates and the checks fill. A check declares those that it adds to."""

    model_config = ConfigDict(extra="forbid")

    thresholds: list[figures.Threshold] = []
    # For two classes, `class` null is the positive class; precision, recall and f1 also come for
    # each class by name.
    estimates: list[figures.Estimate] = []
    comparisons: list[figures.Comparison] = []
    confusions: list[figures.Confusion] = []
    curves: list[Curve] = []
    calibration: list[Calibration] = []
    smooth_calibration: list[SmoothCalibration] = []
    recalibrations: list[Recalibration] = []
    recalibration_gains: list[RecalibrationGain] = []
    confidence_curves: list[ConfidenceCurve] = []
    decision_curves: list[DecisionCurve] = []
    gains: list[Gains] = []
    top_gains: list[Gains] = []  # within the first tenth, where positives are rare
    weak_levels: list[reviews.WeakLevel] = []
    worst_levels: list[reviews.WorstLevel] = []
    folds: list[figures.FoldValue] = []
    slices: list[SliceSummary] = []
    gaps: list[Gap] = []
    characteristics: list[Characteristic] = []
    pooled: list[Pooled] = []
    # With `dataset.time`: `slice` is day, week or month and `level` the period's first date.
    periods: list[figures.Estimate] = []
    # For each resampled candidate: its model without resampling, with the cutoff moved until it
    # has the resampled one's recall at the headline threshold. `resampling` names the one matched.
    moved_thresholds: list[figures.Estimate] = []
    calibration_tests: list[CalibrationTest] = []
    luck: list[figures.SelectionBias] = []
    unpredicted: list[figures.Unpredicted] = []
    labelling: list[figures.Labelling] = []
    effective_labels: list[figures.EffectiveLabels] = []
    swaps: list[reviews.Swap] = []
    head_to_head: list[figures.Comparison] = []  # between challengers, on the primary metric
    same_volume: list[reviews.SameVolume] = []
    samples: list[monitoring.SampleSummary] = []
    sample_estimates: list[figures.SampleEstimate] = []
    drift: list[monitoring.ColumnDrift] = []
    broken_features: list[monitoring.BrokenFeature] = []
    distributions: list[monitoring.Distribution] = []
    expected: list[monitoring.Expected] = []
    shifts: list[monitoring.LastingShift] = []  # those that have not ended
    ended_shifts: list[monitoring.LastingShift] = []
    immature_labels: list[monitoring.ImmatureLabels] = []
    segments: list[reviews.Segment] = []
    importance: list[reviews.Importance] = []
    disparities: list[reviews.Disparity] = []
    grades: list[reviews.Grade] = []
    label_doubts: list[reviews.LabelDoubt] = []
    examined: list[reviews.Examined] = []
    examples: list[reviews.Example] = []
    flips: list[reviews.Flip] = []
    agreement: list[labellers.Agreement] = []
    proxy_estimates: list[labellers.ProxyEstimate] = []


class Statistics(Records):
    """Every figure of a run."""

    model_config = ConfigDict(extra="ignore")  # a later release may have added fields

    majority: figures.MajorityBaseline
    fresh: monitoring.Fresh | None = None
    # Set when ranking metrics come from bins: the most that any overall ROC AUC can be off.
    roc_auc_error_bound: float | None = None
