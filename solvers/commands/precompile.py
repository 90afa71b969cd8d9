"""Fill the kernel cache for given calls, so that later processes need not compile."""

from __future__ import annotations

import argparse
import inspect
import re
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

import solvers
from solvers.dispatch.operation import CATALOGUE
from solvers.kernels.gpu import cache
from solvers.layout import LETTERS
from solvers.lazy import exported_names

#: The array functions that a call's spelling can describe: they need nothing but a matrix and
#: any right-hand sides.
_FUNCTIONS = [
    name
    for name in exported_names()
    if (kind := CATALOGUE.get(name))
    and kind.problem.inputs in (("a",), ("a", "b"), ("c", "b"))
    and kind._field_defaults.keys() == set(kind._fields)
]
_SPELLING = "FUNCTION:BATCHxMxN[xNRHS]"
_CALL = re.compile(rf"({'|'.join(_FUNCTIONS)}):(\d+)x(\d+)x(\d+)(?:x(\d+))?")


class Call(NamedTuple):
    function: str
    batch: int
    rows: int
    cols: int
    nrhs: int


def _call(text: str) -> Call:
    match = _CALL.fullmatch(text)
    if match is None:
        raise argparse.ArgumentTypeError(
            f"{text!r} is not like qr:1000x8x8 or solve:1000x8x8x3: give one of "
            f"{', '.join(_FUNCTIONS)}, then the batch, rows, columns and any right-hand sides"
        )
    return Call(match[1], *map(int, match.groups("1")[1:]))


def _dtype(text: str) -> str:
    if _CALL.fullmatch(text):
        raise argparse.ArgumentTypeError(f"put {text} before --dtype")
    return text


def describe(parser: argparse.ArgumentParser) -> None:
    # The calls come first, since --dtype would take them for more of its own.
    options = "[--dtype DTYPE ...] [--assume-a {gen,pos}] [--device DEVICE]"
    parser.usage = f"%(prog)s {_SPELLING} ... {options}"
    parser.add_argument(
        "calls",
        nargs="+",
        type=_call,
        metavar=_SPELLING,
        help=f"such as qr:1000x8x8 or solve:1000x8x8x3, for {', '.join(_FUNCTIONS)}",
    )
    dtypes = [str(dtype) for dtype in LETTERS]
    parser.add_argument(
        "--dtype",
        nargs="+",
        type=_dtype,
        choices=dtypes,
        default=dtypes[:2],
        metavar="DTYPE",
        help=f"any of {', '.join(dtypes)}; default: the first two",
    )
    parser.add_argument(
        "--assume-a",
        choices=["gen", "pos"],
        default="gen",
        help="for the functions that have this option; default: gen",
    )
    parser.add_argument("--device", default="gpu", help="default: the first GPU")


def _operands(context: solvers.Context, call: Call, dtype: str) -> list[Any]:
    """Contiguous, and with the whole batch, since both can decide the kernel."""
    cores = [np.eye(call.rows, call.cols, dtype=dtype)]
    if "b" in CATALOGUE[call.function].problem.inputs:
        cores.append(np.ones((call.rows, call.nrhs), dtype))
    return [context.asarray(np.broadcast_to(core, (call.batch, *core.shape))) for core in cores]


def run(calls: Sequence[Call], dtypes: Sequence[str], device: str, assume_a: str) -> None:
    """Make each call once, with its default options but for `assume_a`."""
    jobs = [(call, dtype) for call in calls for dtype in dtypes]
    with solvers.Context(device) as context:
        for done, (call, dtype) in enumerate(jobs, 1):
            function, start = getattr(solvers, call.function), time.perf_counter()
            operands = _operands(context, call, dtype)
            takes_it = "assume_a" in inspect.signature(function).parameters
            options = {"assume_a": assume_a} if takes_it else {}
            function(*operands, **options)
            path = solvers.explain(function, *operands, **options)
            print(
                f"[{done}/{len(jobs)}] {call.function} of {dtype} {operands[0].shape} "
                f"in {time.perf_counter() - start:.1f} s, {path}",
                flush=True,
            )
        context.synchronize()
    if context.device == "cpu":
        print("The CPU's code is built on install, so nothing was cached: name a GPU with --device")
    else:
        print(f"The cache is {cache.directory()}")
