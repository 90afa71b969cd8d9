"""The drivers. Each checks its operands, enqueues on the context's stream, and returns."""

from __future__ import annotations

from solvers.batched.batch import Batch
from solvers.batched.operands import drive
from solvers.context import Context
from solvers.kinds import Driver, Trans
from solvers.linalg.cholesky import Cholesky, ChoSolve
from solvers.linalg.eigen import Eigh, GeneralisedEigh
from solvers.linalg.householder import Geqrf, Orgqr, Ormqr, Qr
from solvers.linalg.inverse import Inv
from solvers.linalg.least_squares import Lstsq
from solvers.linalg.lu import LuFactor, LuSolve, Solve, SolveTriangular
from solvers.linalg.nonsymmetric import Eig
from solvers.linalg.singular import Svd
from solvers.options import TRANS, choice, flag


def geqrf(ctx: Context, a: Batch, tau: Batch) -> None:
    """QR in place, in LAPACK's packed form.

    Parameters
    ----------
    a : Batch, (count, m, n)
        Becomes R on and above the diagonal, and the Householder vectors below it.
    tau : Batch, (count, min(m, n))
        Gets the reflectors' scalar factors.

    Examples
    --------
    >>> import numpy as np
    >>> from solvers import Batch, Context, batched
    >>> a, tau = np.array([[3.0], [4.0]]), np.empty(1)
    >>> batched.geqrf(Context("cpu"), Batch.of(a), Batch.of(tau, core_ndim=1))
    >>> a.ravel(), tau
    (array([-5. ,  0.5]), array([1.6]))
    """
    drive(ctx, Geqrf(), a=a, tau=tau)


def orgqr(ctx: Context, a: Batch, tau: Batch) -> None:
    """Replace the reflectors of `geqrf` by the first n columns of Q.

    Parameters
    ----------
    a : Batch, (count, m, n), with n <= m
    tau : Batch, (count, k), with k <= n

    Examples
    --------
    >>> import numpy as np
    >>> from solvers import Batch, Context, batched
    >>> a, tau = np.array([[-5.0], [0.5]]), np.array([1.6])
    >>> batched.orgqr(Context("cpu"), Batch.of(a), Batch.of(tau, core_ndim=1))
    >>> a.ravel()
    array([-0.6, -0.8])
    """
    drive(ctx, Orgqr(), a=a, tau=tau)


def ormqr(
    ctx: Context, a: Batch, tau: Batch, c: Batch, *, left: bool = True, trans: Trans = "N"
) -> None:
    """Replace `c` by ``op(Q) @ c``, or ``c @ op(Q)``, for the full m x m Q of `geqrf`.

    Parameters
    ----------
    a : Batch, (count, m, n)
    tau : Batch, (count, k), with k <= min(m, n)
    c : Batch, (count, m, p), or (count, p, m) from the right
    trans : {"N", "T", "C"}
        "T" is for real input only.

    Examples
    --------
    >>> import numpy as np
    >>> from solvers import Batch, Context, batched
    >>> a, tau, c = np.array([[-5.0], [0.5]]), np.array([1.6]), np.array([[1.0], [0.0]])
    >>> batched.ormqr(Context("cpu"), Batch.of(a), Batch.of(tau, core_ndim=1), Batch.of(c))
    >>> c.ravel()
    array([-0.6, -0.8])
    """
    drive(ctx, Ormqr(flag("left", left), choice("trans", trans, TRANS)), a=a, tau=tau, c=c)


def getrf(ctx: Context, a: Batch, pivots: Batch, info: Batch) -> None:
    """LU with partial pivoting, in place.

    Parameters
    ----------
    a : Batch, (count, m, n)
        Becomes L and U. A singular matrix keeps its factors; one that is not finite becomes NaN.
    pivots : int32 Batch, (count, min(m, n))
        Counted from 1.
    info : int32 Batch, (count,)
        0 for success, k > 0 if pivot k is exactly zero, -1 for NaN, Inf or overflow.

    Examples
    --------
    >>> import numpy as np
    >>> from solvers import Batch, Context, batched
    >>> a, pivots, info = np.ones((2, 2)), np.empty(2, "int32"), np.empty((), "int32")
    >>> codes = Batch.of(pivots, core_ndim=1), Batch.of(info, core_ndim=0)
    >>> batched.getrf(Context("cpu"), Batch.of(a), *codes)
    >>> int(info)
    2
    """
    drive(ctx, LuFactor(), a=a, pivots=pivots, info=info)


