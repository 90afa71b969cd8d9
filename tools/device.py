"""The device on which the demo and the benchmark run."""

import os

import solvers

HELP = "cpu, gpu, cuda:0, rocm:1 ...; default: SOLVERS_DEVICE, else the first GPU, else the CPU"


def choose_device(name: str | None) -> str:
    """Return the full name of a device. A ValueError or OSError says why it cannot be used."""
    name = name or os.getenv("SOLVERS_DEVICE") or ("gpu" if len(solvers.devices()) > 1 else "cpu")
    try:
        return solvers.Context(name).device
    except OSError as error:
        raise OSError(
            f"{error}\ntools/run installs CUDA's packages itself if it finds a driver and a GPU. "
            "Without one, pass --device cpu."
        ) from error
