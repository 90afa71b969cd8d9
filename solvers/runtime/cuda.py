"""An NVIDIA GPU, through cuda-python's bindings of the driver API."""

from __future__ import annotations

import contextlib
import ctypes
import functools
from collections.abc import Iterator
from typing import Any

from cuda.bindings import driver

from dynload import LoadError, enforce
from solvers.runtime import DLPACK_CUDA, Launcher, Limits
from solvers.runtime.gpu import ForkGuard, PooledRuntime
from solvers.runtime.nvrtc import Nvrtc

#: The most blocks in a cluster that every GPU with clusters supports.
_PORTABLE_CLUSTER = 8

_fork_guard = ForkGuard("CUDA")
#: The bindings would make one of these of an integer on every launch.
_stream = functools.lru_cache(256)(driver.CUstream)


def _checked(result: tuple[Any, ...], function: str) -> Any:
    if result[0] == driver.CUresult.CUDA_ERROR_OUT_OF_MEMORY:
        raise MemoryError(f"the GPU is out of memory ({function} failed)")
    enforce.cuda(result[0], function)
    return result[-1]


def _call(function: str, *arguments: object) -> Any:
    return _checked(getattr(driver, function)(*arguments), function)


@functools.cache
def _initialise() -> None:
    try:
        result = driver.cuInit(0)
    except (RuntimeError, OSError) as error:
        raise LoadError(
            f"no NVIDIA driver was found ({error}). Install it, so that nvidia-smi lists the GPU "
            '(a container needs --gpus all), or use "cpu"'
        ) from error
    _checked(result, "cuInit")
    _fork_guard.watch()


def device_count() -> int:
    _fork_guard.check()
    _initialise()
    return int(_call("cuDeviceGetCount"))


def device_of(pointer: int) -> int:
    """The index of the GPU that holds an address."""
    _initialise()
    ordinal = driver.CUpointer_attribute.CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL
    status, index = driver.cuPointerGetAttribute(ordinal, pointer)
    if status != 0:
        raise ValueError(f"{pointer:#x} is not an address in CUDA's memory ({status.name})")
    return int(index)