def getrs(ctx: Context, lu: Batch, pivots: Batch, b: Batch, *, trans: Trans = "N") -> None:
    """Replace `b` by the solution of ``op(a) @ x = b``, given the factors of `getrf`.

    Parameters
    ----------
    lu : Batch, (count, n, n)
    pivots : int32 Batch, (count, n)
        Counted from 1. A matrix gets NaN if one is outside 1..n, or if the last is not n.
    b : Batch, (count, n, nrhs)
    trans : {"N", "T", "C"}

    Examples
    --------
    >>> import numpy as np
    >>> from solvers import Batch, Context, batched
    >>> lu, pivots, b = np.eye(2), np.array([2, 2], "int32"), np.array([[1.0], [2.0]])
    >>> batched.getrs(Context("cpu"), Batch.of(lu), Batch.of(pivots, core_ndim=1), Batch.of(b))
    >>> b.ravel()
    array([2., 1.])
    """
    drive(ctx, LuSolve(choice("trans", trans, TRANS)), lu=lu, pivots=pivots, b=b)


def trsm(
    ctx: Context,
    a: Batch,
    b: Batch,
    *,
    lower: bool,
    left: bool = True,
    trans: Trans = "N",
    unit: bool = False,
) -> None:
    """Replace `b` by the solution of ``op(a) @ x = b``, or ``x @ op(a) = b``, for triangular `a`.

    As in the BLAS nothing is checked: a zero on the diagonal gives Inf or NaN.

    Parameters
    ----------
    a : Batch, (count, n, n)
        Only the `lower` or upper triangle is read, and not its diagonal if that is `unit`.
    b : Batch, (count, n, nrhs), or (count, nrhs, n) from the right
    trans : {"N", "T", "C"}

    Examples
    --------
    >>> import numpy as np
    >>> from solvers import Batch, Context, batched
    >>> a, b = np.array([[2.0, 0.0], [1.0, 1.0]]), np.array([[2.0], [3.0]])
    >>> batched.trsm(Context("cpu"), Batch.of(a), Batch.of(b), lower=True)
    >>> b.ravel()
    array([1., 2.])
    """
    drive(ctx, SolveTriangular.of(lower, left, trans, unit), a=a, b=b, info=None)


def potrf(ctx: Context, a: Batch, info: Batch, *, lower: bool = True) -> None:
    """The Cholesky factorisation, in place. The other triangle is neither read nor written.

    Parameters
    ----------
    a : Batch, (count, n, n)
        Its `lower` or upper triangle becomes the factor, or NaN if the matrix fails.
    info : int32 Batch, (count,)
        0 for success, k > 0 if leading minor k is not positive, -1 for NaN or Inf.

    Examples
    --------
    >>> import numpy as np
    >>> from solvers import Batch, Context, batched
    >>> a, info = np.array([[4.0, 7.0], [2.0, 10.0]]), np.empty((), "int32")
    >>> batched.potrf(Context("cpu"), Batch.of(a), Batch.of(info, core_ndim=0))
    >>> a
    array([[2., 7.],
           [1., 3.]])
    """
    drive(ctx, Cholesky(flag("lower", lower), clear=False), a=a, info=info)


def potrs(ctx: Context, c: Batch, b: Batch, *, lower: bool = True) -> None:
    """Replace `b` by the solution of ``a @ x = b``, given the factor of `potrf`.

    Parameters
    ----------
    c : Batch, (count, n, n)
        Only the `lower` or upper triangle is read.
    b : Batch, (count, n, nrhs)

    Examples
    --------
    >>> import numpy as np
    >>> from solvers import Batch, Context, batched
    >>> c, b = np.array([[2.0, 0.0], [1.0, 2.0]]), np.array([[8.0], [12.0]])
    >>> batched.potrs(Context("cpu"), Batch.of(c), Batch.of(b))
    >>> b.ravel()
    array([1., 2.])
    """
    drive(ctx, ChoSolve(flag("lower", lower)), c=c, b=b)


