"""A small, seeded swarm, and proof that it would notice a fault."""

import numpy as np
import pytest

import solvers
from tests import ratios
from tests.linalg import cases
from tests.swarm import command, families
from tests.swarm.operations import OPERATIONS, on_host
from tests.swarm.trial import OnDevice, Trial

every_operation = pytest.mark.parametrize("operation", OPERATIONS)
#: The results that each operation's judge must examine: a function, and places in what it returns.
JUDGED = {
    "qr": {"qr": [0, 1]},
    "qr-wide": {"qr": [0, 1]},
    "geqrf-orgqr-ormqr": {"geqrf": [0, 1], "orgqr": [0], "ormqr": [0]},
    "solve": {"solve": [0, 1]},
    "lu_factor-lu_solve": {"lu_factor": [0, 1, 2], "lu_solve": [0]},
    "solve_triangular": {"solve_triangular": [0, 1]},
    "inv": {"inv": [0, 1]},
    "det-slogdet": {"det": [0], "slogdet": [0, 1]},
    "definite": {
        "cholesky": [0, 1],
        "cho_solve": [0],
        "solve": [0, 1],
        "inv": [0],
        "slogdet": [0, 1],
    },
    "eigh": {"eigh": [0, 1, 2]},
    "eigvalsh": {"eigvalsh": [0, 1]},
    "generalised": {"eigh": [0, 1, 2], "eigvalsh": [0, 1]},
    "functions": {name: [0, 1] for name in ("sqrtmh", "logmh", "expmh", "powmh")},
    "eig": {"eig": [0, 1, 2], "eigvals": [0, 1]},
    "expm": {"expm": [0, 1]},
    "svd": {"svd": [0, 1, 2, 3], "svdvals": [0, 1]},
    "svd-wide": {"svd": [0, 1, 2, 3], "svdvals": [0, 1]},
    "polar-nearest_rotation": {"polar": [0], "nearest_rotation": [0]},
    "lstsq": {"lstsq": [0, 1, 2, 4]},
    "lstsq-wide": {"lstsq": [0, 2, 4]},
}


def assert_clean(trial):
    outcome = trial.run()
    assert outcome.failures == 0, outcome.offenders[0]
    assert outcome.worst > 0


@pytest.mark.targets("cpu", "emulated", "cuda")
@every_operation
@cases.small_sizes
def test_a_few_matrices(ctx, operation, n, dtype):
    assert_clean(Trial(operation, dtype, n, 120))


@pytest.mark.slow
@pytest.mark.targets("cpu", "emulated", "cuda")
@every_operation
@cases.every_dtype
def test_many_matrices(ctx, target, operation, dtype):
    counts = {cases.TINY: 3000, cases.GROUP: 600}
    if target != "emulated":  # There, a large matrix takes up to a second.
        counts |= {6: 1200, 29: 120, cases.LARGE: 6}
    for n, count in counts.items():
        assert_clean(Trial(operation, dtype, n, count, seed=1))


class Damaged:
    """`solvers`, with one result of one function changed."""

    def __init__(self, function, place, damage):
        self.function, self.place, self.damage = function, place, damage

    def __getattr__(self, name):
        def call(*arrays, **options):
            places = iter(range(9))

            def visit(x):
                if isinstance(x, tuple):
                    return tuple(map(visit, x))
                return self.damage(x) if next(places) == self.place else x

            results = getattr(solvers, name)(*arrays, **options)
            return visit(results) if name == self.function else results

        return call


def wrong_digits(x):
    if x.dtype.kind == "i":  # a failure code, a rank or the pivots
        if x.ndim == 1:
            return x - 2
        return np.concatenate([np.where(x > 1, x - 1, x + 1)[:, :-1], x[:, -1:]], 1)
    return x * (1 + np.finfo(x.dtype).eps ** (1 / 3))


def not_a_number(x):
    return wrong_digits(x) if x.dtype.kind == "i" else x * np.nan


@every_operation
@pytest.mark.parametrize("damage", [wrong_digits, not_a_number])
@cases.looping("dtype", ["float32", "complex128"])
def test_each_judge_rejects_each_wrong_result(operation, damage, dtype):
    """Not in every matrix: a backward error hides much where the matrix is nearly singular."""
    trial = Trial(operation, dtype, 5, 24)
    assert trial.run().failures == 0
    for function, places in JUDGED[operation].items():
        for place in places:
            failures = trial.run(library=Damaged(function, place, damage)).failures
            assert failures >= trial.count // 4, (function, place)


