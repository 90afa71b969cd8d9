"""What NVIDIA's libraries share: C types, install layouts and the driver's status codes.

The driver itself is left to cuda-python.
"""

from __future__ import annotations

from dynload import status
from dynload.prototypes import precisions
from dynload.system import names
from dynload.toolkit import ToolkitLibrary

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from dynload.search import Place

TYPES = """
typedef struct CUstream_st *cudaStream_t;
typedef struct { float x, y; } cuComplex;
typedef struct { double x, y; } cuDoubleComplex;
typedef enum { CUDA_R_32F = 0, CUDA_R_64F = 1, CUDA_C_32F = 4, CUDA_C_64F = 5 } cudaDataType;
typedef cudaDataType cudaDataType_t;
typedef enum { MAJOR_VERSION = 0, MINOR_VERSION = 1, PATCH_LEVEL = 2 } libraryPropertyType;
"""

# The second letter is the lowest precision used. Besides the usual four, H and K are float16, B
# and E bfloat16, and X and Y TensorFloat-32, each for real and for complex numbers.
_MIXED_PRECISIONS = "SS SH SB SX DD DS DH DB DX CC CK CE CY ZZ ZC ZK ZE ZY"


class CudaLibrary(ToolkitLibrary):
    """It has two sonames: that of CUDA 13, and that of CUDA 12."""

    _marks = precisions("SDCZ", "cuComplex", "cuDoubleComplex", more={"<tt>": _MIXED_PRECISIONS})
    _toolkit = ("cublas", "cusolver")
    _advice = (
        "install NVIDIA's wheels (pip install 'cuda-toolkit[cublas,cusolver,cusparse,nvjitlink]"
        "==13.*', or 12.* for an older driver)"
    )
    _wheels = names("nvidia/*/lib", windows="nvidia/*/bin/x86_64 nvidia/*/bin")
    _homes = (("CUDA_HOME", "/usr/local/cuda"), ("CUDA_PATH", "/usr/local/cuda"))

    def _places(self) -> Iterator[Place]:
        from dynload.cuda_driver import newest_release

        if newest_release() == 12:
            # The usual search follows, since CUDA 13 may serve another of the machine's GPUs.
            yield from self._places_of(self._sonames[-1:])
        yield from super()._places()

    def _preferred_places(self, sonames: Sequence[str]) -> Iterator[Place]:
        from dynload.search import pathfinder

        yield from super()._preferred_places(sonames)
        if sonames == self._sonames:  # It cannot be asked for one release.
            yield from pathfinder(self.name)

    def _ask_version(self) -> str:
        numbers = self.ffi.new("int[3]")
        for i, part in enumerate([self.MAJOR_VERSION, self.MINOR_VERSION, self.PATCH_LEVEL]):
            getattr(self.checked, f"{self.name}GetProperty")(part, numbers + i)
        return ".".join(map(str, numbers))


