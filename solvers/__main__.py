"""The command line: `python -m solvers doctor` and `python -m solvers precompile`."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence

from solvers.commands import doctor, precompile


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m solvers")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("doctor", help=doctor.__doc__, description=doctor.__doc__)
    precompile.describe(
        commands.add_parser("precompile", help=precompile.__doc__, description=precompile.__doc__)
    )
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
