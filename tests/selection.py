"""A pytest plugin that chooses which cases of a test run, where each would compile a kernel.

A test's cases are the product of its parameters. On a real GPU they all run, except in the short
run, and so do the cheap ones on the CPU. Elsewhere most of that product would repeat a check at the
price of one more compile, so a few cases are chosen in which every value of every parameter occurs.
`most_cases` says where, and how many of those are kept. `--exhaustive` keeps all.
"""

import sys
import zlib
from collections import defaultdict

import pytest

from tests.matrices import DTYPES

EMULATED, GPUS = ("emulated", "stand-in"), ("cuda", "rocm")


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="the short run")
    parser.addoption("--exhaustive", action="store_true", help="every case on the emulated GPUs")
    parser.addoption("--cases", type=int, metavar="N", help="of each test on each target, at most")


def target_of(item):
    return item.callspec.params.get("target", "") if hasattr(item, "callspec") else ""


def values_of(item):
    """One for each `parametrize`, so that a row such as (n, dtype) counts as one value."""
    values = set()
    for mark in item.iter_markers("parametrize"):
        names = mark.args[0]
        names = names.replace(",", " ").split() if isinstance(names, str) else names
        values.add(tuple((name, repr(item.callspec.params[name])) for name in names))
    return values


def covering(cases, seed):
    """Keys of `cases` whose sets of values together hold all that occur.

    Ties are broken by a checksum, so the choice is fixed, but differs from one test to the next.
    """
    order = sorted(cases, key=lambda key: zlib.crc32(f"{seed} {key}".encode()))
    missing, chosen = set().union(*cases.values()), []
    while missing or not chosen:
        chosen.append(max(order, key=lambda key: len(cases[key] & missing)))
        missing -= cases[chosen[-1]]
    return chosen


def is_left_out(item, config):
    folder, target = item.path.parent.name, target_of(item)
    is_slow = bool(item.get_closest_marker("slow"))
    if config.getoption("quick"):
        is_emulated = target.startswith("emulated")
        return is_slow or folder == "kernels" or (is_emulated and folder != "linalg")
    # The stand-in runs these through the same kernels, and tests/kernels has their sizes.
    is_repeated = is_slow and target == "emulated" and folder in ("linalg", "batched")
    return is_repeated and not config.getoption("exhaustive")


def most_cases(item, config):
    """None keeps the whole product."""
    target, is_slow = target_of(item), item.get_closest_marker("slow")
    compiles = target.startswith(EMULATED) or item.get_closest_marker("compiles")
    if config.getoption("exhaustive"):
        return None
    if (target.startswith(GPUS) or item.get_closest_marker("gpu")) and not compiles:
        return 1 if config.getoption("quick") else None
    if most := config.getoption("cases"):
        return 1 if is_slow else most
    if compiles and config.getoption("quick"):
        return 1
    if target == "emulated-vendor" or (compiles and item.path.parent.name == "kernels"):
        return 4
    return sys.maxsize if compiles or is_slow or target == "cpu-vendor" else None


@pytest.hookimpl(trylast=True)  # It chooses among the cases that -k and -m have left.
def pytest_collection_modifyitems(config, items):
    dropped, groups = set(), defaultdict(list)
    for item in items:
        if is_left_out(item, config):
            dropped.add(item)
        elif most := most_cases(item, config):
            is_slow = bool(item.get_closest_marker("slow"))
            groups[item.nodeid.partition("[")[0], most, target_of(item), is_slow].append(item)
    for (test, most, *_), group in groups.items():
        chosen = covering({i: values_of(item) for i, item in enumerate(group)}, test)
        dropped.update(set(group) - {group[i] for i in chosen[:most]})
    config.hook.pytest_deselected(items=[item for item in items if item in dropped])
    items[:] = [item for item in items if item not in dropped]


@pytest.fixture
def every_size(request, target, dtype):
    """1 to 128. On an emulated GPU, the dtypes share out 1 to 32 and the edges of each eight."""
    is_shared = target.startswith(EMULATED) and not request.config.getoption("exhaustive")
    if not is_shared:
        return list(range(1, 129))
    sizes = (n for n in range(1, 129) if n <= 32 or n % 8 in (0, 1))
    return [n for n in sizes if DTYPES[-(-n // 8) % 4] == dtype]
