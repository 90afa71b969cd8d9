"""Imported while torch.compile traces a call, which runs this there and then.

Left to trace into the Function itself, the compiler makes `torch.func.grad` return zeros.
Its older releases cannot follow the gradient functions either.
"""

import torch

from solvers.algebra.gradients import by_fields
from solvers.interop.torch.autograd import enter

torch.compiler.allow_in_graph(enter)
torch.compiler.allow_in_graph(by_fields)
