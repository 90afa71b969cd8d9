"""Checks calls on arrays that JAX spreads over four CPU devices, which need a new process.

python -m tests.frameworks.sharded Auto|Explicit
"""

import re
import sys

import jax
import numpy as np
from jax.sharding import AxisType, Mesh, NamedSharding
from jax.sharding import PartitionSpec as P

import solvers
from tests.gradients.cases import definite, normal

A, B = definite(normal(8, 3, 3)) + np.eye(3), normal(8, 3, 2)
SPLIT, WHOLE = P(("i", "j")), P()
LU, PIVOTS = solvers.lu_factor(normal(8, 3, 3))


def of_six(a):
    """Four devices do not divide six matrices, so XLA pads the shards."""
    return solvers.lu_solve(*solvers.lu_factor(a[:6]), B[:6])


#: A function, and each argument with its sharding.
LOCAL = {
    "qr": (solvers.qr, (A, SPLIT)),
    "eigh": (solvers.eigh, (A, P("i"))),
    "slogdet": (lambda a: solvers.slogdet(a)[1], (A, SPLIT)),
    "two axes": (solvers.cholesky, (A.reshape(4, 2, 3, 3), P("j", "i"))),
    "solve": (solvers.solve, (A, SPLIT), (B, SPLIT)),
    "shared matrix": (solvers.solve, (A[0], WHOLE), (B, SPLIT)),
    "shared vector": (solvers.solve, (A, SPLIT), (B[0, :, 0], WHOLE)),
    "crossed": (solvers.solve, (A[:, None], SPLIT), (B[:3], WHOLE)),
    "traced number": (lambda *x: solvers.lstsq(*x)[0], (A, SPLIT), (B, SPLIT), (1e-9, WHOLE)),
    "constant pivots": (lambda b: solvers.lu_solve(LU, PIVOTS, b), (B, SPLIT)),
    "vmap": (jax.vmap(solvers.solve, (None, 0)), (A[0], WHOLE), (B, SPLIT)),
    "scan": (
        lambda a, b: jax.lax.scan(lambda b, _: (solvers.solve(a, b), None), b, length=2)[0],
        (A, SPLIT),
        (B, SPLIT),
    ),
}
#: These must move data, and still be right.
MOVING = {
    "split matrix": (solvers.inv, (np.kron(A[:2], np.eye(4)), P("j", "i"))),
    "at odds": (solvers.solve, (A.reshape(4, 2, 3, 3), P("i")), (B[:2], P("i"))),
}


def with_gradient(function, count):
    def loss(*arguments):
        results = function(*arguments)
        return sum(jax.numpy.sin(x).sum() for x in jax.tree.leaves(results)), results

    return jax.grad(loss, tuple(range(min(count, 2))), has_aux=True)


def check(mesh, function, *arguments):
    """Returns the ways in which devices exchange data, but for the sums of the gradients."""
    whole = [x for x, _ in arguments]
    spread = [jax.device_put(x, NamedSharding(mesh, spec)) for x, spec in arguments]
    function = jax.jit(with_gradient(function, len(arguments)))
    compiled = function.lower(*spread).compile()
    for x, y in zip(*map(jax.tree.leaves, (compiled(*spread), function(*whole))), strict=True):
        np.testing.assert_allclose(x, y, atol=1e-10, strict=True)
    return set(re.findall("all-gather|all-to-all|collective-permute", compiled.as_text()))


def main(kind):
    jax.config.update("jax_num_cpu_devices", 4)
    jax.config.update("jax_enable_x64", True)
    devices = np.array(jax.devices("cpu")).reshape(2, 2)
    mesh = Mesh(devices, ("i", "j"), axis_types=(getattr(AxisType, kind),) * 2)
    for name, case in LOCAL.items():
        assert not check(mesh, *case), name
    for name, case in MOVING.items():
        assert check(mesh, *case), name
    if kind == "Auto":
        check(mesh, of_six, (A, SPLIT))
    spread = jax.device_put(A, NamedSharding(mesh, SPLIT))
    assert solvers.inv(spread).sharding.is_equivalent_to(spread.sharding, 3)


if __name__ == "__main__":
    main(*sys.argv[1:])
