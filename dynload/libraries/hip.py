"""The HIP runtime: devices, memory, streams, events and kernel launches."""

from __future__ import annotations

from dynload import status
from dynload.libraries.rocm import RocmLibrary
from dynload.system import names

TYPE_CHECKING = False
if TYPE_CHECKING:
    from dynload.binary import Binary
    from dynload.prototypes import Prototype

STATUSES = status.Statuses(
    "hip",
    """
    typedef enum {
        hipSuccess = 0, hipErrorInvalidValue = 1, hipErrorOutOfMemory = 2,
        hipErrorNotInitialized = 3, hipErrorDeinitialized = 4, hipErrorProfilerDisabled = 5,
        hipErrorProfilerNotInitialized = 6, hipErrorProfilerAlreadyStarted = 7,
        hipErrorProfilerAlreadyStopped = 8, hipErrorInvalidConfiguration = 9,
        hipErrorInvalidPitchValue = 12, hipErrorInvalidSymbol = 13,
        hipErrorInvalidDevicePointer = 17, hipErrorInvalidMemcpyDirection = 21,
        hipErrorInsufficientDriver = 35, hipErrorMissingConfiguration = 52,
        hipErrorPriorLaunchFailure = 53, hipErrorInvalidDeviceFunction = 98, hipErrorNoDevice = 100,
        hipErrorInvalidDevice = 101, hipErrorInvalidImage = 200, hipErrorInvalidContext = 201,
        hipErrorContextAlreadyCurrent = 202, hipErrorMapFailed = 205, hipErrorUnmapFailed = 206,
        hipErrorArrayIsMapped = 207, hipErrorAlreadyMapped = 208, hipErrorNoBinaryForGpu = 209,
        hipErrorAlreadyAcquired = 210, hipErrorNotMapped = 211, hipErrorNotMappedAsArray = 212,
        hipErrorNotMappedAsPointer = 213, hipErrorECCNotCorrectable = 214,
        hipErrorUnsupportedLimit = 215, hipErrorContextAlreadyInUse = 216,
        hipErrorPeerAccessUnsupported = 217, hipErrorInvalidKernelFile = 218,
        hipErrorInvalidGraphicsContext = 219, hipErrorInvalidSource = 300,
        hipErrorFileNotFound = 301, hipErrorSharedObjectSymbolNotFound = 302,
        hipErrorSharedObjectInitFailed = 303, hipErrorOperatingSystem = 304,
        hipErrorInvalidHandle = 400, hipErrorIllegalState = 401, hipErrorNotFound = 500,
        hipErrorNotReady = 600, hipErrorIllegalAddress = 700, hipErrorLaunchOutOfResources = 701,
        hipErrorLaunchTimeOut = 702, hipErrorPeerAccessAlreadyEnabled = 704,
        hipErrorPeerAccessNotEnabled = 705, hipErrorSetOnActiveProcess = 708,
        hipErrorContextIsDestroyed = 709, hipErrorAssert = 710,
        hipErrorHostMemoryAlreadyRegistered = 712, hipErrorHostMemoryNotRegistered = 713,
        hipErrorLaunchFailure = 719, hipErrorCooperativeLaunchTooLarge = 720,
        hipErrorNotSupported = 801, hipErrorStreamCaptureUnsupported = 900,
        hipErrorStreamCaptureInvalidated = 901, hipErrorStreamCaptureMerge = 902,
        hipErrorStreamCaptureUnmatched = 903, hipErrorStreamCaptureUnjoined = 904,
        hipErrorStreamCaptureIsolation = 905, hipErrorStreamCaptureImplicit = 906,
        hipErrorCapturedEvent = 907, hipErrorStreamCaptureWrongThread = 908,
        hipErrorGraphExecUpdateFailure = 910, hipErrorUnknown = 999, hipErrorRuntimeMemory = 1052,
        hipErrorRuntimeOther = 1053
    } hipError_t;
    """,
    {
        "hipErrorInvalidValue": status.BAD_ARGUMENT,
        "hipErrorOutOfMemory": status.NO_MEMORY,
        "hipErrorNoDevice": "no AMD GPU is visible; check HIP_VISIBLE_DEVICES and /dev/kfd's group",
        "hipErrorInvalidDevice": "there is no GPU of that number",
        "hipErrorInvalidDeviceFunction": status.WRONG_GPU,
        "hipErrorNoBinaryForGpu": status.WRONG_GPU,
        "hipErrorInvalidHandle": status.BAD_HANDLE,
        "hipErrorIllegalAddress": status.KERNEL_FAULT,
        "hipErrorLaunchFailure": status.KERNEL_FAULT,
    },
)

