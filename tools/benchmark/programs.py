"""Other people's libraries, called as their users call them.

Each function makes its data for `count` problems, and returns the program. That gives arrays which
do not depend on the signs of any vectors.
"""

import importlib
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

Run = Callable[[], list[Any]]
_use = importlib.import_module


def _normal(*shape: int) -> Any:
    return np.random.default_rng(shape).standard_normal(shape)


def homographies(count: int) -> Run:
    torch, geometry = _use("torch"), _use("kornia.geometry")
    points = torch.tensor(_normal(count, 12, 2), dtype=torch.float32)
    maps = torch.tensor(np.eye(3) + 0.03 * _normal(count, 3, 3), dtype=torch.float32)
    images = geometry.transform_points(maps, points)
    return lambda: [geometry.find_homography_dlt(points, images, solver="svd")]


def likelihoods(count: int) -> Run:
    torch, gpytorch = _use("torch"), _use("gpytorch")
    batch = torch.Size([count])
    x, y = (torch.tensor(_normal(count, 16, *more), dtype=torch.float32) for more in ([2], []))
    kernel = gpytorch.kernels.RBFKernel(batch_shape=batch)
    likelihood = gpytorch.likelihoods.GaussianLikelihood(batch_shape=batch)

    def run() -> list[Any]:
        prior = gpytorch.distributions.MultivariateNormal(torch.zeros_like(y), kernel(x))
        logs = likelihood(prior).log_prob(y)
        parameters = [*kernel.parameters(), *likelihood.parameters()]
        return [logs.detach(), *torch.autograd.grad(logs.sum(), parameters)]

    return run


def kalman_filters(count: int) -> Run:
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


def riemannian_mean(count: int) -> Run:
    x, mean = _normal(count, 16, 40), _use("pyriemann.geometry.mean").mean_riemann
    covariances = x @ x.mT / 40
    return lambda: [mean(covariances)]


def diffusion_tensors(count: int) -> Run:
    directions = _normal(31, 3)
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    weights = np.r_[0, np.full(30, 1000.0)]
    table = _use("dipy.core.gradients").gradient_table(weights, bvecs=directions)
    roots = 0.03 * np.eye(3) + 0.004 * _normal(count, 3, 3)
    signals = 100 * np.exp(-weights * ((directions @ roots) ** 2).sum(-1)) + _normal(count, 31) / 10
    model = _use("dipy.reconst.dti").TensorModel(table)
    return lambda: [model.fit(signals).quadratic_form]


class Program(NamedTuple):
    library: str
    framework: str
    #: With a place for the count.
    what: str
    make: Callable[[int], Run]
    problems: int
    #: How far its results may move, in roundings.
    roundings: float = 300


PROGRAMS = [
    Program("kornia", "torch", "{} homographies by SVD, from 12 points", homographies, 4096),
    Program("gpytorch", "torch", "{} likelihoods of 16 points, with gradients", likelihoods, 2048),
    Program("dynamax", "jax", "{} Kalman filters of 6 states and 50 steps", kalman_filters, 1024),
    Program("pyriemann", "numpy", "The mean of {} covariances of 16 x 16", riemannian_mean, 2048),
    # The columns of its regression differ in size by a factor of a thousand.
    Program(
        "dipy", "numpy", "The tensors of {} voxels, from 31 images", diffusion_tensors, 20000, 3e5
    ),
]