STATUSES = status.Statuses(
    "cuda",
    """
    typedef enum {
        CUDA_SUCCESS = 0, CUDA_ERROR_INVALID_VALUE = 1, CUDA_ERROR_OUT_OF_MEMORY = 2,
        CUDA_ERROR_NOT_INITIALIZED = 3, CUDA_ERROR_DEINITIALIZED = 4,
        CUDA_ERROR_PROFILER_DISABLED = 5, CUDA_ERROR_PROFILER_NOT_INITIALIZED = 6,
        CUDA_ERROR_PROFILER_ALREADY_STARTED = 7, CUDA_ERROR_PROFILER_ALREADY_STOPPED = 8,
        CUDA_ERROR_STUB_LIBRARY = 34, CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER = 36,
        CUDA_ERROR_DEVICE_UNAVAILABLE = 46, CUDA_ERROR_NO_DEVICE = 100,
        CUDA_ERROR_INVALID_DEVICE = 101, CUDA_ERROR_DEVICE_NOT_LICENSED = 102,
        CUDA_ERROR_INVALID_IMAGE = 200, CUDA_ERROR_INVALID_CONTEXT = 201,
        CUDA_ERROR_CONTEXT_ALREADY_CURRENT = 202, CUDA_ERROR_MAP_FAILED = 205,
        CUDA_ERROR_UNMAP_FAILED = 206, CUDA_ERROR_ARRAY_IS_MAPPED = 207,
        CUDA_ERROR_ALREADY_MAPPED = 208, CUDA_ERROR_NO_BINARY_FOR_GPU = 209,
        CUDA_ERROR_ALREADY_ACQUIRED = 210, CUDA_ERROR_NOT_MAPPED = 211,
        CUDA_ERROR_NOT_MAPPED_AS_ARRAY = 212, CUDA_ERROR_NOT_MAPPED_AS_POINTER = 213,
        CUDA_ERROR_ECC_UNCORRECTABLE = 214, CUDA_ERROR_UNSUPPORTED_LIMIT = 215,
        CUDA_ERROR_CONTEXT_ALREADY_IN_USE = 216, CUDA_ERROR_PEER_ACCESS_UNSUPPORTED = 217,
        CUDA_ERROR_INVALID_PTX = 218, CUDA_ERROR_INVALID_GRAPHICS_CONTEXT = 219,
        CUDA_ERROR_NVLINK_UNCORRECTABLE = 220, CUDA_ERROR_JIT_COMPILER_NOT_FOUND = 221,
        CUDA_ERROR_UNSUPPORTED_PTX_VERSION = 222, CUDA_ERROR_JIT_COMPILATION_DISABLED = 223,
        CUDA_ERROR_UNSUPPORTED_EXEC_AFFINITY = 224, CUDA_ERROR_UNSUPPORTED_DEVSIDE_SYNC = 225,
        CUDA_ERROR_CONTAINED = 226, CUDA_ERROR_INVALID_SOURCE = 300,
        CUDA_ERROR_FILE_NOT_FOUND = 301, CUDA_ERROR_SHARED_OBJECT_SYMBOL_NOT_FOUND = 302,
        CUDA_ERROR_SHARED_OBJECT_INIT_FAILED = 303, CUDA_ERROR_OPERATING_SYSTEM = 304,
        CUDA_ERROR_INVALID_HANDLE = 400, CUDA_ERROR_ILLEGAL_STATE = 401,
        CUDA_ERROR_LOSSY_QUERY = 402, CUDA_ERROR_NOT_FOUND = 500, CUDA_ERROR_NOT_READY = 600,
        CUDA_ERROR_ILLEGAL_ADDRESS = 700, CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES = 701,
        CUDA_ERROR_LAUNCH_TIMEOUT = 702, CUDA_ERROR_LAUNCH_INCOMPATIBLE_TEXTURING = 703,
        CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED = 704, CUDA_ERROR_PEER_ACCESS_NOT_ENABLED = 705,
        CUDA_ERROR_PRIMARY_CONTEXT_ACTIVE = 708, CUDA_ERROR_CONTEXT_IS_DESTROYED = 709,
        CUDA_ERROR_ASSERT = 710, CUDA_ERROR_TOO_MANY_PEERS = 711,
        CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED = 712,
        CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED = 713, CUDA_ERROR_HARDWARE_STACK_ERROR = 714,
        CUDA_ERROR_ILLEGAL_INSTRUCTION = 715, CUDA_ERROR_MISALIGNED_ADDRESS = 716,
        CUDA_ERROR_INVALID_ADDRESS_SPACE = 717, CUDA_ERROR_INVALID_PC = 718,
        CUDA_ERROR_LAUNCH_FAILED = 719, CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE = 720,
        CUDA_ERROR_TENSOR_MEMORY_LEAK = 721, CUDA_ERROR_NOT_PERMITTED = 800,
        CUDA_ERROR_NOT_SUPPORTED = 801, CUDA_ERROR_SYSTEM_NOT_READY = 802,
        CUDA_ERROR_SYSTEM_DRIVER_MISMATCH = 803, CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE = 804,
        CUDA_ERROR_MPS_CONNECTION_FAILED = 805, CUDA_ERROR_MPS_RPC_FAILURE = 806,
        CUDA_ERROR_MPS_SERVER_NOT_READY = 807, CUDA_ERROR_MPS_MAX_CLIENTS_REACHED = 808,
        CUDA_ERROR_MPS_MAX_CONNECTIONS_REACHED = 809, CUDA_ERROR_MPS_CLIENT_TERMINATED = 810,
        CUDA_ERROR_CDP_NOT_SUPPORTED = 811, CUDA_ERROR_CDP_VERSION_MISMATCH = 812,
        CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED = 900, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED = 901,
        CUDA_ERROR_STREAM_CAPTURE_MERGE = 902, CUDA_ERROR_STREAM_CAPTURE_UNMATCHED = 903,
        CUDA_ERROR_STREAM_CAPTURE_UNJOINED = 904, CUDA_ERROR_STREAM_CAPTURE_ISOLATION = 905,
        CUDA_ERROR_STREAM_CAPTURE_IMPLICIT = 906, CUDA_ERROR_CAPTURED_EVENT = 907,
        CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD = 908, CUDA_ERROR_TIMEOUT = 909,
        CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE = 910, CUDA_ERROR_EXTERNAL_DEVICE = 911,
        CUDA_ERROR_INVALID_CLUSTER_SIZE = 912, CUDA_ERROR_FUNCTION_NOT_LOADED = 913,
        CUDA_ERROR_INVALID_RESOURCE_TYPE = 914, CUDA_ERROR_INVALID_RESOURCE_CONFIGURATION = 915,
        CUDA_ERROR_KEY_ROTATION = 916, CUDA_ERROR_UNKNOWN = 999
    } CUresult;
    """,
    {
        "CUDA_ERROR_INVALID_VALUE": status.BAD_ARGUMENT,
        "CUDA_ERROR_OUT_OF_MEMORY": status.NO_MEMORY,
        "CUDA_ERROR_NOT_INITIALIZED": "call cuInit first; CUDA does not survive a fork",
        "CUDA_ERROR_STUB_LIBRARY": "a stub libcuda was loaded; take stubs/ off LD_LIBRARY_PATH",
        "CUDA_ERROR_NO_DEVICE": "no NVIDIA GPU is visible; check CUDA_VISIBLE_DEVICES",
        "CUDA_ERROR_INVALID_DEVICE": "there is no GPU of that number",
        "CUDA_ERROR_INVALID_CONTEXT": "no context is current on this thread",
        "CUDA_ERROR_NO_BINARY_FOR_GPU": status.WRONG_GPU,
        "CUDA_ERROR_UNSUPPORTED_PTX_VERSION": "the driver is older than the compiler; update it",
        "CUDA_ERROR_INVALID_HANDLE": status.BAD_HANDLE,
        "CUDA_ERROR_ILLEGAL_ADDRESS": status.KERNEL_FAULT,
        "CUDA_ERROR_MISALIGNED_ADDRESS": status.KERNEL_FAULT,
        "CUDA_ERROR_LAUNCH_FAILED": status.KERNEL_FAULT,
        "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH": "libcuda and the kernel module differ; reboot",
    },
)
