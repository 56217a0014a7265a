import re
from html import unescape
from html.parser import HTMLParser

import polars as pl
import pytest

from evalpipe.report.formats.html import render
from tests.report.cases import CASES, HOSTILE, configured, document, evaluated, page, scored


class Tags(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.found = []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.found.append((tag, dict(attrs)))

    def values(self, attribute):
        return [attrs[attribute] for _, attrs in self.found if attribute in attrs]


def text_of(html):
    html = re.sub(r"<(script|style|svg)\b.*?</\1>", "", html, flags=re.S)
    return " ".join(unescape(re.sub(r"<[^>]+>", " ", html)).split())


def markup_of(case, section):
    return re.search(f'<section id="{section}">.*?</section>', page(case), re.S)[0]


def section(case, name):
    return text_of(markup_of(case, name))


def sections(html):
    return re.findall(r'<section id="(\w+)">', html)


@pytest.mark.parametrize("case", CASES)
def test_every_link_stays_on_the_page_and_leads_somewhere(case):
    tags = Tags(page(case))
    ids = tags.values("id")
    assert len(ids) == len(set(ids))
    targets = {*tags.values("href"), *(url[4:-1] for url in tags.values("clip-path"))} - {"data:,"}
    assert targets <= {f"#{id}" for id in ids}
    assert not tags.values("src")


@pytest.mark.parametrize("case", CASES)
def test_no_placeholder_or_python_value_shows(case):
    shown = text_of(re.sub(r"<pre>.*?</pre>", "", page(case), flags=re.S))
    assert not re.search(r"\b(None(?!:| of)|nan|inf)\b|\\[a-z]+|</span>|&\w+;", shown)
    assert page(case).count('class="picture"') == page(case).count("<svg viewBox")


def test_the_first_screen_of_the_main_example():
    summary = section("main", "summary")
    assert "forest (RandomForestClassifier) at cutoff 0.5, on 171 held-out rows" in summary
    assert "Pass for forest. The gate passed: recall ≥ 80%." in summary
    assert "Positive class: malignant" in summary
    assert "4 of 63 malignant cases were missed, and 1 of 108 benign cases was wrongly" in summary
    assert "Recall 0.94 0.85–0.98" in summary


@pytest.mark.parametrize("case", ["main", "three_models", "multiclass", "nothing_flagged"])
def test_the_sections_under_the_summary_repeat_none_of_its_sentences(case):
    below = {"gates", "findings", "errors", "comparison"} & set(sections(page(case)))
    text = " ".join(section(case, name) for name in below).casefold()
    said = re.findall(r"[^.]{40,}?\.(?= |$)", section(case, "summary").casefold())
    assert said
    assert [each for each in said if each.strip() in text] == []
    assert text_of(page(case)).count("Positive class:") <= 2  # the summary, and the contents


def test_without_a_summary_the_errors_are_put_into_words():
    assert "4 of 63 malignant cases were missed" in render(configured("main", sections=["errors"]))


def test_the_confusion_matrix_marks_errors_and_margins():
    errors = section("main", "errors")
    assert "Actually malignant 59 TP found 4 FN Type II error: missed Recall 0.94" in errors
    assert "Actually benign 1 FP Type I error: false alarm 107 TN" in errors
    assert re.search(
        r"FNR 0.06 .* Specificity .* FPR .* Precision 0.98.* NPV .* Accuracy 0.97", errors
    )


def test_a_formula_is_filled_with_the_counts_beside_scikit_learns_value():
    row = re.search(r'<tr id="formula-recall">.*?</tr>', page("main"), re.S)[0]
    assert re.findall(r"<mn>(\d+)</mn>", row) == ["59", "59", "4"]
    assert "sensitivity" in row
    assert text_of(row).endswith("0.9365 0.9365")


def test_resampling_shows_counts_before_and_after():
    resampling = section("main", "resampling")
    # 212 − 63 malignant and 357 − 108 benign rows are left to train on.
    assert "malignant 149 249 149 249" in resampling
    assert "benign 249 249 149 249" in resampling


def test_every_metric_has_its_guidance():
    ids = Tags(page("main")).values("id")
    assert {f"guide-{e.metric}" for e in document("main").estimates} <= set(ids)
    assert "always answering “benign” is 63% accurate" in section("main", "guidance")


def test_advice_follows_the_class_balance():
    assert "Positives are rare" in section("three_models", "guidance")
    assert "Flattering on this data Accuracy" in section("three_models", "guidance")
    assert "Flattering" not in section("main", "guidance")


def test_a_section_with_nothing_to_say_is_absent():
    assert set(sections(page("labels_only"))) - {"findings"} == {
        *("summary", "data", "errors", "metrics", "formulas", "guidance", "methods", "provenance")
    }
    assert not {"errors", "calibration"} & set(sections(page("scorecard")))


def test_a_failed_gate_leads_and_names_its_level():
    assert sections(page("three_models"))[:2] == ["summary", "gates"]
    assert re.search(
        r"The run as a whole fails because of champion\..* Required: recall ≥ 40%\. Observed: .* "
        "for champion where region = East",
        section("three_models", "summary"),
    )


def summary_with(*gates):
    frame = scored(skills=(1.0, 2.5), classes=(0, 1))
    models = {"old": {"scores": "p0"}, "new": {"scores": "p1"}}
    results = evaluated(frame, models=models, gates=list(gates), report={"sections": ["summary"]})
    return text_of(render(results))


def test_a_pass_says_which_model_earned_it():
    gate = {"metric": "roc_auc", "model": "new", "min": 0.85}
    assert "Pass for new. The gate passed: ROC AUC ≥ 0.85." in summary_with(gate)


def test_a_failure_does_not_hide_an_unsettled_gate():
    failing, open_ = ({"metric": "roc_auc", "model": "old", "min": least} for least in (0.95, 0.76))
    assert "Of 2 gates, 1 failed and 1 is inconclusive." in summary_with(open_, failing)


def test_wide_intervals_are_not_read_as_good_calibration():
    assert "cannot tell whether the probabilities of forest" in section("main", "calibration")
    assert "close to the rates observed" in section("with_history", "calibration")


def test_net_benefit_at_different_cutoffs_is_not_offered_for_comparison():
    assert "do not compare" in section("cross_validated", "metrics")
    assert "do not compare" not in section("main", "metrics")


def test_metrics_that_labels_cannot_have_are_left_out():
    assert "ROC AUC" not in section("labels_only", "metrics") + section("labels_only", "formulas")


def test_the_explorer_says_why_it_can_differ_from_a_fitted_threshold():
    assert "can differ from those reported" in section("cross_validated", "curves")
    assert "can differ from those reported" not in section("main", "curves")


def test_comparisons_slices_and_the_card_are_reported():
    assert "compared with champion, boosted is better" in section("three_models", "comparison")
    assert re.search(
        r"region = East champion Recall .* Worse even than", section("three_models", "slices")
    )
    assert "Intended use Choosing whom to call." in section("three_models", "data")
    assert "Profit per customer" in section("three_models", "formulas")
    assert "Over 12 weeks" in section("three_models", "periods")


def test_history_says_what_moved():
    assert re.search(
        "recall.* fell for live, by more than chance", section("with_history", "history")
    )


def test_a_repeated_run_draws_no_level_lines():
    config = {"models": {"m": {"scores": "p0"}}, "report": {"sections": ["history"]}}
    frame = scored(200, classes=(0, 1))
    html = render(evaluated(frame, past=[evaluated(frame, **config)], **config))
    assert "there is no change in" in text_of(html)
    assert 'class="picture"' not in html


def test_an_undefined_metric_gives_its_reason():
    assert "Precision undefined no row was predicted" in section("nothing_flagged", "errors")


def test_a_class_that_is_never_predicted_is_named():
    assert "Never predicted: “Chinstrap”." in section("multiclass", "summary")


def test_a_scorecard_says_which_side_is_flagged():
    assert "scores below it are flagged" in markup_of("scorecard", "thresholds")


def test_users_text_stays_text():
    for case in ("crowded", "thirty_classes"):
        tags = Tags(page(case))
        assert "x" not in tags.values("id")
        assert HOSTILE in text_of(page(case))
    assert [tag for tag, _ in Tags(page("crowded")).found].count("script") == 2
    tips = map(unescape, re.findall(r"<title>(.*?)</title>", markup_of("crowded", "curves")))
    assert any(tip.startswith(HOSTILE) for tip in tips)


def test_sizes_and_the_page_without_scripts():
    still = render(configured("main", interactive=False))
    assert "<script" not in still
    assert "script-src" not in still
    assert sections(still) == sections(page("main"))
    assert len(still.encode()) <= 600_000
    assert len(page("main").encode()) <= 2_000_000


def test_sections_are_picked_and_ordered_and_the_positive_class_stays_plain():
    html = render(configured("main", sections=["metrics", "data"]))
    assert sections(html) == ["metrics", "data"]
    assert "Positive class: malignant" in text_of(html.partition("<section")[0])
    assert not [href for href in Tags(html).values("href") if href.startswith("#formula")]


def test_several_classes_are_named_in_words_that_list_cleanly():
    assert "judge by accuracy, macro F1 score and log loss" in section("multiclass", "guidance")


def test_with_one_class_no_curve_is_drawn_and_the_guidance_says_why():
    assert "curves" not in sections(page("one_class"))
    assert "Only one class occurs" in section("one_class", "guidance")


def test_a_constraint_that_cannot_be_met_is_on_the_first_screen():
    rule = {"maximize": "f1", "subject_to": {"recall": {"min": 0.99}, "precision": {"min": 0.99}}}
    results = evaluated(
        scored(200, skills=(0.5,), classes=(0, 1)),
        models={"m": {"scores": "p0"}},
        thresholds={"strict": rule},
        report={"sections": ["summary"]},
    )
    assert results.thresholds[0].note in text_of(render(results))


def test_where_errors_have_a_price_cost_leads_and_is_compared():
    # Both cost 100: one model misses 20 cases at 5 each, the other raises 100 false alarms.
    rows = pl.int_range(400, eager=True)
    frame = pl.DataFrame({"y": rows < 100, "strict": rows < 80, "keen": rows < 200})
    models = {name: {"predictions": name} for name in ("strict", "keen")}
    text = text_of(render(evaluated(frame, models=models, costs={"fp": 1, "fn": 5})))
    assert "with a miss at 5 and a false alarm at 1." in text
    assert re.search(r"Model Expected cost Difference from strict Comparison strict 0\.25", text)
    assert "on expected cost, these rows cannot tell whether keen is better or worse" in text
    assert "keen is better on" not in text


def test_the_decision_curve_is_read_out_at_a_cutoff_set_by_hand():
    # At odds of 4 to 21: (40 - 63 * 4/21) / 200 for the model, (74 - 126 * 4/21) / 200 for all.
    frame = pl.DataFrame({"y": [1] * 74 + [0] * 126, "p": [0.9] * 40 + [0.1] * 97 + [0.9] * 63})
    text = text_of(render(evaluated(frame, models={"m": {"scores": "p"}}, thresholds=[0.16])))
    assert re.search(
        r"worse than flagging every row, a gap of −0.11 .* beats flagging none, a gap of \+0.14",
        text,
    )
