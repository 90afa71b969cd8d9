"""Batched factorisations, solves, inverses and determinants on CPUs and GPUs."""

from typing import TYPE_CHECKING

__version__ = "0.1.0"

if TYPE_CHECKING:
    from solvers.exports import *  # noqa: F403
else:
    from solvers.lazy import exported as __getattr__  # noqa: F401
    from solvers.lazy import exported_names as __dir__  # noqa: F401
