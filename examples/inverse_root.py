"""Shampoo's preconditioner: the inverse fourth roots of a batch of gradient statistics.

Early in training the statistics G G^T have low rank. Their null eigenvalues come out as rounding
noise of either sign, which a power without a floor would turn into NaN or an enormous step.
"""

import numpy as np

import solvers


def inverse_root(statistics, p):
    """The inverse of the p-th root. The arithmetic suits NumPy, PyTorch and JAX alike."""
    # One floor serves matrices of any scale once each has a trace of 1.
    trace = statistics.diagonal(0, -2, -1).sum(-1)[..., None, None]
    scale = trace + (trace == 0)
    return solvers.powmh(statistics / scale, -1 / p, floor=1e-6, check=False) * scale ** (-1 / p)


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    gradients = (rng.standard_normal((200, 16, 3)) @ rng.standard_normal((200, 3, 24))).astype("f")
    gradients *= np.logspace(-12, 12, 200, dtype="f")[:, None, None]
    gradients[0] = 0
    left, right = gradients @ gradients.mT, gradients.mT @ gradients
    steps = inverse_root(left, 4) @ gradients @ inverse_root(right, 4)

    # After one step, Shampoo's update has a singular value of 1 for each that the gradient has.
    values = np.linalg.svd(steps, compute_uv=False)
    assert np.allclose(values[1:], [1] * 3 + [0] * 13, atol=1e-3)
    assert not steps[0].any()
    print(f"{len(steps)} updates of rank 3, at scales from 1e-12 to 1e12")
