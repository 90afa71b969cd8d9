"""A device that only compiles: it shows what the real compiler makes of a plan's kernels."""

import functools
import json
import re
import time
from typing import NamedTuple

import pytest

from dynload.libraries.nvrtc import nvrtc
from solvers.problems import can_fail, operands_of
from solvers.runtime import Limits, Queue
from solvers.runtime.nvrtc import Nvrtc

H100 = Limits(32, 227 * 1024, multiprocessors=132, cluster=8, has_matrix_instruction=True)
BEFORE_HOPPER = H100._replace(cluster=1, has_matrix_instruction=False)


class Report(NamedTuple):
    entry: str
    registers: int
    spilled_bytes: int
    stack_bytes: int
    seconds: float


def require_nvrtc():
    if not nvrtc.available():
        pytest.skip("needs NVRTC, which the cuda13 extra installs")


class ReportingNvrtc:
    """Its binaries are ptxas's reports, so the kernel cache keeps those."""

    def __init__(self, capability=90):
        require_nvrtc()
        self.nvrtc = Nvrtc(capability, "--ptxas-options=-v")
        self.identity = "report of " + self.nvrtc.identity

    def compile(self, source):
        start = time.process_time()
        _, log = self.nvrtc.compile_with_log(source)
        patterns = (r"Used (\d+) registers", r"(\d+) bytes spill stores", r"(\d+) bytes stack")
        figures = [max(map(int, re.findall(pattern, log))) for pattern in patterns]
        return json.dumps([*figures, time.process_time() - start]).encode()


class OfflineRuntime:
    def __init__(self, compiler=None, limits=H100):
        self._compiler = compiler
        self.limits = limits
        self.launched = []

    @functools.cached_property
    def compiler(self):
        """NVRTC is optional, so it is opened by the first launch. Planning does not need it."""
        return self._compiler or ReportingNvrtc()

    def allocate(self, nbytes, stream):
        return 256, None

    def load(self, binary, entry):
        return Report(entry, *json.loads(binary))

    def launcher(self, report, blocks, threads, shared):
        assert shared <= self.limits.shared_bytes
        assert threads * report.registers <= 65536
        return lambda stream, parameters: self.launched.append(report)

    def reports(self, plan, problem):
        """One for each launch that the plan makes."""
        self.launched.clear()
        plan(Queue(self), [256] * (len(operands_of(problem)) + can_fail(type(problem))))
        return list(self.launched)
