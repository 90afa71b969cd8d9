"""The passes on the host, by NumPy."""

from __future__ import annotations

import ctypes
from collections.abc import Iterator

import numpy as np

from solvers.kernels import host_determinants, host_elimination, host_functions
from solvers.kernels.passes import WHOLE, Band, ScalarFunction, Strided
from solvers.layout import BFLOAT16, INT32, DType, View
from solvers.problems import NO_CONVERGENCE, NOT_FINITE, OUTSIDE_DOMAIN
from solvers.runtime import Queue
from solvers.runtime.host import NDArray, array_at, widened

#: A pass that needs a temporary takes about this much of the chunk at a time.
_STRIP_ELEMENTS = 1 << 18


def elements_of(view: View) -> NDArray:
    size = view.dtype.itemsize
    step, down, across = view.strides
    return array_at(view.ptr, view.dtype, view.shape, (step * size, down * size, across * size))


def _parts(array: NDArray) -> tuple[NDArray, ...]:
    return (array.real, array.imag) if array.dtype.kind == "c" else (array,)


def _inside(band: Band, view: View) -> NDArray | bool:
    if band == WHOLE or 0 in view.shape:
        return True
    rows, cols = np.arange(view.shape[1])[:, None], np.arange(view.shape[2])
    return np.logical_and(cols >= rows + band.first, cols <= rows + band.last)


def _peak(values: NDArray, axes: tuple[int, ...], inside: NDArray | bool = True) -> NDArray:
    """By both extremes, since the absolute values would be a copy of the whole chunk."""
    extremes = [
        extreme(part, axes, keepdims=True, initial=0, where=inside)
        for part in _parts(values)
        for extreme in (np.max, np.min)
    ]
    return np.asarray(np.abs(extremes).max(0))


def _scaled_up(source: View, shifts: View | None, chosen: NDArray) -> NDArray:
    """A copy of the chosen matrices."""
    values: NDArray = elements_of(source)[chosen]
    if shifts:
        for part in _parts(values):
            np.ldexp(part, elements_of(shifts)[chosen], out=part)
    return values


