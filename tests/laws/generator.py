"""Builds a case from its name."""

from importlib import import_module

from tests.laws.case import FEATURES, plain_case, stream

# Importing a module registers its features. Later ones build on earlier ones.
for module in ("design", "models", "rows", "validation", "thresholds", "reviews", "gates"):
    import_module(f"tests.laws.features.{module}")


def build(name):
    """The case `17`, whose features are drawn, or `17:scores,weights`, which has just those."""
    seed, is_listed, listed = str(name).partition(":")
    case, wanted = plain_case(int(seed)), set(filter(None, listed.split(",")))
    if unknown := wanted - FEATURES.keys():
        raise ValueError(f"No such features: {sorted(unknown)}")
    for each, feature in FEATURES.items():
        random = stream(case.seed, each)
        is_wanted = random.random() < feature.chance
        if is_listed and feature.chance < 1:
            is_wanted = each in wanted
        if is_wanted and feature.when(case):
            feature.add(case, random)
            case.features.append(each)
    return case


def omitting(case, features):
    """The case without these features, and without those that need them."""
    return build(f"{case.seed}:{','.join(x for x in case.features if x not in features)}")
