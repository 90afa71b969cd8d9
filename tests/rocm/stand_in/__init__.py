"""Two AMD GPUs made of C++, LAPACK and the kernel emulation, in libraries with ROCm's sonames.

`dynload` opens each library once, so a process has either these or the real ones.
"""

import ctypes
import fcntl
import functools
import hashlib
import os
import subprocess
from pathlib import Path

from dynload import hip, lapack
from solvers.kernels.gpu import cache
from solvers.runtime import CompileError
from tests import emulation

HERE = Path(__file__).parent
#: Each source's soname, and those that it links to.
LIBRARIES = {
    "hip": ("libamdhip64.so.6", ()),
    "comgr": ("libamd_comgr.so.2", ()),
    "hiprtc": ("libhiprtc.so.6", ("hip", "comgr")),
    "rocblas": ("librocblas.so.4", ("hip",)),
    "rocsolver": ("librocsolver.so.0", ("hip", "rocblas")),
}
REAL_ROUTINES = ("gemm", "trsm", "orgqr", "ormqr", "syev", "gesvd")
COMPLEX_ROUTINES = ("gemm", "trsm", "ungqr", "unmqr", "heev", "gesvd")

_Finish = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_char_p, ctypes.c_size_t)
_compiler = emulation.KernelCompiler(64)


@ctypes.CFUNCTYPE(None, ctypes.c_char_p, _Finish, ctypes.c_void_p)
def _compile(text, finish, result):
    """Through the cache, which so serves both this and the emulated GPU of 64 lanes."""
    source = text.decode()
    entry = Path(source.partition('#line 1 "')[2].partition('"')[0]).stem
    try:
        code = cache.compiled(_compiler, entry, source)
    except CompileError as error:
        entry, code = "", str(error).encode()
    finish(result, entry.encode(), code, len(code))


def build():
    """The folder of the libraries, which are compiled unless they are there already."""
    sources = sorted([*HERE.glob("*.cpp"), *HERE.glob("*.h"), Path(__file__)])
    inputs = b"".join([_compiler.identity.encode(), *map(Path.read_bytes, sources)])
    digest = hashlib.sha256(inputs).hexdigest()[:12]
    folder = cache.directory().absolute() / f"stand-in-{digest}"
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        for name, (soname, links) in LIBRARIES.items():
            if (folder / soname).exists():
                continue
            # The kernel cache goes by hipRTC's version, which is read from the file's name.
            file = folder / f"{soname}.3.{digest}"
            command = [emulation.CXX, "-std=c++17", "-shared", "-fPIC", "-O2", "-o", file]
            linking = [f"-Wl,-soname,{soname},-rpath,$ORIGIN,--no-as-needed", "-ldl", "-pthread"]
            linked = [folder / LIBRARIES[other][0] for other in links]
            subprocess.run([*command, HERE / f"{name}.cpp", *linking, *linked], check=True)
            (folder / soname).symlink_to(file.name)
    return folder


@functools.cache
def install():
    """Point the loader at the stand-in. The result has the functions that only tests call."""
    folder = build()
    for name in ("HIP", "HIPRTC", "ROCBLAS", "ROCSOLVER"):
        os.environ[f"DYNLOAD_{name}"] = str(folder)
    assert Path(hip.path).parent == folder, f"this process has opened {hip.path} already"
    library = ctypes.CDLL(hip.path)
    library.stand_in_provide(b"launch", emulation.scheduler())
    library.stand_in_provide(b"compile", _compile)
    for precisions, routines in (("sd", REAL_ROUTINES), ("cz", COMPLEX_ROUTINES)):
        for name in (precision + routine for precision in precisions for routine in routines):
            address = lapack._address(lapack._open(), name)
            library.stand_in_provide(name.encode(), ctypes.c_void_p(address))
    return library
