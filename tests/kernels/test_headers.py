"""Each GPU header compiles alone, and all of them compile together."""

import subprocess
from pathlib import Path

import pytest

from solvers.kernels import gpu
from tests.emulation import CXX, HERE

ROOT = Path(gpu.__file__).parent
HEADERS = sorted(str(path.relative_to(ROOT)) for path in ROOT.rglob("*.cuh"))


def errors(headers, real="float", is_complex=0, lanes=32):
    """The host compiler includes the files itself, so it is their own guards that are tested."""
    macros = {"REAL": real, "IS_COMPLEX": is_complex, "LANES": lanes, "EMULATED_LANES": lanes}
    command = [CXX, "-std=c++17", "-fsyntax-only", f"-I{ROOT}", "-include", HERE / "device.h"]
    command += [f"-D{name}={value}" for name, value in macros.items()]
    source = "".join(f'#include "{header}"\n' for header in headers)
    done = subprocess.run(
        [*command, "-x", "c++", "-"], input=source, capture_output=True, text=True
    )
    return done.stderr if done.returncode else None


@pytest.mark.parametrize("header", HEADERS)
def test_a_header_stands_alone_and_is_guarded(header):
    assert errors([header, header]) is None


@pytest.mark.parametrize("macros", [("float", 0, 32), ("double", 1, 64)])
def test_all_headers_compile_together(macros):
    assert errors(HEADERS, *macros) is None
    assert errors(HEADERS[::-1], *macros) is None