def _in_strips(chosen: NDArray, *views: View) -> Iterator[NDArray]:
    """The indices of the chosen matrices, a few at a time."""
    indices = np.flatnonzero(chosen)
    step = max(_STRIP_ELEMENTS // max(view.shape[1] * view.shape[2] for view in views), 1)
    return (indices[first : first + step] for first in range(0, len(indices), step))


class HostPasses:
    def __init__(self, queue: Queue) -> None:
        """The host works at once, so it has no use for the queue."""

    @np.errstate(all="ignore")
    def gather(self, source: int, form: Strided, target: int, dtype: DType) -> None:
        values = array_at(source, *form)
        if form.dtype == BFLOAT16:
            values = widened(values)
        if dtype == INT32:
            values = np.clip(values.astype(np.float64), -(2**31), 2**31 - 1)
        array_at(target, dtype, form.shape)[...] = values

    @np.errstate(all="ignore")
    def copy(
        self,
        source: View,
        target: View,
        band: Band = WHOLE,
        *,
        clear: bool = False,
        conjugate: bool = False,
        up: View | None = None,
        down: View | None = None,
    ) -> None:
        values, out, inside = elements_of(source), elements_of(target), _inside(band, target)
        if up or down:
            shift = (elements_of(up) if up else 0) - (elements_of(down) if down else 0)
            limits = np.finfo(target.dtype)
            # A product is several times as quick, where the power of two is itself a number.
            plain = np.max(np.abs(shift), initial=0) <= -limits.minexp
            by = np.ldexp(limits.dtype.type(1), shift) if plain else shift
            for part, out_part in zip(_parts(values), _parts(out), strict=True):
                (np.multiply if plain else np.ldexp)(part, by, out=out_part, where=inside)
        elif not source.coincides(target):
            np.copyto(out, values, where=inside)
        if conjugate and target.dtype.kind == "c":
            np.conjugate(out, out=out, where=inside)
        if clear:
            np.copyto(out, 0, where=np.logical_not(inside))

    def select(
        self, source: View, target: View, *, take: View | None = None, put: View | None = None
    ) -> None:
        taken, given = (elements_of(each).ravel() if each else slice(None) for each in (take, put))
        elements_of(target)[given] = elements_of(source)[taken]

    def fill(self, target: View, value: float, *, where: View | None = None) -> None:
        filler = complex(value, value) if target.dtype.kind == "c" and value != value else value
        if where is None:
            elements_of(target)[...] = filler
            return
        codes = elements_of(where.spread((target.shape[0], 1, 1))).ravel()
        elements_of(target)[codes != 0] = filler

    @np.errstate(all="ignore")
    def multiply(self, target: View, factors: View, *, signs: bool = False) -> None:
        by = elements_of(factors)
        if signs:
            by = np.where(by < 0, -1, 1).astype(by.dtype)
        for part in _parts(elements_of(target)):
            part *= by

    @np.errstate(all="ignore")
    def add(self, source: View, target: View, factor: float) -> None:
        elements_of(target)[...] += factor * elements_of(source)

    def scan(
        self,
        source: View,
        band: Band,
        exponents: View | None,
        info: View | None,
        *,
        only_failed: bool = False,
    ) -> None:
        if only_failed and info and not elements_of(info).any():
            return
        by_column = exponents is not None and exponents.shape[2] > 1
        peak = _peak(elements_of(source), (1,) if by_column else (1, 2), _inside(band, source))
        if info:
            elements_of(info)[~np.isfinite(peak).all((1, 2))] = NOT_FINITE
        if exponents:
            tiny = np.finfo(peak.dtype).smallest_normal
            found = np.frexp(np.fmin(np.maximum(peak, tiny), 1 / tiny))[1] - 1
            np.maximum(elements_of(exponents), found, out=elements_of(exponents))

    def scale_up(self, source: View, target: View, shifts: View) -> None:
        self.copy(source, target)
        values, exponents, limits = elements_of(target), elements_of(shifts), np.finfo(target.dtype)
        columns, bound = np.arange(target.shape[2]), limits.tiny / limits.eps
        exponents[...] = 0
        # One entry of each column is nearly always enough to show that none is near underflow.
        probes = values[:, columns % target.shape[1], columns]
        if (np.maximum(abs(probes.real), abs(probes.imag)) < bound).any():
            exponents[_peak(values, (1,)) < bound] = 2 * limits.nmant
            self.copy(target, target, up=shifts)

    def unscale(
        self,
        x: View,
        shifts: View,
        failed: View | None,
        band: Band = WHOLE,
        *,
        of_matrix: bool = False,
    ) -> None:
        if elements_of(shifts).any():
            up, down = (shifts.transposed, None) if of_matrix else (None, shifts)
            self.copy(x, x, band, up=up, down=down)
        if failed:
            self.fill(x, np.nan, where=failed)

    @np.errstate(all="ignore")
    def square_norms(self, source: View, norms: View, *, up: View | None = None) -> None:
        count, rows, cols = source.shape
        sums, step = np.zeros((count, cols)), max(_STRIP_ELEMENTS // max(count * cols, 1), 1)
        powers = np.ldexp(1.0, elements_of(up)) if up else 1.0
        for part in _parts(elements_of(source)):
            for first in range(0, rows, step):
                strip = part[:, first : first + step] * powers
                sums += np.einsum("bij,bij->bj", strip, strip, dtype=np.float64)
        elements_of(norms)[..., 0] = sums

    def check_pivots(self, pivots: View, valid: View, info: View) -> None:
        swaps, n = elements_of(pivots), pivots.shape[1]
        stray = (swaps < 1) | (swaps > n)
        stray[:, -1] |= swaps[:, -1] != n
        elements_of(valid)[...] = np.where(stray, n, swaps)
        elements_of(info)[stray.any((1, 2))] = 1

    def finish_info(
        self,
        info: View,
        error_flag: int,
        *,
        diagonal: View | None = None,
        unconverged: View | None = None,
        definite: bool = False,
    ) -> None:
        codes = elements_of(info)[:, 0, 0]
        if diagonal and diagonal.shape[1]:
            pivots = elements_of(diagonal)[..., 0]
            is_bad = ~((pivots.real > 0) & np.isfinite(pivots)) if definite else pivots == 0
            first = is_bad.argmax(1) + 1
            is_earlier = (codes == 0) | (definite & (first < codes))
            np.copyto(codes, first, where=is_earlier & is_bad.any(1))
        if unconverged:
            codes[(codes == 0) & (elements_of(unconverged).ravel() != 0)] = NO_CONVERGENCE
        if error_flag and codes.any():
            ctypes.c_int32.from_address(error_flag).value = 1

    def interchange(self, x: View, pivots: View, *, undo: bool) -> None:
        values, rows = elements_of(x), elements_of(pivots)[..., 0].astype(np.int64) - 1
        for k in range(pivots.shape[1])[:: -1 if undo else 1]:
            is_valid = (rows[:, k] >= 0) & (rows[:, k] < x.shape[1])
            host_elimination.exchange(values, k, np.where(is_valid, rows[:, k], k))

    def set_permutation(self, x: View, pivots: View) -> None:
        count, n, _ = x.shape
        columns = np.tile(np.arange(n)[:, None], (count, 1, 1))
        for k, rows in enumerate(elements_of(pivots)[..., 0].T):
            host_elimination.exchange(columns, k, (rows - 1) % n)
        elements_of(x)[...] = columns == np.arange(n)

    def moderate(self, source: View, target: View, shifts: View) -> None:
        peak, limits = _peak(elements_of(source), (1,)), np.finfo(target.dtype)
        is_tiny, is_huge = peak < limits.tiny / limits.eps, peak > limits.max / 2**16
        elements_of(shifts)[...] = np.select([is_tiny, is_huge], [2 * limits.nmant, -16])
        self.copy(source, target, up=shifts if elements_of(shifts).any() else None)

    @np.errstate(all="ignore")
    def determinant(
        self, factors: View, pivots: View | None, shifts: View | None, det: View, log: View | None
    ) -> None:
        diagonal = elements_of(factors).diagonal(0, 1, 2)
        swaps = elements_of(pivots)[..., 0] if pivots else None
        mantissa, exponent = host_determinants.product(diagonal, swaps)
        exponent -= elements_of(shifts).sum((1, 2)) if shifts else 0
        if log:
            sign, elements_of(log)[:, 0, 0] = host_determinants.sign_and_log(mantissa, exponent)
        elements_of(det)[:, 0, 0] = sign if log else host_determinants.shifted(mantissa, exponent)

    @np.errstate(all="ignore")
    def adjugate(self, lu: View, pivots: View, x: View) -> None:
        for chosen in _in_strips(np.ones(x.shape[0]), x):
            factors, swaps, inverse = (elements_of(each)[chosen] for each in (lu, pivots, x))
            elements_of(x)[chosen] = host_determinants.adjugate(factors, swaps[..., 0], inverse)

    @np.errstate(all="ignore")
    def apply_function(self, f: ScalarFunction, w: View, values: View, info: View) -> None:
        elements_of(values)[..., 0] = found = host_functions.values(f, elements_of(w)[..., 0])
        codes = elements_of(info)[:, 0, 0]
        codes[(codes == 0) & ~np.isfinite(found).all(1)] = OUTSIDE_DOMAIN

    @np.errstate(all="ignore")
    def divided_differences(self, f: ScalarFunction, w: View, d: View) -> None:
        for chosen in _in_strips(np.ones(d.shape[0]), d):
            elements_of(d)[chosen] = host_functions.divided_differences(
                f, elements_of(w)[chosen, :, 0]
            )

    @np.errstate(all="ignore")
    def derivatives(self, f: ScalarFunction, order: int, w: View, values: View) -> None:
        elements_of(values)[..., 0] = host_functions.derivatives(f, order, elements_of(w)[..., 0])

    @np.errstate(all="ignore")
    def getrf_safe_division(self, a: View, lu: View, pivots: View, shifts: View | None) -> None:
        factors = elements_of(lu)
        suspect = host_elimination.has_extreme_diagonal(factors)
        for chosen in _in_strips(suspect | host_elimination.has_false_zero_pivot(factors), a):
            part = _scaled_up(a, shifts, chosen)
            elements_of(pivots)[chosen, :, 0] = host_elimination.factor(part)
            factors[chosen] = part

    @np.errstate(all="ignore")
    def getrs_safe_division(
        self, lu: View, pivots: View, b: View, x: View, shifts: View, *, trans: str
    ) -> None:
        for chosen in _in_strips(host_elimination.has_extreme_diagonal(elements_of(lu)), lu, b):
            factors, swaps = (elements_of(each)[chosen] for each in (lu, pivots))
            part = _scaled_up(b, shifts, chosen)
            host_elimination.solve_lu(factors, swaps[..., 0], part, trans)
            elements_of(x)[chosen] = part

    @np.errstate(all="ignore")
    def trsm_safe_division(
        self, a: View, b: View, x: View, shifts: View, *, lower: bool, conjugate_b: bool
    ) -> None:
        for chosen in _in_strips(host_elimination.has_extreme_diagonal(elements_of(a)), a, b):
            part = _scaled_up(b, shifts, chosen)
            part = part.conj() if conjugate_b else part
            host_elimination.substitute(elements_of(a)[chosen], part, lower=lower)
            elements_of(x)[chosen] = part
