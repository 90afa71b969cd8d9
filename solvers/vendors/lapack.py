"""The host's LAPACK, one matrix at a time."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterable

import numpy as np

from dynload import enforce, lapack
from solvers.layout import LETTERS, DType, View, real_dtype
from solvers.runtime import Queue
from solvers.runtime.host import NDArray, address_of, array_at
from solvers.vendors.protocol import addresses, leading_dimension, routine_for, trans_for


class _Workspace:
    """Stands for a workspace and its length, which the routine is asked for."""

    def __init__(self, dtype: DType) -> None:
        self.dtype = dtype


@functools.cache
def _integer() -> DType:
    return np.dtype(f"i{lapack.ffi.sizeof(lapack.int_type)}")


def _matrix(view: View) -> tuple[View, int]:
    return view, leading_dimension(view)


def _elements(view: View) -> NDArray:
    """A batch of packed vectors."""
    return array_at(view.ptr, view.dtype, view.shape[:2])


def _as_view(array: NDArray, like: View) -> View:
    return View(address_of(array), like.layout._replace(dtype=array.dtype))


def _pointers(argument: object, count: int) -> Iterable[object]:
    """What Fortran gets for an argument in each of `count` calls."""
    ffi = lapack.ffi
    if isinstance(argument, View):
        return map(ffi.cast, itertools.repeat(ffi.typeof("void *")), addresses(argument)[:count])
    if isinstance(argument, np.ndarray):
        argument = ffi.cast("void *", address_of(argument))
    elif isinstance(argument, str):
        argument = argument.encode()
    elif isinstance(argument, int):
        argument = ffi.new(f"{lapack.int_type} *", argument)
    return itertools.repeat(argument, count)


def _loop(name: str, main: View, *arguments: object, count: int | None = None) -> None:
    """Call a routine of `main`'s precision for each matrix. A View advances with the batch."""
    routine = getattr(lapack, LETTERS[main.dtype] + routine_for(main.dtype, name))
    columns = [_pointers(argument, count or main.shape[0]) for argument in arguments]
    for values in zip(*columns, strict=True):
        routine(*values)


def _solve_each(name: str, main: View, *arguments: object) -> NDArray:
    """`_loop` for a routine that ends in `info`, which is returned, and may have workspaces."""
    codes = np.zeros(main.shape[0], _integer())
    info = View(address_of(codes), main.layout.row_major(codes.dtype, len(codes)))
    spaces = {each: np.zeros(1, each.dtype) for each in arguments if isinstance(each, _Workspace)}

    def filled(query: bool) -> Iterable[object]:
        for each in arguments:
            if isinstance(each, _Workspace):
                yield from (spaces[each], -1 if query else len(spaces[each]))
            else:
                yield each

    if spaces:
        _loop(name, main, *filled(query=True), info, count=1)
        for each, answer in spaces.items():
            # The answer is a float, and above 2^24 single precision may have rounded it down.
            length = int(int(answer[0].real) * (1 + 2**-22)) + 1
            spaces[each] = np.empty(length, each.dtype)
    _loop(name, main, *filled(query=False), info)
    if codes.min() < 0:
        enforce.info(np.minimum(codes, 0), name)
    return codes


