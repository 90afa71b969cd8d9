import os
import subprocess
import sys
from pathlib import Path

import pytest

from dynload import hip
from solvers import backends
from tests.rocm import stand_in


@pytest.fixture
def python():
    """Runs Python in a new process, which has opened no HIP runtime and is steered to none."""

    def python(*arguments):
        env = {key: value for key, value in os.environ.items() if not key.startswith("DYNLOAD_")}
        command, root = [sys.executable, *arguments], Path(__file__).parents[2]
        done = subprocess.run(command, env=env, cwd=root, text=True, capture_output=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.splitlines()

    return python


@pytest.fixture
def new_stream(ctx):
    """Makes a stream, on the context's device, that does not wait for the default one."""

    def new_stream():
        stream = hip.ffi.new("hipStream_t *")
        with ctx._working(()):
            hip.checked.hipStreamCreateWithFlags(stream, hip.hipStreamNonBlocking)
        return int(hip.ffi.cast("uintptr_t", stream[0]))

    return new_stream


@pytest.fixture
def stream_ordered(ctx, monkeypatch):
    """Memory as a graph gets it. The stand-in then sees each block's exact size and lifetime."""
    monkeypatch.setattr(ctx._engine.runtime, "_blocks", None)
    stand_in.install().stand_in_set_pools(1)
    yield
    stand_in.install().stand_in_set_pools(0)


@pytest.fixture
def unopened(monkeypatch):
    """Devices are opened afresh, with no kernel loaded or checked."""
    monkeypatch.setattr(backends, "_engines", {})
