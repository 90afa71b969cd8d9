"""Imports point down, and each vendor, framework and private name stays in its own module."""

import ast
import fnmatch
import functools
import re
import subprocess
import sys
from pathlib import Path

import solvers.exports  # noqa: F401
from solvers.dispatch.operation import CATALOGUE

ROOT = Path(__file__).parent.parent
#: From the bottom up. A module may import its own layer and those before it. A module that is named
#: here lies in that place, and not in its package's.
LAYERS = [
    "lazy", "kinds", "layout", "runtime", "records", "problems", "options", "errors", "dlpack",
    "array", "planning.crossovers", "kernels", "vendors", "planning", "algorithms", "planning.cpu",
    "planning.gpu", "backends", "interop", "context", "dispatch", "algebra", "linalg", "batched",
    "interop.dask", "interop.jax", "interop.paddle", "interop.torch.operators",
    "interop.torch.autograd", "interop.torch.compiling", "acceleration", "exports", "__init__",
    "commands", "__main__",
]  # fmt: skip
#: The one way up: it imports a framework's transform when it first meets such an array.
HOOK = "solvers.interop.registry"

CUDA = ["solvers.runtime.cuda", "solvers.runtime.nvrtc", "solvers.vendors.cu*"]
ROCM = ["solvers.runtime.hip*", "solvers.vendors.roc*"]
LAPACK = ["solvers.vendors.lapack", "solvers.kernels.cpu.*"]
TORCH = ["solvers.interop.torch.*", "solvers.acceleration.torch.*"]
#: These put the parts together, so they may name any of them.
REGISTRIES = ["solvers.backends", HOOK, "solvers.acceleration.handle"]
#: These run the CPU's native kernels.
NATIVE_CALLERS = [
    "solvers.planning.cpu",
    "solvers.interop.jax.handler",
    "solvers.acceleration.torch.gate",
]
#: Each vendor and framework: the words for it, what is imported to reach it, and who owns it.
OWNED = [
    ("cuda cusolver cublas", ["cuda.*", "dynload.cu*"], CUDA),
    ("rocm hip rocsolver rocblas", ["dynload.hip*", "dynload.roc*"], ROCM),
    ("lapack", ["dynload.lapack", "dynload.libraries.lapack.*"], LAPACK),
    ("torch", ["torch", "torch.*"], TORCH),
    ("cupy", ["cupy", "cupy.*", "cupyx"], ["solvers.interop.cupy", "solvers.acceleration.cupy.*"]),
    ("jax jaxlib", ["jax", "jax.*"], ["solvers.interop.jax.*", "solvers.acceleration.jax.*"]),
    ("paddle", ["paddle", "paddle.*"], ["solvers.interop.paddle"]),
    ("dask", ["dask", "dask.*"], ["solvers.interop.dask"]),
]
#: A public class hides from users, behind an underscore, what these other modules need of it.
SHARED_MEMBERS = {
    "_allocator _engine _enqueue _queue _working": [  # of Context
        "solvers.batched.operands", "solvers.dispatch.call", "solvers.algebra.evaluate",
        "solvers.interop.jax.callback", "solvers.interop.jax.launches",
    ],
    "_dtype _ptr _queue _shape": ["solvers.interop.*"],  # of Array
    "_destroy _handle": ["solvers.acceleration.torch.hooks"],  # PyTorch's, and named like ours
    "_key _ptr _source": ["solvers.batched.*"],  # of Batch
    "_address _binary _open _routines": ["dynload.toolkit", "dynload.libraries.*"],  # of Library
}  # fmt: skip


@functools.cache
def modules(package):
    return {
        ".".join(path.relative_to(ROOT).with_suffix("").parts): ast.parse(path.read_bytes())
        for path in sorted((ROOT / package).rglob("*.py"))
    }


def nodes(package, kind):
    for module, tree in modules(package).items():
        yield from ((module, node) for node in ast.walk(tree) if isinstance(node, kind))


def imports(package):
    """Each module, with the whole dotted name of each thing that it imports when it runs."""
    only_for_types = {
        each
        for _, node in nodes(package, ast.If)
        if ast.unparse(node.test) == "TYPE_CHECKING"
        for each in node.body
    }
    for module, node in nodes(package, ast.Import | ast.ImportFrom):
        if node in only_for_types:
            continue
        assert not getattr(node, "level", 0), f"{module} has a relative import"
        prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
        yield from ((module, prefix + alias.name) for alias in node.names)


def among(name, patterns):
    return any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns)


def height(name):
    layers = [each for each in LAYERS if f"{name}.".startswith(f"solvers.{each}.")]
    return LAYERS.index(max(layers, key=len, default="__init__"))


