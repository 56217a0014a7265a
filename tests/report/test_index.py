import re

from evalpipe.report.formats.index import index_entry, render_index, sparkline
from tests.report.cases import document


def test_an_entry_follows_the_gated_metric_through_the_runs():
    entry = index_entry(document("with_history"))
    assert (entry.metric, entry.positive, entry.verdict) == ("Recall", "churned", "fail")
    assert len(entry.trend) == 3
    sparks = sparkline(entry.trend)
    assert max(sparks, key=lambda spark: spark.y) is sparks[-1]  # the worst run is drawn lowest
    assert all(spark.top < spark.y < spark.bottom for spark in sparks)


def test_failures_come_first_and_names_stay_text():
    odd = index_entry(document("crowded")).model_copy(update={"name": "a #1?", "verdict": "pass"})
    html = render_index([odd, index_entry(document("with_history"))])
    assert re.findall(r'<a href="(.*?)"', html) == ["./example.html", "./a%20%231%3F.html"]
    assert "<b id=x>" not in html
    assert "<script" not in html


def test_a_gate_on_one_level_does_not_choose_the_figure_beside_the_verdict():
    assert index_entry(document("three_models")).metric == "ROC AUC"
