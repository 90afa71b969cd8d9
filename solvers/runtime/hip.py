"""An AMD GPU, through the HIP runtime."""

from __future__ import annotations

import ctypes
import functools
from typing import Any

from dynload import LoadError, enforce, hip
from solvers.runtime import DLPACK_ROCM, Launcher, Limits
from solvers.runtime.gpu import ForkGuard, PooledRuntime
from solvers.runtime.hiprtc import Hiprtc

#: The shared memory that HIP's own __syncthreads_or takes from a block.
RESERVED_SHARED_BYTES = 256
#: Every AMD GPU gives a thread 256 registers or more. Beyond this many, hipRTC runs out of those.
REGISTER_BUDGET = 200
#: Before it, the device's properties have another layout.
_OLDEST_ROCM = 6

_fork_guard = ForkGuard("ROCm")


def pointer(address: int) -> Any:
    return hip.ffi.cast("void *", address)


def _address(pointer: object) -> int:
    return int(hip.ffi.cast("uintptr_t", pointer))


def _check(status: int, function: str) -> None:
    if status == 0:
        return
    hip.hipGetLastError()  # Or the next framework to look would take the failure for its own.
    if status == hip.hipErrorOutOfMemory:
        raise MemoryError(f"the GPU is out of memory ({function} failed)")
    enforce.hip(status, function)


def _call(function: str, *arguments: object) -> None:
    _check(getattr(hip, function)(*arguments), function)


def _get(c_type: str, function: str, *arguments: object) -> Any:
    """Call a routine whose first parameter points at its result."""
    result = hip.ffi.new(f"{c_type} *")
    _call(function, result, *arguments)
    return result[0]


@functools.cache
def _initialise() -> None:
    if hip.version and int(hip.version.partition(".")[0]) < _OLDEST_ROCM:
        raise LoadError(
            f"{hip.path} is HIP {hip.version}: "
            f"install ROCm {_OLDEST_ROCM} or later and set ROCM_PATH to it"
        )
    # HIP starts on any first call. This one fails with hipErrorNoDevice where there is no GPU.
    _get("int", "hipGetDeviceCount")
    _fork_guard.watch()


def device_count() -> int:
    _fork_guard.check()
    _initialise()
    return int(_get("int", "hipGetDeviceCount"))


class HipRuntime(PooledRuntime):
    def __init__(self, index: int) -> None:
        self.name = f"rocm:{index}"
        self.device = (DLPACK_ROCM, index)
        self._index = index
        self.limits = Limits(
            lanes=self._attribute("WarpSize"),
            shared_bytes=self._attribute("MaxSharedMemoryPerBlock") - RESERVED_SHARED_BYTES,
            multiprocessors=self._attribute("MultiprocessorCount"),
            register_budget=REGISTER_BUDGET,
        )
        properties = _get("hipDeviceProp_t", "hipGetDeviceProperties", index)
        self._model = hip.ffi.string(properties.name).decode(errors="replace")
        self._architecture = hip.ffi.string(properties.gcnArchName).decode()
        self.compiler = Hiprtc(self._architecture)
        # HIP's pools corrupt memory on gfx1030, and fail to allocate on gfx11 and the MI300A.
        super().__init__(int(_get("size_t", "hipDeviceTotalMem", index)), has_sound_pools=False)
        self._images: list[bytes] = []

    def _attribute(self, name: str) -> int:
        attribute = getattr(hip, f"hipDeviceAttribute{name}")
        return int(_get("int", "hipDeviceGetAttribute", attribute, self._index))

    def describe(self) -> str:
        return f"{self._model} ({self._architecture}), {self._memory_bytes / 2**30:.0f} GiB"

    def enter(self) -> object:
        _fork_guard.check()
        current = _get("int", "hipGetDevice")
        if current == self._index:
            return None
        _call("hipSetDevice", self._index)
        return (current,)  # In a tuple, since device 0 would be false.

    def leave(self, token: Any) -> None:
        if token:
            _call("hipSetDevice", *token)

    def _take(self, nbytes: int, stream: int) -> int:
        return _address(_get("void *", "hipMallocAsync", nbytes, pointer(stream)))

    def free(self, address: int, stream: int) -> None:
        _call("hipFreeAsync", pointer(address), pointer(stream))

    def _new_block(self, nbytes: int) -> int:
        return _address(_get("void *", "hipMalloc", nbytes))

    def _delete_blocks(self, addresses: list[int]) -> None:
        _call("hipDeviceSynchronize")
        for address in addresses:
            _call("hipFree", pointer(address))

    def free_bytes(self) -> int:
        return int(_get("size_t", "hipMemGetInfo", hip.ffi.new("size_t *")))

    def _transfer(self, target: int, source: int, nbytes: int, kind: int, stream: int) -> None:
        _call("hipMemcpyAsync", pointer(target), pointer(source), nbytes, kind, pointer(stream))
        self.synchronize(stream)

    def upload(self, target: int, source: int, nbytes: int, stream: int) -> None:
        # A copy from pageable memory waits anyway, and pinned memory must not be read later.
        self._transfer(target, source, nbytes, hip.hipMemcpyHostToDevice, stream)

    def download(self, target: int, source: int, nbytes: int, stream: int) -> None:
        self._transfer(target, source, nbytes, hip.hipMemcpyDeviceToHost, stream)

    def order(self, first: int, then: int) -> None:
        event = _get("hipEvent_t", "hipEventCreateWithFlags", hip.hipEventDisableTiming)
        try:
            _call("hipEventRecord", event, pointer(first))
            _call("hipStreamWaitEvent", pointer(then), event, 0)
        finally:
            hip.hipEventDestroy(event)

    def synchronize(self, stream: int) -> None:
        _call("hipStreamSynchronize", pointer(stream))
        if self._blocks:
            self._blocks.shrink()

    def is_capturing(self, stream: int) -> bool:
        state = hip.ffi.new("hipStreamCaptureStatus *")
        _call("hipStreamIsCapturing", pointer(stream), state)
        return bool(state[0] != hip.hipStreamCaptureStatusNone)

    def new_error_flag(self) -> ctypes.c_int32:
        cell = _get("void *", "hipHostMalloc", 4, hip.hipHostMallocDefault)
        error_flag = ctypes.c_int32.from_address(_address(cell))
        error_flag.value = 0
        return error_flag

    def load(self, binary: bytes, entry: str) -> object:
        self._images.append(binary)  # HIP may put off reading an image until a kernel is used.
        module = _get("hipModule_t", "hipModuleLoadData", binary)
        return _get("hipFunction_t", "hipModuleGetFunction", module, entry.encode())

    def launcher(self, function: object, blocks: int, threads: int, shared: int) -> Launcher:
        enqueue, cast, null = hip.hipModuleLaunchKernel, hip.ffi.cast, hip.ffi.NULL
        untyped, geometry = hip.ffi.typeof("void *"), (blocks, 1, 1, threads, 1, 1, shared)

        def launch(stream: int, parameters: int) -> None:
            queue, arguments = cast(untyped, stream), cast(untyped, parameters)
            _check(enqueue(function, *geometry, queue, arguments, null), "hipModuleLaunchKernel")

        return launch
