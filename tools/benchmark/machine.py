"""Describe the hardware and software behind a set of results."""

import datetime
import importlib.metadata
import os
import platform
import re
import subprocess
from pathlib import Path
from typing import Any

_PACKAGES = re.compile(r"numpy|cffi|cuda.bindings|nvidia.(cublas|cusolver|cuda.nvrtc)(.cu\d+)?")


def cores() -> int:
    """Count the cores that this process may use."""
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1


def describe(device: str) -> dict[str, Any]:
    """Collect what a reader needs to compare or repeat a run."""
    vendor, _, index = device.partition(":")
    gpu = driver = ""
    if vendor == "cuda":
        # nvidia-smi ignores CUDA_VISIBLE_DEVICES, whose entries it takes as identifiers.
        visible = [name for name in os.getenv("CUDA_VISIBLE_DEVICES", "").split(",") if name]
        which = visible[int(index)] if visible else index
        query = ["--query-gpu=name,driver_version", "--format=csv,noheader", f"--id={which}"]
        gpu, _, driver = _output("nvidia-smi", *query).partition(", ")
    names = {distribution.name or "" for distribution in importlib.metadata.distributions()}
    return {
        "device": device,
        "hardware": _processor() if device == "cpu" else gpu or device,
        "driver": driver,
        "processor": _processor(),
        "system": platform.platform(),
        "date": datetime.datetime.now(datetime.UTC).date().isoformat(),
        "commit": _output(
            "git", "-C", str(Path(__file__).parent), "describe", "--always", "--dirty"
        ),
        "versions": {
            "python": platform.python_version(),
            **{n: importlib.metadata.version(n) for n in sorted(names) if _PACKAGES.fullmatch(n)},
        },
    }


def _processor() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    found = re.search(r"model name\s*: (.*)", cpuinfo.read_text() if cpuinfo.exists() else "")
    return f"{found[1] if found else platform.processor() or platform.machine()}, {cores()} cores"


def _output(*command: str) -> str:
    try:
        run = subprocess.run(command, capture_output=True, text=True, timeout=20, check=True)
    except (OSError, subprocess.SubprocessError):
        return ""
    return run.stdout.strip()
