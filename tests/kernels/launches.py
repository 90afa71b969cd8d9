"""The launches that plans make within a device's limits. Nothing is compiled or run."""

import re
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import numpy as np

from solvers import problems
from solvers.kernels import gpu
from solvers.kernels.gpu import arithmetic, launch
from solvers.kernels.gpu.passes import GpuPasses, unchecked
from solvers.kernels.gpu.source import Kernel
from solvers.kernels.passes import ScalarFunction, Strided
from solvers.layout import INT32, Layout, View, real_dtype
from solvers.linalg import polar, pseudo_inverse  # noqa: F401  They hold their general paths.
from solvers.planning.engine import Engine
from solvers.planning.gpu import GPU_PATHS
from solvers.runtime import DLPACK_ROCM, Queue
from solvers.vendors import rocsolver
from solvers.vendors.underflow import Guarded

_ROOT = Path(gpu.__file__).parent
_EVERY_SOURCE = {path.relative_to(_ROOT).as_posix() for path in _ROOT.rglob("*.cu")}
HOPPER_SOURCES = {
    *(f"strip_qr/{name}_by_strip.cu" for name in ("geqrf", "larft", "ormqr")),
    "lu/blocked/getrf_by_strip.cu",
    "cholesky/potrf_by_strip.cu",
    "eigen/blocked/eigh_reduce_by_cluster.cu",
}
#: Those that every GPU uses.
SOURCES = sorted(_EVERY_SOURCE - HOPPER_SOURCES)
SQUARE = ("solve", "getrs", "trsm", "eigh", "eigvalsh", "inv", "det")
SQUARE += ("potrf", "potrs", "posv", "definiteinv", "definitedet", "funm", "gvd", "expm")
GRADIENTS = ("eighgradient", "svdgradient", "qrgradient", "choleskygradient", "invgradient")
TALL = ("qr", "geqrf", "orgqr", "ormqr", "getrf", "lstsq", "product", "svd")
ORDERS = (*range(1, 10), 12, 16, 24, 32, 48, 60, 64, 80, 96, 112, 128, 200, 512, 1024)
#: Where each source comes nearest to the end of its registers, or went past it under a looser plan.
#: A source is compiled for the first of these cases that launches it.
HARDEST = (
    ("complex128", "eigh:48x48 eigh:4x4 qr:4x4 geqrf:4x4 orgqr:4x4 ormqr:4x4 qr:512x4"),
    ("complex128", "funm:16x16 funm:4x4 gvd:4x4 potrf:48x48"),
    ("float64", "gvd:32x32 eig:32x32 expm:32x32 expm:3x3 expm:200x200"),
    ("float64", "svd:5x5 svd:32x32 svd:64x8 svd:200x200 pinv:80x80"),
    ("complex128", " ".join(f"{name}:32x32" for name in GRADIENTS)),
    ("complex128", "lstsq:24x24@100000 getrf:12x12 product:8x8"),
    ("float64", "geqrf:96x48 orgqr:96x48 ormqr:128x32x40T qr:3200x16 lstsq:512x7T lstsq:32x40"),
    ("float64", "solve:24x24x5 getrs:48x48x5 trsm:48x48x5 solve:8x8 getrf:8x8"),
    ("float64", "getrs:8x8x5 trsm:8x8x5 solve:200x200x40 getrs:200x200x40 trsm:200x200x40"),
    ("float64", "potrf:7x7 posv:8x8 definiteinv:8x8 definitedet:8x8 inv:7x7 det:8x8 inv:24x24"),
    ("float64", "potrf:32x32 posv:32x32 definiteinv:32x32 definitedet:32x32 det:24x24 inv:200x200"),
    ("float64", "eigh:200x200 qr:200x200 lstsq:400x200 lstsq:50000x7@1 ormqr:3000x8x20"),
    ("float64", "solve:200x200"),
)


class Use(NamedTuple):
    kernel: Kernel
    threads: int
    shared_bytes: int


class RecordingRuntime:
    def __init__(self, limits):
        self.name, self.device, self.limits = "recording", (DLPACK_ROCM, 0), limits
        self.uses = {}

    def allocate(self, nbytes, stream):
        return 256, None

    def load(self, binary, entry):
        return binary

    def launcher(self, kernel, blocks, threads, shared):
        assert blocks > 0
        self.uses[Use(kernel, threads, shared)] = None
        return lambda stream, parameters: None


def problem_of(case, dtype):
    name, sizes, by_columns, count = re.fullmatch(r"(\w+):([\dx]+)(T?)@?(\d*)", case).groups()
    m, n, nrhs = [*map(int, sizes.split("x")), 1][:3]
    k, real, whole = min(m, n), real_dtype(dtype), np.dtype(dtype.char.upper())

    def of(*shape, dtype=dtype):
        if by_columns and len(shape) == 2:
            return Layout.row_major(dtype, int(count or 100), *shape[::-1]).transposed
        return Layout.row_major(dtype, int(count or 100), *shape)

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
        "gvd": problems.Gvd(a, a, of(n, dtype=real), a, info, False),
        "funm": problems.Funm(a, a, None, None, info, False, "P", 0.5, 0.0),
        "eig": problems.Eig(a, of(n, dtype=whole), of(n, n, dtype=whole), info),
        "svd": problems.Svd(a, of(m, k), of(k, dtype=real), of(k, n), info, False),
        "svdvals": problems.Svd(a, None, of(k, dtype=real), None, info, False),
        "pinv": problems.Pinv(a, of(n, m), info, info, 0.0, False),
        "polar": problems.Polar(a, a, of(n, n), info),
        "rotation": problems.NearestRotation(a, a, info),
        "eighgradient": problems.EighGradient(a, a, *[of(n, dtype=real)] * 2, a, True, True),
        "svdgradient": problems.SvdGradient(*[a] * 4, *[of(n, dtype=real)] * 2, a, *[True] * 3),
        "qrgradient": problems.QrGradient(*[a] * 5, True, True),
        "choleskygradient": problems.CholeskyGradient(a, a, a),
        "invgradient": problems.InvGradient(a, a, a),
        "expm": problems.Expm(a, a, info),
        "inv": problems.Inv(a, a, info),
        "det": problems.Det(a, of(), of(dtype=real)),
        "potrf": problems.Potrf(a, a, info, True),
        "potrs": problems.Potrs(a, b, b, False),
        "posv": problems.Posv(a, b, b, info, False),
        "definiteinv": problems.DefiniteInv(a, a, info),
        "definitedet": problems.DefiniteDet(a, of(), of(dtype=real)),
        "product": problems.Product(a, of(n, nrhs), b),
        "lstsq": problems.Lstsq(a, b, of(n, nrhs), None, info, None, info, None, True),
    }[name]


