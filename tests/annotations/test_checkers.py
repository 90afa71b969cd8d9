"""The annotations, as a user's type checker reads them."""

import inspect
import json
import shutil
import subprocess
import sys
import typing
from pathlib import Path

import pytest

import solvers
from solvers import exports

FOLDER = Path(__file__).parent
ROOT = FOLDER.parent.parent


def _mypy(folder):
    pytest.importorskip("mypy")
    options = ["--warn-unused-ignores", "--follow-imports=silent", f"--cache-dir={folder}"]
    return [sys.executable, "-m", "mypy", "--config-file=", *options]


def _pyright(folder):
    program = shutil.which("pyright") or pytest.skip("pyright is not installed")
    settings = {"extraPaths": [str(ROOT)], "reportUnnecessaryTypeIgnoreComment": "error"}
    (folder / "pyrightconfig.json").write_text(json.dumps(settings))
    return [program, "--project", folder, "--pythonpath", sys.executable]


@pytest.fixture(params=[_mypy, _pyright])
def check(request, tmp_path, monkeypatch):
    monkeypatch.setenv("PYRIGHT_PYTHON_IGNORE_WARNINGS", "1")  # Or it asks PyPI for news.

    def run(sample):
        command = [*request.param(tmp_path), FOLDER / sample]
        done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    return run


@pytest.mark.slow
def test_results_and_options(check):
    check("on_numpy.py")


@pytest.mark.slow
def test_the_frameworks_arrays(check):
    for package in ("jax", "paddle", "torch"):
        pytest.importorskip(package)
    check("on_frameworks.py")


OVERLOADED = [
    name for name, x in vars(exports).items() if inspect.isfunction(x) and typing.get_overloads(x)
]


@pytest.mark.parametrize("name", OVERLOADED)
def test_each_overload_has_the_functions_own_parameters(name):
    function = getattr(solvers, name)
    own = inspect.signature(function).parameters
    for overload in typing.get_overloads(function):
        declared = inspect.signature(overload).parameters
        assert [(x.name, x.kind) for x in declared.values()] == [
            (x.name, x.kind) for x in own.values()
        ]
        # After a parameter that has a default, one that must be given can only be written `= ...`.
        assert all(x.default in (x.empty, ..., own[x.name].default) for x in declared.values())
