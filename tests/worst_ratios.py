"""Print the manual's table of worst test ratios: `python -m tests.worst_ratios [DEVICE]`."""

import concurrent.futures
import itertools
import multiprocessing
import sys

import solvers
from tests import matrices, ratios

OPERATIONS = ("qr", "solve", "lstsq", "eigh", "cholesky", "inv", "slogdet", "svd")
#: One for each path: a thread per matrix, a group of lanes, a whole block, and blocked.
SIZES = (3, 12, 33, 128, 200)


def worst(device, kernels, operation, dtype, n):
    m = n + n // 4 + 1
    with solvers.Context(device, kernels=kernels):
        if operation == "qr":
            a = matrices.general(m, n, dtype)
            return ratios.qr(a, *solvers.qr(a)).max()
        if operation == "solve":
            a = matrices.general(n, n, dtype, matrices.NONSINGULAR)
            b = matrices.right_sides(a, 2)
            return ratios.solve(a, b, solvers.solve(a, b)).max()
        if operation == "lstsq":
            a = matrices.general(m, n, dtype)
            b = matrices.normal((len(a), m, 2), dtype, 1)
            return ratios.lstsq(a, b, solvers.lstsq(a, b).solution).max()
        if operation == "svd":
            a = matrices.general(m, n, dtype)
            return ratios.svd(a, *solvers.svd(a)).max()
        if operation == "cholesky":
            a = matrices.definite(n, dtype)
            return ratios.cholesky(a, solvers.cholesky(a)).max()
        if operation in ("inv", "slogdet"):
            a = matrices.general(n, n, dtype, matrices.NONSINGULAR)
            if operation == "inv":
                return ratios.inverse(a, solvers.inv(a)).max()
            return ratios.determinant(a, *solvers.slogdet(a)).max()
        a = matrices.hermitian(n, dtype)
        return ratios.eigh(a, *solvers.eigh(a)).max()


def main(device="cpu"):
    spawn = multiprocessing.get_context("spawn")
    with concurrent.futures.ProcessPoolExecutor(mp_context=spawn) as pool:
        cases = itertools.product((True, False), OPERATIONS, matrices.DTYPES, SIZES)
        jobs = {case: pool.submit(worst, device, *case) for case in cases}
    for kernels in (True, False):
        cells = [
            max(job.result() for case, job in jobs.items() if case[:2] == (kernels, operation))
            for operation in OPERATIONS
        ]
        print(f"| {device}, `kernels={kernels}` | {' | '.join(f'{x:.1f}' for x in cells)} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
