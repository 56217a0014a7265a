"""The cells of the study of intervals."""

from dataclasses import dataclass
from itertools import product


@dataclass(frozen=True)
class Cell:
    design: str  # plain, weighted, grouped, kfold, classes, difference, rule, or another task
    rows: int
    prevalence: float  # in the population; also the cutoff. With many classes, the rarest one's
    auc: float  # under kfold, of the best possible model
    size: int = 0  # rows in a group, features under kfold, or classes
    shape: str = "binormal"
    goal: str = ""  # what a rule maximises
    effort: float = 0.5  # the share of the simulations that it gets

    @property
    def sampled_prevalence(self) -> float:
        """Weighted cells keep one negative in five, and weight it up."""
        kept = 0.2 if self.design == "weighted" else 1
        return self.prevalence / (self.prevalence + kept * (1 - self.prevalence))

    @property
    def large(self) -> bool:
        return self.rows * min(self.sampled_prevalence, 1 - self.sampled_prevalence) >= 50


CELLS = [
    *(
        Cell("plain", *c)
        for c in product((100, 500, 5000), (0.02, 0.1, 0.5), (0.6, 0.75, 0.9, 0.97))
    ),
    Cell("plain", 3000, 0.02, 0.999, shape="hard few"),
    *(
        Cell("plain", *size, shape=shape)
        for size in ((600, 0.1, 0.8), (2000, 0.3, 0.93))
        for shape in ("hard few", "lopsided", "heavy tails", "5 grades", "20 grades")
    ),
    *(Cell("weighted", 500, *c) for c in product((0.05, 0.2), (0.75, 0.9))),
    *(Cell("grouped", 1000, 0.3, *c) for c in product((0.75, 0.9), (5, 25))),
    *(Cell("kfold", 250, 0.3, *c) for c in product((0.75, 0.9), (5, 30))),
    Cell("kfold", 1000, 0.05, 0.75, 5),
    Cell("kfold", 2000, 0.03, 0.9, 3),
    Cell("classes", 300, 1 / 3, 0.85, 3),
    Cell("classes", 1000, 0.1, 0.9, 10, effort=0.4),
    Cell("classes", 1000, 0.005, 0.95, 20, "long-tailed", effort=0.3),
    Cell("classes", 500, 0.02, 0.97, 50, effort=0.2),
    Cell("difference", 300, 0.3, 0.75),
    Cell("difference", 1000, 0.06, 0.9),
    Cell("difference", 2000, 0.2, 0.85, shape="5 grades"),
    Cell("rule", 20_000, 0.1, 0.85, goal="f1"),
    Cell("rule", 1000, 0.2, 0.8, goal="balanced_accuracy"),
    Cell("rule", 600, 0.3, 0.9, shape="lopsided", goal="mcc"),
    Cell("grades", 300, 0.2, 0.9, 4),
    Cell("grades", 1000, 0.1, 0.95, 7),
    Cell("answers", 400, 0.25, 0.8, 4),
    Cell("answers", 2000, 0.25, 0.8, 4, goal="answer_rate"),
    Cell("tags", 500, 0.1, 0.9, 4),
    Cell("tags", 1000, 0.02, 0.85, 12, effort=0.3),
    Cell("tags", 1500, 0.1, 0.9, 5, goal="f1", effort=0.3),
]
