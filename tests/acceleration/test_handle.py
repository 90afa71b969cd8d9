"""What `accelerate` covers and for how long, and `python -m solvers run`."""

import os
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest

import solvers
from solvers.acceleration import handle as handles
from solvers.acceleration import router
from solvers.acceleration.limits import (
    GPU_LIMITS,
    GPU_SIZES,
    LIMITS,
    NEVER,
    SIZES,
    objection,
    objection_to,
)
from tests.acceleration.calls import outcomes
from tests.processes import run_python

ONE, MANY = np.eye(3), np.tile(np.eye(3), (500, 1, 1))


def calls(handle):
    return [line.split()[1:] for line in handle.report().splitlines()[1:]]


def test_it_nests_and_is_undone_in_any_order():
    before = np.linalg._linalg._umath_linalg, list(sys.meta_path)
    outer = solvers.accelerate("numpy")
    np.linalg.inv(ONE)
    inner, other = solvers.accelerate("numpy", always=True), solvers.accelerate("cupy")
    np.linalg.inv(ONE)
    outer.undo()
    np.linalg.inv(ONE)
    for handle in (inner, inner, other):
        handle.undo()
    np.linalg.inv(ONE)
    assert (np.linalg._linalg._umath_linalg, sys.meta_path) == before
    assert [line[4:6] for line in calls(outer)] == [["1", "passed"], ["1", "served"]]
    assert calls(inner) == [["inv", "3", "x", "3", "2", "served"]]
    assert other.report() == "No call has reached solvers."


def test_only_what_we_make_faster_is_served():
    with solvers.accelerate() as handle:
        np.linalg.inv(MANY), np.linalg.inv(MANY[:9]), np.linalg.inv(np.eye(200))
    assert outcomes(handle.report()) == {
        "served",
        "passed on: fewer than 128 matrices",
        "passed on: we are no faster at this size",
    }


@pytest.mark.parametrize(
    ("shapes", "why"),
    [
        ([(10, 10, 3, 3)], ""),
        ([(3, 3), (100, 3, 2)], ""),
        ([(99, 3, 3), (3,)], "fewer than 100"),
        ([(9000, 3, 3), (9000, 3)], ""),
        ([(100, 3, 3), (3, 300)], "right-hand sides"),
        ([(100, 20, 20), (100, 20, 21)], "right-hand sides"),
        ([(100, 2000, 3)], ""),
        ([(100, 3000, 3)], "size"),
        ([(100, 1, 1)], "size"),
        ([(100, 129, 129)], "size"),
        ([(100, 100, 100)], "size"),
    ],
)
def test_the_limits(shapes, why):
    found = objection((100,) * 6 + (NEVER,), tuple(shapes))
    assert why in found and bool(why) == bool(found)
    assert {len(row) for rows in LIMITS.values() for row in rows.values()} == {len(SIZES)}


def test_the_gpus_limits():
    assert all(GPU_LIMITS[name].keys() == LIMITS[name].keys() for name in ("torch", "jax"))
    assert {len(row) for rows in GPU_LIMITS.values() for row in rows.values()} == {len(GPU_SIZES)}
    shapes = (8, 8), (500, 4), (8, 500, 4), (9, 2000, 4), (9, 513, 513)
    found = [objection_to("torch", "linalg_qr", True, (shape,)) for shape in shapes]
    assert [x.split()[:3] for x in found] == [
        [], ["fewer", "than", "8"], [], ["fewer", "than", "16"], ["we", "are", "no"]
    ]  # fmt: skip


def test_ever_new_shapes_take_no_more_memory(monkeypatch):
    monkeypatch.setattr(router, "_MOST_ENTRIES", 5)
    with solvers.accelerate() as handle:
        for count in range(1, 30):
            np.linalg.inv(MANY[:count])
    assert len(calls(handle)) == 6 and ["inv", "24"] in [line[:2] for line in calls(handle)]


def test_a_framework_that_lacks_our_hook_is_left_alone_with_one_warning(monkeypatch):
    monkeypatch.setattr(handles, "_left_alone", set())
    monkeypatch.setitem(LIMITS["numpy"], "renamed", ())
    before = np.linalg._linalg._umath_linalg
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for _ in range(2):
            with solvers.accelerate("numpy"):
                assert np.linalg._linalg._umath_linalg is before
    assert [f"leaves numpy {np.__version__} alone" in str(x.message) for x in caught] == [True]


