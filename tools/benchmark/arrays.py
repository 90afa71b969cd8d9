"""Where a row's data lives: the kind of array that our functions are called on."""

import importlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

import solvers
from tools.benchmark import accuracy
from tools.benchmark.rows import Row


class Arrays(ABC):
    """Makes, samples and waits for the arrays of one library on one device."""

    name: str

    def inputs(self, row: Row) -> list[Any]:
        """Draw `a` to suit the operation, and any `b`. A batch of one is plain 2-D."""
        batch = (row.batch,) if row.batch > 1 else ()
        is_hermitian = row.function in ("eigh", "cholesky")
        operands = [self.normal((*batch, row.m, row.n), row.dtype, 0, is_hermitian)]
        if row.function == "cholesky":  # This is far beyond the spectrum's lower end.
            operands[0] = self.shifted(operands[0], 6 * row.n**0.5 + 12)
        if row.function == "expm":
            operands[0] = self.scaled(operands[0], row.n**-0.5)
        if row.has_b:
            operands.append(self.normal((*batch, row.m, row.nrhs), row.dtype, 1, False))
        if row.op != row.function:
            operands += [
                self.normal((*batch, *shape), dtype, seed, False)
                for seed, (shape, dtype) in enumerate(accuracy.result_forms(row), 2)
            ]
        self.synchronize()
        return operands

    @abstractmethod
    def normal(self, shape: tuple[int, ...], dtype: str, seed: int, hermitian: bool) -> Any:
        """Draw a C-contiguous array of normal entries."""

    def shifted(self, x: Any, shift: float) -> Any:
        """Add to the diagonal, perhaps in place."""
        steps = np.arange(x.shape[-1])
        x[..., steps, steps] += shift
        return x

    def scaled(self, x: Any, factor: float) -> Any:
        """Multiply by a number."""
        return x * factor

    @abstractmethod
    def to_host(self, x: Any, indices: Sequence[int] | None = None) -> NDArray[Any]:
        """Copy `x`, or those entries of its first dimension, to a NumPy array."""

    def part(self, x: Any, start: int, stop: int) -> Any:
        """Take consecutive matrices of a batch."""
        return x[start:stop]

    @abstractmethod
    def synchronize(self) -> None:
        """Wait for the device."""

    @abstractmethod
    def release(self) -> None:
        """Hand cached memory back, so that the next library finds room."""


class NumPyArrays(Arrays):
    """Host arrays."""

    name = "numpy"

    def normal(self, shape: tuple[int, ...], dtype: str, seed: int, hermitian: bool) -> Any:
        real = np.finfo(np.dtype(dtype)).dtype
        parts = np.dtype(dtype).itemsize // real.itemsize
        rng: Any = np.random.default_rng(seed)
        x = rng.standard_normal((*shape[:-1], parts * shape[-1]), dtype=real).view(dtype)
        return np.ascontiguousarray(x + x.conj().mT) if hermitian else x

    def to_host(self, x: Any, indices: Sequence[int] | None = None) -> NDArray[Any]:
        return np.asarray(x if indices is None else x[list(indices)])

    def synchronize(self) -> None:
        pass

    def release(self) -> None:
        pass


class OwnArrays(NumPyArrays):
    """``solvers.Array``, for a GPU without PyTorch or CuPy. The values are drawn on the host."""

    name = "solvers"

    def __init__(self, device: str) -> None:
        self.context = solvers.Context(device)

    def normal(self, shape: tuple[int, ...], dtype: str, seed: int, hermitian: bool) -> Any:
        return self.context.asarray(super().normal(shape, dtype, seed, hermitian))

    def to_host(self, x: Any, indices: Sequence[int] | None = None) -> NDArray[Any]:
        return super().to_host(x.numpy(), indices)

    def shifted(self, x: Any, shift: float) -> Any:
        return self.context.asarray(super().shifted(x.numpy(), shift))

    def scaled(self, x: Any, factor: float) -> Any:
        return self.context.asarray(x.numpy() * factor)

    def part(self, x: Any, start: int, stop: int) -> Any:
        return self.context.asarray(x.numpy()[start:stop])

    def synchronize(self) -> None:
        self.context.synchronize()


class TorchArrays(Arrays):
    """PyTorch's tensors."""

    name = "torch"

    def __init__(self, device: str) -> None:
        self.torch = torch = importlib.import_module("torch")
        self.on_gpu = device != "cpu"
        # PyTorch calls an AMD GPU "cuda" too.
        self.device = torch.device("cuda", ordinal(device)) if self.on_gpu else torch.device("cpu")
        if self.on_gpu:
            if not torch.cuda.is_available():
                raise RuntimeError("this build of PyTorch sees no GPU")
            torch.cuda.set_device(self.device)

    def normal(self, shape: tuple[int, ...], dtype: str, seed: int, hermitian: bool) -> Any:
        torch = self.torch
        generator = torch.Generator(device=self.device).manual_seed(seed)
        x = torch.randn(shape, dtype=getattr(torch, dtype), device=self.device, generator=generator)
        return (x + x.mH).contiguous() if hermitian else x

    def to_host(self, x: Any, indices: Sequence[int] | None = None) -> NDArray[Any]:
        return np.asarray((x if indices is None else x[list(indices)]).detach().cpu().numpy())

    def synchronize(self) -> None:
        if self.on_gpu:
            self.torch.cuda.synchronize()

    def release(self) -> None:
        if self.on_gpu:
            self.torch.cuda.empty_cache()


class CuPyArrays(Arrays):
    """CuPy's arrays."""

    name = "cupy"

    def __init__(self, device: str) -> None:
        if device == "cpu":
            raise RuntimeError("CuPy runs on GPUs only")
        self.cupy = importlib.import_module("cupy")
        self.cupy.cuda.Device(ordinal(device)).use()

    def normal(self, shape: tuple[int, ...], dtype: str, seed: int, hermitian: bool) -> Any:
        real = np.finfo(np.dtype(dtype)).dtype
        parts = np.dtype(dtype).itemsize // real.itemsize
        rng = self.cupy.random.RandomState(seed)
        x = rng.standard_normal((*shape[:-1], parts * shape[-1]), dtype=real).view(dtype)
        return self.cupy.ascontiguousarray(x + x.conj().swapaxes(-1, -2)) if hermitian else x

    def to_host(self, x: Any, indices: Sequence[int] | None = None) -> NDArray[Any]:
        return np.asarray((x if indices is None else x[self.cupy.asarray(indices)]).get())

    def synchronize(self) -> None:
        self.cupy.cuda.runtime.deviceSynchronize()

    def release(self) -> None:
        self.cupy.get_default_memory_pool().free_all_blocks()


KINDS: dict[str, Callable[[str], Arrays]] = {
    "torch": TorchArrays,
    "cupy": CuPyArrays,
    "solvers": OwnArrays,
}


def ordinal(device: str) -> int:
    """Read the 1 of "cuda:1"."""
    return int(device.partition(":")[2] or 0)


def choose(device: str, name: str | None = None) -> Arrays:
    """Take the named kind of array, or else the one that a user of `device` most likely has."""
    if name:
        return KINDS[name](device)
    if device == "cpu":
        return NumPyArrays()
    for kind in (TorchArrays, CuPyArrays):
        try:
            return kind(device)
        except (ImportError, OSError, RuntimeError):
            continue
    return OwnArrays(device)
