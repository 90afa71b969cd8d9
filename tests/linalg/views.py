"""The same values in every awkward arrangement that a NumPy array can have."""

import numpy as np


def _reversed(axes):
    return lambda x: np.flip(np.flip(x, axes).copy(), axes)


def _every_other(x):
    spread = np.full([2 * length + 1 for length in x.shape], -77, x.dtype)
    view = spread[(slice(1, None, 2),) * x.ndim]
    view[...] = x
    return view


def _read_only(x):
    x = x.copy()
    x.flags.writeable = False
    return x


def _offset_by(nbytes):
    def arrange(x):
        memory = np.zeros(x.nbytes + 128, np.uint8)
        view = np.ndarray(x.shape, x.dtype, memory, -memory.ctypes.data % 64 + nbytes(x))
        view[...] = x
        return view

    return arrange


def _field_of_a_record(x):
    """Strides that are no multiple of the item size."""
    records = np.zeros(x.shape, [("value", x.dtype), ("tag", np.uint8)])
    records["value"] = x
    return records["value"]


VIEWS = {
    "contiguous": np.copy,
    "transposed": lambda x: x.mT.copy().mT if x.ndim > 1 else x.copy(),
    "batch innermost": np.asfortranarray,
    "last axis reversed": _reversed(-1),
    "all axes reversed": _reversed(None),
    "every other": _every_other,
    "read-only": _read_only,
    "byte-swapped": lambda x: x.astype(x.dtype.newbyteorder()),
    "odd address": _offset_by(lambda x: 1),
    # NumPy calls this aligned; a vector load, or a GPU's load of a complex number, does not.
    "aligned to a real number only": _offset_by(lambda x: x.real.itemsize),
    "field of a record": _field_of_a_record,
}
