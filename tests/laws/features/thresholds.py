"""Every kind of threshold, and what else changes how answers are counted."""

from tests.laws.case import feature, pick


def _takes_cutoffs(case):
    return case.has("binary", "multilabel") and case.models_with("scores", "estimator", "file")


def _takes_one_cutoff(case):
    return case.has("binary") and _takes_cutoffs(case)


def _takes_confidence(case):
    has_probabilities = case.models_with("scores", "estimator", "file")
    return case.has("confidence") or (case.has("multiclass", "ordered") and has_probabilities)


def _add(case, name, rule):
    case.config.setdefault("thresholds", {})[name] = rule


@feature(0.45, lambda case: case.has("multilabel"))
def rule_for_each_tag(case, random):
    _add(case, "best", pick(random, {"maximize": "f1"}, {"costs": {"fp": 1, "fn": 3}}))


@feature(0.25, _takes_one_cutoff)
def maximize_rule(case, random):
    rule = pick(
        random,
        {"maximize": "f1"},
        {"maximize": "precision", "subject_to": {"recall": {"min": 0.7}}},
    )
    _add(case, "best", rule)


@feature(0.1, _takes_one_cutoff)
def guarantee_rule(case, random):
    bound = {"recall": {"min": 0.7}}
    _add(case, "assured", {"maximize": "specificity", "subject_to": bound, "guarantee": 0.9})


@feature(0.12, _takes_one_cutoff)
def cost_rule(case, random):
    _add(case, "cheapest", {"costs": {"fp": 1, "fn": pick(random, 2, 5)}})


@feature(0.2, _takes_one_cutoff)
def top_rule(case, random):
    _add(case, "budget", {"top": pick(random, "20%", 30)})


@feature(0.2, lambda case: _takes_one_cutoff(case) and case.has("time"))
def top_per_period(case, random):
    _add(case, "quota", {"top": pick(random, "25%", 5), "per": case.dataset["period"]})


@feature(0.12, _takes_one_cutoff)
def per_model_cutoffs(case, random):
    scored = case.models_with("scores", "estimator", "file")
    _add(case, "own", {"per_model": {name: pick(random, 0.25, 0.5, 0.7) for name in scored}})


@feature(0.45, _takes_cutoffs)
def fixed_cutoff(case, random):
    _add(case, "fixed", pick(random, 0.25, 0.4, 0.5, 0.75, 1))


@feature(1, lambda case: case.has("higher_negative") and "thresholds" not in case.config)
def scorecard_cutoff(case, random):
    _add(case, "fixed", 0.5)


@feature(0.25, _takes_confidence)
def confidence_rule(case, random):
    bound = {"accuracy_answered": {"min": 0.75}}
    _add(case, "automatic", {"maximize": "answer_rate", "subject_to": bound})


@feature(0.25, _takes_confidence)
def confidence_cutoff(case, random):
    _add(case, "sure", {"confidence": pick(random, 0.5, 0.625, 0.75)})


@feature(0.2)
def costs(case, random):
    first, second = case.classes[:2]
    matrix = {"matrix": {first: {second: 3}, second: {first: 2}}}
    case.config["costs"] = matrix if case.has("multiclass", "ordered") else {"fp": 1, "fn": 4}


@feature(0.2, lambda case: case.has("multiclass", "ordered") and case.models_with("scores"))
def top_k(case, random):
    case.config["top_k"] = [2]


@feature(0.12)
def own_metric(case, random):
    case.config["metrics"] = {"f2": "5 * tp / (5 * tp + 4 * fn + fp)"}