def is_private(name):
    of_a_named_tuple = name in ("_replace", "_fields", "_field_defaults")
    return name.startswith("_") and not name.endswith("__") and not of_a_named_tuple


def test_imports_point_down():
    assert {module.split(".")[1] for module in modules("solvers")} <= set(LAYERS)
    upward = [
        (module, name)
        for module, name in imports("solvers")
        if name.partition(".")[0] == "solvers" and height(name) > height(module)
    ]
    registration = ("solvers.interop.torch.autograd", "solvers.interop.torch.compiling")
    assert [each for each in upward if each[0] != HOOK] == [registration]


def test_an_init_only_exports():
    logic = ast.FunctionDef | ast.ClassDef | ast.Lambda | ast.Call | ast.For | ast.Try
    found = {module for package in ("dynload", "solvers") for module, _ in nodes(package, logic)}
    assert [module for module in found if module.endswith("__init__")] == []


def test_no_framework_adapter_names_an_operation():
    names = {name for name, kind in CATALOGUE.items() if kind.is_public}
    assert names >= {"qr", "lu_solve"}
    names |= {CATALOGUE[name].__name__ for name in names}
    strays = [
        (module, ast.unparse(node))
        for module, node in nodes("solvers", ast.Name | ast.Attribute | ast.Constant | ast.alias)
        if module.startswith("solvers.interop")
        and {getattr(node, field, None) for field in ("id", "attr", "value", "name")} & names
    ]
    assert strays == []


def test_dynload_needs_cffi_alone():
    packages = {name.partition(".")[0] for _, name in imports("dynload")}
    assert packages - sys.stdlib_module_names == {"cffi", "dynload"}


def test_a_vendor_or_framework_is_imported_by_its_owners_alone():
    strays = []
    for module, name in imports("solvers"):
        for _, theirs, owners in OWNED:
            if among(name, theirs) and not among(module, [*owners, "solvers.commands.*"]):
                strays.append((module, name))
            ours = among(name, owners) or among(name.rpartition(".")[0], owners)
            users = [*owners, *REGISTRIES, *NATIVE_CALLERS, "solvers.commands.*"]
            if ours and not among(module, users):
                strays.append((module, name))
    assert strays == []


def test_nothing_else_is_imported_but_numpy_and_cffi():
    owned = [pattern for _, theirs, _ in OWNED for pattern in theirs]
    packages = {name.partition(".")[0] for _, name in imports("solvers") if not among(name, owned)}
    assert packages - sys.stdlib_module_names - {"cffi"} == {"dynload", "numpy", "solvers"}


def test_no_other_module_branches_on_a_vendor_or_framework():
    # PyTorch's device type for any GPU is "cuda".
    allowed = [*REGISTRIES, "solvers.commands.*", "solvers.interop.torch.arrays"]
    strays = [
        (module, ast.unparse(node))
        for module, node in nodes("solvers", ast.Compare | ast.If | ast.IfExp)
        for each in ast.walk(getattr(node, "test", node))
        if isinstance(each, ast.Constant) and isinstance(each.value, str)
        for words, _, owners in OWNED
        if set(re.findall("[a-z]+", each.value.lower())[:1]) & set(words.split())
        and not each.value.startswith("__")  # A protocol's name, which any array may have.
        and not among(module, [*owners, *allowed])
    ]
    assert strays == []


def test_private_names_stay_in_their_module():
    strays = []
    for package in ("dynload", "solvers"):
        strays += [
            (module, name)
            for module, name in imports(package)
            if name.startswith(("dynload", "solvers")) and any(map(is_private, name.split(".")))
        ]
        defined = {module: set() for module in modules(package)}
        for module, node in nodes(package, ast.FunctionDef | ast.ClassDef):
            defined[module].add(node.name)
        for module, node in nodes(package, ast.Name | ast.Attribute):
            if isinstance(node.ctx, ast.Store):
                defined[module].add(getattr(node, "id", None) or node.attr)
        ours = set(filter(is_private, set().union(*defined.values())))
        for members, users in SHARED_MEMBERS.items():
            for module in defined:
                defined[module].update(members.split() if among(module, users) else ())
        strays += [
            (module, ast.unparse(node))
            for module, node in nodes(package, ast.Attribute)
            if node.attr in ours - defined[module]
            and ast.unparse(node.value) not in ("self", "super()")
        ]
    assert strays == []


def test_any_layer_can_be_the_first_one_imported():
    code = f"""
import importlib, sys
for layer in {[each for each in LAYERS[:-3] if not each.startswith("interop.")]}:
    for name in [name for name in sys.modules if name.startswith("solvers")]:
        del sys.modules[name]
    importlib.import_module("solvers." + layer)
"""
    subprocess.run([sys.executable, "-c", code], check=True, cwd=ROOT)
