"""Acting on a module as soon as the program has imported it."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Collection, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, cast


class Watcher:
    """While it is on `sys.meta_path`, it calls `act` with each of `names` once that has run."""

    def __init__(self, names: Collection[str], act: Callable[[str], None]) -> None:
        self.names, self.act = names, act
        self._searches: set[tuple[str, int]] = set()

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        # Another finder may ask the whole path in its turn, as this one does.
        if name not in self.names or (search := (name, threading.get_ident())) in self._searches:
            return None
        self._searches.add(search)
        try:
            finders = (each for each in sys.meta_path if hasattr(each, "find_spec"))
            spec: Any = next(filter(None, (x.find_spec(name, path, target) for x in finders)), None)
        finally:
            self._searches.remove(search)
        if spec and spec.loader:
            spec.loader = _Loader(spec.loader, self.act)
        return cast("ModuleSpec | None", spec)


class _Loader:
    def __init__(self, loader: Any, act: Callable[[str], None]) -> None:
        self._loader, self._act = loader, act

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_loader"), name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        self._act(module.__name__)
