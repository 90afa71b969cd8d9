"""A device that has no memory left for a vendor's handle."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import solvers
from dynload import StatusError, cusolver, enforce, rocblas
from tests import matrices, ratios


def refuse_handles(ctx, patch):
    """With the statuses that the libraries give, neither of which speaks of memory."""
    if ctx.device.startswith("cuda"):
        library, name, check = cusolver, "cusolverDnCreate", enforce.cusolver
        status = cusolver.CUSOLVER_STATUS_INTERNAL_ERROR
    else:
        library, name, check = rocblas, "rocblas_create_handle", enforce.rocblas
        status = rocblas.rocblas_status_internal_error
    patch.setattr(library.checked, name, lambda handle: check(status, name))
    ctx._engine.vendor.release()


@pytest.mark.targets("stand-in-vendor", "cuda-vendor")
@pytest.mark.parametrize(
    ("free", "error", "words"),
    [(1 << 20, MemoryError, "is out of memory"), (1 << 33, StatusError, "(?i)internal_error")],
)
def test_no_handle_then_the_next_call_works(ctx, free, error, words):
    a = matrices.normal((2, 3, 3), "float32")
    with pytest.MonkeyPatch.context() as patch:
        refuse_handles(ctx, patch)
        patch.setattr(ctx._engine.runtime, "free_bytes", lambda: free)
        with pytest.raises(error, match=words):
            solvers.qr(a)
    ratios.assert_passes(ratios.qr(a, *solvers.qr(a)))


def calls_with_little_memory():
    """Run as a script: one line for each amount left free, starting before any library is open."""
    from cuda.bindings import driver

    ctx, held = solvers.Context("cuda:0", kernels=False), []
    exact = np.tile(np.diag(np.arange(1.0, 41)), (3, 1, 1))
    a = ctx.asarray(exact)  # This also gives our pool enough for every call's scratch.
    calls = {
        "qr": lambda: np.array_equal(abs(solvers.qr(a).R.numpy()), exact),
        "solve": lambda: np.allclose(solvers.solve(a, a).numpy(), np.eye(40)),
        "eigh": lambda: np.allclose(solvers.eigh(a)[0].numpy(), np.arange(1, 41)),
    }

    def outcome(call):
        try:
            return "right" if call() else "wrong"
        except MemoryError as error:
            return "refused" if "out of memory" in str(error) else repr(error)
        except StatusError as error:
            return repr(error)

    def take(nbytes):
        with ctx._working(()):
            status, address = driver.cuMemAlloc(nbytes)
        held.extend([] if int(status) else [address])
        return not int(status)

    spare = [take(megabytes << 20) for megabytes in (2, 8, 32, 128, 4096)]
    assert all(spare)
    for power in range(34, 19, -1):
        while take(1 << power):
            pass
    with ctx:
        for address in [None, *held[: len(spare)]]:
            if address:
                with ctx._working(()):
                    driver.cuMemFree(address)
            print(*(outcome(call) for call in calls.values()), flush=True)


@pytest.mark.gpu
@pytest.mark.skipif(
    not os.environ.get("FILL_THE_GPU"), reason="it starves other tests: set FILL_THE_GPU=1"
)
def test_a_device_that_is_really_full():
    command, root = [sys.executable, "-m", __name__], Path(__file__).parents[2]
    done = subprocess.run(command, cwd=root, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    first, *_, last = lines = done.stdout.splitlines()
    assert set(done.stdout.split()) == {"refused", "right"}, lines
    assert (first, last) == ("refused refused refused", "right right right"), lines


if __name__ == "__main__":
    calls_with_little_memory()
