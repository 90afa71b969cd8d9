"""The native library's build, its threads, and what it does to the process around it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import solvers
from solvers import problems
from solvers.kernels.cpu import build, costs, lanes, launch, library, quota, threads
from solvers.layout import Layout
from solvers.runtime.host import address_of
from tests import matrices, ratios
from tests.kernels.test_cpu import family, require_library  # noqa: F401 - a fixture
from tests.linalg.operations import each_of

ROOT = Path(__file__).parents[2]


def run_python(code, **variables):
    require_library()
    environment = os.environ | {"SOLVERS_DEVICE": "cpu"} | variables
    done = subprocess.run(
        [sys.executable, "-c", code],
        cwd=ROOT,
        env=environment,
        capture_output=True,
        text=True,
        timeout=240,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@pytest.fixture
def cores(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: set(range(12)), raising=False)
    monkeypatch.setattr(threads, "_quota", lambda: None)
    monkeypatch.delenv("SOLVERS_NUM_THREADS", raising=False)


@pytest.mark.usefixtures("cores")
@pytest.mark.parametrize(("setting", "expected"), [("", 12), ("1", 1), (" 5 ", 5), ("99", 12)])
def test_threads_follow_affinity_and_the_variable(monkeypatch, setting, expected):
    monkeypatch.setenv("SOLVERS_NUM_THREADS", setting)
    assert threads.allowed() == expected


@pytest.mark.usefixtures("cores")
@pytest.mark.parametrize(("limit", "expected"), [(3, 3), (40, 12)])
def test_threads_keep_within_a_quota(monkeypatch, limit, expected):
    monkeypatch.setattr(threads, "_quota", lambda: limit)
    assert threads.allowed() == expected


VERSION_1 = "5:cpuset:/other\n4:cpu,cpuacct:/docker/1f:2\n0::/"


@pytest.mark.parametrize(
    ("groups", "files", "expected"),
    [
        (None, {}, None),
        ("0::/", {}, None),
        ("0::/", {"cpu.max": "max 100000\n"}, None),
        ("0::/", {"cpu.max": "250000 100000\n"}, 3),
        ("0::/", {"cpu.max": "5000 100000\n"}, 1),
        ("0::/a/b", {"a/b/cpu.max": "800 100", "a/cpu.max": "200 100", "c/cpu.max": "1 100"}, 2),
        (VERSION_1, {"cpu/cpu.cfs_quota_us": "400000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 4),
        (VERSION_1, {"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, None),
    ],
)
def test_the_quota_is_read_from_either_version_of_control_groups(tmp_path, groups, files, expected):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | ({"proc/self/cgroup": groups} if groups else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert quota.cores(tmp_path) == expected


WITHOUT_THE_LIBRARY = """
import warnings, numpy as np, solvers
from solvers.kernels.cpu import build

build.library_name = lambda: "absent.so"
a = np.tile(2 * np.eye(3), (4, 1, 1))
with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    solvers.qr(a[0])
    with solvers.Context("cpu", kernels=False):
        solvers.qr(a)
    print(len(caught), solvers.det(a).round().tolist(), len(caught))
    solvers.eigh(a), solvers.det(a[:2])
print(*(f"{each.category.__name__}: {each.message}" for each in caught), sep="\\n")
"""


def test_without_the_library_the_first_batched_call_warns_once():
    counts, warning = run_python(WITHOUT_THE_LIBRARY).splitlines()
    assert counts == "0 [8.0, 8.0, 8.0, 8.0] 1"
    assert warning.startswith("RuntimeWarning") and "slow" in warning
    assert warning.endswith("python -m solvers.kernels.cpu.build")


@pytest.mark.parametrize("setting", ["0", "-1", "two", "1.5"])
def test_a_bad_thread_count_is_refused(monkeypatch, setting):
    require_library()
    monkeypatch.setenv("SOLVERS_NUM_THREADS", setting)
    with pytest.raises(ValueError, match="SOLVERS_NUM_THREADS"), solvers.Context("cpu"):
        solvers.qr(np.ones((50_000, 3, 3)))


@pytest.mark.usefixtures("cores")
@pytest.mark.parametrize(("in_blas", "expected"), [(1, 12), (4, 3), (12, 1), (64, 1)])
def test_our_threads_times_the_blas_threads_fit_the_cores(monkeypatch, in_blas, expected):
    monkeypatch.setattr(threads, "blas_threads", lambda: in_blas)
    assert threads.allowed_in_lapack() == expected


BLAS_SETTING = """
import ctypes, numpy as np, solvers
from dynload import lapack
from solvers.kernels.cpu import threads