def sweep(orders=ORDERS):
    """Cases for every path, in increasing order of size."""
    for n in orders:
        for name in SQUARE + TALL:
            yield from (f"{name}:{n}x{n}{kind}" for kind in ("x40", "x5", "T", "@100000", ""))
        yield from [f"eig:{n}x{n}"] * (n <= 512)
        yield from (f"{name}:{n}x{n}" for name in GRADIENTS if n <= 32)
        yield from (f"{name}:{n}x{n}" for name in ("svdvals", "pinv", "polar", "rotation"))
        heights = [m for m in (2 * n, 128, 256, 512, 1024, 100 * n) if n < m <= 20_000]
        yield from (f"{name}:{m}x{n}" for name in TALL for m in heights)
        yield from (f"lstsq:{m}x{n}{kind}" for m in heights for kind in ("x5", "T", "@100000"))
        yield from [f"lstsq:50000x{n}@1"] * (n == 7)  # Even the smallest GPU splits this one.
        yield f"potrf:{n}x{n}@2"  # Only a small batch takes Hopper's strips.
        widths = (n + 1, 2 * n, 300 + n)
        yield from (f"{name}:{n}x{m}" for name in ("qr", "geqrf", "getrf", "lstsq") for m in widths)


def _other_passes(queue, dtype):
    """Those that no case reaches without reading its results."""
    passes, a = GpuPasses(queue), View(256, Layout.row_major(dtype, 2, 4, 4))
    passes.gather(256, Strided(np.dtype(">i2"), (3, 4), (2, 6)), 512, dtype)
    passes.multiply(a, a.real)
    passes.add(a, a, 2)
    passes.select(a, a)
    passes.square_norms(a, a.real[:, :, :1])
    passes.pointer_array(a, 512)
    pivots = View(256, Layout.row_major(INT32, 2, 4))
    passes.interchange(a, pivots, undo=False)
    passes.set_permutation(a, pivots)
    passes.adjugate(a, pivots, a)
    runtime, m, w = queue.runtime, a.layout, Layout.row_major(real_dtype(dtype), 2, 4)
    codes = Layout.row_major(INT32, 2)
    unchecked.potrf(runtime, m, m, codes)(queue, [256] * 3)
    unchecked.getrf(runtime, m, m, m, m, pivots.layout, codes)(queue, [256] * 6)
    unchecked.substitution(runtime, *[unchecked.Triangle(m)] * 2, m, m)(queue, [256] * 5)
    unchecked.det(runtime, m, pivots.layout, m, w)(queue, [256] * 4)
    passes.divided_differences(ScalarFunction("E", 0, 0), View(256, w), a.real)
    passes.derivatives(ScalarFunction("E", 0, 0), 1, View(256, w), View(256, w))
    arithmetic.combine(runtime, arithmetic.Operator.ADD, dtype, (3,), (1,), (1,))(queue, [256] * 3)
    arithmetic.eigh_core(runtime, problems.EighCore(m, m, w, w, m, True))(queue, [256] * 5)
    arithmetic.clear_unused(runtime, problems.ClearUnused(*[m] * 6))(queue, [256] * 6)
    arithmetic.solve_gradients(runtime, problems.SolveGradients(*[m] * 5))(queue, [256] * 5)


def uses(limits, dtype, cases=None, orders=ORDERS):
    """The different launches that the cases make, or else a sweep and all the passes."""
    runtime = RecordingRuntime(limits)
    silent = rocsolver.Rocsolver(runtime)
    silent._run, silent._release = lambda *arguments: None, (3, 27)
    vendor, queue = Guarded(silent), Queue(runtime)
    engines = [Engine(runtime, vendor, GpuPasses, fast) for fast in (GPU_PATHS, {})]
    with (
        mock.patch.object(launch, "_binary", lambda runtime, kernel: kernel),
        mock.patch.object(rocsolver, "_private", lambda queue, tau: (tau, None)),
    ):
        for case in cases or sweep(orders):
            problem = problem_of(case, dtype)
            count = len(problems.operands_of(problem)) + problems.can_fail(type(problem))
            # The vendor's exponential reads values back.
            by_both = not cases and problem[0].rows == 3 and not case.startswith("expm")
            for engine in engines if by_both else engines[:1]:
                engine.plan(problem)(queue, [256 * (i + 1) for i in range(count)])
        if not cases:
            _other_passes(queue, dtype)
    return list(runtime.uses)


def hardest_uses(limits):
    """A launch of each source."""
    launches = [
        use for dtype, cases in HARDEST for use in uses(limits, np.dtype(dtype), cases.split())
    ]
    launches += uses(limits, np.dtype("float64"), orders=[3])
    return list({use.kernel.file: use for use in reversed(launches)}.values())
