import pytest

from evalpipe.checks.catalogue import CODES
from evalpipe.errors import InputError


@pytest.fixture(scope="module")
def inverted(scored):
    columns = scored(600)
    return columns | {"s": 1 - columns["s"]}


@pytest.mark.parametrize(
    ("fail_on", "failed_on"),
    [
        (["critical"], {"inverted-scores"}),
        (["warning"], {"inverted-scores", "miscalibrated"}),
        (["miscalibrated", "overfit"], {"miscalibrated"}),
        (["overfit"], set()),
    ],
)
def test_fail_on_takes_codes_and_severities(assess, inverted, fail_on, failed_on):
    document = assess(inverted, fail_on=fail_on)
    assert set(document.failed_on) == failed_on
    assert document.verdict == ("fail" if failed_on else None)


def test_a_misspelt_code_is_refused(assess, inverted):
    with pytest.raises(InputError, match="weak-slice"):
        assess(inverted, fail_on=["weak_slices"])


def test_every_check_is_raised_clear_or_skipped(assess, inverted):
    status = {check.code: check.status for check in assess(inverted).checks}
    assert list(status) == [code.name for code in CODES]
    assert (status["inverted-scores"], status["few-positives"]) == ("raised", "clear")
    unseen = "target-leak duplicate-rows weak-slice overfit metric-changed score-drift best-of-many"
    assert {status[code] for code in unseen.split()} == {"skipped"}


@pytest.mark.parametrize(
    ("keys", "named"),
    [
        ({"split": {"method": "kfold"}}, "split"),
        ({"resampling": ["smote"]}, "resampling"),
        ({"gates": [{"metric": "auc", "min": 0, "threshold": "default"}]}, "gates[0].threshold"),
    ],
)
def test_a_key_with_no_effect_is_named(assess, scored, keys, named):
    (finding,) = [f for f in assess(scored(300), **keys).findings if f.code == "ignored-key"]
    assert f"config's {named} has" in finding.message
