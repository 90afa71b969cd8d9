"""The derivatives of matrix functions where eigenvalues are equal, close or raised to a floor."""

import decimal
import functools
import itertools

import numpy as np
import pytest

import solvers
from solvers.dispatch.call import IGNORE, call
from solvers.linalg.differences import DividedDifferences
from tests.frameworks.autodiff import in_64_bits
from tests.frameworks.test_singular import by_differences, cubes
from tests.gradients.cases import normal, slope
from tests.linalg.test_polar import rotations

(P,) = rotations(1, 3, 0)
FUNCTIONS = {
    "sqrtmh": solvers.sqrtmh,
    "logmh": solvers.logmh,
    "expmh": solvers.expmh,
    "powmh": functools.partial(solvers.powmh, p=-0.25),
    "floor": functools.partial(solvers.logmh, floor=1.5),
}
every_function = pytest.mark.parametrize("function", FUNCTIONS.values(), ids=FUNCTIONS)


def rotated(*values):
    a = P @ np.diag(values) @ P.T
    return (a + a.T) / 2


CLOSE = np.array(
    [3 * np.eye(3), np.diag([1, 1, 2]), rotated(1, 1, 2), rotated(1, 2, 2)]
    + [rotated(2, 2 + gap, 2 + 3 * gap) for gap in (1e-14, 1e-11, 1e-8, 1e-5)]
)


@every_function
def test_the_gradient_at_repeated_and_close_eigenvalues(gradients, function):
    def loss(a):
        return cubes(function(a) / 9)

    (found,) = gradients(loss, CLOSE)
    expected = [by_differences(lambda a: loss((a + a.T) / 2), a, 1e-5) for a in CLOSE]
    np.testing.assert_allclose(found, expected, rtol=1e-7, atol=1e-8)


@every_function
@pytest.mark.parametrize("framework", ["torch", "jax"])
def test_forward_mode_there(framework, function):
    library, da = pytest.importorskip(framework), normal(*CLOSE.shape)
    da = da + da.mT
    if framework == "torch":
        _, found = library.func.jvp(function, (library.tensor(CLOSE),), (library.tensor(da),))
    else:
        with in_64_bits(library):
            _, found = library.jvp(function, *((library.numpy.array(x),) for x in (CLOSE, da)))
    (expected,) = slope(lambda a: [function(a)], [CLOSE], [da])
    np.testing.assert_allclose(found, expected, atol=1e-8)


def test_a_complex_gradient_in_single_precision(gradients):
    q = np.linalg.qr(normal(100, 3, 3, dtype=complex)).Q
    a = (q * [1, 1, 2]) @ q.conj().mT

    def loss(a):
        return (abs(solvers.logmh(a) + 1) ** 2).sum()

    np.testing.assert_allclose(gradients(loss, np.complex64(a)), gradients(loss, a), atol=2e-5)


def test_the_root_of_a_covariance_that_keeps_its_rank(gradients):
    def loss(x):
        return cubes(solvers.sqrtmh(x @ x.mT, floor=1e-9))

    x = normal(6, 2)
    np.testing.assert_allclose(gradients(loss, x)[0], by_differences(loss, x, 1e-4), rtol=1e-4)


def test_eigenvalues_of_a_pencil_that_repeat(gradients):
    b = rotated(1, 2, 3)
    da, db = gradients(lambda a, b: solvers.eigvalsh(a, b=b).sum(), 2 * b, b)
    np.testing.assert_allclose([da, db], [np.linalg.inv(b), -2 * np.linalg.inv(b)], atol=1e-13)


@every_function
def test_a_second_derivative_is_right_or_nan(function):
    torch = pytest.importorskip("torch")
    a = np.concatenate([CLOSE, [rotated(2, 2 + gap, 3) for gap in (1e-3, 0.5)]])
    da = np.broadcast_to(rotated(1, -2, 0.5)[::-1, ::-1], a.shape).copy()
    gradient = torch.func.grad(lambda a: cubes(function(a) / 9))
    (expected,) = slope(lambda a: [gradient(torch.tensor(a)).numpy()], [a], [da])
    forward = torch.func.jvp(gradient, (torch.tensor(a),), (torch.tensor(da),))[1]
    (reverse,) = torch.func.vjp(gradient, torch.tensor(a))[1](torch.tensor(da))
    for found in (forward.numpy(), reverse.numpy()):
        assert np.isfinite(found[-3:]).all()
        np.testing.assert_allclose(np.where(np.isnan(found), expected, found), expected, 1e-5, 1e-6)


