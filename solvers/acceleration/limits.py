"""The calls that we serve faster than each framework does.

The choice depends on shapes alone, so that a program gives the same results in every run.
`python -m tools.limits` measures the tables. Where runs differ, the cautious figure stands.
"""

from __future__ import annotations

import bisect
import math

Shapes = tuple[tuple[int, ...], ...]

#: The greatest short side of a matrix in each column of the CPU's table, and of the GPU's.
SIZES, GPU_SIZES = (2, 4, 8, 16, 32, 64, 128), (4, 16, 32, 64, 128, 512)
#: Where a long side is past those, the fewest matrices. Each may fill half of the largest square.
_FEWEST_LONG = 16
#: There may be this many right-hand sides, up to this size. A larger matrix may have n.
_WIDEST, _LARGEST_WIDE = 64, 16
NEVER = 0

#: For each function that is hooked, the fewest matrices at which we win on the CPU in every dtype.
LIMITS: dict[str, dict[str, tuple[int, ...]]] = {
    "numpy": {
        **dict.fromkeys(["cholesky_lo", "cholesky_up"], (512, 512, 256, 256, 64, 16, NEVER)),
        **dict.fromkeys(["det", "slogdet"], (1024, 1024, 512, 512, 256, 128, NEVER)),
        **dict.fromkeys(["eigh_lo", "eigh_up"], (64, 16, 8, 4, 2, 4, 4)),
        **dict.fromkeys(["eigvalsh_lo", "eigvalsh_up"], (128, 32, 16, 8, 4, 2, 8)),
        **dict.fromkeys(["eig", "eigvals"], (64, 32, 16, 8, 4, 4, NEVER)),
        "inv": (256, 128, 64, 32, 8, 4, NEVER),
        **dict.fromkeys(["qr_r_raw", "qr_reduced", "qr_complete"], (256, 128, 64, 32, 8, 4, 4)),
        **dict.fromkeys(["solve", "solve1"], (512, 512, 128, 128, 128, 64, NEVER)),
        **dict.fromkeys(["svd", "svd_f", "svd_s"], (32, 16, 8, 4, 2, 4, 4)),
    },
    "torch": {
        "_cholesky_solve_helper": (512, 512, 256, 256, 64, 64, NEVER),
        **dict.fromkeys(["_linalg_det", "_linalg_slogdet"], (NEVER,) * 7),
        "_linalg_eigh": (256, 64, 32, 16, 8, 4, 8),
        "_linalg_solve_ex": (NEVER, NEVER, NEVER, NEVER, 512, 128, NEVER),
        "_linalg_svd": (256, 32, 16, 8, 4, 4, 8),
        **dict.fromkeys(["linalg_eig", "_linalg_eigvals"], (128, 64, 32, 16, 4, 4, NEVER)),
        "linalg_matrix_exp": (4, 4, 4, 4, 4, 4, 32),
        "geqrf": (2048, 512, 128, 64, 16, 8, 8),
        "linalg_cholesky_ex": (2048, 2048, 2048, 512, 128, 32, 16),
        "linalg_householder_product": (512, 256, 128, 64, 32, 8, 8),
        "linalg_inv_ex": (1024, 1024, 4096, 64, 16, 8, 16),
        "linalg_lstsq": (32, 32, 32, 16, 8, 4, 16),
        "linalg_lu_factor_ex": (NEVER, NEVER, NEVER, NEVER, 512, 128, NEVER),
        "linalg_lu_solve": (4096, NEVER, NEVER, 256, 256, 64, NEVER),
        "linalg_qr": (256, 128, 64, 32, 16, 4, 8),
        "linalg_solve_triangular": (1024, 1024, 1024, 512, NEVER, NEVER, NEVER),
        "ormqr": (512, 256, 256, 128, 64, 16, 8),
    },
    "jax": {
        "cholesky": (64, 32, 32, NEVER, NEVER, NEVER, NEVER),
        "eigh": (16, 2, 2, 2, 2, 2, 2),
        "eig": (8, 4, 4, 4, 4, 4, NEVER),
        "lu": (64, 64, 16, 8, 8, NEVER, NEVER),
        "qr": (8, 8, 4, 4, 4, 4, 4),
        "svd": (4, 2, 2, 2, 4, 4, 4),
        "triangular_solve": (64, 32, 512, NEVER, NEVER, NEVER, NEVER),
    },
}

