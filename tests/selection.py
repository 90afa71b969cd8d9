"""A pytest plugin that chooses which cases of a test run, where each would compile a kernel.

A test's cases are the product of its parameters. On the CPU and on a real GPU they all run. On an
emulated GPU, and in a test marked `compiles`, most of that product would repeat a check at the
price of one more compile. There, a few cases are chosen in which every value of every parameter
occurs. `--quick` keeps one of them, and `--exhaustive` keeps all.
"""

import zlib
from collections import defaultdict

import pytest

from tests.matrices import DTYPES

EMULATED = ("emulated", "stand-in")


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="the short run")
    parser.addoption("--exhaustive", action="store_true", help="every case on the emulated GPUs")


def target_of(item):
    return item.callspec.params.get("target", "") if hasattr(item, "callspec") else ""


def values_of(item):
    """One for each `parametrize`, so that a row such as (n, dtype) counts as one value."""
    params, values = item.callspec.params, set()
    for mark in item.iter_markers("parametrize"):
        names = mark.args[0]
        names = names.replace(",", " ").split() if isinstance(names, str) else names
        values.add(tuple((name, repr(params[name])) for name in names))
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


@pytest.hookimpl(trylast=True)  # It chooses among the cases that -k and -m have left.
def pytest_collection_modifyitems(config, items):
    is_quick, dropped, groups = config.getoption("quick"), set(), defaultdict(list)
    for item in items:
        is_slow, target = bool(item.get_closest_marker("slow")), target_of(item)
        if is_left_out(item, config):
            dropped.add(item)
        elif target.startswith(EMULATED) or item.get_closest_marker("compiles"):
            groups[item.nodeid.partition("[")[0], target, is_slow].append(item)
    for (test, *_), group in () if config.getoption("exhaustive") else groups.items():
        chosen = covering({i: values_of(item) for i, item in enumerate(group)}, test)
        dropped.update(set(group) - {group[i] for i in chosen[: 1 if is_quick else None]})
    config.hook.pytest_deselected(items=[item for item in items if item in dropped])
    items[:] = [item for item in items if item not in dropped]


@pytest.fixture
def every_size(request, target, dtype):
    """1 to 128. On an emulated GPU, the four dtypes share them out in runs of eight."""
    is_shared = target.startswith(EMULATED) and not request.config.getoption("exhaustive")
    return [n for n in range(1, 129) if not is_shared or DTYPES[-(-n // 8) % 4] == dtype]
