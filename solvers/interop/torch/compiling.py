"""Imported while torch.compile traces a call, which runs this there and then.

Left to trace into the Function itself, the compiler makes `torch.func.grad` return zeros.
"""

import torch

from solvers.interop.torch.autograd import enter

torch.compiler.allow_in_graph(enter)
