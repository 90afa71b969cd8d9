"""Other systems' names and missing functions, imposed on a process here."""

import pytest

from tests.dynload.conftest import build, python  # noqa: F401 - fixtures

LAPACK = """
void ilaver_(int *major, int *minor, int *patch) { *major = 3, *minor = 99, *patch = 0; }
void dgeqrf_(void) {}
"""


@pytest.mark.parametrize(
    ("file", "found_by"),
    [
        ("site/numpy/.dylibs/libscipy_openblas64_.dylib", "pip wheel"),
        ("conda/lib/libopenblas.0.dylib", "conda"),
        ("conda/lib/liblapack.3.dylib", "conda"),
    ],
)
def test_lapack_under_its_names_on_macos(file, found_by, build, python, tmp_path):  # noqa: F811
    path = build(tmp_path / file, LAPACK)
    code = f"""
        import ctypes, glob, importlib, sys
        sys.platform, sys.modules["numpy"] = "darwin", None
        sys.path[:] = [each for each in sys.path if "site-packages" not in each]
        sys.path.append("{tmp_path}/site")
        from dynload import lapack
        sys.base_prefix = ""
        print(lapack.path, lapack.found_by, lapack.version)
    """
    assert python(code, CONDA_PREFIX=tmp_path / "conda") == f"{path} {found_by} 3.99.0"


def test_the_cpu_works_without_fork_hooks_or_affinity(python):  # noqa: F811
    code = """
        import concurrent.futures.thread, logging, os, random, threading, numpy as np
        for name in ("register_at_fork", "sched_getaffinity"):
            vars(os).pop(name, None)
        import solvers
        from solvers.runtime.gpu import ForkGuard
        ForkGuard("A vendor").watch()
        print(solvers.solve(np.tile(2 * np.eye(3), (50_000, 1, 1)), np.ones(3)).mean())
    """
    assert python(code, SOLVERS_DEVICE="cpu") == "0.5"
