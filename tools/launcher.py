"""The commands of ``tools/run``. They run before any package is installed."""

import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, NoReturn

from tools.environment import ROOT, SetupError, prepare

USAGE = """\
usage: tools/run demo [--help]
       tools/run test [--quick | --exhaustive] [pytest arguments]
       tools/run bench [--help]
       tools/run figures [--help]

Each command installs what it needs into .venv-tools, on first use and when its needs change,
and builds the CPU's native library when its sources do.
Where the packages are installed already, run python -m tools.demo, python -m pytest or
python -m tools.benchmark from the top of the checkout instead."""


#: The user's arguments follow these, so that ``-n 0`` runs the tests in one process.
ON_EVERY_CORE = ["-n", "logical", "--maxprocesses", "8", "--dist", "worksteal"]


class Command(NamedTuple):
    """A module to run, and the dependency groups of pyproject.toml that it needs."""

    module: str
    arguments: list[str]
    groups: list[str]


def parse(argv: Sequence[str]) -> Command:
    """Turn the arguments of ``tools/run`` into a command, or exit with the usage."""
    match list(argv):
        case ["demo", *arguments]:
            return Command("tools.demo", arguments, ["demo"])
        case ["bench", *arguments]:
            return Command("tools.benchmark", arguments, [])
        case ["figures", *arguments]:
            return Command("tools.benchmark.figures", arguments, ["figures"])
        case ["test", *arguments]:
            return Command("pytest", [*ON_EVERY_CORE, *arguments], ["test"])
        case ["-h" | "--help"]:
            print(USAGE)
            raise SystemExit(0)
    print(USAGE, file=sys.stderr)
    raise SystemExit(2)


def build_native_library() -> None:
    """Quick if it is up to date. A failure explains itself, and leaves the work to LAPACK."""
    script = ROOT / "solvers" / "kernels" / "cpu" / "build.py"
    if script.exists():
        subprocess.run([sys.executable, "-P", script], stdout=subprocess.DEVNULL, check=False)


def main(argv: Sequence[str]) -> NoReturn:
    """Prepare the environment and replace this process with the command."""
    command = parse(argv)
    try:
        python = prepare(command.groups)
    except SetupError as error:
        raise SystemExit(
            f"{error}\nIf your own Python has the packages, run this in {ROOT}:\n"
            f"    python -m {command.module}"
        ) from None
    build_native_library()
    if command.module == "pytest" and not Path.cwd().is_relative_to(ROOT):
        os.chdir(ROOT)
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(ROOT), os.getenv("PYTHONPATH")]))
    arguments = [str(python), "-m", command.module, *command.arguments]
    if sys.platform == "win32":  # There, execv neither waits nor passes the status on.
        raise SystemExit(subprocess.call(arguments))
    os.execv(python, arguments)
