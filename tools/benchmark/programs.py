"""Other people's libraries, called as their users call them.

Each function makes its data for `count` problems on "cpu" or "gpu", and returns the program. That
gives arrays which do not depend on the signs of any vectors.
"""

import contextlib
import importlib
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

Run = Callable[[], list[Any]]
_use = importlib.import_module


def _normal(*shape: int) -> Any:
    return np.random.default_rng(shape).standard_normal(shape)


def _tensor(values: Any, device: str) -> Any:
    return _use("torch").tensor(values, device="cuda" if device == "gpu" else "cpu").float()


def on_host(x: Any) -> Any:
    return np.asarray(x.cpu() if hasattr(x, "cpu") else x.get() if hasattr(x, "get") else x)


def homographies(count: int, device: str) -> Run:
    geometry, points = _use("kornia.geometry"), _tensor(_normal(count, 12, 2), device)
    maps = _tensor(np.eye(3) + 0.03 * _normal(count, 3, 3), device)
    images = geometry.transform_points(maps, points)
    return lambda: [geometry.find_homography_dlt(points, images, solver="svd")]


def likelihoods(count: int, device: str) -> Run:
    torch, gpytorch = _use("torch"), _use("gpytorch")
    batch = torch.Size([count])
    x, y = (_tensor(_normal(count, 16, *more), device) for more in ([2], []))
    kernel = gpytorch.kernels.RBFKernel(batch_shape=batch).to(x.device)
    likelihood = gpytorch.likelihoods.GaussianLikelihood(batch_shape=batch).to(x.device)

    def run() -> list[Any]:
        prior = gpytorch.distributions.MultivariateNormal(torch.zeros_like(y), kernel(x))
        logs = likelihood(prior).log_prob(y)
        parameters = [*kernel.parameters(), *likelihood.parameters()]
        return [logs.detach(), *torch.autograd.grad(logs.sum(), parameters)]

    return run


def kalman_filters(count: int, device: str) -> Run:
    """Each has noise of its own, since JAX would otherwise find the covariances only once."""
    jax, models = _use("jax"), _use("dynamax.linear_gaussian_ssm")
    eye = jax.numpy.eye
    params, _ = models.LinearGaussianSSM(6, 4).initialize(
        dynamics_weights=0.9 * eye(6) + 0.1 * eye(6, k=1), emission_weights=eye(4, 6)
    )

    def one(noise: Any, emissions: Any) -> list[Any]:
        own = params._replace(emissions=params.emissions._replace(cov=noise * eye(4)))
        found = models.lgssm_filter(own, emissions)
        return [found.marginal_loglik, found.filtered_means]

    data = jax.numpy.linspace(0.5, 2, count), jax.numpy.asarray(_normal(count, 50, 4))
    compiled = jax.jit(jax.vmap(one))
    return lambda: list(jax.block_until_ready(compiled(*data)))


def riemannian_mean(count: int, device: str) -> Run:
    x, mean = _normal(count, 16, 40), _use("pyriemann.geometry.mean").mean_riemann
    covariances = _use("cupy" if device == "gpu" else "numpy").asarray(x @ x.mT / 40)
    return lambda: [mean(covariances)]


def diffusion_tensors(count: int, device: str) -> Run:
    directions = _normal(31, 3)
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    weights = np.r_[0, np.full(30, 1000.0)]
    table = _use("dipy.core.gradients").gradient_table(weights, bvecs=directions)
    roots = 0.03 * np.eye(3) + 0.004 * _normal(count, 3, 3)
    signals = 100 * np.exp(-weights * ((directions @ roots) ** 2).sum(-1)) + _normal(count, 31) / 10
    model = _use("dipy.reconst.dti").TensorModel(table)
    return lambda: [model.fit(signals).quadratic_form]


def retractions(count: int, device: str) -> Run:
    manifold = _use("geoopt").Stiefel(canonical=False)
    frames = _tensor(np.linalg.qr(_normal(count, 32, 8)).Q, device)
    steps = manifold.proju(frames, _tensor(0.1 * _normal(count, 8, 32).mT, device))
    return lambda: [manifold.retr(frames, steps)]


class Program(NamedTuple):
    library: str
    #: For each device that it is timed on.
    frameworks: dict[str, str]
    #: With a place for the count.
    what: str
    make: Callable[[int, str], Run]
    problems: int
    #: How far its results may move, in roundings.
    roundings: float = 300


@contextlib.contextmanager
def placed(program: Program, device: str) -> Iterator[None]:
    """A JAX program is made and run within this. On a GPU its products would be in TF32."""
    if program.frameworks[device] != "jax":
        yield
        return
    jax = _use("jax")
    with jax.default_device(jax.devices(device)[0]), jax.default_matmul_precision("highest"):
        yield


_TORCH, _JAX = ({"cpu": name, "gpu": name} for name in ("torch", "jax"))
PROGRAMS = [
    Program("kornia", _TORCH, "{} homographies by SVD, from 12 points", homographies, 4096),
    Program("gpytorch", _TORCH, "{} likelihoods of 16 points, with gradients", likelihoods, 2048),
    Program("dynamax", _JAX, "{} Kalman filters of 6 states and 50 steps", kalman_filters, 1024),
    Program(
        "pyriemann", {"cpu": "numpy", "gpu": "cupy"}, "The mean of {} covariances of 16 x 16",
        riemannian_mean, 2048,
    ),
    # The columns of its regression differ in size by a factor of a thousand.
    Program(
        "dipy", {"cpu": "numpy"}, "The tensors of {} voxels, from 31 images", diffusion_tensors,
        20000, 3e5,
    ),
    Program("geoopt", {"gpu": "torch"}, "{} retractions by QR, of 32 x 8", retractions, 4096),
]  # fmt: skip
