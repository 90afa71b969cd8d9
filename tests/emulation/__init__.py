"""A GPU made of the host compiler and coroutines, which runs the real kernel sources."""

import ctypes
import functools
import os
import subprocess
import tempfile
import threading
from pathlib import Path

from solvers.kernels.gpu import cache
from solvers.runtime import CompileError, Limits
from solvers.runtime.hip import REGISTER_BUDGET
from solvers.runtime.host import HostRuntime

HERE = Path(__file__).parent
CXX = os.environ.get("CXX", "g++")
#: DLPack's type for a device that it has no name for.
EXTENSION_DEVICE = 12
#: An H100's and an MI250's, but with few multiprocessors, so that small batches fill the device.
LIMITS = {
    32: Limits(32, 227 * 1024, 2, cluster=2, has_matrix_instruction=True),
    64: Limits(64, 64 * 1024 - 256, 2, REGISTER_BUDGET),
}
#: Fewer than most launches ask for, so that the kernels' loops over the batch get used.
MOST_BLOCKS = 3
#: Without these passes of GCC, -O1 compiles almost as fast as -O0, and its code keeps nearly all
#: its speed. The code of -O0 is four times slower.
COSTLY_PASSES = """
    combine-stack-adjustments compare-elim cprop-registers dse forward-propagate if-conversion
    if-conversion2 inline-functions-called-once ipa-modref ipa-pure-const ipa-reference
    move-loop-invariants shrink-wrap split-wide-types ssa-phiopt thread-jumps tree-bit-ccp tree-ch
    tree-copy-prop tree-dominator-opts tree-dse tree-loop-optimize tree-phiprop tree-pta
    tree-reassoc tree-sink tree-slsr
"""

_one_launch = threading.Lock()


class HostCompiler:
    def __init__(self, *options):
        self.command = [CXX, "-std=c++17", "-shared", "-fPIC", "-fno-strict-aliasing", *options]

    @functools.cached_property
    def identity(self):
        version = subprocess.run([CXX, "--version"], capture_output=True, text=True, check=True)
        return f"{version.stdout} {self.command[1:]}"

    def compile(self, source):
        with tempfile.TemporaryDirectory() as folder:
            output = Path(folder, "kernel.so")
            command = [*self.command, "-x", "c++", "-", "-o", output, "-lgcc"]
            done = subprocess.run(command, input=source, capture_output=True, text=True)
            if done.returncode:
                raise CompileError(done.stderr)
            return output.read_bytes()


class KernelCompiler:
    """Wraps a kernel in `device.h` and an entry point that takes its argument by address."""

    ENTRY = """
    template <class A> static void call(void (*kernel)(A), const void *a) { kernel(*(const A *)a); }
    template <class A> static int size(void (*)(A)) { return sizeof(A); }
    #define EXPORTED extern "C" __attribute__((externally_visible))
    EXPORTED void emulated_entry(const void *arguments) { call(NAME, arguments); }
    EXPORTED int emulated_argument_bytes() { return size(NAME); }
    EXPORTED int emulated_cluster() { return BLOCKS; }
    """

    def __init__(self, lanes):
        self.prelude = f"#define EMULATED_LANES {lanes}\n" + (HERE / "device.h").read_text()
        self.host = HostCompiler(
            "-O1",
            *(f"-fno-{name}" for name in COSTLY_PASSES.split()),
            *("-fdisable-rtl-combine", "-fira-region=one", "-fira-algorithm=priority"),
            "--param=ggc-min-heapsize=1000000",  # In KiB, so that GCC never collects garbage.
            "-fwhole-program",
            "-pipe",
            "-nostdlib",  # Reading libstdc++ takes the linker longer than a small kernel's compile.
            "-fno-exceptions",
            "-fno-asynchronous-unwind-tables",
            "-fno-math-errno",
            "-fno-gnu-unique",
            "-Wl,-Bsymbolic",
            "-fsanitize=alignment,bounds",
            "-fsanitize-undefined-trap-on-error",
        )

    @property
    def identity(self):
        return self.host.identity + self.prelude + self.ENTRY

    def compile(self, source):
        file = source.partition('#line 1 "')[2].partition('"')[0]
        entry = self.ENTRY.replace("NAME", Path(file).stem)
        entry = entry.replace("BLOCKS", "CLUSTER" if "int CLUSTER =" in source else "1")
        return self.host.compile(self.prelude + source + entry)


def open_binary(binary, mode=ctypes.RTLD_LOCAL):
    # The loader knows a library by its name and inode, so each gets a fresh name.
    with tempfile.NamedTemporaryFile(suffix=".so") as file:
        file.write(binary)
        file.flush()
        return ctypes.CDLL(file.name, mode)


@functools.cache
def scheduler():
    source = (HERE / "scheduler.cpp").read_text()
    # Kernels are linked to nothing, and find the maths library through this one.
    compiler = HostCompiler("-O2", "-fno-semantic-interposition", "-Wl,-Bsymbolic,--no-as-needed")
    binary = cache.compiled(compiler, "scheduler", source)
    launch = open_binary(binary, ctypes.RTLD_GLOBAL).launch
    launch.argtypes = [ctypes.c_void_p] * 2 + [ctypes.c_int] * 5
    launch.restype = ctypes.c_char_p
    return launch


class EmulatedRuntime(HostRuntime):
    """Device 0 has 32 lanes and device 1 has 64. Fresh memory is NaN."""

    def __init__(self, index):
        self.name = f"emulated:{index}"
        self.device = (EXTENSION_DEVICE, index)
        self.limits = LIMITS[32 << index]
        self.compiler = KernelCompiler(self.limits.lanes)

    def allocate(self, nbytes, stream):
        pointer, block = super().allocate(nbytes, stream)
        block.fill(0xFF)
        return pointer, block

    def load(self, binary, entry):
        scheduler()
        return open_binary(binary)

    def launcher(self, library, blocks, threads, shared):
        function, cluster = library.emulated_entry, library.emulated_cluster()
        assert shared <= self.limits.shared_bytes and cluster <= self.limits.cluster
        geometry = (min(blocks, MOST_BLOCKS * cluster), threads, shared, self.limits.lanes, cluster)

        def launch(stream, parameters):
            with _one_launch:
                fault = scheduler()(function, parameters, *geometry)
            assert fault is None, fault.decode()

        return launch
