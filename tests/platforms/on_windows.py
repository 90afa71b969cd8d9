"""What only Windows can show. `.ci/platforms` names this file, and runs it under Wine."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from dynload import Library, LoadError, cublas, cusolver, lapack
from dynload.libraries.nvrtc import nvrtc
from solvers.kernels.gpu import cache
from tests.kernels import launches
from tests.kernels.offline import H100, ReportingNvrtc

ROOT = Path(__file__).parents[2]


def python(*arguments, **options):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_it_installs_and_the_installed_copy_works(tmp_path):
    offline = ["--no-build-isolation", "--no-deps", "--no-index"]
    python("-m", "pip", "install", *offline, "--target", tmp_path, ROOT)
    report = python("-m", "solvers", "doctor", cwd=tmp_path)
    assert f"solvers from {tmp_path}" in report
    assert "Ready on cpu" in report and "use WSL" in report


def test_lapack_is_numpys_own():
    assert (Path(lapack.path).parent.name, lapack.found_by) == ("numpy.libs", "already loaded")


def test_nvidias_wheels_open():
    paths = [Path(library.path).name for library in (cusolver, cublas, nvrtc)]
    assert paths == ["cusolver64_12.dll", "cublas64_13.dll", "nvrtc64_130_0.dll"]
    assert cusolver.version.startswith("12.") and cusolver.has("cusolverDnDgeqrf")
    assert cusolver.CUBLAS_OP_C == 2


def test_nvrtc_compiles_our_sources(tmp_path, monkeypatch):
    monkeypatch.setenv("SOLVERS_CACHE_DIR", str(tmp_path))
    kernels = [use.kernel for use in launches.hardest_uses(H100)[::10]]
    for kernel in kernels:
        cache.compiled(ReportingNvrtc(), kernel.entry, kernel.source(32))
    assert len(list(tmp_path.iterdir())) == len(kernels) > 5


@pytest.mark.parametrize(
    ("variable", "folder", "found_by"),
    [
        ("PATH", "", "system loader"),
        ("CONDA_PREFIX", "Library/bin", "conda"),
        ("CUDA_HOME", "bin", "CUDA_HOME"),
        ("CUDA_HOME", "bin/x64", "CUDA_HOME"),
        ("DYNLOAD_TOY", "bin", "DYNLOAD_TOY"),
    ],
)
def test_each_place_is_searched_for_the_newest(variable, folder, found_by, tmp_path, monkeypatch):
    stem = f"toy{abs(hash(tmp_path))}"
    toy = Library("toy", [f"{stem}_*.dll"], "int ffi_call(void);")
    with pytest.raises(LoadError, match="not on PATH"):
        toy.path  # noqa: B018
    (tmp_path / folder).mkdir(parents=True, exist_ok=True)
    (sample,) = Path(sys.base_prefix).glob("Library/bin/ffi-*.dll")
    for version in (9, 10):
        shutil.copy(sample, tmp_path / folder / f"{stem}_{version}.dll")
    monkeypatch.setenv(variable, os.fspath(tmp_path))
    assert (Path(toy.path), toy.found_by) == (tmp_path / folder / f"{stem}_10.dll", found_by)
