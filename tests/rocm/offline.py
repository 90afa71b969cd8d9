"""What our kernels need of AMD's GPUs, by the real hipRTC. Run as a module, it prints a table.

python -m tests.rocm.offline gfx1100                                 each source once
python -m tests.rocm.offline gfx1100 complex64                       every class of sizes
python -m tests.rocm.offline gfx1100 complex64 lu/solve_by_team.cu   those of one source
python -m tests.rocm.offline gfx90a float32 qr:12x12 lstsq:1000x3x2 eigh:9x9@100000 qr:4x4T

A case is OPERATION:ROWSxCOLUMNS, then optionally xSIDES, T for column-major matrices, and @COUNT.
The status is 1 if any kernel is beyond the device's means.
"""

import json
import re
import sys
from typing import NamedTuple

import numpy as np

from solvers.kernels.gpu import cache
from solvers.runtime import Limits
from solvers.runtime.hip import REGISTER_BUDGET, RESERVED_SHARED_BYTES
from solvers.runtime.hiprtc import Hiprtc
from tests.kernels.launches import hardest_uses, uses

SHARED_BYTES = 64 * 1024
#: An MI250X's die, an MI300X and a Radeon RX 7900 XTX.
LIMITS = {
    "gfx90a": Limits(64, SHARED_BYTES - RESERVED_SHARED_BYTES, 110, REGISTER_BUDGET),
    "gfx942": Limits(64, SHARED_BYTES - RESERVED_SHARED_BYTES, 304, REGISTER_BUDGET),
    "gfx1100": Limits(32, SHARED_BYTES - RESERVED_SHARED_BYTES, 48, REGISTER_BUDGET),
}
REMARKS = (r" VGPRs", r"VGPRs Spill", r"ScratchSize \[bytes/lane\]", r"LDS Size \[bytes/block\]")


class Report(NamedTuple):
    registers: int
    spilled_registers: int
    scratch_bytes: int
    static_shared_bytes: int
    most_threads: int


class ReportingHiprtc:
    """Its binaries are reports, so the kernel cache keeps those."""

    def __init__(self, architecture):
        self.hiprtc = Hiprtc(architecture, "-Rpass-analysis=kernel-resource-usage")
        self.identity = "resources by " + self.hiprtc.identity

    def compile(self, source):
        code, log = self.hiprtc.compile_with_log(source)
        figures = [max(map(int, re.findall(rf"{name}: (\d+)", log))) for name in REMARKS]
        # The code object's notes are MessagePack, where a tag says how long an integer is.
        tag, *digits = code.partition(b".max_flat_workgroup_size")[2][:3]
        bound = {0xCC: digits[0], 0xCD: 256 * digits[0] + digits[1]}.get(tag, tag)
        return json.dumps([*figures, bound]).encode()


def report(architecture, kernel):
    source = kernel.source(LIMITS[architecture].lanes)
    return Report(*json.loads(cache.compiled(ReportingHiprtc(architecture), kernel.entry, source)))


def fits(use, needs):
    """Registers that overflow into gfx9's second file cost no scratch, and are within its means."""
    shared_bytes = use.shared_bytes + needs.static_shared_bytes
    is_allowed = use.threads <= needs.most_threads and shared_bytes <= SHARED_BYTES
    return is_allowed and needs.scratch_bytes == 0


def judge(architecture, launches):
    """Prints a line for each kernel, at its most demanding launch. Returns whether all fit."""
    by_need = sorted(launches, key=lambda use: (use.kernel, use.shared_bytes, use.threads))
    verdicts = []
    for use in {use.kernel: use for use in by_need}.values():
        needs = report(architecture, use.kernel)
        verdicts.append(fits(use, needs))
        figures = {"threads": use.threads, "shared_bytes": use.shared_bytes, **needs._asdict()}
        pairs = (f"{name}={value}" for name, value in (*figures.items(), *use.kernel.constants))
        print("fits" if verdicts[-1] else "OVERFLOWS", use.kernel.file, *pairs, flush=True)
    return all(verdicts)


def main(architecture, *wanted):
    files, rest = ([x for x in wanted if x.endswith(".cu") == side] for side in (True, False))
    if rest:
        launches = uses(LIMITS[architecture], np.dtype(rest[0]), rest[1:])
    else:
        launches = hardest_uses(LIMITS[architecture])
    return judge(architecture, [use for use in launches if not files or use.kernel.file in files])


if __name__ == "__main__":
    sys.exit(not main(*sys.argv[1:]))
