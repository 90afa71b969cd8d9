"""Hooks for a fork, which Windows does not have."""

import os
from collections.abc import Callable


def in_forked_child(action: Callable[[], object]) -> None:
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=action)
