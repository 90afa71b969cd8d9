"""A Cholesky factorisation by cuSOLVER, through `dynload` and cuda-python alone. It needs a GPU."""

import numpy as np
from cuda.bindings import driver

from dynload import cublas, cusolver, enforce


def cuda(function, *arguments):
    status, *results = function(*arguments)
    enforce.cuda(status, function.__name__)
    return results[0] if results else None


def allocate(nbytes):
    address = cuda(driver.cuMemAlloc, nbytes)
    return address, cusolver.ffi.cast("void *", int(address))


n = 100
x = np.random.default_rng(0).standard_normal((n, 2 * n))
a = x @ x.T
factor, info = np.empty((n, n), order="F"), np.empty(1, np.int32)

cuda(driver.cuInit, 0)
cuda(driver.cuCtxSetCurrent, cuda(driver.cuDevicePrimaryCtxRetain, 0))
(a_address, a_pointer), (info_address, info_pointer) = allocate(a.nbytes), allocate(info.nbytes)
cuda(driver.cuMemcpyHtoD, a_address, a.ctypes.data, a.nbytes)

handle, length = cusolver.ffi.new("cusolverDnHandle_t *"), cusolver.ffi.new("int *")
cusolver.checked.cusolverDnCreate(handle)
problem = (handle[0], cublas.CUBLAS_FILL_MODE_LOWER, n, a_pointer, n)
cusolver.checked.cusolverDnDpotrf_bufferSize(*problem, length)
work_address, work_pointer = allocate(a.itemsize * max(length[0], 1))
cusolver.checked.cusolverDnDpotrf(*problem, work_pointer, length[0], info_pointer)

cuda(driver.cuMemcpyDtoH, factor.ctypes.data, a_address, a.nbytes)
cuda(driver.cuMemcpyDtoH, info.ctypes.data, info_address, info.nbytes)
cusolver.checked.cusolverDnDestroy(handle[0])
for address in (a_address, info_address, work_address):
    cuda(driver.cuMemFree, address)

enforce.info(info, "potrf")
assert np.allclose(np.tril(factor), np.linalg.cholesky(a))
print(f"cuSOLVER {cusolver.version} at {cusolver.path} factored a {n} x {n} matrix")
