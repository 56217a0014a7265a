"""The false-alarm budget: how often each test may fire in one run in which nothing is wrong.

A rate is for a whole family: all the models, levels, columns or periods that the test covers. Most
are under the rate that docs/findings.md promises, because far tails are approximate.
docs/coverage.md has the measured rates. `weak-slice` and `miscalibrated` use one minus the run's
confidence level instead.
"""

# Within one run.
TARGET_LEAK = 0.01
SELECTIVE_LABELS = 0.01
POOL_TOTAL = 0.002
EXCUSED_TOGETHER = 0.002
EMPTIED_LEVEL = 0.01  # for each level by itself
DISPARITY = 0.035
DISPARITY_IN_A_CROSSING = 0.01
WORST_LEVEL = 0.04
WEAK_SEGMENT = 0.04
DOUBTFUL_LABELS = 0.01
UNDERSTATED_GRADE = 0.03
GRADES_OUT_OF_ORDER = 0.015

# Against a reference sample.
DRIFT_FROM_REFERENCE = 0.025
EXPECTED_DROP = 0.025
BROKEN_FEATURE = 0.01

# Against the previous run. These are looked at every night, so they are stricter.
METRIC_CHANGED = 0.005
DRIFT_FROM_PREVIOUS_RUN = 0.005
CHANGE_WITHIN_LEVELS = 0.002

# For one split of one metric's series, of which every night tries many. A fall that is large and
# has lasted three points is the costliest to miss, so it gets most of the budget.
GRAVE_FALL = 8e-5
ANY_FALL = 7e-6
