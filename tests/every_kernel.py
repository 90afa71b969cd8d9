"""Launch the GPU's kernels on small batches, for a sanitizer to watch. It prints those that ran.

compute-sanitizer --tool racecheck python -m tests.every_kernel cuda:0 float32 qr lstsq ...

"gradients" and "accelerate" count as operations, and need PyTorch. So does "passes", which does
not. With "older", the others run with Hopper's kernels switched off, and with "vendor" they run
with kernels=False.
"""

import sys
from unittest import mock

import numpy as np

import solvers
from solvers import backends
from solvers.kernels.gpu.launch import Launch
from solvers.kernels.gpu.passes import GpuPasses
from solvers.kernels.passes import ScalarFunction
from solvers.layout import Layout, View
from tests.linalg.operations import OPERATIONS

#: A thread per matrix, a group of lanes, a block, and blocked. Then wide, tall and very tall.
SQUARES, OBLONGS = (3, 12, 70, 200), ((5, 20), (60, 8), (600, 70), (9000, 8))
#: A further size for these: the first past Cholesky's fused ones, and an LU by clusters.
LARGER = {"cholesky": 340, "solve": 400}


def call_functions(dtype, names):
    for operation in (each for each in OPERATIONS.values() if each.name in names):
        shapes = [(n, n) for n in (*SQUARES, LARGER.get(operation.name, 3))]
        for shape in shapes if operation.square else [*shapes, *OBLONGS]:
            nrhs = 5 if shape[0] in SQUARES[1::2] else 1
            operation(*operation.operands(shape, dtype, count=2, nrhs=nrhs))


def call_pytorch(dtype, name):
    import torch

    for n in SQUARES[:3]:
        x = torch.randn(5, n, n, dtype=getattr(torch, dtype), device="cuda")
        a = (x @ x.mH + n * torch.eye(n, device="cuda")).requires_grad_()
        if name == "accelerate":
            with solvers.accelerate(always=True):
                zero = 0 * x
                torch.linalg.cholesky_ex(zero), torch.linalg.solve_ex(zero, x), torch.det(zero)
            continue
        singles = solvers.cholesky, solvers.inv, solvers.det, solvers.logmh
        results = [*(f(a) for f in singles), solvers.solve(a, x), solvers.expm(x)]
        results += [*solvers.qr(a), *solvers.eigh(a), *solvers.svd(a)]
        sum(each.abs().sum() for each in results).backward()


def call_passes(context, dtype):
    """Those that serve only ROCm, second derivatives, long products, or arrays of no framework."""
    a = np.random.default_rng(0).standard_normal((2, 40, 40)).astype(dtype)
    OPERATIONS["ormqr"](*OPERATIONS["ormqr"].operands((40_000, 8), dtype, count=2, nrhs=1))
    solvers.qr(a.real.astype(np.int16))
    on_device = context.asarray(a)
    solvers.lstsq_grad(*[on_device] * 4)
    tiny = a * np.finfo(dtype).smallest_normal
    arrays = [context.asarray(x) for x in (a, a @ a.conj().mT, tiny, a[..., 0], a[..., 0].real)]
    arrays.append(context.empty((2, 40), np.int32))
    layouts = [Layout.row_major(x.dtype, *x.shape).transposed for x in arrays[:3]]
    layouts += [Layout.row_major(x.dtype, *x.shape) for x in arrays[3:]]
    work, definite, tiny, tau, w, pivots = map(View, [x.ptr for x in arrays], layouts)
    with context._working(()) as queue:
        passes = GpuPasses(queue)
        passes.getrf_columns(work, pivots, 0, 40)
        passes.interchange(work, pivots, undo=False)
        passes.potrf_panel(definite[:, :, :16])
        passes.copy(tiny, work)
        passes.geqrf_safe_norms(tiny, work, tau)
        passes.derivatives(ScalarFunction("E", 0, 0), 1, w, w)
    context.synchronize()


def main(device, dtype, *names):
    if "older" in names:
        runtime = backends.engine_for(backends.device_named(device)).runtime
        runtime.limits = runtime.limits._replace(has_matrix_instruction=False)
    files, launch = set(), Launch.__call__

    def watched(self, queue, pointers):
        files.add(self.kernel.file)
        launch(self, queue, pointers)

    context = solvers.Context(device, kernels="vendor" not in names)
    with context, mock.patch.object(Launch, "__call__", watched):
        call_functions(np.dtype(dtype), names)
        for name in {"gradients", "accelerate"}.intersection(names):
            call_pytorch(dtype, name)
        if "passes" in names:
            call_passes(context, np.dtype(dtype))
    print("Ran", *sorted(files))


if __name__ == "__main__":
    main(*sys.argv[1:])