#: The same on an H100, where the host's time decides the small calls.
GPU_LIMITS: dict[str, dict[str, tuple[int, ...]]] = {
    "torch": {
        "_cholesky_solve_helper": (512, 512, 512, 64, 8, 8),
        **dict.fromkeys(["_linalg_det", "_linalg_slogdet"], (1, 1, 1, 1, 1, 1)),
        "_linalg_eigh": (1, 1, 1, 1, 1, 8),
        "_linalg_solve_ex": (262144, 262144, 32768, 64, 1, 8),
        "_linalg_svd": (1, 1, 1, 1, 1, 1),
        **dict.fromkeys(["linalg_eig", "_linalg_eigvals"], (1, 1, 1, 1, 8, NEVER)),
        "linalg_matrix_exp": (1, 1, 1, 1, 1, NEVER),
        "geqrf": (32768, 32768, 1, 1, 1, 1),
        "linalg_cholesky_ex": (32768, 32768, 4096, 64, 8, 8),
        "linalg_householder_product": (1, 1, 1, 1, 1, 8),
        "linalg_inv_ex": (1, 1, 1, 1, 1, 1),
        "linalg_lstsq": (1, 1, 1, 1, 1, 1),
        "linalg_lu_factor_ex": (NEVER, NEVER, 32768, 4096, 1, 1),
        "linalg_lu_solve": (262144, 262144, 32768, 4096, 8, NEVER),
        "linalg_qr": (1, 1, 1, 1, 1, 1),
        "linalg_solve_triangular": (262144, 262144, 32768, 4096, 8, NEVER),
        "ormqr": (8, 8, 8, 1, 1, 8),
    },
    # For one matrix cuSOLVER has another Cholesky routine, with other rules for NaN than ours.
    "jax": {
        "cholesky": (2, 2, 2, 2, 8, 8),
        "eigh": (1, 1, 1, 1, 1, 1),
        "eig": (1, 1, 1, 1, 8, NEVER),
        "lu": (1, 64, 64, 1, 1, 1),
        "qr": (1, 1, 1, 1, 1, 8),
        "svd": (1, 1, 1, 1, 1, 1),
        "triangular_solve": (8, 8, 4096, 4096, 8, NEVER),
    },
    "cupy": {
        "_batched_inv": (1, 1, 1, 1, 1, 1),
        "_geev": (1, 1, 1, 1, 8, NEVER),
        "_lu_factor": (1, 1, 1, 1, 1, 1),
        "_potrf_batched": (1, 1, 1, 1, 1, 1),
        "_qr_batched": (1, 1, 1, 1, 1, 1),
        "_svd_batched": (1, 1, 1, 1, 1, 1),
        "batched_gesv": (1, 1, 1, 1, 1, NEVER),
        "syevj": (1, 1, 1, 1, 1, 1),
    },
}
#: On a GPU, the fewest matrices whose long side is over twice the short. One complete Q would lose.
_FEWEST_OBLONG = 8

#: Where a framework takes a GPU's matrices one at a time: from which long side, and how many of
#: them then take it about a second, as our kernel takes to compile.
_LOOPED = {
    **dict.fromkeys(["linalg_qr", "linalg_householder_product", "_qr_batched"], (1, 20_000)),
    **dict.fromkeys(["_linalg_svd", "_svd_batched", "svd"], (33, 2000)),
    **dict.fromkeys(["linalg_eig", "_linalg_eigvals", "_geev", "eig"], (1, 2000)),
    "_linalg_eigh": (33, 2000),
}


def is_worth_compiling(name: str, shape: tuple[int, ...]) -> bool:
    """Whether even one such call on a GPU is faster for waiting until our kernel has compiled."""
    side, count = _LOOPED.get(name, (0, math.inf))
    return max(shape[-2:]) >= side and math.prod(shape[:-2]) >= count


def objection_to(framework: str, name: str, is_on_gpu: bool, shapes: Shapes) -> str:
    if not is_on_gpu:
        return objection(LIMITS[framework][name], shapes)
    fewest, (short, long) = GPU_LIMITS[framework][name], sorted(shapes[0][-2:])
    if long > 2 * short:
        fewest = tuple(count and max(count, _FEWEST_OBLONG) for count in fewest)
    return objection(fewest, shapes, GPU_SIZES)


def objection(fewest: tuple[int, ...], shapes: Shapes, sizes: tuple[int, ...] = SIZES) -> str:
    """Why the framework is faster, or "". The shapes are a matrix's and any right-hand side's."""
    a, b = shapes[0], shapes[-1]
    short, long = sorted(a[-2:])
    count, sides = math.prod(a[:-2]), 1
    if len(shapes) > 1 and len(b) > 1 and b != a[:-1]:
        count, sides = max(count, math.prod(b[:-2])), b[-2] * b[-1] // a[-2]
    column, is_long = bisect.bisect_left(sizes, short), long > sizes[-1]
    if short < 2 or (is_long and long * short > sizes[-1] ** 2 // 2) or fewest[column] == NEVER:
        return "we are no faster at this size"
    if sides > (_WIDEST if short <= _LARGEST_WIDE else short):
        return "too many right-hand sides"
    needed = max(fewest[column], _FEWEST_LONG * is_long)
    return f"fewer than {needed} matrices" if count < needed else ""