@pytest.mark.parametrize("operation", ["solve", "solve_triangular"])
@pytest.mark.parametrize("code", [0, 1, -1])
def test_giving_up_on_a_regular_matrix_is_never_excused(operation, code):
    class GivingUp(Damaged):
        def solve(self, a, b, **options):
            return b * np.nan, np.full(len(a), code)

        solve_triangular = solve

    a, b = np.diag([1, 1e-3, 1e-6])[None], np.ones((1, 3, 1))
    assert OPERATIONS[operation].judge(GivingUp(None, None, None), a, b) > ratios.LIMIT


def test_a_zero_pivot_must_be_reported():
    a, b, judge = np.ones((1, 3, 3)), np.ones((1, 3, 1)), OPERATIONS["solve"].judge
    assert judge(solvers, a, b) < ratios.LIMIT
    assert judge(Damaged("solve", 1, np.zeros_like), a, b) > ratios.LIMIT


@cases.every_dtype
def test_the_families_are_what_they_say(dtype):
    draw = families.Draw(np.random.default_rng(0), (1200, 8, 8), np.dtype(dtype), hermitian=True)
    a, limits = families.mixed(draw), np.finfo(dtype)
    signs, graded, wide_range, banded, low_rank, nearly_diagonal = (a[i::6] for i in range(6))
    assert a.dtype == dtype
    assert len(np.unique(a, axis=0)) > 0.99 * len(a)
    assert np.unique(signs.real).tolist() == [-1, 0, 1]
    assert signs.imag.any() == np.iscomplexobj(a)
    assert np.unique(abs(graded.real))[[1, -1]].tolist() == [limits.eps / 2, 1]
    least, most = np.log2(np.unique(abs(wide_range.real))[[1, -1]]) / limits.maxexp
    assert least < -0.7 < 0.7 < most
    assert not np.tril(banded, -4).any()
    assert not np.triu(banded, 4).any()
    assert np.unique(np.linalg.matrix_rank(low_rank))[-7:].tolist() == [*range(1, 8)]
    np.testing.assert_array_equal(low_rank, ratios.adjoint(low_rank))
    assert np.unique(np.diagonal(nearly_diagonal, 0, 1, 2)).tolist() == [1, 2]


@pytest.mark.slow
@every_operation
@cases.looping("dtype", ["float32", "complex128"])
def test_tensors_are_judged_as_numpy_arrays_are(operation, dtype):
    pytest.importorskip("torch")
    (operands,) = Trial(operation, dtype, 5, 120).batches("cpu")
    judge = OPERATIONS[operation].judge
    with np.errstate(all="ignore"):
        expected = judge(solvers, *map(on_host, operands))
        found = on_host(judge(OnDevice(), *operands))
    ratios.assert_passes(expected)
    # The judges work in double, so there their own rounding is up to one unit of a ratio.
    np.testing.assert_allclose(found, expected, atol=1e-4 if dtype == "float32" else 1)


@pytest.mark.slow
def test_the_command(tmp_path, capsys):
    options = ["--matrices", "600", "--size", "3", "5", "--op", "qr", "eigh", "--jobs", "1"]
    assert command.main(["cpu", *options, "--output", str(tmp_path)]) == 0
    header, qr, eigh, summary = capsys.readouterr().out.splitlines()
    assert header.split()[2:6] == list(command.DTYPES)
    assert (qr.split()[0], eigh.split()[0], summary[:6]) == ("qr", "eigh", "0 of 6")
    assert not list(tmp_path.iterdir())


def test_the_command_saves_offenders_and_fails(tmp_path, monkeypatch, capsys):
    trial = Trial("solve", "float64", 3, 30)
    outcome = trial.run(library=Damaged("solve", 1, lambda info: 0 * info - 2))
    monkeypatch.setattr(command, "outcomes", lambda options: [(trial, outcome)])
    options = ["--op", "solve", "--dtype", "float64", "--output", str(tmp_path)]
    assert command.main(["cpu", *options]) == 1
    assert "30 of 30 matrices failed" in capsys.readouterr().out
    ((a, b),) = trial.batches()
    with np.load(tmp_path / "solve-float64-3.npz") as saved:
        np.testing.assert_array_equal(saved["arr_0"], a[:8])
        np.testing.assert_array_equal(saved["arr_1"], b[:8])
