"""The sizes that the suite shares.

Each new operation, dtype and size class is one more kernel to compile, so tests draw on these few
sizes and put their variety into the batch. TINY is one matrix a thread, GROUP one a group of
lanes, and LARGE is past our kernels.
"""

import functools
import inspect

import pytest

from tests.matrices import DTYPES

TINY, GROUP, LARGE = 3, 12, 130
NRHS = 2

_LONG_SIDE = {TINY: 4, GROUP: 15, LARGE: 140}
_EDGES = (1, 2, 4, 5, 8, 9, 16, 17, 32, 33, 64, 65, 128, 129)


def tall(n):
    return _LONG_SIDE[n], n


def wide(n):
    return n, _LONG_SIDE[n]


def square(n):
    return n, n


def looping(names, values):
    """Like `parametrize`, but a loop inside one test: for cases cheaper to run than to collect."""
    names, values = (names, values) if isinstance(names, tuple) else ((names,), zip(values))
    rounds = [dict(zip(names, value, strict=True)) for value in values]

    def decorate(test):
        @functools.wraps(test)
        def looped(**others):
            for case in rounds:
                try:
                    test(**others, **case)
                except BaseException as error:
                    error.add_note(f"with {case}")
                    raise

        kept = [p for p in inspect.signature(test).parameters.values() if p.name not in names]
        looped.__signature__ = inspect.Signature(kept)
        return looped

    return decorate


def _sizes(pairs):
    slow = [pytest.mark.slow]
    cases = [pytest.param(n, dtype, marks=slow if n > 16 else []) for n, dtype in pairs]
    return pytest.mark.parametrize(("n", "dtype"), cases)


every_dtype = pytest.mark.parametrize("dtype", DTYPES)
every_size_and_dtype = _sizes((n, dtype) for n in (TINY, GROUP, LARGE) for dtype in DTYPES)
# Each dtype once among the sizes of our kernels.
every_dtype_once = _sizes(
    [
        (TINY, "float32"),
        (TINY, "complex128"),
        (GROUP, "float64"),
        (GROUP, "complex64"),
        (LARGE, "complex64"),
    ]
)
every_size_once = _sizes([(TINY, "float32"), (GROUP, "complex64"), (LARGE, "float64")])
small_sizes_every_dtype = _sizes(
    [(TINY, "float32"), (TINY, "complex128"), (GROUP, "float64"), (GROUP, "complex64")]
)
small_sizes = _sizes([(TINY, "float32"), (GROUP, "complex64")])


def both_sides_of_each_crossover(turn):
    """One dtype a size; each operation takes another `turn`, so that all four meet every size."""
    return _sizes((n, DTYPES[(i + i // 4 + turn) % 4]) for i, n in enumerate(_EDGES))


# Where a new shape costs no compiling, or next to none.
cheap_targets = pytest.mark.targets("cpu", "cpu-vendor", "emulated-vendor", "cuda-vendor")
# For what is settled before a path is chosen.
one_path_a_device = pytest.mark.targets("cpu", "emulated", "cuda")
