"""A plan of several kernels compiles them all, side by side, before it launches any."""

import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

from solvers.kernels.gpu import launch
from solvers.kernels.gpu.passes import GpuPasses
from solvers.planning.engine import Engine
from solvers.planning.gpu import GPU_PATHS
from solvers.runtime import CompileError, Limits, Queue
from solvers.vendors.lapack import Lapack
from tests.kernels.launches import RecordingRuntime, problem_of


class Runtime(RecordingRuntime):
    def __init__(self):
        super().__init__(Limits(32, 227 * 1024, 132))
        self.loading_threads, self.launches = set(), 0

    def load(self, binary, entry):
        self.loading_threads.add(threading.get_ident())
        return binary

    def launcher(self, *geometry):
        def count(stream, parameters):
            self.launches += 1

        return count

    def run_a_blocked_eigh(self):
        engine = Engine(self, Lapack(), GpuPasses, GPU_PATHS)
        plan = engine.plan(problem_of("eigh:300x300", np.dtype("float32")))
        plan(Queue(self), [256, 512, 768, 1024, 0])


def test_kernels_compile_at_once_and_load_on_the_callers_thread(monkeypatch):
    compiled, has_company = [], threading.Event()

    def compile_(runtime, kernel):
        compiled.append(kernel)
        if len(compiled) > 1:
            has_company.set()
        assert has_company.wait(30)
        return kernel

    monkeypatch.setattr(launch, "_binary", compile_)
    (runtime := Runtime()).run_a_blocked_eigh()
    assert runtime.launches >= len(compiled) == len(set(compiled)) > 1
    assert runtime.loading_threads == {threading.get_ident()}


def test_nothing_is_launched_if_the_last_kernel_does_not_compile(monkeypatch):
    def compile_(runtime, kernel):
        if kernel.entry == "eigh_transform_back":
            raise CompileError("no")
        return kernel

    monkeypatch.setattr(launch, "_binary", compile_)
    with pytest.raises(CompileError):
        (runtime := Runtime()).run_a_blocked_eigh()
    assert runtime.launches == 0


def test_a_thread_that_outlives_the_main_one_can_compile():
    code = """
import threading
from tests.planning.test_compiling import Runtime, launch

def work():
    threading.main_thread().join()
    (runtime := Runtime()).run_a_blocked_eigh()
    print(runtime.launches > 1)

launch._binary = lambda runtime, kernel: kernel
threading.Thread(target=work).start()
"""
    root = Path(__file__).parents[2]
    done = subprocess.run([sys.executable, "-c", code], cwd=root, capture_output=True, text=True)
    assert done.stdout == "True\n", done.stderr
