"""Run the examples in the packages' docstrings.

They are found in the source text. pytest's --doctest-modules would import every module, and some
import an optional package at the top; it would also pass over a class that sets `__module__`.
"""

import ast
import doctest
import importlib
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PACKAGES = ("dynload", "solvers")


def examples():
    for path in sorted(path for package in PACKAGES for path in (ROOT / package).rglob("*.py")):
        module = ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
        for node in ast.walk(ast.parse(path.read_bytes())):
            documented = isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef)
            if documented and ">>> " in (text := ast.get_docstring(node, clean=False) or ""):
                name = f"{module}:{getattr(node, 'name', '')}"
                yield pytest.param(module, text, node.body[0].lineno - 1, id=name)


@pytest.mark.parametrize(("name", "text", "line"), list(examples()))
def test_example(name, text, line):
    try:
        module = importlib.import_module(name)
    except ModuleNotFoundError as error:
        if error.name.partition(".")[0] in PACKAGES:
            raise
        pytest.skip(f"{error.name} is not installed")
    test = doctest.DocTestParser().get_doctest(text, vars(module), name, module.__file__, line)
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    failed, attempted = doctest.DocTestRunner(verbose=False, optionflags=flags).run(test)
    assert attempted
    assert not failed
