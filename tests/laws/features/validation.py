"""Another prevalence, and scores that are recalibrated on the rows."""

from tests.laws.case import feature, pick


def _can_state_a_prevalence(case):
    has_pool = {"inclusion", "proxy"} & case.dataset.keys()
    return case.has("binary") and not (has_pool or case.has("for_each") or case.is_degenerate)


@feature(0.25, _can_state_a_prevalence)
def stated_prevalence(case, random):
    case.dataset["prevalence"] = pick(random, 0.02, 0.3)


@feature(0.15, lambda case: case.models_with("scores", "file") and not case.is_degenerate)
def recalibrated(case, random):
    model = case.models[pick(random, *case.models_with("scores", "file"))]
    model["calibrate"] = pick(random, "sigmoid", "isotonic")
    if random.random() < 0.5:
        for name in case.models_with("scores", "file"):
            case.models[name].setdefault("calibrate", "sigmoid")
