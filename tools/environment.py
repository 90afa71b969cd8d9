"""The virtual environment of ``tools/run`` and CI, filled from pyproject.toml.

``python3 -m tools.environment GROUP...`` installs those dependency groups and prints the path of
the environment's interpreter. Standard library only.
"""

import ctypes
import json
import subprocess
import sys
import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent

_CAPABILITY_MAJOR, _CAPABILITY_MINOR = 75, 76  # CUdevice_attribute
_OLDEST_GPU_OF_CUDA_13 = (7, 5)


class SetupError(RuntimeError):
    """The environment could not be made or filled."""


def cuda_extra(soname: str = "libcuda.so.1") -> str | None:
    """Name the extra that suits this machine's NVIDIA driver and GPUs, if any does."""
    try:
        driver = ctypes.CDLL(soname)
    except OSError:
        return None
    version, count = ctypes.c_int(), ctypes.c_int()
    if (
        driver.cuInit(0)
        or driver.cuDriverGetVersion(ctypes.byref(version))
        or driver.cuDeviceGetCount(ctypes.byref(count))
        or not count.value
    ):
        return None
    if version.value < 12000:
        print("The NVIDIA driver predates CUDA 12: update it to use the GPU.", file=sys.stderr)
        return None
    oldest = min(_capability(driver, ordinal) for ordinal in range(count.value))
    return "cuda13" if version.value >= 13000 and oldest >= _OLDEST_GPU_OF_CUDA_13 else "cuda12"


def _capability(driver: ctypes.CDLL, ordinal: int) -> tuple[int, int]:
    device, major, minor = ctypes.c_int(), ctypes.c_int(), ctypes.c_int()
    driver.cuDeviceGet(ctypes.byref(device), ordinal)
    driver.cuDeviceGetAttribute(ctypes.byref(major), _CAPABILITY_MAJOR, device)
    driver.cuDeviceGetAttribute(ctypes.byref(minor), _CAPABILITY_MINOR, device)
    return major.value, minor.value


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
    python, record = folder / "bin" / "python", folder / "installed.json"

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
