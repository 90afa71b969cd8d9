"""Training through a batched QR in PyTorch: each of many groups learns the plane of its points.

The parameters are free, and Q turns them into an orthonormal basis.
"""

import torch

import solvers

torch.manual_seed(0)
device = "cuda" if torch.cuda.is_available() else "cpu"
groups, points, dimensions, rank = 64, 40, 8, 2

planes = torch.randn(groups, dimensions, rank, device=device)
data = planes @ torch.randn(groups, rank, points, device=device)
weights = torch.randn(groups, dimensions, rank, device=device, requires_grad=True)
optimizer = torch.optim.Adam([weights], lr=0.2)

for _ in range(150):
    basis = solvers.qr(weights).Q
    unexplained = (data - basis @ (basis.mT @ data)).square().sum() / data.square().sum()
    optimizer.zero_grad()
    unexplained.backward()
    optimizer.step()

assert unexplained < 1e-3
print(f"the planes leave {unexplained:.1e} of the variance unexplained")
