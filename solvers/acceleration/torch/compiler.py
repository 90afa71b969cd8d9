"""Keeping torch.compile out of our code, which it would trace whenever a hook runs eagerly."""

from __future__ import annotations

from collections.abc import Iterable
from types import CodeType

import torch


def keep_out_of(functions: Iterable[CodeType]) -> None:
    """And out of all that they call."""
    frames = torch._C._dynamo.eval_frame
    skip = frames._FrameExecStrategy(frames._FrameAction.SKIP, frames._FrameAction.SKIP)
    for code in functions:
        frames.set_code_exec_strategy(code, skip)
