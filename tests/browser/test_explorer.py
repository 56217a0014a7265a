import pytest

from evalpipe import numbers
from tests.report.cases import document, page


def shown(tab):
    pairs = "(all) => Object.fromEntries(all.map((one) => [one.dataset.show, one.textContent]))"
    return tab.eval_on_selector_all("[data-show]", pairs)


def centre(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_it_starts_at_the_headline_threshold_with_the_ring_on_its_marker(visit):
    tab = visit(page("main"))
    assert shown(tab)["sentence"] == (
        "At 0.5, 4 of 63 malignant cases are missed and 1 benign case is flagged."
    )
    for chart in ("#chart-roc", "#chart-precision_recall"):
        marker = tab.locator(f"{chart} [data-tip^='forest, default']")
        assert centre(tab.locator(f"{chart} circle.explored")) == pytest.approx(
            centre(marker), abs=1
        )


@pytest.mark.parametrize("case", ["main", "weighted", "scorecard"])
def test_the_sliders_figures_are_the_results(visit, case):
    tab = visit(page(case))
    curve = document(case).curves[-1]
    if len(document(case).curves) > 1:
        tab.select_option("#explorer-model", index=len(document(case).curves) - 1)
    rising = sorted(range(len(curve.cutoff)), key=curve.cutoff.__getitem__)
    for key, place in (("End", -1), ("ArrowLeft", -2), ("Home", 0), ("ArrowRight", 1)):
        tab.press("#explorer-cutoff", key)
        at, figures = rising[place], shown(tab)
        cutoff = float(figures["cutoff"].replace("−", "-"))
        assert cutoff == pytest.approx(curve.cutoff[at], rel=1e-3, abs=1e-4)
        for count in ("tp", "fp", "fn", "tn"):
            assert float(figures[count]) == pytest.approx(getattr(curve, count)[at], rel=0.05)
        for metric in ("recall", "precision", "specificity", "npv", "f1", "accuracy"):
            band = curve.metrics[metric]
            assert figures[metric] == numbers.with_interval(
                band.value[at], band.low[at], band.high[at]
            )


def test_what_if_follows_bayes_rule(visit):
    tab = visit(page("main"))
    for name, value in (("prevalence", "2"), ("cost-fp", "3"), ("cost-fn", "50")):
        tab.fill(f"#explorer-{name}", value)
    tp, fn, fp, tn = 0.02 * 59 / 63, 0.02 * 4 / 63, 0.98 / 108, 0.98 * 107 / 108
    figures = shown(tab)
    assert figures["whatIfCost"] == f"{3 * fp + 50 * fn:.3g}"
    assert figures["whatIfPpv"] == f"{tp / (tp + fp):.3f}"
    assert figures["whatIfNpv"] == f"{tn / (tn + fn):.3f}"

    tab.fill("#explorer-prevalence", "150")
    assert shown(tab)["whatIfPpv"] == "–"
    assert "from 0 to 100" in shown(tab)["whatIfProblem"]


def test_numbers_are_read_as_people_write_them(visit):
    tab = visit(page("main"))

    def given(field, text):
        tab.fill(f"#explorer-{field}", text)
        return shown(tab)

    for field, plain, *others in (
        ("prevalence", "0.5", "0,5", "0.5%", "0,5 %"),
        ("cost-fn", "12000", "12,000", "$12,000.00", "12 000"),
    ):
        expected = given(field, plain)
        assert expected["whatIfProblem"] == ""
        assert [given(field, each) for each in others] == [expected] * len(others)
    assert given("typed", "40%")["cutoff"] == "0.4"
    tab.fill("#explorer-typed", "")
    tab.locator("#explorer-typed").press_sequentially("250,000")
    assert (shown(tab)["tp"], shown(tab)["fp"]) == ("0", "0")
    assert "flags the same rows" in shown(tab)["remark"]


def test_a_typed_cutoff_by_keyboard_alone_on_a_phone(visit):
    tab = visit(page("main"), width=375)
    tab.focus("#explorer-model")
    for key in ("Tab", "Control+a", *"0,4"):
        tab.keyboard.press(key)
    assert shown(tab)["fn"] == str(round(document_value("fn", "sensitive")))
    for key in ("Tab", "Tab", "Enter"):
        tab.keyboard.press(key)
    assert (tab.input_value("#explorer-typed"), shown(tab)["fn"]) == ("0.5", "4")
    assert tab.evaluate("document.documentElement.scrollWidth") <= 375


def document_value(metric, threshold):
    found = (each for each in document("main").estimates if each.metric == metric)
    return next(each.value for each in found if each.threshold == threshold)


def test_each_model_keeps_its_own_cutoff(visit):
    tab = visit(page("three_models"))
    start = shown(tab)
    for index in (1, 0, 2, 0):
        tab.select_option("#explorer-model", index=index)
    assert shown(tab) == start
    tab.press("#explorer-cutoff", "End")
    moved = shown(tab)
    for index in (1, 0):
        tab.select_option("#explorer-model", index=index)
    assert shown(tab) == moved != start


@pytest.mark.parametrize("way", ["history.back()", "location.reload()"])
def test_controls_and_figures_agree_on_coming_back(visit, way):
    tab = visit(page("three_models"))
    tab.select_option("#explorer-model", index=1)
    tab.fill("#explorer-cost-fn", "70")
    if "back" in way:
        tab.goto("about:blank")
    with tab.expect_event("load"):
        tab.evaluate(f"window.left = true; setTimeout(() => {way})")
    tab.wait_for_timeout(1000)
    figures = shown(tab)
    assert tab.input_value("#explorer-typed") == figures["cutoff"]
    tab.dispatch_event("#explorer-model", "input")
    assert shown(tab) == figures
