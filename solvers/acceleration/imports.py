"""Acting on a module as soon as the program has imported it."""

from __future__ import annotations

import sys
from collections.abc import Callable, Collection, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


class Watcher:
    """While it is on `sys.meta_path`, it calls `act` with each of `names` once that has run."""

    def __init__(self, names: Collection[str], act: Callable[[str], None]) -> None:
        self.names, self.act = names, act

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in self.names:
            return None
        for finder in sys.meta_path:
            if finder is not self and (spec := finder.find_spec(name, path, target)):
                spec.loader = spec.loader and _Loader(spec.loader, self.act)  # type: ignore[assignment]
                return spec
        return None


class _Loader:
    def __init__(self, loader: Any, act: Callable[[str], None]) -> None:
        self._loader, self._act = loader, act

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        self._act(module.__name__)
