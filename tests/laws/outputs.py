"""Laws about one run: it ends well, and its outputs agree with one another."""

import html
import re
from xml.etree import ElementTree

import polars as pl
import pytest

from evalpipe.store.seal import digest_of, page_hash
from tests.laws.law import law

EXIT_CODES = {None: 0, "pass": 0, "fail": 3, "inconclusive": 4}


@law()
def no_crash(trial, random):
    """The run writes its outputs, with the verdict's exit code and no Python value in its prose."""
    published = trial.published
    assert published.exit_code != 1, published.errors
    codes = {EXIT_CODES[document["verdict"]] for document in trial.documents.values()}
    assert published.exit_code == min(codes - {0}, default=0), published.errors
    assert ElementTree.fromstring(published.junit).tag == "testsuites"
    assert published.pages
    for page in published.pages.values():
        text = html.unescape(re.sub(r"(?s)<(script|style)\b.*?</\1>|<[^>]*>", " ", page))
        leaked = re.findall(r".{0,60}(?:\b(?:nan|NaN|inf)\b|[a-z] None\b|np\.\w+\().{0,40}", text)
        assert not leaked, leaked[:3]


@law()
def sealed(trial, random):
    """Each page has the hash that its results hold, and prints their digest and commentary."""
    if trial.published.exit_code == 2:
        return  # the page says that the run was refused, and the results are an earlier run's
    for level, page in trial.published.pages.items():
        document = trial.published.documents[level]
        assert digest_of(document) == document["digest"]
        assert page.count('<div class="commentary">') == len(document["commentary"])
        if document["run"]["id"] in page:  # or else the address shows a run of a later date
            assert document["digest"] in page.partition("</section>")[0]
            assert page_hash(page, document["digest"]) == document["run"]["page_hash"]


def _exported_thresholds(document, export):
    """Each threshold's record, with the names of its decision and outcome in the export."""
    for each in document["thresholds"]:
        who = each["model"] + ("" if each["resampling"] == "none" else f" + {each['resampling']}")
        suffix = f": {each['name']}" if f"{who} outcome: {each['name']}" in export else ""
        yield each, f"{who} decision{suffix}", f"{who} outcome{suffix}"


def _records_at(threshold, records):
    place = threshold["model"], threshold["resampling"], threshold["name"]
    return [x for x in records if (x["model"], x["resampling"], x["threshold"]) == place]


def _assert_counted(count, rows, is_counted, is_tied, where):
    """The export marks a tie, which the counts share out. With none, the two are equal."""
    least, most = (rows.filter(x)["weight"].sum() for x in (is_counted, is_counted | is_tied))
    assert least - 1e-6 <= count <= most + 1e-6, f"{where}: {count}, exported {least} to {most}"


@law(lambda case: not case.has("no_labels"))
def export_counts(trial, random):
    """Counting the exported rows gives the counts in the results and on the page."""
    exports = trial.published.exports
    for level, document in trial.documents.items():
        export = exports[level]
        weight = pl.col("weight") if "weight" in export else pl.lit(1)
        export = export.with_columns(weight=weight / (document["split"] or {}).get("repeats", 1))
        for threshold, decision, outcome in _exported_thresholds(document, export):
            rows = export.drop_nulls(outcome)
            for confusion in _records_at(threshold, document["confusions"]):
                _assert_matrix(confusion, document["dataset"]["classes"], rows, decision)
            for each in _records_at(threshold, document["estimates"]):
                if each["metric"] == "subset_accuracy" and each["slice"] is None:
                    count = each["value"] * rows["weight"].sum()
                    _assert_counted(count, rows, pl.col(outcome) == "correct", False, outcome)
        if document["dataset"]["task"] == "binary" and document["confusions"]:
            _assert_on_page(document, trial.published.pages[level])


def _assert_matrix(confusion, classes, rows, decision):
    for actual, counts in zip(classes, confusion["counts"], strict=True):
        own, answer = rows.filter(label=actual), pl.col(decision)
        for predicted, count in zip(classes, counts, strict=True):
            where = f"{decision}, {actual} taken for {predicted}"
            _assert_counted(count, own, answer == predicted, answer == "(tie)", where)


def _assert_on_page(document, page):
    shown = re.findall(r"<strong>([\d,.]+)</strong> <span>(TP|FN|FP|TN)</span>", page)
    if shown:
        shown = {name: float(count.replace(",", "")) for count, name in shown[:4]}
        at = document["dataset"]["classes"].index(document["dataset"]["positive"])
        cells = {"TP": (at, at), "FN": (at, 1 - at), "FP": (1 - at, at), "TN": (1 - at, 1 - at)}
        stored = [
            {name: each["counts"][row][column] for name, (row, column) in cells.items()}
            for each in document["confusions"]
        ]
        assert pytest.approx(shown, abs=0.51) in stored
    else:
        assert document["dataset"]["unanswered"], "the page has no confusion matrix"
