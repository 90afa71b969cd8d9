"""Adds the CPU's native library to the build. Everything else is in pyproject.toml."""

import contextlib
import os
import runpy
import shutil
from pathlib import Path

from setuptools import Distribution, setup
from setuptools.command.bdist_wheel import bdist_wheel
from setuptools.command.build_py import build_py

PACKAGE = Path("solvers", "kernels", "cpu")


class BuildWithLibrary(build_py):
    def run(self):
        super().run()
        # By its path, since importing the package would need NumPy.
        builder = runpy.run_path(str(Path(__file__).parent / PACKAGE / "build.py"))
        folder = builder["FOLDER"] if self.editable_mode else Path(self.build_lib, PACKAGE)
        try:
            library = builder["build"](folder)
        except (builder["BuildError"], OSError) as error:
            self.warn(f"{builder['NOT_BUILT']}: {error}")
            return
        # Python started in the checkout imports the checkout, which would be slow without it.
        copy = builder["FOLDER"] / library.name
        if not copy.exists():
            with contextlib.suppress(OSError):  # A checkout may be read-only.
                partial = copy.with_stem(f"{copy.stem}-{os.getpid()}")
                shutil.copy(library, partial)
                partial.replace(copy)


class WheelForAnyPython(bdist_wheel):
    """cffi opens the library, which knows nothing of Python's ABI."""

    def get_tag(self):
        return "py3", "none", super().get_tag()[2]


class PlatformDistribution(Distribution):
    def has_ext_modules(self):
        return True


setup(
    cmdclass={"build_py": BuildWithLibrary, "bdist_wheel": WheelForAnyPython},
    distclass=PlatformDistribution,
)
