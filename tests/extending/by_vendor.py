"""An operation that a vendor's routine serves, written by the recipe in docs/architecture.md."""

from solvers.dispatch.call import REPORT, call, on_failure
from solvers.dispatch.operation import Operation
from solvers.kernels.passes import LOWER
from solvers.layout import INT32, Layout
from solvers.linalg.lu import SolveTriangular
from solvers.planning.steps import by_vendor
from solvers.problems import Problem, reads, writes


class Root(Problem):
    a: Layout = reads("n n")
    c: Layout = writes("n n")
    info: Layout = writes("", "int")

    failure = "is not positive definite (leading minor {k})"


@by_vendor(Root)
def _root(job, a, c, info):
    work, ignored = job.scratch_like(a), job.scratch(INT32, a.shape[0])
    job.passes.fill(info, 0)
    job.passes.scan(a, LOWER, None, info)
    job.passes.copy(a, work, LOWER, clear=True)
    job.vendor.root(job.queue, work, ignored)
    job.passes.finish_info(info, job.error_flag, diagonal=work.diagonal)
    job.passes.copy(work, c)
    job.fill_nan(info, c)


class TriangularRoot(Operation):
    problem, is_public = Root, False

    def saves(self):
        return ["c"]

    def tangent(self, xp, at, da):
        c = at["c"]
        return [xp.product(c, _lower_half(xp, _between(xp, c, da, "N", "C")))]

    def cotangent(self, xp, at, wanted, dc):
        c = at["c"]
        s = _lower_half(xp, xp.product(xp.adjoint(c), dc))
        return xp.clear_unused([_between(xp, c, (s + xp.adjoint(s)) * 0.5, "C", "N")], dc)


def _lower_half(xp, x):
    return x * xp.weights(x.shape[-1], 1, 0.5, 0, x)


def _between(xp, c, x, left, right):
    x = xp.run(SolveTriangular(lower=True, trans=left), c, x)[0]
    return xp.run(SolveTriangular(lower=True, left=False, trans=right), c, x)[0]


def triangular_root(a, *, check=True, return_info=False):
    policy = on_failure(check, return_info)
    c, info = call(TriangularRoot(), (a,), policy)
    return (c, info) if policy == REPORT else c
