"""An operation that is made of others, written by the recipe in docs/architecture.md."""

from solvers.algebra.composite import Composite
from solvers.dispatch.call import REPORT, call, on_failure
from solvers.layout import Layout
from solvers.linalg.eigen import Eigvalsh
from solvers.linalg.lu import Solve
from solvers.problems import Problem, reads, writes

INDEFINITE = 99


class ScaledSolve(Composite):
    """a^-1 b, times the least eigenvalue of a, which must be above `floor`."""

    class Scaled(Problem):
        a: Layout = reads("n n")
        b: Layout = reads("n nrhs")
        x: Layout = writes("n nrhs")
        info: Layout = writes("", "int")
        floor: float

        failure = "is no good (code {k})"

    problem, numbers, is_public = Scaled, ["floor"], False
    floor: float

    def steps(self, xp, a, b):
        x, _ = xp.run(Solve(), a, b)
        least = xp.run(Eigvalsh(), a)[0][..., 0]
        xp.fail(least < self.floor, INDEFINITE)
        return [x * least[..., None, None]]


def scaled_solve(a, b, floor=0.0, *, check=True, return_info=False):
    policy = on_failure(check, return_info)
    x, info = call(ScaledSolve(floor), (a, b), policy)
    return (x, info) if policy == REPORT else x
