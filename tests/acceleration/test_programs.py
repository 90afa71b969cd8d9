"""Other people's libraries give the same results with us under them."""

import pytest

import solvers
from solvers.acceleration.router import SERVED
from tests.acceleration.calls import outcomes
from tools.benchmark.accelerated import disagreement
from tools.benchmark.programs import PROGRAMS


@pytest.mark.slow
@pytest.mark.parametrize("program", PROGRAMS, ids=lambda program: program.library)
def test_the_same_results(program):
    pytest.importorskip(program.library)
    run = program.make(600)
    theirs = run()
    with solvers.accelerate(program.framework) as handle:
        ours = run()
    assert SERVED in outcomes(handle.report())
    assert disagreement(ours, theirs) < program.roundings
    assert disagreement([x * 1.001 for x in ours], theirs) > program.roundings
