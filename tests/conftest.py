"""The targets that tests run on, and what becomes of a test that cannot run."""

import functools
import gc
import os
import shutil
from pathlib import Path

import pytest

os.environ.setdefault("SOLVERS_CACHE_DIR", str(Path(__file__).parent.parent / ".cache" / "kernels"))

pytest_plugins = ["tests.selection", "tests.passed"]

#: Each target's device, and whether it uses our factorisation kernels.
TARGETS = {
    "cpu": ("cpu", True),
    "cpu-vendor": ("cpu", False),
    "emulated": ("emulated:0", True),
    "emulated64": ("emulated:1", True),
    "emulated-vendor": ("emulated:0", False),
    "cuda": ("cuda:0", True),
    "cuda-vendor": ("cuda:0", False),
    "rocm": ("rocm:0", True),
    "rocm-vendor": ("rocm:0", False),
    "stand-in": ("rocm:1", True),
    "stand-in-vendor": ("rocm:0", False),
}
#: These run only when --target names them, and then take the tests of the target they are like.
#: A process holds one HIP runtime, so the real one and the stand-in need a run each.
ROCM_TARGETS = {
    "rocm": "cuda",
    "rocm-vendor": "cuda-vendor",
    "stand-in": "emulated",
    "stand-in-vendor": "emulated-vendor",
}
ON_REQUEST = {"emulated64", *ROCM_TARGETS}
GPUS = {"cuda", "cuda-vendor"}


def pytest_addoption(parser):
    parser.addoption(
        "--target",
        action="append",
        choices=TARGETS,
        help="run only the tests of this target; may be repeated",
    )
    parser.addoption(
        "--require-optional",
        action="store_true",
        help="fail a test that skips, unless it is marked gpu or external_data",
    )


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """The tests that fill the GPU need it to themselves."""
    return 0 if os.environ.get("FILL_THE_GPU") else None


def pytest_configure(config):
    if config.getoption("numprocesses", None):  # The workers, which start later, fill the cores.
        for name in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"):
            os.environ.setdefault(name, "1")
    config.addinivalue_line("markers", "targets(*names): the targets that `ctx` stands for")
    kinds = {name.removesuffix("-vendor") for name in config.getoption("target") or ()}
    if {"rocm", "stand-in"} <= kinds:
        raise pytest.UsageError("the rocm and stand-in targets cannot share a run")
    if "stand-in" in kinds:
        from tests.rocm import stand_in

        stand_in.install()


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """The tests and their modules last the whole run, so searching them for garbage is wasted."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


def marks_of(target):
    if target in ROCM_TARGETS:  # Or rocSOLVER would quietly pass the tests of a faulty kernel.
        return [pytest.mark.filterwarnings("error:rocm:RuntimeWarning")]
    return [pytest.mark.gpu] if target in GPUS else []


def pytest_generate_tests(metafunc):
    if "target" in metafunc.fixturenames:
        marker = metafunc.definition.get_closest_marker("targets")
        names = marker.args if marker else [name for name in TARGETS if name not in ON_REQUEST]
        alike = [
            n for n in metafunc.config.getoption("target") or () if ROCM_TARGETS.get(n) in names
        ]
        cases = [pytest.param(n, marks=marks_of(n)) for n in dict.fromkeys([*names, *alike])]
        metafunc.parametrize("target", cases)


def pytest_collection_modifyitems(config, items):
    chosen = config.getoption("target")
    targets = [
        item.callspec.params.get("target") if hasattr(item, "callspec") else None for item in items
    ]
    wanted = [each in chosen if chosen else each not in ROCM_TARGETS for each in targets]
    pairs = list(zip(items, wanted, strict=True))
    config.hook.pytest_deselected(items=[item for item, keep in pairs if not keep])
    items[:] = [item for item, keep in pairs if keep]


@functools.cache
def has_gpu():
    import solvers

    return "cuda:0" in solvers.devices()


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not has_gpu():
        pytest.skip("needs an NVIDIA GPU and cuda-python")


def refuse_skip(report, config):
    if report.skipped and config.getoption("require_optional"):
        report.outcome = "failed"
        report.longrepr = f"skipped, against --require-optional: {report.longrepr}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if item.get_closest_marker("gpu") or item.get_closest_marker("external_data"):
        return report
    return refuse_skip(report, item.config)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return refuse_skip((yield), collector.config)


@pytest.fixture
def generation():
    """`plans.each_generation` overrides it."""
    return "newest"


#: A GPU is opened a second time to stand for those without Hopper's kernels.
_older_engines = {}


@pytest.fixture
def ctx(target, generation, request):
    """An entered context on the target, so that NumPy arrays are computed there."""
    import solvers

    device, kernels = TARGETS[target]
    if device.startswith("emulated"):
        from tests.emulation import CXX, backend

        if shutil.which(CXX) is None:
            pytest.skip(f"the emulated GPU needs a C++ compiler ({CXX})")
        backend.install()
    if generation == "older":
        from solvers import backends

        request.getfixturevalue("monkeypatch").setattr(backends, "_engines", _older_engines)
        runtime = backends.engine_for(backends.device_named(device)).runtime
        runtime.limits = runtime.limits._replace(has_matrix_instruction=False)
    with solvers.Context(device, kernels=kernels) as context:
        yield context
