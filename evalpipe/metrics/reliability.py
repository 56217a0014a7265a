"""Predicted risks beside what happened, in fixed bins."""

import numpy as np

from evalpipe.metrics.arrays import Floats, Integers
from evalpipe.metrics.confusion import NO_ROWS
from evalpipe.metrics.metric import Metric

# In thousandths. They nest in the ten bins of `ece`, and are finer towards 0 and 1.
_EDGES = np.r_[0, 2, 5, 10, 20, 50:951:50, 980, 990, 995, 998]
_BIN_OF = (np.searchsorted(_EDGES, np.arange(1001), side="right") - 1).astype(np.uint8)
RISK_EDGES = np.r_[_EDGES, 1000] / 1000
RISK_BINS = len(_EDGES)
TOLERANCE = 0.02  # a curve this near the diagonal is not called off


def risk_bins(risk: Floats) -> Integers:
    """The bin of each probability, as an index into `RISK_EDGES`."""
    return _BIN_OF[(risk * 1000).astype(np.uint16)]


def in_tenths(by_bin: Floats) -> Floats:
    """Sums by [..., risk bin] as sums by [..., tenth]."""
    return np.add.reduceat(by_bin, np.flatnonzero(_EDGES % 100 == 0), axis=-1)


METRICS = (
    Metric(
        id="ece",
        definition="The mean gap between observed and predicted rate, in ten bands of probability.",
        name="Expected calibration error",
        short_name="ECE",
        kind="probability",
        better="lower",
        interval="gaps",
        of_gaps=lambda gaps: np.abs(gaps).sum(axis=-1),
        notation=r"\sum_{b=1}^{10} \frac{n_b}{n} \left| \bar{y}_b - \bar{p}_b \right|",
        undefined=NO_ROWS,
        use="To see how far a probability is, on average, from the share that it promises. With "
        "three or more classes, that is the top class's.",
        misleads="Noise alone keeps it above 0, so read its interval. It is small for any model "
        "when one class is rare.",
        example="Perfect probabilities on 500 rows still give about 0.04.",
    ),
)
