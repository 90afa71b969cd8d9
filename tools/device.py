"""The device on which the demo and the benchmark run."""

import os

import solvers

HELP = "cpu, gpu, cuda:0, rocm:1 ...; default: SOLVERS_DEVICE, else the first GPU, else the CPU"


def choose_device(name: str | None) -> str:
    """Return the entry of ``solvers.devices()`` that `name` means, or raise ValueError."""
    name = name or os.getenv("SOLVERS_DEVICE")
    if name == "cpu":
        return name
    devices = list(solvers.devices())
    gpus = [device for device in devices if device != "cpu"]
    if not name:
        return gpus[0] if gpus else "cpu"
    for device in gpus:
        if name in ("gpu", device, device.partition(":")[0]):
            return device
    raise ValueError(
        f"there is no device {name!r}, only {', '.join(devices)}; "
        "python -m solvers doctor says why a GPU is not found"
    )