def inv(ctx: Context, a: Batch, x: Batch, info: Batch) -> None:
    """The inverse. A failed matrix's is NaN.

    Parameters
    ----------
    a, x : Batch, (count, n, n)
    info : int32 Batch, (count,)
        As for `getrf`.

    Examples
    --------
    >>> import numpy as np
    >>> from solvers import Batch, Context, batched
    >>> a, x, info = np.diag([2.0, 4.0]), np.empty((2, 2)), np.empty((), "int32")
    >>> batched.inv(Context("cpu"), Batch.of(a), Batch.of(x), Batch.of(info, core_ndim=0))
    >>> x.diagonal()
    array([0.5 , 0.25])
    """
    drive(ctx, Inv(), a=a, x=x, info=info)


def evd(
    ctx: Context, a: Batch, w: Batch, v: Batch | None, info: Batch, *, lower: bool = True
) -> None:
    """The eigensystem of Hermitian matrices. A failed matrix's results are NaN.

    Parameters
    ----------
    a : Batch, (count, n, n)
        Only the `lower` or upper triangle is read.
    w : real Batch, (count, n)
        Gets the eigenvalues, ascending.
    v : Batch, (count, n, n), or None
        Gets the eigenvectors as columns. It may be `a` itself.
    info : int32 Batch, (count,)
        0 for success, -1 for NaN or Inf, -2 for no convergence.

    Examples
    --------
    >>> import numpy as np
    >>> from solvers import Batch, Context, batched
    >>> a, w, info = np.diag([2.0, 1.0]), np.empty(2), np.empty((), "int32")
    >>> values, codes = Batch.of(w, core_ndim=1), Batch.of(info, core_ndim=0)
    >>> batched.evd(Context("cpu"), Batch.of(a), values, None, codes)
    >>> w
    array([1., 2.])
    """
    operation = Eigh(flag("lower", lower))
    if isinstance(a, Batch) and isinstance(v, Batch) and (v.ptr, v._key[0]) == (a.ptr, a._key[0]):
        drive(ctx, operation, a=v, w=w, info=info)
    else:
        drive(ctx, operation, a=a, w=w, v=v, info=info)


def gvd(
    ctx: Context, a: Batch, b: Batch, w: Batch, v: Batch | None, info: Batch, *, lower: bool = True
) -> None:
    """Solve ``a @ v = b @ v * w`` for Hermitian `a` and positive definite `b`.

    Parameters
    ----------
    a, b : Batch, (count, n, n)
        Only the `lower` or upper triangles are read.
    w : real Batch, (count, n)
        Gets the eigenvalues, ascending.
    v : Batch, (count, n, n), or None
        Gets the eigenvectors as columns, which are orthonormal in the product that `b` defines.
    info : int32 Batch, (count,)
        As for `evd`, or k > 0 if leading minor k of `b` is not positive. The results are then NaN.

    Examples
    --------
    >>> import numpy as np
    >>> from solvers import Batch, Context, batched
    >>> a, b, w, info = np.eye(2), np.diag([4.0, 16.0]), np.empty(2), np.empty((), "int32")
    >>> values, codes = Batch.of(w, core_ndim=1), Batch.of(info, core_ndim=0)
    >>> batched.gvd(Context("cpu"), Batch.of(a), Batch.of(b), values, None, codes)
    >>> w
    array([0.0625, 0.25  ])
    """
    drive(ctx, GeneralisedEigh(flag("lower", lower)), a=a, b=b, w=w, v=v, info=info)


def geev(ctx: Context, a: Batch, w: Batch, v: Batch | None, info: Batch) -> None:
    """The eigenvalues and right eigenvectors of square matrices, as `solvers.eig` gives them.

    Parameters
    ----------
    a : Batch, (count, n, n)
    w : complex Batch, (count, n)
    v : complex Batch, (count, n, n), or None
    info : int32 Batch, (count,)
        As for `evd`.

    Examples
    --------
    >>> import numpy as np
    >>> from solvers import Batch, Context, batched
    >>> a, w, info = np.array([[0.0, -4], [1, 0]]), np.empty(2, complex), np.empty((), "int32")
    >>> values, codes = Batch.of(w, core_ndim=1), Batch.of(info, core_ndim=0)
    >>> batched.geev(Context("cpu"), Batch.of(a), values, None, codes)
    >>> w
    array([0.+2.j, 0.-2.j])
    """
    drive(ctx, Eig(), a=a, w=w, v=v, info=info)


