"""Which frameworks are hooked, for how long, and what became of their calls.

Nothing here imports NumPy, since a program may have yet to set the variables that it reads.
"""

from __future__ import annotations

import contextlib
import importlib
import sys
import threading
import warnings
from collections import Counter
from collections.abc import Callable
from typing import Literal, Self

from solvers.acceleration.imports import Watcher
from solvers.acceleration.router import Entry, Router

_FRAMEWORKS = ("torch", "jax", "numpy", "cupy")

_lock = threading.RLock()
_routers = {name: Router(name) for name in _FRAMEWORKS}
#: The oldest first.
_active: list[Acceleration] = []
#: For each framework that is hooked, what undoes it.
_restorers: dict[str, Callable[[], None]] = {}
_left_alone: set[str] = set()


class Acceleration:
    """What `accelerate` returns. Leaving its ``with`` block undoes it."""

    def __init__(self, frameworks: tuple[str, ...], always: bool) -> None:
        self._frameworks, self._always = frameworks, always
        self._counts = Counter[Entry]()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.undo()

    def undo(self) -> None:
        """Give the frameworks back their own code, unless another handle still covers them."""
        with _lock:
            if self in _active:
                _collect()
                _active.remove(self)
                _update()

    def report(self) -> str:
        """The calls that were served and passed on, by function and shape, as text for people."""
        with _lock:
            _collect()
            entries = sorted(self._counts.items())
        lines = [
            (framework, function, ", ".join(" x ".join(map(str, x)) for x in shapes), str(n), how)
            for (framework, function, shapes, how), n in entries
        ]
        if not lines:
            return "No call has reached solvers."
        lines.insert(0, ("Framework", "Function", "Shapes", "Calls", "Outcome"))
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def accelerate(
    *frameworks: Literal["torch", "jax", "numpy", "cupy"], always: bool = False
) -> Acceleration:
    """Put our kernels under the batched linear algebra of a whole process.

    The program sees its framework's behaviour, but for speed, rounding, the free signs of
    vectors and the order of `eig`'s values. Calls nest, and each is undone by its handle.

    Parameters
    ----------
    frameworks : "torch", "jax", "numpy" or "cupy"
        The default is all of them. None is imported, and each is covered once the program imports
        it. That holds on the CPU and on NVIDIA's GPUs. Calls on AMD's stay with their framework.
    always : bool
        Also serve the calls that we would not make faster, and wait for a GPU's kernels to
        compile. This is for tests.

    Returns
    -------
    handle
        A context manager, with ``undo()`` and ``report()``.

    Examples
    --------
    >>> import numpy as np, solvers
    >>> with solvers.accelerate() as handle:
    ...     w = np.linalg.eigvalsh(np.ones((1000, 3, 3)))
    >>> print(handle.report())
    Framework  Function     Shapes        Calls  Outcome
    numpy      eigvalsh_lo  1000 x 3 x 3  1      served
    """
    for name in frameworks:
        if not isinstance(name, str) or name not in _FRAMEWORKS:
            known = ", ".join(map(repr, _FRAMEWORKS))
            raise ValueError(f"a framework is one of {known}, not {name!r}")
    if not isinstance(always, bool):
        raise TypeError(f"always must be True or False, not {always!r}")
    handle = Acceleration(frameworks or _FRAMEWORKS, always)
    with _lock:
        _collect()
        _active.append(handle)
        try:
            _update()
        except BaseException:  # A warning may have been made an error.
            handle.undo()
            raise
    return handle


def _collect() -> None:
    """Credit the latest calls to each handle that covered them."""
    for name, router in _routers.items():
        counts = router.take_counts()
        for handle in _active:
            if name in handle._frameworks:
                handle._counts.update(counts)


def _update(just_imported: str = "") -> None:
    """Hook and restore, to match the handles. The newest of a framework's decides on `always`."""
    with _lock:
        for name, router in _routers.items():
            covering = [handle for handle in _active if name in handle._frameworks]
            if covering:
                router.set_always(covering[-1]._always)
                if name not in _restorers and (name == just_imported or _is_imported(name)):
                    _hook(name, router)
            elif name in _restorers:
                _restorers.pop(name)()
        if "numpy" in _restorers and (just_imported == "torch" or _is_imported("torch")):
            with contextlib.suppress(AttributeError):  # An old compiler is only slower for it.
                compiler = importlib.import_module("solvers.acceleration.torch.compiler")
                compiler.keep_out_of(_routers["numpy"].entrances)
        if _active and _watcher not in sys.meta_path:
            sys.meta_path.insert(0, _watcher)
        elif not _active and _watcher in sys.meta_path:
            sys.meta_path.remove(_watcher)


def _is_imported(name: str) -> bool:
    """PyTorch and JAX import NumPy when they are themselves only half there."""
    spec = getattr(sys.modules.get(name), "__spec__", None)
    return spec is not None and not getattr(spec, "_initializing", False)


def _hook(name: str, router: Router) -> None:
    if name in _left_alone:
        return
    try:
        _restorers[name] = importlib.import_module(f"solvers.acceleration.{name}.hooks").hook(
            router
        )
    except (ImportError, AttributeError, LookupError, RuntimeError, TypeError) as error:
        _left_alone.add(name)
        version = getattr(sys.modules.get(name), "__version__", "")
        message = f"solvers.accelerate leaves {name} {version} alone: {error!r}"
        warnings.warn(message, RuntimeWarning, stacklevel=4)


_watcher = Watcher(_routers, _update)
