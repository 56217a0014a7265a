"""Whether a model was trained on prose as if it were categories, or without it."""

from evalpipe.checks.analysis import TRAINED, Analysed, Analysis
from evalpipe.measure.evaluate import Evaluation
from evalpipe.results.judgement import Finding


def _run(evaluation: Evaluation) -> Analysed:
    findings = [
        Finding(
            code="undeclared-text",
            severity="warning",
            model=who.model,
            message=f"{who.model} learnt nothing from the words in {names}: prose was left out, "
            "or each wording taken for a category.",
            advice=f"Set `preprocess: {{text: [{names}]}}`, or add it to `dataset.exclude`.",
        )
        for who in evaluation.lookup.leaders
        if (names := ", ".join(map(repr, who.undeclared_text)))
    ]
    return Analysed(findings=findings)


ANALYSIS = Analysis("undeclared text", _run, [TRAINED], ["undeclared-text"])
