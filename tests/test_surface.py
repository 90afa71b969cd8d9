"""All that is public, written out. A line may be added here, but never changed or taken away."""

import inspect
import re
import tomllib
from pathlib import Path

import pytest

import dynload
import solvers
from dynload import enforce
from solvers import batched
from solvers.acceleration.handle import Acceleration

CHECKS = "check=True, return_info=False"
STATUS = "(status, function=None)"
#: The parameters of each function and class. None for anything else.
MODULES = {
    solvers: {
        "qr": "(a, mode='reduced', *, positive=False)",
        "eigh": f"(a, UPLO='L', *, b=None, {CHECKS})",
        "eigvalsh": f"(a, UPLO='L', *, b=None, {CHECKS})",
        **dict.fromkeys(["sqrtmh", "logmh", "expmh"], f"(a, *, UPLO='L', floor=None, {CHECKS})"),
        **dict.fromkeys(["eig", "eigvals", "expm"], f"(a, *, {CHECKS})"),
        "powmh": f"(a, p, *, UPLO='L', floor=None, {CHECKS})",
        "solve": f"(a, b, *, left=True, assume_a='gen', {CHECKS})",
        "cholesky": f"(a, *, upper=False, {CHECKS})",
        "cho_solve": "(c, b, *, lower=True)",
        "inv": f"(a, *, assume_a='gen', {CHECKS})",
        "det": "(a)",
        "slogdet": "(a, *, assume_a='gen')",
        "lstsq": f"(a, b, rcond=None, *, driver=None, {CHECKS})",
        "svd": f"(a, full_matrices=True, compute_uv=True, hermitian=False, *, {CHECKS})",
        "svdvals": f"(a, *, {CHECKS})",
        "pinv": f"(a, rcond=None, hermitian=False, *, rtol=None, {CHECKS})",
        "matrix_rank": f"(a, tol=None, hermitian=False, *, rtol=None, {CHECKS})",
        "cond": f"(a, p=None, *, {CHECKS})",
        "polar": f"(a, side='right', *, {CHECKS})",
        "nearest_rotation": f"(a, *, {CHECKS})",
        "lu_factor": f"(a, *, {CHECKS})",
        "lu_solve": "(lu, pivots, b, *, trans='N')",
        "solve_triangular": f"(a, b, *, lower, left=True, trans='N', unit=False, {CHECKS})",
        "geqrf": "(a)",
        "orgqr": "(h, tau, *, mode='reduced')",
        "ormqr": "(h, tau, c, *, left=True, trans='N')",
        "qr_grad": "(a, q, r, dq, dr, *, mode='reduced')",
        "eigh_grad": "(w, v, dw, dv)",
        "solve_grad": "(a, b, x, dx, *, left=True)",
        "lstsq_grad": "(a, b, x, dx, dresiduals=None, *, rcond=None, driver=None)",
        "Context": "(device, *, stream=None, allocator=None, kernels=True)",
        "Batch": "(ptr, dtype, shape, strides=None)",
        "accelerate": "(*frameworks, always=False)",
        "devices": "()",
        "explain": "(function, *arguments, **options)",
        **dict.fromkeys(["Array", "LinAlgError", "batched"]),
        **dict.fromkeys(["QRResult", "EighResult", "LstsqResult", "SlogdetResult"]),
        **dict.fromkeys(["LUResult", "GeqrfResult", "SVDResult", "PolarResult", "EigResult"]),
    },
    batched: {
        "Batch": "(ptr, dtype, shape, strides=None)",
        "geqrf": "(ctx, a, tau)",
        "orgqr": "(ctx, a, tau)",
        "ormqr": "(ctx, a, tau, c, *, left=True, trans='N')",
        "getrf": "(ctx, a, pivots, info)",
        "getrs": "(ctx, lu, pivots, b, *, trans='N')",
        "trsm": "(ctx, a, b, *, lower, left=True, trans='N', unit=False)",
        "potrf": "(ctx, a, info, *, lower=True)",
        "potrs": "(ctx, c, b, *, lower=True)",
        "inv": "(ctx, a, x, info)",
        "evd": "(ctx, a, w, v, info, *, lower=True)",
        "gvd": "(ctx, a, b, w, v, info, *, lower=True)",
        "geev": "(ctx, a, w, v, info)",
        "svd": "(ctx, a, u, s, vh, info)",
        "qr": "(ctx, a, q, r, *, positive=False)",
        "solve": "(ctx, a, b, x, info)",
        "lstsq": "(ctx, a, b, x, info, *, residuals=None, rank=None, singular_values=None, "
        "rcond=None, driver=None)",
    },
    dynload: {
        "Library": "(name, sonames, declarations, *, includes=(), check=None)",
        **dict.fromkeys(["LoadError", "StatusError", "enforce", "lapack"]),
        **dict.fromkeys(["cublas", "cusolver", "hip", "hiprtc", "rocblas", "rocsolver"]),
    },
    enforce: {
        **dict.fromkeys(["cublas", "cuda", "cusolver", "hip", "hiprtc", "rocblas"], STATUS),
        "info": "(codes, routine)",
    },
}
METHODS = {
    solvers.Context: {
        "asarray": "(self, array)",
        "empty": "(self, shape, dtype)",
        "on": "(self, stream)",
        "synchronize": "(self)",
        "close": "(self)",
        **dict.fromkeys(["device", "kernels"]),
    },
    solvers.Array: {"numpy": "(self)", **dict.fromkeys(["ptr", "shape", "dtype", "device"])},
    solvers.Batch: {
        "column_major": "(ptr, dtype, count, rows, cols, *, ld=None, stride=None)",
        "of": "(array, *, core_ndim=2)",
        **dict.fromkeys(["ptr", "dtype", "shape", "strides"]),
    },
    Acceleration: {"undo": "(self)", "report": "(self)"},
    dynload.Library: {
        "available": "(self)",
        "has": "(self, name)",
        "declare": "(self, c_text)",
        **dict.fromkeys(["path", "found_by", "version", "ffi"]),
    },
}


