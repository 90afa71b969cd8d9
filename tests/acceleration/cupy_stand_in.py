"""Run as a module, this checks our functions for CuPy on the emulated GPU, over NumPy's arrays."""

import importlib
import sys
from types import SimpleNamespace as Namespace

import numpy as np

from solvers.acceleration.router import Function
from solvers.backends import engine_for
from tests.acceleration.calls import assert_alike, conditioned
from tests.emulation import EXTENSION_DEVICE, backend


class Array(np.ndarray):
    data = property(lambda self: Namespace(ptr=self.ctypes.data, device_id=0))


def install():
    runtime = Namespace(is_hip=False, getDevice=lambda: 0)
    sys.modules["cupy"] = Namespace(
        ndarray=Array,
        cuda=Namespace(runtime=runtime, get_current_stream=lambda _: Namespace(ptr=0)),
        cublas=Namespace(get_batched_gesv_limit=lambda: 256),
    )
    sys.modules["cupyx"] = Namespace(_ufunc_config=Namespace(get_config_linalg=lambda: "ignore"))
    backend.install()
    calls = importlib.import_module("solvers.acceleration.cupy.calls")
    calls.opened = lambda _: engine_for((EXTENSION_DEVICE, 0))
    calls.arrays.allocator = lambda _: None

    def served(name, *arguments):
        arrays = [x.view(Array) if isinstance(x, np.ndarray) else x for x in arguments]
        return calls.serve(Function(name, True), None, arrays, {}, True)[0]

    return served


def check(served):
    a, linalg = conditioned(2, 3, 3, 3, dtype="complex128").swapaxes(0, 1), np.linalg
    assert_alike(served("_potrf_batched", a), linalg.cholesky(a))
    assert_alike(served("_batched_inv", a), linalg.inv(a))
    assert_alike(served("batched_gesv", a, b := a[..., ::-1, :2]), linalg.solve(a, b))
    assert_alike(served("batched_gesv", a, b[..., 0]), linalg.solve(a, b)[..., 0])
    assert_alike(served("_lu_factor", a, a.dtype)[0].diagonal(0, 2, 3).prod(-1), linalg.det(a))
    assert_alike(served("syevj", a, "U", True)[1], linalg.eigh(a, "U")[1], free_signs=True)
    w, v = served("_geev", a, True)
    assert_alike(a @ v, v * w[..., None, :])
    for x in (b, b.mT):
        for mode in ("reduced", "complete", "raw"):
            for pair in zip(served("_qr_batched", x, mode), linalg.qr(x, mode), strict=True):
                assert_alike(*pair)
        u, s, vh = served("_svd_batched", x, False, True)
        assert_alike(u * s[..., None, :] @ vh, x)


if __name__ == "__main__":
    check(install())
    print("agreed")