DECLARATIONS = """
#define hipStreamDefault 0
#define hipStreamNonBlocking 1
#define hipEventDefault 0
#define hipEventBlockingSync 1
#define hipEventDisableTiming 2
#define hipHostMallocDefault 0

typedef int hipDevice_t;
typedef void *hipDeviceptr_t;
typedef struct ihipStream_t *hipStream_t;
typedef struct ihipEvent_t *hipEvent_t;
typedef struct ihipModule_t *hipModule_t;
typedef struct ihipModuleSymbol_t *hipFunction_t;
typedef struct ihipMemPoolHandle_t *hipMemPool_t;

/* Devices. Only the names are read from the properties; attributes give the rest. */
typedef struct {
    char name[256];
    size_t _skipped[113];
    char gcnArchName[256];
    size_t _rest[7];
} hipDeviceProp_tR0600;
typedef hipDeviceProp_tR0600 hipDeviceProp_t;
typedef enum {
    hipDeviceAttributeIntegrated = 16, hipDeviceAttributeL2CacheSize = 19,
    hipDeviceAttributeComputeCapabilityMajor = 23, hipDeviceAttributeMaxBlockDimX = 26,
    hipDeviceAttributeMaxGridDimX = 29, hipDeviceAttributeMaxGridDimY = 30,
    hipDeviceAttributeMaxGridDimZ = 31, hipDeviceAttributeMaxThreadsPerBlock = 56,
    hipDeviceAttributeMaxThreadsPerMultiProcessor = 57,
    hipDeviceAttributeComputeCapabilityMinor = 61, hipDeviceAttributeMultiprocessorCount = 63,
    hipDeviceAttributeMaxRegistersPerBlock = 71, hipDeviceAttributeMaxSharedMemoryPerBlock = 74,
    hipDeviceAttributeSharedMemPerBlockOptin = 75, hipDeviceAttributeWarpSize = 87,
    hipDeviceAttributeMemoryPoolsSupported = 88,
    hipDeviceAttributeMaxSharedMemoryPerMultiprocessor = 10002
} hipDeviceAttribute_t;

hipError_t hipInit(unsigned int flags);
hipError_t hipDriverGetVersion(int *version);
hipError_t hipRuntimeGetVersion(int *version);
hipError_t hipGetLastError(void);
const char *hipGetErrorName(hipError_t error);
const char *hipGetErrorString(hipError_t error);
hipError_t hipGetDeviceCount(int *count);
hipError_t hipGetDevice(int *device);
hipError_t hipSetDevice(int device);
hipError_t hipDeviceGetName(char *name, int length, hipDevice_t device);
hipError_t hipDeviceGetAttribute(int *value, hipDeviceAttribute_t attribute, int device);
hipError_t hipGetDeviceProperties(hipDeviceProp_t *properties, int device);
hipError_t hipDeviceTotalMem(size_t *bytes, hipDevice_t device);
hipError_t hipDeviceSynchronize(void);

/* Memory */
typedef enum {
    hipMemcpyHostToHost = 0, hipMemcpyHostToDevice = 1, hipMemcpyDeviceToHost = 2,
    hipMemcpyDeviceToDevice = 3, hipMemcpyDefault = 4
} hipMemcpyKind;
typedef enum {
    hipMemoryTypeUnregistered = 0, hipMemoryTypeHost = 1, hipMemoryTypeDevice = 2,
    hipMemoryTypeManaged = 3
} hipMemoryType;
typedef struct {
    hipMemoryType type;
    int device;
    void *devicePointer;
    void *hostPointer;
    int isManaged;
    unsigned int allocationFlags;
} hipPointerAttribute_t;

hipError_t hipMalloc(void **pointer, size_t bytes);
hipError_t hipFree(void *pointer);
hipError_t hipHostMalloc(void **pointer, size_t bytes, unsigned int flags);
hipError_t hipHostFree(void *pointer);
hipError_t hipMemGetInfo(size_t *free, size_t *total);
hipError_t hipPointerGetAttributes(hipPointerAttribute_t *attributes, const void *pointer);
hipError_t hipMemcpy(void *to, const void *from, size_t bytes, hipMemcpyKind kind);
hipError_t hipMemcpyAsync(void *to, const void *from, size_t bytes, hipMemcpyKind kind,
    hipStream_t stream);
hipError_t hipMemcpy2DAsync(void *to, size_t toPitch, const void *from, size_t fromPitch,
    size_t width, size_t height, hipMemcpyKind kind, hipStream_t stream);
hipError_t hipMemset(void *to, int value, size_t bytes);
hipError_t hipMemsetAsync(void *to, int value, size_t bytes, hipStream_t stream);
hipError_t hipMemsetD32Async(hipDeviceptr_t to, int value, size_t count, hipStream_t stream);

/* Stream-ordered memory */
typedef enum {
    hipMemPoolAttrReleaseThreshold = 4, hipMemPoolAttrReservedMemCurrent = 5,
    hipMemPoolAttrReservedMemHigh = 6, hipMemPoolAttrUsedMemCurrent = 7,
    hipMemPoolAttrUsedMemHigh = 8
} hipMemPoolAttr;
typedef enum { hipMemAllocationTypePinned = 1 } hipMemAllocationType;
typedef enum { hipMemHandleTypeNone = 0 } hipMemAllocationHandleType;
typedef enum { hipMemLocationTypeDevice = 1 } hipMemLocationType;
typedef struct { hipMemLocationType type; int id; } hipMemLocation;
typedef struct {
    hipMemAllocationType allocType;
    hipMemAllocationHandleType handleTypes;
    hipMemLocation location;
    size_t _rest[9];
} hipMemPoolProps;

hipError_t hipMallocAsync(void **pointer, size_t bytes, hipStream_t stream);
hipError_t hipMallocFromPoolAsync(void **pointer, size_t bytes, hipMemPool_t pool,
    hipStream_t stream);
hipError_t hipFreeAsync(void *pointer, hipStream_t stream);
hipError_t hipDeviceGetDefaultMemPool(hipMemPool_t *pool, int device);
hipError_t hipMemPoolCreate(hipMemPool_t *pool, const hipMemPoolProps *properties);
hipError_t hipMemPoolDestroy(hipMemPool_t pool);
hipError_t hipMemPoolGetAttribute(hipMemPool_t pool, hipMemPoolAttr attribute, void *value);
hipError_t hipMemPoolSetAttribute(hipMemPool_t pool, hipMemPoolAttr attribute, void *value);
hipError_t hipMemPoolTrimTo(hipMemPool_t pool, size_t bytesToKeep);

/* Streams and events */
typedef enum {
    hipStreamCaptureStatusNone = 0, hipStreamCaptureStatusActive = 1,
    hipStreamCaptureStatusInvalidated = 2
} hipStreamCaptureStatus;

hipError_t hipStreamCreate(hipStream_t *stream);
hipError_t hipStreamCreateWithFlags(hipStream_t *stream, unsigned int flags);
hipError_t hipStreamDestroy(hipStream_t stream);
hipError_t hipStreamGetDevice(hipStream_t stream, hipDevice_t *device);
hipError_t hipStreamIsCapturing(hipStream_t stream, hipStreamCaptureStatus *status);
hipError_t hipStreamQuery(hipStream_t stream);
hipError_t hipStreamSynchronize(hipStream_t stream);
hipError_t hipStreamWaitEvent(hipStream_t stream, hipEvent_t event, unsigned int flags);
hipError_t hipEventCreate(hipEvent_t *event);
hipError_t hipEventCreateWithFlags(hipEvent_t *event, unsigned int flags);
hipError_t hipEventDestroy(hipEvent_t event);
hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream);
hipError_t hipEventQuery(hipEvent_t event);
hipError_t hipEventSynchronize(hipEvent_t event);
hipError_t hipEventElapsedTime(float *milliseconds, hipEvent_t start, hipEvent_t stop);

/* Kernels */
typedef enum {
    HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK = 0, HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES = 1,
    HIP_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES = 3, HIP_FUNC_ATTRIBUTE_NUM_REGS = 4,
    HIP_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES = 8
} hipFunction_attribute;

hipError_t hipModuleLoadData(hipModule_t *module, const void *image);
hipError_t hipModuleUnload(hipModule_t module);
hipError_t hipModuleGetFunction(hipFunction_t *function, hipModule_t module, const char *name);
hipError_t hipFuncGetAttribute(int *value, hipFunction_attribute attribute, hipFunction_t function);
hipError_t hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, hipFunction_t function,
    int blockSize, size_t sharedBytes);
hipError_t hipModuleLaunchKernel(hipFunction_t function, unsigned int gridX, unsigned int gridY,
    unsigned int gridZ, unsigned int blockX, unsigned int blockY, unsigned int blockZ,
    unsigned int sharedBytes, hipStream_t stream, void **arguments, void **extra);
"""


class Hip(RocmLibrary):
    """Follows ROCm 6's header, where ``hipGetDeviceProperties`` is a macro for its R0600 form."""

    def _prototype(self, name: str) -> Prototype | None:
        return super()._prototype(name) or super()._prototype(name.removesuffix("R0600"))

    def _address(self, binary: Binary, name: str) -> int | None:
        # The plain symbol is exported too, but it fills in ROCm 5's layout.
        return binary.address(f"{name}R0600" if name == "hipGetDeviceProperties" else name)

    def _ask_version(self) -> str:
        number = self.ffi.new("int *")
        self.checked.hipRuntimeGetVersion(number)
        return f"{number[0] // 10**7}.{number[0] // 10**5 % 100}.{number[0] % 10**5}"


hip = Hip(
    "hip",
    names("libamdhip64.so", windows="amdhip64_*.dll"),
    STATUSES.enum + DECLARATIONS,
    check=STATUSES.check,
)
