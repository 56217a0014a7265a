"""Figures of the latest rows that need no labels."""

from evalpipe.metrics.confusion import NO_ROWS
from evalpipe.metrics.metric import NON_NEGATIVE, Metric

METRICS = (
    Metric(
        id="psi",
        definition="Over all bins, the sum of the change in share times the logarithm of its "
        "ratio.",
        plainly="how far the values have shifted from the reference, where 0 is not at all.",
        name="Population stability index",
        short_name="PSI",
        kind="confusion",
        of_labels_alone=True,
        better="lower",
        range=NON_NEGATIVE,
        only_for="fresh rows",
        notation=r"\sum_b (a_b - r_b) \ln \frac{a_b}{r_b}",
        undefined=NO_ROWS,
        use="To see how far the scores, or a feature, have moved from a reference sample.",
        misleads="Few rows raise it by chance, and a large move may do the model no harm.",
        example="Under 0.1 is usually read as stable, and over 0.25 as a large shift.",
    ),
    Metric(
        id="missing_rate",
        definition="The share of rows with no value.",
        name="Missing rate",
        kind="confusion",
        of_labels_alone=True,
        better="lower",
        interval="wilson",
        only_for="fresh rows",
        notation=r"\frac{\text{rows with no value}}{n}",
        undefined=NO_ROWS,
        use="To catch a feed that has stopped filling a column.",
        misleads="A feed that fills the gaps with 0 has a missing rate of 0.",
        example="30 blanks in 1,000 rows give 0.03.",
    ),
    Metric(
        id="volume",
        definition="The number of rows.",
        name="Volume",
        kind="count",
        of_labels_alone=True,
        better=None,
        range=NON_NEGATIVE,
        interval="none",
        only_for="fresh rows",
        notation="n",
        use="To catch a batch that is cut short, or loaded twice.",
        misleads="It follows the calendar as well as faults.",
        example="A bound that suits a Monday may fail every Sunday.",
    ),
)
