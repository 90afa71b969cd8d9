import itertools

import pytest

from tests.selection import covering

CASES = {case: set(enumerate(case)) for case in itertools.product("abcde", "xy", "123")}


@pytest.mark.parametrize("seed", range(5))
def test_a_few_cases_hold_every_value(seed):
    chosen = covering(CASES, seed)
    assert len(chosen) == 5
    assert set("".join(map("".join, chosen))) == set("abcdexy123")
