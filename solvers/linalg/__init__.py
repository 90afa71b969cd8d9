"""The operations, by family: each one's declaration, array function and derivative."""

from typing import TYPE_CHECKING

if not TYPE_CHECKING:
    from solvers.lazy import not_in_linalg as __getattr__  # noqa: F401
