"""The manual's samples run, its commands parse, its links lead somewhere, and its table is true.

A sample is a ``pycon`` block that stands alone. One that names a GPU runs on the emulated one and
on a real one; one that is fenced as ``pycon gpu`` runs only on a real one.
"""

import argparse
import contextlib
import doctest
import importlib.util
import inspect
import re
import runpy
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest

import solvers
from solvers import backends
from solvers.algebra.composite import Composite
from solvers.dispatch.operation import CATALOGUE
from tests import plans
from tests.emulation import backend
from tests.kernels.offline import H100
from tools import launcher

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^ *```([^\n]*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
A_GPU = re.compile(r'(?<=Context\(")(gpu|cuda:0|rocm:0)(?=")')
OPTIONAL = ("cupy", "dask", "jax", "paddle", "scipy", "torch")
FLAGS = ("ELLIPSIS", "NORMALIZE_WHITESPACE")


def blocks(page):
    """Each fenced block's language, text and first line."""
    text = page.read_text()
    return [(b[1], b[2], text.count("\n", 0, b.start(2)) + 1) for b in FENCE.finditer(text)]


def inline_code(page):
    spans = re.findall(r"`([^`]+)`", FENCE.sub("", page.read_text()))
    return [" ".join(span.split()) for span in spans]


def samples(names_a_gpu):
    for page in PAGES:
        for language, text, line in blocks(page):
            if language != "sh" and bool(A_GPU.search(text)) == names_a_gpu:
                marks = [pytest.mark.gpu] if language == "pycon gpu" else []
                yield pytest.param(text, id=f"{page.name}:{line}", marks=marks)


def run_sample(text, folder):
    assert text.startswith(">>> "), "a block is a doctest, or shell commands fenced as sh"
    for name in OPTIONAL:
        if re.search(rf"(import .*|from )\b{name}\b", text):
            pytest.importorskip(name)
    if ".declare(" in text:  # That would change the library for every later test.
        (folder / "sample.txt").write_text(text)
        command = ["-m", "doctest", *(f"-o{flag}" for flag in FLAGS), folder / "sample.txt"]
        subprocess.run([sys.executable, *command], cwd=ROOT, check=True)
        return
    flags = sum(getattr(doctest, flag) for flag in FLAGS)
    test = doctest.DocTestParser().get_doctest(text, {}, "the sample", None, 0)
    assert not doctest.DocTestRunner(verbose=False, optionflags=flags).run(test).failed


@pytest.mark.parametrize("text", list(samples(names_a_gpu=False)))
def test_sample(text, tmp_path):
    run_sample(text, tmp_path)


@pytest.mark.targets("emulated", "cuda")
@pytest.mark.parametrize("text", list(samples(names_a_gpu=True)))
def test_sample_on_a_gpu(text, ctx, tmp_path):
    run_sample(A_GPU.sub(ctx.device, text), tmp_path)


def commands():
    found = []
    for page in PAGES:
        for language, text, _ in blocks(page):
            found += text.replace("\\\n", "").splitlines() if language == "sh" else []
        found += filter(
            re.compile(r"(tools/run|python|pip install|pytest) ").match, inline_code(page)
        )
    return sorted({shlex.join(shlex.split(line, comments=True)) for line in found} - {""})


class Parsed(BaseException):
    """Stops a program once its own parser has accepted the arguments."""


@pytest.fixture
def parse(monkeypatch, pytestconfig):
    """Raises if the program that a command names would refuse it."""
    real = argparse.ArgumentParser.parse_args

    def stop(*arguments):
        real(*arguments)
        raise Parsed

    def parse(words):
        match words:
            case ["tools/run", *rest]:
                command = launcher.parse(rest)
                parse(["python", "-m", command.module, *command.arguments])
            case ["python", "-m", "pytest", *rest] | ["pytest", *rest]:
                for path in pytestconfig._parser.parse(rest).file_or_dir:
                    assert (ROOT / path).exists()
            case ["python", "-m", module, *rest]:
                spec = importlib.util.find_spec(module)
                assert spec
                if module == "tools.demo":
                    pytest.importorskip("skimage")
                    pytest.importorskip("PIL")
                if spec.submodule_search_locations or "parse_args" in Path(spec.origin).read_text():
                    with monkeypatch.context() as patch, contextlib.suppress(Parsed):
                        patch.setattr(argparse.ArgumentParser, "parse_args", stop)
                        patch.setattr(sys, "argv", [module, *rest])
                        patch.delitem(sys.modules, f"{module}.__main__", raising=False)
                        if not spec.submodule_search_locations:
                            patch.delitem(sys.modules, module, raising=False)
                        runpy.run_module(module, run_name="__main__")
            case ["pip", "install", *wanted]:
                project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
                assert set(wanted) <= {".", *(f".[{x}]" for x in project["optional-dependencies"])}
            case _:
                raise AssertionError(f"there is no check for {words[0]}")

    return parse


@pytest.mark.parametrize("line", commands())
def test_command(line, parse):
    parse(shlex.split(line))


@pytest.mark.parametrize(
    "line",
    [
        "tools/run dem",
        "tools/run bench --suite all",
        "tools/run test --target tpu",
        "pytest tests/absent",
        "python -m solvers precompile qr:8x8",
        "python -m tools.absent",
        "pip install .[cuda11]",
        "make",
    ],
)
def test_a_wrong_command_is_noticed(line, parse):
    with pytest.raises((SystemExit, AssertionError, pytest.UsageError)):
        parse(line.split())


def anchors(page):
    headings = re.findall(r"^#+ (.+)", FENCE.sub("", page.read_text()), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists()
        assert not anchor or anchor in anchors(path), target
    assert page == PAGES[0] or f"(docs/{page.name})" in PAGES[0].read_text()


def test_the_files_that_are_named_exist():
    folders = ("docs", "dynload", "examples", "solvers", "tests", "tools")
    tree = [f"/{path.relative_to(ROOT)}" for name in folders for path in (ROOT / name).rglob("*")]
    tree += [f"/{path.name}" for path in ROOT.iterdir()]
    ours = re.compile(r"[\w/]+\.(py|cu|cuh|cpp|md|json)|\w[\w/]*/|(native|tests)/[\w/.]+")
    named = {(page.name, x) for page in PAGES for x in inline_code(page) if ours.fullmatch(x)}
    assert len(named) > 20
    assert not [
        each for each in named if not any(x.endswith(f"/{each[1].rstrip('/')}") for x in tree)
    ]


def table_of_functions():
    """For each function: its parameters if they are shown, its fused sizes and its derivative."""
    section = (ROOT / "docs" / "arrays.md").read_text().split("## All functions")[1]
    rows = re.findall(r"^\| (`.*) \|$", section.split("\n## ")[0], re.MULTILINE)
    return {
        name: (parameters, fused, derivative)
        for calls, _, _, fused, derivative in (row.split(" | ") for row in rows)
        for name, parameters in re.findall(r"`(\w+)([^`]*)`", calls)
    }


FUNCTIONS = table_of_functions()


def test_the_table_has_every_function_with_its_parameters_and_derivative():
    assert FUNCTIONS.keys() == CATALOGUE.keys() & set(solvers.__all__)
    for name, (shown, _, derivative) in FUNCTIONS.items():
        parameters = inspect.signature(getattr(solvers, name)).parameters.values()
        own = [
            x.replace(annotation=x.empty)
            for x in parameters
            if x.name not in ("check", "return_info")
        ]
        assert shown in ("", str(inspect.Signature(own)).replace("'", '"')), name
        kind = CATALOGUE[name]
        assert (derivative != "No") == (kind.has_formulas() or issubclass(kind, Composite)), name


@pytest.fixture
def h100(monkeypatch):
    """A device that is planned for as an H100 is. Nothing is compiled or run on it."""
    backend.install()
    monkeypatch.setattr(backends, "_engines", {})
    backends.engine_for(backends.device_named("emulated:0")).runtime.limits = H100
    with solvers.Context("emulated:0"):
        yield


def is_one_kernel(name, n, dtype):
    # Only their shapes are read, so these take no memory.
    a, b, tau = (np.empty((1000, *core), dtype) for core in [(n, n), (n, 1), (n,)])
    given = {"a": a, "h": a, "lu": a, "c": b if name == "ormqr" else a, "b": b, "tau": tau}
    given |= {"pivots": np.empty(tau.shape, np.int32), "p": 0.5, "lower": True}
    function = getattr(solvers, name)
    parameters = inspect.signature(function).parameters.values()
    required = {x.name: given[x.name] for x in parameters if x.default is x.empty}
    # A large batch from the host goes in chunks, which repeat the launch.
    return len(set(plans.fused(function, **required))) == 1


@pytest.mark.parametrize("name", FUNCTIONS)
def test_the_table_has_the_fused_sizes(name, h100):
    sizes = FUNCTIONS[name][1]
    if sizes == "-":
        assert not is_one_kernel(name, 3, "float32")
        return
    for n, dtype in zip(map(int, sizes.split(" / ")), ("float32", "float64"), strict=True):
        assert is_one_kernel(name, n, dtype), dtype
        assert not is_one_kernel(name, n + 1, dtype), dtype
