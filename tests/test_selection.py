import itertools
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from tests.selection import covering

CASES = {case: set(enumerate(case)) for case in itertools.product("abcde", "xy", "123")}


@pytest.mark.parametrize("seed", range(5))
def test_a_few_cases_hold_every_value(seed):
    chosen = covering(CASES, seed)
    assert len(chosen) == 5
    assert set("".join(map("".join, chosen))) == set("abcdexy123")


def test_the_short_run_has_one_case_of_a_test_on_a_gpu():
    """With an empty cache, each further case would compile its own kernels."""

    def counts(*options):
        command = [sys.executable, "-m", "pytest", "--collect-only", "-q", "--target", "cuda"]
        file = Path(__file__).parent / "linalg" / "test_qr.py"
        listed = subprocess.check_output([*command, *options, file], text=True).splitlines()
        return Counter(line.partition("[")[0] for line in listed if "::" in line).values()

    assert max(counts()) > 1
    assert set(counts("--quick")) == {1}
