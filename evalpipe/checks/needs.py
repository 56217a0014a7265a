"""The needs that several checks of the predictions share."""

from evalpipe.checks.check import Need
from evalpipe.measure.evaluate import Evaluation

SCORES = Need[Evaluation]("scores", lambda e: e.design.rankings, "No model gives scores.")
PROBABILITIES = Need[Evaluation](
    "probabilities",
    lambda e: any(ranking.probability for ranking in e.design.rankings),
    "No model gives probabilities.",
)
CUTOFFS = Need[Evaluation](
    "cutoffs", lambda e: e.task.cutoff_class("score") is not None, "It needs two classes."
)
RIVALS = Need[Evaluation]("candidates", lambda e: e.reduced.pairs, "There is only one candidate.")
TRAINED = Need[Evaluation]("training", lambda e: e.predictions.split, "No model was trained here.")
ONE_CLASS_A_ROW = Need[Evaluation](
    "classes", lambda e: not e.overall.bootstrap.overlaps, "A row has several tags."
)
SEVERAL_CLASSES = Need[Evaluation](
    "two-classes",
    lambda e: (e.overall.bootstrap.weight > 0).sum() > 1,
    "The rows are all of one class.",
)