def test_without_the_native_library_everything_is_passed_on():
    code = """
import numpy as np, solvers, solvers.planning.cpu as cpu
cpu.has_kernels = lambda: False
with solvers.accelerate(always=True) as handle:
    print(np.linalg.det(2 * np.eye(1)), "native library is missing" in handle.report())
"""
    assert run_python(code) == ["2.0", "True"]


@pytest.mark.slow
def test_cupys_functions_on_the_emulated_gpu():
    code = "import runpy; runpy.run_module('tests.acceleration.cupy_stand_in', run_name='__main__')"
    assert run_python(code) == ["agreed"]


def test_bad_arguments():
    for name in ("pytorch", np, ["numpy"]):
        with pytest.raises(ValueError, match="a framework is one of 'torch', 'jax'"):
            solvers.accelerate(name)
    with pytest.raises(TypeError, match="always must be True or False"):
        solvers.accelerate(always="no")


@pytest.mark.parametrize(
    ("name", "library"), [("numpy", "numpy"), ("torch", "torch"), ("jax", "jax.numpy")]
)
def test_a_framework_is_covered_from_the_moment_that_it_is_imported(name, library):
    pytest.importorskip(name)
    code = f"""
import os, sys, solvers
os.environ["JAX_PLATFORMS"] = "cpu"
handle = solvers.accelerate()
print({{"numpy", "torch", "jax", "cupy"}} & set(sys.modules) == set())
import {library} as library
print(type(sys.modules["{name}"].__loader__).__name__, "solvers.context" in sys.modules)
library.linalg.eigh(library.ones((500, 3, 3)))
print(*handle.report().splitlines()[-1].split()[::8])
"""
    assert run_python(code) == ["True", "SourceFileLoader", "False", name, "served"]


def test_other_finders_and_a_copied_loader():
    code = """
import copy, importlib.util, sys, solvers
class Legacy:
    find_module = lambda *_: None
class Delegating:
    def find_spec(self, *given):
        others = [x for x in sys.meta_path if x is not self and hasattr(x, "find_spec")]
        return next(filter(None, (x.find_spec(*given) for x in others)), None)
sys.meta_path[:0] = Delegating(), Legacy()
handle = solvers.accelerate()
copy.copy(importlib.util.find_spec("numpy").loader)
import numpy
numpy.linalg.eigh(numpy.ones((500, 3, 3)))
print(handle.report().split()[-1])
"""
    assert run_python(code) == ["served"]


def test_a_child_that_was_forked_during_our_imports_passes_on(monkeypatch):
    monkeypatch.setattr(handles._routers["numpy"], "_calls", None)
    monkeypatch.setattr(handles._routers["numpy"], "_importer", os.getppid())
    with solvers.accelerate() as handle:
        np.testing.assert_array_equal(np.linalg.inv(MANY), MANY)
    assert "was forked" in handle.report()


PROGRAM = """
import atexit, os, pickle, sys
print("numpy" in sys.modules, __name__, sys.argv[1:], sys.path[0] == os.path.dirname(__file__))
import numpy as np
class Own: ...
atexit.register(pickle.dumps, Own())
np.linalg.inv(np.tile(np.eye(3), (500, 1, 1)))
sys.exit(3)
"""


@pytest.mark.parametrize("how", [["program.py"], ["-m", "program"], ["-mprogram"]])
def test_run(how, tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    path = os.pathsep.join([str(Path(solvers.__file__).parents[1]), *sys.path])

    def run(*arguments):
        command, variables = [sys.executable, *arguments], os.environ | {"PYTHONPATH": path}
        done = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
        return done.returncode, done.stdout, done.stderr

    theirs = run(*how, "--report", "-m", "x")
    assert theirs == (3, "False __main__ ['--report', '-m', 'x'] True\n", "")
    assert run("-m", "solvers", "run", *how, "--report", "-m", "x") == theirs
    assert outcomes(run("-m", "solvers", "run", "--report", *how)[2]) == {"served"}
    assert "no file 'absent.py'" in run("-m", "solvers", "run", "absent.py")[2]
    assert "name a script or a module" in run("-m", "solvers", "run", "--report")[2]