@pytest.mark.targets("cpu", "emulated", "cuda")
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    ("kind", "p", "floor"),
    [
        ("E", 0, None),
        ("L", 0, None),
        ("L", 0, 1),
        ("P", 0.5, None),
        ("P", -0.25, 1),
        ("P", 3, None),
    ],
)
def test_divided_differences_lose_no_digits_at_any_gap(ctx, kind, p, floor, dtype):
    starts = [1e-3, 0.99999, 1.1, 7] + [-0.5, -7] * (kind == "E" or p == 3)
    pairs = itertools.product(starts, np.geomspace(1e-17, 3, 60))
    w = np.array([(x, x + abs(x) * gap) for x, gap in pairs], dtype)
    (found,) = call(DividedDifferences(kind, p, floor), (w,), IGNORE)

    def f(x):
        x = x if floor is None else max(x, decimal.Decimal(floor))
        return x.exp() if kind == "E" else x.ln() if kind == "L" else x ** decimal.Decimal(p)

    def exact(x, y):
        x, y = decimal.Decimal(x), decimal.Decimal(y) + decimal.Decimal("1e-40")
        return float((f(y) - f(x)) / (y - x))

    with decimal.localcontext(prec=80):
        expected = [[[exact(x, y) for y in row] for x in row] for row in w.tolist()]
    np.testing.assert_allclose(found, expected, rtol=8 * np.finfo(dtype).eps)


def test_a_new_power_or_floor_compiles_nothing_in_pytorch():
    torch = pytest.importorskip("torch")
    torch.compiler.reset()
    a = torch.tensor([[4.0]], requires_grad=True)
    compiled = torch.compile(
        lambda p, floor: solvers.powmh(a, p, floor=floor).sum(),
        fullgraph=True,
        backend="aot_eager",
    )
    for k, (p, floor, value, change) in enumerate(
        [(2, 1, 16, 8), (-0.5, 0, 0.5, -1 / 16), (1, 9, 9, 0)]
    ):
        with torch._dynamo.config.patch(error_on_recompile=k > 0):
            found = compiled(*torch.tensor([p, floor], dtype=torch.float64))
        assert (found, *torch.autograd.grad(found, a)) == (value, change)


def test_nor_does_a_new_float():
    torch = pytest.importorskip("torch")
    torch.compiler.reset()
    a = torch.tensor([[4.0]])
    compiled = torch.compile(
        lambda p: solvers.powmh(a, p, floor=p), fullgraph=True, backend="aot_eager", dynamic=True
    )
    assert compiled(0.5) == 2
    with torch._dynamo.config.patch(error_on_recompile=True):
        assert [compiled(p) for p in (1.5, 5.0)] == [8, 3125]


@pytest.mark.parametrize("kind", ["tensor", "array"])
def test_a_number_may_change_before_the_backward_pass(kind):
    torch = pytest.importorskip("torch")
    a = torch.diag(torch.tensor([1.0, 0.25])).requires_grad_()
    p, rcond = (torch.tensor(x) if kind == "tensor" else np.array(x) for x in (2.0, 0.1))
    loss = solvers.powmh(a, p).trace() + solvers.lstsq(a, torch.ones(2), rcond).solution.sum()
    p += 1
    rcond += 0.5
    np.testing.assert_allclose(torch.autograd.grad(loss, a)[0].diagonal(), [2 - 1, 0.5 - 16], 1e-6)


def test_a_parameter_is_a_number_where_no_derivative_is_recorded():
    torch = pytest.importorskip("torch")
    with torch.no_grad():
        assert solvers.powmh(torch.tensor([[3.0]]), torch.nn.Parameter(torch.tensor(2.0))) == 9


def test_a_traced_number_that_is_not_finite_fails_its_matrix_alone():
    jax = pytest.importorskip("jax")
    a, floors = jax.numpy.eye(2), jax.numpy.array([4, np.nan, np.inf])
    x, info = jax.vmap(lambda floor: solvers.sqrtmh(a, floor=floor, return_info=True))(floors)
    assert info.tolist() == [0, -3, -3]
    np.testing.assert_array_equal(x, [2 * a, a * np.nan, a * np.nan])


def test_a_traced_power_and_floor_in_jax():
    jax = pytest.importorskip("jax")
    both = jax.value_and_grad(lambda a, p, floor: solvers.powmh(a, p, floor=floor).sum())
    a, p, floor = map(jax.numpy.array, ([[4.0]], [2, -0.5, 1], [1.0, 0, 9]))
    values, changes = jax.jit(jax.vmap(both, (None, 0, 0)))(a, p, floor)
    np.testing.assert_allclose([values, changes.ravel()], [[16, 0.5, 9], [8, -1 / 16, 0]], 1e-6)
    changes = jax.vmap(lambda p: both(a, p, 0.1)[1])(p)
    np.testing.assert_allclose(changes.ravel(), [8, -1 / 16, 1], 1e-6)


@pytest.mark.parametrize("name", ["p", "floor"])
def test_the_numbers_never_get_a_gradient_of_zero(gradients, name):
    def loss(x):
        return solvers.powmh(x[None] / 2, **{"p": 2, name: x.sum()}).sum()

    with pytest.raises(TypeError, match="powmh is not differentiated in p or floor"):
        gradients(loss, np.ones(1))


def test_nor_a_tangent_of_zero():
    torch = pytest.importorskip("torch")
    with pytest.raises(TypeError, match="powmh is not differentiated in p or floor"):
        torch.func.jacfwd(lambda p: solvers.powmh(2 * torch.eye(2), p))(torch.tensor(2.0))
