"""Where a library may be, and the one routine that tries those places in turn.

Each step yields places lazily, so nothing is scanned or imported beyond the first that works.
"""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from importlib import import_module
from typing import NamedTuple

from dynload.binary import Binary, is_loaded, loaded_files
from dynload.errors import LoadError
from dynload.system import IS_WINDOWS, LIB


class Place(NamedTuple):
    label: str  # Becomes `found_by`.
    files: Sequence[str]
    why_empty: str = ""


def find(
    name: str,
    sonames: Sequence[str],
    places: Iterable[Place],
    load: Callable[[str, str], Binary],
    advice: str,
) -> Binary:
    """Return the first file that `load` accepts. An override replaces all of `places`."""
    key = variable(name)
    if setting := override(name):
        places = [
            in_folders(key, _library_folders(setting), sonames)
            if os.path.isdir(setting)
            else Place(key, [setting])
        ]
        fix = f"{key} is set, so nothing else was tried: correct it or unset it."
    else:
        fix = f"To fix this, {advice}, or set {key} to the library's file or folder."

    report = [f"cannot load {name} ({', '.join(sonames)}). Tried:"]
    refused = set()
    for label, files, why_empty in places:
        if not files:
            report.append(f"  {label}: {why_empty}")
        for file in files:
            identity = os.path.realpath(file) if os.path.isabs(file) else file
            if identity in refused:
                continue
            try:
                return load(file, label)
            except OSError as error:
                refused.add(identity)
                report.append(f"  {label}: {file}: {str(error).removeprefix(f'{file}: ')}")
    raise LoadError("\n".join([*report, fix]))


def variable(name: str) -> str:
    """The environment variable that overrides the search for the library `name`."""
    return "DYNLOAD_" + re.sub(r"\W", "_", name).upper()


def override(name: str) -> str | None:
    setting = os.environ.get(variable(name))
    return os.path.abspath(os.path.expanduser(setting)) if setting else None


def already_loaded(sonames: Sequence[str]) -> Iterator[Place]:
    files = [*filter(is_loaded, sonames), *matching(loaded_files(), sonames)]
    yield Place("already loaded", files, "not in this process")


def pathfinder(name: str) -> Iterator[Place]:
    try:
        found = import_module("cuda.pathfinder").load_nvidia_dynamic_lib(name)
    except ImportError:
        yield Place("cuda.pathfinder", [], "not installed")
    except Exception as error:  # Its errors vary by version, and our own steps may yet succeed.
        yield Place("cuda.pathfinder", [], str(error).partition("\n")[0])
    else:
        yield Place("cuda.pathfinder", [found.abs_path] if found.abs_path else [], "gave no path")


def wheels(sonames: Sequence[str], patterns: Sequence[str]) -> Iterator[Place]:
    from glob import glob

    roots = [os.path.abspath(root) for root in sys.path if os.path.isdir(root or ".")]
    folders = [
        os.path.join(root, folder)
        for root in roots
        for pattern in patterns
        for folder in sorted(glob(pattern, root_dir=root))
    ]
    if folders:
        yield in_folders("pip wheel", folders, sonames)
    else:
        yield Place("pip wheel", [], f"no {' or '.join(patterns)} on sys.path")


def conda(sonames: Sequence[str]) -> Iterator[Place]:
    own = sys.base_prefix if os.path.isdir(os.path.join(sys.base_prefix, "conda-meta")) else None
    prefixes = dict.fromkeys(filter(None, [own, os.environ.get("CONDA_PREFIX")]))
    if prefixes:
        folder = os.path.join("Library", LIB) if IS_WINDOWS else LIB
        yield in_folders("conda", [os.path.join(prefix, folder) for prefix in prefixes], sonames)
    else:
        yield Place("conda", [], "no environment is active")


def system(sonames: Sequence[str]) -> Iterator[Place]:
    yield Place("system loader", [soname for soname in sonames if "*" not in soname])
    if IS_WINDOWS:  # Python's loader does not look on the PATH.
        folders = os.get_exec_path()
        yield in_folders("system loader", folders, sonames)._replace(why_empty="not on PATH")
        return
    # The loader takes exact names only, so look up which other versions it knows.
    folders = os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep)
    known = [name for folder in folders for name in _names_in(folder)] + _loader_cache()
    if others := matching(known, sonames):
        yield Place("system loader", others)


def homes(sonames: Sequence[str], defaults: dict[str, str]) -> Iterator[Place]:
    """The toolkits that environment variables name, then those in their default folders."""
    for key in defaults:
        if root := os.environ.get(key):
            yield in_folders(key, _library_folders(os.path.abspath(root)), sonames)
        else:
            yield Place(key, [], "not set")
    for root in dict.fromkeys(defaults.values()):
        yield in_folders("default folder", _library_folders(root), sonames)


def beside(path: str, soname: str) -> list[str]:
    """The folders in which the install that holds `path` would keep `soname`.

    CUDA 12's wheels give each library a folder of its own, such as ``nvidia/cusparse/lib``.
    """
    folders = _library_folders(path) if os.path.isdir(path) else [os.path.dirname(path)]
    package = re.split(r"[._]|64", soname.removeprefix("lib"))[0].lower()
    siblings = [os.path.normpath(os.path.join(f, "..", "..", package, LIB)) for f in folders]
    return list(dict.fromkeys([*folders, *filter(os.path.isdir, siblings)]))


def in_folders(label: str, folders: Sequence[str], sonames: Sequence[str]) -> Place:
    paths = [os.path.join(folder, name) for folder in folders for name in _names_in(folder)]
    return Place(label, matching(paths, sonames), f"not in {', '.join(folders)}")


def matching(paths: Sequence[str], sonames: Sequence[str]) -> list[str]:
    """The paths named by a soname, with or without more version numbers; best first.

    >>> matching(["libx.so.9", "libx.so.10.1", "libx.so.10", "libxy.so", "libx.so.a"], ["libx.so"])
    ['libx.so.10', 'libx.so.10.1', 'libx.so.9']
    """

    def preference(path: str) -> tuple[float, int]:
        name = os.path.basename(path)
        version = re.search(r"\.so\.(\d+)(.*)", name) or re.search(r"(\d+)(\.dll)$", name)
        return (-int(version[1]), len(version[2])) if version else (-float("inf"), 0)

    found: list[str] = []
    for soname in sonames:
        hits = (
            path
            for path in paths
            if fnmatchcase(name := os.path.basename(path), soname)
            or fnmatchcase(name, f"{soname}.[0-9]*")
        )
        found += sorted(hits, key=preference)
    return list(dict.fromkeys(found))


def _library_folders(root: str) -> list[str]:
    within = ("bin\\x64", "bin") if IS_WINDOWS else ("lib64", "lib")
    return [root, *filter(os.path.isdir, (os.path.join(root, each) for each in within))]


def _names_in(folder: str) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []


def _loader_cache() -> list[str]:
    try:
        with open("/etc/ld.so.cache", "rb") as cache:
            return re.findall(r"lib[\w+.-]+(?=\0)", cache.read().decode("latin-1"))
    except OSError:
        return []
