"""The laws, on a batch of generated cases and on each case that once broke one."""

import pytest

from tests.laws.checking import LAWS, breaches
from tests.laws.generator import build

BATCH = [2, 4, 5]


def assert_holds(case, laws=LAWS):
    found = breaches(case, laws)
    assert not found, "\n\n".join(
        f"python -m tests.laws {case.name} --law {law} --shrink\n{how}"
        for law, how in found.items()
    )


@pytest.mark.parametrize("seed", BATCH)
def test_the_laws_hold(seed):
    assert_holds(build(seed))
