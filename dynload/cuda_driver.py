"""Which release of CUDA the installed driver and GPUs can run. Asking does not start CUDA."""

from __future__ import annotations

import ctypes

from dynload.system import names

(SONAME,) = names("libcuda.so.1", windows="nvcuda.dll")

_CAPABILITY_MAJOR, _CAPABILITY_MINOR = 75, 76  # CUdevice_attribute
_OLDEST_GPU_OF_CUDA_13 = (7, 5)


def newest_release(soname: str = SONAME) -> int | None:
    """CUDA's major version, or None without a driver. The GPUs count once CUDA has started."""
    try:
        driver = ctypes.CDLL(soname)
    except OSError:
        return None
    version, count = ctypes.c_int(), ctypes.c_int()
    if driver.cuDriverGetVersion(ctypes.byref(version)):
        return None
    ordinals = range(0 if driver.cuDeviceGetCount(ctypes.byref(count)) else count.value)
    if any(_capability(driver, ordinal) < _OLDEST_GPU_OF_CUDA_13 for ordinal in ordinals):
        return min(version.value // 1000, 12)
    return version.value // 1000


def _capability(driver: ctypes.CDLL, ordinal: int) -> tuple[int, int]:
    device, major, minor = ctypes.c_int(), ctypes.c_int(), ctypes.c_int()
    driver.cuDeviceGet(ctypes.byref(device), ordinal)
    driver.cuDeviceGetAttribute(ctypes.byref(major), _CAPABILITY_MAJOR, device)
    driver.cuDeviceGetAttribute(ctypes.byref(minor), _CAPABILITY_MINOR, device)
    return major.value, minor.value
