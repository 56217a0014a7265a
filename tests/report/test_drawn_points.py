"""What is drawn or printed, against direct counts."""

import re

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

from evalpipe.report.charts.axes import Scale
from evalpipe.report.outline import SECTIONS
from evalpipe.report.view import View
from evalpipe.report.wording.sentences import printed, printed_at
from tests.report.cases import evaluated


def case(name):
    random = np.random.default_rng(3)
    rows = 100_000 if name == "rare" else 3000
    logit = random.normal(-8.2, 2, rows) if name == "rare" else random.normal(-1, 1.5, rows)
    score = {
        "rare": expit(logit),
        "ties": np.round(expit(logit) * 3) / 3,
        "reversed": 600 - 50 * np.round(logit),
        "units": 1e6 * np.exp(logit / 3),
    }[name]
    y, flipped = random.random(rows) < expit(logit), name == "reversed"
    document = evaluated(
        pl.DataFrame({"y": y, "s": score}),
        dataset={"target": "y"},
        models={"m": {"scores": "s", "higher": "negative" if flipped else "positive"}},
        thresholds={"best": {"maximize": "f1"}},
    )
    return View(document), y, (lambda cutoff: score < cutoff if flipped else score >= cutoff), score


@pytest.fixture(scope="module", params=["rare", "ties", "reversed", "units"])
def drawn(request):
    return case(request.param)


def plot(view, section, name):
    return next(each.plot for each in SECTIONS[section](view).figures() if each.name == name)


def test_a_printed_cutoff_gives_the_printed_counts(drawn):
    view, y, flags, _ = drawn
    (curve,) = view.document.curves
    claims = [(printed_at(curve, at), curve.tp[at], curve.fp[at]) for at in range(len(curve.tp))]
    claims.append((printed(view.threshold), view.value("tp"), view.value("fp")))
    for text, tp, fp in claims:
        flagged = flags(float(text.replace("−", "-")))
        assert ((flagged & y).sum(), (flagged & ~y).sum()) == pytest.approx((tp, fp)), text
    assert len(re.sub(r"\D", "", claims[-1][0]).lstrip("0")) <= 7


def test_the_line_of_recall_is_true_between_its_points(drawn):
    view, y, flags, score = drawn
    xs, ys = np.array(plot(view, "thresholds", "metrics_by_cutoff").lines[0].path[::-1]).T
    for cutoff in np.linspace(score.min(), score.max(), 42)[1:-1] + 1e-7:
        assert np.interp(cutoff, xs, ys) == pytest.approx(flags(cutoff)[y].mean(), abs=0.025)


def test_the_gains_line_is_true_in_the_first_hundredth(drawn):
    view, y, flags, score = drawn
    xs, ys = np.array(plot(view, "benefit", "gains").lines[0].path).T
    for cutoff in np.quantile(score, [0.001, 0.01, 0.5, 0.99, 0.998], method="nearest"):
        flagged = flags(cutoff)
        assert np.interp(flagged.mean(), xs, ys) == pytest.approx(flagged[y].mean(), abs=0.025)


def test_rare_events_get_room():
    view, y, _, score = case("rare")
    reliability = plot(view, "calibration", "reliability")
    assert reliability.x.rooted
    assert max(point.x for point in reliability.points) > 0.1
    top = y[np.argsort(-score)[:1000]].sum() / y.sum()
    assert f"ranks first hold {top:.0%} of" in SECTIONS["benefit"](view).conclusion


@pytest.mark.parametrize(("low", "high"), [(0.0055, 0.0095), (0.55, 0.95)])
def test_the_cutoffs_of_rare_events_can_be_read_where_the_scores_are_close(low, high):
    rows = pl.DataFrame({"y": [0] * 990 + [1] * 10, "s": np.linspace(low, high, 1000)})
    keys = {"dataset": {"target": "y"}, "models": {"m": {"scores": "s"}}}
    view = View(evaluated(rows, **keys, thresholds=[high]))
    axis = plot(view, "thresholds", "metrics_by_cutoff").x
    assert view.is_rare
    assert sum(bool(tick.label) for tick in Scale(axis, 0, 296).ticks(5)) >= 3


def test_the_decision_curve_says_whether_flagging_all_is_beaten():
    rows = pl.DataFrame({"y": [1] * 300 + [0] * 700, "s": [0.8] * 290 + [0.05] * 610 + [0.3] * 100})
    view = View(
        evaluated(rows, dataset={"target": "y"}, models={"m": {"scores": "s"}}, thresholds=[0.1])
    )
    gain = (600 / 9 - 10) / 1000
    caption = [*SECTIONS["benefit"](view).figures()][-1].caption
    assert f"beats flagging every row, a gap of +{gain:.3f}" in caption