class Lapack:
    name = "LAPACK"

    def check_size(self, rows: int, cols: int) -> None:
        # Workspace lengths reach 5 n^2 (gesdd), and are counted in LAPACK's integers.
        needed = max(rows * cols, 6 * min(rows, cols) ** 2, 256 * cols)
        if rows and needed >= 2**31 and _integer().itemsize == 4:
            raise ValueError(
                f"a {rows} x {cols} matrix is too large for the 32-bit integers of {lapack.path}: "
                "point DYNLOAD_LAPACK at a 64-bit LAPACK"
            )

    def geqrf(self, queue: Queue, a: View, tau: View) -> None:
        _solve_each("geqrf", a, *a.shape[1:], *_matrix(a), tau, _Workspace(a.dtype))

    def orgqr(self, queue: Queue, a: View, tau: View) -> None:
        _solve_each("orgqr", a, *a.shape[1:], tau.shape[1], *_matrix(a), tau, _Workspace(a.dtype))

    def ormqr(self, queue: Queue, h: View, tau: View, c: View, *, adjoint: bool) -> None:
        trans = trans_for(c.dtype, "C" if adjoint else "N")
        sizes = (*c.shape[1:], tau.shape[1])
        work = _Workspace(c.dtype)
        _solve_each("ormqr", c, "L", trans, *sizes, *_matrix(h), tau, *_matrix(c), work)

    def getrf(self, queue: Queue, a: View, pivots: View, *, keep_singular: bool) -> None:
        wide = np.empty(pivots.shape[:2], _integer())
        _solve_each("getrf", a, *a.shape[1:], *_matrix(a), _as_view(wide, pivots))
        _elements(pivots)[...] = wide

    def getrs(self, queue: Queue, lu: View, pivots: View, b: View, *, trans: str) -> None:
        wide = _elements(pivots).astype(_integer())
        swaps = _as_view(wide, pivots)
        _solve_each("getrs", b, trans, *b.shape[1:], *_matrix(lu), swaps, *_matrix(b))

    def potrf(self, queue: Queue, a: View, info: View) -> None:
        _elements(info)[:, 0] = _solve_each("potrf", a, "L", a.shape[1], *_matrix(a))

    def trsm(self, queue: Queue, a: View, b: View, *, lower: bool, trans: str, unit: bool) -> None:
        options = ("L", "L" if lower else "U", trans, "U" if unit else "N")
        _loop("trsm", b, *options, *b.shape[1:], np.ones(1, b.dtype), *_matrix(a), *_matrix(b))

    def gemm(
        self, queue: Queue, a: View, b: View, c: View, *, trans: str, alpha: float, beta: float
    ) -> None:
        sizes = (*c.shape[1:], a.shape[2 if trans[0] == "N" else 1])
        scale, keep = np.array([[alpha], [beta]], c.dtype)
        _loop("gemm", c, *trans, *sizes, scale, *_matrix(a), *_matrix(b), keep, *_matrix(c))

    def syevd(self, queue: Queue, a: View, w: View, info: View, *, vectors: bool) -> None:
        kinds = dict.fromkeys([a.dtype, real_dtype(a.dtype), _integer()])
        options = ("V" if vectors else "N", "L", a.shape[1])
        codes = _solve_each("syevd", a, *options, *_matrix(a), w, *map(_Workspace, kinds))
        _elements(info)[:, 0] = codes

    def gesvd(
        self, queue: Queue, a: View, s: View, u: View, vh: View, info: View, *, vectors: bool
    ) -> None:
        n, jobs = a.shape[1], ["S" if vectors else "N"] * 2
        work = [_Workspace(a.dtype)] + [np.empty(5 * n, s.dtype)] * (a.dtype.kind == "c")
        factors = (s, *_matrix(u), *_matrix(vh))
        _elements(info)[:, 0] = _solve_each("gesvd", a, *jobs, n, n, *_matrix(a), *factors, *work)

    def fast_svd(
        self, queue: Queue, a: View, s: View, u: View, vh: View, info: View, *, vectors: bool
    ) -> None:
        """gesdd can give up on clustered values."""
        n = a.shape[1]
        reals = [np.empty(5 * n * n + 7 * n, s.dtype)] if a.dtype.kind == "c" else []
        work = (_Workspace(a.dtype), *reals, np.empty(8 * n, _integer()))
        factors = (s, *_matrix(u), *_matrix(vh))
        codes = _solve_each("gesdd", a, "S" if vectors else "N", n, n, *_matrix(a), *factors, *work)
        _elements(info)[:, 0] = codes

    def geev(self, queue: Queue, a: View, w: View, v: View | None, info: View) -> None:
        (count, n, _), is_real = a.shape, a.dtype.kind != "c"
        values = np.empty((1 + is_real, count, n), a.dtype)
        parts = [_as_view(part, w) for part in values]
        work = [_Workspace(a.dtype)] + [np.empty(2 * n, real_dtype(a.dtype))] * (not is_real)
        jobs, sides = ("N", "V" if v else "N"), (a, 1, v or a, n)
        _elements(info)[:, 0] = _solve_each("geev", a, *jobs, n, *_matrix(a), *parts, *sides, *work)
        _elements(w)[...] = values[0]
        if is_real:
            _elements(w).imag = values[1]

    def release(self) -> None:
        pass
