"""Imports point down, and the public names are the ones that are promised."""

import ast
import subprocess
import sys
from pathlib import Path

import solvers

ROOT = Path(__file__).parent.parent
#: From the bottom up. A module may import its own layer and those before it.
LAYERS = [
    "layout", "runtime", "problems", "options", "errors", "dlpack", "array", "vendors", "kernels",
    "paths", "backends", "frameworks", "context", "batched", "linalg", "gradients", "transforms",
    "__init__", "commands", "__main__",
]  # fmt: skip
#: The array functions ask this registry whether a framework wants to trace a call.
HOOK = "solvers.transforms"


def imports(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module == "solvers":
            names = (alias.name for alias in node.names)
            yield from (f"solvers.{name}" if name in LAYERS else "solvers" for name in names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module


def test_imports_point_down():
    upward = []
    for path in (ROOT / "solvers").rglob("*.py"):
        layer = path.relative_to(ROOT / "solvers").parts[0].removesuffix(".py")
        for name in imports(path):
            package, target, *_ = [*name.split("."), "__init__"]
            hook = (layer, name) in [("linalg", HOOK), ("gradients", HOOK)]
            if package == "solvers" and LAYERS.index(target) > LAYERS.index(layer) and not hook:
                upward.append((str(path.relative_to(ROOT)), name))
    assert upward == []


def test_dynload_knows_nothing_of_solvers():
    names = {name for path in (ROOT / "dynload").rglob("*.py") for name in imports(path)}
    assert "cffi" in names
    assert not {name.partition(".")[0] for name in names} & {"solvers", "numpy"}


def test_every_public_name_resolves_and_no_other():
    for name in solvers.__all__:
        assert getattr(solvers, name).__name__.endswith(name)
    assert not hasattr(solvers, "svd")


def test_any_layer_can_be_the_first_one_imported():
    code = f"""
import importlib, sys
for layer in {LAYERS[:-3]}:
    for name in [name for name in sys.modules if name.startswith("solvers")]:
        del sys.modules[name]
    importlib.import_module("solvers." + layer)
"""
    subprocess.run([sys.executable, "-c", code], check=True, cwd=ROOT)