class CudaRuntime(PooledRuntime):
    """Works in the device's primary context, which it shares with every framework."""

    def __init__(self, index: int) -> None:
        self.name = f"cuda:{index}"
        self.device = (DLPACK_CUDA, index)
        self._handle = _call("cuDeviceGet", index)
        self._context = _call("cuDevicePrimaryCtxRetain", self._handle)
        self._context_address = int(self._context)
        major, minor = (self._attribute(f"COMPUTE_CAPABILITY_{p}") for p in ("MAJOR", "MINOR"))
        self.limits = Limits(
            lanes=self._attribute("WARP_SIZE"),
            shared_bytes=self._attribute("MAX_SHARED_MEMORY_PER_BLOCK_OPTIN"),
            multiprocessors=self._attribute("MULTIPROCESSOR_COUNT"),
            cluster=_PORTABLE_CLUSTER if major >= 9 else 1,
            has_matrix_instruction=(major, minor) == (9, 0),
        )
        release = int(_call("cuDriverGetVersion")) // 1000
        self.compiler = Nvrtc(10 * major + minor, driver_release=release)
        # Virtual GPUs have no pools, and nor has Windows in TCC mode.
        has_pools = bool(self._attribute("MEMORY_POOLS_SUPPORTED"))
        super().__init__(int(_call("cuDeviceTotalMem", self._handle)), has_sound_pools=has_pools)

    def _attribute(self, name: str) -> int:
        attribute = getattr(driver.CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{name}")
        return int(_call("cuDeviceGetAttribute", attribute, self._handle))

    def describe(self) -> str:
        model = _call("cuDeviceGetName", 128, self._handle).partition(b"\0")[0].decode()
        return f"{model}, {self._memory_bytes / 2**30:.0f} GiB"

    def enter(self) -> object:
        if _fork_guard.forked:
            _fork_guard.check()
        status, current = driver.cuCtxGetCurrent()
        if status == 0 and int(current) == self._context_address:
            return False
        _call("cuCtxPushCurrent", self._context)
        return True

    def leave(self, token: object) -> None:
        if token:
            _call("cuCtxPopCurrent")

    @functools.cached_property
    def _pool(self) -> object:
        """One of our own: the default pool's settings belong to the application."""
        if self._blocks:
            raise RuntimeError(
                f"{self.name} has no memory pools, so a graph cannot allocate: "
                "capture in a Context that has an allocator"
            )
        properties = driver.CUmemPoolProps()
        properties.allocType = driver.CUmemAllocationType.CU_MEM_ALLOCATION_TYPE_PINNED
        properties.location.type = driver.CUmemLocationType.CU_MEM_LOCATION_TYPE_DEVICE
        properties.location.id = self.device[1]
        pool: object = _call("cuMemPoolCreate", properties)
        threshold = driver.CUmemPool_attribute.CU_MEMPOOL_ATTR_RELEASE_THRESHOLD
        _call("cuMemPoolSetAttribute", pool, threshold, driver.cuuint64_t(self._kept_bytes))
        return pool

    def _take(self, nbytes: int, stream: int) -> int:
        result = driver.cuMemAllocFromPoolAsync(nbytes, self._pool, stream)
        return int(_checked(result, "cuMemAllocFromPoolAsync"))

    def free(self, address: int, stream: int) -> None:
        driver.cuMemFreeAsync(address, stream)

    def _new_block(self, nbytes: int) -> int:
        return int(_call("cuMemAlloc", nbytes))

    def _delete_blocks(self, addresses: list[int]) -> None:
        _call("cuCtxSynchronize")
        for address in addresses:
            _call("cuMemFree", address)

    def trim(self) -> None:
        super().trim()
        if "_pool" in vars(self):
            _call("cuMemPoolTrimTo", self._pool, 0)

    def free_bytes(self) -> int:
        status, free, _ = driver.cuMemGetInfo()
        enforce.cuda(status, "cuMemGetInfo")
        return int(free)

    def upload(self, target: int, source: int, nbytes: int, stream: int) -> None:
        _call("cuMemcpyHtoDAsync", target, source, nbytes, stream)
        self.synchronize(stream)  # Pinned memory is read only in the stream's order.

    def download(self, target: int, source: int, nbytes: int, stream: int) -> None:
        _call("cuMemcpyDtoHAsync", target, source, nbytes, stream)
        self.synchronize(stream)

    def new_stream(self) -> int:
        """One that does not wait for the default stream. It is never destroyed."""
        return int(_call("cuStreamCreate", int(driver.CUstream_flags.CU_STREAM_NON_BLOCKING)))

    def order(self, first: int, then: int) -> None:
        event = _call("cuEventCreate", int(driver.CUevent_flags.CU_EVENT_DISABLE_TIMING))
        try:
            _call("cuEventRecord", event, first)
            _call("cuStreamWaitEvent", then, event, 0)
        finally:
            driver.cuEventDestroy(event)

    def synchronize(self, stream: int) -> None:
        result = driver.cuStreamSynchronize(_stream(stream))
        if result[0] != 0:
            _checked(result, "cuStreamSynchronize")
        if self._blocks:
            self._blocks.shrink()

    def is_capturing(self, stream: int) -> bool:
        status, state = driver.cuStreamIsCapturing(stream)
        return bool(status == 0 and state != 0)

    @contextlib.contextmanager
    def relaxed_capture(self) -> Iterator[None]:
        """Lets this thread allocate outside the graph, as the making of a handle does."""
        relaxed = driver.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_RELAXED
        before = _call("cuThreadExchangeStreamCaptureMode", relaxed)
        try:
            yield
        finally:
            _call("cuThreadExchangeStreamCaptureMode", before)

    def new_error_flag(self) -> ctypes.c_int32:
        flags = driver.CU_MEMHOSTALLOC_PORTABLE | driver.CU_MEMHOSTALLOC_DEVICEMAP
        error_flag = ctypes.c_int32.from_address(int(_call("cuMemHostAlloc", 4, flags)))
        error_flag.value = 0
        return error_flag

    def load(self, binary: bytes, entry: str) -> object:
        function = _call("cuModuleGetFunction", _call("cuModuleLoadData", binary), entry.encode())
        limit = driver.CUfunction_attribute.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
        _call("cuFuncSetAttribute", function, limit, self.limits.shared_bytes)
        return function

    def launcher(self, function: object, blocks: int, threads: int, shared: int) -> Launcher:
        enqueue = driver.cuLaunchKernel

        def launch(stream: int, parameters: int) -> None:
            queue = _stream(stream)
            result = enqueue(function, blocks, 1, 1, threads, 1, 1, shared, queue, parameters, 0)
            if result[0] != 0:
                _checked(result, "cuLaunchKernel")

        return launch
