"""The kinds of device, and the runtime, vendor and paths that each is made of."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable
from types import ModuleType
from typing import NamedTuple

from dynload import LoadError, StatusError
from solvers.kernels.passes import Passes
from solvers.planning.engine import Engine, Paths
from solvers.runtime import DLPACK_CUDA, DLPACK_ROCM, HOST, DeviceId, Queue, Runtime
from solvers.runtime.fork import in_forked_child
from solvers.vendors.protocol import Vendor

Parts = tuple[Runtime, Vendor, Callable[[Queue], Passes], Paths]


class Backend(NamedTuple):
    """Nothing of a backend is imported until it is counted or opened."""

    dlpack_type: int
    #: Raises LoadError or StatusError, saying what is missing.
    device_count: Callable[[], int]
    open: Callable[[int], Parts]


def _open_host(index: int) -> Parts:
    from solvers.kernels.host_passes import HostPasses
    from solvers.planning.cpu import CPU_PATHS
    from solvers.runtime.host import HostRuntime
    from solvers.vendors.lapack import Lapack

    return HostRuntime(), Lapack(), HostPasses, CPU_PATHS


def _cuda_module() -> ModuleType:
    try:
        from solvers.runtime import cuda
    except ImportError as error:
        raise LoadError(
            f"CUDA needs cuda-python, which could not be imported ({error}). "
            'For an NVIDIA GPU, run pip install ".[cuda13]" in the checkout, or install the wheel '
            'as "FILE.whl[cuda13]". Write cuda12 if nvidia-smi shows CUDA 12.'
        ) from error
    return cuda


def cuda_device_of(pointer: int) -> DeviceId:
    """`__cuda_array_interface__` gives an address alone, and 0 for an empty array."""
    return DLPACK_CUDA, _cuda_module().device_of(pointer) if pointer else 0


def _open_cuda(index: int) -> Parts:
    from solvers.kernels.gpu.passes import GpuPasses
    from solvers.planning.gpu import GPU_PATHS
    from solvers.vendors.cusolver import Cusolver
    from solvers.vendors.underflow import GuardedEigh

    runtime = _cuda_module().CudaRuntime(index)
    vendor = Cusolver(
        runtime, lambda queue, view, table: GpuPasses(queue).pointer_array(view, table)
    )
    return runtime, GuardedEigh(vendor), GpuPasses, GPU_PATHS


def _count_rocm() -> int:
    from solvers.runtime import hip

    return hip.device_count()


def _open_rocm(index: int) -> Parts:
    from solvers.kernels.gpu.passes import GpuPasses
    from solvers.planning.gpu import GPU_PATHS
    from solvers.planning.self_check import SelfCheck
    from solvers.runtime.hip import HipRuntime
    from solvers.vendors.rocsolver import Rocsolver
    from solvers.vendors.underflow import Guarded

    runtime = HipRuntime(index)
    vendor = Guarded(Rocsolver(runtime))
    ours, theirs = (Engine(runtime, vendor, GpuPasses, fast) for fast in (GPU_PATHS, {}))
    check = SelfCheck(ours, theirs, lambda: engine_for(HOST, kernels=False))
    return runtime, vendor, GpuPasses, check.around(GPU_PATHS)


BACKENDS = {
    "cpu": Backend(HOST[0], lambda: 1, _open_host),
    "cuda": Backend(DLPACK_CUDA, lambda: int(_cuda_module().device_count()), _open_cuda),
    "rocm": Backend(DLPACK_ROCM, _count_rocm, _open_rocm),
}
#: In the order in which "gpu" prefers them.
GPU_KINDS = ("cuda", "rocm")

_NONE_VISIBLE = "no device is visible; check CUDA_VISIBLE_DEVICES or HIP_VISIBLE_DEVICES"

_engines: dict[tuple[DeviceId, bool], Engine] = {}
_opening = threading.Lock()


def _renew_lock() -> None:
    global _opening
    _opening = threading.Lock()


in_forked_child(_renew_lock)


def survey(kind: str) -> tuple[int, str]:
    """How many devices of a kind there are, and if none, why."""
    try:
        return BACKENDS[kind].device_count(), _NONE_VISIBLE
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
    if name is None:
        raise TypeError("a device must be named: pass 'cpu', 'gpu' or one of solvers.devices()")
    if not isinstance(name, str):
        advice = f"GPU {name} is 'cuda:{name}'" if type(name) is int else "pass str(device)"
        raise TypeError(f"a device is a string such as 'cpu' or 'cuda:0', not {name!r}: {advice}")
    if name == "gpu":
        found = {kind: survey(kind) for kind in GPU_KINDS}
        if not any(count for count, _ in found.values()):
            reasons = "".join(
                f"\n  {kind}: {reason.splitlines()[0].removesuffix(' Tried:')}"
                for kind, (_, reason) in found.items()
            )
            raise LoadError(
                f"there is no GPU to use:{reasons}\n"
                'Use "cpu", or run python -m solvers doctor for the fix.'
            )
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
    raise ValueError(
        f"arrays on devices of DLPack type {device[0]} are not supported: "
        "move them to the CPU, or to an NVIDIA or AMD GPU"
    )


def name_of(device: DeviceId) -> str:
    return "cpu" if device == HOST else f"{_kind_of(device)}:{device[1]}"


def common_device(devices: Iterable[DeviceId]) -> DeviceId:
    first, *others = distinct = dict.fromkeys(devices)
    if others:
        places = " and ".join(map(name_of, distinct))
        raise ValueError(
            f"the arrays are on {places}: move them to one device, with their framework's own "
            "function or with Context.asarray"
        )
    return first


def engine_for(device: DeviceId, kernels: bool = True) -> Engine:
    """A device is opened once, and stays open."""
    if engine := _engines.get((device, kernels)):
        return engine
    import solvers.algorithms  # noqa: F401 - it registers the general paths

    kind = _kind_of(device)
    count, reason = survey(kind)
    if count == 0:
        raise LoadError(f"{name_of(device)} cannot be used: {reason}")
    if device[1] >= count:
        raise ValueError(f"there is no {kind}:{device[1]}: the last is {kind}:{count - 1}")
    with _opening:
        if (device, kernels) not in _engines:
            runtime, vendor, passes, fast = BACKENDS[kind].open(device[1])
            _engines[device, True] = Engine(runtime, vendor, passes, fast)
            _engines[device, False] = Engine(runtime, vendor, passes, {})
    return _engines[device, kernels]