def parameters(function):
    bare = [p.replace(annotation=p.empty) for p in inspect.signature(function).parameters.values()]
    return str(inspect.Signature(bare))


def public(thing):
    return {name for name in dir(thing) if not name.startswith("_")}


def surface(home, names, expected):
    found = {name: getattr(home, name) for name in names}
    return {name: expected.get(name) and parameters(each) for name, each in found.items()}


@pytest.mark.parametrize("module", MODULES, ids=lambda module: module.__name__)
def test_names_and_parameters(module):
    assert surface(module, module.__all__, MODULES[module]) == MODULES[module]
    assert not hasattr(module, "schur")


def test_the_version_is_what_the_package_is_built_with():
    metadata = tomllib.loads((Path(__file__).parent.parent / "pyproject.toml").read_text())
    assert metadata["tool"]["setuptools"]["dynamic"]["version"] == {"attr": "solvers.__version__"}
    assert re.fullmatch(r"\d+\.\d+\.\d+", solvers.__version__)


def test_dynload_has_no_library_for_cudas_driver():
    assert not hasattr(dynload, "cuda")


@pytest.mark.parametrize("kind", METHODS, ids=lambda kind: kind.__name__)
def test_members(kind):
    assert surface(kind, public(kind), METHODS[kind]) == METHODS[kind]


def test_attributes_of_instances():
    library, ctx = dynload.Library("m", ["libm.so.6"], ""), solvers.Context("cpu")
    for instance, expected in [
        (ctx, ""),
        (ctx.empty(1, float), ""),
        (solvers.Batch(8, float, (1,)), ""),
        (library, "name checked"),
        (solvers.LinAlgError(""), "indices info"),
        (dynload.StatusError("", None, 1, ""), "library function code name hint"),
    ]:
        assert public(instance) - public(type(instance)) == set(expected.split())
    for name in ("cublas", "cusolver", "hip", "hiprtc", "lapack", "rocblas", "rocsolver"):
        more = public(type(getattr(dynload, name))) - public(dynload.Library)
        assert more == ({"int_type"} if name == "lapack" else set())


def test_fields_of_results():
    a = [[1.0]]
    assert solvers.qr(a)._fields == ("Q", "R")
    assert solvers.eigh(a)._fields == ("eigenvalues", "eigenvectors")
    assert solvers.lstsq(a, a)._fields == ("solution", "residuals", "rank", "singular_values")
    assert solvers.lu_factor(a)._fields == ("lu", "pivots")
    assert solvers.slogdet(a)._fields == ("sign", "logabsdet")
    assert solvers.geqrf(a)._fields == ("h", "tau")


def test_environment_variables():
    text = "".join(path.read_text() for path in Path(solvers.__file__).parent.rglob("*.py"))
    found = set(re.findall(r'"(SOLVERS_\w+)"', text))
    assert found == {"SOLVERS_CACHE_DIR", "SOLVERS_DEVICE", "SOLVERS_NUM_THREADS"}
