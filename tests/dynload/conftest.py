import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SEARCH_SETTINGS = ("DYNLOAD_", "CUDA_HOME", "CUDA_PATH", "ROCM_PATH", "CONDA_PREFIX")


@pytest.fixture
def build():
    """Compile C into a shared library whose soname is its file's name."""
    compiler = shutil.which("cc") or pytest.skip("needs a C compiler")

    def build(path, source, *, links=(), soname=None):
        path.parent.mkdir(parents=True, exist_ok=True)
        flags = ["-shared", "-fPIC", f"-Wl,-soname,{soname or path.name},--no-as-needed"]
        command = [compiler, *flags, "-o", path, "-x", "c", "-", "-x", "none", *links]
        subprocess.run(command, input=source, text=True, check=True)
        return path

    return build


@pytest.fixture
def python():
    """Run code in a new process, in which nothing steers the search but `settings`."""

    def python(code, **settings):
        env = {k: v for k, v in os.environ.items() if not k.startswith(SEARCH_SETTINGS)}
        env |= {key: str(value) for key, value in settings.items()}
        if "LD_LIBRARY_PATH" in settings and os.environ.get("LD_LIBRARY_PATH"):
            env["LD_LIBRARY_PATH"] += ":" + os.environ["LD_LIBRARY_PATH"]  # Python may need it.
        command = [sys.executable, "-c", textwrap.dedent(code)]
        result = subprocess.run(
            command, env=env, cwd=ROOT, text=True, capture_output=True, timeout=300
        )
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout.strip()

    return python
