"""AMD GPUs that only compile, with the real hipRTC. Run as a module, it prints JSON reports.

python -m tests.rocm.offline gfx90a float32 qr:12x12 lstsq:1000x3x1
"""

import json
import re
import sys
from typing import NamedTuple

import numpy as np

from solvers import problems
from solvers.kernels.gpu.passes import GpuPasses
from solvers.layout import INT32, Layout, real_dtype
from solvers.paths.engine import Engine
from solvers.paths.general import GENERAL
from solvers.paths.gpu import GPU_PATHS
from solvers.runtime import CompileError, Limits, Queue
from solvers.runtime.hip import RESERVED_SHARED_BYTES
from solvers.runtime.hiprtc import Hiprtc

SHARED_BYTES = 64 * 1024
#: An MI250X's die, an MI300X and a Radeon RX 7900 XTX.
LIMITS = {
    "gfx90a": Limits(64, SHARED_BYTES - RESERVED_SHARED_BYTES, 110),
    "gfx942": Limits(64, SHARED_BYTES - RESERVED_SHARED_BYTES, 304),
    "gfx1100": Limits(32, SHARED_BYTES - RESERVED_SHARED_BYTES, 48),
}
FIGURES = (r" VGPRs", r"VGPRs Spill", r"ScratchSize \[bytes/lane\]", r"LDS Size \[bytes/block\]")


class Report(NamedTuple):
    entry: str
    registers: int
    spilled_registers: int
    scratch_bytes: int
    shared_bytes: int
    threads: int = 0


class ReportingHiprtc:
    """Its binaries are the compiler's remarks, so the kernel cache keeps those."""

    def __init__(self, architecture):
        self.hiprtc = Hiprtc(architecture, "-Rpass-analysis=kernel-resource-usage")
        self.identity = "report of " + self.hiprtc.identity

    def compile(self, source):
        code, log = self.hiprtc.compile_with_log(source)
        assert code.startswith(b"\x7fELF")
        figures = [max(map(int, re.findall(rf"{name}: (\d+)", log))) for name in FIGURES]
        return json.dumps(figures).encode()


class OfflineRuntime:
    def __init__(self, architecture):
        self.name = architecture
        self.compiler = ReportingHiprtc(architecture)
        self.limits = LIMITS[architecture]
        self.launched = set()

    def allocate(self, nbytes, stream):
        return 256, None

    def load(self, binary, entry):
        return Report(entry, *json.loads(binary))

    def launcher(self, report, blocks, threads, shared):
        report = report._replace(shared_bytes=report.shared_bytes + shared, threads=threads)
        return lambda stream, parameters: self.launched.add(report)


class IdleVendor:
    """Every routine does nothing."""

    name = "the vendor's"
    scales_itself = False

    def __getattr__(self, routine):
        return lambda *arguments, **options: None


def problem_of(case, dtype, count=1000):
    name, _, sizes = case.partition(":")
    m, n, nrhs = [*map(int, sizes.split("x")), 1][:3]
    k, real = min(m, n), real_dtype(dtype)

    def of(*shape, dtype=dtype):
        return Layout.row_major(dtype, count, *shape)

    a, b, info, pivots = of(m, n), of(m, nrhs), of(dtype=INT32), of(k, dtype=INT32)
    return {
        "qr": problems.Qr(a, of(m, k), of(k, n), False),
        "geqrf": problems.Geqrf(a, a, of(k)),
        "orgqr": problems.Orgqr(a, of(k), a),
        "ormqr": problems.Ormqr(a, of(k), b, b, True, False),
        "solve": problems.Solve(a, b, b, info),
        "getrf": problems.Getrf(a, a, pivots, info),
        "getrs": problems.Getrs(a, pivots, b, b, "N"),
        "trsm": problems.Trsm(a, b, b, info, True, False, False),
        "eigh": problems.Evd(a, of(n, dtype=real), a, info, False),
        "eigvalsh": problems.Evd(a, of(n, dtype=real), None, info, False),
        "lstsq": problems.Lstsq(a, b, of(n, nrhs), None, info, None, info, 1e-6, True),
    }[name]


def reports(runtime, problem):
    """One for each different launch of the first of our own paths that takes the problem."""
    engine = Engine(runtime, IdleVendor(), GpuPasses, GPU_PATHS, GENERAL)
    plans = (path(engine, problem) for path in GPU_PATHS[type(problem)])
    runtime.launched.clear()
    if plan := next(filter(None, plans), None):
        operands = len(problems.operands_of(problem)) + problems.can_fail(type(problem))
        plan(Queue(runtime), [256 * (i + 1) for i in range(operands)])
    return sorted(runtime.launched)


def main(architecture, dtype, *cases):
    runtime = OfflineRuntime(architecture)
    for case in cases:
        try:
            found = [each._asdict() for each in reports(runtime, problem_of(case, np.dtype(dtype)))]
        except CompileError as error:
            found = str(error)
        print(json.dumps([case, found]), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
