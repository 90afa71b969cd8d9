"""The package as users get it: built, installed elsewhere, and run with cffi and NumPy alone."""

import importlib.metadata
import json
import os
import shutil
import subprocess
import sys
import tarfile
import zipfile
from email import message_from_bytes
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent

pytestmark = pytest.mark.slow

FOUR_OPERATIONS = """
import numpy as np
import solvers

rng = np.random.default_rng(0)
for n in (3, 70):
    a, b = rng.standard_normal((20, n, n)), rng.standard_normal((20, n, 2))
    q, r = solvers.qr(a)
    assert np.allclose(q @ r, a) and np.allclose(q.mT @ q, np.eye(n))
    assert np.allclose(a @ solvers.solve(a, b), b)
    w, v = solvers.eigh(a + a.mT)
    assert np.allclose((v * w[:, None]) @ v.mT, a + a.mT)
    assert np.allclose(solvers.lstsq(a[..., :2], b).solution, np.linalg.pinv(a[..., :2]) @ b)
print(solvers.__file__)
"""

WHAT_IMPORT_ADDS = """
import json, sys
import numpy

def libraries():
    with open("/proc/self/maps") as maps:
        return {line.split()[-1] for line in maps if ".so" in line}

modules, mapped = set(sys.modules), libraries()
import solvers
added = {name.partition(".")[0] for name in set(sys.modules) - modules}
print(json.dumps([sorted(added - sys.stdlib_module_names), sorted(libraries() - mapped)]))
"""


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def run_isolated(site, *arguments):
    """Run Python where it can import the standard library and `site`, and nothing else."""
    environment = {**os.environ, "PYTHONPATH": str(site), "SOLVERS_DEVICE": "cpu"}
    return run(sys.executable, "-S", *arguments, env=environment, cwd=site.parent)


def install(requirement, site, **variables):
    """Install without an index, and link this environment's cffi and NumPy in beside it."""
    options = ["--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir", "--target"]
    environment = os.environ | variables
    run(sys.executable, "-m", "pip", "install", *options, site, requirement, env=environment)
    for name in ("numpy", "cffi", "pycparser"):
        distribution = importlib.metadata.distribution(name)
        for top in {file.parts[0] for file in distribution.files} - {"..", "__pycache__", "bin"}:
            (site / top).symlink_to(distribution.locate_file(top))
    return site


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A copy of the working tree, since a build writes into its source."""
    pytest.importorskip("setuptools", "77")
    copy = tmp_path_factory.mktemp("source") / "checkout"
    leftovers = (".*", "__pycache__", "*.egg-info", "*.so", "build", "dist", "output", "*venv")
    shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(*leftovers))
    return copy


@pytest.fixture(scope="module")
def dist(source, tmp_path_factory):
    """The sdist, the wheel built from it, and the folder where that was done."""
    pytest.importorskip("build.__main__")
    folder = tmp_path_factory.mktemp("dist")
    command = [sys.executable, "-m", "build", "--no-isolation", "--outdir", folder]
    run(*command, "--sdist", source, cwd=folder)
    (sdist,) = folder.glob("*.tar.gz")
    run("tar", "-xzf", sdist, cwd=folder)
    unpacked = folder / sdist.name.removesuffix(".tar.gz")
    # The optimiser is most of the build's time, and every other test runs what it makes.
    run(*command, "--wheel", unpacked, cwd=folder, env=os.environ | {"CXXFLAGS": "-O0"})
    return sdist, next(folder.glob("*.whl")), unpacked


@pytest.fixture(scope="module")
def site(dist, tmp_path_factory):
    return install(dist[1], tmp_path_factory.mktemp("wheel") / "site")


def test_wheel_and_sdist_hold_every_file_of_the_packages(source, dist):
    files = {
        path.relative_to(source).as_posix()
        for package in ("dynload", "solvers")
        for path in (source / package).rglob("*")
        if path.is_file()
    }
    assert {"dynload/py.typed", "solvers/py.typed"} <= files
    assert any(name.endswith(".cu") for name in files)
    with tarfile.open(dist[0]) as sdist, zipfile.ZipFile(dist[1]) as wheel:
        assert not files - {name.partition("/")[2] for name in sdist.getnames()}
        assert not files - set(wheel.namelist())
        tops = {name.partition("/")[0] for name in wheel.namelist() if ".dist-info/" not in name}
    assert tops == {"dynload", "solvers"}


def test_only_cffi_and_numpy_are_required(dist):
    with zipfile.ZipFile(dist[1]) as wheel:
        (name,) = (name for name in wheel.namelist() if name.endswith("/METADATA"))
        metadata = message_from_bytes(wheel.read(name))
    required = [line for line in metadata.get_all("Requires-Dist") if "extra ==" not in line]
    assert sorted(line.partition(">")[0] for line in required) == ["cffi", "numpy"]
    assert metadata.get_all("Provides-Extra") == ["cuda12", "cuda13"]


def test_the_wheel_runs_all_four_operations(site):
    assert Path(run_isolated(site, "-c", FOUR_OPERATIONS).strip()).is_relative_to(site)


def test_the_wheel_passes_doctor(site):
    report = run_isolated(site, "-m", "solvers", "doctor")
    assert str(site / "solvers" / "kernels" / "cpu" / "libsolvers-") in report


def test_a_build_leaves_the_native_library_in_its_checkout_too(dist):
    with zipfile.ZipFile(dist[1]) as wheel:
        (name,) = (name for name in wheel.namelist() if name.endswith(".so"))
        assert list(dist[2].glob("solvers/**/*.so")) == [dist[2] / name]
        assert (dist[2] / name).read_bytes() == wheel.read(name)


def test_the_wheel_is_for_this_platform_and_any_python(dist):
    python, abi, platform = dist[1].stem.split("-")[-3:]
    assert (python, abi) == ("py3", "none")
    assert platform != "any"


def test_an_install_from_a_git_url_without_a_compiler_runs_all_four_operations(source, tmp_path):
    if not shutil.which("git"):
        pytest.skip("git is not installed")
    repository = shutil.copytree(source, tmp_path / "repository")
    shutil.copy(ROOT / ".gitignore", repository)
    git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    run(*git, "init")
    run(*git, "add", ".")
    run(*git, "commit", "--no-gpg-sign", "--no-verify", "-m", "Snapshot")
    site = install(f"git+{repository.as_uri()}", tmp_path / "site", CXX=str(tmp_path / "c++"))
    assert Path(run_isolated(site, "-c", FOUR_OPERATIONS).strip()).is_relative_to(site)
    assert "python -m solvers.kernels.cpu.build" in run_isolated(site, "-m", "solvers", "doctor")


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_import_loads_no_other_package_and_opens_no_vendor_library(site):
    """This is what keeps the import short: cffi's parser alone takes longer than all the rest."""
    environment = {**os.environ, "PYTHONPATH": str(site)}
    # Not isolated, so that every optional package of this environment is there to be imported.
    output = run(sys.executable, "-c", WHAT_IMPORT_ADDS, env=environment, cwd=site.parent)
    packages, libraries = json.loads(output)
    assert "solvers" in packages
    assert set(packages) <= {"solvers", "dynload", "numpy"}
    vendors = ("blas", "lapack", "mkl", "libcu", "libnv", "hip", "libroc", "solvers")
    assert not [path for path in libraries if any(word in Path(path).name for word in vendors)]
