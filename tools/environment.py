"""The virtual environment of ``tools/run`` and CI, filled from pyproject.toml.

``python3 -m tools.environment GROUP...`` installs those dependency groups and prints the path of
the environment's interpreter. It needs no installed package.
"""

import ctypes
import json
import subprocess
import sys
import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from dynload import cuda_driver

ROOT = Path(__file__).resolve().parent.parent


class SetupError(RuntimeError):
    """The environment could not be made or filled."""


def cuda_extra(soname: str = cuda_driver.SONAME) -> str | None:
    """Name the extra that suits this machine's NVIDIA driver and GPUs, if any does."""
    try:
        driver, count = ctypes.CDLL(soname), ctypes.c_int()
    except OSError:
        return None
    if driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count)) or not count.value:
        return None
    release = cuda_driver.newest_release(soname) or 0
    if release < 12:
        print("The NVIDIA driver predates CUDA 12: update it to use the GPU.", file=sys.stderr)
        return None
    return f"cuda{min(release, 13)}"


def needs(root: Path, groups: Sequence[str], extra: str | None) -> dict[str, list[str]]:
    """List the requirements of the package, of each group and of the GPU's extra, by name."""
    metadata = tomllib.loads((root / "pyproject.toml").read_text(encoding="utf-8"))
    wanted = {"package": metadata["project"]["dependencies"]}
    if extra:
        wanted["gpu"] = metadata["project"]["optional-dependencies"][extra]
    return wanted | {name: list(_expand(metadata["dependency-groups"], name)) for name in groups}


def _expand(groups: dict[str, list[Any]], name: str) -> Iterator[str]:
    if name not in groups:
        raise SetupError(f"pyproject.toml has no group {name!r}; it has {', '.join(groups)}.")
    for entry in groups[name]:
        if isinstance(entry, str):
            yield entry
        else:
            yield from _expand(groups, entry["include-group"])


def prepare(groups: Sequence[str], root: Path = ROOT) -> Path:
    """Return the interpreter of an environment that holds `groups`, installing what is new."""
    wanted = needs(root, groups, cuda_extra())
    folder = root / ".venv-tools"
    python = folder / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
    record = folder / "installed.json"

    # The record is written last, so an interrupted set-up starts again.
    try:
        installed = json.loads(record.read_text()) if python.exists() else None
    except (OSError, ValueError):
        installed = None
    if installed is None:
        _run(
            f"Creating {folder}",
            [sys.executable, "-m", "venv", "--clear", str(folder)],
            "Debian and Ubuntu ship the venv module apart, as python3-venv.",
        )
        installed = {}
        record.write_text("{}")

    if any(installed.get(name) != requirements for name, requirements in wanted.items()):
        requirements = sorted({line for lines in wanted.values() for line in lines})
        _run(
            f"Installing {' '.join(requirements)}",
            [str(python), "-m", "pip", "install", "--quiet", *requirements],
            "This step needs access to a package index.",
        )
        record.write_text(json.dumps(installed | wanted, indent=1))
    return python


def _run(step: str, command: list[str], hint: str) -> None:
    print(step, file=sys.stderr, flush=True)
    # Standard output is kept for the command that follows.
    if subprocess.run(command, stdout=2, check=False).returncode:
        raise SetupError(f"Failed: {step}\n{hint}")


if __name__ == "__main__":
    try:
        print(prepare(sys.argv[1:]))
    except SetupError as error:
        sys.exit(str(error))
