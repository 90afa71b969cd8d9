"""A bank of Kalman filters in PyTorch, whose noise levels are fitted by their log-likelihood.

Each track is a point that moves in a plane with a slowly changing velocity, and is seen through
noise. Every step factors all the tracks' innovation covariances in one call, and that factor gives
the gain, the Mahalanobis distance and the log-determinant.
"""

import math

import torch

import solvers

torch.manual_seed(0)
device = "cuda" if torch.cuda.is_available() else "cpu"
tracks, steps, true_noise = 256, 20, (0.3, 0.8)  # of the motion and of the sensor
eye = torch.eye(4, device=device)

# The state is (x, y, vx, vy), and the sensor sees x and y.
motion, sensor = eye + eye.roll(2, 1).triu(), eye[:2]
quality = 0.5 + torch.rand(tracks, 1, 1, device=device)  # A known factor on each sensor's noise.

state, sightings = torch.randn(tracks, 4, 1, device=device), []
for _ in range(steps):
    state = motion @ state + true_noise[0] * torch.randn(tracks, 4, 1, device=device)
    sightings.append(
        sensor @ state + true_noise[1] * quality * torch.randn(tracks, 2, 1, device=device)
    )


def log_likelihood(noise):
    """Of one sighting, on average."""
    mean, covariance, total = torch.zeros(tracks, 4, 1, device=device), eye.expand(tracks, 4, 4), 0
    for seen in sightings:
        mean = motion @ mean
        covariance = motion @ covariance @ motion.T + noise[0] ** 2 * eye
        innovation, cross = seen - sensor @ mean, sensor @ covariance
        factor = solvers.cholesky(cross @ sensor.T + (noise[1] * quality) ** 2 * eye[:2, :2])
        solved = solvers.cho_solve(factor, torch.cat([innovation, cross], -1))
        mean = mean + cross.mT @ solved[..., :1]
        covariance = covariance - cross.mT @ solved[..., 1:]
        distance = (innovation * solved[..., :1]).sum()
        total = total - distance / 2 - factor.diagonal(0, 1, 2).log().sum()
    return total / (tracks * steps) - math.log(2 * math.pi)


log_noise = torch.zeros(2, requires_grad=True, device=device)
optimizer = torch.optim.LBFGS([log_noise], max_iter=15, line_search_fn="strong_wolfe")


def loss():
    optimizer.zero_grad()
    value = -log_likelihood(log_noise.exp())
    value.backward()
    return value


optimizer.step(loss)
found = log_noise.detach().exp().cpu()
assert torch.allclose(found, torch.tensor(true_noise), rtol=0.05)
print(f"fitted noise {found[0]:.3f} and {found[1]:.3f}, for a true 0.3 and 0.8")
