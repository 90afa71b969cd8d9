"""Other people's libraries give the same results with us under them."""

import pytest

import solvers
from solvers.acceleration.router import SERVED
from tests.acceleration.calls import outcomes
from tools.benchmark.accelerated import disagreement
from tools.benchmark.programs import PROGRAMS, placed
from tools.benchmark.replayed import linear_algebra_of

CASES = [
    pytest.param(x, device, id=f"{x.library}-{device}", marks=[pytest.mark.gpu] * (device == "gpu"))
    for x in PROGRAMS
    for device in x.frameworks
]


@pytest.mark.slow
@pytest.mark.parametrize(("program", "device"), CASES)
def test_the_same_results(program, device):
    pytest.importorskip(program.library)
    with placed(program, device):
        run = program.make(600, device)
        theirs = run()
        with solvers.accelerate(program.frameworks[device], always=device == "gpu") as handle:
            ours = run()
    assert SERVED in outcomes(handle.report())
    assert disagreement(ours, theirs) < program.roundings
    assert disagreement([x * 1.001 for x in ours], theirs) > program.roundings


def test_a_jax_programs_linear_algebra_is_replayed_at_its_shapes():
    jax = pytest.importorskip("jax")
    a = jax.numpy.ones((5, 3, 3)) + jax.numpy.eye(3)

    def program():
        return jax.lax.scan(lambda x, _: (jax.numpy.linalg.solve(a, x), None), a[..., :2], length=7)

    factors, *solutions = linear_algebra_of(program)()
    assert [x.shape for x in (factors[0], *solutions)] == [(5, 3, 3), (5, 3, 2), (5, 3, 2)]
