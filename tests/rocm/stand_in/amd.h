// The part of AMD's ABI that the stand-in serves, as ROCm 6's headers lay it out.
// With WITH_AMD_HEADERS it gives way to those headers, which then judge every definition.

#pragma once
#include <stddef.h>
#include <stdint.h>

#ifdef WITH_AMD_HEADERS
#include <hip/hip_runtime_api.h>
#include <hip/hiprtc.h>
#include <rocblas/rocblas.h>
#include <rocsolver/rocsolver.h>
#else

enum hipError_t {
  hipSuccess = 0, hipErrorInvalidValue = 1, hipErrorOutOfMemory = 2,
  hipErrorInvalidConfiguration = 9, hipErrorInvalidMemcpyDirection = 21,
  hipErrorInvalidDevice = 101, hipErrorInvalidImage = 200, hipErrorNoBinaryForGpu = 209,
  hipErrorInvalidHandle = 400, hipErrorNotFound = 500, hipErrorNotReady = 600,
  hipErrorIllegalAddress = 700, hipErrorNotSupported = 801,
  hipErrorStreamCaptureUnsupported = 900,
};
enum hipDeviceAttribute_t {
  hipDeviceAttributeMultiprocessorCount = 63, hipDeviceAttributeMaxSharedMemoryPerBlock = 74,
  hipDeviceAttributeWarpSize = 87,
};
enum hipMemcpyKind {
  hipMemcpyHostToDevice = 1, hipMemcpyDeviceToHost = 2, hipMemcpyDeviceToDevice = 3,
};
enum hipStreamCaptureStatus { hipStreamCaptureStatusNone = 0, hipStreamCaptureStatusActive = 1 };
enum : unsigned { hipStreamNonBlocking = 1, hipEventDisableTiming = 2, hipHostMallocDefault = 0 };

struct hipDeviceProp_tR0600 {
  char name[256], others[904], gcnArchName[256], more[56];
};
typedef int hipDevice_t;
typedef struct ihipStream_t *hipStream_t;
typedef struct ihipEvent_t *hipEvent_t;
typedef struct ihipModule_t *hipModule_t;
typedef struct ihipModuleSymbol_t *hipFunction_t;

enum hiprtcResult {
  HIPRTC_SUCCESS = 0, HIPRTC_ERROR_INVALID_INPUT = 3, HIPRTC_ERROR_INVALID_OPTION = 5,
  HIPRTC_ERROR_COMPILATION = 6,
};
typedef struct _hiprtcProgram *hiprtcProgram;

enum rocblas_status {
  rocblas_status_success = 0, rocblas_status_invalid_handle = 1, rocblas_status_not_implemented = 2,
  rocblas_status_invalid_pointer = 3, rocblas_status_invalid_size = 4,
  rocblas_status_memory_error = 5, rocblas_status_size_query_mismatch = 8,
  rocblas_status_size_increased = 9, rocblas_status_size_unchanged = 10,
  rocblas_status_invalid_value = 11,
};
enum rocblas_operation {
  rocblas_operation_none = 111, rocblas_operation_transpose = 112,
  rocblas_operation_conjugate_transpose = 113,
};
enum rocblas_fill { rocblas_fill_upper = 121, rocblas_fill_lower = 122 };
enum rocblas_diagonal { rocblas_diagonal_non_unit = 131, rocblas_diagonal_unit = 132 };
enum rocblas_side { rocblas_side_left = 141, rocblas_side_right = 142 };
enum rocblas_svect { rocblas_svect_singular = 192, rocblas_svect_none = 194 };
enum rocblas_workmode { rocblas_outofplace = 201, rocblas_inplace = 202 };
enum rocblas_evect { rocblas_evect_original = 211, rocblas_evect_none = 213 };
enum rocblas_atomics_mode { rocblas_atomics_not_allowed = 0, rocblas_atomics_allowed = 1 };
struct rocblas_float_complex { float x, y; };
struct rocblas_double_complex { double x, y; };
typedef int32_t rocblas_int;
typedef int64_t rocblas_stride;
typedef struct _rocblas_handle *rocblas_handle;

#endif
