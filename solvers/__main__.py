"""The command line: `python -m solvers` with `doctor`, `precompile` or `run`."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence

from solvers.commands import run


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    if list(arguments[:1]) == ["run"]:
        return run.main(arguments[1:])
    from solvers.commands import doctor, precompile  # These import NumPy, and `run` must not.

    parser = argparse.ArgumentParser(prog="python -m solvers")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("doctor", help=doctor.__doc__, description=doctor.__doc__)
    precompile.describe(
        commands.add_parser("precompile", help=precompile.__doc__, description=precompile.__doc__)
    )
    commands.add_parser("run", help=run.__doc__)
    options = parser.parse_args(arguments)
    if options.command == "doctor":
        return doctor.run()
    try:
        precompile.run(options.calls, options.dtype, options.device, options.assume_a)
    except (OSError, ValueError, MemoryError) as error:
        print(f"precompile: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
