"""The metric catalogue: each metric's formula, computation and guidance, declared once."""

from evalpipe.metrics.catalogue import Catalogue
from evalpipe.metrics.metric import Metric

__all__ = ["Catalogue", "Metric"]