def svd(ctx: Context, a: Batch, u: Batch | None, s: Batch, vh: Batch | None, info: Batch) -> None:
    """The singular value decomposition. A failed matrix's results are NaN.

    The outputs' shapes give the mode: p and q are both min(m, n), or they are m and n.

    Parameters
    ----------
    a : Batch, (count, m, n)
    u : Batch, (count, m, p), or None
    s : real Batch, (count, min(m, n))
        Gets the singular values, descending.
    vh : Batch, (count, q, n), or None
    info : int32 Batch, (count,)
        As for `evd`.

    Examples
    --------
    >>> import numpy as np
    >>> from solvers import Batch, Context, batched
    >>> a, s, info = np.array([[3.0], [4.0]]), np.empty(1), np.empty((), "int32")
    >>> values, codes = Batch.of(s, core_ndim=1), Batch.of(info, core_ndim=0)
    >>> batched.svd(Context("cpu"), Batch.of(a), None, values, None, codes)
    >>> s
    array([5.])
    """
    is_thin = any(isinstance(x, Batch) and x.shape[1:2] != x.shape[2:] for x in (u, vh))
    drive(ctx, Svd(not is_thin), a=a, u=u, s=s, vh=vh, info=info)


def qr(ctx: Context, a: Batch, q: Batch | None, r: Batch, *, positive: bool = False) -> None:
    """``a = q @ r``. The outputs' shapes give the mode: p is min(m, n), or m for the complete one.

    Parameters
    ----------
    a : Batch, (count, m, n)
    q : Batch, (count, m, p), or None
    r : Batch, (count, p, n)
    positive : bool
        Make the diagonal of `r` non-negative.

    Examples
    --------
    >>> import numpy as np
    >>> from solvers import Batch, Context, batched
    >>> a, r = np.array([[3.0], [4.0]]), np.empty((1, 1))
    >>> batched.qr(Context("cpu"), Batch.of(a), None, Batch.of(r), positive=True)
    >>> r
    array([[5.]])
    """
    is_complete = isinstance(a, Batch) and isinstance(r, Batch) and r.shape == a.shape
    operation = Qr("complete" if is_complete else "reduced", flag("positive", positive))
    drive(ctx, operation, a=a, q=q, r=r)


def solve(ctx: Context, a: Batch, b: Batch, x: Batch, info: Batch) -> None:
    """Solve ``a @ x = b``. A failed matrix's solution is NaN.

    Parameters
    ----------
    a : Batch, (count, n, n)
    b, x : Batch, (count, n, nrhs)
    info : int32 Batch, (count,)
        As for `getrf`.

    Examples
    --------
    >>> import numpy as np
    >>> from solvers import Batch, Context, batched
    >>> a, b, x, info = 2 * np.eye(2), np.ones((2, 1)), np.empty((2, 1)), np.empty((), "int32")
    >>> batched.solve(Context("cpu"), *map(Batch.of, (a, b, x)), Batch.of(info, core_ndim=0))
    >>> x.ravel()
    array([0.5, 0.5])
    """
    drive(ctx, Solve(), a=a, b=b, x=x, info=info)


def lstsq(
    ctx: Context,
    a: Batch,
    b: Batch,
    x: Batch,
    info: Batch,
    *,
    residuals: Batch | None = None,
    rank: Batch | None = None,
    singular_values: Batch | None = None,
    rcond: float | None = None,
    driver: Driver | None = None,
) -> None:
    """Least squares, as `solvers.lstsq` describes it. A failed matrix's results are NaN.

    Parameters
    ----------
    a : Batch, (count, m, n)
    b : Batch, (count, m, nrhs)
    x : Batch, (count, n, nrhs)
    info : int32 Batch, (count,)
    residuals : real Batch, (count, nrhs), optional
        Only where m > n; otherwise its length must be 0.
    rank : int32 Batch, (count,), optional
    singular_values : real Batch, (count, min(m, n)), optional
        Only with the drivers "gelsd" and "gelss"; otherwise its length must be 0.

    Examples
    --------
    >>> import numpy as np
    >>> from solvers import Batch, Context, batched
    >>> a, b = np.ones((2, 1)), np.array([[1.0], [3.0]])
    >>> x, info = np.empty((1, 1)), np.empty((), "int32")
    >>> batched.lstsq(Context("cpu"), *map(Batch.of, (a, b, x)), Batch.of(info, core_ndim=0))
    >>> x
    array([[2.]])
    """
    optional = {"residuals": residuals, "rank": rank, "singular_values": singular_values}
    drive(ctx, Lstsq.of(rcond, driver), a=a, b=b, x=x, **optional, info=info)
