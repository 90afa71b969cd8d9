"""`solvers.exports` is imported when one of its names is first used, so that a program which embeds
the package pays nothing until then."""

import importlib
import sys
from typing import NoReturn

_LISTED = "dir(solvers) lists its functions"
_NO_LINALG = "the functions are in solvers itself, so write solvers.qr for numpy.linalg.qr"


def _missing(module: str, name: str, advice: str) -> AttributeError:
    ending = "" if name.startswith("_") else f": {advice}"
    return AttributeError(f"module {module!r} has no attribute {name!r}{ending}")


def not_in_linalg(name: str) -> NoReturn:
    raise _missing("solvers.linalg", name, _NO_LINALG)


def exported_names() -> list[str]:
    return sorted(
        name for name in vars(importlib.import_module("solvers.exports")) if name[0] != "_"
    )


def exported(name: str) -> object:
    from importlib.util import find_spec

    if name == "__all__":
        return exported_names()
    if name == "accelerate":  # It must not import NumPy.
        return importlib.import_module("solvers.acceleration.handle").accelerate
    # `from solvers import layout` asks here first, and that must not import the layers above it.
    may_be_public = name == "batched" or (name.isidentifier() and not find_spec(f"solvers.{name}"))
    if name.startswith("_") or not may_be_public or name not in exported_names():
        raise _missing("solvers", name, _NO_LINALG if name == "linalg" else _LISTED)
    value = getattr(sys.modules["solvers.exports"], name)
    setattr(sys.modules["solvers"], name, value)
    return value
