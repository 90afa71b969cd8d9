"""Every raw driver as a recipe: its operands, and the ratios of what it leaves in them."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pytest

from solvers import batched
from tests import matrices, ratios
from tests.batched.memory import Placed, poison
from tests.linalg import cases

KINDS = ("random", "tiny", "permuted", "huge", "normal")
COUNT = len(KINDS)
_BY_KEYWORD = ("residuals", "rank", "singular_values")


@dataclass
class Call:
    driver: Callable
    operands: dict  # host arrays, or None, in the driver's order
    written: tuple
    judge: Callable  # of the written operands but `info`, which must be zero
    options: dict = field(default_factory=dict)

    def place(self, ctx, layouts=("row-major",)):
        return {
            name: None if x is None else Placed(ctx, x, layouts[i % len(layouts)])
            for i, (name, x) in enumerate(self.operands.items())
        }

    def enqueue(self, ctx, placed, **replaced):
        """`replaced` stands in for operands or options."""
        given = {name: x and x.batch for name, x in placed.items()} | self.options | replaced
        positional = [given.pop(name) for name in self.operands if name not in _BY_KEYWORD]
        self.driver(ctx, *positional, **given)

    def check(self, placed):
        """The results, once they and the inputs have been checked."""
        for name, x in placed.items():
            if x and name not in self.written:
                x.assert_unchanged()
        results = {name: placed[name].read() for name in self.written}
        assert not results.pop("info", np.zeros(1)).any()
        ratios.assert_passes(self.judge(**results))
        return results

    def run(self, ctx, layouts=("row-major",)):
        placed = self.place(ctx, layouts)
        self.enqueue(ctx, placed)
        ctx.synchronize()
        return self.check(placed)


def _info():
    return poison(COUNT, "int32")


def _real(dtype):
    return np.finfo(dtype).dtype


def geqrf(n, dtype):
    a = original = matrices.general(*cases.tall(n), dtype, KINDS)
    operands = {"a": a, "tau": poison((COUNT, n), dtype)}
    return Call(
        batched.geqrf, operands, ("a", "tau"), lambda a, tau: ratios.geqrf(original, a, tau)
    )


def orgqr(n, dtype):
    h, tau = matrices.packed_qr(matrices.general(*cases.tall(n), dtype, KINDS))
    exact = ratios.explicit_q(h, tau, n)
    return Call(batched.orgqr, {"a": h, "tau": tau}, ("a",), lambda a: ratios.forward(a, exact, n))


def ormqr(n, dtype, **options):
    h, tau = matrices.packed_qr(matrices.general(*cases.tall(n), dtype, KINDS))
    before = matrices.right_sides(h, cases.NRHS)
    before = before if options.get("left", True) else before.mT

    def judge(c):
        return ratios.ormqr(h, tau, before, c, **options)

    return Call(batched.ormqr, {"a": h, "tau": tau, "c": before}, ("c",), judge, options)


def getrf(n, dtype):
    original = matrices.general(n, n, dtype, KINDS)
    operands = {"a": original, "pivots": poison((COUNT, n), "int32"), "info": _info()}
    return Call(
        batched.getrf, operands, tuple(operands), lambda a, pivots: ratios.lu(original, a, pivots)
    )


def getrs(n, dtype, **options):
    a = matrices.general(n, n, dtype, KINDS)
    lu, pivots = matrices.packed_lu(a)
    before = matrices.right_sides(a, cases.NRHS)
    operands = {"lu": lu, "pivots": pivots, "b": before}
    return Call(
        batched.getrs, operands, ("b",), lambda b: ratios.solve(a, before, b, **options), options
    )


def trsm(n, dtype, **options):
    unit = options.get("unit", False)
    a = matrices.triangular(n, dtype, KINDS[:4], lower=options["lower"], unit=unit, count=COUNT)
    before = matrices.right_sides(a, cases.NRHS, left=options.get("left", True))

    def judge(b):
        return ratios.solve_triangular(a, before, b, **options)

    return Call(batched.trsm, {"a": a, "b": before}, ("b",), judge, options)


def potrf(n, dtype, **options):
    lower = options.get("lower", True)
    is_read = ratios.triangle(np.ones((n, n), bool), lower=lower)
    original = np.where(is_read, matrices.definite(n, dtype, count=COUNT), -7)

    def judge(a):
        assert (a[:, ~is_read] == -7).all()
        return ratios.cholesky(original, ratios.triangle(a, lower=lower), **options)

    return Call(batched.potrf, {"a": original, "info": _info()}, ("a", "info"), judge, options)


def potrs(n, dtype, **options):
    c = matrices.triangular(n, dtype, KINDS[::2], lower=options.get("lower", True), count=COUNT)
    before = matrices.right_sides(c, cases.NRHS)

    def judge(b):
        return ratios.cho_solve(c, before, b, **options)

    return Call(batched.potrs, {"c": c, "b": before}, ("b",), judge, options)


def inv(n, dtype):
    a = matrices.general(n, n, dtype, KINDS)
    operands = {"a": a, "x": poison(a.shape, dtype), "info": _info()}
    return Call(batched.inv, operands, ("x", "info"), lambda x: ratios.inverse(a, x))


def evd(n, dtype, *, vectors=True, **options):
    a = matrices.hermitian(n, dtype, count=COUNT)
    a = np.where(ratios.triangle(np.ones((n, n)), lower=options.get("lower", True)), a, np.nan)
    operands = {
        "a": a,
        "w": poison((COUNT, n), _real(dtype)),
        "v": poison(a.shape, dtype) if vectors else None,
        "info": _info(),
    }

    def judge(w, v=None):
        found = ratios.eigh(a, w, v, **options) if vectors else ratios.eigenvalues(a, w, **options)
        return found * ratios.LIMIT / ratios.EIGEN_LIMIT

    return Call(batched.evd, operands, _given(operands, after=1), judge, options)


def gvd(n, dtype, *, vectors=True, lower=True):
    a, b = matrices.hermitian(n, dtype, count=COUNT), matrices.definite(n, dtype, KINDS[:1] * COUNT)
    operands = {
        "a": matrices.one_triangle(a, lower=lower),
        "b": matrices.one_triangle(b, lower=lower),
        "w": poison((COUNT, n), _real(dtype)),
        "v": poison(a.shape, dtype) if vectors else None,
        "info": _info(),
    }

    def judge(w, v=None):
        if vectors:
            return ratios.generalised_eigh(a, b, w, v)
        return ratios.generalised_eigenvalues(a, b, w)

    return Call(batched.gvd, operands, _given(operands, after=2), judge, {"lower": lower})


def geev(n, dtype, *, vectors=True):
    a, kind = matrices.general(n, n, dtype, KINDS), np.result_type(dtype, "complex64")
    v = poison(a.shape, kind) if vectors else None
    operands = {"a": a, "w": poison((COUNT, n), kind), "v": v, "info": _info()}

    def judge(w, v=None):
        return ratios.eig(a, w, v) if vectors else ratios.eigvals(a, w)

    return Call(batched.geev, operands, _given(operands, after=1), judge)


def qr(n, dtype, *, mode="reduced", shape=cases.tall, **options):
    a = matrices.general(*shape(n), dtype, KINDS)
    m, columns = shape(n)
    k = m if mode == "complete" else n
    operands = {
        "a": a,
        "q": None if mode == "r" else poison((COUNT, m, k), dtype),
        "r": poison((COUNT, k, columns), dtype),
    }

    def judge(r, q=None):
        if options.get("positive"):
            assert (np.diagonal(r, 0, 1, 2).real >= 0).all()
        return ratios.r_factor(a, r) if q is None else ratios.qr(a, q, r)

    return Call(batched.qr, operands, _given(operands, after=1), judge, options)


def svd(n, dtype, *, shape=cases.tall, full=False, wanted=("u", "vh")):
    a = matrices.general(*shape(n), dtype, KINDS)
    (m, columns), (p, q) = shape(n), shape(n) if full else (n, n)
    operands = {
        "a": a,
        "u": poison((COUNT, m, p), dtype) if "u" in wanted else None,
        "s": poison((COUNT, n), _real(dtype)),
        "vh": poison((COUNT, q, columns), dtype) if "vh" in wanted else None,
        "info": _info(),
    }

    def judge(s, u=None, vh=None):
        if len(wanted) == 2:
            return ratios.svd(a, u, s, vh)
        if wanted:  # One side's vectors give the matrix rows whose lengths are the values.
            side, x = (u, a) if vh is None else (ratios.adjoint(vh), ratios.adjoint(a))
            shift = -ratios.exponent(a)
            rows = ratios.adjoint(side[..., :n]) @ ratios.scaled(x, shift)
            lengths = np.linalg.norm(rows, axis=-1, keepdims=True)
            found = ratios.forward(s[..., None], ratios.scaled(lengths, -shift), n)
            return np.maximum(ratios.orthogonality(side), found)
        return ratios.singular_values(a, s)

    return Call(batched.svd, operands, _given(operands, after=1), judge)


def solve(n, dtype):
    a = matrices.general(n, n, dtype, KINDS)
    b = matrices.right_sides(a, cases.NRHS)
    operands = {"a": a, "b": b, "x": poison(b.shape, dtype), "info": _info()}
    return Call(batched.solve, operands, ("x", "info"), lambda x: ratios.solve(a, b, x))


def lstsq(n, dtype, *, shape=cases.tall, extras=(), **options):
    ranks = [n] * COUNT if options.get("driver") == "gels" else [n, n - 1, n, 1, 0]
    a = matrices.of_rank(*shape(n), dtype, ranks)
    b = matrices.right_sides(a, cases.NRHS)
    optional = {
        "residuals": poison((COUNT, cases.NRHS), _real(dtype)),
        "rank": poison(COUNT, "int32"),
        "singular_values": poison((COUNT, n), _real(dtype)),
    }
    operands = {"a": a, "b": b, "x": poison((COUNT, a.shape[2], cases.NRHS), dtype)}
    operands |= {"info": _info()} | {name: optional[name] for name in extras}

    def judge(x, residuals=None, rank=None, singular_values=None):
        found = [ratios.lstsq(a, b, x), ratios.minimum_norm(a, x, ranks)]
        if residuals is not None:
            found.append(ratios.residuals(a, b, x, residuals))
        if singular_values is not None:
            found.append(ratios.singular_values(a, singular_values))
        assert rank is None or rank.tolist() == ranks
        return np.max(found, axis=0)

    return Call(batched.lstsq, operands, _given(operands, after=2), judge, options)


def _given(operands, after):
    return tuple(name for name, x in list(operands.items())[after:] if x is not None)


def _with(recipe, **options):
    return lambda n, dtype: recipe(n, dtype, **options)


PLAIN = {
    "geqrf": geqrf,
    "orgqr": orgqr,
    "ormqr": ormqr,
    "getrf": getrf,
    "getrs": getrs,
    "trsm": _with(trsm, lower=True),
    "potrf": potrf,
    "potrs": potrs,
    "inv": inv,
    "evd": evd,
    "gvd": gvd,
    "geev": geev,
    "svd": svd,
    "qr": qr,
    "solve": solve,
    "lstsq": _with(lstsq, extras=_BY_KEYWORD, driver="gelsd"),
}
VARIANTS = {
    "ormqr right": _with(ormqr, left=False, trans="C"),
    "getrs adjoint": _with(getrs, trans="C"),
    "trsm right": _with(trsm, lower=False, left=False, trans="C"),
    "trsm unit": _with(trsm, lower=True, trans="C", unit=True),
    "potrf upper": _with(potrf, lower=False),
    "potrs upper": _with(potrs, lower=False),
    "evd upper values": _with(evd, vectors=False, lower=False),
    "gvd upper values": _with(gvd, vectors=False, lower=False),
    "geev values": _with(geev, vectors=False),
    "qr complete positive": _with(qr, mode="complete", positive=True),
    "svd full wide": _with(svd, shape=cases.wide, full=True),
    "svd values": _with(svd, shape=cases.square, wanted=()),
    "svd full u": _with(svd, full=True, wanted=("u",)),
    "svd vh": _with(svd, wanted=("vh",)),
    "qr r": _with(qr, mode="r"),
    "qr wide": _with(qr, shape=cases.wide),
    "lstsq x alone": lstsq,
    "lstsq wide": _with(lstsq, shape=cases.wide, extras=("rank",)),
    "lstsq gels": _with(lstsq, extras=("residuals", "rank"), driver="gels"),
}


def each_recipe(recipes):
    return pytest.mark.parametrize("recipe", list(recipes.values()), ids=list(recipes))


every_driver = each_recipe(PLAIN)
every_variant = each_recipe(PLAIN | VARIANTS)
