"""Run a script or a module, as Python does, under solvers.accelerate()."""

from __future__ import annotations

import argparse
import atexit
import builtins
import os
import runpy
import sys
import types
from collections.abc import Sequence
from importlib.machinery import SourceFileLoader

from solvers.acceleration.handle import accelerate


def main(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="python -m solvers run",
        usage="%(prog)s [--report] (script.py | -m module) [args]",
        description=__doc__,
    )
    parser.add_argument(
        "--report", action="store_true", help="at the end, list the calls on stderr"
    )
    parser.add_argument(
        "-m", dest="module", nargs=argparse.REMAINDER, help="a module, and its args"
    )
    parser.add_argument("script", nargs=argparse.REMAINDER, help="a script, and its args")
    arguments = list(arguments)
    for i, word in enumerate(arguments[:2]):
        if word.startswith("-m") and word != "-m" and arguments[:i] in ([], ["--report"]):
            arguments[i : i + 1] = "-m", word[2:]
    # What follows the program's name is the program's, even if it looks like an option of ours.
    own = next((i for i, x in enumerate(arguments) if not x.startswith("-")), len(arguments))
    options = parser.parse_args(arguments[: own + 1])
    if not (options.module or options.script):
        parser.error("name a script or a module")
    name = arguments[own]
    if not options.module and not os.path.isfile(name):
        parser.error(
            f"there is no file {name!r}: give the script's path, without 'python' before it, "
            "or -m and a module's name"
        )

    # It is never undone, so it covers the program's threads and exit hooks.
    handle = accelerate()
    if options.report:
        atexit.register(lambda: print(handle.report(), file=sys.stderr))
    sys.argv[:] = arguments[own:]
    # runpy's public functions would take the module away again while its threads still need it.
    program = sys.modules["__main__"] = types.ModuleType("__main__")
    vars(program).update(__builtins__=builtins, __annotations__={}, __cached__=None)
    if options.module:
        runpy._run_module_as_main(name)  # type: ignore[attr-defined]
        return 0
    if not sys.flags.safe_path:
        sys.path[0] = os.path.dirname(os.path.realpath(name))
    program.__file__ = path = os.path.abspath(name)
    program.__loader__ = loader = SourceFileLoader("__main__", path)
    exec(compile(loader.get_data(path), path, "exec", dont_inherit=True), vars(program))
    return 0
