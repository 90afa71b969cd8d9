"""The kinds of device, and the runtime, vendor and paths that each is made of."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable
from types import ModuleType
from typing import NamedTuple

from dynload import LoadError, StatusError
from solvers.kernels.passes import Passes
from solvers.paths.engine import Engine, Paths
from solvers.runtime import HOST, DeviceId, Queue, Runtime
from solvers.vendors import Vendor

Parts = tuple[Runtime, Vendor, Callable[[Queue], Passes], Paths]


class Backend(NamedTuple):
    """Nothing of a backend is imported until it is counted or opened."""

    dlpack_type: int
    #: Raises LoadError or StatusError, saying what is missing.
    device_count: Callable[[], int]
    open: Callable[[int], Parts]


def _open_host(index: int) -> Parts:
    from solvers.kernels.host_passes import HostPasses
    from solvers.paths.cpu import CPU_PATHS
    from solvers.runtime.host import HostRuntime
    from solvers.vendors.lapack import Lapack

    return HostRuntime(), Lapack(), HostPasses, CPU_PATHS


def cuda_module() -> ModuleType:
    try:
        from solvers.runtime import cuda
    except ImportError as error:
        raise LoadError(
            f"CUDA needs cuda-python, which could not be imported ({error}). "
            "Install this package's cuda12 or cuda13 extra, to suit the driver."
        ) from error
    return cuda


def _open_cuda(index: int) -> Parts:
    from solvers.kernels.gpu.passes import GpuPasses
    from solvers.paths.gpu import GPU_PATHS
    from solvers.vendors.cusolver import Cusolver

    runtime = cuda_module().CudaRuntime(index)
    vendor = Cusolver(runtime, lambda queue, view, table: GpuPasses(queue).tabulate(view, table))
    return runtime, vendor, GpuPasses, GPU_PATHS


def _count_rocm() -> int:
    from solvers.runtime import hip

    return hip.device_count()


def _open_rocm(index: int) -> Parts:
    from solvers.kernels.gpu.passes import GpuPasses
    from solvers.paths.general import GENERAL
    from solvers.paths.gpu import GPU_PATHS
    from solvers.paths.self_check import SelfCheck
    from solvers.paths.underflow import GuardedRocsolver
    from solvers.runtime.hip import HipRuntime

    runtime = HipRuntime(index)
    vendor = GuardedRocsolver(runtime)
    ours, theirs = (Engine(runtime, vendor, GpuPasses, fast, GENERAL) for fast in (GPU_PATHS, {}))
    check = SelfCheck(ours, theirs, lambda: engine_for(HOST, kernels=False))
    return runtime, vendor, GpuPasses, check.around(GPU_PATHS)


BACKENDS = {
    "cpu": Backend(HOST[0], lambda: 1, _open_host),
    "cuda": Backend(2, lambda: int(cuda_module().device_count()), _open_cuda),
    "rocm": Backend(10, _count_rocm, _open_rocm),
}
#: In the order in which "gpu" prefers them.
GPU_KINDS = ("cuda", "rocm")

_engines: dict[tuple[DeviceId, bool], Engine] = {}
_opening = threading.Lock()


def _renew_lock() -> None:
    global _opening
    _opening = threading.Lock()


os.register_at_fork(after_in_child=_renew_lock)


def survey(kind: str) -> tuple[int, str]:
    """How many devices of a kind there are, and if none, why."""
    try:
        return BACKENDS[kind].device_count(), "no device is visible"
    except (LoadError, StatusError) as error:
        return 0, str(error)


def devices() -> list[str]:
    """The names of the devices that can be used, the CPU first.

    Examples
    --------
    >>> import solvers
    >>> solvers.devices()[0]
    'cpu'
    """
    return ["cpu"] + [f"{kind}:{i}" for kind in GPU_KINDS for i in range(survey(kind)[0])]


def device_named(name: str) -> DeviceId:
    if not isinstance(name, str):
        raise TypeError(f"a device is a string such as 'cpu' or 'cuda:0', not {name!r}")
    if name == "gpu":
        found = {kind: survey(kind) for kind in GPU_KINDS}
        if not any(count for count, _ in found.values()):
            reasons = "".join(f"\n  {kind}: {reason}" for kind, (_, reason) in found.items())
            raise LoadError(f"there is no GPU to use:{reasons}")
        name = next(kind for kind, (count, _) in found.items() if count)
    kind, colon, index = name.partition(":")
    if kind not in BACKENDS or (colon and not (index.isascii() and index.isdigit())):
        choices = ", ".join(f"'{kind}:0'" for kind in GPU_KINDS)
        raise ValueError(f"{name!r} is not a device: use a name such as 'cpu', {choices} or 'gpu'")
    return BACKENDS[kind].dlpack_type, int(index or 0)


def _kind_of(device: DeviceId) -> str:
    for kind, backend in BACKENDS.items():
        if backend.dlpack_type == device[0]:
            return kind
    raise ValueError(f"arrays on devices of DLPack type {device[0]} are not supported")


def name_of(device: DeviceId) -> str:
    return "cpu" if device == HOST else f"{_kind_of(device)}:{device[1]}"


def engine_for(device: DeviceId, kernels: bool = True) -> Engine:
    """A device is opened once, and stays open."""
    if engine := _engines.get((device, kernels)):
        return engine
    from solvers.paths.general import GENERAL

    kind = _kind_of(device)
    count, reason = survey(kind)
    if count == 0:
        raise LoadError(f"{name_of(device)} cannot be used: {reason}")
    if device[1] >= count:
        raise ValueError(f"there is no {kind}:{device[1]}: the last is {kind}:{count - 1}")
    with _opening:
        if (device, kernels) not in _engines:
            runtime, vendor, passes, fast = BACKENDS[kind].open(device[1])
            _engines[device, True] = Engine(runtime, vendor, passes, fast, GENERAL)
            _engines[device, False] = Engine(runtime, vendor, passes, {}, GENERAL)
    return _engines[device, kernels]
