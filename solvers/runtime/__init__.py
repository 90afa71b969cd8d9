"""The host and the GPUs behind one protocol: memory, streams, events, compiling and launching."""

from solvers.runtime.protocol import (
    ALIGNMENT,
    DLPACK_CUDA,
    DLPACK_ROCM,
    HOST,
    Allocator,
    CompileError,
    Compiler,
    DeviceId,
    GpuRuntime,
    Launcher,
    Limits,
    Queue,
    Routine,
    Runtime,
    current,
    refuse_capture,
)

__all__ = [
    "ALIGNMENT",
    "DLPACK_CUDA",
    "DLPACK_ROCM",
    "HOST",
    "Allocator",
    "CompileError",
    "Compiler",
    "DeviceId",
    "GpuRuntime",
    "Launcher",
    "Limits",
    "Queue",
    "Routine",
    "Runtime",
    "current",
    "refuse_capture",
]
