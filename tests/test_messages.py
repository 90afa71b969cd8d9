"""A newcomer's mistake gets a message that says what to do next."""

import pickle
import sys

import numpy as np
import pytest

import solvers
from dynload import LoadError
from solvers import Batch, Context, backends, batched
from tests.processes import run_python

A = np.eye(3)
HUGE = 1.5e308 * np.array([[1, 1], [-1, 1]])


class Sparse:
    toarray = None


class OnAGpu:
    def __array__(self, *arguments, **options):
        raise TypeError("no implicit conversion")


@pytest.mark.parametrize(
    ("mistake", "error", "advice"),
    [
        (lambda: solvers.qr(None), TypeError, "dense array or nested lists.*NoneType"),
        (lambda: solvers.qr([[1, 2], [3]]), ValueError, "a call for each shape"),
        (lambda: solvers.qr([OnAGpu(), OnAGpu()]), TypeError, "stack.*no implicit conversion"),
        (lambda: solvers.qr(A[0]), solvers.LinAlgError, r"a\[:, None\]"),
        (lambda: solvers.qr(A, "raw"), ValueError, "geqrf"),
        (lambda: solvers.qr(A, "economic"), ValueError, "is 'reduced'"),
        (lambda: solvers.eigh(A, A), ValueError, "write b=b$"),
        (lambda: solvers.qr(A, A), ValueError, "not this ndarray$"),
        (lambda: solvers.eigh(A, "lower"), ValueError, "'L', 'U'.*not 'lower'"),
        (lambda: solvers.solve(A[:2], A[:2]), solvers.LinAlgError, "use lstsq"),
        (lambda: solvers.lu_factor(HUGE), solvers.LinAlgError, "elimination overflowed"),
        (lambda: solvers.eigh(A * np.nan), solvers.LinAlgError, r"NaN or Inf\. .*check=False"),
        (lambda: solvers.inv([A, A * 0]), solvers.LinAlgError, r"1 of 2 failed\. .*check=False"),
        (lambda: solvers.solve(A[:2], A, assume_a="pos"), solvers.LinAlgError, "use lstsq"),
        (lambda: solvers.inv(A[:2]), solvers.LinAlgError, "use pinv"),
        (lambda: solvers.solve([A] * 2, [A] * 3), ValueError, "insert an axis"),
        (lambda: solvers.lstsq(A, A, np.nan), ValueError, "None gives the default"),
        (lambda: solvers.lu_solve(A, [0, 1, 2], A), ValueError, "add 1"),
        (lambda: solvers.lu_solve(A, [0, 1, 3], A), ValueError, r"span 0\.\.3$"),
        (lambda: solvers.explain(solvers.qr(A)), TypeError, r"explain\(solvers.qr, a\)"),
        (lambda: solvers.lu_solve(A, [1, 2, 3], A, trans=1), ValueError, "write 'T'"),
        (lambda: solvers.qr(Sparse()), TypeError, r"\.toarray\(\)"),
        (lambda: solvers.norm, AttributeError, r"dir\(solvers\)"),
        (lambda: solvers.linalg.qr, AttributeError, r"write solvers\.qr"),
        (lambda: solvers.lu_solve(solvers.lu_factor(A), A), TypeError, r"lu_solve\(\*pair"),
        (lambda: solvers.lu_solve((A, A[0]), b=A), TypeError, r"lu_solve\(\*pair"),
        (lambda: solvers.orgqr(solvers.geqrf(A)), TypeError, r"orgqr\(\*pair"),
        (lambda: solvers.ormqr(solvers.geqrf(A), A), TypeError, r"ormqr\(\*pair"),
        (lambda: solvers.Array(A), TypeError, "Context.asarray"),
        (lambda: Batch(A, float, (1, 3, 3)), TypeError, "Batch.of"),
        (lambda: Batch.of(A[0]), ValueError, "lower core_ndim"),
        (lambda: batched.geqrf(Context("cpu"), *map(Batch.of, [A, A])), ValueError, "core_ndim=1"),
        (lambda: pickle.dumps(Context("cpu")), TypeError, "pass its .device"),
        (lambda: Context("cpu", allocator=max).empty(1, float), TypeError, r"\(pointer, owner\)"),
        (lambda: Context(1), TypeError, "'cuda:1'"),
        (lambda: Context(np), TypeError, r"str\(device\)"),
    ],
)
def test_the_message_advises(mistake, error, advice):
    with pytest.raises(error, match=advice):
        mistake()


def test_the_message_advises_under_jit():
    jax = pytest.importorskip("jax")
    with pytest.raises(TypeError, match="static_argnames"):
        jax.jit(solvers.cholesky)(A, upper=True)
    with pytest.raises(TypeError, match="outside jit"):
        jax.jit(lambda a: solvers.explain(solvers.qr, a))(A)


def test_a_tuple_of_rows_or_matrices_is_no_pair():
    for lu in (np.ones(2), [0, 2]), (np.array([[1, 1], [0, 2]]),) * 2:
        assert (solvers.lu_solve(lu, [1, 2], [3.0, 4.0]) == [1, 2]).all()


def test_the_message_advises_before_any_function_is_used():
    assert "solvers.qr" in run_python(
        "import solvers\ntry: solvers.linalg.qr\nexcept AttributeError as error: print(error)"
    )


def test_the_message_advises_on_two_frameworks_in_one_call():
    jax, torch = map(pytest.importorskip, ["jax", "torch"])
    tracked = torch.eye(3, requires_grad=True)
    with pytest.raises(RuntimeError, match="to one kind"):
        solvers.solve(jax.numpy.eye(3), tracked)
    with pytest.raises(TypeError, match="to one kind"):
        jax.jit(lambda b: solvers.solve(tracked, b))(A)


def test_no_gpu_takes_a_line_for_each_vendor(monkeypatch):
    def missing():
        raise LoadError("cannot load it. Tried:\n  a place\nTo fix this, install it")

    for kind, count in (("cuda", lambda: 0), ("rocm", missing)):
        backend = backends.BACKENDS[kind]._replace(device_count=count)
        monkeypatch.setitem(backends.BACKENDS, kind, backend)
    with pytest.raises(LoadError) as caught:
        Context("gpu")
    _, cuda, rocm, advice = str(caught.value).splitlines()
    assert "CUDA_VISIBLE_DEVICES" in cuda
    assert rocm == "  rocm: cannot load it."
    assert "python -m solvers doctor" in advice


def test_without_cuda_python_the_command_is_given(monkeypatch):
    monkeypatch.delattr("solvers.runtime.cuda", raising=False)
    monkeypatch.setitem(sys.modules, "solvers.runtime.cuda", None)
    assert 'pip install ".[cuda13]"' in backends.survey("cuda")[1]
