"""NIST's certified linear regressions (StRD, NIST/ITL)."""

import re
from pathlib import Path

import numpy as np
import pytest

import solvers
from tests.linalg import cases

pytestmark = [pytest.mark.external_data, pytest.mark.slow, pytest.mark.usefixtures("ctx")]

FOLDER = Path(__file__).resolve().parents[3] / "shared" / "data" / "nist"

# The correct digits that Householder QR keeps in every coefficient, in float64.
DIGITS = {
    "Filip": 7,
    "Longley": 10,
    "NoInt1": 14,
    "NoInt2": 14,
    "Norris": 11,
    "Pontius": 11,
    "Wampler1": 8,
    "Wampler2": 11,
    "Wampler3": 8,
    "Wampler4": 7,
    "Wampler5": 5,
}


def regression(name):
    """The design matrix, the response, and the certified coefficients and residual squares."""
    path = FOLDER / f"{name}.dat"
    if not path.exists():
        pytest.skip(f"NIST's {path.name} is not there")
    text = path.read_text()
    first, last = map(int, re.search(r"Data +\(lines (\d+) to (\d+)\)", text).groups())
    data = np.loadtxt(text.splitlines()[first - 1 : last])
    certified = {int(i): float(b) for i, b in re.findall(r"^ +B(\d+) +(\S+) +\S+\s*$", text, re.M)}
    squares = float(re.search(r"^Residual +\d+ +(\S+)", text, re.M)[1])
    y, x = data[:, 0], data[:, 1:]
    a = x ** np.array(list(certified)) if x.shape[1] == 1 else np.c_[np.ones(len(y)), x]
    return a, y, list(certified.values()), squares


@cases.looping("name", DIGITS)
def test_certified_digits(name):
    a, y, coefficients, squares = regression(name)
    x, residuals, rank, _ = solvers.lstsq(a, y)
    assert rank == len(coefficients)
    np.testing.assert_allclose(x, coefficients, rtol=10.0 ** -DIGITS[name])
    rounding = len(y) * np.finfo(float).eps * np.linalg.norm(abs(a) @ abs(x))
    np.testing.assert_allclose(np.sqrt(residuals), [np.sqrt(squares)], rtol=0, atol=rounding)
