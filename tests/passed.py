"""A pytest plugin by which one run leaves out the tests that an earlier run has passed.

`.ci/run` runs the suite without the optional packages, and then what is left of it with them.
"""

from pathlib import Path

import pytest

#: What passes here without the optional packages has nothing to do with them. Elsewhere a test may
#: check more when they are there, for instance that nothing imports them.
INDEPENDENT = tuple(
    f"tests/{name}"
    for name in (
        *("batched/", "emulation/", "gradients/", "kernels/", "linalg/", "planning/", "rocm/"),
        *("swarm/", "test_install.py", "test_long_life.py", "tools/test_launcher.py"),
        *("dynload/test_lapack", "test_ratios.py", "tools/test_demo.py", "tools/test_figures.py"),
    )
)


def pytest_addoption(parser):
    parser.addoption(
        "--record-passed",
        type=Path,
        metavar="FILE",
        help="list in FILE the tests that pass and that no optional package can affect",
    )
    parser.addoption(
        "--deselect-passed",
        type=Path,
        metavar="FILE",
        help="leave out the tests that --record-passed listed in FILE",
    )


def pytest_terminal_summary(terminalreporter, config):
    if (path := config.getoption("record_passed")) and not hasattr(config, "workerinput"):
        names = [report.nodeid for report in terminalreporter.stats.get("passed", ())]
        path.write_text("".join(f"{name}\n" for name in names if name.startswith(INDEPENDENT)))


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    if path := config.getoption("deselect_passed"):
        passed = set(path.read_text().splitlines())
        config.hook.pytest_deselected(items=[item for item in items if item.nodeid in passed])
        items[:] = [item for item in items if item.nodeid not in passed]
