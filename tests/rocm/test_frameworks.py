"""PyTorch and CuPy built for ROCm call their GPUs "cuda", which must not lead to NVIDIA's."""

import runpy
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

from solvers import interop

#: DLPack's kDLCUDA and kDLROCM.
each_build = pytest.mark.parametrize(("hip", "dlpack_type"), [(None, 2), ("6.3.3", 10)])


def adapter(name):
    """A fresh copy, since an adapter asks its framework once."""
    return runpy.run_path(str(Path(interop.__file__).parent / f"{name}.py"))


@each_build
def test_a_tensor_is_on_its_builds_vendor(monkeypatch, hip, dlpack_type):
    torch = pytest.importorskip("torch")
    monkeypatch.setattr(torch.version, "hip", hip)
    form = adapter("torch/arrays")["form"]((torch.float32, (3, 3), (3, 1), 1))  # on cuda:1
    assert form.device == (dlpack_type, 1)


@each_build
def test_a_cupy_array_is_on_its_builds_vendor(monkeypatch, hip, dlpack_type):
    monkeypatch.setitem(sys.modules, "cupy", mock.Mock(**{"cuda.runtime.is_hip": bool(hip)}))
    form = adapter("cupy")["form"]((np.dtype("float32"), (3, 3), (12, 4), 1))
    assert form.device == (dlpack_type, 1)
