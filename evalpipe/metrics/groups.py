"""Metrics that are shown together, whatever the task. A task's own lists are its `MetricRoles`."""

from evalpipe.metrics.formula import COUNTS

# Around the confusion matrix, and in the sentences below it.
MATRIX_MARGINS = ("recall", "fnr", "specificity", "fpr", "precision", "npv", "accuracy")

# Along the cutoffs.
TRADED_BY_CUTOFF = ("recall", "precision", "specificity", "f1")
COMPARED_BY_CUTOFF = ("recall", "precision", "f1")
ERRORS = ("fn", "fp")
FLAGGED = ("tp", "fp")
BY_ACTUAL_CLASS = (("tp", "fn"), ("fp", "tn"))
AT_EACH_THRESHOLD = (*ERRORS, *TRADED_BY_CUTOFF, "expected_cost")
AT_MATCHED_RECALL = ("recall", "precision", "specificity")
EXPLORED = ("recall", "precision", "specificity", "npv", "f1", "accuracy")
CURVE_AXES = ("fpr", "recall", "precision")
GUARANTEED = ("recall", "specificity", "precision", "npv", "fnr", "fpr", "accuracy_answered")
ANSWERING = ("answer_rate", "accuracy_answered")
OF_REPEATS = ("consistency",)
GAINS = ("recall", "precision")

RECALIBRATION = ("log_loss", "brier", "net_benefit")  # what a map gains; the first leads
CALIBRATION = ("brier", "log_loss", "ece", "oe_ratio", "calibration_intercept", "calibration_slope")
OF_A_NEW_PLACE = ("oe_ratio", "calibration_slope")  # pooled over sites, beside the ranking
PER_CLASS = ("precision", "recall", "f1", "specificity", "roc_auc", "average_precision")

# These repeat another metric or do not measure merit, so the page leaves out their differences.
NOT_COMPARED = (*COUNTS, "prevalence", "selection_rate", "error_rate", "fpr", "fnr", "gini")

# Proportions whose standard error shows a weighted run's effective sample size.
OF_EVERY_ROW = ("prevalence", "accuracy")

# Together these give the shares of a confusion matrix of two classes.
FIX_THE_MATRIX = ("prevalence", "recall", "specificity")

# These need no labels. The first three are of the rows or of a column, and not of a decision.
OF_A_COLUMN = ("psi", "missing_rate")
WATCHING = (*OF_A_COLUMN, "volume")
PREDICTIVE_VALUES = ("precision", "npv")
OF_FRESH_ROWS = ("selection_rate",)
# A model that does not change keeps these, whatever the prevalence.
OF_ONE_CLASS_EACH = ("recall", "specificity")
MOVED_BY_PREVALENCE = ("precision", "f1", "accuracy", "f1_macro", "average_precision")
SIGNS_OF_LATE_LABELS = ("prevalence", "selection_rate", "recall")

RARE = 0.03  # under this prevalence, curves and their axes give the riskiest rows more room
MANY_CLASSES = 10  # above this, the weakest classes say more than the confusion matrix
NEGLIGIBLE = 0.01  # the share of rows that may be dropped from a metric with no known worst case
