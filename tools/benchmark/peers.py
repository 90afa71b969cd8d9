"""The other libraries, each called in the fastest ordinary way that it offers."""

import functools
import importlib
import os
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from tools.benchmark.arrays import Arrays, CuPyArrays, TorchArrays, ordinal
from tools.benchmark.gradients import by_jax, by_torch
from tools.benchmark.rows import GRADIENT_OPS, OPS, Row

# cusolverDnXsyevBatched fails on more matrices, and wants up to 530 KB of workspace for each.
EIGH_CHUNK = 32768


class Peer(ABC):
    """One library on one device. `functions` maps an operation to its callable."""

    version: str
    functions: dict[str, Callable[..., Any]]

    @abstractmethod
    def adopt(self, x: Any, home: Arrays) -> Any:
        """Give the library the values of `x`, on the device."""

    @abstractmethod
    def wait(self, results: Any) -> None:
        """Return once `results` have been computed."""

    def largest_batch(self, row: Row) -> int:
        """The most matrices that one call is known to take."""
        return row.batch

    def release(self) -> None:  # noqa: B027 - not every library can
        """Hand cached memory back."""


def _lstsq_by_qr(qr: Callable[..., Any], triangular: Callable[..., Any]) -> Callable[..., Any]:
    """Stand in for an lstsq that is an SVD of one matrix, which would be far too easy to beat."""

    def adjoint(x: Any) -> Any:
        return (x.conj() if x.dtype.kind == "c" else x).swapaxes(-1, -2)

    def lstsq(a: Any, b: Any) -> Any:
        if a.shape[-2] >= a.shape[-1]:
            q, r = qr(a)
            return triangular(r, adjoint(q) @ b, lower=False)
        q, r = qr(adjoint(a))
        return q @ triangular(adjoint(r), b, lower=True)

    return lstsq


def _functions(linalg: Any, lstsq: Callable[..., Any]) -> dict[str, Callable[..., Any]]:
    thin = functools.partial(linalg.svd, full_matrices=False)
    return {op: getattr(linalg, op) for op in OPS if hasattr(linalg, op)} | {
        "lstsq": lstsq,
        "svd": thin,
    }


def _differentiated(linalg: Any, by: Callable[..., Any]) -> dict[str, Callable[..., Any]]:
    names = {op: op.removesuffix("+grad") for op in GRADIENT_OPS}
    return {op: by(name, getattr(linalg, name)) for op, name in names.items()}


class NumPy(Peer):
    """NumPy has no triangular solve, and its lstsq serves a single matrix only."""

    def __init__(self, device: str) -> None:
        if device != "cpu":
            raise RuntimeError("NumPy runs on the CPU only")
        batched = _lstsq_by_qr(np.linalg.qr, lambda r, b, lower: np.linalg.solve(r, b))
        self.version = np.__version__
        self.functions = _functions(
            np.linalg, lambda a, b: np.linalg.lstsq(a, b)[0] if a.ndim == 2 else batched(a, b)
        )

    def adopt(self, x: Any, home: Arrays) -> Any:
        return home.to_host(x)

    def wait(self, results: Any) -> None:
        pass


class Torch(Peer):
    """PyTorch, eager, without TF32."""

    def __init__(self, device: str) -> None:
        self.arrays = TorchArrays(device)
        torch = self.arrays.torch
        torch.set_float32_matmul_precision("highest")
        self.version = str(torch.__version__)
        self.functions = _functions(torch.linalg, lambda a, b: torch.linalg.lstsq(a, b).solution)
        self.functions["expm"] = torch.linalg.matrix_exp
        self.functions |= _differentiated(torch.linalg, functools.partial(by_torch, torch))

    def adopt(self, x: Any, home: Arrays) -> Any:
        if isinstance(home, TorchArrays):
            return x
        return self.arrays.torch.from_numpy(home.to_host(x)).to(self.arrays.device)

    def wait(self, results: Any) -> None:
        self.arrays.synchronize()

    def largest_batch(self, row: Row) -> int:
        chunked = self.arrays.on_gpu and row.function == "eigh"
        return min(row.batch, EIGH_CHUNK) if chunked else row.batch

    def release(self) -> None:
        self.arrays.release()


class CuPy(Peer):
    """CuPy, whose products avoid TF32 unless CUPY_TF32 is set."""

    def __init__(self, device: str) -> None:
        os.environ["CUPY_TF32"] = "0"
        self.arrays = CuPyArrays(device)
        cupy = self.arrays.cupy
        triangular = importlib.import_module("cupyx.scipy.linalg").solve_triangular
        self.version = cupy.__version__
        self.functions = _functions(cupy.linalg, _lstsq_by_qr(cupy.linalg.qr, triangular))

    def adopt(self, x: Any, home: Arrays) -> Any:
        if isinstance(home, CuPyArrays):
            return x
        return _shared_or_copied(x, home, self.arrays.cupy.from_dlpack, self.arrays.cupy.asarray)

    def wait(self, results: Any) -> None:
        self.arrays.synchronize()

    def release(self) -> None:
        self.arrays.release()


class Jax(Peer):
    """JAX, jitted, with 64-bit types and full-precision products."""

    def __init__(self, device: str) -> None:
        # JAX never hands memory back, so it must take it as needed and leave the others half.
        os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
        if "XLA_CLIENT_MEM_FRACTION" not in os.environ:
            os.environ.setdefault("XLA_PYTHON_CLIENT_MEM_FRACTION", "0.5")
        self.jax = jax = importlib.import_module("jax")
        jax.config.update("jax_enable_x64", True)
        jax.config.update("jax_default_matmul_precision", "highest")
        self.device = jax.devices("cpu" if device == "cpu" else "gpu")[ordinal(device)]
        linalg = jax.numpy.linalg
        triangular = importlib.import_module("jax.scipy.linalg").solve_triangular
        functions = _functions(linalg, _lstsq_by_qr(linalg.qr, triangular))
        functions["expm"] = importlib.import_module("jax.scipy.linalg").expm
        functions |= _differentiated(linalg, functools.partial(by_jax, jax))
        self.version = jax.__version__
        self.functions = {op: jax.jit(function) for op, function in functions.items()}

    def adopt(self, x: Any, home: Arrays) -> Any:
        jax = self.jax
        return _shared_or_copied(
            x, home, jax.numpy.from_dlpack, lambda host: jax.device_put(host, self.device)
        ).block_until_ready()

    def wait(self, results: Any) -> None:
        # jax.block_until_ready walks a tree first, which would count against small calls.
        for result in results:
            for x in result if isinstance(result, tuple) else (result,):
                x.block_until_ready()


def _shared_or_copied(
    x: Any, home: Arrays, share: Callable[[Any], Any], copy: Callable[[Any], Any]
) -> Any:
    try:
        return share(x)
    except Exception:  # DLPack saves time only, and libraries refuse it in many ways.
        return copy(home.to_host(x))


PEERS: dict[str, Callable[[str], Peer]] = {"numpy": NumPy, "torch": Torch, "jax": Jax, "cupy": CuPy}
DEFAULT_PEERS = {"cpu": ["numpy", "torch", "jax"], "gpu": ["torch", "jax", "cupy"]}