blas = ctypes.CDLL(lapack.path)
for count in (2, 1):
    blas.scipy_openblas_set_num_threads(count)
    solvers.solve(np.tile(np.eye(400), (2, 1, 1)), np.ones(400))
    print(threads.blas_threads(), blas.scipy_openblas_get_num_threads())
"""


def test_the_blas_setting_is_read_and_left_alone():
    from importlib.util import find_spec

    package = find_spec("scipy_openblas32") or pytest.skip("needs scipy-openblas32")
    folder = str(Path(package.origin).parent / "lib")
    assert run_python(BLAS_SETTING, DYNLOAD_LAPACK=folder).split() == ["2", "2", "1", "1"]


@pytest.mark.usefixtures("cores", "family")
@each_of("qr", "solve", "eigh", "lstsq")
def test_threads_and_slices_change_not_one_bit(monkeypatch, operation):
    monkeypatch.setattr(threads, "blas_threads", lambda: 1)
    monkeypatch.setattr(launch, "_THREAD_SECONDS", 1e-9)
    monkeypatch.setattr(launch, "_CALL_SECONDS", 2e-5)
    monkeypatch.setattr(launch, "_CHUNK_SECONDS", 2e-5)
    few = operation.operands((7, 6), "float64", count=7)
    which = np.arange(1013) % 7
    results = operation(*(x[which] for x in few))
    operation.check(few, [x[:7] for x in results])
    monkeypatch.setenv("SOLVERS_NUM_THREADS", "1")
    for result, alone in zip(results, operation(*few), strict=True):
        np.testing.assert_array_equal(result, alone[which])


def qr_plan(count, positive=False):
    a = Layout.row_major(np.dtype("float64"), count, 16, 16)
    return lanes.plan(require_library(), problems.Qr(a, None, a, positive), "baseline")


@pytest.mark.parametrize("useful_threads", [1, 3])
@pytest.mark.usefixtures("cores")
def test_a_call_returns_by_the_clock_whatever_the_estimate(monkeypatch, useful_threads):
    monkeypatch.setattr(costs, "group_seconds", lambda *_: launch._CHUNK_SECONDS / 8)
    monkeypatch.setattr(launch, "_CALL_SECONDS", 0)
    a = matrices.normal((600, 16, 16), "float64")
    r, plan, starts = np.empty_like(a), qr_plan(len(a)), []
    run, plan._useful_threads = plan._run, useful_threads
    plan._run = lambda *arguments: starts.append(arguments[2]) or run(*arguments)
    plan.run([address_of(a), 0, address_of(r)])
    assert len(starts) >= 10
    ratios.assert_passes(ratios.r_factor(a, r))


@pytest.mark.parametrize("value", [0.5, np.float32(0.5), 2, "N", None])
def test_an_option_of_the_wrong_type_is_refused(value):
    assert qr_plan(1, np.True_).task.options.positive is True
    with pytest.raises((TypeError, OverflowError)):
        qr_plan(1, value)


@pytest.mark.slow
@pytest.mark.parametrize("folder", ["", "lanes", "lapack", "blocked"])
def test_every_header_stands_alone(folder):
    compiler = shutil.which("c++") or pytest.skip("needs a C++ compiler")
    # interface.h has no directives, since cffi reads it.
    headers = set((build.SOURCES / folder).glob("*.h")) - {build.SOURCES / "interface.h"}
    assert headers
    flags = ["-std=c++17", "-fsyntax-only", "-w", "-DIS_DOUBLE=1", "-DIS_COMPLEX=0", "-xc++"]
    subprocess.run([compiler, *flags, *headers], check=True)


FORK = """
import os, threading, numpy as np, solvers

a = np.random.default_rng(0).standard_normal((20_000, 6, 6))
expected, done = solvers.qr(a).R, threading.Event()

def keep_busy():
    while not done.is_set():
        solvers.qr(a)

thread = threading.Thread(target=keep_busy)
thread.start()
for _ in range(3):
    if (child := os.fork()) == 0:
        os._exit(0 if (solvers.qr(a).R == expected).all() else 1)
    print(os.waitpid(child, 0)[1])
done.set()
"""


def test_a_child_forked_during_a_call_can_make_its_own():
    assert run_python(FORK).split() == ["0", "0", "0"]


INTERRUPT = """
import os, signal, threading, numpy as np, solvers
from solvers import Batch, batched

count, n = 200_000, 64  # Minutes of work, on one matrix that stands for all.
a = np.random.default_rng(0).standard_normal((n, n))
w, info = np.empty((count, n)), np.full(count, 7, "int32")

def interrupt():
    while info[0] == 7:
        threading.Event().wait(0.01)
    os.kill(os.getpid(), signal.SIGINT)

