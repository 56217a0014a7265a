"""The laws, on a batch of generated cases and on each case that once broke one."""

import pytest

from tests.laws.case import CLASSES, FEATURES
from tests.laws.checking import LAWS, breaches, subject
from tests.laws.generator import build
from tests.laws.law import Trial

# Few and cheap seeds that between them meet the two tests of coverage below.
BATCH = [1, 18, 19, 105, 112, 123, 158, 160, 197, 209, 233, 252]
BATCH += [262, 307, 341, 452, 481, 490, 504, 585, 632, 656, 667]
# These laws make several runs each, so they are tried on a few lean cases instead.
COSTLY = ["threads", "small_batches", "same_picks", "picked_rows", "returning_baseline"]
LEAN = [
    "0:weights,time,returning_level,certain_scores,history,maximize_rule",
    "1:groups,sample,history",
    "3:history,rule_for_each_tag",
    "5:answers,confidence,history",
]
REGRESSIONS = [
    ("negated_scores", "710000:scores,sample,no_labels,for_each"),
    ("identical_runs", "710002:trained,tied_scores,column_split,guarantee_rule"),
    ("identical_runs", "710023:trained,scores,confidence_rule"),
    ("model_order", "710007:time,window,trained,tied_scores,feed_gates"),
    ("no_crash", "43:trained,answers,stray_answers"),
    ("row_order", "0:tied_scores,guarantee_rule"),
    ("row_order", "29:tied_scores,confidence_rule"),
    ("class_names", "19:time,window,tied_scores"),
    ("class_names", "56:tied_scores,label_doubts"),
    ("negated_scores", "8:challenger,sample"),
    ("negated_scores", "52:challenger,history"),
    ("negated_scores", "160:weights,sample,sample_by_condition,maximize_rule"),
    ("repeated_rows", "70:weights,scores,quantile_slice"),
    ("streaming", "880010:scores,unlabelled_rows,raters"),
    ("no_ones_data", "880034:time,trained,column_split,history,growing_rows"),
    (
        "model_order",
        "880028:trained,scores,higher_negative,cross_validation,fairness,second_protected_column",
    ),
    (
        "negated_scores",
        "881020:weights,groups,time,missing_features,challenger,unlabelled_rows,stated_prevalence,"
        "guarantee_rule,fixed_cutoff,own_metric,slices,measures",
    ),
    ("streaming", "881002:groups,time,repeated_ids,scores,unlabelled_rows,top_per_period"),
    ("streaming", "160:scores,proxy"),
    ("streaming", "740007:rare_class,groups,scores,sample_by_condition,unlabelled_rows,inclusion"),
    ("repeated_rows", "740020:weights,tied_scores,stated_prevalence"),
    ("class_names", "667:weights,zero_weights,groups,few_groups,time,window,tied_scores,for_each"),
]


def assert_holds(case, laws):
    found = breaches(case, laws)
    assert not found, "\n\n".join(
        f"python -m tests.laws {case.name} --law {law} --shrink\n{how}"
        for law, how in found.items()
    )


@pytest.mark.parametrize("seed", BATCH)
def test_the_laws_hold(seed):
    assert_holds(build(seed), [law for law in LAWS if law not in COSTLY])


@pytest.mark.parametrize("name", LEAN)
def test_the_costly_laws_hold(name):
    assert_holds(build(name), COSTLY)


@pytest.mark.parametrize(("law", "name"), REGRESSIONS)
def test_a_mended_fault_stays_mended(law, name):
    case = build(name)
    assert subject(case, law), "the law no longer applies"
    assert_holds(case, [law])


@pytest.mark.parametrize("law", ["row_order", "streaming", "export_counts"])
def test_a_law_sees_one_wrong_count(law):
    trial = Trial(build("2:scores"))
    trial.published.documents[None]["confusions"][0]["counts"][0][0] += 1
    with pytest.raises(AssertionError, match="amber"):
        trial.check(law)


def test_the_batch_has_every_feature():
    assert {each for seed in BATCH for each in build(seed).features} == FEATURES.keys()


@pytest.mark.parametrize("law", LAWS)
def test_the_batch_tries_a_law_with_every_task_and_design(law):
    names = LEAN if law in COSTLY else BATCH
    cases = [case for name in names if (case := subject(build(name), law))]
    tasks = ["binary"] if law == "negated_scores" else CLASSES
    wanted = {*tasks, "weights", "groups", "time", "sample"}
    assert wanted <= {each for case in cases for each in (case.task, *case.features)}


def test_a_case_is_rebuilt_from_its_name():
    for case in map(build, BATCH):
        again = build(case.name)
        assert (again.config, again.options) == (case.config, case.options)
        assert again.rows.equals(case.rows)
