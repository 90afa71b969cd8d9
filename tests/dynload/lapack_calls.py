"""Calls LAPACK by the names of the declared parameters, so a name in the wrong place fails."""

import re
from types import SimpleNamespace

import numpy as np

from dynload import lapack

M, N, NRHS, ROOM = 7, 5, 2, 6000
DTYPES = {"s": np.float32, "d": np.float64, "c": np.complex64, "z": np.complex128}


def adjoint(a):
    return a.conj().T


class Precision:
    def __init__(self, letter):
        self.letter = letter
        self.dtype = np.dtype(DTYPES[letter])
        self.complex = self.dtype.kind == "c"
        self.eps = np.finfo(self.dtype).eps
        self.adjoint = b"C" if self.complex else b"T"
        self.rng = np.random.default_rng(0)

    def name(self, family):
        """Where a family has a Hermitian or a unitary form, complex numbers take that one."""
        renamed = re.sub("^or", "un", re.sub("^sy", "he", family))
        return self.letter + (renamed if self.complex else family)

    def __call__(self, family, **given):
        return call(self.name(family), **given)

    def random(self, *shape):
        real, imaginary = self.rng.standard_normal((2, *shape))
        return (real + 1j * imaginary if self.complex else real).astype(self.dtype)

    def hermitian(self):
        g = self.random(N, N)
        return g + adjoint(g)

    def definite(self):
        g = self.random(M, N)
        return adjoint(g) @ g

    def agree(self, x, y, scale=None):
        """LAPACK's own test ratio, with its usual threshold."""
        scale = np.linalg.norm(y) if scale is None else scale
        assert np.linalg.norm(x - y) / (M * self.eps * scale) < 30

    def solves(self, a, x, b):
        self.agree(a @ x, b, np.linalg.norm(a) * np.linalg.norm(x))


def _dtype(ctype):
    names = {"char": "S1", "float": "f4", "double": "f8"}
    kind = "c" if "omplex" in ctype.cname else "i"
    return names.get(ctype.cname, f"{kind}{lapack.ffi.sizeof(ctype)}")


def call(routine, **given):
    """Return every argument as the routine left it, and its result. It gets copies of `given`.

    A leading dimension follows from its matrix. An output that is not given gets ample room, and
    one that is given as a shape gets zeros. `n` and `nrhs` have this module's values by default.
    """
    ffi, prototype = lapack.ffi, lapack._prototype(routine)
    ctypes = ffi.typeof(prototype.pointer_type).args
    values, pointers, last = {}, [], None
    for text, ctype in zip(prototype.each_parameter(), ctypes, strict=True):
        name = re.search(r"\*(\w+)", text)[1]
        value = given.get(name, {"n": N, "nrhs": NRHS, "info": -99}.get(name))
        if ctype.kind == "function":
            values[name] = ffi.callback(ctype, value)
            pointers.append(values[name])
            continue
        if value is None and name.startswith("ld"):
            value = len(last) if last.ndim == 2 else M
        elif value is None and re.fullmatch("l.?work", name):
            value = ROOM
        elif value is None:
            assert not text.startswith("const"), f"{routine} needs {name}"
            value = (ROOM,)
        if isinstance(value, tuple):
            value = np.zeros(value)
        last = values[name] = np.array(value, _dtype(ctype.item), order="F", ndmin=1)
        pointers.append(ffi.cast("void *", last.ctypes.data))
    assert set(given) <= set(values)
    result = getattr(lapack.checked, routine)(*pointers)
    return SimpleNamespace(**values, result=result)