signal.signal(signal.SIGINT, signal.default_int_handler)
threading.Thread(target=interrupt, daemon=True).start()
shared = Batch(a.ctypes.data, a.dtype, (count, n, n), (0, n, 1))
try:
    context = solvers.Context("cpu")
    batched.evd(context, shared, Batch.of(w, core_ndim=1), None, Batch.of(info, core_ndim=0))
except KeyboardInterrupt:
    print(info[0], info[-1])
"""


def test_other_threads_run_during_a_long_batch_and_ctrl_c_ends_it():
    assert run_python(INTERRUPT, SOLVERS_NUM_THREADS="2") == "0 7"


NO_MEMORY = """
import resource, numpy as np, solvers

a, b = np.eye(3000), np.ones(3000)
solvers.solve(a[:400, :400], b[:400])
limits = resource.getrlimit(resource.RLIMIT_AS)
with open("/proc/self/statm") as file:
    used = int(file.read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + a.nbytes // 4, limits[1]))
try:
    solvers.solve(a, b)
except MemoryError as error:
    print(error)
resource.setrlimit(resource.RLIMIT_AS, limits)
print(solvers.solve(a[:400, :400], b[:400]).sum())
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_lack_of_scratch_is_a_memory_error():
    error, total = run_python(NO_MEMORY, OPENBLAS_NUM_THREADS="1").splitlines()
    assert "no memory for the scratch" in error
    assert total == "400.0"


@pytest.fixture
def sources(tmp_path, monkeypatch):
    """A library of one small file, which builds in an instant."""
    if not shutil.which("c++"):
        pytest.skip("needs a C++ compiler")
    folder = tmp_path / "native"
    folder.mkdir()
    (folder / "one.cpp").write_text('#include "one.h"\n')
    (folder / "one.h").write_text("int one;\n")
    monkeypatch.setattr(build, "SOURCES", folder)
    monkeypatch.setattr(build, "FOLDER", tmp_path)
    monkeypatch.setattr(build, "units", lambda is_x86: [("one.cpp", [])])
    return folder


def test_a_changed_header_retires_the_library(sources, tmp_path, monkeypatch):
    first = build.build(tmp_path)
    with monkeypatch.context() as patch:
        patch.setenv("CXX", "false")
        assert build.build(tmp_path) == first
    (sources / "one.h").write_text("int two;\n")
    assert library._open.__wrapped__() == "not built from these sources"
    second = build.build(tmp_path)
    assert second != first
    assert set(tmp_path.iterdir()) == {sources, second}


def test_a_failed_build_says_why_and_leaves_nothing(sources, tmp_path, monkeypatch):
    (sources / "one.h").write_text("#error on purpose\n")
    with pytest.raises(build.BuildError, match="on purpose"):
        build.build(tmp_path)
    monkeypatch.setenv("CXX", str(tmp_path / "absent"))
    with pytest.raises(build.BuildError, match="absent"):
        build.build(tmp_path)
    assert list(tmp_path.iterdir()) == [sources]


def test_a_damaged_library_is_reported_and_not_used(sources, tmp_path):
    (tmp_path / build.library_name()).write_text("damaged")
    assert build.library_name() in library._open.__wrapped__()


def test_address_of_agrees_with_numpy():
    a = matrices.normal((4, 5), "float32")
    for view in (a, a[2:, ::-1], a.T[3], a[1, 2, ...], np.broadcast_to(a, (2, 4, 5))):
        assert address_of(view) == view.ctypes.data


BLAS_THREADS_STAY_ASLEEP = """
import os, time, numpy as np, solvers

def wakings():
    others = set(os.listdir("/proc/self/task")) - {str(os.getpid())}
    states = [open(f"/proc/self/task/{each}/status").read() for each in sorted(others)]
    if any("State:\\tS" not in state for state in states):
        return time.sleep(0.05) or wakings()
    return [line for state in states for line in state.splitlines() if "ctxt_switches" in line]

a = np.random.default_rng(0).standard_normal((400, 400))
calls = [lambda: a @ a, lambda: solvers.eigh(a), lambda: solvers.solve(a, a[0])]
for call in [*calls, lambda: solvers.qr(a[:, :200]), lambda: solvers.lstsq(a[:, :250], a[:, -9:])]:
    before = wakings()
    call()
    print(wakings() == before)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_our_blocked_code_wakes_none_of_the_blas_threads(monkeypatch):
    if not require_library().blocked_families or len(os.sched_getaffinity(0)) < 2:
        pytest.skip("needs AVX2 and two cores")
    monkeypatch.delenv("DYNLOAD_LAPACK", raising=False)
    variables = {"OPENBLAS_NUM_THREADS": "2", "SOLVERS_NUM_THREADS": "1"}
    assert run_python(BLAS_THREADS_STAY_ASLEEP, **variables).split() == ["False"] + ["True"] * 4
